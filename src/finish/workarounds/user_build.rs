//! What the search for workarounds needs to know about the user's own build.

use std::time::Duration;

use anyhow::Result;

use crate::bundle::Checked;
use crate::driver::{Change, Command};
use crate::process::Cancel;

pub trait UserBuild: Sync {
    /// The compile whose options the changes are chosen for.
    fn command(&self) -> &Command;

    /// How to spend the builds that the user allows.
    fn allowance(&self, builds: usize, workers: usize) -> Allowance;

    /// Runs the build with the change, in a scratch folder. Returns how far it could be run, or `None` if a step fails.
    fn run_with(&self, change: &Change, cancel: &Cancel) -> Result<Option<Checked>>;
}

pub struct Allowance {
    /// How many changes may be tried on the build.
    pub tries: usize,
    /// How many of them are tried at once.
    pub width: usize,
    /// The search ends once it has this many workarounds.
    pub wanted: usize,
    pub time: Option<Duration>,
    /// Whether changes that do not cure the reproducer are tried too, if no other one helps.
    pub tries_unscreened: bool,
}
