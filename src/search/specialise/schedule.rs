//! Decides when the search asks the compiler about templates.
//!
//! A large unit gets a survey whenever it has shrunk by a quarter. A round of all the steps costs
//! more, and a trigger that needs no templates is soon isolated without it. So a round starts only
//! when the passes stall, and rounds that gain little come at ever longer intervals.

use std::collections::VecDeque;

use super::step::Step;
use crate::lang::{Unit, Zone};

/// A unit with fewer tokens gets a survey only as part of a round.
const SURVEY_FROM: usize = 2000;
/// The passes count as stalled if this many jobs have not halved the unit.
const FIRST_PATIENCE: usize = 10;
/// A round is of no use on a unit with fewer templates.
const LEAST_TEMPLATES: usize = 3;
/// A round that removes this share of the unit is followed at once by another.
const GOOD_GAIN: f64 = 0.15;

pub struct Schedule {
    /// The steps that are due, in order. They run one at a time, each on the result of the last.
    due: VecDeque<Step>,
    is_running: bool,
    /// The next survey outside a round is due at this size.
    survey_at: usize,
    /// The size of the unit that the last survey left.
    surveyed_size: usize,
    /// The size of the unit that the last search for a new root left.
    rerooted_size: usize,
    /// The jobs of the passes since the last round, or since the unit was last halved.
    jobs_waited: usize,
    /// The size of the unit when that count began.
    size_before_wait: usize,
    patience: usize,
    round: Option<Round>,
    /// The size of the unit after the last round.
    size_after_round: usize,
}

/// The round that is under way.
struct Round {
    size_at_start: usize,
    /// The number of tokens that its own steps have removed.
    gain: usize,
}

impl Schedule {
    pub fn new(size: usize) -> Self {
        Self {
            due: VecDeque::new(),
            is_running: false,
            survey_at: usize::MAX,
            surveyed_size: usize::MAX,
            rerooted_size: usize::MAX,
            jobs_waited: 0,
            size_before_wait: size,
            patience: FIRST_PATIENCE,
            round: None,
            size_after_round: usize::MAX,
        }
    }

    /// The step to start on `unit` now, if one is due.
    pub fn next_step(&mut self, unit: &Unit) -> Option<Step> {
        if self.is_running {
            return None;
        }
        if self.due.is_empty() {
            if (SURVEY_FROM..=self.survey_at).contains(&unit.size()) {
                self.due.push_back(Step::Survey);
            } else if self.jobs_waited >= self.patience {
                self.start_round(unit);
            }
        }
        let step = self.due.pop_front()?;
        self.is_running = true;
        Some(step)
    }

    /// Like `next_step`, for when the passes have nothing left to try.
    pub fn last_resort(&mut self, unit: &Unit) -> Option<Step> {
        if !self.is_running && self.due.is_empty() && unit.size() < self.size_after_round {
            self.start_round(unit);
        }
        self.next_step(unit)
    }

    /// Notes that a job of the passes has ended, after which the best unit has `size` tokens.
    pub fn count_job(&mut self, size: usize) {
        self.jobs_waited += 1;
        if size * 2 <= self.size_before_wait {
            self.restart_wait(size);
        }
    }

    /// Puts a step back, because it was cancelled or another job found a simpler unit meanwhile.
    /// Only a survey outside a round is repeated: the passes are doing well, so a round is given up.
    pub fn interrupt(&mut self, size: usize) {
        self.is_running = false;
        self.due.clear();
        if self.round.take().is_some() {
            self.restart_wait(size);
        }
    }

    /// Notes that `step` has ended, and has taken a unit from `size_before` to `size_after` tokens.
    pub fn finish(&mut self, step: Step, size_before: usize, size_after: usize) {
        self.is_running = false;
        let gain = size_before.saturating_sub(size_after);
        match step {
            Step::Survey => {
                self.survey_at = size_after / 4 * 3;
                self.surveyed_size = size_after;
            }
            Step::Reroot => {
                self.rerooted_size = size_after;
                // Much of the library is idle under a new root.
                if gain > 0 {
                    self.due.push_front(Step::Survey);
                }
            }
            Step::Fold => {}
        }

        let Some(round) = &mut self.round else {
            self.size_before_wait = self.size_before_wait.min(size_after);
            return;
        };
        round.gain += gain;
        if self.due.is_empty() {
            let was_good = round.gain as f64 >= GOOD_GAIN * round.size_at_start as f64;
            self.round = None;
            self.size_after_round = size_after;
            self.restart_wait(size_after);
            if was_good {
                self.jobs_waited = self.patience;
            } else {
                self.patience *= 2;
            }
        }
    }

    fn start_round(&mut self, unit: &Unit) {
        self.restart_wait(unit.size());
        let templates =
            unit.tokens.iter().filter(|token| token.text == "template" && token.zone != Zone::Prelude);
        if templates.count() < LEAST_TEMPLATES {
            return;
        }
        if unit.size() != self.surveyed_size {
            self.due.push_back(Step::Survey);
        }
        // Until much has changed, a bisection would only find the same root again.
        if unit.size() <= self.rerooted_size / 2 {
            self.due.push_back(Step::Reroot);
        }
        self.due.push_back(Step::Fold);
        self.round = Some(Round { size_at_start: unit.size(), gain: 0 });
    }

    fn restart_wait(&mut self, size: usize) {
        self.jobs_waited = 0;
        self.size_before_wait = size;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::testing::parse;

    fn templates(count: usize) -> Unit {
        parse(&"template <class T> struct A;".repeat(count))
    }

    /// Lets the passes stall until a step is due. Returns the number of jobs that this took, and
    /// the steps of the round, none of which gains anything.
    fn next_round(schedule: &mut Schedule, unit: &Unit) -> (usize, Vec<Step>) {
        for jobs in 1..100 {
            schedule.count_job(unit.size());
            let mut steps = Vec::new();
            while let Some(step) = schedule.next_step(unit) {
                schedule.finish(step, unit.size(), unit.size());
                steps.push(step);
            }
            if !steps.is_empty() {
                return (jobs, steps);
            }
        }
        (0, Vec::new())
    }

    #[test]
    fn a_small_unit_gets_rounds_at_stalls_and_fruitless_ones_come_less_often() {
        let unit = templates(5);
        let mut schedule = Schedule::new(unit.size());
        assert_eq!(
            next_round(&mut schedule, &unit),
            (FIRST_PATIENCE, vec![Step::Survey, Step::Reroot, Step::Fold])
        );
        assert_eq!(next_round(&mut schedule, &unit), (2 * FIRST_PATIENCE, vec![Step::Fold]));
    }

    #[test]
    fn a_unit_with_hardly_a_template_costs_no_query() {
        let unit = templates(1);
        let mut schedule = Schedule::new(unit.size());
        assert_eq!(next_round(&mut schedule, &unit), (0, Vec::new()));
        assert_eq!(schedule.last_resort(&unit), None);
    }

    #[test]
    fn the_last_resort_is_one_round_for_each_size() {
        let unit = templates(5);
        let mut schedule = Schedule::new(unit.size());
        let mut steps = 0;
        while let Some(step) = schedule.last_resort(&unit) {
            schedule.finish(step, unit.size(), unit.size());
            steps += 1;
        }
        assert_eq!(steps, 3);
        assert_eq!(schedule.last_resort(&templates(4)), Some(Step::Survey));
    }
}
