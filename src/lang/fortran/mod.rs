//! Fortran in free and fixed source form, read as one list of tokens in which each statement starts a line.

mod columns;
mod lexer;
mod outline;
mod print;
mod source_form;
mod statement;

pub use lexer::{tokens, tokens_with};
pub use outline::{Node, Outline};
pub use print::print;
pub use source_form::{Extensions, Layout};
pub use statement::Role;
