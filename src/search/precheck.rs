//! Finds out in one run of the front end which of many edits do not compile.
//!
//! In a small unit, half of all queries end in a compile error, and nearly all of their time goes into
//! starting the compiler. So the candidates of many doubtful edits are put into one file, each in a
//! namespace of its own. An edit whose namespace has an error is refused as if it had been tested alone.

use std::sync::OnceLock;

use super::attempt::{Attempt, AttemptResult};
use crate::lang::{Span, Token, Unit, Zone, tokens};
use crate::oracle::{CompileError, Oracle, Verdict};
use crate::process::Cancel;

/// The candidates of one precheck have about this many tokens together.
const TOKEN_BUDGET: usize = 8000;
const MAX_EDITS: usize = 40;
/// A precheck costs as much as two or three queries, so it does not pay for fewer edits.
pub const MIN_EDITS: usize = 8;
/// The file starts with this many copies of the unedited unit. They show that the code means the same in a
/// namespace, and that its copies do not clash, as two definitions of an `extern "C"` function would.
const CONTROLS: usize = 2;
/// This never compiles. Its error shows that the front end has read all before it, and stops the later stages.
const END: &str = "offrepro_end offrepro_end;";

/// How many edits one precheck takes in a unit of `size` tokens.
pub fn capacity(size: usize) -> usize {
    (TOKEN_BUDGET / size.max(1)).min(MAX_EDITS)
}

/// Returns a fate for each attempt, which is `Fate::Untested` unless its edit is certain to be refused.
/// The result has no fates at all if the front end cannot judge copies of this unit.
pub fn run(base: &Unit, attempts: &[Attempt], oracle: &dyn Oracle, cancel: &Cancel) -> AttemptResult {
    let mut file = CombinedFile::starting_with_prelude_of(base);
    for _ in 0..CONTROLS {
        file.add(base.tokens.clone());
    }
    let mut fates = Vec::new();
    // The indices of the attempts that have a copy in the file.
    let mut asking = Vec::new();
    for (index, attempt) in attempts.iter().enumerate() {
        let recorder = Recorder::default();
        fates.push(attempt.run(&recorder, cancel).fates[0]);
        if let Some(candidate) = recorder.candidate.into_inner() {
            file.add(candidate);
            asking.push(index);
        }
    }
    file.tokens.extend(on_new_line(END));

    let Some(errors) = oracle.front_end_errors(&file.tokens, cancel) else { return AttemptResult::default() };
    let (controls, copies) = file.copies.split_at(CONTROLS);
    if errors.is_empty() || controls.iter().any(|control| !control.errors_among(&errors).is_empty()) {
        tracing::debug!("a precheck is dropped: the front end crashes, or refuses the unit in a namespace");
        return AttemptResult { queries: 1, ..AttemptResult::default() };
    }
    for (copy, index) in copies.iter().zip(asking) {
        let refusal = KnownRefusal { candidate: &copy.candidate, errors: copy.errors_among(&errors) };
        if !refusal.errors.is_empty() && !copy.follows_confusion(&errors) {
            // The errors are traced in the usual way. If they show that the sweep took too much, the
            // attempt asks about another candidate, and stays untested.
            fates[index] = attempts[index].run(&refusal, cancel).fates[0];
        }
    }
    AttemptResult { fates, queries: 1, ..AttemptResult::default() }
}

/// One prelude, followed by the code of each candidate.
struct CombinedFile {
    tokens: Vec<Token>,
    copies: Vec<CandidateCopy>,
}

struct CandidateCopy {
    candidate: Vec<Token>,
    /// Where the lines that open its namespace are in the file.
    opening: Span,
    /// For each token of the copy, its position in the candidate. The copy starts right after `opening`.
    positions: Vec<usize>,
}

impl CombinedFile {
    fn starting_with_prelude_of(base: &Unit) -> Self {
        let prelude = base.tokens.iter().filter(|token| token.zone == Zone::Prelude);
        Self { tokens: prelude.copied().collect(), copies: Vec::new() }
    }

    fn add(&mut self, candidate: Vec<Token>) {
        let name = format!("offrepro_copy_{}", self.copies.len());
        let start = self.tokens.len();
        // The typedef compiles only at file scope, so it shows whether the parser has recovered from the last copy.
        self.tokens.extend(on_new_line(&format!(
            "namespace {name} {{ struct offrepro_mark; }} typedef ::{name}::offrepro_mark {name}_mark; \
             namespace {name} {{"
        )));
        let opening = start..self.tokens.len();
        let positions: Vec<usize> =
            (0..candidate.len()).filter(|&at| candidate[at].zone != Zone::Prelude).collect();
        self.tokens.extend(positions.iter().map(|&at| candidate[at]));
        if let Some(first) = self.tokens.get_mut(opening.end) {
            first.starts_line = true;
        }
        self.tokens.extend(on_new_line("}"));
        self.copies.push(CandidateCopy { candidate, opening, positions });
    }
}

