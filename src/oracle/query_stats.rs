//! Counts the queries of one run, and the time that each tool takes.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;

#[derive(Default)]
pub struct QueryStats {
    queries: AtomicU64,
    by_tool: Mutex<BTreeMap<String, ToolTotals>>,
}

/// The fields are those of `stats.stages` in the output of `--json`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ToolTotals {
    pub runs: u64,
    /// The runs that were skipped because the tool had seen the same input before.
    pub cached: u64,
    pub seconds: f64,
}

impl QueryStats {
    pub fn queries(&self) -> u64 {
        self.queries.load(Ordering::Relaxed)
    }

    pub fn by_tool(&self) -> BTreeMap<String, ToolTotals> {
        self.lock().clone()
    }

    pub fn count_query(&self) {
        self.count_queries(1);
    }

    pub fn count_queries(&self, count: u64) {
        self.queries.fetch_add(count, Ordering::Relaxed);
    }

    pub fn record_run(&self, tool: &str, took: Duration) {
        let mut by_tool = self.lock();
        let totals = by_tool.entry(tool.to_owned()).or_default();
        totals.runs += 1;
        totals.seconds += took.as_secs_f64();
    }

    pub(super) fn record_cached(&self, tool: &str) {
        self.lock().entry(tool.to_owned()).or_default().cached += 1;
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, ToolTotals>> {
        self.by_tool.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
