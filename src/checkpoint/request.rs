//! `request.json`: what the user asked for, and the surroundings in which they did. These structs are
//! stored, and are the same in versions 1 and 2.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::parts;
use crate::driver::FLAG_VARIABLES;
use crate::failure::Catalogue;
use crate::process::machine;
use crate::text;

/// The variables that compilers go by. The others may hold secrets, so they are neither saved nor sent.
const VARIABLES: [&str; 14] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "CUDA_HOME",
    "CUDA_PATH",
    "NVHPC_CUDA_HOME",
    "ROCM_PATH",
    "HIP_PATH",
    "LOADEDMODULES",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// offrepro's own command line, which every later release can read.
    pub arguments: Vec<String>,
    directory: parts::Path,
    pub surroundings: Surroundings,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Surroundings {
    variables: Vec<(String, Option<String>)>,
    stack_limit_kib: Option<u64>,
    /// The texts of the user's files of signatures.
    signatures: Vec<String>,
}

impl Request {
    /// The request that this process was started with.
    pub fn present(signatures: Vec<String>) -> Self {
        let variable = |name: &str| (name.to_owned(), std::env::var_os(name).map(text::from_os));
        let variables = VARIABLES.into_iter().chain(FLAG_VARIABLES).map(variable).collect();
        Self {
            arguments: std::env::args_os().map(text::from_os).collect(),
            directory: parts::Path(std::env::current_dir().unwrap_or_default()),
            surroundings: Surroundings { variables, stack_limit_kib: machine::stack_limit(), signatures },
        }
    }

    pub fn directory(&self) -> &Path {
        &self.directory.0
    }
}

impl Surroundings {
    /// Makes this process and its children work as the first run did. Call it before any thread starts.
    pub fn enter(&self) {
        let mut variables = self.variables.clone();
        for (name, value) in &mut variables {
            if name == "PATH"
                && let Some(saved) = value
            {
                *saved = with_present_path(saved);
            }
        }
        machine::adopt(&variables, self.stack_limit_kib);
        Catalogue::extend(&self.signatures);
    }
}

/// Appends the folders that only the present `PATH` has, so that a program such as `srun` is still found.
fn with_present_path(saved: &str) -> String {
    let present = std::env::var_os("PATH").map(text::from_os).unwrap_or_default();
    let mut folders: Vec<&str> = saved.split(':').collect();
    for folder in present.split(':') {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders.join(":")
}
