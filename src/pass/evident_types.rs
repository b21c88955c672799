//! Reads types off the text where they are spelled out. Nothing here deduces a type.

use super::view::View;
use crate::lang::Span;
use crate::lang::cpp::{keywords, leading_type};

/// The type of an expression whose spelling shows it: a local variable, a temporary `T{…}` or a named cast.
pub fn evident_type(view: &View, expression: Span) -> Option<Span> {
    let first = expression.start;
    if view.is_name(first) {
        if expression.len() == 1 {
            return explicit_type(view, view.local_declaration(first)?);
        }
        let name_end = view.name_end(first);
        if view.at(name_end) == "{" && view.skip(name_end) == expression.end {
            return Some(first..name_end);
        }
    }
    if keywords::is_cast(view.at(first)) && view.opens(first + 1, "<") {
        return Some(view.inside(first + 1));
    }
    None
}

/// Like [`declared_type`], but `auto` counts as unknown.
pub fn explicit_type(view: &View, name: usize) -> Option<Span> {
    declared_type(view, name).filter(|span| view.at(span.start) != "auto")
}

/// The type before a declared name, without its reference and its outer `const`.
pub fn declared_type(view: &View, name: usize) -> Option<Span> {
    let mut span = leading_type(view, declaration_start(view, name)..name)?;
    while span.len() > 1 && matches!(view.before(span.end), "&" | "&&" | "const" | "__restrict__") {
        span.end -= 1;
    }
    // In `const int *`, the `const` belongs to what is pointed at, and so it stays.
    if view.at(span.start) == "const" && view.before(span.end) != "*" {
        span.start += 1;
    }
    if span.is_empty() { None } else { Some(span) }
}

/// Where the statement or parameter that declares `name` starts.
fn declaration_start(view: &View, name: usize) -> usize {
    let mut start = name;
    while start > 0 {
        let follows_separator = matches!(view.before(start), ";" | "," | "}" | ":");
        let follows_opening_bracket = view.closer(start - 1).is_some();
        let previous = view.skip_back(start);
        let follows_condition =
            view.at(previous) == "(" && matches!(view.before(previous), "if" | "for" | "while");
        if follows_separator || follows_opening_bracket || follows_condition {
            break;
        }
        start = previous;
    }
    start
}
