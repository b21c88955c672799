//! A compile, archive or link step that a log, a database or a watched build names.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::lookup::command_of;
use super::{shell, wrappers};
use crate::driver::{Command, Dialect, driver_of};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits, tool_name};
use crate::text;

/// Compilers and wrappers that have no driver of their own. Nothing else is ever run from a log.
const OTHER_COMPILERS: [&str; 14] = [
    "cc",
    "CC",
    "ftn",
    "crayftn",
    "craycc",
    "crayCC",
    "icx",
    "icpx",
    "ifx",
    "ifort",
    "dpcpp",
    "hipcc",
    "nvcc_wrapper",
    "amdflang",
];
const MPI_WRAPPERS: [&str; 10] = ["cc", "cxx", "c++", "CC", "fort", "f90", "f77", "icx", "icpx", "ifx"];
const BINARIES: [&str; 6] = [".o", ".obj", ".a", ".so", ".cubin", ".fatbin"];

#[derive(Clone, Debug)]
pub struct BuildStep {
    /// With nothing in the place of each substitution.
    pub invocation: Invocation,
    pub substitutions: Arc<[String]>,
    /// The line that it came from, and which of its commands it is.
    pub(super) origin: Option<(Arc<str>, usize)>,
}

impl BuildStep {
    /// `None` for a command that neither compiles, archives nor links.
    pub fn new(invocation: Invocation) -> Option<Self> {
        Self::with_substitutions(invocation, &Arc::default())
    }

    /// A substitution may stand for all of the files.
    pub fn with_substitutions(invocation: Invocation, substitutions: &Arc<[String]>) -> Option<Self> {
        let invocation = wrappers::without_launchers(invocation);
        let (program, arguments) = invocation.words.split_first()?;
        // A tool's own message starts with its name too.
        let is_message = matches!(
            arguments.first()?.trim_end_matches(':'),
            "error" | "fatal" | "warning" | "info" | "-cc1" | "-fc1"
        );
        let is_file = |word: &String| {
            word.starts_with('@')
                || word.ends_with(".rsp")
                || is_binary(word)
                || Dialect::of_file(word).is_some()
        };
        (is_step_program(program)
            && !is_message
            && (arguments.iter().any(is_file) || !substitutions.is_empty()))
        .then(|| Self { invocation, substitutions: Arc::clone(substitutions), origin: None })
    }

    /// Without `runs_substitutions`, each is left out.
    pub fn command(&self, runs_substitutions: bool) -> Result<Command, Problem> {
        let mut invocation = self.invocation.clone();
        if let Some((line, index)) =
            self.origin.as_ref().filter(|_| runs_substitutions && !self.substitutions.is_empty())
        {
            let mut substitute = |inner: &str| {
                let shell = Invocation::new(
                    ["/bin/sh", "-c", &format!("exec 2>/dev/null; {inner}")],
                    &self.invocation.directory,
                );
                let is_own = self.substitutions.iter().any(|it| it == inner);
                is_own
                    .then(|| process::run(&shell, &Limits::brief()).ok())
                    .flatten()
                    .map(|run| run.output)
                    .unwrap_or_default()
            };
            invocation.words =
                shell::commands(line, &mut substitute).into_iter().nth(*index).unwrap_or(invocation.words);
        }
        invocation.words =
            invocation.words.iter().flat_map(|word| expanded(word, &invocation.directory)).collect();
        command_of(invocation)
    }

    /// ninja deletes the response file of a step that succeeds.
    pub fn lacks_response_file(&self) -> bool {
        let mut names = self.invocation.words.iter().filter_map(|word| word.strip_prefix('@'));
        names.any(|name| !self.invocation.directory.join(text::to_path(name)).exists())
    }

    pub fn is_archiving(&self) -> bool {
        is_archiver(&self.invocation.words[0])
    }

    pub fn outputs(&self) -> Vec<PathBuf> {
        let words = &self.invocation.words[1..];
        let named = words.iter().enumerate().find_map(|(at, word)| match word.split_once('=') {
            _ if self.is_archiving() => word.ends_with(".a").then_some(word.as_str()),
            Some(("-o" | "--output-file", value)) => Some(value),
            _ if matches!(word.as_str(), "-o" | "--output-file") => words.get(at + 1).map(String::as_str),
            _ => word.strip_prefix("-o").filter(|name| is_binary(name)),
        });
        let objects = self.sources().map(|source| text::to_path(text::file_name(source)).with_extension("o"));
        let names: Vec<PathBuf> = match named {
            Some(name) => vec![text::to_path(name)],
            None if words.iter().any(|word| matches!(word.as_str(), "-c" | "-dc")) => objects.collect(),
            None => vec!["a.out".into()],
        };
        names.iter().map(|name| normalised(&self.invocation.directory.join(name))).collect()
    }

    /// The files that it reads, as far as its words tell.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let words = &self.invocation.words;
        let is_input = |&at: &usize| {
            (is_binary(&words[at]) || Dialect::of_file(&words[at]).is_some())
                && !words[at].starts_with('-')
                && !matches!(words[at - 1].as_str(), "-o" | "-MT" | "-MQ" | "--output-file")
        };
        let paths =
            (1..words.len()).filter(is_input).flat_map(|at| expanded(&words[at], &self.invocation.directory));
        let paths = paths.map(|name| normalised(&self.invocation.directory.join(text::to_path(&name))));
        paths.skip(self.is_archiving().into()).collect()
    }

    fn sources(&self) -> impl Iterator<Item = &str> {
        self.invocation.words[1..]
            .iter()
            .map(String::as_str)
            .filter(|it| !it.starts_with('-') && Dialect::of_file(it).is_some())
    }
}

pub fn is_step_program(program: &str) -> bool {
    let name = tool_name(program);
    let is_mpi = name
        .strip_prefix("mpi")
        .is_some_and(|rest| MPI_WRAPPERS.contains(&rest.split('.').next().unwrap_or(rest)));
    driver_of(program).name() != "generic"
        || OTHER_COMPILERS.contains(&name)
        || is_mpi
        || is_archiver(program)
}

fn is_archiver(program: &str) -> bool {
    matches!(tool_name(program), "ar" | "llvm-ar" | "gcc-ar")
}

fn is_binary(name: &str) -> bool {
    BINARIES.iter().any(|suffix| name.ends_with(suffix))
}

/// One spelling for each file, also for one that is not there.
pub fn normalised(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(clean.pop()),
            part => clean.push(part),
        }
    }
    let folder = path.parent().and_then(|it| it.canonicalize().ok());
    folder.zip(path.file_name()).map_or(clean, |(folder, name)| folder.join(name))
}

/// The files that a pasted `objects/*.o` stands for.
fn expanded(word: &str, directory: &Path) -> Vec<String> {
    let (folder, name) = word.split_at(word.rfind('/').map_or(0, |at| at + 1));
    let Some((start, end)) = name.split_once('*').filter(|_| !word.starts_with('-')) else {
        return vec![word.to_owned()];
    };
    let entries = directory.join(text::to_path(folder)).read_dir().into_iter().flatten().flatten();
    let names = entries
        .map(|entry| text::from_os(entry.file_name()))
        .filter(|it| it.starts_with(start) && it.ends_with(end));
    let mut found: Vec<String> = names.map(|name| format!("{folder}{name}")).collect();
    found.sort();
    if found.is_empty() { vec![word.to_owned()] } else { found }
}
