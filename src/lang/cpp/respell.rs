//! Turns attributes back into the words of CUDA that the preprocessor made them from.

use std::sync::LazyLock;

use super::cuda::{EXPANSIONS, Expansion};
use crate::lang::{Kind, Span, Token, Zone, tokens};

/// An attribute whose arguments have more tokens than this, or never end, stays as it is.
const LONGEST_ARGUMENTS: usize = 1000;

/// Writes `__global__` for `__attribute__((global))`, and so on, everywhere outside the prelude.
pub fn respell(source: &mut Vec<Token>) {
    // The list only shrinks, so it is rewritten in place.
    let mut read = 0;
    let mut written = 0;
    // The `))` after the arguments of the attribute that was respelled last.
    let mut surplus: Span = 0..0;
    while read < source.len() {
        let mut token = source[read];
        let mut length = 1;
        if let Some(pattern) = pattern_at(&source[read..]) {
            let after = read + pattern.tokens.len();
            let mut can_respell = !pattern.expansion.takes_arguments;
            if !can_respell && let Some(arguments) = final_arguments_length(&source[after..]) {
                surplus = after + arguments..after + arguments + 2;
                can_respell = true;
            }
            if can_respell {
                token = token.with_text(pattern.expansion.word);
                length = pattern.tokens.len();
            }
        }
        if !surplus.contains(&read) {
            source[written] = token;
            written += 1;
        }
        read += length;
    }
    source.truncate(written);
}

/// An expansion, as tokens to look for.
struct Pattern {
    tokens: Vec<Token>,
    expansion: &'static Expansion,
}

/// The expansion that `rest` starts with.
fn pattern_at(rest: &[Token]) -> Option<&'static Pattern> {
    static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
        EXPANSIONS.iter().map(|expansion| Pattern { tokens: tokens(expansion.expanded), expansion }).collect()
    });
    if rest[0].kind != Kind::Keyword || rest[0].zone == Zone::Prelude {
        return None;
    }
    PATTERNS.iter().find(|pattern| {
        rest.len() > pattern.tokens.len()
            && pattern.tokens.iter().zip(rest).all(|(expected, found)| expected.text == found.text)
    })
}

/// The length of the parentheses that `tokens` start with, if the attribute ends right after them.
fn final_arguments_length(tokens: &[Token]) -> Option<usize> {
    if tokens.first()?.text != "(" {
        return None;
    }
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().take(LONGEST_ARGUMENTS) {
        match token.text.as_str() {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            let ends_attribute = tokens.get(at + 1..at + 3)?.iter().all(|next| next.text == ")");
            return if ends_attribute { Some(at + 1) } else { None };
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::spell;

    #[test]
    fn spells_attributes_as_people_do() {
        let mut source = tokens(
            "__attribute__((global)) __inline__ __attribute__((always_inline)) void \
             __attribute__((launch_bounds((1), 2))) __attribute__((aligned(8), packed)) k();",
        );
        respell(&mut source);
        assert_eq!(
            spell(&source),
            "__global__ __forceinline__ void __launch_bounds__((1), 2) __attribute__((aligned(8), packed)) k();"
        );
    }
}
