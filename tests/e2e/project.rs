//! Gives each test a project folder, a temporary folder of its own, and ways to run the program.
//!
//! What a test costs is nearly all the compilers' time, so choose the cheapest set-up that shows
//! the point:
//! - `diagnose` or `--no-reduce` in place of a search;
//! - the toolkits `lean-12.0`, `lean-12.2` and `lean-12.4`, which are the real compilers with a very
//!   short `cuda_runtime.h`, and build a small file five times sooner;
//! - gcc in place of clang, which is slow to start.
//!
//! A test that is slow all the same, and rarely breaks, is marked `#[ignore = "nightly"]`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;
use tempfile::TempDir;

/// A statement that crashes ptxas 12.0 to 12.2 with `-arch=sm_90`.
pub const BARRIER: &str = r#"asm volatile("{ .reg .pred p; mbarrier.test_wait.acquire.cluster.shared::cta.b64 p, [%0], 0; }" :: "r"(0));"#;

/// A user's folder of sources. The output goes to `../bundle`, beside it.
pub struct Project {
    root: TempDir,
}

// Setting up a project.
impl Project {
    pub fn new() -> Self {
        let project = Self { root: tempfile::tempdir().unwrap() };
        fs::create_dir(project.path("")).unwrap();
        fs::create_dir(project.temporary()).unwrap();
        project
    }

    /// A copy of a folder of `tests/cases`.
    pub fn of_case(name: &str) -> Self {
        let project = Self::new();
        let case = fixture("tests/cases").join(name);
        for (path, bytes) in files_under(&case) {
            project.write(path.strip_prefix(&case).unwrap().to_str().unwrap(), bytes);
        }
        project
    }

    /// A case whose build has been run with some variables, such as `GEN=Ninja`, and has failed.
    /// Its output is in `build.log`.
    pub fn with_build_log(case: &str, variables: &str) -> Self {
        let project = Self::of_case(case);
        project.shell(&format!("! {variables} sh -x build.sh >build.log 2>&1"));
        project
    }

    /// Holds `poll.cu`, a kernel with the barrier bug. `barrier_command` compiles it.
    pub fn with_barrier() -> Self {
        let project = Self::new();
        project.write("poll.cu", format!("__global__ void poll() {{ {BARRIER} }}\n"));
        project
    }

    /// Like `with_barrier`, with six more kernels, so that the search has several gains to make.
    pub fn with_padded_barrier() -> Self {
        let mut source = String::new();
        for number in 0..6 {
            source += &format!("__global__ void pad{number}(int *out) {{ *out = {number}; }}\n");
        }
        source += &format!("__global__ void poll(int *out) {{ *out = 7; {BARRIER} }}\n");
        let project = Self::new();
        project.write("poll.cu", source);
        project
    }

    /// Holds three files, of which any two have more constant data than nvlink allows.
    /// `constant_overflow_command` links them.
    pub fn with_constant_overflow() -> Self {
        let project = Self::new();
        for name in ["red", "green", "blue"] {
            let table = format!("__constant__ float {name}[10000];");
            let kernel = format!("__global__ void paint_{name}(float *out) {{ *out = {name}[7]; }}");
            project.write(&format!("{name}.cu"), format!("{table}\n{kernel}\n"));
        }
        project
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join("project").join(relative)
    }

