//! Triggers and workarounds for a link: another order of its inputs, or other options for all of its units.

use std::cell::Cell;

use anyhow::Result;
use rayon::prelude::*;
use tempfile::TempDir;

use super::inputs::{self, Item};
use super::project::Project;
use crate::bundle::Workaround;
use crate::driver::{Change, Command, Step};
use crate::intake::Provenance;
use crate::lang::Language;
use crate::oracle::{FailureId, Replay};
use crate::pipeline::diagnose::Diagnosis;
use crate::pipeline::reducer::Reducer;
use crate::pipeline::workarounds::{self, Trial};
use crate::text;

/// Each costs one link of the whole program.
const MAX_MOVES: usize = 4;

/// The options without which the reproducer builds.
pub fn triggers(project: &Project, reducer: &Reducer) -> Vec<Vec<String>> {
    let recipes = project.recipes();
    let mut options: Vec<_> = recipes
        .iter()
        .flat_map(|it| workarounds::optional(it).map(|option| (option, it.driver.name())))
        .collect();
    options.sort();
    options.dedup();
    options.retain(|(option, driver)| project.is_clean_with(&Change::dropping(option, driver), reducer));
    options.into_iter().map(|(option, _)| option.clone()).collect()
}

/// The user's link, with all of its inputs.
pub struct WholeLink<'a> {
    pub items: &'a [Item],
    pub provenance: &'a Provenance,
    pub diagnosis: &'a Diagnosis,
    pub pinned: &'a FailureId,
    pub reducer: &'a Reducer<'a>,
}

impl WholeLink<'_> {
    pub fn workarounds(&self, project: &Project, triggers: &[Vec<String>]) -> Vec<Workaround> {
        let mut found = Vec::from_iter(self.reordering(project));
        let Some(unit) = project.members.iter().find_map(|it| it.unit.as_ref()) else { return found };
        let command = &unit.origin.command;
        let changes = workarounds::candidates(command, &self.diagnosis.failure.tool, triggers, self.reducer);
        // Screening rebuilds every unit of the reproducer, so it is done only as far as needed,
        // and one build of the allowance is set aside for it.
        let builds_left = Cell::new(self.reducer.settings.workaround_builds.max(2) - 1);
        let works = |change: &&Change| {
            builds_left.get() > 0 && project.is_clean_with(change, self.reducer) && {
                builds_left.set(builds_left.get() - 1);
                self.builds_with(change).unwrap_or(false)
            }
        };
        let confirm = |wave: &[&Change]| wave.iter().map(works).collect();
        let mut trial = Trial { command, width: 1, builds_left: changes.len(), confirm: &confirm };
        found.extend(trial.confirmed(changes.iter().collect(), 1, &self.reducer.cancel));
        found
    }

    fn reordering(&self, project: &Project) -> Option<Workaround> {
        let words: Vec<String> =
            self.diagnosis.command.link_inputs().into_iter().map(|(word, _)| word).collect();
        let moves = project.members.iter().flat_map(|member| {
            let others: Vec<String> = words.iter().filter(|it| **it != member.word).cloned().collect();
            let name = match self.reducer.settings.anonymizes {
                true => format!("the input that {} stands for", member.name),
                false => text::file_name(&member.word).to_owned(),
            };
            let own = vec![member.word.clone()];
            [
                (format!("put {name} first"), [&own[..], &others].concat()),
                (format!("put {name} last"), [others, own].concat()),
            ]
        });
        let orders =
            moves.take(MAX_MOVES).chain([("reverse it".to_owned(), words.iter().rev().cloned().collect())]);
        let links = |order: &[String]| {
            // Each item goes to the place of the word that now stands where its own did.
            let moved = |item: &Item| {
                Some(Item {
                    word: words.get(order.iter().position(|it| *it == item.word)?)?.clone(),
                    ..item.clone()
                })
            };
            let items: Option<Vec<Item>> = self.items.iter().map(moved).collect();
            // With objects for its sources, a try is cheap.
            let command = &self.diagnosis.command;
            items.is_some_and(|items| {
                self.links(inputs::link_steps, command, &items)
                    && (command.sources().is_empty() || self.links(inputs::whole_steps, command, &items))
            })
        };
        let (how, _) = orders.filter(|(_, order)| *order != words).find(|(_, order)| links(order))?;
        Some(Workaround { change: format!("Change the link order: {how}"), ..Workaround::default() })
    }

    fn builds_with(&self, change: &Change) -> Result<bool> {
        let (scratch, cancel) = (&self.reducer.session.scratch, &self.reducer.cancel);
        let (folder, mut items, mut compiles) = (scratch.folder()?, self.items.to_vec(), Vec::new());
        let mut has_fortran = false;
        for (index, item) in items.iter_mut().enumerate() {
            if let inputs::Origin::Built(_) = item.origin
                && let Some((command, source)) = item.compile(self.provenance, self.diagnosis)?
                && change.applied_to(&command).words() != command.words()
            {
                has_fortran |= source.dialect.language() == Language::Fortran;
                item.object = folder.path().join(format!("{index}.o"));
                compiles.push((change.applied_to(&command), item.object.clone()));
            }
        }
        // A Fortran source needs the module files of those before it.
        let compile = |run: &[(Command, std::path::PathBuf)]| {
            let compile_in = |work: TempDir| {
                run.iter().all(|(command, object)| {
                    !cancel.is_set() && inputs::compile(command, object, work.path()).is_ok()
                })
            };
            scratch.folder().is_ok_and(compile_in)
        };
        let runs = compiles.par_chunks(if has_fortran { compiles.len().max(1) } else { 1 });
        Ok(self.reducer.workers.install(|| runs.all(compile))
            && self.links(inputs::whole_steps, &change.applied_to(&self.diagnosis.command), &items))
    }

    fn links(
        &self,
        steps: fn(&Command, &[Item], &TempDir) -> Vec<Step>,
        command: &Command,
        items: &[Item],
    ) -> bool {
        let session = self.reducer.session;
        session.scratch.folder().is_ok_and(|folder| {
            let steps = steps(command, items, &folder);
            Replay::of_steps(steps, self.pinned.clone(), &session.scratch, &session.ledger)
                .is_clean("", &self.reducer.cancel)
        })
    }
}
