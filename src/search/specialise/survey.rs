//! Asks the front end which template code it instantiates, and removes the rest.
//!
//! The sweep goes by names, so it keeps most of a template library: every overload and every branch
//! of `if constexpr` names more of it. A survey plants a probe in each piece of template code. Code
//! whose probe the compiler does not report is *idle*.

use rustc_hash::FxHashSet;

use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Span, TokenId, Unit, apply, tokens};
use crate::oracle::Oracle;
use crate::oracle::probe::presence_probe;
use crate::pass::without_body;
use crate::process::Cancel;
use crate::search::attempt::AttemptResult;
use crate::search::halving::{keep_outermost, make_most_edits};
use crate::search::state::State;

/// How many groups of removals are tested if they do not all work together. That happens if the front
/// end fails on code that it only parses, or crashes before it reaches the probe of guilty code.
const MAX_GROUPS: usize = 13;

/// A piece of template code that the compiler may or may not instantiate.
enum TemplateCode<'a> {
    Function(&'a Declaration),
    /// One branch of an `if constexpr`.
    Branch(Span),
    Class(&'a Declaration),
}

/// Runs one survey. The result has no fates, because its edits come from no pass.
pub fn remove_idle_code(base: &State, oracle: &dyn Oracle, cancel: &Cancel) -> AttemptResult {
    let Some(idle) = find_idle_code(&base.unit, oracle, cancel) else { return AttemptResult::default() };
    let first = make_most_edits(base, &removals_of(&base.unit, &idle), MAX_GROUPS, oracle, cancel);
    let queries = 1 + first.queries;
    let Some(without_bodies) = &first.accepted else { return AttemptResult { queries, ..first } };

    // Most idle functions can go altogether, but one that is only named in `decltype` cannot. So
    // their declarations get a test of their own.
    let declarations = removals_of_declarations(&base.unit, &idle, &without_bodies.unit);
    let second = make_most_edits(without_bodies, &declarations, 1, oracle, cancel);
    AttemptResult {
        queries: queries + second.queries,
        accepted: second.accepted.or(first.accepted),
        ..AttemptResult::default()
    }
}

/// Returns `None` if the compiler was not asked, or gave no answer.
fn find_idle_code<'a>(unit: &'a Unit, oracle: &dyn Oracle, cancel: &Cancel) -> Option<Vec<TemplateCode<'a>>> {
    let pieces = template_code(unit);
    if pieces.is_empty() {
        tracing::debug!("no survey: the unit has no template code");
        return None;
    }
    let mut probes = Edit::default();
    for (number, piece) in pieces.iter().enumerate() {
        piece.plant_probe(&mut probes, number);
    }
    let Some(facts) = oracle.facts(&apply(&unit.tokens, [&probes]).tokens, cancel) else {
        tracing::debug!("a survey is dropped: the front end did not answer the probes");
        return None;
    };
    let compiled: FxHashSet<usize> = facts.iter().map(|fact| fact.number).collect();
    tracing::debug!("a survey found {} of {} pieces of template code in use", compiled.len(), pieces.len());
    let idle = pieces.into_iter().enumerate().filter(|(number, _)| !compiled.contains(number));
    Some(idle.map(|(_, piece)| piece).collect())
}

fn template_code(unit: &Unit) -> Vec<TemplateCode<'_>> {
    let mut pieces = Vec::new();
    for declaration in &unit.outline.declarations {
        let is_editable_definition = declaration.body.is_some() && !unit.is_prelude(declaration.span.start);
        if !is_editable_definition || !unit.is_in_template(declaration) {
            continue;
        }
        match declaration.form {
            Form::Function => pieces.push(TemplateCode::Function(declaration)),
            Form::Class if declaration.name.is_some() => pieces.push(TemplateCode::Class(declaration)),
            _ => {}
        }
    }
    for statement in unit.statements() {
        let start = statement.span.start;
        if unit.at(start + 1) == "constexpr"
            && unit.owner(start).is_some_and(|owner| unit.is_in_template(owner))
        {
            // An `else if` is a statement of its own, and gets its probes as that.
            let branches = statement.branches.iter().filter(|branch| unit.at(branch.start) != "if");
            pieces.extend(branches.cloned().map(TemplateCode::Branch));
        }
    }
    pieces
}

impl TemplateCode<'_> {
    fn plant_probe(&self, probes: &mut Edit, number: usize) {
        match self {
            Self::Function(definition) | Self::Class(definition) => {
                if let Some(body) = definition.body {
                    probes.insert(body + 1, presence_probe(number));
                }
            }
            Self::Branch(branch) => {
                probes.insert(branch.start, [tokens("{"), presence_probe(number)].concat());
                probes.insert(branch.end, tokens("}"));
            }
        }
    }

    /// The edit that removes this code, and leaves what the code around it needs to compile.
    fn removal(&self, unit: &Unit) -> Option<Edit> {
        match self {
            Self::Function(function) => without_body(unit, function),
            Self::Branch(branch) if branch.len() > 2 => Some(Edit::replacing(branch.clone(), tokens("{}"))),
            Self::Branch(_) => None,
            Self::Class(class) => without_definition(unit, class),
        }
    }
}

