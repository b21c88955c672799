//! The first cut: keeps what the likeliest roots reach, before any search.

use std::sync::mpsc;

use anyhow::Result;
use rayon::ThreadPool;
use rustc_hash::FxHashSet;

use super::diagnose::Diagnosis;
use super::ir_stage;
use super::ptx_stage::Assembler;
use super::reducer::Reducer;
use super::setup::Setup;
use crate::failure;
use crate::lang::cpp::{Declaration, Form, Sweep, is_emitted, pragmas};
use crate::lang::ptx::{self, Module, Symbol};
use crate::lang::{Edit, Language, TokenId, Unit, Zone, tokens};
use crate::oracle::{Oracle, Verdict};
use crate::pass::without_body;
use crate::process::Cancel;
use crate::search::{Attempt, State};

/// A smaller unit is as quick to search as to slice.
const SLICE_FROM: usize = 1000;
/// A slice is worth many more repairs than an ordinary edit.
const REPAIRS: usize = 12;

/// Where the search starts, and how it tests; or what was seen instead of the failure.
pub fn first_cut(
    unit: Unit,
    ptx: Option<&str>,
    setup: Setup,
    diagnosis: &Diagnosis,
    reducer: &Reducer,
) -> Result<Result<(State, Setup), String>> {
    let Reducer { session, workers, cancel, .. } = reducer;
    let assembler = Assembler::new(&diagnosis.process, &setup, session).filter(|_| unit.len() >= SLICE_FROM);
    let guilty =
        assembler.zip(ptx).and_then(|(assembler, ptx)| assembler.guilty_function(ptx, workers, cancel));
    let guilty = guilty.or_else(|| failure::guilty_function(&diagnosis.run.output));
    let whole = State::new(unit, usize::MAX);
    let cut = |setup: &Setup, how: &dyn Fn(&Slicer) -> Option<State>| {
        anyhow::Ok(how(&Slicer {
            whole: &whole,
            guilty: guilty.as_deref(),
            oracle: &setup.fast(session)?,
            workers,
        }))
    };
    let is_sliced = whole.unit.language == Language::Cpp && whole.unit.len() >= SLICE_FROM;
    let boldly = |slicer: &Slicer| match (whole.unit.language, ptx.zip(slicer.guilty)) {
        _ if is_sliced => slicer.first_of(&Cut::BOLD, cancel),
        (Language::Ptx, Some((text, function))) => {
            slicer.checked(ptx::tokens(&Module::new(text).keeping(&[function])), cancel)
        }
        _ => slicer.checked(whole.unit.tokens.clone(), cancel),
    };
    let was_flaky = setup.pinned.odds().is_flaky();
    let mut sliced = cut(&setup, &boldly)?;
    let mut chosen = setup.clone();
    if sliced.is_none() && !cancel.is_set() {
        chosen = match setup.calibrated(&whole.unit, session, cancel)? {
            Ok(calibrated) => calibrated,
            Err(seen) => return Ok(Err(seen)),
        };
        if chosen.differs_from(&setup) || chosen.pinned.odds().is_flaky() != was_flaky {
            sliced = cut(&chosen, &boldly)?;
        }
        if sliced.is_none() && is_sliced {
            let blindly = |slicer: &Slicer| {
                slicer.halve_roots(cancel).or_else(|| slicer.first_of(&[Cut::AllButPrelude], cancel))
            };
            sliced = cut(&chosen, &blindly)?;
        }
    }
    let mut start = sliced.unwrap_or(whole);
    if start.unit.language == Language::Ir && chosen.recipe.driver.name() == "tool" {
        let smaller = ir_stage::with_llvm_reduce(
            start.unit.tokens.clone(),
            &chosen.fast(session)?,
            &chosen.pinned.failure,
            reducer,
        )?;
        start = State::new(Unit::new(smaller, Language::Ir), 0);
    }
    Ok(Ok((start, chosen)))
}

/// The boldest first.
#[derive(Clone, Copy, Debug)]
enum Cut {
    /// The guilty function alone, instantiated by name if it is a template.
    GuiltyFunction,
    /// The project's device code, and the host code that leads to the guilty function.
    WithoutLibraryBodies,
    /// The same, with the libraries' device code.
    WithoutHostBodies,
    OwnDefinitions,
    /// For a front end that fails on something that nothing uses.
    OwnDeclarations,
    AllButPrelude,
}

