//! Lists the declarations that are in no class. A source has each of them as a whole or not at all.

use rustc_hash::FxHashMap;

use crate::lang::cpp::Declaration;
use crate::lang::{Span, Unit};

/// A declaration that is in no class.
pub struct Outer<'a> {
    pub declaration: &'a Declaration,
    /// The index, in the same list, of the namespace or linkage block around it.
    pub scope: Option<usize>,
}

pub fn outer_declarations(unit: &Unit) -> Vec<Outer<'_>> {
    let mut outer = Vec::new();
    let mut index_of_scope = FxHashMap::default();
    for (id, declaration) in unit.outline.declarations.iter().enumerate() {
        let scope = declaration.parent.and_then(|parent| index_of_scope.get(&parent).copied());
        if declaration.parent.is_some() && scope.is_none() {
            continue;
        }
        if declaration.is_scope() {
            index_of_scope.insert(id, outer.len());
        }
        outer.push(Outer { declaration, scope });
    }
    outer
}

/// All of a declaration, but of a namespace only the text around its contents.
pub fn spans_of(unit: &Unit, declaration: &Declaration) -> [Span; 2] {
    if declaration.is_scope() { declaration.own_spans(unit) } else { [declaration.span.clone(), 0..0] }
}
