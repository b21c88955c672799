//! Keeps the checkpoint and the bundle on disk up to date.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::bundle::{Bundle, Completion};
use crate::case::TestCase;
use crate::checkpoint::Store;
use crate::finish::Packager;
use crate::oracle::FailureHistory;
use crate::session::Session;

/// The disk may be a network's, so a small gain reaches the bundle only after this long.
const WRITE_INTERVAL: Duration = Duration::from_millis(500);

pub struct Recorder<'a> {
    store: &'a Store,
    packager: &'a Packager<'a>,
    history: &'a FailureHistory,
    session: &'a Session<'a>,
    last_gain: RefCell<Option<TestCase>>,
    /// When the bundle on disk was written, and the size of its case.
    written_at: Cell<Instant>,
    written_size: Cell<usize>,
    first_link_size: OnceCell<usize>,
    has_warned: Cell<bool>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        store: &'a Store,
        packager: &'a Packager,
        history: &'a FailureHistory,
        session: &'a Session,
    ) -> Self {
        Self {
            store,
            packager,
            history,
            session,
            last_gain: RefCell::new(None),
            written_at: Cell::new(Instant::now()),
            written_size: Cell::new(usize::MAX),
            first_link_size: OnceCell::new(),
            has_warned: Cell::new(false),
        }
    }

    /// Saves a checkpoint, and then a bundle if the case has been seen to fail.
    ///
    /// The run goes on if that fails. The disk may have room again later, and if not, the last write says why.
    pub fn save(&self, case: &TestCase) {
        self.session.follow_edits(case);
        if case.is_tested() && case.sources().any(|(_, source)| source.exceeds_own_size()) {
            // The user's files with their macros are smaller, and have been saved in its place.
            return;
        }
        match self.store.save(case, &self.history.snapshot(), self.session) {
            Ok(()) => self.session.progress.saved(case.size()),
            Err(error) => self.warn_once(&error),
        }
        if !case.is_tested() || self.is_larger_than_first_link(case) {
            return;
        }
        self.session.progress.size(case.size());
        self.last_gain.replace(Some(case.clone()));
        // A bundle that is to be anonymized must not reach the disk before that is done.
        if self.is_bundle_due(case.size()) && !self.packager.options.anonymizes {
            let files = self.packager.bundle(case, Completion::Partial).files();
            if let Err(error) = self.store.claim.write(&files) {
                tracing::warn!("cannot write the bundle so far: {error}");
            }
            self.note_on_disk(case);
        }
    }

    /// Notes that the folder holds a bundle of this case. A resumed run leaves that one, which may be
    /// polished, until it has a gain.
    pub fn note_on_disk(&self, case: &TestCase) {
        if case.is_tested() {
            self.written_at.set(Instant::now());
            self.written_size.set(case.size());
        }
    }

    /// The last case that was saved and has been seen to fail.
    pub fn last_gain(&self) -> Option<TestCase> {
        self.last_gain.borrow().clone()
    }

    pub fn folder_name(&self) -> String {
        self.store.claim.folder.name()
    }

    /// Writes a finished bundle, and its tarball.
    pub fn deliver(&self, bundle: &mut Bundle) -> Result<()> {
        self.packager.record_cost(&mut bundle.manifest);
        let files = bundle.files();
        let claim = &self.store.claim;
        let written =
            claim.write(&bundle.with_patch(&files)).and_then(|()| claim.folder.write_tarball(&files));
        written.with_context(|| format!("cannot write the bundle {}", claim.folder.path.display()))
    }

    /// A link starts from sources that are standalone as the user wrote them. While one of those is reduced
    /// from its preprocessed text, the earlier bundle is the better result.
    fn is_larger_than_first_link(&self, case: &TestCase) -> bool {
        case.link().is_some() && case.size() > *self.first_link_size.get_or_init(|| case.size())
    }

    fn is_bundle_due(&self, size: usize) -> bool {
        let written_size = self.written_size.get();
        let has_waited = self.written_at.get().elapsed() > WRITE_INTERVAL;
        let is_large_gain = size < written_size / 10 * 9;
        // A larger case means that the one on disk was rolled back, or that another approach has begun.
        (has_waited && size != written_size) || is_large_gain || size > written_size
    }

    fn warn_once(&self, error: &anyhow::Error) {
        if !self.has_warned.replace(true) {
            self.session.progress.note(&format!("{error:#}"));
        }
    }
}
