//! The options of the compiler libraries, and those that only their host programs take.

use super::installation::Library;
use crate::driver::flags::Options;
use crate::driver::flags::Purpose::*;

/// One table serves all three libraries, because no option has different meanings in two of them.
#[rustfmt::skip]
pub const OPTIONS: Options = Options {
    entries: &[
        (Output, &["=-o"]),
        (Phase, &["-c", "-E", "=--get"]),
        (Preprocessor, &[
            "=-I --include-path", "=-D --define-macro", "=-U --undefine-macro", "=-include --pre-include --preinclude",
            "-no-source-include --no-source-include", "=--headers", "=--name",
        ]),
        (SideEffect, &[
            "-time --time", "=-fdevice-time-trace --fdevice-time-trace", "-pch --pch", "=-pch-dir --pch-dir",
            "=-create-pch --create-pch", "=-use-pch --use-pch",
        ]),
        (Architecture, &["=-arch --gpu-architecture"]),
        (Diagnostics, &[
            "-w --disable-warnings", "=-Werror --warning-as-error", "=-diag-error --diag-error",
            "=-diag-suppress --diag-suppress", "=-diag-warn --diag-warn", "=-brief-diag --brief-diagnostics", "-verbose",
        ]),
        (Code, &[
            "=-std --std", "=-rdc --relocatable-device-code", "=-dopt --dopt", "=-Ofc --Ofast-compile",
            "=-Xptxas --ptxas-options", "=-Xcudafe", "=-Xnvvm", "=-maxrregcount --maxrregcount", "=-ftz --ftz",
            "=-prec-sqrt --prec-sqrt", "=-prec-div --prec-div", "=-fmad --fmad", "=-jtd --jump-table-density",
            "=-split-compile --split-compile", "=-opt-info --optimization-info", "=-frandom-seed --frandom-seed",
            "-G --device-debug", "-lineinfo --generate-line-info", "-dc --device-c", "-dlto --dlink-time-opt",
            "-default-device --device-as-default-execution-space", "-use_fast_math --use_fast_math",
            "-device-int128 --device-int128", "-device-float128 --device-float128", "-restrict --restrict",
            "-extra-device-vectorization --extra-device-vectorization", "-minimal --minimal", "-lto", "-ptx", "-opt",
            "-gen-lto", "-fma", "--libdevice", "--verify",
        ]),
    ],
    joined: &["-I", "-D", "-U"],
    not_joined: &[],
    prefixes: &[],
    forwarding: None,
};

impl Library {
    /// Every spelling of every known option, with spaces between them.
    pub fn option_names() -> String {
        let entries: Vec<&str> = OPTIONS.entries.iter().flat_map(|(_, entries)| *entries).copied().collect();
        entries.join(" ")
    }
}

/// Makes each option one word, because a host program takes any other word for a file. NVRTC also accepts a value
/// as the next string, or after a space in the same string.
pub fn as_single_words(arguments: Vec<String>) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = arguments.into_iter();
    while let Some(word) = rest.next() {
        if !word.trim_start().starts_with('-') {
            words.push(word);
            continue;
        }
        let flag = match word.trim().split_once(char::is_whitespace) {
            Some((option, value)) if OPTIONS.parse_alone(option.to_owned()).value.is_none() => {
                OPTIONS.parse_with_value(option, value.trim_start())
            }
            _ => OPTIONS.parse(word.trim().to_owned(), &mut rest),
        };
        match flag.words.as_slice() {
            [option, value] if OPTIONS.joined.contains(&option.as_str()) => {
                words.push(format!("{option}{value}"))
            }
            [option, value] if flag.purpose != Output => words.push(format!("{option}={value}")),
            _ => words.extend(flag.words),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_each_value_to_its_option() {
        let given = [
            "-I",
            "/a",
            "-I /b c",
            "-DX=1 + 2",
            "--std c++17",
            "-arch",
            "sm_80",
            "-G",
            "k 1.cu",
            "-o",
            "k.o",
        ];
        let expected =
            ["-I/a", "-I/b c", "-DX=1 + 2", "--std=c++17", "-arch=sm_80", "-G", "k 1.cu", "-o", "k.o"];
        assert_eq!(as_single_words(given.map(String::from).to_vec()), expected);
    }
}
