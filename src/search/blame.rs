//! Traces compile errors to the edit that caused them, or to a declaration that was swept by mistake.

use rustc_hash::FxHashMap;
use ustr::{Ustr, UstrMap, UstrSet};

use super::footprint::spans_of;
use crate::lang::cpp::{Declaration, Sweep};
use crate::lang::{Edit, Edited, Span, TokenId, Unit};
use crate::oracle::CompileError;

/// Only this many errors are traced, because later ones are mostly consequences of earlier ones.
const MAX_ERRORS: usize = 100;
/// Only this many splices of an edit are read to find the declarations that the edit changes.
const MAX_SPLICES: usize = 8;

/// A candidate that does not compile, and how it was made: `edits` turned `base` into `edited`, and
/// `sweep` turned that into `candidate`.
pub struct RejectedCandidate<'a> {
    pub base: &'a Unit,
    pub edits: &'a [&'a Edit],
    pub edited: &'a Unit,
    /// For each token of `edited`, its position in `base`. It is `None` if there are no edits.
    pub origins: Option<&'a [u32]>,
    pub sweep: &'a Sweep<'a>,
    pub candidate: &'a Edited,
}

/// What to change so that a rejected candidate may compile.
#[derive(Default)]
pub struct Blame {
    /// The edits to drop, by index. An edit that removed a declaration comes with a use that still
    /// needs it, if one is known.
    pub culprits: FxHashMap<usize, Option<TokenId>>,
    /// The marks of the declarations to put back.
    pub wrongly_swept: Vec<TokenId>,
}

/// The likely cause of one error.
enum Cause {
    Edits {
        indices: Vec<usize>,
        blocker: Option<TokenId>,
        /// What the edits did, for the debug log.
        reason: &'static str,
    },
    /// These declarations, given by their marks, are needed after all.
    Swept(Vec<TokenId>),
}

/// Lookup tables that are built once and used for every error.
struct Suspects {
    /// The marks of the swept declarations, by each name that they declare.
    swept: UstrMap<Vec<TokenId>>,
    /// For each edit, the names of the declarations that it changes.
    changed_names: Vec<UstrSet>,
}

