//! Records one run of the reference build, and tests a program for each stretch.

use std::sync::Arc;

use anyhow::Result;

use super::recording::{self, Recording};
use super::stretch::stretches;
use crate::case::{Device, FileId, PROGRAM, SourceProgress, TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::lang::{Language, Unit, tokens};
use crate::minimise::first_in_order;
use crate::oracle::{Executor, Oracle, Verdict};
use crate::process::Cancel;

pub fn run(case: TestCase, context: &Context) -> Result<TestCase, Stopped> {
    for id in case.suspected_sources(Device::Host) {
        let source = case.source(id);
        if source.unit.language != Language::Cpp || context.cancel.is_set() {
            continue;
        }
        let stretches = stretches(&source.unit);
        if stretches.is_empty() {
            continue;
        }
        context.session.enter("record");
        let recordings = recording::recordings(&stretches);
        let with_preprocessor = with_preprocessor(&case, id);
        let Some(output) = recorded_output(&with_preprocessor, id, &recordings, context)? else { continue };
        let values = recording::values(&output);
        let programs: Vec<String> = recordings.iter().filter_map(|it| it.replay(&values)).collect();

        let mut alone = with_preprocessor.keeping_files(&[id]);
        let source = alone.source_mut(id);
        source.is_preprocessed = false;
        source.is_lenient = false;
        source.own_size = None;
        let oracle = context.oracles.fast(&alone, id)?;
        let attempt = |program: &String, cancel: &Cancel| {
            let tokens = tokens(program);
            let verdict = oracle.test(&tokens, cancel);
            matches!(verdict, Verdict::SameFailure(warnings) if warnings.is_empty()).then_some(tokens)
        };
        let Some(tokens) = first_in_order(&programs, attempt, context.workers, &context.cancel) else {
            tracing::debug!("none of {} stretches of arithmetic shows the difference alone", programs.len());
            continue;
        };
        let source = alone.source_mut(id);
        source.unit = Arc::new(Unit::new(tokens, Language::Cpp));
        source.warnings = Some(0);
        source.progress = SourceProgress::Sliced;
        (context.on_gain)(&alone);
        return Ok(alone);
    }
    Ok(case)
}

/// The recorder has macros, and a stretch's program includes headers. So a source that has been preprocessed, to cut
/// a library away, must go through the preprocessor again.
fn with_preprocessor(case: &TestCase, id: FileId) -> TestCase {
    let mut changed = case.clone();
    if case.source(id).is_preprocessed
        && let Some(compile) = changed.compile_mut(id)
    {
        compile.recipe.raw = compile.recipe.plain.clone();
    }
    changed
}

/// What the reference build prints with the statements that record. Returns `None` if it does not build or run.
fn recorded_output(
    case: &TestCase,
    id: FileId,
    recordings: &[Recording],
    context: &Context,
) -> Result<Option<String>> {
    let Some(wrong_result) = case.wrong_result() else { return Ok(None) };
    let reference = case.built_as(&wrong_result.difference.reference.variant);
    let builder = context.oracles.with_driver(&reference, id, TextForm::Raw)?;
    let text = recording::instrumented(&case.source(id).unit, recordings, builder.input.spelling);
    let Some(folder) = builder.build(&text, &context.cancel)? else {
        tracing::debug!("no values are recorded, because the program does not build with the recorder");
        return Ok(None);
    };
    let session = context.session;
    let executor = Executor::for_users_program(&wrong_result.execute, &session.scratch, session.launcher());
    let result = executor.run(&folder.path().join(PROGRAM), &context.cancel);
    Ok(result.ok().map(|result| result.output))
}
