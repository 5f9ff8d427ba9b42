//! The gate itself. Nothing here prints or reads the environment or the clock: those are passed in.

pub mod actor;
pub mod audit;
pub mod call;
pub mod checkout;
pub mod class;
pub mod classify;
pub mod controller;
pub mod digest;
pub mod files;
pub mod gate;
pub mod harness;
pub mod history;
pub mod json;
pub mod log;
pub mod loss;
pub mod mask;
pub mod money;
pub mod policy;
pub mod sandbox;
pub mod shown;
pub mod signing;
pub mod state;
pub mod store;
pub mod time;
pub mod verdict;
pub mod words;
