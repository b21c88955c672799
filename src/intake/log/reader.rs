//! Goes through a log line by line, and gathers its steps and failures.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::Messages;
use super::embedded::{self, Action, Embedded};
use super::folders::Folders;
use super::lines::lines;
use crate::intake::paths::normalised;
use crate::intake::shell;
use crate::intake::step::RecordedStep;
use crate::intake::triton;
use crate::process::Invocation;
use crate::text;

/// The bytes that variables may add to one line. Without a bound, lines such as `A=$A$A` would double a
/// value until memory runs out.
const MAX_EXPANSION: usize = 1 << 17;

/// What a log tells of a build.
#[derive(Default)]
pub struct Log {
    pub steps: Vec<RecordedStep>,
    pub failures: Vec<LoggedFailure>,
    /// Whether Bazel printed only the start of a command that failed.
    pub is_abridged: bool,
    /// Whether no build tool named the failing step, so that it was inferred from the messages.
    pub is_failure_inferred: bool,
    /// The version of the Triton whose files the log names.
    pub triton_version: Option<String>,
}

pub struct LoggedFailure {
    /// An index into the steps, or `None` if the log does not show the command.
    pub step: Option<usize>,
    /// The file that could not be made, as the build tool names it.
    pub target: Option<String>,
    /// The folder of the build tool.
    pub directory: PathBuf,
}

/// Reads the text of a log. `homes` are the folders where the build may have started, the likeliest first.
pub fn read(contents: &str, homes: &[PathBuf]) -> Log {
    let mut reader = Reader {
        log: Log::default(),
        folders: Folders::new(homes),
        variables: FxHashMap::default(),
        outputs: FxHashMap::default(),
        failed_targets: Vec::new(),
        is_bazel_failure_open: false,
        messages: Messages::default(),
    };
    for line in lines(contents) {
        reader.read_line(line);
    }
    Log { triton_version: triton::version_named_in(contents), ..reader.finish() }
}

struct Reader<'a> {
    log: Log,
    folders: Folders<'a>,
    /// The variables that earlier lines have set.
    variables: FxHashMap<String, String>,
    /// The outputs of all steps so far, in order, by their file names.
    outputs: FxHashMap<OsString, Vec<Output>>,
    failed_targets: Vec<FailedTarget>,
    /// Whether the line before was Bazel's report of a failure, with the command still to come.
    is_bazel_failure_open: bool,
    messages: Messages<'a>,
}

struct Output {
    path: PathBuf,
    step: usize,
}

/// A file that make or ninja says it could not make.
struct FailedTarget {
    /// ninja puts all outputs of the step here, with spaces between them.
    name: String,
    directory: PathBuf,
    /// The step that failed has an index below this.
    step_limit: usize,
}

