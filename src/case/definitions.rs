//! The definitions of a symbol that a link fails to find.
//!
//! Deleting any definition gives an undefined reference. So if the user's sources do define the missing
//! symbol, the bug is that the link does not see it, and the definition must stay in the reproducer.

use regex::Regex;
use ustr::Ustr;

use crate::failure::Failure;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::ptx::Symbol;
use crate::lang::{Language, Unit, tokens};

/// The definitions of one name in one source.
#[derive(Clone)]
pub struct Definitions {
    pub name: Ustr,
    pub language: Language,
    pub shapes: Vec<Shape>,
}

/// What tells a definition from the other overloads of its name.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub is_for_device: bool,
    pub parameters: usize,
    /// How often the signature of a template names its own parameters. With fewer, it is another overload.
    pub dependent_types: usize,
}

/// The name of the symbol that the link misses, without scopes and parameters.
pub fn missing_name(failure: &Failure) -> Option<Ustr> {
    Symbol::new(failure.missing_symbol()?).own_name()
}

impl Definitions {
    /// Returns `None` if `text` does not define the name.
    pub fn find(name: Ustr, text: &str, language: Language) -> Option<Self> {
        let shapes = shapes(text, language, name);
        if shapes.is_empty() {
            return None;
        }
        Some(Self { name, language, shapes })
    }

    pub fn are_kept_in(&self, text: &str) -> bool {
        let kept = shapes(text, self.language, self.name);
        // In the user's source a macro may hide `__device__`, so a definition may seem to gain it.
        let stands_for = |new: &Shape, old: &Shape| {
            new.parameters == old.parameters
                && new.is_for_device >= old.is_for_device
                && new.dependent_types >= old.dependent_types
        };
        self.shapes.iter().all(|old| kept.iter().any(|new| stands_for(new, old)))
    }
}

fn shapes(text: &str, language: Language, name: Ustr) -> Vec<Shape> {
    if language == Language::Fortran {
        return if defines_procedure(text, &name) { vec![Shape::default()] } else { Vec::new() };
    }
    if !text.contains(name.as_str()) {
        return Vec::new();
    }
    let unit = Unit::new(tokens(text), Language::Cpp);
    let definitions = unit.declarations_of(name).filter(|declaration| is_definition(&unit, declaration));
    definitions.map(|definition| shape_of(&unit, definition, name)).collect()
}

/// gfortran names a procedure `name_`, or `__module_MOD_name` if it is in a module.
fn defines_procedure(text: &str, symbol: &str) -> bool {
    let name = symbol.rsplit("_MOD_").next().unwrap_or(symbol);
    let name = regex::escape(name.strip_suffix('_').unwrap_or(name));
    let header = Regex::new(&format!(r"(?im)^[^!\n]*\b(?:subroutine|function)[ \t]+{name}\b"));
    header.is_ok_and(|header| header.is_match(text))
}

fn is_definition(unit: &Unit, declaration: &Declaration) -> bool {
    match declaration.form {
        Form::Function => declaration.body.is_some(),
        Form::Variable => !declaration.says(unit, "extern") || declaration.equals.is_some(),
        _ => false,
    }
}

fn shape_of(unit: &Unit, definition: &Declaration, name: Ustr) -> Shape {
    let words = definition.span.clone().map(|position| unit.text(position));
    let mut before_name = words.take_while(|&word| word != name);
    Shape {
        is_for_device: before_name.any(|word| word.trim_matches('_') == "device"),
        parameters: definition.parameters.map_or(0, |open| count_parameters(unit, open)),
        dependent_types: count_dependent_types(unit, definition),
    }
}

fn count_dependent_types(unit: &Unit, definition: &Declaration) -> usize {
    let (Some(header), Some(body)) = (definition.template, definition.body) else { return 0 };
    let is_parameter = |at: usize| unit.is_name(at) && unit.mentions(unit.inside(header), unit.at(at));
    (definition.head..body).filter(|&at| is_parameter(at)).count()
}

/// `open` is the position of the parenthesis that starts the parameters.
fn count_parameters(unit: &Unit, open: usize) -> usize {
    let mut depth = 0;
    let mut count = 0;
    for token in &unit.tokens[open..] {
        match token.text.as_str() {
            "(" | "[" | "{" | "<" => depth += 1,
            ")" if depth <= 1 => break,
            ")" | "]" | "}" | ">" => depth -= 1,
            ">>" => depth -= 2,
            "," if depth == 1 => count += 1,
            "void" => {}
            _ => count = count.max(1),
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_must_not_turn_into_another_overload() {
        let original = "template <class T> T damp(T x) { return x / 2; }";
        let definitions = Definitions::find("damp".into(), original, Language::Cpp).unwrap();
        assert!(definitions.are_kept_in("template <class U> U damp(U) { return 0; }"));
        assert!(!definitions.are_kept_in("template <class T> int damp(T) { return 0; }"));
        assert!(!definitions.are_kept_in("template <class> int damp(int) { return 0; }"));
    }
}
