//! Why each declaration of a unit is there, and how much text would go with each token.
//!
//! There are two kinds of root. An *anchor*, such as a kernel, is compiled even if nothing uses it. An
//! *orphan* is a declaration that nothing is seen to need, but that is still there: either the compiler
//! needs it for a reason that we do not see, or nobody has tried to remove it yet. Every other declaration
//! is needed by a root.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::marker::Marker;
use super::weights::Graph;
use super::{Declaration, DeclarationId, Form, Names, OffloadModel, Parsed};
use crate::lang::{Span, TokenId, Zone};

/// The roots of a unit, and the weights of its tokens.
pub struct Reach {
    /// The orphans, each by its `Declaration::mark`. A sweep leaves them alone.
    pub orphans: FxHashSet<TokenId>,
    /// The declarations, those nearest to a root first.
    pub order: Vec<DeclarationId>,
    /// Entry `n` is the weight of the first `n` tokens.
    running_totals: Vec<f64>,
}

impl Reach {
    pub fn new(source: &Parsed, names: &Names) -> Self {
        let declarations = &source.outline.declarations;
        let mut marker = Marker::new(source, names);
        marker.mark((0..declarations.len()).filter(|&id| is_anchor(source, &declarations[id])));

        // Going backwards by their ends, we meet a user before what it uses, and a class before its
        // members. So only the declarations that no other orphan needs become orphans.
        let mut last_first: Vec<DeclarationId> = (0..declarations.len()).collect();
        last_first.sort_by_key(|&id| Reverse(declarations[id].span.end));
        let mut orphans = FxHashSet::default();
        for id in last_first {
            if !marker.live[id] && !changes_no_code(source, &declarations[id]) {
                orphans.insert(declarations[id].mark(source));
                marker.mark([id]);
            }
        }

        let graph = Graph::new(source, names, &marker);
        Self { orphans, order: graph.nearest_first(), running_totals: graph.running_totals() }
    }

    /// An estimate of how many tokens go if a span is removed: its own, and those that only it keeps alive.
    pub fn weight(&self, span: Span) -> f64 {
        self.running_totals[span.end] - self.running_totals[span.start]
    }

    pub fn is_orphan(&self, source: &Parsed, declaration: &Declaration) -> bool {
        self.orphans.contains(&declaration.mark(source))
    }

    pub fn is_root(&self, source: &Parsed, declaration: &Declaration) -> bool {
        is_anchor(source, declaration) || self.is_orphan(source, declaration)
    }
}

/// Whether a declaration stays when its last use goes, because it may trigger the failure by itself.
fn is_anchor(source: &Parsed, declaration: &Declaration) -> bool {
    if !is_emitted(source, declaration) {
        return launches_sycl_kernel(source, declaration);
    }
    match declaration.form {
        Form::Function if declaration.is_kernel(source) => true,
        // A library's functions and variables, and those of the device, only serve the code that uses them.
        Form::Function | Form::Variable => {
            source.zone_of(declaration) == Zone::Own && !declaration.runs_on_device(source)
        }
        _ => true,
    }
}

/// Whether this is a function of the user's with a SYCL kernel in it. Unless it is a template, that kernel is
/// compiled even if the function is never called.
fn launches_sycl_kernel(source: &Parsed, declaration: &Declaration) -> bool {
    if declaration.form != Form::Function || source.zone_of(declaration) != Zone::Own {
        return false;
    }
    let class = source.enclosing_class(declaration).map(|id| source.declaration(id));
    let is_template = has_template_parameters(source, declaration)
        || class.is_some_and(|class| has_template_parameters(source, class));
    !is_template
        && OffloadModel::Sycl.has_region_in(source, declaration.span.clone())
        && OffloadModel::of(source) == OffloadModel::Sycl
}

/// Whether the compiler makes code or data for a declaration even if nothing uses it.
pub fn is_emitted(source: &Parsed, declaration: &Declaration) -> bool {
    const FUNCTION_ON_DEMAND: [&str; 6] =
        ["inline", "__inline", "__inline__", "__forceinline__", "static", "constexpr"];
    const VARIABLE_ON_DEMAND: [&str; 6] = ["extern", "const", "constexpr", "static", "inline", "concept"];
    if source.zone_of(declaration) == Zone::Prelude
        || source.enclosing_class(declaration).is_some()
        || has_template_parameters(source, declaration)
    {
        return false;
    }
    match declaration.form {
        Form::Instantiation => source.at(declaration.head) != "extern",
        Form::Function => {
            declaration.body.is_some()
                && (declaration.is_kernel(source) || !declaration.says_any(source, &FUNCTION_ON_DEMAND))
        }
        Form::Variable => !declaration.says_any(source, &VARIABLE_ON_DEMAND),
        Form::Directive => !changes_no_code(source, declaration),
        _ => false,
    }
}

/// A full specialisation has none: both its first and its last header are `template <>`.
fn has_template_parameters(source: &Parsed, declaration: &Declaration) -> bool {
    let Some(last_header) = declaration.template else { return false };
    let first_header_is_empty = source.at(declaration.span.start + 2) == ">";
    !first_header_is_empty || !source.inside(last_header).is_empty()
}

/// Whether it is only a scope, a stray `;`, or a pragma about warnings or visibility.
fn changes_no_code(source: &Parsed, declaration: &Declaration) -> bool {
    const HARMLESS_PRAGMAS: [&str; 4] = ["diag", "GCC visibility", "system_header", "pragma once"];
    let first = source.at(declaration.span.start);
    match declaration.form {
        Form::Directive => HARMLESS_PRAGMAS.iter().any(|pragma| first.contains(pragma)),
        _ => declaration.is_scope() || first == ";",
    }
}

#[cfg(test)]
mod tests {
    use crate::lang::{Language, Unit, tokens};

    #[test]
    fn a_function_that_launches_a_sycl_kernel_is_a_root_although_it_is_static() {
        let is_root = |header: &str| {
            let source =
                format!("{header}\nstatic void f(Q q) {{ q.single_task(k); }} int main() {{ f(q); }}");
            let unit = Unit::new(tokens(&source), Language::Cpp);
            unit.reach().is_root(&unit, &unit.outline.declarations[1])
        };
        assert!(is_root("#include <sycl/sycl.hpp>"));
        assert!(!is_root("#include <other.h>"));
    }

    #[test]
    fn a_use_weighs_what_it_keeps_alive() {
        let source = "struct Big { int a, b, c; }; __global__ void k() { Big b; int i; }";
        let unit = Unit::new(tokens(source), Language::Cpp);
        let weights: Vec<f64> =
            unit.statements().iter().map(|statement| unit.reach().weight(statement.span.clone())).collect();
        assert_eq!(weights, [15.0, 3.0]);
    }
}
