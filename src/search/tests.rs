//! Tests of whole searches and attempts, against oracles that need no compiler.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::Index;
use ustr::{UstrSet, ustr};

use super::testing::{ScriptedOracle, fails_if, has, parse, span_of, words};
use super::{Attempt, EditLimits, Search, State, Statistics, Stop};
use crate::lang::cpp::{Declaration, layout};
use crate::lang::{Edit, Language, Token, Unit, spell, tokens};
use crate::oracle::{CompileError, Verdict};
use crate::pass::{PASSES, View};
use crate::process::Cancel;

struct Reduced {
    tokens: Vec<Token>,
    stop: Stop,
    queries: usize,
    statistics: Statistics,
}

/// Runs a search, and checks that each gain shows the failure and is simpler than the one before.
fn reduce(source: &str, jobs: usize, judge: impl Fn(&[Token]) -> Verdict + Sync) -> Reduced {
    let oracle = ScriptedOracle::new(&judge);
    let search = Search {
        oracle: &oracle,
        width: &|| jobs,
        edit_limits: EditLimits { reserved: &UstrSet::default(), is_assembled: false },
        cancel: &Cancel::default(),
        worthwhile_below: usize::MAX,
    };
    let start = Arc::new(State::new(parse(source), 0));
    let mut last_potential = start.potential;
    let mut statistics = Statistics::default();
    let (best, stop) = search.run(start, &mut statistics, |state| {
        assert!(judge(&state.unit.tokens).is_same_failure());
        assert!(state.potential < last_potential);
        last_potential = state.potential;
    });
    Reduced { tokens: best.unit.tokens.clone(), stop, queries: oracle.queries(), statistics }
}

/// A function that calls `s0`, `s1` and so on.
fn calls(count: usize) -> String {
    let statements: String = (0..count).map(|index| format!("s{index}();")).collect();
    format!("void f() {{ {statements} }}")
}

#[test]
fn finds_one_declaration_among_thousands_in_few_queries() {
    let source: String = (0..4000).map(|index| format!("struct s{index} {{}};")).collect();
    let reduced =
        reduce(&source, 1, |candidate| fails_if(candidate.iter().any(|token| token.text == "s1234")));
    assert_eq!(spell(&reduced.tokens), "s1234;");
    assert!(reduced.queries < 200, "{} queries", reduced.queries);
}

#[test]
fn puts_back_what_the_compiler_misses() {
    // No token shows that `k` needs `hidden`, so the sweep takes it once `user` is gone.
    let base =
        State::new(parse("struct hidden {}; struct spare {}; void user(hidden, spare) {} void k() {}"), 0);
    let remove_user = Edit::removing(span_of(&base.unit.tokens, "void user(hidden, spare) {}"));
    let oracle = ScriptedOracle::new(|candidate: &[Token]| {
        if has(candidate, "struct hidden {};") {
            return Verdict::SameFailure(Vec::new());
        }
        Verdict::Rejected(vec![CompileError { missing: Some(ustr("hidden")), ..CompileError::default() }])
    });
    let is_root = |unit: &Unit, declaration: &Declaration| base.unit.reach().is_root(unit, declaration);
    let attempt = Attempt { base: &base, edits: vec![&remove_user], is_root: &is_root, repairs: 4 };

    let result = attempt.run(&oracle, &Cancel::default());

    assert_eq!(spell(&result.accepted.unwrap().unit.tokens), "struct hidden {}; void k() {}");
    assert_eq!(oracle.queries(), 2);
}

#[test]
fn does_not_stop_while_a_refused_edit_could_pass() {
    // Each function can lose its call only after the one before has, and that hardly shrinks the unit.
    let ballast = "1 ".repeat(400);
    let source =
        format!("void f() {{ s0(); }} void g() {{ s1(); }} void h() {{ s2(); }} int ballast = {ballast};");
    let reduced = reduce(&source, 1, |candidate| {
        let is_in_order =
            has(candidate, "s0") <= has(candidate, "s1") && has(candidate, "s1") <= has(candidate, "s2");
        let has_functions =
            ["void f() {", "void g() {", "void h() {"].iter().all(|head| has(candidate, head));
        fails_if(is_in_order && has_functions && candidate.len() > 400)
    });
    assert!(!has(&reduced.tokens, "s2"), "{}", spell(&reduced.tokens));
}

#[test]
fn never_leaves_a_region_without_its_end() {
    let source = "#pragma omp declare target\nint f() { return bug; }\n#pragma omp end declare target\n";
    let reduced = reduce(source, 1, |candidate| {
        fails_if(has(candidate, "#pragma omp declare target") && has(candidate, "int f() { return bug; }"))
    });
    assert_eq!(words(&reduced.tokens), words(&tokens(source)));
}

