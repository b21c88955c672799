//! Turns a result into a bundle on disk.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::anonymize::options_with_words;
use super::diagnose::Diagnosis;
use super::proving;
use super::reduce::Settings;
use super::session::Session;
use super::setup::Setup;
use super::state::{Best, Checkpoint, Store};
use super::tools::{host_compiler, tools};
use crate::bundle::{self, Bundle, Completion, File, Findings, Host, Manifest, Signs, Sizes, Tool};
use crate::driver::Recipe;
use crate::lang::{Token, count_tokens};
use crate::oracle::FailureId;
use crate::process::{clock, interruption, machine};
use crate::text;

/// A small gain waits this long for its turn on disk, which may be a network's.
const SAVE_INTERVAL: Duration = Duration::from_millis(500);

const UNPINNED: &str = "ptrace was not available, so the place of the fault could not be pinned. \
    The tool, its signal and its message were read from the output, and another bug that shares them \
    cannot be ruled out.";
/// Starts the name of a resumed run's copy of a source, whose lines are not the user's.
pub const COPY_STEM: &str = "offrepro-saved-";

pub struct Packager<'a> {
    store: &'a Store,
    diagnosis: &'a Diagnosis,
    settings: &'a Settings,
    session: &'a Session<'a>,
    /// Asking for versions takes a moment, so it is done once.
    tools: OnceCell<Vec<Tool>>,
    host: Host,
    input_tokens: RefCell<BTreeMap<String, usize>>,
    has_warned: Cell<bool>,
    last_save: Cell<(Instant, usize)>,
}

impl<'a> Packager<'a> {
    pub fn new(
        store: &'a Store,
        diagnosis: &'a Diagnosis,
        settings: &'a Settings,
        session: &'a Session,
        resumed: Option<&Checkpoint>,
    ) -> Self {
        let host = Host {
            os: machine::operating_system(),
            cpu: machine::processor_model(),
            stack_limit_kib: machine::stack_limit(),
            compiler: host_compiler(diagnosis),
        };
        let last_save = Cell::new((Instant::now(), usize::MAX));
        Self {
            store,
            has_warned: Cell::new(false),
            diagnosis,
            settings,
            session,
            tools: OnceCell::new(),
            host,
            input_tokens: RefCell::new(resumed.map(|it| it.input_tokens.clone()).unwrap_or_default()),
            last_save,
        }
    }

    /// A source is as large as its largest view.
    pub fn count_input(&self, stem: &str, tokens: usize) {
        self.input_tokens
            .borrow_mut()
            .entry(stem.to_owned())
            .and_modify(|it| *it = tokens.max(*it))
            .or_insert(tokens);
    }

    /// `is_raw` asks for the text as the search has it, and not as a person would write it.
    pub fn of_unit(&self, tokens: &[Token], setup: &Setup, is_raw: bool, completion: Completion) -> Bundle {
        let recipe = &setup.recipe;
        let (form, source) = (if is_raw { &recipe.raw } else { &recipe.plain }, setup.file(tokens, is_raw));
        let is_used = |name: &str| tokens.iter().any(|token| name.strip_suffix(".mod") == Some(&token.text));
        let companions = setup.companions.iter().filter(|it| is_used(&it.name));
        let companions = companions
            .map(|it| File { name: it.name.clone(), text: text::decode(&it.contents).into_owned() });
        let (commands, passes_with) = (
            vec![recipe.command(form, &[&source.name])],
            setup.control.as_ref().filter(|_| !self.settings.anonymizes).map(|it| it.described(&source.name)),
        );
        let mut bundle = self.of_files(vec![source], commands, &[recipe], &setup.pinned, completion);
        bundle.sources.extend(companions);
        bundle.manifest.findings.origins = self.origins(tokens);
        bundle.manifest.is_raw = is_raw && (recipe.raw != recipe.plain || !setup.preamble.is_empty());
        bundle.manifest.passes_with = passes_with;
        bundle
    }

