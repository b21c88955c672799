//! A failure on one source: each approach of the driver is tried until one gives a bundle.

use anyhow::Result;

use super::diagnose::Subject;
use super::reducer::Reducer;
use super::session::check_interrupt;
use super::setup::Setup;
use super::unit_reduction::{Reduced, UnitReduction};
use super::{ir_stage, ptx_stage};
use crate::bundle::{Bundle, Completion};
use crate::lang::{Language, Token, Unit};
use crate::problem::Problem;
use crate::process::{Cancel, interruption};

/// A bundle, or what was seen instead of the failure.
type Attempted = Result<Result<Bundle, String>>;

pub fn reduce(subject: Subject, only_standalone: bool, reducer: &Reducer) -> Result<Bundle> {
    let approaches = subject.command.driver.approaches(&subject.evidence());
    let save = |tokens: &[Token], setup: &Setup| {
        reducer
            .packager
            .save_progress(tokens.len(), |it| it.of_unit(tokens, setup, true, Completion::Partial))
    };
    let reduction =
        UnitReduction { reducer, subject, approaches: &approaches, adapt: &|setup| setup, save: &save };
    let mut last_seen = String::new();
    for approach in &approaches {
        let attempted = match only_standalone {
            true => match reduction.prepared(approach)? {
                Some((loaded, setup)) => unpolished(&loaded.unit, &setup, Completion::Preprocessed, reducer)?,
                None => Err("-E fails".to_owned()),
            },
            false => match reduction.follow(approach)? {
                Ok(reduced) => packaged(&reduced, reducer)?,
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

fn packaged(reduced: &Reduced, reducer: &Reducer) -> Attempted {
    let Reduced { tokens, setup, unpolished: (best, raw_setup), .. } = reduced;
    if !reduced.is_raw {
        let mut bundle = reducer.packager.of_unit(tokens, setup, false, reducer.completion());
        let failure = &setup.pinned.failure;
        let stage = match best.unit.language {
            _ if interruption().is_some() => None,
            Language::Ptx => None,
            _ if failure.tool == "ptxas" => ptx_stage::reduced(tokens, setup, reducer)?,
            Language::Cpp if failure.is_in_llvm() && setup.recipe.driver.name() == "clang" => {
                ir_stage::reduced(tokens, setup, reducer)?
            }
            _ => None,
        };
        (bundle.stage, bundle.manifest.stage_command) = stage.unzip();
        if let Ok(bundle) = proved(bundle, setup, reducer)? {
            return Ok(Ok(bundle));
        }
    }
    unpolished(&best.unit, raw_setup, reducer.completion(), reducer)
}

/// Packages text with its part of the prelude, for the driver to take as already preprocessed.
fn unpolished(unit: &Unit, setup: &Setup, completion: Completion, reducer: &Reducer) -> Attempted {
    let under = |setup: &Setup| {
        proved(reducer.packager.of_unit(&unit.tokens, setup, true, completion), setup, reducer)
    };
    if let Ok(bundle) = under(setup)? {
        return Ok(Ok(bundle));
    }
    match setup.calibrated(unit, reducer.session, &Cancel::default())? {
        Ok(calibrated) => under(&calibrated),
        Err(seen) => Ok(Err(seen)),
    }
}

fn proved(mut bundle: Bundle, setup: &Setup, reducer: &Reducer) -> Attempted {
    reducer.session.enter("package");
    if interruption().is_none() {
        reducer.packager.prove(&mut bundle, &[&setup.recipe])?;
    }
    // A script may need files beside it, which only its author knows of.
    let is_done = bundle.manifest.proved || bundle.test_script.is_some() || interruption().is_some();
    Ok(is_done.then_some(bundle).ok_or("repro.sh does not show it from a clean folder".to_owned()))
}
