//! End-to-end tests: the real binary, in scratch projects, with a cleared environment.
#![cfg(test)]

mod auditing;
mod bridge;
mod classify;
mod clients;
mod clock;
mod console;
mod controller;
mod demo;
mod doctor;
mod faults;
mod harness;
mod history;
mod install;
mod lifecycle;
mod log;
mod masking;
mod model;
mod questions;
mod run;
mod sandbox;
mod sandbox_required;
mod serve;
mod setup;
mod signing;
mod standing;
mod stores;
mod support;
