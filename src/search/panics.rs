//! Lets the search go on after a panic in a pass or a job, and counts how often that happened.
//!
//! Passes and parsers work by heuristics on text that may be anything, so a bug in one of them
//! should cost the user one edit and not the whole reduction. The count lets tests notice the bug.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

static PANICS: AtomicUsize = AtomicUsize::new(0);

/// The number of panics that searches in this process have survived. Each one is a bug of ours.
pub fn panic_count() -> usize {
    PANICS.load(Ordering::Relaxed)
}

/// Runs `work`, and returns `None` if it panics. The debug log calls the work by `name`.
pub fn survive_panic<T>(name: &str, work: impl FnOnce() -> T) -> Option<T> {
    run_counting_panics(&PANICS, name, work)
}

fn run_counting_panics<T>(count: &AtomicUsize, name: &str, work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => Some(result),
        Err(payload) => {
            count.fetch_add(1, Ordering::Relaxed);
            tracing::debug!("{name} panicked and was skipped: {}", message_of(&*payload));
            None
        }
    }
}

fn message_of(payload: &(dyn Any + Send)) -> &str {
    if let Some(formatted) = payload.downcast_ref::<String>() {
        return formatted;
    }
    payload.downcast_ref::<&str>().copied().unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_only_the_work_that_panics() {
        let count = AtomicUsize::new(0);
        assert_eq!(run_counting_panics(&count, "sound", || 7), Some(7));
        assert_eq!(run_counting_panics(&count, "broken", || -> u8 { panic!("a bug") }), None);
        assert_eq!(count.into_inner(), 1);
    }
}
