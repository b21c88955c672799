//! Removes whole declarations.

use super::View;
use crate::lang::cpp::{Declaration, Form, Role};
use crate::lang::{Edit, Span, tokens};

/// More uses than this are not worth tracing.
const MAX_USES: usize = 40;

pub fn remove_orphan(view: &View, edits: &mut Vec<Edit>) {
    let orphans = view.declarations.iter().filter(|it| view.reach().is_orphan(view, it));
    edits.extend(orphans.map(|it| Edit::removing(it.span.clone())));
}

pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for declaration in &view.declarations {
        let is_needed = if declaration.is_scope() {
            !declaration.children.is_empty()
        } else {
            declaration.name.is_some_and(|name| is_needed_by_name(view, declaration, name))
        };
        if !is_needed {
            edits.push(Edit::removing(declaration.span.clone()));
        }
    }
}

/// Removes a function, field or variable together with the statements and initialisers that use it.
pub fn remove_with_uses(view: &View, edits: &mut Vec<Edit>) {
    for declaration in view.declarations.iter().filter(|it| it.other_names.is_empty() && !it.is_scope()) {
        let Some(name) = declaration.name.filter(|&at| view.is_name(at)) else { continue };
        if view.occurrences(view.text(name)).len() > MAX_USES {
            continue;
        }
        let mut edit = Edit::default();
        let is_constructor =
            view.class_of(declaration).is_some_and(|it| it.key(view) == declaration.key(view));
        let all: Vec<_> = view.editable(view.text(name)).collect();
        all.iter().for_each(|it| edit.remove(it.span.clone()));
        let is_first = all.first().is_some_and(|it| it.span == declaration.span);
        if is_first
            && !is_constructor
            && remove_uses(view, view.uses(view.text(name)).collect(), &mut edit).is_some()
        {
            edits.push(edit);
        }
    }
    for statement in view.statements.iter().filter(|it| it.in_block) {
        let Role::Declares(name) = statement.role else { continue };
        let mut edit = Edit::removing(statement.span.clone());
        if remove_uses(view, view.plain_uses_in(view.text(name), view.scope_of(name)).collect(), &mut edit)
            .is_some()
        {
            edits.push(edit);
        }
    }
}

fn is_needed_by_name(view: &View, declaration: &Declaration, name: usize) -> bool {
    let mut elsewhere =
        view.occurrences(view.text(name)).iter().filter(|at| !declaration.span.contains(at)).peekable();
    view.outline.declares(name)
        && elsewhere.peek().is_some()
        && !elsewhere.take(4 * MAX_USES).any(|&at| view.outline.declares(at))
}

fn remove_uses(view: &View, mut pending: Vec<usize>, edit: &mut Edit) -> Option<()> {
    let mut budget = MAX_USES;
    while let Some(at) = pending.pop() {
        if edit.covers(at) {
            continue;
        }
        budget = budget.checked_sub(1)?;
        match view.statement_at(at) {
            Some(statement) if statement.role == Role::Return => {
                edit.replace(statement.span.clone(), tokens("return {};"));
            }
            Some(statement) => {
                edit.replace(statement.span.clone(), tokens(if statement.in_block { "" } else { ";" }));
                if let Role::Declares(name) = statement.role {
                    pending.extend(view.plain_uses_in(view.text(name), view.scope_of(name)));
                }
            }
            None => {
                let owner = view.owner(at)?;
                match colon_item(view, owner, at) {
                    Some(item) => edit.remove(item),
                    None if owner.form == Form::Class => return None,
                    None => {
                        edit.remove(owner.span.clone());
                        let is_needed = |&name: &usize| is_needed_by_name(view, owner, name);
                        pending.extend(
                            owner.names().filter(is_needed).flat_map(|name| view.uses(view.text(name))),
                        );
                    }
                }
            }
        }
    }
    Some(())
}

/// The base class or member initialiser at a position, with the punctuation that goes with it.
pub fn colon_item(view: &View, declaration: &Declaration, at: usize) -> Option<Span> {
    let (colon, body) = (declaration.colon?, declaration.body?);
    let item = view.item_at(colon + 1..body, at).filter(|item| item.contains(&at))?;
    Some(if item == (colon + 1..body) { colon..body } else { view.with_comma(item) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn never_removes_the_only_declaration_of_a_used_name() {
        check(remove, "int a; int b = a;", &["int a;"]);
    }

    #[test]
    fn an_orphan_is_what_nothing_uses() {
        check(
            remove_orphan,
            "struct A; struct B; __global__ void k(A *) {}",
            &["struct A; __global__ void k(A *) {}"],
        );
    }

    #[test]
    fn a_field_goes_with_its_initialiser_and_its_uses() {
        offers(
            remove_with_uses,
            "struct S { int a, c; int b; S() : a(1), b(2) { int t = b; a = t; c = 3; } };",
            "struct S { int a, c; S() : a(1) { c = 3; } };",
        );
    }
}
