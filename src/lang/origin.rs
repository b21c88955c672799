//! Remembers where each token stood in the user's files, so that a report can say which lines remain.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::lexer::{Lexeme, lex};
use super::moves::moved_tokens;
use super::{Kind, Span, Token, TokenId, Zone, spell};
use crate::text;

/// A shorter word than this is too common to show where a token came from.
const SHORTEST_DISTINCTIVE_WORD: usize = 8;

/// A word that is on more lines than this points to none of them.
const MAX_LINES_OF_A_WORD: usize = 2;

/// A file, and a line of it.
pub type Place = (Ustr, usize);

/// The calls through which a statement is reached, the outermost first. The last frame is the statement itself.
pub type CallStack = Arc<[Frame]>;

/// A line of one function of a call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub place: Place,
    /// Whether the function is an `operator()`. That tells a lambda from the function on whose line it stands.
    pub is_call_operator: bool,
}

/// The tokens of one line of a library. They were made one after the other, so their identities are a range.
struct LibraryLine {
    first: TokenId,
    last: TokenId,
    place: Place,
}

/// The places that the tokens of the input came from.
#[derive(Default)]
pub struct Origins {
    of_token: FxHashMap<TokenId, Place>,
    /// A token that an edit moves or rewrites gets a new identity. It is then recognised by its longest word.
    of_word: FxHashMap<&'static str, BTreeSet<Place>>,
    /// In the order of their identities. A library can have a million tokens, too many for an entry each.
    library_lines: Vec<LibraryLine>,
    /// Only flattened code has call stacks.
    stack_of_token: FxHashMap<TokenId, CallStack>,
}

impl Origins {
    /// Records one token. Punctuation is left out: a surviving bracket says little about its line.
    pub fn record(&mut self, token: &Token, place: Place) {
        if token.kind != Kind::Punctuation {
            self.of_token.insert(token.id, place);
        }
        if let Some(word) = distinctive_word(token) {
            self.of_word.entry(word).or_default().insert(place);
        }
    }

    /// Records a token of a library. These must be recorded in the order in which they were made.
    pub fn record_in_library(&mut self, token: &Token, place: Place) {
        match self.library_lines.last_mut() {
            Some(line) if line.place == place => line.last = token.id,
            _ => self.library_lines.push(LibraryLine { first: token.id, last: token.id, place }),
        }
    }

    pub fn record_stack(&mut self, token: &Token, stack: &CallStack) {
        if token.kind != Kind::Punctuation {
            self.stack_of_token.insert(token.id, Arc::clone(stack));
        }
    }

    /// Passes on what is known of the user's tokens that were moved when `before` was edited into `after`.
    pub fn follow_edits(&mut self, before: &[Token], after: &[Token]) {
        let is_known = |token: &Token| self.of_token.contains_key(&token.id);
        for moved in moved_tokens(before, after, &is_known) {
            self.of_token.insert(moved.to, self.of_token[&moved.from]);
            if let Some(stack) = self.stack_of_token.get(&moved.from) {
                self.stack_of_token.insert(moved.to, Arc::clone(stack));
            }
        }
    }

    /// Records a file of the C family. `tokens` must be those of `text`.
    pub fn record_file(&mut self, file: Ustr, text: &str, tokens: &[Token]) {
        let mut line = 1;
        let mut tokens = tokens.iter();
        for (lexeme, piece) in lex(text) {
            if let Lexeme::Token(_) = lexeme
                && let Some(token) = tokens.next()
            {
                self.record(token, (file, line));
            }
            line += piece.matches('\n').count();
        }
    }

    /// Records a file in a language whose lexer joins and drops lines. Each line of `tokens` is taken to
    /// come from the next line of `text` that starts with the same words.
    pub fn record_lines(&mut self, file: Ustr, text: &str, tokens: &[Token]) {
        let mut lines_starting_with = FxHashMap::<Vec<String>, BTreeSet<usize>>::default();
        for (index, line) in text.lines().enumerate() {
            lines_starting_with.entry(first_words(line)).or_default().insert(index + 1);
        }
        let mut first_unused = 1;
        for line in tokens.chunk_by(|_, token| !token.starts_line) {
            let Some(numbers) = lines_starting_with.get(&first_words(&spell(line))) else { continue };
            let Some(&number) = numbers.range(first_unused..).next() else { continue };
            for token in line {
                self.record(token, (file, number));
            }
            first_unused = number + 1;
        }
    }

    /// Adds what was recorded for other files.
    pub fn extend(&mut self, more: Self) {
        self.of_token.extend(more.of_token);
        for (word, places) in more.of_word {
            self.of_word.entry(word).or_default().extend(places);
        }
        self.library_lines.extend(more.library_lines);
        self.stack_of_token.extend(more.stack_of_token);
    }

    /// Where a token of the user's or of a library is known to come from.
    pub fn place(&self, token: &Token) -> Option<Place> {
        match token.zone {
            Zone::Own => self.of_token.get(&token.id).copied(),
            Zone::Library => self.library_line(token).map(|line| line.place),
            Zone::Prelude => None,
        }
    }

    pub fn stack(&self, token: &Token) -> Option<&CallStack> {
        self.stack_of_token.get(&token.id)
    }

