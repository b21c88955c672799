//! Tells what tools say from the source that they echo, and from what varies between runs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::without_colours;

/// Stands for a part of a message that differs from run to run.
pub const VARIES: &str = "…";

/// The ordinary errors, normalised and without their places.
pub fn errors(output: &str) -> Vec<String> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        let place =
            r#"\S.*?(?:\(\d+\):|line \d+[;:]|:\d+:)|ptxas|nvlink|(?:\S*/)?(?:ld\.)?(?:lld|llc|opt)[-\d]*:"#;
        let severity = r"(?:catastrophic |fatal )?(?:error|fatal)(?: #[\w-]+)? *";
        let others =
            r"(?:Fatal )?Error: |error: |(?:NV|PG)[\w+]+-[SF]-\d+-|\S.*?: (undefined reference to .*)";
        Regex::new(&format!(r"(?m)^(?:(?:{place}) {severity}: |{others})(.*?)(?: \(\S+: \d+\))?$"))
            .expect("valid")
    });
    // These only pass a failure on, or name the objects that it is in.
    static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"aborted due to errors|Compiler failed to translate|(?i:internal (?:compiler )?error)|error in backend")
            .expect("valid")
    });
    static OBJECTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" in '[^']*'.*| at \(\d\)| \[-W.*\]$|; did you mean .*").expect("valid")
    });
    let output = without_echoes(output);
    let said = ERROR.captures_iter(&output).filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str()));
    let own = said.filter(|error| !TRAILER.is_match(error));
    own.map(|error| normalise(&OBJECTS.replace_all(error, ""), true).trim().to_owned()).collect()
}

/// The mangled name of the function that LLVM says it was working on.
pub fn guilty_function(output: &str) -> Option<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)(?:^In function: |Running pass .* on function '@)([\w$]+)").expect("valid")
    });
    Some(NAMED.captures(output)?[1].to_owned())
}

/// A few lines to show a person, from the first error on, without the driver's own trace.
pub fn excerpt(output: &str) -> String {
    let lines: Vec<_> = output
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.starts_with("#$") && !line.starts_with("# --"))
        .collect();
    let is_error = |line: &&str| ["error", "Error", "fatal", "Fatal"].iter().any(|word| line.contains(word));
    let first_error = lines.iter().position(is_error);
    let shown = lines.iter().skip(first_error.unwrap_or(lines.len().saturating_sub(6))).take(6);
    shown.map(|line| line.chars().take(240).collect::<String>()).collect::<Vec<_>>().join("\n")
}

/// An error without what it quotes, or says after a colon.
pub fn without_names(error: &str) -> Cow<'_, str> {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[`'][^']*'|"[^"]*"|:(?: .*|$)"#).expect("valid"));
    NAMES.replace_all(error, "")
}

pub fn without_folders(text: &str) -> String {
    static FOLDERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(^|[^\w./$]|-[A-Za-z])/[^/\s'"`:][^\s'"`:]*/"#).expect("valid"));
    FOLDERS.replace_all(text, "$1").into_owned()
}

/// Leaves out colours, and the source lines that diagnostics quote: those have a numbered gutter,
/// or a caret under them. nvcc 12.0 quotes nothing, and later ones always add a caret.
pub fn without_echoes(output: &str) -> Cow<'_, str> {
    static ECHO: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^ *(?:\d+|\+\+\+)? +\|.*\n?|^.*\n[ \t~]*\^[ \t~^]*$\n?").expect("valid")
    });
    match without_colours(output) {
        Cow::Borrowed(plain) => ECHO.replace_all(plain, ""),
        Cow::Owned(plain) => Cow::Owned(ECHO.replace_all(&plain, "").into_owned()),
    }
}

pub fn normalise(message: &str, ignores_numbers: bool) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let names = r"__omp_offloading_\w+|tmpxft_[\w.-]+|\b_Z[\w.$]+|%[\w.]+|\bt\d+\b";
        let files = r"[\w.+@~/-]*\.(?:o|a|cubin|ptx)\b(?:\([\w.+-]+\.o\))?|(?:/[\w.+@~-]+)+/";
        Regex::new(&format!(r"0x[0-9a-fA-F]+|{names}|{files}")).expect("valid")
    });
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(function ')[^']*").expect("valid"));
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\d+\b").expect("valid"));
    static SPACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s{2,}").expect("valid"));
    let message = VARYING.replace_all(message, VARIES);
    let message = FUNCTION.replace_all(&message, format!("${{1}}{VARIES}"));
    let message =
        if ignores_numbers { NUMBER.replace_all(&message, VARIES) } else { Cow::Borrowed(&*message) };
    SPACE.replace_all(&message, VARIES).into_owned()
}

/// The runs of a normalised message that another release would print in the same way.
pub fn portable_parts(message: &str) -> Vec<&str> {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"{VARIES}|,? line \d+|, at \S+:\d+|:\d+|\(\d+\)")).expect("valid")
    });
    BREAK.split(message).map(str::trim).filter(|part| part.len() > 3).collect()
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

    #[test]
    fn a_portable_message_has_no_line_of_the_compiler() {
        let parts = portable_parts("internal compiler error: in install_var_field, at omp-low.cc:798");
        assert_eq!(parts, ["internal compiler error: in install_var_field"]);
    }

    #[test]
    fn folders_go_wherever_a_path_starts() {
        let said = "nvc++-Fatal-/opt/x/ptxas [/a/b.o] -I/c/d, 1/2/3 src/e.c https://f.org/g/";
        assert_eq!(without_folders(said), "nvc++-Fatal-ptxas [b.o] -Id, 1/2/3 src/e.c https://f.org/g/");
    }
}
