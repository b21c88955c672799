//! Reads and writes the files of `.state`.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::diagnosis::StoredDiagnosis;
use super::fingerprint::Fingerprint;
use super::request::Request;
use super::v2::StoredCase;
use super::{v1, v2};
use crate::bundle::{Claim, Completion, Folder, Stored, Versioned};
use crate::case::TestCase;
use crate::diagnose::Diagnosis;
use crate::oracle::Lessons;
use crate::problem::Problem;
use crate::session::Session;

const FORMAT_VERSION: u32 = 2;
const REQUEST: &str = "request.json";
const DIAGNOSIS: &str = "diagnosis.json";
const CHECKPOINT: &str = "checkpoint.json";
/// Holds `Session::slice`. A run can go on without it.
const SLICE: &str = "slice.json";

/// What each of the files holds.
#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format_version: u32,
    /// Identifies the run. The files that an earlier run left in the same folder are ignored.
    run: String,
    /// What the run had cost when the file was written.
    #[serde(default)]
    cost: Cost,
    contents: T,
}

/// The time and the queries of all legs of a run together. A later cost is the greater one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Cost {
    milliseconds: u64,
    queries: u64,
}

/// The output folder of one run, which no other run may use meanwhile.
pub struct Store {
    pub claim: Claim,
    pub request: Request,
    run: String,
    /// The request of a stopped run that this one replaces. It is put back if this one gets nowhere.
    earlier_request: Cell<Option<Vec<u8>>>,
    /// This waits to be written together with the first checkpoint.
    unsaved_diagnosis: RefCell<Option<StoredDiagnosis>>,
    has_checkpoint: Cell<bool>,
    cost: Cell<Cost>,
    /// The slice seldom changes, so it is not written again with each checkpoint.
    saved_slice: RefCell<Weak<TestCase>>,
}

pub enum Opened {
    Finished(Box<Stored>, Folder),
    /// There is no progress if the run was stopped before its first checkpoint.
    Stopped(Box<Store>, Option<Box<SavedProgress>>),
}

/// How far a stopped run had come.
pub struct SavedProgress {
    diagnosis: StoredDiagnosis,
    checkpoint: v2::Checkpoint,
    cost: Cost,
    slice: Option<StoredCase>,
}

pub struct Restored {
    pub diagnosis: Diagnosis,
    pub case: TestCase,
    pub lessons: Lessons,
}

impl Store {
    /// Claims the folder for a new run, and saves its request.
    pub fn begin(output: &Path, request: Request) -> Result<Self> {
        let claim = Claim::fresh(output)?;
        let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let store = Self::new(claim, request, format!("{started:x}"));
        store.earlier_request.set(store.claim.read_state(REQUEST));
        if let Err(error) = store.write(REQUEST, &store.request) {
            store.abandon();
            return Err(error);
        }
        Ok(store)
    }

    /// Opens the folder of an earlier run.
    pub fn open(output: &Path) -> Result<Opened> {
        let nothing_to_resume = |why: &str| {
            Problem::unusable(
                format!("there is nothing to resume in {}: {why}", output.display()),
                "name the output folder of a run that was stopped, or start one with `offrepro reduce`",
            )
        };
        let path = output.canonicalize().map_err(|error| nothing_to_resume(&error.to_string()))?;
        let folder = Folder::at(&path)?;
        if !folder.has_state(REQUEST) {
            return match Stored::open(&path) {
                Ok(stored) if path.is_dir() && stored.manifest.completion != Completion::Partial => {
                    Ok(Opened::Finished(Box::new(stored), folder))
                }
                _ => Err(nothing_to_resume("it has no saved state").into()),
            };
        }
        let claim = Claim::again(&path)?;
        let file =
            StateFile::read(&claim, REQUEST)?.ok_or_else(|| nothing_to_resume("the run has just ended"))?;
        let request: Envelope<Request> = file.parse()?;
        let progress = read_progress(&claim, &request.run)?;
        let store = Self::new(claim, request.contents, request.run);
        store.has_checkpoint.set(progress.is_some());
        // A run that was killed could not write its last cost into the request.
        let cost_at_checkpoint = progress.as_ref().map(|progress| progress.cost).unwrap_or_default();
        store.cost.set(request.cost.max(cost_at_checkpoint));
        Ok(Opened::Stopped(Box::new(store), progress.map(Box::new)))
    }

