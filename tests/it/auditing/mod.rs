//! What `log verify` finds beyond the chain, and what the log can be asked.

mod advice;
mod verify;
