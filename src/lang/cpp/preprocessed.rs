//! Reads a preprocessor's output: its line markers say whose text each token is.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use super::cuda;
use crate::lang::lexer::{Lexeme, lex};
use crate::lang::{Kind, Origins, Token, Zone};
use crate::text;

pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// Every file named by a marker, in the order first seen.
    pub files: Vec<(String, Zone)>,
    pub origins: Origins,
}

/// `zone_of` classifies a file by its path, and by whether the command line includes it. All that a
/// prelude file includes is prelude too.
pub fn read(text: &str, zone_of: impl Fn(&str, bool) -> Zone) -> Preprocessed {
    let mut result = Preprocessed { tokens: Vec::new(), files: Vec::new(), origins: Origins::default() };
    let mut known = rustc_hash::FxHashMap::<&str, (usize, Zone)>::default();
    let (mut file, mut line, mut zone) = (0, 1, Zone::Own);
    let (mut depth, mut prelude_depth) = (0_usize, None);
    let (mut last_place, mut own_file) = (None, None);
    let mut spaced = false;
    for (lexeme, piece) in lex(text) {
        match (lexeme, Marker::parse(lexeme, piece)) {
            (_, Some(marker)) => {
                let is_forced =
                    marker.nesting == 1 && result.files.get(file).is_some_and(|it| it.0.starts_with('<'));
                (file, zone) = *known.entry(marker.path).or_insert_with(|| {
                    let path = unescaped(marker.path);
                    let zone = zone_of(&path, is_forced);
                    result.files.push((path, zone));
                    (result.files.len() - 1, zone)
                });
                own_file = (zone == Zone::Own).then(|| ustr::ustr(&result.files[file].0));
                line = marker.line.wrapping_sub(1);
                last_place = last_place.filter(|_| marker.nesting == 0);
                depth = depth.saturating_add_signed(marker.nesting);
                prelude_depth =
                    prelude_depth.filter(|&it| it <= depth).or((zone == Zone::Prelude).then_some(depth));
            }
            (Lexeme::Newline, _) => (line, spaced) = (line.wrapping_add(1), true),
            (Lexeme::Space, _) => spaced = true,
            (Lexeme::Token(kind), _) => {
                // A macro from a system header splits its line with markers; this joins it again.
                let starts_line = last_place.replace((file, line)) != Some((file, line));
                let zone = if prelude_depth.is_some() { Zone::Prelude } else { zone };
                let token = Token { zone, spaced, starts_line, ..Token::new(piece, kind) };
                if let (Zone::Own, Some(path)) = (zone, own_file) {
                    result.origins.record(&token, (path, line));
                }
                result.tokens.push(token);
                spaced = false;
            }
        }
    }
    cuda::respell(&mut result.tokens);
    result
}

/// clang writes each byte outside ASCII in octal.
fn unescaped(path: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\\([0-3][0-7]{2}|.)").expect("valid"));
    let byte = |found: &Captures| match &found[1] {
        [b'n'] => [b'\n'],
        [b't'] => [b'\t'],
        [byte] => [*byte],
        digits => [digits.iter().fold(0, |value, digit| value * 8 + (digit - b'0'))],
    };
    text::decode(&ESCAPE.replace_all(&text::encode(path), byte)).into_owned()
}

struct Marker<'a> {
    line: usize,
    path: &'a str,
    /// 1 on entering a file, -1 on returning to one.
    nesting: isize,
}

impl<'a> Marker<'a> {
    fn parse(lexeme: Lexeme, piece: &'a str) -> Option<Self> {
        if lexeme != Lexeme::Token(Kind::Directive) {
            return None;
        }
        let rest = piece[1..].trim_start();
        let (line, rest) = rest.strip_prefix("line ").unwrap_or(rest).split_once(" \"")?;
        let (path, flags) = rest.rsplit_once('"')?;
        let nesting = match flags.split_whitespace().next() {
            Some("1") => 1,
            Some("2") => -1,
            _ => 0,
        };
        Some(Self { line: line.parse().ok()?, path, nesting })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assigns_zones_and_rejoins_split_lines() {
        let text = "# 1 \"runtime.h\" 1\na\n# 1 \"lib.h\" 1\nb\n# 2 \"runtime.h\" 2\n# 1 \"x.cu\" 2\n\
                    # 1 \"lib.h\" 1\nc\n# 2 \"x.cu\" 2\nd\n# 2 \"x.cu\" 3 4\ne\nf\n";
        let read = read(text, |path, _| match path {
            "runtime.h" => Zone::Prelude,
            "x.cu" => Zone::Own,
            _ => Zone::Library,
        });
        let seen: Vec<_> = read.tokens.iter().map(|it| (it.zone, it.starts_line)).collect();
        let (prelude, library, own) = (Zone::Prelude, Zone::Library, Zone::Own);
        assert_eq!(
            seen,
            [(prelude, true), (prelude, true), (library, true), (own, true), (own, false), (own, true)]
        );
    }

    #[test]
    fn reads_a_path_however_it_is_escaped() {
        let read = read(r#"# 1 "caf\303\251/\"a\\b\n.h""#, |_, _| Zone::Own);
        assert_eq!(read.files[0].0, "café/\"a\\b\n.h");
    }
}
