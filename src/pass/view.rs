use std::cell::OnceCell;
use std::ops::Deref;

use ustr::{Ustr, UstrMap, UstrSet, ustr};

use crate::lang::cpp::{Declaration, Form, Statement};
use crate::lang::{Span, Unit};

/// Text inside more brackets comes into view as the outer ones go, so that work is not squared by depth.
const MAX_DEPTH: usize = 200;
/// Tracing each of more namesakes to every use of the name would take too long.
const MAX_NAMESAKES: usize = 200;
/// Moving one member out of its class looks at all the others.
const MAX_MEMBERS: usize = 1000;
/// The tokens that inlining one name may write.
const MAX_COPIED: usize = 2_000_000;

/// A unit, and the part of it that passes should work on. The prelude is never in that part.
pub struct View<'a> {
    unit: &'a Unit,
    /// The global names of the whole prelude, of which the unit holds only a slice.
    reserved: &'a UstrSet,
    pub declarations: Vec<&'a Declaration>,
    pub statements: Vec<&'a Statement>,
    pub positions: Vec<usize>,
    locals: OnceCell<UstrMap<Vec<Local>>>,
}

/// A parameter or a local variable, in a list of those with its name.
struct Local {
    name: usize,
    scope_end: usize,
    /// The nearest earlier one whose scope ends later.
    outer: Option<usize>,
}

impl<'a> View<'a> {
    /// Takes the declarations nearest to the roots, up to about `budget` tokens.
    pub fn new(unit: &'a Unit, reserved: &'a UstrSet, budget: usize) -> Self {
        let mut view = Self {
            unit,
            reserved,
            declarations: Vec::new(),
            statements: Vec::new(),
            positions: Vec::new(),
            locals: OnceCell::new(),
        };
        let all = &unit.outline.declarations;
        let ids: Vec<usize> =
            if unit.len() <= budget { (0..all.len()).collect() } else { unit.reach().order.clone() };
        for declaration in ids.into_iter().map(|id| &all[id]).filter(|it| !unit.is_prelude(it.span.start)) {
            if view.positions.len() >= budget {
                break;
            }
            view.declarations.push(declaration);
            view.positions.extend(
                declaration.own_spans(unit).into_iter().flatten().filter(|&at| unit.depth(at) <= MAX_DEPTH),
            );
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
        let namesakes = self.locals.get_or_init(|| self.locals()).get(&self.text(at))?;
        let latest = namesakes.partition_point(|it| it.name < at).checked_sub(1);
        let outwards =
            std::iter::successors(latest, |&index| namesakes[index].outer).map(|index| &namesakes[index]);
        outwards.take_while(|it| it.name >= start).find(|it| at < it.scope_end).map(|it| it.name)
    }

    fn locals(&self) -> UstrMap<Vec<Local>> {
        let is_local = |&at: &usize| {
            self.outline.declares(at)
                && self.is_name(at)
                && self.owner(at).is_some_and(|it| !it.has_name_at(at))
        };
        let mut locals = UstrMap::<Vec<Local>>::default();
        for name in (0..self.len()).filter(is_local) {
            let (namesakes, scope_end) =
                (locals.entry(self.text(name)).or_default(), self.scope_of(name).end);
            let outer =
                std::iter::successors(namesakes.len().checked_sub(1), |&index| namesakes[index].outer)
                    .find(|&index| namesakes[index].scope_end > scope_end);
            namesakes.push(Local { name, scope_end, outer });
        }
        locals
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

    /// Whether so many declarations have the name at a position that its uses are left for later.
    pub fn is_crowded(&self, name: usize) -> bool {
        self.declarations_of(self.text(name)).len() > MAX_NAMESAKES
    }

    pub fn is_in_large_class(&self, member: &Declaration) -> bool {
        self.class_of(member).is_some_and(|class| class.children.len() > MAX_MEMBERS)
    }

    /// Whether `length` tokens can be put in the place of each use, within `scope`, of the name at a position.
    pub fn has_room(&self, name: usize, scope: Span, length: usize) -> bool {
        self.occurrences_in(self.text(name), scope).len() * length <= MAX_COPIED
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, tokens};

    fn with_view(source: &str, check: impl Fn(&View)) {
        check(&View::new(&Unit::new(tokens(source), Language::Cpp), &UstrSet::default(), usize::MAX));
    }

    #[test]
    fn a_use_means_the_innermost_declaration_in_scope() {
        with_view("void f(int a) { { int a; { int a; } a; } { int a; } a; } void g() { a; }", |view| {
            let all = view.occurrences(ustr("a"));
            let found: Vec<_> = view.uses(ustr("a")).map(|at| view.local_declaration(at)).collect();
            assert_eq!(found, [Some(all[1]), Some(all[0]), None]);
        });
    }

    #[test]
    fn deep_text_is_out_of_view() {
        let source = format!("int a = {}b{};", "(".repeat(4000), ")".repeat(4000));
        with_view(&source, |view| assert_eq!(view.positions.len(), 4 + 2 * (MAX_DEPTH + 1)));
    }

    #[test]
    fn a_long_value_with_many_uses_is_not_inlined() {
        with_view(
            &format!("const int c = {}1; void f() {{ {} }}", "1 + ".repeat(2000), "c;".repeat(2000)),
            |view| {
                let mut edits = Vec::new();
                crate::pass::variables::inline(view, &mut edits);
                assert!(edits.is_empty());
            },
        );
    }
}
