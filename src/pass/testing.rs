//! Before-and-after checks for the tests of passes. Spacing is ignored.

use ustr::{UstrSet, ustr};

use super::catalogue::Propose;
use super::{PASSES, Pass, Safeguards, View};
use crate::lang::{Edit, Language, Token, Unit, apply, ptx, tokens};

/// Asserts that the pass proposes exactly these results, in this order.
#[track_caller]
pub fn check(pass: Propose, source: &str, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|text| words(&tokens(text))).collect();
    assert_eq!(results_of(pass, source), expected);
}

/// What the pass makes of a C++ source. A result has a space between its tokens.
pub fn results_of(pass: Propose, source: &str) -> Vec<String> {
    results(pass, Unit::new(tokens(source), Language::Cpp))
}

/// Asserts that the pass proposes this result, among others.
#[track_caller]
pub fn offers(pass: Propose, source: &str, expected: &str) {
    offers_in(Language::Cpp, tokens, pass, source, expected);
}

/// Like [`offers`], for PTX.
#[track_caller]
pub fn offers_ptx(pass: Propose, source: &str, expected: &str) {
    offers_in(Language::Ptx, ptx::tokens, pass, source, expected);
}

/// Like [`offers`], for the language that `lex` reads.
#[track_caller]
pub fn offers_in(
    language: Language,
    lex: impl Fn(&str) -> Vec<Token>,
    pass: Propose,
    source: &str,
    expected: &str,
) {
    let results = results(pass, Unit::new(lex(source), language));
    assert!(results.contains(&words(&lex(expected))), "not among {results:#?}");
}

/// Like [`check`], for the pass of this name and with the safeguards applied.
#[track_caller]
pub fn check_guarded(name: &str, source: &str, expected: &[&str]) {
    let expected: Vec<_> = expected.iter().map(|text| words(&tokens(text))).collect();
    assert_eq!(guarded_results(pass_named(name), source), expected);
}

/// Like [`offers`], for the pass of this name and with the safeguards applied.
#[track_caller]
pub fn offers_guarded(name: &str, source: &str, expected: &str) {
    let results = guarded_results(pass_named(name), source);
    assert!(results.contains(&words(&tokens(expected))), "not among {results:#?}");
}

/// Asserts that no C++ pass gets a bad result past the safeguards. A result has a space between its tokens.
#[track_caller]
pub fn never_offers(source: &str, is_bad: impl Fn(&str) -> bool) {
    for pass in PASSES.iter().filter(|pass| pass.language == Language::Cpp) {
        for result in guarded_results(pass, source) {
            assert!(!is_bad(&result), "{} proposes {result}", pass.name);
        }
    }
}

/// Calls `inspect` with a view of the whole of a C++ source.
pub fn with_view<T>(source: &str, inspect: impl FnOnce(&View) -> T) -> T {
    inspect(&View::new(&Unit::new(tokens(source), Language::Cpp), &UstrSet::default(), usize::MAX))
}

fn pass_named(name: &str) -> &'static Pass {
    PASSES.iter().find(|pass| pass.name == name).expect("the catalogue has the pass")
}

fn guarded_results(pass: &Pass, source: &str) -> Vec<String> {
    with_view(source, |view| {
        let mut edits = Vec::new();
        (pass.propose)(view, &mut edits);
        texts_after(view, &Safeguards::new(view).apply(pass, edits))
    })
}

fn results(pass: Propose, unit: Unit) -> Vec<String> {
    // These stand for the names that CUDA's prelude declares.
    let reserved = UstrSet::from_iter([ustr("float2"), ustr("fma")]);
    let mut edits = Vec::new();
    pass(&View::new(&unit, &reserved, usize::MAX), &mut edits);
    texts_after(&unit, &edits)
}

/// The text of the unit after each of the edits.
fn texts_after(unit: &Unit, edits: &[Edit]) -> Vec<String> {
    let changes = edits.iter().filter(|edit| !edit.is_empty());
    changes.map(|edit| words(&apply(&unit.tokens, [edit]).tokens)).collect()
}

fn words(tokens: &[Token]) -> String {
    let words: Vec<&str> = tokens.iter().map(|token| token.text.as_str()).collect();
    words.join(" ")
}
