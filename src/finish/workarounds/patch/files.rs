//! Carries changes over from the slice, which is preprocessed, to the text of the user's files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use super::idea::{Idea, Placement};
use crate::driver::Command;
use crate::finish::trigger::SourceMap;
use crate::lang::{Lexeme, Token, Unit, equal_neighbours, lex};
use crate::text;

/// A file of the user's, with every byte that it has on disk, and the same with changes.
pub struct ChangedFile {
    /// The path has no links in it.
    pub path: PathBuf,
    pub old: String,
    pub new: String,
}

/// Returns `None` if the anchor of an idea is not in its file, as when a macro has produced it.
pub fn changed_files(ideas: &[&Idea], map: &SourceMap, command: &Command) -> Option<Vec<ChangedFile>> {
    let mut lines_by_file = BTreeMap::<PathBuf, Vec<(&Idea, usize)>>::new();
    for &idea in ideas {
        let (file, line) = map.place_at(idea.anchor).or_else(|| map.place_at(idea.anchor + 1))?;
        lines_by_file.entry(command.path_of(&file).canonicalize().ok()?).or_default().push((idea, line));
    }
    let mut files = Vec::new();
    for (path, ideas) in lines_by_file {
        let old = text::read(&path).ok()?;
        let new = changed_text(&old, &ideas, map.unit)?;
        files.push(ChangedFile { path, old, new });
    }
    Some(files)
}

/// Each idea comes with the number of the line that its anchor is on.
fn changed_text(old: &str, ideas: &[(&Idea, usize)], unit: &Unit) -> Option<String> {
    let file = LexedFile::new(old);
    let mut replacements = Vec::new();
    for &(idea, line) in ideas {
        let anchor = file.counterpart(unit, idea.anchor, line)?;
        replacements.push(file.replacement(idea, anchor)?);
    }
    // From the end to the start, so that each leaves the offsets of the others as they are.
    replacements.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
    let mut new = old.to_owned();
    for (range, text) in replacements {
        new.replace_range(range, &text);
    }
    Some(new)
}

struct LexedFile<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// The line and the bytes of each token.
    extents: Vec<(usize, Range<usize>)>,
}

impl<'a> LexedFile<'a> {
    fn new(text: &'a str) -> Self {
        let mut file = Self { text, tokens: Vec::new(), extents: Vec::new() };
        let mut line = 1;
        let mut offset = 0;
        for (lexeme, piece) in lex(text) {
            if let Lexeme::Token(kind) = lexeme {
                file.tokens.push(Token::new(piece, kind));
                file.extents.push((line, offset..offset + piece.len()));
            }
            line += piece.matches('\n').count();
            offset += piece.len();
        }
        file
    }

    /// The token on a line that is spelled like one of the slice, and that alone has most of its neighbours.
    fn counterpart(&self, unit: &Unit, anchor: usize, line: usize) -> Option<usize> {
        let mut matches = Vec::new();
        for (at, (token_line, _)) in self.extents.iter().enumerate() {
            if *token_line == line && self.tokens[at].text == unit.text(anchor) {
                matches.push((equal_neighbours(&unit.tokens, anchor, &self.tokens, at), at));
            }
        }
        matches.sort_unstable();
        let (neighbours, best) = matches.pop()?;
        let runner_up = matches.pop().map_or(0, |(neighbours, _)| neighbours);
        if neighbours > runner_up { Some(best) } else { None }
    }

    /// The bytes to replace, and their replacement. A new line is indented and ended like the anchor's.
    fn replacement(&self, idea: &Idea, anchor: usize) -> Option<(Range<usize>, String)> {
        let (_, Range { start, end }) = self.extents[anchor].clone();
        let line_start = self.text[..start].rfind('\n').map_or(0, |line_break| line_break + 1);
        let line_end = self.text[end..].find('\n').map_or(self.text.len(), |length| end + length + 1);
        let line = &self.text[line_start..line_end];
        let indentation = &line[..line.len() - line.trim_start().len()];
        let line_break = if line.ends_with("\r\n") { "\r\n" } else { "\n" };
        let text = &idea.text;
        let own_line = format!("{indentation}{text}{line_break}");

        let starts_line = self.text[line_start..start].trim().is_empty();
        let rest = self.text[end..line_end].trim();
        let ends_line =
            line.ends_with('\n') && (rest.is_empty() || rest.starts_with("//")) && !rest.ends_with('\\');
        Some(match idea.placement {
            Placement::LineBefore if starts_line => (line_start..line_start, own_line),
            Placement::LineAfter if ends_line => (line_end..line_end, own_line),
            Placement::Instead if text.is_empty() && self.text[end..].starts_with(' ') => {
                (start..end + 1, String::new())
            }
            Placement::Instead => (start..end, text.clone()),
            // A directive cannot share its line.
            _ if text.starts_with('#') => return None,
            Placement::Before | Placement::LineBefore => (start..start, format!("{text} ")),
            Placement::After | Placement::LineAfter => (end..end, format!(" {text}")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::idea::Remedy;
    use super::*;
    use crate::lang::{Language, tokens};

    /// Puts `NEW` at the token of `expanded` that has this position, which is on line 2 of `written`.
    fn changed(written: &str, expanded: &str, anchor: usize, placement: Placement) -> Option<String> {
        let text = "NEW".to_owned();
        let idea = Idea {
            remedy: Remedy::Barrier,
            anchor,
            placement,
            text,
            summary: String::new(),
            affected: Vec::new(),
        };
        changed_text(written, &[(&idea, 2)], &Unit::new(tokens(expanded), Language::Cpp))
    }

    #[test]
    fn a_new_line_is_indented_and_ended_like_its_neighbour() {
        let written = "\u{feff}{\r\n\tf(); // why\r\n}";
        let before = changed(written, "{ f(); }", 1, Placement::LineBefore);
        assert_eq!(before.unwrap(), "\u{feff}{\r\n\tNEW\r\n\tf(); // why\r\n}");
        let after = changed(written, "{ f(); }", 4, Placement::LineAfter);
        assert_eq!(after.unwrap(), "\u{feff}{\r\n\tf(); // why\r\n\tNEW\r\n}");
    }

    #[test]
    fn the_anchor_is_found_beside_a_macro_and_not_inside_one() {
        let written = "\nrun(n(), LAMBDA(int i) { STEP });";
        let expanded = "run(n(), [=] __device__ (int i) { int k; });";
        assert_eq!(
            changed(written, expanded, 13, Placement::After).unwrap(),
            "\nrun(n(), LAMBDA(int i) NEW { STEP });"
        );
        assert_eq!(changed(written, expanded, 15, Placement::Before), None);
    }
}
