//! Removes templates by way of a compiler: the LLVM IR of a unit is printed back as plain C++.
//!
//! Nothing here does I/O. The steps are:
//!
//! 1. `prepare` and `input` make the text that clang compiles, with the options of a rung of the `ladder`.
//! 2. `read` lowers the IR to a `program`, which `simplify` and `parameters` clean up.
//! 3. `pointers` recovers types, and `translate` makes the expressions and statements of `source`.
//! 4. `structure` nests the branches and loops.
//!
//! The result is only a candidate. It is kept if the user's compiler still fails on it in the same way.

mod flattened;
mod graph;
mod input;
mod ladder;
mod markers;
mod parameters;
mod pointers;
mod prelude;
mod prepare;
mod program;
mod read;
mod setting;
mod simplify;
mod source;
mod source_line;
mod structure;
mod symbols;
#[cfg(test)]
mod tests;
mod translate;

pub use flattened::{Flattened, Lowered};
pub use input::ClangInput;
pub use ladder::{LADDER, Rung, plain_options};
pub use prepare::Reading;
pub use read::SymbolTable;
