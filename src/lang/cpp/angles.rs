//! Pairs brackets, and tells the `<` of a template from a comparison.
//!
//! A `<` opens template arguments if it follows a name that is declared as a template anywhere in the file.

use ustr::UstrSet;

use super::keywords;
use crate::lang::{Kind, Token};

/// Calls `pair` with the positions of each pair of brackets. Pairs nest properly, and a bracket with no
/// partner is left out.
pub fn pair_brackets(tokens: &[Token], pair: impl FnMut(usize, usize)) {
    let mut templates = UstrSet::default();
    // The first scan only learns names, because a member template can be used before it is declared.
    Scanner::new(tokens, &mut templates, |_, _| {}).run();
    Scanner::new(tokens, &mut templates, pair).run();
}

struct Scanner<'a, Pair> {
    tokens: &'a [Token],
    /// The names that are known to be those of templates.
    templates: &'a mut UstrSet,
    pair: Pair,
    /// The brackets that are still open, the innermost last.
    open: Vec<OpenBracket>,
    /// The depths at which a `template <...>` header has ended, and the name that it declares is still to come.
    headers_awaiting_name: Vec<usize>,
}

struct OpenBracket {
    at: usize,
    sign: u8,
}

impl<'a, Pair: FnMut(usize, usize)> Scanner<'a, Pair> {
    fn new(tokens: &'a [Token], templates: &'a mut UstrSet, pair: Pair) -> Self {
        Self { tokens, templates, pair, open: Vec::new(), headers_awaiting_name: Vec::new() }
    }

    fn run(&mut self) {
        for (at, token) in self.tokens.iter().enumerate() {
            match (token.kind, token.text.as_bytes()) {
                (Kind::Name, _) if self.awaits_name() => self.learn_template_name(at),
                (Kind::Punctuation, &[sign]) => self.read_sign(at, sign),
                _ => {}
            }
        }
    }

    fn awaits_name(&self) -> bool {
        self.headers_awaiting_name.last() == Some(&self.open.len())
    }

    /// Looks at a name after a template header. What follows it shows whether it is the declared one.
    fn learn_template_name(&mut self, at: usize) {
        match self.text(at + 1) {
            "(" | "=" | ";" | "{" | ":" | "," | ">" | "final" | ")" => {
                self.templates.insert(self.tokens[at].text);
                self.headers_awaiting_name.pop();
            }
            // This is a template too, but may only be part of the type or the scope of what is declared.
            "<" => {
                self.templates.insert(self.tokens[at].text);
            }
            _ => {}
        }
    }

    fn read_sign(&mut self, at: usize, sign: u8) {
        match sign {
            b'(' | b'[' => self.open.push(OpenBracket { at, sign }),
            b'{' => {
                self.stop_awaiting_name();
                self.open.push(OpenBracket { at, sign });
            }
            b'<' if self.opens_template_list(at) => self.open.push(OpenBracket { at, sign }),
            b'>' if self.text(at.wrapping_sub(1)) != "operator" => self.close_angle(at),
            b';' => {
                self.abandon_angles();
                self.stop_awaiting_name();
            }
            b')' => self.close(at, b'('),
            b']' => self.close(at, b'['),
            b'}' => self.close(at, b'{'),
            _ => {}
        }
        // A header inside a group that has just been closed declares nothing more.
        while self.headers_awaiting_name.last().is_some_and(|&depth| depth > self.open.len()) {
            self.headers_awaiting_name.pop();
        }
    }

    /// Whether the `<` at a position opens template arguments or parameters.
    fn opens_template_list(&self, at: usize) -> bool {
        let Some(previous) = self.tokens.get(at.wrapping_sub(1)) else { return false };
        let before = previous.text.as_str();
        if self.templates.contains(&previous.text) || before == "template" || keywords::is_cast(before) {
            return true;
        }
        let second_before = self.text(at.wrapping_sub(2));
        let third_before = self.text(at.wrapping_sub(3));
        // As in `object.template get<0>()`.
        let follows_marked_name = second_before == "template" && previous.kind == Kind::Name;
        // As in `operator+<T>` and `operator()<T>`.
        let follows_operator = (second_before == "operator" && before != "(")
            || (third_before == "operator" && matches!(before, ")" | "]"));
        // As in `[]<class T>(T value) {}`.
        let follows_lambda_captures = before == "]" && matches!(self.text(at + 1), "class" | "typename");
        follows_marked_name || follows_operator || follows_lambda_captures
    }

    fn close_angle(&mut self, at: usize) {
        let Some(opener) = self.open.pop_if(|innermost| innermost.sign == b'<') else { return };
        (self.pair)(opener.at, at);
        let ends_header = self.text(opener.at.wrapping_sub(1)) == "template";
        if ends_header && !self.awaits_name() {
            self.headers_awaiting_name.push(self.open.len());
        }
    }

    fn close(&mut self, at: usize, opening_sign: u8) {
        self.abandon_angles();
        // A brace closes over unclosed parentheses, so that damage stays within one block.
        if opening_sign == b'{' {
            while self.open.last().is_some_and(|innermost| innermost.sign != b'{') {
                self.open.pop();
            }
        }
        if let Some(opener) = self.open.pop_if(|innermost| innermost.sign == opening_sign) {
            (self.pair)(opener.at, at);
        }
    }

    /// A `<` that is still open at the end of a statement or a group was a comparison after all.
    fn abandon_angles(&mut self) {
        while self.open.last().is_some_and(|innermost| innermost.sign == b'<') {
            self.open.pop();
        }
    }

    fn stop_awaiting_name(&mut self) {
        if self.awaits_name() {
            self.headers_awaiting_name.pop();
        }
    }

    fn text(&self, at: usize) -> &'static str {
        self.tokens.get(at).map_or("", |token| token.text.as_str())
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::{Syntax, spell, tokens};

    fn angle_groups(source: &str) -> Vec<String> {
        let syntax = Syntax::new(tokens(source));
        let opens = (0..syntax.len()).filter(|&at| syntax.opens(at, "<"));
        opens.map(|at| spell(&syntax.copy(syntax.group(at)))).collect()
    }

    #[test]
    fn a_comparison_is_no_template_argument_list() {
        assert_eq!(
            angle_groups("template <int N> struct A; A<n < 3> a; bool b = x < y && y > z;"),
            ["<int N>", "<n < 3>"]
        );
    }

    #[test]
    fn knows_a_member_template_before_its_declaration() {
        assert_eq!(
            angle_groups("struct S { int f() { return g<1>(); } template <int> int g(); };"),
            ["<1>", "<int>"]
        );
    }
}
