//! Writes `repro.sh` from the template `repro.sh.jinja`. A script gets only the parts that its bundle needs.

use std::collections::BTreeSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, ValueKind};
use minijinja::{Environment, UndefinedBehavior, Value};
use serde::Serialize;

use super::compare_script::{self, REFERENCE_COMPILER};
use super::manifest::Manifest;
use super::posix_regex;
use super::signs::words_for_signal;
use super::v1::Signs;
use crate::driver::{CUDA_HOME, Driver, FLAG_VARIABLES, LIBRARY_FOLDERS, TEST_SCRIPT, Toolkit, driver_of};
use crate::failure::Failure;
use crate::process::Threshold;
use crate::text::shell_line;

/// The text of a bundle's `repro.sh`.
pub fn render(manifest: &Manifest) -> String {
    filled(include_str!("repro.sh.jinja"), Script::of(manifest))
}

/// Fills in a template of a script, and quotes each value for the shell.
pub(super) fn filled(template: &str, values: impl Serialize) -> String {
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    let mut environment = Environment::new();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_formatter(|out, _, value| Ok(out.write_str(&quoted(value))?));
    environment.render_str(template, Serde(values)).expect("a template uses only the fields of its values")
}

/// A command of a bundle, as a line for a shell.
/// Only the options that name the toolkit expand `$CUDA_HOME`; anywhere else it is the user's own text.
pub fn command_line(words: &[String]) -> String {
    let spell = |word: &String| match word.split_once(CUDA_HOME) {
        Some((option @ ("--cuda-path=" | "--ptxas-path="), path @ ("" | "/bin/ptxas"))) => {
            format!("{option}\"{CUDA_HOME}{path}\"")
        }
        _ if word == REFERENCE_COMPILER => format!("\"{word}\""),
        _ => shell_line(std::slice::from_ref(word)),
    };
    words.iter().map(spell).collect::<Vec<_>>().join(" ")
}

/// Whether the bundle's build runs a tool of a CUDA toolkit, or has an option that names one.
pub(super) fn uses_toolkit(manifest: &Manifest) -> bool {
    let reads_one_on_path = |words: &Vec<String>| {
        let is_for_nvidia =
            words.iter().any(|word| word.starts_with("--offload-arch") && word.contains("sm_"));
        is_for_nvidia && driver_of(program_of(words)).traits().takes_toolkit_from_path
    };
    manifest.tools.iter().any(|tool| tool.path.starts_with(CUDA_HOME))
        || names_toolkit_in(manifest, "--")
        || manifest.commands.iter().any(reads_one_on_path)
}

/// Whether the bundle's build takes the compiler, headers or device libraries from AMD's ROCm.
pub(super) fn uses_rocm(manifest: &Manifest) -> bool {
    manifest.commands.iter().any(|words| {
        let has = |option: &str| words.iter().any(|word| word == option);
        let is_for_amd = words
            .iter()
            .any(|word| word.contains("gfx") || word.contains("amdgcn") || word.ends_with(".hip"));
        let needs_files =
            !has("-nogpulib") || (!has("-nogpuinc") && words.iter().any(|word| word.ends_with(".hip")));
        let program = program_of(words);
        driver_of(program).traits().reads_rocm_path
            && (program.starts_with("amd") || (is_for_amd && needs_files))
    })
}

/// Whether an option that starts with `prefix` holds `$CUDA_HOME`.
fn names_toolkit_in(manifest: &Manifest, prefix: &str) -> bool {
    manifest.command_words().any(|word| word.starts_with(prefix) && word.contains(CUDA_HOME))
}

/// How the template prints a value: a string as one word of the shell, and a list as one word for each item.
fn quoted(value: &Value) -> String {
    if value.is_safe() {
        return value.to_string();
    }
    if value.kind() == ValueKind::Seq
        && let Ok(items) = value.try_iter()
    {
        let words: Vec<String> = items.map(|item| item.to_string()).collect();
        return shell_line(&words);
    }
    shell_words::quote(&value.to_string()).into_owned()
}

