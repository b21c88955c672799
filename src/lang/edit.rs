//! Changes to a list of tokens, and how they are applied.

use super::{Span, Token, TokenId, Zone};

/// The replacement of one span. An empty span inserts, and an empty replacement removes.
#[derive(Clone, Debug)]
pub struct Splice {
    pub span: Span,
    pub replacement: Vec<Token>,
}

/// Splices that are made all together or not at all. They are sorted and do not overlap.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    splices: Vec<Splice>,
}

impl Edit {
    pub fn removing(span: Span) -> Self {
        Self::replacing(span, Vec::new())
    }

    pub fn replacing(span: Span, replacement: Vec<Token>) -> Self {
        let mut edit = Self::default();
        edit.replace(span, replacement);
        edit
    }

    pub fn remove(&mut self, span: Span) {
        self.replace(span, Vec::new());
    }

    pub fn insert(&mut self, at: usize, tokens: Vec<Token>) {
        self.replace(at..at, tokens);
    }

    /// Adds a splice. If it overlaps an earlier one, two removals are joined into one. Otherwise the
    /// outer splice wins, and the earlier one if neither holds the other.
    pub fn replace(&mut self, mut span: Span, replacement: Vec<Token>) {
        let changes_nothing = span.is_empty() && replacement.is_empty();
        if span.start > span.end || changes_nothing {
            return;
        }
        let first = self.first_ending_after(span.start);
        let count = self.splices[first..].iter().take_while(|splice| splice.span.start < span.end).count();
        let overlapping = first..first + count;
        for earlier in &self.splices[overlapping.clone()] {
            if replacement.is_empty() && earlier.replacement.is_empty() {
                span = span.start.min(earlier.span.start)..span.end.max(earlier.span.end);
            } else if !earlier.lies_within(&span) {
                return;
            }
        }
        self.splices.splice(overlapping, [Splice { span, replacement }]);
    }

    pub fn splices(&self) -> &[Splice] {
        &self.splices
    }

    pub fn is_empty(&self) -> bool {
        self.splices.is_empty()
    }

    /// Whether the token at a position is removed or replaced.
    pub fn covers(&self, at: usize) -> bool {
        self.splices.get(self.first_ending_after(at)).is_some_and(|splice| splice.span.contains(&at))
    }

    /// The tokens of `span`, after making those splices that lie within it.
    pub fn applied_within(&self, tokens: &[Token], span: Span) -> Vec<Token> {
        let within = self.splices.iter().filter(|splice| splice.lies_within(&span));
        make_splices(tokens, span.clone(), within).tokens
    }

    fn first_ending_after(&self, at: usize) -> usize {
        self.splices.partition_point(|splice| splice.span.end <= at)
    }
}

impl Splice {
    fn lies_within(&self, span: &Span) -> bool {
        span.start <= self.span.start && self.span.end <= span.end
    }
}

/// The result of applying edits.
#[derive(Clone, Debug, Default)]
pub struct Edited {
    pub tokens: Vec<Token>,
    /// For each token, its position before the edits. For a new token, the start of the span it replaced.
    pub origins: Vec<u32>,
}

/// Makes several edits at once. They must not overlap.
pub fn apply<'a>(tokens: &[Token], edits: impl IntoIterator<Item = &'a Edit>) -> Edited {
    let mut splices: Vec<&Splice> = edits.into_iter().flat_map(Edit::splices).collect();
    splices.sort_by_key(|splice| (splice.span.start, splice.span.end));
    make_splices(tokens, 0..tokens.len(), splices.into_iter())
}

fn make_splices<'a>(tokens: &[Token], span: Span, splices: impl Iterator<Item = &'a Splice>) -> Edited {
    let mut writer = Writer { source: tokens, edited: Edited::default(), removed: None };
    let mut next = span.start;
    for splice in splices {
        writer.copy(next..splice.span.start);
        writer.splice(splice);
        next = next.max(splice.span.end);
    }
    writer.copy(next..span.end);
    writer.edited
}

/// Builds the edited list from left to right.
struct Writer<'a> {
    source: &'a [Token],
    edited: Edited,
    /// A token that has just been removed. The next token takes over the space or line break before it.
    removed: Option<Token>,
}

impl Writer<'_> {
    fn copy(&mut self, span: Span) {
        for at in span {
            self.push(self.source[at], at);
        }
    }

    fn splice(&mut self, splice: &Splice) {
        let is_insertion = splice.span.is_empty();
        let owes_line_break = self.removed.is_some_and(|removed| removed.starts_line);
        if !is_insertion && !owes_line_break {
            self.removed = Some(self.source[splice.span.start]);
        }
        for (index, token) in splice.replacement.iter().enumerate() {
            let mut token = Token { id: TokenId::fresh(), ..*token };
            // A replacement starts a line only if the text that it replaces did.
            if index == 0 && !is_insertion {
                token.starts_line = false;
            }
            // The prelude is left out of a reproducer, but a copy of its text must be printed.
            if token.zone == Zone::Prelude {
                token.zone = Zone::Library;
            }
            self.push(token, splice.span.start);
        }
    }

    fn push(&mut self, mut token: Token, origin: usize) {
        if let Some(removed) = self.removed.take() {
            token.spaced = removed.spaced;
            token.starts_line |= removed.starts_line;
        }
        self.edited.tokens.push(token);
        self.edited.origins.push(origin as u32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    #[test]
    fn the_outer_splice_wins_in_either_order() {
        let source = tokens("a b c d");
        for splices in [[(1..2, "x"), (0..3, "y")], [(0..3, "y"), (1..2, "x")]] {
            let mut edit = Edit::default();
            for (span, replacement) in splices {
                edit.replace(span, tokens(replacement));
            }
            assert_eq!(spell(&apply(&source, [&edit]).tokens), "y d");
        }
    }

    #[test]
    fn survivors_keep_their_identity_and_origin() {
        let source = tokens("a b c");
        let edited = apply(&source, [&Edit::removing(0..1), &Edit::replacing(1..2, tokens("x y"))]);
        assert_eq!(edited.origins, [1, 1, 2]);
        assert_eq!(edited.tokens[2].id, source[2].id);
    }

    #[test]
    fn a_line_break_outlives_the_token_that_carried_it() {
        let edited = apply(&tokens("a\nb c"), [&Edit::removing(1..2)]);
        assert!(edited.tokens[1].starts_line);
    }
}