impl RejectedCandidate<'_> {
    pub fn blame(&self, errors: &[CompileError]) -> Blame {
        let suspects = self.suspects();
        let mut blame = Blame::default();
        for error in errors.iter().take(MAX_ERRORS) {
            match self.cause_of(error, &suspects) {
                Some(Cause::Edits { indices, blocker, reason }) => {
                    tracing::debug!(
                        missing = error.missing.map(|name| name.as_str()),
                        "edits {indices:?} of {} are blamed because each {reason}",
                        self.edits.len(),
                    );
                    for index in indices {
                        blame.culprits.entry(index).or_insert(blocker);
                    }
                }
                Some(Cause::Swept(marks)) => blame.wrongly_swept.extend(marks),
                None => {}
            }
        }
        blame
    }

    /// Tries the rules from the surest to the vaguest, and takes the first that fits.
    fn cause_of(&self, error: &CompileError, suspects: &Suspects) -> Option<Cause> {
        self.edit_that_removed_the_missing_name(error)
            .or_else(|| self.edit_at_the_error(error))
            .or_else(|| suspects.swept_declarations_of(error.missing.as_slice()))
            .or_else(|| self.edit_of_a_named_declaration(error, suspects))
            .or_else(|| self.edit_in_a_declaration_around(error))
            .or_else(|| suspects.swept_declarations_of(&error.mentioned))
            .or_else(|| suspects.swept_declarations_of(&self.words_at(error)))
    }

    fn edit_that_removed_the_missing_name(&self, error: &CompileError) -> Option<Cause> {
        let name = error.missing?;
        let blocker = self.surviving_use(name, error);
        self.blame_edits("removed the declaration of a missing name", blocker, |index| {
            removes_declaration(self.base, self.edits[index], name)
        })
    }

    fn edit_at_the_error(&self, error: &CompileError) -> Option<Cause> {
        let place = self.span_in_base(error.place.as_ref()?)?;
        self.blame_edits("changed the line of an error", None, |index| touches(self.edits[index], &place))
    }

    fn edit_of_a_named_declaration(&self, error: &CompileError, suspects: &Suspects) -> Option<Cause> {
        let mut names = self.words_at(error);
        names.extend(&error.mentioned);
        self.blame_edits("changed a declaration that an error or its line names", None, |index| {
            names.iter().any(|name| suspects.changed_names[index].contains(name))
        })
    }

    /// Looks at the declaration that holds the error, and then at those that instantiate it.
    fn edit_in_a_declaration_around(&self, error: &CompileError) -> Option<Cause> {
        let places = error.place.iter().chain(&error.context);
        places.filter_map(|place| self.declaration_in_base(place)).find_map(|declaration| {
            self.blame_edits("changed a declaration around an error", None, |index| {
                touches(self.edits[index], &declaration.span)
            })
        })
    }

    /// Blames every edit whose index satisfies `is_guilty`. Returns `None` if there is none.
    fn blame_edits(
        &self,
        reason: &'static str,
        blocker: Option<TokenId>,
        is_guilty: impl Fn(usize) -> bool,
    ) -> Option<Cause> {
        let indices: Vec<usize> = (0..self.edits.len()).filter(|&index| is_guilty(index)).collect();
        if indices.is_empty() {
            return None;
        }
        Some(Cause::Edits { indices, blocker, reason })
    }

    fn suspects(&self) -> Suspects {
        let mut swept = UstrMap::<Vec<TokenId>>::default();
        for declaration in self.sweep.swept() {
            let other_names = declaration.other_names.iter().map(|&at| self.edited.text(at));
            for name in declaration.key(self.edited).into_iter().chain(other_names) {
                swept.entry(name).or_default().push(declaration.mark(self.edited));
            }
        }
        let changed_names = self.edits.iter().map(|edit| changed_names(self.base, edit)).collect();
        Suspects { swept, changed_names }
    }

    /// A use of `name` at the place of the error that no edit has replaced.
    fn surviving_use(&self, name: Ustr, error: &CompileError) -> Option<TokenId> {
        let place = self.span_in_base(error.place.as_ref()?)?;
        let is_replaced = |at: usize| self.edits.iter().any(|edit| edit.covers(at));
        let &at = self.base.occurrences_in(name, place).iter().find(|&&at| !is_replaced(at))?;
        Some(self.base.tokens[at].id)
    }

    /// The names, keywords and literals at the place of the error.
    fn words_at(&self, error: &CompileError) -> Vec<Ustr> {
        let line = error.place.clone().and_then(|place| self.candidate.tokens.get(place));
        let words = line.unwrap_or_default().iter().filter(|token| token.is_wordlike());
        words.map(|token| token.text).collect()
    }

    /// The innermost declaration of the base around a span of the candidate, unless that is only
    /// a namespace or a linkage block.
    fn declaration_in_base(&self, span: &Span) -> Option<&Declaration> {
        let start = self.span_in_base(span)?.start;
        self.base.owner(start).filter(|declaration| !declaration.is_scope())
    }

    fn span_in_base(&self, span: &Span) -> Option<Span> {
        let first = self.position_in_base(span.start)?;
        let last = self.position_in_base(span.end.checked_sub(1)?)?;
        Some(first..last + 1)
    }

    fn position_in_base(&self, in_candidate: usize) -> Option<usize> {
        let in_edited = *self.candidate.origins.get(in_candidate)? as usize;
        match self.origins {
            Some(origins) => Some(*origins.get(in_edited)? as usize),
            None => Some(in_edited),
        }
    }
}

impl Suspects {
    fn swept_declarations_of(&self, names: &[Ustr]) -> Option<Cause> {
        let marks: Vec<TokenId> =
            names.iter().filter_map(|name| self.swept.get(name)).flatten().copied().collect();
        if marks.is_empty() {
            return None;
        }
        Some(Cause::Swept(marks))
    }
}

