//! Reads a compiler's errors, and those of its warnings that mark undefined behaviour.

use std::sync::LazyLock;

use regex::Regex;

/// At most this many names are taken from one message. An error about a template can quote thousands.
const MAX_MENTIONED: usize = 40;

/// An error, or a warning that marks undefined behaviour.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether the code compiles, but has a fault such as a read of an unset variable or a missing return.
    pub is_warning: bool,
    pub line: Option<usize>,
    /// The lines from which templates were instantiated, innermost first.
    pub context: Vec<usize>,
    /// The name that the compiler could not find.
    pub missing: Option<String>,
    /// The names that the message quotes.
    pub mentioned: Vec<String>,
}

/// A warning marks undefined behaviour, or code that only a system header may have, if it holds one of these.
const UNDEFINED_BEHAVIOUR: [&str; 32] = [
    "used before its value is set",
    "missing return statement",
    "should return a value",
    "invalid narrowing conversion",
    "qualified name is not allowed in member declaration",
    "is uninitialized when used",
    "is used uninitialized",
    "does not return a value",
    "no return statement",
    "control reaches end of non-void",
    "implicit declaration of function",
    "call to undeclared function",
    "defaults to 'int'",
    "requires a type specifier",
    "not set at (1)",
    "[-Wdivision-by-zero]",
    "[-Wdiv-by-zero]",
    "[-Wshift-count-",
    "subscript out of range",
    "[-Warray-bounds]",
    "[-Wstringop-overflow=]",
    "returning reference to local",
    "returning pointer to local",
    "[-Wreturn-stack-address]",
    "[-Wreturn-local-addr]",
    "[-Winfinite-recursion]",
    "[-Winvalid-constexpr]",
    "[-Wc++11-narrowing]",
    "[-Wenum-constexpr-conversion]",
    "[-Wmissing-template-arg-list-after-template-kw]",
    "[-Wdynamic-exception-spec]",
    "[-Wregister]",
];

/// Matches a line that starts with a file and a line in it. Each style has its own group for the number.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let tool = r"(?:ptxas |\S*(?:llc|opt)[-\d]*: (?:error: )?(?:\S+: )??)?";
    let file = r#""?(?<file>[^\s"][^":]*?)"#;
    let line = r#"\((?<bracketed>\d+)\):|"?, line (?<spelled>\d+)[;:]|:(?<after_colon>\d+):(?:\d+:)?"#;
    Regex::new(&format!(r"^{tool}{file}(?:{line})\s*(?<rest>.*)")).expect("valid")
});

/// Matches what follows the place in the first line of a message.
static SEVERITY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^(?i)(?:catastrophic |fatal )?(?<severity>error|fatal|warning|remark|note)[^:]*: (?<message>.*)",
    )
    .expect("valid")
});

/// Reads the styles of EDG, gcc, clang, gfortran, ptxas and LLVM. A line number is taken only if `is_ours`
/// accepts the name of its file.
pub fn diagnostics(output: &str, is_ours: impl Fn(&str) -> bool) -> Vec<Diagnostic> {
    let mut reader = Reader::default();
    for text in output.lines() {
        let Some(place) = PLACE.captures(text) else {
            reader.read_without_place(text);
            continue;
        };
        let mut line = None;
        if is_ours(&place["file"]) {
            let number = place.name("bracketed").or(place.name("spelled")).or(place.name("after_colon"));
            line = number.and_then(|digits| digits.as_str().parse().ok());
        }
        reader.read_after_place(&place["rest"], line);
    }
    reader.found
}

/// Collects diagnostics line by line. One may take several lines, before its message and after it.
#[derive(Default)]
struct Reader {
    found: Vec<Diagnostic>,
    /// Whether the last message was kept, so that the notes which follow belong to the last of `found`.
    is_last_kept: bool,
    /// The instantiations that lead to the next message. gcc names them before it.
    coming_context: Vec<usize>,
    /// The line that the next message is about. gfortran names it before the message.
    coming_line: Option<usize>,
}

impl Reader {
    fn read_after_place(&mut self, text: &str, line: Option<usize>) {
        if let Some(head) = SEVERITY.captures(text) {
            if head["severity"].eq_ignore_ascii_case("note") {
                self.read_note(&head["message"], line);
            } else {
                self.read_message(&head["severity"], &head["message"], line);
            }
        } else if text.contains("required ") {
            self.coming_context.extend(line);
        } else {
            self.coming_line = line;
        }
    }