/// The values that the template reads.
#[derive(Serialize)]
struct Script<'a> {
    /// Whether the user's own script, from `--test`, runs in place of a compiler.
    is_test_script: bool,
    /// For a flaky failure, the number of clean builds after which the build counts as clean.
    flaky_tries: Option<usize>,
    tools: Tools<'a>,
    /// The variables through which drivers take options. They are unset, so that only the commands count.
    option_variables: &'a [&'a str],
    /// The argument of `ulimit -s`.
    stack_limit: String,
    /// The commands that must succeed, already quoted.
    earlier_commands: Vec<String>,
    /// The command that fails, already quoted.
    last_command: String,
    failing_tool: &'a str,
    /// For a tool that takes too much time or memory, the condition in awk that says so.
    limit_condition: Option<String>,
    checks: OutputChecks<'a>,
    /// For a wrong result, the text that builds and runs both programs. It takes the place of all other steps.
    comparison: Option<String>,
    /// The failure in words, which the script prints when it shows.
    description: String,
}

/// What the script must find before it builds.
#[derive(Serialize)]
struct Tools<'a> {
    /// The programs that must be on `PATH`.
    programs: Vec<&'a str>,
    /// Those of `programs` that must come from `CUDA_HOME`, if that is set.
    toolkit_programs: Vec<&'a str>,
    /// Whether the build uses a CUDA toolkit at all.
    uses_toolkit: bool,
    /// Whether it uses ROCm.
    uses_rocm: bool,
    /// Whether an option holds `$CUDA_HOME`, so that the variable must have a value.
    names_toolkit: bool,
    /// Whether that option is clang's `--cuda-path`.
    names_cuda_path: bool,
    /// Whether an HPC compiler must be told to use `CUDA_HOME`, and not the toolkit that it comes with.
    redirects_nvhpc: bool,
    /// For each compiler library, the name of its host program and that of its file.
    libraries: Vec<[&'static str; 2]>,
    /// The folders below `CUDA_HOME` that may hold a library, as patterns.
    library_folders: &'a [&'a str],
}

/// What the last command's status and output must show.
#[derive(Serialize)]
struct OutputChecks<'a> {
    /// Whether the status must be other than 0.
    command_fails: bool,
    /// Whether to rule out that ptxas only crashed because the PTX is too new for it.
    ptx_version: bool,
    /// Whether the failing tool must be the last stage that `nvcc -v` lists.
    last_nvcc_stage: bool,
    /// Text that the output must hold.
    phrases: &'a [String],
    /// The pattern of `--match`, for `grep -E`.
    pattern: Option<String>,
    signal: Option<SignalCheck>,
}

/// The ways in which a build shows that a signal killed one of its tools. Any one is enough.
#[derive(Serialize)]
struct SignalCheck {
    /// The status that a shell gives to a program that died of the signal.
    status: i32,
    /// The words in which shells and drivers report the signal, for `grep -E`.
    pattern: String,
    /// The status of a driver that does not report the signal at all.
    silent_status: Option<i32>,
}

impl<'a> Script<'a> {
    fn of(manifest: &'a Manifest) -> Self {
        let mut commands: Vec<String> = manifest.commands.iter().map(|words| line_in_script(words)).collect();
        let last_command = commands.pop().unwrap_or_default();
        let last_program = manifest.commands.last().map_or("", |words| program_of(words));
        let driver = driver_of(last_program);
        let flaky_runs = manifest.findings.runs.filter(|runs| runs.is_flaky());
        Self {
            is_test_script: last_program == TEST_SCRIPT,
            flaky_tries: flaky_runs.map(|runs| runs.repeats_elsewhere()),
            tools: Tools::of(manifest, driver),
            option_variables: &FLAG_VARIABLES,
            stack_limit: manifest
                .host
                .stack_limit_kib
                .map_or("unlimited".to_owned(), |limit| limit.to_string()),
            earlier_commands: commands,
            last_command,
            failing_tool: &manifest.failure.tool,
            limit_condition: manifest.failure.exceeds.map(limit_condition),
            checks: OutputChecks::of(manifest, driver),
            comparison: manifest
                .findings
                .wrong_result
                .as_ref()
                .map(|wrong| compare_script::render(manifest, wrong)),
            description: manifest.failure.to_string(),
        }
    }
}

