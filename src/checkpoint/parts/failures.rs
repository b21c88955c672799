//! The stored shapes of a failure, and of the way in which it is detected.

use serde::{Deserialize, Serialize};

use super::values::Unreadable;
use crate::{failure, oracle, process};

#[derive(Serialize, Deserialize)]
pub struct Failure {
    tool: String,
    signal: Option<String>,
    exit_code: Option<i32>,
    message: Option<String>,
    site: Option<Site>,
    exceeds: Option<Threshold>,
    pattern: Option<String>,
}

impl From<&failure::Failure> for Failure {
    fn from(failure: &failure::Failure) -> Self {
        Self {
            tool: failure.tool.clone(),
            signal: failure.signal.clone(),
            exit_code: failure.exit_code,
            message: failure.message.clone(),
            site: failure.site.as_ref().map(Into::into),
            exceeds: failure.exceeds.map(Into::into),
            pattern: failure.pattern.clone(),
        }
    }
}

impl From<Failure> for failure::Failure {
    /// The cause points into the catalogue, so it is not stored. It is read from the saved run again.
    fn from(failure: Failure) -> Self {
        Self {
            tool: failure.tool,
            signal: failure.signal,
            exit_code: failure.exit_code,
            message: failure.message,
            site: failure.site.map(Into::into),
            exceeds: failure.exceeds.map(Into::into),
            pattern: failure.pattern,
            cause: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Site {
    StackOverflow,
    Function { module: String, offset: u64 },
}

impl From<&process::Site> for Site {
    fn from(site: &process::Site) -> Self {
        match site.clone() {
            process::Site::StackOverflow => Self::StackOverflow,
            process::Site::Function { module, offset } => Self::Function { module, offset },
        }
    }
}

impl From<Site> for process::Site {
    fn from(site: Site) -> Self {
        match site {
            Site::StackOverflow => Self::StackOverflow,
            Site::Function { module, offset } => Self::Function { module, offset },
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    CpuMilliseconds(u64),
    ResidentBytes(u64),
}

impl From<process::Threshold> for Threshold {
    fn from(threshold: process::Threshold) -> Self {
        match threshold {
            process::Threshold::CpuMilliseconds(time) => Self::CpuMilliseconds(time),
            process::Threshold::ResidentBytes(bytes) => Self::ResidentBytes(bytes),
        }
    }
}

impl From<Threshold> for process::Threshold {
    fn from(threshold: Threshold) -> Self {
        match threshold {
            Threshold::CpuMilliseconds(time) => Self::CpuMilliseconds(time),
            Threshold::ResidentBytes(bytes) => Self::ResidentBytes(bytes),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Detector {
    Catalogue,
    Error(Option<String>),
    Message(String),
    Threshold {
        threshold: Threshold,
        tool: Option<String>,
    },
    /// Version 1 stored this for a test script, which has no failure to detect.
    Success,
    BadInput(String),
}

impl From<&failure::Detector> for Detector {
    fn from(detector: &failure::Detector) -> Self {
        match detector.clone() {
            failure::Detector::Catalogue => Self::Catalogue,
            failure::Detector::Error(message) => Self::Error(message),
            failure::Detector::BadInput(message) => Self::BadInput(message),
            failure::Detector::Message(pattern) => Self::Message(pattern.regex().as_str().to_owned()),
            failure::Detector::Threshold(watchdog) => {
                Self::Threshold { threshold: watchdog.threshold.into(), tool: watchdog.tool }
            }
        }
    }
}

impl TryFrom<Detector> for failure::Detector {
    type Error = Unreadable;

    fn try_from(detector: Detector) -> Result<Self, Unreadable> {
        Ok(match detector {
            Detector::Catalogue | Detector::Success => Self::Catalogue,
            Detector::Error(message) => Self::Error(message),
            Detector::BadInput(message) => Self::BadInput(message),
            Detector::Message(pattern) => {
                Self::Message(failure::Pattern::new(&pattern).map_err(|error| Unreadable(error.to_string()))?)
            }
            Detector::Threshold { threshold, tool } => {
                Self::Threshold(process::Watchdog { threshold: threshold.into(), tool })
            }
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Odds {
    tried: usize,
    shown: usize,
}

impl From<oracle::Odds> for Odds {
    fn from(odds: oracle::Odds) -> Self {
        Self { tried: odds.tried, shown: odds.shown }
    }
}

impl From<Odds> for oracle::Odds {
    fn from(odds: Odds) -> Self {
        Self { tried: odds.tried, shown: odds.shown }
    }
}