/// Leaves a forward declaration of the class, or nothing if it is declared elsewhere.
fn without_definition(unit: &Unit, class: &Declaration) -> Option<Edit> {
    // In `struct S {} s;` the variable needs the definition.
    if !class.other_names.is_empty() {
        return None;
    }
    if class.specialises(unit).is_some() || !class.qualifier(unit).is_empty() {
        return Some(Edit::removing(class.span.clone()));
    }
    let mut start = class.colon.unwrap_or(class.body?);
    if unit.before(start) == "final" {
        start -= 1;
    }
    Some(Edit::removing(start..class.span.end - 1))
}

/// The edits that remove the idle code. None of them overlaps another.
fn removals_of(unit: &Unit, idle: &[TemplateCode]) -> Vec<Edit> {
    let mut edits: Vec<Edit> = idle.iter().filter_map(|piece| piece.removal(unit)).collect();
    // Assertions in functions go too. They generate no code, but keep alive all that they name.
    for statement in unit.statements() {
        if statement.in_block && unit.at(statement.span.start) == "static_assert" {
            edits.push(Edit::removing(statement.span.clone()));
        }
    }
    keep_outermost(&mut edits);
    edits
}

/// The edits that remove from `reduced` what is left of the functions that were idle in `surveyed`.
/// Constructors, destructors and conversions stay, since a class changes its meaning without them.
fn removals_of_declarations(surveyed: &Unit, idle: &[TemplateCode], reduced: &Unit) -> Vec<Edit> {
    let mut idle_functions = FxHashSet::<TokenId>::default();
    for piece in idle {
        if let TemplateCode::Function(function) = piece {
            idle_functions.insert(function.mark(surveyed));
        }
    }
    let mut edits = Vec::new();
    for declaration in &reduced.outline.declarations {
        let was_idle = declaration.body.is_none() && idle_functions.contains(&declaration.mark(reduced));
        if was_idle && declaration.leading_type(reduced).is_some() {
            edits.push(Edit::removing(declaration.span.clone()));
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::Token;
    use crate::oracle::Verdict;
    use crate::oracle::probe::Fact;
    use crate::search::testing::{fails_if, has, parse, words};

    /// A front end that instantiates exactly the code which starts with the word `used`.
    struct FrontEnd {
        /// The failure needs this text.
        needs: &'static str,
    }

    impl Oracle for FrontEnd {
        fn test(&self, candidate: &[Token], _: &Cancel) -> Verdict {
            fails_if(has(candidate, self.needs))
        }

        fn facts(&self, probed: &[Token], _: &Cancel) -> Option<Vec<Fact>> {
            let mut compiled = Vec::new();
            let mut last_probe = None;
            for token in probed {
                if let Some(number) = token.text.strip_prefix("offrepro_probe_") {
                    last_probe = number.parse().ok();
                } else if token.text == "used" {
                    compiled.push(Fact { number: last_probe?, types: String::new() });
                }
            }
            Some(compiled)
        }
    }

    fn check(source: &str, needs: &'static str, expected: &str) {
        let base = State::new(parse(source), 0);
        let result = remove_idle_code(&base, &FrontEnd { needs }, &Cancel::default());
        assert_eq!(words(&result.accepted.unwrap().unit.tokens), words(&tokens(expected)));
    }

    const OVERLOADS: &str = "template <class T> void f(T) { used(); } template <class T> void f(T *) { idle(); } void k() { f(1); }";

    #[test]
    fn removes_an_overload_that_is_not_instantiated() {
        check(OVERLOADS, "used", "template <class T> void f(T) { used(); } void k() { f(1); }");
    }

    #[test]
    fn keeps_the_declaration_of_an_idle_function_if_it_is_needed() {
        check(OVERLOADS, "f(T *)", &OVERLOADS.replace("{ idle(); }", ";"));
    }

    #[test]
    fn empties_a_discarded_branch_and_drops_assertions() {
        check(
            "template <int N> void f() { used(); static_assert(N); if constexpr (N) used(); else idle(); } \
             void k() { f<1>(); }",
            "used",
            "template <int N> void f() { used(); if constexpr (N) used(); else {} } void k() { f<1>(); }",
        );
    }

    #[test]
    fn an_idle_class_stays_declared_but_an_idle_specialisation_goes() {
        check(
            "template <class T> struct A final : T { void m() { idle(); } }; \
             template <class T> struct A<T *> { int x; }; void k(A<int> *) {}",
            "k",
            "template <class T> struct A; void k(A<int> *) {}",
        );
    }
}
