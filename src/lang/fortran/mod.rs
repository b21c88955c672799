//! Fortran in free and fixed form, as one token list in which each statement starts a line.

mod lexer;
mod outline;
mod print;

pub use lexer::{Layout, tokens};
pub use outline::{Node, Outline, Role};
pub use print::print;
