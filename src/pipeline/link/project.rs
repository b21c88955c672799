//! The reproducer of a link while it shrinks: its members, and the command that links them.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::guard::LinkGuard;
use super::inputs::{self, Item, archiving};
use super::members::{Compiled, Member, Origin};
use super::{modules, symbols};
use crate::bundle::{Bundle, Completion, File};
use crate::driver::{Change, Command, Product, Recipe, Source, Step, TextSource};
use crate::intake::Provenance;

use crate::lang::{Language, Token};
use crate::oracle::{Companion, FailureId, Replay};
use crate::pipeline::anonymize::{NEUTRAL_STEM, anonymize};
use crate::pipeline::diagnose::{Diagnosis, SourceBuild};
use crate::pipeline::load::load_member;
use crate::pipeline::package::Packager;
use crate::pipeline::reducer::Reducer;
use crate::pipeline::session::check_interrupt;
use crate::pipeline::setup::{Setup, stem_of};
use crate::process::{Cancel, clock};
use crate::text;

/// Until a unit has been compiled once, nothing says how long that may take.
const FIRST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

const MAX_COPIED_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct Project {
    pub members: Vec<Member>,
    pub link: Recipe,
    pub pinned: FailureId,
    pub product: Product,
}

impl Project {
    /// Builds the items from standalone sources, by the cheapest way in which the link still fails.
    pub fn of(
        items: &[Item],
        provenance: &Provenance,
        diagnosis: &Diagnosis,
        pinned: &FailureId,
        reducer: &Reducer,
    ) -> Result<Option<Self>> {
        let compiles =
            items.iter().map(|it| it.compile(provenance, diagnosis)).collect::<Result<Vec<_>, _>>()?;
        let traced =
            items.iter().zip(&compiles).filter(|(it, _)| matches!(it.origin, inputs::Origin::Built(_)));
        inputs::show(traced.flat_map(|(_, it)| it).map(|(command, _)| command), reducer.session);
        for (item, compile) in items.iter().zip(&compiles) {
            reducer.session.note_substitutions(item.substitutions(provenance), provenance.runs_substitutions);
            if compile.is_none() {
                reducer.session.progress.note(&format!(
                    "nothing names the source of {}, so it stays a binary",
                    item.object.display()
                ));
            }
        }
        for (link, product) in diagnosis.link_evidence().links() {
            let mut project = Self { members: Vec::new(), link, pinned: pinned.clone(), product };
            if project.build(items, &compiles, diagnosis, reducer)? && project.shows(reducer) {
                return Ok(Some(project));
            }
            check_interrupt()?;
        }
        Ok(None)
    }

    pub fn shows(&self, reducer: &Reducer) -> bool {
        (self.checker(reducer))(&self.members, &self.link)
    }

    /// Whether it builds without the failure once all its commands are changed.
    pub fn is_clean_with(&self, change: &Change, reducer: &Reducer) -> bool {
        let (mut changed, session) = (self.clone(), reducer.session);
        changed.link = change.applied_to_recipe(&self.link);
        changed.units().for_each(|it| it.setup.recipe = change.applied_to_recipe(&it.setup.recipe));
        !reducer.cancel.is_set() && changed.compile(reducer).unwrap_or(false) && {
            let steps = link_steps(&changed.members, &changed.link, |it| text::from_os(&it.product));
            Replay::of_steps(steps, self.pinned.clone(), &session.scratch, &session.ledger)
                .is_clean("", &reducer.cancel)
        }
    }

    /// Gives what had to stay.
    pub fn anonymize(&mut self, reducer: &Reducer) -> Result<Vec<String>> {
        self.pinned.ignores_names = true;
        let with = |texts: &[Vec<Token>]| {
            let mut renamed = self.clone();
            renamed.units().zip(texts).for_each(|(unit, tokens)| unit.tokens = tokens.clone());
            (renamed.compile(reducer).unwrap_or(false) && renamed.shows(reducer)).then_some(renamed)
        };
        let units = self.members.iter().flat_map(|it| &it.unit);
        let texts: Vec<_> = units.map(|it| (&it.tokens[..], it.origin.source.dialect.language())).collect();
        let renamed = anonymize(&texts, &|texts| with(texts).is_some())?;
        *self = with(&renamed.texts).context("the link does not fail again after its sources are renamed")?;
        Ok(renamed.kept)
    }

    fn units(&mut self) -> impl Iterator<Item = &mut Compiled> {
        self.members.iter_mut().flat_map(|it| &mut it.unit)
    }

