//! A failure on one source: each approach of the driver is tried until one gives a bundle.

use anyhow::Result;

use super::anonymize::{NEUTRAL_STEM, anonymize};
use super::diagnose::Subject;
use super::reducer::Reducer;
use super::session::check_interrupt;
use super::setup::Setup;
use super::unit_reduction::{Reduced, UnitReduction};
use super::{ir_stage, ptx_stage, workarounds};
use crate::bundle::{Bundle, Completion};
use crate::lang::{Language, Token, Unit};
use crate::oracle::Oracle;
use crate::problem::Problem;
use crate::process::{Cancel, interruption};

/// A bundle, or what was seen instead of the failure.
type Attempted = Result<Result<Bundle, String>>;

pub fn reduce(subject: Subject, reducer: &Reducer) -> Result<Bundle> {
    let approaches = subject.command.driver.approaches(&subject.evidence());
    let save = |tokens: &[Token], setup: &Setup| {
        reducer
            .packager
            .save_progress(tokens.len(), |it| it.of_unit(tokens, setup, true, Completion::Partial))
    };
    let adapt = |setup: Setup| match reducer.settings.anonymizes {
        true => Setup { stem: NEUTRAL_STEM.to_owned(), ..setup },
        false => setup,
    };
    let reduction = UnitReduction { reducer, subject, approaches: &approaches, adapt: &adapt, save: &save };
    let (finish, mut last_seen) = (Finish { subject, reducer }, String::new());
    for approach in &approaches {
        let attempted = match reducer.settings.only_preprocess {
            true => match reduction.prepared(approach)? {
                Some((loaded, setup)) => finish.unpolished(&loaded.unit, &setup, Completion::Preprocessed)?,
                None => Err("-E fails".to_owned()),
            },
            false => match reduction.follow(approach)? {
                Ok(reduced) => finish.packaged(&reduced)?,
                Err(seen) => Err(seen),
            },
        };
        match attempted {
            Ok(bundle) => return Ok(bundle),
            Err(seen) => last_seen = seen,
        }
        check_interrupt()?;
    }
    let problem = Problem::not_shown(
        "the failure does not show again on a standalone file",
        "run the build a few times: the failure may come and go, or depend on other files or on their names",
    );
    Err(problem.with("seen instead", last_seen).into())
}

/// What is left to do once the text is as small as it gets.
struct Finish<'a> {
    subject: Subject<'a>,
    reducer: &'a Reducer<'a>,
}

impl Finish<'_> {
    fn packaged(&self, reduced: &Reduced) -> Attempted {
        let Reduced { tokens, setup, unpolished: (best, raw_setup), .. } = reduced;
        if !reduced.is_raw
            && let Ok(bundle) = self.proved(tokens, setup, false, self.reducer.completion())?
        {
            return Ok(Ok(bundle));
        }
        self.unpolished(&best.unit, raw_setup, self.reducer.completion())
    }

    /// Packages text with its part of the prelude, for the driver to take as already preprocessed.
    fn unpolished(&self, unit: &Unit, setup: &Setup, completion: Completion) -> Attempted {
        if let Ok(bundle) = self.proved(&unit.tokens, setup, true, completion)? {
            return Ok(Ok(bundle));
        }
        match setup.calibrated(unit, self.reducer.session, &Cancel::default())? {
            Ok(calibrated) => self.proved(&unit.tokens, &calibrated, true, completion),
            Err(seen) => Ok(Err(seen)),
        }
    }

    fn proved(&self, tokens: &[Token], setup: &Setup, is_raw: bool, completion: Completion) -> Attempted {
        let Reducer { session, packager, settings, .. } = self.reducer;
        let (mut tokens, mut kept) = (tokens.to_vec(), None);
        if settings.anonymizes {
            session.enter("anonymize");
            let oracle = if is_raw { setup.raw(session) } else { setup.plain(session) };
            let shows = |texts: &[Vec<Token>]| oracle.test(&texts[0], &Cancel::default()).is_same_failure();
            let mut renamed = anonymize(&[(&tokens, self.language())], &shows)?;
            (tokens, kept) = (renamed.texts.swap_remove(0), Some(renamed.kept));
        }
        let mut bundle = packager.of_unit(&tokens, setup, is_raw, completion);
        if !is_raw && interruption().is_none() {
            self.add_stage(&mut bundle, &tokens, setup)?;
        }
        session.enter("package");
        packager.prove(&mut bundle, &[&setup.recipe], kept)?;
        // A script may need files beside it, which only its author knows of.
        if !bundle.manifest.proved && bundle.test_script.is_none() && interruption().is_none() {
            return Ok(Err("repro.sh does not show it from a clean folder".to_owned()));
        }
        if completion == Completion::Reduced && bundle.test_script.is_none() {
            let triggers = workarounds::triggers(&tokens, setup, self.reducer);
            let search =
                |original: &_| Ok(workarounds::for_unit(&tokens, setup, &triggers, original, self.reducer));
            self.reducer.add_outcome(&mut bundle, &triggers, self.subject.diagnosis, &search)?;
        }
        Ok(Ok(bundle))
    }

    fn add_stage(&self, bundle: &mut Bundle, tokens: &[Token], setup: &Setup) -> Result<()> {
        let failure = &setup.pinned.failure;
        let stage = match self.language() {
            Language::Ptx => None,
            _ if failure.tool == "ptxas" => ptx_stage::reduced(tokens, setup, self.reducer)?,
            Language::Cpp if failure.is_in_llvm() && setup.recipe.driver.name() == "clang" => {
                ir_stage::reduced(tokens, setup, self.reducer)?
            }
            _ => None,
        };
        (bundle.stage, bundle.manifest.stage_command) = stage.unzip();
        Ok(())
    }

    fn language(&self) -> Language {
        self.subject.source.dialect.language()
    }
}
