//! Runs a program that has been built, in a folder of its own, here or through the user's launcher.
//!
//! A launcher is the command of `--launcher`, such as `srun --gpus=1`, which starts a program on a machine with a GPU.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use regex::Regex;

use super::fixed_file;
use super::input::Input;
use super::judgement::KILLED;
use crate::case::{Device, End, Execute, RunResult};
use crate::failure::excerpt;
use crate::process::{self, Cancel, Ending, Fault, Invocation, Limits, Run, Scratch};
use crate::text;

/// How many programs use the GPU at once. More would mostly wait for each other, and could fill its memory.
const GPU_SLOTS: usize = 4;

/// The exit status by which `timeout` says that it has stopped its command.
const TIMED_OUT: i32 = 124;
/// The exit status by which `launch.sh` says that the launcher has failed.
const LAUNCHER_FAILED: i32 = 125;
/// A shell reports a signal as this plus the signal's number.
const SIGNAL_BASE: i32 = 128;

/// The words in which CUDA, HIP, OpenMP and OpenACC say that they have no GPU to work with.
/// A bundle's script looks for them too, so each must be a pattern that `grep -E` can read.
pub const NO_GPU_SIGNS: [&str; 8] = [
    "no (CUDA|ROCm)-capable device",
    "CUDA driver version is insufficient",
    "CUDA-capable device.* busy or unavailable",
    "no kernel image is available",
    "(cuda|hip)Error(NoDevice|InsufficientDriver)",
    "OMP_TARGET_OFFLOAD is set to MANDATORY",
    "while offloading is mandatory",
    "No accelerator device found",
];

static NO_GPU: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?m)^.*(?:{}).*", NO_GPU_SIGNS.join("|"))).expect("valid"));

pub struct Executor<'a> {
    /// The case's last step, which says how the program is run.
    pub execute: &'a Execute,
    pub scratch: &'a Scratch,
    /// The script of [`write_launcher`], if the runs take place on another machine.
    pub launcher: Option<&'a Path>,
    /// The bytes of memory and of scratch space that a run may take.
    pub ceiling: u64,
}

/// Why a run says nothing about the program.
#[derive(Debug, thiserror::Error)]
pub enum RunTrouble {
    /// This carries the line in which the program says so.
    #[error("the program finds no usable GPU: {0}")]
    NoGpu(String),
    #[error("the launcher fails: {0}")]
    Launcher(String),
    #[error("{0}")]
    Machine(#[from] io::Error),
}

impl<'a> Executor<'a> {
    /// The user's own program may need any amount of memory.
    pub fn for_users_program(execute: &'a Execute, scratch: &'a Scratch, launcher: Option<&'a Path>) -> Self {
        Self { execute, scratch, launcher, ceiling: u64::MAX }
    }

    pub fn run(&self, program: &Path, cancel: &Cancel) -> Result<RunResult, RunTrouble> {
        self.run_under(&[], program, self.execute.timeout, cancel)
    }