    /// The last of `recipes` is that of the command which fails.
    pub fn of_files(
        &self,
        sources: Vec<File>,
        commands: Vec<Vec<String>>,
        recipes: &[&Recipe],
        pinned: &FailureId,
        completion: Completion,
    ) -> Bundle {
        let failure = pinned.stable_failure();
        let Diagnosis { command, signature, run, .. } = self.diagnosis;
        let last = recipes[recipes.len() - 1];
        let tokens =
            sources.iter().filter(|file| !file.is_binary()).map(|file| count_tokens(&file.text)).sum();
        let manifest = Manifest {
            format_version: bundle::FORMAT_VERSION,
            offrepro_version: env!("CARGO_PKG_VERSION").to_owned(),
            signature: signature.name.clone(),
            signs: Signs::of(&failure, run, &last.program_name()),
            failure,
            completion,
            is_raw: false,
            proved: false,
            commands,
            stage_command: None,
            passes_with: None,
            tools: self.tools.get_or_init(|| tools(self.diagnosis, recipes)).clone(),
            host: self.host.clone(),
            sizes: Sizes { input_tokens: self.input_tokens.borrow().values().sum(), tokens },
            seconds: self.seconds(),
            queries: self.session.ledger.queries(),
            findings: Findings {
                modules: if self.settings.anonymizes { Vec::new() } else { machine::loaded_modules() },
                report_format: self.settings.format,
                runs: Some(pinned.odds()).filter(|it| it.tried > 0),
                unpinned: (!run.is_traced && !command.is_script()).then(|| UNPINNED.to_owned()),
                ..Findings::default()
            },
            files: Default::default(),
        };
        let script = command.is_script().then(|| text::read(&command.program).unwrap_or_default());
        let test_script = script.map(|text| File { name: "test".to_owned(), text });
        Bundle { manifest, sources, test_script, stage: None }
    }

    pub fn origins<'t>(&self, tokens: impl IntoIterator<Item = &'t Token>) -> Vec<String> {
        let mut described = self.session.origins.borrow().described(tokens);
        described.retain(|it| !self.settings.anonymizes && !it.starts_with(COPY_STEM));
        described
    }

    /// The run goes on if that fails: the disk may have room again, and else the last write will say why.
    pub fn checkpoint(&self, best: Result<Best>) {
        let input_tokens = self.input_tokens.borrow().clone();
        let save = |best| {
            let checkpoint = Checkpoint { best, input_tokens };
            self.store.save(&checkpoint).map(|()| checkpoint.best.size())
        };
        match best.and_then(save) {
            Ok(size) => self.session.progress.saved(size),
            Err(error) if !self.has_warned.replace(true) => self.session.progress.note(&format!("{error:#}")),
            Err(_) => {}
        }
    }

    /// Keeps a bundle of the best result so far on disk, unless that must be anonymized first.
    pub fn save_progress(&self, size: usize, bundle: impl FnOnce(&Self) -> Bundle) {
        let (when, saved_size) = self.last_save.get();
        let is_due = (when.elapsed() > SAVE_INTERVAL && size != saved_size)
            || size < saved_size / 10 * 9
            || size > saved_size;
        if is_due && !self.settings.anonymizes {
            let _ = self.store.claim.write(&bundle(self).files());
            self.last_save.set((Instant::now(), size));
        }
    }

    /// A resumed run leaves the bundle that is there, which may be polished, until it has a gain.
    pub fn note_saved(&self, size: usize) {
        self.last_save.set((Instant::now(), size));
    }

    /// `kept` is what `--anonymize` had to leave.
    pub fn prove(&self, bundle: &mut Bundle, recipes: &[&Recipe], kept: Option<Vec<String>>) -> Result<()> {
        let options = options_with_words(&bundle.manifest.commands);
        let binaries =
            bundle.sources.iter().filter(|it| it.is_binary()).map(|it| format!("all of src/{}", it.name));
        bundle.manifest.findings.not_anonymized =
            kept.map(|kept| kept.into_iter().chain(options).chain(binaries).collect());
        // The example is from the user's build, and the pattern says all that counts.
        bundle
            .manifest
            .failure
            .message
            .take_if(|_| self.settings.anonymizes && self.diagnosis.failure.pattern.is_some());
        if interruption().is_some() { Ok(()) } else { proving::prove(bundle, recipes, &self.session.scratch) }
    }

    pub fn deliver(&self, bundle: &mut Bundle) -> Result<()> {
        (bundle.manifest.seconds, bundle.manifest.queries) = (self.seconds(), self.session.ledger.queries());
        let files = bundle.files();
        let claim = &self.store.claim;
        let written = claim.write(&files).and_then(|()| claim.folder.write_tarball(&files));
        written.with_context(|| format!("cannot write the bundle {}", claim.folder.path.display()))
    }

    fn seconds(&self) -> f64 {
        clock::since(self.session.start).as_millis() as f64 / 1e3
    }
}
