//! Finds the options that trigger the failure, and changes of options that avoid it.
//!
//! The reproducer screens every change at the price of a query. Only the user's own build can confirm one.

use std::time::Duration;

use rayon::prelude::*;

use super::diagnose::Diagnosis;
use super::reducer::Reducer;
use super::setup::Setup;
use crate::bundle::Workaround;
use crate::driver::{Change, Command, Recipe};
use crate::lang::{Token, print};
use crate::oracle::{Oracle, Verdict};
use crate::process::{self, Cancel, Limits};

/// More would only make the choice harder.
const MAX_OFFERED: usize = 3;
const CONTROLS: usize = 2;
/// A build that fails early says little of how long one takes that gets through.
const LEAST_TIME: Duration = Duration::from_secs(30);

/// The options that may be triggers: the user chose them, and the source means the same without.
pub fn optional(recipe: &Recipe) -> impl Iterator<Item = &Vec<String>> {
    let is_ours = |it: &str| it == "-nostdinc" || it.contains("-path=");
    recipe.options.iter().filter(move |it| !recipe.is_essential(it) && !is_ours(&it[0]))
}

/// The options without which the reproducer compiles, but does not fail.
pub fn triggers(tokens: &[Token], setup: &Setup, reducer: &Reducer) -> Vec<Vec<String>> {
    let without = |option: &[String]| {
        let recipe = Change::dropping(option, setup.recipe.driver.name()).applied_to_recipe(&setup.recipe);
        Setup { recipe, ..setup.clone() }.raw(reducer.session)
    };
    let trials: Vec<_> = optional(&setup.recipe).map(|it| (it, without(it))).collect();
    let cancel = &reducer.cancel;
    let needed = trials.par_iter().filter(|(_, oracle)| matches!(oracle.test(tokens, cancel), Verdict::Lost));
    reducer.workers.install(|| needed.map(|(option, _)| (*option).clone()).collect())
}

/// For a failure on one source.
pub fn for_unit(
    tokens: &[Token],
    setup: &Setup,
    triggers: &[Vec<String>],
    original: &Diagnosis,
    reducer: &Reducer,
) -> Vec<Workaround> {
    let (Diagnosis { command, detector, .. }, Reducer { session, workers, .. }) = (original, reducer);
    let builds = reducer.settings.workaround_builds;
    let cancel = reducer.cancel.within((original.run.elapsed * builds).max(LEAST_TIME));
    let changes = candidates(command, &original.failure.tool, triggers, reducer);
    let changed = |recipe: Recipe| Setup { recipe, ..setup.clone() }.raw(session);
    let trials: Vec<_> = changes.iter().map(|it| changed(it.applied_to_recipe(&setup.recipe))).collect();
    let text = print(tokens, setup.recipe.raw.spelling).text;
    let helps: Vec<bool> =
        workers.install(|| trials.par_iter().map(|it| it.is_clean(&text, &cancel)).collect());
    let screened = |wanted: bool| changes.iter().zip(&helps).filter(move |it| *it.1 == wanted).map(|it| it.0);

    let scratch = &session.scratch;
    let repeats = setup.pinned.odds().repeats().max(original.odds.repeats());
    let is_clean = |change: &Change| {
        let limits = Limits { cancel: cancel.clone(), watchdog: detector.watchdog(), ..Limits::default() };
        let build = |folder: tempfile::TempDir| {
            process::watch(&change.applied_to(command).redirected(folder.path()), &limits)
        };
        scratch.folder().and_then(build).is_ok_and(|run| run.succeeded() && detector.read(&run).is_none())
    };
    let confirm = |wave: &[&Change]| {
        workers.install(|| wave.par_iter().map(|it| (0..repeats).all(|_| is_clean(it))).collect())
    };
    let mut trial = Trial {
        command,
        width: workers.current_num_threads(),
        builds_left: builds as usize / repeats,
        confirm: &confirm,
    };
    match trial.confirmed(screened(true).collect(), MAX_OFFERED, &cancel) {
        // The reproducer can be harder to cure than the code that it came from. But then a clean
        // build is the only evidence, so the unchanged one must first be seen to fail every time.
        none if none.is_empty() && trial.builds_left > CONTROLS => {
            trial.builds_left -= CONTROLS;
            let unchanged = Change::default();
            let is_steady = !workers.install(|| (0..CONTROLS).into_par_iter().any(|_| is_clean(&unchanged)));
            trial.confirmed(screened(false).filter(|_| is_steady).collect(), 1, &cancel)
        }
        found => found,
    }
}

/// The dropping of each trigger that the table does not drop, and the table's changes.
pub fn candidates(command: &Command, tool: &str, triggers: &[Vec<String>], reducer: &Reducer) -> Vec<Change> {
    let mut changes = Change::for_failure(command, tool, &reducer.session.scratch);
    for trigger in triggers {
        let change = Change::dropping(trigger, command.driver.name());
        let dropped = change.dropped_from(command);
        let is_listed = |it: &Change| it.dropped_from(command).windows(dropped.len()).any(|it| it == dropped);
        if !dropped.is_empty() && !changes.iter().any(is_listed) {
            changes.insert(0, change);
        }
    }
    changes
}

/// Tries changes on the user's build, `width` at a time.
pub struct Trial<'a> {
    pub command: &'a Command,
    pub width: usize,
    pub builds_left: usize,
    pub confirm: &'a dyn Fn(&[&Change]) -> Vec<bool>,
}

impl Trial<'_> {
    /// At most `wanted`, in their order, and one of each group.
    pub fn confirmed(
        &mut self,
        mut pending: Vec<&Change>,
        wanted: usize,
        cancel: &Cancel,
    ) -> Vec<Workaround> {
        let (order, mut found) = (pending.clone(), Vec::<&Change>::new());
        while !pending.is_empty() && found.len() < wanted && self.builds_left > 0 && !cancel.is_set() {
            let (mut groups, mut room) =
                (Vec::new(), self.width.min(self.builds_left).min(wanted - found.len()));
            let is_next = |change: &mut &Change| {
                let is_taken = room > 0 && !(change.group.is_some() && groups.contains(&change.group));
                groups.push(change.group.clone());
                room -= usize::from(is_taken);
                is_taken
            };
            let wave: Vec<&Change> = pending.extract_if(.., is_next).collect();
            self.builds_left -= wave.len();
            found.extend(
                wave.iter().zip((self.confirm)(&wave)).filter_map(|(change, works)| works.then_some(*change)),
            );
            pending
                .retain(|change| change.group.is_none() || found.iter().all(|it| it.group != change.group));
        }
        let offer = |change: &Change| Workaround {
            change: change.described(self.command),
            dropped: change.dropped_from(self.command),
            added: change.add.clone(),
            cost: change.cost.clone(),
        };
        order
            .into_iter()
            .filter(|it| found.iter().any(|other| std::ptr::eq(*it, *other)))
            .map(offer)
            .collect()
    }
}
