//! One run of one program on a candidate.

use std::path::Path;

use crate::process::{self, Invocation, Limits, tool_name};

/// One program to run in a candidate's folder.
#[derive(Clone, Debug)]
pub struct Step {
    /// The program's name without its folder, target prefix and version.
    pub tool: String,
    pub invocation: Invocation,
}

impl Step {
    pub fn new(invocation: Invocation) -> Self {
        Self { tool: tool_name(&invocation.words[0]).to_owned(), invocation }
    }

    /// Puts options before those that the step has, so that its own win where the two disagree.
    pub fn with_options(mut self, options: &[&str]) -> Self {
        self.invocation.words.splice(1..1, options.iter().map(ToString::to_string));
        self
    }

    /// The file that ptxas reads, if this step is ptxas.
    pub fn ptx_input(&self) -> Option<&str> {
        let index = process::ptx_input(&self.invocation.words)?;
        Some(&self.invocation.words[index])
    }

    /// For a step of ptxas: whether it leaves a call of an undefined function to the linker.
    pub fn is_relocatable(&self) -> bool {
        self.invocation.words.iter().any(|word| matches!(word.as_str(), "-c" | "--compile-only"))
    }

    /// What a driver prints when `options` ask it to list its steps. Its temporaries are put in `folder`.
    pub(super) fn listing(&self, options: &[&str], folder: &Path) -> std::io::Result<String> {
        let invocation = self.clone().with_options(options).in_folder(folder);
        Ok(process::run(&invocation, &Limits::brief())?.output)
    }

    /// The step's command, set to run in `folder` and to put its temporaries there.
    pub fn in_folder(&self, folder: &Path) -> Invocation {
        let mut invocation = self.invocation.clone().with_variable("TMPDIR", folder);
        invocation.directory = folder.to_owned();
        invocation
    }
}
