//! `request.json`: what the user asked for, and the surroundings in which they did. These structs are
//! stored, and are the same in versions 1 and 2.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::parts;
use crate::driver::FLAG_VARIABLES;
use crate::failure::Catalogue;
use crate::process::machine;
use crate::text;

/// The variables that compilers go by. The others may hold secrets, so they are neither saved nor sent.
const VARIABLES: &[&str] = &[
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
    // These tell a wrapper which compiler to run, and with which options.
    "CUDA_ROOT",
    "NVCC_WRAPPER_DEFAULT_COMPILER",
    "PE_ENV",
    "PKG_CONFIG_PATH",
    "OPAL_PREFIX",
    "OMPI_CC",
    "OMPI_CXX",
    "OMPI_FC",
    "OMPI_CPPFLAGS",
    "OMPI_CFLAGS",
    "OMPI_CXXFLAGS",
    "OMPI_FCFLAGS",
    "OMPI_LDFLAGS",
    "OMPI_LIBS",
    "MPICH_CC",
    "MPICH_CXX",
    "MPICH_FC",
    "HIP_PLATFORM",
    "HIP_COMPILER",
    "HIP_CLANG_PATH",
    "HIP_DEVICE_LIB_PATH",
    "DEVICE_LIB_PATH",
];

/// The wrappers of Spack, Cray, Intel MPI, HIP, AdaptiveCpp, Score-P and HDF5 go by too many variables
/// to list. Each variable whose name starts like this is saved, unless it looks like a secret.
const WRAPPER_PREFIXES: [&str; 9] =
    ["SPACK_", "CRAY", "PE_", "GCC_", "I_MPI_", "HIPCC_", "ACPP_", "SCOREP_WRAPPER", "HDF5_"];
const SIGNS_OF_A_SECRET: [&str; 6] = ["TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "AUTH"];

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
        let present = std::env::vars_os().map(|(name, value)| (text::from_os(name), text::from_os(value)));
        let variables = variables_to_save(present.collect());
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

/// A listed variable that is not set is saved as `None`, so that a later run removes it too.
fn variables_to_save(mut present: BTreeMap<String, String>) -> Vec<(String, Option<String>)> {
    let mut saved = Vec::new();
    for &name in VARIABLES.iter().chain(&FLAG_VARIABLES) {
        saved.push((name.to_owned(), present.remove(name)));
    }
    for (name, value) in present {
        let is_for_wrapper = WRAPPER_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let may_be_secret = SIGNS_OF_A_SECRET.iter().any(|sign| name.contains(sign));
        if is_for_wrapper && !may_be_secret {
            saved.push((name, Some(value)));
        }
    }
    saved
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_of_wrappers_are_saved_but_no_secret() {
        let wanted = ["OMPI_CXX", "PE_ENV", "CRAY_ACCEL_TARGET", "CRAYPE_LINK_TYPE", "SPACK_CXX"];
        let others = ["SPACK_OCI_TOKEN", "SPACK_SIGNING_KEY", "HOME", "GITHUB_TOKEN"];
        let present = wanted.iter().chain(&others).map(|&name| (name.to_owned(), "1".to_owned()));
        let saved: BTreeMap<_, _> = variables_to_save(present.collect()).into_iter().collect();
        for name in wanted {
            assert_eq!(saved[name].as_deref(), Some("1"), "{name}");
        }
        for name in others {
            assert!(!saved.contains_key(name), "{name}");
        }
        assert_eq!(saved["MPICH_CXX"], None);
    }
}