    /// `prefix` stands before the run's command, as a sanitizer does.
    pub fn run_under(
        &self,
        prefix: &[String],
        program: &Path,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<RunResult, RunTrouble> {
        // The folder gets the files that the program reads, and no source.
        let data_files = Input { other_files: self.execute.inputs.clone(), ..Input::nothing() };
        let folder = data_files.write("", self.scratch)?;
        let place = folder.path().join(text::to_path(&self.execute.program));
        std::fs::create_dir_all(place.parent().unwrap_or(folder.path()))?;
        // We link the program and do not copy it. Another thread's child could inherit the handle through which a
        // copy is written, and the copy would then fail to start with ETXTBSY.
        std::fs::hard_link(program, place)?;

        let mut limits = Limits { cancel: cancel.clone(), ceiling: Some(self.ceiling), ..Limits::default() };
        let mut words = Vec::new();
        match self.launcher {
            // The time is taken on the other machine, because a wait in a queue is no hang.
            Some(launcher) => {
                let seconds = timeout.as_secs_f64().ceil().to_string();
                words.extend([text::from_os(launcher), "timeout".to_owned(), seconds]);
            }
            None => limits.timeout = Some(timeout),
        }
        words.push("env".to_owned());
        if self.execute.device == Device::Offload {
            // Without this, OpenMP would run the regions on the host if there is no GPU.
            words.push("OMP_TARGET_OFFLOAD=MANDATORY".to_owned());
        }
        words.extend_from_slice(prefix);
        words.extend(command_words(&self.execute.line));
        let invocation = Invocation::new(words, folder.path()).with_variable("TMPDIR", folder.path());

        // All runs of one reduction use the same GPU, so they agree on the number of slots.
        let slots = if self.execute.is_exclusive { 1 } else { GPU_SLOTS };
        let _slot = if self.execute.device == Device::Host { None } else { Some(GpuSlot::wait(slots)) };
        self.result_of(process::run(&invocation, &limits)?)
    }

    fn result_of(&self, run: Run) -> Result<RunResult, RunTrouble> {
        if let Some(line) = NO_GPU.find(&run.output) {
            return Err(RunTrouble::NoGpu(text::printable(line.as_str().trim())));
        }
        let is_launched = self.launcher.is_some();
        let end = match run.ending {
            Ending::Exited(LAUNCHER_FAILED) if is_launched => {
                return Err(RunTrouble::Launcher(excerpt(&run.output)));
            }
            Ending::Exited(TIMED_OUT) if is_launched => End::Hung,
            Ending::Exited(status) if status > SIGNAL_BASE && Fault::is_fault(status - SIGNAL_BASE) => {
                End::Crashed
            }
            Ending::Exited(status) => End::Exited(status),
            Ending::Signalled(signal) if Fault::is_fault(signal) => End::Crashed,
            // A signal that is no fault, such as SIGKILL, comes from outside the program.
            Ending::Signalled(_) => return Err(io::Error::other(KILLED).into()),
            // A program that prints or allocates without end is stopped before its time is up.
            Ending::TimedOut | Ending::Overran | Ending::Exceeded(_) => End::Hung,
            Ending::Cancelled => return Err(io::Error::other("cancelled").into()),
        };
        Ok(RunResult { end, output: run.output })
    }
}

/// A line of plain words needs no shell, and a sanitizer then starts the program itself.
fn command_words(line: &str) -> Vec<String> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || " ./_-+,:".contains(character);
    if line.starts_with("./") && line.chars().all(is_plain) {
        return line.split_whitespace().map(String::from).collect();
    }
    ["/bin/sh", "-c", line].map(String::from).to_vec()
}

/// Writes a script that runs its arguments through `launcher`, in a copy of the folder that it is started in.
pub fn write_launcher(launcher: &[String], scratch: &Scratch) -> io::Result<PathBuf> {
    let path = scratch.path().join("launch.sh");
    // `launch` starts a shell on the other machine. `launch.sh` sends the folder and the command to its input.
    let start = format!("#!/bin/sh\nlaunch() {{ {} sh; }}\n", text::shell_line(launcher));
    fixed_file::write_script(&(start + include_str!("launch.sh")), &path)?;
    Ok(path)
}

/// The right to use the GPU. It ends when this is dropped.
struct GpuSlot;

static USED_SLOTS: Mutex<usize> = Mutex::new(0);
static SLOT_FREED: Condvar = Condvar::new();

impl GpuSlot {
    fn wait(slots: usize) -> Self {
        let used = USED_SLOTS.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = SLOT_FREED.wait_while(used, |used| *used >= slots);
        *waited.unwrap_or_else(PoisonError::into_inner) += 1;
        Self
    }
}

impl Drop for GpuSlot {
    fn drop(&mut self) {
        *USED_SLOTS.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        SLOT_FREED.notify_one();
    }
}
