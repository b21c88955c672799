//! What the search has learned about each pass and each edit, and the chances that follow from it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attempt::Fate;
use super::profiles::PROFILES;
use super::proposals::{EditKey, Proposal};
use super::rates::{PassRates, Rate};
use super::vital::VitalText;
use crate::lang::TokenId;

/// In a unit of at most this many tokens, any change gives every refused edit another try.
const EXHAUSTIVE_BELOW: usize = 300;
/// In a larger unit, a refused edit gets another try once its declaration has changed, this share of
/// the unit is gone, or nothing else is left to try.
const RETRY_AFTER_SHRINKING_BY: f64 = 0.1;
/// The assumed chance that an edit which lost the failure keeps it if nothing is swept.
const UNSWEPT_PRIOR: f64 = 0.1;
/// The chance that an edit which worked on an earlier unit compiles, and also that it keeps the failure.
const PROVEN_CHANCE: f64 = 0.97;
/// An edit that compiles less often than this goes through a precheck first, where there is one.
const PRECHECK_BELOW: f64 = 0.6;
/// The chance that an edit compiles after a precheck has found no error in it.
const PRECHECKED_CHANCE: f64 = 0.85;
/// The odds of an edit are multiplied by this when it is the likely reason that a job failed.
const STRONG_DOUBT: f64 = 0.03;
/// The odds of a new edit are multiplied by this if another edit has lost the failure by removing the same text.
const VITAL_DOUBT: f64 = 0.005;
/// A failed job multiplies the odds of each of its edits by at most this.
const WEAKEST_DOUBT: f64 = 0.8;
/// An edit whose odds have been multiplied by less than this is tested alone.
const ALONE_BELOW: f64 = 0.05;

/// The prospects of one edit, and how it must be tested.
#[derive(Clone, Copy)]
pub struct Chance {
    pub compiles: f64,
    /// The chance that the failure stays, given that the edit compiles.
    pub keeps: f64,
    /// The time that a test takes, relative to the average.
    pub cost: f64,
    /// Whether the edit must be the only one in its job.
    pub alone: bool,
    /// Whether the declarations that the edit leaves unused must stay.
    pub unswept: bool,
    /// Whether the edit is likely not to compile, and no precheck has seen it since its last test.
    pub needs_precheck: bool,
}

impl Chance {
    pub fn of_success(self) -> f64 {
        self.compiles * self.keeps
    }

    /// The same chance, with the odds of keeping the failure multiplied by `factor`.
    fn doubted(self, factor: f64) -> Self {
        let keeps = self.keeps * factor / (self.keeps * factor + 1.0 - self.keeps);
        Self { keeps, alone: factor < ALONE_BELOW, ..self }
    }
}

/// The best unit so far, for which chances are estimated.
pub struct CurrentUnit<'a> {
    pub generation: usize,
    pub size: usize,
    /// The position of each token, by its identity.
    pub tokens: &'a FxHashMap<TokenId, usize>,
    pub vital_text: &'a VitalText,
    /// Whether everything has been tried but the edits that were refused on earlier units.
    pub is_last_chance: bool,
}

/// What one finished job showed.
pub struct Lesson<'a> {
    pub tried: Vec<TriedEdit<'a>>,
    /// Whether the sweep removed anything.
    pub swept: bool,
    pub seconds: f64,
    /// The generation of the unit that the edits were tried on.
    pub generation: usize,
    /// The size of that unit.
    pub size: usize,
}

pub struct TriedEdit<'a> {
    pub proposal: &'a Proposal,
    /// The chance that the edit was given before the test.
    pub chance: Chance,
    pub fate: Fate,
}

/// What is known of an edit that has been tried.
#[derive(Clone, Copy)]
enum Belief {
    /// It failed together with other edits. Its odds are multiplied by this factor.
    Doubted(f64),
    /// It worked, but another job's result may have been kept instead. Then it is worth repeating.
    Proven {
        unswept: bool,
    },
    /// It lost the failure, but perhaps only because of what was swept after it.
    WorthTryingUnswept,
    Refused(Refusal),
}

