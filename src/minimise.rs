//! Shortens a list as far as a test allows, and keeps its order.

use std::sync::mpsc;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::process::Cancel;

/// Tries to drop halves, then quarters, and so on. If few items matter, each halving costs about two tries.
///
/// Dropping an item may make another one unnecessary, so single items are tried until none can go.
pub fn minimise<T: Clone + Sync>(
    mut items: Vec<T>,
    is_enough: impl Fn(&[T]) -> bool + Sync,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Vec<T> {
    let mut chunk = items.len().div_ceil(2).max(1);
    loop {
        let length_before = items.len();
        let mut next = 0;
        while next < items.len() && !cancel.is_set() {
            let without = |start: usize| [&items[..start], &items[items.len().min(start + chunk)..]].concat();
            let starts: Vec<usize> =
                (next..items.len()).step_by(chunk).take(workers.current_num_threads()).collect();
            let can_go = |&start: &usize| is_enough(&without(start));
            match workers.install(|| starts.par_iter().copied().find_first(can_go)) {
                Some(start) => {
                    items = without(start);
                    next = start;
                }
                None => next += chunk * starts.len(),
            }
        }
        if cancel.is_set() || (chunk == 1 && items.len() == length_before) {
            return items;
        }
        chunk = chunk.div_ceil(2);
    }
}

/// Tests the items side by side, and returns the result of the first in their order that gives one.
pub fn first_in_order<T: Sync, R: Send>(
    items: &[T],
    test: impl Fn(&T, &Cancel) -> Option<R> + Sync,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Option<R> {
    let others = &cancel.branch();
    let test = &test;
    workers.in_place_scope_fifo(|scope| {
        let mut results = Vec::new();
        for item in items {
            let (sender, receiver) = mpsc::channel();
            scope.spawn_fifo(move |_| {
                if !others.is_set()
                    && let Some(result) = test(item, others)
                {
                    // Nobody listens any more if an earlier item has given a result.
                    let _ = sender.send(result);
                }
            });
            results.push(receiver);
        }
        let first = results.iter().find_map(|result| result.recv().ok());
        others.set();
        first
    })
}

/// Tests both halves of a list at once, and returns the first half that gives a result.
pub fn failing_half<'a, T: Sync, R: Send>(
    items: &'a [T],
    test: impl Fn(&[T], &Cancel) -> Option<R> + Sync,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Option<(&'a [T], R)> {
    let (first, second) = items.split_at(items.len() / 2);
    let race = cancel.branch();
    let run = |half: &'a [T]| {
        if race.is_set() {
            return None;
        }
        let result = test(half, &race)?;
        // The other half need not finish.
        race.set();
        Some((half, result))
    };
    let (of_first, of_second) = workers.join(|| run(first), || run(second));
    of_first.or(of_second)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn threads(count: usize) -> ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap()
    }

    #[test]
    fn tries_grow_with_the_logarithm_of_the_count() {
        for (count, most_tries) in [(16, 20), (4096, 52)] {
            let tries = AtomicUsize::new(0);
            let needed = [count / 3, count - 2];
            let is_enough = |items: &[usize]| {
                tries.fetch_add(1, Ordering::Relaxed);
                needed.iter().all(|item| items.contains(item))
            };
            assert_eq!(minimise((0..count).collect(), is_enough, &threads(1), &Cancel::default()), needed);
            assert!(tries.into_inner() <= most_tries);
        }
    }

    #[test]
    fn an_item_goes_once_the_one_that_needed_it_has() {
        let is_enough =
            |items: &[char]| items.contains(&'x') && (items.contains(&'a') || !items.contains(&'b'));
        assert_eq!(minimise(vec!['a', 'x', 'b'], is_enough, &threads(2), &Cancel::default()), ['x']);
    }
}
