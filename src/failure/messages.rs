//! Reads what tools print. Echoed source is indented, so a pattern starts at the margin.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

/// Stands for a part of a message that differs from run to run.
pub const VARIES: &str = "…";

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    Assertion,
    InternalError,
}

impl Pattern {
    pub fn describes(self, message: &str) -> bool {
        let is_assertion = message.to_lowercase().contains("assertion");
        match self {
            Self::Assertion => is_assertion,
            Self::InternalError => message.to_lowercase().contains("error"),
        }
    }
}

/// The first line in which a tool blames itself, normalised.
pub fn internal_fault(output: &str) -> Option<String> {
    static FAULT: LazyLock<Regex> = LazyLock::new(|| {
        let lead = r"(?:[^\s\x22][^\x22\n]*?\(\d+\): |[\w+]+(?: \S+, line \d+;)? (?:fatal|error) *: |<unnamed>: )?(?:[Ee]rror: )?";
        let blames_itself = r"(?:\(C\d+\) )?(?i:internal (?:compiler )?error).*|LLVM ERROR: .*|UNREACHABLE executed.*|parse Invalid .*";
        Regex::new(&format!(r"(?m)^(?:{lead}({blames_itself})|[\w+]+: \S+:\d+: .*(Assertion `.*))"))
            .expect("valid")
    });
    if is_environment_fault(output) {
        return None;
    }
    let found = FAULT.captures(output)?;
    Some(normalise(found.get(1).or(found.get(2))?.as_str()))
}

/// The ordinary errors, normalised and without their places.
pub fn errors(output: &str) -> impl Iterator<Item = String> + '_ {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m)^\S.*?(?:\(\d+\):|line \d+;|ptxas) (?:catastrophic )?(?:error|fatal)(?: #[\w-]+)? *: (.*)",
        )
        .expect("valid")
    });
    let lines = ERROR.captures_iter(output).filter(|found| internal_fault(&found[0]).is_none());
    lines.map(|found| normalise(&found[1])).filter(|error| !error.contains("aborted due to errors"))
}

/// A full disk or exhausted memory, which can look like a crash.
pub fn is_environment_fault(output: &str) -> bool {
    let signs = [
        "No space left on device",
        "Disk quota exceeded",
        "Internal error: writing file",
        "Could not open output file",
        "Could not write file",
        "Memory allocation failure",
        "out of memory",
        "std::bad_alloc",
    ];
    output
        .lines()
        .filter(|line| !line.starts_with(' ') || line.contains("what():"))
        .any(|line| signs.iter().any(|sign| line.contains(sign)))
}

/// A few lines to show a person, from the first error on, without the driver's own trace.
pub fn excerpt(output: &str) -> String {
    let lines: Vec<_> = output
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with("#$") && !line.starts_with("# --"))
        .collect();
    let first_error = lines.iter().position(|line| line.contains("error") || line.contains("fatal"));
    let shown = lines.iter().skip(first_error.unwrap_or(lines.len().saturating_sub(6))).take(6);
    shown.map(|line| line.chars().take(240).collect::<String>()).collect::<Vec<_>>().join("\n")
}

fn normalise(message: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"0x[0-9a-fA-F]+|tmpxft_[\w.-]+|\b_Z\w+|(?:/[\w.+@~-]+)+/|%[\w.]+|\bt\d+\b")
            .expect("valid")
    });
    VARYING.replace_all(message.trim(), VARIES).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_keeps_the_compilers_place_and_loses_the_users() {
        let output = "/home/me/a.cu(1379): internal error: assertion failed: bad expr (/dvs/p4/src/exprutil.c, line 20215)\n";
        assert_eq!(
            internal_fault(output).as_deref(),
            Some("internal error: assertion failed: bad expr (…exprutil.c, line 20215)")
        );
        assert_eq!(errors(output).count(), 0);
    }

    #[test]
    fn lists_the_errors_of_both_front_end_and_assembler() {
        let output =
            "a.cu(3): error: expected a \";\"\nptxas a.ptx, line 9; fatal   : Unsupported .version 8.8\n";
        assert_eq!(errors(output).collect::<Vec<_>>(), ["expected a \";\"", "Unsupported .version 8.8"]);
    }
}
