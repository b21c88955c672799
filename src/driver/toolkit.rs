//! One CUDA installation, and the versions of tools.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;
use crate::process::{self, tool_name};
use crate::text;

/// The tools that come with a toolkit.
const TOOLS: [&str; 6] = ["nvcc", "ptxas", "nvlink", "fatbinary", "cudafe++", "cicc"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolkit {
    /// Absolute, with links unresolved: nvcc reads the profile beside the path that started it.
    #[serde(with = "crate::stored_as::path")]
    pub home: PathBuf,
}

impl Toolkit {
    /// The one in which `repro.sh` would look for a tool.
    pub fn from_environment(tool: &str) -> Result<Self, Problem> {
        if let Some(home) = std::env::var_os("CUDA_HOME").filter(|home| !home.is_empty()) {
            return Self::at(home.as_ref(), tool).map_err(|problem| problem.with("named by", "CUDA_HOME"));
        }
        which::which(tool).ok().and_then(|path| Self::of_tool(&path)).ok_or_else(|| {
            Problem::unusable(
                format!("there is no {tool}: CUDA_HOME is not set, and none is on PATH"),
                "set CUDA_HOME to a CUDA toolkit, or load its module",
            )
        })
    }

    pub fn at(home: &Path, tool: &str) -> Result<Self, Problem> {
        let toolkit = Self { home: std::path::absolute(home).unwrap_or_default() };
        if !toolkit.tool(tool).is_file() {
            return Err(Problem::unusable(
                format!("there is no bin/{tool} in {}", home.display()),
                "name the folder that holds the toolkit's bin folder",
            ));
        }
        Ok(toolkit)
    }

    /// `None` for a program that is no CUDA tool, or lies in no `bin` folder.
    pub fn of_tool(path: &Path) -> Option<Self> {
        Self::holds(&text::from_os(path.file_name()?)).then_some(())?;
        let home = path.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
        Some(Self { home: if home.ends_with("nvvm") { home.parent()? } else { home }.to_owned() })
    }

    pub fn holds(tool: &str) -> bool {
        TOOLS.contains(&tool)
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }

    /// The folder from whose `cuda.h` clang reads the version, as `repro.sh` finds it.
    /// conda keeps that apart from the tools.
    pub(super) fn for_clang(&self, last_resort: Option<PathBuf>) -> PathBuf {
        let targets =
            self.home.join("targets").read_dir().into_iter().flatten().flatten().map(|it| it.path());
        let mut folders = std::iter::once(self.home.clone()).chain(targets).chain(last_resort);
        let is_whole =
            |folder: &PathBuf| folder.join("include/cuda.h").exists() && folder.join("bin").is_dir();
        folders.find(is_whole).unwrap_or(self.home.clone())
    }

    /// The real architectures that it compiles for, oldest first.
    pub fn architectures(&self) -> Vec<u32> {
        let output = process::ask(&self.tool("nvcc"), "--list-gpu-code").unwrap_or_default();
        let mut numbers: Vec<u32> =
            output.lines().filter_map(|line| line.strip_prefix("sm_")?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }
}

/// Such as `12.0.76`, from any tool that answers `--version`.
pub fn version_of(tool: &Path) -> Option<String> {
    // These would take the question for a file to compile, and come with their driver anyway.
    let is_mute =
        matches!(tool_name(&text::from_os(tool)), "cicc" | "cudafe++" | "cc1" | "cc1plus" | "f951" | "lto1");
    version_in(&(!is_mute).then(|| process::ask(tool, "--version"))??)
}

fn version_in(banner: &str) -> Option<String> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^(?:.*, V|.*?(?:version|\)|LLD) |.*? )(\d+\.\d+(?:\.\d+|-\d+)?)").expect("valid")
    });
    Some(VERSION.captures(banner)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_each_vendors_banner() {
        let banners = [
            "ptxas: NVIDIA (R) Ptx\nCuda compilation tools, release 12.0, V12.0.76\n",
            "Debian clang version 19.1.7 (3~deb12u1)\n",
            "g++ (Debian 12.2.0-14) 12.2.0\n",
            "\nnvc++ 24.3-0 64-bit target on x86-64 Linux\n",
        ];
        let versions = banners.map(|banner| super::version_in(banner).unwrap());
        assert_eq!(versions, ["12.0.76", "19.1.7", "12.2.0", "24.3-0"]);
    }
}
