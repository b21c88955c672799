//! One program that a run started, as `/proc` describes it.

use std::io::Read;
use std::path::{Path, PathBuf};

use nix::unistd::Pid;

use super::ending::Ending;
use super::fault::Fault;
use super::tool_names::tool_name;
use crate::text;

/// One program of a run: a driver, or a tool that the driver started.
#[derive(Clone, Debug, Default)]
pub struct Process {
    pub executable: PathBuf,
    /// The program and its arguments. For a script, these start with the script, not its interpreter.
    pub words: Vec<String>,
    pub ending: Ending,
    /// Its first fault. Some tools catch one fault, and then die of another in the handler.
    pub fault: Option<Fault>,
    pub details: Details,
}

/// Facts that cost time to gather. They are empty unless `Limits::inspects` asks for them.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub directory: PathBuf,
    pub environment: Vec<(String, String)>,
    /// The programs between it and offrepro, its parent first.
    pub ancestors: Vec<String>,
    /// For a ptxas that failed, the text that it was given. Drivers delete that file when they end.
    pub ptx: Option<String>,
}

impl Process {
    /// The name of the tool, as [`tool_name`] gives it.
    pub fn name(&self) -> &str {
        self.words.first().map_or("", |program| tool_name(program))
    }

    /// The value of an option that is written as `FLAG=VALUE` or as `FLAG VALUE`.
    pub fn value_of(&self, flag: &str) -> Option<&str> {
        for (index, word) in self.words.iter().enumerate() {
            match word.split_once('=') {
                Some((name, value)) if name == flag => return Some(value),
                None if word == flag => return self.words.get(index + 1).map(String::as_str),
                _ => {}
            }
        }
        None
    }

    pub fn has_failed(&self) -> bool {
        self.ending != Ending::Exited(0)
    }

    /// Reads which program a live process runs. `None` if it has gone.
    pub(super) fn describe(pid: Pid) -> Option<Self> {
        let entry = procfs::process::Process::new(pid.as_raw()).ok()?;
        let mut executable = entry.exe().ok()?;
        let mut words = command_line(&entry)?;
        if let Some(script) = script_position(&words, &entry.stat().ok()?.comm) {
            words.drain(..script);
            executable = text::to_path(&words[0]);
        }
        Some(Self { executable, words, ..Self::default() })
    }

    /// Fills in the details, from the live process.
    pub(super) fn inspect(&mut self, pid: Pid) {
        let Ok(entry) = procfs::process::Process::new(pid.as_raw()) else { return };
        let directory = entry.cwd().unwrap_or_default();
        let ptx = self.read_ptx(&directory);
        self.details = Details { directory, environment: variables(&entry), ancestors: ancestors(pid), ptx };
    }

    fn read_ptx(&self, directory: &Path) -> Option<String> {
        let input = &self.words[ptx_input(&self.words)?];
        text::read(&directory.join(text::to_path(input))).ok()
    }
}

/// Which word of a ptxas command is its input. `None` for a command of any other tool.
pub fn ptx_input(words: &[String]) -> Option<usize> {
    // Each driver gives the file a suffix of its own choice.
    const SUFFIXES: [&str; 3] = [".ptx", ".s", ".o"];

    if tool_name(words.first()?) != "ptxas" {
        return None;
    }
    (1..words.len()).find(|&index| {
        let word = &words[index];
        let is_output = matches!(words[index - 1].as_str(), "-o" | "--output-file");
        SUFFIXES.iter().any(|suffix| word.ends_with(suffix)) && !word.starts_with('-') && !is_output
    })
}

/// The `cmdline` method of `procfs` is not used: it drops empty words, and refuses bytes that are
/// not UTF-8.
fn command_line(entry: &procfs::process::Process) -> Option<Vec<String>> {
    let mut bytes = Vec::new();
    entry.open_relative("cmdline").ok()?.read_to_end(&mut bytes).ok()?;
    Some(text::decode(&bytes).split_terminator('\0').map(String::from).collect())
}

/// Where the script stands among the words of a process that runs one.
///
/// The kernel puts the interpreter, and at most one option for it, before the script. But it names
/// the process after the script, cut to 15 bytes: that is `short_name`.
fn script_position(words: &[String], short_name: &str) -> Option<usize> {
    // The cut may fall inside a character.
    let short_name = short_name.split(char::REPLACEMENT_CHARACTER).next()?;
    let position = words.iter().take(3).position(|word| text::file_name(word).starts_with(short_name))?;
    if position > 0 { Some(position) } else { None }
}

/// Sorted by name, so that two runs of the same command are described alike.
fn variables(entry: &procfs::process::Process) -> Vec<(String, String)> {
    let by_name = entry.environ().unwrap_or_default();
    let mut variables: Vec<_> =
        by_name.into_iter().map(|(name, value)| (text::from_os(name), text::from_os(value))).collect();
    variables.sort();
    variables
}

fn ancestors(pid: Pid) -> Vec<String> {
    let mut programs = Vec::new();
    let mut current = pid;
    while let Some(parent) = parent_of(current)
        && parent != Pid::this()
    {
        if let Some(process) = Process::describe(parent) {
            programs.extend(process.words.into_iter().next());
        }
        current = parent;
    }
    programs
}

/// `None` for a process that has gone, or that only `init` is above.
fn parent_of(pid: Pid) -> Option<Pid> {
    let parent = procfs::process::Process::new(pid.as_raw()).ok()?.stat().ok()?.ppid;
    if parent > 1 { Some(Pid::from_raw(parent)) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_input_of_ptxas_is_not_its_output() {
        let words = ["ptxas", "--output-file", "a.o", "-c", "b.s"].map(String::from);
        assert_eq!(ptx_input(&words), Some(4));
    }

    #[test]
    fn a_script_is_found_behind_its_interpreter() {
        let words = ["/bin/bash", "-e", "/opt/kokkos_launch_compiler", "-c"].map(String::from);
        assert_eq!(script_position(&words, "kokkos_launch_c"), Some(2));
        assert_eq!(script_position(&words, "bash"), None);
    }
}
