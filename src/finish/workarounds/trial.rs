//! Spends an allowance of builds on a list of changes, in waves that run side by side.

use rayon::ThreadPool;
use rayon::prelude::*;

use super::user_build::{Allowance, UserBuild};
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

impl<'a> Trial<'a> {
    /// Returns the changes that get the user's build through, in the order of the list.
    /// `cures_reproducer` is the cheap test that screens a change first.
    pub fn confirmed(mut self, cures_reproducer: &dyn Fn(&Change) -> bool) -> Vec<&'a Change> {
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
        found.sort_unstable();
        found.into_iter().map(|index| &changes[index]).collect()
    }

    /// Returns the positions of the changes that work, at most one of each group.
    fn in_waves(&mut self, mut pending: Vec<usize>, screen: &mut dyn FnMut(usize) -> bool) -> Vec<usize> {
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
            let works = |&index: &usize| self.build.is_clean_with(&self.changes[index], self.cancel);
            found.extend(self.workers.install(|| wave.into_par_iter().filter(works).collect::<Vec<usize>>()));
            pending.retain(|&index| !self.shares_group(index, &found));
        }
        found
    }

    /// The changes of a group are milder and harsher forms of one idea, so the first that works is enough.
    fn shares_group(&self, index: usize, others: &[usize]) -> bool {
        let group = &self.changes[index].group;
        group.is_some() && others.iter().any(|&other| self.changes[other].group == *group)
    }

    fn always_fails(&self) -> bool {
        let is_clean = |_| self.build.is_clean_with(&Change::default(), self.cancel);
        !self.workers.install(|| (0..CONTROL_RUNS).into_par_iter().any(is_clean))
    }
}
