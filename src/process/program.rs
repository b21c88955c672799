//! One program that a run started, as `/proc` describes it.

use std::path::PathBuf;

use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::{Ending, Fault};
use crate::text;

/// Other names of the same tool.
const SYNONYMS: [(&str, &str); 7] = [
    ("clang++", "clang"),
    ("amdclang", "clang"),
    ("amdclang++", "clang"),
    ("ld.bfd", "ld"),
    ("ld.gold", "ld"),
    ("ld.lld", "lld"),
    ("flang-new", "flang"),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    #[serde(with = "crate::stored_as::path")]
    pub executable: PathBuf,
    pub words: Vec<String>,
    pub ending: Ending,
    /// The first one: some tools catch a fault and then die of another.
    pub fault: Option<Fault>,
    #[serde(skip)]
    pub details: Details,
}

/// Empty unless `Limits::inspects` asks for them.
#[derive(Clone, Debug, Default)]
pub struct Details {
    pub directory: PathBuf,
    pub environment: Vec<(String, String)>,
    /// The programs above it, as far as offrepro.
    pub ancestors: Vec<String>,
    /// What a ptxas that failed was given. Drivers delete that file.
    pub ptx: Option<String>,
}

impl Process {
    pub fn name(&self) -> &str {
        self.words.first().map_or("", |program| tool_name(program))
    }

    pub fn value_of(&self, flag: &str) -> Option<&str> {
        let mut rest = self.words.iter().skip_while(|word| word.split('=').next() != Some(flag));
        let word = rest.next()?;
        word.split_once('=').map(|(_, value)| value).or_else(|| rest.next().map(String::as_str))
    }

    pub fn has_failed(&self) -> bool {
        self.ending != Ending::Exited(0)
    }

    pub(super) fn describe(pid: Pid) -> Option<Self> {
        let executable = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let mut words = list(pid, "cmdline")?;
        // A script goes by its own name, not by its interpreter's.
        let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
        let program =
            words.iter().take(3).position(|word| text::file_name(word).starts_with(name.trim_end()));
        let executable = match program {
            Some(script @ 1..) => {
                words.drain(..script);
                text::to_path(&words[0])
            }
            _ => executable,
        };
        Some(Self { executable, words, ..Self::default() })
    }

    pub(super) fn inspected(mut self, pid: Pid) -> Self {
        let directory = std::fs::read_link(format!("/proc/{pid}/cwd")).unwrap_or_default();
        let pair = |entry: &String| entry.split_once('=').map(|(name, value)| (name.into(), value.into()));
        let environment = list(pid, "environ").unwrap_or_default().iter().filter_map(pair).collect();
        let ptx = ptx_input(&self.words)
            .and_then(|at| text::read(&directory.join(text::to_path(&self.words[at]))).ok());
        let above = std::iter::successors(parent(pid), |&it| parent(it)).take_while(|&it| it != Pid::this());
        let ancestors = above.filter_map(|it| Self::describe(it)?.words.into_iter().next()).collect();
        self.details = Details { directory, environment, ancestors, ptx };
        self
    }
}

/// Which word of a ptxas command is its input. Drivers give that file any suffix.
pub fn ptx_input(words: &[String]) -> Option<usize> {
    let is_input = |&at: &usize| {
        [".ptx", ".s", ".o"].iter().any(|suffix| words[at].ends_with(suffix))
            && !words[at].starts_with('-')
            && !matches!(words[at - 1].as_str(), "-o" | "--output-file")
    };
    (tool_name(words.first()?) == "ptxas").then(|| (1..words.len()).find(is_input))?
}

/// A program's name without folder, target prefix and version: `x86_64-linux-gnu-g++-12` is `g++`.
pub fn tool_name(program: &str) -> &str {
    let name = text::file_name(program);
    let is_version = |suffix: &str| suffix.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let name = name.rsplit_once('-').filter(|(_, suffix)| is_version(suffix)).map_or(name, |(stem, _)| stem);
    let name = name.rsplit_once("-linux-gnu-").map_or(name, |(_, rest)| rest);
    SYNONYMS.iter().find(|(other, _)| *other == name).map_or(name, |(_, usual)| usual)
}

fn parent(pid: Pid) -> Option<Pid> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok().filter(|&it| it > 1).map(Pid::from_raw)
}

fn list(pid: Pid, file: &str) -> Option<Vec<String>> {
    let joined = text::read(format!("/proc/{pid}/{file}").as_ref()).ok()?;
    Some(joined.split_terminator('\0').map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_has_one_name_however_it_is_installed() {
        let programs = ["/usr/bin/clang++-15", "x86_64-conda-linux-gnu-g++", "llc-19", "ld.lld", "cudafe++"];
        assert_eq!(programs.map(tool_name), ["clang", "g++", "llc", "lld", "cudafe++"]);
    }

    #[test]
    fn the_input_of_ptxas_is_not_its_output() {
        let words = ["ptxas", "--output-file", "a.o", "-c", "b.s"].map(String::from);
        assert_eq!(ptx_input(&words), Some(4));
    }
}