    fn new(claim: Claim, request: Request, run: String) -> Self {
        Self {
            claim,
            request,
            run,
            earlier_request: Cell::new(None),
            unsaved_diagnosis: RefCell::new(None),
            has_checkpoint: Cell::new(false),
            cost: Cell::default(),
            saved_slice: RefCell::default(),
        }
    }

    pub fn set_diagnosis(&self, diagnosis: &Diagnosis, toolchain: Fingerprint) {
        self.unsaved_diagnosis.replace(Some(StoredDiagnosis::new(diagnosis, toolchain)));
    }

    pub fn save(&self, case: &TestCase, lessons: &Lessons, session: &Session) -> Result<()> {
        self.earlier_request.set(None);
        self.note_cost(session);
        if let Some(diagnosis) = &*self.unsaved_diagnosis.borrow() {
            self.write(DIAGNOSIS, diagnosis)?;
        }
        self.unsaved_diagnosis.replace(None);
        if let Some(slice) = &*session.slice.borrow()
            && !self.saved_slice.borrow().ptr_eq(&Arc::downgrade(slice))
        {
            self.write(SLICE, StoredCase::new(slice, lessons, &session.origins.borrow()))?;
            self.saved_slice.replace(Arc::downgrade(slice));
        }
        let checkpoint = v2::Checkpoint {
            case: StoredCase::new(case, lessons, &session.origins.borrow()),
            input_tokens: session.input_tokens.borrow().clone(),
        };
        self.write(CHECKPOINT, &checkpoint)?;
        self.has_checkpoint.set(true);
        Ok(())
    }

    /// Has the session count on from the time and the queries of the run's earlier legs.
    pub fn restore_cost(&self, session: &Session) {
        let Cost { milliseconds, queries } = self.cost.get();
        session.count_on_from(Duration::from_millis(milliseconds), queries);
    }

    /// Saves the cost of a run that stops now, and may be resumed.
    pub fn save_cost(&self, session: &Session) {
        self.note_cost(session);
        // The request is the smallest of the files.
        if let Err(error) = self.write(REQUEST, &self.request) {
            tracing::debug!("the cost of this leg is lost: {error:#}");
        }
    }

    pub fn has_checkpoint(&self) -> bool {
        self.has_checkpoint.get()
    }

    /// Undoes `begin`, for a run that has nothing to go on from.
    pub fn abandon(&self) {
        let Some(earlier) = self.earlier_request.take() else { return self.remove() };
        if let Err(error) = self.claim.save_state(REQUEST, &earlier) {
            tracing::warn!("cannot put the earlier request back: {error}");
        }
    }

    /// The request is removed first, because a run without one counts as finished.
    pub fn remove(&self) {
        self.claim.release(&[REQUEST, DIAGNOSIS, CHECKPOINT, SLICE]);
    }

    fn note_cost(&self, session: &Session) {
        let milliseconds = session.elapsed().as_millis() as u64;
        self.cost.set(Cost { milliseconds, queries: session.query_stats.queries() });
    }

    fn write(&self, name: &str, contents: impl Serialize) -> Result<()> {
        let envelope = Envelope {
            format_version: FORMAT_VERSION,
            run: self.run.clone(),
            cost: self.cost.get(),
            contents,
        };
        let saved = self.claim.save_state(name, &serde_json::to_vec(&envelope)?);
        saved.with_context(|| format!("cannot save the state in {}", self.claim.folder.path.display()))
    }
}

