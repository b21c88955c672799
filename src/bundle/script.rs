//! Fills in `repro.sh`.

use regex::{Captures, Regex};
use shell_words::quote;

use super::Manifest;
use crate::driver::nvcc::FLAG_VARIABLES;

pub fn render(manifest: &Manifest) -> String {
    let failure = &manifest.failure;
    let signal = failure.signal_number();
    let fill = |blank: &Captures| match &blank[1] {
        "TOOL" => quote(&failure.tool).into_owned(),
        "SIGNAL" => signal.map_or("''".to_owned(), |number| number.to_string()),
        "CODE" => failure.exit_code.or(signal.map(|number| 128 + number)).unwrap_or(1).to_string(),
        "MESSAGE" => quote(failure.portable_message().unwrap_or_default()).into_owned(),
        "VARIABLES" => FLAG_VARIABLES.join(" "),
        "STACK" => manifest.host.stack_limit_kib.map_or("unlimited".to_owned(), |limit| limit.to_string()),
        "ARGUMENTS" => crate::text::shell_line(&manifest.commands.concat()[1..]),
        _ => quote(&failure.to_string()).into_owned(),
    };
    // One pass, so that what is filled in is never read as a blank.
    Regex::new("@([A-Z]+)@").expect("valid").replace_all(include_str!("repro.sh"), fill).into_owned()
}
