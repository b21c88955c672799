use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{clock, interruption};

/// Set by its holder, by its deadline, or by an interrupt.
#[derive(Clone, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    deadline: Option<Instant>,
    outlasts_interrupt: bool,
}

impl Cancel {
    pub fn at(deadline: Option<Instant>) -> Self {
        Self { deadline, ..Self::default() }
    }

    /// For a short run that packaging the result of an interrupted reduction still needs.
    pub fn never() -> Self {
        Self { outlasts_interrupt: true, ..Self::default() }
    }

    /// One with the same deadline that can be set alone.
    pub fn branch(&self) -> Self {
        Self::at(self.deadline)
    }

    /// The same, and set after `time` at the latest.
    pub fn within(&self, time: Duration) -> Self {
        Self {
            deadline: self.deadline.into_iter().chain(clock::now().checked_add(time)).min(),
            ..self.clone()
        }
    }

    pub fn set(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
            || (interruption().is_some() && !self.outlasts_interrupt)
            || self.deadline.is_some_and(|deadline| clock::now() >= deadline)
    }
}
