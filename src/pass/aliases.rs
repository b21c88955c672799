//! Replaces the name of a type, or of a class's constant, by what it stands for.

use ustr::{Ustr, UstrMap};

use super::snippets::{fitted, parenthesised};
use super::substitute::Bindings;
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, Statement, expressions};
use crate::lang::{Edit, Span};

/// How many members of the same name are tried for one use.
const MAX_CHOICES: usize = 4;

/// Replaces every use of a `typedef`, a `using` alias or a variable template by its definition.
pub fn inline(view: &View, edits: &mut Vec<Edit>) {
    for declaration in &view.declarations {
        let is_variable_template = declaration.form == Form::Variable
            && declaration.template.is_some()
            && declaration.specialises(view).is_none();
        if declaration.form == Form::Alias || is_variable_template {
            edits.extend(inlining_declaration(view, declaration));
        }
    }
    for statement in &view.statements {
        if matches!(view.at(statement.span.start), "using" | "typedef") {
            edits.extend(inlining_local(view, statement));
        }
    }
}

/// Inlines an alias of a namespace everywhere, or an alias of a class within that class.
fn inlining_declaration(view: &View, alias: &Declaration) -> Option<Edit> {
    let name = alias.name?;
    let meaning = meaning(view, alias.head..alias.span.end, name)?;
    let class = view.class_of(alias);
    let scope = class.map_or(0..view.len(), |class| class.span.clone());
    if !view.has_room(name, scope.clone(), meaning.len()) {
        return None;
    }
    let uses: Vec<usize> = match class {
        Some(_) => view.plain_uses_in(view.text(name), scope).collect(),
        None if view.is_crowded(name) => return None,
        None => view.uses(view.text(name)).filter(|&at| view.local_declaration(at).is_none()).collect(),
    };
    let mut edit = Edit::default();
    let replaces_every_use = !view.is_crowded(name) && view.uses(view.text(name)).nth(uses.len()).is_none();
    if replaces_every_use {
        edit.remove(alias.span.clone());
    }
    for at in uses.into_iter().filter(|at| !alias.span.contains(at)) {
        if let Some(import) = view.owner(at).filter(|owner| owner.form == Form::Using) {
            edit.remove(import.span.clone());
            continue;
        }
        let value = Bindings::at_use(view, alias, at).applied(view, meaning.clone());
        let place = view.qualified_name(at);
        edit.replace(place.clone(), fitted(view, place, value));
    }
    Some(edit)
}

/// Inlines an alias that is declared inside a function.
fn inlining_local(view: &View, statement: &Statement) -> Option<Edit> {
    let Role::Declares(name) = statement.role else { return None };
    let meaning = meaning(view, statement.span.clone(), name)?;
    if !view.has_room(name, view.scope_of(name), meaning.len()) {
        return None;
    }
    let mut edit = Edit::removing(statement.span.clone());
    for at in view.uses_of_local(name) {
        edit.replace(at..at + 1, fitted(view, at..at + 1, view.copy(meaning.clone())));
    }
    Some(edit)
}

/// Replaces `Class<A>::member` by the member's definition. There is one edit for each class that may be meant.
pub fn resolve_member(view: &View, edits: &mut Vec<Edit>) {
    let mut members_by_name = UstrMap::default();
    for &at in &view.positions {
        if !view.is_name(at) || view.before(at) != "::" || view.outline.declares(at) {
            continue;
        }
        let qualifier_end = view.skip_back(at - 1);
        let class_arguments = view.opens(qualifier_end, "<").then_some(qualifier_end);
        let class_name =
            if class_arguments.is_some() { view.before(qualifier_end) } else { view.at(qualifier_end) };
        let name = view.text(at);
        let members = members_by_name.entry(name).or_insert_with(|| Members::named(view, name));
        for member in members.choices(class_name).iter().rev().take(MAX_CHOICES) {
            edits.extend(resolving(view, at, member, class_arguments));
        }
    }
}

/// Replaces the qualified name that ends at `at` by the definition of one member.
fn resolving(view: &View, at: usize, member: &Member, class_arguments: Option<usize>) -> Option<Edit> {
    let declaration = member.declaration;
    let meaning = meaning(view, declaration.head..declaration.span.end, declaration.name?)?;
    let mut bindings = Bindings::default();
    bindings.bind_template(view, member.class, class_arguments);
    bindings.bind_template(view, declaration, view.template_arguments(at));
    let place = view.qualified_name(at);
    let mut value = fitted(view, place.clone(), bindings.applied(view, meaning.clone()));
    if declaration.form == Form::Variable && !expressions::is_atom(view, meaning) {
        value = parenthesised(value);
    }
    Some(Edit::replacing(place, value))
}

/// A type or a constant that a class declares.
#[derive(Clone, Copy)]
struct Member<'a> {
    class: &'a Declaration,
    declaration: &'a Declaration,
}

/// All member types and constants of one name.
#[derive(Default)]
struct Members<'a> {
    all: Vec<Member<'a>>,
    by_class: UstrMap<Vec<Member<'a>>>,
}

impl<'a> Members<'a> {
    fn named(view: &'a View, name: Ustr) -> Self {
        let mut members = Self::default();
        for declaration in view.declarations_of(name) {
            if !matches!(declaration.form, Form::Alias | Form::Variable) {
                continue;
            }
            let Some(class) = view.class_of(declaration) else { continue };
            let member = Member { class, declaration };
            members.all.push(member);
            if let Some(class_name) = class.key(view) {
                members.by_class.entry(class_name).or_default().push(member);
            }
        }
        members
    }

    /// The members that `class_name::` may select. A name that is no such class, as a template parameter
    /// is not, may stand for any of them, which is worth trying only if there are few.
    fn choices(&self, class_name: &str) -> &[Member<'a>] {
        match self.by_class.get(&Ustr::from(class_name)) {
            Some(members) => members,
            None if self.all.len() > MAX_CHOICES => &[],
            None => &self.all,
        }
    }
}

/// What a declaration defines `name` to be: the text after `=`, or before the name of a plain `typedef`.
fn meaning(view: &View, declaration: Span, name: usize) -> Option<Span> {
    let semicolon = declaration.end - 1;
    let is_plain_typedef = view.at(declaration.start) == "typedef" && name + 1 == semicolon;
    let meaning = match view.find(name..semicolon, "=") {
        Some(equals) => equals + 1..semicolon,
        None if is_plain_typedef => declaration.start + 1..name,
        None => return None,
    };
    let declares_more = view.find(meaning.clone(), ",").is_some();
    if meaning.is_empty() || declares_more { None } else { Some(meaning) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn inlines_an_alias_at_every_use() {
        check(inline, "using T = int; T f(T a);", &["int f(int a);"]);
        check(
            inline,
            "void f() { typedef unsigned long U; g(U(1)); }",
            &["void f() { g((unsigned long)(1)); }"],
        );
    }

    #[test]
    fn inlines_an_alias_template_with_its_defaults() {
        check(inline, "template <class A, class B = A *> using P = B; n::P<int> x;", &["int * x;"]);
    }

    #[test]
    fn resolves_a_member_through_a_partial_specialisation() {
        let traits = "template <class> struct R; template <class T> struct R<T *> { using type = T; };";
        offers(
            resolve_member,
            &format!("{traits} typename R<float *>::type x;"),
            &format!("{traits} float x;"),
        );
    }
}
