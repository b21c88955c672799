//! Gets the text that an approach names, as tokens.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::preprocessed::{self, Preprocessed};
use crate::case::{Compile, FileId, FixedFile, SourceBuild, SourceProgress, SourceText, TextForm};
use crate::context::Stopped;
use crate::diagnose::Diagnosis;
use crate::diagnose::own_sources::{self, OwnSources};
use crate::driver::{Approach, Dialect, TextSource};
use crate::failure::Detector;
use crate::intake::ScriptBuild;
use crate::lang::{Language, Spelling, Unit, Zone, count_tokens, print, tokens};
use crate::process::{self, Limits};
use crate::session::Session;
use crate::text;

/// A translation unit as the failing tool's front end saw it, or as its author wrote it.
pub struct Loaded {
    pub source: SourceText,
    /// The size of the text, by the measure that reports use.
    pub input_tokens: usize,
    /// The compiled Fortran modules whose sources were not found.
    module_files: Vec<FixedFile>,
}

/// `linked` lists the other sources of a link, whose Fortran modules are not pasted in.
pub fn by_approach(
    build: &SourceBuild,
    approach: &Approach,
    linked: &[PathBuf],
    stem: String,
    session: &Session,
) -> Result<Loaded, Stopped> {
    let dialect = build.source.dialect;
    let mut loaded = match &approach.text {
        TextSource::Kept(path, _) => of_preprocessed(preprocessed::read(read(path)?, build, session)?, stem),
        TextSource::Preprocessed(options) => {
            let folder = session.scratch.folder()?;
            let output = folder.path().join("preprocessed");
            let invocation = build.command.preprocessing(&build.source, options, &output);
            let Some(text) = process::capture(&invocation, &output, &Limits::default())? else {
                return Err(Stopped::not_reproduced("-E fails"));
            };
            let text = build.command.driver.tidy_preprocessed(text, &build.command, &approach.recipe);
            let mut preprocessed = preprocessed::read(text, build, session)?;
            if let Some(line) = approach.recipe.driver.prelude_include(&approach.recipe) {
                preprocessed.replace_prelude(&line);
            }
            of_preprocessed(preprocessed, stem)
        }
        TextSource::Sources if build.source.is_preprocessed() => {
            let mut tokens = preprocessed::read(read(&build.path())?, build, session)?.unit.tokens.clone();
            // No driver adds a prelude to such a file, so the reproducer must keep what it needs of one.
            for token in tokens.iter_mut().filter(|token| token.zone == Zone::Prelude) {
                token.zone = Zone::Library;
            }
            let mut loaded = of_own_sources(OwnSources { tokens, ..OwnSources::default() }, dialect, stem);
            loaded.source.is_preprocessed = true;
            loaded
        }
        TextSource::Sources => of_own_sources(own_sources::gather(build, linked, session)?, dialect, stem),
    };
    loaded.source.is_lenient = approach.recipe.is_lenient;
    session.count_input(&loaded.source.stem, loaded.input_tokens);
    Ok(loaded)
}

pub fn for_script(script: &ScriptBuild, stem: String, session: &Session) -> Result<Loaded> {
    let loaded = of_own_sources(own_sources::read_alone(script, session)?, script.source.dialect, stem);
    session.count_input(&loaded.source.stem, loaded.input_tokens);
    Ok(loaded)
}

impl Loaded {
    /// The step that compiles this text in the way that `approach` says.
    pub fn compile(
        &self,
        id: FileId,
        approach: &Approach,
        build: &Arc<SourceBuild>,
        diagnosis: &Diagnosis,
    ) -> Compile {
        let mut recipe = approach.recipe.clone();
        // Only its prelude shows that an unknown driver understands CUDA's keywords.
        if recipe.plain.spelling == Spelling::Expanded
            && self.source.prelude_names.contains(&"threadIdx".into())
        {
            recipe.raw.spelling = Spelling::Written;
            recipe.plain.spelling = Spelling::Written;
        }
        Compile {
            source: id,
            recipe,
            // A message can come from any of the driver's steps, and can depend on any of its options.
            needs_driver: matches!(diagnosis.detector, Detector::Message(_)),
            module_files: self.module_files.clone(),
            origin: Arc::clone(build),
        }
    }
}

pub fn read(path: &Path) -> Result<String> {
    text::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn of_preprocessed(preprocessed: Preprocessed, stem: String) -> Loaded {
    let size_of = |path: &PathBuf| text::read(path).map_or(0, |contents| tokens(&contents).len());
    let own_size: usize = preprocessed.own_files.iter().map(size_of).sum();
    let mut source = untested(preprocessed.unit, stem);
    source.prelude_names = Arc::new(preprocessed.prelude_names);
    source.is_preprocessed = source.unit.language == Language::Cpp;
    if own_size > 0 {
        source.own_size = Some(own_size);
    }
    Loaded { source, input_tokens: preprocessed.input_tokens, module_files: Vec::new() }
}

fn of_own_sources(own: OwnSources, dialect: Dialect, stem: String) -> Loaded {
    Loaded {
        input_tokens: count_tokens(&print(&own.tokens, dialect.spelling()).text),
        source: untested(Unit::new(own.tokens, dialect.language()), stem),
        module_files: own.module_files,
    }
}

fn untested(unit: Unit, stem: String) -> SourceText {
    SourceText {
        stem,
        unit: Arc::new(unit),
        form: TextForm::Raw,
        progress: SourceProgress::Loaded { ptx: None },
        prelude_names: Arc::default(),
        is_preprocessed: false,
        is_lenient: false,
        own_size: None,
        warnings: None,
        definitions: None,
    }
}
