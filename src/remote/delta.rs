//! Sends a candidate without sending all its tokens again. Both ends keep every token that was ever sent,
//! and a candidate is a list of ranges of those.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::lang::{Packed, Token, TokenId};

#[derive(Serialize, Deserialize)]
pub struct Delta {
    /// These are appended to the known tokens before the ranges are read.
    new_tokens: Packed,
    ranges: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Encoder {
    /// The position of each known token. An edit can keep a token's identity and change its text or its
    /// layout, so all three are part of the key.
    positions: FxHashMap<(TokenId, Ustr, char), usize>,
}

#[derive(Default)]
pub struct Decoder {
    known: Vec<Token>,
}

impl Encoder {
    pub fn encode(&mut self, candidate: &[Token]) -> Delta {
        let mut new_tokens = Vec::new();
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for token in candidate {
            let next_free = self.positions.len();
            let position =
                *self.positions.entry((token.id, token.text, Packed::mark(token))).or_insert(next_free);
            if position == next_free {
                new_tokens.push(*token);
            }
            match ranges.last_mut() {
                Some(range) if range.end == position => range.end += 1,
                _ => ranges.push(position..position + 1),
            }
        }
        Delta { new_tokens: Packed::of(&new_tokens), ranges }
    }
}

impl Decoder {
    pub fn decode(&mut self, delta: Delta) -> Vec<Token> {
        self.known.extend(delta.new_tokens.tokens());
        delta
            .ranges
            .into_iter()
            .flat_map(|range| self.known.get(range).unwrap_or_default())
            .copied()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    #[test]
    fn a_candidate_costs_its_edits_and_not_its_size() {
        let base = tokens(&"int a = 1;\n".repeat(5000));
        let edited = [&base[..10], &tokens("long b;"), &[base[900].with_text("char")], &base[901..]].concat();
        let mut encoder = Encoder::default();
        let mut decoder = Decoder::default();
        let mut sizes = Vec::new();
        for candidate in [&base, &edited, &base] {
            let line = serde_json::to_string(&encoder.encode(candidate)).unwrap();
            assert_eq!(spell(&decoder.decode(serde_json::from_str(&line).unwrap())), spell(candidate));
            sizes.push(line.len());
        }
        assert!(sizes[0] > 100_000 && sizes[1] < 200 && sizes[2] < 100, "{sizes:?}");
    }
}
