//! Counts what the oracles of one reduction do.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;

#[derive(Default)]
pub struct QueryStats {
    queries: AtomicU64,
    stages: Mutex<BTreeMap<String, StageTotals>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct StageTotals {
    pub runs: u64,
    /// Runs that were skipped, as the stage had seen the same input.
    pub cached: u64,
    pub seconds: f64,
}

impl QueryStats {
    pub fn queries(&self) -> u64 {
        self.queries.load(Ordering::Relaxed)
    }

    pub fn stages(&self) -> BTreeMap<String, StageTotals> {
        self.lock().clone()
    }

    pub fn count_query(&self) {
        self.queries.fetch_add(1, Ordering::Relaxed);
    }

    pub fn record(&self, tool: &str, took: Duration) {
        let mut stages = self.lock();
        let totals = stages.entry(tool.to_owned()).or_default();
        totals.runs += 1;
        totals.seconds += took.as_secs_f64();
    }

    pub(super) fn record_cached(&self, tool: &str) {
        self.lock().entry(tool.to_owned()).or_default().cached += 1;
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, StageTotals>> {
        self.stages.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