    fn read_without_place(&mut self, text: &str) {
        let Some(head) = SEVERITY.captures(text) else {
            self.add_context(edg_context_line(text));
            return;
        };
        if !head["severity"].eq_ignore_ascii_case("note") {
            let line = self.coming_line.take();
            self.read_message(&head["severity"], &head["message"], line);
        }
    }

    fn read_message(&mut self, severity: &str, message: &str, line: Option<usize>) {
        let is_error = severity.eq_ignore_ascii_case("error") || severity.eq_ignore_ascii_case("fatal");
        let context = std::mem::take(&mut self.coming_context);
        self.is_last_kept = is_error || UNDEFINED_BEHAVIOUR.iter().any(|sign| message.contains(sign));
        if self.is_last_kept {
            self.found.push(Diagnostic {
                is_warning: !is_error,
                line,
                context,
                missing: missing_name(message),
                mentioned: quoted_names(message),
            });
        }
    }

    /// clang names each instantiation in a note after the message.
    fn read_note(&mut self, note: &str, line: Option<usize>) {
        if note.contains("requested here") {
            self.add_context(line);
        }
    }

    fn add_context(&mut self, line: Option<usize>) {
        if self.is_last_kept
            && let Some(last) = self.found.last_mut()
        {
            last.context.extend(line);
        }
    }
}

/// The line of an instantiation, which nvcc 12.0 prints as `(7): here` and later releases as `at line 7`.
fn edg_context_line(text: &str) -> Option<usize> {
    if let Some(start) = text.strip_suffix("): here") {
        return start.rsplit('(').next()?.parse().ok();
    }
    let (_, end) = text.rsplit_once("\" at line ")?;
    end.split(' ').next()?.parse().ok()
}

/// The name that a message says is not declared.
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
    // Each pattern has one group, and only that of the pattern which matched is set.
    let name = MISSING.captures(message)?.iter().skip(1).flatten().next()?;
    Some(name.as_str().to_owned())
}

/// The identifiers between quotes. EDG uses double quotes, and the other compilers single ones.
fn quoted_names(message: &str) -> Vec<String> {
    let quote = if message.contains('"') { '"' } else { '\'' };
    let quoted = message.split(quote).skip(1).step_by(2);
    let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
    let names = quoted.flat_map(|text| text.split(is_separator)).filter(|name| !name.is_empty());
    names.take(MAX_MENTIONED).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_style_of_instantiation_context() {
        let head = "b.cup(1): error: class \"n::B\" has no member \"x\"\n";
        let trace = "          detected during instantiation of class \"A<T> [with T=n::B]\"";
        let old_edg = format!("{head}{trace} \n(3): here\n");
        let new_edg = format!("{head}  source\n  ^\n{trace} at line 3\n");
        let clang = "b.cu:1:5: error: no member named 'x' in 'n::B'\n\
                     b.cu:3:1: note: in instantiation of 'A' requested here\n";
        let gcc = "b.ii: In instantiation of 'A':\nb.ii:3:1:   required from here\n\
                   b.ii:1:5: error: 'x' is not a member of 'n::B'\n";
        for output in [&old_edg, &new_edg, clang, gcc] {
            let [found] = &diagnostics(output, |_| true)[..] else { panic!("one error") };
            assert_eq!(found.line, Some(1));
            assert_eq!(found.context, [3]);
            assert_eq!(found.missing.as_deref(), Some("x"));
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
    fn an_access_at_a_made_up_address_marks_undefined_behaviour() {
        let output = "m.cpp:3:18: warning: '__atomic_load_1' writing 1 byte into a region of size 0 \
                      overflows the destination [-Wstringop-overflow=]\n";
        let [found] = &diagnostics(output, |_| true)[..] else { panic!("one warning") };
        assert!(found.is_warning);
    }

    #[test]
    fn keeps_only_the_warnings_that_mark_undefined_behaviour() {
        let output = "b.cup(3): warning #549-D: variable \"v\" is used before its value is set\n\
                      b.cup(4): warning #177-D: variable \"a\" was declared but never referenced\n\
                      b.cup(5): warning #836-D: returning reference to local variable\n";
        let found = diagnostics(output, |_| true);
        assert_eq!(
            found.iter().map(|warning| (warning.is_warning, warning.line)).collect::<Vec<_>>(),
            [(true, Some(3)), (true, Some(5))]
        );
    }
}
