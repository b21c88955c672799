//! How often the failure shows on input that has the bug.

use serde::{Deserialize, Serialize};

/// The accepted chance of taking a failing candidate for a clean one. That only leaves the result larger.
const TOLERATED_MISS: f64 = 0.01;
const MAX_REPEATS: usize = 200;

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
}
