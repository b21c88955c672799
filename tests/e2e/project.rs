//! Gives each test a project folder, a temporary folder of its own, and the program.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::{Assert, OutputAssertExt};
use serde_json::Value;
use tempfile::TempDir;

/// The barrier bug of ptxas 12.0 to 12.2, which needs `-arch=sm_90`.
pub const BARRIER: &str = r#"asm volatile("{ .reg .pred p; mbarrier.test_wait.acquire.cluster.shared::cta.b64 p, [%0], 0; }" :: "r"(0));"#;

/// The program under test: the one that `OFFREPRO` names, or else the one that cargo has built.
pub fn program() -> String {
    std::env::var("OFFREPRO").unwrap_or_else(|_| env!("CARGO_BIN_EXE_offrepro").to_owned())
}

pub fn toolchains() -> PathBuf {
    std::env::var_os("TC").expect("TC names the toolchains: run the tests with scripts/test.sh").into()
}

pub fn toolkit(name: &str) -> PathBuf {
    let home = toolchains().join(name);
    assert!(home.join("bin/nvcc").exists(), "{name} is missing: run the tests with scripts/test.sh");
    home
}

pub fn nvcc(name: &str) -> String {
    toolkit(name).join("bin/nvcc").display().to_string()
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => files.extend(files_under(&path)),
            false => drop(files.insert(path.clone(), fs::read(path).unwrap())),
        }
    }
    files
}

pub struct Project {
    root: TempDir,
}

impl Project {
    pub fn new() -> Self {
        let project = Self { root: tempfile::tempdir().unwrap() };
        fs::create_dir(project.path("")).unwrap();
        fs::create_dir(project.temporary()).unwrap();
        project
    }

    pub fn of_case(name: &str) -> Self {
        let (project, case) = (Self::new(), fixture("tests/cases").join(name));
        for (path, bytes) in files_under(&case) {
            project.write(path.strip_prefix(&case).unwrap().to_str().unwrap(), bytes);
        }
        project
    }

    /// Holds `poll.cu`, a kernel with the barrier bug.
    pub fn with_barrier() -> Self {
        let project = Self::new();
        project.write("poll.cu", format!("__global__ void poll() {{ {BARRIER} }}\n"));
        project
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join("project").join(relative)
    }

    pub fn temporary(&self) -> PathBuf {
        self.root.path().join("tmp")
    }

