//! The user's choices for one reduction.

use std::path::PathBuf;
use std::time::Duration;

use crate::bundle::Format;
use crate::oracle::KeptCandidates;
use crate::remote::Launch;

pub struct Settings {
    pub output: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub launch: Launch,
    /// With `--run`, the words that start a shell on the machine with the GPU. Then no workers are started.
    pub run_launcher: Option<Vec<String>>,
    pub time_limit: Option<Duration>,
    /// This is false for `--no-reduce`, which only makes the sources standalone.
    pub reduces: bool,
    /// How often the user's build may be run to confirm workarounds.
    pub workaround_builds: usize,
    pub anonymizes: bool,
    pub format: Option<Format>,
    pub kept_candidates: Option<KeptCandidates>,
}
