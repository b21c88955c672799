//! Indexes the text of a module, and reads its global variables and annotations.

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::constants;
use super::cursor::{Cursor, bare_name, string_bytes};
use super::debug_info::DebugInfo;
use super::layout::{Layout, Types};
use crate::flatten::program::{Extent, Global, Initializer, Memory, Operand, Type, ValueId};
use crate::flatten::source_line::SourceLine;

/// A longer table is left zero: its numbers would be most of the text, and seldom matter.
const MAX_NUMBERS: usize = 256;

/// The lines of a module by name. Nothing is parsed until it is needed, as most of it is host code.
pub struct Module<'a> {
    pub types: Types<'a>,
    pub debug_info: DebugInfo<'a>,
    /// The text after the `=` of each variable.
    pub variables: FxHashMap<&'a str, &'a str>,
    pub functions: FxHashMap<&'a str, FunctionText<'a>>,
    /// The defined functions, in the order of the text.
    pub definitions: Vec<&'a str>,
    /// The function that each alias stands for.
    pub aliases: FxHashMap<&'a str, &'a str>,
}

pub struct FunctionText<'a> {
    pub header: &'a str,
    pub body: Vec<&'a str>,
    pub annotations: Vec<Annotation>,
}

/// What `__attribute__((annotate(word, arguments...)))` says.
#[derive(PartialEq)]
pub struct Annotation {
    pub word: String,
    pub arguments: Vec<i128>,
}

impl<'a> Module<'a> {
    pub fn new(text: &'a str, is_own_line: &'a dyn Fn(usize) -> bool) -> Self {
        let mut module = Self {
            types: Types::default(),
            debug_info: DebugInfo::new(is_own_line),
            variables: FxHashMap::default(),
            functions: FxHashMap::default(),
            definitions: Vec::new(),
            aliases: FxHashMap::default(),
        };
        let mut lines = text.lines().map(str::trim);
        while let Some(line) = lines.next() {
            let mut cursor = Cursor::new(line);
            let first = cursor.take();
            if matches!(first, "define" | "declare") {
                let mut body = Vec::new();
                let name = symbols_in(line).next().unwrap_or_default();
                if first == "define" {
                    body.extend(lines.by_ref().take_while(|line| *line != "}"));
                    module.definitions.push(name);
                }
                module.functions.insert(name, FunctionText { header: line, body, annotations: Vec::new() });
            } else if cursor.eat("=") {
                module.define(first, cursor);
            }
        }
        module.attach_annotations();
        module
    }

    fn define(&mut self, name: &'a str, mut definition: Cursor<'a>) {
        if name.starts_with('!') {
            self.debug_info.define(name, definition.rest());
        } else if definition.eat("type") {
            self.types.define(name, definition.rest());
        } else if definition.word_after("alias").is_some() {
            self.aliases.insert(name, symbols_in(definition.rest()).next().unwrap_or_default());
        } else {
            self.variables.insert(name, definition.rest());
        }
    }

    /// Each entry of the table names the function, the word, the file and then the arguments, if any.
    fn attach_annotations(&mut self) {
        let Some(table) = self.variables.get("@llvm.global.annotations") else { return };
        for entry in table.split('{') {
            let symbols: Vec<_> = symbols_in(entry).collect();
            let [function, word, _file, arguments @ ..] = &symbols[..] else { continue };
            let word: String = self.integers_in(word).iter().map(|&byte| char::from(byte as u8)).collect();
            let annotation = Annotation {
                word: word.trim_end_matches('\0').to_owned(),
                arguments: arguments.first().map(|name| self.integers_in(name)).unwrap_or_default(),
            };
            if let Some(function) = self.functions.get_mut(function)
                && !function.annotations.contains(&annotation)
            {
                function.annotations.push(annotation);
            }
        }
    }

    fn integers_in(&self, variable: &str) -> Vec<i128> {
        let mut cursor = Cursor::new(self.variables.get(variable).copied().unwrap_or_default());
        let layout = self.types.read_next(&mut cursor);
        let scalars = layout.and_then(|layout| constants::scalars(&mut cursor, &layout, &self.types));
        let integer = |scalar| match scalar {
            Operand::Integer(number, _) => Some(number),
            _ => None,
        };
        scalars.unwrap_or_default().into_iter().filter_map(integer).collect()
    }

    /// The name in the source of a variable or a function, whose line of IR is `text`.
    pub fn source_name(&self, symbol: &str, text: &'a str) -> String {
        let node = Cursor::new(text).word_after("!dbg");
        match node.and_then(|node| self.debug_info.name(node)) {
            Some(name) if symbol.starts_with("@_Z") => name.to_owned(),
            _ => crate::flatten::symbols::unqualified_name(bare_name(symbol)),
        }
    }

    pub fn global(&self, symbol: &str, address: ValueId) -> Result<Global> {
        ensure!(self.variables.contains_key(symbol), "unknown symbol {symbol}");
        let whole = Cursor::new(self.variables[symbol]);
        let mut cursor = whole.clone();
        let layout = self.types.read_next(&mut cursor)?;
        let prefix = &whole.rest()[..whole.rest().len() - cursor.rest().len()];
        let section = whole.word_after("section").unwrap_or_default();
        let memory = if section.starts_with("\"shared") || prefix.contains("addrspace(3)") {
            Memory::Shared
        } else if section.starts_with("\"constant") || prefix.contains("addrspace(4) externally_init") {
            Memory::Constant
        } else {
            Memory::Ordinary
        };
        let initializer = if matches!(whole.peek(), "external" | "extern_weak") {
            Initializer::External
        } else if prefix.contains("private") && cursor.peek().starts_with("c\"") {
            let text = string_bytes(cursor.peek());
            Initializer::Text(text.strip_suffix(&[0]).unwrap_or(&text).to_vec())
        } else {
            self.numbers(cursor, &layout)
        };
        let natural = layout.extent();
        let alignment = whole.word_after("align").and_then(|word| word.parse().ok());
        Ok(Global {
            address,
            memory,
            extent: Extent { alignment: alignment.unwrap_or(natural.alignment), ..natural },
            first_scalar: layout.first_scalar().unwrap_or(Type::BYTE),
            initializer,
            line: whole.word_after("!dbg").and_then(SourceLine::of_node),
        })
    }

    /// Only an array of one type of number is kept. Anything else, such as a virtual table, is left zero.
    fn numbers(&self, mut cursor: Cursor<'a>, layout: &Layout) -> Initializer {
        let numbers = constants::scalars(&mut cursor, layout, &self.types).unwrap_or_default();
        let has_first_type = |number: &Operand| match number {
            Operand::Integer(_, ty) | Operand::Real(_, ty) => Some(*ty) == layout.first_scalar(),
            Operand::Value(_) => false,
        };
        let is_zero = numbers.iter().all(|number| matches!(number, Operand::Integer(0, _)));
        if is_zero || numbers.len() > MAX_NUMBERS || !numbers.iter().all(has_first_type) {
            return Initializer::Zero;
        }
        Initializer::Numbers(numbers)
    }
}

/// The names of the globals and functions that a text mentions, each with its `@`.
pub fn symbols_in(text: &str) -> impl Iterator<Item = &str> {
    let mut cursor = Cursor::new(text);
    let words = std::iter::repeat_with(move || cursor.take()).take_while(|word| !word.is_empty());
    words.filter(|word| word.starts_with('@'))
}
