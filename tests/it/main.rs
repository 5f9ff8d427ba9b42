//! End-to-end tests: the real binary, in scratch projects, with a cleared environment.
#![cfg(test)]

mod bridge;
mod classify;
mod clients;
mod controller;
mod doctor;
mod faults;
mod harness;
mod install;
mod lifecycle;
mod log;
mod model;
mod questions;
mod run;
mod sandbox;
mod sandbox_required;
mod serve;
mod setup;
mod standing;
mod support;
