//! The console: one inbox for every agent in every project.
//!
//! `model` holds what is known, `update` turns a message into effects, and `view` draws and reports
//! what was `drawn`, which is all that `answers` act on. None of them touches a file, a lock or the
//! terminal: `edge` does that, and lays out each `body`.

mod answers;
mod arming;
mod body;
mod detail;
mod doc;
mod drawn;
mod edge;
mod item;
mod keys;
mod list;
mod message;
mod model;
mod project;
mod text;
mod theme;
mod update;
mod view;

pub use edge::{Console, Options, Scope};

#[cfg(test)]
mod tests;
