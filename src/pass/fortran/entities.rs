//! Removes named things from Fortran: modules, procedures, types, variables and arguments.

use crate::lang::fortran::{Node, Outline, Role};
use crate::lang::{Edit, Span};
use crate::pass::view::View;

/// More uses than this are not worth tracing.
const MAX_USES: usize = 40;

/// Something that has a name.
struct Entity {
    name: usize,
    /// The text that goes when it goes.
    definition: Span,
    /// The text in which the name refers to it.
    scope: Span,
}

/// Removes an entity that only lists mention, such as those of `public` and of `use …, only`.
pub fn remove_unused(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    // The name right after `use` is a module that is really needed.
    let is_only_listed =
        |at: usize| view.before(at) != "use" && outline.at(at).is_some_and(|node| node.role == Role::List);
    for entity in entities(view, &outline) {
        if entity.uses(view).all(is_only_listed) {
            edits.extend(removing_with_uses(view, &outline, &entity));
        }
    }
}

/// Removes an entity together with the statements and list items that use it.
pub fn remove_with_uses(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for entity in entities(view, &outline) {
        if entity.uses(view).nth(MAX_USES).is_some() {
            continue;
        }
        edits.extend(removing_with_uses(view, &outline, &entity));
        // With implicit typing, the uses may also compile without the declaration.
        edits.push(Edit::removing(entity.definition));
    }
}

/// Makes a dummy argument a local variable, and removes its value from every call.
pub fn remove_argument(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for procedure in outline.nodes.iter().filter(|node| node.role == Role::Procedure) {
        let Some(name) = procedure.name.filter(|&name| view.opens(name + 1, "(")) else { continue };
        for (index, dummy) in view.items(name + 1).into_iter().enumerate() {
            let mut edit = Edit::default();
            // The procedure's own heading looks like a call, and so is edited here too.
            for &call in view.occurrences(view.text(name)).iter().filter(|&&at| view.opens(at + 1, "(")) {
                if let Some(argument) = view.items(call + 1).get(index) {
                    edit.remove(view.with_comma(argument.clone()));
                }
            }
            for declaration in outline.children(procedure).filter(|node| declares(view, node, &dummy)) {
                remove_dummy_attributes(view, declaration, &mut edit);
            }
            edits.push(edit);
        }
    }
}

fn declares(view: &View, node: &Node, dummy: &Span) -> bool {
    node.role == Role::Declaration
        && dummy.len() == 1
        && node.items(view).iter().any(|item| view.at(item.start) == view.at(dummy.start))
}

/// Removes the attributes that only a dummy argument may have.
fn remove_dummy_attributes(view: &View, declaration: &Node, edit: &mut Edit) {
    for at in view.top_level(declaration.head.clone()) {
        if matches!(view.at(at), "intent" | "value" | "optional") && view.before(at) == "," {
            edit.remove(at - 1..view.with_arguments(at).end);
        }
    }
}

fn entities(view: &View, outline: &Outline) -> Vec<Entity> {
    let mut entities = Vec::new();
    for node in &outline.nodes {
        let procedure = outline.outwards(node).skip(1).find(|outer| outer.role == Role::Procedure);
        let scope = procedure.map_or(0..view.len(), |procedure| procedure.span.clone());
        let is_import_list = node.role == Role::List && view.mentions(node.head.clone(), "only");
        if node.role == Role::Declaration || is_import_list {
            for item in node.items(view) {
                let name = item.start;
                entities.push(Entity {
                    name,
                    definition: removable_item(view, node, item),
                    scope: scope.clone(),
                });
            }
        } else if let Some(name) = node.name {
            entities.push(Entity { name, definition: node.span.clone(), scope });
        }
    }
    entities.retain(|entity| view.is_name(entity.name));
    entities
}

impl Entity {
    fn uses<'a>(&'a self, view: &'a View) -> impl Iterator<Item = usize> + 'a {
        let mentions = view.occurrences_in(view.text(self.name), self.scope.clone());
        mentions.iter().copied().filter(|at| !self.definition.contains(at))
    }
}

/// Returns `None` if one of the uses cannot be removed.
fn removing_with_uses(view: &View, outline: &Outline, entity: &Entity) -> Option<Edit> {
    let mut edit = Edit::removing(entity.definition.clone());
    for at in entity.uses(view) {
        edit.remove(removable_use(view, outline.at(at)?, at)?);
    }
    Some(edit)
}

/// The least text that must go from a statement for the name at `at` to go.
fn removable_use(view: &View, node: &Node, at: usize) -> Option<Span> {
    match node.role {
        Role::List | Role::Declaration => match view.item_at(node.list.clone(), at) {
            Some(item) => Some(removable_item(view, node, item)),
            None => Some(node.span.clone()),
        },
        Role::Module | Role::Procedure | Role::Definition => {
            let arguments = view.inside(view.enclosing(at)?);
            Some(view.with_comma(view.item_at(arguments, at)?))
        }
        _ => {
            let is_directive = view.at(node.start).starts_with('!');
            match view.enclosing(at) {
                Some(open) if is_directive => removable_from_clause(view, open, at),
                _ => Some(node.span.clone()),
            }
        }
    }
}

/// A variable in the clause of a directive, or the whole clause if that is its only variable.
fn removable_from_clause(view: &View, open: usize, variable: usize) -> Option<Span> {
    let item = view.item_at(view.inside(open), variable)?;
    if item == view.inside(open) {
        return Some(open.saturating_sub(1)..view.skip(open));
    }
    Some(view.with_comma(variable..item.end))
}

/// An item of a statement's list with its comma, or the whole statement if that cannot do without the item.
fn removable_item(view: &View, node: &Node, item: Span) -> Span {
    let is_only_item = view.before(item.start) != "," && item.end == node.head.end;
    let is_used_module = view.before(item.start) == "use";
    if is_only_item || is_used_module {
        node.span.clone()
    } else if item.end < node.head.end {
        item.start..item.end + 1
    } else {
        item.start - 1..item.end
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
