//! Turns the types and constants that a compiler prints back into source text.

use ustr::Ustr;

use super::closures::CLOSURE;
use crate::lang::cpp::{Form, keywords};
use crate::lang::{Kind, Span, Token, Unit, tokens};

/// How clang, gcc and EDG print an unnamed namespace. Its members need no qualifier.
const UNNAMED_NAMESPACES: [&str; 3] = ["(anonymous namespace)::", "{anonymous}::", "<unnamed>::"];
/// Parts of what they print for a closure, an unnamed or local class, or a type with an error.
const UNSPELLABLE: [&str; 9] = [
    "(lambda at",
    "<lambda",
    "lambda [",
    "(unnamed",
    "<unnamed",
    "(anonymous",
    ")::",
    "<error",
    "<expression",
];
/// Longer text is not read, because writing it out would gain nothing.
const MAX_CHARACTERS: usize = 8000;

/// Splits the types of a fact. Returns `None` if one of them cannot be written in source text.
pub fn read_types(printed: &str) -> Option<Vec<Vec<Token>>> {
    if printed.len() > MAX_CHARACTERS {
        return None;
    }
    let mut text = printed.to_owned();
    for namespace in UNNAMED_NAMESPACES {
        text = text.replace(namespace, "");
    }
    if UNSPELLABLE.iter().any(|sign| text.contains(sign)) {
        return None;
    }
    Some(split_at_commas(&tokens(&text)))
}

/// The template arguments of a type such as `offrepro_list<int, char>`.
pub fn items_of(list: &[Token]) -> Vec<Vec<Token>> {
    match list {
        [_name, _open, arguments @ .., _close] => split_at_commas(arguments),
        _ => Vec::new(),
    }
}

fn split_at_commas(printed: &[Token]) -> Vec<Vec<Token>> {
    let mut items = Vec::new();
    let mut start = 0;
    for at in top_level(printed) {
        if printed[at].text == "," {
            items.push(printed[start..at].to_vec());
            start = at + 1;
        }
    }
    if start < printed.len() {
        items.push(printed[start..].to_vec());
    }
    items
}

/// The positions that no bracket encloses. A printed type holds no comparison, so each `<` is a bracket.
fn top_level(printed: &[Token]) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut depth = 0;
    for (at, token) in printed.iter().enumerate() {
        if depth == 0 {
            positions.push(at);
        }
        match token.text.as_str() {
            "<" | "(" | "[" | "{" => depth += 1,
            ">" | ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
    }
    positions
}

/// Takes a constant or a template out of the type that a probe has wrapped it in.
pub fn unwrapped(argument: Vec<Token>) -> Option<Vec<Token>> {
    match argument.first()?.text.as_str() {
        "offrepro_value" | "offrepro_template" => items_of(&argument).pop(),
        _ => Some(argument),
    }
}

/// Whether a name can be declared by writing it after this type. It cannot after `int (*)(int)`.
pub fn can_precede_a_name(printed_type: &[Token]) -> bool {
    !top_level(printed_type).iter().any(|&at| matches!(printed_type[at].text.as_str(), "(" | "["))
}

/// Adapts printed text to the position `at` of `unit`. Returns `None` if it names something that is
/// not declared before that position.
pub fn written_at(unit: &Unit, at: usize, printed: &[Token]) -> Option<Vec<Token>> {
    let namespaces = namespaces_around(unit, at);
    let mut written: Vec<Token> = Vec::new();
    let mut rest = printed;
    while let [token, after @ ..] = rest {
        rest = after;
        if token.kind != Kind::Name || keywords::is_type(&token.text) || token.text == CLOSURE {
            written.push(*token);
            continue;
        }
        let is_declared = is_declared_in(unit, token.text, 0..at);
        let is_qualifier = rest.first().is_some_and(|next| next.text == "::");
        let starts_name = written.last().is_none_or(|last| last.text != "::");
        // A qualifier is needless inside its namespace, and wrong if a pass has dissolved that.
        if is_qualifier && (!is_declared || (starts_name && namespaces.contains(&token.text))) {
            rest = &rest[1..];
        } else if is_declared {
            written.push(*token);
        } else {
            return None;
        }
    }
    // Text that follows a dropped qualifier would otherwise be glued to what stands before it.
    for index in 1..written.len() {
        written[index].spaced |= written[index - 1].text == ",";
    }
    Some(written)
}

fn namespaces_around(unit: &Unit, at: usize) -> Vec<Ustr> {
    let scopes = std::iter::successors(unit.owner(at), |inner| unit.parent(inner));
    let namespaces = scopes.filter(|scope| scope.form == Form::Namespace);
    namespaces
        .flat_map(|namespace| namespace_names(unit, namespace.head..namespace.body.unwrap_or(0)))
        .collect()
}

/// The names in the head of a namespace, which has several in `namespace a::b`.
pub fn namespace_names(unit: &Unit, head: Span) -> impl Iterator<Item = Ustr> + '_ {
    let names = unit.top_level(head).filter(|&at| unit.is_name(at) && unit.at(at + 1) != "(");
    names.map(|at| unit.text(at))
}

/// Whether something at namespace or class level in `span` declares the name.
fn is_declared_in(unit: &Unit, name: Ustr, span: Span) -> bool {
    unit.occurrences_in(name, span)
        .iter()
        .any(|&at| unit.owner(at).is_some_and(|owner| owner.has_name_at(at) || owner.form == Form::Namespace))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::spell;
    use crate::search::testing::{parse, span_of};

    fn read(printed: &str) -> Option<Vec<String>> {
        let types = read_types(printed)?.into_iter().filter_map(unwrapped);
        Some(types.map(|tokens| spell(&tokens)).collect())
    }

    #[test]
    fn splits_types_and_unwraps_constants() {
        let printed = "A<int, B<char>>, offrepro_value<const long, -4L>, n::{anonymous}::C *";
        assert_eq!(read(printed).unwrap(), ["A<int, B<char>>", "-4L", "n::C *"]);
    }

    #[test]
    fn closures_and_local_classes_have_no_spelling() {
        for printed in ["A<(lambda at f.cpp:1:2)>", "f()::<lambda()>", "lambda []()->void", "f(int)::Local"] {
            assert_eq!(read(printed), None, "{printed}");
        }
    }

    #[test]
    fn writes_only_what_is_declared_and_drops_needless_qualifiers() {
        let unit = parse("namespace m { struct B; } namespace n { struct A; int here; } struct Late;");
        let at = span_of(&unit.tokens, "here").start;
        let written = |printed: &str| written_at(&unit, at, &tokens(printed)).map(|tokens| spell(&tokens));
        assert_eq!(written("n::A<m::gone::B, n::A>").unwrap(), "A<m::B, A>");
        assert_eq!(written("n::A<Late>"), None);
    }
}
