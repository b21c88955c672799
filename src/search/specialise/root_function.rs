//! Writes a new function that the compiler treats as it treats an existing one: for the host, for a
//! CUDA device, or for an OpenMP device.

use crate::lang::Unit;
use crate::lang::cpp::{Declaration, Form, pragmas};

/// Whether the unit has code that OpenMP compiles for a device.
pub fn offloads_with_openmp(unit: &Unit) -> bool {
    let mut directives =
        unit.outline.declarations.iter().filter(|declaration| declaration.form == Form::Directive);
    directives.any(|directive| unit.at(directive.span.start).contains("omp declare target"))
        || pragmas::launch_in(unit, 0..unit.len()).is_some_and(|launch| launch.contains("omp"))
}

/// Adds to the text of a function what makes it run where `model` runs. `is_openmp` is the result of
/// `offloads_with_openmp`.
pub fn running_like(unit: &Unit, model: &Declaration, is_openmp: bool, function: &str) -> String {
    // A function with a target region of its own must stay on the host.
    if is_openmp && pragmas::launch_in(unit, model.span.clone()).is_none() {
        return format!("\n#pragma omp declare target\n{function}\n#pragma omp end declare target\n");
    }
    let host = if model.says(unit, "__host__") { "__host__ " } else { "" };
    let device = if model.runs_on_device(unit) { "__device__ " } else { "" };
    format!("\n{host}{device}{function}")
}
