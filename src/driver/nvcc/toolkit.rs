//! One CUDA installation.

use std::path::{Path, PathBuf};

use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

#[derive(Clone, Debug)]
pub struct Toolkit {
    /// Absolute, with links unresolved: nvcc reads the profile beside the path that started it.
    pub nvcc: PathBuf,
}

impl Toolkit {
    /// The one that `repro.sh` would use.
    pub fn from_environment() -> Result<Self, Problem> {
        if let Some(home) = std::env::var_os("CUDA_HOME").filter(|home| !home.is_empty()) {
            return Self::at(home.as_ref()).map_err(|problem| problem.with("named by", "CUDA_HOME"));
        }
        let nvcc = which::which("nvcc").map_err(|_| {
            Problem::unusable(
                "there is no nvcc: CUDA_HOME is not set, and none is on PATH",
                "set CUDA_HOME to a CUDA toolkit, or load its module",
            )
        })?;
        Ok(Self { nvcc })
    }

    pub fn at(home: &Path) -> Result<Self, Problem> {
        let nvcc = std::path::absolute(home.join("bin/nvcc")).unwrap_or_default();
        if !nvcc.is_file() {
            return Err(Problem::unusable(
                format!("there is no bin/nvcc in {}", home.display()),
                "name the folder that holds the toolkit's bin folder",
            ));
        }
        Ok(Self { nvcc })
    }

    /// The value of `CUDA_HOME` that selects this toolkit, if its layout has one.
    pub fn home(&self) -> Option<&Path> {
        self.nvcc.parent().filter(|folder| folder.ends_with("bin"))?.parent()
    }

    pub fn version(&self) -> Option<String> {
        Self::version_of(&self.nvcc)
    }

    /// Such as `12.0.76`, from any tool of a toolkit that answers `--version`.
    pub fn version_of(tool: &Path) -> Option<String> {
        let output = ask(tool, "--version")?;
        Some(output.split(", V").nth(1)?.split_whitespace().next()?.to_owned())
    }

    /// The real architectures that it compiles for, oldest first.
    pub fn architectures(&self) -> Vec<u32> {
        let output = ask(&self.nvcc, "--list-gpu-code").unwrap_or_default();
        let mut numbers: Vec<u32> =
            output.lines().filter_map(|line| line.strip_prefix("sm_")?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }
}

/// Whether nvcc includes this file before the user's first line.
pub fn is_prelude(path: &str) -> bool {
    text::file_name(path) == "cuda_runtime.h"
}

fn ask(tool: &Path, question: &str) -> Option<String> {
    let invocation = Invocation::new([&text::from_os(tool), question], Path::new("/"));

    process::run(&invocation, &Limits::brief()).ok().filter(process::Run::succeeded).map(|run| run.output)
}
