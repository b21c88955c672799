//! A flag that tells running work to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::clock;
use super::signals::interruption;

/// Counts as set once someone calls [`Cancel::set`], its deadline passes, or offrepro is interrupted.
///
/// Clones share the flag, so setting one sets them all.
#[derive(Clone, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    deadline: Option<Instant>,
    ignores_interrupt: bool,
}

impl Cancel {
    pub fn at(deadline: Option<Instant>) -> Self {
        Self { deadline, ..Self::default() }
    }

    /// A flag that an interrupt does not set. It is for the short runs that are still needed to
    /// package the result after the user has pressed Ctrl-C.
    pub fn never() -> Self {
        Self { ignores_interrupt: true, ..Self::default() }
    }

    /// A new flag with the same deadline. Setting either of the two leaves the other as it is.
    pub fn branch(&self) -> Self {
        Self::at(self.deadline)
    }

    /// A clone whose deadline is at most `time` from now.
    pub fn within(&self, time: Duration) -> Self {
        let new_deadline = clock::now().checked_add(time);
        let earliest = [self.deadline, new_deadline].into_iter().flatten().min();
        Self { deadline: earliest, ..self.clone() }
    }

    pub fn set(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
            || (interruption().is_some() && !self.ignores_interrupt)
            || self.deadline.is_some_and(|deadline| clock::now() >= deadline)
    }
}
