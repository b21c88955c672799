//! The oracles for one approach, from the cheapest to the driver as a person would run it.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::control::Control;
use super::diagnose::{Diagnosis, SourceBuild};
use super::link::LinkGuard;
use super::load::Loaded;
use super::observe::script_file_name;
use super::session::Session;
use crate::bundle::File;
use crate::driver::{Approach, FileForm, Recipe, Step, TextSource};
use crate::failure::Detector;
use crate::lang::{Language, Spelling, Token, Unit, print, ptx};
use crate::oracle::{Companion, FailureId, Input, Oracle, Replay, SYSTEM_HEADER_MARKER};
use crate::process::{Cancel, Invocation};
use crate::text;

/// How candidates are tested.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    /// The reproducer's name, without its suffix.
    pub stem: String,
    pub recipe: Recipe,
    pub pinned: FailureId,
    pub preamble: Ustr,
    /// Whether the failure shows only under the driver, and not when its tools are run alone.
    pub needs_driver: bool,
    /// Whether the text has been through the preprocessor, and so may be taken for a system header.
    pub is_preprocessed: bool,
    pub companions: Vec<Companion>,
    pub control: Option<Control>,
    /// For a unit of a link, the steps from its product to the failure.
    pub then: Vec<Step>,
    /// The other inputs of that link.
    pub linked: Vec<Companion>,
    pub guard: Option<LinkGuard>,
}

/// A name that is safe in a shell, as nvcc passes file names through one.
pub fn stem_of(source: &Path) -> String {
    let stem = text::from_os(source.file_stem().unwrap_or_default());
    let safe = stem.replace(|it: char| !it.is_ascii_alphanumeric() && !matches!(it, '_' | '-' | '.'), "_");
    match safe.trim_start_matches(['-', '.']) {
        "" => "unit".to_owned(),
        safe => safe.chars().take(100).collect(),
    }
}

impl Setup {
    pub fn new(approach: &Approach, loaded: &Loaded, subject: SourceBuild) -> Self {
        let SourceBuild { command, source, diagnosis } = subject;
        let Diagnosis { detector, process, .. } = diagnosis;
        let mut recipe = approach.recipe.clone();
        // Only the prelude tells whether an unknown driver has CUDA's words.
        if recipe.plain.spelling == Spelling::Expanded && loaded.reserved.contains(&"threadIdx".into()) {
            (recipe.raw.spelling, recipe.plain.spelling) = (Spelling::Written, Spelling::Written);
        }
        let is_relocatable = Step::new(Invocation::new(&process.words, Path::new(""))).is_relocatable();
        let undefined = loaded.ptx.as_deref().filter(|_| !is_relocatable).map(ptx::undefined_functions);
        let pinned = FailureId {
            undefined: undefined.map(|names| names.into_iter().map(String::from).collect()),
            original: approach.original.clone().map(|it| {
                Invocation { directory: command.directory.clone(), ..it }
                    .with_variable("TMPDIR", diagnosis.temporaries.path())
            }),
            ..diagnosis.pinned()
        };
        let stem = match command.is_script() {
            true => text::from_os(text::to_path(&script_file_name(command, source)).with_extension("")),
            false => stem_of(&subject.path()),
        };
        Self {
            stem,
            preamble: if recipe.is_lenient { SYSTEM_HEADER_MARKER } else { "" }.into(),
            recipe,
            pinned,
            // A message can come from any step, and from the options of a shortcut too.
            needs_driver: matches!(detector, Detector::Message(_)),
            is_preprocessed: (approach.text != TextSource::Sources || source.is_preprocessed())
                && loaded.unit.language == Language::Cpp,
            companions: loaded.companions.clone(),
            control: diagnosis.control.clone(),
            then: Vec::new(),
            linked: Vec::new(),
            guard: None,
        }
    }

    /// `is_raw` asks for the text as the search has it, and not as a person would write it.
    pub fn file(&self, tokens: &[Token], is_raw: bool) -> File {
        let (form, preamble) =
            if is_raw { (&self.recipe.raw, self.preamble.as_str()) } else { (&self.recipe.plain, "") };
        File { name: self.file_name(form), text: [preamble, &print(tokens, form.spelling).text].concat() }
    }

    fn file_name(&self, form: &FileForm) -> String {
        if form.suffix.is_empty() { self.stem.clone() } else { format!("{}.{}", self.stem, form.suffix) }
    }

