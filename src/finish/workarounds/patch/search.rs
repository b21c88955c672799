//! Chooses which changes to try, screens them on the slice, and has the user's command confirm one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::diff::patch_text;
use super::files::changed_files;
use super::idea::{Idea, Remedy, applied};
use super::mirror::mirrored;
use super::project::Project;
use super::proposals::ideas_in;
use crate::bundle::SourcePatch;
use crate::case::{SourceBuild, TestCase};
use crate::context::Context;
use crate::driver::{Change, Vendor};
use crate::finish::trigger::{SourceMap, Suspect, lines_of_chain, suspects};
use crate::finish::workarounds::user_build::UserBuild;
use crate::finish::workarounds::user_compile::UserCompile;
use crate::lang::cpp::Form;
use crate::lang::{Language, Place, print};
use crate::minimise::{first_in_order, minimise};
use crate::process::Cancel;
use crate::text;

/// Of each remedy, this many places are tried one by one.
const MAX_SINGLE_PLACES: usize = 3;
/// No more places than this are changed at once. A longer patch is no small workaround.
const MAX_PLACES_AT_ONCE: usize = 16;
/// Of each remedy, this many places are looked up in the user's files. One that comes out of a macro is not there.
const MAX_PLACES_LOOKED_UP: usize = 48;

pub struct PatchSearch<'a> {
    /// The reduced case.
    pub case: &'a TestCase,
    pub slice: &'a TestCase,
    pub build: &'a SourceBuild,
    /// Runs the user's command.
    pub compile: UserCompile<'a>,
    pub context: &'a Context<'a>,
    pub cancel: &'a Cancel,
}

/// A patch with which the user's unchanged command builds.
pub struct Patch {
    pub described: SourcePatch,
    pub text: String,
}

/// The files of the slice that a patch may change, by the names that the preprocessor gave them.
type ProjectFiles = FxHashMap<Ustr, PathBuf>;

impl PatchSearch<'_> {
    /// Takes one from `tries` for each patch that it tries on the user's build.
    pub fn run(&self, tries: &mut usize) -> Result<Option<Patch>> {
        let Context { session, oracles, workers, .. } = self.context;
        let Some((id, source)) = self.slice.sources().next() else { return Ok(None) };
        let Some(project) = Project::of(self.build) else { return Ok(None) };
        if *tries == 0 || source.unit.language != Language::Cpp {
            return Ok(None);
        }
        // A source that was captured from a running program is only a copy, and no file of the user's.
        if self.build.path().canonicalize()?.starts_with(session.scratch.path().canonicalize()?) {
            return Ok(None);
        }
        let map = SourceMap::new(&source.unit, &session.origins.borrow());
        let suspects = suspects(self.case, &session.origins.borrow(), Some(&map));
        let files = self.project_files(&map, &project);
        let ideas = self.ideas(&map, &files);
        let command = &self.build.command;
        let can_be_written = |idea: &Idea| changed_files(&[idea], &map, command).is_some();
        let candidates = candidates(&ideas, &relevance_by_line(&suspects, &map), &map, &can_be_written);

        let oracle = oracles.fast(self.slice, id)?;
        let cures_slice = |ideas: &[&Idea], cancel: &Cancel| {
            if ideas.is_empty() {
                return false;
            }
            let is_cured =
                oracle.is_clean(&print(&applied(ideas, map.unit), oracle.input.spelling).text, cancel);
            tracing::debug!("the patch '{}' cures the slice: {is_cured}", summary(ideas, &map));
            is_cured
        };
        let mut remaining: Vec<(usize, Vec<&Idea>)> = candidates.into_iter().enumerate().collect();
        let mut refuted = Vec::new();
        while *tries > 0 {
            let screen = |(number, ideas): &(usize, Vec<&Idea>), cancel: &Cancel| {
                if cures_slice(ideas, cancel) { Some(*number) } else { None }
            };
            let Some(cure) = first_in_order(&remaining, screen, workers, self.cancel) else { break };
            remaining.retain(|(number, _)| *number >= cure);
            let (_, all) = remaining.remove(0);
            let needed = minimise(all.clone(), |fewer| cures_slice(fewer, self.cancel), workers, self.cancel);
            // If what cures the slice was not enough for the whole file, the other places may matter there.
            let chosen = if refuted.contains(&needed) { all } else { needed };
            *tries -= 1;
            if let Some(patch) = self.confirmed(&chosen, &map, &files, &project)? {
                return Ok(Some(patch));
            }
            tracing::debug!("the patch '{}' does not get the user's build through", summary(&chosen, &map));
            refuted.push(chosen);
        }
        Ok(None)
    }

    fn project_files(&self, map: &SourceMap, project: &Project) -> ProjectFiles {
        let mut seen = BTreeSet::new();
        let mut files = ProjectFiles::default();
        for at in 0..map.unit.len() {
            if let Some((name, _)) = map.place_at(at)
                && seen.insert(name)
                && let Ok(path) = self.build.command.path_of(&name).canonicalize()
                && project.may_change(&path, map.is_own(at))
            {
                files.insert(name, path);
            }
        }
        files
    }

    fn ideas(&self, map: &SourceMap, files: &ProjectFiles) -> Vec<Idea> {
        let knows_optnone = self.build.command.driver.traits().vendor == Some(Vendor::Llvm);
        let mut ideas = Vec::new();
        for function in &map.unit.outline.declarations {
            let place = function.name.and_then(|name| map.place_at(name));
            let is_in_project = place.is_some_and(|(file, _)| files.contains_key(&file));
            if function.form == Form::Function && function.body.is_some() && is_in_project {
                ideas.extend(ideas_in(function, map, knows_optnone));
            }
        }
        ideas
    }

    /// Runs the user's command on a mirror of their tree that has these changes.
    fn confirmed(
        &self,
        ideas: &[&Idea],
        map: &SourceMap,
        files: &ProjectFiles,
        project: &Project,
    ) -> Result<Option<Patch>> {
        let Some(changed) = changed_files(ideas, map, &self.build.command) else { return Ok(None) };
        let top = self.context.session.scratch.folder()?;
        let mut project_files = Vec::from_iter(files.values().cloned());
        project_files.push(self.build.path().canonicalize()?);
        let command = &mirrored(&self.build.command, &changed, &project_files, top.path())?;
        let outcome = UserCompile { command, ..self.compile }.run_with(&Change::default(), self.cancel)?;
        let Some(checked) = outcome else { return Ok(None) };

        let change = summary(ideas, map);
        let explanation = format!("This patch works around a failure of the compiler: {change}.");
        let Some(text) = patch_text(&changed, &project.root, &explanation) else { return Ok(None) };
        let described = SourcePatch::new(change, ideas[0].remedy.cost(), checked, &text);
        Ok(Some(Patch { described, text }))
    }
}

