//! What the build of a test case must do for the case to count as showing the user's bug.

use std::time::Duration;

use rustc_hash::FxHashSet;

use super::difference::Difference;
use crate::failure::{self, Demand, Detector, Failure};
use crate::process::{Invocation, Threshold, machine};

/// Says how the last step ends: the link if there is one, and else the compile or the test script.
/// Every other step must succeed.
#[derive(Clone)]
pub enum Expectation {
    Fails(Box<FailureId>),
    Succeeds,
    /// The program that it builds gives another result than the reference build.
    Differs(Box<Difference>),
}

/// Identifies one bug, so that a candidate which fails for another reason is not accepted.
#[derive(Clone)]
pub struct FailureId {
    pub failure: Failure,
    pub detector: Detector,
    /// The ordinary errors that the user's own build printed. No other error may appear.
    pub allowed_errors: FxHashSet<String>,
    /// Whether those errors may mention other names than they did, as they do after anonymizing.
    pub ignores_names: bool,
    /// The only functions that the PTX may call without defining them. `None` allows any.
    pub allowed_undefined: Option<FxHashSet<String>>,
    /// For a limit on memory, the bytes that the user's own build needed. A candidate may not need more.
    pub max_demand: Option<u64>,
    /// The failing tool as the user's build ran it, for as long as its inputs still exist.
    pub original: Option<Invocation>,
}

/// What one step may take before it is stopped.
#[derive(Clone, Copy)]
pub struct StepLimits {
    pub timeout: Duration,
    /// The bytes of memory, and of scratch space.
    pub ceiling: u64,
}

impl Expectation {
    pub fn fails(id: FailureId) -> Self {
        Self::Fails(Box::new(id))
    }

    pub fn failure_id(&self) -> Option<&FailureId> {
        match self {
            Self::Fails(id) => Some(id),
            Self::Succeeds | Self::Differs(_) => None,
        }
    }

    pub fn failure_id_mut(&mut self) -> Option<&mut FailureId> {
        match self {
            Self::Fails(id) => Some(id),
            Self::Succeeds | Self::Differs(_) => None,
        }
    }

    /// Whether the failure is that one tool refuses what another has generated.
    pub fn is_about_generated_input(&self) -> bool {
        self.failure_id().is_some_and(|id| matches!(id.detector, Detector::BadInput(_)))
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.failure_id().map(|id| &id.failure)
    }
}

impl FailureId {
    pub fn new(failure: Failure, detector: Detector) -> Self {
        Self {
            failure,
            detector,
            allowed_errors: FxHashSet::default(),
            ignores_names: false,
            allowed_undefined: None,
            max_demand: None,
            original: None,
        }
    }

    /// Whether a tool's `output` reports a larger need of memory than the user's build had. The candidate has then
    /// inflated a variable, and would no longer show what really adds up.
    pub fn is_inflated_in(&self, output: &str) -> bool {
        let Some(max_demand) = self.max_demand else { return false };
        Demand::most_bytes_in(output).is_some_and(|needed| needed > max_demand)
    }

    pub fn allows_error(&self, error: &str) -> bool {
        if self.allowed_errors.contains(error) {
            return true;
        }
        if !self.ignores_names {
            return false;
        }
        let unnamed = failure::without_names(error);
        self.allowed_errors.iter().any(|allowed| failure::without_names(allowed) == unnamed)
    }
}

impl StepLimits {
    /// Generous limits for steps that are no larger than a build which took `elapsed`.
    pub fn after(elapsed: Duration) -> Self {
        Self { timeout: 4 * elapsed + Duration::from_secs(20), ceiling: machine::ceiling() }
    }

    /// If the failure is a blow-up of memory, a step needs room to show it.
    pub fn with_room_for(mut self, failure: &Failure) -> Self {
        if let Some(Threshold::ResidentBytes(threshold)) = failure.exceeds {
            self.ceiling = self.ceiling.max(threshold.saturating_mul(4));
        }
        self
    }
}
