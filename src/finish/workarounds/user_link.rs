//! Tries changes on the user's whole link: another order of its inputs, or other options for all its sources.

use std::path::Path;

use anyhow::Result;
use rayon::ThreadPool;

use super::user_build::{Allowance, UserBuild};
use crate::bundle::{Checked, Workaround};
use crate::case::{SourceBuild, TestCase};
use crate::diagnose::{ObjectJob, in_module_order};
use crate::driver::{Change, Command, Step};
use crate::isolate::{LinkItem, ObjectSource, UserLink};
use crate::oracle::{Input, Oracles};
use crate::process::{Cancel, Scratch};
use crate::text;

/// At most this many moves of a single input are tried, because each costs a link of the whole program.
const MAX_MOVES: usize = 4;

pub struct WholeLink<'a> {
    pub link: &'a UserLink,
    /// The reduced case, which says which inputs matter.
    pub case: &'a TestCase,
    pub oracles: &'a Oracles<'a>,
    pub scratch: &'a Scratch,
    pub workers: &'a ThreadPool,
}

/// A new order for the words of the link command.
struct Order {
    description: String,
    words: Vec<String>,
}

impl UserBuild for WholeLink<'_> {
    fn command(&self) -> &Command {
        self.case.compiles().next().map_or(&self.link.command, |compile| &compile.origin.command)
    }

    /// One try rebuilds the project on all cores. Screening rebuilds the reproducer, which is counted as one try.
    fn allowance(&self, builds: usize, _workers: usize) -> Allowance {
        let tries = if self.case.compiles().next().is_some() { builds.max(2) - 1 } else { 0 };
        Allowance { tries, width: 1, wanted: 1, time: None, tries_unscreened: false }
    }

    fn run_with(&self, change: &Change, cancel: &Cancel) -> Result<Option<Checked>> {
        if !self.builds_with(change, cancel)? {
            return Ok(None);
        }
        Ok(Some(self.extent()))
    }
}

impl WholeLink<'_> {
    /// Looks for an order of the inputs in which the link gets through.
    pub fn reordering(&self, hides_names: bool, cancel: &Cancel) -> Option<Workaround> {
        let words: Vec<String> = self.link.command.link_inputs().into_iter().map(|(word, _)| word).collect();
        let mut orders = self.orders(&words, hides_names).into_iter().filter(|order| order.words != words);
        let order = orders.find(|order| self.links_in_order(&words, &order.words, cancel))?;
        Some(Workaround {
            change: format!("Change the link order: {}", order.description),
            checked: Some(self.extent()),
            ..Workaround::default()
        })
    }

    /// How much of the build a clean run of the link command stands for. A device link is followed by another link.
    fn extent(&self) -> Checked {
        if self.link.command.makes_program() { Checked::Link } else { Checked::Command }
    }

    /// Moves each input that the failure needs to the start and to the end, and last of all reverses the link.
    fn orders(&self, words: &[String], hides_names: bool) -> Vec<Order> {
        let mut orders = Vec::new();
        for input in self.case.link().map_or(&[][..], |link| &link.inputs) {
            let name = if hides_names {
                format!("the input that {} stands for", input.object_name)
            } else {
                text::file_name(&input.word).to_owned()
            };
            let moved = std::slice::from_ref(&input.word);
            let others: Vec<String> = words.iter().filter(|word| **word != input.word).cloned().collect();
            orders.push(Order { description: format!("put {name} first"), words: [moved, &others].concat() });
            orders.push(Order { description: format!("put {name} last"), words: [&others, moved].concat() });
        }
        orders.truncate(MAX_MOVES);
        orders.push(Order {
            description: "reverse it".to_owned(),
            words: words.iter().rev().cloned().collect(),
        });
        orders
    }

    fn links_in_order(&self, old_order: &[String], new_order: &[String], cancel: &Cancel) -> bool {
        // An item moves by taking the word that stands at its new position in the user's command.
        let mut items = self.link.items.clone();
        for item in &mut items {
            let position = new_order.iter().position(|word| *word == item.word);
            let Some(word) = position.and_then(|position| old_order.get(position)) else { return false };
            item.word.clone_from(word);
        }
        // The try with objects in place of the command's own sources is cheap, so it comes first.
        let command = &self.link.command;
        self.is_clean(|folder| UserLink::steps_with_objects(command, &items, folder), cancel)
            && (command.sources().is_empty()
                || self.is_clean(|folder| UserLink::steps_with_sources(command, &items, folder), cancel))
    }

    /// Compiles again each object whose command the change alters, and then links.
    fn builds_with(&self, change: &Change, cancel: &Cancel) -> Result<bool> {
        let objects = self.scratch.folder()?;
        let mut items: Vec<LinkItem> = self.link.items.clone();
        let mut jobs = Vec::new();
        for (index, item) in items.iter_mut().enumerate() {
            let ObjectSource::Built(_) = item.source else { continue };
            let Some(build) = self.link.build_of(item)? else { continue };
            let command = change.applied_to(&build.command);
            if command.words() != build.command.words() {
                item.object = objects.path().join(format!("{index}.o"));
                jobs.push(ObjectJob {
                    build: SourceBuild { command, ..build },
                    object: Some(item.object.clone()),
                });
            }
        }
        let jobs = in_module_order(&jobs, &self.link.provenance);
        self.workers.install(|| ObjectJob::run_all(&jobs, self.scratch, cancel))?;
        let command = change.applied_to(&self.link.command);
        Ok(self.is_clean(|folder| UserLink::steps_with_sources(&command, &items, folder), cancel))
    }

    fn is_clean(&self, steps_in: impl Fn(&Path) -> Vec<Step>, cancel: &Cancel) -> bool {
        let Ok(folder) = self.scratch.folder() else { return false };
        self.oracles.of_tools(self.case, Input::nothing(), steps_in(folder.path())).is_clean("", cancel)
    }
}
