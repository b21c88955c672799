//! Takes one translation unit from its text to its smallest polished form.

use std::sync::Arc;

use anyhow::{Result, bail};
use ustr::UstrSet;

use super::diagnose::SourceBuild;
use super::load::{Loaded, load};
use super::reducer::{Goal, History, POLISH_UP_TO, Reducer};

use super::setup::Setup;
use super::state::Stage;
use super::{polish, slice};
use crate::driver::{Approach, TextSource};
use crate::intake::limits;
use crate::lang::{Token, Unit, Zone, tokens};
use crate::oracle::{Audit, Both, Oracle, Replay, Verdict};
use crate::process::{Cancel, interruption};
use crate::search::State;
use crate::text;

pub struct UnitReduction<'a> {
    pub reducer: &'a Reducer<'a>,
    pub subject: SourceBuild<'a>,
    pub approaches: &'a [Approach],
    /// Fits each set-up to what the unit is a part of.
    pub adapt: &'a dyn Fn(Setup) -> Setup,
    /// Is given each gain.
    pub save: &'a dyn Fn(&Gain),
}

pub struct Gain<'a> {
    pub tokens: &'a [Token],
    pub setup: &'a Setup,
    pub reserved: &'a UstrSet,
    pub stage: Stage,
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
        let setup = (self.adapt)(Setup::new(approach, &loaded, self.subject));
        packager.count_input(&setup.stem, loaded.input_tokens);
        Ok(Some((loaded, setup)))
    }

    /// The error says what was seen instead of the failure.
    pub fn follow(&self, approach: &Approach) -> Result<Result<Reduced, String>> {
        let Some((loaded, setup)) = self.prepared(approach)? else { return Ok(Err("-E fails".to_owned())) };
        let Loaded { unit, reserved, ptx, .. } = &loaded;
        limits::check_nesting(&self.subject.source.name, unit)?;
        (self.save)(&Gain {
            tokens: &unit.tokens,
            setup: &setup,
            reserved,
            stage: Stage::Loaded(ptx.clone()),
        });
        self.sliced_and_searched(loaded, setup)
    }

    pub fn sliced_and_searched(&self, loaded: Loaded, setup: Setup) -> Result<Result<Reduced, String>> {
        let Reducer { session, cancel, .. } = self.reducer;
        session.enter("slice");
        let Loaded { unit, reserved, own_files, ptx, .. } = loaded;
        let whole = unit.len();
        let (start, setup) =
            match slice::first_cut(unit, ptx.as_deref(), setup, self.subject.diagnosis, self.reducer)? {
                Ok((start, setup)) => (Arc::new(start), setup),
                Err(seen) => return Ok(Err(seen)),
            };
        let reserved = Arc::new(reserved);
        if start.unit.len() < whole {
            (self.save)(&Gain {
                tokens: &start.unit.tokens,
                setup: &setup,
                reserved: &reserved,
                stage: Stage::Searching,
            });
        }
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
        let history = self.search(start, (&fast, None), &setup, &reserved, own_size)?;
        if own_tokens(&history[history.len() - 1].unit) > own_size
            && !cancel.is_set()
            && let Some(reduced) = self.with_macros()?
        {
            return Ok(Ok(reduced));
        }
        self.polished(history, &fast, setup, reserved).map(Ok)
    }

    /// Goes on from an earlier result; `None` if that no longer shows the failure. Unless it `needs_polish`,
    /// the same if nothing more can go.
    pub fn again(&self, earlier: &Gain, needs_polish: bool) -> Result<Option<Reduced>> {
        let (Reducer { session, cancel, .. }, Gain { tokens, setup, reserved, stage }) =
            (self.reducer, earlier);
        session.enter("search");
        let fast = setup.fast_and_checked(tokens, session, cancel)?;
        let test = || fast.test(tokens, &Cancel::default());
        let verdict = match test() {
            // The run may have been stopped before it knew that the failure comes and goes.
            Verdict::Lost if needs_polish && fast.audit(tokens, cancel) == Audit::TurnedFlaky => test(),
            verdict => verdict,
        };
        let warnings = match verdict {
            Verdict::SameFailure(warnings) => warnings.len(),
            Verdict::Inconclusive(trouble) => {
                bail!("cannot test the saved result: {trouble}")
            }
            _ => return Ok(None),
        };
        let start = Arc::new(State::new(
            Unit::new(tokens.to_vec(), self.subject.source.dialect.language()),
            warnings,
        ));
        let history = match stage {
            Stage::Searched => vec![start],
            _ => self.search(start, (&fast, None), setup, reserved, usize::MAX)?,
        };
        (history.len() > 1 || needs_polish)
            .then(|| self.polished(history, &fast, (*setup).clone(), Arc::new((*reserved).clone())))
            .transpose()
    }

    fn search(
        &self,
        start: Arc<State>,
        (fast, second): (&Replay, Option<&Replay>),
        setup: &Setup,
        reserved: &UstrSet,
        worthwhile_below: usize,
    ) -> Result<History> {
        let save = |tokens: &[Token], stage| (self.save)(&Gain { tokens, setup, reserved, stage });
        let goal = Goal {
            setup,
            fast,
            second,
            reserved,
            worthwhile_below,
            save: &|tokens| save(tokens, Stage::Searching),
        };
        let history = self.reducer.search(start, &goal)?;
        let best = &history[history.len() - 1].unit;
        if !self.reducer.cancel.is_set() && best.size() <= worthwhile_below {
            save(&best.tokens, Stage::Searched);
        }
        Ok(history)
    }

    fn with_macros(&self) -> Result<Option<Reduced>> {
        let Some(approach) = self.approaches.iter().find(|it| it.text == TextSource::Sources) else {
            return Ok(None);
        };
        let progress = self.reducer.session.progress;
        progress.note("the sources are smaller than their expansion, so they are reduced with their macros");
        Ok(self.follow(approach)?.ok())
    }

    fn polished(
        &self,
        mut history: History,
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
                (fast, Some(&plain)),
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
