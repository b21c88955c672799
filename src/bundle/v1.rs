//! Version 1 of `manifest.json`, exactly as it is stored.
//!
//! These types are frozen: every name here is in bundles that users have already sent out, and every later
//! release must open those. Never rename or remove anything. A new field needs `#[serde(default)]`.
//! This file uses no type from elsewhere in offrepro, so no change elsewhere can alter the format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;

/// The stored form of [`super::Manifest`] and its findings, where the fields are explained.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub offrepro_version: String,
    pub signature: String,
    pub failure: Failure,
    #[serde(default)]
    pub signs: Signs,
    pub completion: Completion,
    #[serde(default)]
    pub is_raw: bool,
    pub proved: bool,
    pub commands: Vec<Vec<String>>,
    pub stage_command: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passes_with: Option<String>,
    pub tools: Vec<Tool>,
    pub host: Host,
    pub sizes: Sizes,
    pub seconds: f64,
    pub queries: u64,
    #[serde(flatten)]
    pub findings: Findings,
    pub files: BTreeMap<String, String>,
}

/// The stored form of [`super::Findings`]. Each field may be missing.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    pub triggers: Vec<String>,
    pub workarounds: Option<Vec<Workaround>>,
    pub origins: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validity: Option<Validity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemoryAccount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproducer_memory: Option<MemoryAccount>,
    pub runs: Option<Runs>,
    pub unpinned: Option<String>,
    pub output: String,
    pub modules: Vec<String>,
    pub not_anonymized: Option<Vec<String>>,
    pub versions: Vec<VersionResult>,
    pub report_format: Option<Format>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_line: Option<GeneratedLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triton: Option<TritonKernel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong_result: Option<WrongResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger_place: Option<TriggerPlace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<SourcePatch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub did_not_help: Vec<UnhelpfulChange>,
}

/// The stored form of [`crate::failure::Failure`].
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub tool: String,
    pub signal: Option<String>,
    pub exit_code: Option<i32>,
    pub message: Option<String>,
    pub site: Option<Site>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exceeds: Option<Threshold>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
}

/// The stored form of [`crate::process::Site`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Site {
    StackOverflow,
    Function { module: String, offset: u64 },
}

/// The stored form of [`crate::process::Threshold`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    CpuMilliseconds(u64),
    ResidentBytes(u64),
}

/// The stored form of [`crate::oracle::Odds`].
#[derive(Serialize, Deserialize)]
pub struct Runs {
    pub tried: usize,
    pub shown: usize,
}

// The types below exist only to be put into a manifest, so the rest of offrepro fills them in directly.

/// How far the reduction got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Completion {
    /// No pass can remove more.
    Reduced,
    /// The run was stopped or is still going, and this is its best result so far.
    Partial,
    /// The input was only made standalone, as `--no-reduce` asks.
    Preprocessed,
}

/// How `repro.sh` recognises the failure. Unlike offrepro, it cannot watch processes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Signs {
    /// The output of the build holds each of these.
    pub phrases: Vec<String>,
    /// The exit status of a driver that does not say which signal killed its tool.
    pub status: Option<i32>,
}

/// How a program with a wrong result is run, and what it is compared with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrongResult {
    /// These build the program that gives the expected result.
    pub reference_commands: Vec<Vec<String>>,
    /// The compiler that `$REFERENCE_COMPILER` stands for in those commands.
    pub reference_compiler: Option<Tool>,
    /// The shell command that runs the program.
    pub run: String,
    /// The path at which that command expects the program.
    pub program: String,
    /// The files of `src/` that the command starts.
    pub executable_inputs: Vec<String>,
    /// A run that takes longer counts as hanging.
    pub timeout_seconds: u64,
    pub needs_gpu: bool,
    /// For CUDA, this builds the program that tests for a suitable GPU.
    pub probe_command: Option<Vec<String>>,
    /// The reference program exits with this status, or with 0.
    pub reference_status: i32,
    pub tolerance: f64,
    /// The lines that are not compared, with a `#` for each number and without spaces.
    pub ignored_shapes: Vec<String>,
    /// How the result is wrong, as a sentence.
    pub symptom: String,
    /// The part of the compiler that makes the difference.
    pub stage: String,
    /// Why the difference may be no bug of the compiler's. It is mostly empty.
    pub caution: String,
    /// What permits the difference, such as `-ffast-math`.
    pub allowed_by: Option<String>,
    /// The user's sources whose objects make the difference, if the program has several.
    pub guilty_files: Vec<String>,
    /// The GPU and its driver.
    pub gpu: Option<String>,
    /// Each sanitizer with its verdict on the user's program.
    pub checks: Vec<String>,
    /// Whether each kind of fault has been looked for, with a clear answer.
    pub is_fully_checked: bool,
}

/// A line that a compiler wrote, and the next tool refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GeneratedLine {
    /// What the line is part of, such as `the PTX`.
    pub file: String,
    pub text: String,
}

