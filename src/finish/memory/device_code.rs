//! The functions and variables of one file of device code, whether that is PTX, LLVM IR or a cubin.

use std::sync::LazyLock;

use regex::Regex;

use crate::failure::MemorySpace;
use crate::flatten;
use crate::lang::ptx;

pub struct DeviceCode {
    /// The name of the source that it was compiled from, or else that of its object.
    pub file: String,
    pub definitions: Vec<Definition>,
}

pub struct Definition {
    pub symbol: String,
    /// Whether other files can use it. The linker keeps one such definition of a symbol, and all private ones.
    pub is_public: bool,
    pub kind: Kind,
}

pub enum Kind {
    Function {
        is_kernel: bool,
        /// The symbols that its code mentions.
        uses: Vec<String>,
        pointers: Pointers,
    },
    Variable {
        space: MemorySpace,
        bytes: u64,
    },
}

/// The part that a function has in calls through pointers. A prototype is text that is equal for equal types.
/// Only a cubin records this.
#[derive(Default)]
pub struct Pointers {
    /// The function's own prototype, if its address is taken.
    pub called_as: Option<String>,
    /// The prototypes of the pointers that it calls.
    pub calls: Vec<String>,
}

pub fn definitions_in_ptx(text: &str) -> Vec<Definition> {
    // Such as `.shared .align 4 .b8 tile[16000]`. An `.extern` variable is left out, as it takes no room here.
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"(?m)^\s*(?:\.(?:visible|weak)\s+)?\.(?<space>shared|const|local)\s+(?:\.align\s+\d+\s+)?",
            r"\.[a-z]+(?<bits>\d+)\s+(?<symbol>[\w$]+)(?:\[(?<length>\d+)\])?",
        ))
        .expect("valid")
    });
    let mut definitions = Vec::new();
    for found in VARIABLE.captures_iter(text) {
        let space = match &found["space"] {
            "shared" => MemorySpace::Shared,
            "const" => MemorySpace::Constant,
            _ => MemorySpace::Local,
        };
        let element_bytes = found["bits"].parse().unwrap_or(0) / 8;
        let length: u64 = found.name("length").and_then(|length| length.as_str().parse().ok()).unwrap_or(1);
        let bytes = length.saturating_mul(element_bytes);
        definitions.push(private(&found["symbol"], Kind::Variable { space, bytes }));
    }
    for (name, body) in ptx::Module::new(text).definitions() {
        let is_kernel = body.lines().next().is_some_and(|header| header.contains(".entry"));
        let uses = ptx::words(body).map(String::from).collect();
        definitions.push(private(name, function(is_kernel, uses)));
    }
    definitions
}

/// Of the variables, this finds only those in shared memory.
pub fn definitions_in_ir(text: &str) -> Vec<Definition> {
    let table = flatten::SymbolTable::of(text);
    let mut definitions = Vec::new();
    for (symbol, bytes) in table.shared_variables {
        definitions.push(private(symbol, Kind::Variable { space: MemorySpace::Shared, bytes }));
    }
    for defined in table.functions {
        let uses = defined.uses.into_iter().map(String::from).collect();
        definitions.push(private(defined.symbol, function(defined.is_kernel, uses)));
    }
    definitions
}

fn function(is_kernel: bool, uses: Vec<String>) -> Kind {
    Kind::Function { is_kernel, uses, pointers: Pointers::default() }
}

/// PTX and IR are only read for a compile of one file, in which it does not matter what is public.
fn private(symbol: &str, kind: Kind) -> Definition {
    Definition { symbol: symbol.to_owned(), is_public: false, kind }
}
