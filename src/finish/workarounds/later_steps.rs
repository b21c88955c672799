//! Runs the steps that come after a compile, because a change may only put the failure off until one of those.
//!
//! With `-rdc=true`, for one, ptxas no longer checks a kernel's shared memory, and nvlink then refuses it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::bundle::Checked;
use crate::diagnose::Diagnosis;
use crate::driver::{Command, Step, Toolkit};
use crate::failure::{self, Failure, excerpt};
use crate::process::{self, Invocation, Limits, Process, Run, Scratch};
use crate::text;

/// The user's command with a change, which has just run cleanly.
pub struct CleanCompile<'a> {
    pub command: &'a Command,
    pub run: &'a Run,
    /// Holds the command's output, and any temporaries that the driver has kept.
    pub folder: &'a Path,
    /// The failure of the unchanged command.
    pub diagnosis: &'a Diagnosis,
    pub limits: &'a Limits,
    pub scratch: &'a Scratch,
}

/// What came of a later step.
#[derive(Clone, Copy, Debug, PartialEq)]
enum StepResult {
    Passes,
    Fails,
    /// The build has no such step.
    NotNeeded,
    /// The step needs the rest of the program, or a tool or library that is not here.
    CannotTell,
}

impl CleanCompile<'_> {
    /// How far the build could be followed, or `None` if a later step fails.
    pub fn follow(&self) -> io::Result<Option<Checked>> {
        if self.compile_at_start_up()? == StepResult::Fails {
            return Ok(None);
        }
        let device_link = self.device_link()?;
        if device_link == StepResult::Fails {
            return Ok(None);
        }
        if self.command.makes_program() && device_link != StepResult::CannotTell {
            return Ok(Some(Checked::Link));
        }
        let host_link = self.host_link()?;
        // A step that was cut short has shown nothing.
        if host_link == StepResult::Fails || self.limits.cancel.is_set() {
            return Ok(None);
        }
        let links = [device_link, host_link];
        let is_linked = links.contains(&StepResult::Passes) && !links.contains(&StepResult::CannotTell);
        Ok(Some(if is_linked { Checked::LinkAlone } else { Checked::Command }))
    }

    /// If ptxas failed for a GPU that the changed command no longer compiles for, that GPU's driver has to
    /// compile the PTX when the program starts. The toolkit's ptxas stands in for the one in the driver.
    fn compile_at_start_up(&self) -> io::Result<StepResult> {
        let failed = &self.diagnosis.process;
        let Some(architecture) = ptxas_architecture(failed) else { return Ok(StepResult::NotNeeded) };
        if self.run.processes.iter().any(|process| ptxas_architecture(process) == Some(architecture)) {
            return Ok(StepResult::NotNeeded);
        }
        for entry in self.folder.read_dir()? {
            let file = entry?.path();
            if file.extension().is_none_or(|extension| extension != "ptx") {
                continue;
            }
            let mut words = vec![text::from_os(&failed.executable), format!("-arch={architecture}")];
            if self.relocatable_assemblies().next().is_some() {
                words.push("--compile-only".to_owned());
            }
            words.push(text::from_os(file));
            let folder = self.scratch.folder()?;
            if self.result_of(Invocation::new(words, folder.path()))? == StepResult::Fails {
                return Ok(StepResult::Fails);
            }
        }
        Ok(StepResult::Passes)
    }

    /// Runs nvlink on relocatable device code that nothing has linked yet. clang's own link may never do that.
    fn device_link(&self) -> io::Result<StepResult> {
        if self.run.processes.iter().any(|process| process.name() == "nvlink") {
            return Ok(StepResult::NotNeeded);
        }
        let mut result = StepResult::NotNeeded;
        for ptxas in self.relocatable_assemblies() {
            let Some(toolkit) = Toolkit::of_tool(&ptxas.executable) else {
                return Ok(StepResult::CannotTell);
            };
            let Some(architecture) = ptxas_architecture(ptxas) else { return Ok(StepResult::CannotTell) };
            let nvlink = toolkit.tool("nvlink");
            if !nvlink.is_file() {
                return Ok(StepResult::CannotTell);
            }
            let folder = self.scratch.folder()?;
            let input = self.device_code_of(ptxas, folder.path())?;
            let words = [text::from_os(nvlink), format!("-arch={architecture}"), text::from_os(input)];
            let words = words.into_iter().chain(["-o".to_owned(), "linked".to_owned()]);
            result = self.result_of(Invocation::new(words, folder.path()))?;
            if result != StepResult::Passes {
                break;
            }
        }
        Ok(result)
    }

    /// The cubin that a run of ptxas wrote, if the driver has kept it. Else the command's output, which holds it.
    fn device_code_of(&self, ptxas: &Process, folder: &Path) -> io::Result<PathBuf> {
        let written = ptxas.value_of("-o").or(ptxas.value_of("--output-file")).map(text::to_path);
        let kept = written.filter(|cubin| cubin.starts_with(self.folder) && cubin.is_file());
        // nvlink goes by the suffix.
        let (code, name) = match kept {
            Some(cubin) => (cubin, "input.cubin"),
            None if self.command.makes_host_object() => (self.folder.join("output"), "input.o"),
            None => (self.folder.join("output"), "input.cubin"),
        };
        std::fs::copy(code, folder.join(name))?;
        Ok(folder.join(name))
    }

    /// Has the driver link the object without the rest of the program. That runs every compiler that waits for
    /// the link, as for HIP with `-fgpu-rdc`, GCC's offloading, or link-time optimisation.
    fn host_link(&self) -> io::Result<StepResult> {
        if !self.command.makes_host_object() {
            return Ok(StepResult::NotNeeded);
        }
        let link = self.link_alone(self.folder)?;
        let result = self.judge(&link);
        if result == StepResult::Fails
            && !is_crash_or_limit(&link)
            && self.fails_on_empty_source_too(&link)?
        {
            tracing::debug!("this command cannot link even an empty source, so its link says nothing");
            return Ok(StepResult::CannotTell);
        }
        Ok(result)
    }

    /// Links the output that a compile has left in `compiled`.
    fn link_alone(&self, compiled: &Path) -> io::Result<Run> {
        let folder = self.scratch.folder()?;
        let object = folder.path().join("alone.o");
        std::fs::copy(compiled.join("output"), &object)?;
        let mut link = self.command.linking_alone(&object).redirected(folder.path());
        // clang finds ptxas by `--cuda-path`, but may look for nvlink only on `PATH`.
        let ptxas = self.run.processes.iter().find(|process| process.name() == "ptxas");
        if let Some(toolkit) = ptxas.and_then(|ptxas| Toolkit::of_tool(&ptxas.executable))
            && self.command.driver.traits().borrows_toolkit
        {
            link = link.with_first_on_path(&toolkit.home.join("bin"));
        }
        process::watch(&link, self.limits)
    }

    /// Whether the tool that fails in `link` fails for an empty source too, as when a runtime library is missing.
    fn fails_on_empty_source_too(&self, link: &Run) -> io::Result<bool> {
        let Some(source) = self.command.sources().pop() else { return Ok(false) };
        let folder = self.scratch.folder()?;
        let empty = folder.path().join(format!("empty.{}", source.own_suffix()));
        std::fs::write(&empty, "")?;
        let compile = self.command.with_source(&source, &text::from_os(empty)).without_forced_includes();
        if !process::run(&compile.redirected(folder.path()), self.limits)?.succeeded() {
            return Ok(false);
        }
        let failing_tool = |run: &Run| Failure::of(run).map(|(failure, _)| failure.tool);
        Ok(failing_tool(&self.link_alone(folder.path())?) == failing_tool(link))
    }

    /// The runs of ptxas that left part of their work to nvlink.
    fn relocatable_assemblies(&self) -> impl Iterator<Item = &Process> {
        self.run.processes.iter().filter(|process| {
            process.name() == "ptxas"
                && Step::new(Invocation::new(&process.words, self.folder)).is_relocatable()
        })
    }

    fn result_of(&self, step: Invocation) -> io::Result<StepResult> {
        Ok(self.judge(&process::watch(&step, self.limits)?))
    }

    fn judge(&self, step: &Run) -> StepResult {
        if step.succeeded() && self.diagnosis.detector.read(step).is_none() {
            return StepResult::Passes;
        }
        tracing::debug!("a step after {} fails: {}", self.command, excerpt(&step.output));
        if !is_crash_or_limit(step) && needs_more_than_the_object(&step.output) {
            return StepResult::CannotTell;
        }
        StepResult::Fails
    }
}

/// The architecture that a process compiles for, if it is ptxas.
fn ptxas_architecture(process: &Process) -> Option<&str> {
    if process.name() != "ptxas" {
        return None;
    }
    process.value_of("-arch").or(process.value_of("--gpu-name"))
}

/// Whether a link fails only because the rest of the program, or a part of the toolchain, is missing.
fn needs_more_than_the_object(output: &str) -> bool {
    static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(?:undefined|unresolved) (?:\w+ )?(?:reference|symbol)").expect("valid")
    });
    UNDEFINED.is_match(output) || failure::look_alike(output).is_some()
}

/// Whether a step fails in a way that nothing in the rest of the program could cure.
fn is_crash_or_limit(step: &Run) -> bool {
    let has_crashed = Failure::of(step).is_some_and(|(failure, _)| failure.signal.is_some());
    has_crashed || ["uses too much", "exceeds limit"].iter().any(|sign| step.output.contains(sign))
}
