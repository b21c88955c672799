//! Tokens with their brackets paired, and the ways to move among them.
//!
//! A *group* is a pair of brackets with all between them. It is known by the position of its opener.

use ustr::Ustr;

use super::cpp::{angles, keywords};
use super::{Kind, Span, Token};

/// Stands for "no position" in the tables, which hold `u32` to stay small for a million tokens.
const NONE: u32 = u32::MAX;

/// A qualified name or a chain of member accesses is followed for at most this many links. Callers ask
/// at every link, so an endless chain would otherwise take quadratic time.
const MAX_LINKS: usize = 100;

/// A list of tokens that knows which brackets belong together.
///
/// Every method but `text` and `same_text` accepts a position outside the list, so a caller can look at
/// `at + 1` or `at.wrapping_sub(1)` without a check.
pub struct Syntax {
    pub tokens: Vec<Token>,
    /// For each paired bracket, the position of the other one.
    partners: Vec<u32>,
    /// For each token, the opener of the innermost group around it.
    enclosing: Vec<u32>,
    /// For each token, the number of groups around it.
    depths: Vec<u16>,
}

impl Syntax {
    pub fn new(tokens: Vec<Token>) -> Self {
        let mut partners = vec![NONE; tokens.len()];
        angles::pair_brackets(&tokens, |open, close| {
            partners[open] = close as u32;
            partners[close] = open as u32;
        });
        let mut enclosing = Vec::with_capacity(tokens.len());
        let mut depths = Vec::with_capacity(tokens.len());
        let mut innermost = NONE;
        let mut depth = 0_u32;
        for (at, &partner) in partners.iter().enumerate() {
            let closes_group = partner != NONE && (partner as usize) < at;
            let opens_group = partner != NONE && (partner as usize) > at;
            if closes_group {
                innermost = enclosing[partner as usize];
                depth -= 1;
            }
            enclosing.push(innermost);
            depths.push(u16::try_from(depth).unwrap_or(u16::MAX));
            if opens_group {
                innermost = at as u32;
                depth += 1;
            }
        }
        Self { tokens, partners, enclosing, depths }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// The text of the token at a position, or an empty string outside the list.
    pub fn at(&self, at: usize) -> &'static str {
        self.tokens.get(at).map_or("", |token| token.text.as_str())
    }

