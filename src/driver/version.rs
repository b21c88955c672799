//! Asks a tool for its version.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::library::Library;
use crate::process::{self, Run, tool_name};
use crate::text;

/// The compilers that GCC's driver runs.
const GCC_STAGES: [&str; 4] = ["cc1", "cc1plus", "f951", "lto1"];
const GCC_DRIVERS: [&str; 5] = ["gcc", "g++", "gfortran", "cc", "c++"];
const NVCC_STAGES: [&str; 2] = ["cicc", "cudafe++"];

/// The version, such as `12.0.76`, of any tool that answers `--version`.
pub fn version_of(tool: &Path) -> Option<String> {
    let path = text::from_os(tool);
    if Library::of_file(&path).is_some() {
        return Library::version_in(tool);
    }
    let name = tool_name(&path);
    // These would take the question for a file to compile. Each has the version of its own driver.
    if GCC_STAGES.contains(&name) || NVCC_STAGES.contains(&name) {
        return None;
    }
    version_in(&process::ask(tool, "--version")?)
}

/// Whether a tool is part of GCC, which other drivers run too.
pub fn is_part_of_gcc(tool: &str) -> bool {
    GCC_STAGES.contains(&tool)
        || GCC_DRIVERS.contains(&tool)
        || matches!(tool, "collect2" | "lto-wrapper" | "mkoffload")
}

/// The version of one of GCC's compilers that has failed in `run`, from the gcc that started it.
pub fn gcc_version_behind(stage: &str, run: &Run) -> Option<String> {
    if !GCC_STAGES.contains(&stage) {
        return None;
    }
    // Processes are listed as they end, so a parent comes after its child.
    let mut from_stage =
        run.processes.iter().skip_while(|process| process.name() != stage || !process.has_failed());
    let driver = from_stage.find(|process| GCC_DRIVERS.contains(&process.name()))?;
    version_of(&driver.executable)
}

fn version_in(banner: &str) -> Option<String> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        // What stands before the version, the surest sign first.
        let nvidia = r".*, V";
        let gnu_or_llvm = r".*?(?:version|\)|LLD) ";
        let any_word = r".*? ";
        let number = r"\d+\.\d+(?:\.\d+|-\d+)?";
        Regex::new(&format!("(?s)^(?:{nvidia}|{gnu_or_llvm}|{any_word})({number})")).expect("valid")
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
