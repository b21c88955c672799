//! Fetches a CUDA release into a cache, through the user's own package manager.

use std::path::{Path, PathBuf};

use crate::failure::excerpt;
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::session::Session;
use crate::text;

/// This file is written last, so that a fetch that was cut short is made again.
const COMPLETE: &str = ".offrepro-complete";
/// conda-forge has whole toolkits from CUDA 12.0 on.
const FIRST_MAJOR_ON_CONDA: u32 = 12;

/// The packages of the compiler libraries. libnvvm comes with nvcc.
const LIBRARIES: &str = "cuda-nvrtc libnvjitlink";

/// One way to fetch a release.
struct Installer {
    program: String,
    /// The arguments, with spaces between them. The last is the option that takes `folder`.
    arguments: String,
    folder: PathBuf,
}

/// The folder of a release: a whole toolkit from conda-forge, or else a lone ptxas from PyPI.
pub fn toolkit(release: &str, session: &Session) -> Result<PathBuf, Problem> {
    for folder in [whole_toolkit_folder(release), lone_ptxas_folder(release)] {
        if folder.join(COMPLETE).exists() {
            return Ok(folder);
        }
    }
    let mut last_output = "neither micromamba, mamba, conda nor pip is on PATH".to_owned();
    for installer in [conda(release), pip(release)].into_iter().flatten() {
        let Installer { program, folder, .. } = &installer;
        session.progress.note(&format!("fetching CUDA {release} with {program} into {}", folder.display()));
        match installer.run() {
            Ok(()) => return Ok(installer.folder),
            Err(output) => last_output = output,
        }
    }
    let next = "check the release and the network, or name a folder with --toolkit";
    Err(Problem::unusable(format!("cannot fetch CUDA {release}"), next).with("output", last_output))
}

/// The folder that holds every fetched release.
pub fn cache() -> PathBuf {
    let root = match std::env::var_os("XDG_CACHE_HOME") {
        Some(given) if !given.is_empty() => PathBuf::from(given),
        _ => std::env::home_dir().unwrap_or_default().join(".cache"),
    };
    root.join("offrepro/toolkits")
}

/// The 12 of `12.4`. `None` unless the release is written like that.
pub fn major_of(release: &str) -> Option<u32> {
    let (major, minor) = release.split_once('.')?;
    minor.parse::<u32>().ok()?;
    major.parse().ok()
}

fn conda(release: &str) -> Option<Installer> {
    if major_of(release)? < FIRST_MAJOR_ON_CONDA {
        return None;
    }
    let packages = format!(
        "cuda-version={release} cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl {LIBRARIES}"
    );
    Some(Installer {
        program: first_on_path(&["micromamba", "mamba", "conda"])?,
        arguments: format!("create -q -y --override-channels -c conda-forge {packages} -p"),
        folder: whole_toolkit_folder(release),
    })
}

fn pip(release: &str) -> Option<Installer> {
    let major = major_of(release)?;
    Some(Installer {
        program: first_on_path(&["pip", "pip3"])?,
        arguments: format!("install -q --no-deps --upgrade nvidia-cuda-nvcc-cu{major}=={release}.* --target"),
        folder: lone_ptxas_folder(release),
    })
}

impl Installer {
    /// The error is the gist of what the program printed.
    fn run(&self) -> Result<(), String> {
        // A fetch that was cut short may have left part of the folder.
        let _ = std::fs::remove_dir_all(&self.folder);
        let mut words = vec![self.program.clone()];
        words.extend(self.arguments.split(' ').map(String::from));
        words.push(text::from_os(&self.folder));
        let run =
            process::run(&Invocation::new(words, Path::new("/")), &Limits::default()).unwrap_or_default();
        if !run.succeeded() {
            return Err(excerpt(&run.output));
        }
        std::fs::write(self.folder.join(COMPLETE), "").map_err(|error| error.to_string())
    }
}

fn whole_toolkit_folder(release: &str) -> PathBuf {
    cache().join(format!("cuda-{release}"))
}

fn lone_ptxas_folder(release: &str) -> PathBuf {
    cache().join(format!("ptxas-{release}"))
}

fn first_on_path(programs: &[&str]) -> Option<String> {
    programs.iter().find_map(|program| which::which(program).ok()).map(text::from_os)
}
