//! Damages a text at random: it removes pieces, and inserts odd ones or pieces of other texts.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, TestRunner};

use crate::text;

/// A seed is cut off after this many bytes. More only makes a case slower and its report harder to read.
const LONGEST_SEED: usize = 2500;

#[rustfmt::skip]
const ODD_PIECES: &[&[u8]] = &[
    b"(", b")", b"{", b"}", b"[", b"]", b"<", b">", b"\"", b"'", b"`", b"\\", b";", b",", b":", b"::", b"=", b"...",
    b"\n", b"\r\n", b"\r", b"\t", b"\0", b"\\\n", b"&\n", b"/*", b"//", b"R\"x(", b"1'0", b"\n#", b"$(", b"${", b"!", b"%", b"@",
    b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xE9", b"\xC3\xA9", b"\xC2\xA0", b"\xD9\xA1", b"\xF4\x8F\xBC\x80", b"99999999999999999999",
];

/// As many texts as `config` has cases. Each is one of the seeds with a few mutations.
pub fn damaged_texts(seeds: &[String], config: Config) -> impl Iterator<Item = String> {
    let seeds: Vec<Vec<&[u8]>> = seeds.iter().map(|seed| pieces_of(seed)).collect();
    let plans = (any::<Index>(), prop::collection::vec(Mutation::any(), 1..6));
    let cases = config.cases;
    let mut runner = TestRunner::new(config);
    (0..cases).map(move |_| {
        let (seed, mutations) = plans.new_tree(&mut runner).unwrap().current();
        let mut pieces = seed.get(&seeds).clone();
        for mutation in mutations {
            mutation.apply(&mut pieces, &seeds);
        }
        text::decode(&pieces.concat()).into_owned()
    })
}

/// Cuts a seed into words and single signs, so that most damage leaves text that gets past the lexer.
fn pieces_of(seed: &str) -> Vec<&[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let bytes = &seed.as_bytes()[..seed.len().min(LONGEST_SEED)];
    bytes.chunk_by(|byte, next| is_in_word(byte) && is_in_word(next)).collect()
}

/// Replaces a run of pieces by others.
#[derive(Clone, Debug)]
struct Mutation {
    place: Index,
    removed: Removed,
    inserted: Inserted,
}

#[derive(Clone, Debug)]
enum Removed {
    /// This many pieces, which may be none.
    Run(usize),
    AllBefore,
    AllAfter,
}

#[derive(Clone, Debug)]
enum Inserted {
    Nothing,
    Odd(&'static [u8]),
    /// A run of pieces from any seed.
    Borrowed {
        seed: Index,
        place: Index,
        length: usize,
    },
}

impl Mutation {
    fn any() -> impl Strategy<Value = Self> {
        let removed = prop_oneof![
            10 => (0..4_usize).prop_map(Removed::Run),
            1 => Just(Removed::AllBefore),
            1 => Just(Removed::AllAfter),
        ];
        let borrowed = (any::<Index>(), any::<Index>(), 1..12_usize)
            .prop_map(|(seed, place, length)| Inserted::Borrowed { seed, place, length });
        let inserted =
            prop_oneof![Just(Inserted::Nothing), select(ODD_PIECES).prop_map(Inserted::Odd), borrowed];
        (any::<Index>(), removed, inserted).prop_map(|(place, removed, inserted)| Self {
            place,
            removed,
            inserted,
        })
    }

    fn apply<'a>(&self, pieces: &mut Vec<&'a [u8]>, seeds: &[Vec<&'a [u8]>]) {
        let at = self.place.index(pieces.len() + 1);
        let removed = match self.removed {
            Removed::Run(length) => at..pieces.len().min(at + length),
            Removed::AllBefore => 0..at,
            Removed::AllAfter => at..pieces.len(),
        };
        let inserted = match &self.inserted {
            Inserted::Nothing => Vec::new(),
            Inserted::Odd(piece) => vec![*piece],
            Inserted::Borrowed { seed, place, length } => {
                let seed = seed.get(seeds);
                seed[place.index(seed.len())..].iter().take(*length).copied().collect()
            }
        };
        pieces.splice(removed, inserted);
    }
}
