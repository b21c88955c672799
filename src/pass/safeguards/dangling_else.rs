//! Keeps the braces that say to which `if` an `else` belongs.
//!
//! In `if (a) { if (b) f(); } else g();` they decide the meaning. Without them a reader is misled, and compilers warn.

use super::watched::{Watch, Watched};
use crate::lang::Edit;
use crate::lang::cpp::Statement;
use crate::pass::view::View;

/// Each opening brace that stands between two `if`s, of which one has an `else`.
pub struct DanglingElse {
    braces: Watched<NestedIfs>,
}

/// The positions of the two keywords.
struct NestedIfs {
    outer: usize,
    inner: usize,
}

impl DanglingElse {
    pub fn new(view: &View) -> Self {
        let has_else = |statement: &Statement| statement.branches.len() == 2;
        let mut watches = Vec::new();
        for outer in view.statements.iter().filter(|statement| view.at(statement.span.start) == "if") {
            let Some(block) = outer.branches.first().filter(|branch| view.opens(branch.start, "{")) else {
                continue;
            };
            let Some(inner) = view.statements_in(view.inside(block.start)).first() else { continue };
            if view.at(inner.span.start) == "if" && (has_else(outer) || has_else(inner)) {
                let reason = NestedIfs { outer: outer.span.start, inner: inner.span.start };
                watches.push(Watch { at: block.start, reason });
            }
        }
        Self { braces: Watched::new(watches) }
    }

    /// Such a brace may go only together with one of its `if`s.
    pub fn allows(&self, edit: &Edit) -> bool {
        self.braces
            .touched_by(edit)
            .all(|(_, watch)| edit.covers(watch.reason.outer) || edit.covers(watch.reason.inner))
    }
}

#[cfg(test)]
mod tests {
    use crate::pass::testing::{never_offers, offers_guarded};

    #[test]
    fn two_ifs_with_an_else_keep_the_braces_between_them() {
        let is_dangling = |result: &str| result.contains("if ( a ) if ( b )") && result.contains("else");
        never_offers("void k() { if (a) { if (b) f(); } else g(); }", is_dangling);
        never_offers("void k() { if (a) { if (b) f(); else g(); } }", is_dangling);
    }

    #[test]
    fn the_braces_go_if_there_is_no_else_or_with_an_if() {
        offers_guarded(
            "unwrap-statement",
            "void k() { if (a) { if (b) f(); } }",
            "void k() { if (a) if (b) f(); }",
        );
        offers_guarded(
            "remove-statement",
            "void k() { if (a) { if (b) f(); } else g(); h(); }",
            "void k() { h(); }",
        );
    }
}