/// How much each line of the original has to do with the failure. The likeliest trigger has the most, and a
/// line that only leads to it has the least.
fn relevance_by_line(suspects: &[Suspect], map: &SourceMap) -> FxHashMap<Place, usize> {
    let mut relevance = FxHashMap::default();
    for (rank, suspect) in suspects.iter().enumerate() {
        let own_relevance = 2 * (suspects.len() - rank);
        relevance
            .insert(suspect.place, own_relevance.max(relevance.get(&suspect.place).copied().unwrap_or(0)));
        for frame in suspect.stack.iter().flat_map(|stack| stack.iter()) {
            relevance.entry(frame.place).or_insert(own_relevance - 1);
        }
    }
    for place in lines_of_chain(map, suspects) {
        relevance.entry(place).or_insert(1);
    }
    relevance
}

/// The sets of changes to try, in order: each remedy at its likeliest place, then at all places near the
/// trigger, then at its next likeliest places, and last of all wherever it fits.
fn candidates<'a>(
    ideas: &'a [Idea],
    relevance: &FxHashMap<Place, usize>,
    map: &SourceMap,
    can_be_written: &dyn Fn(&Idea) -> bool,
) -> Vec<Vec<&'a Idea>> {
    let relevance_of = |idea: &Idea| {
        let places = idea.affected.iter().cloned().flatten().filter_map(|at| map.place_at(at));
        places.filter_map(|place| relevance.get(&place).copied()).max().unwrap_or(0)
    };
    let mut by_remedy = BTreeMap::<Remedy, Vec<&Idea>>::new();
    for idea in ideas {
        by_remedy.entry(idea.remedy).or_default().push(idea);
    }
    let mut rounds: Vec<Vec<Vec<&Idea>>> = vec![Vec::new(); MAX_SINGLE_PLACES + 2];
    for mut all in by_remedy.into_values() {
        // Of two changes that are equally near, the one that affects less code is the milder.
        all.sort_by_cached_key(|idea| (Reverse(relevance_of(idea)), idea.affected[0].len()));
        all.truncate(MAX_PLACES_LOOKED_UP);
        all.retain(|idea| can_be_written(idea));
        all.truncate(MAX_PLACES_AT_ONCE);
        let near: Vec<&Idea> = all.iter().copied().filter(|idea| relevance_of(idea) > 0).collect();
        let mut sets: Vec<Vec<&Idea>> =
            (0..MAX_SINGLE_PLACES).map(|rank| Vec::from_iter(near.get(rank).copied())).collect();
        sets.insert(1, near);
        sets.push(all);
        for (round, set) in rounds.iter_mut().zip(sets) {
            round.push(set);
        }
    }
    let mut candidates = Vec::new();
    for set in rounds.into_iter().flatten() {
        if !set.is_empty() && !candidates.contains(&set) {
            candidates.push(set);
        }
    }
    candidates
}

/// Such as `make p volatile (a.cu:12)`.
fn summary(ideas: &[&Idea], map: &SourceMap) -> String {
    let described = |idea: &&Idea| match map.place_at(idea.anchor) {
        Some((file, line)) => format!("{} ({}:{line})", idea.summary, text::file_name(&file)),
        None => idea.summary.clone(),
    };
    ideas.iter().map(described).collect::<Vec<_>>().join(", and ")
}
