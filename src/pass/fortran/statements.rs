//! Removes statements and constructs, or only what is around their contents.

use crate::lang::fortran::{Node, Outline, Role};
use crate::lang::{Edit, Span};
use crate::pass::View;
use crate::pass::lists::remove_runs;

/// All that a procedure does. Its callers still compile.
pub fn remove_body(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for procedure in outline.nodes.iter().filter(|it| it.role == Role::Procedure) {
        let mut edit = Edit::default();
        actions(view, &outline, procedure).into_iter().for_each(|span| edit.remove(span));
        edits.push(edit);
    }
}

pub fn remove_statement(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for node in &outline.nodes {
        // Declarations go when their names are no longer used.
        if node.role != Role::Declaration && !(node.is_block() && node.name.is_some()) {
            edits.push(Edit::removing(node.span.clone()));
        }
        remove_runs(&actions(view, &outline, node), edits);
    }
}

pub fn unwrap(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for node in &outline.nodes {
        let mut edit = Edit::removing(node.head.clone());
        edit.remove(node.tail.clone());
        outline
            .children(node)
            .filter(|it| it.role == Role::Divider)
            .for_each(|it| edit.remove(it.span.clone()));
        match node.role {
            Role::Construct => edits.push(edit),
            Role::Module => {
                // Its procedures become external ones, which nobody has to `use`.
                let others = outline.children(node).filter(|it| it.role != Role::Procedure);
                let uses = node.name.into_iter().flat_map(|name| view.occurrences(view.text(name)));
                let users = uses.filter_map(|&at| outline.at(at)).filter(|it| it.role == Role::List);
                others.chain(users).for_each(|it| edit.remove(it.span.clone()));
                edits.push(edit);
            }
            Role::Procedure => {
                // An internal procedure or a module's, alone in the file.
                if node.parent.is_some() {
                    edits.push(crate::pass::statements::keeping(0..view.len(), node.span.clone()));
                }
                edits.push(Edit::removing((node.tail.start + 1).min(node.tail.end)..node.tail.end));
            }
            Role::Action
                if view.opens(node.start + 1, "(")
                    && matches!(view.at(node.start), "if" | "where" | "forall") =>
            {
                edits.push(Edit::removing(node.start..view.skip(node.start + 1).min(node.head.end)));
            }
            _ => {}
        }
    }
}

/// What a node holds that is executed, with the directives between.
fn actions(view: &View, outline: &Outline, node: &Node) -> Vec<Span> {
    let is_declarative = |it: &Node| matches!(view.at(it.start + 1), "declare" | "routine" | "threadprivate");
    let is_executed = |it: &&Node| match it.role {
        Role::Directive => !is_declarative(it) && node.role != Role::Module,
        role => matches!(role, Role::Action | Role::Construct),
    };
    outline.children(node).filter(is_executed).map(|it| it.span.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::offers;
    use super::*;

    #[test]
    fn a_body_goes_and_its_declarations_stay() {
        offers(
            remove_body,
            "subroutine s(a)\nreal a\ndo\na = 1\nend do\nend",
            "subroutine s(a)\nreal a\nend",
        );
    }

    #[test]
    fn a_region_goes_with_its_end() {
        let source = "!$omp target\na = 1\n!$omp end target\nb = 2\nend";
        offers(remove_statement, source, "b = 2\nend");
        offers(unwrap, source, "a = 1\nb = 2\nend");
    }

    #[test]
    fn a_module_leaves_its_procedures() {
        offers(
            unwrap,
            "module m\ncontains\nsubroutine s\nend\nend\nprogram p\nuse m\nend",
            "subroutine s\nend\nprogram p\nend",
        );
    }
}
