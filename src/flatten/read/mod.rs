//! Reads the LLVM IR that clang prints, and lowers what the entry points reach to a `Program`.

mod atomics;
mod builder;
mod constants;
mod cursor;
mod debug_info;
mod function;
mod instructions;
mod intrinsics;
mod layout;
mod module;
mod operands;
mod roots;
mod symbol_table;

pub use roots::read;
pub use symbol_table::SymbolTable;
