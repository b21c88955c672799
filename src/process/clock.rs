//! A clock that stands still while offrepro is suspended, so that Ctrl-Z makes nothing time out.

use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

/// The total time for which offrepro has been suspended.
///
/// The write lock is held for the whole of a suspension. A thread that wakes up afterwards therefore
/// cannot read the clock until that suspension has been added.
static SUSPENDED: RwLock<Duration> = RwLock::new(Duration::ZERO);

/// The present time, less all suspensions. Compare it only with other values from this clock.
pub fn now() -> Instant {
    let suspended = SUSPENDED.read().unwrap_or_else(PoisonError::into_inner);
    Instant::now() - *suspended
}

pub fn since(start: Instant) -> Duration {
    now().saturating_duration_since(start)
}

/// Holds off any suspension until `work` is done. `work` must not read the clock, which could deadlock.
pub(super) fn while_running<T>(work: impl FnOnce() -> T) -> T {
    let _running = SUSPENDED.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// Stops the clock for as long as `pause` takes.
pub(super) fn suspended_during(pause: impl FnOnce()) {
    let mut suspended = SUSPENDED.write().unwrap_or_else(PoisonError::into_inner);
    let start = Instant::now();
    pause();
    *suspended += start.elapsed();
}
