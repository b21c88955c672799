//! The oracle for the joined unit of a link's sources. It splits each candidate into the texts of its files.

use super::probe::Fact;
use super::several_sources::SeveralSources;
use super::verdict::{Audit, CompileError, Oracle, Verdict};
use crate::case::JoinedSources;
use crate::lang::{Edited, Token, Unit};
use crate::process::Cancel;

#[derive(Clone, Copy)]
pub struct JoinedOracle<'a> {
    pub sources: &'a JoinedSources,
    /// Tests the texts of the files. It is a `SeveralSources`, on this machine or on others.
    pub of_files: &'a dyn Oracle,
    /// No edit may add to the disagreements that the sources had at the start.
    allowed_disagreements: usize,
}

impl<'a> JoinedOracle<'a> {
    /// `start` is the joined unit before any edit.
    pub fn new(sources: &'a JoinedSources, of_files: &'a dyn Oracle, start: &Unit) -> Self {
        Self { sources, of_files, allowed_disagreements: sources.disagreements(start).len() }
    }

    /// The same oracle, with another one for the texts of the files.
    pub fn asking(self, of_files: &'a dyn Oracle) -> Self {
        Self { of_files, ..self }
    }

    fn texts_of(&self, candidate: &[Token]) -> Vec<Token> {
        one_after_the_other(&self.sources.split(&self.sources.unit_of(candidate)))
    }
}

impl Oracle for JoinedOracle<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let unit = self.sources.unit_of(candidate);
        let disagreements = self.sources.disagreements(&unit);
        if disagreements.len() > self.allowed_disagreements {
            let as_error = |span| CompileError { place: Some(span), ..CompileError::default() };
            return Verdict::Rejected(disagreements.into_iter().map(as_error).collect());
        }
        let texts = self.sources.split(&unit);
        match self.of_files.test(&one_after_the_other(&texts), cancel) {
            Verdict::SameFailure(warnings) => Verdict::SameFailure(in_joined_unit(&warnings, &texts)),
            Verdict::Rejected(errors) => Verdict::Rejected(in_joined_unit(&errors, &texts)),
            verdict => verdict,
        }
    }

    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        self.of_files.audit(&self.texts_of(accepted), cancel)
    }

    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        self.of_files.can_judge(&self.texts_of(accepted), cancel)
    }

    fn answers_probes(&self) -> bool {
        self.of_files.answers_probes()
    }

    /// A front end can read the joined unit as one file.
    fn facts(&self, probed: &[Token], cancel: &Cancel) -> Option<Vec<Fact>> {
        self.of_files.facts(probed, cancel)
    }
}

fn one_after_the_other(texts: &[Edited]) -> Vec<Token> {
    SeveralSources::candidate(texts.iter().map(|text| &text.tokens[..]))
}

/// Turns the places of messages about the texts of the files into places in the joined unit.
fn in_joined_unit(messages: &[CompileError], texts: &[Edited]) -> Vec<CompileError> {
    let mut origins = Vec::new();
    for text in texts {
        origins.extend(text.origins.iter().map(|&origin| Some(origin as usize)));
        // The separator after each text is not in the joined unit.
        origins.push(None);
    }
    messages.iter().map(|message| message.moved(|at| *origins.get(at)?)).collect()
}
