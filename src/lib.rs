//! Reduces a crash of a GPU toolchain to a small standalone reproducer.
//!
//! The command line is the interface; `ARCHITECTURE.md` maps the code.

#![deny(unsafe_code)]

mod bundle;
mod cli;
mod corpus;
mod driver;
mod failure;
#[cfg(test)]
mod fuzz;
mod intake;
mod lang;
mod matrix;
mod oracle;
mod pass;
mod pipeline;
mod problem;
#[allow(unsafe_code)]
mod process;
mod search;
mod stored_as;
mod table;
mod text;

pub use cli::run;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(0x0FF), failure_persistence: None, ..Config::default() }
}
