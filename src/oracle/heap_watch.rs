//! Finds out whether a crash depends on what the compiler's heap happens to hold.
//!
//! A compiler that reads freed memory crashes only if that memory has been used again. A candidate that still has the
//! bug then often compiles cleanly by luck. It gives itself away by crashing once the heap is poisoned.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::process::Cancel;

/// A candidate must crash this often with a poisoned heap, and never without. For a failure that comes and
/// goes for another reason, the chance of that is below 1 in 1,000.
const ROUNDS: usize = 5;

pub struct HeapWatch {
    /// The search that is watched runs under this flag, which is set once the heap is suspected.
    pub stop: Cancel,
    clean_runs: AtomicUsize,
    is_suspected: AtomicBool,
}

impl HeapWatch {
    pub fn new(stop: Cancel) -> Self {
        Self { stop, clean_runs: AtomicUsize::new(0), is_suspected: AtomicBool::new(false) }
    }

    pub fn suspects_heap(&self) -> bool {
        self.is_suspected.load(Ordering::Relaxed)
    }

    /// Takes note of a candidate that compiled cleanly. The closures run it again, with and without poison, and
    /// say whether it showed the user's crash.
    ///
    /// Most crashes have nothing to do with the heap, so only the 2nd, 4th, 8th such candidate, and so on, is tried.
    pub(super) fn note_clean_run(&self, crashes_poisoned: impl Fn() -> bool, crashes: impl Fn() -> bool) {
        let clean_runs = self.clean_runs.fetch_add(1, Ordering::Relaxed) + 1;
        if clean_runs < 2 || !clean_runs.is_power_of_two() {
            return;
        }
        if (0..ROUNDS).all(|_| crashes_poisoned() && !crashes()) {
            self.suspect_heap();
        }
    }

    /// Stops the search, so that poison can be tried on its best result.
    pub(super) fn suspect_heap(&self) {
        self.is_suspected.store(true, Ordering::Relaxed);
        self.stop.set();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_crash_that_only_poison_brings_out_stops_the_search() {
        let watch = HeapWatch::new(Cancel::default());
        watch.note_clean_run(|| true, || false);
        watch.note_clean_run(|| true, || false);
        assert!(watch.suspects_heap());
        assert!(watch.stop.is_set());
    }

    #[test]
    fn a_few_lucky_runs_with_poison_are_not_enough() {
        let watch = HeapWatch::new(Cancel::default());
        let runs = Cell::new(0);
        let crashes_once_in_three = || {
            runs.set(runs.get() + 1);
            runs.get() % 3 == 0
        };
        for _ in 0..1000 {
            watch.note_clean_run(crashes_once_in_three, crashes_once_in_three);
        }
        assert!(!watch.suspects_heap());
        assert!(!watch.stop.is_set());
    }

    #[test]
    fn few_candidates_are_tried() {
        let watch = HeapWatch::new(Cancel::default());
        let trials = Cell::new(0);
        let never_crashes = || {
            trials.set(trials.get() + 1);
            false
        };
        for _ in 0..1000 {
            watch.note_clean_run(never_crashes, never_crashes);
        }
        assert_eq!(trials.get(), 9);
    }
}
