//! One compile, archive or link step that a log, a database or a watched build names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::launchers::without_launchers;
use super::paths::{expand_wildcard, normalised};
use super::programs::{is_archiver, is_binary, is_build_file, is_step_program};
use super::resolve::command_of;
use super::shell;
use crate::driver::{Command, Dialect};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// Stands between the stored words of a step. No argument of a program can hold it.
const SEPARATOR: &str = "\0";
/// The options that make a compiler stop before it links.
const COMPILE_ONLY: [&str; 8] = ["-c", "-dc", "-S", "-E", "-ptx", "--ptx", "-cubin", "--cubin"];

/// A step of the user's build, without its launchers. It is cheap to clone.
///
/// Its files are told from its words alone, since its compiler may not even be on this machine.
/// [`RecordedStep::command`] gives the command that can be run.
#[derive(Clone, Debug)]
pub struct RecordedStep {
    /// The words are kept in one string. A log has millions, and a `String` for each would take
    /// several times the size of the log.
    words: Arc<str>,
    directory: Arc<Path>,
    environment: Arc<[(String, Option<String>)]>,
    substitutions: Option<Substitutions>,
}

/// The `$(...)` of a logged line. They are left out of a step's words until the user lets them run.
#[derive(Clone, Debug)]
pub struct Substitutions {
    /// The text inside each of them.
    pub texts: Arc<[String]>,
    /// The line, from which the step is read again once their output is known.
    pub line: Arc<str>,
    /// Which of the line's commands the step is in.
    pub command_index: usize,
    /// How many words of that command stand before the step.
    pub skipped_words: usize,
}

impl RecordedStep {
    /// `None` for a command that neither compiles, archives nor links.
    pub fn new(invocation: Invocation) -> Option<Self> {
        Self::with_substitutions(invocation, None)
    }

    pub fn with_substitutions(invocation: Invocation, substitutions: Option<Substitutions>) -> Option<Self> {
        let invocation = without_launchers(invocation);
        let [program, first_argument, ..] = invocation.words.as_slice() else { return None };
        // A tool's messages start with its name too, and clang's front end is no step of its own.
        let is_look_alike = matches!(
            first_argument.trim_end_matches(':'),
            "error" | "fatal" | "warning" | "info" | "-cc1" | "-cc1as" | "-fc1"
        );
        let is_file = |word: &String| word.starts_with('@') || word.ends_with(".rsp") || is_build_file(word);
        // A substitution may stand for all of the files.
        let has_files = invocation.words[1..].iter().any(is_file) || substitutions.is_some();
        let is_storable = !invocation.words.iter().any(|word| word.contains(SEPARATOR));
        if !is_step_program(program) || is_look_alike || !has_files || !is_storable {
            return None;
        }
        Some(Self {
            words: invocation.words.join(SEPARATOR).into(),
            directory: invocation.directory.into(),
            environment: invocation.environment.into(),
            substitutions,
        })
    }

    /// The same step, started from `folder`. Its own directory, if relative, is taken to lie in that.
    pub fn started_from(&self, folder: &Path) -> Self {
        let directory: PathBuf = folder.join(&self.directory).components().collect();
        Self { directory: directory.into(), ..self.clone() }
    }

    /// The command that runs this step. Unless `runs_substitutions`, each of those is left out.
    pub fn command(&self, runs_substitutions: bool) -> Result<Command, Problem> {
        let mut invocation = Invocation::new(self.words(), &self.directory);
        invocation.environment = self.environment.to_vec();
        if runs_substitutions
            && let Some(substitutions) = &self.substitutions
            && let Some(words) = substitutions.run(&self.directory)
        {
            let substituted = without_launchers(Invocation::new(words, &self.directory));
            invocation.words = substituted.words;
            invocation.environment = substituted.environment;
        }
        invocation.words =
            invocation.words.iter().flat_map(|word| expand_wildcard(word, &self.directory)).collect();
        command_of(invocation)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.words.split(SEPARATOR)
    }

    pub fn program(&self) -> &str {
        self.words().next().unwrap_or_default()
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.words().skip(1)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn substitutions(&self) -> &[String] {
        self.substitutions.as_ref().map_or(&[], |substitutions| &substitutions.texts)
    }

    /// Whether it names a response file that is gone. ninja deletes that of a step which succeeds.
    pub fn lacks_response_file(&self) -> bool {
        let mut names = self.arguments().filter_map(|word| word.strip_prefix('@'));
        names.any(|name| !self.directory.join(text::to_path(name)).exists())
    }

    pub fn is_archiving(&self) -> bool {
        is_archiver(self.program())
    }

    pub fn only_compiles(&self) -> bool {
        self.arguments().any(|word| COMPILE_ONLY.contains(&word))
    }

    /// The files that it writes.
    pub fn outputs(&self) -> Vec<PathBuf> {
        if let Some(name) = self.named_output() {
            return vec![self.path_of(name)];
        }
        if !self.arguments().any(|word| matches!(word, "-c" | "-dc")) {
            return vec![self.path_of("a.out")];
        }
        let mut objects = Vec::new();
        for source in self.input_names().filter(|name| Dialect::of_file(name).is_some()) {
            let object = text::to_path(text::file_name(source)).with_extension("o");
            objects.push(normalised(&self.directory.join(object)));
        }
        objects
    }

    /// The files that it reads, as far as its words tell.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let names = self.input_names().flat_map(|word| expand_wildcard(word, &self.directory));
        names.map(|name| self.path_of(&name)).collect()
    }

    /// The words that name its sources, objects and libraries. This does not touch the disk.
    pub fn input_names(&self) -> impl Iterator<Item = &str> {
        let is_input = |previous: &str, word: &str| {
            let is_output = matches!(previous, "-o" | "-MT" | "-MQ" | "--output-file");
            is_build_file(word) && !word.starts_with('-') && !is_output
        };
        // The first file that an archiver is given is the archive itself.
        let outputs_among_them = usize::from(self.is_archiving());
        let with_previous = self.words().zip(self.arguments());
        with_previous
            .filter(move |(previous, word)| is_input(previous, word))
            .map(|(_, word)| word)
            .skip(outputs_among_them)
    }

    fn named_output(&self) -> Option<&str> {
        if self.is_archiving() {
            return self.arguments().find(|word| word.ends_with(".a"));
        }
        let mut arguments = self.arguments();
        while let Some(word) = arguments.next() {
            if matches!(word, "-o" | "--output-file") {
                return arguments.next();
            }
            if let Some(("-o" | "--output-file", name)) = word.split_once('=') {
                return Some(name);
            }
            // Other options start with `-o` too, so an attached name must look like an object.
            if let Some(name) = word.strip_prefix("-o")
                && is_binary(name)
            {
                return Some(name);
            }
        }
        None
    }

    fn path_of(&self, name: &str) -> PathBuf {
        normalised(&self.directory.join(text::to_path(name)))
    }
}

impl Substitutions {
    /// Runs the substitutions in `directory`, and returns the step's words with their output in place.
    fn run(&self, directory: &Path) -> Option<Vec<String>> {
        let commands = shell::commands(&self.line, &mut |inner| substitution_output(inner, directory));
        let words = commands.get(self.command_index)?.get(self.skipped_words..)?;
        Some(words.to_vec())
    }
}

/// Runs the text inside a `$(...)`, and returns what it prints.
pub fn substitution_output(inner: &str, directory: &Path) -> String {
    let line = format!("exec 2>/dev/null; {inner}");
    let shell = Invocation::new(["/bin/sh", "-c", &line], directory);
    process::run(&shell, &Limits::brief()).map(|run| run.output).unwrap_or_default()
}