/// The circumstances in which an edit failed through its own fault.
#[derive(Clone, Copy)]
struct Refusal {
    generation: usize,
    size: usize,
    /// The checksum of the declaration around the edit.
    surroundings: u64,
    /// A use that still needed the declaration which the edit removed.
    blocker: Option<TokenId>,
    is_compile_error: bool,
}

/// The edits of a job that failed as a group, with no sign of which one was at fault.
struct JointFailure {
    edit_count: usize,
    /// The chance, before the test, that every one of them would keep the failure.
    chance_that_all_keep: f64,
}

pub struct Beliefs {
    /// In the order of `PROFILES`.
    passes: Vec<PassRates>,
    /// How often an edit works without a sweep after it has lost the failure with one.
    unswept: Rate,
    job_seconds: Rate,
    edits: FxHashMap<EditKey, Belief>,
    refusal_counts: FxHashMap<EditKey, u32>,
    /// The edits in which a precheck has found no error, and which have not been tested since.
    prechecked: FxHashSet<EditKey>,
}

impl Beliefs {
    pub fn new() -> Self {
        Self {
            passes: PROFILES.iter().map(PassRates::assumed_for).collect(),
            unswept: Rate::new(UNSWEPT_PRIOR),
            job_seconds: Rate::new(0.0),
            edits: FxHashMap::default(),
            refusal_counts: FxHashMap::default(),
            prechecked: FxHashSet::default(),
        }
    }

    /// Returns `None` if the edit is not worth a query now.
    pub fn chance(&self, proposal: &Proposal, current: &CurrentUnit) -> Option<Chance> {
        let rates = &self.passes[proposal.pass_index];
        let is_prechecked = self.prechecked.contains(&proposal.key);
        let compiles = rates.compiles.estimate() * proposal.plausibility;
        let usual = Chance {
            compiles: if is_prechecked { compiles.max(PRECHECKED_CHANCE) } else { compiles },
            keeps: rates.keeps.estimate(),
            cost: rates.cost.estimate(),
            alone: false,
            unswept: false,
            needs_precheck: !is_prechecked && compiles < PRECHECK_BELOW,
        };
        match self.edits.get(&proposal.key).copied() {
            None if !proposal.pass().moves_text && current.vital_text.is_removed_by(&proposal.edit) => {
                Some(usual.doubted(VITAL_DOUBT))
            }
            None => Some(usual),
            Some(Belief::Doubted(factor)) => Some(usual.doubted(factor)),
            Some(Belief::Proven { unswept }) => Some(Chance {
                compiles: PROVEN_CHANCE,
                keeps: PROVEN_CHANCE,
                alone: unswept,
                unswept,
                needs_precheck: false,
                ..usual
            }),
            Some(Belief::WorthTryingUnswept) => {
                let keeps = self.unswept.estimate();
                Some(Chance {
                    compiles: 1.0,
                    keeps,
                    alone: true,
                    unswept: true,
                    needs_precheck: false,
                    ..usual
                })
            }
            Some(Belief::Refused(refusal)) => self.chance_of_retry(proposal, refusal, usual, current),
        }
    }

    /// A refused edit is tried again only if the unit has changed in a way that may help it.
    fn chance_of_retry(
        &self,
        proposal: &Proposal,
        refusal: Refusal,
        usual: Chance,
        current: &CurrentUnit,
    ) -> Option<Chance> {
        if refusal.generation == current.generation {
            return None;
        }
        let is_blocked = match refusal.blocker {
            Some(blocker) if !current.tokens.contains_key(&blocker) => return Some(usual.doubted(0.5)),
            Some(_) => true,
            None => false,
        };
        let shrinkage = (1.0 - current.size as f64 / refusal.size.max(1) as f64).max(0.0);
        let has_new_surroundings = proposal.surroundings != refusal.surroundings;
        let is_due = has_new_surroundings || shrinkage >= RETRY_AFTER_SHRINKING_BY || current.is_last_chance;
        if current.size > EXHAUSTIVE_BELOW && (is_blocked || !is_due) {
            return None;
        }

        // The chance grows with the change since the refusal, and falls with each further refusal.
        let mut hope = 0.002;
        if !is_blocked {
            hope += 0.15 * shrinkage;
            hope += if has_new_surroundings { 0.004 } else { 0.0 };
        }
        let refusals = f64::from(self.refusal_counts.get(&proposal.key).copied().unwrap_or(1));
        Some(Chance {
            keeps: usual.keeps * hope / (refusals * refusals),
            alone: true,
            needs_precheck: refusal.is_compile_error && !self.prechecked.contains(&proposal.key),
            ..usual
        })
    }

