//! Tells the places that declare a name from those that use one, without knowing any type.

use rustc_hash::FxHashSet;

use super::{Declaration, Form, keywords};
use crate::lang::{Kind, Syntax};

pub fn find(syntax: &Syntax, declarations: &[Declaration]) -> Vec<bool> {
    let parameter_lists = declarations.iter().filter_map(|it| it.parameters).collect();
    let mut declaring: Vec<bool> =
        (0..syntax.len()).map(|at| syntax.is_name(at) && declares(syntax, at, &parameter_lists)).collect();
    for declaration in declarations {
        let refers_back = matches!(declaration.form, Form::UsingNamespace | Form::Instantiation)
            || declaration.specialises(syntax).is_some();
        for name in declaration.names() {
            declaring[name] = !refers_back || Some(name) != declaration.name;
        }
    }
    declaring
}

fn declares(syntax: &Syntax, at: usize, parameter_lists: &FxHashSet<usize>) -> bool {
    let next = syntax.at(at + 1);
    if !matches!(next, "=" | ";" | "," | ")" | "{" | "(" | "[" | ":" | ">" | "__attribute__") {
        return false;
    }
    let group = syntax.enclosing(at);
    let in_template_header = group.is_some_and(|open| syntax.before(open) == "template");
    let mut end = at;
    let (mut has_pointer, mut has_qualifier) = (false, false);
    loop {
        match syntax.before(end) {
            word if keywords::is_pointer(word) => has_pointer = true,
            word if keywords::is_qualifier(word) => has_qualifier = true,
            "..." | "__shared__" => {}
            _ => break,
        }
        end -= 1;
    }
    let last = end.wrapping_sub(1);
    let type_name = match syntax.at(last) {
        word if keywords::is_type(word) => return true,
        "typename" | "class" if in_template_header => return true,
        word if keywords::is_class_key(word) => return matches!(next, "{" | ";" | ":"),
        "using" => return next == "=",
        ")" => return keywords::is_type_of(syntax.before(syntax.skip_back(end))),
        ">" if syntax.opener(last).is_some() => syntax.skip_back(end).wrapping_sub(1),
        _ => last,
    };
    if !syntax.is_name(type_name) {
        return false;
    }
    if !has_pointer || has_qualifier {
        return true;
    }
    // `a * b` declares only where a declaration can start.
    let start = syntax.name_start(type_name);
    match syntax.before(start) {
        ";" | "{" | "}" | "" => matches!(next, "=" | ";" | "[" | "(" | "{" | ","),
        "(" | "," | "<" => group.is_some_and(|open| {
            in_template_header
                || parameter_lists.contains(&open)
                || matches!(syntax.before(open), "]" | "catch" | "__device__" | "__host__")
                || (matches!(syntax.before(open), "for" | "if" | "while") && matches!(next, "=" | ":"))
        }),
        word => {
            keywords::is_qualifier(word)
                || keywords::is_specifier(word)
                || keywords::is_class_key(word)
                || word == "typedef"
                || syntax.kind(start.wrapping_sub(1)) == Some(Kind::Directive)
        }
    }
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
