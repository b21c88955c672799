//! The files of `.state`. A released version of them must open in every later release.

use std::cell::{Cell, RefCell};
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Checkpoint, Request, SavedDiagnosis};
use crate::bundle::{Claim, Completion, Folder, Stored};
use crate::problem::Problem;

const FORMAT_VERSION: u32 = 1;
const REQUEST: &str = "request.json";
const DIAGNOSIS: &str = "diagnosis.json";
const CHECKPOINT: &str = "checkpoint.json";

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format_version: u32,
    /// The files of an earlier run in the same folder count for nothing.
    run: String,
    contents: T,
}

pub struct Store {
    pub claim: Claim,
    pub request: Request,
    run: String,
    /// That of a stopped run which this one replaces. It is put back if this one gets nowhere.
    earlier_request: Cell<Option<Vec<u8>>>,
    /// Written with the first checkpoint.
    diagnosis: RefCell<Option<SavedDiagnosis>>,
    has_checkpoint: Cell<bool>,
}

pub enum Opened {
    Finished(Box<Stored>, Folder),
    Stopped(Box<Store>, Option<Box<(SavedDiagnosis, Checkpoint)>>),
}

impl Store {
    pub fn begin(output: &Path, request: Request) -> Result<Self> {
        let claim = Claim::fresh(output)?;
        let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let store = Self::new(claim, request, format!("{started:x}"));
        store.earlier_request.set(store.claim.read_state(REQUEST));
        store.write(REQUEST, &store.request).inspect_err(|_| store.abandon())?;
        Ok(store)
    }

    pub fn open(output: &Path) -> Result<Opened> {
        let nothing = |why: &str| {
            Problem::unusable(
                format!("there is nothing to resume in {}: {why}", output.display()),
                "name the output folder of a run that was stopped, or start one with `offrepro reduce`",
            )
        };
        let path = output.canonicalize().map_err(|error| nothing(&error.to_string()))?;
        let folder = Folder::at(&path)?;
        if !folder.has_state(REQUEST) {
            let is_finished = |it: &Stored| it.manifest.completion != Completion::Partial && path.is_dir();
            let stored = Stored::open(&path)
                .ok()
                .filter(is_finished)
                .ok_or_else(|| nothing("it has no saved state"))?;
            return Ok(Opened::Finished(Box::new(stored), folder));
        }
        let claim = Claim::again(&path)?;
        let Envelope { run, contents, .. } =
            read(&claim, REQUEST)?.ok_or_else(|| nothing("the run has just ended"))?;
        let diagnosis = read(&claim, DIAGNOSIS)?.filter(|it| it.run == run).map(|it| it.contents);
        let checkpoint = read(&claim, CHECKPOINT)?.filter(|it| it.run == run).map(|it| it.contents);
        let (store, progress) = (Self::new(claim, contents, run), diagnosis.zip(checkpoint));
        store.has_checkpoint.set(progress.is_some());
        Ok(Opened::Stopped(Box::new(store), progress.map(Box::new)))
    }

    fn new(claim: Claim, request: Request, run: String) -> Self {
        let (earlier_request, diagnosis, has_checkpoint) = Default::default();
        Self { claim, request, run, earlier_request, diagnosis, has_checkpoint }
    }

    pub fn set_diagnosis(&self, diagnosis: SavedDiagnosis) {
        self.diagnosis.replace(Some(diagnosis));
    }

    pub fn save(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.earlier_request.take();
        self.diagnosis.borrow().iter().try_for_each(|it| self.write(DIAGNOSIS, it))?;
        self.diagnosis.take();
        self.write(CHECKPOINT, checkpoint)?;
        self.has_checkpoint.set(true);
        Ok(())
    }

    pub fn has_checkpoint(&self) -> bool {
        self.has_checkpoint.get()
    }

    /// For a run that has nothing to go on from.
    pub fn abandon(&self) {
        match self.earlier_request.take() {
            Some(earlier) => drop(self.claim.save_state(REQUEST, &earlier)),
            None => self.remove(),
        }
    }

    /// The request goes first: without it, the run counts as finished.
    pub fn remove(&self) {
        self.claim.release(&[REQUEST, DIAGNOSIS, CHECKPOINT]);
    }

    fn write(&self, name: &str, contents: impl Serialize) -> Result<()> {
        let bytes = serde_json::to_vec(&Envelope {
            format_version: FORMAT_VERSION,
            run: self.run.clone(),
            contents,
        })?;
        self.claim
            .save_state(name, &bytes)
            .with_context(|| format!("cannot save the state in {}", self.claim.folder.path.display()))
    }
}

fn read<T: DeserializeOwned>(claim: &Claim, name: &str) -> Result<Option<Envelope<T>>, Problem> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let Some(bytes) = claim.read_state(name) else { return Ok(None) };
    let damaged = |error: serde_json::Error| {
        Problem::unusable(
            format!("the saved state is damaged: {name}: {error}"),
            "start anew with `offrepro reduce`; src/ still has the best result",
        )
    };
    match serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.format_version {
        newer if newer > FORMAT_VERSION => Err(Problem::unusable(
            format!(
                "the saved state has format version {newer}, and this offrepro reads up to {FORMAT_VERSION}"
            ),
            "resume with the offrepro that started the run, or a later one",
        )),
        _ => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
    }
}
