//! The names and versions of the tools, for the report.

use crate::bundle::Tool;
use crate::diagnose::Diagnosis;
use crate::driver::{CUDA_HOME, Recipe, Toolkit, version_of};
use crate::process::tool_name;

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
            tools.insert(0, Tool { note, ..tool(name, version_of(&recipe.program)) });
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
    let comes_with_driver = recipe.driver.traits().brings_own_toolkit || !Toolkit::holds(name);
    let mut failing = tool(name.clone(), version_of(executable));
    if !comes_with_driver {
        failing.note = recipe.driver.note_on_tool(&recipe.program, executable);
    } else if failing.version.is_none() {
        // Some stages cannot be asked for their version.
        failing.version.clone_from(&driver.version);
    }
    failing
}

fn tool(name: String, version: Option<String>) -> Tool {
    let folder = if name == "cicc" { "nvvm/bin" } else { "bin" };
    let path = if Toolkit::holds(&name) { format!("{CUDA_HOME}/{folder}/{name}") } else { name.clone() };
    Tool { name, path, version, note: None }
}
