//! Keeps the result as valid as the original, by the judgement of compilers other than the one that fails.
//!
//! A vendor puts a crash on invalid code at the bottom of the pile. Most results are valid anyway, so the
//! second compilers look only at the end of the search. If they object, the search is repeated under them.

use super::audited_search::Results;
use crate::case::{Expectation, FileId, PRINTF_HEADER, TestCase, TextForm};
use crate::driver::second_compilers;
use crate::lang::cpp::as_host_code;
use crate::lang::{Language, Spelling, Token, Zone};
use crate::oracle::{Input, Oracle, Oracles, Replay, Verdict};
use crate::process::Cancel;

/// Accepts a candidate that each second compiler finds no worse than the original.
pub struct SecondOpinions<'a> {
    opinions: Vec<Opinion<'a>>,
}

struct Opinion<'a> {
    compiler: Replay<'a>,
    /// How many places of undefined behaviour the original has.
    allowed_warnings: usize,
}

impl<'a> SecondOpinions<'a> {
    /// Uses each installed compiler that accepts one of the `results`. One that accepts none of them may
    /// simply not know the language's dialect.
    pub fn on(results: &Results, case: &TestCase, id: FileId, oracles: &Oracles<'a>) -> Self {
        let mut opinions = Vec::new();
        for compiler in second_compilers_for(case, id, oracles) {
            match warnings_of_original(results, &compiler) {
                Some(allowed_warnings) => opinions.push(Opinion { compiler, allowed_warnings }),
                None => tracing::debug!(
                    "{} gives no opinion: it accepts none of the results",
                    compiler.steps[0].tool
                ),
            }
        }
        Self { opinions }
    }
}

impl Oracle for SecondOpinions<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        for opinion in &self.opinions {
            match check(&opinion.compiler, candidate, cancel) {
                Verdict::SameFailure(warnings) if warnings.len() <= opinion.allowed_warnings => {}
                Verdict::SameFailure(objections) | Verdict::Rejected(objections) => {
                    return Verdict::Rejected(objections);
                }
                Verdict::Lost => return Verdict::Rejected(Vec::new()),
                inconclusive => return inconclusive,
            }
        }
        Verdict::SameFailure(Vec::new())
    }
}

/// An oracle for each installed compiler that can check the source. It must be given the source as host code.
pub fn second_compilers_for<'a>(case: &TestCase, id: FileId, oracles: &Oracles<'a>) -> Vec<Replay<'a>> {
    let Some(compile) = case.compile(id) else { return Vec::new() };
    let mut input = Input::new(case.written_as(id, TextForm::Plain), compile.module_files.clone());
    if case.source(id).unit.language == Language::Cpp {
        // The second compiler includes no prelude, so it gets the part that the text has brought along.
        input.spelling = Spelling::Preprocessed;
    }
    let steps = second_compilers(&compile.recipe, compile.origin.source.dialect, &input.file);
    let as_oracle = |step| oracles.unrelated(Expectation::Succeeds, case.limits, input.clone(), vec![step]);
    steps.into_iter().map(as_oracle).collect()
}

/// Returns 0 if any result is free of warnings, and else the count for the earliest that compiles.
/// The results are tried from the smallest, which is nearly always the only one that has to be.
fn warnings_of_original(results: &Results, compiler: &Replay) -> Option<usize> {
    let mut of_earliest = None;
    for state in results.smallest_first() {
        if let Verdict::SameFailure(warnings) = check(compiler, &state.unit.tokens, &Cancel::default()) {
            of_earliest = Some(warnings.len());
            if warnings.is_empty() {
                break;
            }
        }
    }
    of_earliest
}

/// The verdict `SameFailure` means here that the compiler accepts the text.
fn check(compiler: &Replay, tokens: &[Token], cancel: &Cancel) -> Verdict {
    let mut host_code = as_host_code(tokens);
    // A program of kernels has `printf` from its prelude, and a compiler for a GPU would not find the header.
    if tokens.first().is_some_and(|first| first.zone == Zone::Prelude) {
        for header in host_code.iter_mut().filter(|token| token.text == PRINTF_HEADER) {
            *header = header.with_text(" ");
        }
    }
    compiler.test(&host_code, cancel)
}
