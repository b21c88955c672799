//! What a run learns about the failure as it goes: how often it shows, and where it faults.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use tempfile::TempDir;

use super::odds::Odds;
use super::verdict::Verdict;
use crate::case::FailureId;
use crate::failure::Failure;
use crate::process::{HeapFill, Invocation, Site, clock};

/// Once a fluke has been accepted, a candidate must show the failure this often.
const SIGHTINGS_AFTER_A_FLUKE: usize = 3;
/// A crash can show one of its sites in only one run of five. A small candidate is therefore run more often
/// than a large one, as missing the pinned site there costs several runs of the user's whole input.
const QUICK_RERUNS: usize = 32;
const QUICK_RERUN_TIME: Duration = Duration::from_secs(4);

/// All oracles of a run share one history. A clone refers to the same one.
#[derive(Clone, Default)]
pub struct FailureHistory {
    lessons: Arc<Mutex<Lessons>>,
    latest_failing_run: Arc<Mutex<Option<FailingRun>>>,
}

/// The last step of a candidate that showed the failure.
#[derive(Clone)]
struct FailingRun {
    invocation: Invocation,
    /// The folder in which it runs, which lasts as long as this does.
    _folder: Arc<TempDir>,
}

#[derive(Clone, Default)]
pub struct Lessons {
    pub odds: Odds,
    /// Whether a candidate that failed once has turned out not to fail again.
    pub has_seen_fluke: bool,
    /// One bug can fault in several places, by the luck of what its memory holds. Another site is taken
    /// for the user's bug once a single input has faulted both there and at the pinned site.
    pub equivalent_sites: FxHashSet<Site>,
    /// How often each other site has been seen.
    pub sightings: FxHashMap<Site, u32>,
    /// How often an input that shows the failure has been run again to look for other sites.
    pub original_reruns: usize,
}

impl FailureHistory {
    pub fn snapshot(&self) -> Lessons {
        self.lessons().clone()
    }

    pub fn restore(&self, lessons: Lessons) {
        *self.lessons() = lessons;
    }

    pub fn odds(&self) -> Odds {
        self.lessons().odds
    }

    pub fn set_odds(&self, odds: Odds) {
        self.lessons().odds = odds;
    }

    pub(super) fn note_fluke(&self) {
        self.lessons().has_seen_fluke = true;
    }

    /// Remembers a step that has just shown the failure in `folder`.
    pub(super) fn note_failing_run(&self, step: &Invocation, folder: Arc<TempDir>) {
        let mut invocation = step.clone().with_variable("TMPDIR", folder.path());
        invocation.directory = folder.path().to_owned();
        *self.latest_failing_run() = Some(FailingRun { invocation, _folder: folder });
    }

    /// Runs a candidate as often as it takes to be sure of its verdict.
    pub(super) fn settled_verdict(&self, run_once: impl Fn() -> Verdict) -> Verdict {
        let sightings = if self.lessons().has_seen_fluke { SIGHTINGS_AFTER_A_FLUKE } else { 1 };
        let mut verdict = Verdict::Lost;
        for _ in 0..sightings {
            verdict = self.first_that_is_not_clean(&run_once);
            if !verdict.is_same_failure() {
                break;
            }
        }
        verdict
    }

    fn first_that_is_not_clean(&self, run_once: impl Fn() -> Verdict) -> Verdict {
        for _ in 0..self.odds().repeats() {
            let verdict = run_once();
            if !matches!(verdict, Verdict::Lost) {
                return verdict;
            }
        }
        Verdict::Lost
    }

    /// Whether `seen` is the bug that `id` identifies. If only the fault site differs, more runs decide:
    /// `rerun(None, fill)` runs the candidate again, and `rerun(Some(invocation), fill)` runs that invocation.
    pub(super) fn is_same_bug(
        &self,
        id: &FailureId,
        seen: &Failure,
        mut rerun: impl FnMut(Option<&Invocation>, HeapFill) -> Option<Failure>,
    ) -> bool {
        if self.is_known(id, seen) {
            return true;
        }
        let Some(site) = &seen.site else { return false };
        if !id.failure.without_site().recurs_as(seen) {
            return false;
        }
        if self.deserves_reruns(site) {
            let start = clock::now();
            let is_allowed = |&run: &usize| run < Site::RERUNS || clock::since(start) < QUICK_RERUN_TIME;
            let fills = (0..QUICK_RERUNS).take_while(is_allowed).map(HeapFill::of_rerun);
            let mut reruns = fills.map_while(|fill| rerun(None, fill));
            if reruns.any(|again| self.is_known(id, &again)) {
                self.lessons().equivalent_sites.insert(site.clone());
            }
        }
        // An input that has shown the pinned site may show the other one too. The latest such candidate is far
        // quicker to run than the user's own input. All sites share one allowance of runs.
        let latest = self.latest_failing_run().clone();
        let known_to_fail = latest.as_ref().map(|run| &run.invocation).or(id.original.as_ref());
        while known_to_fail.is_some() && !self.is_known(id, seen) {
            let reruns_so_far = self.lessons().original_reruns;
            if reruns_so_far >= Site::RERUNS {
                break;
            }
            let Some(again) = rerun(known_to_fail, HeapFill::of_rerun(reruns_so_far)) else { break };
            self.note_rerun_of_original(id, again);
        }
        self.is_known(id, seen)
    }

