use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Provenance, builds, database, guess, limits, wrappers};
use crate::driver::{Command, Source, Toolkit};
use crate::failure::Detector;
use crate::lang::Language;
use crate::problem::Problem;
use crate::process::Invocation;
use crate::text;

/// What the user said about the build.
#[derive(Default)]
pub struct Hints {
    pub file: Option<PathBuf>,
    pub command: Vec<String>,
    pub database: Option<PathBuf>,
    /// A script that stands for the command, and exits 0 while the failure shows.
    pub test: Option<PathBuf>,
    pub log: Option<PathBuf>,
    /// A shell command that builds the project.
    pub build: Option<String>,
    /// Which of several failing steps is meant, from 1.
    pub failure: Option<usize>,
    pub runs_substitutions: bool,
}

pub struct Build {
    /// To be tried in order, until one fails.
    pub commands: Vec<Command>,
    pub origin: CommandSource,
    /// The source that is being asked about, or the command's first, or what it links.
    pub source: PathBuf,
    pub provenance: Provenance,
    /// The shell substitutions that the logged command had.
    pub substitutions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandSource {
    CommandLine,
    Database(#[serde(with = "crate::stored_as::path")] PathBuf),
    Log(#[serde(with = "crate::stored_as::path")] PathBuf),
    Watched,
    Guess,
}

impl CommandSource {
    pub fn name(&self) -> &'static str {
        match self {
            Self::CommandLine => "command-line",
            Self::Database(_) => "compile-database",
            Self::Log(_) => "log",
            Self::Watched => "watched-build",
            Self::Guess => "guess",
        }
    }
}

impl fmt::Display for CommandSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommandLine => write!(out, "the command line"),
            Self::Database(path) | Self::Log(path) => write!(out, "{}", path.display()),
            Self::Watched => write!(out, "the build"),
            Self::Guess => write!(out, "a guess at likely nvcc flags"),
        }
    }
}

pub fn find(hints: &Hints, detector: &Detector) -> Result<Build, Problem> {
    let build = locate(hints, detector)?;
    // A compiler would take minutes over a source that is then refused.
    for command in &build.commands {
        for source in command.sources() {
            limits::check_size(
                &source.name,
                command.path_of(&source.name).metadata().map_or(0, |it| it.len()),
            )?;
        }
    }
    Ok(build)
}

fn locate(hints: &Hints, detector: &Detector) -> Result<Build, Problem> {
    let here = std::env::current_dir().map_err(|error| {
        Problem::unusable(
            format!("cannot read the current folder: {error}"),
            "change to a folder that exists",
        )
    })?;
    let file = hints.file.as_deref().map(|file| existing(&here, file)).transpose()?;
    let log = hints.log.as_ref().map(|path| builds::read_log(path, hints, &here)).transpose()?;
    let mut provenance = Provenance::new(hints);
    provenance.record(log.iter().flat_map(|log| &log.steps).cloned());
    if let Some(line) = &hints.build {
        return builds::failing_step(
            &builds::watch(line, detector, &here)?,
            CommandSource::Watched,
            provenance,
            hints,
            &here,
        );
    }
    if let Some((log, path)) = log.zip(hints.log.clone()).filter(|_| hints.command.is_empty()) {
        return builds::failing_step(&log, CommandSource::Log(path), provenance, hints, &here);
    }
    let build = |commands, origin, source| {
        Ok(Build { commands, origin, source, provenance, substitutions: Vec::new() })
    };
    if !hints.command.is_empty() {
        let (commands, source) = interpret(&hints.command, &here, file.as_deref())?;
        return build(commands, CommandSource::CommandLine, source);
    }
    let Some(source) = file else {
        return Err(Problem::unusable(
            "nothing says what to build",
            "name a source file, give the failing command after --, or use --log or --build",
        ));
    };
    if let Some(script) = &hints.test {
        let command = Command::for_script(&executable(&here, script)?, &source, &here);
        return build(vec![command], CommandSource::CommandLine, source);
    }
    let Some((path, entries)) = database::find(&source, hints.database.as_deref(), &here)? else {
        return build(guess::commands(&source, &here)?, CommandSource::Guess, source);
    };
    let (commands, problems): (Vec<_>, Vec<_>) = entries
        .iter()
        .map(|entry| interpret(&entry.words, &entry.directory, Some(&source)))
        .partition(Result::is_ok);
    if let Some(Err(problem)) = problems.into_iter().next().filter(|_| commands.is_empty()) {
        return Err(problem.with("command from", path.display()));
    }
    let commands = commands.into_iter().flatten().flat_map(|(commands, _)| commands).collect();
    build(commands, CommandSource::Database(path), source)
}

