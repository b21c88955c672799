//! Steps through the words of one line of LLVM IR.

use anyhow::{Context, Result, ensure};

#[derive(Clone)]
pub struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a str) -> Self {
        Self { rest: line.trim_start() }
    }

    /// The text that has not been read yet.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// The next name, number, string or sign. It is empty at the end of the line.
    pub fn peek(&self) -> &'a str {
        let is_word_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-+_.$".contains(byte);
        let word_end =
            |from: usize| from + self.rest.as_bytes()[from..].iter().take_while(is_word_byte).count();
        let string_end =
            |from: usize| self.rest[from..].find('"').map_or(self.rest.len(), |at| from + at + 1);
        let length = match self.rest.as_bytes() {
            [] | [b';', ..] => 0,
            [b'"', ..] => string_end(1),
            [b'%' | b'@' | b'c', b'"', ..] => string_end(2),
            [b'%' | b'@' | b'!' | b'#', ..] => word_end(1),
            _ => word_end(0).max(self.rest.chars().next().map_or(0, char::len_utf8)),
        };
        &self.rest[..length]
    }

    pub fn take(&mut self) -> &'a str {
        let word = self.peek();
        self.rest = self.rest[word.len()..].trim_start();
        word
    }

    pub fn is_at_end(&self) -> bool {
        self.peek().is_empty()
    }

    /// Takes the next word if it is `word`.
    pub fn eat(&mut self, word: &str) -> bool {
        let is_next = self.peek() == word;
        if is_next {
            self.take();
        }
        is_next
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        ensure!(self.eat(word), "expected `{word}` before `{}`", self.rest);
        Ok(())
    }

    pub fn number(&mut self) -> Result<i64> {
        let word = self.take();
        word.parse().with_context(|| format!("expected a number, not `{word}`"))
    }

    /// Moves to the next item of a list. Returns false, having taken `closer`, if there is none.
    pub fn has_item_before(&mut self, closer: &str) -> Result<bool> {
        self.eat(",");
        ensure!(!self.is_at_end(), "expected `{closer}`");
        Ok(!self.eat(closer))
    }

    /// Takes a word, and the parentheses after it if there are any.
    pub fn skip_attribute(&mut self) {
        self.take();
        if !self.eat("(") {
            return;
        }
        let mut depth = 1;
        while depth > 0 && !self.is_at_end() {
            match self.take() {
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
        }
    }

    /// The word after the next occurrence of `word`, such as the number after `align`.
    pub fn word_after(&self, word: &str) -> Option<&'a str> {
        let mut ahead = self.clone();
        while !ahead.is_at_end() {
            if ahead.take() == word {
                return Some(ahead.take());
            }
        }
        None
    }
}

/// A name without its sigil and quotes.
pub fn bare_name(word: &str) -> &str {
    word.trim_start_matches(['%', '@']).trim_matches('"')
}

/// The bytes of a quoted string, in which LLVM writes special ones as `\` and two hexadecimal digits.
pub fn string_bytes(word: &str) -> Vec<u8> {
    let mut rest = word.strip_prefix('c').unwrap_or(word).trim_matches('"');
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let byte = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(byte.unwrap_or(b'\\'));
        rest = escaped.get(if byte.is_some() { 2.. } else { 1.. }).unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_names_and_strings_whole() {
        let mut cursor = Cursor::new(r#"%"a b" = f(c"x;y", -1.5e+00) ; comment"#);
        let words: Vec<_> =
            std::iter::repeat_with(|| cursor.take()).take_while(|word| !word.is_empty()).collect();
        assert_eq!(words, [r#"%"a b""#, "=", "f", "(", r#"c"x;y""#, ",", "-1.5e+00", ")"]);
    }

    #[test]
    fn reads_both_kinds_of_escape() {
        assert_eq!(string_bytes(r#"c"a\0A\\b\00""#), b"a\n\\b\0");
    }
}
