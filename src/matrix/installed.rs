//! Finds the CUDA toolkits that are installed on this machine.

use std::path::{Path, PathBuf};

use super::fetch;
use super::toolchain::Toolchain;
use crate::driver::{Library, Toolkit};

const HOME_VARIABLES: [&str; 4] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"];
const USUAL_PARENTS: [&str; 3] = ["/usr/local", "/opt", "/opt/cuda"];
/// The HPC SDK keeps its toolkits in `PLATFORM/RELEASE/cuda` below this.
const HPC_SDK: &str = "/opt/nvidia/hpc_sdk";

/// The toolkits that are in use, those beside them, and those in the usual places.
pub fn toolchains() -> Vec<Toolchain> {
    let mut homes = homes_in_use();
    let mut parents: Vec<PathBuf> =
        homes.iter().filter_map(|home| home.parent()).map(Path::to_owned).collect();
    parents.extend(USUAL_PARENTS.map(PathBuf::from));
    for platform in children(Path::new(HPC_SDK)) {
        parents.extend(children(&platform).into_iter().map(|release| release.join("cuda")));
    }
    parents.push(fetch::cache());
    homes.extend(parents.iter().flat_map(|parent| children(parent)));

    // Of two toolkits with one version only the first is used, and a whole toolkit can tell more than a lone ptxas.
    homes.sort_by_cached_key(|home| !home.join("bin/nvcc").exists());
    let candidates = homes.iter().map(|home| Toolchain::discovered_at(home));
    let has_compiler = |toolchain: &Toolchain| {
        toolchain.find("ptxas").is_some() || toolchain.find(Library::Nvrtc.file_name()).is_some()
    };
    candidates.filter(has_compiler).collect()
}

/// The folders that the environment names, or from which `PATH` has an nvcc.
fn homes_in_use() -> Vec<PathBuf> {
    let mut homes: Vec<PathBuf> =
        HOME_VARIABLES.into_iter().filter_map(std::env::var_os).map(PathBuf::from).collect();
    for nvcc in which::which_all("nvcc").into_iter().flatten() {
        if let Some(toolkit) = Toolkit::of_tool(&nvcc) {
            homes.push(toolkit.home);
        }
    }
    homes
}

/// The entries of a folder in the order of their names, or none if it cannot be read.
fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else { return Vec::new() };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
