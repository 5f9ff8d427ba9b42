//! End-to-end tests: the real binary, in scratch projects, with a cleared environment.

mod bridge;
mod harness;
