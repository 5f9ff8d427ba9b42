//! End-to-end tests: the real binary, in scratch projects, with a cleared environment.
#![cfg(test)]

mod bridge;
mod harness;
mod questions;
mod support;
