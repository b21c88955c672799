use std::sync::atomic::{AtomicU32, Ordering};

use ustr::Ustr;

/// Stays with a token through every edit, so what was learned about a place outlives a re-parse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TokenId(u32);

impl TokenId {
    pub fn fresh() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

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
    /// Included by the driver before the user's first line. Never edited, only left out.
    Prelude,
    Library,
    Own,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub text: Ustr,
    pub id: TokenId,
    pub kind: Kind,
    pub zone: Zone,
    pub spaced: bool,
    /// Line breaks are part of the program: with line info, they can decide a crash.
    pub starts_line: bool,
}

impl Token {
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

    pub fn with_text(self, text: &str) -> Self {
        Self { text: Ustr::from(text), ..self }
    }

    pub fn is_wordlike(&self) -> bool {
        !matches!(self.kind, Kind::Punctuation | Kind::Directive)
    }
}
