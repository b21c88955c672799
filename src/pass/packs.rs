//! Turns the parameter packs of a template into single parameters.
//!
//! By the end of a reduction, most packs hold one element. Without its `...`, such a template can be inlined
//! or given fixed arguments like any other.

use super::signature::Parameter;
use super::view::View;
use crate::lang::{Edit, Kind, tokens};

/// Removes every `...` of one template, and with it the operator of a fold expression.
pub fn to_single_parameters(view: &View, edits: &mut Vec<Edit>) {
    for declaration in &view.declarations {
        if !Parameter::list_if_any(view, declaration.template).iter().any(|parameter| parameter.is_pack) {
            continue;
        }
        let mut edit = Edit::default();
        for dots in declaration.span.clone().filter(|&at| view.at(at) == "...") {
            remove_expansion(view, dots, &mut edit);
        }
        edits.push(edit);
    }
}

fn remove_expansion(view: &View, dots: usize, edit: &mut Edit) {
    let ends_list = view.at(dots + 1) == ")";
    let starts_list = view.before(dots) == "(";
    if view.before(dots) == "sizeof" {
        edit.replace(dots - 1..view.skip(dots + 1), tokens("1"));
    } else if starts_list && ends_list {
        // `catch (...)` and `f(...)` have no pack.
    } else if is_in_fold(view, dots) {
        // `(a + ...)` loses the operator before the dots. `(... + a)` and `(a + ... + b)` lose the one after them.
        edit.remove(if ends_list { dots - 1..dots + 1 } else { dots..dots + 2 });
    } else if view.before(dots) != "," {
        edit.remove(dots..dots + 1);
    }
}

/// A fold expression has parentheses of its own, unlike the parameters in `f(T &&...)`.
fn is_in_fold(view: &View, dots: usize) -> bool {
    let Some(open) = view.enclosing(dots).filter(|&open| view.at(open) == "(") else { return false };
    let is_list = view.follows_name(open) || matches!(view.before(open), ">" | "]" | ")");
    let follows_operator = view.kind(dots - 1) == Some(Kind::Punctuation) && view.opener(dots - 1).is_none();
    follows_operator && !is_list
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn a_pack_and_its_expansions_become_one_element() {
        check(
            to_single_parameters,
            "template <class... T> int f(T &&...a) { g(h<T>(a)...); return sizeof...(T); }",
            &["template <class T> int f(T &&a) { g(h<T>(a)); return 1; }"],
        );
    }

    #[test]
    fn each_kind_of_fold_keeps_its_operands() {
        check(
            to_single_parameters,
            "template <int... N> void f() { (g(N), ...); x = (... || N); y = (0 + ... + N); }",
            &["template <int N> void f() { (g(N)); x = (N); y = (0 + N); }"],
        );
    }

    #[test]
    fn the_dots_of_c_stay() {
        check(
            to_single_parameters,
            "template <class...> void f(int, ...) { try {} catch (...) {} } void g(int, ...);",
            &["template <class> void f(int, ...) { try {} catch (...) {} } void g(int, ...);"],
        );
    }
}