impl<'a> Tools<'a> {
    fn of(manifest: &'a Manifest, driver: &dyn Driver) -> Self {
        let failing_tool = manifest.failure.tool.as_str();
        let mut programs: BTreeSet<&str> = manifest.commands.iter().map(|words| program_of(words)).collect();
        // Without a ptxas, gcc would skip the step that fails, and the build would look clean.
        if driver.traits().borrows_toolkit && Toolkit::holds(failing_tool) {
            programs.insert(failing_tool);
        }
        let libraries = manifest.libraries();
        // The script builds these itself.
        for library in &libraries {
            programs.remove(library.program());
        }
        // For an HPC compiler, a tool has a note only if it came from another toolkit than the compiler's own.
        let has_foreign_tool = manifest.tools.iter().any(|tool| tool.note.is_some());
        Self {
            toolkit_programs: programs.iter().copied().filter(|program| Toolkit::holds(program)).collect(),
            programs: programs.into_iter().collect(),
            uses_toolkit: uses_toolkit(manifest),
            uses_rocm: uses_rocm(manifest),
            names_toolkit: names_toolkit_in(manifest, "--") || !libraries.is_empty(),
            libraries: libraries.iter().map(|library| [library.program(), library.file_name()]).collect(),
            library_folders: &LIBRARY_FOLDERS,
            names_cuda_path: names_toolkit_in(manifest, "--cuda-path="),
            redirects_nvhpc: driver.traits().reads_nvhpc_cuda_home && has_foreign_tool,
        }
    }
}

impl<'a> OutputChecks<'a> {
    fn of(manifest: &'a Manifest, driver: &dyn Driver) -> Self {
        let failure = &manifest.failure;
        // With `--match`, the user's pattern says what counts, whichever tool prints it and however that ends.
        let has_pattern = failure.pattern.is_some();
        Self {
            command_fails: !has_pattern && failure.exit_code != Some(0),
            ptx_version: !has_pattern && failure.tool == "ptxas",
            last_nvcc_stage: !has_pattern
                && driver.traits().brings_own_toolkit
                && Toolkit::holds(&failure.tool),
            phrases: &manifest.signs.phrases,
            pattern: failure.pattern.as_deref().map(posix_regex::translate),
            signal: SignalCheck::of(failure, &manifest.signs),
        }
    }
}

impl SignalCheck {
    /// `None` if there is no signal, or if the tool's own message identifies the failure without it.
    fn of(failure: &Failure, signs: &Signs) -> Option<Self> {
        let name = failure.signal.as_deref()?;
        if failure.message.is_some() && failure.pattern.is_none() {
            return None;
        }
        if signs.asks_for_other_signal() {
            return None;
        }
        let number = failure.signal_number().unwrap_or(0);
        let words = words_for_signal(number).unwrap_or("killed");
        let status = 128 + number;
        let pattern = format!("{words}|{name}|signal {number}([^0-9]|$)|exit code {status}");
        Some(Self { status, pattern, silent_status: signs.status })
    }
}

/// A condition in awk on the fields of `/proc/PID/stat`. It asks for three quarters of the threshold, as machines differ.
fn limit_condition(threshold: Threshold) -> String {
    match threshold {
        // Fields 14 and 15 are the user and the system time, in clock ticks.
        Threshold::CpuMilliseconds(most) => format!("($14 + $15) * 1000 / tick >= {}", most / 4 * 3),
        // Field 24 is the resident size, in pages.
        Threshold::ResidentBytes(most) => format!("$24 * page >= {}", most / 4 * 3),
    }
}

/// In the script, `--cuda-path` gets the folder in which the script has found `cuda.h`.
pub(super) fn line_in_script(words: &[String]) -> String {
    command_line(words).replace("--cuda-path=\"$CUDA_HOME\"", "--cuda-path=\"$cuda_path\"")
}

/// The first word after any `env NAME=value`.
fn program_of(words: &[String]) -> &str {
    words.iter().find(|word| *word != "env" && !word.contains('=')).map_or("", String::as_str)
}

#[cfg(test)]
mod tests;