    /// The program's `TMPDIR`.
    pub fn temporary(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    pub fn read(&self, relative: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(relative)).unwrap()).into_owned()
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn write_script(&self, relative: &str, body: &str) {
        self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Deletes the user's files, to show that a bundle does not need them.
    pub fn delete(&self) {
        fs::remove_dir_all(self.path("")).unwrap();
    }

    /// Runs a line of shell in the project, which must succeed.
    #[track_caller]
    pub fn shell(&self, line: &str) {
        Command::new("sh").args(["-c", line]).current_dir(self.path("")).assert().success();
    }

    /// The failing command of a case.
    pub fn build_command(&self) -> String {
        self.read("build.sh").lines().last().unwrap().replace("$TC", toolchains().to_str().unwrap())
    }

    /// The failing command of a case that needs nothing of CUDA's headers, with a lean toolkit.
    pub fn lean_build_command(&self) -> String {
        self.build_command().replace("/cuda-12.", "/lean-12.")
    }

    /// Makes a copy of a real toolkit in `../toolkit`, in which a script stands in front of one
    /// tool to inject a fault. The script finds the real tool in `$real`. Returns the path of nvcc.
    pub fn toolkit_with_script(&self, name: &str, tool: &str, script: &str) -> String {
        let real = toolkit(name);
        let home = self.root.path().join("toolkit");
        fs::create_dir_all(home.join("bin")).unwrap();
        for folder in ["include", "nvvm"] {
            symlink(real.join(folder), home.join(folder)).unwrap();
        }
        for file in ["nvcc", "nvcc.profile", "ptxas", "cudafe++", "fatbinary", "crt"] {
            if file != tool {
                symlink(real.join("bin").join(file), home.join("bin").join(file)).unwrap();
            }
        }
        let body = format!("real='{}'\n{script}", real.join("bin").join(tool).display());
        self.write_script(&format!("../toolkit/bin/{tool}"), &body);
        home.join("bin/nvcc").display().to_string()
    }
}

// Running the program.
impl Project {
    /// offrepro with the arguments of `line`, not yet started.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(program());
        command
            .args(shell_words::split(line).unwrap())
            .current_dir(self.path(""))
            .env("TMPDIR", self.temporary())
            .env("XDG_CONFIG_HOME", self.root.path())
            .env_remove("CUDA_HOME");
        command
    }

    /// Puts a folder of the project first on a command's `PATH`.
    pub fn with_programs<'a>(&self, command: &'a mut Command, folder: &str) -> &'a mut Command {
        command.env("PATH", format!("{}:{}", self.path(folder).display(), std::env::var("PATH").unwrap()))
    }

    /// Runs a command to its end, and checks that nothing panicked and no temporary file is left.
    #[track_caller]
    pub fn finish(&self, command: &mut Command) -> Assert {
        let assert = command.assert();
        assert_no_panic(&stdout(&assert), &stderr(&assert));
        assert_eq!(fs::read_dir(self.temporary()).unwrap().count(), 0, "temporary files are left");
        assert
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Assert {
        self.finish(&mut self.command(line))
    }

    /// Reduces the failure of `command`, which must succeed, and returns the JSON summary. The
    /// command is empty if `options` says where to find it.
    #[track_caller]
    pub fn reduce(&self, options: &str, command: &str) -> Value {
        self.reduce_with_workarounds(&format!("--no-workarounds {options}"), command)
    }

    /// Uses one job unless `options` has `-j`, because the tests already run one on each processor.
    #[track_caller]
    pub fn reduce_with_workarounds(&self, options: &str, command: &str) -> Value {
        let has_jobs = options.split(' ').any(|word| word == "-j");
        let jobs = if has_jobs { "" } else { "-j 1" };
        json(&self.run(&format!("reduce {jobs} --json -o ../bundle {options} -- {command}")).success())
    }

    /// Returns the JSON of a `diagnose` that must succeed.
    #[track_caller]
    pub fn diagnose(&self, arguments: &str) -> Value {
        json(&self.run(&format!("diagnose --json {arguments}")).success())
    }

    #[track_caller]
    pub fn verify(&self, toolkit_name: &str) -> Assert {
        self.finish(self.command("verify ../bundle.tar.gz").env("CUDA_HOME", toolkit(toolkit_name)))
    }
}

// Reading and running the bundle.
impl Project {
    /// The bundle lies outside the project, so that the project can be deleted.
    pub fn bundle(&self) -> PathBuf {
        self.root.path().join("bundle")
    }

