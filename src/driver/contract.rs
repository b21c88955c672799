//! What the rest of offrepro asks of a driver.

use std::path::{Path, PathBuf};

use super::approach::Approach;
use super::command::Command;
use super::evidence::Evidence;
use super::flags::Options;
use super::gnu_options;
use super::host_check::HostCheck;
use super::library::Library;
use super::recipe::{FileForm, Recipe};
use super::refused_line::{RefusedLine, refused_ptx};
use super::step::Step;
use super::traits::Traits;
use super::variables::Variables;
use crate::process::{Process, Run};

/// A program that a user compiles or links with. Only the first three methods must be written; the
/// others have defaults that suit a compiler which behaves like gcc.
pub trait Driver: Sync {
    /// For display, for storage and for the table of workarounds. To learn what a driver does, ask
    /// [`Self::traits`].
    fn name(&self) -> &'static str;

    /// Whether this is the driver for a program, named without its folder, target prefix and version.
    fn answers_to(&self, program: &str) -> bool;

    /// Ways to get one file that fails on its own, the fastest first. They may be guesses, because the
    /// caller runs each before it relies on it.
    fn approaches(&self, evidence: &Evidence) -> Vec<Approach>;

    fn traits(&self) -> &'static Traits {
        &Traits::USUAL
    }

    /// The compiler library that it is, if it is one and no program.
    fn library(&self) -> Option<Library> {
        None
    }

    /// The file to start for a command whose program is this.
    fn executable(&self, program: &Path) -> PathBuf {
        program.to_owned()
    }

    /// Rewrites what `command` printed under `-E` into the form that gcc prints, for `recipe` to compile.
    fn tidy_preprocessed(&self, text: String, _command: &Command, _recipe: &Recipe) -> String {
        text
    }

    /// The table by which its commands are read.
    fn options(&self) -> &'static Options {
        &gnu_options::OPTIONS
    }

    /// Adds to the arguments the options that the driver takes from environment variables.
    fn with_variables(&self, arguments: Vec<String>, _variables: Variables) -> Vec<String> {
        arguments
    }

    /// The options that send to `folder` whatever the user's command writes besides its `-o` file.
    fn redirection(&self, _command: &Command, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// Which of a command's sources it failed on, if the driver has its own way to tell.
    fn failing_source(&self, _run: &Run, _process: &Process) -> Option<String> {
        None
    }

    /// The fewest steps that lead from `file` to the failure. They name files by relative paths, so they
    /// run in any folder. `folder` is an empty one in which the driver may be asked for its steps.
    fn fast_steps(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        _folder: &Path,
    ) -> anyhow::Result<Vec<Step>> {
        Ok(vec![recipe.step(form, &[file])])
    }

    /// All the steps that the driver would run for `whole`, if they can be run without it. `folder` is as for
    /// `fast_steps`.
    fn stages(&self, _whole: &Step, _folder: &Path) -> Option<Vec<Step>> {
        None
    }

    /// The steps that compile only device code, to the fat binary `output`, and the name of the file that they read.
    /// That file starts with `stem`, and holds text that was preprocessed for the device.
    fn device_build(
        &self,
        _recipe: &Recipe,
        _stem: &str,
        _output: &str,
        _folder: &Path,
    ) -> Option<(String, Vec<Step>)> {
        None
    }

    /// The options that make it warn of the faults which change what a program prints.
    fn run_time_warnings(&self) -> &'static [&'static str] {
        &[]
    }

    /// A second compiler that checks each candidate. A front end that crashes never sees the errors
    /// later in the file, so it cannot keep the candidates valid by itself.
    fn second_front_end(&self, _recipe: &Recipe, _file: &str, _folder: &Path) -> Option<Step> {
        None
    }

    /// Whether the host compiler's error in this run of `command` is the driver's fault, and not the user's.
    /// `folder` holds what the run wrote.
    fn wrote_bad_host_code(&self, _command: &Command, _run: &Run, _folder: &Path) -> bool {
        false
    }

    /// If `steps` end in a host compiler that reads generated code, the check in which that compiler reads
    /// `file` itself. `steps` are those of `fast_steps`.
    fn host_check(&self, _steps: &[Step], _file: &str) -> Option<HostCheck> {
        None
    }

    /// Builds `file`, which is in `folder`, and returns the generated line that a tool refuses.
    fn refused_line(
        &self,
        recipe: &Recipe,
        form: &FileForm,
        file: &str,
        folder: &Path,
    ) -> Option<RefusedLine> {
        refused_ptx(&recipe.step(form, &[file]), folder)
    }

    /// A step whose warnings tell which templates are instantiated. `steps` are those of `fast_steps`.
    fn probing(&self, _recipe: &Recipe, _file: &str, _steps: &[Step]) -> Option<(Probing, Step)> {
        None
    }

    /// Options that offrepro adds whenever it runs the driver. They must not change what is compiled.
    fn running_options(&self) -> &'static [&'static str] {
        &[]
    }

    /// An option that makes each compile cheaper, and lets the reproducer depend on less. The caller
    /// adds it if the failure still shows with it.
    fn shortcut(&self, _recipe: &Recipe) -> Option<&'static str> {
        None
    }

    /// The function or variable that an option asks the compiler to emit. Dropping such an option is no
    /// workaround, because the program needs that code.
    fn entity_requested_by<'a>(&self, _option: &'a str) -> Option<&'a str> {
        None
    }

    /// Whether an option says what the source means or what it is compiled for. Such an option stays
    /// even if the failure does not need it, because another release may have another default.
    fn is_essential(&self, _recipe: &Recipe, option: &str) -> bool {
        option.trim_start_matches('-').starts_with("std")
    }

    /// Whether the driver includes this header before the user's first line. `is_forced` says that the
    /// line markers show the header to come from the command line.
    fn is_prelude(&self, _path: &str, _is_forced: bool) -> bool {
        false
    }

    /// The `#include` line that takes the prelude's place in preprocessed text, if the recipe's driver does
    /// not include that prelude by itself.
    fn prelude_include(&self, _recipe: &Recipe) -> Option<String> {
        None
    }

    /// How the driver at `program` was built, if its vendor asks for that in a report.
    fn configuration(&self, _program: &Path) -> Option<String> {
        None
    }

    /// The name and version of the compiler to which the driver left the host's code in this run.
    fn host_compiler(&self, _run: &Run) -> Option<String> {
        None
    }

    /// What a report should say about a `tool` that the driver at `program` has run.
    fn note_on_tool(&self, _program: &Path, _tool: &Path) -> Option<String> {
        None
    }
}

/// The kind of warning by which a front end can be made to report what it instantiates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probing {
    /// A warning of EDG's front end, on which cicc is built.
    Edg,
    /// The warning of gcc and clang about the use of something deprecated.
    Deprecation,
}
