//! The one type that every phase takes and returns.

use super::expectation::{Expectation, StepLimits};
use super::file::{CaseFile, Contents, FileId, SourceProgress, SourceText, TextForm};
use super::step::{BuildStep, Compile, Link, MustPass, TestScript};
use crate::driver::{Change, FileForm, Recipe, poison_option};
use crate::lang::{Spelling, print};

/// Makes a front end as lenient as it is in system headers. Line numbers stay as they were.
const SYSTEM_HEADER_MARKER: &str = "# 1 \"preprocessed\" 3\n";

/// All that is needed to show the failure. A clone is cheap, because it shares the texts.
///
/// | The user gave | Files | Steps | Expectation |
/// |---|---|---|---|
/// | a compile | one source | a compile | fails |
/// | a link | sources and binaries | a compile for each source, and a link | fails |
/// | `--test` | one source | a test script | succeeds |
/// | `--run` | those of a compile or a link | theirs, and a run of the program | differs |
///
/// `--passes-with` adds one more step to a case with one source.
#[derive(Clone)]
pub struct TestCase {
    pub files: Vec<CaseFile>,
    pub steps: Vec<BuildStep>,
    pub expected: Expectation,
    pub limits: StepLimits,
}

/// How a source is written to disk in one of its forms.
pub struct WrittenAs {
    pub name: String,
    pub spelling: Spelling,
    /// The text that stands before the first token.
    pub preamble: &'static str,
}

impl TestCase {
    pub fn sources(&self) -> impl Iterator<Item = (FileId, &SourceText)> {
        self.files.iter().filter_map(|file| match &file.contents {
            Contents::Source(source) => Some((file.id, source)),
            Contents::Binary(_) => None,
        })
    }

    pub fn source_ids(&self) -> Vec<FileId> {
        self.sources().map(|(id, _)| id).collect()
    }

    /// The source of a case that has no link.
    pub fn single_source(&self) -> Option<FileId> {
        if self.link().is_some() {
            return None;
        }
        self.files.first().map(|file| file.id)
    }

    pub fn has_file(&self, id: FileId) -> bool {
        self.files.iter().any(|file| file.id == id)
    }

    /// Panics if the case has no such file.
    pub fn contents(&self, id: FileId) -> &Contents {
        &self.files.iter().find(|file| file.id == id).expect("the file is in the case").contents
    }

    /// Panics unless `id` is one of the case's sources.
    pub fn source(&self, id: FileId) -> &SourceText {
        match self.contents(id) {
            Contents::Source(source) => source,
            Contents::Binary(binary) => panic!("{} is not a source", binary.name),
        }
    }

    /// Panics unless `id` is one of the case's sources.
    pub fn source_mut(&mut self, id: FileId) -> &mut SourceText {
        match self.files.iter_mut().find(|file| file.id == id) {
            Some(CaseFile { contents: Contents::Source(source), .. }) => source,
            _ => panic!("{id:?} is not a source of the case"),
        }
    }

    pub fn compiles(&self) -> impl Iterator<Item = &Compile> {
        self.steps.iter().filter_map(|step| match step {
            BuildStep::Compile(compile) => Some(compile),
            _ => None,
        })
    }

    /// Returns `None` for a binary, and for a source that a test script compiles.
    pub fn compile(&self, source: FileId) -> Option<&Compile> {
        self.compiles().find(|compile| compile.source == source)
    }

    pub fn compile_mut(&mut self, source: FileId) -> Option<&mut Compile> {
        self.steps.iter_mut().find_map(|step| match step {
            BuildStep::Compile(compile) if compile.source == source => Some(compile),
            _ => None,
        })
    }

    pub fn link(&self) -> Option<&Link> {
        self.steps.iter().find_map(|step| match step {
            BuildStep::Link(link) => Some(link),
            _ => None,
        })
    }

    pub fn link_mut(&mut self) -> Option<&mut Link> {
        self.steps.iter_mut().find_map(|step| match step {
            BuildStep::Link(link) => Some(link),
            _ => None,
        })
    }

    pub fn test_script(&self) -> Option<&TestScript> {
        self.steps.iter().find_map(|step| match step {
            BuildStep::Test(script) => Some(script),
            _ => None,
        })
    }

    pub fn must_pass(&self) -> Option<&MustPass> {
        self.steps.iter().find_map(|step| match step {
            BuildStep::MustPass(must_pass) => Some(must_pass),
            _ => None,
        })
    }

    /// The recipes of all compiles, and then that of the link. The last one is the one that fails.
    pub fn recipes(&self) -> Vec<&Recipe> {
        let mut recipes: Vec<&Recipe> = self.compiles().map(|compile| &compile.recipe).collect();
        if let Some(link) = self.link() {
            recipes.push(&link.recipe);
        }
        recipes
    }

    /// Of some sources, the one whose compiler is the likeliest to read all the others too, such as a CUDA
    /// source among those in C++. It is the one with the largest prelude.
    pub fn broadest_of(&self, sources: &[FileId]) -> FileId {
        let prelude_size = |source: &FileId| self.source(*source).prelude_names.len();
        sources.iter().copied().max_by_key(prelude_size).expect("there is a source")
    }

