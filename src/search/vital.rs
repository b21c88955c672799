//! Remembers the text that the failure seems to need, so that other edits which remove it are tried last.
//!
//! Many edits remove the same text. A function can go alone, with its calls, or with its class, and each of those edits
//! looks new once a word of the function has changed.

use rustc_hash::FxHashMap;

use crate::lang::{Edit, Span, TokenId, Unit};

/// An edit that writes more tokens than this in one place may have kept some of the old text. `{ return 0; }` has five.
const LONGEST_FILLER: usize = 5;
/// The removal of a longer text says too little about which part of it is needed.
const LONGEST_TEXT: usize = 1000;

#[derive(Default)]
pub struct VitalText {
    /// For each removal that lost the failure, the identities of its tokens.
    texts: Vec<Vec<TokenId>>,
    /// Where the rest of each text is in the current unit, in the order of the starts. Each end is lowered to the
    /// earliest of those that follow, so that one search tells whether a span holds any of them.
    spans: Vec<Span>,
}

impl VitalText {
    /// Takes note of an edit of `unit` that lost the failure on its own. Its largest removal is taken to be the cause.
    pub fn note_loss(&mut self, unit: &Unit, edit: &Edit) {
        let largest = removals(edit).max_by_key(|span| span.len());
        if let Some(span) = largest.filter(|span| span.len() <= LONGEST_TEXT) {
            self.texts.push(unit.tokens[span].iter().map(|token| token.id).collect());
        }
    }

    /// Finds the texts again in the current unit, given the position of each of its tokens. A text is forgotten once
    /// less than half of it is left, because a search that has come so far may have shown it to be needless.
    pub fn locate(&mut self, positions: &FxHashMap<TokenId, usize>) {
        self.spans.clear();
        self.texts.retain(|text| {
            let mut left: Vec<usize> = text.iter().filter_map(|id| positions.get(id)).copied().collect();
            left.sort_unstable();
            let is_mostly_left = 2 * left.len() > text.len();
            if is_mostly_left {
                self.spans.push(left[0]..left[left.len() - 1] + 1);
            }
            is_mostly_left
        });
        self.spans.sort_by_key(|span| span.start);
        let mut earliest_end = usize::MAX;
        for span in self.spans.iter_mut().rev() {
            earliest_end = earliest_end.min(span.end);
            span.end = earliest_end;
        }
    }

    /// Whether an edit of the current unit removes all that is left of one of the texts.
    pub fn is_removed_by(&self, edit: &Edit) -> bool {
        removals(edit).any(|removed| {
            let first_inside = self.spans.partition_point(|span| span.start < removed.start);
            self.spans.get(first_inside).is_some_and(|span| span.end <= removed.end)
        })
    }
}

/// The spans that an edit removes. There are none if it writes much, since the removed code may then live on.
fn removals(edit: &Edit) -> impl Iterator<Item = Span> + '_ {
    let writes_little = edit.splices().iter().all(|splice| splice.replacement.len() <= LONGEST_FILLER);
    let splices = if writes_little { edit.splices() } else { &[] };
    splices
        .iter()
        .filter(|splice| splice.span.len() > splice.replacement.len())
        .map(|splice| splice.span.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::apply;
    use crate::search::testing::{parse, span_of};

    /// Whether the removal of `removed` is doubted, after that of `b(1, 2);` has lost the failure and `gone` has gone.
    fn is_doubted(gone: &str, removed: &str) -> bool {
        let unit = parse("void k() { a(); b(1, 2); c(); }");
        let mut vital = VitalText::default();
        vital.note_loss(&unit, &Edit::removing(span_of(&unit.tokens, "b(1, 2);")));
        let later = apply(&unit.tokens, [&Edit::removing(span_of(&unit.tokens, gone))]).tokens;
        vital.locate(&later.iter().enumerate().map(|(at, token)| (token.id, at)).collect());
        vital.is_removed_by(&Edit::removing(span_of(&later, removed)))
    }

    #[test]
    fn an_edit_is_doubted_if_it_removes_all_that_is_left_of_a_vital_text() {
        assert!(is_doubted("a();", "b(1, 2); c();"));
        assert!(is_doubted("1,", "a(); b(2);"));
        assert!(!is_doubted("a();", "1, 2"));
        assert!(!is_doubted("a();", "c();"));
    }

    #[test]
    fn a_text_of_which_little_is_left_is_forgotten() {
        assert!(!is_doubted("(1, 2)", "b; c();"));
    }
}