#[test]
fn never_accepts_new_undefined_behaviour() {
    let reduced = reduce("void k() { set(); read(); }", 2, |candidate| {
        if has(candidate, "read") && !has(candidate, "set") {
            return Verdict::SameFailure(vec![CompileError::default()]);
        }
        fails_if(has(candidate, "read"))
    });
    assert!(has(&reduced.tokens, "set"), "{}", spell(&reduced.tokens));
}

#[test]
fn stops_unchanged_when_no_query_can_tell() {
    let reduced = reduce(&calls(100), 2, |_| Verdict::Inconclusive("disk full".to_owned()));
    assert_eq!(spell(&reduced.tokens), spell(&tokens(&calls(100))));
    assert_eq!(reduced.stop, Stop::Trouble("disk full".to_owned()));
}

#[test]
fn statistics_tell_compile_errors_from_lost_failures() {
    let rejected = reduce(&calls(3), 1, |_| Verdict::Rejected(Vec::new())).statistics;
    let totals = &rejected.passes["remove-statement"];
    assert_eq!(totals.did_not_compile, totals.edits);
    assert_eq!(totals.lost_failure, 0);

    let lost = reduce(&calls(3), 1, |_| Verdict::Lost).statistics;
    let totals = &lost.passes["remove-statement"];
    assert_eq!(totals.lost_failure, totals.edits);
    assert_eq!(totals.did_not_compile, 0);
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn keeps_exactly_what_the_failure_needs(
        needed in prop::collection::btree_set(0..40_usize, 1..6),
        jobs in 1..5_usize,
    ) {
        let names: Vec<String> = needed.iter().map(|index| format!("s{index}")).collect();
        let reduced = reduce(&calls(40), jobs, |candidate| {
            fails_if(names.iter().all(|name| has(candidate, name)))
        });
        let mut left = words(&reduced.tokens);
        left.retain(|word| word.starts_with('s'));
        prop_assert_eq!(left, names);
        prop_assert_eq!(reduced.stop, Stop::Finished);
    }

    #[test]
    fn never_merges_two_edits_that_only_work_apart(
        first in 0..10_usize,
        second in 10..20_usize,
        jobs in 2..9_usize,
    ) {
        let names = [format!("s{first}"), format!("s{second}")];
        let reduced = reduce(&calls(20), jobs, |candidate| {
            fails_if(names.iter().any(|name| has(candidate, name)))
        });
        prop_assert_eq!(names.iter().filter(|name| has(&reduced.tokens, name)).count(), 1);
    }
}

const SAMPLE: &str = r#"namespace n { template <class T, int... N> struct A : B<T> { using U = typename T::x; static constexpr int v = 1;
    A(int a) : m(a) {} __device__ int f(T &t) const { asm("a %0;" : "+r"(t) : "n"(v)); return g<N>(t)...; } int m; };
    template <> struct A<int> { enum E { e = 2 }; }; template <class T> int A<T>::h() { for (int i = 0; i < 2; ++i) if (i) x[i]; else; } }
    using namespace n; typedef A<int>::E F; __global__ void k(A<float> a) { auto l = [=](int z) { return a.f(z); }; k<<<1, 1>>>(l(1)); }"#;

/// Removes or doubles a run of tokens.
#[derive(Debug)]
struct Damage {
    start: Index,
    length: usize,
    doubles: bool,
}

fn any_damage() -> impl Strategy<Value = Damage> {
    (any::<Index>(), 0..12_usize, any::<bool>()).prop_map(|(start, length, doubles)| Damage {
        start,
        length,
        doubles,
    })
}

fn damaged_sample(damages: &[Damage]) -> Unit {
    let mut source = tokens(SAMPLE);
    for damage in damages {
        let start = damage.start.index(source.len());
        let span = start..(start + damage.length).min(source.len() - 1);
        let replacement = if damage.doubles { source[span.clone()].repeat(2) } else { Vec::new() };
        source.splice(span, replacement);
    }
    Unit::new(source, Language::Cpp)
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn no_pass_panics_on_damaged_code(damages in prop::collection::vec(any_damage(), 0..8)) {
        let unit = damaged_sample(&damages);
        let reserved = UstrSet::default();
        let view = View::new(&unit, &reserved, usize::MAX);
        for pass in PASSES.iter().filter(|pass| pass.language == Language::Cpp) {
            let mut edits = Vec::new();
            (pass.propose)(&view, &mut edits);
            for edit in &edits {
                let is_sorted = edit.splices().windows(2).all(|pair| pair[0].span.end <= pair[1].span.start);
                prop_assert!(is_sorted, "{}", pass.name);
            }
        }
        let whole = 0..unit.len();
        prop_assert_eq!(layout::format(&unit, std::slice::from_ref(&whole)).len(), unit.len());
    }
}
