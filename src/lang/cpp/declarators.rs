//! Tells the places that declare a name from those that use one, without knowing any type.
//!
//! A name is being declared if something that looks like a type comes directly before it.

use rustc_hash::FxHashSet;

use super::{Declaration, Form, keywords};
use crate::lang::{Kind, Syntax};

/// For each token, whether it is a name that is being declared.
pub fn find(syntax: &Syntax, declarations: &[Declaration]) -> Vec<bool> {
    let parameter_lists = declarations.iter().filter_map(|declaration| declaration.parameters).collect();
    let mut declaring: Vec<bool> =
        (0..syntax.len()).map(|at| syntax.is_name(at) && declares(syntax, at, &parameter_lists)).collect();
    // Outside function bodies, the outline knows better than the guess.
    for declaration in declarations {
        let names_earlier_entity = matches!(declaration.form, Form::UsingNamespace | Form::Instantiation)
            || declaration.specialises(syntax).is_some();
        if let Some(name) = declaration.name {
            declaring[name] = !names_earlier_entity;
        }
        for &name in &declaration.other_names {
            declaring[name] = true;
        }
    }
    declaring
}

fn declares(syntax: &Syntax, at: usize, parameter_lists: &FxHashSet<usize>) -> bool {
    let next = syntax.at(at + 1);
    if !matches!(next, "=" | ";" | "," | ")" | "{" | "(" | "[" | ":" | ">" | "__attribute__") {
        return false;
    }
    let modifiers = Modifiers::before(syntax, at);
    let last = modifiers.start.wrapping_sub(1);
    let type_name = match syntax.at(last) {
        word if keywords::is_type(word) => return true,
        "typename" | "class" if is_in_template_header(syntax, at) => return true,
        word if keywords::is_class_key(word) => return matches!(next, "{" | ";" | ":"),
        "using" => return next == "=",
        ")" => return keywords::is_type_of(syntax.before(syntax.skip_back(modifiers.start))),
        ">" => syntax.opener(last).map_or(last, |open| open.wrapping_sub(1)),
        _ => last,
    };
    if !syntax.is_name(type_name) {
        return false;
    }
    // `a * b` and `a & b` may be expressions. `a b` and `a const * b` cannot be.
    let may_be_expression = modifiers.has_pointer && !modifiers.has_qualifier;
    !may_be_expression || declaration_can_start(syntax, syntax.name_start(type_name), at, parameter_lists)
}

/// The tokens between a type and the declared name, such as `const *`.
struct Modifiers {
    start: usize,
    has_pointer: bool,
    has_qualifier: bool,
}

impl Modifiers {
    fn before(syntax: &Syntax, name: usize) -> Self {
        let mut modifiers = Self { start: name, has_pointer: false, has_qualifier: false };
        loop {
            match syntax.before(modifiers.start) {
                word if keywords::is_pointer(word) => modifiers.has_pointer = true,
                word if keywords::is_qualifier(word) => modifiers.has_qualifier = true,
                "..." | "__shared__" => {}
                _ => return modifiers,
            }
            modifiers.start -= 1;
        }
    }
}

/// Whether `a * b`, which runs from `start` to `name`, stands where a declaration can.
fn declaration_can_start(
    syntax: &Syntax,
    start: usize,
    name: usize,
    parameter_lists: &FxHashSet<usize>,
) -> bool {
    let next = syntax.at(name + 1);
    match syntax.before(start) {
        ";" | "{" | "}" | "" => matches!(next, "=" | ";" | "[" | "(" | "{" | ","),
        "(" | "," | "<" => {
            let Some(open) = syntax.enclosing(name) else { return false };
            match syntax.before(open) {
                _ if parameter_lists.contains(&open) => true,
                // The parameters of a template, a handler or a lambda.
                "template" | "catch" | "]" | "__device__" | "__host__" => true,
                "for" | "if" | "while" => matches!(next, "=" | ":"),
                _ => false,
            }
        }
        word => {
            keywords::is_qualifier(word)
                || keywords::is_specifier(word)
                || keywords::is_class_key(word)
                || word == "typedef"
                || syntax.kind(start.wrapping_sub(1)) == Some(Kind::Directive)
        }
    }
}

fn is_in_template_header(syntax: &Syntax, at: usize) -> bool {
    syntax.enclosing(at).is_some_and(|open| syntax.before(open) == "template")
}

#[cfg(test)]
mod tests {
    use crate::lang::{Language, Unit, tokens};

    #[test]
    fn tells_declarations_from_products() {
        let source =
            "template <class T, int N> void f(T *p, const U) { V &r = g(a * b); T s[N]; c = d & e; }";
        let unit = Unit::new(tokens(source), Language::Cpp);
        let declared: Vec<_> =
            (0..unit.len()).filter(|&at| unit.outline.declares(at)).map(|at| unit.at(at)).collect();
        assert_eq!(declared, ["T", "N", "f", "p", "r", "s"]);
    }
}