/// The commands to try, and the source that they are about.
fn interpret(
    words: &[String],
    directory: &Path,
    file: Option<&Path>,
) -> Result<(Vec<Command>, PathBuf), Problem> {
    let command = command_of(Invocation::new(words, directory))?;
    let sources = command.sources();
    let paths = sources.iter().map(|it| existing(&command.directory, &text::to_path(&it.name)));
    let paths = paths.collect::<Result<Vec<_>, _>>()?;
    let is_link = command
        .linked_files()
        .iter()
        .any(|(_, path)| path.extension().is_some_and(|it| it == "o" || it == "a" || it == "cubin"));
    if is_link && sources.is_empty() {
        let output = command.path_of(command.values_of("-o").last().unwrap_or("link"));
        return Ok((vec![command], output));
    }
    let Some(first) = paths.first() else {
        return Err(Problem::unusable(
            "the command names no source file that offrepro can read",
            "give the command that compiles the file, with -x if its suffix is unusual; for a script that has \
             the name built in, use --test",
        ));
    };
    let alone = |source: &Source| command.with_source(source, &source.name);
    // Later Fortran sources need the modules of earlier ones.
    let can_split = !command.links() && sources.iter().all(|it| it.dialect.language() != Language::Fortran);
    let Some(file) = file else {
        let commands =
            if can_split && sources.len() > 1 { sources.iter().map(alone).collect() } else { vec![command] };
        return Ok((commands, first.clone()));
    };
    match paths.iter().position(|path| database::is_same_file(path, file)) {
        Some(index) if can_split => Ok((vec![alone(&sources[index])], file.to_owned())),
        Some(_) => Ok((vec![command], file.to_owned())),
        None if is_link => Ok((vec![command], file.to_owned())),
        None => Err(Problem::unusable(
            format!("the command does not compile {}", file.display()),
            "name one of its sources, or name none",
        )),
    }
}

/// Strips the launchers, and finds the program.
pub(super) fn command_of(invocation: Invocation) -> Result<Command, Problem> {
    let mut invocation = wrappers::without_launchers(invocation);
    if !invocation.directory.is_dir() {
        return Err(Problem::unusable(
            format!("the build folder {} does not exist", invocation.directory.display()),
            "configure the project again, or give the command after --",
        ));
    }
    let Some(program) = invocation.words.first() else {
        return Err(Problem::unusable("the command names no compiler", "give the whole command after --"));
    };
    let path = invocation.variable("PATH").map(|it| text::to_os(&it));
    let found = which::which_in(text::to_os(program), path, &invocation.directory).ok();
    let from_home = || {
        Toolkit::from_environment(program).ok().filter(|_| Toolkit::holds(program)).map(|it| it.tool(program))
    };
    let Some(path) = found.or_else(from_home) else {
        return Err(Problem::unusable(
            format!("cannot find the compiler '{program}'"),
            "load its module, put it on PATH, or give its full path",
        ));
    };
    invocation.words[0] = text::from_os(invocation.directory.join(path));
    Command::parse(invocation)
}

pub(super) fn executable(here: &Path, script: &Path) -> Result<PathBuf, Problem> {
    which::which(existing(here, script)?).map_err(|_| {
        Problem::unusable(
            format!("{} is not executable", script.display()),
            "run `chmod +x` on it, and start it with #!",
        )
    })
}

pub(super) fn existing(directory: &Path, file: &Path) -> Result<PathBuf, Problem> {
    let path = directory.join(file);
    let reason = match std::fs::File::open(&path) {
        Ok(_) if path.is_file() => return Ok(path),
        Ok(_) => "it is not a file".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Problem::unusable(format!("cannot read {}: {reason}", file.display()), "check the path of the file"))
}
