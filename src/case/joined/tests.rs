use super::{JoinedSources, Joiner};
use crate::case::FileId;
use crate::lang::{Edit, Language, Token, Unit, apply, fortran, spell, tokens};

fn join(texts: &[&str]) -> (JoinedSources, Unit) {
    join_units(&Vec::from_iter(texts.iter().map(|text| Unit::new(tokens(text), Language::Cpp))))
}

fn join_units(units: &[Unit]) -> (JoinedSources, Unit) {
    let mut joiner = Joiner::new(units[0].language);
    for (index, unit) in units.iter().enumerate() {
        joiner.add(FileId(index), unit);
    }
    joiner.finish()
}

fn words(tokens: &[Token]) -> String {
    spell(tokens).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn split(joined: &JoinedSources, unit: &Unit) -> Vec<String> {
    joined.split(unit).iter().map(|part| words(&part.tokens)).collect()
}

/// Replaces the first place that is spelled like `old`.
fn replaced(unit: &Unit, old: &str, new: &str) -> Unit {
    let old = tokens(old);
    let is_old = |window: &[Token]| window.iter().zip(&old).all(|(left, right)| left.text == right.text);
    let start = unit.tokens.windows(old.len()).position(is_old).unwrap();
    let edit = Edit::replacing(start..start + old.len(), tokens(new));
    Unit::new(apply(&unit.tokens, [&edit]).tokens, unit.language)
}

const CALLEE: &str = "namespace n { struct S { int a; }; int f(S); } int n::f(S) { return 1; }";
const CALLER: &str = "namespace n { struct S { int a; }; int f(S); } int g() { return n::f({}); }";

#[test]
fn a_header_is_there_once_and_an_edit_of_it_reaches_every_source() {
    let (joined, unit) = join(&[CALLEE, CALLER]);
    assert_eq!(words(&unit.tokens), format!("{CALLEE} int g() {{ return n::f({{}}); }}"));
    assert_eq!(split(&joined, &unit), [CALLEE, CALLER]);
    let edited = replaced(&unit, "int a;", "char a;");
    assert_eq!(split(&joined, &edited), [CALLEE, CALLER].map(|text| text.replace("int a", "char a")));
}

#[test]
fn declarations_that_clash_stay_in_their_own_sources() {
    let texts = [
        "static int h() { return 1; } namespace n { int f() { return h(); } }",
        "static int h() { return 2; } namespace n { int g() { return h(); } }",
    ];
    let (joined, unit) = join(&texts);
    assert_eq!(split(&joined, &unit)[0], texts[0]);
    let with_first_opening = format!("namespace n {{ }} {}", texts[1]);
    assert_eq!(split(&joined, &unit)[1], with_first_opening);
}

#[test]
fn each_region_keeps_its_own_directives() {
    let region = |text: &str| format!("#pragma omp declare target\n{text}\n#pragma omp end declare target\n");
    let texts =
        ["int f() { return 1; }", "int g() { return f(); }"].map(|own| region("int f();") + &region(own));
    let (joined, unit) = join(&[&texts[0], &texts[1]]);
    assert_eq!(spell(&unit.tokens).matches("end declare").count(), 3);
    assert_eq!(split(&joined, &unit), texts.map(|text| words(&tokens(&text))));
}

#[test]
fn a_new_declaration_goes_to_its_user_and_a_source_with_only_headers_becomes_empty() {
    let (joined, unit) = join(&["int f(); int f() { return 1; }", "int f(); int g() { return f(); }"]);
    let edited = replaced(&unit, "int f() { return 1; }", "int v;");
    assert_eq!(split(&joined, &edited), ["", "int f(); int v; int g() { return f(); }"]);
}

#[test]
fn finds_what_the_sources_disagree_on() {
    let header = "__device__ int f(); inline int h() { return 1; }";
    let (joined, unit) =
        join(&[&format!("{header} __device__ int f() {{ return 1; }}"), &format!("{header} int v;")]);
    assert!(joined.disagreements(&unit).is_empty());
    assert!(!joined.disagreements(&replaced(&unit, "__device__", "")).is_empty());
    assert!(!joined.disagreements(&replaced(&unit, "inline", "")).is_empty());
}

#[test]
fn fortran_is_split_by_lines() {
    let texts = ["module m\ninteger a\nend\n", "use m\ninteger b\nend\n"];
    let units = texts.map(|text| Unit::new(fortran::tokens(text, fortran::Layout::Free), Language::Fortran));
    let (joined, unit) = join_units(&units);
    assert_eq!(split(&joined, &replaced(&unit, "integer a", "")), ["module m end", "use m integer b end"]);
}