impl Cut {
    const BOLD: [Self; 5] = [
        Self::GuiltyFunction,
        Self::WithoutLibraryBodies,
        Self::WithoutHostBodies,
        Self::OwnDefinitions,
        Self::OwnDeclarations,
    ];
}

struct Slicer<'a> {
    whole: &'a State,
    /// The function on which the back end fails, by mangled name.
    guilty: Option<&'a str>,
    oracle: &'a dyn Oracle,
    workers: &'a ThreadPool,
}

impl Slicer<'_> {
    fn checked(&self, tokens: Vec<crate::lang::Token>, cancel: &Cancel) -> Option<State> {
        let Verdict::SameFailure(warnings) = self.oracle.test(&tokens, cancel) else { return None };
        Some(State::new(Unit::new(tokens, self.whole.unit.language), warnings.len()))
    }

    /// Tries the cuts side by side, and takes the first in their order that shows the failure.
    fn first_of(&self, cuts: &[Cut], cancel: &Cancel) -> Option<State> {
        let rest = cancel.branch();
        self.workers.in_place_scope_fifo(|scope| {
            let start = |&cut: &Cut| {
                let ((sender, receiver), rest) = (mpsc::channel(), &rest);
                scope.spawn_fifo(move |_| {
                    drop(sender.send((!rest.is_set()).then(|| self.try_cut(cut, rest)).flatten()))
                });
                receiver
            };
            let results: Vec<_> = cuts.iter().map(start).collect();
            let found = results.iter().find_map(|result| result.recv().ok().flatten());
            rest.set();
            found
        })
    }

    /// Halves the declarations that count as roots for as long as one half shows the failure. That
    /// finds a library's declaration on which the front end fails although nothing uses it.
    fn halve_roots(&self, cancel: &Cancel) -> Option<State> {
        let whole = &self.whole.unit;
        let roots =
            whole.outline.declarations.iter().filter(|it| !it.is_scope() && !whole.is_prelude(it.span.start));
        let marks: Vec<TokenId> = roots.map(|it| it.mark(whole)).collect();
        let (mut suspects, mut best) = (&marks[..], None);
        while suspects.len() > 1 {
            let base = best.as_ref().unwrap_or(self.whole);
            let shows = |half: &[TokenId], cancel: &Cancel| {
                let half: FxHashSet<_> = half.iter().collect();
                let is_root = |unit: &Unit, it: &Declaration| half.contains(&it.mark(unit));
                Attempt { base, edits: Vec::new(), is_root: &is_root, repairs: REPAIRS }
                    .run(self.oracle, cancel)
                    .accepted
            };
            let Some((half, state)) = failing_half(suspects, shows, self.workers, cancel) else { break };
            (suspects, best) = (half, Some(state));
        }
        best
    }

    fn try_cut(&self, cut: Cut, cancel: &Cancel) -> Option<State> {
        let whole = &self.whole.unit;
        let symbol = self.guilty.map(Symbol::new);
        let path = symbol.as_ref().map(Symbol::path).unwrap_or_default();
        // Under OpenMP and OpenACC, nothing marks a function as the device's.
        let has_regions = pragmas::launch_in(whole, 0..whole.len()).is_some();
        let is_guilty = |unit: &Unit, it: &Declaration| {
            let mut scopes = std::iter::successors(unit.parent(it), |scope| unit.parent(scope))
                .filter_map(|scope| scope.key(unit));
            let mut is_named =
                || it.key(unit).as_ref() == path.last() && scopes.all(|scope| path.contains(&scope));
            it.form == Form::Function
                && match (has_regions, path.is_empty()) {
                    (true, true) => pragmas::launch_in(unit, it.span.clone()).is_some(),
                    _ => (has_regions || it.runs_on_device(unit)) && is_named(),
                }
        };
        // nvcc's own pragmas aside, a directive bears on the code after it.
        let is_in_force = |unit: &Unit, it: &Declaration| {
            it.form == Form::Directive
                && is_emitted(unit, it)
                && (has_regions || !unit.at(it.span.start).contains("pragma"))
        };
        let is_own =
            |unit: &Unit, it: &Declaration| unit.tokens[it.span.start].zone == Zone::Own && !it.is_scope();
        let is_own_definition = |unit: &Unit, it: &Declaration| {
            is_emitted(unit, it) && (is_own(unit, it) || it.form == Form::Directive || is_guilty(unit, it))
        };
        let attempt = |edits: &[Edit], is_root: &(dyn Fn(&Unit, &Declaration) -> bool + Sync)| {
            Attempt { base: self.whole, edits: edits.iter().collect(), is_root, repairs: REPAIRS }
                .run(self.oracle, cancel)
                .accepted
        };
        match cut {
            Cut::GuiltyFunction => {
                let qualified =
                    symbol.as_ref().map(|it| it.qualified.as_str()).or(has_regions.then_some(""))?;
                if !qualified.contains('<') {
                    return attempt(&[], &|unit, it| is_guilty(unit, it) || is_in_force(unit, it));
                }
                // Lambdas and local types have no name to spell.
                if qualified.contains(['{', '#', '$']) || qualified.contains(")::") {
                    return None;
                }
                let instantiation = Edit::replacing(
                    whole.len()..whole.len(),
                    tokens(&format!("\nauto *instance = &{qualified};")),
                );
                attempt(&[instantiation], &|unit, it| it.span.end == unit.len() || is_in_force(unit, it))
            }
            Cut::WithoutLibraryBodies | Cut::WithoutHostBodies => {
                let all = &whole.outline.declarations;
                let sweep = Sweep::new(whole, |it| is_own_definition(whole, it));
                let leading = sweep.leading_to(
                    (0..all.len()).filter(|&id| sweep.keeps(id) && is_guilty(whole, &all[id])).collect(),
                );
                let in_regions = has_regions.then(|| {
                    Sweep::new(whole, |it| {
                        pragmas::launch_in(whole, it.span.clone()).is_some() && it.form == Form::Function
                    })
                });
                let is_on_device = |id: usize| {
                    in_regions.as_ref().map_or_else(|| all[id].runs_on_device(whole), |it| it.keeps(id))
                };
                let off_path = (0..all.len()).filter(|id| sweep.keeps(*id) && !leading.contains(id));
                // With no guilty function known, any of the project's own may lead to the failure.
                let goes = |&id: &usize| match (is_own(whole, &all[id]), is_on_device(id)) {
                    (true, on_device) => !on_device && !leading.is_empty(),
                    (false, on_device) => !on_device || matches!(cut, Cut::WithoutLibraryBodies),
                };
                let edits: Vec<_> =
                    off_path.filter(goes).filter_map(|id| declared_only(whole, &all[id])).collect();
                (!edits.is_empty()).then(|| attempt(&edits, &is_own_definition))?
            }
            Cut::OwnDefinitions => attempt(&[], &is_own_definition),
            Cut::OwnDeclarations => attempt(&[], &|unit, it| is_emitted(unit, it) || is_own(unit, it)),
            Cut::AllButPrelude => attempt(&[], &|unit, it| !unit.is_prelude(it.span.start)),
        }
    }
}

/// Tests both halves at once, and stops at the first that gives a result.
pub fn failing_half<'a, T: Sync, R: Send>(
    items: &'a [T],
    test: impl Fn(&[T], &Cancel) -> Option<R> + Sync,
    workers: &ThreadPool,
    cancel: &Cancel,
) -> Option<(&'a [T], R)> {
    let (first, second) = items.split_at(items.len() / 2);
    let race = cancel.branch();
    let run = |half| {
        (!race.is_set()).then(|| test(half, &race))?.inspect(|_| race.set()).map(|result| (half, result))
    };
    let (left, right) = workers.join(|| run(first), || run(second));
    left.or(right)
}

/// Nothing is linked, so a function that instantiates nothing of interest needs no body.
fn declared_only(unit: &Unit, function: &Declaration) -> Option<Edit> {
    let is_evaluated =
        function.says(unit, "constexpr") || function.says(unit, "consteval") || function.deduces_result(unit);
    (function.form == Form::Function && !is_evaluated && !unit.is_prelude(function.span.start))
        .then(|| without_body(unit, function))?
}
