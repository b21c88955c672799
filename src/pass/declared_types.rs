//! Reads the type that a declaration gives to a name.

use crate::lang::cpp::{keywords, leading_type};
use crate::lang::{Span, Syntax};

/// Whether a type is plainly a number or a pointer. Such a variable starts without a value, and takes `0`.
pub fn is_scalar(syntax: &Syntax, type_span: Span) -> bool {
    match syntax.before(type_span.end) {
        "auto" | "void" => false,
        "*" | "size_t" | "ptrdiff_t" => true,
        word => keywords::is_type(word) || is_sized_integer(word),
    }
}

/// Whether a word is like `int32_t` or `uintptr_t`.
fn is_sized_integer(word: &str) -> bool {
    (word.starts_with("int") || word.starts_with("uint")) && word.ends_with("_t")
}

/// The last name of a type outside its template arguments, such as `B` in `const a::B<C> *`.
pub fn type_name(syntax: &Syntax, type_span: Span) -> Option<usize> {
    syntax.top_level(type_span).filter(|&at| syntax.is_name(at)).last()
}

/// Like [`declared_type`], but `auto` counts as unknown.
pub fn explicit_type(syntax: &Syntax, name: usize) -> Option<Span> {
    declared_type(syntax, name).filter(|span| syntax.at(span.start) != "auto")
}

/// The type before a declared name, without its reference and its outer `const`.
pub fn declared_type(syntax: &Syntax, name: usize) -> Option<Span> {
    let mut span = leading_type(syntax, declaration_start(syntax, name)..name)?;
    while span.len() > 1 && matches!(syntax.before(span.end), "&" | "&&" | "const" | "__restrict__") {
        span.end -= 1;
    }
    // In `const int *`, the `const` belongs to what is pointed at, and so it stays.
    if syntax.at(span.start) == "const" && syntax.before(span.end) != "*" {
        span.start += 1;
    }
    if span.is_empty() { None } else { Some(span) }
}

/// Where the statement or parameter that declares `name` starts.
pub fn declaration_start(syntax: &Syntax, name: usize) -> usize {
    let mut start = name;
    while start > 0 {
        let follows_separator = matches!(syntax.before(start), ";" | "," | "}" | ":");
        let follows_opening_bracket = syntax.closer(start - 1).is_some();
        let previous = syntax.skip_back(start);
        let follows_condition =
            syntax.at(previous) == "(" && matches!(syntax.before(previous), "if" | "for" | "while");
        if follows_separator || follows_opening_bracket || follows_condition {
            break;
        }
        start = previous;
    }
    start
}