    /// The failure as a report may state it: without its site if that has been seen to move.
    pub fn stable_failure(&self, failure: &Failure) -> Failure {
        if self.lessons().equivalent_sites.is_empty() { failure.clone() } else { failure.without_site() }
    }

    /// A second bug would show its site again and again, so a site gets reruns ever more rarely.
    fn deserves_reruns(&self, site: &Site) -> bool {
        let mut lessons = self.lessons();
        let sightings = lessons.sightings.entry(site.clone()).or_default();
        *sightings += 1;
        sightings.is_power_of_two()
    }

    fn note_rerun_of_original(&self, id: &FailureId, again: Failure) {
        let differs_in_site = !id.failure.recurs_as(&again) && id.failure.without_site().recurs_as(&again);
        let mut lessons = self.lessons();
        lessons.original_reruns += 1;
        if differs_in_site && let Some(site) = again.site {
            lessons.equivalent_sites.insert(site);
        }
    }

    /// Whether `seen` is the pinned failure, or has a site that is known to belong to it.
    pub(super) fn is_known(&self, id: &FailureId, seen: &Failure) -> bool {
        if id.failure.recurs_as(seen) {
            return true;
        }
        let Some(site) = &seen.site else { return false };
        id.failure.without_site().recurs_as(seen) && self.lessons().equivalent_sites.contains(site)
    }

    fn latest_failing_run(&self) -> MutexGuard<'_, Option<FailingRun>> {
        self.latest_failing_run.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lessons(&self) -> MutexGuard<'_, Lessons> {
        self.lessons.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::failure::Detector;

    fn crash_at(offset: u64) -> Failure {
        let site = Some(Site::Function { module: "cicc".into(), offset });
        Failure { tool: "cicc".into(), signal: Some("SIGSEGV".into()), site, ..Failure::default() }
    }

    fn pinned_at_1() -> FailureId {
        FailureId {
            original: Some(Invocation::default()),
            ..FailureId::new(crash_at(1), Detector::Catalogue)
        }
    }

    #[test]
    fn a_site_that_alternates_with_the_pinned_one_is_the_same_bug() {
        let history = FailureHistory::default();
        let mut reruns = [crash_at(2), crash_at(1)].into_iter();
        assert!(history.is_same_bug(&pinned_at_1(), &crash_at(2), |_, _| reruns.next()));
        assert!(history.is_same_bug(&pinned_at_1(), &crash_at(2), |_, _| None));
        assert_eq!(history.stable_failure(&crash_at(1)).site, None);
    }

    #[test]
    fn a_site_that_moves_to_the_pinned_one_with_another_heap_is_the_same_bug() {
        for deciding_fill in [HeapFill::Junk, HeapFill::Zeros] {
            let rerun = |original: Option<&Invocation>, fill| {
                Some(crash_at(if original.is_some() || fill == deciding_fill { 1 } else { 2 }))
            };
            assert!(FailureHistory::default().is_same_bug(&pinned_at_1(), &crash_at(2), rerun));
        }
    }

    #[test]
    fn a_site_that_the_original_shows_too_is_the_same_bug() {
        assert!(
            FailureHistory::default().is_same_bug(&pinned_at_1(), &crash_at(2), |_, _| Some(crash_at(2)))
        );
    }

    #[test]
    fn a_site_that_only_the_candidate_shows_is_another_bug() {
        let history = FailureHistory::default();
        let rerun = |original: Option<&Invocation>, _| Some(crash_at(if original.is_some() { 1 } else { 2 }));
        assert!(!history.is_same_bug(&pinned_at_1(), &crash_at(2), rerun));
        assert_eq!(history.stable_failure(&crash_at(1)), crash_at(1));
    }

    #[test]
    fn the_latest_failing_candidate_is_run_again_in_place_of_the_original() {
        let history = FailureHistory::default();
        let folder = Arc::new(TempDir::new().unwrap());
        history.note_failing_run(&Invocation::default(), Arc::clone(&folder));
        let mut folders = FxHashSet::default();
        history.is_same_bug(&pinned_at_1(), &crash_at(2), |known_to_fail, _| {
            folders.insert(known_to_fail?.directory.clone());
            Some(crash_at(1))
        });
        assert_eq!(Vec::from_iter(folders), [folder.path()]);
    }

    #[test]
    fn a_flaky_failure_gets_more_runs_and_a_fluke_makes_one_sighting_too_few() {
        let settles_as_failure = |history: &FailureHistory, fails: &[bool]| {
            let runs = RefCell::new(fails.iter());
            let run_once = || match runs.borrow_mut().next() {
                Some(true) => Verdict::SameFailure(Vec::new()),
                _ => Verdict::Lost,
            };
            history.settled_verdict(run_once).is_same_failure()
        };
        let history = FailureHistory::default();
        assert!(!settles_as_failure(&history, &[false, true]));
        history.set_odds(Odds { tried: 30, shown: 10 });
        assert!(settles_as_failure(&history, &[false, true]));
        history.note_fluke();
        assert!(!settles_as_failure(&history, &[false, true, true]));
        assert!(settles_as_failure(&history, &[false, true, true, false, true]));
    }
}
