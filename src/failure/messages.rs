//! Picks the errors out of a tool's output, apart from the source lines that it quotes.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::normalise::{Numbers, normalise};
use crate::text::without_colours;

/// Matches a line with an ordinary error. The text is in the group `undefined` or `message`.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let place_in_file = r"\S.*?(?:\(\d+\):|line \d+[;:]|:\d+:)";
    let tool = r"ptxas|nvlink|(?:\S*/)?(?:ld\.)?(?:lld|llc|opt)[-\d]*:";
    let severity = r"(?:catastrophic |fatal )?(?:error|fatal)(?: #[\w-]+)? *";
    let starts = [
        &format!("(?:{place_in_file}|{tool}) {severity}: "),
        // gfortran.
        r"(?:Fatal )?Error: ",
        // LLVM's back ends.
        r"error: ",
        // The HPC SDK, whose severe and fatal errors are marked S and F.
        r"(?:NV|PG)[\w+]+-[SF]-\d+-",
        // GNU ld.
        r"\S.*?: (?<undefined>undefined reference to .*)",
    ];
    let trailing_place = r"(?: \(\S+: \d+\))?";
    Regex::new(&format!("(?m)^(?:{})(?<message>.*?){trailing_place}$", starts.join("|"))).expect("valid")
});

/// The ordinary errors, normalised and without their places.
pub fn errors(output: &str) -> Vec<String> {
    // These only pass on another error, or are internal errors, which the catalogue describes.
    static NOT_ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
        let passed_on = "aborted due to errors|Compiler failed to translate|^Semantic errors in |^Could not (?:scan|parse) ";
        let internal = "(?i:internal (?:compiler )?error)|error in backend|not yet implemented";
        // flang's MLIR, and the device IR of the HPC SDK.
        let in_generated_ir = r"^loc\(|^\S+\.gpu\b";
        Regex::new(&[passed_on, internal, in_generated_ir].join("|")).expect("valid")
    });
    let mut errors = Vec::new();
    for found in ERROR.captures_iter(&without_echoes(output)) {
        let error = found.name("undefined").map_or(&found["message"], |undefined| undefined.as_str());
        if !NOT_ORDINARY.is_match(error) {
            errors.push(bare_error(error));
        }
    }
    errors
}

/// The text of an ordinary error, normalised and without what the tool adds to it.
pub fn bare_error(error: &str) -> String {
    // The object that an error is in, gfortran's marker, the warning's option, and a suggestion.
    static ADDITIONS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" in '[^']*'.*| at \(\d\)| \[-W.*\]$|; did you mean .*").expect("valid")
    });
    normalise(&ADDITIONS.replace_all(error, ""), Numbers::Ignored).trim().to_owned()
}

/// The mangled name of the function that LLVM says it was working on.
pub fn guilty_function(output: &str) -> Option<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let leads = r"^In function: |Running pass .* on function '@|exceeds limit \(\d+\) in function '";
        Regex::new(&format!(r"(?m)(?:{leads})([\w$]+)")).expect("valid")
    });
    Some(NAMED.captures(output)?[1].to_owned())
}

/// Whether nvcc printed this line only because of `-v`.
pub fn is_nvcc_trace(line: &str) -> bool {
    line.starts_with("#$") || line.starts_with("# --")
}

/// Leaves out colours, and the source lines that diagnostics quote.
///
/// A quoted line has a numbered gutter, or a caret in the line under it. That covers nvcc too: 12.0
/// quotes nothing, and later releases always add a caret.
pub fn without_echoes(output: &str) -> Cow<'_, str> {
    static ECHO: LazyLock<Regex> = LazyLock::new(|| {
        let in_gutter = r"^ *(?:\d+|\+\+\+)? +\|.*\n?";
        let above_caret = r"^.*\n[ \t~]*\^[ \t~^]*$\n?";
        Regex::new(&format!("(?m){in_gutter}|{above_caret}")).expect("valid")
    });
    match without_colours(output) {
        Cow::Borrowed(plain) => ECHO.replace_all(plain, ""),
        Cow::Owned(plain) => Cow::Owned(ECHO.replace_all(&plain, "").into_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_the_errors_of_every_tool() {
        let output = "a.cu(3): error: expected a \";\"\nptxas a.ptx, line 9; fatal   : Unknown thing\n\
                      a.c:1:2: error: no 'x'; did you mean 'y'?\nError: Bad name at (1)\n\
                      clang: error: ptxas command failed with exit code 255\nld: a.c:(.text+0x5): undefined reference to `f'\n";
        let expected =
            ["expected a \";\"", "Unknown thing", "no 'x'", "Bad name", "undefined reference to `f'"];
        assert_eq!(errors(output), expected);
    }

    #[test]
    fn echoed_source_is_no_message() {
        for echo in ["    1 | boom();\n      | ^~~\n", "boom();\n^~~~\n", "  boom();\n  ^\n"] {
            assert_eq!(without_echoes(&format!("first\n{echo}last\n")), "first\nlast\n");
        }
    }
}
