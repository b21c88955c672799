//! Removes `goto` statements with their labels, or turns them into `if` statements and loops.

use super::edits::remove_statement;
use super::snippets::as_operand;
use super::view::View;
use crate::lang::cpp::{Role, Statement};
use crate::lang::{Edit, Span, tokens};

/// `goto label;`, alone or as all that an `if` does.
struct Jump<'a> {
    /// The `if`, or else the `goto` itself.
    statement: &'a Statement,
    condition: Option<Span>,
}

/// Removes a label with all the jumps to it. Where it can be, a jump is also tried as structured code that
/// does the same.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for label in view.statements.iter().filter(|statement| is_label(view, statement)) {
        let jumps: Vec<Jump> = jumps_to(view, label).filter_map(|at| Jump::at(view, at)).collect();
        let mut without_jumps = Edit::removing(label.span.clone());
        for jump in &jumps {
            remove_statement(jump.statement, &mut without_jumps);
        }
        edits.push(without_jumps);
        edits.extend(jumps.iter().filter_map(|jump| jump.as_else(view, label, jumps.len())));
        let [jump] = &jumps[..] else { continue };
        let is_in_same_block = view.enclosing(jump.statement.span.start) == view.enclosing(label.span.start);
        if !is_in_same_block || !jump.statement.in_block {
            continue;
        }
        if jump.statement.span.start < label.span.start {
            edits.push(jump.as_if(view, label));
        } else {
            edits.push(jump.as_loop(label));
        }
    }
}

/// Whether a statement is a label that a `goto` jumps to, so that it cannot go alone.
pub fn is_jump_target(view: &View, statement: &Statement) -> bool {
    is_label(view, statement) && jumps_to(view, statement).next().is_some()
}

pub fn is_label(view: &View, statement: &Statement) -> bool {
    let start = statement.span.start;
    statement.role == Role::Other && view.is_name(start) && view.at(start + 1) == ":"
}

/// The positions of the label's name after each `goto`.
fn jumps_to<'a>(view: &'a View, label: &Statement) -> impl Iterator<Item = usize> + 'a {
    let name = label.span.start;
    let function = view.owner(name).map_or(0..0, |owner| owner.span.clone());
    view.occurrences_in(view.text(name), function).iter().copied().filter(|&at| view.before(at) == "goto")
}

impl<'a> Jump<'a> {
    fn at(view: &'a View, label_name: usize) -> Option<Self> {
        let goto = view.statement_at(label_name)?;
        let parent_of = |statement: &Statement| statement.parent.map(|index| &view.statements()[index]);
        let mut branch = goto;
        if let Some(block) = parent_of(goto)
            && block.role == Role::Block
            && block.span.len() == goto.span.len() + 2
        {
            branch = block;
        }
        if let Some(choice) = parent_of(branch)
            && view.at(choice.span.start) == "if"
            && choice.branches.len() == 1
            && let Some(open) = choice.condition
        {
            return Some(Self { statement: choice, condition: Some(view.inside(open)) });
        }
        Some(Self { statement: goto, condition: None })
    }

    /// Turns `if (c) goto end; … end:` into `if (!c) { … }`. Without a condition, what lies between goes.
    fn as_if(&self, view: &View, label: &Statement) -> Edit {
        let jump = self.statement.span.clone();
        let Some(condition) = self.condition.clone() else {
            return Edit::removing(jump.start..label.span.end);
        };
        let mut edit = Edit::replacing(label.span.clone(), tokens("}"));
        edit.replace(jump, [tokens("if (!"), as_operand(view, condition), tokens(") {")].concat());
        edit
    }

    /// Turns `if (c) { …; goto end; } … end:` into `if (c) { … } else { … }`. The label stays if it has more
    /// jumps than this one.
    fn as_else(&self, view: &View, label: &Statement, jump_count: usize) -> Option<Edit> {
        let jump = self.statement.span.clone();
        let block = &view.statements()[self.statement.parent?];
        let choice = &view.statements()[block.parent?];
        let ends_branch =
            self.condition.is_none() && block.role == Role::Block && block.span.end == jump.end + 1;
        let is_plain_if = view.at(choice.span.start) == "if" && choice.branches.len() == 1 && choice.in_block;
        let label_follows = choice.span.end <= label.span.start
            && view.enclosing(choice.span.start) == view.enclosing(label.span.start);
        if !ends_branch || !is_plain_if || !label_follows {
            return None;
        }
        let mut edit = Edit::replacing(jump.start..block.span.end, tokens("} else {"));
        if jump_count == 1 {
            edit.replace(label.span.clone(), tokens("}"));
        } else {
            edit.insert(label.span.start, tokens("}"));
        }
        Some(edit)
    }

    /// Turns `again: … if (c) goto again;` into `do { … } while (c);`.
    fn as_loop(&self, label: &Statement) -> Edit {
        let jump = self.statement.span.clone();
        let Some(condition) = self.condition.clone() else {
            let mut edit = Edit::replacing(label.span.clone(), tokens("for (;;) {"));
            edit.replace(jump, tokens("}"));
            return edit;
        };
        let mut edit = Edit::replacing(jump.start..condition.start, tokens("} while ("));
        edit.replace(condition.end..jump.end, tokens(");"));
        edit.replace(label.span.clone(), tokens("do {"));
        edit
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn a_jump_forwards_becomes_an_if() {
        check(
            remove,
            "void f() { if (a == b) goto end; g(); end: h(); }",
            &["void f() { g(); h(); }", "void f() { if (!(a == b)) { g(); } h(); }"],
        );
        check(
            remove,
            "void f() { goto end; g(); end: h(); }",
            &["void f() { g(); h(); }", "void f() { h(); }"],
        );
    }

    #[test]
    fn a_jump_backwards_becomes_a_loop() {
        check(
            remove,
            "void f() { again: g(); if (a) { goto again; } }",
            &["void f() { g(); }", "void f() { do { g(); } while (a); }"],
        );
    }

    #[test]
    fn a_label_goes_with_all_its_jumps_in_its_own_function() {
        check(
            remove,
            "void f() { if (a) goto x; else g(); while (b) { goto x; } x:; } void h() { goto x; }",
            &["void f() { if (a); else g(); while (b) {} ; } void h() { goto x; }"],
        );
    }

    #[test]
    fn a_jump_at_the_end_of_a_branch_becomes_an_else() {
        check(
            remove,
            "void f() { if (a) { g(); goto end; } h(); end: i(); }",
            &["void f() { if (a) { g(); } h(); i(); }", "void f() { if (a) { g(); } else { h(); } i(); }"],
        );
    }
}
