//! Makes the case for a link. Its inputs are dropped first, at milliseconds for each try, and only those
//! that are left are then built from their sources.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::load;
use super::names::{NEUTRAL_STEM, stem_of};
use super::needed_inputs::{definitions_in, fewest_items, without_needless_libraries};
use super::options::IsolateOptions;
use super::program;
use super::source::approaches_in_link;
use super::user_link::{LinkItem, ObjectSource, UserLink, announce};
use crate::case::{
    BuildStep, CaseFile, Contents, FileId, Link, LinkInput, SourceBuild, SourceProgress, StepLimits,
    TestCase, TextForm,
};
use crate::context::{Context, Stopped};
use crate::diagnose::LinkBuild;
use crate::driver::{Product, TextSource};
use crate::lang::Language;
use crate::oracle::fixed_file;
use crate::problem::Problem;
use crate::process::clock;
use crate::session::check_interrupt;
use crate::text;

/// Until the sources have been compiled once, nothing says what that may take.
const FIRST_LIMITS: StepLimits = StepLimits { timeout: Duration::from_secs(24 * 3600), ceiling: u64::MAX };

pub fn isolate(
    build: &LinkBuild,
    options: IsolateOptions,
    context: &Context,
) -> Result<(TestCase, UserLink), Stopped> {
    let session = context.session;
    session.enter("link inputs");
    let user_link = UserLink::take_apart(build, context)?;
    let items = needed_items(&user_link, options, context);
    session.enter("sources");
    let traced = trace(items, &user_link, context)?;
    let maker = CaseMaker { build, traced: &traced, anonymizes: options.anonymizes, context };
    for (mut recipe, product) in context.diagnosis.link_evidence(&build.command).links() {
        if let Some(wrong_result) = &context.diagnosis.wrong_result {
            let Some(for_program) = program::link(&recipe, wrong_result) else { continue };
            recipe = for_program;
        }
        let link = Link { recipe, product, inputs: Vec::new(), unresolved: Default::default() };
        match maker.failing_case(link) {
            Err(Stopped::NotReproduced { seen }) => {
                tracing::debug!("a way to link {product:?} is dropped: {seen}")
            }
            result => return Ok((result?, user_link)),
        }
        check_interrupt()?;
    }
    let problem = Problem::not_shown(
        "the failure does not show when the link's inputs are built from their sources",
        "rebuild the project and check that it still fails: an object may be older than its source",
    );
    Err(problem.into())
}

/// The items that the case starts with.
fn needed_items(link: &UserLink, options: IsolateOptions, context: &Context) -> Vec<LinkItem> {
    // A link alone does not show a wrong result, so those inputs are dropped later, when the case can be run.
    if context.diagnosis.wrong_result.is_some() {
        return link.items.clone();
    }
    if !options.will_reduce {
        return without_needless_libraries(link, context);
    }
    let session = context.session;
    let queries_before = session.query_stats.queries();
    let items = fewest_items(link, context);
    let tries = session.query_stats.queries() - queries_before;
    let total = link.items.len();
    session.progress.note(&format!("the link needs {} of its {total} inputs ({tries} tries)", items.len()));
    items
}

struct TracedItem {
    item: LinkItem,
    /// This is `None` if the item has to stay a binary.
    build: Option<Arc<SourceBuild>>,
}

/// Finds the source of each item, and tells the user what will be compiled.
fn trace(items: Vec<LinkItem>, link: &UserLink, context: &Context) -> Result<Vec<TracedItem>> {
    let session = context.session;
    let mut traced = Vec::new();
    for item in items {
        traced.push(TracedItem { build: link.build_of(&item)?.map(Arc::new), item });
    }
    // The command's own sources have been announced already.
    let built = traced.iter().filter(|traced| matches!(traced.item.source, ObjectSource::Built(_)));
    announce(
        built.filter_map(|traced| traced.build.as_deref()).map(|build| &build.command).collect(),
        session,
    );
    for TracedItem { item, build } in &traced {
        if let ObjectSource::Built(object) = &item.source {
            session.note_substitutions(
                link.provenance.substitutions_for(object),
                link.provenance.runs_substitutions,
            );
        }
        if build.is_none() {
            let object = item.object.display();
            session.progress.note(&format!("nothing names the source of {object}, so it stays a binary"));
        }
    }
    Ok(traced)
}

struct CaseMaker<'a> {
    build: &'a LinkBuild,
    traced: &'a [TracedItem],
    anonymizes: bool,
    context: &'a Context<'a>,
}

