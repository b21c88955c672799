//! Makes the oracles for a test case, from the cheapest to the driver as a person would run it.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::ThreadPool;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::history::FailureHistory;
use super::input::Input;
use super::kept_candidates::KeptCandidates;
use super::link_steps;
use super::objects::{ObjectCache, Objects};
use super::query_stats::QueryStats;
use super::replay::Replay;
use super::runner::Runner;
use super::verdict::{Oracle, Verdict};
use crate::case::{
    Compile, Contents, Expectation, FileId, Link, LinkInput, MustPass, StepLimits, TestCase, TestScript,
    TextForm, fortran_modules,
};
use crate::driver::Step;
use crate::lang::{Spelling, print};
use crate::process::{Cancel, Invocation, Scratch};
use crate::text;

/// What all oracles of one run share. It can be used from any thread.
pub struct Oracles<'a> {
    pub history: FailureHistory,
    pub kept_candidates: Option<&'a KeptCandidates>,
    /// The script that runs a built program on another machine, if the user asked for that.
    pub launcher: Option<&'a Path>,
    pub(super) scratch: &'a Scratch,
    stats: &'a QueryStats,
    workers: &'a ThreadPool,
    pub(super) objects: ObjectCache,
}

impl<'a> Oracles<'a> {
    pub fn new(scratch: &'a Scratch, stats: &'a QueryStats, workers: &'a ThreadPool) -> Self {
        let history = FailureHistory::default();
        Self {
            history,
            kept_candidates: None,
            launcher: None,
            scratch,
            stats,
            workers,
            objects: ObjectCache::default(),
        }
    }

    /// Builds the whole case as it is, with the drivers.
    pub fn test(&self, case: &TestCase, cancel: &Cancel) -> Verdict {
        let verdict = match case.single_source() {
            Some(id) => {
                let source = case.source(id);
                self.with_driver(case, id, source.form).map(|oracle| oracle.test(source.tokens(), cancel))
            }
            None => self.of_link(case).map(|oracle| match oracle {
                Some(oracle) => oracle.test_text("", cancel),
                None => Verdict::Rejected(Vec::new()),
            }),
        };
        verdict.unwrap_or_else(|error| Verdict::Inconclusive(format!("{error:#}")))
    }

    /// Whether the whole case shows the failure. Only an interrupt stops this, and the time limit does not.
    pub fn shows(&self, case: &TestCase) -> bool {
        self.test(case, &Cancel::default()).is_same_failure()
    }

    /// Whether a changed link shows the failure, and the change has left no further symbol undefined.
    pub fn shows_with_symbols_defined(&self, case: &TestCase) -> bool {
        let Some(link) = case.link() else { return self.shows(case) };
        match self.unresolved_device_symbols(case) {
            Ok(Some(unresolved)) => unresolved.is_subset(&link.unresolved) && self.shows(case),
            _ => false,
        }
    }

    /// Whether the whole case builds, without any failure.
    pub fn is_clean(&self, case: &TestCase, cancel: &Cancel) -> bool {
        if cancel.is_set() {
            return false;
        }
        let Some(id) = case.single_source() else {
            return matches!(self.of_link(case), Ok(Some(oracle)) if oracle.is_clean("", cancel));
        };
        let source = case.source(id);
        let Ok(oracle) = self.with_driver(case, id, source.form) else { return false };
        oracle.is_clean(&print(source.tokens(), oracle.input.spelling).text, cancel)
    }

    /// Builds the objects of a link, and returns the symbols that its device code uses and does not define.
    /// Returns `None` if a source does not compile.
    pub fn unresolved_device_symbols(&self, case: &TestCase) -> Result<Option<FxHashSet<String>>> {
        let link = case.link().context("the case has no link")?;
        let objects = self.objects_of(case, link, None)?;
        Ok(objects.map(|objects| objects.unresolved_device_symbols(link)))
    }

    /// Builds the objects of a link, and returns their paths in its order. Returns `None` if a source does not compile.
    pub fn objects_of_link(&self, case: &TestCase) -> Result<Option<Vec<PathBuf>>> {
        let link = case.link().context("the case has no link")?;
        let objects = self.objects_of(case, link, None)?;
        Ok(objects.map(|objects| link.inputs.iter().map(|input| objects.place_of(input)).collect()))
    }

