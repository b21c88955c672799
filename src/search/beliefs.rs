//! What the search has learned: of each pass, and of each edit.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attempt::Fate;
use super::proposals::{Key, Proposal};
use crate::lang::TokenId;
use crate::pass::PASSES;

/// How many results a pass's assumed rates are worth.
const PRIOR_WEIGHT: f64 = 6.0;
/// The weight left to a pass's earlier results after each new one.
const MEMORY: f64 = 0.97;
/// In a unit of at most this many tokens, any change gives every refused edit another try.
const EXHAUSTIVE_BELOW: usize = 300;
/// The chance that an edit needs what it leaves unused to stay.
const UNSWEPT_PRIOR: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Chance {
    pub compiles: f64,
    pub keeps: f64,
    /// The time that a try takes, relative to the average.
    pub cost: f64,
    /// Whether it must be tested alone, and whether without a sweep.
    pub alone: bool,
    pub unswept: bool,
}

/// The unit that chances are judged for.
pub struct Present<'a> {
    pub generation: usize,
    pub size: usize,
    pub tokens: &'a FxHashSet<TokenId>,
}

#[derive(Clone, Copy)]
struct Rate {
    prior: f64,
    hits: f64,
    tries: f64,
}

impl Rate {
    fn new(prior: f64) -> Self {
        Self { prior, hits: 0.0, tries: 0.0 }
    }

    fn value(self) -> f64 {
        (self.hits + self.prior * PRIOR_WEIGHT) / (self.tries + PRIOR_WEIGHT)
    }

    fn add(&mut self, hits: f64, tries: f64) {
        self.hits += hits;
        self.tries += tries;
    }

    fn fade(&mut self) {
        self.hits *= MEMORY;
        self.tries *= MEMORY;
    }
}

#[derive(Clone, Copy, Default)]
enum Belief {
    #[default]
    Untried,
    /// Failed among others; its odds are multiplied by this.
    Doubted(f64),
    /// Succeeded on an earlier unit, and waits to be merged.
    Proven {
        unswept: bool,
    },
    /// Lost the failure, perhaps only through what was swept with it.
    NeedsLeftovers,
    Refused {
        generation: usize,
        size: usize,
        blocker: Option<TokenId>,
    },
}

pub struct Beliefs {
    /// For each pass: how often it compiles, how often it then keeps the failure, and its cost.
    passes: Vec<[Rate; 3]>,
    unswept: Rate,
    seconds: Rate,
    edits: FxHashMap<Key, Belief>,
    refusals: FxHashMap<Key, u32>,
}

/// What one job showed.
pub struct Lesson<'a> {
    pub tried: Vec<(&'a Proposal, Chance, Fate)>,
    pub swept: bool,
    pub seconds: f64,
    /// Of the unit that it was tried on.
    pub generation: usize,
    pub size: usize,
}

impl Beliefs {
    pub fn new() -> Self {
        let passes = PASSES.iter().map(|pass| [pass.compiles, pass.keeps, 1.0].map(Rate::new)).collect();
        Self {
            passes,
            unswept: Rate::new(UNSWEPT_PRIOR),
            seconds: Rate::new(0.0),
            edits: FxHashMap::default(),
            refusals: FxHashMap::default(),
        }
    }

    /// `None` if the edit is not worth a query now.
    pub fn chance(&self, proposal: &Proposal, present: &Present) -> Option<Chance> {
        let [compiles, keeps, cost] = self.passes[proposal.pass].map(Rate::value);
        let usual =
            Chance { compiles: compiles * proposal.plausibility, keeps, cost, alone: false, unswept: false };
        let doubted = |factor: f64| Chance {
            keeps: keeps * factor / (keeps * factor + 1.0 - keeps),
            alone: factor < 0.05,
            ..usual
        };
        Some(match self.edits.get(&proposal.key).copied().unwrap_or_default() {
            Belief::Untried => usual,
            Belief::Doubted(factor) => doubted(factor),
            Belief::Proven { unswept } => {
                Chance { compiles: 0.97, keeps: 0.97, alone: unswept, unswept, ..usual }
            }
            Belief::NeedsLeftovers => {
                Chance { compiles: 1.0, keeps: self.unswept.value(), alone: true, unswept: true, ..usual }
            }
            Belief::Refused { generation, .. } if generation == present.generation => return None,
            Belief::Refused { blocker: Some(blocker), .. } if !present.tokens.contains(&blocker) => {
                doubted(0.5)
            }
            Belief::Refused { size, blocker, .. } => {
                let shrinkage = (1.0 - present.size as f64 / size.max(1) as f64).max(0.0);
                if present.size > EXHAUSTIVE_BELOW && (shrinkage < 0.1 || blocker.is_some()) {
                    return None;
                }
                let times = f64::from(self.refusals.get(&proposal.key).copied().unwrap_or(1));
                let share = (0.002 + 0.15 * shrinkage * f64::from(blocker.is_none())) / (times * times);
                Chance { keeps: keeps * share, alone: true, ..usual }
            }
        })
    }

