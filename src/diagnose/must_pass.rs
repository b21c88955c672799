//! Prepares the command of `--passes-with` to run on candidates, and checks that it really does.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

use super::diagnosis::FailingBuild;
use super::own_sources;
use super::relocation::relocated;
use crate::case::{MustPass, StepLimits};
use crate::failure;
use crate::lang::{Spelling, print};
use crate::oracle::{Input, fixed_file};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::session::{Session, check_interrupt};
use crate::text;

/// Fails unless the command accepts a copy of the source, and reads that copy in the place of the original.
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
    let file_name = text::from_os(path.file_name().unwrap_or_default());
    let command = relocated(given, &path, &file_name)?;
    let mut other_files = sources.module_files;
    other_files.extend(command.files);
    // The other sources that the command names may include the project's headers.
    if !other_files.is_empty() {
        for header in &sources.headers {
            if let Ok(relative) = header.strip_prefix(&command.directory) {
                other_files.push(fixed_file::read(text::from_os(relative), header)?);
            }
        }
    }

    let spelling = build.source().map_or(Spelling::Written, |source| source.dialect.spelling());
    let mut must_pass =
        MustPass { line: command.line, file_name, spelling, other_files, timeout: Default::default() };
    must_pass.timeout =
        try_on_copy(&must_pass, &print(&sources.tokens, spelling).text, &path, session)?.timeout;
    Ok(must_pass)
}

/// Runs the command on a copy of the source, as it will be run on each candidate. Returns the limits for those runs.
///
/// A script or a makefile can name the original in ways that no rewriting finds. The command would then accept
/// every candidate, so the two files are watched to see which of them it opens.
fn try_on_copy(must_pass: &MustPass, source: &str, original: &Path, session: &Session) -> Result<StepLimits> {
    let name = &must_pass.file_name;
    let mut input = Input::alone(name.clone(), must_pass.spelling);
    input.other_files.clone_from(&must_pass.other_files);
    let folder = input.write(source, &session.scratch)?;
    let cannot_watch = "cannot watch which file the command of --passes-with reads";
    let original_watch = OpenWatch::start(original).context(cannot_watch)?;
    let copy_watch = OpenWatch::start(&folder.path().join(text::to_path(name))).context(cannot_watch)?;

    let invocation = Invocation::new(["/bin/sh", "-c", &must_pass.line], folder.path());
    let run = process::run(&invocation.with_variable("TMPDIR", folder.path()), &Limits::default())?;
    check_interrupt()?;

    let place = format!("it runs in a temporary folder that holds a copy of {name}");
    let name_the_copy = format!("{place}; have it, and any script that it starts, read ./{name}");
    let problem = if !run.succeeded() {
        let next = format!("{place}; give it absolute paths for all else");
        Problem::unusable("the command of --passes-with does not accept the source as it is", next)
            .with("output", failure::excerpt(&run.output))
    } else if original_watch.was_opened() {
        let cause =
            format!("the command of --passes-with reads {}, and not the candidate", original.display());
        Problem::unusable(cause, name_the_copy)
    } else if !copy_watch.was_opened() {
        Problem::unusable("the command of --passes-with does not read the candidate", name_the_copy)
    } else {
        return Ok(StepLimits::after(run.elapsed));
    };
    Err(problem.into())
}

/// Notices when any process opens a file, by whatever path.
struct OpenWatch(Inotify);

impl OpenWatch {
    fn start(file: &Path) -> io::Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?;
        inotify.add_watch(file, AddWatchFlags::IN_OPEN)?;
        Ok(Self(inotify))
    }

    fn was_opened(&self) -> bool {
        let events = self.0.read_events().unwrap_or_default();
        events.iter().any(|event| event.mask.contains(AddWatchFlags::IN_OPEN))
    }
}
