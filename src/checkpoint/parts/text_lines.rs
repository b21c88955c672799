//! The stored shape of a source's tokens, with the line of the user's files that each came from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::lang::{Origins, Packed, Token, Zone};

#[derive(Serialize, Deserialize)]
pub struct TextWithLines {
    pub tokens: Packed,
    /// For each of the user's files, pairs of a token's position and its line.
    pub lines: BTreeMap<Ustr, Vec<(usize, usize)>>,
}

impl TextWithLines {
    pub fn new(tokens: &[Token], origins: &Origins) -> Self {
        let mut lines: BTreeMap<Ustr, Vec<(usize, usize)>> = BTreeMap::new();
        for (position, token) in tokens.iter().enumerate() {
            if token.zone != Zone::Own {
                continue;
            }
            for (file, line) in origins.places(token) {
                lines.entry(file).or_default().push((position, line));
            }
        }
        Self { tokens: Packed::of(tokens), lines }
    }

    /// The tokens get new identities, so their lines are recorded in `origins` again.
    pub fn restore(self, origins: &mut Origins) -> Vec<Token> {
        let tokens = self.tokens.tokens();
        for (file, places) in self.lines {
            for (position, line) in places {
                if let Some(token) = tokens.get(position) {
                    origins.record(token, (file, line));
                }
            }
        }
        tokens
    }
}
