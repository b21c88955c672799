//! Works on LLVM IR with LLVM's own tools: `llc` or `opt` for `stage/`, and `llvm-reduce` where it is installed.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::reducer::Reducer;
use super::session::Session;
use super::setup::Setup;
use crate::bundle::File;
use crate::driver::Step;
use crate::failure::{self, Failure};
use crate::lang::{Language, Spelling, Token, Unit, ir, print};
use crate::oracle::{FailureId, Input, Oracle, Replay};
use crate::problem::Problem;
use crate::process::{self, Cancel, Invocation, Limits};
use crate::text;

/// The IR of a reproducer on which clang's optimiser or back end fails, reduced, and its command.
pub fn reduced(tokens: &[Token], setup: &Setup, reducer: &Reducer) -> Result<Option<(File, Vec<String>)>> {
    let (session, recipe) = (reducer.session, &setup.recipe);
    let file = format!("{}.ll", setup.stem);
    let level = recipe.options.iter().rev().map(|it| it[0].as_str()).find(|it| it.starts_with("-O"));
    // A back end gets the optimised IR. If there is none, the optimiser is what fails.
    for (tool, emitting) in [("llc", &[][..]), ("opt", &["-Xclang", "-disable-llvm-passes"][..])] {
        let Some(program) = beside(&recipe.program, tool) else { continue };
        let Some(text) = emitted(tokens, setup, emitting, &file, session)? else { continue };
        let level = match level.unwrap_or("-O0") {
            level @ ("-O0" | "-O1" | "-O2" | "-O3") => level,
            _ => "-O2",
        };
        let mut words = vec![text::from_os(&program), level.to_owned()];
        words.extend(if tool == "llc" { target_options(&text) } else { vec!["-disable-output".to_owned()] });
        words.push(file.clone());
        let steps = vec![Step::new(Invocation::new(words, Path::new("")))];
        let oracle = |pinned| {
            Replay::new(
                Input::alone(file.clone(), Spelling::Written),
                steps.clone(),
                pinned,
                &session.scratch,
                &session.ledger,
            )
        };
        let Some((seen, _)) = oracle(setup.pinned.clone()).observe(&text, &Cancel::default())? else {
            continue;
        };
        if is_same_in_another_tool(&setup.pinned.failure, &seen) {
            session.enter("reduce IR");
            let oracle = oracle(FailureId::new(seen.clone(), Default::default(), setup.pinned.timeout));
            let smaller = with_llvm_reduce(ir::tokens(&text), &oracle, &seen, reducer)?;
            let version = recipe.program_name().rsplit_once('-').map(|it| format!("{tool}-{}", it.1));
            let name = version.filter(|it| which::which(it).is_ok()).unwrap_or(tool.to_owned());
            return Ok(reducer.stage(Unit::new(smaller, Language::Ir), &oracle, &name));
        }
    }
    Ok(None)
}

/// What llvm-reduce makes of the IR, if that still passes `oracle`: its own test reads only the output.
pub fn with_llvm_reduce(
    tokens: Vec<Token>,
    oracle: &Replay,
    failure: &Failure,
    reducer: &Reducer,
) -> Result<Vec<Token>> {
    let (step, file) = (&oracle.steps[0], &oracle.input.file);
    let program = beside(&text::to_path(&step.invocation.words[0]), "llvm-reduce");
    let Some(program) = program.filter(|_| failure.signal.is_some() || failure.message.is_some()) else {
        return Ok(tokens);
    };
    let folder = oracle.input.write(&print(&tokens, Spelling::Written).text, &reducer.session.scratch)?;
    let others: Vec<String> = step.invocation.words.iter().filter(|word| *word != file).cloned().collect();
    let mut script =
        format!("#!/bin/sh\noutput=$({} -o /dev/null <\"$1\" 2>&1)\nstatus=$?\n", text::shell_line(&others));
    script += &format!(
        "[ $status = {} ] || exit 1\n",
        failure.signal_number().map_or(failure.exit_code.unwrap_or(1), |it| 128 + it)
    );
    for phrase in failure.message.iter().flat_map(|it| failure::portable_parts(it)) {
        script += &format!("case $output in *{}*) ;; *) exit 1 ;; esac\n", shell_words::quote(phrase));
    }
    let test = folder.path().join("test");
    std::fs::write(&test, text::encode(&script))?;
    std::fs::set_permissions(&test, std::fs::Permissions::from_mode(0o755))?;
    let words = [&text::from_os(program), "--test=./test", "-o", "reduced.ll", file];
    let invocation = Invocation::new(words, folder.path()).with_variable("TMPDIR", folder.path());
    // It saves each gain, so even a run that is cut short counts.
    process::run(&invocation, &Limits { cancel: reducer.cancel.clone(), ..Limits::default() })?;
    let smaller = text::read(&folder.path().join("reduced.ll")).ok().map(|it| ir::tokens(&it));
    Ok(smaller
        .filter(|it| it.len() < tokens.len() && oracle.test(it, &Cancel::default()).is_same_failure())
        .unwrap_or(tokens))
}

/// The text of a file of IR or bitcode.
pub fn as_text(path: &Path, tool: &Path, session: &Session) -> Result<String> {
    let contents = text::read(path)?;
    if !contents.starts_with("BC") {
        return Ok(contents);
    }
    let folder = session.scratch.folder()?;
    let disassemble = |program: PathBuf| {
        let invocation = Invocation::new(
            [text::from_os(program), text::from_os(path), "-o".into(), "-".into()],
            folder.path(),
        );
        process::capture(&invocation, &folder.path().join("ir"), &Limits::default()).ok()?
    };
    let problem = || {
        Problem::unusable(
            format!("cannot turn {} into text", path.display()),
            "install the llvm-dis of the same release, or give the .ll file",
        )
    };
    Ok(beside(tool, "llvm-dis").and_then(disassemble).ok_or_else(problem)?)
}

fn emitted(
    tokens: &[Token],
    setup: &Setup,
    options: &[&str],
    file: &str,
    session: &Session,
) -> Result<Option<String>> {
    let side = setup.recipe.phase.iter().map(String::as_str).find(|word| word.ends_with("-only"));
    let phase = side.into_iter().chain(["-S", "-emit-llvm", "-o", file]).chain(options.iter().copied());
    let mut emitting = setup.clone();
    emitting.recipe = setup.recipe.with_phase(phase);
    let folder =
        emitting.raw(session).build(&print(tokens, setup.recipe.raw.spelling).text, &Cancel::default())?;
    Ok(folder.and_then(|it| text::read(&it.path().join(file)).ok()))
}

/// Older back ends take these from the command line, and not from each function.
fn target_options(text: &str) -> Vec<String> {
    let value = |key: &str| text.split(&format!("\"{key}\"=\"")).nth(1)?.split('"').next();
    let version =
        value("target-features").and_then(|it| it.split(',').find(|feature| feature.starts_with("+ptx")));
    value("target-cpu")
        .map(|it| format!("-mcpu={it}"))
        .into_iter()
        .chain(version.map(|it| format!("-mattr={it}")))
        .collect()
}

/// clang exits after a fatal error, and LLVM's tools abort.
fn is_same_in_another_tool(pinned: &Failure, seen: &Failure) -> bool {
    pinned.message == seen.message
        && (pinned.message.is_some() || (&pinned.signal, &pinned.site) == (&seen.signal, &seen.site))
}

/// A tool of the same LLVM installation.
fn beside(program: &Path, tool: &str) -> Option<PathBuf> {
    Some(program.canonicalize().ok()?.with_file_name(tool)).filter(|path| path.is_file())
}
