//! Shortens a list and keeps its order.

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::process::Cancel;

/// Drops halves, then quarters, and so on. Few items that matter cost about two tries for each halving.
/// `shows` is not taken to be monotonic: the result has passed it, and would not without any one item.
pub fn minimise<T: Clone + Sync>(
    mut items: Vec<T>,
    shows: impl Fn(&[T]) -> bool + Sync,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Vec<T> {
    let mut size = items.len().div_ceil(2).max(1);
    loop {
        let (before, mut start) = (items.len(), 0);
        while start < items.len() && !cancel.is_set() {
            let without = |from: usize| [&items[..from], &items[items.len().min(from + size)..]].concat();
            let starts: Vec<usize> =
                (start..items.len()).step_by(size).take(workers.current_num_threads()).collect();
            match workers.install(|| starts.par_iter().copied().find_first(|&from| shows(&without(from)))) {
                Some(from) => (items, start) = (without(from), from),
                None => start += size * starts.len(),
            }
        }
        if cancel.is_set() || (size == 1 && items.len() == before) {
            return items;
        }
        size = size.div_ceil(2);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn tries_grow_with_the_logarithm_of_the_count() {
        let workers = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        for (count, most) in [(16, 20), (4096, 52)] {
            let (tries, needed) = (AtomicUsize::new(0), [count / 3, count - 2]);
            let shows = |items: &[usize]| {
                tries.fetch_add(1, Ordering::Relaxed);
                needed.iter().all(|it| items.contains(it))
            };
            assert_eq!(minimise((0..count).collect(), shows, &workers, &Cancel::default()), needed);
            assert!(tries.into_inner() <= most);
        }
    }

    #[test]
    fn an_item_goes_once_the_one_that_needed_it_has() {
        let workers = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let shows = |items: &[char]| items.contains(&'x') && (items.contains(&'a') || !items.contains(&'b'));
        assert_eq!(minimise(vec!['a', 'x', 'b'], shows, &workers, &Cancel::default()), ['x']);
    }
}
