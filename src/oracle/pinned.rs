//! What a candidate must do.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Odds, Verdict};
use crate::failure::{self, Detector, Failure};
use crate::process::{Invocation, Site, Threshold, machine};

#[derive(Clone, Serialize, Deserialize)]
pub struct FailureId {
    pub failure: Failure,
    pub detector: Detector,
    /// The ordinary errors that the user's own build printed. No other may appear.
    pub errors: FxHashSet<String>,
    /// Whether one of those errors may name other things, as it does after renaming.
    #[serde(skip)]
    pub ignores_names: bool,
    /// The only functions that PTX may call without defining them; `None` allows any.
    pub undefined: Option<FxHashSet<String>>,
    pub timeout: Duration,
    /// As for `Limits::ceiling`.
    pub ceiling: u64,
    /// The failing tool as the user's build ran it.
    #[serde(skip)]
    pub original: Option<Invocation>,
    pub sites: Arc<Mutex<Sites>>,
    pub steadiness: Arc<Mutex<Steadiness>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Steadiness {
    odds: Odds,
    /// Whether one sighting has turned out to be a fluke.
    has_misled: bool,
}

/// One bug can fault in several places, by the luck of address randomisation. Another site is
/// taken for the user's bug once a single input, a candidate or the original, has faulted at both.
#[derive(Default, Serialize, Deserialize)]
pub struct Sites {
    equivalent: FxHashSet<Site>,
    #[serde(skip)]
    sightings: FxHashMap<Site, u32>,
    original_reruns: usize,
}

impl FailureId {
    /// For a command that must exit 0.
    pub fn success(timeout: Duration) -> Self {
        Self::new(Failure::default(), Detector::Success, timeout)
    }

    pub fn new(failure: Failure, detector: Detector, timeout: Duration) -> Self {
        let (errors, sites, steadiness) = Default::default();
        let ceiling = match failure.exceeds {
            Some(Threshold::ResidentBytes(most)) => machine::ceiling().max(most.saturating_mul(4)),
            _ => machine::ceiling(),
        };
        Self {
            failure,
            detector,
            errors,
            ignores_names: false,
            undefined: None,
            timeout,
            ceiling,
            original: None,
            sites,
            steadiness,
        }
    }

    pub(super) fn is_for_script(&self) -> bool {
        matches!(self.detector, Detector::Success)
    }

    pub(super) fn allows(&self, error: &str) -> bool {
        let is_renamed =
            |it: &String| self.ignores_names && failure::without_names(it) == failure::without_names(error);
        self.errors.contains(error) || self.errors.iter().any(is_renamed)
    }

    pub fn odds(&self) -> Odds {
        self.steadiness().odds
    }

    pub fn set_odds(&self, odds: Odds) {
        self.steadiness().odds = odds;
    }

    /// From now on, a candidate must show the failure three times.
    pub(super) fn distrust(&self) {
        self.steadiness().has_misled = true;
    }

    /// Runs a candidate as often as it takes to be sure of it.
    pub(super) fn settled(&self, run: impl Fn() -> Verdict) -> Verdict {
        let repeats = self.odds().repeats();
        let sighting =
            || (0..repeats).map(|_| run()).find(|it| !matches!(it, Verdict::Lost)).unwrap_or(Verdict::Lost);
        let confirmations = if self.steadiness().has_misled { 2 } else { 0 };
        (0..confirmations)
            .fold(sighting(), |so_far, _| if so_far.is_same_failure() { sighting() } else { so_far })
    }

    /// `rerun` runs the candidate again, or else the invocation that it is given.
    pub fn is_met_by(
        &self,
        seen: &Failure,
        mut rerun: impl FnMut(Option<&Invocation>) -> Option<Failure>,
    ) -> bool {
        if self.is_known(seen) {
            return true;
        }
        let Some(site) = seen.site.as_ref().filter(|_| self.failure.without_site().recurs_as(seen)) else {
            return false;
        };
        let sightings =
            *self.sites().sightings.entry(site.clone()).and_modify(|count| *count += 1).or_insert(1);
        // A second bug would show again and again, so it is given ever fewer chances.
        let reruns = if sightings.is_power_of_two() { Site::RERUNS } else { 0 };
        if (0..reruns).map_while(|_| rerun(None)).any(|again| self.is_known(&again)) {
            self.sites().equivalent.insert(site.clone());
        }
        // The original is slow to run, so all sites share one allowance.
        while !self.is_known(seen) && self.original.is_some() && self.sites().original_reruns < Site::RERUNS {
            let Some(again) = rerun(self.original.as_ref()) else { break };
            let is_other_site =
                !self.failure.recurs_as(&again) && self.failure.without_site().recurs_as(&again);
            let mut sites = self.sites();
            sites.original_reruns += 1;
            sites.equivalent.extend(again.site.filter(|_| is_other_site));
        }
        self.is_known(seen)
    }

    /// The failure, without its site if that has been seen to move.
    pub fn stable_failure(&self) -> Failure {
        if self.sites().equivalent.is_empty() { self.failure.clone() } else { self.failure.without_site() }
    }

    fn is_known(&self, seen: &Failure) -> bool {
        let is_at_equivalent_site =
            || seen.site.as_ref().is_some_and(|site| self.sites().equivalent.contains(site));
        self.failure.recurs_as(seen)
            || (self.failure.without_site().recurs_as(seen) && is_at_equivalent_site())
    }

    fn steadiness(&self) -> MutexGuard<'_, Steadiness> {
        self.steadiness.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sites(&self) -> MutexGuard<'_, Sites> {
        self.sites.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(offset: u64) -> Failure {
        let site = Some(Site::Function { module: "cicc".into(), offset });
        Failure { tool: "cicc".into(), signal: Some("SIGSEGV".into()), site, ..Failure::default() }
    }

    fn pinned() -> FailureId {
        FailureId {
            original: Some(Invocation::default()),
            ..FailureId::new(at(1), Detector::Catalogue, Duration::ZERO)
        }
    }

    #[test]
    fn a_site_that_alternates_with_the_pinned_one_is_the_same_bug() {
        let (pinned, mut reruns) = (pinned(), [at(2), at(1)].into_iter());
        assert!(pinned.is_met_by(&at(2), |_| reruns.next()));
        assert!(pinned.is_met_by(&at(2), |_| None));
        assert_eq!(pinned.stable_failure().site, None);
    }

    #[test]
    fn so_is_one_that_the_original_shows_too() {
        assert!(pinned().is_met_by(&at(2), |_| Some(at(2))));
    }

    #[test]
    fn a_site_that_never_does_is_another() {
        let pinned = pinned();
        assert!(!pinned.is_met_by(&at(2), |original| Some(at(if original.is_some() { 1 } else { 2 }))));
        assert_eq!(pinned.stable_failure(), at(1));
    }
}
