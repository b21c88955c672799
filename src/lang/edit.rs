//! Changes to a token sequence.

use super::{Span, Token, TokenId, Zone};

#[derive(Clone, Debug)]
pub struct Splice {
    pub span: Span,
    pub replacement: Vec<Token>,
}

/// Splices that stand or fall together. They are sorted and do not overlap.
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

    /// Of two overlapping splices the outer one wins; two removals join.
    pub fn replace(&mut self, mut span: Span, replacement: Vec<Token>) {
        if span.start > span.end || (span.is_empty() && replacement.is_empty()) {
            return;
        }
        let first = self.splices.partition_point(|splice| splice.span.end <= span.start);
        let overlapping = self.splices[first..].iter().take_while(|it| it.span.start < span.end);
        let last = first + overlapping.count();
        for splice in &self.splices[first..last] {
            let is_inside = span.start <= splice.span.start && splice.span.end <= span.end;
            if replacement.is_empty() && splice.replacement.is_empty() {
                span = span.start.min(splice.span.start)..span.end.max(splice.span.end);
            } else if !is_inside {
                return;
            }
        }
        self.splices.splice(first..last, [Splice { span, replacement }]);
    }

    pub fn splices(&self) -> &[Splice] {
        &self.splices
    }

    pub fn is_empty(&self) -> bool {
        self.splices.is_empty()
    }

    pub fn covers(&self, at: usize) -> bool {
        let index = self.splices.partition_point(|splice| splice.span.end <= at);
        self.splices.get(index).is_some_and(|splice| splice.span.contains(&at))
    }

    /// The tokens of `span` with the splices that lie inside it made.
    pub fn applied_within(&self, tokens: &[Token], span: Span) -> Vec<Token> {
        let inside = |splice: &&Splice| span.start <= splice.span.start && splice.span.end <= span.end;
        splice_all(tokens, span.clone(), self.splices.iter().filter(inside)).tokens
    }
}

#[derive(Clone, Debug, Default)]
pub struct Edited {
    pub tokens: Vec<Token>,
    /// For each token, the position before the edit that it came from or replaced.
    pub origins: Vec<u32>,
}

/// Makes several edits at once. They must not overlap.
pub fn apply<'a>(tokens: &[Token], edits: impl IntoIterator<Item = &'a Edit>) -> Edited {
    let mut splices: Vec<&Splice> = edits.into_iter().flat_map(Edit::splices).collect();
    splices.sort_by_key(|splice| (splice.span.start, splice.span.end));
    splice_all(tokens, 0..tokens.len(), splices.into_iter())
}

fn splice_all<'a>(tokens: &[Token], span: Span, splices: impl Iterator<Item = &'a Splice>) -> Edited {
    let mut edited = Edited::default();
    let mut next = span.start;
    // What takes a removed token's place takes its position on the line too.
    let mut vacated: Option<Token> = None;
    let mut push = |mut token: Token, origin: usize, vacated: &mut Option<Token>| {
        if let Some(place) = vacated.take() {
            token.spaced = place.spaced;
            token.starts_line |= place.starts_line;
        }
        edited.tokens.push(token);
        edited.origins.push(origin as u32);
    };
    for splice in splices {
        let Span { start, end } = splice.span;
        (next..start).for_each(|at| push(tokens[at], at, &mut vacated));
        if start < end && vacated.is_none_or(|earlier| !earlier.starts_line) {
            vacated = Some(tokens[start]);
        }
        for (index, token) in splice.replacement.iter().enumerate() {
            let starts_line = token.starts_line && (index > 0 || start == end);
            let zone = if token.zone == Zone::Prelude { Zone::Library } else { token.zone };
            push(Token { id: TokenId::fresh(), starts_line, zone, ..*token }, start, &mut vacated);
        }
        next = next.max(end);
    }
    (next..span.end).for_each(|at| push(tokens[at], at, &mut vacated));
    edited
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    #[test]
    fn the_outer_splice_wins_in_either_order() {
        let source = tokens("a b c d");
        for order in [[0, 1], [1, 0]] {
            let splices = [(1..2, "x"), (0..3, "y")];
            let mut edit = Edit::default();
            for index in order {
                edit.replace(splices[index].0.clone(), tokens(splices[index].1));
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