/// Predicts errors without a compiler: one for each name that the candidate still uses, although
/// the edits removed its last declaration.
pub fn dangling_names(base: &Unit, edits: &[&Edit], edited: &Unit, candidate: &Edited) -> Vec<CompileError> {
    let mut undeclared = names_of_removed_declarations(base, edits);
    if undeclared.is_empty() {
        return Vec::new();
    }
    for at in 0..edited.len() {
        if may_declare(edited, at) {
            undeclared.remove(&edited.text(at));
        }
    }

    let mut errors = Vec::new();
    for (at, token) in candidate.tokens.iter().enumerate() {
        // Each name is reported once, at its first use.
        if undeclared.remove(&token.text) {
            let place = Some(at..at + 1);
            errors.push(CompileError { place, missing: Some(token.text), ..CompileError::default() });
        }
    }
    errors
}

/// The names that the replaced text declares at namespace or class level.
fn names_of_removed_declarations(base: &Unit, edits: &[&Edit]) -> UstrSet {
    let mut names = UstrSet::default();
    for splice in edits.iter().flat_map(|edit| edit.splices()) {
        for at in splice.span.clone() {
            let names_its_owner = || base.owner(at).is_some_and(|owner| owner.names().any(|name| name == at));
            if base.outline.declares(at) && names_its_owner() && base.is_name(at) {
                names.insert(base.text(at));
            }
        }
    }
    names
}

fn may_declare(unit: &Unit, at: usize) -> bool {
    // After a comma in a block, a name may be a further declarator of a local variable.
    let is_in_block = || unit.enclosing(at).is_some_and(|open| unit.at(open) == "{");
    unit.outline.declares(at) || (unit.before(at) == "," && is_in_block())
}

/// The names of the declarations that an edit changes.
fn changed_names(base: &Unit, edit: &Edit) -> UstrSet {
    let splices = edit.splices().iter().take(MAX_SPLICES);
    let owners = splices.filter_map(|splice| base.owner(splice.span.start));
    owners.filter_map(|owner| owner.key(base)).collect()
}

/// Whether an edit removes a declaration of `name`, or the body of one.
fn removes_declaration(base: &Unit, edit: &Edit, name: Ustr) -> bool {
    let loses_body = |at: usize| {
        let named = base.owner(at).filter(|owner| owner.name == Some(at));
        named.and_then(|owner| owner.body).is_some_and(|body| edit.covers(body))
    };
    base.occurrences(name).iter().any(|&at| base.outline.declares(at) && (edit.covers(at) || loses_body(at)))
}

/// Whether an edit changes a token of `span`.
fn touches(edit: &Edit, span: &Span) -> bool {
    spans_of(edit).any(|changed| changed.start < span.end && span.start < changed.end)
}

#[cfg(test)]
mod tests {
    use ustr::ustr;

    use super::*;
    use crate::lang::{apply, spell};
    use crate::search::testing::{parse, span_of};

    /// What was found, with each token given by its text.
    #[derive(Debug, Default, PartialEq)]
    struct Found {
        culprits: Vec<usize>,
        blockers: Vec<String>,
        restored: Vec<String>,
    }

    /// An error whose places are given by the text of the candidate there.
    #[derive(Default)]
    struct Error {
        at: Option<&'static str>,
        instantiated_at: Option<&'static str>,
        missing: Option<&'static str>,
        mentioned: Option<&'static str>,
    }