    pub fn learn(&mut self, lesson: &Lesson) {
        let joint_failure = JointFailure::of(lesson);
        // The rates come first, because they depend on what was believed of each edit before.
        self.learn_rates(lesson, &joint_failure);
        for tried in &lesson.tried {
            let belief = self.belief_after(tried, lesson, &joint_failure);
            if matches!(belief, Belief::Refused(_)) {
                *self.refusal_counts.entry(tried.proposal.key).or_default() += 1;
            }
            self.edits.insert(tried.proposal.key, belief);
            self.prechecked.remove(&tried.proposal.key);
        }
    }

    /// How long a recent job took on average. It is infinite until one has ended.
    pub fn usual_seconds(&self) -> f64 {
        if self.job_seconds.has_observations() { self.job_seconds.observed_mean() } else { f64::INFINITY }
    }

    /// Learns from a precheck, in which each edit was made alone.
    pub fn learn_from_precheck(&mut self, lesson: &Lesson) {
        for tried in &lesson.tried {
            let key = tried.proposal.key;
            if tried.fate == Fate::Untested {
                self.prechecked.insert(key);
                continue;
            }
            if self.edits.insert(key, refused(tried, lesson)).is_none() {
                let rates = &mut self.passes[tried.proposal.pass_index];
                rates.fade();
                rates.compiles.observe_failure(1.0);
            }
            *self.refusal_counts.entry(key).or_default() += 1;
        }
    }

    /// Forgets an edit that has been made. If its key turns up again, it names a new edit.
    pub fn forget(&mut self, key: EditKey) {
        self.edits.remove(&key);
    }

    fn belief_after(&self, tried: &TriedEdit, lesson: &Lesson, joint_failure: &JointFailure) -> Belief {
        let earlier_doubt = match self.edits.get(&tried.proposal.key) {
            Some(Belief::Doubted(factor)) => *factor,
            _ => 1.0,
        };
        let was_alone = lesson.tried.len() == 1;
        match tried.fate {
            Fate::Accepted => Belief::Proven { unswept: tried.chance.unswept },
            Fate::Blamed(blocker) if was_alone || blocker.is_some() => refused(tried, lesson),
            // Blame is a guess when there are other edits, so this one gets a test of its own.
            Fate::Blamed(_) => Belief::Doubted(earlier_doubt * STRONG_DOUBT),
            Fate::Untested if !was_alone => Belief::Doubted(earlier_doubt * STRONG_DOUBT),
            _ if joint_failure.edit_count > 1 => {
                // This edit can be innocent only if one of the others is at fault.
                let chance_that_others_keep = joint_failure.chance_that_all_keep / tried.chance.keeps;
                Belief::Doubted(earlier_doubt * (1.0 - chance_that_others_keep).clamp(0.0, WEAKEST_DOUBT))
            }
            Fate::Lost if lesson.swept && !tried.chance.unswept && tried.proposal.direct_gain > 0.0 => {
                Belief::WorthTryingUnswept
            }
            _ => refused(tried, lesson),
        }
    }

