//! Makes one computation on built-in types the only code of the unit.
//!
//! The operands that a library supplies become parameters of the types that the compiler has
//! reported. So `a.count() / b.count()` can be tested with no class at all, in one step.

use super::facts::{Facts, without_reference};
use super::root_function::{offloads_with_openmp, running_like};
use super::sites::SiteKind;
use crate::lang::cpp::{Form, Role, Statement, expressions, keywords};
use crate::lang::{Edit, Span, Token, spell, tokens};
use crate::pass::{View, without_roots};

/// How many computations are tried. Each is a long shot.
const MAX_COMPUTATIONS: usize = 12;

/// An expression or a variable whose type is built in.
struct Operand<'a> {
    span: Span,
    printed_type: &'a [Token],
}

/// The edits that each replace every root by a function with one computation.
pub fn isolate_computations(view: &View, facts: &Facts) -> Vec<Edit> {
    let mut operands = Vec::new();
    for (span, site) in facts.sites_in(view) {
        let printed_type = without_reference(&site.value);
        let is_built_in =
            printed_type.iter().all(|token| keywords::is_type(&token.text) || token.text == "*");
        if matches!(site.kind, SiteKind::Expression | SiteKind::Variable) && is_built_in {
            operands.push(Operand { span, printed_type });
        }
    }
    if operands.is_empty() {
        return Vec::new();
    }
    // Of the operands that start at one token, the longest comes first.
    operands.sort_by_key(|operand| (operand.span.start, std::cmp::Reverse(operand.span.end)));

    let is_openmp = offloads_with_openmp(view);
    let computations = view.statements.iter().rev().filter_map(|statement| computation_in(view, statement));
    let edits = computations.filter_map(|computation| isolate(view, computation, &operands, is_openmp));
    edits.take(MAX_COMPUTATIONS).collect()
}

/// The value that a statement returns or initialises a variable with, if an operator computes it.
fn computation_in(view: &View, statement: &Statement) -> Option<Span> {
    let start = match statement.role {
        Role::Return => statement.span.start + 1,
        Role::Declares(name) if view.at(name + 1) == "=" => name + 2,
        Role::Expression => view.find(statement.span.clone(), "=")? + 1,
        _ => return None,
    };
    let value = start..statement.span.end - 1;
    expressions::operands(view, value.clone())?;
    Some(value)
}

/// Returns `None` if the computation names something that the new function would not have.
fn isolate(view: &View, computation: Span, operands: &[Operand], is_openmp: bool) -> Option<Edit> {
    let mut parameters = Vec::new();
    let mut value = Vec::new();
    let mut at = computation.start;
    while at < computation.end {
        let starting_here = operands[operands.partition_point(|operand| operand.span.start < at)..].iter();
        let mut starting_here = starting_here.take_while(|operand| operand.span.start == at);
        if let Some(operand) = starting_here.find(|operand| operand.span != computation) {
            let name = format!("p{}", parameters.len());
            parameters.push(format!("{} {name}", spell(operand.printed_type)));
            value.push(Token { spaced: view.tokens[at].spaced, ..tokens(&name)[0] });
            at = operand.span.end;
        } else if view.is_name(at) || view.at(at) == "this" {
            return None;
        } else {
            value.push(view.tokens[at]);
            at += 1;
        }
    }
    let owner = view.owner(computation.start).filter(|owner| owner.form == Form::Function)?;
    let name = view.unused_name("compute");
    let function = format!("auto {name}({}) {{ return {}; }}", parameters.join(", "), spell(&value));

    let mut edit = without_roots(view);
    edit.insert(view.len(), tokens(&running_like(view, owner, is_openmp, &function)));
    Some(edit)
}

#[cfg(test)]
mod tests {
    use ustr::UstrSet;

    use super::*;
    use crate::lang::apply;
    use crate::search::testing::parse;

    #[test]
    fn a_computation_takes_its_operands_as_parameters() {
        let unit =
            parse("__device__ int f(A a, long n) { int m = a.size() + g; return a.count() / (n + 1); }");
        let facts =
            Facts::told(&unit, &[("a.size()", "int"), ("a.count()", "const __int128 &"), ("n", "long")]);
        let reserved = UstrSet::default();

        let edits = isolate_computations(&View::new(&unit, &reserved, usize::MAX), &facts);

        let results: Vec<String> =
            edits.iter().map(|edit| spell(&apply(&unit.tokens, [edit]).tokens)).collect();
        assert_eq!(results, ["__device__ auto compute(__int128 p0, long p1) { return p0 / (p1 + 1); }"]);
    }
}
