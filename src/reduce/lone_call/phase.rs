//! Finds the user's device functions, and tests a program for each.

use std::sync::Arc;

use anyhow::Result;

use super::callee::Callee;
use super::callers::Callers;
use super::sources;
use crate::case::{Device, Expectation, FileId, PRINTF_HEADER, SourceProgress, TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::driver::{Approach, Dialect, TextSource};
use crate::isolate;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::ptx::{self, Definition, Module};
use crate::lang::{Language, Token, Unit, tokens};
use crate::minimise::first_in_order;
use crate::oracle::{Input, Oracle, device_code};
use crate::process::Cancel;
use crate::search::{Attempt, State};

/// At most this many programs are tried for one source.
const MAX_CALLERS: usize = 48;
/// How often a declaration that was wrongly removed is put back.
const REPAIRS: usize = 6;

pub fn run(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    // Made-up data could show another sensitive expression than the one that changes the user's result.
    if case.difference().is_some_and(|difference| difference.background.allowed_by.is_some()) {
        return Ok(case);
    }
    for id in case.suspected_sources(Device::Cuda) {
        let is_cuda = case.compile(id).is_some_and(|compile| compile.origin.source.dialect == Dialect::Cuda);
        if !is_cuda || context.cancel.is_set() {
            continue;
        }
        context.session.enter("lone call");
        if let Some(alone) = with_lone_call(&case.keeping_files(&[id]), id, context)? {
            (context.on_gain)(&alone);
            return Ok(alone);
        }
    }
    Ok(case)
}

/// A program of kernels is tried first, because it is by far the quickest to test.
fn with_lone_call(case: &TestCase, id: FileId, context: &Context) -> Result<Option<TestCase>, Stopped> {
    let Some(ptx) = ptx_without_inlining(case, id, context)? else { return Ok(None) };
    let unit = &case.source(id).unit;
    let callees = callees_by_size(&ptx, unit);
    let is_exact = case.difference().is_some_and(|difference| difference.comparison.tolerance == 0.0);
    let callers = || callees.iter().map(|callee| Callers { callee, is_exact });

    let on_device: Vec<String> = callers().flat_map(|callers| callers.on_device()).collect();
    match as_kernel_program(case, id, &ptx, &on_device, context) {
        Ok(Some(program)) => return Ok(Some(program)),
        Ok(None) => tracing::debug!("no program of kernels shows the difference"),
        Err(Stopped::NotReproduced { seen }) => tracing::debug!("no program of kernels is tried: {seen}"),
        Err(Stopped::Failed(error)) => tracing::debug!("no program of kernels is tried: {error:#}"),
    }
    let with_kernels: Vec<String> = callers().flat_map(|callers| callers.keeping_kernels()).collect();
    Ok(with_first_caller(case, id, &sources::as_written(unit), &with_kernels, context)?)
}

/// The user's functions that can be called alone. The one that needs the least code comes first.
fn callees_by_size(ptx: &str, unit: &Unit) -> Vec<Callee> {
    let module = Module::new(ptx);
    let mut callees = Vec::new();
    for (name, text) in module.definitions() {
        if let Some(callee) = Callee::of(&Definition::new(name, text), unit) {
            callees.push((module.keeping(&[name]), callee));
        }
    }
    // With another number of threads, a kernel may read shared memory that it has not set, and no tool says so.
    callees.retain(|(code, _)| !code.contains("cvta.shared") && !code.contains("ld.shared"));
    callees.sort_by_key(|(code, _)| code.len());
    callees.into_iter().map(|(_, callee)| callee).collect()
}

/// Preprocesses the source for the device that `ptx` is for, and gives it one of the callers.
fn as_kernel_program(
    case: &TestCase,
    id: FileId,
    ptx: &str,
    callers: &[String],
    context: &Context,
) -> Result<Option<TestCase>, Stopped> {
    let (Some(compile), Some(target)) = (case.compile(id), ptx::target(ptx)) else { return Ok(None) };
    if callers.is_empty() {
        return Ok(None);
    }
    let text = TextSource::Preprocessed(vec![format!("-arch={target}")]);
    let approach = Approach { recipe: compile.recipe.clone(), text, original: None };
    let preprocessed = isolate::reloaded(case, id, &approach, context)?;
    context.session.enter("lone call");
    let code = sources::as_device_functions(&preprocessed.source(id).unit);
    let found = with_first_caller(&preprocessed, id, &[code], callers, context)?;
    // The host's front end has not seen this text yet, and the launcher has only stood in for its `main`.
    Ok(found.filter(|program| context.oracles.shows(program)))
}

/// The case with the first of the callers that shows the difference. Each caller is put after the first of `codes`
/// with which it compiles.
fn with_first_caller(
    case: &TestCase,
    id: FileId,
    codes: &[Vec<Token>],
    callers: &[String],
    context: &Context,
) -> Result<Option<TestCase>> {
    let oracle = context.oracles.fast(case, id)?;
    let attempt = |caller: &String, cancel: &Cancel| tested(codes, caller, &oracle, cancel);
    let tried = &callers[..callers.len().min(MAX_CALLERS)];
    let Some(state) = first_in_order(tried, attempt, context.workers, &context.cancel) else {
        tracing::debug!("none of {} lone calls shows the difference", tried.len());
        return Ok(None);
    };
    let mut called = case.clone();
    let source = called.source_mut(id);
    source.unit = Arc::clone(&state.unit);
    source.warnings = Some(state.warnings);
    source.own_size = None;
    source.progress = SourceProgress::Sliced;
    Ok(Some(called))
}

/// With `-G`, each function that the kernels use stays in the PTX, under a name that holds its template arguments.
fn ptx_without_inlining(case: &TestCase, id: FileId, context: &Context) -> Result<Option<String>> {
    let Some(compile) = case.compile(id) else { return Ok(None) };
    let input = Input::new(case.written_as(id, TextForm::Raw), Vec::new());
    let device_only = compile.recipe.with_phase(["-fatbin"]).with_option("-G");
    let whole = device_only.step(case.file_form(id, TextForm::Raw), &[&input.file]);
    let listing_folder = context.session.scratch.folder()?;
    let Some(mut steps) = compile.recipe.driver.stages(&whole, listing_folder.path()) else {
        return Ok(None);
    };
    let Some(device_compiler) = steps.iter().rposition(|step| step.tool == "cicc") else { return Ok(None) };
    steps.truncate(device_compiler + 1);
    let compiler = context.oracles.unrelated(Expectation::Succeeds, case.limits, input, steps);
    let folder = compiler.build(&case.text(id), &context.cancel)?;
    Ok(folder.and_then(|folder| device_code::ptx_in(folder.path()).pop()))
}

fn tested(codes: &[Vec<Token>], caller: &str, oracle: &dyn Oracle, cancel: &Cancel) -> Option<State> {
    for code in codes {
        let candidate = [code.clone(), tokens(caller)].concat();
        // The program is new, so it may have no warning of undefined behaviour at all.
        let base = State::new(Unit::new(candidate, Language::Cpp), 0);
        let attempt = Attempt { base: &base, edits: Vec::new(), is_root: &is_root, repairs: REPAIRS };
        let result = attempt.run(oracle, cancel);
        // Once a candidate has compiled, more headers would make no difference.
        if result.rejected.is_none() {
            return result.accepted;
        }
    }
    None
}

/// Text that is not preprocessed needs all of its directives. In the other, they are only pragmas of libraries.
fn is_root(unit: &Unit, declaration: &Declaration) -> bool {
    let is_preprocessed = unit.is_prelude(0);
    let is_needed_directive = declaration.form == Form::Directive
        && (!is_preprocessed || unit.at(declaration.span.start) == PRINTF_HEADER);
    is_needed_directive || declaration.is_main(unit)
}
