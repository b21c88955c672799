//! Tokens in the compact form in which they are stored and sent to other machines.
//!
//! Each token is its text and a *mark*: one printable character that encodes its kind, zone and layout.

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::{Kind, Token, Zone};

// These constants are part of the checkpoint format. Neither their values nor their orders may change.
const KINDS: [Kind; 6] =
    [Kind::Name, Kind::Keyword, Kind::Number, Kind::Quoted, Kind::Punctuation, Kind::Directive];
const ZONES: [Zone; 3] = [Zone::Prelude, Zone::Library, Zone::Own];
const STARTS_LINE_BIT: usize = 1;
const SPACED_BIT: usize = 2;
/// The number of combinations of the two bits.
const LAYOUTS: usize = 4;
const FIRST_MARK: u8 = b'#';

/// A list of tokens without their identities.
#[derive(Default, Serialize, Deserialize)]
pub struct Packed {
    texts: Vec<Ustr>,
    marks: String,
}

impl Packed {
    pub fn of(tokens: &[Token]) -> Self {
        Self {
            texts: tokens.iter().map(|token| token.text).collect(),
            marks: tokens.iter().map(Self::mark).collect(),
        }
    }

    /// The character that encodes all of a token but its text and identity.
    pub fn mark(token: &Token) -> char {
        let kind = KINDS.iter().position(|&kind| kind == token.kind).expect("every kind is listed");
        let zone = ZONES.iter().position(|&zone| zone == token.zone).expect("every zone is listed");
        let mut code = (kind * ZONES.len() + zone) * LAYOUTS;
        if token.spaced {
            code |= SPACED_BIT;
        }
        if token.starts_line {
            code |= STARTS_LINE_BIT;
        }
        char::from(FIRST_MARK + code as u8)
    }

    /// Unpacks the tokens. Each gets a new identity.
    pub fn tokens(&self) -> Vec<Token> {
        self.texts.iter().zip(self.marks.bytes()).map(|(text, mark)| unpack(text, mark)).collect()
    }
}

fn unpack(text: &str, mark: u8) -> Token {
    let code = code_of(mark);
    Token {
        zone: zone_of(code),
        spaced: code & SPACED_BIT != 0,
        starts_line: code & STARTS_LINE_BIT != 0,
        ..Token::new(text, kind_of(code))
    }
}

/// The arithmetic wraps here and below, so that a damaged mark still gives some token.
fn code_of(mark: u8) -> usize {
    usize::from(mark.wrapping_sub(FIRST_MARK))
}

fn zone_of(code: usize) -> Zone {
    ZONES[code / LAYOUTS % ZONES.len()]
}

fn kind_of(code: usize) -> Kind {
    KINDS[code / LAYOUTS / ZONES.len() % KINDS.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sort_of_token_comes_back() {
        let mut all = Vec::new();
        for kind in KINDS {
            for zone in ZONES {
                for (spaced, starts_line) in [(false, false), (false, true), (true, false), (true, true)] {
                    all.push(Token { zone, spaced, starts_line, ..Token::new("\"\0", kind) });
                }
            }
        }
        let json = serde_json::to_string(&Packed::of(&all)).unwrap();
        let unpacked = serde_json::from_str::<Packed>(&json).unwrap().tokens();
        assert_eq!(unpacked.len(), all.len());
        for (before, after) in all.iter().zip(unpacked) {
            assert_eq!(format!("{:?}", Token { id: before.id, ..after }), format!("{before:?}"));
        }
    }

    #[test]
    fn marks_are_those_of_stored_checkpoints() {
        let first = Token { zone: Zone::Prelude, spaced: false, ..Token::new("a", Kind::Name) };
        let last = Token { starts_line: true, ..Token::new("#a", Kind::Directive) };
        assert_eq!(Packed::of(&[first, Token::new("1", Kind::Number), last]).marks, "#Ej");
    }
}
