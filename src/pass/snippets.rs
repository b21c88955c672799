//! Builds the short runs of tokens that passes put into a unit.

use super::view::View;
use crate::lang::cpp::{expressions, keywords};
use crate::lang::{Span, Token, tokens};

/// Adjusts a type so that it can replace the text at `place`.
pub fn fitted(view: &View, place: Span, mut value: Vec<Token>) -> Vec<Token> {
    let starts_with_typename = value.first().is_some_and(|first| first.text == "typename");
    let forbids_typename = view.before(place.start) == "typename" || view.at(place.end) == "::";
    if starts_with_typename && forbids_typename {
        value.remove(0);
    }
    // `T(x)` is a cast, but `unsigned long(x)` is not. `(unsigned long)(x)` is.
    let ends_like_type = value.last().is_some_and(|last| keywords::is_type(&last.text) || last.text == "*");
    let is_cast = view.opens(place.end, "(") && !view.inside(place.end).is_empty();
    if ends_like_type && value.len() > 1 && is_cast {
        return parenthesised(value);
    }
    value
}

/// A copy of an expression, in parentheses if it needs them to stand beside any operator.
pub fn as_operand(view: &View, span: Span) -> Vec<Token> {
    let copy = view.copy(span.clone());
    if expressions::is_atom(view, span) { copy } else { parenthesised(copy) }
}

pub fn parenthesised(value: Vec<Token>) -> Vec<Token> {
    [tokens("("), value, tokens(")")].concat()
}

pub fn comma_separated(items: impl IntoIterator<Item = Vec<Token>>) -> Vec<Token> {
    let mut list = Vec::new();
    for mut item in items {
        if !list.is_empty() && !item.is_empty() {
            list.extend(tokens(","));
            item[0].spaced = true;
        }
        list.extend(item);
    }
    list
}

/// The statement `declared_type name = value;`.
pub fn definition(declared_type: Vec<Token>, name: Vec<Token>, value: Vec<Token>) -> Vec<Token> {
    [declared_type, name, tokens("="), value, tokens(";")].concat()
}

/// The same tokens without their line breaks.
pub fn on_one_line(mut tokens: Vec<Token>) -> Vec<Token> {
    for token in &mut tokens {
        token.starts_line = false;
    }
    tokens
}

/// A copy of each span.
pub fn copies(view: &View, spans: &[Span]) -> Vec<Vec<Token>> {
    spans.iter().map(|span| view.copy(span.clone())).collect()
}