impl CaseMaker<'_> {
    /// Builds the items from standalone sources, and checks that `link` still fails on them.
    fn failing_case(&self, mut link: Link) -> Result<TestCase, Stopped> {
        let Context { diagnosis, oracles, .. } = self.context;
        let start = clock::now();
        let mut case = TestCase {
            files: Vec::new(),
            steps: Vec::new(),
            expected: diagnosis.expectation(),
            limits: FIRST_LIMITS,
        };
        for (index, traced) in self.traced.iter().enumerate() {
            let input = self.input_for(FileId(index), traced, &link);
            let contents = match &traced.build {
                Some(build) => self.add_compile(&mut case, build, &input, &link)?,
                None => Contents::Binary(fixed_file::read(input.object_name.clone(), &traced.item.object)?),
            };
            case.files.push(CaseFile { id: input.file, contents });
            link.inputs.push(input);
        }
        case.steps.push(BuildStep::Link(link));
        if let Some(wrong_result) = &diagnosis.wrong_result {
            case.set_wrong_result(wrong_result.clone());
        }
        compile_and_note_unresolved(&mut case, self.context)?;
        case.limits = diagnosis.step_limits();
        case.limits.timeout += 4 * clock::since(start);
        if !oracles.shows(&case) {
            return Err(Stopped::not_reproduced("the link does not fail in the same way"));
        }
        Ok(case)
    }

    /// Gives an item a name that no earlier input of the link has.
    fn input_for(&self, file: FileId, traced: &TracedItem, link: &Link) -> LinkInput {
        let item = &traced.item;
        let path = traced.build.as_ref().map_or_else(|| item.object.clone(), |build| build.path());
        let suffix = match (&traced.build, link.product) {
            (None, _) if item.is_shared_library() => "so".to_owned(),
            (None, _) => text::from_os(item.object.extension().unwrap_or_default()),
            (Some(_), Product::DeviceCode) => "cubin".to_owned(),
            (Some(_), Product::Object) => "o".to_owned(),
        };
        let stem = if self.anonymizes { NEUTRAL_STEM.to_owned() } else { stem_of(&path).replace('.', "_") };
        let mut object_name = format!("{stem}.{suffix}");
        let mut number = 1;
        while link.inputs.iter().any(|input| input.object_name == object_name) {
            number += 1;
            object_name = format!("{stem}{number}.{suffix}");
        }
        let archive = item.archive.as_ref().map(|archive| self.archive_name(archive));
        LinkInput { file, object_name, archive, word: item.word.clone() }
    }

    fn archive_name(&self, users_name: &str) -> String {
        if !self.anonymizes {
            return format!("{}.a", stem_of(users_name.as_ref()));
        }
        let first_member =
            self.traced.iter().position(|traced| traced.item.archive.as_deref() == Some(users_name));
        format!("lib{}.a", first_member.unwrap_or_default())
    }

    /// Adds the step that compiles one source as the user wrote it, and returns that source.
    fn add_compile(
        &self,
        case: &mut TestCase,
        build: &Arc<SourceBuild>,
        input: &LinkInput,
        link: &Link,
    ) -> Result<Contents, Stopped> {
        let Context { diagnosis, session, .. } = self.context;
        let approaches = approaches_in_link(build, self.build, link.product, diagnosis);
        let Some(approach) = approaches.iter().find(|approach| approach.text == TextSource::Sources) else {
            return Err(Stopped::not_reproduced(format!("{} cannot be compiled for it", build.source.name)));
        };
        let linked: Vec<PathBuf> =
            self.traced.iter().filter_map(|traced| Some(traced.build.as_ref()?.path())).collect();
        let stem = text::from_os(Path::new(&input.object_name).with_extension(""));
        let loaded = load::by_approach(build, approach, &linked, stem, session)?;
        let mut compile = loaded.compile(input.file, approach, build, diagnosis);
        compile.recipe = link.fit(compile.recipe, &input.object_name);
        case.steps.push(BuildStep::Compile(compile));

        let mut source = loaded.source;
        source.form = TextForm::Plain;
        source.definitions = definitions_in(build, diagnosis);
        // Fortran is not preprocessed, so there is no other text to load before the search.
        let is_fortran = source.unit.language == Language::Fortran;
        source.progress = if is_fortran { SourceProgress::Searching } else { SourceProgress::Gathered };
        Ok(Contents::Source(source))
    }
}

/// Compiles every source of a link, and records which symbols its device code leaves undefined.
pub fn compile_and_note_unresolved(case: &mut TestCase, context: &Context) -> Result<(), Stopped> {
    let Some(unresolved) = context.oracles.unresolved_device_symbols(case)? else {
        return Err(Stopped::not_reproduced("a source of the link does not compile"));
    };
    if let Some(link) = case.link_mut() {
        link.unresolved = unresolved;
    }
    Ok(())
}