    /// Whether the case has been seen to fail. That is not so right after a source has been loaded.
    pub fn is_tested(&self) -> bool {
        !self.sources().any(|(_, source)| matches!(source.progress, SourceProgress::Loaded { .. }))
    }

    /// The number of tokens that the reproducer would hold.
    pub fn size(&self) -> usize {
        self.sources().map(|(_, source)| source.unit.size()).sum()
    }

    /// The suffix, the spelling and the options with which a source is handed to its step.
    pub fn file_form(&self, source: FileId, form: TextForm) -> &FileForm {
        let Some(compile) = self.compile(source) else {
            return &self.test_script().expect("a source has a compile or a test script").form;
        };
        match form {
            TextForm::Raw => &compile.recipe.raw,
            TextForm::Plain => &compile.recipe.plain,
        }
    }

    pub fn written_as(&self, id: FileId, form: TextForm) -> WrittenAs {
        let source = self.source(id);
        let file_form = self.file_form(id, form);
        let mut name = source.stem.clone();
        if !file_form.suffix.is_empty() {
            name = format!("{name}.{}", file_form.suffix);
        }
        let is_marked = form == TextForm::Raw && source.is_lenient;
        let preamble = if is_marked { SYSTEM_HEADER_MARKER } else { "" };
        WrittenAs { name, spelling: file_form.spelling, preamble }
    }

    /// The contents of a source's file, in the form that the source now has.
    pub fn text(&self, id: FileId) -> String {
        let source = self.source(id);
        let written = self.written_as(id, source.form);
        [written.preamble, &print(source.tokens(), written.spelling).text].concat()
    }

    /// Whether a source is written in a way that no person would choose. For some, both forms are alike.
    pub fn looks_raw(&self, id: FileId) -> bool {
        let source = self.source(id);
        let forms_differ = self.file_form(id, TextForm::Raw) != self.file_form(id, TextForm::Plain);
        source.form == TextForm::Raw && (forms_differ || source.is_lenient)
    }

    /// Whether each source has exactly one step that reads it, and a link has each file as an input.
    /// Only a damaged checkpoint breaks these rules.
    pub fn is_consistent(&self) -> bool {
        let sorted = |mut ids: Vec<FileId>| {
            ids.sort_by_key(|id| id.0);
            ids
        };
        let mut read: Vec<FileId> = self.compiles().map(|compile| compile.source).collect();
        if let Some(script) = self.test_script() {
            read.push(script.source);
        }
        let files: Vec<FileId> = self.files.iter().map(|file| file.id).collect();
        let are_files_used = match self.link() {
            Some(link) => sorted(link.inputs.iter().map(|input| input.file).collect()) == sorted(files),
            None => files.len() == 1 && read == files,
        };
        let runs_if_compared = self.execute().is_some() == self.difference().is_some();
        are_files_used && runs_if_compared && sorted(read) == sorted(self.source_ids())
    }

    /// Marks the raw text of a source as a system header, if it is preprocessed.
    pub fn make_lenient(&mut self, id: FileId) {
        let source = self.source_mut(id);
        source.is_lenient = source.is_preprocessed;
        let is_lenient = source.is_lenient;
        if let Some(compile) = self.compile_mut(id) {
            compile.recipe.is_lenient = is_lenient;
        }
    }

    pub fn in_raw_form(&self) -> Self {
        let mut raw = self.clone();
        for id in self.source_ids() {
            raw.source_mut(id).form = TextForm::Raw;
        }
        raw
    }

    /// Replaces the source that `compile` reads, and its compile.
    pub fn replace_source(&mut self, source: SourceText, compile: Compile) {
        *self.source_mut(compile.source) = source;
        if let Some(old) = self.compile_mut(compile.source) {
            *old = compile;
        }
    }

    /// Removes every other file, with its compile and its place in the link.
    pub fn keeping_files(&self, kept: &[FileId]) -> Self {
        let mut smaller = self.clone();
        smaller.files.retain(|file| kept.contains(&file.id));
        smaller.steps.retain(|step| match step {
            BuildStep::Compile(compile) => kept.contains(&compile.source),
            _ => true,
        });
        if let Some(link) = smaller.link_mut() {
            link.inputs.retain(|input| kept.contains(&input.file));
        }
        smaller
    }

    /// The same case, in which each compiler runs with a poisoned heap.
    pub fn with_poisoned_heap(&self) -> Self {
        let mut poisoned = self.clone();
        for step in &mut poisoned.steps {
            if let BuildStep::Compile(Compile { recipe, .. }) = step {
                *recipe = recipe.with_option(&poison_option());
            }
        }
        poisoned
    }

    /// Changes the options of every compile and of the link.
    pub fn with_change(&self, change: &Change) -> Self {
        let mut changed = self.clone();
        for step in &mut changed.steps {
            if let BuildStep::Compile(Compile { recipe, .. }) | BuildStep::Link(Link { recipe, .. }) = step {
                *recipe = change.applied_to_recipe(recipe);
            }
        }
        changed
    }
}
