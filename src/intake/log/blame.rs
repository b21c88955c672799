//! Finds the step that failed in a log where no build tool names it.
//!
//! The last command before the error message need not be the one: in a parallel build, others start
//! while the failing one runs. So we look for the step whose file the message names.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::lines::without_margin;
use crate::failure::ParsedOutput;
use crate::intake::paths::without_dots;
use crate::intake::step::RecordedStep;
use crate::text;

/// This many lines before the line that states a failure, and as many after it, may name its file.
const CONTEXT_LINES: usize = 40;
/// The failing step is looked for among this many steps before the message.
const MAX_SUSPECTS: usize = 4096;
/// Only this many file names are taken from one line.
const MAX_NAMES: usize = 16;

/// Collects the lines of a log that are no commands.
#[derive(Default)]
pub struct Messages<'a> {
    /// The last lines since the last step, the latest first.
    recent: VecDeque<Cow<'a, str>>,
    /// What stood before the last step in its line. The margins of messages will look like it.
    step_margin: String,
    steps_seen: usize,
    first_failure: Option<Report<'a>>,
}

/// The message of a compiler's failure.
struct Report<'a> {
    /// The line that states the failure.
    statement: Cow<'a, str>,
    /// The lines before it, the nearest first, and then those after it.
    context: Vec<Cow<'a, str>>,
    steps_before: usize,
}

impl<'a> Messages<'a> {
    /// Notes a line that held steps. `steps_seen` counts all steps so far.
    pub fn note_steps(&mut self, steps_seen: usize, margin: &str) {
        self.steps_seen = steps_seen;
        self.recent.clear();
        margin.clone_into(&mut self.step_margin);
    }

    pub fn note_message(&mut self, line: Cow<'a, str>) {
        if let Some(report) = &mut self.first_failure {
            if report.steps_before == self.steps_seen && report.context.len() < 2 * CONTEXT_LINES {
                report.context.push(line);
            }
        } else if self.steps_seen > 0 && states_failure(without_margin(&line, &self.step_margin)) {
            let context = self.recent.drain(..).collect();
            self.first_failure = Some(Report { statement: line, context, steps_before: self.steps_seen });
        } else {
            self.recent.push_front(line);
            self.recent.truncate(CONTEXT_LINES);
        }
    }

    /// Weighs the evidence. Where no line states a failure that we know, the end of the log is used.
    pub fn into_suspects(self, steps: &[RecordedStep]) -> Suspects {
        let report = self.first_failure.unwrap_or_else(|| Report {
            statement: Cow::Borrowed(""),
            context: self.recent.into(),
            steps_before: steps.len(),
        });
        report.suspects(&steps[..report.steps_before])
    }
}

/// Indices into the steps of the log.
pub struct Suspects {
    /// The step that reads a file which the message names.
    pub named: Option<usize>,
    /// The best guess of all, which may be that step.
    pub likeliest: Option<usize>,
}

impl Report<'_> {
    /// `steps` are those before the message.
    fn suspects(&self, steps: &[RecordedStep]) -> Suspects {
        let mut latest_first: Vec<usize> = (0..steps.len()).rev().take(MAX_SUSPECTS).collect();
        // A linker names sources too, but their compiles have succeeded.
        let links = |&index: &usize| !steps[index].only_compiles() && !steps[index].is_archiving();
        if self.is_from_linker() && latest_first.iter().any(links) {
            latest_first.retain(links);
        }
        let inputs = inputs_of(steps, &latest_first);
        if let Some(named) = reader_of_named_file(&self.statement, &inputs) {
            return Suspects { named: Some(named), likeliest: Some(named) };
        }

        // The other lines may come from another job. So a step whose output is there is less likely to
        // have failed than one without, even if those lines name it.
        let telling_lines = self.context.iter().filter(|line| !is_mere_warning(line));
        let named_steps: Vec<usize> =
            telling_lines.filter_map(|line| reader_of_named_file(line, &inputs)).collect();
        let last_compiles = latest_first.iter().take_while(|&&index| steps[index].only_compiles());
        let unfinished = named_steps.iter().chain(last_compiles).find(|&&index| is_unfinished(&steps[index]));
        let likeliest = unfinished.or(named_steps.first()).or(latest_first.first());
        Suspects { named: named_steps.first().copied(), likeliest: likeliest.copied() }
    }

    fn is_from_linker(&self) -> bool {
        static LINKER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(?:ld|ld\.\w+|lld|collect2|lto-wrapper|lto1|mkoffload):|\bnvlink |linker command")
                .expect("valid")
        });
        LINKER.is_match(&self.statement) || self.context.iter().any(|line| LINKER.is_match(line))
    }
}

