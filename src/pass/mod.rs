//! The passes, each of which reads a translation unit and proposes edits that may make it simpler.
//!
//! A pass is a pure function from a [`View`] to a list of edits. It runs no process, reads no file and never
//! learns a verdict. It knows no types either, so an edit is only a guess, which the search then tests.
//! `catalogue` lists every pass, and `safeguards` keeps their edits from making misleading code.

mod casts;
mod catalogue;
mod safeguards;
#[cfg(test)]
mod testing;

// What the passes are built from.
mod calls;
mod declared_types;
mod edits;
mod evident_types;
mod expression_sites;
mod integers;
mod locals;
mod mentions;
mod signature;
mod snippets;
mod substitute;
mod view;

// The passes for C++.
mod aliases;
mod assembly;
mod bodies;
mod classes;
mod combined;
mod constants;
mod dataflow;
mod declarations;
mod device_lambdas;
mod directives;
mod expansion;
mod expressions;
mod fragments;
mod function_objects;
mod inline;
mod jumps;
mod kernels;
mod limited_memory;
mod lists;
mod members;
mod namespaces;
mod packs;
mod parameters;
mod specifiers;
mod statements;
mod templates;
mod types;
mod variables;

// The passes for other languages.
mod fortran;
mod ir;
mod ptx;

pub use bodies::without_body;
pub use catalogue::{Extent, PASSES, Pass};
pub use function_objects::lambda_parameters;
pub use kernels::without_roots;
pub use safeguards::Safeguards;
pub use signature::Parameter;
pub use view::View;
