//! Replaces expressions by constants of their type, and computes constant expressions.

use super::declared_types::{declared_type, is_scalar};
use super::edits::keeping;
use super::evident_types::likely_type;
use super::expression_sites::{asm_constraint, replaceable_values, values};
use super::integers::Integer;
use super::signature::Parameter;
use super::snippets::parenthesised;
use super::view::View;
use crate::lang::cpp::{expressions, keywords};
use crate::lang::{Edit, Kind, Span, Token, tokens};

/// How many parameters of a function are searched for one of the right type.
const MAX_PARAMETERS: usize = 32;

/// Replaces an expression of literals by its value, and `?:` with a known condition by the chosen branch.
pub fn fold(view: &View, edits: &mut Vec<Edit>) {
    // An expression comes right before its parts, which need no edit once it has one.
    let mut folded = 0..0;
    for span in values(view) {
        if span.len() == 1 || (folded.start <= span.start && span.end <= folded.end) {
            continue;
        }
        if let Some(value) = Integer::evaluate(view, span.clone()) {
            let literal = value.literal();
            if literal.len() < span.len() {
                edits.push(Edit::replacing(span.clone(), literal));
            }
            folded = span;
        } else if let Some([condition, if_true, if_false]) =
            expressions::operands(view, span.clone()).as_deref()
            && let Some(condition) = Integer::evaluate(view, condition.clone())
        {
            let chosen = if condition.is_zero() { if_false } else { if_true };
            edits.push(keeping(span, chosen.clone()));
        }
    }
}

/// Replaces an expression by another of the same type: a zero, or a parameter of the function. A plain `0`
/// would pick another overload, make the arithmetic narrower, or not suit the constraint of an `asm` operand.
pub fn to_typed_value(view: &View, edits: &mut Vec<Edit>) {
    for span in replaceable_values(view) {
        if span.len() == 1 && view.kind(span.start) == Some(Kind::Number) {
            continue;
        }
        let value_type = likely_type(view, span.clone());
        let zero = match asm_constraint(view, &span) {
            Some(constraint) => zero_for_constraint(constraint),
            None if has_fixed_target(view, &span) => None,
            None => value_type.clone().and_then(|value_type| zero_of(view, value_type)),
        };
        if let Some(zero) = zero.filter(|zero| zero.len() <= span.len()) {
            edits.push(Edit::replacing(span.clone(), zero));
        }
        if span.len() > 1
            && let Some(parameter) =
                value_type.and_then(|value_type| parameter_of_type(view, &span, value_type))
        {
            edits.push(Edit::replacing(span, view.copy_token(parameter)));
        }
    }
}

/// Whether the value is converted at once, as when it is assigned or returned. Its own type is then lost.
fn has_fixed_target(view: &View, span: &Span) -> bool {
    match view.before(span.start) {
        "=" | "return" => view.at(span.end) == ";",
        "[" => view.at(span.end) == "]",
        _ => false,
    }
}

fn zero_for_constraint(constraint: &str) -> Option<Vec<Token>> {
    match constraint {
        "l" => Some(tokens("0L")),
        "f" => Some(tokens("0.f")),
        "d" => Some(tokens("0.")),
        "h" => Some(tokens("(short)0")),
        _ => None,
    }
}

/// The shortest zero of a type. There is none for the types that a plain `0` suits, and none for a pointer,
/// which might be read through.
fn zero_of(view: &View, value_type: Span) -> Option<Vec<Token>> {
    let words: Vec<&str> = value_type.clone().map(|at| view.at(at)).collect();
    let literal = match words[..] {
        [] | [.., "*" | "&" | "&&"] | ["int" | "bool" | "char" | "void" | "auto"] => return None,
        ["float"] => "0.f",
        ["double"] => "0.",
        ["unsigned"] | ["unsigned", "int"] | [.., "uint32_t"] => "0u",
        ["long"] | [.., "int64_t"] => "0L",
        ["long", "long"] => "0LL",
        ["unsigned", "long"] | [.., "uint64_t" | "size_t"] => "0uL",
        ["unsigned", "long", "long"] => "0uLL",
        [.., last] if keywords::is_type(last) => {
            return Some([parenthesised(view.copy(value_type)), tokens("0")].concat());
        }
        _ => return Some([view.copy(value_type), tokens("{}")].concat()),
    };
    Some(tokens(literal))
}

/// The first number or pointer of this type among the parameters of the function around `place`.
fn parameter_of_type(view: &View, place: &Span, value_type: Span) -> Option<usize> {
    let function = view.owner(place.start)?;
    if !is_scalar(view, value_type.clone()) || place.start < function.body? {
        return None;
    }
    let parameters = Parameter::list(view, function.parameters?);
    let mut names = parameters.iter().take(MAX_PARAMETERS).filter_map(|parameter| parameter.name);
    names.find(|&name| declared_type(view, name).is_some_and(|own| view.same_text(own, value_type.clone())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn folds_the_largest_constant_part() {
        check(fold, "char a[(96 + 2 * 2) * sizeof(double)];", &["char a[800uL];"]);
        check(fold, "int x = n * (1 << 4);", &["int x = n * 16;"]);
        check(fold, "int x = 2 > 1 ? a : b;", &["int x = a;", "int x = true ? a : b;"]);
    }

    #[test]
    fn an_operand_keeps_its_type() {
        let with = |value: &str| format!("void f(const double *p, int i) {{ g({value}); }}");
        offers(to_typed_value, &with("p[i] * i"), &with("0."));
        offers(to_typed_value, &with("(__int128)p[i] / i"), &with("(__int128)0 / i"));
        offers(
            to_typed_value,
            "struct S; S make(int); int x = g(make(1));",
            "struct S; S make(int); int x = g(S{});",
        );
    }

    #[test]
    fn an_asm_input_takes_the_type_of_its_constraint() {
        check(
            to_typed_value,
            r#"void f() { asm("" : "=l"(a) : "l"(b)); }"#,
            &[r#"void f() { asm("" : "=l"(a) : "l"(0L)); }"#],
        );
    }

    #[test]
    fn a_pointer_becomes_a_parameter_and_never_null() {
        check(
            to_typed_value,
            "void f(int n, float *p) { h((float *)g() + n); }",
            &["void f(int n, float *p) { h(p); }", "void f(int n, float *p) { h(p + n); }"],
        );
    }
}
