//! Removes named things: modules, procedures, types, variables and arguments.

use crate::lang::fortran::{Node, Outline, Role};
use crate::lang::{Edit, Span};
use crate::pass::View;

/// More uses than this are not worth tracing.
const MAX_USES: usize = 40;

struct Entity {
    name: usize,
    definition: Span,
    /// Where its name means it.
    scope: Span,
}

/// Those that only lists mention, such as `public` and `use ..., only`.
pub fn remove_unused(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for entity in entities(view, &outline) {
        let is_listed =
            |at: usize| outline.at(at).is_some_and(|it| it.role == Role::List && view.before(at) != "use");
        if uses(view, &entity).all(is_listed) {
            edits.extend(without(view, &outline, &entity));
        }
    }
}

pub fn remove_with_uses(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for entity in entities(view, &outline).filter(|it| uses(view, it).nth(MAX_USES).is_none()) {
        edits.extend(without(view, &outline, &entity));
        // Implicit typing may stand in for a declaration.
        edits.push(Edit::removing(entity.definition));
    }
}

/// A dummy argument becomes a local variable, and every call loses its value.
pub fn remove_argument(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for procedure in outline.nodes.iter().filter(|it| it.role == Role::Procedure) {
        let Some(name) = procedure.name.filter(|&name| view.opens(name + 1, "(")) else { continue };
        for (index, dummy) in view.items(name + 1).into_iter().enumerate() {
            let mut edit = Edit::default();
            for &call in view.occurrences(view.text(name)).iter().filter(|&&at| view.opens(at + 1, "(")) {
                view.items(call + 1)
                    .get(index)
                    .into_iter()
                    .for_each(|it| edit.remove(view.with_comma(it.clone())));
            }
            let declares = |it: &&Node| {
                it.role == Role::Declaration
                    && it
                        .items(view)
                        .iter()
                        .any(|item| dummy.len() == 1 && view.at(item.start) == view.at(dummy.start))
            };
            for declaration in outline.children(procedure).filter(declares) {
                let only_for_dummies = |&at: &usize| {
                    matches!(view.at(at), "intent" | "value" | "optional") && view.before(at) == ","
                };
                for at in view.top_level(declaration.head.clone()).filter(only_for_dummies) {
                    edit.remove(at - 1..if view.opens(at + 1, "(") { view.skip(at + 1) } else { at + 1 });
                }
            }
            edits.push(edit);
        }
    }
}

fn entities<'a>(view: &'a View, outline: &'a Outline) -> impl Iterator<Item = Entity> + 'a {
    outline.nodes.iter().flat_map(move |node| {
        let is_scope = |it: &&Node| it.role == Role::Procedure;
        let scope = outline.outwards(node).skip(1).find(is_scope).map_or(0..view.len(), |it| it.span.clone());
        let names: Vec<(usize, Span)> = match node.role {
            Role::Declaration => {
                node.items(view).into_iter().map(|it| (it.start, as_item(view, node, it))).collect()
            }
            Role::List if view.mentions(node.head.clone(), "only") => {
                node.items(view).into_iter().map(|it| (it.start, as_item(view, node, it))).collect()
            }
            _ => node.name.into_iter().map(|name| (name, node.span.clone())).collect(),
        };
        let named = names.into_iter().filter(|(name, _)| view.is_name(*name));
        named.map(move |(name, definition)| Entity { name, definition, scope: scope.clone() })
    })
}

fn uses<'a>(view: &'a View, entity: &'a Entity) -> impl Iterator<Item = usize> + 'a {
    let all = view.occurrences_in(view.text(entity.name), entity.scope.clone()).iter().copied();
    all.filter(|at| !entity.definition.contains(at))
}

fn without(view: &View, outline: &Outline, entity: &Entity) -> Option<Edit> {
    let mut edit = Edit::removing(entity.definition.clone());
    for at in uses(view, entity) {
        let node = outline.at(at)?;
        let in_parentheses = view.enclosing(at).and_then(|open| view.item_at(view.inside(open), at));
        match node.role {
            Role::List | Role::Declaration => match view.item_at(node.list.clone(), at) {
                Some(item) => edit.remove(as_item(view, node, item)),
                None => edit.remove(node.span.clone()),
            },
            Role::Module | Role::Procedure | Role::Definition => {
                edit.remove(view.with_comma(in_parentheses?))
            }
            // A clause goes with its last variable.
            _ if view.at(node.start).starts_with('!') && view.enclosing(at).is_some() => {
                let open = view.enclosing(at)?;
                let is_only = in_parentheses == Some(view.inside(open));
                edit.remove(if is_only {
                    open.saturating_sub(1)..view.skip(open)
                } else {
                    view.with_comma(at..in_parentheses?.end)
                });
            }
            _ => edit.remove(node.span.clone()),
        }
    }
    Some(edit)
}

/// A statement goes with its only item.
fn as_item(view: &View, node: &Node, item: Span) -> Span {
    let is_only = view.before(item.start) != "," && item.end == node.head.end;
    match is_only || view.at(item.start - 1) == "use" {
        true => node.span.clone(),
        false if item.end < node.head.end => item.start..item.end + 1,
        false => item.start - 1..item.end,
    }
}

#[cfg(test)]
mod tests {
    use super::super::offers;
    use super::*;

    #[test]
    fn an_unused_procedure_leaves_the_lists_that_name_it() {
        offers(
            remove_unused,
            "module m\npublic :: a, b\ncontains\nsubroutine a\nend\nend",
            "module m\npublic :: b\ncontains\nend",
        );
    }

    #[test]
    fn a_variable_goes_with_its_statements_and_clauses() {
        offers(
            remove_with_uses,
            "subroutine s(a, b)\nreal :: a, b\n!$omp target map(a) private(b)\nb = 1\n!$omp end target\nend",
            "subroutine s(a)\nreal :: a\n!$omp target map(a)\n!$omp end target\nend",
        );
    }

    #[test]
    fn an_argument_goes_from_every_call() {
        offers(
            remove_argument,
            "subroutine s(a, b)\nreal, intent(in) :: b\nend\ncall s(1, 2)",
            "subroutine s(a)\nreal :: b\nend\ncall s(1)",
        );
    }

    #[test]
    fn a_declaration_may_end_in_a_comma() {
        offers(remove_argument, "subroutine s(a, b)\nreal :: a, ", "subroutine s(a)\nreal :: a, ");
    }

    #[test]
    fn a_bracket_may_open_the_file_and_close_in_a_directive() {
        offers(remove_with_uses, "(x\n!$omp end a)\nreal :: a\n", "");
    }
}
