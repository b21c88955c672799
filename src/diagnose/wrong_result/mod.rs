//! Diagnoses a program that builds and then gives a wrong result, for `--run`.
//!
//! It builds and runs the user's program, finds a reference build that gives another result, and has the
//! sanitizers look for a fault of the program's own. Only if they find none is there something to reduce.

mod checks;
mod diagnose;
mod gpu;
mod laboratory;
mod program;
mod reference;
mod run_line;

pub use diagnose::diagnose;
