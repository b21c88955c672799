//! Decides where the command comes from, and checks that it has something to reduce.

use std::path::{Path, PathBuf};

use super::failing_step::failing_step;
use super::found::{Build, CommandSource};
use super::hints::Hints;
use super::paths::{is_same_file, readable_file};
use super::provenance::Provenance;
use super::resolve::command_of;
use super::watched::{self, Watched};
use super::{capture, database, guess, limits, log, triton, typed};
use crate::driver::{Command, Source};
use crate::failure::Detector;
use crate::lang::Language;
use crate::problem::Problem;
use crate::text;

/// Finds the commands that may show the failure. `detector` is needed only to watch a build.
pub fn find(hints: &Hints, detector: &Detector) -> Result<Build, Problem> {
    let build = locate(hints, detector)?;
    // Sizes are checked now, or a compiler would take minutes over a source that is then refused.
    for command in &build.commands {
        for source in command.sources() {
            let bytes = command.path_of(&source.name).metadata().map_or(0, |metadata| metadata.len());
            limits::check_size(&source.name, bytes)?;
        }
    }
    Ok(build)
}

/// Commands to try in order, and the file that they are about.
struct Candidates {
    commands: Vec<Command>,
    source: PathBuf,
}

fn locate(hints: &Hints, detector: &Detector) -> Result<Build, Problem> {
    let here = std::env::current_dir().map_err(|error| {
        Problem::unusable(
            format!("cannot read the current folder: {error}"),
            "change to a folder that exists",
        )
    })?;
    let file = hints.file.as_deref().map(|file| readable_file(&here, file)).transpose()?;

    // Beside a command or a build, a log still tells where the objects of a link came from.
    let mut provenance = Provenance::new(hints);
    if let Some(path) = &hints.log {
        let log = log::read_file(path, hints.database.as_deref(), &here)?;
        provenance.record(&log.steps);
        if hints.build.is_none() && hints.command.is_empty() {
            return failing_step(&log, CommandSource::Log(path.clone()), provenance, hints, &here);
        }
    }
    if let Some(line) = &hints.build {
        return match watched::run_build(line, detector, &here)? {
            Watched::Steps(log) => {
                provenance.record(&log.steps);
                failing_step(&log, CommandSource::Watched, provenance, hints, &here)
            }
            Watched::Calls(suspects) => capture::failing_call(&suspects, provenance),
        };
    }

    let (candidates, origin) = from_command_or_file(hints, file, &here)?;
    let Candidates { commands, source } = candidates;
    let triton_version = commands.first().and_then(|command| triton::version_named_in(&command.words()[0]));
    Ok(Build { commands, origin, source, provenance, substitutions: Vec::new(), triton_version })
}

fn from_command_or_file(
    hints: &Hints,
    file: Option<PathBuf>,
    here: &Path,
) -> Result<(Candidates, CommandSource), Problem> {
    if !hints.command.is_empty() {
        let command = typed::command(&hints.command, here)?;
        return Ok((candidates_of(command, file.as_deref())?, CommandSource::CommandLine));
    }
    let Some(source) = file else {
        return Err(Problem::unusable(
            "nothing says what to build",
            "name a source file, give the failing command after --, or use --log or --build",
        ));
    };
    match database::find(&source, hints.database.as_deref(), here)? {
        Some(listing) => {
            let commands = commands_of_listing(&listing, &source)?;
            Ok((Candidates { commands, source }, CommandSource::Database(listing.database)))
        }
        None => Ok((Candidates { commands: guess::commands(&source, here)?, source }, CommandSource::Guess)),
    }
}

/// A database may list a source once for each target. An entry that cannot be used is an error only
/// if none of the others can be used either.
fn commands_of_listing(listing: &database::Listing, source: &Path) -> Result<Vec<Command>, Problem> {
    let mut commands = Vec::new();
    let mut first_problem = None;
    for entry in &listing.entries {
        match command_of(entry.clone()).and_then(|command| candidates_of(command, Some(source))) {
            Ok(candidates) => commands.extend(candidates.commands),
            Err(problem) => {
                tracing::debug!("an entry of the database is left out: {}", problem.summary());
                first_problem.get_or_insert(problem);
            }
        }
    }
    match first_problem {
        Some(problem) if commands.is_empty() => Err(problem.with("command from", listing.database.display())),
        _ => Ok(commands),
    }
}

/// Splits a command that compiles several sources into one for each, or picks that for `file`.
fn candidates_of(command: Command, file: Option<&Path>) -> Result<Candidates, Problem> {
    let sources = command.sources();
    let mut paths = Vec::new();
    for source in &sources {
        paths.push(readable_file(&command.directory, &text::to_path(&source.name))?);
    }
    let links_binaries = links_binaries(&command);
    if sources.is_empty() && links_binaries {
        let output = command.path_of(command.values_of("-o").last().unwrap_or("link"));
        return Ok(Candidates { commands: vec![command], source: output });
    }
    if sources.is_empty() {
        return Err(Problem::unusable(
            "the command names no source file that offrepro can read",
            "give the command that compiles the file, with -x if its suffix is unusual; for a script that has \
             the name built in, use --test",
        ));
    }

    // Later Fortran sources need the modules that earlier ones write.
    let has_fortran = sources.iter().any(|source| source.dialect.language() == Language::Fortran);
    let can_split = !command.links() && !has_fortran;
    let for_one = |source: &Source| command.with_source(source, &source.name);
    let Some(file) = file else {
        let commands = if can_split && sources.len() > 1 {
            sources.iter().map(for_one).collect()
        } else {
            vec![command]
        };
        return Ok(Candidates { commands, source: paths.swap_remove(0) });
    };
    let command = match paths.iter().position(|path| is_same_file(path, file)) {
        Some(index) if can_split => for_one(&sources[index]),
        Some(_) => command,
        // The file may be the source of one of the objects.
        None if links_binaries => command,
        None => {
            return Err(Problem::unusable(
                format!("the command does not compile {}", file.display()),
                "name one of its sources, or name none",
            ));
        }
    };
    Ok(Candidates { commands: vec![command], source: file.to_owned() })
}

fn links_binaries(command: &Command) -> bool {
    let is_binary = |path: &Path| {
        path.extension().is_some_and(|suffix| ["o", "a", "cubin"].iter().any(|known| suffix == *known))
    };
    command.linked_files().iter().any(|(_, path)| is_binary(path))
}
