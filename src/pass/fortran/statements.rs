//! Removes Fortran statements and constructs, or only the lines around their contents.

use crate::lang::fortran::{Node, Outline, Role};
use crate::lang::{Edit, Span};
use crate::pass::edits::{keeping, remove_runs, removing_all};
use crate::pass::view::View;

/// Removes all that a procedure executes. Its declarations stay, so that its callers still compile.
pub fn remove_body(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for procedure in outline.nodes.iter().filter(|node| node.role == Role::Procedure) {
        edits.push(removing_all(executed_children(view, &outline, procedure)));
    }
}

/// Removes one statement or construct, or a run of them.
pub fn remove_statement(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for node in &outline.nodes {
        // Other passes remove what defines a name, once that name is no longer used.
        let defines_name = node.role == Role::Declaration || (node.is_block() && node.name.is_some());
        if !defines_name {
            edits.push(Edit::removing(node.span.clone()));
        }
        remove_runs(&executed_children(view, &outline, node), edits);
    }
}

/// Keeps the contents of a construct, a module or a one-line `if`, and removes what is around them.
pub fn unwrap(view: &View, edits: &mut Vec<Edit>) {
    let outline = Outline::new(view);
    for node in &outline.nodes {
        match node.role {
            Role::Construct => edits.push(removing_frame(&outline, node)),
            Role::Module => edits.push(dissolving_module(view, &outline, node)),
            Role::Procedure => {
                // A procedure of a module, or an internal one, is tried alone in the file.
                if node.parent.is_some() {
                    edits.push(keeping(0..view.len(), node.span.clone()));
                }
                // `end subroutine s` becomes `end`.
                let after_end = (node.tail.start + 1).min(node.tail.end);
                edits.push(Edit::removing(after_end..node.tail.end));
            }
            Role::Action => {
                let condition = node.start + 1;
                if matches!(view.at(node.start), "if" | "where" | "forall") && view.opens(condition, "(") {
                    edits.push(Edit::removing(node.start..view.skip(condition).min(node.head.end)));
                }
            }
            _ => {}
        }
    }
}

/// Removes the first and last lines of a block, and the lines that divide it, such as `else` and `contains`.
fn removing_frame(outline: &Outline, node: &Node) -> Edit {
    let mut edit = Edit::removing(node.head.clone());
    edit.remove(node.tail.clone());
    for divider in outline.children(node).filter(|child| child.role == Role::Divider) {
        edit.remove(divider.span.clone());
    }
    edit
}

/// Keeps only the procedures of a module. They become external ones, which nobody has to `use`.
fn dissolving_module(view: &View, outline: &Outline, module: &Node) -> Edit {
    let mut edit = removing_frame(outline, module);
    for child in outline.children(module).filter(|child| child.role != Role::Procedure) {
        edit.remove(child.span.clone());
    }
    let Some(name) = module.name else { return edit };
    for user in view.occurrences(view.text(name)).iter().filter_map(|&at| outline.at(at)) {
        if user.role == Role::List {
            edit.remove(user.span.clone());
        }
    }
    edit
}

/// The statements directly in a node that are executed, with the directives among them.
fn executed_children(view: &View, outline: &Outline, node: &Node) -> Vec<Span> {
    let is_executed = |child: &&Node| match child.role {
        Role::Action | Role::Construct => true,
        Role::Directive => {
            let is_declarative = matches!(view.at(child.start + 1), "declare" | "routine" | "threadprivate");
            !is_declarative && node.role != Role::Module
        }
        _ => false,
    };
    outline.children(node).filter(is_executed).map(|child| child.span.clone()).collect()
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
