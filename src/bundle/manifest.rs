//! All that is known of a bundle, apart from the text of its files. It is stored as `manifest.json`.

use std::collections::BTreeMap;

use super::v1::{
    Completion, Format, GeneratedLine, Host, MemoryAccount, Signs, Sizes, SourcePatch, Tool, TriggerPlace,
    TritonKernel, UnhelpfulChange, Validity, Variable, VersionResult, Workaround, WrongResult,
};
use crate::driver::Library;
use crate::failure::{BAD_HOST_CODE, BAD_PTX, Failure};
use crate::oracle::Odds;

/// The manifest as offrepro works with it. `v1.rs` has its stored form.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub format_version: u32,
    pub offrepro_version: String,
    /// The name of the failure's family, such as `ptxas-sigsegv`.
    pub signature: String,
    pub failure: Failure,
    pub signs: Signs,
    pub completion: Completion,
    /// Whether the sources are preprocessed text that no person would write.
    pub is_raw: bool,
    /// Whether `repro.sh` showed the failure from a clean folder.
    pub proved: bool,
    /// These run in order in a copy of `src/`, and the last one fails.
    pub commands: Vec<Vec<String>>,
    /// This runs the failing tool alone, in a copy of `stage/`.
    pub stage_command: Option<Vec<String>>,
    /// A command that accepted the sources, with its programs named without their folders.
    pub passes_with: Option<String>,
    /// The drivers come first, and the failing tool last.
    pub tools: Vec<Tool>,
    pub host: Host,
    pub sizes: Sizes,
    /// How long the reduction took.
    pub seconds: f64,
    /// How many candidates the reduction tested.
    pub queries: u64,
    pub findings: Findings,
    /// The BLAKE3 hash of every other file, by its path in the bundle.
    pub files: BTreeMap<String, String>,
}

/// What a report says beyond the reproducer. All of it is optional.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The options without which the reproducer builds.
    pub triggers: Vec<String>,
    /// `None` if workarounds were not looked for.
    pub workarounds: Option<Vec<Workaround>>,
    /// The files and lines of the original that the reproducer came from, such as `a.cu: 3-5, 9`.
    pub origins: Vec<String>,
    /// Whether the reproducer is valid code. `None` if it has no source in C, C++ or Fortran.
    pub validity: Option<Validity>,
    /// For a limit on memory, what adds up in the user's own build.
    pub memory: Option<MemoryAccount>,
    /// The same for the reproducer of a link.
    pub reproducer_memory: Option<MemoryAccount>,
    /// How often the reproducer showed the failure.
    pub runs: Option<Odds>,
    /// A warning that says what could not be held fixed, so that the reproducer may show another bug.
    pub unpinned: Option<String>,
    /// What the failing command printed, without folders.
    pub output: String,
    /// The environment modules that were loaded.
    pub modules: Vec<String>,
    /// After `--anonymize`, the names and strings that had to stay.
    pub not_anonymized: Option<Vec<String>>,
    /// The results of `offrepro matrix`, in the order of the releases.
    pub versions: Vec<VersionResult>,
    /// The vendor that the user chose with `--format`.
    pub report_format: Option<Format>,
    /// The generated line that the failing tool refuses, if that is the failure.
    pub refused_line: Option<GeneratedLine>,
    /// Set if Triton wrote the PTX that was reduced.
    pub triton: Option<TritonKernel>,
    /// How the program is run and compared, if the failure is a wrong result.
    pub wrong_result: Option<WrongResult>,
    /// `None` after `--anonymize`, for several sources, and if the reduction has not finished.
    pub trigger_place: Option<TriggerPlace>,
    /// A change to the user's source that avoids the failure.
    pub patch: Option<SourcePatch>,
    pub did_not_help: Vec<UnhelpfulChange>,
}

impl Variable {
    /// The size of all its copies together.
    pub fn total_bytes(&self) -> u64 {
        self.bytes.saturating_mul(self.files.len() as u64)
    }
}

impl Manifest {
    /// Whether the user's own script, from `--test`, decides what the failure is.
    pub fn has_test_script(&self) -> bool {
        self.signature == "test"
    }

    /// Whether the failing tool only refuses what the driver has generated, so that the driver is at fault.
    pub fn is_about_generated_input(&self) -> bool {
        self.signature == BAD_PTX || self.signature == BAD_HOST_CODE
    }

    /// The program that the bundle's commands start.
    pub fn driver(&self) -> Option<&Tool> {
        self.tools.first()
    }

    /// The driver's name, for use in a sentence.
    pub fn driver_name(&self) -> &str {
        self.driver().map_or("the driver", |driver| &driver.name)
    }

    /// The failure with the message that the reproducer gets, names and numbers included.
    pub fn printed_failure(&self) -> Failure {
        self.failure.as_printed_in(&self.findings.output)
    }

    /// The tool that fails. It is the driver itself if the driver starts no other program.
    pub fn failing_tool(&self) -> Option<&Tool> {
        self.tools.last()
    }

    /// The compiler libraries that the commands call. The one that fails is the last.
    pub fn libraries(&self) -> Vec<Library> {
        let mut libraries: Vec<Library> =
            self.tools.iter().filter_map(|tool| Library::of_file(&tool.path)).collect();
        // A tool inside a library is listed after it, with the same path.
        libraries.dedup();
        libraries
    }

    /// Every word of every command.
    pub fn command_words(&self) -> impl Iterator<Item = &str> {
        self.commands.iter().flatten().map(String::as_str)
    }
}