/// What a second compiler makes of the reproducer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Validity {
    /// The sources of a link may need different compilers. Each is named with its version.
    Accepted { compilers: Vec<String>, warnings: Vec<String>, left_out: Option<LeftOut> },
    /// `error` is the first that the compiler prints. There is none if it crashes too.
    Refused { compiler: String, error: Option<String> },
    /// No second compiler is installed.
    NoCompiler,
    /// The reduction has not come to its end, so no second compiler was asked.
    NotReduced,
}

/// The part of a source that a second compiler does not look at.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LeftOut {
    /// The keywords and the kernel launches of CUDA and HIP.
    GpuSyntax,
    /// Those of OpenMP or OpenACC.
    Directives,
}

/// How much of one memory the code needs, in bytes, and for what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemoryAccount {
    pub space: MemorySpace,
    /// As the failing tool names it. `None` for a limit on all the code together.
    pub kernel: Option<String>,
    pub needed: u64,
    pub limit: u64,
    /// The largest of the variables that count, the largest first.
    pub variables: Vec<Variable>,
}

/// A memory of the GPU, by its name in CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MemorySpace {
    Shared,
    Constant,
    Local,
}

/// A variable that counts towards a limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// The size of one copy.
    pub bytes: u64,
    /// The source or the object of each copy.
    pub files: Vec<String>,
    /// Such as `rank.cu:12`, if that is known.
    pub declared_at: Option<String>,
}

/// The kernel of Triton's that a PTX file was made from. `--anonymize` leaves only the version.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TritonKernel {
    pub version: Option<String>,
    pub name: Option<String>,
    /// Where it is defined in Python, such as `matmul.py:14`.
    pub defined_at: Option<String>,
    /// The lines of Python from which the reproducer's instructions came, in the same form.
    pub lines: Vec<String>,
}

/// A driver, or the tool that fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    /// A path below `$CUDA_HOME` for a tool of the toolkit, and else only the name.
    pub path: String,
    pub version: Option<String>,
    /// What else the vendor needs to know of it, such as how GCC was configured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The machine on which the bundle was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    pub os: String,
    pub cpu: String,
    /// `None` means unlimited.
    pub stack_limit_kib: Option<u64>,
    /// The host compiler that nvcc uses, with its version.
    #[serde(default)]
    pub compiler: Option<String>,
}

/// The number of tokens before and after the reduction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sizes {
    pub input_tokens: usize,
    pub tokens: usize,
}

/// A change that avoids the failure, confirmed on the user's own build.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workaround {
    /// The change as a sentence, such as `Replace -O2 with -O0`.
    pub change: String,
    /// The words that leave the command.
    pub dropped: Vec<String>,
    /// The words that join the command.
    pub added: Vec<String>,
    /// What the user gives up, such as speed.
    pub cost: String,
    /// `None` in a bundle of the first release, which did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked: Option<Checked>,
    /// The one file whose command needs the change. It is `None` for a link, and after `--anonymize`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cmake: Option<CMakeChange>,
}

/// How to make a change of options in a build that CMake has generated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CMakeChange {
    pub target: String,
    /// A line for the `CMakeLists.txt` of the target. There is none if an option has to be taken away.
    pub line: Option<String>,
}

/// A change of options that was tried in vain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnhelpfulChange {
    pub change: String,
    /// Whether it was tried on the user's own build, and not only on the reproducer.
    pub on_build: bool,
}

/// Describes `workaround.patch`, which lies in the bundle's folder but is no part of the bundle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourcePatch {
    /// What the patch does, such as `make p volatile (a.cu:12)`.
    pub change: String,
    pub cost: String,
    pub checked: Checked,
    /// The BLAKE3 hash of the file, by which a later run knows that it may replace it.
    pub hash: String,
}

/// Where in the user's own source the failure is triggered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TriggerPlace {
    #[serde(flatten)]
    pub line: CodeLine,
    /// Such as `the kernel sim::step`.
    pub kernel: Option<String>,
    /// The calls that lead to the line and on into libraries, the outermost first.
    pub chain: Vec<CodeLine>,
}

/// A line of the original.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeLine {
    /// The file's name, without its folder.
    pub file: String,
    pub line: usize,
    /// What the line is in, such as `a lambda in sim::step`.
    pub function: Option<String>,
}

/// How far the user's build was run with a workaround.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Checked {
    /// Only the command that failed was run. The link that comes after it could not be.
    Command,
    /// The command was run, and its output was then linked without the rest of the program.
    LinkAlone,
    /// The program or the shared library was linked.
    Link,
}

/// What one toolchain made of the bundle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionResult {
    /// The family and the release, such as `cuda-12.4` or `clang-15.0`.
    pub toolchain: String,
    /// The full version, such as `12.4.131`.
    pub version: String,
    pub result: Outcome,
    pub detail: String,
}

/// How a bundle's build ended on one toolchain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Fails,
    Passes,
    FailsDifferently,
    /// The release lacks an architecture, an option or an instruction that the bundle uses.
    Unsupported,
    /// A program that the bundle needs is not there.
    Absent,
    /// The build was killed, or ran out of time or disk.
    Error,
}

/// The vendor for whom a report is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Nvidia,
    Llvm,
    Gcc,
    Amd,
    Intel,
}
