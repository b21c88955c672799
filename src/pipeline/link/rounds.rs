//! Reduces each source of a link in turn, with the others held as objects, until none gets smaller.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use ustr::UstrSet;

use super::members::{Compiled, Member};
use super::minimise::minimise;
use super::modules;
use super::project::Project;

use super::saved::SavedProject;
use crate::bundle::Completion;
use crate::lang::{Token, Unit, Zone};
use crate::pipeline::diagnose::{Diagnosis, SourceBuild};
use crate::pipeline::reducer::Reducer;
use crate::pipeline::state::{Best, Stage};
use crate::pipeline::unit_reduction::{Gain, Reduced, UnitReduction};
use crate::process::interruption;

/// A unit can lose a definition only after another has lost its use, and so on.
const MAX_ROUNDS: usize = 4;

pub struct Rounds<'a> {
    pub project: Project,
    pub diagnosis: &'a Diagnosis,
    pub reducer: &'a Reducer<'a>,
}

impl Rounds<'_> {
    pub fn run(&mut self) -> Result<()> {
        self.drop_members();
        for _ in 0..MAX_ROUNDS {
            let names: Vec<String> = self.project.members.iter().map(|it| it.name.clone()).collect();
            for name in names {
                // The units that use a module were compiled against it as it is.
                let is_due = |it: &Member| {
                    it.name == name
                        && it.unit.as_ref().is_some_and(|unit| !unit.is_settled)
                        && !modules::is_needed(it, &self.project.members)
                };
                let Some(index) =
                    self.project.members.iter().position(is_due).filter(|_| !self.reducer.cancel.is_set())
                else {
                    continue;
                };
                if !self.copy_another(index)? {
                    self.reduce_unit(index)?;
                }
                self.drop_members();
            }
        }
        self.merge_neighbours()?;
        self.trim_link();
        Ok(())
    }

    fn reduce_unit(&mut self, index: usize) -> Result<()> {
        let (project, reducer) = (&self.project, self.reducer);
        let Some(unit) = project.members[index].unit.clone() else { return Ok(()) };
        reducer.session.progress.note(&format!("reducing {}", unit.origin.source.name));
        let last_gain = RefCell::new(None);
        let save = |gain: &Gain| {
            if !matches!(gain.stage, Stage::Loaded(_)) {
                let mut partial = project.clone();
                partial.members[index].unit = Some(Compiled {
                    tokens: gain.tokens.to_vec(),
                    setup: project.detached(gain.setup.clone(), &project.members[index]),
                    reserved: Some(Arc::new(gain.reserved.clone())),
                    is_raw: true,
                    ..unit.clone()
                });
                save(&partial, reducer);
                last_gain.replace(Some(partial));
            }
        };
        let reduction = UnitReduction {
            reducer,
            subject: SourceBuild {
                command: &unit.origin.command,
                source: &unit.origin.source,
                diagnosis: self.diagnosis,
            },
            approaches: &unit.origin.approaches,
            adapt: &|setup| project.attached(setup, index),
            save: &save,
        };
        let reduced = match &unit.reserved {
            Some(reserved) => {
                let setup = &project.attached(unit.setup.clone(), index);
                reduction.again(
                    &Gain { tokens: &unit.tokens, setup, reserved, stage: Stage::Searching },
                    unit.is_raw,
                )
            }
            None => reduction.by_any_approach(),
        };
        let reduced = if interruption().is_some() { None } else { reduced? };
        let is_settled = !reducer.cancel.is_set();
        self.project.members[index].unit.iter_mut().for_each(|it| it.is_settled = is_settled);
        let is_taken = match reduced {
            Some(Reduced { tokens, setup, is_raw, reserved, .. }) => self.replace(
                index,
                Compiled { tokens, setup, is_raw, reserved: Some(reserved), is_settled, ..unit },
            )?,
            None => false,
        };
        // After an interrupt nothing can be compiled, so the last gain is taken as it was tested.
        if let Some(partial) = last_gain.take().filter(|_| !is_taken && interruption().is_some()) {
            self.project = partial;
        }
        Ok(())
    }

    /// Units that add up to a limit are often alike, so one that is reduced may do for one that is not.
    fn copy_another(&mut self, index: usize) -> Result<bool> {
        let Some(own) = self.project.members[index].unit.clone().filter(|it| it.reserved.is_none()) else {
            return Ok(false);
        };
        let mut patterns: Vec<Compiled> = self
            .project
            .members
            .iter()
            .filter_map(|it| it.unit.clone())
            .filter(|it| it.reserved.is_some())
            .collect();
        patterns.sort_by_key(|it| it.tokens.len());
        for pattern in patterns.into_iter().take(2) {
            let tokens = renamed(&pattern, index + 1);
            if self.replace(
                index,
                Compiled { tokens, origin: Arc::clone(&own.origin), is_settled: false, ..pattern },
            )? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes the unit if the link still fails with it. The others may then have more to give.
    fn replace(&mut self, index: usize, mut unit: Compiled) -> Result<bool> {
        let (project, old) = (&self.project, &self.project.members[index]);
        let defined = old.definitions(&project.pinned.failure);
        unit.setup = project.detached(unit.setup, old);
        let Some(member) = old.with_unit(unit, self.reducer.session)? else { return Ok(false) };
        let is_smaller =
            member.size() < old.size() || old.unit.as_ref().is_some_and(|it| it.reserved.is_none());
        let keeps_definition = defined.is_none_or(|it| it.are_kept_in(&member.file().text));
        let mut members = project.members.clone();
        members[index] = member;
        if !keeps_definition || !(project.checker(self.reducer))(&members, &project.link) {
            return Ok(false);
        }
        let others = members.iter_mut().enumerate().filter(|(other, _)| *other != index && is_smaller);
        others.flat_map(|(_, it)| &mut it.unit).for_each(|it| it.is_settled = false);
        self.project.members = members;
        self.save();
        Ok(true)
    }

    fn drop_members(&mut self) {
        let (project, Reducer { workers, cancel, .. }) = (&self.project, self.reducer);
        let (check, link) = (project.checker(self.reducer), &project.link);
        let definers: Vec<&String> = project
            .members
            .iter()
            .filter(|it| it.definitions(&project.pinned.failure).is_some())
            .map(|it| &it.name)
            .collect();
        let shows = |kept: &[Member]| {
            let needed = project.members.iter().filter(|it| modules::is_needed(it, kept)).map(|it| &it.name);
            needed.chain(definers.iter().copied()).all(|name| kept.iter().any(|it| it.name == *name))
                && check(kept, link)
        };
        self.project.members = minimise(project.members.clone(), shows, workers, cancel);
        self.save();
    }

    fn merge_neighbours(&mut self) -> Result<()> {
        for second in (1..self.project.members.len()).rev().filter(|_| !self.reducer.cancel.is_set()) {
            let [first, other] =
                [second - 1, second].map(|it| self.project.members[it].unit.clone().filter(|it| !it.is_raw));
            let (Some(mut merged), Some(other)) = (first, other) else { continue };
            let members = &self.project.members;
            if members[second - 1..=second]
                .iter()
                .any(|own| members.iter().any(|it| modules::needs(own, it) || modules::needs(it, own)))
            {
                continue;
            }
            let own = other.tokens.iter().filter(|it| it.zone != Zone::Prelude).enumerate();
            merged.tokens.extend(own.map(|(at, it)| Token { starts_line: it.starts_line || at == 0, ..*it }));
            let mut members = self.project.members.clone();
            members.remove(second);
            let Some(member) = members[second - 1].with_unit(merged, self.reducer.session)? else { continue };
            members[second - 1] = member;
            if (self.project.checker(self.reducer))(&members, &self.project.link) {
                self.project.members = members;
            }
        }
        Ok(())
    }

    fn trim_link(&mut self) {
        let (project, Reducer { workers, cancel, .. }) = (&self.project, self.reducer);
        let (check, link, members) = (project.checker(self.reducer), &project.link, &project.members);
        let with = |options: &[Vec<String>]| {
            let mut trimmed = link.clone();
            trimmed.options.retain(|it| options.contains(it) || link.is_essential(it));
            trimmed
        };
        let optional = link.options.iter().filter(|it| !link.is_essential(it)).cloned().collect();
        self.project.link =
            with(&minimise(optional, |options| check(members, &with(options)), workers, cancel));
    }

    fn save(&self) {
        self.reducer.session.progress.size(self.project.size());
        save(&self.project, self.reducer);
    }
}

fn save(project: &Project, reducer: &Reducer) {
    reducer
        .packager
        .checkpoint(SavedProject::new(project, reducer.session).map(|it| Best::Link(Box::new(it))));
    reducer.packager.save_progress(project.size(), |it| project.bundle(it, Completion::Partial));
}

/// With its global names numbered, so that they do not clash with those of the unit that it copies.
fn renamed(pattern: &Compiled, number: usize) -> Vec<Token> {
    let unit = Unit::new(pattern.tokens.clone(), pattern.origin.source.dialect.language());
    let global =
        unit.outline.declarations.iter().filter(|it| !it.is_scope() && !unit.is_prelude(it.span.start));
    let defined = global.filter(|it| {
        unit.parent(it).is_none_or(|parent| parent.is_scope())
            && (it.body.is_some() || it.parameters.is_none())
    });
    let names: UstrSet =
        defined.flat_map(|it| it.names()).filter(|&at| unit.is_name(at)).map(|at| unit.text(at)).collect();
    let rename = |token: &Token| match token.zone != Zone::Prelude && names.contains(&token.text) {
        true => token
            .with_text(&format!("{}{number}", token.text.trim_end_matches(|it: char| it.is_ascii_digit()))),
        false => *token,
    };
    pattern.tokens.iter().map(rename).collect()
}
