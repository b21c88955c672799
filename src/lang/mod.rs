//! Source text as tokens: lexing, finding declarations, resolving names, editing and printing.
//!
//! A lexer turns text into `Token`s. `Syntax` pairs their brackets, and `Unit` adds all that can be
//! worked out about them. An `Edit` gives new tokens, and `print` turns tokens back into text.
//! Nothing here does I/O, and everything accepts any input, however damaged.

pub mod cpp;
mod edit;
pub mod fortran;
pub mod ir;
mod lexer;
mod measure;
mod moves;
mod origin;
mod packed;
mod print;
mod printed;
pub mod ptx;
pub mod secrets;
mod syntax;
mod token;
mod unit;
pub mod vocabulary;

pub use edit::{Edit, Edited, Splice, apply};
pub use lexer::{Lexeme, lex, tokens};
pub use measure::count_tokens;
pub use moves::equal_neighbours;
pub use origin::{CallStack, Frame, Origins, Place};
pub use packed::Packed;
pub use print::{Spelling, print, spell};
pub use printed::Printed;
pub use syntax::Syntax;
pub use token::{Kind, Span, Token, TokenId, Zone};
pub use unit::{Language, Unit};
