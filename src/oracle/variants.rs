//! Gives the oracle of a wrong result its other builds: the reference, and one for each host sanitizer.

use anyhow::Result;

use super::comparer::{Build, Comparer};
use super::factory::Oracles;
use super::replay::Replay;
use crate::case::{FileId, Standing, TestCase, TextForm};
use crate::driver::Variant;

impl<'a> Oracles<'a> {
    /// Does nothing unless the case has a wrong result. `oracle` builds the suspect, and `oracle_of` makes the
    /// same kind of oracle for a case that only builds.
    pub(super) fn add_comparer(
        &self,
        oracle: &mut Replay<'a>,
        case: &TestCase,
        oracle_of: impl Fn(&TestCase) -> Result<Replay<'a>>,
    ) -> Result<()> {
        let Some(wrong_result) = case.wrong_result() else { return Ok(()) };
        let build_of = |variant: &Variant| -> Result<Build> {
            let other = oracle_of(&case.built_as(variant))?;
            Ok(Build { input: other.input, steps: other.steps })
        };
        let mut checks = Vec::new();
        for check in case.checks_of_candidates() {
            match check.build.as_ref().map(build_of).transpose() {
                Ok(build) => checks.push((check, build)),
                Err(error) if check.standing == Standing::Clean => return Err(error),
                Err(error) => tracing::debug!("{} checks no candidate: {error:#}", check.sanitizer.name()),
            }
        }
        let reference = build_of(&wrong_result.difference.reference.variant)?;
        oracle.comparer = Some(Box::new(Comparer::new(wrong_result, reference, checks, self.launcher)));
        Ok(())
    }

    /// Replaces both runs of the driver by the driver's own steps, if it can list them. The builds can then
    /// share those that are the same.
    pub(super) fn run_in_stages(
        &self,
        oracle: &mut Replay<'a>,
        case: &TestCase,
        source: FileId,
    ) -> Result<()> {
        let (Some(comparer), Some(compile)) = (&mut oracle.comparer, case.compile(source)) else {
            return Ok(());
        };
        if compile.needs_driver {
            return Ok(());
        }
        // The steps name the folder in which they were listed, so both lists must come from the same one.
        let folder = self.scratch.folder()?;
        let stages_of = |case: &TestCase| {
            let recipe = &case.compile(source)?.recipe;
            let whole = recipe.step(case.file_form(source, TextForm::Raw), &[&oracle.input.file]);
            recipe.driver.stages(&whole, folder.path())
        };
        let reference = case.built_as(&comparer.wrong_result.difference.reference.variant);
        if let (Some(suspect_steps), Some(reference_steps)) = (stages_of(case), stages_of(&reference)) {
            // In a case with a link, that follows the compile.
            oracle.steps.splice(..1, suspect_steps);
            comparer.reference.steps.splice(..1, reference_steps);
        }
        Ok(())
    }
}
