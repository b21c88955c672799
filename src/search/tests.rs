//! The search against oracles that need no compiler.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use ustr::{UstrSet, ustr};

use super::{Search, State, Statistics, Stop};
use crate::lang::{Language, Token, Unit, spell, tokens};
use crate::oracle::{CompileError, Oracle, Verdict};
use crate::pass::{PASSES, View};
use crate::process::Cancel;

struct Judge<F>(F, AtomicUsize);

impl<F: Fn(&[Token]) -> Verdict + Sync> Oracle for Judge<F> {
    fn test(&self, candidate: &[Token], _: &Cancel) -> Verdict {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0(candidate)
    }
}

struct Reduced {
    text: String,
    stop: Stop,
    queries: usize,
}

/// Also checks that each gain passes the test and is simpler than the one before.
fn reduce(source: &str, jobs: usize, judge: impl Fn(&[Token]) -> Verdict + Sync) -> Reduced {
    let oracle = Judge(&judge, AtomicUsize::new(0));

    let search = Search {
        oracle: &oracle,
        width: &|| jobs,
        reserved: &UstrSet::default(),
        cancel: &Cancel::default(),
        worthwhile_below: usize::MAX,
    };
    let start = Arc::new(State::new(Unit::new(tokens(source), Language::Cpp), 0));
    let mut last = start.potential;
    let (best, stop) = search.run(start, &mut Statistics::default(), |state| {
        assert!(judge(&state.unit.tokens).is_same_failure());
        assert!(state.potential < std::mem::replace(&mut last, state.potential));
    });
    Reduced { text: spell(&best.unit.tokens), stop, queries: oracle.1.into_inner() }
}

fn fails_if(condition: bool) -> Verdict {
    if condition { Verdict::SameFailure(Vec::new()) } else { Verdict::Lost }
}

fn has(candidate: &[Token], name: &str) -> bool {
    candidate.iter().any(|token| token.text == name)
}

fn calls(count: usize) -> String {
    format!("void f() {{ {} }}", (0..count).map(|index| format!("s{index}();")).collect::<String>())
}

#[test]
fn finds_one_declaration_among_thousands_in_few_queries() {
    let source: String = (0..4000).map(|index| format!("struct s{index} {{}};")).collect();
    let reduced = reduce(&source, 1, |candidate| fails_if(has(candidate, "s1234")));
    assert_eq!(reduced.text, "s1234;");
    assert!(reduced.queries < 200, "{} queries", reduced.queries);
}

#[test]
fn puts_back_what_the_compiler_misses() {
    // No token shows that `k` needs `hidden`, which only `user` is seen to keep.
    let reduced = reduce("struct hidden {}; void user(hidden) {} void k() { bug(); }", 1, |candidate| {
        match has(candidate, "hidden") {
            true => fails_if(has(candidate, "bug")),
            false => Verdict::Rejected(vec![CompileError {
                missing: Some(ustr("hidden")),
                ..CompileError::default()
            }]),
        }
    });
    assert!(reduced.text.contains("hidden") && !reduced.text.contains("user"), "{}", reduced.text);
}

#[test]
fn never_accepts_new_undefined_behaviour() {
    let reduced = reduce("void k() { set(); read(); }", 2, |candidate| match has(candidate, "read") {
        true => Verdict::SameFailure(vec![CompileError::default(); usize::from(!has(candidate, "set"))]),
        false => Verdict::Lost,
    });
    assert!(reduced.text.contains("set"), "{}", reduced.text);
}

#[test]
fn stops_unchanged_when_no_query_can_tell() {
    let reduced = reduce(&calls(100), 2, |_| Verdict::Inconclusive("disk full".to_owned()));
    assert_eq!(
        (reduced.text, reduced.stop),
        (spell(&tokens(&calls(100))), Stop::Trouble("disk full".to_owned()))
    );
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn keeps_exactly_what_the_failure_needs(needed in prop::collection::btree_set(0..40_usize, 1..6), jobs in 1..5_usize) {
        let names: Vec<_> = needed.iter().map(|index| format!("s{index}")).collect();
        let reduced = reduce(&calls(40), jobs, |candidate| fails_if(names.iter().all(|name| has(candidate, name))));
        let left: Vec<_> = tokens(&reduced.text).iter().map(|it| it.text.to_string()).filter(|it| it.starts_with('s')).collect();
        prop_assert_eq!(left, names);
        prop_assert_eq!(reduced.stop, Stop::Finished);
    }

    #[test]
    fn never_merges_two_edits_that_only_work_apart(pair in (0..10_usize, 10..20_usize), jobs in 2..9_usize) {
        let names = [format!("s{}", pair.0), format!("s{}", pair.1)];
        let reduced = reduce(&calls(20), jobs, |candidate| fails_if(names.iter().any(|name| has(candidate, name))));
        let left = tokens(&reduced.text);
        prop_assert_eq!(names.iter().filter(|name| has(&left, name)).count(), 1);
    }
}

const SAMPLE: &str = r#"namespace n { template <class T, int... N> struct A : B<T> { using U = typename T::x; static constexpr int v = 1;
    A(int a) : m(a) {} __device__ int f(T &t) const { asm("a %0;" : "+r"(t) : "n"(v)); return g<N>(t)...; } int m; };
    template <> struct A<int> { enum E { e = 2 }; }; template <class T> int A<T>::h() { for (int i = 0; i < 2; ++i) if (i) x[i]; else; } }
    using namespace n; typedef A<int>::E F; __global__ void k(A<float> a) { auto l = [=](int z) { return a.f(z); }; k<<<1, 1>>>(l(1)); }"#;

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn no_pass_panics_on_damaged_code(cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, any::<bool>()), 0..8)) {
        let mut source = tokens(SAMPLE);
        for (index, length, repeats) in cuts {
            let start = index.index(source.len());
            let span = start..(start + length).min(source.len() - 1);
            let copy = if repeats { [&source[span.clone()]; 2].concat() } else { Vec::new() };
            source.splice(span, copy);
        }
        let (unit, reserved) = (Unit::new(source, Language::Cpp), UstrSet::default());
        let view = View::new(&unit, &reserved, usize::MAX);
        for pass in PASSES.iter().filter(|pass| pass.language == Language::Cpp) {
            let mut edits = Vec::new();
            (pass.propose)(&view, &mut edits);
            for splices in edits.iter().map(|edit| edit.splices()) {
                prop_assert!(splices.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start), "{}", pass.name);
            }
        }
        prop_assert_eq!(crate::lang::cpp::layout::format(&unit, std::slice::from_ref(&(0..unit.len()))).len(), unit.len());
    }
}
