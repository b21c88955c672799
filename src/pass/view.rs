//! What a pass sees of a translation unit, and the questions about names that many passes ask.
//!
//! Throughout the passes, a `usize` called `at`, `name`, `open` or `body` is the position of a token. A pair
//! of brackets is given by the position of its opening bracket.

use std::cell::{OnceCell, RefCell};
use std::iter::successors;
use std::ops::Deref;
use std::rc::Rc;

use ustr::{Ustr, UstrMap, UstrSet, ustr};

use super::locals::{self, Locals};
use super::mentions::{Home, Mention};
use crate::lang::cpp::{Declaration, Form, Statement};
use crate::lang::{Span, Token, Unit};

/// Text inside more brackets than this is hidden, or the work would grow with the square of the depth.
/// It comes into view as the outer brackets are removed.
const MAX_DEPTH: usize = 200;
/// A name that occurs more often than this is not worth resolving for each of its declarations.
const MAX_RESOLVED: usize = 2000;
/// Moving one member out of its class looks at all the others, which takes too long in a larger class.
const MAX_MEMBERS: usize = 1000;
/// The most tokens that inlining one name may write.
const MAX_COPIED: usize = 2_000_000;

/// A unit, and the part of it that passes should work on. The prelude is never in that part.
pub struct View<'a> {
    unit: &'a Unit,
    /// The global names of the whole prelude. The unit itself holds only the part of it that is in use.
    reserved: &'a UstrSet,
    /// The declarations to work on, in source order.
    pub declarations: Vec<&'a Declaration>,
    /// The statements of those declarations, in source order.
    pub statements: Vec<&'a Statement>,
    /// The positions of the tokens of those declarations, in ascending order.
    pub positions: Vec<usize>,
    locals: OnceCell<Locals>,
    /// The names that have been resolved so far.
    mentions: RefCell<UstrMap<Rc<[Mention]>>>,
}

impl<'a> View<'a> {
    /// With more declarations of one name than this, tracing each to every use of the name takes too long.
    pub const MAX_SAME_NAME: usize = 200;

    /// Takes the declarations nearest to the roots, up to about `budget` tokens.
    pub fn new(unit: &'a Unit, reserved: &'a UstrSet, budget: usize) -> Self {
        let all = &unit.outline.declarations;
        let ids: Vec<usize> =
            if unit.len() <= budget { (0..all.len()).collect() } else { unit.reach().order.clone() };
        let mut declarations = Vec::new();
        let mut positions = Vec::new();
        for id in ids {
            let declaration = &all[id];
            if positions.len() >= budget {
                break;
            }
            if unit.is_prelude(declaration.span.start) {
                continue;
            }
            declarations.push(declaration);
            for span in declaration.own_spans(unit) {
                positions.extend(span.filter(|&at| unit.depth(at) <= MAX_DEPTH));
            }
        }
        declarations.sort_by_key(|declaration| declaration.span.start);
        positions.sort_unstable();
        let is_in_view = |statement: &&Statement| positions.binary_search(&statement.span.start).is_ok();
        let statements = unit.statements().iter().filter(is_in_view).collect();
        Self {
            unit,
            reserved,
            declarations,
            statements,
            positions,
            locals: OnceCell::new(),
            mentions: RefCell::default(),
        }
    }

    /// The declarations in view that have this form.
    pub fn of_form(&self, form: Form) -> impl Iterator<Item = &'a Declaration> + '_ {
        self.declarations.iter().copied().filter(move |declaration| declaration.form == form)
    }

    /// The statements in view that start within a span, nested ones included.
    pub fn statements_in(&self, span: Span) -> &[&'a Statement] {
        let first = self.statements.partition_point(|statement| statement.span.start < span.start);
        let end = self.statements.partition_point(|statement| statement.span.start < span.end);
        &self.statements[first..end.max(first)]
    }

