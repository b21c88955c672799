//! What each pass cost and gained, for `--stats`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::attempt::{AttemptResult, Fate};
use super::job::{SearchJob, Task};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Statistics {
    pub passes: BTreeMap<&'static str, PassTotals>,
    /// Every job, in the order in which they ended.
    pub jobs: Vec<JobRecord>,
}

/// The sums for one pass. A job's queries and time are shared equally among its edits, and its
/// gain is shared in proportion to what each accepted edit was expected to gain.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PassTotals {
    /// How many edits were tried. An edit counts each time that it is in a job.
    pub edits: u64,
    pub accepted: u64,
    /// The edits that were blamed for a compile error, or shared a candidate with an untraced one.
    pub did_not_compile: u64,
    /// The edits of candidates that compiled but no longer showed the failure.
    pub lost_failure: u64,
    pub queries: f64,
    pub seconds: f64,
    /// The number of tokens removed.
    pub tokens: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct JobRecord {
    /// The pass of the job's first edit.
    pub pass: &'static str,
    pub edits: usize,
    pub seconds: f64,
    pub tokens_before: usize,
    /// The size of the candidate, if it showed the failure.
    pub tokens_after: Option<usize>,
}

impl Statistics {
    /// Adds a job that has ended. `best_size` is the size of the best unit before its result.
    pub(super) fn record(&mut self, job: &SearchJob, result: &AttemptResult, seconds: f64, best_size: usize) {
        let pass = match &job.task {
            Task::Edits(picks) => job.generation.proposals[picks[0].index].pass().name,
            Task::Precheck(_) => "precheck",
            Task::Specialise(step) => step.name(),
        };
        let record = JobRecord {
            pass,
            edits: job.picks().len(),
            seconds,
            tokens_before: job.generation.size(),
            tokens_after: result.accepted.as_ref().map(|state| state.unit.size()),
        };
        let gained = record.tokens_after.map_or(0, |size| best_size.saturating_sub(size)) as f64;
        if matches!(job.task, Task::Precheck(_)) {
            let totals = self.passes.entry(record.pass).or_default();
            totals.edits += record.edits as u64;
            totals.did_not_compile +=
                result.fates.iter().filter(|fate| fate.is_compile_error()).count() as u64;
            totals.queries += result.queries as f64;
            totals.seconds += seconds;
        } else if matches!(job.task, Task::Specialise(_)) {
            let totals = self.passes.entry(record.pass).or_default();
            totals.edits += 1;
            totals.accepted += u64::from(result.accepted.is_some());
            totals.queries += result.queries as f64;
            totals.seconds += seconds;
            totals.tokens += gained;
        } else {
            self.share_among_edits(job, result, seconds, gained);
        }
        self.jobs.push(record);
    }

    fn share_among_edits(&mut self, job: &SearchJob, result: &AttemptResult, seconds: f64, gained: f64) {
        let mut expected_gain = 0.0;
        for (proposal, &fate) in job.proposals().zip(&result.fates) {
            if fate == Fate::Accepted {
                expected_gain += proposal.gain;
            }
        }
        let share = 1.0 / job.picks().len() as f64;
        for (proposal, fate) in job.proposals().zip(&result.fates) {
            let totals = self.passes.entry(proposal.pass().name).or_default();
            totals.edits += 1;
            totals.queries += result.queries as f64 * share;
            totals.seconds += seconds * share;
            match fate {
                Fate::Accepted => {
                    totals.accepted += 1;
                    totals.tokens += gained * proposal.gain / expected_gain;
                }
                Fate::Blamed(_) | Fate::Unclear => totals.did_not_compile += 1,
                Fate::Lost => totals.lost_failure += 1,
                Fate::Pointless | Fate::Untested => {}
            }
        }
    }
}
