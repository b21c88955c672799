//! How often the failure shows on input that has the bug.

use serde::{Deserialize, Serialize};

/// The accepted chance of taking a failing candidate for a clean one. That only leaves the result larger.
const TOLERATED_MISS: f64 = 0.01;
const MAX_REPEATS: usize = 200;
/// The accepted chance of taking a row of failures for a sign that the failure has become steady.
const TOLERATED_FLUKE: f64 = 0.001;
const MAX_STEADY_RUNS: usize = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Odds {
    pub tried: usize,
    pub shown: usize,
}

impl Odds {
    pub fn is_flaky(self) -> bool {
        self.shown < self.tried
    }

    /// How many clean runs it takes before an input counts as clean.
    pub fn repeats(self) -> usize {
        self.runs_for(TOLERATED_MISS, 1.0)
    }

    /// How often a bundle's script repeats its build. It allows for half the rate that was measured,
    /// because that is only an estimate, and another machine may have another.
    pub fn repeats_elsewhere(self) -> usize {
        self.runs_for(TOLERATED_MISS / 10.0, 0.5)
    }

    /// How many failures in a row show that a change of the command has made the failure steady. Returns `None` if
    /// it is so nearly steady already that this would take too long.
    pub fn runs_to_show_steadiness(self) -> Option<usize> {
        if !self.is_flaky() {
            return Some(1);
        }
        let rate = (self.shown + 1) as f64 / (self.tried + 2) as f64;
        let runs = (TOLERATED_FLUKE.ln() / rate.ln()).ceil() as usize;
        if runs <= MAX_STEADY_RUNS { Some(runs) } else { None }
    }

    /// The runs after which the chance of never having seen the failure is below `miss`.
    fn runs_for(self, miss: f64, share_of_rate: f64) -> usize {
        if !self.is_flaky() {
            return 1;
        }
        let rate = share_of_rate * self.shown.max(1) as f64 / (self.tried as f64 + 1.0);
        let runs = (miss.ln() / (1.0 - rate).ln()).ceil() as usize;
        runs.clamp(2, MAX_REPEATS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rarer_failure_gets_more_runs() {
        let counts = [(0, 0), (5, 5), (30, 29), (30, 10), (1000, 1)];
        let odds = counts.map(|(tried, shown)| Odds { tried, shown });
        assert_eq!(odds.map(Odds::repeats), [1, 1, 2, 12, 200]);
        assert_eq!(odds[3].repeats_elsewhere(), 40);
    }

    #[test]
    fn a_more_frequent_failure_takes_more_runs_to_be_called_steady() {
        let odds = [(5, 5), (30, 15), (30, 25), (30, 29)].map(|(tried, shown)| Odds { tried, shown });
        assert_eq!(odds.map(Odds::runs_to_show_steadiness), [Some(1), Some(10), Some(34), None]);
    }
}
