//! Finds out quickly whether an edit touches any of the tokens that a safeguard cares about.

use crate::lang::{Edit, Splice};

/// A token, with the safeguard's reason to watch it.
pub struct Watch<T> {
    pub at: usize,
    pub reason: T,
}

/// Watched tokens, in source order.
pub struct Watched<T> {
    watches: Vec<Watch<T>>,
}

impl<T> Watched<T> {
    pub fn new(mut watches: Vec<Watch<T>>) -> Self {
        watches.sort_by_key(|watch| watch.at);
        Self { watches }
    }

    /// The watched tokens that an edit removes or replaces, each after the splice that does so.
    pub fn touched_by<'a, 'e>(
        &'a self,
        edit: &'e Edit,
    ) -> impl Iterator<Item = (&'e Splice, &'a Watch<T>)> + use<'a, 'e, T> {
        edit.splices().iter().flat_map(|splice| {
            let first = self.watches.partition_point(|watch| watch.at < splice.span.start);
            let inside = self.watches[first..].iter().take_while(|watch| watch.at < splice.span.end);
            inside.map(move |watch| (splice, watch))
        })
    }
}