    /// Tests texts for one source by running the whole driver on them, and then the link if there is one.
    pub fn with_driver(&self, case: &TestCase, source: FileId, form: TextForm) -> Result<Replay<'a>> {
        let mut input = Input::new(case.written_as(source, form), Vec::new());
        let mut steps = Vec::new();
        if let Some(compile) = case.compile(source) {
            input.other_files.clone_from(&compile.module_files);
            steps.push(compile.recipe.step(case.file_form(source, form), &[&input.file]));
        }
        if let Some(script) = case.test_script() {
            steps.push(self.script_step(script)?);
        }
        let mut oracle = self.of_tools(case, input, steps);
        if let Some(link) = case.link() {
            self.append_link(&mut oracle, case, link, source)?;
        }
        if let Some(must_pass) = case.must_pass() {
            let spelling = case.file_form(source, TextForm::Plain).spelling;
            oracle.must_pass = Some(Box::new(self.of_must_pass(must_pass, spelling, case.limits)));
        }
        self.add_comparer(&mut oracle, case, |other| self.with_driver(other, source, form))?;
        Ok(oracle)
    }

    /// Tests raw texts for one source by running only the tools between the text and the failure.
    pub fn fast(&self, case: &TestCase, source: FileId) -> Result<Replay<'a>> {
        if case.is_kernel_program(source) {
            return self.of_kernel_program(case, source);
        }
        let mut oracle = self.with_driver(case, source, TextForm::Raw)?;
        let Some(Compile { recipe, needs_driver, .. }) = case.compile(source) else { return Ok(oracle) };
        let file = &oracle.input.file;
        let folder = self.scratch.folder()?;
        let tools =
            recipe.driver.fast_steps(recipe, &recipe.raw, file, folder.path()).unwrap_or_else(|error| {
                tracing::debug!("each query runs the whole driver, because its steps are unknown: {error:#}");
                oracle.steps[..1].to_vec()
            });
        if case.source(source).is_preprocessed {
            oracle.probing = recipe.driver.probing(recipe, file, &tools);
        }
        if case.expected.is_about_generated_input() {
            oracle.host_check = recipe.driver.host_check(&tools, file);
        }
        if !needs_driver {
            oracle.steps.splice(..1, tools);
        }
        if oracle.comparer.is_some() {
            oracle.steps[0] = oracle.steps[0].clone().with_options(recipe.driver.run_time_warnings());
            self.run_in_stages(&mut oracle, case, source)?;
        }
        Ok(oracle)
    }

    /// The fast oracle, with a second front end that checks each candidate. That is left out if the
    /// driver has none, or if it refuses the source as it is now.
    pub fn fast_and_checked(&self, case: &TestCase, source: FileId, cancel: &Cancel) -> Result<Replay<'a>> {
        let mut oracle = self.fast(case, source)?;
        let Some(Compile { recipe, .. }) = case.compile(source) else { return Ok(oracle) };
        // If the failure is itself a diagnostic, the source is not expected to be valid.
        if case.expected.failure_id().is_some_and(|id| id.detector.reads_diagnostics()) {
            return Ok(oracle);
        }
        let folder = self.scratch.folder()?;
        let Some(step) = recipe.driver.second_front_end(recipe, &oracle.input.file, folder.path()) else {
            return Ok(oracle);
        };
        // It is asked alone, so that a crash which comes and goes is not held against it.
        let alone =
            self.unrelated(Expectation::Succeeds, case.limits, oracle.input.clone(), vec![step.clone()]);
        if alone.test(case.source(source).tokens(), cancel).is_same_failure() {
            oracle.second_front_end = Some(step);
        } else {
            tracing::debug!("no second front end checks the candidates, because it refuses the source");
        }
        Ok(oracle)
    }

    /// Runs other steps than the case's own, which should fail as the case does. An example is ptxas alone.
    pub fn of_tools(&self, case: &TestCase, input: Input, steps: Vec<Step>) -> Replay<'a> {
        self.expecting(case.expected.clone(), case.limits, input, steps)
    }

    /// The same for the time before there is a case.
    pub fn expecting(
        &self,
        expected: Expectation,
        limits: StepLimits,
        input: Input,
        steps: Vec<Step>,
    ) -> Replay<'a> {
        let runner = Runner::new(expected, limits, self.history.clone(), self.scratch, self.stats);
        let mut oracle = Replay::new(input, steps, runner);
        if !oracle.input.file.is_empty() {
            oracle.kept_candidates = self.kept_candidates;
        }
        oracle
    }

    /// Runs steps that should do something else than the case. What they show is kept out of its history.
    pub fn unrelated(
        &self,
        expected: Expectation,
        limits: StepLimits,
        input: Input,
        steps: Vec<Step>,
    ) -> Replay<'a> {
        let runner = Runner::new(expected, limits, FailureHistory::default(), self.scratch, self.stats);
        Replay::new(input, steps, runner)
    }

    pub(super) fn runner(&self, case: &TestCase) -> Runner<'a> {
        Runner::new(case.expected.clone(), case.limits, self.history.clone(), self.scratch, self.stats)
    }

    /// `spelling` is that of the reproducer, so that the command accepts what the user will get.
    fn of_must_pass(&self, must_pass: &MustPass, spelling: Spelling, limits: StepLimits) -> Replay<'a> {
        let invocation = Invocation::new(["/bin/sh", "-c", &must_pass.line], Path::new(""));
        let step = Step { tool: "passes-with".to_owned(), invocation };
        let mut input = Input::alone(must_pass.file_name.clone(), spelling);
        input.other_files.clone_from(&must_pass.other_files);
        let limits = StepLimits { timeout: must_pass.timeout, ..limits };
        self.unrelated(Expectation::Succeeds, limits, input, vec![step])
    }

    fn script_step(&self, script: &TestScript) -> io::Result<Step> {
        let is_unchanged =
            std::fs::read(&script.path).is_ok_and(|contents| *contents == *script.copy.contents);
        let path = if is_unchanged {
            script.path.clone()
        } else {
            self.objects.copied(&script.copy, self.scratch)?
        };
        Ok(Step::new(Invocation::new([text::from_os(path)], Path::new(""))))
    }

    /// The link alone, on objects that are built first. Returns `None` if a source does not compile.
    fn of_link(&self, case: &TestCase) -> Result<Option<Replay<'a>>> {
        let link = case.link().context("the case has no link")?;
        let Some(objects) = self.objects_of(case, link, None)? else { return Ok(None) };
        let steps = link_steps::of(link, |input| text::from_os(objects.place_of(input)));
        let mut oracle = self.of_tools(case, Input::nothing(), steps);
        self.add_comparer(&mut oracle, case, |other| {
            self.of_link(other)?.context("a source does not compile")
        })?;
        Ok(Some(oracle))
    }

    /// Makes an oracle link the object of each candidate with those of the other files.
    fn append_link(&self, oracle: &mut Replay, case: &TestCase, link: &Link, source: FileId) -> Result<()> {
        let others =
            self.objects_of(case, link, Some(source))?.context("a source of the link does not compile")?;
        oracle.input.other_files.extend(others.module_files_for(case, source)?);
        oracle.append_link(link, &others, case.source(source).definitions.clone());
        Ok(())
    }

    /// Builds every input of the link but `except`. Returns `None` if a source does not compile.
    pub(super) fn objects_of(
        &self,
        case: &TestCase,
        link: &Link,
        except: Option<FileId>,
    ) -> io::Result<Option<Objects>> {
        let mut objects = Objects::default();
        for file in &case.files {
            if let Contents::Binary(binary) = &file.contents {
                objects.insert(file.id, self.objects.copied(binary, self.scratch)?);
            }
        }
        for group in fortran_modules::compile_order(case) {
            let is_due = |input: &&LinkInput| group.contains(&input.file) && Some(input.file) != except;
            let inputs: Vec<&LinkInput> = link.inputs.iter().filter(is_due).collect();
            let compile = |input: &&LinkInput| self.object_of(case, input, &objects);
            let paths: Vec<_> = self.workers.install(|| inputs.par_iter().map(compile).collect());
            for (input, path) in inputs.iter().zip(paths) {
                let Some(path) = path? else { return Ok(None) };
                objects.insert(input.file, path);
            }
        }
        Ok(Some(objects))
    }

    /// `earlier` holds the objects of the sources whose Fortran modules this one needs.
    fn object_of(
        &self,
        case: &TestCase,
        object: &LinkInput,
        earlier: &Objects,
    ) -> io::Result<Option<PathBuf>> {
        let id = object.file;
        let source = case.source(id);
        let Some(compile) = case.compile(id) else { return Ok(None) };
        let module_files = [compile.module_files.clone(), earlier.module_files_for(case, id)?].concat();
        let input = Input::new(case.written_as(id, source.form), module_files);
        let step = compile.recipe.step(case.file_form(id, source.form), &[&input.file]);
        let printed = print(source.tokens(), input.spelling);
        let folder = self.objects.compiled(&input, &printed.text, &step, &self.runner(case))?;
        Ok(folder.map(|folder| folder.join(&object.object_name)))
    }
}
