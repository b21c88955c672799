//! Feeds damaged text to everything that reads text. Nothing may panic, and every edit must apply.
//!
//! `OFFREPRO_FUZZ=N` runs N cases for each reader, from a seed that N also sets.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use regex::Regex;
use ustr::UstrSet;

use crate::bundle::{Manifest, Stored};
use crate::failure::{self, ParsedOutput};
use crate::intake::{database, log};
use crate::lang::cpp::{Sweep, layout, preprocessed};
use crate::lang::fortran::{self, Layout};
use crate::lang::{Language, Spelling, Token, Unit, Zone, apply, count_tokens, ir, print, ptx};
use crate::pass::{PASSES, View};
use crate::text;

const QUICK_CASES: u32 = 3000;
/// Longer seeds only make a case slower and its report harder to read.
const LONGEST_SEED: usize = 2500;
/// Of each pass's edits, this many are applied, and their result is analysed in turn.
const EDITS_FOLLOWED: usize = 2;
const MAX_REPORTS: usize = 200;

#[rustfmt::skip]
const ODD_PIECES: &[&[u8]] = &[
    b"(", b")", b"{", b"}", b"[", b"]", b"<", b">", b"\"", b"'", b"`", b"\\", b";", b",", b":", b"::", b"=", b"...",
    b"\n", b"\r\n", b"\r", b"\t", b"\0", b"\\\n", b"&\n", b"/*", b"//", b"R\"x(", b"1'0", b"\n#", b"$(", b"${", b"!", b"%", b"@",
    b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xE9", b"\xC3\xA9", b"\xC2\xA0", b"\xD9\xA1", b"\xF4\x8F\xBC\x80", b"99999999999999999999",
];

#[test]
fn cpp() {
    let marked = "# 1 \"prelude.h\" 1\nstruct dim3 { int x; };\n# 2 \"a.cu\" 2\n\
                  __attribute__((global)) void __attribute__((launch_bounds(1))) k(dim3 d) { d.x; }\n";
    let others = |path: &PathBuf| {
        !["fortran", "ptx", "ir.rs"]
            .iter()
            .any(|it| text::from_os(path.strip_prefix(root()).unwrap()).contains(it))
    };
    let tested = ["src/pass", "src/lang"].into_iter().flat_map(files).filter(others);
    let seeds =
        [cases(&["cu", "cuh", "cpp", "h"]), tested.flat_map(examples).collect(), vec![marked.into(); 8]];
    fuzz(&seeds.concat(), |text| {
        assert!(count_tokens(text) <= text.len());
        let zone_of = |path: &str, _| if path == "prelude.h" { Zone::Prelude } else { Zone::Own };
        reduce(preprocessed::read(text, zone_of).tokens, Language::Cpp);
    });
}

#[test]
fn ptx() {
    fuzz(&examples_in(&["src/lang/ptx.rs", "src/pass/ptx.rs", "tests/e2e/languages.rs"]), |text| {
        let module = ptx::Module::new(text);
        assert!(module.keeping(&module.roots()).len() <= text.len());
        for name in [module.roots(), ptx::undefined_functions(text), vec![text]].concat() {
            ptx::Symbol::new(name).path();
        }
        reduce(ptx::tokens(&ptx::without_positions(text)), Language::Ptx);
    });
}

#[test]
fn fortran() {
    let tested = examples_in(&["src/lang/fortran", "src/pass/fortran", "tests/e2e/languages.rs"]);
    fuzz(&[cases(&["f90"]), tested].concat(), |text| {
        reduce(fortran::tokens(text, Layout::Free), Language::Fortran);
        reduce(fortran::tokens(text, Layout::Fixed(72)), Language::Fortran);
    });
}

#[test]
fn llvm_ir() {
    fuzz(&examples_in(&["src/lang/ir.rs", "src/pass/ir.rs"]), |text| reduce(ir::tokens(text), Language::Ir));
}

