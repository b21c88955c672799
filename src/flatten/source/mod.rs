//! The syntax tree of the plain C++ that flattening writes, and how it is tidied and printed.

mod ctype;
mod dead_code;
mod declare;
mod expression;
mod operators;
mod print;
mod statement;
mod tidy;

pub use ctype::CType;
pub use dead_code::remove_dead_code;
pub use declare::declare_variables;
pub use expression::{Expression, Shape, string_literal};
pub use print::{Line, Listing};
pub use statement::{Action, Arm, AssemblyOperand, Loop, Statement, Variable};
pub use tidy::{form_for_loops, tidy};
