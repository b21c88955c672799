//! nvc, nvc++, nvfortran and their PGI names. Only documented options are used, and no approach
//! is trusted before it has shown the failure.

use std::path::Path;

use super::gcc::modules_to;
use super::generic::with_include_variables;
use super::{Approach, Command, Driver, Evidence, Recipe, Toolkit, Traits};
use crate::process::tool_name;
use crate::text;

/// Its front end includes these before the user's first line, and its line markers may not say so.
const PRELUDE: [&str; 4] =
    ["_cplus_preinclude.h", "_c_preinclude.h", "_cuda_preinclude.h", "_cplus_macros.h"];

pub struct Nvhpc;

impl Driver for Nvhpc {
    fn name(&self) -> &'static str {
        "nvhpc"
    }

    fn traits(&self) -> &'static Traits {
        &Traits { reads_nvhpc_cuda_home: true, ..Traits::USUAL }
    }

    fn note_on_tool(&self, program: &Path, tool: &Path) -> Option<String> {
        let is_of_toolkit = Toolkit::holds(tool_name(&text::from_os(tool)));
        if !is_of_toolkit || !tool.is_file() {
            return None;
        }
        // A release of the HPC SDK keeps its `cuda` folder beside its `compilers` folder.
        let resolved = program.canonicalize().unwrap_or_default();
        let compilers = resolved.ancestors().find(|folder| folder.ends_with("compilers"));
        let release = compilers.and_then(Path::parent).or(resolved.parent());
        if release.is_some_and(|folder| tool.starts_with(folder)) {
            return None;
        }
        let name = text::from_os(program.file_name()?);
        Some(format!("from another CUDA installation, not the one that comes with {name}"))
    }

    fn answers_to(&self, program: &str) -> bool {
        matches!(
            program,
            "nvc" | "nvc++" | "nvfortran" | "pgcc" | "pgc++" | "pgf77" | "pgf90" | "pgf95" | "pgfortran"
        )
    }

    fn with_variables(&self, arguments: Vec<String>, variable: &dyn Fn(&str) -> String) -> Vec<String> {
        // `keep` leaves the device's files in the current folder.
        let without_keep = |word: String| {
            let Some((name @ ("-gpu" | "-ta" | "-Mcuda"), values)) = word.split_once('=') else {
                return Some(word);
            };
            let kept: Vec<_> = values.split(',').filter(|it| !it.starts_with("keep")).collect();
            (!kept.is_empty()).then(|| format!("{name}={}", kept.join(",")))
        };
        with_include_variables(arguments.into_iter().filter_map(without_keep).collect(), variable)
    }

    fn redirection(&self, command: &Command, folder: &str) -> Vec<String> {
        modules_to("-module", command, folder)
    }

    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        evidence.preprocessed_then_sources(
            evidence.phases().into_iter().map(|it| Recipe::new(evidence, it)).collect(),
        )
    }

    fn is_essential(&self, _: &Recipe, option: &str) -> bool {
        // Without `-gpu`, the target is whatever GPU the machine has.
        ["-std", "--c++", "-gpu", "-ta", "-cuda", "-acc", "-mp", "-stdpar"]
            .iter()
            .any(|name| option.starts_with(name))
    }

    fn is_prelude(&self, path: &str, is_forced: bool) -> bool {
        is_forced || PRELUDE.contains(&text::file_name(path))
    }
}
