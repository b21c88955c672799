//! Turns a diagnosis into a test case that needs none of the user's files.

mod device_link;
mod link;
mod load;
mod names;
mod needed_inputs;
mod options;
mod preprocessed;
mod program;
mod resumed;
mod source;
mod user_link;

use std::sync::Arc;

use tempfile::TempDir;

pub use device_link::as_device_link;
pub use names::{NEUTRAL_STEM, stem_of};
pub use options::IsolateOptions;
pub use resumed::COPY_STEM;
pub use source::{approaches_to, reloaded};
pub use user_link::{LinkItem, ObjectSource, UserLink};

use crate::case::{BuildStep, SourceBuild, TestCase};
use crate::context::{Context, Stopped};
use crate::diagnose::{Diagnosis, FailingBuild, LinkBuild};
use crate::driver::Approach;
use crate::intake::{ScriptBuild, limits};

/// One way to get a test case. A compile has several, and the others have one.
pub enum Plan<'a> {
    Compile(&'a Arc<SourceBuild>, Box<Approach>),
    Link(&'a LinkBuild),
    Script(&'a ScriptBuild),
}

/// The case that a reduction starts from.
pub struct Isolated {
    pub case: TestCase,
    /// The user's whole link, if this run has taken it apart.
    pub user_link: Option<UserLink>,
    /// Holds the copies of sources that a resumed link goes on with.
    _copies: Option<TempDir>,
}

/// The ways to get a test case, in the order in which to try them.
pub fn plans(diagnosis: &Diagnosis) -> Vec<Plan<'_>> {
    match &diagnosis.build {
        FailingBuild::Compile(build) => {
            let approaches = source::approaches_alone(build, diagnosis);
            approaches.into_iter().map(|approach| Plan::Compile(build, Box::new(approach))).collect()
        }
        FailingBuild::Link(link) => vec![Plan::Link(link)],
        FailingBuild::Script(script) => vec![Plan::Script(script)],
    }
}

/// A link has been seen to fail when this returns. A single source has not: testing a whole unit is slow,
/// so the first cut is tried without that.
pub fn isolate(plan: &Plan, options: IsolateOptions, context: &Context) -> Result<Isolated, Stopped> {
    let (mut case, source_name) = match plan {
        Plan::Link(build) => {
            let (case, user_link) = link::isolate(build, options, context)?;
            return Ok(Isolated { case, user_link: Some(user_link), _copies: None });
        }
        Plan::Compile(build, approach) => {
            let stem = if options.anonymizes { NEUTRAL_STEM.to_owned() } else { stem_of(&build.path()) };
            (source::case_of_compile(build, approach, stem, context)?, &build.source.name)
        }
        Plan::Script(script) => (source::case_of_script(script, context)?, &script.source.name),
    };
    if options.will_reduce {
        for (_, source) in case.sources() {
            limits::check_nesting(source_name, &source.unit)?;
        }
    }
    if let Some(wrong_result) = &context.diagnosis.wrong_result {
        case.set_wrong_result(wrong_result.clone());
    }
    if let Some(must_pass) = &context.diagnosis.must_pass {
        case.steps.push(BuildStep::MustPass(must_pass.clone()));
    }
    Ok(Isolated { case, user_link: None, _copies: None })
}

/// Prepares the case of a checkpoint for going on.
pub fn resumed(case: TestCase, context: &Context) -> Result<Isolated, Stopped> {
    if case.link().is_none() {
        return Ok(Isolated { case, user_link: None, _copies: None });
    }
    let copies = context.session.scratch.folder()?;
    let case = resumed::link(case, copies.path(), context)?;
    Ok(Isolated { case, user_link: None, _copies: Some(copies) })
}
