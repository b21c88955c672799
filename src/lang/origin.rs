//! Which line of which of the user's files each token of the input stood on.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use super::lexer::{Lexeme, lex};
use super::{Kind, Token, TokenId};

/// A shorter word is too common to show where a rewritten string came from.
const DISTINCTIVE: usize = 8;
/// A word that is on more lines points to none of them.
const MAX_LINES_OF_A_WORD: usize = 2;

/// A file, and a line of it.
pub type Place = (Ustr, usize);

#[derive(Default)]
pub struct Origins {
    of_token: FxHashMap<TokenId, Place>,
    /// An edit makes new tokens of what it moves, so those are known by their longest word.
    of_word: FxHashMap<&'static str, BTreeSet<Place>>,
}

impl Origins {
    pub fn record(&mut self, token: &Token, place: Place) {
        if token.kind != Kind::Punctuation {
            self.of_token.insert(token.id, place);
        }
        if let Some(word) = distinctive_word(token) {
            self.of_word.entry(word).or_default().insert(place);
        }
    }

    /// `tokens` are those of the C-family `text`.
    pub fn record_file(&mut self, file: Ustr, text: &str, tokens: &[Token]) {
        let (mut line, mut tokens) = (1, tokens.iter());
        for (lexeme, piece) in lex(text) {
            if let Some(token) = matches!(lexeme, Lexeme::Token(_)).then(|| tokens.next()).flatten() {
                self.record(token, (file, line));
            }
            line += piece.matches('\n').count();
        }
    }

    /// For a language whose lexer joins and drops lines: each line of `tokens` stood on the next line
    /// of `text` that has the same first words.
    pub fn record_lines(&mut self, file: Ustr, text: &str, tokens: &[Token]) {
        let words = |text: &str| -> Vec<String> {
            let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
            words.take(2).map(str::to_lowercase).collect()
        };
        let mut numbers = FxHashMap::<_, BTreeSet<usize>>::default();
        for (line, number) in text.lines().zip(1..) {
            numbers.entry(words(line)).or_default().insert(number);
        }
        let mut next = 1;
        for line in tokens.chunk_by(|_, token| !token.starts_line) {
            if let Some(&number) =
                numbers.get(&words(&super::spell(line))).and_then(|it| it.range(next..).next())
            {
                line.iter().for_each(|token| self.record(token, (file, number)));
                next = number + 1;
            }
        }
    }

    pub fn extend(&mut self, more: Self) {
        self.of_token.extend(more.of_token);
        more.of_word
            .into_iter()
            .for_each(|(word, places)| self.of_word.entry(word).or_default().extend(places));
    }

    pub fn places(&self, token: &Token) -> Vec<Place> {
        let by_word =
            || self.of_word.get(distinctive_word(token)?).filter(|it| it.len() <= MAX_LINES_OF_A_WORD);
        match self.of_token.get(&token.id) {
            Some(place) => vec![*place],
            None => by_word().into_iter().flatten().copied().collect(),
        }
    }

    /// Such as `a.cu: 3-5, 9`, for each file that `reduced` has something of. A report names no folder.
    pub fn described<'a>(&self, reduced: impl IntoIterator<Item = &'a Token>) -> Vec<String> {
        let mut files = BTreeMap::<&str, BTreeSet<usize>>::new();
        let places: FxHashSet<Place> = reduced.into_iter().flat_map(|it| self.places(it)).collect();
        for (file, line) in places {
            files.entry(crate::text::file_name(file.as_str())).or_default().insert(line);
        }
        files.into_iter().map(|(file, lines)| format!("{file}: {}", ranges(&Vec::from_iter(lines)))).collect()
    }
}

fn distinctive_word(token: &Token) -> Option<&'static str> {
    let words = token.text.as_str().split([' ', '"', ';', ',']).filter(|_| token.kind != Kind::Keyword);
    words.max_by_key(|word| word.len()).filter(|it| it.len() >= DISTINCTIVE)
}

fn ranges(lines: &[usize]) -> String {
    let spell = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    lines.chunk_by(|a, b| a + 1 == *b).map(spell).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::tokens;

    #[test]
    fn knows_a_token_by_its_identity_or_else_by_a_rare_word() {
        let text = "int a;\n/* two\nlines */ int b;\nint c;\nint rare_name;\n\nint d;\n";
        let (all, mut origins) = (tokens(text), Origins::default());
        origins.record_file("a.c".into(), text, &all);
        let reduced = [&all[3..9], &tokens("rare_name d")[..]].concat();
        assert_eq!(origins.described(&reduced), ["a.c: 3-5"]);
    }

    #[test]
    fn finds_the_lines_of_other_languages_in_their_order() {
        let (all, mut origins) = (tokens("end do\ncall f(x)\nend do\n"), Origins::default());
        origins.record_lines("a.f90".into(), "! note\nEND DO\n  call f( &\n x)\nend do\n", &all);
        assert_eq!(origins.described(&all[2..]), ["a.f90: 3, 5"]);
    }
}
