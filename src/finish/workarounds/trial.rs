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
    pub screens: Screens<'a>,
    pub allowance: Allowance,
    pub workers: &'a ThreadPool,
    pub cancel: &'a Cancel,
}

/// The tests that cost less than the user's build.
pub struct Screens<'a> {
    pub cures_reproducer: &'a (dyn Fn(&Change) -> bool + Sync),
    /// A dearer test on code that is closer to the user's. It gives `None` if there is no slice, as for a link.
    pub cures_slice: &'a (dyn Fn(&Change) -> Option<bool> + Sync),
}

/// What a change must cure before it is tried on the user's build.
#[derive(Clone, Copy, PartialEq)]
enum Screen {
    Reproducer,
    Slice,
    Nothing,
}

/// What came of one change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// It was not tried, or its try was cut short.
    Unknown,
    FailsReproducer,
    FailsBuild,
    Works(Checked),
}

impl Trial<'_> {
    /// Returns the outcome of each change, in the order of the list.
    pub fn run(mut self) -> Vec<Outcome> {
        let mut outcomes = vec![Outcome::Unknown; self.changes.len()];
        self.in_waves(Screen::Reproducer, &mut outcomes);
        // The reproducer can be harder to cure than the code that it came from.
        if working(&outcomes).is_empty() {
            self.allowance.wanted = 1;
            self.in_waves(Screen::Slice, &mut outcomes);
        }
        let has_tries_left = self.allowance.tries > CONTROL_RUNS;
        if working(&outcomes).is_empty()
            && self.allowance.tries_unscreened
            && has_tries_left
            && self.always_fails()
        {
            self.allowance.tries -= CONTROL_RUNS;
            self.in_waves(Screen::Nothing, &mut outcomes);
        }
        outcomes
    }

    /// Tries the changes that pass the screen, until enough of them work. At most one of each group does.
    fn in_waves(&mut self, screen: Screen, outcomes: &mut [Outcome]) {
        let due = if screen == Screen::Reproducer { Outcome::Unknown } else { Outcome::FailsReproducer };
        let Allowance { width, wanted, .. } = self.allowance;
        let mut pending: Vec<usize> = (0..outcomes.len()).filter(|&index| outcomes[index] == due).collect();
        loop {
            let found = working(outcomes);
            pending.retain(|&index| !self.shares_group(index, &found));
            let room = width.min(self.allowance.tries).min(wanted.saturating_sub(found.len()));
            if pending.is_empty() || room == 0 || self.cancel.is_set() {
                return;
            }
            let mut wave = Vec::new();
            for index in std::mem::take(&mut pending) {
                if wave.len() == room || self.shares_group(index, &wave) {
                    pending.push(index);
                } else if screen == Screen::Nothing {
                    wave.push(index);
                } else if screen == Screen::Slice {
                    if (self.screens.cures_slice)(&self.changes[index]) == Some(true) {
                        wave.push(index);
                    }
                } else if (self.screens.cures_reproducer)(&self.changes[index]) {
                    let has_spare_try = self.allowance.tries > room;
                    match self.milder_form(index, outcomes, has_spare_try) {
                        Some(milder) => {
                            wave.push(milder);
                            pending.push(index);
                        }
                        None => wave.push(index),
                    }
                } else if !self.cancel.is_set() {
                    outcomes[index] = Outcome::FailsReproducer;
                }
            }
            self.try_on_build(&wave, outcomes);
        }
    }

    /// A milder change of the same group that is worth a try first, although it did not cure the reproducer.
    fn milder_form(&self, harsh: usize, outcomes: &[Outcome], has_spare_try: bool) -> Option<usize> {
        (0..harsh).find(|&milder| {
            outcomes[milder] == Outcome::FailsReproducer
                && self.shares_group(milder, &[harsh])
                && (self.screens.cures_slice)(&self.changes[milder]).unwrap_or(has_spare_try)
        })
    }

    fn try_on_build(&mut self, wave: &[usize], outcomes: &mut [Outcome]) {
        self.allowance.tries -= wave.len();
        let outcome_of = |&index: &usize| self.run_with(&self.changes[index]);
        let results: Vec<Outcome> = self.workers.install(|| wave.par_iter().map(outcome_of).collect());
        for (&index, outcome) in wave.iter().zip(results) {
            outcomes[index] = outcome;
        }
    }

    /// The changes of a group are milder and harsher forms of one idea, so the first that works is enough.
    fn shares_group(&self, index: usize, others: &[usize]) -> bool {
        let group = &self.changes[index].group;
        group.is_some() && others.iter().any(|&other| self.changes[other].group == *group)
    }

    /// A build that cannot be started confirms nothing, and is no reason to lose the bundle.
    fn run_with(&self, change: &Change) -> Outcome {
        match self.build.run_with(change, self.cancel) {
            Ok(Some(checked)) => Outcome::Works(checked),
            Ok(None) if self.cancel.is_set() => Outcome::Unknown,
            Ok(None) => Outcome::FailsBuild,
            Err(error) => {
                tracing::debug!("a change cannot be tried on the user's build: {error:#}");
                Outcome::Unknown
            }
        }
    }

    fn always_fails(&self) -> bool {
        let fails = |_| self.run_with(&Change::default()) == Outcome::FailsBuild;
        self.workers.install(|| (0..CONTROL_RUNS).into_par_iter().all(fails))
    }
}

/// The positions of the changes that work.
fn working(outcomes: &[Outcome]) -> Vec<usize> {
    (0..outcomes.len()).filter(|&index| matches!(outcomes[index], Outcome::Works(_))).collect()
}

#[cfg(test)]
mod tests {
    use anyhow::Result;

    use super::*;
    use crate::driver::Command;
    use crate::process::{Invocation, Scratch};

    /// A build with `-O3` that gets through at `-O1` and below.
    struct FailsFromO2(Command);

    fn is_below_o2(change: &Change) -> bool {
        change.add == ["-O1"] || change.add == ["-O0"]
    }

    impl UserBuild for FailsFromO2 {
        fn command(&self) -> &Command {
            &self.0
        }

        fn allowance(&self, tries: usize, width: usize) -> Allowance {
            Allowance { tries, width, wanted: 1, time: None, tries_unscreened: false }
        }

        fn run_with(&self, change: &Change, _: &Cancel) -> Result<Option<Checked>> {
            Ok(is_below_o2(change).then_some(Checked::Command))
        }
    }

    /// The levels that are offered if only `-O0` cures the reproducer.
    fn offered(tries: usize, has_slice: bool) -> Vec<String> {
        let invocation = Invocation::new(["gcc", "-O3", "-c", "a.c"], "/".as_ref());
        let build = &FailsFromO2(Command::parse(invocation).unwrap());
        let changes = &Change::for_failure(build.command(), "cc1", &Scratch::new().unwrap());
        let screens = Screens {
            cures_reproducer: &|change| change.add == ["-O0"],
            cures_slice: &|change| has_slice.then(|| is_below_o2(change)),
        };
        let workers = &rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let allowance = build.allowance(tries, 1);
        let outcomes =
            Trial { build, changes, screens, allowance, workers, cancel: &Cancel::default() }.run();
        working(&outcomes).into_iter().map(|index| changes[index].add.join(" ")).collect()
    }

    #[test]
    fn a_milder_level_is_offered_although_it_does_not_cure_the_reproducer() {
        assert_eq!(offered(1, true), ["-O1"]);
        assert_eq!(offered(3, false), ["-O1"]);
    }

    #[test]
    fn the_last_build_is_not_spent_on_a_guess() {
        assert_eq!(offered(2, false), ["-O0"]);
    }
}
