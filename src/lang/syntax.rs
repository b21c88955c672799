//! Tokens with their brackets paired, and the ways to move among them.

use std::ops::Range;

use ustr::Ustr;

use super::cpp::{angles, keywords};
use super::{Kind, Token};

pub type Span = Range<usize>;

const NONE: u32 = u32::MAX;
/// A name or a chain of accesses is followed for this many links, since each link may ask.
const MAX_LINKS: usize = 100;

/// Every accessor takes any position, so `at(i.wrapping_sub(1))` and `at(i + 1)` need no check.
pub struct Syntax {
    pub tokens: Vec<Token>,
    mates: Vec<u32>,
    enclosing: Vec<u32>,
    depths: Vec<u16>,
}

impl Syntax {
    pub fn new(tokens: Vec<Token>) -> Self {
        let mut mates = vec![NONE; tokens.len()];
        angles::pair_brackets(&tokens, |open, close| {
            (mates[open], mates[close]) = (close as u32, open as u32);
        });
        let mut enclosing = Vec::with_capacity(tokens.len());
        let mut depths = Vec::with_capacity(tokens.len());
        let (mut current, mut depth) = (NONE, 0_u32);
        for (at, &mate) in mates.iter().enumerate() {
            if mate != NONE && (mate as usize) < at {
                (current, depth) = (enclosing[mate as usize], depth - 1);
            }
            enclosing.push(current);
            depths.push(u16::try_from(depth).unwrap_or(u16::MAX));
            if mate != NONE && mate as usize > at {
                (current, depth) = (at as u32, depth + 1);
            }
        }
        Self { tokens, mates, enclosing, depths }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn at(&self, at: usize) -> &'static str {
        self.tokens.get(at).map_or("", |token| token.text.as_str())
    }

