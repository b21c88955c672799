//! Translates a `Program` into plain C++.

mod assembly;
mod calls;
mod file;
mod flow;
mod folding;
mod memory;
mod names;
mod operations;
mod scope;
mod signature;

pub use file::translate;
