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

pub fn diagnostics(output: &str) -> Vec<Diagnostic> {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\S.*?\((\d+)\): (?:catastrophic )?(error|warning|remark|note)[^:]*: (.*)")
            .expect("valid")
    });
    let mut found: Vec<Diagnostic> = Vec::new();
    let mut is_open = false;
    for line in output.lines() {
        let Some(head) = HEAD.captures(line) else {
            let context = context_line(line).filter(|_| is_open);
            found.last_mut().into_iter().for_each(|last| last.context.extend(context));
            continue;
        };
        let message = &head[3];
        let marks_undefined_behaviour =
            message.contains("used before its value is set") || message.contains("missing return statement");
        match &head[2] {
            "note" => continue,
            severity => is_open = severity == "error" || marks_undefined_behaviour,
        }
        if is_open {
            let quoted = message.split('"').skip(1).step_by(2).flat_map(words);
            found.push(Diagnostic {
                is_warning: &head[2] != "error",
                line: head[1].parse().ok(),
                context: Vec::new(),
                missing: missing_name(message),
                mentioned: quoted.take(40).map(String::from).collect(),
            });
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
    fn reads_both_styles_of_instantiation_context() {
        let head = "b.cup(1): error: class \"n::B\" has no member \"x\"\n";
        let trace = "          detected during instantiation of class \"A<T> [with T=n::B]\"";
        for output in
            [format!("{head}{trace} \n(3): here\n"), format!("{head}  source\n  ^\n{trace} at line 3\n")]
        {
            let [found] = &diagnostics(&output)[..] else { panic!("one error") };
            assert_eq!(
                (found.line, &found.context[..], found.missing.as_deref()),
                (Some(1), &[3][..], Some("x"))
            );
        }
    }

    #[test]
    fn keeps_only_the_warnings_that_mark_undefined_behaviour() {
        let output = "b.cup(3): warning #549-D: variable \"v\" is used before its value is set\n\
                      b.cup(4): warning #177-D: variable \"a\" was declared but never referenced\n";
        let found = diagnostics(output);
        assert_eq!(found.iter().map(|it| (it.is_warning, it.line)).collect::<Vec<_>>(), [(true, Some(3))]);
    }
}
