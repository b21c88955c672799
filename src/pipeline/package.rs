//! Turns a result into a bundle on disk.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::diagnose::Diagnosis;
use super::isolate::Setup;
use super::session::Session;
use crate::bundle::{self, Bundle, Completion, File, Folder, Host, Manifest, Proof, Sizes, Stored, Tool};
use crate::driver::nvcc::Toolkit;
use crate::lang::{Spelling, Token, count_tokens, print};
use crate::process::machine;
use crate::text;

/// A small gain waits this long for its turn on disk, which may be a network's.
const SAVE_INTERVAL: Duration = Duration::from_millis(500);

pub struct Packager<'a> {
    pub folder: &'a Folder,
    session: &'a Session<'a>,
    signature: String,
    tools: Vec<Tool>,
    host: Host,
    input_tokens: usize,
    last_save: Cell<(Instant, usize)>,
}

impl<'a> Packager<'a> {
    pub fn new(folder: &'a Folder, diagnosis: &Diagnosis, input_tokens: usize, session: &'a Session) -> Self {
        let host = Host {
            os: machine::operating_system(),
            cpu: machine::processor_model(),
            stack_limit_kib: machine::stack_limit(),
        };
        let (signature, last_save) =
            (diagnosis.signature.name.clone(), Cell::new((Instant::now(), usize::MAX)));
        Self { folder, session, signature, tools: tools(diagnosis), host, input_tokens, last_save }
    }

    pub fn bundle(
        &self,
        tokens: &[Token],
        spelling: Spelling,
        setup: &Setup,
        completion: Completion,
    ) -> Bundle {
        let (suffix, preamble) =
            if spelling == Spelling::Written { ("cu", "") } else { ("cup", setup.preamble) };
        let source = File {
            name: format!("{}.{suffix}", setup.stem),
            text: [preamble, &print(tokens, spelling).text].concat(),
        };
        let manifest = Manifest {
            format_version: bundle::FORMAT_VERSION,
            offrepro_version: env!("CARGO_PKG_VERSION").to_owned(),
            signature: self.signature.clone(),
            failure: setup.pinned.stable_failure(),
            completion,
            proved: false,
            commands: vec![[vec!["nvcc".to_owned()], setup.recipe.arguments(&source.name)].concat()],
            stage_command: None,
            tools: self.tools.clone(),
            host: self.host.clone(),
            sizes: Sizes { input_tokens: self.input_tokens, tokens: count_tokens(&source.text) },
            seconds: self.seconds(),
            queries: self.session.ledger.queries(),
            files: Default::default(),
        };
        Bundle { manifest, source, stage: None }
    }

    /// Keeps the best result so far on disk. If that fails, the last write will say why.
    pub fn save_progress(&self, tokens: &[Token], spelling: Spelling, setup: &Setup) {
        let (when, size) = self.last_save.get();
        if when.elapsed() > SAVE_INTERVAL || tokens.len() < size / 10 * 9 {
            let _ = self.folder.write(&self.bundle(tokens, spelling, setup, Completion::Partial).files());
            self.last_save.set((Instant::now(), tokens.len()));
        }
    }

    pub fn prove(&self, bundle: &mut Bundle, setup: &Setup) -> Result<Proof> {
        let stored = Stored { manifest: bundle.manifest.clone(), files: bundle.files() };
        let proof = bundle::prove(
            &stored,
            &setup.recipe.toolkit,
            |it| setup.recipe.in_environment(it),
            &self.session.scratch,
        )?;
        bundle.manifest.proved = matches!(proof, Proof::Reproduced);
        Ok(proof)
    }

    pub fn deliver(&self, bundle: &mut Bundle) -> Result<()> {
        (bundle.manifest.seconds, bundle.manifest.queries) = (self.seconds(), self.session.ledger.queries());
        let files = bundle.files();
        let written = self.folder.write(&files).and_then(|()| self.folder.write_tarball(&files));
        written.with_context(|| format!("cannot write the bundle {}", self.folder.path.display()))
    }

    fn seconds(&self) -> f64 {
        self.session.start.elapsed().as_millis() as f64 / 1e3
    }
}

/// The driver and the failing tool, with no path of this machine.
fn tools(diagnosis: &Diagnosis) -> Vec<Tool> {
    let toolkit = &diagnosis.command.toolkit;
    let driver =
        Tool { name: "nvcc".to_owned(), path: "$CUDA_HOME/bin/nvcc".to_owned(), version: toolkit.version() };
    let name = diagnosis.failure.tool.clone();
    let folder = if text::from_os(&diagnosis.executable).contains("nvvm/bin/") { "nvvm/bin" } else { "bin" };
    // Only ptxas can be asked; the front ends come with the driver.
    let version = (name == "ptxas")
        .then(|| Toolkit::version_of(&diagnosis.executable))
        .flatten()
        .or_else(|| driver.version.clone());
    vec![driver, Tool { path: format!("$CUDA_HOME/{folder}/{name}"), name, version }]
}
