//! Tokens as they are stored and sent: their texts, and one character each for all else.

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::{Kind, Token, Zone};

// A checkpoint depends on these orders.
const KINDS: [Kind; 6] =
    [Kind::Name, Kind::Keyword, Kind::Number, Kind::Quoted, Kind::Punctuation, Kind::Directive];
const ZONES: [Zone; 3] = [Zone::Prelude, Zone::Library, Zone::Own];
const FIRST_MARK: u8 = b'#';

#[derive(Default, Serialize, Deserialize)]
pub struct Packed {
    texts: Vec<Ustr>,
    marks: String,
}

impl Packed {
    pub fn of(tokens: &[Token]) -> Self {
        Self {
            texts: tokens.iter().map(|it| it.text).collect(),
            marks: tokens.iter().map(Self::mark).collect(),
        }
    }

    pub fn mark(token: &Token) -> char {
        let kind = KINDS.iter().position(|it| *it == token.kind).unwrap_or(0);
        let zone = ZONES.iter().position(|it| *it == token.zone).unwrap_or(0);
        let layout = u8::from(token.spaced) * 2 + u8::from(token.starts_line);
        char::from(FIRST_MARK + (kind * ZONES.len() + zone) as u8 * 4 + layout)
    }

    /// As `Unit::size`.
    pub fn size(&self) -> usize {
        self.marks.bytes().filter(|&mark| zone_of(mark) != Zone::Prelude).count()
    }

    /// Each has a new identity.
    pub fn tokens(&self) -> Vec<Token> {
        let token = |(text, mark): (&Ustr, u8)| {
            let code = usize::from(mark.wrapping_sub(FIRST_MARK));
            let (kind, zone) = (KINDS[code / 4 / ZONES.len() % KINDS.len()], zone_of(mark));
            Token { zone, spaced: code & 2 != 0, starts_line: code & 1 != 0, ..Token::new(text, kind) }
        };
        self.texts.iter().zip(self.marks.bytes()).map(token).collect()
    }
}

fn zone_of(mark: u8) -> Zone {
    ZONES[usize::from(mark.wrapping_sub(FIRST_MARK)) / 4 % ZONES.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sort_of_token_comes_back() {
        let sorts =
            KINDS.into_iter().flat_map(|kind| ZONES.map(|zone| Token { zone, ..Token::new("\"\0", kind) }));
        let all: Vec<Token> = sorts
            .flat_map(|it| (0..4).map(move |n| Token { spaced: n > 1, starts_line: n % 2 == 1, ..it }))
            .collect();
        let read: Packed = serde_json::from_str(&serde_json::to_string(&Packed::of(&all)).unwrap()).unwrap();
        let facts = |tokens: &[Token]| {
            Vec::from_iter(tokens.iter().map(|it| (it.text, it.kind, it.zone, it.spaced, it.starts_line)))
        };
        assert_eq!(facts(&read.tokens()), facts(&all));
    }
}
