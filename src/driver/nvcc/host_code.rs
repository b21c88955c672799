//! The last stage of nvcc, in which the host compiler compiles the code that nvcc has generated.
//!
//! cudafe++ rewrites the user's source as plain C++, in a file that ends in `.cudafe1.cpp`. That file
//! includes a *stub*, which cicc writes and which launches and registers each kernel. The host compiler
//! may refuse either although the user's source is valid.

use std::path::Path;

use anyhow::bail;

use super::steps::{listed_steps, steps};
use crate::driver::command::Command;
use crate::driver::host_check::HostCheck;
use crate::driver::recipe::Recipe;
use crate::driver::step::Step;
use crate::failure::{CompilerError, compiler_errors};
use crate::process::{self, Ending, Invocation, Limits, Run};
use crate::text;

pub const HOST_COMPILERS: [&str; 6] = ["gcc", "g++", "c++", "clang", "nvc++", "icpx"];
pub const HOST_CODE_SUFFIX: &str = ".cudafe1.cpp";
pub const STUB_SUFFIX: &str = ".cudafe1.stub.c";

/// Whether a run of nvcc has failed while the host compiler was compiling generated code.
pub fn has_failed_on_host(run: &Run) -> bool {
    !run.succeeded() && steps(&run.output).last().is_some_and(|step| host_code_of(step).is_some())
}

/// Whether a recipe leads to a failure of the host compiler.
pub fn is_for_host_compiler(recipe: &Recipe) -> bool {
    let tool = recipe.failing_tool.as_str();
    recipe.phase == ["-c"] && (tool == "cc1plus" || HOST_COMPILERS.contains(&tool))
}

/// Whether the host compiler's first error in `run` is about something that nvcc wrote, and not the user.
/// The run must have kept its temporaries. It writes below `folder`. Returns `None` if it cannot tell.
pub fn is_nvcc_at_fault(command: &Command, run: &Run, folder: &Path) -> Option<bool> {
    let steps = steps(&run.output);
    let host = steps.last()?;
    let host_code = host_code_of(host)?;
    let error = compiler_errors(&run.output).into_iter().next()?;
    // Generated code is not promised to be free of warnings.
    if error.is_promoted_warning {
        return Some(false);
    }
    if error.file.ends_with(STUB_SUFFIX) {
        return Some(true);
    }

    // The error is at a line of the user's, but the text there is what cudafe++ made of that line.
    let check = |file: &str| {
        let mut invocation = checking(host, host_code, file).invocation;
        invocation.environment.splice(0..0, command.environment.clone());
        invocation.directory.clone_from(&command.directory);
        let run = process::run(&invocation.with_variable("TMPDIR", folder), &Limits::default()).ok()?;
        // With any other ending the compiler has crashed, and its list of errors is not complete.
        if !matches!(run.ending, Ending::Exited(0 | 1)) {
            return None;
        }
        Some(compiler_errors(&run.output))
    };
    // The user's text can only be checked as far as the front end, since it holds device code. So an
    // error that comes later, like an impossible constraint of `asm`, cannot be put down to nvcc.
    if !check(host_code)?.contains(&error) {
        return Some(false);
    }
    let cudafe = steps.iter().rfind(|step| step.tool == "cudafe++")?;
    let preprocessed = cudafe.invocation.words.iter().find(|word| word.ends_with(".ii"))?;
    let own_text = text::read(&command.path_of(preprocessed)).ok()?;
    let own_file = HostCheck::write_as_plain_cpp(&own_text, "source.cpp", folder).ok()?;
    // Other errors prove nothing, because CUDA's own headers have some for a plain C++ compiler.
    let is_same = |own: &CompilerError| own.message == error.message || own.is_on_line_of(&error);
    Some(!check(&text::from_os(own_file))?.iter().any(is_same))
}

/// Asks nvcc what it would run for `whole`, and keeps only what the host compiler needs. ptxas never
/// runs, because the host compiler does not look into the device code.
pub fn steps_to_host_compiler(recipe: &Recipe, whole: &Step, folder: &Path) -> anyhow::Result<Vec<Step>> {
    let mut needed = Vec::new();
    for mut step in listed_steps(whole, folder)? {
        if let Some(host_code) = host_code_of(&step) {
            if recipe.skips_device_code {
                needed.push(empty_stub(host_code));
            }
            // The assembler has nothing to add.
            step.invocation.words.push("-S".to_owned());
            needed.push(step);
            return Ok(needed);
        }
        match step.tool.as_str() {
            "cudafe++" => needed.push(step),
            "cicc" if !recipe.skips_device_code => needed.push(step),
            // The stub includes what fatbinary writes, which is valid with no image in it too.
            "fatbinary" if !recipe.skips_device_code => {
                step.invocation.words.retain(|word| !word.starts_with("--image"));
                needed.push(step);
            }
            _ => {}
        }
    }
    bail!("nvcc lists no step of the host compiler for preprocessed input")
}

/// The check in which the host compiler among `steps` reads the candidate `file` as the user wrote it.
pub fn host_check(steps: &[Step], file: &str) -> Option<HostCheck> {
    let host = steps.last()?;
    let step = checking(host, host_code_of(host)?, &HostCheck::path_of(file));
    Some(HostCheck { step, file: file.to_owned() })
}

/// The generated file that a step compiles, if it is the host compiler's.
fn host_code_of(step: &Step) -> Option<&str> {
    if step.tool == "cudafe++" || step.tool == "rm" {
        return None;
    }
    step.invocation.words.iter().map(String::as_str).find(|word| word.ends_with(HOST_CODE_SUFFIX))
}

/// The step that stands in for cicc, where the stub does not matter.
fn empty_stub(host_code: &str) -> Step {
    let stub = host_code.replace(HOST_CODE_SUFFIX, STUB_SUFFIX);
    Step::new(Invocation::new(["touch", &stub], Path::new("")))
}

/// Makes the host compiler's step list every error of its front end in `file`, in place of `host_code`.
fn checking(host: &Step, host_code: &str, file: &str) -> Step {
    let mut step = host.clone();
    let words = &mut step.invocation.words;
    words.retain(|word| word != "-Wfatal-errors" && !word.starts_with("-fmax-errors"));
    for word in words.iter_mut().filter(|word| *word == host_code) {
        file.clone_into(word);
    }
    words.extend(["-fsyntax-only", "-w"].map(String::from));
    if host.tool == "clang" {
        words.push("-ferror-limit=0".to_owned());
    }
    step
}
