//! Chooses the signs by which `repro.sh` recognises the failure in a build's output.

use super::v1::Signs;
use crate::driver::driver_of;
use crate::failure::{Failure, ParsedOutput, SIGNAL_WORDS, portable_parts};
use crate::process::{Ending, Run};

impl Signs {
    /// `run` showed the failure, and `program` is what the bundle's last command starts.
    pub fn of(failure: &Failure, run: &Run, program: &str) -> Self {
        let mut signs = Self::default();
        // With `--match`, the message is only an example, and the script looks for the pattern instead.
        let fixed_message = if failure.pattern.is_some() { None } else { failure.message.as_deref() };
        if let Some(message) = fixed_message {
            signs.phrases.extend(portable_parts(message).into_iter().map(String::from));
        }
        if failure.signal.is_none() || !driver_of(program).traits().reports_tool_crashes {
            return signs;
        }

        // The driver outlives the tool that was killed, so the script sees only what the driver makes of that.
        if fixed_message.is_none() && run.output.contains(&failure.tool) {
            signs.phrases.push(failure.tool.clone());
        }
        let reported = ParsedOutput::read(&run.output).signal;
        if let Ending::Exited(status) = run.ending
            && reported != failure.signal_number()
        {
            // A tool such as ocloc catches its fault and then aborts, so the driver reports that signal.
            match reported.and_then(words_for_signal) {
                Some(words) if fixed_message.is_none() && run.output.contains(words) => {
                    signs.phrases.push(words.to_owned());
                }
                _ => signs.status = Some(status),
            }
        }
        signs
    }

    /// Whether the driver reports another signal than the one that the tool got, so that a phrase stands for it.
    pub(super) fn asks_for_other_signal(&self) -> bool {
        SIGNAL_WORDS.iter().any(|(_, words)| self.phrases.iter().any(|phrase| phrase == words))
    }
}

/// How shells and drivers describe the signal with this number.
pub(super) fn words_for_signal(number: i32) -> Option<&'static str> {
    SIGNAL_WORDS.iter().find(|(signal, _)| *signal as i32 == number).map(|(_, words)| *words)
}
