//! Owns the best unit, and decides what to test next. It runs nothing itself.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::attempt::{AttemptResult, Fate};
use super::beliefs::{Beliefs, CurrentUnit, Lesson, TriedEdit};
use super::job::{Generation, JobResult, SearchJob, Task};
use super::precheck;
use super::proposals::{EditKey, EditLimits, propose};
use super::selection::{Offer, Pick, select, select_for_precheck};
use super::specialise::{Facts, Schedule, Step};
use super::state::State;
use super::vital::VitalText;
use crate::lang::{Language, TokenId, Unit};

/// New jobs keep away from the place of a running edit whose chance of success is above this.
const PROMISING: f64 = 0.15;
/// The costly passes start with about this many tokens nearest to the roots.
const FIRST_FOCUS: usize = 3000;
/// After this many jobs without real progress, the costly passes look twice as far from the roots.
const PATIENCE: usize = 40;

pub struct Scheduler<'a> {
    current: Arc<Generation>,
    /// The position of each token of the current unit, by its identity.
    tokens: FxHashMap<TokenId, usize>,
    vital_text: VitalText,
    edit_limits: EditLimits<'a>,
    beliefs: Beliefs,
    /// The edits of the jobs that have not ended yet.
    running: FxHashSet<EditKey>,
    /// The edits that made the current unit from its parent.
    last_made: Vec<EditKey>,
    /// How many tokens nearest to the roots the costly passes see, besides a tenth of the unit.
    focus: usize,
    /// When to ask the compiler about templates. It is `None` if the compiler cannot be asked.
    specialising: Option<Schedule>,
    /// The compiler's latest answers about types and constants.
    facts: Facts,
    /// Whether everything has been tried on the current unit but the edits refused on earlier ones.
    is_last_chance: bool,
    /// Doubtful edits get a precheck in a unit with fewer tokens than this.
    precheck_below: usize,
    stall: Stall,
}

/// The time since the last real progress, which is when the unit lost a twentieth of its size.
struct Stall {
    jobs: usize,
    size_at_start: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(state: Arc<State>, edit_limits: EditLimits<'a>, answers_probes: bool) -> Self {
        let can_specialise = answers_probes && state.unit.language == Language::Cpp;
        let unproposed = Generation { state: Arc::clone(&state), proposals: Vec::new(), number: 0 };
        let mut scheduler = Self {
            current: Arc::new(unproposed),
            tokens: FxHashMap::default(),
            vital_text: VitalText::default(),
            edit_limits,
            beliefs: Beliefs::new(),
            running: FxHashSet::default(),
            last_made: Vec::new(),
            focus: FIRST_FOCUS,
            specialising: if can_specialise { Some(Schedule::new(state.unit.size())) } else { None },
            facts: Facts::default(),
            is_last_chance: false,
            precheck_below: if can_specialise { usize::MAX } else { 0 },
            stall: Stall { jobs: 0, size_at_start: state.unit.size() },
        };
        scheduler.make_current(state, 0);
        scheduler
    }

    pub fn best(&self) -> &Arc<State> {
        &self.current.state
    }

    pub fn size(&self) -> usize {
        self.current.size()
    }

    /// The number of jobs since the last real progress.
    pub fn stalled_jobs(&self) -> usize {
        self.stall.jobs
    }

    /// Returns `None` if nothing is left to try. The result of a running job may change that.
    pub fn next_job(&mut self) -> Option<SearchJob> {
        if let Some(job) = self.specialising_job(Schedule::next_step) {
            return Some(job);
        }
        let mut task = self.choose_edits();
        while task.is_none() && self.widen_focus() {
            task = self.choose_edits();
        }
        if task.is_none() {
            if let Some(job) = self.specialising_job(Schedule::last_resort) {
                return Some(job);
            }
            self.is_last_chance = true;
            task = self.choose_edits();
        }
        let job = self.job(task?);
        self.running.extend(job.proposals().map(|proposal| proposal.key));
        Some(job)
    }

    /// Takes back a job without learning from it, so that its work can be handed out again.
    pub fn withdraw(&mut self, job: &SearchJob) {
        self.release_edits(job);
        if let (Task::Specialise(_), Some(schedule)) = (&job.task, &mut self.specialising) {
            schedule.interrupt(self.current.size());
        }
    }

    /// Learns from a job that took `seconds`, and says whether its result is the new best unit.
    ///
    /// If two jobs succeed on the same unit, the simpler result stays. The other job's edits are
    /// proposed again for that result, and go first because they are known to be good.
    pub fn finish(&mut self, job: &SearchJob, result: JobResult, seconds: f64) -> bool {
        let JobResult { attempt, facts } = result;
        self.release_edits(job);
        let lesson = lesson_of(job, &attempt, seconds);
        match job.task {
            Task::Precheck(_) => self.finish_precheck(&lesson),
            _ => self.beliefs.learn(&lesson),
        }
        self.note_vital_text(job, &lesson);
        self.update_schedule(job, &attempt);
        let has_new_facts = facts.is_some();
        if let Some(facts) = facts {
            self.facts = facts;
        }
        let has_asked = attempt.queries > 0;
        if has_asked {
            self.stall.jobs += 1;
        }

        if let Some(state) = attempt.accepted.filter(|state| state.potential < self.best().potential) {
            self.accept(state, &lesson);
            return true;
        }
        if has_new_facts {
            self.make_current(Arc::clone(self.best()), self.current.number);
        } else if has_asked && self.stall.jobs % PATIENCE == PATIENCE - 1 {
            self.widen_focus();
        }
        false
    }

