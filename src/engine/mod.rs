//! The gate itself. Nothing here prints or reads the environment or the clock: those are passed in.

pub mod call;
pub mod class;
pub mod classify;
pub mod harness;
pub mod verdict;
