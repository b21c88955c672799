//! Reads a preprocessor's output. Its line markers, such as `# 12 "a.h" 1`, say whose text each token is.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use rustc_hash::FxHashMap;
use ustr::{Ustr, ustr};

use super::respell::respell;
use crate::lang::lexer::{Lexeme, lex};
use crate::lang::{Kind, Origins, Token, Zone};
use crate::text;

/// The tokens of a preprocessed file, and where they came from.
#[derive(Default)]
pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// Every file that a marker names, in the order in which they were first seen.
    pub files: Vec<(String, Zone)>,
    pub origins: Origins,
}

/// Reads the text, and spells CUDA's attributes as people write them.
///
/// `zone_of` classifies a file, given its path and whether the command line includes it. All that a file of
/// the prelude includes is part of the prelude too, whatever `zone_of` says.
pub fn read(text: &str, zone_of: impl Fn(&str, bool) -> Zone) -> Preprocessed {
    let mut reader = Reader { line: 1, ..Reader::default() };
    for (lexeme, piece) in lex(text) {
        match lexeme {
            Lexeme::Newline => {
                reader.line = reader.line.wrapping_add(1);
                reader.spaced = true;
            }
            Lexeme::Space => reader.spaced = true,
            Lexeme::Token(Kind::Directive) => match LineMarker::parse(piece) {
                Some(marker) => reader.follow_marker(&marker, &zone_of),
                None => reader.push_token(piece, Kind::Directive),
            },
            Lexeme::Token(kind) => reader.push_token(piece, kind),
        }
    }
    respell(&mut reader.result.tokens);
    reader.result
}

#[derive(Default)]
struct Reader<'a> {
    result: Preprocessed,
    /// The index in `result.files` of each path, as the markers spell it.
    file_indices: FxHashMap<&'a str, usize>,
    /// The index of the current file. There is none before the first marker.
    file: Option<usize>,
    /// The path of the current file, unless it is part of the prelude.
    path: Option<Ustr>,
    line: usize,
    /// The number of `#include`s that lead to the current file.
    depth: usize,
    /// While we are within the prelude, the depth at which it was entered.
    prelude_depth: Option<usize>,
    /// The file and line of the previous token.
    previous_place: Option<(usize, usize)>,
    spaced: bool,
}

impl<'a> Reader<'a> {
    fn follow_marker(&mut self, marker: &LineMarker<'a>, zone_of: impl Fn(&str, bool) -> Zone) {
        let file = match self.file_indices.get(marker.path) {
            Some(&known) => known,
            None => self.add_file(marker, zone_of),
        };
        let (path, zone) = &self.result.files[file];
        self.file = Some(file);
        self.path = if *zone == Zone::Prelude { None } else { Some(ustr(path)) };
        // The marker gives the number of the next line, and its own line break is still to come.
        self.line = marker.line.wrapping_sub(1);
        match marker.movement {
            Move::IntoInclude => self.depth += 1,
            Move::BackToIncluder => self.depth = self.depth.saturating_sub(1),
            Move::WithinFile => {}
        }
        if marker.movement != Move::WithinFile {
            self.previous_place = None;
        }
        let is_still_in_prelude = self.prelude_depth.is_some_and(|entered_at| entered_at <= self.depth);
        if !is_still_in_prelude {
            self.prelude_depth = if *zone == Zone::Prelude { Some(self.depth) } else { None };
        }
    }

    fn add_file(&mut self, marker: &LineMarker<'a>, zone_of: impl Fn(&str, bool) -> Zone) -> usize {
        let files = &mut self.result.files;
        // A file that an option includes is entered from `<command-line>` or `<built-in>`.
        let is_from_command_line = marker.movement == Move::IntoInclude
            && self
                .file
                .is_some_and(|includer| matches!(&files[includer], (path, _) if path.starts_with('<')));
        let path = unescaped(marker.path);
        let zone = zone_of(&path, is_from_command_line);
        files.push((path, zone));
        self.file_indices.insert(marker.path, files.len() - 1);
        files.len() - 1
    }

    fn push_token(&mut self, text: &str, kind: Kind) {
        // Markers split a line that uses a macro from a system header. Going by the place joins it again.
        let place = Some((self.file.unwrap_or(0), self.line));
        let starts_line = self.previous_place != place;
        let token = Token { zone: self.zone(), spaced: self.spaced, starts_line, ..Token::new(text, kind) };
        match (token.zone, self.path) {
            (Zone::Own, Some(path)) => self.result.origins.record(&token, (path, self.line)),
            (Zone::Library, Some(path)) => self.result.origins.record_in_library(&token, (path, self.line)),
            _ => {}
        }
        self.result.tokens.push(token);
        self.previous_place = place;
        self.spaced = false;
    }

    fn zone(&self) -> Zone {
        if self.prelude_depth.is_some() {
            return Zone::Prelude;
        }
        let Some(file) = self.file else { return Zone::Own };
        let (_, zone) = self.result.files[file];
        zone
    }
}

/// `# 12 "a.h" 1`, or `#line 12 "a.h"`.
struct LineMarker<'a> {
    line: usize,
    /// With its escapes.
    path: &'a str,
    movement: Move,
}

/// Why the preprocessor wrote a marker.
#[derive(PartialEq)]
enum Move {
    IntoInclude,
    BackToIncluder,
    WithinFile,
}

impl<'a> LineMarker<'a> {
    fn parse(directive: &'a str) -> Option<Self> {
        let after_hash = directive[1..].trim_start();
        let (line, rest) = after_hash.strip_prefix("line ").unwrap_or(after_hash).split_once(" \"")?;
        let (path, flags) = rest.rsplit_once('"')?;
        let movement = match flags.split_whitespace().next() {
            Some("1") => Move::IntoInclude,
            Some("2") => Move::BackToIncluder,
            _ => Move::WithinFile,
        };
        Some(Self { line: line.parse().ok()?, path, movement })
    }
}

/// Undoes the escapes in a marker's path. clang writes each byte outside ASCII in octal.
fn unescaped(path: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\\([0-3][0-7]{2}|.)").expect("valid"));
    let escaped_byte = |escape: &Captures| match &escape[1] {
        [b'n'] => [b'\n'],
        [b't'] => [b'\t'],
        [byte] => [*byte],
        octal => [octal.iter().fold(0, |value, digit| value * 8 + (digit - b'0'))],
    };
    text::decode(&ESCAPE.replace_all(&text::encode(path), escaped_byte)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assigns_zones_and_rejoins_split_lines() {
        use Zone::{Library, Own, Prelude};
        let text = "# 1 \"runtime.h\" 1\na\n# 1 \"lib.h\" 1\nb\n# 2 \"runtime.h\" 2\n# 1 \"x.cu\" 2\n\
                    # 1 \"lib.h\" 1\nc\n# 2 \"x.cu\" 2\nd\n# 2 \"x.cu\" 3 4\ne\nf\n";
        let read = read(text, |path, _| match path {
            "runtime.h" => Prelude,
            "x.cu" => Own,
            _ => Library,
        });
        let seen: Vec<_> = read.tokens.iter().map(|token| (token.zone, token.starts_line)).collect();
        assert_eq!(
            seen,
            [(Prelude, true), (Prelude, true), (Library, true), (Own, true), (Own, false), (Own, true)]
        );
    }

    #[test]
    fn reads_a_path_however_it_is_escaped() {
        let read = read(r#"# 1 "caf\303\251/\"a\\b\n.h""#, |_, _| Zone::Own);
        assert_eq!(read.files[0].0, "café/\"a\\b\n.h");
    }
}
