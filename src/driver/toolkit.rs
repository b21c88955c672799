//! One installation of the CUDA toolkit.

use std::path::{Path, PathBuf};

use crate::problem::Problem;
use crate::process;
use crate::text;

/// The tools that come with a toolkit.
const TOOLS: [&str; 6] = ["nvcc", "ptxas", "nvlink", "fatbinary", "cudafe++", "cicc"];

/// A CUDA toolkit on this machine.
#[derive(Clone, Debug)]
pub struct Toolkit {
    /// The folder that holds `bin`, as an absolute path. Links are not resolved, because nvcc reads the
    /// profile beside the path that started it.
    pub home: PathBuf,
}

impl Toolkit {
    /// The toolkit in which `repro.sh` would look for a tool: that of `CUDA_HOME`, or else the one on `PATH`.
    pub fn from_environment(tool: &str) -> Result<Self, Problem> {
        if let Some(home) = std::env::var_os("CUDA_HOME").filter(|home| !home.is_empty()) {
            return Self::at(home.as_ref(), tool).map_err(|problem| problem.with("named by", "CUDA_HOME"));
        }
        let on_path = which::which(tool).ok().and_then(|path| Self::of_tool(&path));
        on_path.ok_or_else(|| {
            Problem::unusable(
                format!("there is no {tool}: CUDA_HOME is not set, and none is on PATH"),
                "set CUDA_HOME to a CUDA toolkit, or load its module",
            )
        })
    }

    /// The toolkit in a folder that the user has named. It must have the tool.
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

    /// The toolkit that a program belongs to. There is none if it is no CUDA tool, or is in no `bin` folder.
    pub fn of_tool(path: &Path) -> Option<Self> {
        let folder = path.parent()?;
        if !Self::holds(&text::from_os(path.file_name()?)) || !folder.ends_with("bin") {
            return None;
        }
        let mut home = folder.parent()?;
        // cicc is in `nvvm/bin`.
        if home.ends_with("nvvm") {
            home = home.parent()?;
        }
        Some(Self { home: home.to_owned() })
    }

    /// Whether a tool of this name comes with a toolkit.
    pub fn holds(tool: &str) -> bool {
        TOOLS.contains(&tool)
    }

    /// The path of a program in the toolkit's `bin` folder.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }

    /// The numbers of the real architectures that it compiles for, the oldest first.
    pub fn architectures(&self) -> Vec<u32> {
        let output = process::ask(&self.tool("nvcc"), "--list-gpu-code").unwrap_or_default();
        let mut numbers: Vec<u32> =
            output.lines().filter_map(|line| line.strip_prefix("sm_")?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }

    /// The folder to give clang as `--cuda-path`, found in the same way as `repro.sh` finds it. clang reads
    /// the toolkit's version from `include/cuda.h`, which conda keeps in a folder under `targets`.
    pub(super) fn for_clang(&self, last_resort: Option<PathBuf>) -> PathBuf {
        let mut folders = vec![self.home.clone()];
        if let Ok(targets) = self.home.join("targets").read_dir() {
            folders.extend(targets.flatten().map(|target| target.path()));
        }
        folders.extend(last_resort);
        let is_complete =
            |folder: &PathBuf| folder.join("include/cuda.h").exists() && folder.join("bin").is_dir();
        folders.into_iter().find(is_complete).unwrap_or_else(|| self.home.clone())
    }
}
