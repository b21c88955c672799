//! A translation unit that is known to show the failure.

use std::sync::Arc;

use super::potential::potential;
use crate::lang::Unit;

/// A unit that has shown the failure, with the two measures that no edit may make worse.
pub struct State {
    pub unit: Arc<Unit>,
    /// How complex the unit is. Every accepted edit lowers this.
    pub potential: u64,
    /// The number of places where the compiler warns of undefined behaviour. No edit may add one.
    pub warnings: usize,
}

impl State {
    pub fn new(unit: impl Into<Arc<Unit>>, warnings: usize) -> Self {
        let unit = unit.into();
        Self { potential: potential(&unit.tokens), unit, warnings }
    }
}
