//! Writes down in a manifest how a wrong result is shown, and what the runs of the user's program have told.

use super::package::commands_of;
use crate::bundle::{self, Checked, Findings, REFERENCE_COMPILER, Tool, Workaround};
use crate::case::{Check, Device, PROGRAM, Sanitizer, Standing, TestCase, WrongResult};
use crate::driver::{Dialect, Variant, version_of};
use crate::text;

/// The reproducer's runs get at least this long in `repro.sh`, as another machine may be slower or busy.
const LEAST_TIMEOUT_SECONDS: u64 = 10;

/// Does nothing for a case that runs no program.
pub fn record(case: &TestCase, hides_names: bool, findings: &mut Findings) {
    let Some(WrongResult { execute, difference }) = case.wrong_result() else { return };
    let background = difference.background;
    let variant = &difference.reference.variant;
    let executables = execute.inputs.iter().filter(|input| input.is_executable);
    findings.wrong_result = Some(bundle::WrongResult {
        reference_commands: reference_commands(case, variant),
        reference_compiler: variant.other_compiler().map(|compiler| {
            let name = text::from_os(compiler.file_name().unwrap_or_default());
            Tool { path: name.clone(), name, version: version_of(compiler), note: None }
        }),
        executable_inputs: executables.map(|input| input.name.clone()).collect(),
        run: execute.line,
        program: execute.program,
        timeout_seconds: (2 * execute.timeout.as_secs()).max(LEAST_TIMEOUT_SECONDS),
        needs_gpu: execute.device != Device::Host,
        probe_command: probe_command(case),
        reference_status: difference.reference_status,
        tolerance: difference.comparison.tolerance,
        ignored_shapes: difference.comparison.ignored_shapes.into_iter().collect(),
        symptom: format!("The program {}.", difference.symptom.described()),
        stage: difference.reference.stage.clone(),
        caution: difference.reference.caution.clone(),
        allowed_by: background.allowed_by,
        guilty_files: if hides_names { Vec::new() } else { background.guilty_files },
        gpu: background.gpu,
        checks: difference.checks.iter().map(Check::described).collect(),
        is_fully_checked: is_fully_checked(&difference.checks, execute.device),
    });
    findings.workarounds = Some(vec![Workaround {
        change: background.workaround,
        dropped: background.dropped,
        added: background.added,
        checked: Some(Checked::Link),
        ..Workaround::default()
    }]);
}

/// Another compiler is named by a variable, because it may have the same name as the suspect's.
fn reference_commands(case: &TestCase, variant: &Variant) -> Vec<Vec<String>> {
    let reference = case.built_as(variant);
    let mut commands = commands_of(&reference);
    let Some(other) = variant.other_compiler() else { return commands };
    let name = reference
        .recipes()
        .into_iter()
        .find(|recipe| recipe.program == other)
        .map(|recipe| recipe.program_name());
    for command in &mut commands {
        if let Some(program) = command.iter_mut().find(|word| Some(&**word) == name.as_ref()) {
            *program = REFERENCE_COMPILER.to_owned();
        }
    }
    commands
}

/// The command that builds the probe for the same GPUs as the case's first CUDA source.
fn probe_command(case: &TestCase) -> Option<Vec<String>> {
    let compile = case.compiles().find(|compile| compile.origin.source.dialect == Dialect::Cuda)?;
    let mut recipe = compile.recipe.with_phase([]);
    let link = *case.recipes().last()?;
    if link.program == recipe.program {
        recipe.phase.clone_from(&link.phase);
    }
    recipe.output = Some(PROGRAM.to_owned());
    Some(recipe.command(&recipe.plain, &["probe.cu"]))
}

/// Whether each kind of fault has been looked for, by a check that gave a clear answer.
fn is_fully_checked(checks: &[Check], device: Device) -> bool {
    let is_clean = |sanitizer| {
        checks.iter().any(|check| check.sanitizer == sanitizer && check.standing == Standing::Clean)
    };
    match device {
        Device::Host => {
            is_clean(Sanitizer::UndefinedAndAddress)
                && (is_clean(Sanitizer::Memory) || is_clean(Sanitizer::FilledVariables))
        }
        Device::Cuda => Sanitizer::FOR_GPU.into_iter().all(is_clean),
        Device::Offload => false,
    }
}
