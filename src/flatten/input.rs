//! The text that clang is given, and how it is mended where clang refuses what another compiler accepts.

use std::sync::LazyLock;

use regex::Regex;
use ustr::UstrSet;

use super::prepare::{Reading, prepare};
use super::setting::Setting;
use crate::lang::cpp::{Form, Role};
use crate::lang::{Edit, Kind, Language, Printed, Span, Spelling, Token, Unit, Zone, apply, print, tokens};

/// Makes the text a system header, in which clang allows more. The line after it has number 1.
const LINE_MARKER: &str = "# 1 \"unit\" 3\n";

#[derive(Clone)]
pub struct ClangInput {
    tokens: Vec<Token>,
    printed: Printed,
    pub setting: Setting,
}

impl ClangInput {
    /// `reserved` holds the global names of the whole prelude.
    pub fn new(unit: &Unit, reading: Reading, reserved: &UstrSet) -> Self {
        let (tokens, setting) = prepare(unit, reading, reserved);
        Self::of(tokens, setting)
    }

    fn of(tokens: Vec<Token>, setting: Setting) -> Self {
        Self { printed: print(&tokens, Spelling::Preprocessed), tokens, setting }
    }

    pub fn text(&self) -> String {
        [LINE_MARKER, &self.printed.text].concat()
    }

    pub fn tokens_on(&self, line: usize) -> &[Token] {
        &self.tokens[self.printed.line(line).unwrap_or_default()]
    }

    /// The user's own tokens on a line.
    pub fn own_tokens(&self, line: usize) -> impl Iterator<Item = &Token> {
        self.tokens_on(line).iter().filter(|token| token.zone == Zone::Own)
    }

    /// Drops what clang's errors point at: a statement, else a function's body, else a declaration.
    /// Returns `None` if they point at nothing. The failure is tested afterwards, so dropping too much is safe.
    pub fn mended(&self, clang_output: &str) -> Option<Self> {
        static ERROR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^unit:(\d+):\d+: (?:fatal )?error").expect("valid"));
        let unit = Unit::new(self.tokens.clone(), Language::Cpp);
        let mut edit = Edit::default();
        for error in ERROR.captures_iter(clang_output) {
            if let Some(line) = error[1].parse().ok().and_then(|number| self.printed.line(number)) {
                drop_culprit(&unit, line, &mut edit);
            }
        }
        if edit.is_empty() {
            return None;
        }
        Some(Self::of(apply(&self.tokens, [&edit]).tokens, self.setting.clone()))
    }
}

fn drop_culprit(unit: &Unit, line: Span, edit: &mut Edit) {
    let semicolon = || vec![Token { zone: Zone::Library, ..tokens(";")[0] }];
    let at = line.clone().find(|&at| unit.kind(at) != Some(Kind::Punctuation)).unwrap_or(line.start);
    if let Some(statement) = unit.statement_at(at)
        && (matches!(statement.role, Role::Asm | Role::Expression)
            || unit.at(statement.span.start).contains("static_assert"))
        && statement.span.len() > 1
    {
        return edit.replace(statement.span.clone(), semicolon());
    }
    // The user's own function may hold the trigger elsewhere. The uses of the variable go in the next round.
    if let Some(statement) = unit.statement_at(at)
        && matches!(statement.role, Role::Declares(_))
        && unit.tokens[statement.span.end - 1].zone == Zone::Own
    {
        return edit.replace(statement.span.clone(), semicolon());
    }
    let Some(declaration) = unit.owner(at).filter(|declaration| !declaration.is_scope()) else { return };
    match declaration.body {
        Some(body)
            if declaration.form == Form::Function
                && body < line.end
                && declaration.qualifier(unit).is_empty() =>
        {
            edit.replace(declaration.colon.unwrap_or(body)..declaration.span.end, semicolon());
        }
        _ => edit.remove(declaration.span.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::spell;

    #[test]
    fn drops_the_smallest_part_that_holds_each_error() {
        let text = "int bad;\nvoid f() {\n  asm(\"\" : \"=a\"(x));\n  g();\n}\nint h() {\n  return bad;\n}\n";
        let input = ClangInput::of(tokens(text), Setting::default());
        let mended =
            input.mended("unit:1:5: error: a\nunit:3:3: error: b\nunit:4:3: note: c\nunit:8:9: error: d\n");
        assert_eq!(spell(&mended.unwrap().tokens), "void f() {; g(); } int h();");
        assert!(input.mended("clang: error: unknown argument").is_none());
    }
}
