//! One toolchain: a CUDA toolkit, an environment, or both.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::driver::{Library, Toolkit, version_of};
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// These belong to the shell that ran a set-up line, and say nothing about the toolchain.
const VARIABLES_OF_THE_SHELL: [&str; 3] = ["PWD", "TMPDIR", "_"];

#[derive(Default)]
pub struct Toolchain {
    /// The folder, shell line or release by which the user knows it.
    pub label: String,
    /// The CUDA toolkit. The folder may hold only a ptxas, or nothing.
    pub home: Option<PathBuf>,
    /// Whether offrepro found it by itself, and the user did not ask for it.
    pub(super) was_discovered: bool,
    /// Why it could not be set up or fetched.
    pub(super) trouble: Option<String>,
    /// The variables to set. `None` unsets one.
    environment: Vec<(String, Option<String>)>,
    /// The versions of the programs that have been asked, so that a corpus asks each only once.
    versions: Mutex<BTreeMap<PathBuf, Option<String>>>,
}

impl Toolchain {
    /// The toolkit in a folder. The folder into which pip installed a ptxas, or a tool itself, will do too.
    pub(super) fn at(given: &Path) -> Self {
        let path = std::path::absolute(given).unwrap_or_default();
        let wheel = path.join("nvidia/cuda_nvcc");
        let home = match Toolkit::of_tool(&path) {
            Some(toolkit) => toolkit.home,
            None if wheel.is_dir() => wheel,
            None => path,
        };
        Self { label: text::from_os(given), home: Some(with_tools(home)), ..Self::default() }
    }

    pub(super) fn discovered_at(folder: &Path) -> Self {
        Self { was_discovered: true, ..Self::at(folder) }
    }

    /// Whatever compilers are on `PATH`, with no toolkit.
    pub(super) fn on_path() -> Self {
        Self { label: "PATH".to_owned(), ..Self::default() }
    }

    /// Stands for a toolchain that could not be set up or fetched. It has no `PATH`, so it finds no program.
    pub(super) fn absent(label: &str, problem: &Problem) -> Self {
        Self {
            label: label.to_owned(),
            trouble: Some(problem.summary()),
            environment: vec![("PATH".to_owned(), None)],
            ..Self::default()
        }
    }

    /// The toolchain that a shell line selects, such as `module load cuda/12.4`.
    pub(super) fn set_up_by(line: &str) -> Result<Self, Problem> {
        let variables = variables_after(line)?;
        let named_home = variables.get("CUDA_HOME").map(|home| text::to_path(home));
        let environment = variables.into_iter().map(|(name, value)| (name, Some(value))).collect();
        let mut toolchain = Self { label: line.to_owned(), environment, ..Self::default() };
        toolchain.home = named_home.or_else(|| toolchain.home_on_path()).map(with_tools);
        Ok(toolchain)
    }

    /// Makes the invocation run in this toolchain's environment. The invocation's own variables win.
    pub fn prepare(&self, mut invocation: Invocation) -> Invocation {
        let mut environment = self.environment.clone();
        environment.append(&mut invocation.environment);
        environment.push(("CUDA_HOME".to_owned(), self.home.as_ref().map(text::from_os)));
        Invocation { environment, ..invocation }
    }

    /// Looks for a program as `repro.sh` does: CUDA's tools only in the toolkit, if there is one, and others on `PATH`.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        if let Some(library) = Library::of_file(program) {
            return library.find_in(self.home.as_ref()?);
        }
        if let Some(home) = &self.home
            && Toolkit::holds(program)
        {
            return Some(home.join("bin").join(program)).filter(|path| path.is_file());
        }
        let search_path = self.prepare(Invocation::default()).variable("PATH");
        which::which_in(program, search_path, "/").ok()
    }

    /// The version of one of its programs.
    pub(super) fn version_of(&self, program: &Path) -> Option<String> {
        let mut versions = self.versions.lock().expect("asking for a version does not panic");
        versions.entry(program.to_owned()).or_insert_with(|| version_of(program)).clone()
    }

    /// Whether the toolkit is a ptxas with no nvcc, as pip installs it.
    pub(super) fn has_only_ptxas(&self) -> bool {
        self.home.is_some() && self.find("ptxas").is_some() && self.find("nvcc").is_none()
    }

    fn home_on_path(&self) -> Option<PathBuf> {
        let tool = self.find("ptxas").or_else(|| self.find("nvcc"))?;
        Some(Toolkit::of_tool(&tool)?.home)
    }
}

/// The folder that has all of a toolkit's tools. conda puts the headers and a link to nvcc into
/// `PREFIX/targets/PLATFORM`, which is therefore often named as the toolkit, but has the tools only in `PREFIX/bin`.
fn with_tools(home: PathBuf) -> PathBuf {
    let has_ptxas = |folder: &Path| folder.join("bin/ptxas").is_file();
    let targets = home.parent().filter(|parent| parent.ends_with("targets"));
    match targets.and_then(Path::parent) {
        Some(prefix) if has_ptxas(prefix) && !has_ptxas(&home) => prefix.to_owned(),
        _ => home,
    }
}

/// Runs a shell line, and gives the environment that it leaves.
fn variables_after(line: &str) -> Result<BTreeMap<String, String>, Problem> {
    let shell = which::which("bash").map_or("/bin/sh".to_owned(), text::from_os);
    // `module` is a shell function that /etc/profile defines. That file may also reset PATH, so PATH is put back.
    let profile = "path=$PATH; [ ! -r /etc/profile ] || . /etc/profile; PATH=$path; unset CUDA_HOME";
    // Two NUL bytes separate the list of variables from whatever the line itself prints.
    let listing = r"[ $? = 0 ] && printf '\0\0' && env -0";
    let script = format!("{profile}; {line}\n{listing}");
    let here = std::env::current_dir().unwrap_or_default();
    let run =
        process::run(&Invocation::new([&shell, "-c", &script], &here), &Limits::brief()).unwrap_or_default();

    let listed = match run.output.split_once("\0\0") {
        Some((_, listed)) if run.succeeded() => listed,
        _ => {
            let problem =
                Problem::unusable(format!("the set-up line fails: {line}"), "check it in a new shell");
            return Err(problem.with("output", run.output.trim()));
        }
    };
    let mut variables = BTreeMap::new();
    for (name, value) in listed.split('\0').filter_map(|assignment| assignment.split_once('=')) {
        if !VARIABLES_OF_THE_SHELL.contains(&name) {
            variables.insert(name.to_owned(), value.to_owned());
        }
    }
    Ok(variables)
}
