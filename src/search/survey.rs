//! Asks the front end which template code it instantiates, and removes the rest.
//!
//! Names alone keep most of a template library, since every overload and every branch of
//! `if constexpr` names more of it.

use rustc_hash::FxHashSet;

use super::attempt::{Attempt, Outcome, State};
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, TokenId, Unit, apply, tokens};
use crate::oracle::Oracle;
use crate::oracle::probe::{Place, probe};
use crate::pass::without_body;
use crate::process::Cancel;

const REPAIRS: usize = 5;
/// Edits that take less than this share of the unit are not worth a query of their own.
const LEAST_SHARE: f64 = 0.01;

pub fn remove_idle_code(base: &State, oracle: &dyn Oracle, cancel: &Cancel) -> Outcome {
    let Some(idle) = Idle::find(&base.unit, oracle, cancel) else { return Outcome::default() };
    let first = attempt(base, &idle.edits(&base.unit), oracle, cancel);
    let queries = 1 + first.queries;
    let Some(bodiless) = &first.accepted else { return Outcome { queries, ..first } };
    // Most idle functions can go altogether, but one that is only named in `decltype` cannot.
    let marks: FxHashSet<TokenId> = idle.functions.iter().map(|it| it.mark(&base.unit)).collect();
    let unit = &bodiless.unit;
    let is_spare = |it: &&Declaration| {
        it.body.is_none() && marks.contains(&it.mark(unit)) && it.leading_type(unit).is_some()
    };
    let edits: Vec<_> =
        unit.outline.declarations.iter().filter(is_spare).map(|it| Edit::removing(it.span.clone())).collect();
    let second = attempt(bodiless, &edits, oracle, cancel);
    Outcome {
        queries: queries + second.queries,
        accepted: second.accepted.or(first.accepted),
        ..Outcome::default()
    }
}

fn attempt(base: &State, edits: &[Edit], oracle: &dyn Oracle, cancel: &Cancel) -> Outcome {
    let removed: usize = edits.iter().flat_map(Edit::splices).map(|splice| splice.span.len()).sum();
    if (removed as f64) < LEAST_SHARE * base.unit.size() as f64 {
        return Outcome::default();
    }
    let is_root = |unit: &Unit, declaration: &Declaration| base.unit.reach().is_root(unit, declaration);
    let outcome = Attempt { base, edits: edits.iter().collect(), is_root: &is_root, repairs: REPAIRS }
        .run(oracle, cancel);
    Outcome { fates: Vec::new(), ..outcome }
}

struct Idle<'a> {
    functions: Vec<&'a Declaration>,
    branches: Vec<Span>,
    classes: Vec<&'a Declaration>,
}

impl<'a> Idle<'a> {
    fn find(unit: &'a Unit, oracle: &dyn Oracle, cancel: &Cancel) -> Option<Self> {
        let style = oracle.probing()?;
        let is_template = |function: &Declaration| {
            let is_open =
                |scope: &Declaration| scope.template.is_some_and(|open| !unit.inside(open).is_empty());
            std::iter::successors(Some(function), |it| unit.parent(it)).any(is_open)
        };
        let defined =
            unit.outline.declarations.iter().filter(|it| it.form == Form::Function && it.body.is_some());
        let functions: Vec<_> =
            defined.filter(|it| !unit.is_prelude(it.span.start) && is_template(it)).collect();
        let choices = unit.statements().iter().filter(|it| {
            unit.at(it.span.start + 1) == "constexpr" && unit.owner(it.span.start).is_some_and(is_template)
        });
        // An `else if` is a choice of its own.
        let branches: Vec<Span> =
            choices.flat_map(|it| it.branches.clone()).filter(|it| unit.at(it.start) != "if").collect();
        let mut probes = Edit::default();
        for (number, function) in functions.iter().enumerate() {
            probes.insert(function.body? + 1, probe(style, Place::Function, number));
        }
        for (number, branch) in (functions.len()..).zip(&branches) {
            probes.insert(branch.start, [tokens("{"), probe(style, Place::Branch, number)].concat());
            probes.insert(branch.end, tokens("}"));
        }
        let is_open_class = |it: &&Declaration| {
            it.form == Form::Class && it.name.is_some() && it.body.is_some() && is_template(it)
        };
        let classes: Vec<_> = unit
            .outline
            .declarations
            .iter()
            .filter(|it| !unit.is_prelude(it.span.start))
            .filter(is_open_class)
            .collect();
        for (number, class) in (functions.len() + branches.len()..).zip(&classes) {
            probes.insert(class.body? + 1, probe(style, Place::Class, number));
        }
        let compiled = (!probes.is_empty())
            .then(|| oracle.probes_compiled(&apply(&unit.tokens, [&probes]).tokens, cancel))??;
        let mut is_idle = (0..).map(|number| !compiled.contains(&number));
        let functions = functions.into_iter().filter(|_| is_idle.next() == Some(true)).collect();
        let branches = branches.into_iter().filter(|_| is_idle.next() == Some(true)).collect();
        Some(Self {
            functions,
            branches,
            classes: classes.into_iter().filter(|_| is_idle.next() == Some(true)).collect(),
        })
    }

    /// Assertions go too: they compile nothing, but name much.
    fn edits(&self, unit: &Unit) -> Vec<Edit> {
        let assertions =
            unit.statements().iter().filter(|it| it.in_block && unit.at(it.span.start) == "static_assert");
        let mut edits: Vec<Edit> =
            self.functions.iter().filter_map(|function| without_body(unit, function)).collect();
        edits.extend(
            self.branches
                .iter()
                .filter(|it| it.len() > 2)
                .map(|it| Edit::replacing(it.clone(), tokens("{}"))),
        );
        edits.extend(assertions.map(|it| Edit::removing(it.span.clone())));
        for class in self.classes.iter().filter(|it| it.other_names.is_empty()) {
            let is_declared_elsewhere =
                class.specialises(unit).is_some() || !class.qualifier(unit).is_empty();
            let definition = class.body.map(|body| class.colon.unwrap_or(body)..class.span.end - 1);
            let last_word =
                definition.map(|it| it.start - usize::from(unit.before(it.start) == "final")..it.end);
            edits.extend(
                if is_declared_elsewhere { Some(class.span.clone()) } else { last_word }.map(Edit::removing),
            );
        }
        // Of nested edits, the outer one stays.
        let span = |edit: &Edit| edit.splices()[0].span.clone();
        edits.sort_by_key(|edit| (span(edit).start, std::cmp::Reverse(span(edit).end)));
        edits.dedup_by(|inner, outer| span(inner).start < span(outer).end);
        edits
    }
}
