//! Prepares the command of `--passes-with` to run on candidates, and checks that it accepts the source.

use std::path::{Component, Path};

use anyhow::Result;

use super::diagnosis::FailingBuild;
use super::own_sources::{self, OwnSources};
use crate::case::{MustPass, StepLimits};
use crate::failure;
use crate::lang::{Spelling, print};
use crate::oracle::{Input, fixed_file};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::session::{Session, check_interrupt};
use crate::text;

pub fn checked(given: &str, build: &FailingBuild, session: &Session) -> Result<MustPass> {
    let (path, sources) = match build {
        FailingBuild::Compile(build) => (build.path(), own_sources::gather(build, &[], session)?),
        FailingBuild::Script(script) => (script.path(), own_sources::read_alone(script, session)?),
        FailingBuild::Link(_) => {
            let problem = Problem::unusable(
                "--passes-with is for a failure on one source, and this is one of a link",
                "leave it out, or describe the failure with --match",
            );
            return Err(problem.into());
        }
    };
    let spelling = build.source().map_or(Spelling::Written, |source| source.dialect.spelling());
    let mut must_pass = for_candidates(given, &path, spelling, &sources)?;

    let mut input = Input::alone(must_pass.file_name.clone(), spelling);
    input.other_files.clone_from(&must_pass.other_files);
    let folder = input.write(&print(&sources.tokens, spelling).text, &session.scratch)?;
    let invocation = Invocation::new(["/bin/sh", "-c", &must_pass.line], folder.path());
    let run = process::run(&invocation.with_variable("TMPDIR", folder.path()), &Limits::default())?;
    check_interrupt()?;
    if !run.succeeded() {
        let next = format!(
            "it runs in a temporary folder that holds a copy of {}; give it absolute paths for all else",
            must_pass.file_name
        );
        let problem =
            Problem::unusable("the command of --passes-with does not accept the source as it is", next);
        return Err(problem.with("output", failure::excerpt(&run.output)).into());
    }
    must_pass.timeout = StepLimits::after(run.elapsed).timeout;
    Ok(must_pass)
}

/// Rewrites the command so that it reads and writes only in a candidate's folder.
fn for_candidates(given: &str, source: &Path, spelling: Spelling, sources: &OwnSources) -> Result<MustPass> {
    let here = std::env::current_dir()?;
    let real_source = source.canonicalize()?;
    let file_name = text::from_os(source.file_name().unwrap_or_default());
    let mut line = given.to_owned();
    let mut other_files = sources.module_files.clone();
    let words = shell_words::split(given).unwrap_or_default();
    for (index, word) in words.iter().enumerate() {
        let path = here.join(text::to_path(word));
        let is_output = index > 0 && matches!(words[index - 1].as_str(), "-o" | "-MF") && word != "/dev/null";
        if path.canonicalize().is_ok_and(|real| real == real_source) {
            line = line.replace(word, &file_name);
        } else if is_output {
            // A command that was pasted from a build would overwrite the user's own object.
            line = line.replace(word, text::file_name(word));
        } else if path.is_file() && is_below_current_folder(&text::to_path(word)) {
            other_files.push(fixed_file::read(word.clone(), &path)?);
        }
    }
    // The other sources that the command names may include the project's headers.
    if !other_files.is_empty() {
        for header in &sources.headers {
            if let Ok(relative) = header.strip_prefix(&here) {
                other_files.push(fixed_file::read(text::from_os(relative), header)?);
            }
        }
    }
    Ok(MustPass { line, file_name, spelling, other_files, timeout: Default::default() })
}

fn is_below_current_folder(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
