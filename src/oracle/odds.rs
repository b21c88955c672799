//! How often the failure shows on input that has it.

use serde::{Deserialize, Serialize};

/// The chance of taking a failing candidate for a clean one, which only leaves the result larger.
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

    /// The clean runs after which input counts as clean.
    pub fn repeats(self) -> usize {
        self.runs_for(TOLERATED_MISS, 1.0)
    }

    /// The same for a bundle's script. The rate is only an estimate, and is another on another machine.
    pub fn repeats_elsewhere(self) -> usize {
        self.runs_for(TOLERATED_MISS / 10.0, 0.5)
    }

    fn runs_for(self, miss: f64, share_of_rate: f64) -> usize {
        let rate = share_of_rate * self.shown.max(1) as f64 / (self.tried as f64 + 1.0);
        if self.is_flaky() {
            ((miss.ln() / (1.0 - rate).ln()).ceil() as usize).clamp(2, MAX_REPEATS)
        } else {
            1
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rarer_failure_gets_more_runs() {
        let odds =
            [(0, 0), (5, 5), (30, 29), (30, 10), (1000, 1)].map(|(tried, shown)| Odds { tried, shown });
        assert_eq!(odds.map(Odds::repeats), [1, 1, 2, 12, 200]);
        assert_eq!(odds[3].repeats_elsewhere(), 40);
    }
}