    /// Tests the link alone, on any thread.
    pub fn checker<'a>(&self, reducer: &'a Reducer) -> impl Fn(&[Member], &Recipe) -> bool + Sync + use<'a> {
        let (scratch, ledger, pinned) =
            (&reducer.session.scratch, &*reducer.session.ledger, self.pinned.clone());
        let (is_device_code, allowed) = (self.product == Product::DeviceCode, self.unresolved());
        move |members, link| {
            let products = || members.iter().map(|it| it.product.as_path());
            let steps = link_steps(members, link, |it| text::from_os(&it.product));
            let oracle = Replay::of_steps(steps, pinned.clone(), scratch, ledger);
            !members.is_empty()
                && (!is_device_code || symbols::unresolved(products()).is_subset(&allowed))
                && oracle.test_text("", &Cancel::default()).is_same_failure()
        }
    }

    /// A unit's set-up as that of a member, with the link left out.
    pub fn detached(&self, setup: Setup, member: &Member) -> Setup {
        let mut setup =
            Setup { then: Vec::new(), linked: Vec::new(), guard: None, pinned: self.pinned.clone(), ..setup };
        setup.stem = text::from_os(Path::new(&member.name).with_extension(""));
        setup.recipe.output = Some(member.name.clone());
        // A shared library takes only code that can be moved.
        if self.link.phase.iter().any(|it| it == "-shared")
            && !setup.recipe.phase.iter().any(|it| it == "-fPIC")
            && setup.recipe.driver.name() != "nvcc"
        {
            setup.recipe.phase.insert(0, "-fPIC".to_owned());
        }
        setup
    }

    /// The same, followed by the link with the other members as they are now.
    pub fn attached(&self, setup: Setup, index: usize) -> Setup {
        let own = &self.members[index];
        let setup = self.detached(setup, own);
        // A worker on another machine gets copies; a large library, it finds where it is or not at all.
        let is_small = |it: &&Member| it.product.metadata().is_ok_and(|it| it.len() <= MAX_COPIED_BYTES);
        let others = self.members.iter().filter(|it| it.name != own.name).filter(is_small);
        let linked: Vec<_> = others.flat_map(|it| Companion::read(it.name.clone(), &it.product)).collect();
        let place = |it: &Member| match it.name == own.name || linked.iter().any(|copy| copy.name == it.name)
        {
            true => it.name.clone(),
            false => text::from_os(&it.product),
        };
        let guard = LinkGuard {
            device_code: self
                .members
                .iter()
                .filter(|_| self.product == Product::DeviceCode)
                .map(place)
                .collect(),
            allowed: self.unresolved(),
            defined: own.definitions(&self.pinned.failure),
            stem: setup.stem.clone(),
        };
        Setup { then: link_steps(&self.members, &self.link, place), guard: Some(guard), linked, ..setup }
    }

    pub fn bundle(&self, packager: &Packager, completion: Completion) -> Bundle {
        let files: Vec<_> = self.members.iter().map(Member::file).collect();
        let compile = |(member, file): (&Member, &File)| {
            let Compiled { setup, is_raw, .. } = member.unit.as_ref()?;
            Some(
                setup
                    .recipe
                    .command(if *is_raw { &setup.recipe.raw } else { &setup.recipe.plain }, &[&file.name]),
            )
        };
        let order = modules::waves(&self.members).concat();
        let mut commands: Vec<_> =
            order.iter().map(|&it| (&self.members[it], &files[it])).filter_map(compile).collect();
        let (archives, inputs) = grouped(&self.members, |it| it.name.clone());
        commands.extend(archives.into_iter().map(|step| step.invocation.words));
        commands.push(
            self.link.command(&self.link.plain, &inputs.iter().map(String::as_str).collect::<Vec<_>>()),
        );
        let mut bundle = packager.of_files(files, commands, &self.recipes(), &self.pinned, completion);
        bundle.manifest.findings.origins =
            packager.origins(self.members.iter().flat_map(|it| &it.unit).flat_map(|it| &it.tokens));
        bundle.manifest.is_raw = self
            .members
            .iter()
            .flat_map(|it| &it.unit)
            .any(|it| it.is_raw && it.setup.recipe.raw != it.setup.recipe.plain);
        bundle
    }

    /// The link's is the last.
    pub fn recipes(&self) -> Vec<&Recipe> {
        self.members.iter().flat_map(|it| &it.unit).map(|it| &it.setup.recipe).chain([&self.link]).collect()
    }

    pub fn size(&self) -> usize {
        self.members.iter().map(Member::size).sum()
    }

    fn unresolved(&self) -> FxHashSet<String> {
        symbols::unresolved(
            self.members
                .iter()
                .map(|it| it.product.as_path())
                .filter(|_| self.product == Product::DeviceCode),
        )
    }

    /// Says whether every source compiles.
    fn build(
        &mut self,
        items: &[Item],
        compiles: &[Option<(Command, Source)>],
        diagnosis: &Diagnosis,
        reducer: &Reducer,
    ) -> Result<bool> {
        let (session, start, timeout) = (reducer.session, clock::now(), self.pinned.timeout);
        (self.pinned.timeout, self.pinned.ceiling) = (FIRST_TIMEOUT, u64::MAX);
        let linked: Vec<_> =
            compiles.iter().flatten().map(|(command, it)| command.path_of(&it.name)).collect();
        for (item, compile) in items.iter().zip(compiles) {
            let (path, suffix) = match compile {
                Some((command, source)) => (
                    command.path_of(&source.name),
                    if self.product == Product::DeviceCode { "cubin".into() } else { "o".into() },
                ),
                None => (item.object.clone(), text::from_os(item.object.extension().unwrap_or_default())),
            };
            let anonymizes = reducer.settings.anonymizes;
            let stem = if anonymizes { NEUTRAL_STEM.to_owned() } else { stem_of(&path).replace('.', "_") };
            let mut names = std::iter::once(stem.clone())
                .chain((2..).map(|number| format!("{stem}{number}")))
                .map(|it| format!("{it}.{suffix}"));
            let name = names.find(|name| self.members.iter().all(|it| it.name != *name)).unwrap_or_default();
            let archive = item.archive.as_ref().map(|it| match anonymizes {
                true => {
                    format!("lib{}.a", items.iter().take_while(|other| other.archive != item.archive).count())
                }
                false => format!("{}.a", stem_of(it.as_ref())),
            });
            let mut member = Member {
                word: item.word.clone(),
                name,
                product: item.object.clone(),
                _folder: None,
                archive,
                unit: None,
            };
            if let Some((command, source)) = compile.clone() {
                let approaches = diagnosis.link_evidence().for_unit(&command, &source, self.product);
                let subject = SourceBuild { command: &command, source: &source, diagnosis };
                let Some(approach) = approaches.iter().find(|it| it.text == TextSource::Sources) else {
                    return Ok(false);
                };
                let Some(loaded) = load_member(approach, subject, &linked, session)? else {
                    return Ok(false);
                };
                let is_fortran = source.dialect.language() == Language::Fortran;
                let setup = self.detached(Setup::new(approach, &loaded, subject), &member);
                reducer.packager.count_input(&setup.stem, loaded.input_tokens);
                let (tokens, origin) =
                    (loaded.unit.tokens.clone(), Arc::new(Origin { command, source, approaches }));
                member.unit = Some(Compiled {
                    origin,
                    setup,
                    tokens,
                    is_raw: false,
                    // Fortran has no prelude, and no other text to be loaded.
                    reserved: is_fortran.then(Arc::default),
                    is_settled: false,
                });
            }
            self.members.push(member);
        }
        let compiles = self.compile(reducer)?;
        self.pinned.timeout = timeout + 4 * clock::since(start);
        self.pinned.ceiling = diagnosis.pinned().ceiling;
        Ok(compiles)
    }

    /// Says whether every source compiles.
    pub fn compile(&mut self, reducer: &Reducer) -> Result<bool> {
        let session = reducer.session;
        for wave in modules::waves(&self.members) {
            for &index in &wave {
                let files = modules::files_for(&self.members[index], &self.members);
                self.members[index].unit.iter_mut().for_each(|it| {
                    it.setup.companions.retain(|old| files.iter().all(|new| new.name != old.name));
                    it.setup.companions.extend(files.clone());
                });
            }
            let jobs: Vec<_> = wave
                .iter()
                .map(|&it| self.members[it].unit.as_ref().map(|unit| unit.compile(session)))
                .collect();
            let folders: Vec<_> =
                reducer.workers.install(|| jobs.into_par_iter().map(|job| job.map(|job| job())).collect());
            for (index, folder) in wave.into_iter().zip(folders) {
                let member = &mut self.members[index];
                if let (Some(unit), Some(folder)) = (member.unit.clone(), folder) {
                    let Some(folder) = folder? else { return Ok(false) };
                    *member = member.with_product(unit, folder);
                }
            }
        }
        Ok(true)
    }
}

fn link_steps(members: &[Member], link: &Recipe, place: impl Fn(&Member) -> String) -> Vec<Step> {
    let (mut steps, inputs) = grouped(members, place);
    steps.push(link.step(&link.plain, &inputs.iter().map(String::as_str).collect::<Vec<_>>()));
    steps
}

/// The steps that make the archives, and the link's inputs.
fn grouped(members: &[Member], place: impl Fn(&Member) -> String) -> (Vec<Step>, Vec<String>) {
    let (mut steps, mut inputs) = (Vec::new(), Vec::new());
    for run in members.chunk_by(|a, b| a.archive == b.archive) {
        let objects: Vec<String> = run.iter().map(&place).collect();
        match &run[0].archive {
            Some(archive) => {
                steps.push(archiving(archive, objects, Path::new("")));
                inputs.push(archive.clone());
            }
            None => inputs.extend(objects),
        }
    }
    (steps, inputs)
}
