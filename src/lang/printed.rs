//! Printed text that remembers which tokens are on each line, so that an error can be traced to them.

use super::Span;

/// The text of a list of tokens.
#[derive(Clone, Debug, Default)]
pub struct Printed {
    pub text: String,
    /// The position of the first token of each line.
    line_starts: Vec<usize>,
}

impl Printed {
    /// The tokens on a line. The first line has number 1.
    pub fn line(&self, number: usize) -> Option<Span> {
        let start = *self.line_starts.get(number.checked_sub(1)?)?;
        let end = *self.line_starts.get(number)?;
        Some(start..end)
    }

    /// An empty text whose first line is about to be written.
    pub(super) fn starting() -> Self {
        Self { text: String::new(), line_starts: vec![0] }
    }

    /// Ends the line. The next line starts with the token at `next_token`.
    pub(super) fn break_line(&mut self, next_token: usize) {
        self.text.push('\n');
        self.line_starts.push(next_token);
    }

    /// Counts the line breaks within a token that has just been written, such as a raw string.
    pub(super) fn count_inner_lines(&mut self, text: &str, position: usize) {
        for _ in memchr::memchr_iter(b'\n', text.as_bytes()) {
            self.line_starts.push(position);
        }
    }
}
