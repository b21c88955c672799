//! Names a toolchain by its family and release, such as `cuda-12.4`, and puts such names in order.

use crate::bundle::{Manifest, Outcome, Tool, VersionResult};
use crate::driver::{CUDA_HOME, Library, Toolkit};
use crate::process::tool_name;

const CUDA: &str = "cuda";

/// The series of releases on which a bundle's result depends.
pub struct Family<'a> {
    /// Such as `cuda`, `clang` or `gcc`.
    pub name: &'a str,
    /// The programs whose version says which release a toolchain is, the best first.
    pub programs: Vec<&'a str>,
}

impl<'a> Family<'a> {
    /// CUDA if the driver or the failing tool is CUDA's, and else that of the driver.
    pub fn of(manifest: &'a Manifest) -> Self {
        if let Some(library) = manifest.libraries().last() {
            return Self { name: CUDA, programs: vec![library.file_name()] };
        }
        if manifest.tools.iter().any(|tool| tool.path.starts_with(CUDA_HOME)) {
            return Self { name: CUDA, programs: vec!["nvcc", "ptxas"] };
        }
        let driver = manifest.driver().map_or("nvcc", |driver| &driver.name);
        let name = match tool_name(driver) {
            "g++" | "gfortran" => "gcc",
            other => other,
        };
        Self { name, programs: vec![driver] }
    }

    pub fn is_cuda(&self) -> bool {
        self.name == CUDA
    }

    /// Such as `cuda-12.4` for the version `12.4.131`.
    pub fn toolchain_name(&self, version: &str) -> String {
        let major_and_minor: Vec<&str> = version.split(['.', '-']).take(2).collect();
        format!("{}-{}", self.name, major_and_minor.join("."))
    }
}

/// The result of the toolchain that a bundle was made with. `None` if the manifest does not have its version.
pub fn made_with(manifest: &Manifest) -> Option<VersionResult> {
    let family = Family::of(manifest);
    let is_of_cuda = |tool: &Tool| Toolkit::holds(&tool.name) || Library::of_file(&tool.path).is_some();
    let of_family = manifest.tools.iter().filter(|tool| is_of_cuda(tool) == family.is_cuda());
    let version = of_family.rev().find_map(|tool| tool.version.clone())?;
    Some(VersionResult {
        toolchain: family.toolchain_name(&version),
        version,
        result: Outcome::Fails,
        detail: "the bundle was made with it".to_owned(),
    })
}

/// A toolchain's name as a key for sorting, by which `cuda-12.10` comes after `cuda-12.9`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub family: String,
    /// Empty if the name has no release.
    pub numbers: Vec<u32>,
}

pub fn release_order(toolchain: &str) -> Release {
    let (family, release) = toolchain.rsplit_once('-').unwrap_or((toolchain, ""));
    let numbers = release.split(['.', ' ']).filter_map(|part| part.parse().ok()).collect();
    Release { family: family.to_owned(), numbers }
}
