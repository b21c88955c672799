//! What the user asked for, and the surroundings in which they did.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::driver::FLAG_VARIABLES;
use crate::failure::Catalogue;
use crate::process::machine;
use crate::text;

/// The variables that compilers go by. The others may hold secrets, and are not saved or sent.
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
    /// The command line, which every later release can read.
    pub arguments: Vec<String>,
    #[serde(with = "crate::stored_as::path")]
    pub directory: PathBuf,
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
    pub fn present(signatures: Vec<String>) -> Self {
        let variable = |name: &str| (name.to_owned(), std::env::var_os(name).map(text::from_os));
        let variables = VARIABLES.into_iter().chain(FLAG_VARIABLES).map(variable).collect();
        Self {
            arguments: std::env::args_os().map(text::from_os).collect(),
            directory: std::env::current_dir().unwrap_or_default(),
            surroundings: Surroundings { variables, stack_limit_kib: machine::stack_limit(), signatures },
        }
    }
}

impl Surroundings {
    /// Call it before any thread starts. What only the present `PATH` has, such as `srun`, is still found.
    pub fn enter(&self) {
        let present = std::env::var_os("PATH").map(text::from_os).unwrap_or_default();
        let mut variables = self.variables.clone();
        for path in variables.iter_mut().filter(|it| it.0 == "PATH").flat_map(|it| &mut it.1) {
            let more = present.split(':').filter(|folder| path.split(':').all(|it| it != *folder));
            *path = std::iter::once(path.as_str()).chain(more).collect::<Vec<_>>().join(":");
        }
        machine::adopt(&variables, self.stack_limit_kib);
        Catalogue::extend(&self.signatures);
    }
}
