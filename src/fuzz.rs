//! Feeds damaged text to everything that reads text. Nothing may panic, and every edit must apply.
//!
//! The damage is done to *seeds*: the files of `tests/cases`, and the examples in the unit tests.
//! `OFFREPRO_FUZZ=N` runs N cases for each reader, and also picks other random numbers for each N.

mod damage;
mod seeds;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use proptest::test_runner::{Config, RngSeed};
use ustr::UstrSet;

use crate::bundle::{Manifest, Stored};
use crate::failure::{self, ParsedOutput};
use crate::intake::{database, log};
use crate::lang::cpp::{Sweep, layout, preprocessed};
use crate::lang::fortran::{self, Layout};
use crate::lang::{Language, Spelling, Token, Unit, Zone, apply, count_tokens, ir, print, ptx};
use crate::pass::{PASSES, Safeguards, View};
use crate::text;

const QUICK_CASES: u32 = 1000;

/// Of each pass's edits, this many are applied, and their result is analysed in turn.
const EDITS_FOLLOWED: usize = 2;

/// A reader is given no more cases once it has failed on this many.
const MAX_FAILURES: usize = 200;

#[test]
fn cpp() {
    let with_markers = "# 1 \"prelude.h\" 1\nstruct dim3 { int x; };\n# 2 \"a.cu\" 2\n\
                        __attribute__((global)) void __attribute__((launch_bounds(1))) k(dim3 d) { d.x; }\n";
    let mut seeds = seeds::case_files(&["cu", "cuh", "cpp", "h"]);
    seeds.extend(seeds::examples_except(&["src/pass", "src/lang"], &["fortran", "ptx", "ir.rs"]));
    // Few other seeds have line markers, so this one is given more weight.
    seeds.extend(vec![with_markers.to_owned(); 8]);
    fuzz(&seeds, |text| {
        assert!(count_tokens(text) <= text.len());
        let zone_of = |path: &str, _| if path == "prelude.h" { Zone::Prelude } else { Zone::Own };
        run_passes(preprocessed::read(text, zone_of).tokens, Language::Cpp);
    });
}

#[test]
fn ptx() {
    let seeds = seeds::examples(&["src/lang/ptx.rs", "src/pass/ptx.rs", "tests/e2e/languages.rs"]);
    fuzz(&seeds, |text| {
        let module = ptx::Module::new(text);
        assert!(module.keeping(&module.roots()).len() <= text.len());
        for name in [module.roots(), ptx::undefined_functions(text), vec![text]].concat() {
            ptx::Symbol::new(name).path();
        }
        run_passes(ptx::tokens(&ptx::without_positions(text)), Language::Ptx);
    });
}

#[test]
fn fortran() {
    let mut seeds = seeds::case_files(&["f90"]);
    seeds.extend(seeds::examples(&["src/lang/fortran", "src/pass/fortran", "tests/e2e/languages.rs"]));
    fuzz(&seeds, |text| {
        run_passes(fortran::tokens(text, Layout::Free), Language::Fortran);
        run_passes(fortran::tokens(text, Layout::Fixed(72)), Language::Fortran);
    });
}

#[test]
fn llvm_ir() {
    let seeds = seeds::examples(&["src/lang/ir.rs", "src/pass/ir.rs"]);
    fuzz(&seeds, |text| run_passes(ir::tokens(text), Language::Ir));
}

#[test]
fn logs() {
    let home = tempfile::tempdir().unwrap();
    let mut seeds = seeds::case_files(&["sh"]);
    seeds.extend(seeds::examples(&["src/intake", "src/failure"]));
    fuzz(&seeds, |text| {
        let log = log::read(text, &[home.path().into(), home.path().join("build")]);
        assert!(log.failures.iter().filter_map(|failure| failure.step).all(|step| step < log.steps.len()));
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
    let mut seeds = seeds::examples(&["src/intake/database.rs"]);
    seeds.retain(|seed| seed.contains('['));
    fuzz(&seeds, |text| {
        if let Err(problem) = database::parse(text, Path::new("/b/compile_commands.json"), |_| true) {
            assert!(problem.what.contains("/b/compile_commands.json"));
        }
    });
}

#[test]
fn manifests() {
    let sample = Stored::open(&seeds::repository().join("tests/samples/bundle-v1.tar.gz")).unwrap().manifest;
    fuzz(&[serde_json::to_string(&sample).unwrap()], |text| match Manifest::parse(&text::encode(text)) {
        Ok(manifest) => {
            manifest.failure.to_string();
            Manifest::parse(&serde_json::to_vec(&manifest).unwrap()).unwrap();
        }
        Err(problem) => assert!(!problem.next.is_empty()),
    });
}

/// Gives damaged seeds to a reader, and prints each text that makes it panic.
fn fuzz(seeds: &[String], read: impl Fn(&str)) {
    let mut failures = 0;
    for text in damage::damaged_texts(seeds, config()) {
        if catch_unwind(AssertUnwindSafe(|| read(&text))).is_err() {
            eprintln!("on {text:?}");
            failures += 1;
        }
        if failures == MAX_FAILURES {
            break;
        }
    }
    assert_eq!(failures, 0, "each panic is printed with its text");
}

fn config() -> Config {
    let Ok(setting) = std::env::var("OFFREPRO_FUZZ") else { return crate::seeded(QUICK_CASES) };
    let cases: u32 = setting.parse().expect("a number of cases");
    Config { rng_seed: RngSeed::Fixed(cases.into()), ..crate::seeded(cases) }
}

/// Runs every pass of a language. Unlike the search, this does not catch a pass that panics.
fn run_passes(tokens: Vec<Token>, language: Language) {
    let unit = analyse(tokens, language);
    let reserved = UstrSet::default();
    let view = View::new(&unit, &reserved, usize::MAX);
    let safeguards = Safeguards::new(&view);
    for pass in PASSES.iter().filter(|pass| pass.language == language) {
        let mut edits = Vec::new();
        (pass.propose)(&view, &mut edits);
        let edits = safeguards.apply(pass, edits);
        for splice in edits.iter().flat_map(|edit| edit.splices()) {
            assert!(splice.span.end <= unit.len(), "{} edits past the end", pass.name);
        }
        for edit in edits.iter().rev().take(EDITS_FOLLOWED) {
            analyse(apply(&unit.tokens, [edit]).tokens, language);
        }
    }
}

/// Weighs, prints, sweeps and formats the tokens, as a reduction would.
fn analyse(tokens: Vec<Token>, language: Language) -> Unit {
    let unit = Unit::new(tokens, language);
    let whole = 0..unit.len();
    assert!(unit.reach().weight(whole.clone()).is_finite());
    let spellings = match language {
        Language::Fortran => [Spelling::FreeForm, Spelling::FixedForm],
        _ => [Spelling::Written, Spelling::Preprocessed],
    };
    for spelling in spellings {
        assert!(print(&unit.tokens, spelling).line(1).is_none_or(|line| line.end <= unit.len()));
    }
    if language == Language::Cpp {
        let sweep = Sweep::new(&unit, |declaration| declaration.is_kernel(&unit));
        apply(&unit.tokens, [&sweep.edit()]);
        assert_eq!(layout::format(&unit, &[whole]).len(), unit.len());
    }
    unit
}
