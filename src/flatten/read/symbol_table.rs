//! Lists which function of a module mentions which symbol, and how large its variables in shared memory are.

use super::cursor::{Cursor, bare_name};
use super::module::{Module, symbols_in};

/// Each symbol is without its `@`.
pub struct SymbolTable<'a> {
    /// Each variable that is defined in shared memory, with its size in bytes.
    pub shared_variables: Vec<(&'a str, u64)>,
    pub functions: Vec<DefinedFunction<'a>>,
}

pub struct DefinedFunction<'a> {
    pub symbol: &'a str,
    pub is_kernel: bool,
    pub uses: Vec<&'a str>,
}

impl<'a> SymbolTable<'a> {
    pub fn of(ir: &'a str) -> Self {
        let module = Module::new(ir, &|_| false);
        let mut shared_variables = Vec::new();
        for (symbol, definition) in &module.variables {
            if definition.contains("addrspace(3) global")
                && let Ok(layout) = module.types.read_next(&mut Cursor::new(definition))
            {
                shared_variables.push((bare_name(symbol), layout.extent().size.unsigned_abs()));
            }
        }
        let mut functions = Vec::new();
        for symbol in &module.definitions {
            let text = &module.functions[symbol];
            functions.push(DefinedFunction {
                symbol: bare_name(symbol),
                is_kernel: text.header.contains("_kernel "),
                uses: text.body.iter().flat_map(|line| symbols_in(line)).map(bare_name).collect(),
            });
        }
        Self { shared_variables, functions }
    }
}
