//! CUDA's own words, which the preprocessor turns into attributes.

use std::sync::LazyLock;

use crate::lang::{Kind, Token, Zone, tokens};

/// An attribute with more tokens, or with no end, stays as it is.
const LONGEST_ARGUMENTS: usize = 1000;

pub struct Expansion {
    word: &'static str,
    /// For a word that takes arguments, this stops before their opening parenthesis.
    pub expanded: &'static str,
    pub takes_arguments: bool,
}

const fn plain(word: &'static str, expanded: &'static str) -> Expansion {
    Expansion { word, expanded, takes_arguments: false }
}

const fn call(word: &'static str, expanded: &'static str) -> Expansion {
    Expansion { word, expanded, takes_arguments: true }
}

const EXPANSIONS: [Expansion; 12] = [
    plain("__global__", "__attribute__((global))"),
    plain("__device__", "__attribute__((device))"),
    plain("__host__", "__attribute__((host))"),
    plain("__shared__", "__attribute__((shared))"),
    plain("__constant__", "__attribute__((constant))"),
    plain("__managed__", "__attribute__((managed))"),
    plain("__grid_constant__", "__attribute__((grid_constant))"),
    plain("__forceinline__", "__inline__ __attribute__((always_inline))"),
    call("__launch_bounds__", "__attribute__((launch_bounds"),
    call("__cluster_dims__", "__attribute__((cluster_dims"),
    call("__maxnreg__", "__attribute__((maxnreg"),
    call("__align__", "__attribute__((aligned"),
];

/// Names that the front end uses for a kernel launch although the source does not spell them.
pub const LAUNCH_NEEDS: [&str; 9] = [
    "__hipPushCallConfiguration",
    "hipConfigureCall",
    "hipLaunchKernel",
    "__cudaPushCallConfiguration",
    "cudaConfigureCall",
    "cudaGetParameterBufferV2",
    "cudaLaunchDeviceV2",
    "__cudaCDP2GetParameterBufferV2",
    "__cudaCDP2LaunchDeviceV2",
];

pub fn expansion(word: &str) -> Option<&'static Expansion> {
    word.starts_with("__").then(|| EXPANSIONS.iter().find(|it| it.word == word))?
}

/// Undoes the expansions outside the prelude.
pub fn respell(source: &mut Vec<Token>) {
    static PATTERNS: LazyLock<Vec<Vec<Token>>> =
        LazyLock::new(|| EXPANSIONS.iter().map(|it| tokens(it.expanded)).collect());
    let (mut read, mut written) = (0, 0);
    let mut surplus = 0..0;
    while let Some(&token) = source.get(read) {
        let rest = &source[read..];
        let matches = |pattern: &&Vec<Token>| {
            rest.len() > pattern.len() && pattern.iter().zip(rest).all(|(a, b)| a.text == b.text)
        };
        let found = (token.kind == Kind::Keyword && token.zone != Zone::Prelude)
            .then(|| PATTERNS.iter().zip(&EXPANSIONS).find(|(pattern, _)| matches(pattern)))
            .flatten();
        let mut respelled = (token, 1);
        if let Some((pattern, expansion)) = found {
            let word = (token.with_text(expansion.word), pattern.len());
            if !expansion.takes_arguments {
                respelled = word;
            } else if let Some(length) = sole_arguments(&rest[pattern.len()..]) {
                let end = read + pattern.len() + length;
                (respelled, surplus) = (word, end..end + 2);
            }
        }
        if !surplus.contains(&read) {
            source[written] = respelled.0;
            written += 1;
        }
        read += respelled.1;
    }
    source.truncate(written);
}

/// The length of the parentheses that `tokens` start with, if the attribute ends after them.
fn sole_arguments(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let close = tokens.iter().take(LONGEST_ARGUMENTS).position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth <= 0
    })?;
    let closers = tokens.get(close..close + 3)?;
    (close > 0 && closers.iter().all(|token| token.text == ")")).then_some(close + 1)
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