    pub fn read_bundle(&self, relative: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.bundle().join(relative)).unwrap()).into_owned()
    }

    pub fn manifest(&self) -> Value {
        serde_json::from_str(&self.read_bundle("manifest.json")).unwrap()
    }

    /// The files of `src/`, by name.
    pub fn sources(&self) -> BTreeMap<String, String> {
        let mut sources = BTreeMap::new();
        for (path, bytes) in files_under(&self.bundle().join("src")) {
            let name = path.file_name().unwrap().to_str().unwrap();
            sources.insert(name.to_owned(), String::from_utf8_lossy(&bytes).into_owned());
        }
        sources
    }

    /// The only file of `src/`.
    #[track_caller]
    pub fn source(&self) -> String {
        let sources = self.sources();
        assert_eq!(sources.len(), 1, "{sources:?}");
        sources.into_values().next().unwrap()
    }

    /// The changes that the manifest offers as workarounds. Checks that the report offers them too.
    #[track_caller]
    pub fn workarounds(&self) -> Vec<String> {
        let report = self.read_bundle("REPORT.md");
        let mut changes = Vec::new();
        for workaround in self.manifest()["workarounds"].as_array().unwrap() {
            let change = workaround["change"].as_str().unwrap();
            assert_contains(&report, &[change]);
            changes.push(change.to_owned());
        }
        changes
    }

    /// The exit status of the bundle's script: 0 if the failure shows, and 1 if the build is clean.
    pub fn repro(&self, toolkit_name: &str) -> i32 {
        self.run_repro(self.repro_command().env("CUDA_HOME", toolkit(toolkit_name)))
    }

    /// Like `repro`, with a folder of the project first on `PATH`.
    pub fn repro_with_programs(&self, toolkit_name: &str, folder: &str) -> i32 {
        let mut script = self.repro_command();
        self.run_repro(self.with_programs(&mut script, folder).env("CUDA_HOME", toolkit(toolkit_name)))
    }

    /// Like `repro`, for a bundle that needs only the system's compilers.
    pub fn repro_without_cuda(&self) -> i32 {
        self.run_repro(self.repro_command().env_remove("CUDA_HOME"))
    }

    fn repro_command(&self) -> Command {
        let mut script = Command::new(self.bundle().join("repro.sh"));
        script.current_dir("/").env("TMPDIR", self.temporary());
        script
    }

    fn run_repro(&self, script: &mut Command) -> i32 {
        self.finish(script).get_output().status.code().unwrap()
    }

    /// Runs the failing tool on the file of `stage/`, and returns what it prints as it fails.
    pub fn run_stage_command(&self) -> String {
        let words = strings(&self.manifest()["stage_command"]);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(["-o", "/dev/null"]).current_dir(self.bundle().join("stage"));
        stderr(&command.assert().failure())
    }

    /// Checks that the bundle shows its failure with one toolkit, and builds with the other.
    #[track_caller]
    pub fn assert_fails_and_is_fixed(&self, fails_on: &str, fixed_in: &str) {
        assert_eq!(self.repro(fails_on), 0, "no failure on {fails_on}: {:?}", self.sources());
        assert_eq!(self.repro(fixed_in), 1, "no clean build on {fixed_in}: {:?}", self.sources());
    }

    #[track_caller]
    pub fn assert_at_most_tokens(&self, summary: &Value, limit: u64) {
        let tokens = summary["tokens"].as_u64().unwrap();
        assert!(tokens <= limit, "{tokens} tokens are more than {limit}: {:?}", self.sources());
    }

    /// Checks that no file of the bundle names a folder of this machine.
    #[track_caller]
    pub fn assert_names_no_path(&self) {
        for (path, bytes) in files_under(&self.bundle()) {
            let text = String::from_utf8_lossy(&bytes);
            for folder in [self.root.path(), &toolchains(), &fixture("tests")] {
                let folder = folder.to_str().unwrap();
                assert!(!text.contains(folder), "{} names {folder}", path.display());
            }
        }
    }

    /// Checks that `secret`, in any case, is in no name and no text of the bundle's files.
    #[track_caller]
    pub fn assert_bundle_hides(&self, secret: &str) {
        for (path, bytes) in files_under(&self.bundle()) {
            let name = path.strip_prefix(self.bundle()).unwrap().display();
            let text = format!("{name} {}", String::from_utf8_lossy(&bytes));
            assert_lacks(&text.to_lowercase(), &[secret]);
        }
    }
}