    /// Removes each of `removed` from `source`, sweeps from the function `k`, and traces `error`.
    fn trace(source: &str, removed: &[&str], error: Error) -> Found {
        let base = parse(source);
        let edits: Vec<Edit> =
            removed.iter().map(|text| Edit::removing(span_of(&base.tokens, text))).collect();
        let edits: Vec<&Edit> = edits.iter().collect();
        let applied = apply(&base.tokens, edits.iter().copied());
        let edited = Unit::new(applied.tokens, base.language);
        let sweep = Sweep::new(&edited, |declaration| declaration.key(&edited) == Some(ustr("k")));
        let candidate = apply(&edited.tokens, [&sweep.edit()]);
        let error = CompileError {
            place: error.at.map(|text| span_of(&candidate.tokens, text)),
            context: error.instantiated_at.iter().map(|text| span_of(&candidate.tokens, text)).collect(),
            missing: error.missing.map(ustr),
            mentioned: error.mentioned.into_iter().map(ustr).collect(),
        };
        let rejected = RejectedCandidate {
            base: &base,
            edits: &edits,
            edited: &edited,
            origins: Some(&applied.origins),
            sweep: &sweep,
            candidate: &candidate,
        };
        let blame = rejected.blame(&[error]);
        let text_of =
            |id: &TokenId| base.tokens.iter().find(|token| token.id == *id).unwrap().text.to_string();
        Found {
            culprits: blame.culprits.keys().copied().collect(),
            blockers: blame.culprits.values().flatten().map(text_of).collect(),
            restored: blame.wrongly_swept.iter().map(text_of).collect(),
        }
    }

    fn culprit(index: usize) -> Found {
        Found { culprits: vec![index], ..Found::default() }
    }

    fn restored(name: &str) -> Found {
        Found { restored: vec![name.to_owned()], ..Found::default() }
    }

    #[test]
    fn a_missing_name_blames_its_removal_and_not_the_edit_on_the_line() {
        let error = Error { at: Some("x = 1;"), missing: Some("x"), ..Error::default() };
        let found = trace("int x; void k() { x = 1 + 2; }", &["+ 2", "int x;"], error);
        assert_eq!(found, Found { blockers: vec!["x".to_owned()], ..culprit(1) });
    }

    #[test]
    fn of_two_edits_in_a_function_the_one_on_the_line_is_blamed() {
        let error = Error { at: Some("g();"), ..Error::default() };
        assert_eq!(trace("int swept; void k() { f(1); g(2); }", &["1", "2"], error), culprit(1));
    }

    #[test]
    fn a_missing_name_that_was_swept_is_put_back_and_no_edit_is_blamed() {
        let error = Error { at: Some("g();"), missing: Some("hidden"), ..Error::default() };
        assert_eq!(trace("int hidden; void k() { f(1); g(); }", &["1"], error), restored("hidden"));
    }

    #[test]
    fn an_error_at_a_call_blames_the_edit_of_the_callee() {
        let error = Error { at: Some("f(1);"), ..Error::default() };
        assert_eq!(trace("void f(int a); void k() { f(1); g(2); }", &["2", "int a"], error), culprit(1));
    }

    #[test]
    fn an_error_in_a_template_blames_the_edit_where_it_is_instantiated() {
        let source = "template <class T> void f(T t) { t.m; } void k() { long v; f(v); }";
        let error = Error { at: Some("t.m;"), instantiated_at: Some("f(v);"), ..Error::default() };
        assert_eq!(trace(source, &["long"], error), culprit(0));
    }

    #[test]
    fn a_swept_declaration_that_the_message_mentions_is_put_back() {
        let error = Error { mentioned: Some("B"), ..Error::default() };
        assert_eq!(trace("struct A {}; struct B {}; void k() {}", &[], error), restored("B"));
    }

    #[test]
    fn a_name_dangles_only_if_its_last_declaration_is_gone() {
        let base = parse("void f(int); void f(); void g(); void k() { f(); g(); g(); }");
        let first = Edit::removing(span_of(&base.tokens, "void f(int);"));
        let second = Edit::removing(span_of(&base.tokens, "void g();"));
        let candidate = apply(&base.tokens, [&first, &second]);
        let edited = Unit::new(candidate.tokens.clone(), base.language);
        let errors = dangling_names(&base, &[&first, &second], &edited, &candidate);
        let places: Vec<String> =
            errors.iter().map(|error| spell(&candidate.tokens[error.place.clone().unwrap()])).collect();
        assert_eq!(places, ["g"]);
    }
}
