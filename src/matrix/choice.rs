//! Turns what the user said of toolchains into the toolchains to try.

use std::path::PathBuf;

use super::toolchain::Toolchain;
use super::{fetch, installed};
use crate::problem::Problem;
use crate::session::Session;

/// The toolchains that the user asked for. If all three lists are empty, those that are installed are meant.
pub struct Choice {
    /// The folders of `--toolkit`.
    pub toolkits: Vec<PathBuf>,
    /// The shell lines of `--setup`.
    pub setups: Vec<String>,
    /// The CUDA releases of `--cuda`, which are fetched.
    pub releases: Vec<String>,
    /// Whether a toolchain that cannot be set up or fetched counts as absent, and not as an error.
    pub is_lenient: bool,
}

impl Choice {
    /// Sets up or fetches each toolchain. The list is never empty.
    pub fn toolchains(&self, session: &Session) -> Result<Vec<Toolchain>, Problem> {
        let mut toolchains: Vec<Toolchain> =
            self.toolkits.iter().map(|folder| Toolchain::at(folder)).collect();
        for line in &self.setups {
            toolchains.push(self.or_absent(line, Toolchain::set_up_by(line))?);
        }
        for release in &self.releases {
            let fetched = fetch::toolkit(release, session).map(|folder| Toolchain::at(&folder));
            toolchains.push(self.or_absent(release, fetched)?);
        }
        if toolchains.is_empty() {
            toolchains = installed::toolchains();
        }
        if toolchains.is_empty() {
            // A bundle may need no toolkit at all.
            toolchains.push(Toolchain::on_path());
        }
        Ok(toolchains)
    }

    fn or_absent(&self, label: &str, toolchain: Result<Toolchain, Problem>) -> Result<Toolchain, Problem> {
        match toolchain {
            Err(problem) if self.is_lenient => Ok(Toolchain::absent(label, &problem)),
            other => other,
        }
    }
}
