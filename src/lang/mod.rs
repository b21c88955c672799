//! Source text as tokens: lexing, outline, names and printing. Nothing here does I/O.

pub mod cpp;
mod edit;
pub mod fortran;
pub mod ir;
mod lexer;
mod measure;
mod origin;
mod packed;
mod print;
pub mod ptx;
pub mod secrets;
mod syntax;
mod token;
mod unit;

pub use edit::{Edit, Edited, apply};
pub use lexer::tokens;
pub use measure::count_tokens;
pub use origin::Origins;
pub use packed::Packed;
pub use print::{Printed, Spelling, print, spell};
pub use syntax::{Span, Syntax};
pub use token::{Kind, Token, TokenId, Zone};
pub use unit::{Language, Unit};
