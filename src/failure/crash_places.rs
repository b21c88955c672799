//! Reads from the message of a crash where in the source the compiler was.

use std::sync::LazyLock;

use regex::Regex;

use super::messages::without_echoes;

/// A file as the compiler names it, and a line of it.
pub type CrashPlace = (String, usize);

/// The places that a crash names. These are the line at which it happened and, inside a template, the lines
/// that led to the instantiation.
pub fn crash_places(output: &str) -> Vec<CrashPlace> {
    static PLACES: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            // EDG, in nvcc's own format and in its default one.
            r#"(?m)^"?(?<file>\S.*?)(?:\(|", line )(?<line>\d+)\)?: (?:internal error|.*Internal Compiler Error)"#,
            // gcc.
            r"(?m)^(?<file>\S.*?):(?<line>\d+):(?:\d+:)? +(?:internal compiler error|required from here)",
            // The numbered lines of clang's stack dump.
            r"(?m)^\d+\.\t(?<file>\S.*?):(?<line>\d+):\d+(?: <.*?>)?: (?:parsing function|instantiating|Generating code)",
            r"(?m)^\d+\.\t(?<file>\S.*?):(?<line>\d+):\d+(?: <.*?>)?: (?:current parser token|at annotation token)",
        ]
        .map(|pattern| Regex::new(pattern).expect("valid"))
    });
    let output = without_echoes(output);
    let mut places = Vec::new();
    for found in PLACES.iter().flat_map(|pattern| pattern.captures_iter(&output)) {
        if let Ok(line) = found["line"].parse() {
            places.push((found["file"].to_owned(), line));
        }
    }
    places
}

/// Whether clang's stack dump shows that it was parsing or instantiating, and not yet generating code.
pub fn is_in_clang_front_end(output: &str) -> bool {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\d+\.\t.*").expect("valid"));
    let Some(innermost) = FRAME.find_iter(output).last() else { return false };
    [": parsing ", ": instantiating ", ": in compound statement"]
        .iter()
        .any(|activity| innermost.as_str().contains(activity))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLANG: &str = "0.\tProgram arguments: clang -cc1 a.cu\n\
        1.\t<eof> parser at end of file\n\
        2.\ta.cu:43:43: instantiating function definition 'sum<float>'\n\
        3.\t/usr/include/t.hpp:87:52: instantiating function definition 'each<float>'\n";

    fn check(output: &str, expected: &[(&str, usize)]) {
        let expected: Vec<_> = expected.iter().map(|&(file, line)| (file.to_owned(), line)).collect();
        assert_eq!(crash_places(output), expected);
    }

    #[test]
    fn reads_the_places_of_each_front_end() {
        check(
            "my src/a.cu(57): internal error: assertion failed at: \"symbol_ref.c\", line 1629 in check\n",
            &[("my src/a.cu", 57)],
        );
        check(
            "a.cpp:9:4:   required from here\nb.h:3:7: internal compiler error: in tsubst, at cp/pt.cc:15\n",
            &[("a.cpp", 9), ("b.h", 3)],
        );
        check(CLANG, &[("a.cu", 43), ("/usr/include/t.hpp", 87)]);
        check("a.cu(3): warning #177-D: variable \"x\" was declared but never referenced\n", &[]);
    }

    #[test]
    fn only_the_innermost_frame_says_where_clang_was() {
        assert!(is_in_clang_front_end(CLANG));
        assert!(!is_in_clang_front_end(&format!(
            "{CLANG}4.\ta.cu:2:6: Generating code for declaration 'f'\n"
        )));
        assert!(!is_in_clang_front_end("Segmentation fault\n"));
    }
}
