//! The names and versions of the tools, for the report.

use std::path::Path;

use crate::bundle::Tool;
use crate::diagnose::Diagnosis;
use crate::driver::{
    CUDA_HOME, Driver, Recipe, Toolkit, Vendor, gcc_version_behind, is_part_of_gcc, version_of,
};
use crate::process::tool_name;
use crate::text;

/// Lists the drivers and then the failing tool, with no path of this machine. The last recipe is the one
/// that fails. A test script has no recipes.
pub fn tools(diagnosis: &Diagnosis, recipes: &[&Recipe]) -> Vec<Tool> {
    let Some(failing_recipe) = recipes.last() else { return vec![tool("test".to_owned(), None)] };
    let mut tools: Vec<Tool> = Vec::new();
    // Going from the end leaves the driver that fails last in the list.
    for recipe in recipes.iter().rev() {
        let name = recipe.program_name();
        if tools.iter().all(|listed| listed.name != name) {
            let note = recipe.driver.configuration(&recipe.program);
            let mut driver = Tool { note, ..tool(name, version_of(&recipe.program)) };
            if let Some(library) = recipe.driver.library() {
                driver.path = format!("{CUDA_HOME}/lib64/{}", library.file_name());
            }
            tools.insert(0, driver);
        }
    }
    let driver = &tools[tools.len() - 1];
    if tool_name(&driver.name) != diagnosis.failure.tool {
        tools.push(failing_tool(diagnosis, failing_recipe, driver));
    }
    tools
}

fn failing_tool(diagnosis: &Diagnosis, recipe: &Recipe, driver: &Tool) -> Tool {
    let name = &diagnosis.failure.tool;
    let executable = &diagnosis.process.executable;
    // A compiler library has its own ptxas and linker inside it.
    if recipe.driver.library().is_some() {
        let note = Some(format!("the copy that is built into {}", driver.name));
        return Tool { name: name.clone(), note, ..driver.clone() };
    }
    let mut version = version_of(executable).or_else(|| gcc_version_behind(name, &diagnosis.run));
    // Some of a driver's own stages cannot be asked for their version.
    if version.is_none() && comes_with(recipe.driver, name) {
        version.clone_from(&driver.version);
    }
    let note = recipe.driver.note_on_tool(&recipe.program, executable);
    Tool { note, ..tool(real_name(name, executable), version) }
}

/// Whether a tool that the driver runs is part of the same release.
fn comes_with(driver: &dyn Driver, tool: &str) -> bool {
    if Toolkit::holds(tool) {
        return driver.traits().brings_own_toolkit;
    }
    // ocloc comes with the GPU's driver.
    if matches!(tool, "as" | "ld" | "ocloc") {
        return false;
    }
    is_part_of_gcc(tool) == (driver.traits().vendor == Some(Vendor::Gcc))
}

/// A compiler runs every assembler as `as` and every linker as `ld`, through links. The program behind
/// GCC's `ld` for NVIDIA's GPUs is `nvptx-none-ld`, which is not from binutils.
fn real_name(name: &str, executable: &Path) -> String {
    if matches!(name, "as" | "ld") && executable.is_file() {
        return tool_name(&text::from_os(executable)).to_owned();
    }
    name.to_owned()
}

fn tool(name: String, version: Option<String>) -> Tool {
    let folder = if name == "cicc" { "nvvm/bin" } else { "bin" };
    let path = if Toolkit::holds(&name) { format!("{CUDA_HOME}/{folder}/{name}") } else { name.clone() };
    Tool { name, path, version, note: None }
}