/// The program under test: the one that `OFFREPRO` names, or else the one that cargo has built.
pub fn program() -> String {
    std::env::var("OFFREPRO").unwrap_or_else(|_| env!("CARGO_BIN_EXE_offrepro").to_owned())
}

/// The folder that `scripts/toolchains.sh` fills.
pub fn toolchains() -> PathBuf {
    std::env::var_os("TC").expect("TC names the toolchains: run the tests with scripts/test.sh").into()
}

pub fn toolkit(name: &str) -> PathBuf {
    let home = toolchains().join(name);
    assert!(home.join("bin/nvcc").exists(), "{name} is missing: run the tests with scripts/test.sh");
    home
}

pub fn nvcc(toolkit_name: &str) -> String {
    toolkit(toolkit_name).join("bin/nvcc").display().to_string()
}

pub fn ptxas(toolkit_name: &str) -> String {
    toolkit(toolkit_name).join("bin/ptxas").display().to_string()
}

/// The failing command of `Project::with_barrier`.
pub fn barrier_command() -> String {
    format!("{} -arch=sm_90 -c poll.cu", nvcc("lean-12.0"))
}

/// The failing command of `Project::with_constant_overflow`.
pub fn constant_overflow_command() -> String {
    format!("{} -arch=sm_80 -rdc=true -dlink red.cu green.cu blue.cu", nvcc("lean-12.0"))
}

/// A file or folder of the repository.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The contents of every file in a folder and below it.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            let contents = fs::read(&path).unwrap();
            files.insert(path, contents);
        }
    }
    files
}

pub fn stdout(assert: &Assert) -> String {
    String::from_utf8_lossy(&assert.get_output().stdout).into_owned()
}

pub fn stderr(assert: &Assert) -> String {
    String::from_utf8_lossy(&assert.get_output().stderr).into_owned()
}

/// What a command with `--json` printed.
#[track_caller]
pub fn json(assert: &Assert) -> Value {
    serde_json::from_slice(&assert.get_output().stdout).unwrap()
}

/// The strings of a JSON array.
#[track_caller]
pub fn strings(array: &Value) -> Vec<String> {
    serde_json::from_value(array.clone()).unwrap()
}

/// Checks that standard error holds each of the texts.
#[track_caller]
pub fn assert_says(assert: &Assert, expected: &[&str]) {
    assert_contains(&stderr(assert), expected);
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &[&str]) {
    for part in expected {
        assert!(!part.is_empty(), "every text contains the empty string");
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &[&str]) {
    for part in unwanted {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// Checks how far a run has come, and that its bundle showed the failure from a clean folder.
#[track_caller]
pub fn assert_proved(summary: &Value, completion: &str) {
    assert_eq!(summary["completion"], completion, "{summary:#}");
    assert_eq!(summary["proved"], true, "{summary:#}");
}

/// The search goes on after a panic in a pass, so the exit status alone would not show one.
#[track_caller]
pub fn assert_no_panic(stdout: &str, stderr: &str) {
    assert_lacks(stderr, &["panicked at"]);
    if let Ok(summary) = serde_json::from_str::<Value>(stdout)
        && let Some(panics) = summary.get("panics")
    {
        assert_eq!(panics, 0, "the program survived a panic:\n{stderr}");
    }
}
