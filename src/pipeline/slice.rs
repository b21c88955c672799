//! The first cut: keeps what the likeliest roots reach, before any search.

use std::sync::mpsc;

use rayon::ThreadPool;
use rustc_hash::FxHashSet;

use crate::lang::cpp::{Declaration, Form, Sweep, is_emitted};
use crate::lang::ptx::Symbol;
use crate::lang::{Edit, TokenId, Unit, Zone, tokens};
use crate::oracle::Oracle;
use crate::pass::without_body;
use crate::process::Cancel;
use crate::search::{Attempt, State};

/// A slice is worth many more repairs than an ordinary edit.
const REPAIRS: usize = 12;

/// The boldest first.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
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
    pub const BOLD: [Self; 5] = [
        Self::GuiltyFunction,
        Self::WithoutLibraryBodies,
        Self::WithoutHostBodies,
        Self::OwnDefinitions,
        Self::OwnDeclarations,
    ];
}

pub struct Slicer<'a> {
    pub whole: &'a State,
    /// The function on which the back end fails, by mangled name.
    pub guilty: Option<&'a str>,
    pub oracle: &'a dyn Oracle,
    pub workers: &'a ThreadPool,
}

impl Slicer<'_> {
    /// Tries the cuts side by side, and takes the first in their order that shows the failure.
    pub fn first_of(&self, cuts: &[Cut], cancel: &Cancel) -> Option<State> {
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
    pub fn halve_roots(&self, cancel: &Cancel) -> Option<State> {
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
        let is_guilty = |unit: &Unit, it: &Declaration| {
            let mut scopes = std::iter::successors(unit.parent(it), |scope| unit.parent(scope))
                .filter_map(|scope| scope.key(unit));
            it.form == Form::Function
                && it.key(unit).as_ref() == path.last()
                && it.runs_on_device(unit)
                && scopes.all(|scope| path.contains(&scope))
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
                let qualified = symbol.as_ref()?.qualified.as_str();
                if !qualified.contains('<') {
                    return attempt(&[], &is_guilty);
                }
                // Lambdas and local types have no name to spell.
                if qualified.contains(['{', '#', '$']) || qualified.contains(")::") {
                    return None;
                }
                let instantiation = Edit::replacing(
                    whole.len()..whole.len(),
                    tokens(&format!("\nauto *instance = &{qualified};")),
                );
                attempt(&[instantiation], &|unit, it| it.span.end == unit.len())
            }
            Cut::WithoutLibraryBodies | Cut::WithoutHostBodies => {
                let all = &whole.outline.declarations;
                let sweep = Sweep::new(whole, |it| is_own_definition(whole, it));
                let leading = sweep.leading_to(
                    (0..all.len()).filter(|&id| sweep.keeps(id) && is_guilty(whole, &all[id])).collect(),
                );
                let off_path =
                    (0..all.len()).filter(|id| sweep.keeps(*id) && !leading.contains(id)).map(|id| &all[id]);
                // With no guilty function known, any of the project's own may lead to the failure.
                let goes = |it: &&Declaration| match (is_own(whole, it), it.runs_on_device(whole)) {
                    (true, on_device) => !on_device && !leading.is_empty(),
                    (false, on_device) => !on_device || matches!(cut, Cut::WithoutLibraryBodies),
                };
                let edits: Vec<_> = off_path.filter(goes).filter_map(|it| declared_only(whole, it)).collect();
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