    /// The positions in view at which a pair of these brackets opens.
    pub fn openers(&self, bracket: &'static str) -> impl Iterator<Item = usize> + '_ {
        self.positions.iter().copied().filter(move |&at| self.opens(at, bracket))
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

    /// The uses of the parameter or local variable that is declared at `name`.
    pub fn uses_of_local(&self, name: usize) -> impl Iterator<Item = usize> + '_ {
        self.plain_uses_in(self.text(name), self.scope_of(name))
    }

    /// Whether a span uses the name that is declared at `name`.
    pub fn is_used_in(&self, name: usize, span: Span) -> bool {
        self.uses_in(self.text(name), span).next().is_some()
    }

    /// Whether the name at `at` is selected from an object or a scope, by `.`, `->` or `::`.
    pub fn is_selected(&self, at: usize) -> bool {
        locals::is_selected(self.unit, at)
    }

    /// The `<` of the template arguments that follow a name, if there are any.
    pub fn template_arguments(&self, name: usize) -> Option<usize> {
        self.opens(name + 1, "<").then_some(name + 1)
    }

    /// The name at `at` with the qualifier before it and the template arguments after it.
    pub fn qualified_name(&self, at: usize) -> Span {
        self.name_start(at)..self.part_end(at)
    }

    /// The word at `at` with the parentheses after it, if there are any.
    pub fn with_arguments(&self, at: usize) -> Span {
        if self.opens(at + 1, "(") { at..self.skip(at + 1) } else { at..at + 1 }
    }

    /// A copy of one token, as a list that can be joined with others.
    pub fn copy_token(&self, at: usize) -> Vec<Token> {
        self.copy(at..at + 1)
    }

    /// The text in which the parameter or local variable that is declared at `name` can be used.
    pub fn scope_of(&self, name: usize) -> Span {
        locals::scope_of(self.unit, name)
    }

    /// The declaration of the parameter or local variable that is used at a position.
    pub fn local_declaration(&self, at: usize) -> Option<usize> {
        self.locals().declaration(self.unit, at)
    }

    fn locals(&self) -> &Locals {
        self.locals.get_or_init(|| Locals::new(self.unit))
    }

    /// The places outside the prelude that may use a declaration. Those that plainly mean something else
    /// of the same name are left out.
    pub fn uses_of(&self, declaration: &Declaration) -> Vec<usize> {
        self.uses_of_name(declaration, declaration.key(self).unwrap_or_default())
    }

    /// Like [`Self::uses_of`], for any one of the names that a declaration declares.
    pub fn uses_of_name(&self, declaration: &Declaration, name: Ustr) -> Vec<usize> {
        let mut uses = self.mentions_of(declaration, name, usize::MAX);
        uses.retain(|&at| !self.outline.declares(at) && !self.is_prelude(at));
        uses
    }

    /// Whether more than `limit` places may declare or use the same thing as a declaration.
    pub fn has_more_mentions(&self, declaration: &Declaration, limit: usize) -> bool {
        let name = declaration.key(self).unwrap_or_default();
        let spelled = self.occurrences(name).len();
        spelled > limit
            && (spelled > MAX_RESOLVED || self.mentions_of(declaration, name, limit + 1).len() > limit)
    }

    /// The declarations outside the prelude that have the same name and scope as this one: itself, and its
    /// redeclarations, overloads and specialisations.
    pub fn family(&self, declaration: &Declaration) -> Vec<&'a Declaration> {
        let same_name = self.editable(declaration.key(self).unwrap_or_default());
        let home = Home::of(self, declaration);
        same_name.filter(|other| other.name.is_some_and(|name| self.may_mean_home(name, home))).collect()
    }

    /// Whether the name at a position may refer to a declaration of that name.
    pub fn may_mean(&self, at: usize, declaration: &Declaration) -> bool {
        self.may_mean_home(at, Home::of(self, declaration))
    }

    fn may_mean_home(&self, at: usize, home: Home) -> bool {
        let mentions = self.resolved(self.text(at));
        mentions
            .binary_search_by_key(&at, |mention| mention.at)
            .is_ok_and(|index| mentions[index].may_mean(home))
    }