    fn learn_rates(&mut self, lesson: &Lesson, joint_failure: &JointFailure) {
        self.job_seconds.fade();
        self.job_seconds.observe(lesson.seconds);
        let relative_cost = lesson.seconds / self.job_seconds.observed_mean().max(f64::MIN_POSITIVE);

        let mut passes_seen = FxHashSet::default();
        for tried in &lesson.tried {
            let is_accepted = tried.fate == Fate::Accepted;
            if tried.chance.unswept {
                self.unswept.observe(f64::from(is_accepted));
                continue;
            }
            // A second try says little about the untried edits of a pass.
            let weight_of_success = match self.edits.get(&tried.proposal.key) {
                None => 1.0,
                Some(Belief::Doubted(_)) if is_accepted => 0.5,
                Some(_) => continue,
            };

            let rates = &mut self.passes[tried.proposal.pass_index];
            if passes_seen.insert(tried.proposal.pass_index) {
                rates.fade();
                rates.cost.observe(relative_cost.clamp(0.2, 3.0));
            }
            let share_of_fault = joint_failure.share_of_fault(tried.chance);
            match tried.fate {
                Fate::Accepted => {
                    rates.compiles.observe_success(weight_of_success);
                    rates.keeps.observe_success(weight_of_success);
                }
                Fate::Blamed(_) => rates.compiles.observe_failure(1.0),
                Fate::Unclear | Fate::Pointless => rates.compiles.observe_failure(share_of_fault),
                Fate::Lost => {
                    rates.compiles.observe_success(1.0);
                    rates.keeps.observe_failure(share_of_fault);
                }
                Fate::Untested => {}
            }
        }
    }
}

fn refused(tried: &TriedEdit, lesson: &Lesson) -> Belief {
    Belief::Refused(Refusal {
        generation: lesson.generation,
        size: lesson.size,
        surroundings: tried.proposal.surroundings,
        blocker: if let Fate::Blamed(blocker) = tried.fate { blocker } else { None },
        is_compile_error: tried.fate.is_compile_error(),
    })
}

impl JointFailure {
    fn of(lesson: &Lesson) -> Self {
        let mut failure = Self { edit_count: 0, chance_that_all_keep: 1.0 };
        for tried in &lesson.tried {
            if matches!(tried.fate, Fate::Lost | Fate::Unclear | Fate::Pointless) {
                failure.edit_count += 1;
                failure.chance_that_all_keep *= tried.chance.keeps;
            }
        }
        failure
    }