impl CandidateCopy {
    /// The errors that lie in this copy or in a template that it instantiates, with places in the candidate.
    fn errors_among(&self, errors: &[CompileError]) -> Vec<CompileError> {
        let in_candidate = |at: usize| self.positions.get(at.checked_sub(self.opening.end)?).copied();
        let moved = errors.iter().map(|error| error.moved(in_candidate));
        moved.filter(|error| error.place.is_some() || !error.context.is_empty()).collect()
    }

    /// Whether the parser was still confused by an earlier error when it came to this copy.
    fn follows_confusion(&self, errors: &[CompileError]) -> bool {
        errors
            .iter()
            .filter_map(|error| error.place.as_ref())
            .any(|place| self.opening.contains(&place.start))
    }
}

fn on_new_line(text: &str) -> Vec<Token> {
    let mut line = tokens(text);
    line[0].starts_line = true;
    line
}

/// An oracle that only notes the candidate that an attempt asks about.
#[derive(Default)]
struct Recorder {
    candidate: OnceLock<Vec<Token>>,
}

impl Oracle for Recorder {
    fn test(&self, candidate: &[Token], _: &Cancel) -> Verdict {
        self.candidate.get_or_init(|| candidate.to_vec());
        Verdict::Inconclusive(String::new())
    }
}

/// An oracle that knows the errors of one candidate, and nothing of any other.
struct KnownRefusal<'a> {
    candidate: &'a [Token],
    errors: Vec<CompileError>,
}

impl Oracle for KnownRefusal<'_> {
    fn test(&self, candidate: &[Token], _: &Cancel) -> Verdict {
        if candidate.iter().map(|token| token.text).eq(self.candidate.iter().map(|token| token.text)) {
            Verdict::Rejected(self.errors.clone())
        } else {
            Verdict::Inconclusive(String::new())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::Edit;
    use crate::lang::cpp::Declaration;
    use crate::search::attempt::Fate;
    use crate::search::state::State;
    use crate::search::testing::{parse, span_of};

    /// A front end that reports an error at each of these words. It counts nothing else as an error.
    struct Refuses(&'static [&'static str]);

    impl Oracle for Refuses {
        fn test(&self, _: &[Token], _: &Cancel) -> Verdict {
            panic!("a precheck tests no candidate by itself")
        }

        fn front_end_errors(&self, code: &[Token], _: &Cancel) -> Option<Vec<CompileError>> {
            let places = (0..code.len()).filter(|&at| self.0.contains(&code[at].text.as_str()));
            Some(
                places
                    .map(|at| CompileError { place: Some(at..at + 1), ..CompileError::default() })
                    .collect(),
            )
        }
    }

    /// Whether a precheck refuses each of three edits, which call `bad`, `good` and `bad`.
    fn refusals(front_end: &Refuses) -> Vec<bool> {
        let base = State::new(parse("void kernel() { first(1); second(1); third(1); }"), 0);
        let calling = |old: &str, new: &str| Edit::replacing(span_of(&base.unit.tokens, old), tokens(new));
        let edits =
            [calling("first(1)", "bad()"), calling("second(1)", "good()"), calling("third(1)", "bad()")];
        let is_root = |_: &Unit, _: &Declaration| true;
        let attempt = |edit| Attempt { base: &base, edits: vec![edit], is_root: &is_root, repairs: 1 };
        let attempts: Vec<Attempt> = edits.iter().map(attempt).collect();
        let result = run(&base.unit, &attempts, front_end, &Cancel::default());
        assert_eq!(result.queries, 1);
        result.fates.into_iter().map(|fate| fate != Fate::Untested).collect()
    }

    #[test]
    fn refuses_just_the_edits_whose_copies_have_errors() {
        assert_eq!(refusals(&Refuses(&["bad", "offrepro_end"])), [true, false, true]);
    }

    #[test]
    fn says_nothing_if_the_unedited_unit_is_refused_too() {
        assert!(refusals(&Refuses(&["bad", "kernel", "offrepro_end"])).is_empty());
    }

    #[test]
    fn says_nothing_if_the_front_end_crashes_before_any_error() {
        assert!(refusals(&Refuses(&[])).is_empty());
    }

    #[test]
    fn an_error_does_not_count_while_the_parser_is_confused() {
        assert_eq!(refusals(&Refuses(&["bad", "offrepro_copy_4_mark"])), [true, false, false]);
    }
}
