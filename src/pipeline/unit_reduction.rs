//! Takes one translation unit from its text to its smallest polished form.

use std::sync::Arc;

use anyhow::Result;
use ustr::UstrSet;

use super::diagnose::Subject;
use super::load::{Loaded, load};
use super::reducer::{Goal, POLISH_UP_TO, Reducer};
use super::setup::Setup;
use super::{polish, slice};
use crate::driver::{Approach, Text};
use crate::lang::{Token, Unit, Zone, tokens};
use crate::oracle::{Both, Oracle, Replay, Verdict};
use crate::process::{Cancel, interruption};
use crate::search::State;
use crate::text;

pub struct UnitReduction<'a> {
    pub reducer: &'a Reducer<'a>,
    pub subject: Subject<'a>,
    pub approaches: &'a [Approach],
    /// Fits each set-up to what the unit is a part of.
    pub adapt: &'a dyn Fn(Setup) -> Setup,
    /// Is given each gain.
    pub save: &'a dyn Fn(&[Token], &Setup),
}

pub struct Reduced {
    pub tokens: Vec<Token>,
    pub setup: Setup,
    /// Whether it fails only as the search has it, or was left so for lack of time.
    pub is_raw: bool,
    pub reserved: Arc<UstrSet>,
    /// The search's best, before any polish.
    pub unpolished: (Arc<State>, Setup),
}

impl UnitReduction<'_> {
    pub fn by_any_approach(&self) -> Result<Option<Reduced>> {
        for approach in self.approaches.iter().take_while(|_| !self.reducer.cancel.is_set()) {
            if let Ok(reduced) = self.follow(approach)? {
                return Ok(Some(reduced));
            }
        }
        Ok(None)
    }

    pub fn prepared(&self, approach: &Approach) -> Result<Option<(Loaded, Setup)>> {
        let Reducer { session, packager, .. } = self.reducer;
        session.enter("preprocess");
        let Some(loaded) = load(approach, self.subject, session)? else { return Ok(None) };
        session.progress.size(loaded.input_tokens);
        packager.count_input(self.subject.path(), loaded.input_tokens);
        let setup = (self.adapt)(Setup::new(approach, &loaded, self.subject));
        Ok(Some((loaded, setup)))
    }

    /// The error says what was seen instead of the failure.
    pub fn follow(&self, approach: &Approach) -> Result<Result<Reduced, String>> {
        let Reducer { session, cancel, .. } = self.reducer;
        let Some((loaded, setup)) = self.prepared(approach)? else { return Ok(Err("-E fails".to_owned())) };
        session.enter("slice");
        let Loaded { unit, reserved, own_files, ptx, .. } = loaded;
        let (start, setup) =
            match slice::first_cut(unit, ptx.as_deref(), setup, self.subject.diagnosis, self.reducer)? {
                Ok((start, setup)) => (Arc::new(start), setup),
                Err(seen) => return Ok(Err(seen)),
            };
        let reserved = Arc::new(reserved);
        if cancel.is_set() {
            return Ok(Ok(Reduced::raw(start, setup, reserved)));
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
        let history = self.search(start, &fast, &setup, &reserved, own_size)?;
        if own_tokens(&history[history.len() - 1].unit) > own_size
            && !cancel.is_set()
            && let Some(reduced) = self.with_macros()?
        {
            return Ok(Ok(reduced));
        }
        self.polished(history, &fast, setup, reserved).map(Ok)
    }

    /// Goes on from an earlier result, as what is around the unit has changed.
    pub fn again(&self, tokens: &[Token], setup: Setup, reserved: Arc<UstrSet>) -> Result<Option<Reduced>> {
        let Reducer { session, cancel, .. } = self.reducer;
        session.enter("search");
        let fast = setup.fast(session)?;
        let Verdict::SameFailure(warnings) = fast.test(tokens, cancel) else { return Ok(None) };
        let unit = Unit::new(tokens.to_vec(), self.subject.source.dialect.language());
        let history =
            self.search(Arc::new(State::new(unit, warnings.len())), &fast, &setup, &reserved, usize::MAX)?;
        (history.len() > 1).then(|| self.polished(history, &fast, setup, reserved)).transpose()
    }

    fn search(
        &self,
        start: Arc<State>,
        oracle: &dyn Oracle,
        setup: &Setup,
        reserved: &UstrSet,
        worthwhile_below: usize,
    ) -> Result<Vec<Arc<State>>> {
        let save = |tokens: &[Token]| (self.save)(tokens, setup);
        self.reducer.search(start, &Goal { oracle, reserved, worthwhile_below, save: &save })
    }

    fn with_macros(&self) -> Result<Option<Reduced>> {
        let Some(approach) = self.approaches.iter().find(|it| it.text == Text::Sources) else {
            return Ok(None);
        };
        let progress = self.reducer.session.progress;
        progress.note("the sources are smaller than their expansion, so they are reduced with their macros");
        Ok(self.follow(approach)?.ok())
    }

    fn polished(
        &self,
        mut history: Vec<Arc<State>>,
        fast: &Replay,
        setup: Setup,
        reserved: Arc<UstrSet>,
    ) -> Result<Reduced> {
        let Reducer { session, workers, cancel, .. } = self.reducer;
        let raw = Reduced::raw(Arc::clone(&history[history.len() - 1]), setup.clone(), reserved);
        if interruption().is_some() || (cancel.is_set() && raw.unpolished.0.unit.size() > POLISH_UP_TO) {
            return Ok(raw);
        }
        // The prelude's slice can hide a clash with the whole of it. Then the search goes on from
        // the last result that the plain driver agrees with, and asks the driver about every gain.
        session.enter("polish");
        let plain = setup.plain(session);
        let agrees =
            |state: &Arc<State>| plain.test(&state.unit.tokens, &Cancel::default()).is_same_failure();
        let Some(agreed) = history.iter().rposition(agrees) else { return Ok(raw) };
        if agreed + 1 < history.len() {
            session.enter("search");
            history = self.search(
                history.swap_remove(agreed),
                &Both(fast, &plain),
                &setup,
                &raw.reserved,
                usize::MAX,
            )?;
            session.enter("polish");
        }
        let tokens =
            polish::format(&history[history.len() - 1].unit, &Both(fast, &plain), &Cancel::default());
        let setup = polish::with_shortcut(setup, &tokens, session, cancel)?;
        let setup = polish::trim_options(&setup, &tokens, session, workers, cancel);
        Ok(Reduced { tokens, setup, is_raw: false, ..raw })
    }
}

impl Reduced {
    fn raw(state: Arc<State>, setup: Setup, reserved: Arc<UstrSet>) -> Self {
        Self {
            tokens: state.unit.tokens.clone(),
            setup: setup.clone(),
            is_raw: true,
            reserved,
            unpolished: (state, setup),
        }
    }
}
