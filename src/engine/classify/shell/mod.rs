//! Walks a shell command as the shell would run it, along every way that it could go.

mod brace;
mod builtins;
mod declare;
mod directory;
mod expand;
mod parameter;
mod simple;
mod source;
mod state;
mod variables;
mod walk;

pub use brace::braces;
pub use state::{Head, State, Stream};
pub use walk::Calls;
