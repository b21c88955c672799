//! The measure of complexity that every accepted edit lowers, which is why the search ends.
//!
//! It is the token count, plus a surcharge on the constructs that keep code from shrinking. The
//! surcharge lets through an edit that inlines an alias or instantiates a template, even if the
//! edit adds a few tokens.

use crate::lang::cpp::pragmas::is_offload_model;
use crate::lang::{Kind, Token, Zone};

/// The potential of one plain token. Smaller amounts break ties between units of the same size.
pub const PER_TOKEN: u64 = 32;

const CHARACTERS_PER_TOKEN: u64 = 4;
/// A name with more characters than this costs a little more.
const SHORT_NAME_LENGTH: usize = 16;

/// The prelude does not count, because it is not part of the reproducer.
pub fn potential(tokens: &[Token]) -> u64 {
    let counted = tokens.iter().filter(|token| token.zone != Zone::Prelude);
    counted.map(|token| PER_TOKEN + surcharge(token)).sum()
}

fn surcharge(token: &Token) -> u64 {
    match (token.kind, token.text.as_str()) {
        (Kind::Keyword, "template") => 8 * PER_TOKEN,
        (Kind::Keyword, "using" | "typedef" | "namespace") => 3 * PER_TOKEN,
        (Kind::Keyword, "__device__" | "struct" | "enum" | "return") => 2 * PER_TOKEN,
        // A struct is preferred to a class, a keyword to a name, and 0 to 1 to any other number.
        (Kind::Keyword, "class") => 2 * PER_TOKEN + 1,
        (Kind::Name, name) if name.len() > SHORT_NAME_LENGTH => 12,
        (Kind::Name, _) => 8,
        (Kind::Number, "0") => 0,
        (Kind::Number, "1") => 1,
        (Kind::Number, _) => 2,
        (Kind::Quoted, literal) => literal.len() as u64,
        (Kind::Directive, line) => directive_surcharge(line),
        _ => 0,
    }
}

/// A whole preprocessor line is one token, so its charge depends on what the line says.
fn directive_surcharge(line: &str) -> u64 {
    let length = line.len() as u64;
    if line[1..].trim_start().starts_with("include") {
        200 * PER_TOKEN
    } else if is_offload_model(line) {
        // An OpenMP or OpenACC directive is code, and costs as much as other code of its length.
        length * PER_TOKEN / CHARACTERS_PER_TOKEN
    } else {
        length
    }
}
