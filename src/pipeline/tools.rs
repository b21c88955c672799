//! Names and versions of the tools, for the report.

use std::path::Path;

use super::diagnose::Diagnosis;
use crate::bundle::Tool;
use crate::driver::{CUDA_HOME, Recipe, Toolkit, version_of};
use crate::failure::without_folders;
use crate::process::{self, tool_name};

/// The drivers and then the failing tool, with no path of this machine.
pub fn tools(diagnosis: &Diagnosis, recipes: &[&Recipe]) -> Vec<Tool> {
    let tool = |name: String, version| {
        let folder = if name == "cicc" { "nvvm/bin" } else { "bin" };
        let path = if Toolkit::holds(&name) { format!("{CUDA_HOME}/{folder}/{name}") } else { name.clone() };
        Tool { name, path, version, note: None }
    };
    if diagnosis.command.is_script() {
        return vec![tool("test".to_owned(), None)];
    }
    let mut drivers: Vec<Tool> = Vec::new();
    for recipe in recipes.iter().rev() {
        if drivers.iter().all(|it| it.name != recipe.program_name()) {
            drivers.insert(
                0,
                Tool {
                    note: configuration(recipe),
                    ..tool(recipe.program_name(), version_of(&recipe.program))
                },
            );
        }
    }
    let (recipe, driver) = (recipes[recipes.len() - 1], &drivers[drivers.len() - 1]);
    if tool_name(&driver.name) == diagnosis.failure.tool {
        return drivers;
    }
    let executable = &diagnosis.process.executable;
    // The stages that cannot be asked come with the driver.
    let is_own_stage = recipe.driver.name() == "nvcc" || !Toolkit::holds(&diagnosis.failure.tool);
    let version = version_of(executable).or(driver.version.clone().filter(|_| is_own_stage));
    let mut failing = tool(diagnosis.failure.tool.clone(), version);
    if recipe.driver.name() == "nvhpc" && !is_own_stage && executable.is_file() {
        // The HPC SDK keeps its `cuda` beside its `compilers`.
        let program = recipe.program.canonicalize().unwrap_or_default();
        let release = program
            .ancestors()
            .find(|it| it.ends_with("compilers"))
            .and_then(Path::parent)
            .or(program.parent());
        if !release.is_some_and(|it| executable.starts_with(it)) {
            failing.note =
                Some(format!("from another CUDA installation, not the one that comes with {}", driver.name));
        }
    }
    drivers.push(failing);
    drivers
}

/// The one that nvcc preprocessed with.
pub fn host_compiler(diagnosis: &Diagnosis) -> Option<String> {
    let mut started = diagnosis.run.processes.iter().filter(|_| diagnosis.command.driver.name() == "nvcc");
    let host = started.find(|it| matches!(it.name(), "gcc" | "g++" | "c++" | "clang" | "nvc++" | "icpx"))?;
    Some(format!("{} {}", host.name(), version_of(&host.executable)?))
}

/// GCC asks how it was configured.
fn configuration(recipe: &Recipe) -> Option<String> {
    let banner = (recipe.driver.name() == "gcc").then(|| process::ask(&recipe.program, "-v"))??;
    let lines = banner.lines().filter(|it| it.starts_with("Target: ") || it.starts_with("Configured with: "));
    Some(without_folders(&lines.collect::<Vec<_>>().join("; ")))
}
