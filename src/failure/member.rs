use std::fmt;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use super::messages;
use crate::process::{Ending, Process, Run, Site};

/// One failure of one tool, without what varies as its input shrinks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub tool: String,
    pub signal: Option<String>,
    /// Only where there is no signal.
    pub exit_code: Option<i32>,
    /// What the tool said of its own fault.
    pub message: Option<String>,
    pub site: Option<Site>,
}

impl Failure {
    /// What made a watched run fail, and the process that it happened in.
    pub fn of(run: &Run) -> Option<(Self, &Process)> {
        matches!(run.ending, Ending::Signalled(_) | Ending::Exited(1..)).then(|| Self::among(run))?
    }

    /// The same, whatever the run as a whole came to.
    pub fn among(run: &Run) -> Option<(Self, &Process)> {
        // A child ends before the parents that pass its status on.
        let mut failed = run.processes.iter().filter(|it| it.ending != Ending::Exited(0));
        let process = failed.clone().find(|it| it.fault.is_some()).or_else(|| failed.next())?;
        let (signal, exit_code) = match (&process.fault, process.ending) {
            (Some(fault), _) => (Some(fault.signal), None),
            (None, Ending::Signalled(signal)) => (Some(signal), None),
            (None, Ending::Exited(code)) => (None, Some(code)),
            (None, _) => return None,
        };
        let failure = Self {
            tool: process.name().to_owned(),
            signal: signal.map(|number| {
                Signal::try_from(number).map_or(format!("signal {number}"), |it| it.to_string())
            }),
            exit_code,
            message: messages::internal_fault(&run.output),
            site: process.fault.as_ref().and_then(|fault| fault.site.clone()),
        };
        Some((failure, process))
    }

    /// Whether `other` is this failure again. A site counts only if this one has it pinned.
    pub fn recurs_as(&self, other: &Self) -> bool {
        let site = self.site.as_ref().and(other.site.clone());
        *self == Self { site, ..other.clone() }
    }

    pub fn without_site(&self) -> Self {
        Self { site: None, ..self.clone() }
    }

    pub fn signal_number(&self) -> Option<i32> {
        self.signal.as_ref()?.parse::<Signal>().ok().map(|signal| signal as i32)
    }

    /// Whether the tool was stopped by the system or a person, and not by a fault of its own.
    pub fn came_from_outside(&self) -> bool {
        self.signal.is_some() && !self.signal_number().is_some_and(crate::process::Fault::is_fault)
    }

    /// The longest run of the message that another release would print the same way.
    pub fn portable_message(&self) -> Option<&str> {
        let parts = self.message.as_ref()?.split(messages::VARIES).flat_map(|part| part.split(", line "));
        parts
            .map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit()).trim())
            .max_by_key(|part| part.len())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.signal, self.exit_code) {
            (Some(signal), _) => write!(out, "{} was killed by {signal}", self.tool)?,
            (None, code) => write!(out, "{} exited with status {}", self.tool, code.unwrap_or(1))?,
        }
        self.message.iter().try_for_each(|message| write!(out, " ({message})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::Signature;

    fn classify(tool: &str, ending: Ending, output: &str) -> Option<&'static str> {
        let process = Process { executable: tool.into(), words: vec![tool.into()], ending, fault: None };
        let run =
            Run { ending, output: output.into(), elapsed: Default::default(), processes: vec![process] };
        Signature::of(&Failure::of(&run)?.0).map(|it| it.name.as_str())
    }

    #[test]
    fn classifies_real_messages() {
        let assertion = "a.h(365): internal error: assertion failed at: \"il_to_str.c\", line 3655 in form_array_declarator";
        assert_eq!(classify("cudafe++", Ending::Signalled(6), assertion), Some("cudafe-abort"));
        assert_eq!(classify("cicc", Ending::Exited(4), assertion), Some("cicc-abort"));
        assert_eq!(
            classify("ptxas", Ending::Exited(255), "ptxas fatal   : (C7907) Internal compiler error."),
            Some("ptxas-ice")
        );
        let codegen = "Error: Internal Compiler Error (codegen): \"there was an error in verifying the lgenfe output!\"";
        assert_eq!(classify("cicc", Ending::Exited(2), codegen), Some("cicc-ice"));
        assert_eq!(classify("cicc", Ending::Exited(2), &format!("a.cu(3): {codegen}")), Some("cicc-ice"));
        assert_eq!(classify("ptxas", Ending::Signalled(8), ""), Some("ptxas-signal"));
    }

    #[test]
    fn takes_no_look_alike_for_a_compiler_bug() {
        assert_eq!(classify("cicc", Ending::Signalled(9), ""), None);
        assert_eq!(
            classify("ptxas", Ending::Exited(255), "ptxas fatal   : Internal error: writing file"),
            None
        );
        let echoed =
            "a.cu(1): error: static assertion failed with \"internal error: x\"\n  internal error: x";
        assert_eq!(classify("cicc", Ending::Exited(1), echoed), None);
    }

    #[test]
    fn another_site_is_another_bug_unless_none_is_pinned() {
        let at = |site| Failure {
            tool: "ptxas".into(),
            signal: Some("SIGSEGV".into()),
            exit_code: None,
            message: None,
            site,
        };
        let function = at(Some(Site::Function { module: "ptxas".into(), offset: 16 }));
        assert!(!function.recurs_as(&at(Some(Site::StackOverflow))));
        assert!(function.without_site().recurs_as(&at(Some(Site::StackOverflow))));
    }
}
