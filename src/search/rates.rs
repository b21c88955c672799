//! Running estimates of how well each pass does.

use super::profiles::PassProfile;

/// An assumed rate weighs as much as this many observed results.
const PRIOR_WEIGHT: f64 = 6.0;
/// The share of their weight that earlier results keep at each fading. What works changes as the
/// unit shrinks, so recent results count more.
const MEMORY: f64 = 0.97;

/// A weighted average of observations, which starts at an assumed value.
#[derive(Clone, Copy)]
pub struct Rate {
    prior: f64,
    sum: f64,
    weight: f64,
}

impl Rate {
    pub fn new(prior: f64) -> Self {
        Self { prior, sum: 0.0, weight: 0.0 }
    }

    /// The estimate from both the assumed value and the observations.
    pub fn estimate(self) -> f64 {
        (self.sum + self.prior * PRIOR_WEIGHT) / (self.weight + PRIOR_WEIGHT)
    }

    /// The average of the observations alone. There must be at least one.
    pub fn observed_mean(self) -> f64 {
        self.sum / self.weight
    }

    pub fn has_observations(self) -> bool {
        self.weight > 0.0
    }

    pub fn observe(&mut self, value: f64) {
        self.sum += value;
        self.weight += 1.0;
    }

    pub fn observe_success(&mut self, weight: f64) {
        self.sum += weight;
        self.weight += weight;
    }

    pub fn observe_failure(&mut self, weight: f64) {
        self.weight += weight;
    }

    pub fn fade(&mut self) {
        self.sum *= MEMORY;
        self.weight *= MEMORY;
    }
}

/// What is known of the edits of one pass.
#[derive(Clone, Copy)]
pub struct PassRates {
    /// How often an edit compiles.
    pub compiles: Rate,
    /// How often an edit that compiles keeps the failure.
    pub keeps: Rate,
    /// How long a job with such an edit takes, relative to the average job.
    pub cost: Rate,
}

impl PassRates {
    pub fn assumed_for(pass: &PassProfile) -> Self {
        Self { compiles: Rate::new(pass.compiles), keeps: Rate::new(pass.keeps), cost: Rate::new(1.0) }
    }

    pub fn fade(&mut self) {
        self.compiles.fade();
        self.keeps.fade();
        self.cost.fade();
    }
}
