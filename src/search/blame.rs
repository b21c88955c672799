//! Traces the compiler's complaints to an edit, or to a declaration that should not have been swept.

use rustc_hash::FxHashMap;
use ustr::{Ustr, UstrMap, UstrSet};

use crate::lang::cpp::{Declaration, Sweep};
use crate::lang::{Edit, Edited, Span, TokenId, Unit};
use crate::oracle::CompileError;

/// Later errors are mostly echoes of earlier ones.
const MAX_COMPLAINTS: usize = 100;

/// The three texts of one attempt: `edits` turn `base` into `unit`, and `sweep` that into `candidate`.
pub struct Evidence<'a> {
    pub base: &'a Unit,
    pub edits: &'a [&'a Edit],
    pub unit: &'a Unit,
    /// For each token of `unit`, its position in `base`; `None` if there are no edits.
    pub origins: Option<&'a [u32]>,
    pub sweep: &'a Sweep<'a>,
    pub candidate: &'a Edited,
}

#[derive(Default)]
pub struct Findings {
    /// Edits by index, each with the use that stands in its way, if that is known.
    pub culprits: FxHashMap<usize, Option<TokenId>>,
    pub wrongly_swept: Vec<TokenId>,
}

impl Evidence<'_> {
    pub fn weigh(&self, complaints: &[CompileError]) -> Findings {
        let mut swept = UstrMap::<Vec<&Declaration>>::default();
        for declaration in self.sweep.swept() {
            let names = declaration
                .key(self.unit)
                .into_iter()
                .chain(declaration.other_names.iter().map(|&at| self.unit.text(at)));
            names.for_each(|name| swept.entry(name).or_default().push(declaration));
        }
        let subjects: Vec<UstrSet> = self.edits.iter().map(|edit| self.subjects(edit)).collect();
        let mut findings = Findings::default();
        for complaint in complaints.iter().take(MAX_COMPLAINTS) {
            self.weigh_one(complaint, &swept, &subjects, &mut findings);
        }
        findings
    }

    /// Goes from the surest kind of evidence to the vaguest, and stops at the first that fits.
    fn weigh_one(
        &self,
        complaint: &CompileError,
        swept: &UstrMap<Vec<&Declaration>>,
        subjects: &[UstrSet],
        findings: &mut Findings,
    ) {
        let Findings { culprits, wrongly_swept } = findings;
        let line =
            complaint.place.clone().and_then(|span| self.candidate.tokens.get(span)).unwrap_or_default();
        let mut blame = |fits: &dyn Fn(usize) -> bool, blocker| {
            let found: Vec<_> = (0..self.edits.len()).filter(|&index| fits(index)).collect();
            for &index in &found {
                culprits.entry(index).or_insert(blocker);
            }
            !found.is_empty()
        };
        let mut restore = |names: &[Ustr]| {
            let known = wrongly_swept.len();
            wrongly_swept.extend(
                names.iter().filter_map(|name| swept.get(name)).flatten().map(|it| it.mark(self.unit)),
            );
            wrongly_swept.len() > known
        };
        let place = complaint.place.as_ref().and_then(|span| self.in_base(span));
        if let Some(name) = complaint.missing {
            let uses = place.iter().flat_map(|span| self.base.occurrences_in(name, span.clone()));
            let blocker = uses
                .copied()
                .find(|&at| !self.edits.iter().any(|edit| edit.covers(at)))
                .map(|at| self.base.tokens[at].id);
            if blame(&|index| self.removes_declaration(self.edits[index], name), blocker) {
                return;
            }
        }

        let on_line: Vec<Ustr> =
            line.iter().filter(|token| token.is_wordlike()).map(|token| token.text).collect();
        let named = [&complaint.mentioned[..], &on_line].concat();
        let around: Vec<Span> = complaint
            .place
            .iter()
            .chain(&complaint.context)
            .filter_map(|span| self.owner_in_base(span))
            .collect();
        let _ = place.is_some_and(|place| blame(&|index| touches(self.edits[index], &place), None))
            || restore(complaint.missing.as_slice())
            || blame(&|index| named.iter().any(|name| subjects[index].contains(name)), None)
            || around.iter().any(|span| blame(&|index| touches(self.edits[index], span), None))
            || restore(&complaint.mentioned)
            || restore(&on_line);
    }

    /// The names of the declarations that an edit changes.
    fn subjects(&self, edit: &Edit) -> UstrSet {
        let owners = edit.splices().iter().take(8).filter_map(|splice| self.base.owner(splice.span.start));
        owners.filter_map(|owner| owner.key(self.base)).collect()
    }

    fn removes_declaration(&self, edit: &Edit, name: Ustr) -> bool {
        let base = self.base;
        let is_removed = |&at: &usize| {
            let loses_body = || {
                base.owner(at)
                    .is_some_and(|it| it.name == Some(at) && it.body.is_some_and(|body| edit.covers(body)))
            };
            base.outline.declares(at) && (edit.covers(at) || loses_body())
        };
        base.occurrences(name).iter().any(is_removed)
    }

    fn in_base(&self, span: &Span) -> Option<Span> {
        let position = |at: usize| {
            let in_unit = *self.candidate.origins.get(at)? as usize;
            self.origins.map_or(Some(in_unit), |origins| origins.get(in_unit).map(|&it| it as usize))
        };
        Some(position(span.start)?..position(span.end.checked_sub(1)?)? + 1)
    }

    fn owner_in_base(&self, span: &Span) -> Option<Span> {
        self.base.owner(self.in_base(span)?.start).filter(|it| !it.is_scope()).map(|it| it.span.clone())
    }
}

/// The names that a candidate still uses although the edits took their last declaration.
pub fn dangling_names(base: &Unit, edits: &[&Edit], unit: &Unit, candidate: &Edited) -> Vec<CompileError> {
    let removed = edits.iter().flat_map(|edit| edit.splices()).flat_map(|splice| splice.span.clone());
    let is_named_outside_bodies = |&at: &usize| {
        base.outline.declares(at) && base.owner(at).is_some_and(|it| it.names().any(|name| name == at))
    };
    let mut names: UstrSet = removed
        .filter(is_named_outside_bodies)
        .filter(|&at| base.is_name(at))
        .map(|at| base.text(at))
        .collect();
    if names.is_empty() {
        return Vec::new();
    }
    // After a comma, a name may be a further declarator of a local variable.
    for at in (0..unit.len()).filter(|&at| {
        unit.outline.declares(at)
            || (unit.before(at) == "," && unit.enclosing(at).is_some_and(|it| unit.at(it) == "{"))
    }) {
        names.remove(&unit.text(at));
    }
    let uses = candidate.tokens.iter().enumerate().filter(|(_, token)| names.remove(&token.text));
    uses.map(|(at, token)| CompileError {
        place: Some(at..at + 1),
        missing: Some(token.text),
        ..CompileError::default()
    })
    .collect()
}

fn touches(edit: &Edit, span: &Span) -> bool {
    edit.splices()
        .iter()
        .any(|splice| splice.span.start < span.end && span.start < splice.span.end.max(splice.span.start + 1))
}
