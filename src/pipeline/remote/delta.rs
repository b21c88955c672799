//! Sends a candidate as edits: both ends keep every token that was sent, and name runs of those.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::lang::{Packed, Token, TokenId};

#[derive(Serialize, Deserialize)]
pub struct Delta {
    /// Added to the known tokens first.
    new: Packed,
    runs: Vec<Range<usize>>,
}

/// The sender's end.
#[derive(Default)]
pub struct Sent {
    /// An edit can keep a token's identity, and change its text or its layout.
    places: FxHashMap<(TokenId, Ustr, char), usize>,
}

/// The receiver's end.
#[derive(Default)]
pub struct Received(Vec<Token>);

impl Sent {
    pub fn encode(&mut self, candidate: &[Token]) -> Delta {
        let (mut new, mut runs) = (Vec::new(), Vec::<Range<usize>>::new());
        for token in candidate {
            let next = self.places.len();
            let place = *self.places.entry((token.id, token.text, Packed::mark(token))).or_insert(next);
            new.extend((place == next).then_some(*token));
            match runs.last_mut() {
                Some(run) if run.end == place => run.end += 1,
                _ => runs.push(place..place + 1),
            }
        }
        Delta { new: Packed::of(&new), runs }
    }
}

impl Received {
    pub fn decode(&mut self, delta: Delta) -> Vec<Token> {
        self.0.extend(delta.new.tokens());
        delta.runs.into_iter().flat_map(|run| self.0.get(run).unwrap_or_default()).copied().collect()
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
        let (mut sent, mut received) = (Sent::default(), Received::default());
        let sizes = [&base, &edited, &base].map(|candidate| {
            let line = serde_json::to_string(&sent.encode(candidate)).unwrap();
            assert_eq!(spell(&received.decode(serde_json::from_str(&line).unwrap())), spell(candidate));
            line.len()
        });
        assert!(sizes[0] > 100_000 && sizes[1] < 200 && sizes[2] < 100, "{sizes:?}");
    }
}
