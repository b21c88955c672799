//! Finds the inputs of the user's link that the failure needs. A try links the user's own objects, so it is quick.

use std::path::Path;

use super::user_link::{LinkItem, UserLink};
use crate::case::{Definitions, Expectation, SourceBuild, StepLimits, missing_name};
use crate::context::Context;
use crate::diagnose::Diagnosis;
use crate::minimise::minimise;
use crate::oracle::{Input, Oracles, Replay};
use crate::process::{Cancel, Scratch};
use crate::text;

/// The fewest items that the failure needs. Members leave their archives if they do as well on their own.
pub fn fewest_items(link: &UserLink, context: &Context) -> Vec<LinkItem> {
    let Context { workers, cancel, .. } = context;
    let tester = LinkTester::new(link, context);
    let shows = |items: &[LinkItem]| tester.shows(items);
    let kept = minimise(link.items.clone(), shows, workers, cancel);

    let is_archived = kept.iter().any(|item| item.archive.is_some());
    let loose = out_of_archives(&kept);
    let leaves_archives = is_archived && shows(&loose);
    let kept = if leaves_archives { minimise(loose, shows, workers, cancel) } else { kept };

    let mut with_modules = link.with_module_providers(&kept);
    if leaves_archives {
        with_modules = out_of_archives(&with_modules);
    }
    if with_modules.len() > kept.len() && shows(&with_modules) { with_modules } else { kept }
}

/// All items but the shared libraries that the failure does not need. Those would go into the bundle as binaries.
pub fn without_needless_libraries(link: &UserLink, context: &Context) -> Vec<LinkItem> {
    let libraries: Vec<&LinkItem> = link.items.iter().filter(|item| item.is_shared_library()).collect();
    if libraries.is_empty() {
        return link.items.clone();
    }
    let with_only = |libraries: &[&LinkItem]| {
        let mut items = link.items.clone();
        items.retain(|item| {
            !item.is_shared_library() || libraries.iter().any(|kept| kept.object == item.object)
        });
        items
    };
    let tester = LinkTester::new(link, context);
    let shows = |libraries: &[&LinkItem]| tester.shows(&with_only(libraries));
    with_only(&minimise(libraries, shows, context.workers, &context.cancel))
}

/// What a source, as the user wrote it, defines of the symbol that the link misses.
pub fn definitions_in(build: &SourceBuild, diagnosis: &Diagnosis) -> Option<Definitions> {
    let name = missing_name(&diagnosis.failure)?;
    Definitions::find(name, &text::read(&build.path()).ok()?, build.source.dialect.language())
}

fn out_of_archives(items: &[LinkItem]) -> Vec<LinkItem> {
    items.iter().map(|item| LinkItem { archive: None, ..item.clone() }).collect()
}

/// Runs the user's link on some of its items.
struct LinkTester<'a> {
    link: &'a UserLink,
    /// The items that define the symbol which the link misses. Without them, the error would be a true one.
    definers: Vec<&'a LinkItem>,
    expected: Expectation,
    limits: StepLimits,
    oracles: &'a Oracles<'a>,
    scratch: &'a Scratch,
    cancel: &'a Cancel,
}

impl<'a> LinkTester<'a> {
    fn new(link: &'a UserLink, context: &'a Context) -> Self {
        let diagnosis = context.diagnosis;
        let mut definers = Vec::new();
        if missing_name(&diagnosis.failure).is_some() {
            for item in &link.items {
                if let Ok(Some(build)) = link.build_of(item)
                    && definitions_in(&build, diagnosis).is_some()
                {
                    definers.push(item);
                }
            }
        }
        let tester = Self {
            link,
            definers,
            expected: diagnosis.expectation(),
            limits: diagnosis.step_limits(),
            oracles: context.oracles,
            scratch: &context.session.scratch,
            cancel: &context.cancel,
        };
        // This measures how often the link fails, so that each try is repeated often enough.
        if let Ok(folder) = tester.scratch.folder() {
            tester.oracle(&link.items, folder.path()).audit_text("", tester.cancel);
        }
        tester
    }

    fn shows(&self, items: &[LinkItem]) -> bool {
        let is_kept = |definer: &&LinkItem| items.iter().any(|item| item.object == definer.object);
        if items.is_empty() || !self.definers.iter().all(is_kept) {
            return false;
        }
        let Ok(folder) = self.scratch.folder() else { return false };
        self.oracle(items, folder.path()).test_text("", self.cancel).is_same_failure()
    }

    fn oracle(&self, items: &[LinkItem], folder: &Path) -> Replay<'a> {
        let steps = UserLink::steps_with_objects(&self.link.command, items, folder);
        self.oracles.expecting(self.expected.clone(), self.limits, Input::nothing(), steps)
    }
}
