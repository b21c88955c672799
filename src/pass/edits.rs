//! Shapes of edit that several passes make.

use ustr::Ustr;

use super::view::View;
use crate::lang::cpp::{Declaration, Statement};
use crate::lang::{Edit, Span, Token, tokens};

/// A long list is cut into runs of at least this many items.
const SHORTEST_RUN: usize = 8;

/// Removes what `outer` holds around `inner`.
pub fn keeping(outer: Span, inner: Span) -> Edit {
    let mut edit = Edit::removing(outer.start..inner.start);
    edit.remove(inner.end..outer.end);
    edit
}

/// One edit that removes all of these spans.
pub fn removing_all(spans: impl IntoIterator<Item = Span>) -> Edit {
    let mut edit = Edit::default();
    for span in spans {
        edit.remove(span);
    }
    edit
}

/// One edit that removes every declaration of a name outside the prelude.
pub fn removing_declarations_of(view: &View, name: Ustr) -> Edit {
    removing_all(view.editable(name).map(|declaration| declaration.span.clone()))
}

/// Puts `value` in the place of the token at each of these positions.
pub fn replace_each(positions: impl IntoIterator<Item = usize>, value: &[Token], edit: &mut Edit) {
    for at in positions {
        edit.replace(at..at + 1, value.to_vec());
    }
}

/// Removes a statement. Where the grammar needs one, as after `if (…)`, an empty statement stays.
pub fn remove_statement(statement: &Statement, edit: &mut Edit) {
    if statement.in_block {
        edit.remove(statement.span.clone());
    } else {
        edit.replace(statement.span.clone(), tokens(";"));
    }
}

/// Proposes to remove each half, quarter and eighth of a long list. While the list is long, queries are
/// slow, and one such edit saves many of them.
pub fn remove_runs(items: &[Span], edits: &mut Vec<Edit>) {
    for parts in [2, 4, 8] {
        if items.len() < SHORTEST_RUN * parts {
            return;
        }
        for run in items.chunks(items.len().div_ceil(parts)) {
            edits.push(removing_all(run.iter().cloned()));
        }
    }
}

/// The base class or member initialiser at a position, with the comma or colon that must go if it goes.
pub fn base_or_initialiser(view: &View, declaration: &Declaration, at: usize) -> Option<Span> {
    let colon = declaration.colon?;
    let list = colon + 1..declaration.body?;
    let item = view.item_at(list.clone(), at).filter(|item| item.contains(&at))?;
    Some(if item == list { colon..list.end } else { view.with_comma(item) })
}
