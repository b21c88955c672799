//! Reads version 1 of `checkpoint.json`, and turns it into version 2.
//!
//! Version 1 had one shape for a single source and another for a link. The fields that are not listed here
//! held what can be worked out again.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use ustr::Ustr;

use super::diagnosis::StoredDiagnosis;
use super::parts::{
    Command, Detector, Failure, FixedFile, Odds, Product, Recipe, SCRIPT_DRIVER, Site, Source, Spelling,
    TextWithLines, Unreadable,
};
use super::v2::{self, Progress, StoredCase};
use crate::driver;
use crate::lang::Packed;

#[derive(Deserialize)]
pub struct Checkpoint {
    best: Best,
    input_tokens: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Best {
    Unit(Box<Unit>, Stage),
    Link(Box<Project>),
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stage {
    /// This holds the PTX that ptxas failed on.
    Loaded(Option<String>),
    Searching,
    Searched,
}

#[derive(Deserialize)]
struct Unit {
    tokens: Packed,
    lines: BTreeMap<Ustr, Vec<(usize, usize)>>,
    setup: Setup,
    /// The prelude's names. A source of a link has none until its reduction has begun.
    reserved: Option<Vec<Ustr>>,
}

#[derive(Deserialize)]
struct Setup {
    stem: String,
    recipe: Recipe,
    pinned: Pinned,
    preamble: String,
    needs_driver: bool,
    is_preprocessed: bool,
    companions: Vec<FixedFile>,
    control: Option<Control>,
}

#[derive(Deserialize)]
struct Pinned {
    failure: Failure,
    detector: Detector,
    errors: Vec<String>,
    undefined: Option<Vec<String>>,
    timeout: Duration,
    ceiling: u64,
    sites: Sites,
    steadiness: Steadiness,
}

#[derive(Deserialize)]
struct Sites {
    equivalent: Vec<Site>,
    original_reruns: usize,
}

#[derive(Deserialize)]
struct Steadiness {
    odds: Odds,
    has_misled: bool,
}

/// The command of `--passes-with`.
#[derive(Deserialize)]
struct Control {
    line: String,
    input: ControlInput,
    timeout: Duration,
}

#[derive(Deserialize)]
struct ControlInput {
    file: String,
    spelling: Spelling,
    companions: Vec<FixedFile>,
}

#[derive(Deserialize)]
struct Project {
    members: Vec<Member>,
    link: Recipe,
    pinned: Pinned,
    product: Product,
}

#[derive(Deserialize)]
struct Member {
    word: String,
    name: String,
    archive: Option<String>,
    contents: MemberContents,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum MemberContents {
    Binary(FixedFile),
    Source { command: Command, source: Source, unit: Box<Unit>, is_raw: bool, is_settled: bool },
}

impl Checkpoint {
    /// Version 1 kept the command and the script of a single source only in the diagnosis.
    pub fn upgraded(self, diagnosis: &StoredDiagnosis) -> Result<v2::Checkpoint, Unreadable> {
        let case = match self.best {
            Best::Unit(unit, stage) => case_of_unit(*unit, stage, diagnosis)?,
            Best::Link(project) => case_of_link(*project),
        };
        Ok(v2::Checkpoint { case, input_tokens: self.input_tokens })
    }
}

fn case_of_unit(unit: Unit, stage: Stage, diagnosis: &StoredDiagnosis) -> Result<StoredCase, Unreadable> {
    let lacks = |what: &str| Unreadable(format!("its diagnosis has no {what}"));
    let source = diagnosis.source.clone().ok_or_else(|| lacks("source"))?;
    let progress = match stage {
        Stage::Loaded(ptx) => Progress::Loaded { ptx },
        Stage::Searching => Progress::Searching,
        Stage::Searched => Progress::Searched,
    };
    let (text, setup) = unit.into_text(&source, progress, true);
    let main_step = if setup.recipe.driver == SCRIPT_DRIVER {
        let copy = diagnosis.script.clone().ok_or_else(|| lacks("script"))?;
        v2::Step::Test(v2::TestScript {
            source: 0,
            form: setup.recipe.plain,
            path: setup.recipe.program,
            copy,
        })
    } else {
        v2::Step::Compile(Box::new(v2::Compile {
            source: 0,
            recipe: setup.recipe,
            needs_driver: setup.needs_driver,
            module_files: setup.companions,
            users_command: diagnosis.command.clone(),
            users_source: source,
        }))
    };
    let mut steps = vec![main_step];
    if let Some(Control { line, input, timeout }) = setup.control {
        let ControlInput { file: file_name, spelling, companions: other_files } = input;
        steps.push(v2::Step::MustPass(v2::MustPass { line, file_name, spelling, other_files, timeout }));
    }
    Ok(setup.pinned.into_case(vec![v2::File { id: 0, contents: text }], steps))
}

fn case_of_link(project: Project) -> StoredCase {
    let mut files = Vec::new();
    let mut steps = Vec::new();
    let mut inputs = Vec::new();
    for (id, member) in project.members.into_iter().enumerate() {
        let contents = match member.contents {
            MemberContents::Binary(binary) => v2::Contents::Binary(binary),
            MemberContents::Source { command, source, unit, is_raw, is_settled } => {
                let progress = match &unit.reserved {
                    None => Progress::Gathered,
                    Some(_) if is_settled => Progress::Finished,
                    Some(_) => Progress::Searching,
                };
                let (text, setup) = unit.into_text(&source, progress, is_raw);
                steps.push(v2::Step::Compile(Box::new(v2::Compile {
                    source: id,
                    recipe: setup.recipe,
                    needs_driver: setup.needs_driver,
                    module_files: setup.companions,
                    users_command: command,
                    users_source: source,
                })));
                text
            }
        };
        files.push(v2::File { id, contents });
        inputs.push(v2::LinkInput {
            file: id,
            object_name: member.name,
            archive: member.archive,
            word: member.word,
        });
    }
    // A resumed link is built before anything else, and that finds its unresolved symbols.
    let link = v2::Link { recipe: project.link, product: project.product, inputs, unresolved: Vec::new() };
    steps.push(v2::Step::Link(Box::new(link)));
    project.pinned.into_case(files, steps)
}

impl Unit {
    /// Takes out what version 2 stores with the file. The rest of the set-up belongs to the steps.
    fn into_text(self, source: &Source, progress: Progress, is_raw: bool) -> (v2::Contents, Setup) {
        let text = v2::SourceText {
            stem: self.setup.stem.clone(),
            language: driver::Source::from(source.clone()).dialect.language().into(),
            text: TextWithLines { tokens: self.tokens, lines: self.lines, ..TextWithLines::default() },
            is_raw,
            progress,
            prelude_names: self.reserved.unwrap_or_default(),
            is_preprocessed: self.setup.is_preprocessed,
            is_lenient: !self.setup.preamble.is_empty(),
            own_size: None,
            definitions: None,
        };
        (v2::Contents::Source(Box::new(text)), self.setup)
    }
}

impl Pinned {
    fn into_case(self, files: Vec<v2::File>, steps: Vec<v2::Step>) -> StoredCase {
        let failure = match self.detector {
            Detector::Success => None,
            detector => Some(v2::FailureId {
                failure: self.failure,
                detector,
                allowed_errors: self.errors,
                allowed_undefined: self.undefined,
                max_demand: None,
            }),
        };
        let history = v2::History {
            odds: self.steadiness.odds,
            has_seen_fluke: self.steadiness.has_misled,
            equivalent_sites: self.sites.equivalent,
            original_reruns: self.sites.original_reruns,
        };
        StoredCase {
            difference: None,
            files,
            steps,
            failure,
            timeout: self.timeout,
            ceiling: self.ceiling,
            history,
        }
    }
}
