use std::fmt;
use std::path::{Path, PathBuf};

use super::{database, guess};
use crate::driver::nvcc::{Command, Toolkit};
use crate::problem::Problem;
use crate::text;

/// Programs that only cache or forward a compile.
const LAUNCHERS: [&str; 2] = ["ccache", "sccache"];

/// What the user said about the build.
#[derive(Default)]
pub struct Hints {
    pub file: Option<PathBuf>,
    pub command: Vec<String>,
    pub database: Option<PathBuf>,
}

pub struct Build {
    /// To be tried in order, until one fails.
    pub commands: Vec<Command>,
    pub origin: Origin,
    /// The source that is being asked about, or the command's first.
    pub source: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    CommandLine,
    Database(PathBuf),
    Guess,
}

impl Origin {
    pub fn name(&self) -> &'static str {
        match self {
            Self::CommandLine => "command-line",
            Self::Database(_) => "compile-database",
            Self::Guess => "guess",
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommandLine => write!(out, "the command line"),
            Self::Database(path) => write!(out, "{}", path.display()),
            Self::Guess => write!(out, "a guess at likely nvcc flags"),
        }
    }
}

pub fn find(hints: &Hints) -> Result<Build, Problem> {
    let here = std::env::current_dir().map_err(|error| {
        Problem::unusable(
            format!("cannot read the current folder: {error}"),
            "change to a folder that exists",
        )
    })?;
    let file = hints.file.as_deref().map(|file| existing(&here, file)).transpose()?;
    if !hints.command.is_empty() {
        let (command, source) = interpret(&hints.command, &here, file.as_deref())?;
        return Ok(Build { commands: vec![command], origin: Origin::CommandLine, source });
    }
    let Some(source) = file else {
        return Err(Problem::unusable(
            "nothing says what to build",
            "name a source file, or give the failing command after --",
        ));
    };
    let Some((path, entries)) = database::find(&source, hints.database.as_deref(), &here)? else {
        return Ok(Build { commands: guess::commands(&source, &here)?, origin: Origin::Guess, source });
    };
    let (commands, problems): (Vec<_>, Vec<_>) = entries
        .iter()
        .map(|entry| interpret(&entry.words, &entry.directory, Some(&source)))
        .partition(Result::is_ok);
    if let Some(Err(problem)) = problems.into_iter().next().filter(|_| commands.is_empty()) {
        return Err(problem.with("command from", path.display()));
    }
    let commands = commands.into_iter().flatten().map(|(command, _)| command).collect();
    Ok(Build { commands, origin: Origin::Database(path), source })
}

fn interpret(words: &[String], directory: &Path, file: Option<&Path>) -> Result<(Command, PathBuf), Problem> {
    if !directory.is_dir() {
        return Err(Problem::unusable(
            format!("the build folder {} does not exist", directory.display()),
            "configure the project again, or give the command after --",
        ));
    }
    let launchers = words.iter().take_while(|word| LAUNCHERS.contains(&text::file_name(word))).count();
    let Some((program, arguments)) = words[launchers..].split_first() else {
        return Err(Problem::unusable(
            "the command names no compiler",
            "give the whole nvcc command after --",
        ));
    };
    let nvcc = locate(program, directory)?;
    let command = Command::parse(Toolkit { nvcc }, arguments, directory)?;
    let sources = command
        .sources()
        .map(|source| existing(directory, &text::to_path(source)))
        .collect::<Result<Vec<_>, _>>()?;
    let Some(first) = sources.first() else {
        return Err(Problem::unusable(
            "the command compiles no CUDA source",
            "give the command that compiles the file; one that is no .cu needs -x cu",
        ));
    };
    let Some(file) = file else { return Ok((command, first.clone())) };
    match sources.iter().find(|source| database::is_same_file(source, file)) {
        Some(_) if sources.len() == 1 => Ok((command, file.to_owned())),
        Some(source) => Ok((command.with_source(source), file.to_owned())),
        None => Err(Problem::unusable(
            format!("the command does not compile {}", file.display()),
            "name one of its sources, or name none",
        )),
    }
}

fn locate(program: &str, directory: &Path) -> Result<PathBuf, Problem> {
    let found = which::which_in(text::to_os(program), std::env::var_os("PATH"), directory).ok();
    let from_home =
        || Toolkit::from_environment().ok().filter(|_| program == "nvcc").map(|toolkit| toolkit.nvcc);
    let Some(path) = found.or_else(from_home) else {
        return Err(Problem::unusable(
            format!("cannot find the compiler '{program}'"),
            "load its module, put it on PATH, or give its full path",
        ));
    };
    if !text::file_name(program).starts_with("nvcc") || text::file_name(program).contains("wrapper") {
        return Err(Problem::unusable(
            format!("'{program}' is not nvcc, the only driver that offrepro knows"),
            "give the nvcc command itself after --",
        ));
    }
    Ok(directory.join(path))
}

fn existing(directory: &Path, file: &Path) -> Result<PathBuf, Problem> {
    let path = directory.join(file);
    let reason = match std::fs::File::open(&path) {
        Ok(_) if path.is_file() => return Ok(path),
        Ok(_) => "it is not a file".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Problem::unusable(
        format!("cannot read {}: {reason}", file.display()),
        "check the path of the source file",
    ))
}