    pub fn before(&self, at: usize) -> &'static str {
        self.at(at.wrapping_sub(1))
    }

    pub fn text(&self, at: usize) -> Ustr {
        self.tokens[at].text
    }

    pub fn kind(&self, at: usize) -> Option<Kind> {
        self.tokens.get(at).map(|token| token.kind)
    }

    pub fn is_name(&self, at: usize) -> bool {
        self.kind(at) == Some(Kind::Name)
    }

    pub fn copy(&self, span: Span) -> Vec<Token> {
        self.tokens.get(span).unwrap_or_default().to_vec()
    }

    pub fn same_text(&self, left: Span, right: Span) -> bool {
        left.len() == right.len() && left.zip(right).all(|(a, b)| self.text(a) == self.text(b))
    }

    pub fn mentions(&self, span: Span, text: &str) -> bool {
        span.into_iter().any(|at| self.at(at) == text)
    }

    pub fn closer(&self, open: usize) -> Option<usize> {
        self.mate(open).filter(|&mate| mate > open)
    }

    pub fn opener(&self, close: usize) -> Option<usize> {
        self.mate(close).filter(|&mate| mate < close)
    }

    /// Whether the paired bracket `bracket` opens here.
    pub fn opens(&self, at: usize, bracket: &str) -> bool {
        self.at(at) == bracket && self.closer(at).is_some()
    }

    /// The opener of the innermost group around a position.
    pub fn enclosing(&self, at: usize) -> Option<usize> {
        self.enclosing.get(at).filter(|&&open| open != NONE).map(|&open| open as usize)
    }

    /// The number of groups around a position, up to 65,535.
    pub fn depth(&self, at: usize) -> usize {
        self.depths.get(at).map_or(0, |&depth| depth.into())
    }

    /// The position after a token, or after the group that it opens.
    pub fn skip(&self, at: usize) -> usize {
        self.closer(at).unwrap_or(at) + 1
    }

    /// The start of the token or group that ends just before a position.
    pub fn skip_back(&self, at: usize) -> usize {
        let last = at.wrapping_sub(1);
        self.opener(last).unwrap_or(last)
    }

    pub fn group(&self, open: usize) -> Span {
        open..self.skip(open)
    }

    pub fn inside(&self, open: usize) -> Span {
        open + 1..self.closer(open).unwrap_or(open + 1)
    }

    /// The positions of a span that no bracket within it encloses.
    pub fn top_level(&self, span: Span) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(span.start), |&at| Some(self.skip(at)))
            .take_while(move |&at| at < span.end)
    }

    pub fn find(&self, span: Span, text: &str) -> Option<usize> {
        self.top_level(span).find(|&at| self.at(at) == text)
    }

    pub fn split(&self, span: Span, separator: &str) -> Vec<Span> {
        if span.is_empty() {
            return Vec::new();
        }
        let mut start = span.start;
        let mut parts = Vec::new();
        for at in self.top_level(span.clone()).filter(|&at| self.at(at) == separator) {
            parts.push(start..at);
            start = at + 1;
        }
        parts.push(start..span.end);
        parts
    }

    /// The comma-separated items in a group.
    pub fn items(&self, open: usize) -> Vec<Span> {
        self.split(self.inside(open), ",")
    }

    /// The item of a comma-separated list that holds a position, found without reading the others.
    pub fn item_at(&self, list: Span, at: usize) -> Option<Span> {
        let outwards = std::iter::successors(self.opener(at).or(Some(at)), |&it| self.enclosing(it));
        let mut start = outwards.take_while(|it| list.contains(it)).last()?;
        while start > list.start && self.before(start) != "," {
            start = self.skip_back(start).max(list.start);
        }
        Some(start..self.find(start..list.end, ",").unwrap_or(list.end))
    }

    /// An item of a list, with the comma that goes when it goes.
    pub fn with_comma(&self, item: Span) -> Span {
        match (self.before(item.start), self.at(item.end)) {
            (",", _) => item.start - 1..item.end,
            (_, ",") => item.start..item.end + 1,
            _ => item,
        }
    }

    /// The start of the qualified name, such as `typename a::B<T>::c`, whose part is at `at`.
    pub fn name_start(&self, mut at: usize) -> usize {
        for _ in 0..MAX_LINKS {
            if self.before(at) == "template" && self.before(at - 1) == "::" {
                at -= 1;
            }
            if self.before(at) != "::" {
                return if self.before(at) == "typename" { at - 1 } else { at };
            }
            at -= 1;
            let part = self.skip_back(at);
            match self.at(part) {
                _ if self.closer(at.wrapping_sub(1)).is_some() => {}
                "<" if self.is_name(part.wrapping_sub(1)) => at = part - 1,
                "(" if self.before(part) == "decltype" => at = part - 1,
                _ if self.is_name(part) => at = part,
                _ => {}
            }
        }
        at
    }

    /// The end of one part of a name, with its template arguments.
    pub fn part_end(&self, at: usize) -> usize {
        let has_arguments = self.opens(at + 1, "<") || self.at(at) == "decltype";
        if has_arguments { self.skip(at + 1) } else { at + 1 }
    }

    /// The end of the qualified name that starts or goes on at `at`.
    pub fn name_end(&self, mut at: usize) -> usize {
        for _ in 0..MAX_LINKS {
            while matches!(self.at(at), "typename" | "template" | "::") {
                at += 1;
            }
            at = self.part_end(at).min(self.len());
            if self.at(at) != "::" || matches!(self.at(at + 1), "*" | "~" | "operator") {
                break;
            }
        }
        at
    }

    /// The start of the chain, such as `a.b(1)->c`, that ends in the name at `at`.
    pub fn access_start(&self, at: usize) -> usize {
        let mut start = self.name_start(at);
        for _ in 0..MAX_LINKS {
            let dot = if self.before(start) == "template" { start - 1 } else { start };
            if !matches!(self.before(dot), "." | "->") {
                break;
            }
            start = dot - 1;
            while self.opener(start.wrapping_sub(1)).is_some() && !self.follows_head(start) {
                start = self.skip_back(start);
            }
            let word = self.before(start);
            if self.is_name(start.wrapping_sub(1)) || word == "this" || keywords::is_cast(word) {
                start = self.name_start(start - 1);
            }
        }
        start
    }

    /// The end of the calls, subscripts and member accesses that begin at `at`.
    pub fn access_end(&self, mut at: usize) -> usize {
        loop {
            match self.at(at) {
                "(" | "[" if self.closer(at).is_some() => at = self.skip(at),
                "." | "->" => at = self.name_end(at + 1),
                _ => return at,
            }
        }
    }

    /// Whether a block or the head of a control statement ends just before a position.
    fn follows_head(&self, at: usize) -> bool {
        let open = self.skip_back(at);
        match self.at(open) {
            "(" => matches!(self.before(open), "if" | "for" | "while" | "constexpr"),
            "{" => !self.is_name(open.wrapping_sub(1)) && self.before(open) != ">",
            _ => false,
        }
    }

    fn mate(&self, at: usize) -> Option<usize> {
        self.mates.get(at).filter(|&&mate| mate != NONE).map(|&mate| mate as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::tokens;

    #[test]
    fn finds_the_item_that_splitting_finds() {
        let syntax = Syntax::new(tokens("f(a, g(b, {c, d})[e], h + i)"));
        for item in syntax.items(1) {
            item.clone().for_each(|at| assert_eq!(syntax.item_at(syntax.inside(1), at), Some(item.clone())));
        }
        assert_eq!(syntax.item_at(syntax.inside(1), 0), None);
    }
}
