//! Reads the front end's errors, and the warnings that mark undefined behaviour.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    /// A read of an unset variable or a missing return, in code that compiles.
    pub is_warning: bool,
    pub line: Option<usize>,
    /// The lines from which templates were instantiated, innermost first.
    pub context: Vec<usize>,
    /// The name that the compiler could not find.
    pub missing: Option<String>,
    /// The names that the message quotes.
    pub mentioned: Vec<String>,
}

const UNDEFINED_BEHAVIOUR: [&str; 11] = [
    "used before its value is set",
    "missing return statement",
    "is uninitialized when used",
    "is used uninitialized",
    "does not return a value",
    "no return statement",
    "control reaches end of non-void",
    "implicit declaration of function",
    "call to undeclared function",
    "defaults to 'int'",
    "not set at (1)",
];

/// Reads the styles of EDG, gcc, clang, gfortran, ptxas and LLVM. A line counts only in a file that `is_ours`.
pub fn diagnostics(output: &str, is_ours: impl Fn(&str) -> bool) -> Vec<Diagnostic> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let lead = r#"(?:ptxas |\S*(?:llc|opt)[-\d]*: (?:error: )?(?:\S+: )??)?"?"#;
        Regex::new(&format!(
            r#"^{lead}([^\s"][^":]*?)(?:\((\d+)\):|"?, line (\d+)[;:]|:(\d+):(?:\d+:)?)\s*(.*)"#
        ))
        .expect("valid")
    });
    static SEVERITY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?i)(?:catastrophic |fatal )?(error|fatal|warning|remark|note)[^:]*: (.*)")
            .expect("valid")
    });
    let mut found: Vec<Diagnostic> = Vec::new();
    // gcc names the instantiations before an error, and gfortran the place.
    let (mut is_open, mut context, mut last_place) = (false, Vec::new(), None);
    for text in output.lines() {
        let place = PLACE.captures(text);
        let line = place
            .as_ref()
            .filter(|it| is_ours(&it[1]))
            .and_then(|it| (2..5).find_map(|group| it.get(group)?.as_str().parse().ok()));
        let rest = place.as_ref().and_then(|it| it.get(5)).map_or(text, |it| it.as_str());
        let Some(head) = SEVERITY.captures(rest) else {
            match (place.is_some(), rest.contains("required ")) {
                (true, true) => context.extend(line),
                (true, false) => last_place = line,
                _ => found
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.context.extend(context_line(text).filter(|_| is_open))),
            }
            continue;
        };
        let (severity, message) = (head[1].to_lowercase(), &head[2]);
        if severity == "note" {
            let line = line.filter(|_| is_open && message.contains("requested here"));
            found.last_mut().into_iter().for_each(|last| last.context.extend(line));
            continue;
        }
        let is_warning = !matches!(severity.as_str(), "error" | "fatal");
        is_open = !is_warning || UNDEFINED_BEHAVIOUR.iter().any(|sign| message.contains(sign));
        let (context, line) =
            (std::mem::take(&mut context), if place.is_some() { line } else { last_place.take() });
        if is_open {
            let quote = if message.contains('"') { '"' } else { '\'' };
            let quoted = message.split(quote).skip(1).step_by(2).flat_map(words);
            let mentioned = quoted.take(40).map(String::from).collect();
            found.push(Diagnostic { is_warning, line, context, missing: missing_name(message), mentioned });
        }
    }
    found
}

/// Toolkits print `(7): here` up to 12.0, and `at line 7` later.
fn context_line(line: &str) -> Option<usize> {
    let digits = match line.strip_suffix("): here") {
        Some(rest) => rest.rsplit('(').next()?,
        None => line.rsplit_once("\" at line ")?.1.split(' ').next()?,
    };
    digits.parse().ok()
}

fn missing_name(message: &str) -> Option<String> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r#"identifier "(\w+)" is undefined"#,
            r#"has no (?:member|actual member|member class) "(\w+)""#,
            r#"the global scope has no "(\w+)""#,
            r#"^"?(\w+)"? is not a (?:template|class template|type name|nonstatic data member)"#,
            r#"no instance of (?:overloaded function|function template|constructor) "(?:[^"]*::)?(\w+)(?: \[[^"]*)?""#,
            r"(?:undeclared identifier|unknown type name|no (?:member|template|type|class template) named) '(\w+)'",
            r"no matching (?:member )?function for call to '(?:[\w:]*::)?(\w+)",
            r"^'(?:[\w:]*::)?(\w+)' (?:was not declared|has not been declared|undeclared|is not a member|(?:in .* )?does not name)",
            r"Can't find declaration for (\w+)",
        ];
        Regex::new(&patterns.join("|")).expect("valid")
    });
    MISSING.captures(message)?.iter().skip(1).flatten().next().map(|name| name.as_str().to_owned())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_style_of_instantiation_context() {
        let head = "b.cup(1): error: class \"n::B\" has no member \"x\"\n";
        let trace = "          detected during instantiation of class \"A<T> [with T=n::B]\"";
        for output in
            [format!("{head}{trace} \n(3): here\n"), format!("{head}  source\n  ^\n{trace} at line 3\n"),
             "b.cu:1:5: error: no member named 'x' in 'n::B'\nb.cu:3:1: note: in instantiation of 'A' requested here\n".to_owned(),
             "b.ii: In instantiation of 'A':\nb.ii:3:1:   required from here\nb.ii:1:5: error: 'x' is not a member of 'n::B'\n".to_owned()]
        {
            let [found] = &diagnostics(&output, |_| true)[..] else { panic!("one error") };
            assert_eq!(
                (found.line, &found.context[..], found.missing.as_deref()),
                (Some(1), &[3][..], Some("x"))
            );
        }
    }

    #[test]
    fn finds_the_line_in_other_languages_but_not_in_other_files() {
        let line = |output| diagnostics(output, |file| file.starts_with('a'))[0].line;
        assert_eq!(line("a.f90:7:3:\n\n    7 | x\n      | 1\nError: Bad at (1)\n"), Some(7));
        assert_eq!(line("ptxas a.ptx, line 7; error   : Unknown symbol 'x'\n"), Some(7));
        assert_eq!(line("llc-15: error: llc-15: a.ll:7:3: error: use of undefined value '%x'\n"), Some(7));
        assert_eq!(line("vector:7:3: error: no\n"), None);
    }

    #[test]
    fn keeps_only_the_warnings_that_mark_undefined_behaviour() {
        let output = "b.cup(3): warning #549-D: variable \"v\" is used before its value is set\n\
                      b.cup(4): warning #177-D: variable \"a\" was declared but never referenced\n";
        let found = diagnostics(output, |_| true);
        assert_eq!(found.iter().map(|it| (it.is_warning, it.line)).collect::<Vec<_>>(), [(true, Some(3))]);
    }
}
