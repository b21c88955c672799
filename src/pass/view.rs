use std::ops::Deref;

use ustr::{Ustr, UstrSet, ustr};

use crate::lang::cpp::{Declaration, Form, Statement};
use crate::lang::{Span, Unit};

/// A unit, and the part of it that passes should work on. The prelude is never in that part.
pub struct View<'a> {
    unit: &'a Unit,
    /// The global names of the whole prelude, of which the unit holds only a slice.
    reserved: &'a UstrSet,
    pub declarations: Vec<&'a Declaration>,
    pub statements: Vec<&'a Statement>,
    pub positions: Vec<usize>,
}

impl<'a> View<'a> {
    /// Takes the declarations nearest to the roots, up to about `budget` tokens.
    pub fn new(unit: &'a Unit, reserved: &'a UstrSet, budget: usize) -> Self {
        let mut view =
            Self { unit, reserved, declarations: Vec::new(), statements: Vec::new(), positions: Vec::new() };
        let all = &unit.outline.declarations;
        let ids: Vec<usize> =
            if unit.len() <= budget { (0..all.len()).collect() } else { unit.reach().order.clone() };
        for declaration in ids.into_iter().map(|id| &all[id]).filter(|it| !unit.is_prelude(it.span.start)) {
            if view.positions.len() >= budget {
                break;
            }
            view.declarations.push(declaration);
            view.positions.extend(declaration.own_spans(unit).into_iter().flatten());
        }
        view.declarations.sort_by_key(|it| it.span.start);
        view.positions.sort_unstable();
        let statements = unit.statements().iter();
        view.statements =
            statements.filter(|it| view.positions.binary_search(&it.span.start).is_ok()).collect();
        view
    }

    pub fn of_form(&self, form: Form) -> impl Iterator<Item = &'a Declaration> + '_ {
        self.declarations.iter().copied().filter(move |it| it.form == form)
    }

    /// The places outside the prelude that use a name without declaring it.
    pub fn uses(&self, name: Ustr) -> impl Iterator<Item = usize> + '_ {
        self.uses_in(name, 0..self.len())
    }

    pub fn uses_in(&self, name: Ustr, span: Span) -> impl Iterator<Item = usize> + '_ {
        let occurrences = self.occurrences_in(name, span).iter().copied();
        occurrences.filter(|&at| !self.outline.declares(at) && !self.is_prelude(at))
    }

    /// The uses that follow no `.`, `->` or `::`.
    pub fn plain_uses_in(&self, name: Ustr, span: Span) -> impl Iterator<Item = usize> + '_ {
        self.uses_in(name, span).filter(|&at| !self.is_selected(at))
    }

    pub fn is_selected(&self, at: usize) -> bool {
        let link = if self.before(at) == "template" { at - 1 } else { at };
        match self.before(link) {
            "->" => self.owner(at).and_then(|it| it.trailing_type(self)).is_none_or(|span| span.start != at),
            before => matches!(before, "." | "::"),
        }
    }

    /// From a local name's declaration to the end of its block or declaration.
    pub fn scope_of(&self, name: usize) -> Span {
        let owner = self.owner(name).map_or(0..self.len(), |it| it.span.clone());
        let block = std::iter::successors(self.enclosing(name), |&open| self.enclosing(open))
            .find(|&open| self.at(open) == "{")
            .filter(|open| owner.contains(open));
        name + 1..block.map_or(owner.end, |open| self.skip(open))
    }

    /// The declaration of the parameter or local variable that is used at a position.
    pub fn local_declaration(&self, at: usize) -> Option<usize> {
        let start = self.outermost(self.owner(at)?).span.start;
        let earlier = self.occurrences_in(self.text(at), start..at).iter().rev().copied();
        let is_local = |&it: &usize| {
            self.outline.declares(it)
                && self.owner(it).is_some_and(|owner| owner.names().all(|name| name != it))
        };
        earlier.filter(is_local).find(|&it| self.scope_of(it).contains(&at))
    }

    /// Whether a span means the same outside the declaration that it stands in.
    pub fn is_portable(&self, span: Span) -> bool {
        let is_local = |at| {
            self.is_name(at)
                && !self.is_selected(at)
                && self.local_declaration(at).is_some_and(|it| it < span.start)
        };
        !span.clone().any(|at| is_local(at) || self.at(at) == "this")
    }

    pub fn class_of(&self, member: &Declaration) -> Option<&'a Declaration> {
        self.unit.parent(member).filter(|parent| parent.form == Form::Class)
    }

    /// The declaration itself, or the class around it that stands at namespace level.
    pub fn outermost<'b>(&'b self, declaration: &'b Declaration) -> &'b Declaration {
        std::iter::successors(Some(declaration), |it| self.class_of(it)).last().unwrap_or(declaration)
    }

    pub fn members(&self, scope: &'a Declaration) -> impl Iterator<Item = &'a Declaration> + '_ {
        scope.children.iter().map(|&id| &self.unit.outline.declarations[id])
    }

    /// The declarations of a name outside the prelude.
    pub fn editable(&self, name: Ustr) -> impl Iterator<Item = &'a Declaration> + '_ {
        self.unit.declarations_of(name).filter(|it| !self.is_prelude(it.span.start))
    }

    pub fn is_reserved(&self, name: Ustr) -> bool {
        self.reserved.contains(&name)
    }

    /// `stem`, or `stem` with a number, such that neither the unit nor the prelude has it.
    pub fn unused_name(&self, stem: &str) -> Ustr {
        let numbered = (2..).map(|number| ustr(&format!("{stem}{number}")));
        let is_free = |name: &Ustr| !self.is_reserved(*name) && self.occurrences(*name).is_empty();
        std::iter::once(ustr(stem)).chain(numbered).find(is_free).unwrap_or_default()
    }
}

impl Deref for View<'_> {
    type Target = Unit;

    fn deref(&self) -> &Unit {
        self.unit
    }
}
