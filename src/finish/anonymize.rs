//! Keeps the user's words out of a bundle, and lists those that stay.
//!
//! Renaming knows where each language keeps names, and so may miss one. The promise does not rest on it:
//! the finished bundle is searched for every word of the user's, and whatever is found is listed.

mod disclosure;
mod public_words;
mod renaming;
mod scan;

use std::time::{Duration, Instant};

use anyhow::Result;

pub use self::disclosure::Disclosure;
use self::public_words::PublicWords;
use self::renaming::Trial;
use crate::bundle::Completion;
use crate::case::{TestCase, TextForm};
use crate::context::Context;
use crate::lang::{Token, Unit};
use crate::problem::Problem;
use crate::process::{Cancel, clock, interruption};
use crate::reduce::source::trimmed_options;
use crate::session::check_interrupt;

/// The search uses up all of `--time-limit`, so renaming may go on for this long after it.
const OVERTIME: Duration = Duration::from_secs(10);

pub struct Anonymized {
    pub case: TestCase,
    /// Lists what is left of the user's in a bundle that is made from `case`.
    pub disclosure: Disclosure,
}

/// Renames all that can be renamed while the case shows its failure.
pub fn anonymized(mut case: TestCase, completion: Completion, context: &Context) -> Result<Anonymized> {
    context.session.enter("anonymize");
    let public = public_words(&case, context)?;
    let mut time = TimeLeft::new(&context.cancel);
    // An option can hold a word of the user's, and only a finished polish has trimmed the options.
    if let Some(id) = case.single_source()
        && (completion != Completion::Reduced || case.source(id).form == TextForm::Raw)
    {
        case = trimmed_options(case, id, context, &time.for_trimming());
    }
    if let Some(id) = case.expected.failure_id_mut() {
        id.ignores_names = true;
    }

    let units: Vec<&Unit> = case.sources().map(|(_, source)| source.unit.as_ref()).collect();
    let renamed = renaming::rename(&units, &public, |texts| {
        if !time.allows_another_trial() {
            Trial::OutOfTime
        } else if context.oracles.shows(&with_texts(&case, texts)) {
            Trial::Shows
        } else {
            Trial::DoesNotShow
        }
    });
    check_interrupt()?;
    if renamed.untried > 0 {
        let problem = Problem::passing(
            "the time limit came before the reproducer was anonymized, so no bundle is written",
            "allow more time with --time-limit",
        );
        return Err(problem.with("names and strings still to try", renamed.untried).into());
    }
    let disclosure = Disclosure::new(&case, context.diagnosis, public, renamed.kept);
    Ok(Anonymized { case: with_texts(&case, renamed.texts), disclosure })
}

fn public_words(case: &TestCase, context: &Context) -> Result<PublicWords> {
    let scratch = &context.session.scratch;
    let mut public = PublicWords::new();
    public.add_options(&case.recipes(), scratch)?;
    // The sources of a link mostly share a driver and a language, and then their headers are read once.
    let mut asked = Vec::new();
    for compile in case.compiles() {
        let recipe = &compile.recipe;
        let question = (&recipe.program, &recipe.source_form);
        if !asked.contains(&question) {
            asked.push(question);
            public.add_headers(recipe, case.source(compile.source).unit.language, scratch)?;
        }
    }
    Ok(public)
}

/// The case with other tokens in each of its sources.
fn with_texts(case: &TestCase, texts: Vec<Vec<Token>>) -> TestCase {
    let mut changed = case.clone();
    for (id, tokens) in case.source_ids().into_iter().zip(texts) {
        changed.source_mut(id).set_tokens(tokens);
    }
    changed
}

/// Says how long anonymizing may go on.
struct TimeLeft<'a> {
    time_limit: &'a Cancel,
    /// When the renaming first found that the time limit had passed.
    overtime_start: Option<Instant>,
}

impl<'a> TimeLeft<'a> {
    fn new(time_limit: &'a Cancel) -> Self {
        Self { time_limit, overtime_start: None }
    }

    /// An option that is not trimmed in time is only listed, so trimming gets less overtime than renaming.
    fn for_trimming(&self) -> Cancel {
        if self.time_limit.is_set() {
            Cancel::at(Some(clock::now() + OVERTIME / 2))
        } else {
            self.time_limit.clone()
        }
    }

    fn allows_another_trial(&mut self) -> bool {
        if interruption().is_some() {
            return false;
        }
        if !self.time_limit.is_set() {
            return true;
        }
        let start = *self.overtime_start.get_or_insert_with(clock::now);
        clock::since(start) < OVERTIME
    }
}
