//! Reads what the output of a build says about its failure, with the catalogue's patterns.

use nix::sys::signal::Signal;
use regex::Captures;

use super::catalogue::{Blame, Catalogue, LookAlike};
use super::cause::Cause;
use super::messages::without_echoes;
use super::normalise::{Numbers, normalise};
use super::signature::Signature;
use crate::process::tool_name;

/// The words in which a shell reports each signal.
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

/// What can be learned about a failure from the output alone.
#[derive(Debug, Default)]
pub struct ParsedOutput {
    pub statement: Option<Statement>,
    /// The signal that is said to have killed a tool.
    pub signal: Option<i32>,
    /// The tool that is said to have been killed.
    pub victim: Option<String>,
}

/// A message that the catalogue knows as a failure.
#[derive(Debug)]
pub struct Statement {
    pub cause: Cause,
    /// The message, normalised.
    pub message: String,
    /// The tool that printed it, if the line or the catalogue says so.
    pub speaker: Option<String>,
    /// Whether it counts even if the command exits 0.
    pub succeeds: bool,
    /// Whether it counts only when nothing else says what happened.
    pub is_vague: bool,
    /// Where its line starts in the output, once that is without quoted source.
    line_start: usize,
}

impl ParsedOutput {
    pub fn read(output: &str) -> Self {
        let output = without_echoes(output);
        let mut parsed = Self::default();
        // A tool may call a full disk an internal error.
        if look_alike_in(&output).is_none() {
            parsed.statement = first_statement(&output);
        }
        if let Some(death) =
            Catalogue::get().death.iter().find_map(|death| death.pattern.regex().captures(&output))
        {
            parsed.signal = signal_in(&death);
            parsed.victim = tool_in(&death);
        }
        parsed
    }
}

/// The fault of the machine or the set-up that the output shows, if any.
pub fn look_alike(output: &str) -> Option<&'static LookAlike> {
    look_alike_in(&without_echoes(output))
}

fn look_alike_in(output: &str) -> Option<&'static LookAlike> {
    Catalogue::get().look_alike.iter().find(|look_alike| look_alike.pattern.regex().is_match(output))
}

/// The earliest statement counts, because later ones mostly follow from it. A vague one counts only if
/// there is no other. Of two on the same line, the one that is first in the catalogue counts.
fn first_statement(output: &str) -> Option<Statement> {
    let catalogue = Catalogue::get();
    let of_signatures =
        catalogue.signature.iter().filter_map(|signature| Statement::of_signature(signature, output));
    let of_blames = catalogue.blame.iter().filter_map(|blame| Statement::of_blame(blame, output));
    of_signatures.chain(of_blames).min_by_key(|statement| (statement.is_vague, statement.line_start))
}

impl Statement {
    fn of_signature(signature: &'static Signature, output: &str) -> Option<Self> {
        let found = signature.pattern.as_ref()?.regex().captures(output)?;
        if signature.also.as_ref().is_some_and(|also| !also.regex().is_match(output)) {
            return None;
        }
        let mut speaker = tool_in(&found);
        if speaker.is_none() && !signature.tool.is_empty() {
            speaker = Some(signature.tool.clone());
        }
        Some(Self {
            cause: Cause::Signature(&signature.name),
            message: message_in(&found, signature.ignores_numbers),
            speaker,
            succeeds: signature.succeeds,
            is_vague: signature.is_vague,
            line_start: line_start(&found, output),
        })
    }

    fn of_blame(blame: &Blame, output: &str) -> Option<Self> {
        let found = blame.pattern.regex().captures(output)?;
        Some(Self {
            cause: Cause::Blame(blame.kind),
            message: message_in(&found, blame.ignores_numbers),
            speaker: tool_in(&found),
            succeeds: false,
            is_vague: false,
            line_start: line_start(&found, output),
        })
    }
}

fn line_start(found: &Captures, output: &str) -> usize {
    let before = &output[..found.get_match().start()];
    before.rfind('\n').map_or(0, |newline| newline + 1)
}

/// The normalised message. The group `symbol` names what the failure is about, so it stays as it is.
fn message_in(found: &Captures, ignores_numbers: bool) -> String {
    let numbers = if ignores_numbers { Numbers::Ignored } else { Numbers::Kept };
    let whole = found.name("message").or(found.name("step")).unwrap_or(found.get_match());
    let message = match found.name("symbol") {
        Some(symbol) if whole.start() <= symbol.start() && symbol.end() <= whole.end() => {
            let before = &whole.as_str()[..symbol.start() - whole.start()];
            let after = &whole.as_str()[symbol.end() - whole.start()..];
            normalise(before, numbers) + symbol.as_str() + &normalise(after, numbers)
        }
        _ => normalise(whole.as_str(), numbers),
    };
    message.trim().to_owned()
}

fn tool_in(found: &Captures) -> Option<String> {
    let program = found.name("tool")?.as_str();
    Some(tool_name(program).to_owned())
}

/// A pattern gives the signal in one of three groups: `signal`, `octal`, or a shell's exit `status`.
fn signal_in(found: &Captures) -> Option<i32> {
    if let Some(signal) = found.name("signal") {
        return parse_signal(signal.as_str());
    }
    if let Some(digits) = found.name("octal") {
        return i32::from_str_radix(digits.as_str(), 8).ok();
    }
    let status: i32 = found.name("status")?.as_str().parse().ok()?;
    Some(status - 128)
}

/// Reads `11`, `SIGSEGV` or `Segmentation fault`.
fn parse_signal(said: &str) -> Option<i32> {
    if let Ok(number) = said.parse() {
        return Some(number);
    }
    if let Ok(signal) = said.parse::<Signal>() {
        return Some(signal as i32);
    }
    let (signal, _) = SIGNAL_WORDS.iter().find(|(_, words)| *words == said)?;
    Some(*signal as i32)
}