    /// Outside the project, so that the project can be deleted.
    pub fn bundle(&self) -> PathBuf {
        self.root.path().join("bundle")
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read_bundle(&self, relative: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.bundle().join(relative)).unwrap()).into_owned()
    }

    pub fn manifest(&self) -> Value {
        serde_json::from_str(&self.read_bundle("manifest.json")).unwrap()
    }

    /// The files of `src/`, by name.
    pub fn sources(&self) -> BTreeMap<String, String> {
        let named = |(path, bytes): (PathBuf, Vec<u8>)| {
            (
                path.file_name().unwrap().to_str().unwrap().to_owned(),
                String::from_utf8_lossy(&bytes).into_owned(),
            )
        };
        files_under(&self.bundle().join("src")).into_iter().map(named).collect()
    }

    /// The only file of `src/`.
    #[track_caller]
    pub fn source(&self) -> String {
        let mut sources = self.sources();
        assert_eq!(sources.len(), 1, "{sources:?}");
        sources.pop_first().unwrap().1
    }

    /// The failing command of a case.
    pub fn build_command(&self) -> String {
        let script = fs::read_to_string(self.path("build.sh")).unwrap();
        script.lines().last().unwrap().replace("$TC", toolchains().to_str().unwrap())
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(program());
        command.args(shell_words::split(line).unwrap()).current_dir(self.path(""));
        command
            .env("TMPDIR", self.temporary())
            .env("XDG_CONFIG_HOME", self.root.path())
            .env_remove("CUDA_HOME");
        command
    }

    /// Runs a command to its end, and checks that it leaves no temporary file.
    pub fn finish(&self, command: &mut Command) -> Assert {
        let assert = command.assert();
        assert_eq!(fs::read_dir(self.temporary()).unwrap().count(), 0, "temporary files are left");
        assert
    }

    pub fn run(&self, line: &str) -> Assert {
        self.finish(&mut self.command(line))
    }

    pub fn reduce(&self, options: &str, command: &str) -> Value {
        self.reduce_with_workarounds(&format!("--no-workarounds {options}"), command)
    }

    pub fn reduce_with_workarounds(&self, options: &str, command: &str) -> Value {
        json(&self.run(&format!("reduce -j 2 --json -o ../bundle {options} -- {command}")).success())
    }

    /// As the report offers them.
    pub fn workarounds(&self) -> Vec<String> {
        let (manifest, report) = (self.manifest(), self.read_bundle("REPORT.md"));
        let changes = manifest["workarounds"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["change"].as_str().unwrap().to_owned());
        changes.inspect(|change| assert!(report.contains(change))).collect()
    }

    pub fn verify(&self, toolkit_name: &str) -> Assert {
        self.finish(self.command("verify ../bundle.tar.gz").env("CUDA_HOME", toolkit(toolkit_name)))
    }

    pub fn write_script(&self, relative: &str, body: &str) {
        self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs a line in the project, which must succeed.
    #[track_caller]
    pub fn shell(&self, line: &str) {
        Command::new("sh").args(["-c", line]).current_dir(self.path("")).assert().success();
    }

    /// Puts a folder of the project first on a command's `PATH`.
    pub fn with_programs<'a>(&self, command: &'a mut Command, folder: &str) -> &'a mut Command {
        command.env("PATH", format!("{}:{}", self.path(folder).display(), std::env::var("PATH").unwrap()))
    }

    /// What the tool of `stage/` prints as it fails.
    pub fn run_stage_command(&self) -> String {
        let words: Vec<String> = serde_json::from_value(self.manifest()["stage_command"].clone()).unwrap();
        let mut command = Command::new(&words[0]);
        let assert = command
            .args(&words[1..])
            .args(["-o", "/dev/null"])
            .current_dir(self.bundle().join("stage"))
            .assert()
            .failure();
        String::from_utf8_lossy(&assert.get_output().stderr).into_owned()
    }

    #[track_caller]
    pub fn assert_names_no_path(&self) {
        for (path, bytes) in files_under(&self.bundle()) {
            let text = String::from_utf8_lossy(&bytes);
            for folder in [self.root.path(), &toolchains(), &fixture("tests")] {
                assert!(
                    !text.contains(folder.to_str().unwrap()),
                    "{} names {}",
                    path.display(),
                    folder.display()
                );
            }
        }
    }

    /// The exit status of the bundle's script.
    pub fn repro(&self, toolkit_name: &str) -> i32 {
        self.repro_with_programs(toolkit_name, "no programs")
    }

    pub fn repro_with_programs(&self, toolkit_name: &str, folder: &str) -> i32 {
        let mut script = Command::new(self.bundle().join("repro.sh"));
        self.with_programs(&mut script, folder);
        script.current_dir("/").env("CUDA_HOME", toolkit(toolkit_name)).env("TMPDIR", self.temporary());
        self.finish(&mut script).get_output().status.code().unwrap()
    }

    /// A real toolkit in which a script stands before one tool, to inject a fault. The script
    /// finds the real tool in `$real`. Returns the path of nvcc.
    pub fn toolkit_with_script(&self, name: &str, tool: &str, script: &str) -> String {
        let (real, home) = (toolkit(name), self.root.path().join("toolkit"));
        fs::create_dir_all(home.join("bin")).unwrap();
        for path in [
            "include",
            "nvvm",
            "bin/nvcc",
            "bin/nvcc.profile",
            "bin/ptxas",
            "bin/cudafe++",
            "bin/fatbinary",
            "bin/crt",
        ] {
            std::os::unix::fs::symlink(real.join(path), home.join(path)).unwrap();
        }
        let stand_in = home.join("bin").join(tool);
        fs::remove_file(&stand_in).unwrap();
        fs::write(
            &stand_in,
            format!("#!/bin/sh\nreal='{}'\n{script}\n", real.join("bin").join(tool).display()),
        )
        .unwrap();
        fs::set_permissions(&stand_in, fs::Permissions::from_mode(0o755)).unwrap();
        home.join("bin/nvcc").display().to_string()
    }
}

pub fn json(assert: &Assert) -> Value {
    serde_json::from_slice(&assert.get_output().stdout).unwrap()
}

#[track_caller]
pub fn assert_says(assert: &Assert, expected: &[&str]) {
    let stderr = String::from_utf8_lossy(&assert.get_output().stderr);
    for text in expected {
        assert!(stderr.contains(text), "no {text:?} in:\n{stderr}");
    }
}
