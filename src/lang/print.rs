//! Tokens back to text.

use serde::{Deserialize, Serialize};

use super::cpp::cuda;
use super::lexer::would_fuse;
use super::{Kind, Span, Token, Zone};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spelling {
    /// What the preprocessor would hand on: prelude included, `__global__` expanded.
    Preprocessed,
    /// What a person would write.
    Written,
    /// Without the prelude, for a driver that does not know CUDA's words.
    Expanded,
    /// The two source forms of Fortran.
    FreeForm,
    FixedForm,
}

#[derive(Debug, Default)]
pub struct Printed {
    pub text: String,
    /// The position of the first token of each line.
    line_starts: Vec<usize>,
}

impl Printed {
    /// The tokens on a line, which counts from 1.
    pub fn line(&self, number: usize) -> Option<Span> {
        Some(*self.line_starts.get(number.checked_sub(1)?)?..*self.line_starts.get(number)?)
    }

    pub(super) fn starting() -> Self {
        Self { text: String::new(), line_starts: vec![0] }
    }

    pub(super) fn break_line(&mut self, next_token: usize) {
        self.text.push('\n');
        self.line_starts.push(next_token);
    }
}

/// All spellings of C++ break lines at the same tokens.
pub fn print(tokens: &[Token], spelling: Spelling) -> Printed {
    if let Spelling::FreeForm | Spelling::FixedForm = spelling {
        return super::fortran::print(tokens, spelling == Spelling::FixedForm);
    }
    let mut printed = Printed::starting();
    let mut open: Vec<Open> = Vec::new();
    let mut previous: Option<&Token> = None;
    let mut indent = 0;
    let mut expands_call = false;
    for (at, token) in tokens.iter().enumerate() {
        if spelling != Spelling::Preprocessed && token.zone == Zone::Prelude {
            continue;
        }
        let text = token.text.as_str();
        let closed = if matches!(text, "}" | ")") { open.pop() } else { None };
        match previous {
            Some(before) if starts_line(before, token) => {
                printed.break_line(at);
                if open.is_empty() && ends_block(&tokens[..at]) {
                    printed.break_line(at);
                }
                indent = match (&closed, open.last()) {
                    (Some(closed), _) => closed.indent,
                    (None, enclosing) => enclosing.map_or(0, |it| it.indent + it.step),
                };
                if token.kind != Kind::Directive {
                    printed.text.extend(std::iter::repeat_n(' ', indent.min(40)));
                }
            }
            Some(before) if is_spaced(before, token) => printed.text.push(' '),
            _ => {}
        }
        let expansion = match (spelling, token.kind) {
            (Spelling::Preprocessed | Spelling::Expanded, Kind::Keyword) => cuda::expansion(text),
            _ => None,
        };
        printed.text.push_str(expansion.map_or(text, |it| it.expanded));
        if token.kind != Kind::Punctuation {
            let inner_lines = memchr::memchr_iter(b'\n', text.as_bytes());
            printed.line_starts.extend(inner_lines.map(|_| at));
        }
        if let Some(closed) = closed {
            indent = closed.indent;
            printed.text.push_str(if closed.closes_attribute { "))" } else { "" });
        }
        if matches!(text, "{" | "(") {
            let step = if text == "{" { 2 } else { 4 };
            open.push(Open { indent, step, closes_attribute: expands_call });
        }
        expands_call = expansion.is_some_and(|it| it.takes_arguments);
        previous = Some(token);
    }
    printed.break_line(tokens.len());
    printed
}

/// The tokens on one line.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && is_spaced(&tokens[at - 1], token) {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

struct Open {
    indent: usize,
    step: usize,
    closes_attribute: bool,
}

fn starts_line(before: &Token, token: &Token) -> bool {
    token.starts_line
        || token.kind == Kind::Directive
        || before.kind == Kind::Directive
        || (before.zone == Zone::Prelude && token.zone != Zone::Prelude)
}

fn ends_block(tokens: &[Token]) -> bool {
    let last = tokens.iter().rev().take(2).find(|token| token.text != ";");
    last.is_some_and(|token| token.text == "}" && token.starts_line)
}

fn is_spaced(before: &Token, token: &Token) -> bool {
    let hugs =
        matches!(token.text.as_str(), "," | ";" | ")" | "]") || matches!(before.text.as_str(), "(" | "[");
    !hugs && (token.spaced || would_fuse(before, token))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Edit, apply, tokens};

    #[test]
    fn expands_cuda_words_only_for_the_front_end() {
        let source = tokens("__global__ void __launch_bounds__((1), 2) k() {\nf();\n}");
        assert_eq!(
            print(&source, Spelling::Preprocessed).text,
            "__attribute__((global)) void __attribute__((launch_bounds((1), 2))) k() {\n  f();\n}\n"
        );
        assert!(
            print(&source, Spelling::Written).text.starts_with("__global__ void __launch_bounds__((1), 2) k")
        );
    }

    #[test]
    fn tokens_that_an_edit_brings_together_stay_apart() {
        let edited = apply(&tokens("a-(-b)"), [&Edit::removing(2..3), &Edit::removing(5..6)]);
        assert_eq!(spell(&edited.tokens), "a- -b");
    }

    #[test]
    fn tokens_that_were_together_stay_together() {
        let source = "k<<<a>>b, c<<d>>>(e->*f, g<h<i>>::j...);";
        assert_eq!(spell(&tokens(source)), source);
    }

    #[test]
    fn maps_lines_to_tokens() {
        let printed = print(&tokens("a R\"(\n)\";\nb c"), Spelling::Written);
        assert_eq!(printed.line(3), Some(3..5));
        assert_eq!(printed.line(4), None);
    }
}