    /// The text of the token before a position, or an empty string outside the list.
    pub fn before(&self, at: usize) -> &'static str {
        self.at(at.wrapping_sub(1))
    }

    /// The interned text of a token, which is quick to compare and to hash. The token must exist.
    pub fn text(&self, at: usize) -> Ustr {
        self.tokens[at].text
    }

    pub fn kind(&self, at: usize) -> Option<Kind> {
        self.tokens.get(at).map(|token| token.kind)
    }

    pub fn is_name(&self, at: usize) -> bool {
        self.kind(at) == Some(Kind::Name)
    }

    /// Whether the token before a position is a name.
    pub fn follows_name(&self, at: usize) -> bool {
        self.is_name(at.wrapping_sub(1))
    }

    /// The tokens of a span, or none if the span reaches outside the list.
    pub fn copy(&self, span: Span) -> Vec<Token> {
        self.tokens.get(span).unwrap_or_default().to_vec()
    }

    /// Whether two spans are spelled alike.
    pub fn same_text(&self, left: Span, right: Span) -> bool {
        left.len() == right.len() && left.zip(right).all(|(one, other)| self.text(one) == self.text(other))
    }

    /// Whether a token of the span, at any depth, has this text.
    pub fn mentions(&self, mut span: Span, text: &str) -> bool {
        span.any(|at| self.at(at) == text)
    }

    /// The end of the group that opens here, if one does: the position of its closing bracket.
    pub fn closer(&self, open: usize) -> Option<usize> {
        self.partner(open).filter(|&partner| partner > open)
    }

    /// The opening bracket of the group that closes here, if one does.
    pub fn opener(&self, close: usize) -> Option<usize> {
        self.partner(close).filter(|&partner| partner < close)
    }

    /// Whether a group opens or closes here.
    pub fn is_paired(&self, at: usize) -> bool {
        self.partner(at).is_some()
    }

    /// Whether a group opens here with this bracket.
    pub fn opens(&self, at: usize, bracket: &str) -> bool {
        self.at(at) == bracket && self.closer(at).is_some()
    }

    /// The opener of the innermost group around a position.
    pub fn enclosing(&self, at: usize) -> Option<usize> {
        position_in(&self.enclosing, at)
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

    /// A group with its brackets.
    pub fn group(&self, open: usize) -> Span {
        open..self.skip(open)
    }

    /// A group without its brackets. It is empty if no group opens here.
    pub fn inside(&self, open: usize) -> Span {
        open + 1..self.closer(open).unwrap_or(open + 1)
    }

    /// The positions of a span, stepping over each group: only its opener is visited.
    pub fn top_level(&self, span: Span) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(span.start), |&at| Some(self.skip(at)))
            .take_while(move |&at| at < span.end)
    }

    /// The first token with this text at the top level of a span.
    pub fn find(&self, span: Span, text: &str) -> Option<usize> {
        self.top_level(span).find(|&at| self.at(at) == text)
    }

    /// The parts of a span between the separators at its top level. An empty span has no parts.
    pub fn split(&self, span: Span, separator: &str) -> Vec<Span> {
        if span.is_empty() {
            return Vec::new();
        }
        let mut parts = Vec::new();
        let mut start = span.start;
        for at in self.top_level(span.clone()) {
            if self.at(at) == separator {
                parts.push(start..at);
                start = at + 1;
            }
        }
        parts.push(start..span.end);
        parts
    }

    /// The comma-separated items in a group.
    pub fn items(&self, open: usize) -> Vec<Span> {
        self.split(self.inside(open), ",")
    }

    /// The item of a comma-separated list that holds a position. The other items are not read, so this
    /// is quick in a long list too.
    pub fn item_at(&self, list: Span, at: usize) -> Option<Span> {
        let innermost = self.opener(at).unwrap_or(at);
        let outwards = std::iter::successors(Some(innermost), |&inner| self.enclosing(inner));
        let mut start = outwards.take_while(|position| list.contains(position)).last()?;
        while start > list.start && self.before(start) != "," {
            start = self.skip_back(start).max(list.start);
        }
        let end = self.find(start..list.end, ",").unwrap_or(list.end);
        Some(start..end)
    }

    /// An item of a list, together with the comma that must be removed with it.
    pub fn with_comma(&self, item: Span) -> Span {
        if self.before(item.start) == "," {
            item.start - 1..item.end
        } else if self.at(item.end) == "," {
            item.start..item.end + 1
        } else {
            item
        }
    }

    /// The start of a qualified name such as `typename a::B<T>::c`, given the position of one of its parts.
    pub fn name_start(&self, mut at: usize) -> usize {
        for _ in 0..MAX_LINKS {
            if self.before(at) == "template" && self.before(at - 1) == "::" {
                at -= 1;
            }
            match self.before(at) {
                "::" => at = self.qualifying_part(at - 1).unwrap_or(at - 1),
                "typename" => return at - 1,
                _ => return at,
            }
        }
        at
    }

    /// The start of the `a`, `B<T>` or `decltype(c)` before a `::`. A global name has no such part.
    fn qualifying_part(&self, colons: usize) -> Option<usize> {
        let follows_opener = self.closer(colons.wrapping_sub(1)).is_some();
        if follows_opener {
            return None;
        }
        let part = self.skip_back(colons);
        match self.at(part) {
            "<" if self.follows_name(part) => Some(part - 1),
            "(" if self.before(part) == "decltype" => Some(part - 1),
            _ if self.is_name(part) => Some(part),
            _ => None,
        }
    }

    /// The end of one part of a name, with its template arguments.
    pub fn part_end(&self, at: usize) -> usize {
        let has_arguments = self.opens(at + 1, "<") || self.at(at) == "decltype";
        if has_arguments { self.skip(at + 1) } else { at + 1 }
    }

    /// The end of the qualified name that starts or continues at a position. It stops before the `::` of
    /// a pointer to member, a destructor or an operator.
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

    /// The start of a chain of accesses such as `a.b(1)->c`, given the position of its last name.
    pub fn access_start(&self, at: usize) -> usize {
        let mut start = self.name_start(at);
        for _ in 0..MAX_LINKS {
            let member = if self.before(start) == "template" { start - 1 } else { start };
            if !matches!(self.before(member), "." | "->") {
                break;
            }
            start = member - 1;
            // Step back over the arguments and subscripts of the object, and then over its name.
            while self.opener(start.wrapping_sub(1)).is_some() && !self.follows_block_or_condition(start) {
                start = self.skip_back(start);
            }
            let word = self.before(start);
            if self.follows_name(start) || word == "this" || keywords::is_cast(word) {
                start = self.name_start(start - 1);
            }
        }
        start
    }

    /// Whether the group just before a position is a block or the condition of a control statement, and
    /// so is no part of the expression after it.
    fn follows_block_or_condition(&self, at: usize) -> bool {
        let open = self.skip_back(at);
        match self.at(open) {
            "(" => matches!(self.before(open), "if" | "for" | "while" | "constexpr"),
            "{" => !self.follows_name(open) && self.before(open) != ">",
            _ => false,
        }
    }

    fn partner(&self, at: usize) -> Option<usize> {
        position_in(&self.partners, at)
    }
}

fn position_in(table: &[u32], at: usize) -> Option<usize> {
    match table.get(at) {
        None | Some(&NONE) => None,
        Some(&position) => Some(position as usize),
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
            for at in item.clone() {
                assert_eq!(syntax.item_at(syntax.inside(1), at), Some(item.clone()));
            }
        }
        assert_eq!(syntax.item_at(syntax.inside(1), 0), None);
    }
}
