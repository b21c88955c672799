//! What a phase works with, and the ways in which it can stop.
//!
//! A phase cannot reach the settings, the checkpoint or the output folder. It reports each gain, and
//! `run` decides what to save.

use std::cell::RefCell;

use rayon::ThreadPool;

use crate::case::TestCase;
use crate::diagnose::Diagnosis;
use crate::oracle::Oracles;
use crate::process::Cancel;
use crate::remote::Fleet;
use crate::search::Statistics;
use crate::session::Session;

pub struct Context<'a> {
    pub session: &'a Session<'a>,
    pub diagnosis: &'a Diagnosis,
    pub oracles: &'a Oracles<'a>,
    /// The threads of this machine.
    pub workers: &'a ThreadPool,
    /// The workers on other machines.
    pub fleet: &'a Fleet,
    /// This is set by the time limit and by an interrupt. A phase then returns the best case that it has.
    pub cancel: Cancel,
    /// This is called with each case from which a stopped run should go on.
    pub on_gain: &'a dyn Fn(&TestCase),
    pub statistics: RefCell<Statistics>,
}

pub enum Stopped {
    /// The case does not show the failure. Another approach to the same source still may.
    NotReproduced {
        /// What happened instead.
        seen: String,
    },
    /// Something went wrong that no other approach would cure.
    Failed(anyhow::Error),
}

impl Stopped {
    pub fn not_reproduced(seen: impl ToString) -> Self {
        Self::NotReproduced { seen: seen.to_string() }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Stopped {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
