//! Chooses the changes that may avoid the failure, and has the user's build confirm them.

use anyhow::Result;

use super::cmake::cmake_change;
use super::patch::{Patch, PatchSearch};
use super::trial::{Outcome, Screens, Trial};
use super::triggers::quickest_form;
use super::user_build::{Allowance, UserBuild};
use super::user_compile::UserCompile;
use super::user_link::WholeLink;
use crate::bundle::{UnhelpfulChange, Workaround};
use crate::case::{SourceBuild, TestCase};
use crate::context::Context;
use crate::diagnose::{Diagnosis, FailingBuild};
use crate::driver::{Change, Command};
use crate::isolate::UserLink;
use crate::process::Cancel;
use crate::text;

pub struct WorkaroundSearch<'a> {
    /// The reduced case.
    pub case: &'a TestCase,
    pub triggers: &'a [Vec<String>],
    /// How often the user's build may be run.
    pub builds: usize,
    /// Whether the workarounds must not name the user's files.
    pub hides_names: bool,
    pub context: &'a Context<'a>,
}

/// What a search has found out.
#[derive(Default)]
pub struct Found {
    pub workarounds: Vec<Workaround>,
    pub did_not_help: Vec<UnhelpfulChange>,
    pub patch: Option<Patch>,
}

impl WorkaroundSearch<'_> {
    /// `original` is the user's build as it is now. `user_link` is its link, if that has been taken apart already.
    pub fn confirmed_on(&self, original: &Diagnosis, user_link: Option<&UserLink>) -> Result<Found> {
        match &original.build {
            FailingBuild::Compile(build) => Ok(self.for_compile(build, original)),
            FailingBuild::Link(build) => match user_link {
                Some(link) => Ok(self.for_link(link)),
                None => Ok(self.for_link(&UserLink::take_apart(build, self.context)?)),
            },
            FailingBuild::Script(_) => Ok(Found::default()),
        }
    }

    fn for_compile(&self, build: &SourceBuild, diagnosis: &Diagnosis) -> Found {
        let Context { session, oracles, workers, .. } = self.context;
        let repeats = oracles.history.odds().repeats().max(diagnosis.odds.repeats());
        let compile = UserCompile { command: &build.command, diagnosis, repeats, scratch: &session.scratch };
        let mut allowance = compile.allowance(self.builds, workers.current_num_threads());
        let patch = self.patch(build, compile, &mut allowance);
        let named_build = if self.hides_names { None } else { Some(build) };
        Found { patch, ..self.changes_of_options(&compile, allowance, named_build) }
    }

    fn for_link(&self, link: &UserLink) -> Found {
        let Context { session, oracles, workers, cancel, .. } = self.context;
        let whole = WholeLink { link, case: self.case, oracles, scratch: &session.scratch, workers };
        let reordering = whole.reordering(self.hides_names, cancel);
        let allowance = whole.allowance(self.builds, workers.current_num_threads());
        let mut found = self.changes_of_options(&whole, allowance, None);
        found.workarounds.splice(..0, reordering);
        found
    }

    /// Looks for a change to the source. It may use up half of the builds, and leaves the rest in `allowance`.
    fn patch(&self, build: &SourceBuild, compile: UserCompile, allowance: &mut Allowance) -> Option<Patch> {
        // A patch is made of the user's code, and the folder of an anonymized bundle must be safe to hand on.
        if self.hides_names {
            return None;
        }
        let slice = self.slice()?;
        let cancel = &self.within(allowance);
        let search =
            PatchSearch { case: self.case, slice: &slice, build, compile, context: self.context, cancel };
        let mut tries = allowance.tries / 2;
        allowance.tries -= tries;
        let found = search.run(&mut tries);
        allowance.tries += tries;
        found.unwrap_or_else(|error| {
            tracing::debug!("no patch can be tried: {error:#}");
            None
        })
    }

    /// `named_build` is the one compile that the changes are for, if the report may name its source.
    fn changes_of_options(
        &self,
        build: &dyn UserBuild,
        allowance: Allowance,
        named_build: Option<&SourceBuild>,
    ) -> Found {
        let Context { oracles, workers, .. } = self.context;
        let command = build.command();
        let changes = &self.candidates(command);
        let cancel = &self.within(&allowance);
        let cures = |case: &TestCase, change: &Change| oracles.is_clean(&case.with_change(change), cancel);
        let reproducer = quickest_form(self.case);
        let slice = self.slice();
        let screens = Screens {
            cures_reproducer: &|change| cures(&reproducer, change),
            cures_slice: &|change| slice.as_ref().map(|slice| cures(slice, change)),
        };
        let outcomes = Trial { build, changes, screens, allowance, workers, cancel }.run();

        let mut found = Found::default();
        for (change, outcome) in changes.iter().zip(outcomes) {
            let described = change.described(command);
            tracing::debug!("the outcome of '{described}' is {outcome:?}");
            match outcome {
                Outcome::Works(checked) => found.workarounds.push(Workaround {
                    change: described,
                    dropped: change.dropped_from(command),
                    added: change.add.clone(),
                    cost: change.cost.clone(),
                    checked: Some(checked),
                    file: named_build.map(|build| text::file_name(&build.source.name).to_owned()),
                    cmake: named_build.and_then(|build| cmake_change(build, change)),
                }),
                Outcome::FailsReproducer | Outcome::FailsBuild => {
                    let on_build = outcome == Outcome::FailsBuild;
                    found.did_not_help.push(UnhelpfulChange { change: described, on_build });
                }
                Outcome::Unknown => {}
            }
        }
        found
    }

    /// If the reproducer needs a poisoned heap, the slice gets one too, or any change could cure it by luck.
    fn slice(&self) -> Option<TestCase> {
        let slice = self.context.session.slice.borrow().clone()?;
        let is_poisoned = self.case.recipes().iter().any(|recipe| recipe.poisons_heap());
        Some(if is_poisoned { slice.with_poisoned_heap() } else { TestCase::clone(&slice) })
    }

    fn within(&self, allowance: &Allowance) -> Cancel {
        let cancel = &self.context.cancel;
        allowance.time.map_or(cancel.clone(), |time| cancel.within(time))
    }

    /// The changes of the table of workarounds. Before them comes the dropping of each trigger, unless the
    /// table drops that already.
    fn candidates(&self, command: &Command) -> Vec<Change> {
        let tool = &self.context.diagnosis.failure.tool;
        let mut changes = Change::for_failure(command, tool, &self.context.session.scratch);
        for trigger in self.triggers {
            let change = Change::dropping(trigger, command.driver.name());
            let dropped = change.dropped_from(command);
            if dropped.is_empty() {
                continue;
            }
            let drops_it_too = |listed: &Change| {
                listed.dropped_from(command).windows(dropped.len()).any(|words| words == dropped)
            };
            if !changes.iter().any(drops_it_too) {
                changes.insert(0, change);
            }
        }
        changes
    }
}
