//! Reads a line as a shell would, and runs nothing.

use std::iter::Peekable;
use std::str::Chars;

/// The simple commands of a line, without their redirections. `substitute` is given the text of each
/// `` `...` `` and `$(...)`, and says what stands for it.
pub fn commands(line: &str, substitute: &mut dyn FnMut(&str) -> String) -> Vec<Vec<String>> {
    let mut reader = Reader {
        rest: line.chars().peekable(),
        commands: vec![Vec::new()],
        word: None,
        is_redirected: false,
    };
    let mut is_quoted = false;
    while let Some(character) = reader.rest.next() {
        match character {
            '"' => (is_quoted, _) = (!is_quoted, reader.push("")),
            '\\' => match reader.rest.next() {
                Some(next) if is_quoted && !matches!(next, '"' | '\\' | '$' | '`') => {
                    reader.push(&format!("\\{next}"))
                }
                next => reader.push(&String::from_iter(next)),
            },
            '`' => {
                let inner = reader.until('`');
                reader.expand(&substitute(&inner), is_quoted);
            }
            '$' if reader.rest.next_if_eq(&'(').is_some() => {
                let inner = reader.until(')');
                reader.expand(&substitute(&inner), is_quoted);
            }
            '$' => {
                let name = match reader.rest.next_if_eq(&'{') {
                    Some(_) => reader.until('}'),
                    None => std::iter::from_fn(|| {
                        reader.rest.next_if(|it| it.is_ascii_alphanumeric() || *it == '_')
                    })
                    .collect(),
                };
                let value = std::env::var(&name).unwrap_or_default();
                reader.expand(if name.is_empty() { "$" } else { &value }, is_quoted);
            }
            _ if is_quoted => reader.push(&character.to_string()),
            '\'' => {
                let inner = reader.until('\'');
                reader.push(&inner);
            }
            '#' if reader.word.is_none() => break,
            '~' if reader.word.is_none() && reader.rest.peek() == Some(&'/') => {
                reader.push(&std::env::var("HOME").unwrap_or_default())
            }
            '<' | '>' => {
                reader.word.take_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
                reader.end_word();
                while reader.rest.next_if(|it| matches!(it, '>' | '&')).is_some() {}
                reader.is_redirected = true;
            }
            '&' if reader.rest.peek() == Some(&'>') => reader.end_word(),
            ';' | '&' | '|' | '(' | ')' => {
                reader.end_word();
                reader.commands.push(Vec::new());
            }
            // Text that was pasted from a web page has spaces that do not break.
            _ if character.is_whitespace() => reader.end_word(),
            _ => reader.push(&character.to_string()),
        }
    }
    reader.end_word();
    reader.commands.retain(|words| !words.is_empty());
    reader.commands
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    commands: Vec<Vec<String>>,
    word: Option<String>,
    /// Whether the next word is the file of a redirection.
    is_redirected: bool,
}

impl Reader<'_> {
    fn push(&mut self, text: &str) {
        self.word.get_or_insert_default().push_str(text);
    }

    fn end_word(&mut self) {
        let word = self.word.take().filter(|_| !std::mem::take(&mut self.is_redirected));
        self.commands.last_mut().into_iter().for_each(|words| words.extend(word.clone()));
    }

    fn expand(&mut self, value: &str, is_quoted: bool) {
        for character in value.trim_end_matches('\n').chars() {
            if character.is_whitespace() && !is_quoted {
                self.end_word()
            } else {
                self.push(&character.to_string())
            }
        }
    }

    fn until(&mut self, closer: char) -> String {
        let mut depth = 0;
        let is_inside = |&it: &char| {
            depth += i32::from(closer == ')' && it == '(') - i32::from(it == closer);
            depth >= 0
        };
        self.rest.by_ref().take_while(is_inside).collect()
    }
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
