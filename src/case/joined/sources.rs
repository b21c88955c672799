//! Tells which sources each declaration of a joined unit belongs to, however the unit has been edited.

use rustc_hash::FxHashMap;

use super::outer::{Outer, outer_declarations, spans_of};
use crate::case::{FileId, SourceProgress, TestCase, TextForm};
use crate::lang::cpp::{Declaration, Form, is_emitted};
use crate::lang::{Edit, Edited, Language, Span, Token, TokenId, Unit, Zone, apply};

/// Knows which sources each token of a joined unit belongs to. As tokens keep their identities, that stays
/// true while the unit is edited.
pub struct JoinedSources {
    /// Each source comes after those that it uses.
    pub files: Vec<FileId>,
    pub(super) language: Language,
    /// For each token, an index into `owners`.
    pub(super) owners_of_token: FxHashMap<TokenId, usize>,
    pub(super) owners: Vec<Vec<FileId>>,
}

/// A declaration outside every class, or a line of Fortran. It belongs to a source as a whole or not at all.
struct Piece<'a> {
    span: Span,
    owners: &'a [FileId],
    /// The index of the piece around it, which is a namespace or a linkage block.
    scope: Option<usize>,
    /// Whether the compiler makes code or data for it.
    is_definition: bool,
    /// Whether it is a part of the prelude or only a scope, and so no reason for a source to exist.
    is_filler: bool,
}

impl JoinedSources {
    pub(super) fn empty(language: Language) -> Self {
        Self { files: Vec::new(), language, owners_of_token: FxHashMap::default(), owners: Vec::new() }
    }

    /// Reads the tokens of an edited joined unit.
    pub fn unit_of(&self, tokens: &[Token]) -> Unit {
        Unit::new(tokens.to_vec(), self.language)
    }

    /// The text of each source, in the order of `files`. The origins are positions in the joined unit.
    pub fn split(&self, unit: &Unit) -> Vec<Edited> {
        let pieces = self.pieces(unit);
        self.files.iter().map(|&file| text_of(file, &pieces, unit)).collect()
    }

    /// The case with the parts of `unit` as the raw texts of the joined sources.
    pub fn case_with(&self, case: &TestCase, unit: &Unit) -> TestCase {
        let mut split = case.clone();
        for (&file, text) in self.files.iter().zip(self.split(unit)) {
            let source = split.source_mut(file);
            source.set_tokens(text.tokens);
            source.form = TextForm::Raw;
            source.progress = SourceProgress::Searching;
            source.warnings = None;
        }
        split
    }

    /// The declarations on which the sources disagree in a way that a compiler may let pass: a definition
    /// that is in several sources, and a function that is for the device in only some of its declarations.
    pub fn disagreements(&self, unit: &Unit) -> Vec<Span> {
        let mut spans = Vec::new();
        for piece in self.pieces(unit) {
            if piece.is_definition && piece.owners.len() > 1 {
                spans.push(piece.span);
            }
        }
        let is_own_function = |declaration: &&Declaration| {
            declaration.form == Form::Function && unit.zone_of(declaration) == Zone::Own
        };
        for definition in unit.outline.declarations.iter().filter(is_own_function) {
            let (Some(name), Some(body)) = (definition.name, definition.body) else { continue };
            for other in unit.declarations_of(unit.text(name)).filter(is_own_function) {
                let differs = |mark: &&str| other.says(unit, mark) != definition.says(unit, mark);
                if other.body.is_none() && ["__host__", "__device__", "__global__"].iter().any(differs) {
                    spans.extend([other.span.clone(), definition.span.start..body]);
                }
            }
        }
        spans
    }

    fn pieces(&self, unit: &Unit) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        if unit.language == Language::Cpp {
            for Outer { declaration, scope } in outer_declarations(unit) {
                pieces.push(Piece {
                    span: declaration.span.clone(),
                    owners: self.owners_in(unit, spans_of(unit, declaration)),
                    scope,
                    is_definition: declaration.form != Form::Directive && is_emitted(unit, declaration),
                    is_filler: declaration.is_scope() || unit.is_prelude(declaration.span.start),
                });
            }
        } else {
            let mut start = 0;
            for line in unit.tokens.chunk_by(|_, next| !next.starts_line) {
                let span = start..start + line.len();
                start = span.end;
                let owners = self.owners_in(unit, [span.clone(), 0..0]);
                pieces.push(Piece { span, owners, scope: None, is_definition: true, is_filler: false });
            }
        }
        // A pass puts a new declaration right before its user, so it belongs where the next one does.
        let mut next_owners = &self.files[self.files.len() - 1..];
        for piece in pieces.iter_mut().rev() {
            if piece.owners.is_empty() {
                piece.owners = next_owners;
            }
            next_owners = piece.owners;
        }
        pieces
    }

    /// There are no owners if all of the tokens are new.
    fn owners_in(&self, unit: &Unit, spans: [Span; 2]) -> &[FileId] {
        let known = spans.into_iter().flatten().find_map(|at| self.owners_of_token.get(&unit.tokens[at].id));
        known.map_or(&[], |&index| &self.owners[index])
    }
}

/// A source that has only headers left becomes empty, so that later edits of those do not compile it again.
fn text_of(file: FileId, pieces: &[Piece], unit: &Unit) -> Edited {
    let is_own_content = |piece: &Piece| {
        (piece.is_definition && piece.owners.contains(&file)) || (!piece.is_filler && piece.owners == [file])
    };
    if !pieces.iter().any(is_own_content) {
        return Edited::default();
    }
    let mut is_kept: Vec<bool> = pieces.iter().map(|piece| piece.owners.contains(&file)).collect();
    for (index, piece) in pieces.iter().enumerate().rev() {
        if let Some(scope) = piece.scope {
            is_kept[scope] |= is_kept[index];
        }
    }
    let mut removal = Edit::default();
    for (piece, is_kept) in pieces.iter().zip(is_kept) {
        if !is_kept {
            removal.remove(piece.span.clone());
        }
    }
    apply(&unit.tokens, [&removal])
}
