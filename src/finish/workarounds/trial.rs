//! Spends an allowance of builds on a list of changes, in waves that run side by side.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::user_build::{Allowance, UserBuild};
use crate::bundle::Checked;
use crate::driver::Change;
use crate::process::Cancel;

/// How often the unchanged build must be seen to fail before a clean build alone counts as evidence.
const CONTROL_RUNS: usize = 2;

pub struct Trial<'a> {
    pub build: &'a dyn UserBuild,
    pub changes: &'a [Change],
    pub allowance: Allowance,
    pub workers: &'a ThreadPool,
    pub cancel: &'a Cancel,
}

/// A change that gets the user's build through.
pub struct Confirmed {
    /// Its position in the list of changes.
    pub index: usize,
    pub checked: Checked,
}

impl Trial<'_> {
    /// Returns the changes that get the user's build through, in the order of the list.
    /// `cures_reproducer` is the cheap test that screens a change first.
    pub fn confirmed(mut self, cures_reproducer: &dyn Fn(&Change) -> bool) -> Vec<Confirmed> {
        let changes = self.changes;
        let mut screened_out = Vec::new();
        let mut screen = |index: usize| {
            let passes = cures_reproducer(&changes[index]);
            if !passes {
                screened_out.push(index);
            }
            passes
        };
        let mut found = self.in_waves((0..changes.len()).collect(), &mut screen);
        let has_tries_left = self.allowance.tries > CONTROL_RUNS;
        // The reproducer can be harder to cure than the code that it came from.
        if found.is_empty() && self.allowance.tries_unscreened && has_tries_left && self.always_fails() {
            self.allowance.tries -= CONTROL_RUNS;
            self.allowance.wanted = 1;
            screened_out.sort_unstable();
            found = self.in_waves(screened_out, &mut |_| true);
        }
        found.sort_unstable_by_key(|confirmed| confirmed.index);
        found
    }

    /// Returns those of the changes at the `pending` positions that work, at most one of each group.
    fn in_waves(&mut self, mut pending: Vec<usize>, screen: &mut dyn FnMut(usize) -> bool) -> Vec<Confirmed> {
        let Allowance { width, wanted, .. } = self.allowance;
        let mut found = Vec::new();
        while !pending.is_empty() && found.len() < wanted && self.allowance.tries > 0 && !self.cancel.is_set()
        {
            let room = width.min(self.allowance.tries).min(wanted - found.len());
            let mut wave = Vec::new();
            for index in std::mem::take(&mut pending) {
                if wave.len() == room || self.shares_group(index, &wave) {
                    pending.push(index);
                } else if screen(index) {
                    wave.push(index);
                }
            }
            self.allowance.tries -= wave.len();
            let works =
                |index: usize| Some(Confirmed { index, checked: self.run_with(&self.changes[index])? });
            let working: Vec<Confirmed> =
                self.workers.install(|| wave.into_par_iter().filter_map(works).collect());
            let positions: Vec<usize> = working.iter().map(|confirmed| confirmed.index).collect();
            pending.retain(|&index| !self.shares_group(index, &positions));
            found.extend(working);
        }
        found
    }

    /// The changes of a group are milder and harsher forms of one idea, so the first that works is enough.
    fn shares_group(&self, index: usize, others: &[usize]) -> bool {
        let group = &self.changes[index].group;
        group.is_some() && others.iter().any(|&other| self.changes[other].group == *group)
    }

    /// A build that cannot be started confirms nothing, and is no reason to lose the bundle.
    fn run_with(&self, change: &Change) -> Option<Checked> {
        self.build.run_with(change, self.cancel).unwrap_or_else(|error| {
            tracing::debug!("a change cannot be tried on the user's build: {error:#}");
            None
        })
    }

    fn always_fails(&self) -> bool {
        let is_clean = |_| self.run_with(&Change::default()).is_some();
        !self.workers.install(|| (0..CONTROL_RUNS).into_par_iter().any(is_clean))
    }
}
