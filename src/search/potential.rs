//! The measure that every accepted edit lowers, so that the search ends.
//!
//! It is the token count, plus a charge on the constructs that keep code from shrinking. That lets
//! through an edit that inlines an alias or instantiates a template at the price of a few tokens.

use crate::lang::cpp::pragmas::is_offload_model;
use crate::lang::{Kind, Token, Zone};

pub const PER_TOKEN: u64 = 32;

pub fn potential(tokens: &[Token]) -> u64 {
    tokens.iter().filter(|token| token.zone != Zone::Prelude).map(charge).sum()
}

fn charge(token: &Token) -> u64 {
    let surcharge = match (token.kind, token.text.as_str()) {
        (Kind::Keyword, "template") => 8 * PER_TOKEN,
        (Kind::Keyword, "using" | "typedef" | "namespace") => 3 * PER_TOKEN,
        (Kind::Keyword, "__device__" | "struct" | "enum" | "return") => 2 * PER_TOKEN,
        (Kind::Keyword, "class") => 2 * PER_TOKEN + 1,
        (Kind::Name, name) => 8 + u64::from(name.len() > 16) * 4,
        (Kind::Number, "0") => 0,
        (Kind::Number, "1") => 1,
        (Kind::Number, _) => 2,
        (Kind::Quoted, text) => text.len() as u64,
        (Kind::Directive, line) if line[1..].trim_start().starts_with("include") => 200 * PER_TOKEN,
        // About four characters make a token.
        (Kind::Directive, line) if is_offload_model(line) => line.len() as u64 * PER_TOKEN / 4,
        (Kind::Directive, line) => line.len() as u64,
        _ => 0,
    };
    PER_TOKEN + surcharge
}