    /// Replays only the tools between the text and the failure.
    pub fn fast<'a>(&self, session: &'a Session) -> Result<Replay<'a>> {
        let (recipe, mut oracle) = (&self.recipe, self.raw(session));
        let file = &oracle.input.file;
        let steps = recipe.driver.fast_steps(recipe, &recipe.raw, file, session.scratch.folder()?.path());
        let steps = steps.map_or_else(|_| oracle.steps.clone(), |steps| [steps, self.then.clone()].concat());
        oracle.probing = recipe.driver.probing(recipe, file, &steps).filter(|_| self.is_preprocessed);
        if !self.needs_driver {
            oracle.steps = steps;
        }
        Ok(oracle)
    }

    /// Has a second front end check each candidate, if the driver has one and that accepts `sample`.
    pub fn fast_and_checked<'a>(
        &self,
        sample: &[Token],
        session: &'a Session,
        cancel: &Cancel,
    ) -> Result<Replay<'a>> {
        let (mut checked, folder) = (self.fast(session)?, session.scratch.folder()?);
        let second = self.recipe.driver.second_front_end(&self.recipe, &checked.input.file, folder.path());
        checked.second_front_end = second.filter(|_| !self.pinned.detector.reads_diagnostics());
        match checked.second_front_end.is_none() || checked.test(sample, cancel).is_same_failure() {
            true => Ok(checked),
            false => self.fast(session),
        }
    }

    /// Runs the driver on the text with its part of the prelude.
    pub fn raw<'a>(&self, session: &'a Session) -> Replay<'a> {
        self.with_driver(&self.recipe.raw, self.preamble, session)
    }

    /// Runs the driver on what a person would write.
    pub fn plain<'a>(&self, session: &'a Session) -> Replay<'a> {
        self.with_driver(&self.recipe.plain, Ustr::default(), session)
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        (self.preamble, self.needs_driver, &self.pinned.failure)
            != (other.preamble, other.needs_driver, &other.pinned.failure)
    }

    /// Steps down to slower ways of testing until the whole unit shows the failure.
    /// The error says what was seen instead.
    pub fn calibrated(
        &self,
        unit: &Unit,
        session: &Session,
        cancel: &Cancel,
    ) -> Result<Result<Self, String>> {
        let text = print(&unit.tokens, self.recipe.raw.spelling).text;
        let lenient = Self {
            preamble: if self.is_preprocessed { SYSTEM_HEADER_MARKER } else { "" }.into(),
            ..self.clone()
        };
        let mut ladder = vec![self.clone(), lenient.clone(), Self { needs_driver: true, ..lenient }];
        ladder.dedup_by(|slower, faster| !slower.differs_from(faster));
        let mut last_seen = "a clean build".to_owned();
        for mut setup in ladder {
            let oracle = setup.fast(session)?;
            if let Detector::Success = setup.pinned.detector {
                return Ok(oracle
                    .test(&unit.tokens, cancel)
                    .is_same_failure()
                    .then_some(setup)
                    .ok_or("the script fails".to_owned()));
            }
            let seen = oracle.observe(&text, cancel)?.map(|(failure, _)| failure);
            let Some(seen) = seen.filter(|_| !cancel.is_set()) else {
                if cancel.is_set() {
                    return Ok(Ok(setup));
                }
                continue;
            };
            let pinned = &mut setup.pinned.failure;
            if !pinned.without_site().recurs_as(&seen) {
                last_seen = seen.to_string();
                continue;
            }
            if !pinned.recurs_as(&seen) {
                session.progress.note("the fault site moves from run to run, so it is not pinned");
                *pinned = pinned.without_site();
            }
            let is_refused = oracle
                .control
                .is_some_and(|it| !it.test(&unit.tokens, cancel).is_same_failure() && !cancel.is_set());
            return Ok(if is_refused {
                Err("the command of --passes-with fails".to_owned())
            } else {
                Ok(setup)
            });
        }
        Ok(Err(last_seen))
    }

    fn with_driver<'a>(&self, form: &FileForm, preamble: Ustr, session: &'a Session) -> Replay<'a> {
        let file = self.file_name(form);
        let steps = [vec![self.recipe.step(form, &[&file])], self.then.clone()].concat();
        let input = Input {
            file,
            spelling: form.spelling,
            preamble,
            companions: [&self.companions[..], &self.linked].concat(),
        };
        let mut oracle = Replay::new(input, steps, self.pinned.clone(), &session.scratch, &session.ledger);
        oracle.guard =
            self.guard.clone().map(|guard| Arc::new(move |folder: &Path| guard.missing_in(folder)) as _);
        oracle.control =
            self.control.as_ref().map(|it| Box::new(it.oracle(self.recipe.plain.spelling, session)));
        oracle
    }
}
