//! What a candidate must do.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::failure::Failure;
use crate::process::Site;

#[derive(Clone)]
pub struct Pinned {
    pub failure: Failure,
    /// The ordinary errors that the user's own build printed. No other may appear.
    pub errors: FxHashSet<String>,
    /// The only functions that PTX may call without defining them; `None` allows any.
    pub undefined: Option<FxHashSet<String>>,
    pub timeout: Duration,
    pub sites: Arc<Mutex<Sites>>,
}

/// One bug can fault in several places, by the luck of address randomisation. Another site is
/// taken for the user's bug once a single input has faulted both there and at the pinned one.
#[derive(Default)]
pub struct Sites {
    equivalent: FxHashSet<Site>,
    sightings: FxHashMap<Site, u32>,
}

impl Pinned {
    /// `rerun` runs the same input again.
    pub fn is_met_by(&self, seen: &Failure, mut rerun: impl FnMut() -> Option<Failure>) -> bool {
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
        let is_same = (0..reruns).map_while(|_| rerun()).any(|again| self.is_known(&again));
        if is_same {
            self.sites().equivalent.insert(site.clone());
        }
        is_same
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

    fn sites(&self) -> MutexGuard<'_, Sites> {
        self.sites.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(offset: u64) -> Failure {
        let site = Some(Site::Function { module: "cicc".into(), offset });
        Failure { tool: "cicc".into(), signal: Some("SIGSEGV".into()), exit_code: None, message: None, site }
    }

    fn pinned() -> Pinned {
        Pinned {
            failure: at(1),
            errors: FxHashSet::default(),
            undefined: None,
            timeout: Duration::ZERO,
            sites: Arc::default(),
        }
    }

    #[test]
    fn a_site_that_alternates_with_the_pinned_one_is_the_same_bug() {
        let (pinned, mut reruns) = (pinned(), [at(2), at(1)].into_iter());
        assert!(pinned.is_met_by(&at(2), || reruns.next()));
        assert!(pinned.is_met_by(&at(2), || None));
        assert_eq!(pinned.stable_failure().site, None);
    }

    #[test]
    fn a_site_that_never_does_is_another() {
        let pinned = pinned();
        assert!(!pinned.is_met_by(&at(2), || Some(at(2))));
        assert_eq!(pinned.stable_failure(), at(1));
    }
}