/// Whether a line tells of a crash, or of another failure that the catalogue knows.
fn states_failure(line: &str) -> bool {
    // The catalogue has many patterns, so this one rules out most lines first.
    static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)error|fatal|\bfault|signal|abort|\(core dumped\)").expect("valid")
    });
    if !TROUBLE.is_match(line) {
        return false;
    }
    let parsed = ParsedOutput::read(line);
    parsed.statement.is_some() || parsed.signal.is_some()
}

fn is_mere_warning(line: &str) -> bool {
    ["warning", "Warning", "note:", "remark"].iter().any(|word| line.contains(word))
}

/// One file that a step reads.
struct Input {
    step: usize,
    path: PathBuf,
    /// Its file name without the suffix.
    stem: String,
}

fn inputs_of(steps: &[RecordedStep], indices: &[usize]) -> Vec<Input> {
    let mut inputs = Vec::new();
    for &index in indices {
        let step = &steps[index];
        for name in step.input_names() {
            let path = without_dots(&step.directory().join(text::to_path(name)));
            let stem = text::from_os(path.file_stem().unwrap_or_default());
            inputs.push(Input { step: index, path, stem });
        }
    }
    inputs
}

/// The first step in `inputs` that reads a file which `line` names. A closer match takes precedence.
fn reader_of_named_file(line: &str, inputs: &[Input]) -> Option<usize> {
    static FILE_NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\w./+-]*\w\.[A-Za-z][\w+]*").expect("valid"));
    let names: Vec<PathBuf> = FILE_NAME
        .find_iter(line)
        .take(MAX_NAMES)
        .map(|name| without_dots(&text::to_path(name.as_str())))
        .collect();
    let tests: [fn(&Input, &Path) -> bool; 3] = [
        |input, name| input.path.ends_with(name),
        |input, name| input.path.file_name() == name.file_name(),
        is_temporary_of,
    ];
    for is_match in tests {
        if let Some(input) = inputs.iter().find(|input| names.iter().any(|name| is_match(input, name))) {
            return Some(input.step);
        }
    }
    None
}

/// Drivers name their temporary files after the source. For `push.cu`, nvcc writes
/// `tmpxft_0000-6_push.ptx`, and clang `push-sm_80-9ed0cb.s`.
fn is_temporary_of(input: &Input, name: &Path) -> bool {
    let name = name.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let stem = name.split('.').next().unwrap_or_default();
    if stem.starts_with("tmpxft_") {
        let numbered = stem.split_once('-').and_then(|(_, numbered)| numbered.split_once('_'));
        return numbered.is_some_and(|(_, source)| source == input.stem);
    }
    stem.strip_prefix(&input.stem).is_some_and(|rest| rest.starts_with('-'))
}

/// Whether a step's sources are on this machine, but an output is missing or older than they are.
fn is_unfinished(step: &RecordedStep) -> bool {
    let modified = |path: &PathBuf| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let Some(newest_input) = step.inputs().iter().filter_map(modified).max() else { return false };
    step.outputs().iter().any(|output| modified(output).is_none_or(|written| written < newest_input))
}
