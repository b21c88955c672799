//! Removes all templates in one step: clang compiles the slice to LLVM IR, and that is printed as plain C++.
//!
//! The search could only take a library apart by guessing its types. The flattened text is one more
//! candidate, so a wrong translation costs a query and does no other harm.

use std::sync::Arc;

use anyhow::{Result, bail};
use ustr::UstrSet;

use super::clang::Clang;
use crate::case::{FileId, SourceProgress, SourceText, TestCase};
use crate::context::{Context, Stopped};
use crate::flatten::{Addressing, ClangInput, Flattened, LADDER, Lowered, Rung};
use crate::lang::cpp::Declaration;
use crate::lang::{Language, Origins, Token, Unit, Zone};
use crate::minimise::first_in_order;
use crate::oracle::Oracle;
use crate::process::{Cancel, Limits, Scratch};
use crate::search::{Attempt, State};

/// The search is through a smaller unit sooner than clang is, and it keeps more of what the user wrote.
const FLATTEN_FROM: usize = 1000;
/// How often a part of the prelude that was wrongly removed is put back.
const REPAIRS: usize = 4;

pub fn run(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let Context { session, cancel, .. } = context;
    let source = case.source(id);
    let Some(compile) = case.compile(id) else { return Ok(case) };
    // cudafe++ is only a front end, so what it fails on is gone once the templates are.
    if !is_worth_flattening(source) || compile.recipe.failing_tool == "cudafe++" || cancel.is_set() {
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
    let climb = Climb {
        unit: &source.unit,
        prelude_names: &source.prelude_names,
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
    let rungs: Vec<Rung> = LADDER.into_iter().filter(|rung| rung.suits(&source.unit)).collect();
    let attempt = |&rung: &Rung, cancel: &Cancel| {
        let result = climb.try_rung(rung, cancel);
        result
            .inspect_err(|error| tracing::debug!("the rung {rung:?} of flattening is dropped: {error:#}"))
            .ok()
    };
    let found = first_in_order(&rungs, attempt, context.workers, cancel);
    drop(origins);
    let Some((state, new_origins)) = found else { return Ok(case) };

    session.origins.borrow_mut().extend(new_origins);
    let source = case.source_mut(id);
    source.unit = Arc::clone(&state.unit);
    source.warnings = Some(state.warnings);
    (context.on_gain)(&case);
    Ok(case)
}

fn is_worth_flattening(source: &SourceText) -> bool {
    let is_template = |token: &Token| token.zone != Zone::Prelude && token.text == "template";
    source.progress == SourceProgress::Sliced
        && source.is_preprocessed
        && source.unit.language == Language::Cpp
        // A link that misses a symbol depends on the mangled names, which flattening changes.
        && source.definitions.is_none()
        && source.unit.size() >= FLATTEN_FROM
        && source.tokens().iter().any(is_template)
}

/// What every rung of the ladder works with.
struct Climb<'a> {
    unit: &'a Unit,
    prelude_names: &'a UstrSet,
    origins: &'a Origins,
    clang: Clang<'a>,
    oracle: &'a dyn Oracle,
    scratch: &'a Scratch,
    limits: Limits,
}

impl Climb<'_> {
    /// Returns the flattened unit with the lines that it comes from, if it shows the failure.
    fn try_rung(&self, rung: Rung, cancel: &Cancel) -> Result<(State, Origins)> {
        let input = ClangInput::new(self.unit, self.clang.reading, self.prelude_names);
        let limits = Limits { cancel: cancel.clone(), ..self.limits.clone() };
        let (ir, input) = self.clang.compile(input, rung, self.scratch, &limits)?;
        let lowered = Lowered::new(&ir, input, rung)?;
        for addressing in [Addressing::Elements, Addressing::Bytes] {
            let Flattened { tokens, origins } = lowered.flattened(addressing, self.origins)?;
            let size = tokens.len();
            if size >= self.unit.size() {
                bail!("its {size} tokens are no fewer than those of the slice");
            }
            if let Some(state) = self.tested(tokens, cancel) {
                tracing::debug!("the rung {rung:?} of flattening keeps the failure, with {size} tokens");
                return Ok((state, origins));
            }
        }
        bail!("it does not show the failure")
    }

    /// Tests the flattened code after the part of the prelude that it uses.
    fn tested(&self, flattened: Vec<Token>, cancel: &Cancel) -> Option<State> {
        let prelude = self.unit.tokens.iter().filter(|token| token.zone == Zone::Prelude).copied();
        let base = State::new(Unit::new(prelude.chain(flattened).collect(), Language::Cpp), usize::MAX);
        let is_root = |unit: &Unit, declaration: &Declaration| !unit.is_prelude(declaration.span.start);
        Attempt { base: &base, edits: Vec::new(), is_root: &is_root, repairs: REPAIRS }
            .run(self.oracle, cancel)
            .accepted
    }
}
