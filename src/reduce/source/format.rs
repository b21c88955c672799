//! Lays the result out as a person would, as far as the failure allows.

use crate::case::{FileId, SourceProgress, TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::lang::cpp::layout;
use crate::lang::{Language, Span, Token, Unit};
use crate::oracle::{Both, Oracle};
use crate::process::Cancel;

/// If a new layout loses the failure, at most this many declarations are laid out one by one.
const MAX_SEPARATE_LAYOUTS: usize = 40;

pub fn run(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let source = case.source(id);
    if source.progress != SourceProgress::Searched || source.unit.language != Language::Cpp {
        return Ok(case);
    }
    let fast = context.oracles.fast_and_checked(&case, id, &Cancel::default())?;
    let plain = context.oracles.with_driver(&case, id, TextForm::Plain)?;
    // The plain form is slow to test and nearly always agrees, so at first it sees only the finished layout.
    let mut tokens = formatted(&source.unit, &fast);
    if !plain.test(&tokens, &Cancel::default()).is_same_failure() {
        tokens = formatted(&source.unit, &Both { first: &fast, second: &plain });
    }
    case.source_mut(id).set_tokens(tokens);
    Ok(case)
}

/// With line information, a line break can decide a crash. A declaration that needs its line breaks keeps them.
fn formatted(unit: &Unit, oracle: &dyn Oracle) -> Vec<Token> {
    let shows = |tokens: &[Token]| oracle.test(tokens, &Cancel::default()).is_same_failure();
    let everything = 0..unit.len();
    let all_at_once = layout::format(unit, &[everything]);
    if shows(&all_at_once) {
        return all_at_once;
    }
    // An empty span changes no line break, and only tidies the spaces.
    let no_line_breaks = 0..0;
    let mut spans: Vec<Span> = vec![no_line_breaks];
    let declarations = unit.outline.declarations.iter();
    let top_level = declarations
        .filter(|declaration| declaration.parent.is_none() && !unit.is_prelude(declaration.span.start));
    spans.extend(top_level.take(MAX_SEPARATE_LAYOUTS).map(|declaration| declaration.span.clone()));

    let mut best = unit.tokens.clone();
    for span in spans {
        let attempt = layout::format(&Unit::new(best.clone(), Language::Cpp), &[span]);
        if shows(&attempt) {
            best = attempt;
        }
    }
    best
}