impl SavedProgress {
    pub fn toolchain(&self) -> &Fingerprint {
        &self.diagnosis.toolchain
    }

    /// Also gives the session the sizes of the inputs, the lines that their tokens came from, and the slice.
    pub fn restore(self, session: &Session) -> Result<Restored> {
        let temporaries = session.scratch.folder()?;
        let mut diagnosis = self.diagnosis.restore(temporaries).map_err(|error| damaged(DIAGNOSIS, error))?;
        let restored = self.checkpoint.case.restore(&mut session.origins.borrow_mut());
        let (mut case, lessons) = restored.map_err(|error| damaged(CHECKPOINT, error))?;
        if let Some(id) = case.expected.failure_id_mut() {
            id.failure.cause = diagnosis.failure.cause;
        }
        diagnosis.wrong_result = case.wrong_result();
        if let Some(stored) = self.slice {
            let restored = stored.restore(&mut session.origins.borrow_mut());
            let (slice, _) = restored.map_err(|error| damaged(SLICE, error))?;
            session.slice.replace(Some(Arc::new(slice)));
        }
        session.input_tokens.replace(self.checkpoint.input_tokens);
        Ok(Restored { diagnosis, case, lessons })
    }
}

/// Returns `None` unless both files are there, and belong to this run.
fn read_progress(claim: &Claim, run: &str) -> Result<Option<SavedProgress>, Problem> {
    let diagnosis_file = StateFile::read(claim, DIAGNOSIS)?;
    let checkpoint_file = StateFile::read(claim, CHECKPOINT)?;
    let Some((diagnosis_file, checkpoint_file)) = diagnosis_file.zip(checkpoint_file) else {
        return Ok(None);
    };
    let Some(diagnosis) = diagnosis_file.of_run::<StoredDiagnosis>(run)? else { return Ok(None) };
    let diagnosis = diagnosis.contents;
    if checkpoint_file.format_version == 1 {
        let Some(old) = checkpoint_file.of_run::<v1::Checkpoint>(run)? else { return Ok(None) };
        let checkpoint = old.contents.upgraded(&diagnosis).map_err(|error| damaged(CHECKPOINT, error))?;
        return Ok(Some(SavedProgress { diagnosis, checkpoint, cost: old.cost, slice: None }));
    }
    let Some(saved) = checkpoint_file.of_run::<v2::Checkpoint>(run)? else { return Ok(None) };
    let slice = match StateFile::read(claim, SLICE)? {
        Some(file) => file.of_run::<StoredCase>(run)?.map(|envelope| envelope.contents),
        None => None,
    };
    Ok(Some(SavedProgress { diagnosis, checkpoint: saved.contents, cost: saved.cost, slice }))
}

/// A file of a version that this release can read.
struct StateFile {
    name: &'static str,
    bytes: Vec<u8>,
    format_version: u32,
}

impl StateFile {
    fn read(claim: &Claim, name: &'static str) -> Result<Option<Self>, Problem> {
        let Some(bytes) = claim.read_state(name) else { return Ok(None) };
        let versioned: Versioned = serde_json::from_slice(&bytes).map_err(|error| damaged(name, error))?;
        let next = "resume with the offrepro that started the run, or a later one";
        versioned.require_at_most(FORMAT_VERSION, "the saved state", next)?;
        Ok(Some(Self { name, bytes, format_version: versioned.format_version }))
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<Envelope<T>, Problem> {
        serde_json::from_slice(&self.bytes).map_err(|error| damaged(self.name, error))
    }

    fn of_run<T: DeserializeOwned>(&self, run: &str) -> Result<Option<Envelope<T>>, Problem> {
        let envelope = self.parse()?;
        Ok(if envelope.run == run { Some(envelope) } else { None })
    }
}

fn damaged(name: &str, error: impl Display) -> Problem {
    Problem::unusable(
        format!("the saved state is damaged: {name}: {error}"),
        "start anew with `offrepro reduce`; src/ still has the best result",
    )
}
