//! Chooses the changes that may avoid the failure, and has the user's build confirm them.

use anyhow::Result;

use super::trial::{Confirmed, Trial};
use super::triggers::quickest_form;
use super::user_build::UserBuild;
use super::user_compile::UserCompile;
use super::user_link::WholeLink;
use crate::bundle::Workaround;
use crate::case::TestCase;
use crate::context::Context;
use crate::diagnose::{Diagnosis, FailingBuild};
use crate::driver::{Change, Command};
use crate::isolate::UserLink;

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

impl WorkaroundSearch<'_> {
    /// `original` is the user's build as it is now. `user_link` is its link, if that has been taken apart already.
    pub fn confirmed_on(
        &self,
        original: &Diagnosis,
        user_link: Option<&UserLink>,
    ) -> Result<Vec<Workaround>> {
        let Context { oracles, workers, cancel, .. } = self.context;
        let scratch = &self.context.session.scratch;
        match &original.build {
            FailingBuild::Compile(build) => {
                let repeats = oracles.history.odds().repeats().max(original.odds.repeats());
                Ok(self.changes_of_options(&UserCompile {
                    command: &build.command,
                    diagnosis: original,
                    repeats,
                    scratch,
                }))
            }
            FailingBuild::Link(build) => {
                let taken_apart;
                let link = match user_link {
                    Some(link) => link,
                    None => {
                        taken_apart = UserLink::take_apart(build, self.context)?;
                        &taken_apart
                    }
                };
                let whole = WholeLink { link, case: self.case, oracles, scratch, workers };
                let mut found = Vec::from_iter(whole.reordering(self.hides_names, cancel));
                found.extend(self.changes_of_options(&whole));
                Ok(found)
            }
            FailingBuild::Script(_) => Ok(Vec::new()),
        }
    }

    fn changes_of_options(&self, build: &dyn UserBuild) -> Vec<Workaround> {
        let Context { oracles, workers, .. } = self.context;
        let command = build.command();
        let changes = self.candidates(command);
        let allowance = build.allowance(self.builds, workers.current_num_threads());
        let cancel =
            &allowance.time.map_or(self.context.cancel.clone(), |time| self.context.cancel.within(time));
        let reproducer = quickest_form(self.case);
        let cures_reproducer = |change: &Change| {
            let is_clean = oracles.is_clean(&reproducer.with_change(change), cancel);
            if !is_clean {
                tracing::debug!("'{}' does not cure the reproducer", change.described(command));
            }
            is_clean
        };
        let confirmed =
            Trial { build, changes: &changes, allowance, workers, cancel }.confirmed(&cures_reproducer);
        let offer = |Confirmed { index, checked }| {
            let change = &changes[index];
            Workaround {
                change: change.described(command),
                dropped: change.dropped_from(command),
                added: change.add.clone(),
                cost: change.cost.clone(),
                checked: Some(checked),
            }
        };
        confirmed.into_iter().map(offer).collect()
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