    /// Each run of `tokens` that comes from one line of a library, with that line.
    pub fn library_runs(&self, tokens: &[Token]) -> Vec<(Span, Place)> {
        let mut runs = Vec::new();
        let mut start = 0;
        while start < tokens.len() {
            let mut end = start + 1;
            if tokens[start].zone == Zone::Library
                && let Some(line) = self.library_line(&tokens[start])
            {
                end += tokens[end..].iter().take_while(|token| line.holds(token)).count();
                runs.push((start..end, line.place));
            }
            start = end;
        }
        runs
    }

    fn library_line(&self, token: &Token) -> Option<&LibraryLine> {
        let index = self.library_lines.partition_point(|line| line.last < token.id);
        self.library_lines.get(index).filter(|line| line.holds(token))
    }

    /// Where in the user's own files a token may have come from. There are no places if that is not known.
    pub fn places(&self, token: &Token) -> Vec<Place> {
        if let Some(&place) = self.of_token.get(&token.id) {
            return vec![place];
        }
        match distinctive_word(token).and_then(|word| self.of_word.get(word)) {
            Some(places) if places.len() <= MAX_LINES_OF_A_WORD => places.iter().copied().collect(),
            _ => Vec::new(),
        }
    }

    /// The position of the last token that comes from this line of `file`. For a line that has only
    /// punctuation, such as a closing brace, it is the last token before that line.
    pub fn last_token_up_to(&self, tokens: &[Token], file: &str, line: usize) -> Option<usize> {
        let is_up_to_line = |(own_file, own_line): &Place| {
            *own_line <= line && text::file_name(own_file) == text::file_name(file)
        };
        tokens.iter().rposition(|token| self.of_token.get(&token.id).is_some_and(is_up_to_line))
    }

    /// A line such as `a.cu: 3-5, 9` for each file that `reduced` still has something of. Folders are left
    /// out, because a report must not name any.
    pub fn described<'a>(&self, reduced: impl IntoIterator<Item = &'a Token>) -> Vec<String> {
        let mut lines_by_file = BTreeMap::<&str, BTreeSet<usize>>::new();
        for token in reduced {
            for (file, line) in self.places(token) {
                lines_by_file.entry(text::file_name(file.as_str())).or_default().insert(line);
            }
        }
        lines_by_file.into_iter().map(|(file, lines)| format!("{file}: {}", as_ranges(lines))).collect()
    }
}

impl LibraryLine {
    fn holds(&self, token: &Token) -> bool {
        (self.first..=self.last).contains(&token.id)
    }
}

/// The longest word of a name or a string, if it is long enough to recognise the token by.
fn distinctive_word(token: &Token) -> Option<&'static str> {
    if token.kind == Kind::Keyword {
        return None;
    }
    let longest = token.text.as_str().split([' ', '"', ';', ',']).max_by_key(|word| word.len());
    longest.filter(|word| word.len() >= SHORTEST_DISTINCTIVE_WORD)
}

/// The first two words of a line, in lower case.
fn first_words(line: &str) -> Vec<String> {
    let words = line.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(2).map(str::to_lowercase).collect()
}

/// Writes line numbers as `3-5, 9`.
fn as_ranges(lines: BTreeSet<usize>) -> String {
    let lines = Vec::from_iter(lines);
    let mut ranges = Vec::new();
    for run in lines.chunk_by(|line, next| line + 1 == *next) {
        ranges.push(match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
    }
    ranges.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::tokens;

    #[test]
    fn knows_a_token_by_its_identity_or_else_by_a_rare_word() {
        let text = "int a;\n/* two\nlines */ int b;\nint c;\nint rare_name;\n\nint d;\n";
        let all = tokens(text);
        let mut origins = Origins::default();
        origins.record_file("a.c".into(), text, &all);
        let reduced = [&all[3..9], &tokens("rare_name d")[..]].concat();
        assert_eq!(origins.described(&reduced), ["a.c: 3-5"]);
    }

    #[test]
    fn a_line_with_only_a_brace_leads_to_the_token_before_it() {
        let text = "void f() {\n  last;\n}\nint next;\n";
        let all = tokens(text);
        let mut origins = Origins::default();
        origins.record_file("src/a.c".into(), text, &all);
        assert_eq!(all[origins.last_token_up_to(&all, "a.c", 3).unwrap()].text, "last");
        assert_eq!(origins.last_token_up_to(&all, "b.c", 3), None);
    }

    #[test]
    fn a_statement_keeps_its_line_when_it_is_moved() {
        let text = "void f() { p[i] = 1; }\nvoid g() {\nf();\n}";
        let before = tokens(text);
        let mut origins = Origins::default();
        origins.record_file("a.c".into(), text, &before);
        let inlined = tokens("p[i] = 1;");
        let after = [&before[13..18], &inlined[..], &before[22..]].concat();
        origins.follow_edits(&before, &after);
        assert_eq!(origins.described(&inlined), ["a.c: 1"]);
    }

    #[test]
    fn finds_the_lines_of_other_languages_in_their_order() {
        let all = tokens("end do\ncall f(x)\nend do\n");
        let mut origins = Origins::default();
        origins.record_lines("a.f90".into(), "! note\nEND DO\n  call f( &\n x)\nend do\n", &all);
        assert_eq!(origins.described(&all[2..]), ["a.f90: 3, 5"]);
    }
}
