//! Reduces a crash of a GPU toolchain to a small standalone reproducer.
//!
//! The command line is the interface; `ARCHITECTURE.md` maps the code.

#![deny(unsafe_code)]

mod bundle;
mod case;
mod checkpoint;
mod cli;
mod context;
mod corpus;
mod diagnose;
mod driver;
mod failure;
mod finish;
mod flatten;
#[cfg(test)]
mod fuzz;
mod intake;
mod isolate;
mod lang;
mod matrix;
mod minimise;
mod oracle;
mod pass;
mod problem;
#[allow(unsafe_code)]
mod process;
mod reduce;
mod remote;
mod run;
mod search;
mod session;
mod table;
mod text;

pub use cli::run;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(0x0FF), failure_persistence: None, ..Config::default() }
}
