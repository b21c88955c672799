//! Replaces the name of a type, or of a class's constant, by what it stands for.

use ustr::{Ustr, UstrMap};

use super::View;
use super::substitute::{Bindings, fitted, parenthesised};
use crate::lang::cpp::{Declaration, Form, Role, expressions};
use crate::lang::{Edit, Span};

/// Same-named members to try for one use.
const MAX_CHOICES: usize = 4;

pub fn inline(view: &View, edits: &mut Vec<Edit>) {
    for alias in view.declarations.iter().filter(|it| matches!(it.form, Form::Alias | Form::Variable)) {
        let is_alias =
            alias.form == Form::Alias || (alias.template.is_some() && alias.specialises(view).is_none());
        let (Some(name), true) = (alias.name, is_alias) else { continue };
        let Some(meaning) = meaning(view, alias.head..alias.span.end, name) else { continue };
        let scope = view.class_of(alias).map_or(0..view.len(), |class| class.span.clone());
        let uses: Vec<_> = match view.class_of(alias) {
            _ if !view.has_room(name, scope.clone(), meaning.len()) => continue,
            Some(_) => view.plain_uses_in(view.text(name), scope).collect(),
            None if view.is_crowded(name) => continue,
            None => view.uses(view.text(name)).filter(|&at| view.local_declaration(at).is_none()).collect(),
        };
        let mut edit = Edit::default();
        if !view.is_crowded(name) && view.uses(view.text(name)).nth(uses.len()).is_none() {
            edit.remove(alias.span.clone());
        }
        for at in uses.into_iter().filter(|at| !alias.span.contains(at)) {
            let owner = view.owner(at).filter(|it| it.form == Form::Using);
            let mut bindings = Bindings::default();
            bindings.bind_template(view, alias, Some(at + 1).filter(|&open| view.opens(open, "<")));
            let place = view.name_start(at)..view.part_end(at);
            match owner {
                Some(using) => edit.remove(using.span.clone()),
                None => {
                    edit.replace(place.clone(), fitted(view, place, bindings.applied(view, meaning.clone())))
                }
            }
        }
        edits.push(edit);
    }
    for statement in view.statements.iter().filter(|it| matches!(view.at(it.span.start), "using" | "typedef"))
    {
        let Role::Declares(name) = statement.role else { continue };
        let Some(meaning) = meaning(view, statement.span.clone(), name) else { continue };
        if !view.has_room(name, view.scope_of(name), meaning.len()) {
            continue;
        }
        let mut edit = Edit::removing(statement.span.clone());
        for at in view.plain_uses_in(view.text(name), view.scope_of(name)) {
            edit.replace(at..at + 1, fitted(view, at..at + 1, view.copy(meaning.clone())));
        }
        edits.push(edit);
    }
}

/// Replaces `Class<A>::member` by the member's definition, in each class that may be meant.
pub fn resolve_member(view: &View, edits: &mut Vec<Edit>) {
    let mut members_by_name = UstrMap::default();
    for &at in view
        .positions
        .iter()
        .filter(|&&at| view.is_name(at) && view.before(at) == "::" && !view.outline.declares(at))
    {
        let scope = view.skip_back(at - 1);
        let arguments = Some(scope).filter(|&open| view.opens(open, "<"));
        let class_name = view.at(scope.wrapping_sub(usize::from(arguments.is_some())));
        let members =
            members_by_name.entry(view.text(at)).or_insert_with(|| Members::named(view, view.text(at)));
        let choices = match members.by_class.get(&Ustr::from(class_name)) {
            Some(named) => named,
            None if members.all.len() > MAX_CHOICES => continue,
            None => &members.all,
        };
        for &(class, member) in choices.iter().rev().take(MAX_CHOICES) {
            let Some(meaning) =
                member.name.and_then(|name| meaning(view, member.head..member.span.end, name))
            else {
                continue;
            };
            let mut bindings = Bindings::default();
            bindings.bind_template(view, class, arguments);
            bindings.bind_template(view, member, Some(at + 1).filter(|&open| view.opens(open, "<")));
            let place = view.name_start(at)..view.part_end(at);
            let mut value = fitted(view, place.clone(), bindings.applied(view, meaning.clone()));
            if member.form == Form::Variable && !expressions::is_atom(view, meaning) {
                value = parenthesised(value);
            }
            edits.push(Edit::replacing(place, value));
        }
    }
}

/// The types and constants of one name, each after its class.
#[derive(Default)]
struct Members<'a> {
    all: Vec<(&'a Declaration, &'a Declaration)>,
    by_class: UstrMap<Vec<(&'a Declaration, &'a Declaration)>>,
}

impl<'a> Members<'a> {
    fn named(view: &'a View, name: Ustr) -> Self {
        let mut members = Self::default();
        for member in view.declarations_of(name).filter(|it| matches!(it.form, Form::Alias | Form::Variable))
        {
            let Some(class) = view.class_of(member) else { continue };
            members.all.push((class, member));
            if let Some(key) = class.key(view) {
                members.by_class.entry(key).or_default().push((class, member));
            }
        }
        members
    }
}

/// What stands after the `=`, or before the name of a plain `typedef`.
fn meaning(view: &View, declaration: Span, name: usize) -> Option<Span> {
    let end = declaration.end - 1;
    let meaning = match view.find(name..end, "=") {
        Some(equals) => equals + 1..end,
        None if view.at(declaration.start) == "typedef" && name + 1 == end => declaration.start + 1..name,
        None => return None,
    };
    (!meaning.is_empty() && view.find(meaning.clone(), ",").is_none()).then_some(meaning)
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
