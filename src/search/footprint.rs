//! The tokens that a set of edits takes up, to find edits that cannot be made together.

use std::collections::BTreeMap;

use crate::lang::{Edit, Span};

#[derive(Clone, Default)]
pub struct Footprint {
    /// Disjoint spans, each as its start and its end.
    ends_by_start: BTreeMap<usize, usize>,
}

impl Footprint {
    pub fn overlaps(&self, edit: &Edit) -> bool {
        spans_of(edit).any(|span| self.last_overlapping(&span).is_some())
    }

    pub fn add(&mut self, edit: &Edit) {
        for mut span in spans_of(edit) {
            while let Some(taken) = self.last_overlapping(&span) {
                self.ends_by_start.remove(&taken.start);
                span = span.start.min(taken.start)..span.end.max(taken.end);
            }
            self.ends_by_start.insert(span.start, span.end);
        }
    }

    fn last_overlapping(&self, span: &Span) -> Option<Span> {
        let (&start, &end) = self.ends_by_start.range(..span.end).next_back()?;
        if end > span.start { Some(start..end) } else { None }
    }
}

/// An insertion takes up the token after it.
pub fn spans_of(edit: &Edit) -> impl Iterator<Item = Span> + '_ {
    edit.splices().iter().map(|splice| splice.span.start..splice.span.end.max(splice.span.start + 1))
}