#[test]
fn logs() {
    let home = tempfile::tempdir().unwrap();
    let tested = examples_in(&["src/intake", "src/failure"]);
    fuzz(&[cases(&["sh"]), tested].concat(), |text| {
        let log = log::read(text, &[home.path().into(), home.path().join("build")]);
        assert!(log.failures.iter().filter_map(|it| it.step).all(|step| step < log.steps.len()));
        for step in &log.steps {
            step.inputs();
            step.outputs();
        }
        ParsedOutput::read(text);
        failure::excerpt(text);
        failure::look_alike(text);
    });
}

#[test]
fn compile_databases() {
    let seeds: Vec<_> =
        examples_in(&["src/intake/database.rs"]).into_iter().filter(|it| it.contains('[')).collect();
    fuzz(&seeds, |text| {
        if let Err(problem) = database::parse(text, Path::new("/b/compile_commands.json"), |_| true) {
            assert!(problem.what.contains("/b/compile_commands.json"));
        }
    });
}

#[test]
fn manifests() {
    let sample = Stored::open(&root().join("tests/samples/bundle-v1.tar.gz")).unwrap().manifest;
    fuzz(&[serde_json::to_string(&sample).unwrap()], |text| match Manifest::parse(&text::encode(text)) {
        Ok(manifest) => {
            manifest.failure.to_string();
            Manifest::parse(&serde_json::to_vec(&manifest).unwrap()).unwrap();
        }
        Err(problem) => assert!(!problem.next.is_empty()),
    });
}

/// Does to a unit all that a reduction does, without the net that the search has under the passes.
fn reduce(tokens: Vec<Token>, language: Language) {
    let (unit, reserved) = (analysed(tokens, language), UstrSet::default());
    let view = View::new(&unit, &reserved, usize::MAX);
    for pass in PASSES.iter().filter(|pass| pass.language == language) {
        let mut edits = Vec::new();
        (pass.propose)(&view, &mut edits);
        for splice in edits.iter().flat_map(|edit| edit.splices()) {
            assert!(splice.span.end <= unit.len(), "{} edits past the end", pass.name);
        }
        for edit in edits.iter().rev().take(EDITS_FOLLOWED) {
            analysed(apply(&unit.tokens, [edit]).tokens, language);
        }
    }
}

fn analysed(tokens: Vec<Token>, language: Language) -> Unit {
    let unit = Unit::new(tokens, language);
    assert!(unit.reach().weight(0..unit.len()).is_finite());
    let spellings = match language {
        Language::Fortran => [Spelling::FreeForm, Spelling::FixedForm],
        _ => [Spelling::Written, Spelling::Preprocessed],
    };
    for spelling in spellings {
        assert!(print(&unit.tokens, spelling).line(1).is_none_or(|line| line.end <= unit.len()));
    }
    if language == Language::Cpp {
        apply(&unit.tokens, [&Sweep::new(&unit, |it| it.is_kernel(&unit)).edit()]);
        assert_eq!(layout::format(&unit, std::slice::from_ref(&(0..unit.len()))).len(), unit.len());
    }
    unit
}

fn fuzz(seeds: &[String], read: impl Fn(&str)) {
    let config = match std::env::var("OFFREPRO_FUZZ").map(|it| it.parse().expect("a number of cases")) {
        Ok(cases) => Config { rng_seed: RngSeed::Fixed(u64::from(cases)), ..crate::seeded(cases) },
        Err(_) => crate::seeded(QUICK_CASES),
    };
    let seeds: Vec<Vec<&[u8]>> = seeds.iter().map(|seed| pieces(seed)).collect();
    let plan = (any::<Index>(), prop::collection::vec(Mutation::any(), 1..6));
    let (cases, mut runner) = (config.cases, TestRunner::new(config));
    let texts = (0..cases).map(|_| {
        let (seed, mutations) = plan.new_tree(&mut runner).unwrap().current();
        let mut pieces = seed.get(&seeds).clone();
        mutations.iter().for_each(|mutation| mutation.apply(&mut pieces, &seeds));
        text::decode(&pieces.concat()).into_owned()
    });
    let fails = |text: &String| catch_unwind(AssertUnwindSafe(|| read(text))).is_err();
    let failed = texts.filter(fails).take(MAX_REPORTS).inspect(|text| eprintln!("on {text:?}"));
    assert_eq!(failed.count(), 0, "each panic is printed with its text");
}

