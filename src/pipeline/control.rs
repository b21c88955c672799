//! The command of `--passes-with`, which must keep accepting the source.

use std::path::{Component, Path};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::diagnose::SourceBuild;
use super::load::gathered;
use super::session::{Session, check_interrupt};
use crate::driver::Step;
use crate::failure;
use crate::lang::{Spelling, print};
use crate::oracle::{Companion, FailureId, Input, Replay};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

#[derive(Clone, Serialize, Deserialize)]
pub struct Control {
    /// Names the source without a folder, as each candidate has its own.
    line: String,
    input: Input,
    timeout: Duration,
}

impl Control {
    /// Fails unless the command accepts the source as it is.
    pub fn checked(given: &str, subject: SourceBuild, session: &Session) -> Result<Self> {
        let (here, source) = (std::env::current_dir()?, subject.path().canonicalize()?);
        let name = text::from_os(subject.path().file_name().unwrap_or_default());
        let whole = gathered(subject, session)?;
        let (mut line, mut companions) = (given.to_owned(), whole.companions);
        let words = shell_words::split(given).unwrap_or_default();
        for (index, word) in words.iter().enumerate() {
            let path = here.join(text::to_path(word));
            if path.canonicalize().is_ok_and(|it| it == source) {
                line = line.replace(word, &name);
            } else if index > 0 && matches!(words[index - 1].as_str(), "-o" | "-MF") && word != "/dev/null" {
                // A command that was pasted from a build would overwrite the user's own object.
                line = line.replace(word, text::file_name(word));
            } else if path.is_file() && is_below(&text::to_path(word)) {
                companions.push(Companion::read(word.clone(), &path)?);
            }
        }
        // The other sources that the command names may include the project's headers.
        if !companions.is_empty() {
            let below = whole.headers.iter().filter_map(|path| Some((path.strip_prefix(&here).ok()?, path)));
            companions.extend(below.flat_map(|(name, path)| Companion::read(text::from_os(name), path)));
        }
        let input = Input { companions, ..Input::alone(name, subject.source.dialect.spelling()) };
        let folder = input.write(&print(&whole.tokens, input.spelling).text, &session.scratch)?;
        let invocation =
            Invocation::new(["/bin/sh", "-c", &line], folder.path()).with_variable("TMPDIR", folder.path());
        let run = process::run(&invocation, &Limits::default())?;
        check_interrupt()?;
        if !run.succeeded() {
            let next = format!(
                "it runs in a temporary folder that holds a copy of {}; give it absolute paths for all else",
                input.file
            );
            let problem =
                Problem::unusable("the command of --passes-with does not accept the source as it is", next);
            return Err(problem.with("output", failure::excerpt(&run.output)).into());
        }
        Ok(Self { line, input, timeout: 4 * run.elapsed + Duration::from_secs(20) })
    }

    /// `spelling` is that of the reproducer.
    pub fn oracle<'a>(&self, spelling: Spelling, session: &'a Session) -> Replay<'a> {
        let invocation = Invocation::new(["/bin/sh", "-c", &self.line], Path::new(""));
        let steps = vec![Step { tool: "passes-with".to_owned(), invocation }];
        let input = Input { spelling, ..self.input.clone() };
        Replay::new(input, steps, FailureId::success(self.timeout), &session.scratch, &session.ledger)
    }

    /// For a report, with no path of this machine and with the reproducer's name.
    pub fn described(&self, file: &str) -> String {
        let hide = |word: &str| match word.find('/') {
            Some(start) => format!("{}{}", &word[..start], text::file_name(word)),
            None => word.to_owned(),
        };
        self.line.replace(&self.input.file, file).split(' ').map(hide).collect::<Vec<_>>().join(" ")
    }
}

fn is_below(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
