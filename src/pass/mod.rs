//! Passes propose edits. They are pure: they know no process, no file and no verdict.

mod aliases;
mod assembly;
mod bodies;
mod calls;
mod catalogue;
mod classes;
mod declarations;
mod directives;
mod expressions;
mod fortran;
mod fragments;
mod inline;
mod ir;
mod kernels;
mod lists;
mod namespaces;
mod parameters;
mod ptx;
mod signature;
mod specifiers;
mod statements;
mod substitute;
mod templates;
#[cfg(test)]
mod testing;
mod types;
mod variables;
mod view;

pub use bodies::without_body;
pub use catalogue::{Extent, PASSES, Pass};
pub use view::View;
