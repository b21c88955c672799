//! Simplifies the command that compiles a source, keeping each change only if the failure stays.

use anyhow::Result;
use rayon::prelude::*;

use crate::case::{FileId, SourceProgress, TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::oracle::{Oracle, Oracles};
use crate::process::Cancel;

pub fn run(case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    if case.source(id).progress != SourceProgress::Searched {
        return Ok(case);
    }
    let case = with_shortcut(case, id, context)?;
    let mut case = trimmed_options(case, id, context, &context.cancel);
    case.source_mut(id).progress = SourceProgress::Finished;
    Ok(case)
}

/// Adds the driver's option that makes queries cheaper, if it has one and the failure stays.
pub fn with_shortcut(case: TestCase, id: FileId, context: &Context) -> Result<TestCase> {
    let mut shorter = case.clone();
    let Some(compile) = shorter.compile_mut(id) else { return Ok(case) };
    let Some(option) = compile.recipe.driver.shortcut(&compile.recipe) else { return Ok(case) };
    compile.recipe = compile.recipe.with_option(option);
    if context.oracles.fast(&shorter, id)?.test(case.source(id).tokens(), &context.cancel).is_same_failure() {
        return Ok(shorter);
    }
    tracing::debug!("the shortcut {option} is dropped, because the failure does not show with it");
    Ok(case)
}

/// Leaves out each option that the failure does not need.
pub fn trimmed_options(mut case: TestCase, id: FileId, context: &Context, cancel: &Cancel) -> TestCase {
    loop {
        let Some(compile) = case.compile(id) else { return case };
        let recipe = &compile.recipe;
        let trial = Trial { case: &case, id, oracles: context.oracles, cancel };
        // The options for strict math stay, because they show that a wrong result is no matter of rounding.
        let strict_math = case.difference().map(|it| it.strict_math.added()).unwrap_or_default();
        let is_optional =
            |option: &[String]| !recipe.is_essential(option) && !strict_math.contains(&option[0]);
        let optional: Vec<usize> =
            (0..recipe.options.len()).filter(|&index| is_optional(&recipe.options[index])).collect();
        // Each option is first tried alone, and in raw form, which compiles faster.
        let can_go_alone = |&index: &usize| trial.fails_without(&[index], TextForm::Raw);
        let spare: Vec<usize> =
            context.workers.install(|| optional.into_par_iter().filter(can_go_alone).collect());
        if spare.is_empty() {
            return case;
        }
        if !trial.fails_without(&spare, TextForm::Plain) {
            return trial.without(&trial.droppable_together(&spare));
        }
        // An option may have been needed only because of one that is now gone, so the rest are tried again.
        case = trial.without(&spare);
    }
}

/// Tests a source without some of its options, which are given by their positions in the recipe.
struct Trial<'a> {
    case: &'a TestCase,
    id: FileId,
    oracles: &'a Oracles<'a>,
    cancel: &'a Cancel,
}

impl Trial<'_> {
    /// Two options can stand in for each other, so that either can go but not both.
    fn droppable_together(&self, spare: &[usize]) -> Vec<usize> {
        let mut dropped = Vec::new();
        for &index in spare {
            dropped.push(index);
            if !self.fails_without(&dropped, TextForm::Plain) {
                dropped.pop();
            }
        }
        dropped
    }

    fn fails_without(&self, dropped: &[usize], form: TextForm) -> bool {
        let Ok(oracle) = self.oracles.with_driver(&self.without(dropped), self.id, form) else {
            return false;
        };
        oracle.test(self.case.source(self.id).tokens(), self.cancel).is_same_failure()
    }

    fn without(&self, dropped: &[usize]) -> TestCase {
        let mut trimmed = self.case.clone();
        if let Some(compile) = trimmed.compile_mut(self.id) {
            let numbered = std::mem::take(&mut compile.recipe.options).into_iter().enumerate();
            compile.recipe.options =
                numbered.filter(|(index, _)| !dropped.contains(index)).map(|(_, option)| option).collect();
        }
        trimmed
    }
}