    fn note_vital_text(&mut self, job: &SearchJob, lesson: &Lesson) {
        if let [only] = &lesson.tried[..]
            && only.fate == Fate::Lost
            && !only.proposal.pass().moves_text
        {
            self.vital_text.note_loss(&job.generation.state.unit, &only.proposal.edit);
            self.vital_text.locate(&self.tokens);
        }
    }

    /// If a precheck got no answer, or took longer than a test of each edit would have, there is no other until
    /// the unit is well smaller. The cause may be gone by then.
    fn finish_precheck(&mut self, lesson: &Lesson) {
        let seconds_of_tests = lesson.tried.len() as f64 * self.beliefs.usual_seconds();
        if lesson.tried.is_empty() || lesson.seconds > seconds_of_tests {
            self.precheck_below = lesson.size * 3 / 4;
        }
        self.beliefs.learn_from_precheck(lesson);
    }

    fn job(&self, task: Task) -> SearchJob {
        SearchJob { generation: Arc::clone(&self.current), task }
    }

    /// A job for the step that `due_step` takes from the schedule, if there is one.
    fn specialising_job(&mut self, due_step: fn(&mut Schedule, &Unit) -> Option<Step>) -> Option<SearchJob> {
        let step = due_step(self.specialising.as_mut()?, &self.current.state.unit)?;
        Some(self.job(Task::Specialise(step)))
    }

    fn release_edits(&mut self, job: &SearchJob) {
        for proposal in job.proposals() {
            self.running.remove(&proposal.key);
        }
    }

    /// Tells the schedule of specialising about a job whose result has not been accepted yet.
    fn update_schedule(&mut self, job: &SearchJob, result: &AttemptResult) {
        let Some(schedule) = &mut self.specialising else { return };
        let best = &self.current.state;
        let size_before = job.generation.size();
        let size_after = result.accepted.as_ref().map_or(size_before, |state| state.unit.size());
        let is_overtaken = result.accepted.as_ref().is_some_and(|state| state.potential >= best.potential);
        match job.task {
            Task::Edits(_) | Task::Precheck(_) if result.queries == 0 => {}
            Task::Edits(_) | Task::Precheck(_) => schedule.count_job(size_after.min(best.unit.size())),
            Task::Specialise(step) if is_overtaken => {
                tracing::debug!(
                    "the result of {} is dropped: another job found a simpler unit meanwhile",
                    step.name()
                );
                schedule.interrupt(best.unit.size());
            }
            Task::Specialise(step) => schedule.finish(step, size_before, size_after),
        }
    }

    /// Makes the result of a job the best unit.
    fn accept(&mut self, state: State, lesson: &Lesson) {
        // If the job started from an older unit, its result lacks the last edits. They are then
        // remembered as proven, so that they are soon made again.
        if lesson.generation == self.current.number {
            for &key in &self.last_made {
                self.beliefs.forget(key);
            }
        }
        let accepted = lesson.tried.iter().filter(|tried| tried.fate == Fate::Accepted);
        self.last_made = accepted.map(|tried| tried.proposal.key).collect();

        self.is_last_chance = false;
        self.make_current(Arc::new(state), self.current.number + 1);
        if self.size() * 20 <= self.stall.size_at_start * 19 {
            self.stall = Stall { jobs: 0, size_at_start: self.size() };
        }
    }

    /// Runs the passes on `state`, which becomes the generation with this number.
    fn make_current(&mut self, state: Arc<State>, number: usize) {
        let focus = self.focus + state.unit.size() / 10;
        let proposals = propose(&state.unit, &self.facts, self.edit_limits, focus);
        self.tokens = state.unit.tokens.iter().enumerate().map(|(at, token)| (token.id, at)).collect();
        self.vital_text.locate(&self.tokens);
        self.current = Arc::new(Generation { state, proposals, number });
    }

    /// Returns `false` if the passes already see the whole unit.
    fn widen_focus(&mut self) -> bool {
        if self.focus >= self.best().unit.len() {
            return false;
        }
        self.focus *= 2;
        self.make_current(Arc::clone(self.best()), self.current.number);
        true
    }

    /// The most promising edits, to be tested or to go through a precheck. Returns `None` if none is left.
    fn choose_edits(&self) -> Option<Task> {
        let current = CurrentUnit {
            generation: self.current.number,
            size: self.size(),
            tokens: &self.tokens,
            vital_text: &self.vital_text,
            is_last_chance: self.is_last_chance,
        };
        let mut offers = Vec::new();
        let mut promising = Vec::new();
        for (index, proposal) in self.current.proposals.iter().enumerate() {
            let Some(chance) = self.beliefs.chance(proposal, &current) else { continue };
            if !self.running.contains(&proposal.key) {
                let gain = if chance.unswept { proposal.direct_gain } else { proposal.gain };
                offers.push(Offer { pick: Pick { index, chance }, edit: &proposal.edit, gain });
            } else if chance.of_success() > PROMISING {
                promising.push(&proposal.edit);
            }
        }
        let picks = select(&offers, &promising, self.size());
        if picks.first()?.chance.needs_precheck && self.size() < self.precheck_below {
            let doubtful = select_for_precheck(&offers, precheck::capacity(self.size()), self.size());
            if doubtful.len() >= precheck::MIN_EDITS {
                return Some(Task::Precheck(doubtful));
            }
        }
        Some(Task::Edits(picks))
    }
}

fn lesson_of<'a>(job: &'a SearchJob, result: &AttemptResult, seconds: f64) -> Lesson<'a> {
    let generation = &job.generation;
    let mut tried = Vec::new();
    for (pick, &fate) in job.picks().iter().zip(&result.fates) {
        tried.push(TriedEdit { proposal: &generation.proposals[pick.index], chance: pick.chance, fate });
    }
    Lesson { tried, swept: result.swept, seconds, generation: generation.number, size: generation.size() }
}
