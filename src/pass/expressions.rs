//! Replaces an expression by a constant or by a part of itself.

use super::edits::keeping;
use super::expression_sites::{parts, replaceable_values, sites};
use super::signature::Parameter;
use super::view::View;
use crate::lang::cpp::expressions;
use crate::lang::{Edit, Span, tokens};

/// How many parts of one expression are tried in its place.
const MAX_PARTS: usize = 4;
/// A value of at most this many tokens, such as `p[1]`, is as plain as what a pointer points to.
const SHORT_VALUE: usize = 4;

/// Replaces a value by `0`, or by `{}`, which also suits a class.
pub fn to_default(view: &View, edits: &mut Vec<Edit>) {
    for span in replaceable_values(view) {
        if span.len() == 1 && view.at(span.start) == "0" {
            continue;
        }
        if view.at(span.start) != "{" {
            edits.push(Edit::replacing(span.clone(), tokens("0")));
        }
        // Braces can be a whole initialiser, argument or result, but not an operand.
        let allows_braces = matches!(view.before(span.start), "return" | "=" | "(" | ",")
            && matches!(view.at(span.end), ";" | ")" | ",");
        if allows_braces && span.len() > 2 {
            edits.push(Edit::replacing(span, tokens("{}")));
        }
    }
}

/// Replaces a value by `1`, for the places where zero is invalid or lets the optimiser drop the code.
pub fn to_one(view: &View, edits: &mut Vec<Edit>) {
    for span in replaceable_values(view) {
        let is_already_plain = span.len() <= 2 && matches!(view.at(span.start), "0" | "1" | "{");
        if !is_already_plain {
            edits.push(Edit::replacing(span, tokens("1")));
        }
    }
}

/// Replaces a computed value by what the first pointer among the parameters points to. That is for a failure which
/// needs a value that the optimiser knows nothing about, and which neither a constant nor an operand gives.
pub fn to_pointee(view: &View, edits: &mut Vec<Edit>) {
    for span in replaceable_values(view).filter(|span| span.len() > SHORT_VALUE) {
        let Some(function) = view.owner(span.start) else { continue };
        let parameters = Parameter::list_if_any(view, function.parameters);
        let mut names = parameters.iter().filter_map(|parameter| parameter.name);
        if let Some(pointer) = names.find(|&name| view.before(name) == "*") {
            edits.push(Edit::replacing(span, [tokens("*"), view.copy_token(pointer)].concat()));
        }
    }
}

/// Replaces an expression by one of its operands or arguments, or shortens a chain of accesses.
pub fn to_operand(view: &View, edits: &mut Vec<Edit>) {
    for site in sites(view) {
        let span = site.span;
        for part in parts(view, span.clone()).into_iter().take(MAX_PARTS) {
            edits.push(keeping(span.clone(), part));
        }
        // `decltype(a){}` is some value of the type of `a`, and so is `a`.
        let type_end = view.skip(span.start + 1);
        if view.at(span.start) == "decltype" && view.opens(type_end, "{") && view.skip(type_end) == span.end {
            edits.push(keeping(span.clone(), view.inside(span.start + 1)));
        }
        if view.is_name(span.start) && expressions::is_atom(view, span.clone()) {
            shorten_chain(view, span, edits);
        }
    }
}

/// Removes the parentheses around a whole subscript, bound, initialiser or result.
pub fn remove_parentheses(view: &View, edits: &mut Vec<Edit>) {
    for open in view.openers("(") {
        let surroundings = (view.before(open), view.at(view.skip(open)));
        if !matches!(surroundings, ("[", "]") | ("=" | "return", ";")) {
            continue;
        }
        let inside = view.inside(open);
        // A list, a fold and a block need their parentheses, and those in `operator=(…);` hold parameters.
        let needs_them = [",", "...", "{"].iter().any(|word| view.find(inside.clone(), word).is_some())
            || view.before(open - 1) == "operator";
        if !needs_them {
            edits.push(keeping(view.group(open), inside));
        }
    }
}

/// Turns `a.b(c)[d]` into `a.b(c)`, `*a.b(c)` or `b(c)[d]`.
fn shorten_chain(view: &View, chain: Span, edits: &mut Vec<Edit>) {
    let last = view.skip_back(chain.end);
    let last_step = if matches!(view.before(last), "." | "->") { last - 1 } else { last };
    if last_step > chain.start && matches!(view.at(last_step), "(" | "[" | "." | "->") {
        edits.push(Edit::removing(last_step..chain.end));
    }
    if view.at(last_step) == "[" {
        let mut edit = Edit::removing(last_step..chain.end);
        edit.insert(chain.start, tokens("*"));
        edits.push(edit);
    }
    if let Some(first_dot) = view.top_level(chain.clone()).find(|&at| matches!(view.at(at), "." | "->")) {
        edits.push(Edit::removing(chain.start..first_dot + 1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_computed_value_becomes_what_a_parameter_points_to() {
        let function = |value: &str| format!("void f(long n, __int128 *out) {{ *out = {value} / n; }}");
        offers(to_pointee, &function("(n & (__int128)-4)"), &function("*out"));
        check(to_pointee, "int f(int n) { return (n & 4) / n; }", &[]);
    }

    #[test]
    fn a_value_becomes_a_default_but_a_target_does_not() {
        check(
            to_default,
            "void f() { a = g(b); }",
            &["void f() { a = 0; }", "void f() { a = {}; }", "void f() { a = g(0); }"],
        );
    }

    #[test]
    fn reaches_into_launches_and_conditions() {
        offers(to_one, "void f() { k<<<n + 1, 32>>>(); }", "void f() { k<<<1, 32>>>(); }");
        offers(to_one, "void f() { for (int i = n; i;) ; }", "void f() { for (int i = 1; i;) ; }");
    }

    #[test]
    fn keeps_an_operand_or_an_argument() {
        offers(to_operand, "int x = a * b + c;", "int x = a * b;");
        offers(to_operand, "int x = static_cast<int>(a);", "int x = a;");
        offers(to_operand, "int x = a[i];", "int x = *a;");
    }

    #[test]
    fn only_needless_parentheses_go() {
        check(remove_parentheses, "int a[(n + 4)], b = (n + 1) * 2;", &["int a[n + 4], b = (n + 1) * 2;"]);
        check(remove_parentheses, "int x = (a, b); int y = (n + ...); S &operator=(S);", &[]);
    }

    #[test]
    fn a_value_of_the_type_of_a_variable_becomes_that_variable() {
        offers(to_operand, "void f() { auto b = decltype(a){}; }", "void f() { auto b = a; }");
    }
}
