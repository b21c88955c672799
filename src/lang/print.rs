//! Turns tokens back into text.

use super::cpp::cuda;
use super::lexer::would_fuse;
use super::{Kind, Printed, Token, Zone, fortran};

const BLOCK_INDENT: usize = 2;
const PARENTHESES_INDENT: usize = 4;
const MAX_INDENT: usize = 40;
/// CUDA's words for where code runs and where data lives.
const SPACE_WORDS: [&str; 5] = ["__global__", "__device__", "__host__", "__shared__", "__constant__"];

/// Whom the text is printed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// What the preprocessor would hand on: with the prelude, and with words like `__global__` expanded.
    Preprocessed,
    /// What a person would write: without the prelude, and with CUDA's words as they are.
    Written,
    /// Without the prelude, for a driver that does not know CUDA's words. Those like `__device__` are defined
    /// as macros at the top, as a person would do, and the others are expanded.
    Expanded,
    /// Fortran in free source form.
    FreeForm,
    /// Fortran in fixed source form.
    FixedForm,
}

/// Prints tokens with their line breaks, and indents them. All spellings of C++ break lines at the same
/// tokens. PTX and LLVM IR are printed like C++.
pub fn print(tokens: &[Token], spelling: Spelling) -> Printed {
    if let Spelling::FreeForm | Spelling::FixedForm = spelling {
        return fortran::print(tokens, spelling == Spelling::FixedForm);
    }
    let mut printer = Printer {
        tokens,
        spelling,
        printed: Printed::starting(),
        previous: None,
        open_groups: Vec::new(),
        indent: 0,
        attribute_awaits_arguments: false,
    };
    if spelling == Spelling::Expanded {
        printer.define_space_words();
    }
    for (at, token) in tokens.iter().enumerate() {
        if token.zone != Zone::Prelude || spelling == Spelling::Preprocessed {
            printer.print_token(at);
        }
    }
    printer.printed.break_line(tokens.len());
    printer.printed
}

/// Prints tokens on one line.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && needs_space(&tokens[at - 1], token) {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

struct Printer<'a> {
    tokens: &'a [Token],
    spelling: Spelling,
    printed: Printed,
    /// The token that was printed last.
    previous: Option<&'a Token>,
    open_groups: Vec<OpenGroup>,
    /// The indentation of the current line.
    indent: usize,
    /// Whether the last token was a word like `__launch_bounds__`, whose expansion is not complete yet.
    attribute_awaits_arguments: bool,
}

/// A brace or parenthesis that has been printed, and whose partner has not.
struct OpenGroup {
    /// The indentation of the line on which it opened.
    outer_indent: usize,
    /// The indentation of the lines within it.
    inner_indent: usize,
    /// Whether it holds the arguments of an expanded attribute, whose `))` must follow it.
    closes_attribute: bool,
}

impl Printer<'_> {
    /// Writes a `#define` for each of the `SPACE_WORDS` that the text uses.
    fn define_space_words(&mut self) {
        let mut used = Vec::new();
        for token in
            self.tokens.iter().filter(|token| token.kind == Kind::Keyword && token.zone != Zone::Prelude)
        {
            if SPACE_WORDS.contains(&token.text.as_str()) && !used.contains(&token.text) {
                used.push(token.text);
            }
        }
        for word in used {
            let Some(expansion) = cuda::expansion(&word) else { continue };
            self.printed.text.push_str(&format!("#define {word} {}", expansion.expanded));
            self.printed.break_line(0);
        }
    }

    fn print_token(&mut self, at: usize) {
        let token = &self.tokens[at];
        let text = token.text.as_str();
        let closed = if matches!(text, "}" | ")") { self.open_groups.pop() } else { None };
        if let Some(previous) = self.previous {
            if needs_line_break(previous, token) {
                self.start_line(at, closed.as_ref());
            } else if needs_space(previous, token) {
                self.printed.text.push(' ');
            }
        }

        let may_expand = token.kind == Kind::Keyword
            && match self.spelling {
                Spelling::Preprocessed => true,
                Spelling::Expanded => !SPACE_WORDS.contains(&text),
                _ => false,
            };
        let expansion = if may_expand { cuda::expansion(text) } else { None };
        self.printed.text.push_str(expansion.map_or(text, |expansion| expansion.expanded));
        if token.kind != Kind::Punctuation {
            self.printed.count_inner_lines(text, at);
        }

        if let Some(group) = closed {
            self.indent = group.outer_indent;
            if group.closes_attribute {
                self.printed.text.push_str("))");
            }
        }
        match text {
            "{" => self.open_group(BLOCK_INDENT),
            "(" => self.open_group(PARENTHESES_INDENT),
            _ => {}
        }
        self.attribute_awaits_arguments = expansion.is_some_and(|expansion| expansion.takes_arguments);
        self.previous = Some(token);
    }

    /// Starts a line for the token at a position. `closed` is the group that this token closes, if any.
    fn start_line(&mut self, at: usize, closed: Option<&OpenGroup>) {
        self.printed.break_line(at);
        // An empty line follows each definition of several lines at the top level.
        let is_at_top_level = self.open_groups.is_empty() && closed.is_none();
        if is_at_top_level && ends_with_long_block(&self.tokens[..at]) {
            self.printed.break_line(at);
        }
        self.indent = match closed {
            Some(group) => group.outer_indent,
            None => self.open_groups.last().map_or(0, |group| group.inner_indent),
        };
        if self.tokens[at].kind != Kind::Directive {
            self.printed.text.extend(std::iter::repeat_n(' ', self.indent.min(MAX_INDENT)));
        }
    }

    fn open_group(&mut self, extra_indent: usize) {
        self.open_groups.push(OpenGroup {
            outer_indent: self.indent,
            inner_indent: self.indent + extra_indent,
            closes_attribute: self.attribute_awaits_arguments,
        });
    }
}

fn needs_line_break(previous: &Token, token: &Token) -> bool {
    let leaves_prelude = previous.zone == Zone::Prelude && token.zone != Zone::Prelude;
    token.starts_line || token.kind == Kind::Directive || previous.kind == Kind::Directive || leaves_prelude
}

/// Whether the tokens end with a `}` or `};` that has a line of its own.
fn ends_with_long_block(tokens: &[Token]) -> bool {
    let last = tokens.iter().rev().take(2).find(|token| token.text != ";");
    last.is_some_and(|token| token.text == "}" && token.starts_line)
}

fn needs_space(previous: &Token, token: &Token) -> bool {
    if matches!(token.text.as_str(), "," | ";" | ")" | "]") || matches!(previous.text.as_str(), "(" | "[") {
        return false;
    }
    token.spaced || would_fuse(previous, token)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Edit, apply, tokens};

    #[test]
    fn an_empty_line_follows_a_long_definition_but_not_its_last_block() {
        let text = "void f() {\n  {\n    g();\n  }\n}\n\nint x;\n";
        assert_eq!(print(&tokens(text), Spelling::Written).text, text);
    }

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

    #[test]
    fn defines_the_words_in_use_for_a_driver_that_lacks_them() {
        let printed = print(&tokens("__device__ int a;\n__device__ __align__(8) int b;"), Spelling::Expanded);
        let lines: Vec<&str> = printed.text.lines().collect();
        assert_eq!(
            lines,
            [
                "#define __device__ __attribute__((device))",
                "__device__ int a;",
                "__device__ __attribute__((aligned(8))) int b;"
            ]
        );
        assert_eq!(printed.line(2), Some(0..4));
    }
}
