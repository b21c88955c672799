//! Version 2 of `checkpoint.json`: a test case, and what the run has learned about its failure.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::parts::{
    Command, Detector, Failure, FileForm, FixedFile, Language, Odds, Path, Product, Recipe, Site, Source,
    Spelling, TextWithLines, Unreadable, all,
};
use super::wrong_result::{Difference, Execute};
use crate::case::{self, FileId, SourceProgress, TestCase, TextForm};
use crate::lang::{Origins, Unit};
use crate::oracle::Lessons;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub case: StoredCase,
    /// The size of each source before it was reduced, by its stem.
    pub input_tokens: BTreeMap<String, usize>,
}

/// A worker on another machine is sent this too.
#[derive(Serialize, Deserialize)]
pub struct StoredCase {
    pub(super) files: Vec<File>,
    pub(super) steps: Vec<Step>,
    /// This is `None` if the last step must succeed.
    pub(super) failure: Option<FailureId>,
    /// This is set if the program must give a wrong result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) difference: Option<Difference>,
    pub(super) timeout: Duration,
    pub(super) ceiling: u64,
    pub(super) history: History,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub id: usize,
    pub contents: Contents,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contents {
    Source(Box<SourceText>),
    Binary(FixedFile),
}

#[derive(Serialize, Deserialize)]
pub struct SourceText {
    pub stem: String,
    pub language: Language,
    pub text: TextWithLines,
    pub is_raw: bool,
    pub progress: Progress,
    pub prelude_names: Vec<Ustr>,
    pub is_preprocessed: bool,
    pub is_lenient: bool,
    pub own_size: Option<usize>,
    pub definitions: Option<Definitions>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    Gathered,
    Loaded { ptx: Option<String> },
    Sliced,
    Searching,
    Searched,
    Finished,
}

#[derive(Serialize, Deserialize)]
pub struct Definitions {
    name: Ustr,
    shapes: Vec<Shape>,
}

#[derive(Serialize, Deserialize)]
struct Shape {
    #[serde(default)]
    dependent_types: usize,
    is_for_device: bool,
    parameters: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Compile(Box<Compile>),
    Link(Box<Link>),
    Test(TestScript),
    MustPass(MustPass),
    Execute(Execute),
}

#[derive(Serialize, Deserialize)]
pub struct Compile {
    pub source: usize,
    pub recipe: Recipe,
    pub needs_driver: bool,
    pub module_files: Vec<FixedFile>,
    pub users_command: Command,
    pub users_source: Source,
}

#[derive(Serialize, Deserialize)]
pub struct Link {
    pub recipe: Recipe,
    pub product: Product,
    pub inputs: Vec<LinkInput>,
    pub unresolved: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct LinkInput {
    pub file: usize,
    pub object_name: String,
    pub archive: Option<String>,
    pub word: String,
}

#[derive(Serialize, Deserialize)]
pub struct TestScript {
    pub source: usize,
    pub form: FileForm,
    pub path: Path,
    pub copy: FixedFile,
}

#[derive(Serialize, Deserialize)]
pub struct MustPass {
    pub line: String,
    pub file_name: String,
    pub spelling: Spelling,
    pub other_files: Vec<FixedFile>,
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct FailureId {
    pub failure: Failure,
    pub detector: Detector,
    pub allowed_errors: Vec<String>,
    pub allowed_undefined: Option<Vec<String>>,
    #[serde(default)]
    pub max_demand: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct History {
    pub odds: Odds,
    pub has_seen_fluke: bool,
    pub equivalent_sites: Vec<Site>,
    pub original_reruns: usize,
}

impl StoredCase {
    pub fn new(case: &TestCase, lessons: &Lessons, origins: &Origins) -> Self {
        Self {
            files: case.files.iter().map(|file| File::new(file, origins)).collect(),
            steps: all(&case.steps),
            failure: case.expected.failure_id().map(Into::into),
            difference: case.difference().map(Into::into),
            timeout: case.limits.timeout,
            ceiling: case.limits.ceiling,
            history: History {
                odds: lessons.odds.into(),
                has_seen_fluke: lessons.has_seen_fluke,
                equivalent_sites: all(&lessons.equivalent_sites),
                original_reruns: lessons.original_reruns,
            },
        }
    }

    /// Also records in `origins` which line of the user's files each token came from.
    pub fn restore(self, origins: &mut Origins) -> Result<(TestCase, Lessons), Unreadable> {
        let expected = match (self.failure, self.difference) {
            (Some(id), _) => case::Expectation::fails(id.try_into()?),
            (None, Some(difference)) => case::Expectation::Differs(Box::new(difference.into())),
            (None, None) => case::Expectation::Succeeds,
        };
        let case = TestCase {
            files: self.files.into_iter().map(|file| file.restore(origins)).collect(),
            steps: self.steps.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
            expected,
            limits: case::StepLimits { timeout: self.timeout, ceiling: self.ceiling },
        };
        if !case.is_consistent() {
            return Err(Unreadable("its steps do not fit its files".to_owned()));
        }
        let lessons = Lessons {
            odds: self.history.odds.into(),
            has_seen_fluke: self.history.has_seen_fluke,
            equivalent_sites: all(self.history.equivalent_sites),
            original_reruns: self.history.original_reruns,
            sightings: Default::default(),
        };
        Ok((case, lessons))
    }
}

impl File {
    fn new(file: &case::CaseFile, origins: &Origins) -> Self {
        let contents = match &file.contents {
            case::Contents::Source(source) => Contents::Source(Box::new(SourceText::new(source, origins))),
            case::Contents::Binary(binary) => Contents::Binary(binary.into()),
        };
        Self { id: file.id.0, contents }
    }

    fn restore(self, origins: &mut Origins) -> case::CaseFile {
        let contents = match self.contents {
            Contents::Source(source) => case::Contents::Source(source.restore(origins)),
            Contents::Binary(binary) => case::Contents::Binary(binary.into()),
        };
        case::CaseFile { id: FileId(self.id), contents }
    }
}

impl SourceText {
    fn new(source: &case::SourceText, origins: &Origins) -> Self {
        let progress = match &source.progress {
            SourceProgress::Gathered => Progress::Gathered,
            SourceProgress::Loaded { ptx } => Progress::Loaded { ptx: ptx.as_deref().map(String::from) },
            SourceProgress::Sliced => Progress::Sliced,
            SourceProgress::Searching => Progress::Searching,
            SourceProgress::Searched => Progress::Searched,
            SourceProgress::Finished => Progress::Finished,
        };
        Self {
            stem: source.stem.clone(),
            language: source.unit.language.into(),
            text: TextWithLines::new(source.tokens(), origins),
            is_raw: source.form == TextForm::Raw,
            progress,
            prelude_names: source.prelude_names.iter().copied().collect(),
            is_preprocessed: source.is_preprocessed,
            is_lenient: source.is_lenient,
            own_size: source.own_size,
            definitions: source.definitions.as_ref().map(Definitions::new),
        }
    }

    fn restore(self, origins: &mut Origins) -> case::SourceText {
        let progress = match self.progress {
            Progress::Gathered => SourceProgress::Gathered,
            Progress::Loaded { ptx } => SourceProgress::Loaded { ptx: ptx.map(Into::into) },
            Progress::Sliced => SourceProgress::Sliced,
            Progress::Searching => SourceProgress::Searching,
            Progress::Searched => SourceProgress::Searched,
            Progress::Finished => SourceProgress::Finished,
        };
        case::SourceText {
            stem: self.stem,
            unit: Arc::new(Unit::new(self.text.restore(origins), self.language.into())),
            form: if self.is_raw { TextForm::Raw } else { TextForm::Plain },
            progress,
            prelude_names: Arc::new(self.prelude_names.into_iter().collect()),
            is_preprocessed: self.is_preprocessed,
            is_lenient: self.is_lenient,
            own_size: self.own_size,
            warnings: None,
            definitions: self.definitions.map(|definitions| definitions.restore(self.language)),
        }
    }
}

impl Definitions {
    fn new(definitions: &case::Definitions) -> Self {
        let stored = |shape: &case::Shape| Shape {
            is_for_device: shape.is_for_device,
            parameters: shape.parameters,
            dependent_types: shape.dependent_types,
        };
        Self { name: definitions.name, shapes: definitions.shapes.iter().map(stored).collect() }
    }

    fn restore(self, language: Language) -> case::Definitions {
        let working = |shape: Shape| case::Shape {
            is_for_device: shape.is_for_device,
            parameters: shape.parameters,
            dependent_types: shape.dependent_types,
        };
        let shapes = self.shapes.into_iter().map(working).collect();
        case::Definitions { name: self.name, language: language.into(), shapes }
    }
}

impl From<&case::BuildStep> for Step {
    fn from(step: &case::BuildStep) -> Self {
        match step {
            case::BuildStep::Compile(compile) => Self::Compile(Box::new(Compile {
                source: compile.source.0,
                recipe: (&compile.recipe).into(),
                needs_driver: compile.needs_driver,
                module_files: all(&compile.module_files),
                users_command: (&compile.origin.command).into(),
                users_source: (&compile.origin.source).into(),
            })),
            case::BuildStep::Link(link) => Self::Link(Box::new(Link {
                recipe: (&link.recipe).into(),
                product: link.product.into(),
                inputs: all(link.inputs.iter().cloned()),
                unresolved: link.unresolved.iter().cloned().collect(),
            })),
            case::BuildStep::Test(script) => Self::Test(TestScript {
                source: script.source.0,
                form: script.form.clone().into(),
                path: Path(script.path.clone()),
                copy: (&script.copy).into(),
            }),
            case::BuildStep::Execute(execute) => Self::Execute(execute.into()),
            case::BuildStep::MustPass(must_pass) => Self::MustPass(MustPass {
                line: must_pass.line.clone(),
                file_name: must_pass.file_name.clone(),
                spelling: must_pass.spelling.into(),
                other_files: all(&must_pass.other_files),
                timeout: must_pass.timeout,
            }),
        }
    }
}

impl TryFrom<Step> for case::BuildStep {
    type Error = Unreadable;

    fn try_from(step: Step) -> Result<Self, Unreadable> {
        Ok(match step {
            Step::Compile(compile) => Self::Compile(case::Compile {
                source: FileId(compile.source),
                recipe: compile.recipe.try_into()?,
                needs_driver: compile.needs_driver,
                module_files: all(compile.module_files),
                origin: Arc::new(case::SourceBuild {
                    command: compile.users_command.try_into()?,
                    source: compile.users_source.into(),
                }),
            }),
            Step::Link(link) => Self::Link(case::Link {
                recipe: link.recipe.try_into()?,
                product: link.product.into(),
                inputs: all(link.inputs),
                unresolved: link.unresolved.into_iter().collect(),
            }),
            Step::Test(script) => Self::Test(case::TestScript {
                source: FileId(script.source),
                form: script.form.into(),
                path: script.path.0,
                copy: script.copy.into(),
            }),
            Step::Execute(execute) => Self::Execute(execute.into()),
            Step::MustPass(must_pass) => Self::MustPass(case::MustPass {
                line: must_pass.line,
                file_name: must_pass.file_name,
                spelling: must_pass.spelling.into(),
                other_files: all(must_pass.other_files),
                timeout: must_pass.timeout,
            }),
        })
    }
}

impl From<case::LinkInput> for LinkInput {
    fn from(input: case::LinkInput) -> Self {
        Self { file: input.file.0, object_name: input.object_name, archive: input.archive, word: input.word }
    }
}

impl From<LinkInput> for case::LinkInput {
    fn from(input: LinkInput) -> Self {
        Self {
            file: FileId(input.file),
            object_name: input.object_name,
            archive: input.archive,
            word: input.word,
        }
    }
}

impl From<&case::FailureId> for FailureId {
    fn from(id: &case::FailureId) -> Self {
        Self {
            failure: (&id.failure).into(),
            detector: (&id.detector).into(),
            allowed_errors: all(&id.allowed_errors),
            allowed_undefined: id.allowed_undefined.as_ref().map(all),
            max_demand: id.max_demand,
        }
    }
}

impl TryFrom<FailureId> for case::FailureId {
    type Error = Unreadable;

    fn try_from(stored: FailureId) -> Result<Self, Unreadable> {
        let mut id = Self::new(stored.failure.into(), stored.detector.try_into()?);
        id.allowed_errors = all(stored.allowed_errors);
        id.allowed_undefined = stored.allowed_undefined.map(all);
        id.max_demand = stored.max_demand;
        Ok(id)
    }
}
