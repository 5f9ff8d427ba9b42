//! A gate that puts a person between AI coding agents and the actions that matter.
//!
//! Dependencies point inward: `cli` calls `tui` and `engine`, and `tui` calls `engine`.

pub mod cli;
pub mod engine;
pub mod tui;
