//! The toolchains to try: named, set up by a shell line, fetched, or found.

use std::path::{Path, PathBuf};

use super::fetch;
use crate::driver::Toolkit;
use crate::pipeline::Session;
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// What the user said of toolchains. With nothing said, those that are installed are meant.
pub struct Choice {
    pub toolkits: Vec<PathBuf>,
    pub setups: Vec<String>,
    pub releases: Vec<String>,
    /// Whether one that cannot be set up or fetched counts as absent, and not as an error.
    pub is_lenient: bool,
}

#[derive(Clone, Default)]
pub struct Toolchain {
    /// How the user knows it.
    pub label: String,
    /// May hold only a ptxas, or nothing.
    pub home: Option<PathBuf>,
    /// Whether offrepro found it, and the user did not ask for it.
    pub(super) was_found: bool,
    /// Why it could not be set up or fetched.
    pub(super) trouble: Option<String>,
    environment: Vec<(String, Option<String>)>,
}

impl Choice {
    pub fn toolchains(&self, session: &Session) -> Result<Vec<Toolchain>, Problem> {
        let mut all: Vec<Toolchain> = self.toolkits.iter().map(|it| Toolchain::at(it)).collect();
        let set_up = self.setups.iter().map(|line| (line, Toolchain::after(line)));
        let fetched =
            self.releases.iter().map(|it| (it, fetch::toolkit(it, session).map(|it| Toolchain::at(&it))));
        for (label, toolchain) in set_up.chain(fetched) {
            all.push(match toolchain {
                Err(problem) if self.is_lenient => Toolchain::absent(label, &problem),
                toolchain => toolchain?,
            });
        }
        if all.is_empty() {
            all = installed().iter().map(|it| Toolchain { was_found: true, ..Toolchain::at(it) }).collect();
        }
        // A bundle may need no toolkit at all.
        Ok(if all.is_empty() {
            vec![Toolchain { label: "PATH".to_owned(), ..Toolchain::default() }]
        } else {
            all
        })
    }
}

impl Toolchain {
    pub fn prepare(&self, mut invocation: Invocation) -> Invocation {
        invocation.environment.splice(0..0, self.environment.iter().cloned());
        invocation.environment.push(("CUDA_HOME".to_owned(), self.home.as_ref().map(text::from_os)));
        invocation
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        match self.home.as_ref().filter(|_| Toolkit::holds(program)) {
            Some(home) => Some(home.join("bin").join(program)).filter(|it| it.is_file()),
            None => which::which_in(program, self.prepare(Invocation::default()).variable("PATH"), "/").ok(),
        }
    }

    fn absent(label: &str, problem: &Problem) -> Self {
        Self {
            label: label.to_owned(),
            trouble: Some(problem.summary()),
            environment: vec![("PATH".to_owned(), None)],
            ..Self::default()
        }
    }

    /// The folder of a wheel's ptxas, or that ptxas itself, will do too.
    fn at(given: &Path) -> Self {
        let path = std::path::absolute(given).unwrap_or_default();
        let wheel = Some(path.join("nvidia/cuda_nvcc")).filter(|it| it.is_dir());
        let home = Toolkit::of_tool(&path).map(|it| it.home).or(wheel).unwrap_or(path);
        Self { label: text::from_os(given), home: Some(home), ..Self::default() }
    }

    /// `module` is a function of a login shell.
    fn after(line: &str) -> Result<Self, Problem> {
        let shell = which::which("bash").map_or("/bin/sh".to_owned(), text::from_os);
        let script = format!(
            "path=$PATH; [ ! -r /etc/profile ] || . /etc/profile; PATH=$path; unset CUDA_HOME; {line}\n[ $? = 0 ] && printf '\\0\\0' && env -0"
        );
        let here = std::env::current_dir().unwrap_or_default();
        let run = process::run(&Invocation::new([&shell, "-c", &script], &here), &Limits::brief())
            .unwrap_or_default();
        let Some((_, listed)) = run.output.split_once("\0\0").filter(|_| run.succeeded()) else {
            return Err(Problem::unusable(
                format!("the set-up line fails: {line}"),
                "check it in a new shell",
            )
            .with("output", run.output.trim()));
        };
        let pairs = listed
            .split('\0')
            .filter_map(|it| it.split_once('='))
            .filter(|(name, _)| !matches!(*name, "PWD" | "TMPDIR" | "_"));
        let mut toolchain = Self {
            label: line.to_owned(),
            environment: pairs.map(|(name, value)| (name.into(), Some(value.into()))).collect(),
            ..Self::default()
        };
        let named = toolchain
            .environment
            .iter()
            .find(|it| it.0 == "CUDA_HOME")
            .and_then(|it| it.1.as_deref())
            .map(text::to_path);
        toolchain.home = named
            .or_else(|| Some(Toolkit::of_tool(&toolchain.find("ptxas").or(toolchain.find("nvcc"))?)?.home));
        Ok(toolchain)
    }
}

/// Orders `cuda-12.10` after `cuda-12.9`.
pub fn release_order(toolchain: &str) -> (&str, Vec<u32>) {
    let (family, release) = toolchain.rsplit_once('-').unwrap_or((toolchain, ""));
    (family, release.split(['.', ' ']).filter_map(|it| it.parse().ok()).collect())
}

/// The toolkits that are in use, those beside them, and those in the usual places.
fn installed() -> Vec<PathBuf> {
    let children = |folder: &Path| {
        let mut all: Vec<PathBuf> =
            folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        all.sort();
        all
    };
    let named = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    let on_path = which::which_all("nvcc")
        .into_iter()
        .flatten()
        .filter_map(|it| Toolkit::of_tool(&it))
        .map(|it| it.home);
    let in_use: Vec<PathBuf> = named.chain(on_path).collect();
    let sdk = children("/opt/nvidia/hpc_sdk".as_ref())
        .into_iter()
        .flat_map(|it| children(&it))
        .map(|it| it.join("cuda"));
    let usual =
        ["/usr/local", "/opt", "/opt/cuda"].map(PathBuf::from).into_iter().chain(sdk).chain([fetch::cache()]);
    let around = in_use.iter().filter_map(|it| it.parent().map(Path::to_owned)).chain(usual);
    let mut homes: Vec<PathBuf> = in_use.iter().cloned().chain(around.flat_map(|it| children(&it))).collect();
    homes.retain(|it| Toolchain::at(it).find("ptxas").is_some());
    // Of two with one version the first is used, and a whole toolkit can tell more.
    homes.sort_by_key(|it| !it.join("bin/nvcc").exists());
    homes
}
