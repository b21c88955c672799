//! Puts together the job with the best expected gain for its cost.

use std::collections::BTreeMap;

use super::beliefs::Chance;
use crate::lang::Edit;

/// The tokens that take a compiler as long as starting it does.
const STARTUP_TOKENS: f64 = 4000.0;
/// Parsing and sweeping a token here, against compiling it.
const OWN_COST: f64 = 0.15;
/// The share of a job's value that survives one edit that does not compile.
const SURVIVES_BLAME: f64 = 0.7;
/// A longer shot is tried alone, or it would take every job's other edits down with it.
const LEAST_SURVIVAL: f64 = 0.35;
/// What is left of an edit's worth while another at the same place is being tested.
const CONTESTED: f64 = 0.3;

pub struct Offer<'a> {
    pub index: usize,
    pub edit: &'a Edit,
    pub chance: Chance,
    pub gain: f64,
}

/// Returns the indices and chances of the edits to test together; none if there is no offer.
pub fn select(mut offers: Vec<Offer>, in_flight: &[&Edit], size: usize) -> Vec<(usize, Chance)> {
    let mut contested = Footprint::default();
    in_flight.iter().for_each(|edit| contested.add(edit));
    let size = size as f64;
    let cost =
        |chance: Chance, gain: f64| chance.cost * (STARTUP_TOKENS + size * (1.0 + OWN_COST) - gain.min(size));
    let worth = |offer: &Offer| {
        let share = if contested.overlaps(offer.edit) { CONTESTED } else { 1.0 };
        share * offer.chance.compiles * offer.chance.keeps * offer.gain.min(size)
            / cost(offer.chance, offer.gain)
    };
    // Ties go to the end of the file, where the users of earlier declarations are.
    offers.reverse();
    let mut ranked: Vec<(f64, Offer)> = offers.into_iter().map(|offer| (worth(&offer), offer)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    // Each further edit must raise the job's expected gain.
    let gather = |(lead_worth, lead): &(f64, Offer)| {
        let mut taken = contested.clone();
        taken.add(lead.edit);
        let mut picks = vec![(lead.index, lead.chance)];
        let first_gain = lead.gain * lead.chance.compiles;
        let (mut gain, mut survival) = (first_gain, 1.0);
        for (_, next) in ranked.iter().filter(|(_, next)| !lead.chance.alone && !next.chance.alone) {
            let survives =
                next.chance.keeps * (next.chance.compiles + (1.0 - next.chance.compiles) * SURVIVES_BLAME);
            let with_it = (gain + next.gain * next.chance.compiles).min(size);
            if survives > LEAST_SURVIVAL && with_it * survives > gain && !taken.overlaps(next.edit) {
                taken.add(next.edit);
                picks.push((next.index, next.chance));
                (gain, survival) = (with_it, survival * survives);
            }
        }
        (lead_worth * survival * gain / first_gain.max(f64::MIN_POSITIVE), picks)
    };
    // Many safe edits can be worth more than the best long shot, though none of them is.
    let safest =
        ranked.iter().skip(1).find(|(_, it)| !it.chance.alone && it.chance.compiles * it.chance.keeps > 0.6);
    let jobs = safest.into_iter().chain(ranked.first()).map(gather);
    jobs.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, picks)| picks).unwrap_or_default()
}

/// The tokens that some edits take up, as disjoint spans by their start.
#[derive(Clone, Default)]
struct Footprint(BTreeMap<usize, usize>);

impl Footprint {
    fn overlaps(&self, edit: &Edit) -> bool {
        spans(edit)
            .any(|(start, end)| self.0.range(..end).next_back().is_some_and(|(_, &taken)| taken > start))
    }

    fn add(&mut self, edit: &Edit) {
        for (mut start, mut end) in spans(edit) {
            while let Some((&from, &to)) = self.0.range(..end).next_back().filter(|(_, to)| **to > start) {
                self.0.remove(&from);
                (start, end) = (start.min(from), end.max(to));
            }
            self.0.insert(start, end);
        }
    }
}

fn spans(edit: &Edit) -> impl Iterator<Item = (usize, usize)> + '_ {
    edit.splices().iter().map(|splice| (splice.span.start, splice.span.end.max(splice.span.start + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each offer is a place, a chance to keep the failure, and a gain.
    fn selected(offers: &[(usize, f64, f64)]) -> Vec<usize> {
        let edits: Vec<_> = offers.iter().map(|&(at, ..)| Edit::removing(at..at + 1)).collect();
        let offer = |(index, &(_, keeps, gain)): (usize, &(usize, f64, f64))| {
            let chance = Chance { compiles: 1.0, keeps, cost: 1.0, alone: false, unswept: false };
            Offer { index, edit: &edits[index], chance, gain }
        };
        let picks = select(offers.iter().enumerate().map(offer).collect(), &[], 100_000);
        picks.into_iter().map(|(index, _)| index).collect()
    }

    #[test]
    fn joins_safe_edits_but_not_risky_or_overlapping_ones() {
        assert_eq!(selected(&[(0, 0.99, 30.0), (1, 0.99, 20.0), (1, 0.99, 10.0), (2, 0.2, 10.0)]), [0, 1]);
    }

    #[test]
    fn many_safe_edits_beat_one_long_shot() {
        let safe = (1..200).map(|at| (at, 0.999, 50.0));
        assert!(!selected(&[(0, 0.02, 20_000.0)].into_iter().chain(safe).collect::<Vec<_>>()).contains(&0));
    }
}
