//! The stored shapes of what `--run` adds to a case. They are part of version 2.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::parts::{Device, FixedFile, Path, Sanitizer, Symptom, all};
use crate::{case, driver};

#[derive(Serialize, Deserialize)]
pub struct Execute {
    line: String,
    program: String,
    inputs: Vec<FixedFile>,
    timeout: Duration,
    device: Device,
    is_exclusive: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Difference {
    reference: Vec<CompilerEdit>,
    tool: String,
    stage: String,
    caution: String,
    strict_math: Vec<CompilerEdit>,
    tolerance: f64,
    ignored_shapes: Vec<String>,
    symptom: Symptom,
    reference_status: i32,
    checks: Vec<Check>,
    allowed_by: Option<String>,
    gpu: Option<String>,
    guilty_files: Vec<String>,
    workaround: String,
    dropped: Vec<String>,
    added: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct CompilerEdit {
    compiler: Path,
    drop: Vec<String>,
    add: Vec<String>,
    replacement: Option<Path>,
}

#[derive(Serialize, Deserialize)]
struct Check {
    sanitizer: Sanitizer,
    build: Option<Vec<CompilerEdit>>,
    prefix: Vec<String>,
    standing: Standing,
}

#[derive(Serialize, Deserialize)]
enum Standing {
    Clean,
    Unsure(String),
    NotRun(String),
}

impl From<&case::Execute> for Execute {
    fn from(execute: &case::Execute) -> Self {
        Self {
            line: execute.line.clone(),
            program: execute.program.clone(),
            inputs: all(&execute.inputs),
            timeout: execute.timeout,
            device: execute.device.into(),
            is_exclusive: execute.is_exclusive,
        }
    }
}

impl From<Execute> for case::Execute {
    fn from(stored: Execute) -> Self {
        let Execute { line, program, inputs, timeout, device, is_exclusive } = stored;
        Self { line, program, inputs: all(inputs), timeout, device: device.into(), is_exclusive }
    }
}

impl From<&case::Difference> for Difference {
    fn from(difference: &case::Difference) -> Self {
        let case::Difference { reference, comparison, background, .. } = difference.clone();
        Self {
            reference: all(reference.variant.edits),
            tool: reference.tool,
            stage: reference.stage,
            caution: reference.caution,
            strict_math: all(difference.strict_math.edits.clone()),
            tolerance: comparison.tolerance,
            ignored_shapes: all(comparison.ignored_shapes),
            symptom: difference.symptom.into(),
            reference_status: difference.reference_status,
            checks: all(difference.checks.clone()),
            allowed_by: background.allowed_by,
            gpu: background.gpu,
            guilty_files: background.guilty_files,
            workaround: background.workaround,
            dropped: background.dropped,
            added: background.added,
        }
    }
}

impl From<Difference> for case::Difference {
    fn from(stored: Difference) -> Self {
        Self {
            reference: driver::Reference {
                variant: variant_of(stored.reference),
                tool: stored.tool,
                stage: stored.stage,
                caution: stored.caution,
            },
            strict_math: variant_of(stored.strict_math),
            comparison: case::Comparison {
                tolerance: stored.tolerance,
                ignored_shapes: all(stored.ignored_shapes),
            },
            symptom: stored.symptom.into(),
            reference_status: stored.reference_status,
            checks: all(stored.checks),
            background: case::Background {
                allowed_by: stored.allowed_by,
                gpu: stored.gpu,
                guilty_files: stored.guilty_files,
                workaround: stored.workaround,
                dropped: stored.dropped,
                added: stored.added,
            },
        }
    }
}

impl From<driver::CompilerEdit> for CompilerEdit {
    fn from(edit: driver::CompilerEdit) -> Self {
        let driver::CompilerEdit { compiler, drop, add, replacement } = edit;
        Self { compiler: Path(compiler), drop, add, replacement: replacement.map(Path) }
    }
}

fn variant_of(stored: Vec<CompilerEdit>) -> driver::Variant {
    let mut edits = Vec::new();
    for CompilerEdit { compiler, drop, add, replacement } in stored {
        let replacement = replacement.map(|path| path.0);
        edits.push(driver::CompilerEdit { compiler: compiler.0, drop, add, replacement });
    }
    driver::Variant { edits }
}

impl From<case::Check> for Check {
    fn from(check: case::Check) -> Self {
        let standing = match check.standing {
            case::Standing::Clean => Standing::Clean,
            case::Standing::Unsure(reason) => Standing::Unsure(reason),
            case::Standing::NotRun(reason) => Standing::NotRun(reason),
        };
        let build = check.build.map(|variant| all(variant.edits));
        Self { sanitizer: check.sanitizer.into(), build, prefix: check.prefix, standing }
    }
}

impl From<Check> for case::Check {
    fn from(stored: Check) -> Self {
        let standing = match stored.standing {
            Standing::Clean => case::Standing::Clean,
            Standing::Unsure(reason) => case::Standing::Unsure(reason),
            Standing::NotRun(reason) => case::Standing::NotRun(reason),
        };
        let build = stored.build.map(variant_of);
        Self { sanitizer: stored.sanitizer.into(), build, prefix: stored.prefix, standing }
    }
}