    /// The first `limit` mentions of a name that may refer to a declaration.
    fn mentions_of(&self, declaration: &Declaration, name: Ustr, limit: usize) -> Vec<usize> {
        let home = Home::of(self, declaration);
        let mentions = self.resolved(name);
        mentions
            .iter()
            .filter(|mention| mention.may_mean(home))
            .take(limit)
            .map(|mention| mention.at)
            .collect()
    }

    fn resolved(&self, name: Ustr) -> Rc<[Mention]> {
        let mut cache = self.mentions.borrow_mut();
        Rc::clone(cache.entry(name).or_insert_with(|| Mention::all(self.unit, self.locals(), name).into()))
    }

    /// Whether a span means the same outside the declaration that it stands in. It does not if it uses
    /// `this`, a parameter or a local variable.
    pub fn is_portable(&self, span: Span) -> bool {
        let is_local = |at| {
            self.is_name(at)
                && !self.is_selected(at)
                && self.local_declaration(at).is_some_and(|declared| declared < span.start)
        };
        !span.clone().any(|at| is_local(at) || self.at(at) == "this")
    }

    /// The class in whose body a declaration stands.
    pub fn class_of(&self, member: &Declaration) -> Option<&'a Declaration> {
        self.unit.parent(member).filter(|parent| parent.form == Form::Class)
    }

    /// The declaration itself, or the class around it that stands at namespace level.
    pub fn outermost<'b>(&'b self, declaration: &'b Declaration) -> &'b Declaration {
        successors(Some(declaration), |inner| self.class_of(inner)).last().unwrap_or(declaration)
    }

    /// The declarations directly inside a class or a namespace.
    pub fn members(&self, scope: &'a Declaration) -> impl Iterator<Item = &'a Declaration> + '_ {
        scope.children.iter().map(|&id| &self.unit.outline.declarations[id])
    }

    /// The data members of a class that are not static.
    pub fn fields(&self, class: &'a Declaration) -> impl Iterator<Item = &'a Declaration> + '_ {
        self.members(class).filter(|member| member.form == Form::Variable && !member.says(self, "static"))
    }

    /// Whether a member has the name of its class. That is also true of a destructor.
    pub fn is_constructor(&self, member: &Declaration) -> bool {
        self.class_of(member).is_some_and(|class| class.key(self) == member.key(self))
    }

    /// The position of a declaration's name, unless it has none or is an operator.
    pub fn identifier(&self, declaration: &Declaration) -> Option<usize> {
        declaration.name.filter(|&name| self.is_name(name))
    }

    /// The declarations of a name outside the prelude.
    pub fn editable(&self, name: Ustr) -> impl Iterator<Item = &'a Declaration> + '_ {
        self.unit.declarations_of(name).filter(|declaration| !self.is_prelude(declaration.span.start))
    }

    /// Whether so many declarations share the name at a position that its uses are left for later.
    pub fn is_crowded(&self, name: usize) -> bool {
        self.declarations_of(self.text(name)).len() > Self::MAX_SAME_NAME
    }

    pub fn is_in_large_class(&self, member: &Declaration) -> bool {
        self.class_of(member).is_some_and(|class| class.children.len() > MAX_MEMBERS)
    }

    /// Whether it is affordable to write `length` tokens for each use of a name within `scope`.
    pub fn has_room(&self, name: usize, scope: Span, length: usize) -> bool {
        self.occurrences_in(self.text(name), scope).len() * length <= MAX_COPIED
    }

    /// Whether the prelude declares a global of this name, which a new one would clash with.
    pub fn is_reserved(&self, name: Ustr) -> bool {
        self.reserved.contains(&name)
    }

    /// `stem`, or `stem` with a number, such that neither the unit nor the prelude has it.
    pub fn unused_name(&self, stem: &str) -> Ustr {
        let mut name = ustr(stem);
        let mut number = 1;
        while self.is_reserved(name) || !self.occurrences(name).is_empty() {
            number += 1;
            name = ustr(&format!("{stem}{number}"));
        }
        name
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
    use crate::pass::testing::with_view;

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