/// Replaces a run of pieces, which may be empty or reach either end, by others.
#[derive(Clone, Debug)]
struct Mutation {
    place: Index,
    removed: Removed,
    inserted: Inserted,
}

#[derive(Clone, Debug)]
enum Removed {
    Run(usize),
    AllBefore,
    AllAfter,
}

#[derive(Clone, Debug)]
enum Inserted {
    Nothing,
    Odd(&'static [u8]),
    Borrowed { seed: Index, place: Index, length: usize },
}

impl Mutation {
    fn any() -> impl Strategy<Value = Self> {
        let removed = prop_oneof![10 => (0..4_usize).prop_map(Removed::Run), 1 => Just(Removed::AllBefore), 1 => Just(Removed::AllAfter)];
        let borrowed = (any::<Index>(), any::<Index>(), 1..12_usize)
            .prop_map(|(seed, place, length)| Inserted::Borrowed { seed, place, length });
        let inserted =
            prop_oneof![Just(Inserted::Nothing), select(ODD_PIECES).prop_map(Inserted::Odd), borrowed];
        (any::<Index>(), removed, inserted).prop_map(|(place, removed, inserted)| Self {
            place,
            removed,
            inserted,
        })
    }

    fn apply<'a>(&self, pieces: &mut Vec<&'a [u8]>, seeds: &[Vec<&'a [u8]>]) {
        let at = self.place.index(pieces.len() + 1);
        let span = match self.removed {
            Removed::Run(length) => at..pieces.len().min(at + length),
            Removed::AllBefore => 0..at,
            Removed::AllAfter => at..pieces.len(),
        };
        let inserted = match &self.inserted {
            Inserted::Nothing => Vec::new(),
            Inserted::Odd(piece) => vec![*piece],
            Inserted::Borrowed { seed, place, length } => {
                let seed = seed.get(seeds);
                seed[place.index(seed.len())..].iter().take(*length).copied().collect()
            }
        };
        pieces.splice(span, inserted);
    }
}

/// Words and single signs, so that most damage leaves text that gets past the lexer.
fn pieces(seed: &str) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    seed.as_bytes()[..seed.len().min(LONGEST_SEED)].chunk_by(|a, b| is_word(a) && is_word(b)).collect()
}

fn cases(suffixes: &[&str]) -> Vec<String> {
    let is_wanted = |path: &PathBuf| suffixes.iter().any(|it| path.extension() == Some(it.as_ref()));
    files("tests/cases").into_iter().filter(is_wanted).map(|path| text::read(&path).unwrap()).collect()
}

fn examples_in(places: &[&str]) -> Vec<String> {
    places.iter().copied().flat_map(files).flat_map(examples).collect()
}

/// The longer strings of a file's tests. Between them they reach every branch of the passes.
fn examples(file: PathBuf) -> Vec<String> {
    let literal = Regex::new(r##"(?s)r#"(.*?)"#|'"'|"((?:\\.|[^"\\])*)""##).unwrap();
    let escape = Regex::new(r"\\(\n\s*|.)").unwrap();
    let unescape = |found: &regex::Captures| match &found[1] {
        "n" => "\n".to_owned(),
        "r" => "\r".to_owned(),
        "t" => "\t".to_owned(),
        other => other.trim().to_owned(),
    };
    let code = text::read(&file).unwrap();
    let start = code.find("#[cfg(test)]").or(code.find("#[test]")).unwrap_or(code.len());
    let read = |found: regex::Captures| match found.get(1) {
        Some(raw) => Some(raw.as_str().to_owned()),
        None => Some(escape.replace_all(found.get(2)?.as_str(), unescape).into_owned()),
    };
    literal.captures_iter(&code[start..]).filter_map(read).filter(|it| it.len() > 30).collect()
}

/// In a fixed order, so that a seed always gives the same cases.
fn files(place: impl AsRef<Path>) -> Vec<PathBuf> {
    let place = root().join(place);
    let Ok(entries) = place.read_dir() else { return vec![place] };
    let mut found: Vec<_> = entries.flat_map(|entry| files(entry.unwrap().path())).collect();
    found.sort();
    found
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
