//! A gate that puts a person between AI coding agents and the actions that matter.
//!
//! Dependencies point inward: [`cli`] and [`tui`] call [`engine`], which calls neither.

pub mod engine;
