//! Removes all templates in one step: clang compiles the slice to LLVM IR, and that is printed as plain C++.
//!
//! The search could only take a library apart by guessing its types. The flattened text is one more
//! candidate, so a wrong translation costs a query and does no other harm.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context as _, Result, ensure};
use rayon::ThreadPool;

use super::clang::Clang;
use super::refused_code::without_refused;
use crate::case::{FileId, PRINTF_HEADER, SourceProgress, SourceText, TestCase};
use crate::context::{Context, Stopped};
use crate::failure;
use crate::flatten::{ClangInput, Flattened, LADDER, Lowered, Rung};
use crate::lang::cpp::{Declaration, OffloadModel};
use crate::lang::{Language, Origins, Token, Unit, Zone, tokens};
use crate::minimise::{first_in_order, minimise};
use crate::oracle::Oracle;
use crate::process::{Cancel, Limits, Scratch};
use crate::search::{Attempt, AttemptResult, State};

/// The search is through a smaller unit sooner than clang is, and it keeps more of what the user wrote.
pub(super) const FLATTEN_FROM: usize = 1000;
/// Smaller flattened code goes straight to the search.
const PRUNE_FROM: usize = 500;
/// How often a part of the prelude that was wrongly removed is put back.
const REPAIRS: usize = 4;
/// How often flattened code is tried again without what the compiler refuses.
const MAX_MENDINGS: usize = 3;

pub fn run(case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    if case.source(id).progress != SourceProgress::Sliced {
        return Ok(case);
    }
    flattened(case, id, context)
}

/// Returns the case as it is if the source is not worth flattening, or if that loses the failure.
pub fn flattened(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let Context { session, cancel, .. } = context;
    let source = case.source(id);
    let Some(compile) = case.compile(id) else { return Ok(case) };
    // What a front end fails on is gone once the templates are.
    let is_in_front_end = compile.recipe.failing_tool == "cudafe++"
        || failure::is_in_clang_front_end(&context.diagnosis.run.output);
    let is_due = match case.difference() {
        // Flattened code need not keep the rules of C++ on aliasing and overflow. That cannot mislead ptxas, which
        // gets the same PTX in both builds. Each gain costs several runs, so even a small unit is flattened.
        Some(difference) => case.is_kernel_program(id) && difference.reference.tool == "ptxas",
        None => is_worth_flattening(source) && !is_in_front_end,
    };
    if !is_due || cancel.is_set() {
        return Ok(case);
    }
    let Some(clang) = Clang::find(&compile.recipe) else {
        session.note_once(
            "with clang++ 15 or later on PATH, offrepro would remove the templates in one step, \
             which often gives a much smaller result, and sooner",
        );
        return Ok(case);
    };
    session.enter("flatten");
    let oracle = context.oracles.fast(&case, id)?;
    let origins = session.origins.borrow();
    let mut unit = Arc::clone(&source.unit);
    let mut main = None;
    if case.is_kernel_program(id) {
        let (device_code, its_main) = split_kernel_program(&unit);
        unit = Arc::new(device_code);
        main = Some(its_main);
    }
    let flattener = Flattener {
        unit: &unit,
        main,
        input: Mutex::new(ClangInput::new(&unit, clang.reading, &source.prelude_names)),
        origins: &origins,
        clang,
        oracle: &oracle,
        scratch: &session.scratch,
        limits: Limits {
            timeout: Some(case.limits.timeout),
            ceiling: Some(case.limits.ceiling),
            ..Limits::default()
        },
    };
    let found = flattener.run(context.workers, cancel);
    drop(origins);
    let Some(Accepted { state, origins }) = found else { return Ok(case) };

    session.origins.borrow_mut().extend(origins);
    let source = case.source_mut(id);
    source.unit = Arc::clone(&state.unit);
    source.warnings = Some(state.warnings);
    (context.on_gain)(&case);
    Ok(case)
}

pub fn is_worth_flattening(source: &SourceText) -> bool {
    let is_template = |token: &Token| token.zone != Zone::Prelude && token.text == "template";
    source.is_preprocessed
        && source.unit.language == Language::Cpp
        // A link that misses a symbol depends on the mangled names, which flattening changes.
        && source.definitions.is_none()
        && source.unit.size() >= FLATTEN_FROM
        && source.tokens().iter().any(is_template)
        // Only SYCL's own templates can launch a kernel.
        && OffloadModel::of(&source.unit) != OffloadModel::Sycl
}

/// The device code of a program of kernels, and its `main`.
fn split_kernel_program(program: &Unit) -> (Unit, Vec<Token>) {
    let mut device_code = program.tokens.clone();
    let mut main = Vec::new();
    if let Some(found) = program.outline.declarations.iter().find(|declaration| declaration.is_main(program))
    {
        main.extend(device_code.drain(found.span.clone()));
    }
    device_code.retain(|token| token.text != PRINTF_HEADER);
    (Unit::new(device_code, Language::Cpp), main)
}

