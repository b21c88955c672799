//! The stored shape of a source's tokens, with the line of the user's files that each came from.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::lang::{CallStack, Frame, Origins, Packed, Token, Zone};

#[derive(Default, Serialize, Deserialize)]
pub struct TextWithLines {
    pub tokens: Packed,
    /// For each of the user's files, pairs of a token's position and its line.
    pub lines: BTreeMap<Ustr, Vec<(usize, usize)>>,
    /// The parts of the text that come from libraries, in their order.
    #[serde(default)]
    pub library_parts: Vec<LibraryPart>,
    #[serde(default)]
    pub call_stacks: Vec<StoredStack>,
}

/// Lines that follow each other in the text, and come from one file.
#[derive(Serialize, Deserialize)]
pub struct LibraryPart {
    file: Ustr,
    /// For each line, the position of its first token, the number of its tokens, and its number in the file.
    lines: Vec<[usize; 3]>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredStack {
    frames: Vec<StoredFrame>,
    /// The positions of the tokens that have this stack.
    positions: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct StoredFrame {
    file: Ustr,
    line: usize,
    is_call_operator: bool,
}

impl TextWithLines {
    pub fn new(tokens: &[Token], origins: &Origins) -> Self {
        let mut lines: BTreeMap<Ustr, Vec<(usize, usize)>> = BTreeMap::new();
        let mut positions_by_stack = FxHashMap::<&CallStack, Vec<usize>>::default();
        for (position, token) in tokens.iter().enumerate() {
            if token.zone != Zone::Own {
                continue;
            }
            for (file, line) in origins.places(token) {
                lines.entry(file).or_default().push((position, line));
            }
            if let Some(stack) = origins.stack(token) {
                positions_by_stack.entry(stack).or_default().push(position);
            }
        }
        Self {
            tokens: Packed::of(tokens),
            lines,
            library_parts: library_parts(tokens, origins),
            call_stacks: positions_by_stack.into_iter().map(StoredStack::new).collect(),
        }
    }

    /// The tokens get new identities, so their lines are recorded in `origins` again.
    pub fn restore(self, origins: &mut Origins) -> Vec<Token> {
        let tokens = self.tokens.tokens();
        for (file, places) in self.lines {
            for (position, line) in places {
                if let Some(token) = tokens.get(position) {
                    origins.record(token, (file, line));
                }
            }
        }
        for part in self.library_parts {
            for [first, count, line] in part.lines {
                for token in tokens.iter().skip(first).take(count) {
                    origins.record_in_library(token, (part.file, line));
                }
            }
        }
        for stored in self.call_stacks {
            let stack: CallStack = stored.frames.iter().map(StoredFrame::restore).collect();
            for token in stored.positions.iter().filter_map(|&position| tokens.get(position)) {
                origins.record_stack(token, &stack);
            }
        }
        tokens
    }
}

fn library_parts(tokens: &[Token], origins: &Origins) -> Vec<LibraryPart> {
    let mut parts: Vec<LibraryPart> = Vec::new();
    for (span, (file, number)) in origins.library_runs(tokens) {
        let line = [span.start, span.len(), number];
        match parts.last_mut() {
            Some(part) if part.file == file => part.lines.push(line),
            _ => parts.push(LibraryPart { file, lines: vec![line] }),
        }
    }
    parts
}

impl StoredStack {
    fn new((stack, positions): (&CallStack, Vec<usize>)) -> Self {
        Self { frames: stack.iter().map(StoredFrame::new).collect(), positions }
    }
}

impl StoredFrame {
    fn new(frame: &Frame) -> Self {
        let (file, line) = frame.place;
        Self { file, line, is_call_operator: frame.is_call_operator }
    }

    fn restore(&self) -> Frame {
        Frame { place: (self.file, self.line), is_call_operator: self.is_call_operator }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::cpp::preprocessed;

    #[test]
    fn lines_of_libraries_and_call_stacks_come_back() {
        let text = "# 7 \"lib.h\"\nint a;\nint b;\n# 3 \"own.cu\"\nint c;\n";
        let mut read =
            preprocessed::read(text, |path, _| if path == "lib.h" { Zone::Library } else { Zone::Own });
        let stack: CallStack = [Frame { place: ("lib.h".into(), 8), is_call_operator: true }].into();
        read.origins.record_stack(&read.tokens[7], &stack);
        let json = serde_json::to_string(&TextWithLines::new(&read.tokens, &read.origins)).unwrap();

        let mut origins = Origins::default();
        let tokens = serde_json::from_str::<TextWithLines>(&json).unwrap().restore(&mut origins);
        let places = [1, 4, 7].map(|at| origins.place(&tokens[at]).unwrap());
        assert_eq!(places, [("lib.h".into(), 7), ("lib.h".into(), 8), ("own.cu".into(), 3)]);
        assert_eq!(origins.stack(&tokens[7]), Some(&stack));
    }
}
