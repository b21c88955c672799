//! Takes out of a message the parts that differ between runs, machines or releases.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::generated_names::{VARIES, without_generated_names};

/// Whether the numbers in a message tell one failure from another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    /// They do, like the line of a failed assertion.
    Kept,
    /// They do not, like a size that shrinks with the input.
    Ignored,
}

/// Replaces each part of a message that changes as the input shrinks or moves with `…`.
pub fn normalise(message: &str, numbers: Numbers) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            // An address or a size.
            r"0x[0-9a-fA-F]+",
            // An OpenMP kernel, whose name holds the source's inode and line.
            r"__omp_offloading_\w+",
            // A mangled name.
            r"\b_Z[\w.$]+",
            // A register, an LLVM value, or a node of LLVM's selection graph.
            r"%[\w.]+|\bt\d+\b",
            // An object, an archive with or without its member, or a file of device code.
            r"[\w.+@~/-]*\.(?:o|a|cubin|ptx)\b(?:\([\w.+-]+\.o\))?",
            // A folder.
            r"(?:/[\w.+@~-]+)+/",
        ];
        Regex::new(&patterns.join("|")).expect("valid")
    });
    static FUNCTION_NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(function ')[^']*").expect("valid"));
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\d+\b").expect("valid"));
    static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s{2,}").expect("valid"));

    let message = VARYING.replace_all(message, VARIES);
    let message = without_generated_names(&message);
    let message = FUNCTION_NAME.replace_all(&message, format!("${{1}}{VARIES}"));
    let message = match numbers {
        Numbers::Kept => Cow::Borrowed(message.as_ref()),
        Numbers::Ignored => NUMBER.replace_all(&message, VARIES),
    };
    PADDING.replace_all(&message, VARIES).into_owned()
}

/// Finds the text in `output` that a normalised message was made from, and gives it without its folders.
pub fn original_of(message: &str, output: &str) -> Option<String> {
    let fixed_parts: Vec<String> = message.split(VARIES).map(regex::escape).collect();
    // What varies at either end of a message is one word. In its middle it may hold spaces, as a signature does.
    let start = if message.starts_with(VARIES) { r"\S+" } else { "" };
    let end = if message.ends_with(VARIES) { r"\S+" } else { "" };
    let middle: Vec<String> = fixed_parts.into_iter().filter(|part| !part.is_empty()).collect();
    let pattern = Regex::new(&format!("{start}{}{end}", middle.join(".+?"))).ok()?;
    Some(without_folders(pattern.find(output)?.as_str()))
}

/// The pieces of a normalised message that another release of the tool would print in the same way.
/// Line numbers in the tool's own source are left out, and so are pieces too short to mean anything.
pub fn portable_parts(message: &str) -> Vec<&str> {
    static UNPORTABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"{VARIES}|,? line \d+|, at \S+:\d+|:\d+|\(\d+\)")).expect("valid")
    });
    // A message keeps the symbol that it is about as it is, with any hash in it.
    let without_hashes = without_generated_names(message);
    let parts = UNPORTABLE.split(&without_hashes).map(str::trim).filter(|part| part.len() > 3);
    parts.filter_map(|part| message.matches(part).next()).collect()
}

/// An error without the names that it quotes, and without what it says after a colon.
pub fn without_names(error: &str) -> Cow<'_, str> {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[`'][^']*'|"[^"]*"|:(?: .*|$)"#).expect("valid"));
    NAMES.replace_all(error, "")
}

/// Shortens each absolute path to its last component.
pub fn without_folders(text: &str) -> String {
    // The group is what may stand before a path: the start, a separator, or an option such as `-I`.
    static FOLDERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(^|[^\w./$]|-[A-Za-z])/[^/\s'"`:][^\s'"`:]*/"#).expect("valid"));
    FOLDERS.replace_all(text, "$1").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_portable_message_has_no_line_of_the_compiler() {
        let parts = portable_parts("internal compiler error: in install_var_field, at omp-low.cc:798");
        assert_eq!(parts, ["internal compiler error: in install_var_field"]);
    }

    #[test]
    fn a_normalised_message_is_found_again_with_its_names_and_numbers() {
        for printed in ["function 'f(int, int)' uses too much (0xd0 bytes, 0xc0 max)", "a.o has no _Z1fv"] {
            let output = format!("a warning\nerror : {printed} (target: sm_80)\n");
            assert_eq!(original_of(&normalise(printed, Numbers::Kept), &output).unwrap(), printed);
        }
    }

    #[test]
    fn folders_go_wherever_a_path_starts() {
        let said = "nvc++-Fatal-/opt/x/ptxas [/a/b.o] -I/c/d, 1/2/3 src/e.c https://f.org/g/";
        assert_eq!(without_folders(said), "nvc++-Fatal-ptxas [b.o] -Id, 1/2/3 src/e.c https://f.org/g/");
    }
}
