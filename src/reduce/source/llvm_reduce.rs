//! Lets `llvm-reduce` shrink LLVM IR first, where it is installed. It knows the IR's types, so it is quicker.

use anyhow::Result;

use crate::case::{FileId, SourceProgress, TestCase};
use crate::context::{Context, Stopped};
use crate::failure::{self, Failure};
use crate::lang::{Language, Spelling, Token, ir, print};
use crate::oracle::{Oracle, Replay, fixed_file};
use crate::process::{self, Cancel, Invocation, Limits, tool_beside};
use crate::text;

pub fn run(mut case: TestCase, id: FileId, context: &Context) -> Result<TestCase, Stopped> {
    let source = case.source(id);
    let is_read_by_llvm =
        case.compile(id).is_some_and(|compile| compile.recipe.driver.traits().reads_llvm_ir);
    if source.progress != SourceProgress::Sliced || source.unit.language != Language::Ir || !is_read_by_llvm {
        return Ok(case);
    }
    let Some(failure) = case.expected.failure() else { return Ok(case) };
    let oracle = context.oracles.fast(&case, id)?;
    if let Some(smaller) = with_llvm_reduce(source.tokens(), &oracle, failure, context)? {
        case.source_mut(id).set_tokens(smaller);
        (context.on_gain)(&case);
    }
    Ok(case)
}

/// Returns what llvm-reduce makes of the IR. Its own test can read only the tool's output and status, so
/// its result counts only if `oracle` accepts that too.
pub fn with_llvm_reduce(
    tokens: &[Token],
    oracle: &Replay,
    failure: &Failure,
    context: &Context,
) -> Result<Option<Vec<Token>>> {
    let tool = &oracle.steps[0].invocation.words;
    let file = &oracle.input.file;
    let Some(program) = tool_beside(&text::to_path(&tool[0]), "llvm-reduce") else {
        tracing::debug!("llvm-reduce is not installed beside {}", tool[0]);
        return Ok(None);
    };
    if failure.signal.is_none() && failure.message.is_none() {
        tracing::debug!("llvm-reduce is not run, because a script could not tell this failure from another");
        return Ok(None);
    }
    let folder = oracle.input.write(&print(tokens, Spelling::Written).text, &context.session.scratch)?;
    let without_file: Vec<String> = tool.iter().filter(|word| *word != file).cloned().collect();
    fixed_file::write_script(&test_script(&without_file, failure), &folder.path().join("test"))?;
    let words = [&text::from_os(program), "--test=./test", "-o", "reduced.ll", file];
    let invocation = Invocation::new(words, folder.path()).with_variable("TMPDIR", folder.path());
    // llvm-reduce saves each gain, so even a run that is cut short has a result.
    process::run(&invocation, &Limits { cancel: context.cancel.clone(), ..Limits::default() })?;

    let Ok(reduced) = text::read(&folder.path().join("reduced.ll")) else { return Ok(None) };
    let smaller = ir::tokens(&reduced);
    if smaller.len() < tokens.len() && oracle.test(&smaller, &Cancel::default()).is_same_failure() {
        return Ok(Some(smaller));
    }
    tracing::debug!("the result of llvm-reduce is dropped: it is no smaller, or does not show the failure");
    Ok(None)
}

/// A script that exits 0 while `command` fails on the file `$1` as `failure` says.
fn test_script(command: &[String], failure: &Failure) -> String {
    let status = failure.signal_number().map_or(failure.exit_code.unwrap_or(1), |signal| 128 + signal);
    let mut script =
        format!("#!/bin/sh\noutput=$({} -o /dev/null <\"$1\" 2>&1)\n", text::shell_line(command));
    script += &format!("[ $? = {status} ] || exit 1\n");
    for phrase in failure.message.iter().flat_map(|message| failure::portable_parts(message)) {
        script += &format!("case $output in *{}*) ;; *) exit 1 ;; esac\n", shell_words::quote(phrase));
    }
    script
}
