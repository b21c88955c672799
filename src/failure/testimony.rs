//! What the output of a build says of its failure, by the catalogue's patterns.

use nix::sys::signal::Signal;
use regex::Captures;

use super::catalogue::{BlameKind, Catalogue, LookAlike};
use super::messages::{normalise, without_echoes};
use crate::process::tool_name;

/// A shell's words for each signal.
pub const SIGNAL_WORDS: [(Signal, &str); 9] = [
    (Signal::SIGSEGV, "Segmentation fault"),
    (Signal::SIGABRT, "Aborted"),
    (Signal::SIGBUS, "Bus error"),
    (Signal::SIGILL, "Illegal instruction"),
    (Signal::SIGFPE, "Floating point exception"),
    (Signal::SIGTRAP, "Trace/breakpoint trap"),
    (Signal::SIGKILL, "Killed"),
    (Signal::SIGTERM, "Terminated"),
    (Signal::SIGXCPU, "CPU time limit exceeded"),
];

/// Why a message is a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Blame(BlameKind),
    Signature(&'static str),
}

#[derive(Debug, Default)]
pub struct ParsedOutput {
    pub statement: Option<Statement>,
    pub signal: Option<i32>,
    /// The tool that is said to have died.
    pub victim: Option<String>,
}

#[derive(Debug)]
pub struct Statement {
    pub cause: Cause,
    /// Normalised.
    pub message: String,
    pub speaker: Option<String>,
    /// Whether it counts even if the command exits 0.
    pub succeeds: bool,
    pub is_vague: bool,
}

impl ParsedOutput {
    pub fn read(output: &str) -> Self {
        let output = without_echoes(output);
        let death = Catalogue::get().death.iter().find_map(|it| it.pattern.0.captures(&output));
        Self {
            statement: statement(&output).filter(|_| look_alike_in(&output).is_none()),
            signal: death.as_ref().and_then(signal_in),
            victim: death.as_ref().and_then(tool_in),
        }
    }
}

/// A fault of the set-up that can look like a compiler bug.
pub fn look_alike(output: &str) -> Option<&'static LookAlike> {
    look_alike_in(&without_echoes(output))
}

fn look_alike_in(output: &str) -> Option<&'static LookAlike> {
    Catalogue::get().look_alike.iter().find(|it| it.pattern.0.is_match(output))
}

/// The earliest, as later lines are mostly its echoes. Of two on one line, the catalogue's first.
fn statement(output: &str) -> Option<Statement> {
    let catalogue = Catalogue::get();
    let named = catalogue.signature.iter().filter_map(|signature| {
        let found = signature.pattern.as_ref()?.0.captures(output)?;
        signature.also.as_ref().is_none_or(|also| also.0.is_match(output)).then_some(())?;
        let statement = Statement {
            cause: Cause::Signature(&signature.name),
            message: message_in(&found, signature.ignores_numbers),
            speaker: tool_in(&found).or(Some(signature.tool.clone()).filter(|it| !it.is_empty())),
            succeeds: signature.succeeds,
            is_vague: signature.is_vague,
        };
        Some((found.get_match().start(), statement))
    });
    let blames = catalogue.blame.iter().filter_map(|blame| {
        let found = blame.pattern.0.captures(output)?;
        let statement = Statement {
            cause: Cause::Blame(blame.kind),
            message: message_in(&found, blame.ignores_numbers),
            speaker: tool_in(&found),
            succeeds: false,
            is_vague: false,
        };
        Some((found.get_match().start(), statement))
    });
    let line_of = |at: usize| output[..at].rfind('\n');
    named.chain(blames).min_by_key(|(at, it)| (it.is_vague, line_of(*at))).map(|(_, statement)| statement)
}

/// The group `symbol` names what the failure is about, so it is spared.
fn message_in(found: &Captures, ignores_numbers: bool) -> String {
    let whole = found.name("message").or(found.name("step")).unwrap_or(found.get_match());
    let piece = |from: usize, to: usize| {
        normalise(&whole.as_str()[from - whole.start()..to - whole.start()], ignores_numbers)
    };
    let message =
        match found.name("symbol").filter(|it| whole.start() <= it.start() && it.end() <= whole.end()) {
            Some(symbol) => [
                piece(whole.start(), symbol.start()),
                symbol.as_str().to_owned(),
                piece(symbol.end(), whole.end()),
            ]
            .concat(),
            None => piece(whole.start(), whole.end()),
        };
    message.trim().to_owned()
}

fn tool_in(found: &Captures) -> Option<String> {
    found.name("tool").map(|it| tool_name(it.as_str()).to_owned())
}

fn signal_in(found: &Captures) -> Option<i32> {
    let group = |name| found.name(name).map(|it| it.as_str());
    let by_words = |said: &str| SIGNAL_WORDS.iter().find(|(_, words)| *words == said).map(|(it, _)| *it);
    let by_name = |said: &str| said.parse::<Signal>().ok().or(by_words(said)).map(|it| it as i32);
    (group("signal").and_then(|said| said.parse().ok().or(by_name(said))))
        .or(group("octal").and_then(|digits| i32::from_str_radix(digits, 8).ok()))
        .or(group("status").and_then(|digits| Some(digits.parse::<i32>().ok()? - 128)))
}