    pub fn learn(&mut self, lesson: &Lesson) {
        let is_single = lesson.tried.len() == 1;
        let is_open = |fate: Fate| matches!(fate, Fate::Lost | Fate::Unclear | Fate::Pointless);
        let open: Vec<_> = lesson.tried.iter().filter(|(.., fate)| is_open(*fate)).collect();
        let all_good: f64 = open.iter().map(|(_, chance, _)| chance.keeps).product();
        self.learn_rates(lesson, all_good);
        for &(proposal, chance, fate) in &lesson.tried {
            let earlier = match self.edits.get(&proposal.key) {
                Some(Belief::Doubted(factor)) => *factor,
                _ => 1.0,
            };
            let refused =
                |blocker| Belief::Refused { generation: lesson.generation, size: lesson.size, blocker };
            let belief = match fate {
                Fate::Accepted => Belief::Proven { unswept: chance.unswept },
                Fate::Blamed(blocker) if is_single || blocker.is_some() => refused(blocker),
                Fate::Blamed(_) => Belief::Doubted(earlier * 0.03),
                Fate::Untested if !is_single => Belief::Doubted(earlier * 0.03),
                // Had all the others been good, this one must be bad.
                _ if open.len() > 1 => {
                    Belief::Doubted(earlier * (1.0 - all_good / chance.keeps).clamp(0.0, 0.8))
                }
                Fate::Lost if lesson.swept && !chance.unswept && proposal.direct_gain > 0.0 => {
                    Belief::NeedsLeftovers
                }
                _ => refused(None),
            };
            if matches!(belief, Belief::Refused { .. }) {
                *self.refusals.entry(proposal.key).or_default() += 1;
            }
            self.edits.insert(proposal.key, belief);
        }
    }

    /// An edit that is proposed again after it was made is a new one.
    pub fn forget(&mut self, key: Key) {
        self.edits.remove(&key);
    }

    fn learn_rates(&mut self, lesson: &Lesson, all_good: f64) {
        self.seconds.fade();
        self.seconds.add(lesson.seconds, 1.0);
        let relative_cost = lesson.seconds / (self.seconds.hits / self.seconds.tries).max(f64::MIN_POSITIVE);
        let mut faded = FxHashSet::default();
        for &(proposal, chance, fate) in &lesson.tried {
            if chance.unswept {
                self.unswept.add(f64::from(fate == Fate::Accepted), 1.0);
                continue;
            }
            // Second tries say little about a pass's untried edits.
            let weight = match self.edits.get(&proposal.key) {
                None => 1.0,
                Some(Belief::Doubted(_)) if fate == Fate::Accepted => 0.5,
                Some(_) => continue,
            };
            let [compiles, keeps, cost] = &mut self.passes[proposal.pass];
            if faded.insert(proposal.pass) {
                [&mut *compiles, &mut *keeps, &mut *cost].into_iter().for_each(Rate::fade);
                cost.add(relative_cost.clamp(0.2, 3.0), 1.0);
            }
            let fault = ((1.0 - chance.keeps) / (1.0 - all_good).max(1e-9)).min(1.0);
            match fate {
                Fate::Accepted => [compiles, keeps].into_iter().for_each(|rate| rate.add(weight, weight)),
                Fate::Blamed(_) => compiles.add(0.0, 1.0),
                Fate::Unclear | Fate::Pointless => compiles.add(0.0, fault),
                Fate::Lost => {
                    compiles.add(1.0, 1.0);
                    keeps.add(0.0, fault);
                }
                Fate::Untested => {}
            }
        }
    }
}
