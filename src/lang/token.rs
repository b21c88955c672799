//! The token, which is what every language is cut into and what every edit works on.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use ustr::Ustr;

/// A range of positions in a list of tokens.
pub type Span = Range<usize>;

/// The identity of a token. Positions shift with every edit, but this stays, so what the search has
/// learned about a place is still known after the text is parsed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TokenId(u32);

impl TokenId {
    /// An identity that no other token of this process has, in any file.
    pub fn fresh() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The lexical class of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Keyword,
    Number,
    /// A string or character literal.
    Quoted,
    Punctuation,
    /// A whole preprocessor line.
    Directive,
}

/// Whose text a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// The driver includes this before the user's first line. It is never edited, only left out.
    Prelude,
    /// From a header of the system or of a library.
    Library,
    /// From the user's own project.
    Own,
}

/// One word, number, literal or sign, and its place in the layout.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub text: Ustr,
    pub id: TokenId,
    pub kind: Kind,
    pub zone: Zone,
    /// Whether white space comes before it.
    pub spaced: bool,
    /// Whether a line break comes before it. Line breaks are part of the program: when the compiler
    /// records line numbers, they can decide whether it crashes.
    pub starts_line: bool,
}

impl Token {
    /// A token of the user's own, with a fresh identity and a space before it.
    pub fn new(text: &str, kind: Kind) -> Self {
        Self {
            text: Ustr::from(text),
            id: TokenId::fresh(),
            kind,
            zone: Zone::Own,
            spaced: true,
            starts_line: false,
        }
    }

    /// The same token, with the same identity, spelled differently.
    pub fn with_text(self, text: &str) -> Self {
        Self { text: Ustr::from(text), ..self }
    }

    /// Whether it is a name, a keyword or a literal. Two of those need a space between them.
    pub fn is_wordlike(&self) -> bool {
        !matches!(self.kind, Kind::Punctuation | Kind::Directive)
    }
}

/// Cuts the positions from the first start up to `end` into spans, one beginning at each start.
pub(super) fn spans_between(starts: &[usize], end: usize) -> Vec<Span> {
    let mut spans = Vec::with_capacity(starts.len());
    for (index, &start) in starts.iter().enumerate() {
        let next_start = starts.get(index + 1).copied().unwrap_or(end);
        spans.push(start..next_start);
    }
    spans
}