impl<'a> Reader<'a> {
    fn read_line(&mut self, line: Cow<'a, str>) {
        static BAZEL_FAILURE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"failed: error executing (?:\w+ )?command").expect("valid"));
        static BAZEL_OMISSION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\(remaining \d+ argument\S* skipped\)").expect("valid"));

        if self.read_folder_change(&line) || self.read_failed_target(&line) {
            return;
        }
        if BAZEL_OMISSION.is_match(&line) {
            self.log.is_abridged = true;
            self.messages.note_message(line);
            return;
        }

        // Bazel prints the command that failed in the line of its report, or else in the next.
        let is_bazel_failure = BAZEL_FAILURE.is_match(&line);
        let shows_failed_command = is_bazel_failure || self.is_bazel_failure_open;
        let has_step = self.read_commands(&line);
        self.is_bazel_failure_open = is_bazel_failure && !has_step;
        if !has_step {
            self.messages.note_message(line);
        } else if shows_failed_command {
            self.log.failures.push(self.failure_of(self.log.steps.len() - 1));
        }
    }

    /// Reads a line in which make, ninja or CMake says where it is. Returns false for any other line.
    fn read_folder_change(&mut self, line: &str) -> bool {
        static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
            let by_build_tool =
                r"(?:make(?:\[\d+\])?|ninja): (?<verb>Entering|Leaving) directory [`'‘](?<quoted>.*)['’]";
            let by_cmake = r"Change Dir: '?(?<plain>.*?)'?";
            Regex::new(&format!(r"(?:{by_build_tool}|{by_cmake})\s*$")).expect("valid")
        });
        let Some(change) = CHANGE.captures(line) else { return false };
        let name = change.name("quoted").or(change.name("plain")).map_or("", |name| name.as_str());
        let folder = self.folders.resolve(name);
        if change.name("verb").is_some_and(|verb| verb.as_str() == "Leaving") {
            self.folders.leave(folder);
        } else {
            self.folders.enter(folder);
        }
        true
    }

    /// Reads a line in which make or ninja says what it could not make. Returns false for any other line.
    fn read_failed_target(&mut self, line: &str) -> bool {
        static BY_MAKE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"make(?:\[\d+\])?: \*\*\* \[(?:.*:\d+: )?(.*)\] \S").expect("valid")
        });
        static BY_NINJA: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u:\b)FAILED: (?:\[code=\d+\] )?(.*)").expect("valid"));

        let mut step_limit = self.log.steps.len();
        let report = if let Some(report) = BY_MAKE.captures(line) {
            report
        } else if let Some(report) = BY_NINJA.captures(line) {
            // ninja prints the command after this line, even if it is not verbose.
            step_limit += 1;
            report
        } else {
            return false;
        };
        let name = report[1].trim_end().to_owned();
        self.failed_targets.push(FailedTarget { name, directory: self.folders.current(), step_limit });
        true
    }

    /// Follows the commands of a line, if it has any. Returns whether a step was among them.
    fn read_commands(&mut self, line: &str) -> bool {
        // When LLVM crashes it repeats its command, but not the folder or the variables of that.
        if !self.log.steps.is_empty() && line.contains("Program arguments: ") {
            return false;
        }
        let line = self.with_variables(line);
        let Some(embedded) = embedded::find(&line) else { return false };
        let steps_before = self.log.steps.len();
        self.follow(&embedded);
        let has_step = self.log.steps.len() > steps_before;
        if has_step {
            self.messages.note_steps(self.log.steps.len(), embedded.margin);
        }
        has_step
    }

    fn follow(&mut self, embedded: &Embedded) {
        // The folder that a `cd` in this line has changed to.
        let mut own_folder: Option<PathBuf> = None;
        for action in &embedded.actions {
            match action {
                Action::ChangeFolder(name) => {
                    own_folder = Some(match own_folder {
                        Some(folder) => folder.join(text::to_path(name)),
                        None => self.folders.resolve(name),
                    });
                }
                Action::SetVariable { name, value } => self.set_variable(name, value),
                Action::RunLinkScript(script) => {
                    self.add_link_script(&text::to_path(script), own_folder.clone())
                }
                Action::Step(step) => {
                    let placed = match &own_folder {
                        Some(folder) => Some(step.started_from(folder)),
                        None => self.folders.place(step),
                    };
                    if let Some(placed) = placed {
                        self.add_step(placed);
                    }
                }
                Action::Mention | Action::Other => {}
            }
        }
        // A build tool starts a new shell for each line, so its `cd dir && ...` holds for that line only.
        if let Some(folder) = own_folder
            && (embedded.is_typed() || embedded.actions.len() == 1)
        {
            self.folders.visit(folder);
        }
    }

    fn add_link_script(&mut self, script: &Path, own_folder: Option<PathBuf>) {
        let folder = own_folder.unwrap_or_else(|| self.folders.holding(script));
        let script = folder.join(script);
        // A log can name anything, and reading a device or a pipe might never end.
        let contents = if script.is_file() { text::read(&script).unwrap_or_default() } else { String::new() };
        for words in shell::commands(&contents, &mut |_| String::new()) {
            if let Some(step) = RecordedStep::new(Invocation::new(words, &folder)) {
                self.add_step(step);
            }
        }
        // CMake goes on to print the script's commands, without their folder.
        self.folders.enter(folder);
    }

    fn add_step(&mut self, step: RecordedStep) {
        for path in step.outputs() {
            let name = path.file_name().unwrap_or_default().to_owned();
            let namesakes = self.outputs.entry(name).or_insert_with(|| Vec::with_capacity(1));
            namesakes.push(Output { path: path.clone(), step: self.log.steps.len() });
            self.folders.note_made(path);
        }
        self.log.steps.push(step);
    }

    fn set_variable(&mut self, name: &str, value: &str) {
        // The value is put into later lines as text, where these characters would act as shell.
        if !value.contains(['$', '`', ';', '&', '|', '\'', '"']) {
            self.variables.insert(name.to_owned(), value.to_owned());
        }
    }

    /// The line with the values of those variables that the log itself has set.
    fn with_variables<'line>(&self, line: &'line str) -> Cow<'line, str> {
        static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{(\w+)\}|\$(\w+)").expect("valid"));
        let mut room = MAX_EXPANSION;
        USE.replace_all(line, |found: &Captures| {
            let (as_written, [name]) = found.extract();
            match self.variables.get(name) {
                Some(value) if value.len() <= room => {
                    room -= value.len();
                    value.clone()
                }
                _ => as_written.to_owned(),
            }
        })
    }

    /// Decides which steps failed, now that all of them are known.
    fn finish(mut self) -> Log {
        self.add_failed_targets();
        // The outer makes only pass a failure on, and their targets have no step.
        if self.log.failures.iter().any(|failure| failure.step.is_some()) {
            self.log.failures.retain(|failure| failure.step.is_some());
            return self.log;
        }
        // The log lacks the command for this object, so none of its steps is to blame.
        if self.log.failures.iter().any(is_of_object) {
            return self.log;
        }
        let suspects = std::mem::take(&mut self.messages).into_suspects(&self.log.steps);
        let culprit = if self.log.is_abridged { suspects.named } else { suspects.likeliest };
        if let Some(step) = culprit {
            self.log.failures = vec![self.failure_of(step)];
            self.log.is_failure_inferred = true;
        }
        self.log
    }

    fn add_failed_targets(&mut self) {
        let mut seen = FxHashSet::default();
        for target in std::mem::take(&mut self.failed_targets) {
            let step = self.step_for(&target);
            // After the first, a target without a suffix is one such as `all`, which only needs others.
            let may_be_file = text::file_name(&target.name).contains('.') || self.log.failures.is_empty();
            if (step.is_some() || may_be_file) && seen.insert(target.name.clone()) {
                self.log.failures.push(LoggedFailure {
                    step,
                    target: Some(target.name),
                    directory: target.directory,
                });
            }
        }
    }

    /// The last step that makes a target. Its name may be one path with spaces in it, or several paths.
    fn step_for(&self, target: &FailedTarget) -> Option<usize> {
        let maker_of = |name: &str| {
            let relative = text::to_path(name);
            let namesakes = self.outputs.get(relative.file_name()?)?;
            let earlier = &namesakes[..namesakes.partition_point(|output| output.step < target.step_limit)];
            let absolute = normalised(&target.directory.join(&relative));
            let output =
                earlier.iter().rfind(|output| output.path.ends_with(&relative) || output.path == absolute)?;
            Some(output.step)
        };
        std::iter::once(target.name.as_str()).chain(target.name.split(' ')).filter_map(maker_of).max()
    }

    fn failure_of(&self, step: usize) -> LoggedFailure {
        LoggedFailure {
            step: Some(step),
            target: None,
            directory: self.log.steps[step].directory().to_owned(),
        }
    }
}

fn is_of_object(failure: &LoggedFailure) -> bool {
    failure.target.as_ref().is_some_and(|target| target.ends_with(".o") || target.ends_with(".cubin"))
}
