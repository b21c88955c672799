//! The first cut. Before any search, it keeps only what the likeliest roots of the failure reach.

use std::sync::Arc;

use anyhow::Result;

use super::calibrate::{are_tested_alike, calibrated};
use super::cuts::{Cut, Slicer};
use super::ptxas_alone::{guilty_function_in, ptxas_alone};
use crate::case::{FileId, SourceProgress, TestCase};
use crate::context::{Context, Stopped};
use crate::failure;
use crate::lang::ptx::{self, Module};
use crate::lang::{Language, Unit};
use crate::search::State;

/// A smaller unit is as quick to search as to slice.
const SLICE_FROM: usize = 1000;

/// Tests the whole unit only if no cut shows the failure, because that costs as much as the user's build.
pub fn run(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let SourceProgress::Loaded { ptx } = case.source(id).progress.clone() else { return Ok(case) };
    context.session.enter("slice");
    let whole = State::new(Arc::clone(&case.source(id).unit), usize::MAX);
    let guilty = guilty_function(&case, id, ptx.as_deref(), context);
    let attempt = SliceAttempt {
        whole: &whole,
        id,
        ptx: ptx.as_deref(),
        guilty: guilty.as_deref(),
        named_tokens: tokens_named_by_crash(&whole.unit, context),
        context,
    };

    let history = &context.oracles.history;
    let was_flaky = history.odds().is_flaky();
    let mut sliced = attempt.with_bold_cuts(&case)?;
    if sliced.is_none() && !context.cancel.is_set() {
        let calibrated = calibrated(&case, id, context, &context.cancel)?;
        if !are_tested_alike(&calibrated, &case, id) || history.odds().is_flaky() != was_flaky {
            sliced = attempt.with_bold_cuts(&calibrated)?;
        }
        if sliced.is_none() && is_worth_slicing(&whole.unit) {
            sliced = attempt.with_blind_cuts(&calibrated)?;
        }
        case = calibrated;
    }
    if sliced.is_none() && context.cancel.is_set() {
        return Ok(case);
    }
    let start = sliced.as_ref().unwrap_or(&whole);
    let source = case.source_mut(id);
    source.unit = Arc::clone(&start.unit);
    source.warnings = Some(start.warnings);
    source.progress = SourceProgress::Sliced;
    if case.single_source().is_some() {
        context.session.slice.replace(Some(Arc::new(case.clone())));
    }
    if start.unit.len() < whole.unit.len() {
        (context.on_gain)(&case);
    }
    Ok(case)
}

fn is_worth_slicing(unit: &Unit) -> bool {
    unit.language == Language::Cpp && unit.len() >= SLICE_FROM
}

/// The mangled name of the function on which the back end fails, from its PTX or else from the output.
fn guilty_function(case: &TestCase, id: FileId, ptx: Option<&str>, context: &Context) -> Option<String> {
    let diagnosis = context.diagnosis;
    let mut guilty = None;
    if let Some(ptx) = ptx
        && case.source(id).unit.len() >= SLICE_FROM
        && let Some(oracle) = ptxas_alone(&diagnosis.process, case, id, context.oracles)
    {
        guilty = guilty_function_in(ptx, &oracle, context.workers, &context.cancel);
    }
    let guilty = guilty.or_else(|| failure::guilty_function(&diagnosis.run.output));
    tracing::debug!("the guilty function is {}", guilty.as_deref().unwrap_or("not known"));
    guilty
}

/// For each of the user's lines that the message of the crash names, the position of a token on it.
fn tokens_named_by_crash(unit: &Unit, context: &Context) -> Vec<usize> {
    let origins = context.session.origins.borrow();
    let places = failure::crash_places(&context.diagnosis.run.output);
    places.iter().filter_map(|(file, line)| origins.last_token_up_to(&unit.tokens, file, *line)).collect()
}

struct SliceAttempt<'a> {
    whole: &'a State,
    id: FileId,
    ptx: Option<&'a str>,
    guilty: Option<&'a str>,
    named_tokens: Vec<usize>,
    context: &'a Context<'a>,
}

impl SliceAttempt<'_> {
    fn with_bold_cuts(&self, case: &TestCase) -> Result<Option<State>> {
        let unit = &self.whole.unit;
        let cancel = &self.context.cancel;
        self.with_slicer(case, |slicer| {
            if is_worth_slicing(unit) {
                let cuts = if case.execute().is_some() { &Cut::KEEPING_BODIES[..] } else { &Cut::BOLD };
                return slicer.first_of(cuts, cancel);
            }
            let tokens = match (unit.language, self.ptx, self.guilty) {
                (Language::Ptx, Some(text), Some(function)) => {
                    ptx::tokens(&Module::new(text).keeping(&[function]))
                }
                _ => unit.tokens.clone(),
            };
            slicer.tested(tokens, cancel)
        })
    }

    /// These cuts assume nothing about where the trigger is.
    fn with_blind_cuts(&self, case: &TestCase) -> Result<Option<State>> {
        let cancel = &self.context.cancel;
        self.with_slicer(case, |slicer| {
            slicer.halve_roots(cancel).or_else(|| slicer.first_of(&[Cut::AllButPrelude], cancel))
        })
    }

    fn with_slicer(
        &self,
        case: &TestCase,
        cut: impl FnOnce(&Slicer) -> Option<State>,
    ) -> Result<Option<State>> {
        let oracle = self.context.oracles.fast(case, self.id)?;
        Ok(cut(&Slicer {
            whole: self.whole,
            guilty: self.guilty,
            named_tokens: &self.named_tokens,
            oracle: &oracle,
            workers: self.context.workers,
        }))
    }
}
