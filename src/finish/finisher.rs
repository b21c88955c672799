//! The steps from a reduced case to a bundle, in their order.

use anyhow::Result;

use super::package::{Packager, bundled_tokens};
use super::{anonymize, link_stage, memory, proof, stage, trigger, validity, workarounds};
use crate::bundle::{Bundle, Completion, MemoryAccount};
use crate::case::{TestCase, TextForm};
use crate::context::{Context, Stopped};
use crate::diagnose::Diagnosis;
use crate::isolate::UserLink;
use crate::process::{Cancel, interruption};
use crate::reduce::source::{calibrated, with_own_sources};
use crate::text::shell_line;

pub struct Finisher<'a> {
    pub context: &'a Context<'a>,
    pub packager: &'a Packager<'a>,
    pub original: Original<'a>,
    /// How often the user's build may be run to confirm workarounds.
    pub workaround_builds: usize,
    /// The name of the output folder, which the tarball holds too.
    pub folder_name: &'a str,
    /// Writes a bundle to the output folder, so that it is of use while the workarounds are searched.
    pub deliver: &'a dyn Fn(&mut Bundle) -> Result<()>,
}

/// The way to the user's own build, on which workarounds are confirmed.
#[derive(Clone, Copy)]
pub enum Original<'a> {
    /// This run has seen it fail. If it is a link, the run has also taken it apart.
    Seen(Option<&'a UserLink>),
    /// The run was resumed, and the user's tree may have changed. This diagnoses the build as it is now.
    ToDiagnose(&'a dyn Fn() -> Result<Diagnosis>),
}

impl Finisher<'_> {
    /// If the bundle of `result` does not show the failure, falls back on less polished ones.
    /// `start` is the case that the reduction began with.
    pub fn finish(
        &self,
        result: &TestCase,
        start: &TestCase,
        completion: Completion,
    ) -> Result<Bundle, Stopped> {
        let mut bundle = self.best_proved_bundle(result, start, completion)?;
        bundle.manifest.findings.memory = self.memory_of_original(start)?;
        Ok(bundle)
    }

    fn best_proved_bundle(
        &self,
        result: &TestCase,
        start: &TestCase,
        completion: Completion,
    ) -> Result<Bundle, Stopped> {
        if completion == Completion::Partial
            && let Some(bundle) = self.proved_bundle_of_own_sources(result)
        {
            return Ok(bundle);
        }
        let packaged = self.proved_bundle(result.clone(), completion);
        if !is_not_reproduced(&packaged) {
            return packaged;
        }
        let Some(id) = result.single_source() else {
            tracing::debug!(
                "the reduced link does not fail from a clean folder, so the first case is packaged"
            );
            return self.proved_bundle(start.clone(), Completion::Partial);
        };
        let raw = result.in_raw_form();
        if result.source(id).form == TextForm::Plain {
            tracing::debug!("the plain text does not fail from a clean folder, so the raw text is packaged");
            let packaged = self.proved_bundle(raw.clone(), completion);
            if !is_not_reproduced(&packaged) {
                return packaged;
            }
        }
        self.proved_bundle(calibrated(&raw, id, self.context, &Cancel::default())?, completion)
    }

    /// A search that is stopped early can hold more text of libraries than the user's own files have. Those
    /// files are then the better result, if they fail alone. The checkpoint keeps what the search has done.
    fn proved_bundle_of_own_sources(&self, result: &TestCase) -> Option<Bundle> {
        // After an interrupt nothing can be proved. A wrong result may be run on other values than the user's.
        if interruption().is_some() || result.execute().is_some() {
            return None;
        }
        let as_written = with_own_sources(result, result.single_source()?, self.context)?;
        if bundled_tokens(&as_written) >= bundled_tokens(result) {
            return None;
        }
        if !self.context.oracles.shows(&as_written) {
            tracing::debug!("the sources as they are written are dropped: they do not fail alone");
            return None;
        }
        match self.proved_bundle(as_written, Completion::Partial) {
            Ok(bundle) if bundle.manifest.proved => {
                let progress = self.context.session.progress;
                progress.note("the sources are smaller than the result so far, so the bundle holds them");
                Some(bundle)
            }
            _ => {
                tracing::debug!("the sources as they are written are dropped: their bundle is not proved");
                None
            }
        }
    }

    fn proved_bundle(&self, mut case: TestCase, completion: Completion) -> Result<Bundle, Stopped> {
        let context = self.context;
        let mut disclosure = None;
        if self.packager.options.anonymizes {
            let anonymized = anonymize::anonymized(case, completion, context)?;
            case = anonymized.case;
            disclosure = Some(anonymized.disclosure);
        }
        let mut bundle = self.packager.bundle(&case, completion);
        if let Some(stage) = stage::reduced(&case, context)? {
            bundle.stage = vec![stage.file];
            bundle.manifest.stage_command = Some(stage.command);
        }
        context.session.enter("package");
        link_stage::add(&mut bundle, &case, context)?;
        if completion == Completion::Reduced && !self.packager.options.anonymizes {
            let slice = context.session.slice.borrow();
            let origins = context.session.origins.borrow();
            bundle.manifest.findings.trigger_place = trigger::locate(&case, slice.as_deref(), &origins);
        }
        // After an interrupt nothing can be run, and the bundle says that it is not proved.
        if interruption().is_none() {
            proof::prove(&mut bundle, &case, context.session)?;
            bundle.manifest.findings.reproducer_memory = memory::of_reproducer(&bundle);
            bundle.manifest.findings.validity = validity::verdict(&case, completion, context)?;
        }
        if let Some(disclosure) = &disclosure {
            disclosure.record(&mut bundle, self.folder_name)?;
        }
        // A test script may need files beside it, which only its author knows of. Its options are unknown too.
        if interruption().is_some() || case.test_script().is_some() {
            return Ok(bundle);
        }
        if !bundle.manifest.proved {
            return Err(Stopped::not_reproduced("repro.sh does not show it from a clean folder"));
        }
        // The workaround for a wrong result is its reference build, which has been confirmed already.
        if completion == Completion::Reduced && case.execute().is_none() {
            self.add_triggers_and_workarounds(&mut bundle, &case)?;
            // A workaround is worded after the user's own command.
            if let Some(disclosure) = &disclosure {
                disclosure.record(&mut bundle, self.folder_name)?;
            }
        }
        Ok(bundle)
    }

    /// The account names the user's files and variables, so an anonymized bundle has none.
    fn memory_of_original(&self, start: &TestCase) -> Result<Option<MemoryAccount>> {
        let context = self.context;
        let is_wanted = memory::is_about_memory(context.diagnosis) && !self.packager.options.anonymizes;
        if !is_wanted || interruption().is_some() {
            return Ok(None);
        }
        match self.original {
            Original::Seen(user_link) => memory::of_original(context.diagnosis, user_link, start, context),
            Original::ToDiagnose(diagnose) => match diagnose() {
                Ok(now) => memory::of_original(&now, None, start, context),
                Err(_) => Ok(None),
            },
        }
    }

    fn add_triggers_and_workarounds(&self, bundle: &mut Bundle, case: &TestCase) -> Result<()> {
        let Context { session, diagnosis, cancel, .. } = self.context;
        let triggers = workarounds::triggers(case, self.context);
        bundle.manifest.findings.triggers = triggers.iter().map(|option| shell_line(option)).collect();
        if self.workaround_builds == 0 || cancel.is_set() {
            return Ok(());
        }
        let repeats =
            bundle.manifest.findings.runs.unwrap_or_default().repeats().max(diagnosis.odds.repeats());
        if repeats > self.workaround_builds {
            session
                .progress
                .note(&format!("no workarounds are tried: one needs --workaround-builds {repeats}"));
            return Ok(());
        }
        (self.deliver)(bundle)?;
        let diagnosed_again;
        let (original, user_link) = match self.original {
            Original::Seen(user_link) => (*diagnosis, user_link),
            Original::ToDiagnose(diagnose) => match diagnose() {
                Ok(now) if diagnosis.failure.without_site().recurs_as(&now.failure) => {
                    diagnosed_again = now;
                    (&diagnosed_again, None)
                }
                _ => {
                    session
                        .progress
                        .note("no workarounds are tried: the original build is gone, or no longer fails");
                    return Ok(());
                }
            },
        };
        session.enter("workarounds");
        let search = workarounds::WorkaroundSearch {
            case,
            triggers: &triggers,
            builds: self.workaround_builds,
            hides_names: self.packager.options.anonymizes,
            context: self.context,
        };
        let found = search.confirmed_on(original, user_link)?;
        // A search that was cut short cannot say that there is no workaround.
        let findings = &mut bundle.manifest.findings;
        if !found.workarounds.is_empty() || !cancel.is_set() {
            findings.workarounds = Some(found.workarounds);
            findings.did_not_help = found.did_not_help;
        }
        if let Some(patch) = found.patch {
            findings.patch = Some(patch.described);
            bundle.patch = Some(patch.text);
        }
        Ok(())
    }
}

fn is_not_reproduced(packaged: &Result<Bundle, Stopped>) -> bool {
    matches!(packaged, Err(Stopped::NotReproduced { .. }))
}
