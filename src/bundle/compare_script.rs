//! Writes the part of `repro.sh` that shows a wrong result, from the template `compare.sh.jinja`.

use serde::Serialize;

use super::manifest::Manifest;
use super::script::{filled, line_in_script};
use super::v1::WrongResult;
use crate::oracle::NO_GPU_SIGNS;

/// A program that launches an empty kernel, and prints either the GPU's name or CUDA's error.
pub const GPU_PROBE: &str = include_str!("gpu_probe.cu");

/// Stands in a reference command for a compiler other than the suspect's. The script has it as a variable.
pub const REFERENCE_COMPILER: &str = "$REFERENCE_COMPILER";

/// The values that the template reads.
#[derive(Serialize)]
struct Comparison<'a> {
    /// The commands of the build that goes wrong, already quoted.
    commands: Vec<String>,
    reference_commands: Vec<String>,
    /// The name of the reference's compiler, if that is another one.
    reference_compiler: Option<&'a str>,
    /// Whether `PATH` would lead to the suspect's compiler under that name.
    has_same_name: bool,
    /// What the script says if it does not find that compiler.
    no_reference: String,
    probe_command: Option<String>,
    probe_source: &'a str,
    /// For `grep -E`, the words in which a program says that it has no GPU.
    no_gpu_pattern: Option<String>,
    offloads: bool,
    executable_inputs: &'a [String],
    program: &'a str,
    run: &'a str,
    timeout_seconds: u64,
    reference_status: i32,
    tolerance: String,
    ignored_shapes: &'a [String],
    description: String,
}

pub fn render(manifest: &Manifest, wrong: &WrongResult) -> String {
    let lines = |commands: &[Vec<String>]| commands.iter().map(|words| line_in_script(words)).collect();
    let other = wrong.reference_compiler.as_ref();
    let name_and_version =
        other.map(|tool| format!("{} {}", tool.name, tool.version.as_deref().unwrap_or_default()));
    let mut no_gpu_pattern = None;
    if wrong.needs_gpu {
        no_gpu_pattern = Some(NO_GPU_SIGNS.join("|"));
    }
    let values = Comparison {
        commands: lines(&manifest.commands),
        reference_commands: lines(&wrong.reference_commands),
        reference_compiler: other.map(|tool| tool.name.as_str()),
        has_same_name: other.is_some_and(|other| manifest.tools.iter().any(|tool| tool.name == other.name)),
        no_reference: format!(
            "no reference compiler; set REFERENCE_COMPILER to the path of {}",
            name_and_version.unwrap_or_default()
        ),
        probe_command: wrong.probe_command.as_deref().map(line_in_script),
        probe_source: GPU_PROBE,
        no_gpu_pattern,
        offloads: wrong.needs_gpu && wrong.probe_command.is_none(),
        executable_inputs: &wrong.executable_inputs,
        program: &wrong.program,
        run: &wrong.run,
        timeout_seconds: wrong.timeout_seconds,
        reference_status: wrong.reference_status,
        tolerance: format!("{:e}", wrong.tolerance),
        ignored_shapes: &wrong.ignored_shapes,
        description: manifest.failure.to_string(),
    };
    filled(include_str!("compare.sh.jinja"), values)
}