/// What every rung of the ladder works with.
struct Flattener<'a> {
    unit: &'a Unit,
    /// The `main` of a program of kernels. It is left out of `unit`, and put back after the flattened code.
    main: Option<Vec<Token>>,
    /// The text for clang. Once one rung has dropped from it what clang refuses, later ones need not.
    input: Mutex<ClangInput>,
    origins: &'a Origins,
    clang: Clang<'a>,
    oracle: &'a dyn Oracle,
    scratch: &'a Scratch,
    limits: Limits,
}

/// A flattened unit that shows the failure.
struct Accepted {
    state: State,
    /// The user's lines that its tokens come from.
    origins: Origins,
}

impl Flattener<'_> {
    fn run(&self, workers: &ThreadPool, cancel: &Cancel) -> Option<Accepted> {
        let mut rungs: Vec<Rung> = LADDER.into_iter().filter(|rung| rung.suits(self.unit)).collect();
        if self.main.is_some() {
            // Once the loop that prints a result is unrolled, each word of that result can go by itself.
            rungs.sort_by_key(|&rung| rung != Rung::Unrolled);
        }
        let attempt = |&rung: &Rung, cancel: &Cancel| match self.try_rung(rung, cancel) {
            Ok(found) => Some(found),
            Err(_) if cancel.is_set() => None,
            Err(error) => {
                tracing::debug!("the rung {rung:?} of flattening is dropped: {error:#}");
                None
            }
        };
        let (lowered, whole) = first_in_order(&rungs, attempt, workers, cancel)?;
        if whole.state.unit.size() < PRUNE_FROM && self.main.is_none() {
            return Some(whole);
        }
        Some(self.pruned(&lowered, whole, workers, cancel))
    }

    fn try_rung(&self, rung: Rung, cancel: &Cancel) -> Result<(Lowered, Accepted)> {
        let input = self.input.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let limits = Limits { cancel: cancel.clone(), ..self.limits.clone() };
        let (ir, input) = self.clang.compile(input, rung, self.scratch, &limits)?;
        self.input.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&input);
        let lowered = Lowered::new(&ir, input, rung)?;
        let flattened = lowered.flattened(&lowered.effects(), self.origins)?;
        let size = flattened.tokens.len();
        ensure!(size < self.unit.size(), "its {size} tokens are no fewer than those of the slice");
        let accepted = self.tested(flattened, cancel).context("it does not show the failure")?;
        tracing::debug!("the rung {rung:?} of flattening keeps the failure, with {size} tokens");
        Ok((lowered, accepted))
    }

    /// Halves the list of stores and calls. Each takes along all the code that only it needs, and every
    /// candidate compiles, so this removes in a few queries what the search would take one variable at a time.
    fn pruned(&self, lowered: &Lowered, whole: Accepted, workers: &ThreadPool, cancel: &Cancel) -> Accepted {
        let most_warnings = whole.state.warnings;
        let smallest = Mutex::new(whole);
        let is_enough = |effects: &[usize]| {
            let flattened = lowered.flattened(effects, self.origins);
            let Some(accepted) = flattened.ok().and_then(|flattened| self.tested(flattened, cancel)) else {
                return false;
            };
            if accepted.state.warnings > most_warnings {
                return false;
            }
            let mut smallest = smallest.lock().unwrap_or_else(PoisonError::into_inner);
            if accepted.state.potential < smallest.state.potential {
                *smallest = accepted;
            }
            true
        };
        let needed = minimise(lowered.effects(), is_enough, workers, cancel);
        tracing::debug!("the failure needs {} of {} effects", needed.len(), lowered.effects().len());
        smallest.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tests the flattened code, and again without what the user's compiler refuses of it.
    fn tested(&self, flattened: Flattened, cancel: &Cancel) -> Option<Accepted> {
        let mut code = flattened.tokens;
        if let Some(main) = &self.main {
            code = [tokens(PRINTF_HEADER), code, main.clone()].concat();
        }
        for _ in 0..=MAX_MENDINGS {
            let result = self.attempt(code, cancel);
            if let Some(state) = result.accepted {
                return Some(Accepted { state, origins: flattened.origins });
            }
            let (candidate, errors) = result.rejected?;
            tracing::debug!("the compiler refuses {} parts of the flattened code", errors.len());
            code = without_refused(candidate, &errors)?;
        }
        None
    }

    /// Tests code after the part of the prelude that it uses.
    fn attempt(&self, code: Vec<Token>, cancel: &Cancel) -> AttemptResult {
        let prelude = self.unit.tokens.iter().filter(|token| token.zone == Zone::Prelude).copied();
        // A program that is run must be free of undefined behaviour.
        let allowed_warnings = if self.main.is_some() { 0 } else { usize::MAX };
        let base = State::new(Unit::new(prelude.chain(code).collect(), Language::Cpp), allowed_warnings);
        let is_root = |unit: &Unit, declaration: &Declaration| !unit.is_prelude(declaration.span.start);
        Attempt { base: &base, edits: Vec::new(), is_root: &is_root, repairs: REPAIRS }
            .run(self.oracle, cancel)
    }
}
