//! Fetches a CUDA release through the user's own package manager.

use std::path::{Path, PathBuf};

use crate::failure::excerpt;
use crate::pipeline::Session;
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// Written last, so that a fetch that was cut short is made again.
const COMPLETE: &str = ".offrepro-complete";

pub fn cache() -> PathBuf {
    let given = std::env::var_os("XDG_CACHE_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    given.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache")).join("offrepro/toolkits")
}

/// `None` unless it is written like `12.4`.
pub fn major_of(release: &str) -> Option<u32> {
    let (major, minor) = release.split_once('.')?;
    minor.parse::<u32>().and(major.parse()).ok()
}

/// A whole toolkit from conda-forge, which has them from 12.0 on, or else a lone ptxas from PyPI.
pub fn toolkit(release: &str, session: &Session) -> Result<PathBuf, Problem> {
    let major = major_of(release).unwrap_or_default();
    let first_of = |names: &[&str]| names.iter().find_map(|it| which::which(it).ok()).map(text::from_os);
    let (whole, lone) = (cache().join(format!("cuda-{release}")), cache().join(format!("ptxas-{release}")));
    let conda = first_of(&["micromamba", "mamba", "conda"]).filter(|_| major >= 12).map(|program| {
        let packages =
            format!("cuda-version={release} cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-cccl");
        (program, format!("create -q -y --override-channels -c conda-forge {packages} -p"))
    });
    let pip = first_of(&["pip", "pip3"]).map(|it| {
        (it, format!("install -q --no-deps --upgrade nvidia-cuda-nvcc-cu{major}=={release}.* --target"))
    });
    if let Some(done) = [&whole, &lone].into_iter().find(|it| it.join(COMPLETE).exists()) {
        return Ok(done.clone());
    }
    let mut said = "neither micromamba, mamba, conda nor pip is on PATH".to_owned();
    for ((program, arguments), folder) in
        [(conda, whole), (pip, lone)].into_iter().filter_map(|(how, folder)| Some((how?, folder)))
    {
        session.progress.note(&format!("fetching CUDA {release} with {program} into {}", folder.display()));
        let words = [program]
            .into_iter()
            .chain(arguments.split(' ').map(String::from))
            .chain([text::from_os(&folder)]);
        let _ = std::fs::remove_dir_all(&folder);
        let run =
            process::run(&Invocation::new(words, Path::new("/")), &Limits::default()).unwrap_or_default();
        if run.succeeded() && std::fs::write(folder.join(COMPLETE), "").is_ok() {
            return Ok(folder);
        }
        said = excerpt(&run.output);
    }
    Err(Problem::unusable(
        format!("cannot fetch CUDA {release}"),
        "check the release and the network, or name a folder with --toolkit",
    )
    .with("output", said))
}
