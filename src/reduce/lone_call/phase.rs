//! Finds the user's device functions, and tests a program for each.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::caller::{Callee, callers};
use crate::case::{Device, Expectation, FileId, SourceProgress, TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::driver::Dialect;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::ptx::{Definition, Module};
use crate::lang::{Kind, Language, Token, Unit, tokens};
use crate::minimise::first_in_order;
use crate::oracle::{Input, Oracle, Verdict, device_code};
use crate::process::Cancel;
use crate::search::{Attempt, State};

/// At most this many programs are tried for one source.
const MAX_CALLERS: usize = 48;
/// How often a declaration that was wrongly removed is put back.
const REPAIRS: usize = 2;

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
        let mut alone = case.keeping_files(&[id]);
        let Some(state) = smallest_caller(&alone, id, context)? else { continue };
        let source = alone.source_mut(id);
        source.unit = Arc::clone(&state.unit);
        source.warnings = Some(state.warnings);
        source.progress = SourceProgress::Sliced;
        (context.on_gain)(&alone);
        return Ok(alone);
    }
    Ok(case)
}

/// Of the programs that show the difference, the one whose function needs the least code.
fn smallest_caller(case: &TestCase, id: FileId, context: &Context) -> Result<Option<State>> {
    let Some(ptx) = ptx_without_inlining(case, id, context)? else { return Ok(None) };
    let unit = &case.source(id).unit;
    let module = Module::new(&ptx);
    let mut callees = Vec::new();
    for (name, text) in module.definitions() {
        if let Some(callee) = Callee::of(&Definition::new(name, text), unit) {
            callees.push((module.keeping(&[name]), callee));
        }
    }
    // With another number of threads, a kernel may read shared memory that it has not set, and no tool says so.
    callees.retain(|(code, _)| !code.contains("cvta.shared") && !code.contains("ld.shared"));
    callees.sort_by_key(|(code, _)| code.len());
    let programs: Vec<String> = callees.iter().flat_map(|(_, callee)| callers(callee)).collect();

    let oracle = context.oracles.fast(case, id)?;
    let attempt = |caller: &String, cancel: &Cancel| tested(unit, caller, &oracle, cancel);
    let tried = &programs[..programs.len().min(MAX_CALLERS)];
    let found = first_in_order(tried, attempt, context.workers, &context.cancel);
    if found.is_none() {
        tracing::debug!("none of {} lone calls shows the difference", tried.len());
    }
    Ok(found)
}

/// With `-G`, each function that the kernels use stays in the PTX, under a name that holds its template arguments.
fn ptx_without_inlining(case: &TestCase, id: FileId, context: &Context) -> Result<Option<String>> {
    let Some(compile) = case.compile(id) else { return Ok(None) };
    let input = Input::new(case.written_as(id, TextForm::Raw), Vec::new());
    let whole = compile.recipe.with_option("-G").step(case.file_form(id, TextForm::Raw), &[&input.file]);
    let listing_folder = context.session.scratch.folder()?;
    let Some(mut steps) = compile.recipe.driver.stages(&whole, listing_folder.path()) else {
        return Ok(None);
    };
    let Some(device_compiler) = steps.iter().position(|step| step.tool == "cicc") else { return Ok(None) };
    steps.truncate(device_compiler + 1);
    let compiler = context.oracles.unrelated(Expectation::Succeeds, case.limits, input, steps);
    let folder = compiler.build(&case.text(id), &context.cancel)?;
    Ok(folder.and_then(|folder| device_code::ptx_in(folder.path()).pop()))
}

/// Tests `caller` in the place of the user's `main`, first without the headers of libraries.
fn tested(unit: &Unit, caller: &str, oracle: &dyn Oracle, cancel: &Cancel) -> Option<State> {
    let mut whole = unit.tokens.clone();
    if let Some(main) = unit.outline.declarations.iter().find(|declaration| is_main(unit, declaration)) {
        whole.drain(main.span.clone());
    }
    whole.extend(tokens(caller));
    let mut light = whole.clone();
    light.retain(|token| !includes_library(token));

    for candidate in [light, whole] {
        // The program is new, so it may have no warning of undefined behaviour at all.
        let base = State::new(Unit::new(candidate, Language::Cpp), 0);
        let attempt = Attempt { base: &base, edits: Vec::new(), is_root: &is_root, repairs: REPAIRS };
        let watched = WatchedOracle { oracle, has_compiled: false.into() };
        let accepted = attempt.run(&watched, cancel).accepted;
        if watched.has_compiled.into_inner() {
            return accepted;
        }
    }
    None
}

/// Notes whether any candidate has compiled. If one has, more headers would make no difference.
struct WatchedOracle<'a> {
    oracle: &'a dyn Oracle,
    has_compiled: AtomicBool,
}

impl Oracle for WatchedOracle<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let verdict = self.oracle.test(candidate, cancel);
        if !matches!(verdict, Verdict::Rejected(_)) {
            self.has_compiled.store(true, Ordering::Relaxed);
        }
        verdict
    }
}

fn is_root(unit: &Unit, declaration: &Declaration) -> bool {
    declaration.form == Form::Directive || is_main(unit, declaration)
}

fn is_main(unit: &Unit, declaration: &Declaration) -> bool {
    let is_global_definition = declaration.parent.is_none() && declaration.body.is_some();
    is_global_definition && declaration.name.is_some_and(|name| unit.at(name) == "main")
}

/// The headers of C and of CUDA itself are cheap. They are such as `<cstdint>` and `<cuda_fp16.h>`.
fn includes_library(token: &Token) -> bool {
    if token.kind != Kind::Directive {
        return false;
    }
    let Some((_, rest)) = token.text.split_once("include") else { return false };
    let Some(header) = rest.trim_start().strip_prefix('<').and_then(|rest| rest.split('>').next()) else {
        return false;
    };
    let is_of_c_or_cuda = header.starts_with('c') || header.ends_with(".h");
    header.contains('/') || !is_of_c_or_cuda
}
