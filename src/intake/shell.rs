//! Splits a line into commands and words as a shell would, and runs nothing.

use std::iter::Peekable;
use std::str::Chars;

use crate::text;

/// The simple commands of a line, each as its words, without redirections.
///
/// Variables get their values from offrepro's environment. For each `` `...` `` and `$(...)`,
/// `substitute` is given the text inside, and returns what stands in its place.
pub fn commands(line: &str, substitute: &mut dyn FnMut(&str) -> String) -> Vec<Vec<String>> {
    let mut reader = Reader {
        rest: line.chars().peekable(),
        substitute,
        commands: Vec::new(),
        words: Vec::new(),
        word: None,
        is_in_double_quotes: false,
        awaits_redirected_file: false,
    };
    while let Some(character) = reader.rest.next() {
        if reader.starts_comment(character) {
            break;
        }
        reader.read(character);
    }
    reader.end_command();
    reader.commands
}

/// The name and the value of a word of the form `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.chars().all(is_name_character);
    if is_name { Some((name, value)) } else { None }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    substitute: &'a mut dyn FnMut(&str) -> String,
    /// The commands that are complete.
    commands: Vec<Vec<String>>,
    /// The complete words of the present command.
    words: Vec<String>,
    /// The present word. It is `None` between words, and empty after `""`.
    word: Option<String>,
    is_in_double_quotes: bool,
    /// Whether the next word is the file after `<` or `>`, which is left out.
    awaits_redirected_file: bool,
}

impl Reader<'_> {
    fn starts_comment(&self, character: char) -> bool {
        character == '#' && self.word.is_none()
    }

    fn read(&mut self, character: char) {
        match character {
            '"' => {
                self.is_in_double_quotes = !self.is_in_double_quotes;
                self.push_str("");
            }
            '\\' => self.read_escape(),
            '`' => self.read_substitution('`'),
            '$' => self.read_expansion(),
            _ if self.is_in_double_quotes => self.push(character),
            '\'' => {
                let quoted = self.read_until('\'');
                self.push_str(&quoted);
            }
            '~' if self.word.is_none() && self.rest.peek() == Some(&'/') => self.push_str(&variable("HOME")),
            '<' | '>' => self.read_redirection(),
            // `&>` is a redirection, and does not end the command.
            '&' if self.rest.peek() == Some(&'>') => self.end_word(),
            ';' | '&' | '|' | '(' | ')' | '\n' => self.end_command(),
            // This includes the spaces that do not break, which text from a web page has.
            _ if character.is_whitespace() => self.end_word(),
            _ => self.push(character),
        }
    }

    /// Reads what follows a backslash.
    fn read_escape(&mut self) {
        let Some(escaped) = self.rest.next() else { return };
        let continues_line = escaped == '\n';
        if continues_line {
            return;
        }
        if self.is_in_double_quotes && !matches!(escaped, '"' | '\\' | '$' | '`') {
            self.push('\\');
        }
        self.push(escaped);
    }

    /// Reads what follows a `$`.
    fn read_expansion(&mut self) {
        if self.rest.next_if_eq(&'(').is_some() {
            return self.read_substitution(')');
        }
        let mut name = String::new();
        if self.rest.next_if_eq(&'{').is_some() {
            name = self.read_until('}');
        } else {
            while let Some(character) = self.rest.next_if(|&next| is_name_character(next)) {
                name.push(character);
            }
        }
        if name.is_empty() {
            self.push('$');
        } else {
            self.push_expanded(&variable(&name));
        }
    }

    fn read_substitution(&mut self, closer: char) {
        let inner = self.read_until(closer);
        let output = (self.substitute)(&inner);
        self.push_expanded(&output);
    }

    /// Reads the rest of an operator such as `2>&1` or `>>`.
    fn read_redirection(&mut self) {
        let is_descriptor =
            self.word.as_ref().is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
        if is_descriptor {
            self.word = None;
        }
        self.end_word();
        while self.rest.next_if(|next| matches!(next, '>' | '&')).is_some() {}
        self.awaits_redirected_file = true;
    }

    /// The text up to `closer`, which is skipped. Parentheses may nest.
    fn read_until(&mut self, closer: char) -> String {
        let mut inner = String::new();
        let mut depth = 0;
        for character in self.rest.by_ref() {
            if character == closer {
                if depth == 0 {
                    break;
                }
                depth -= 1;
            } else if closer == ')' && character == '(' {
                depth += 1;
            }
            inner.push(character);
        }
        inner
    }

    /// Adds the value of a variable or a substitution. Outside quotes, it is split into words.
    fn push_expanded(&mut self, value: &str) {
        for character in value.trim_end_matches('\n').chars() {
            if character.is_whitespace() && !self.is_in_double_quotes {
                self.end_word();
            } else {
                self.push(character);
            }
        }
    }

    fn push(&mut self, character: char) {
        self.word.get_or_insert_default().push(character);
    }

    fn push_str(&mut self, text: &str) {
        self.word.get_or_insert_default().push_str(text);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        if self.awaits_redirected_file {
            self.awaits_redirected_file = false;
        } else {
            self.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        if !self.words.is_empty() {
            self.commands.push(std::mem::take(&mut self.words));
        }
    }
}

/// The value of a variable, or nothing if it is not set.
fn variable(name: &str) -> String {
    std::env::var_os(name).map(text::from_os).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn read(line: &str) -> Vec<String> {
        super::commands(line, &mut |inner| format!("<{inner}> x"))
            .iter()
            .map(|words| words.join("|"))
            .collect()
    }

    #[test]
    fn splits_commands_and_drops_redirections() {
        assert_eq!(
            read(r#": && cd 'a b' && cc -DS="\"x y\"" a\ b.c 2>&1 >log | tee x # note"#),
            [":", "cd|a b", r#"cc|-DS="x y"|a b.c"#, "tee|x"]
        );
    }

    #[test]
    fn a_newline_ends_a_command_unless_it_is_escaped() {
        assert_eq!(read("cd a\ncc \\\n -c b.c"), ["cd|a", "cc|-c|b.c"]);
    }

    #[test]
    fn hands_over_each_substitution() {
        assert_eq!(read("cc `a` \"$(b (c))\" '$(d)'"), ["cc|<a>|x|<b (c)> x|$(d)"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn reads_back_whatever_was_quoted(words in prop::collection::vec("[ -~é]{0,8}", 1..5)) {
            let quoted: Vec<_> = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
            prop_assert_eq!(super::commands(&quoted.join(" "), &mut |_| String::new()), [words]);
        }
    }
}
