//! Replaces the program by one use of the deepest instantiation that still shows the failure.
//!
//! The candidates for the new root are listed with users before what they use: first the project's
//! own definitions from the end of the file, and then the instantiations in the order in which the
//! compiler began them. Each tail of this list is a set of roots. The shortest tail that shows the
//! failure starts with the deepest guilty root, and bisection finds it. If the front end crashes
//! while it instantiates, the list ends at the crash, and so a very short tail is tried first.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use ustr::UstrSet;

use super::instantiations::Template;
use super::root_function::offloads_with_openmp;
use super::survey::remove_idle_code;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, TokenId, Unit, Zone, apply, tokens};
use crate::oracle::Oracle;
use crate::oracle::probe::{Fact, type_probe};
use crate::pass::View;
use crate::process::Cancel;
use crate::search::attempt::{Attempt, AttemptResult, Fate};
use crate::search::state::State;

/// This many of the last instantiations are always candidates, and are tried first.
const LAST_FEW: usize = 6;
/// Of the earlier instantiations, at most this many of each template are candidates.
const PER_TEMPLATE: usize = 2;
/// A template whose body has at most this many tokens is unlikely to hold the trigger.
const TRIVIAL_BODY: usize = 12;
/// How many times a set of roots is repaired if it does not compile.
const REPAIRS: usize = 4;
/// A new root must remove this share of the unit. For less, it is not worth a survey and the loss of
/// the project's own code.
const LEAST_GAIN: f64 = 0.05;
/// A root that falls short of that still counts if it removes this share together with a survey.
const LEAST_GAIN_WITH_SURVEY: f64 = 0.25;

/// A candidate for the new root.
enum Root<'a> {
    /// A definition that the unit already has, given by its mark.
    Definition(TokenId),
    /// One instantiation of a template, given by what its probe reported.
    Instantiation(&'a Template<'a>, &'a str),
}

pub fn reroot(base: &State, reserved: &UstrSet, oracle: &dyn Oracle, cancel: &Cancel) -> AttemptResult {
    let unit = &base.unit;
    let templates = Template::all_in(unit);
    let mut probes = Edit::default();
    for (number, template) in templates.iter().enumerate() {
        probes.insert(template.body + 1, type_probe(number, &template.question()));
    }
    let Some(answers) = oracle.facts(&apply(&unit.tokens, [&probes]).tokens, cancel) else {
        tracing::debug!("no new root: the front end did not answer the probes");
        return AttemptResult::default();
    };

    let mut roots = own_definitions(unit);
    let first_instantiation = roots.len();
    roots.extend(instantiations(unit, &templates, &answers));
    tracing::debug!(
        "{first_instantiation} definitions and {} instantiations are possible roots",
        roots.len() - first_instantiation
    );

    let mut bisection = Bisection::new(base, roots, reserved, oracle, cancel);
    bisection.result.queries += 1;
    bisection.run(first_instantiation);
    let mut result = bisection.result;
    let gain_of = |state: &State| 1.0 - state.unit.size() as f64 / unit.size() as f64;
    let Some(rerooted) = result.accepted.take_if(|state| gain_of(state) < LEAST_GAIN) else { return result };
    // The sweep goes by names, so it keeps the overloads that only the old root called, and all that they use.
    let surveyed = remove_idle_code(&rerooted, oracle, cancel);
    result.queries += surveyed.queries;
    result.accepted = surveyed.accepted.filter(|state| gain_of(state) >= LEAST_GAIN_WITH_SURVEY);
    if result.accepted.is_none() {
        tracing::debug!("a new root is dropped: it makes the unit hardly smaller");
    }
    result
}

/// The project's own functions, the last one first.
fn own_definitions<'a>(unit: &Unit) -> Vec<Root<'a>> {
    let mut roots = Vec::new();
    for declaration in unit.outline.declarations.iter().rev() {
        let is_own = unit.tokens[declaration.span.start].zone == Zone::Own;
        if is_own && declaration.form == Form::Function && declaration.body.is_some() {
            roots.push(Root::Definition(declaration.mark(unit)));
        }
    }
    roots
}

/// The instantiations that are worth trying, in the order of `answers`.
fn instantiations<'a>(unit: &Unit, templates: &'a [Template], answers: &'a [Fact]) -> Vec<Root<'a>> {
    let mut roots = Vec::new();
    let mut taken_by_template = vec![0; templates.len()];
    for answer in answers.iter().rev() {
        let Some(template) = templates.get(answer.number) else { continue };
        let taken = &mut taken_by_template[answer.number];
        let is_promising = *taken < PER_TEMPLATE && unit.inside(template.body).len() > TRIVIAL_BODY;
        if (roots.len() < LAST_FEW || is_promising) && template.root(&answer.types, "", false).is_some() {
            *taken += 1;
            roots.push(Root::Instantiation(template, &answer.types));
        }
    }
    roots.reverse();
    roots
}

struct Bisection<'a> {
    base: &'a State,
    /// The base with one `;` appended for each root. An edit replaces it by the root's text, so that
    /// a compile error in a root is blamed on that root alone.
    slotted: State,
    /// The marks of the declarations of `slotted`. Any other declaration is a new root.
    old_marks: FxHashSet<TokenId>,
    roots: Vec<Root<'a>>,
    /// The indices of the roots that do not compile.
    broken: FxHashSet<usize>,
    /// An unused name, from which the names of the new roots are made.
    name: &'static str,
    is_openmp: bool,
    oracle: &'a dyn Oracle,
    cancel: &'a Cancel,
    /// The queries so far, and the simplest candidate that is simpler than the base.
    result: AttemptResult,
}

