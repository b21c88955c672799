//! A failure on one source: each approach of the driver is tried until one gives a bundle.

use anyhow::Result;

use super::anonymize::{NEUTRAL_STEM, anonymize};
use super::diagnose::SourceBuild;
use super::load::Loaded;
use super::outcome::Original;
use super::reducer::Reducer;
use super::session::check_interrupt;
use super::setup::Setup;
use super::state::{Best, SavedUnit, Stage};
use super::unit_reduction::{Gain, Reduced, UnitReduction};
use super::{ir_stage, polish, ptx_stage, workarounds};
use crate::bundle::{Bundle, Completion};
use crate::lang::{Language, Token, Unit};
use crate::oracle::Oracle;
use crate::problem::Problem;
use crate::process::{Cancel, interruption};

/// A bundle, or what was seen instead of the failure.
type Attempted = Result<Result<Bundle, String>>;

pub fn reduce(subject: SourceBuild, original: &Original, reducer: &Reducer) -> Result<Bundle> {
    let approaches = subject.command.driver.approaches(&subject.evidence());
    let save = |gain: &Gain| save(gain, reducer);
    let adapt = |setup: Setup| match reducer.settings.anonymizes {
        true => Setup { stem: NEUTRAL_STEM.to_owned(), ..setup },
        false => setup,
    };
    let reduction = UnitReduction { reducer, subject, approaches: &approaches, adapt: &adapt, save: &save };
    let (finish, mut last_seen) = (Finish { subject, original, reducer }, String::new());
    for approach in &approaches {
        let attempted = match reducer.settings.only_preprocess {
            true => match reduction.prepared(approach)? {
                Some((loaded, setup)) => {
                    // Only for the rate.
                    setup.fast(reducer.session)?.audit(&loaded.unit.tokens, &reducer.cancel);
                    finish.unpolished(&loaded.unit, &setup, Completion::Preprocessed)?
                }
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
        "the failure may be rare, or depend on other files or on their names; try again, or use --test",
    );
    Err(problem.with("seen instead", last_seen).into())
}

pub fn resume(
    saved: SavedUnit,
    stage: Stage,
    subject: SourceBuild,
    original: &Original,
    reducer: &Reducer,
) -> Result<Bundle> {
    let tokens = saved.tokens(reducer.session);
    let (mut setup, reserved) = (saved.setup, saved.reserved.unwrap_or_default());
    setup.pinned.failure.cause = subject.diagnosis.failure.cause;
    if subject.command.is_script() {
        setup.recipe.program = subject.command.program.clone();
    }
    let save = |gain: &Gain| save(gain, reducer);
    let reduction = UnitReduction { reducer, subject, approaches: &[], adapt: &|it| it, save: &save };
    let reduced = match stage {
        Stage::Loaded(ptx) => {
            let (unit, own_files, companions) =
                (Unit::new(tokens, subject.source.dialect.language()), Vec::new(), Vec::new());
            reduction.sliced_and_searched(
                Loaded { input_tokens: unit.len(), unit, reserved, own_files, companions, ptx },
                setup,
            )?
        }
        stage => {
            reducer.packager.note_saved(tokens.len());
            reduction
                .again(&Gain { tokens: &tokens, setup: &setup, reserved: &reserved, stage }, true)?
                .ok_or(String::new())
        }
    };
    let attempted = match reduced {
        Ok(reduced) => Finish { subject, original, reducer }.packaged(&reduced)?,
        Err(seen) => Err(seen),
    };
    let next = "resume on a machine like the first, or start anew with `offrepro reduce`";
    attempted.map_err(|seen| {
        Problem::not_shown("the saved result does not show the failure here", next)
            .with("seen instead", seen)
            .into()
    })
}

fn save(gain: &Gain, reducer: &Reducer) {
    let (Gain { tokens, setup, reserved, stage }, packager) = (gain, reducer.packager);
    let saved = SavedUnit::new(tokens, setup, Some(reserved), reducer.session);
    packager.checkpoint(Ok(Best::Unit(Box::new(saved), stage.clone())));
    if !matches!(stage, Stage::Loaded(_)) {
        packager.save_progress(tokens.len(), |it| it.of_unit(tokens, setup, true, Completion::Partial));
    }
}

/// What is left to do once the text is as small as it gets.
struct Finish<'a> {
    subject: SourceBuild<'a>,
    original: &'a Original<'a>,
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
        let Reducer { session, packager, settings, workers, .. } = self.reducer;
        let (mut tokens, mut setup, mut kept) = (tokens.to_vec(), setup.clone(), None);
        if settings.anonymizes {
            session.enter("anonymize");
            if completion != Completion::Reduced || is_raw {
                setup = polish::trim_options(&setup, &tokens, session, workers, &Cancel::default());
            }
            setup.pinned.ignores_names = true;
            let oracle = if is_raw { setup.raw(session) } else { setup.plain(session) };
            let shows = |texts: &[Vec<Token>]| oracle.test(&texts[0], &Cancel::default()).is_same_failure();
            let mut renamed = anonymize(&[(&tokens, self.language())], &shows)?;
            (tokens, kept) = (renamed.texts.swap_remove(0), Some(renamed.kept));
        }
        let setup = &setup;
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
            self.original.add_outcome(&mut bundle, &triggers, &search, self.reducer)?;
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
