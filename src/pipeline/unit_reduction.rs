//! Takes one translation unit from its text to a bundle.

use std::sync::Arc;

use anyhow::Result;
use ustr::UstrSet;

use super::diagnose::Diagnosis;
use super::load::{Loaded, load};
use super::reducer::{Goal, POLISH_UP_TO, Reducer};
use super::setup::Setup;
use super::{ir_stage, polish, ptx_stage, slice};
use crate::bundle::{Bundle, Completion, Proof};
use crate::driver::{Approach, Text};
use crate::lang::{Language, Token, Unit, Zone, tokens};
use crate::oracle::{Both, Oracle};
use crate::process::{Cancel, interruption};
use crate::search::State;
use crate::text;

/// A bundle, or what was seen instead of the failure.
type Attempted = Result<Result<Bundle, String>>;

pub struct UnitReduction<'a> {
    pub reducer: &'a Reducer<'a>,
    pub diagnosis: &'a Diagnosis,
    pub approaches: &'a [Approach],
    pub only_preprocess: bool,
}

impl UnitReduction<'_> {
    pub fn follow(&self, approach: &Approach) -> Attempted {
        let Reducer { session, packager, cancel, .. } = self.reducer;
        session.enter("preprocess");
        let Some(loaded) = load(approach, self.diagnosis, session)? else {
            return Ok(Err("-E fails".to_owned()));
        };
        let setup = Setup::new(approach, &loaded, self.diagnosis);
        session.progress.size(loaded.input_tokens);
        packager.count_input(loaded.input_tokens);
        if self.only_preprocess {
            return self.unpolished(&loaded.unit, &setup, Completion::Preprocessed);
        }
        session.enter("slice");
        let Loaded { unit, reserved, own_files, ptx, .. } = loaded;
        let (start, setup) =
            match slice::first_cut(unit, ptx.as_deref(), setup, self.diagnosis, self.reducer)? {
                Ok(sliced) => sliced,
                Err(seen) => return Ok(Err(seen)),
            };
        if cancel.is_set() {
            return self.unpolished(&start.unit, &setup, Completion::Partial);
        }

        session.enter("search");
        let setup = polish::with_shortcut(setup, &start.unit.tokens, session, cancel)?;
        let own_tokens = |unit: &Unit| unit.tokens.iter().filter(|token| token.zone == Zone::Own).count();
        // Macros can make the project's text larger than its sources.
        let sizes = own_files.iter().map(|path| text::read(path).map_or(0, |it| tokens(&it).len()));
        let own_size = Some(sizes.sum())
            .filter(|&size| size > 0 && own_tokens(&start.unit) > size)
            .unwrap_or(usize::MAX);
        let fast = setup.fast_and_checked(&start.unit.tokens, session, cancel)?;
        let history = self.search(Arc::new(start), &fast, &setup, &reserved, own_size)?;
        let best = Arc::clone(&history[history.len() - 1]);
        if interruption().is_some() || (cancel.is_set() && best.unit.size() > POLISH_UP_TO) {
            return self.unpolished(&best.unit, &setup, Completion::Partial);
        }
        if own_tokens(&best.unit) > own_size
            && !cancel.is_set()
            && let Some(bundle) = self.with_macros()?
        {
            return Ok(Ok(bundle));
        }
        match self.polished(history, &fast, &setup, &reserved)? {
            Some(bundle) => Ok(Ok(bundle)),
            None => self.unpolished(&best.unit, &setup, self.reducer.completion()),
        }
    }

    fn search(
        &self,
        start: Arc<State>,
        oracle: &dyn Oracle,
        setup: &Setup,
        reserved: &UstrSet,
        worthwhile_below: usize,
    ) -> Result<Vec<Arc<State>>> {
        let save = |tokens: &[Token]| {
            self.reducer
                .packager
                .save_progress(tokens.len(), |it| it.of_unit(tokens, setup, true, Completion::Partial))
        };
        self.reducer.search(start, &Goal { oracle, reserved, worthwhile_below, save: &save })
    }

    fn with_macros(&self) -> Result<Option<Bundle>> {
        let Some(approach) = self.approaches.iter().find(|it| it.text == Text::Sources) else {
            return Ok(None);
        };
        let progress = self.reducer.session.progress;
        progress.note("the sources are smaller than their expansion, so they are reduced with their macros");
        Ok(self.follow(approach)?.ok())
    }

    /// Packages a result that the plain driver fails on. `None` if there is none, or its script does not.
    fn polished(
        &self,
        mut history: Vec<Arc<State>>,
        fast: &dyn Oracle,
        setup: &Setup,
        reserved: &UstrSet,
    ) -> Result<Option<Bundle>> {
        let Reducer { session, packager, workers, cancel, .. } = self.reducer;
        // The prelude's slice can hide a clash with the whole of it. Then the search goes on from
        // the last result that the plain driver agrees with, and asks the driver about every gain.
        session.enter("polish");
        let plain = setup.plain(session);
        let agrees =
            |state: &Arc<State>| plain.test(&state.unit.tokens, &Cancel::default()).is_same_failure();
        let Some(agreed) = history.iter().rposition(agrees) else { return Ok(None) };
        if agreed + 1 < history.len() {
            session.enter("search");
            history =
                self.search(history.swap_remove(agreed), &Both(fast, &plain), setup, reserved, usize::MAX)?;
            session.enter("polish");
        }
        let best = &history[history.len() - 1].unit;
        let tokens = polish::format(best, &Both(fast, &plain), &Cancel::default());
        let completion = self.reducer.completion();
        let setup = polish::with_shortcut(setup.clone(), &tokens, session, cancel)?;
        let setup = polish::trim_options(&setup, &tokens, session, workers, cancel);
        let mut bundle = packager.of_unit(&tokens, &setup, false, completion);
        let failure = &setup.pinned.failure;
        let stage = match best.language {
            _ if interruption().is_some() => None,
            Language::Ptx => None,
            _ if failure.tool == "ptxas" => ptx_stage::reduced(&tokens, &setup, self.reducer)?,
            Language::Cpp if failure.is_in_llvm() && setup.recipe.driver.name() == "clang" => {
                ir_stage::reduced(&tokens, &setup, self.reducer)?
            }
            _ => None,
        };
        (bundle.stage, bundle.manifest.stage_command) = stage.unzip();
        session.enter("package");
        packager.prove(&mut bundle, &[&setup.recipe])?;
        // A script may need files beside it, which only its author knows of.
        Ok((bundle.manifest.proved || bundle.test_script.is_some() || interruption().is_some())
            .then_some(bundle))
    }

    /// Packages text with its part of the prelude, for the driver to take as already preprocessed.
    fn unpolished(&self, unit: &Unit, setup: &Setup, completion: Completion) -> Attempted {
        let Reducer { session, packager, .. } = self.reducer;
        session.enter("package");
        let proved = |setup: &Setup| {
            let mut bundle = packager.of_unit(&unit.tokens, setup, true, completion);
            let is_done = interruption().is_some()
                || matches!(packager.prove(&mut bundle, &[&setup.recipe])?, Proof::Reproduced)
                || interruption().is_some()
                || bundle.test_script.is_some();
            anyhow::Ok(
                is_done.then_some(bundle).ok_or("repro.sh does not show it from a clean folder".to_owned()),
            )
        };
        if let Ok(bundle) = proved(setup)? {
            return Ok(Ok(bundle));
        }
        match setup.calibrated(unit, session, &Cancel::default())? {
            Ok(calibrated) => proved(&calibrated),
            Err(seen) => Ok(Err(seen)),
        }
    }
}
