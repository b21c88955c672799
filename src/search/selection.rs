//! Chooses the edits of the next job, so that it has the best expected gain for its cost.

use super::beliefs::Chance;
use super::footprint::Footprint;
use crate::lang::Edit;

/// Starting a compiler takes as long as compiling this many tokens.
const STARTUP_TOKENS: f64 = 4000.0;
/// The time that we need to parse and sweep a token, relative to the time that compiling it takes.
const OWN_COST: f64 = 0.15;
/// The share of a job's value that is left if one of its edits does not compile and is dropped.
const SURVIVES_BLAME: f64 = 0.7;
/// An edit joins a job only if the job survives it with at least this chance. A riskier edit would
/// take the other edits of every job down with it.
const LEAST_SURVIVAL: f64 = 0.35;
/// The share of an edit's worth that is left while another edit at the same place is being tested.
const CONTESTED: f64 = 0.3;
/// An edit counts as safe if its chance of success is above this.
const SAFE: f64 = 0.6;

/// An edit that could go into the next job.
pub struct Offer<'a> {
    pub pick: Pick,
    pub edit: &'a Edit,
    /// The number of tokens that the edit is expected to remove.
    pub gain: f64,
}

/// One edit of a job.
#[derive(Clone, Copy)]
pub struct Pick {
    /// The edit's index among the proposals for the unit.
    pub index: usize,
    pub chance: Chance,
}

/// Something with its expected gain for each unit of cost.
struct Rated<T> {
    worth: f64,
    item: T,
}

/// Returns the edits to test together on a unit of `size` tokens, or none if there is no offer.
/// `running` holds the edits of other jobs that are likely to succeed.
pub fn select(offers: &[Offer], running: &[&Edit], size: usize) -> Vec<Pick> {
    let size = size as f64;
    let mut contested = Footprint::default();
    for edit in running {
        contested.add(edit);
    }

    // The sort is stable, so ties go to the end of the file. Users stand there, and removing them
    // frees the declarations before them.
    let mut ranked: Vec<Rated<&Offer>> = Vec::with_capacity(offers.len());
    for offer in offers.iter().rev() {
        ranked.push(Rated { worth: worth_of(offer, &contested, size), item: offer });
    }
    ranked.sort_by(|left, right| right.worth.total_cmp(&left.worth));
    let Some((best, others)) = ranked.split_first() else { return Vec::new() };
    let around_best = job_around(best, &ranked, &contested, size);

    // Many safe edits together can be worth more than the best risky one, though none is alone.
    let is_safe = |chance: Chance| !chance.alone && chance.of_success() > SAFE;
    if let Some(best_safe) = others.iter().find(|offer| is_safe(offer.item.pick.chance)) {
        let around_safe = job_around(best_safe, &ranked, &contested, size);
        if around_safe.worth > around_best.worth {
            return around_safe.item;
        }
    }
    around_best.item
}

/// The `count` most promising edits among those that need a precheck.
pub fn select_for_precheck(offers: &[Offer], count: usize, size: usize) -> Vec<Pick> {
    let mut ranked = Vec::new();
    for offer in offers.iter().rev().filter(|offer| offer.pick.chance.needs_precheck) {
        ranked.push(Rated { worth: worth_of(offer, &Footprint::default(), size as f64), item: offer.pick });
    }
    ranked.sort_by(|left, right| right.worth.total_cmp(&left.worth));
    ranked.into_iter().take(count).map(|rated| rated.item).collect()
}

/// The expected gain of testing an edit alone, divided by the cost of that test.
fn worth_of(offer: &Offer, contested: &Footprint, size: f64) -> f64 {
    let chance = offer.pick.chance;
    let gain = offer.gain.min(size);
    let cost = chance.cost * (STARTUP_TOKENS + size * (1.0 + OWN_COST) - gain);
    let share = if contested.overlaps(offer.edit) { CONTESTED } else { 1.0 };
    share * chance.of_success() * gain / cost
}

/// Starts a job with `first`, and adds each further edit that raises the job's expected gain.
fn job_around(
    first: &Rated<&Offer>,
    ranked: &[Rated<&Offer>],
    contested: &Footprint,
    size: f64,
) -> Rated<Vec<Pick>> {
    let mut picks = vec![first.item.pick];
    let mut taken = contested.clone();
    taken.add(first.item.edit);
    let first_gain = first.item.gain * first.item.pick.chance.compiles;
    let mut gain = first_gain;
    // The chance that none of the added edits spoils the job.
    let mut survival = 1.0;

    let companions = if first.item.pick.chance.alone { &[] } else { ranked };
    for Rated { item: offer, .. } in companions {
        let chance = offer.pick.chance;
        let survives_offer = chance.keeps * (chance.compiles + (1.0 - chance.compiles) * SURVIVES_BLAME);
        let gain_with_offer = (gain + offer.gain * chance.compiles).min(size);
        let pays = survives_offer > LEAST_SURVIVAL && gain_with_offer * survives_offer > gain;
        if !chance.alone && pays && !taken.overlaps(offer.edit) {
            taken.add(offer.edit);
            picks.push(offer.pick);
            gain = gain_with_offer;
            survival *= survives_offer;
        }
    }
    Rated { worth: first.worth * survival * gain / first_gain.max(f64::MIN_POSITIVE), item: picks }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An edit that removes the token `at`, and always compiles.
    struct Removal {
        at: usize,
        keeps: f64,
        gain: f64,
    }

    fn selected(removals: &[Removal]) -> Vec<usize> {
        let edits: Vec<Edit> =
            removals.iter().map(|removal| Edit::removing(removal.at..removal.at + 1)).collect();
        let mut offers = Vec::new();
        for (index, removal) in removals.iter().enumerate() {
            let chance = Chance {
                compiles: 1.0,
                keeps: removal.keeps,
                cost: 1.0,
                alone: false,
                unswept: false,
                needs_precheck: false,
            };
            offers.push(Offer { pick: Pick { index, chance }, edit: &edits[index], gain: removal.gain });
        }
        select(&offers, &[], 100_000).iter().map(|pick| pick.index).collect()
    }

    #[test]
    fn joins_safe_edits_but_not_risky_or_overlapping_ones() {
        let removals = [
            Removal { at: 0, keeps: 0.99, gain: 30.0 },
            Removal { at: 1, keeps: 0.99, gain: 20.0 },
            Removal { at: 1, keeps: 0.99, gain: 10.0 },
            Removal { at: 2, keeps: 0.2, gain: 10.0 },
        ];
        assert_eq!(selected(&removals), [0, 1]);
    }

    #[test]
    fn many_safe_edits_beat_one_long_shot() {
        let mut removals = vec![Removal { at: 0, keeps: 0.02, gain: 20_000.0 }];
        removals.extend((1..200).map(|at| Removal { at, keeps: 0.999, gain: 50.0 }));
        assert!(!selected(&removals).contains(&0));
    }
}
