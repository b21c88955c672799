//! Remembers the verdict for each input that a tool has seen.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::query_stats::QueryStats;
use super::verdict::Verdict;

#[derive(Default)]
pub struct VerdictCache {
    verdicts: Mutex<FxHashMap<blake3::Hash, Verdict>>,
}

impl VerdictCache {
    /// Calls `compute` only if `tool` has not judged this input before.
    pub fn get_or_compute(
        &self,
        tool: &str,
        input: &str,
        stats: &QueryStats,
        compute: impl FnOnce() -> Verdict,
    ) -> Verdict {
        let key = blake3::Hasher::new().update(tool.as_bytes()).update(input.as_bytes()).finalize();
        if let Some(known) = self.lock().get(&key) {
            stats.record_cached(tool);
            return known.clone();
        }
        let verdict = compute();
        if !matches!(verdict, Verdict::Inconclusive(_)) {
            self.lock().insert(key, verdict.clone());
        }
        verdict
    }

    pub fn clear(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<blake3::Hash, Verdict>> {
        self.verdicts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
