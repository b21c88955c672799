//! Time that stands still while offrepro is suspended.

use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

/// The time spent suspended so far. A suspension holds the lock until it has counted itself.
static SUSPENDED: RwLock<Duration> = RwLock::new(Duration::ZERO);

pub fn now() -> Instant {
    let suspended = SUSPENDED.read().unwrap_or_else(PoisonError::into_inner);
    Instant::now() - *suspended
}

pub fn since(start: Instant) -> Duration {
    now().saturating_duration_since(start)
}

/// No suspension begins during `work`, which must not read the clock.
pub(super) fn while_running<T>(work: impl FnOnce() -> T) -> T {
    let _running = SUSPENDED.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

pub(super) fn suspended_during(pause: impl FnOnce()) {
    let mut suspended = SUSPENDED.write().unwrap_or_else(PoisonError::into_inner);
    let start = Instant::now();
    pause();
    *suspended += start.elapsed();
}
