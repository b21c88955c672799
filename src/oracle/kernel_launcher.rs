//! Tests a program of kernels without building its host code.
//!
//! The `main` of such a program only launches kernels that have no parameters, and waits for them. So it is enough
//! to compile the device code, and to append that to a launcher which is built once. That is far faster than nvcc.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use super::comparer::{Build, Comparer};
use super::factory::Oracles;
use super::input::Input;
use super::replay::Replay;
use crate::case::{FileId, PRINTF_HEADER, PROGRAM, TestCase};
use crate::driver::{Recipe, Step};
use crate::lang::Spelling;
use crate::process::Invocation;
use crate::text;

const FATBIN: &str = "kernels.fatbin";
const LAUNCHES: &str = "launches.txt";

impl<'a> Oracles<'a> {
    /// The fast oracle for a source of which `TestCase::is_kernel_program` holds.
    pub(super) fn of_kernel_program(&self, case: &TestCase, source: FileId) -> Result<Replay<'a>> {
        let wrong_result = case.wrong_result().context("the case runs no program")?;
        // The steps name the folder in which they were listed, and the two builds share those that are the same.
        let folder = self.scratch.folder()?;
        let suspect = self.build_with_launcher(case, source, folder.path())?;
        let reference_case = case.built_as(&wrong_result.difference.reference.variant);
        let reference = self.build_with_launcher(&reference_case, source, folder.path())?;

        let checks = case.checks_of_candidates().into_iter().map(|check| (check, None)).collect();
        let mut oracle = self.of_tools(case, suspect.input, suspect.steps);
        let recipe = &case.compile(source).context("the source has no compile")?.recipe;
        oracle.probing = recipe.driver.probing(recipe, &oracle.input.file, &oracle.steps);
        oracle.comparer = Some(Box::new(Comparer::new(wrong_result, reference, checks, self.launcher)));
        Ok(oracle)
    }

    fn build_with_launcher(&self, case: &TestCase, source: FileId, folder: &Path) -> Result<Build> {
        let recipe = &case.compile(source).context("the source has no compile")?.recipe;
        let device_build = recipe.driver.device_build(recipe, &case.source(source).stem, FATBIN, folder);
        let (file, mut steps) = device_build.context("the driver cannot compile device code alone")?;

        let launcher = text::from_os(self.launcher_program(case, recipe)?);
        let append = format!(r#"cat "$0" {LAUNCHES} {FATBIN} >{PROGRAM} && chmod +x {PROGRAM}"#);
        let invocation = Invocation::new(["/bin/sh", "-c", &append, &launcher], Path::new(""));
        steps.push(Step { tool: "launcher".to_owned(), invocation });
        let input = Input { has_kernel_launcher: true, ..Input::alone(file, Spelling::Preprocessed) };
        Ok(Build { input, steps })
    }

    fn launcher_program(&self, case: &TestCase, recipe: &Recipe) -> Result<PathBuf> {
        let input = Input::alone("launcher.c".to_owned(), Spelling::Written);
        let command = Invocation::new(["cc", &input.file, "-ldl", "-o", PROGRAM], Path::new(""));
        let step = Step::new(recipe.in_environment(command));
        let folder =
            self.objects.compiled(&input, include_str!("kernel_launcher.c"), &step, &self.runner(case))?;
        Ok(folder.context("cc cannot build the launcher")?.join(PROGRAM))
    }
}

/// Lists the launches of `candidate` in `folder`, and returns the text for the device compiler. That runs no
/// preprocessor, and knows `printf` from the prelude.
pub fn prepare(candidate: &str, folder: &Path) -> io::Result<String> {
    let launches = launches_in(candidate).unwrap_or_default();
    std::fs::write(folder.join(LAUNCHES), launches.join("\n") + "\n\n")?;
    Ok(candidate.replace(PRINTF_HEADER, ""))
}

/// Each launch of `main`, as the launcher lists it. Returns `None` if an edit has changed the program so that the
/// launcher no longer does what `main` would do.
pub fn launches_in(candidate: &str) -> Option<Vec<String>> {
    const LAUNCH: &str = r"(?<kernel>\w+)<<<1,(?<threads>[1-9]\d*)>>>\(\);";
    static ONE_LAUNCH: LazyLock<Regex> = LazyLock::new(|| Regex::new(LAUNCH).expect("valid"));
    static MAIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"intmain\(\)\{{(?:{LAUNCH})+cudaDeviceSynchronize\(\);\}}")).expect("valid")
    });

    if !candidate.contains(PRINTF_HEADER) {
        return None;
    }
    let unspaced: String = candidate.split_whitespace().collect();
    let main = MAIN.find(&unspaced)?;
    let mut launches = Vec::new();
    for launch in ONE_LAUNCH.captures_iter(main.as_str()) {
        let kernel = &launch["kernel"];
        // This is how C++ mangles the name of a global function without parameters.
        launches.push(format!("_Z{}{kernel}v {}", kernel.len(), &launch["threads"]));
    }
    Some(launches)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launches_of(body: &str) -> Option<String> {
        launches_in(&format!("{PRINTF_HEADER}\nint main() {{\n{body}\n}}")).map(|launches| launches.join(" "))
    }

    #[test]
    fn each_launch_is_listed_with_its_symbol_and_its_threads() {
        let body = "fill<<<1, 1>>>();\nlone_call << <1, 32>> >();\ncudaDeviceSynchronize();";
        assert_eq!(launches_of(body).unwrap(), "_Z4fillv 1 _Z9lone_callv 32");
    }

    #[test]
    fn a_main_that_does_more_or_less_has_no_launcher() {
        for body in [
            "run<<<1, 1>>>();",
            "cudaDeviceSynchronize();",
            "run<<<1, 1>>>(7); cudaDeviceSynchronize();",
            "run<<<0, 1>>>(); cudaDeviceSynchronize();",
            "int x; run<<<1, 1>>>(); cudaDeviceSynchronize();",
        ] {
            assert_eq!(launches_of(body), None, "{body}");
        }
        assert_eq!(launches_in("int main() { run<<<1, 1>>>(); cudaDeviceSynchronize(); }"), None);
    }

    /// A library that prints its calls stands in for the driver.
    #[test]
    fn the_launcher_loads_the_appended_code_and_launches_each_kernel() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, contents: &str| std::fs::write(folder.path().join(name), contents).unwrap();
        write("launcher.c", include_str!("kernel_launcher.c"));
        write("driver.c", include_str!("../../tests/stand-ins/cuda_driver.c"));
        write(FATBIN, "fat\n\nbinary\0");
        let main = "int main() { a<<<1, 1>>>(); bc<<<1, 32>>>(); cudaDeviceSynchronize(); }";
        prepare(&format!("{PRINTF_HEADER}\n{main}"), folder.path()).unwrap();
        let script = format!(
            "cc -Wall -Werror launcher.c -ldl -o run && cc -shared -fPIC driver.c -o libcuda.so.1 && \
             cat {LAUNCHES} {FATBIN} >>run && LD_LIBRARY_PATH=. ./run"
        );
        let output =
            std::process::Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
        let expected = "load fat\n\nbinary\nlaunch _Z1av 1x1\nlaunch _Z2bcv 1x32\nwait\n";
        assert_eq!(text::decode(&output.stdout), expected, "{}", text::decode(&output.stderr));
    }
}