    /// The probability that an edit with this chance is bad, given that at least one edit is.
    fn share_of_fault(&self, chance: Chance) -> f64 {
        let chance_that_any_is_bad = (1.0 - self.chance_that_all_keep).max(1e-9);
        ((1.0 - chance.keeps) / chance_that_any_is_bad).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use ustr::UstrSet;

    use super::*;
    use crate::search::proposals::{EditLimits, propose};
    use crate::search::specialise::Facts;
    use crate::search::testing::parse;

    const SIZE: usize = 1000;

    /// Beliefs about three edits of the same pass, in a unit of `SIZE` tokens at generation 0.
    struct Fixture {
        beliefs: Beliefs,
        proposals: Vec<Proposal>,
        tokens: FxHashMap<TokenId, usize>,
        is_last_chance: bool,
    }

    impl Fixture {
        fn new() -> Self {
            let unit = parse("void k() { a(); b(); c(); d(); }");
            let limits = EditLimits { reserved: &UstrSet::default(), is_assembled: false };
            let mut proposals = propose(&unit, &Facts::default(), limits, usize::MAX);
            proposals.retain(|proposal| proposal.pass().name == "remove-statement");
            Self { beliefs: Beliefs::new(), proposals, tokens: FxHashMap::default(), is_last_chance: false }
        }

        fn chance(&self, edit: usize, generation: usize, size: usize) -> Option<Chance> {
            self.beliefs.chance(
                &self.proposals[edit],
                &CurrentUnit {
                    generation,
                    size,
                    tokens: &self.tokens,
                    vital_text: &VitalText::default(),
                    is_last_chance: self.is_last_chance,
                },
            )
        }

        /// Learns from one job, in which the first edits had these fates.
        fn learn(&mut self, fates: &[Fate], swept: bool) {
            let mut tried = Vec::new();
            for (edit, &fate) in fates.iter().enumerate() {
                let chance = self.chance(edit, 0, SIZE).unwrap();
                tried.push(TriedEdit { proposal: &self.proposals[edit], chance, fate });
            }
            self.beliefs.learn(&Lesson { tried, swept, seconds: 1.0, generation: 0, size: SIZE });
        }
    }

    #[test]
    fn a_refused_edit_returns_when_the_unit_has_shrunk() {
        let mut fixture = Fixture::new();
        fixture.learn(&[Fate::Lost], false);
        assert!(fixture.chance(0, 0, SIZE).is_none());
        assert!(fixture.chance(0, 1, SIZE - 10).is_none());
        assert!(fixture.chance(0, 1, SIZE / 2).unwrap().alone);
    }

    #[test]
    fn a_refused_edit_returns_when_its_declaration_has_changed() {
        let mut fixture = Fixture::new();
        fixture.learn(&[Fate::Lost], false);
        assert!(fixture.chance(0, 1, SIZE - 1).is_none());
        fixture.proposals[0].surroundings += 1;
        assert!(fixture.chance(0, 1, SIZE - 1).is_some());
    }

    #[test]
    fn the_last_chance_is_only_for_edits_refused_on_an_earlier_unit() {
        let mut fixture = Fixture::new();
        fixture.learn(&[Fate::Lost], false);
        fixture.is_last_chance = true;
        assert!(fixture.chance(0, 0, SIZE).is_none());
        assert!(fixture.chance(0, 1, SIZE - 1).is_some());
    }

    #[test]
    fn a_blocked_edit_returns_when_its_blocker_is_gone() {
        let mut fixture = Fixture::new();
        let blocker = TokenId::fresh();
        fixture.tokens.insert(blocker, 0);
        fixture.learn(&[Fate::Blamed(Some(blocker))], false);
        assert!(fixture.chance(0, 1, SIZE / 2).is_none());
        fixture.tokens.clear();
        assert!(!fixture.chance(0, 1, SIZE - 1).unwrap().alone);
    }

    #[test]
    fn a_precheck_refuses_some_edits_and_sends_the_others_to_a_test() {
        let mut fixture = Fixture::new();
        for proposal in &mut fixture.proposals {
            proposal.plausibility = 0.1;
        }
        let doubtful = fixture.chance(0, 0, SIZE).unwrap();
        assert!(doubtful.needs_precheck);
        let tried =
            |edit: usize, fate| TriedEdit { proposal: &fixture.proposals[edit], chance: doubtful, fate };
        let tried = vec![tried(0, Fate::Unclear), tried(1, Fate::Untested)];
        let lesson = Lesson { tried, swept: false, seconds: 1.0, generation: 0, size: SIZE };

        fixture.beliefs.learn_from_precheck(&lesson);

        assert!(fixture.chance(0, 0, SIZE).is_none());
        assert!(fixture.chance(0, 1, SIZE / 2).unwrap().needs_precheck);
        let passed = fixture.chance(1, 0, SIZE).unwrap();
        assert!(!passed.needs_precheck && passed.compiles > doubtful.compiles);
    }

    #[test]
    fn edits_that_fail_together_are_doubted_but_not_refused() {
        let mut fixture = Fixture::new();
        fixture.learn(&[Fate::Lost, Fate::Lost], false);
        let untried = fixture.chance(2, 0, SIZE).unwrap();
        assert!(fixture.chance(0, 0, SIZE).unwrap().keeps < untried.keeps);
    }

    #[test]
    fn an_edit_that_loses_the_failure_with_a_sweep_gets_one_try_without() {
        let mut fixture = Fixture::new();
        fixture.learn(&[Fate::Lost], true);
        assert!(fixture.chance(0, 0, SIZE).unwrap().unswept);
        fixture.learn(&[Fate::Lost], true);
        assert!(fixture.chance(0, 0, SIZE).is_none());
    }

    #[test]
    fn a_compile_error_lowers_only_the_chance_that_the_pass_compiles() {
        let mut fixture = Fixture::new();
        let before = fixture.chance(2, 0, SIZE).unwrap();
        fixture.learn(&[Fate::Blamed(None)], false);
        let after = fixture.chance(2, 0, SIZE).unwrap();
        assert!(after.compiles < before.compiles);
        assert_eq!(after.keeps, before.keeps);
    }
}
