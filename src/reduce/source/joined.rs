//! Slices and searches several sources of a link as one unit, so that an edit can span their files.

use std::sync::Arc;

use super::audited_search::{AuditedSearch, LARGE_UNIT};
use super::cuts::{Cut, Slicer};
use super::flatten::{self, FLATTEN_FROM};
use super::options::with_shortcut;
use super::search::{repeat_unless_accepted, starting_state};
use super::validity::SecondOpinions;
use crate::case::{FileId, JoinedSources, Joiner, TestCase, TextForm, Uses};
use crate::context::{Context, Stopped};
use crate::isolate;
use crate::lang::{Token, Unit};
use crate::oracle::{Both, JoinedOracle, Oracle, Oracles, SeveralSources, Verdict};
use crate::process::{Cancel, interruption};
use crate::search::State;

/// A link names no guilty function, so the cuts that need one are left out.
const CUTS: [Cut; 3] = [Cut::OwnDefinitions, Cut::OwnDeclarations, Cut::AllButPrelude];

/// Preprocesses the sources and makes the first cut. That is tried on their raw texts as they are, and then
/// marked as system headers.
pub fn slice(gathered: &TestCase, files: &[FileId], context: &Context) -> Result<TestCase, Stopped> {
    let mut case = gathered.clone();
    let (joined, unit) = load_and_join(&mut case, files, context)?;
    context.session.enter("slice");
    let whole = State::new(unit, usize::MAX);
    let mut sliced = first_cut(&case, &joined, &whole, context)?;
    if sliced.is_none() && files.iter().any(|&file| case.source(file).is_preprocessed) {
        for &file in files {
            case.make_lenient(file);
        }
        sliced = first_cut(&case, &joined, &whole, context)?;
    }
    let Some(sliced) = sliced else {
        return Err(Stopped::not_reproduced("no cut of the joined sources keeps the failure"));
    };
    let mut case = joined.case_with(&case, &sliced.unit);
    for &file in files {
        case = with_shortcut(case, file, context)?;
    }
    Ok(case)
}

/// Gives each source the compile of the driver's fastest approach. Its text moves into the joined unit.
fn load_and_join(
    case: &mut TestCase,
    files: &[FileId],
    context: &Context,
) -> Result<(JoinedSources, Unit), Stopped> {
    let mut joiner = Joiner::new(case.source(files[0]).unit.language);
    for id in Uses::among(case, files).providers_first(case) {
        let approaches = isolate::approaches_to(case, id, context.diagnosis);
        let Some(approach) = approaches.first() else {
            return Err(Stopped::not_reproduced("a source has no approach"));
        };
        if context.cancel.is_set() {
            return Err(Stopped::not_reproduced("the time has run out"));
        }
        *case = isolate::reloaded(case, id, approach, context)?;
        joiner.add(id, &case.source(id).unit);
        case.source_mut(id).set_tokens(Vec::new());
    }
    Ok(joiner.finish())
}

fn first_cut(
    case: &TestCase,
    joined: &JoinedSources,
    whole: &State,
    context: &Context,
) -> Result<Option<State>, Stopped> {
    let of_files = SeveralSources::new(context.oracles, case, &joined.files)?;
    let oracle = JoinedOracle::new(joined, &of_files, &whole.unit);
    let slicer = Slicer { whole, guilty: None, named_tokens: &[], oracle: &oracle, workers: context.workers };
    // The first cut nearly always works, and each of the others would cost about as much as the user's build.
    Ok(CUTS.iter().find_map(|&cut| slicer.first_of(&[cut], &context.cancel)))
}

/// If the sources hold a template library, this searches until that stalls, and then flattens what is left.
///
/// The search comes first, because a flattened source no longer shares its declarations with the others.
pub fn without_libraries(case: TestCase, files: &[FileId], context: &Context) -> Result<TestCase, Stopped> {
    if !files.iter().any(|&id| flatten::is_worth_flattening(case.source(id))) {
        return Ok(case);
    }
    let mut case = search(&case, files, FLATTEN_FROM, context)?;
    for &id in files {
        case.source_mut(id).form = TextForm::Raw;
        case = flatten::flattened(case, id, context)?;
    }
    Ok(case)
}

/// Searches until no edit works. A search that stalls above `worthwhile_below` tokens is given up.
///
/// The sources of the result are in plain form if they have been seen to fail in that form.
pub fn search(
    case: &TestCase,
    files: &[FileId],
    worthwhile_below: usize,
    context: &Context,
) -> Result<TestCase, Stopped> {
    let Context { session, oracles, cancel, .. } = context;
    session.enter("search");
    let (joined, unit) = Joiner::join(case, files);
    let of_files = SeveralSources::new(oracles, case, &joined.files)?;
    let fast = JoinedOracle::new(&joined, &of_files, &unit);
    let id = case.broadest_of(files);
    let mut as_one_source = case.source(id).clone();
    as_one_source.unit = Arc::new(unit);
    as_one_source.warnings = None;
    let start = Arc::new(starting_state(&as_one_source, &fast, cancel)?);

    let search = AuditedSearch {
        case,
        id,
        joined: Some(fast),
        fast: &fast,
        second: None,
        worthwhile_below,
        cancel,
        context,
    };
    let mut results = search.run(start)?;
    let size = results.best().unit.size();
    if interruption().is_some() || size > worthwhile_below || (cancel.is_set() && size > LARGE_UNIT) {
        return Ok(search.case_with(results.best()));
    }

    session.enter("polish");
    // The second compilers read the joined unit as one file, and so see it if a declaration no longer agrees
    // with its definition. No compile of a single source could see that.
    let opinions = SecondOpinions::on(&results, case, id, oracles);
    repeat_unless_accepted(&mut results, &opinions, "a second compiler objects", &search)?;
    let plain = InPlainForm { case, joined: &joined, oracles };
    let valid_and_plain = Both { first: &opinions, second: &plain };
    if !repeat_unless_accepted(&mut results, &valid_and_plain, "it does not fail in plain form", &search)? {
        return Ok(search.case_with(results.best()));
    }
    Ok(plain.case_with(&results.best().unit.tokens))
}

/// Builds the sources of a joined unit as the reproducer will have them.
struct InPlainForm<'a> {
    case: &'a TestCase,
    joined: &'a JoinedSources,
    oracles: &'a Oracles<'a>,
}

impl InPlainForm<'_> {
    fn case_with(&self, candidate: &[Token]) -> TestCase {
        let mut plain = self.joined.case_with(self.case, &self.joined.unit_of(candidate));
        for &id in &self.joined.files {
            plain.source_mut(id).form = TextForm::Plain;
        }
        plain
    }
}

impl Oracle for InPlainForm<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        self.oracles.test(&self.case_with(candidate), cancel)
    }
}