impl<'a> Bisection<'a> {
    fn new(
        base: &'a State,
        roots: Vec<Root<'a>>,
        reserved: &UstrSet,
        oracle: &'a dyn Oracle,
        cancel: &'a Cancel,
    ) -> Self {
        let unit = &base.unit;
        let mut slots = tokens(&";".repeat(roots.len()));
        for slot in &mut slots {
            slot.starts_line = true;
        }
        let slotted = Unit::new([&unit.tokens[..], &slots].concat(), unit.language);
        let old_marks =
            slotted.outline.declarations.iter().map(|declaration| declaration.mark(&slotted)).collect();
        Self {
            base,
            // A set of many roots may be larger than the base, and must be tested all the same.
            slotted: State { unit: Arc::new(slotted), potential: u64::MAX, warnings: base.warnings },
            old_marks,
            roots,
            broken: FxHashSet::default(),
            name: View::new(unit, reserved, 0).unused_name("instance").as_str(),
            is_openmp: offloads_with_openmp(unit),
            oracle,
            cancel,
            result: AttemptResult::default(),
        }
    }

    fn run(&mut self, first_instantiation: usize) {
        let count = self.roots.len();
        // The tail from `failing` on shows the failure, and the tail from `passing` on does not.
        // The whole list is assumed to show it.
        let mut failing = 0;
        let mut passing = count;
        let mut first_guesses =
            [count.saturating_sub(LAST_FEW).max(first_instantiation), first_instantiation].into_iter();
        while failing + 1 < passing {
            let guess = first_guesses.find(|&guess| failing < guess && guess < passing);
            let start = guess.unwrap_or((failing + passing) / 2);
            if self.shows_failure(start..count) {
                failing = start;
            } else {
                passing = start;
            }
        }
        if failing < count {
            self.shows_failure(failing..failing + 1);
        }
    }

    /// Tests the unit with only these roots, and keeps the candidate if it is the best so far.
    fn shows_failure(&mut self, chosen: Span) -> bool {
        if self.result.trouble.is_some() {
            return false;
        }
        let mut definitions = FxHashSet::default();
        let mut edits = Vec::new();
        let mut root_of_edit = Vec::new();
        for index in chosen.clone().filter(|index| !self.broken.contains(index)) {
            match self.roots[index] {
                Root::Definition(mark) => {
                    definitions.insert(mark);
                }
                Root::Instantiation(template, answer) => {
                    let name = if chosen.len() == 1 {
                        self.name.to_owned()
                    } else {
                        format!("{}_{index}", self.name)
                    };
                    let text = template.root(answer, &name, self.is_openmp).unwrap_or_default();
                    let slot = self.base.unit.len() + index;
                    edits.push(Edit::replacing(slot..slot + 1, tokens(&text)));
                    root_of_edit.push(index);
                }
            }
        }
        if definitions.is_empty() && edits.is_empty() {
            return false;
        }

        let is_root = |unit: &Unit, declaration: &Declaration| {
            let mark = declaration.mark(unit);
            !self.old_marks.contains(&mark)
                || definitions.contains(&mark)
                || stays(&self.base.unit, unit, declaration)
        };
        let attempt = Attempt {
            base: &self.slotted,
            edits: edits.iter().collect(),
            is_root: &is_root,
            repairs: REPAIRS,
        };
        let result = attempt.run(self.oracle, self.cancel);
        tracing::debug!(
            "the roots {chosen:?} took {} queries and ended as {:?}",
            result.queries,
            result.fates.last()
        );
        self.result.queries += result.queries;
        self.result.trouble = result.trouble;
        for (index, fate) in root_of_edit.into_iter().zip(result.fates) {
            if matches!(fate, Fate::Blamed(_)) {
                self.broken.insert(index);
            }
        }

        let Some(state) = result.accepted else { return false };
        if state.potential < self.result.accepted.as_ref().unwrap_or(self.base).potential {
            self.result.accepted = Some(state);
        }
        true
    }
}

/// Whether a declaration of `base` stays under any new root. Directives bear on the code after them,
/// and a library's orphans are there for a reason that only the compiler knows.
fn stays(base: &Unit, unit: &Unit, declaration: &Declaration) -> bool {
    if declaration.form == Form::Directive {
        return base.reach().is_root(unit, declaration);
    }
    unit.tokens[declaration.span.start].zone != Zone::Own && base.reach().is_orphan(unit, declaration)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Token, spell};
    use crate::oracle::Verdict;
    use crate::search::testing::{fails_if, has, parse};

    /// A front end that instantiates the templates in reverse order, and fails on `bug`.
    struct FrontEnd;

    impl Oracle for FrontEnd {
        fn test(&self, candidate: &[Token], _: &Cancel) -> Verdict {
            fails_if(has(candidate, "bug"))
        }

        fn facts(&self, _: &[Token], _: &Cancel) -> Option<Vec<Fact>> {
            let types = "void, offrepro_list<>, offrepro_list<int>";
            Some((0..4).rev().map(|number| Fact { number, types: types.to_owned() }).collect())
        }
    }

    #[test]
    fn finds_the_deepest_instantiation_that_shows_the_failure() {
        let kept =
            "template <class T> void leaf(T t) {} template <class T> void guilty(T t) { leaf(t); bug; }";
        let callers = "template <class T> void inner(T t) { guilty(t); } template <class T> void outer(T t) { inner(t); }";
        let base = State::new(parse(&format!("{kept} {callers} int main() {{ outer(1); }}")), 0);

        let result = reroot(&base, &UstrSet::default(), &FrontEnd, &Cancel::default());

        let expected = format!("{kept} void instance(int p0) {{ guilty(p0); }}");
        assert_eq!(spell(&result.accepted.unwrap().unit.tokens), expected);
    }
}
