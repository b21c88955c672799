//! Removes lines, short runs of tokens and pairs of brackets. This catches what no other pass understands.

use super::edits::keeping;
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, keywords};
use crate::lang::{Edit, Kind, Span};

/// The longest run to remove. A pair of brackets with its contents counts as one.
const MAX_RUN: usize = 3;

/// Operators that need an operand on both sides.
const INFIX: [&str; 22] = [
    "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", "==", "!=", "<=", ">=", "<<", "||", "|", "^",
    "/", "%", "?", ".",
];
/// Keywords that are followed by parentheses and a statement.
const CONTROL: [&str; 4] = ["if", "for", "while", "switch"];

/// Most such removals cannot compile, and each would cost a query. So those that plainly break the grammar,
/// or remove a declaration that is in use, are left out.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for &start in &view.positions {
        for last in view.top_level(start..view.len()).take(MAX_RUN) {
            if must_stay(view, last) {
                break;
            }
            let run = start..view.skip(last);
            if may_follow(view, start.wrapping_sub(1), run.end) && !breaks_structure(view, &run) {
                edits.push(Edit::removing(run));
            }
        }
        if view.closer(start).is_some() && may_lose_brackets(view, start) {
            edits.push(keeping(view.group(start), view.inside(start)));
        }
    }
}

/// Removes a whole line. A macro that stands for a brace can hide from every other pass where a declaration ends.
pub fn remove_line(view: &View, edits: &mut Vec<Edit>) {
    for tokens in view.positions.chunk_by(|_, &next| !view.tokens[next].starts_line) {
        let line = tokens[0]..tokens[tokens.len() - 1] + 1;
        let mut partners = line.clone().filter_map(|at| view.closer(at).or(view.opener(at)));
        let is_balanced = partners.all(|partner| line.contains(&partner));
        let has_asm = line.clone().any(|at| is_text_of_asm(view, at));
        if is_balanced && !has_asm && !breaks_structure(view, &line) {
            edits.push(Edit::removing(line));
        }
    }
}

/// Whether the token at `right` could stand directly after the one at `left`.
fn may_follow(view: &View, left: usize, right: usize) -> bool {
    let first = view.at(left);
    let second = view.at(right);
    // These are no expressions: `operator=(…)`, `[=]`, `[=, &a]`, and a parameter `T * = 0` without a name.
    let is_capture = (first == "[" && second == "=") || (first == "=" && view.before(left) == "[");
    let is_unnamed_pointer = first == "*" && keywords::is_type(view.before(left));
    if first == "operator" || view.before(left) == "operator" || is_capture || is_unnamed_pointer {
        return true;
    }
    let ends_expression = matches!(second, ")" | "]" | ";" | "," | "}");
    let starts_operand = matches!(view.kind(right), Some(Kind::Name | Kind::Number));
    let is_number = |at| view.kind(at) == Some(Kind::Number);
    match first {
        _ if CONTROL.contains(&first) => matches!(second, "(" | "constexpr"),
        // nvcc 12.0 accepts a `return` without its value in silence, and other compilers refuse it.
        "return" => second != ";",
        "goto" => view.is_name(right),
        // nvcc accepts two operands of `asm` without the comma between them, and no other compiler does.
        ")" if view.kind(right) == Some(Kind::Quoted) => false,
        "+" | "-" | "!" | "~" | "->" | "::" => !ends_expression && !INFIX.contains(&second),
        _ if INFIX.contains(&first) => !ends_expression && !INFIX.contains(&second),
        "(" | "[" | "," | ";" | "{" | "" if second != "." => !INFIX.contains(&second) && second != ",",
        _ if is_number(left) => !starts_operand && !matches!(second, "(" | "{"),
        _ if view.is_name(left) || keywords::is_type(first) => !is_number(right),
        _ => true,
    }
}

/// Whether a run takes a part from a declaration or a statement that the rest cannot do without.
fn breaks_structure(view: &View, run: &Span) -> bool {
    let takes_used_name = run.clone().any(|at| is_used_outside(view, at, run));
    let starts_declaration = matches!(view.before(run.start), "" | ";" | "{" | "}" | "(" | ",");
    let takes_whole_type = starts_declaration
        && view.owner(run.end).is_some_and(|owner| !owner.has_name_at(run.end))
        && is_used_outside(view, run.end, run);
    let takes_only_keyword =
        run.len() == 1 && (CONTROL.contains(&view.at(run.start)) || view.at(run.start) == "goto");
    let takes_function_part = view.owner(run.start).is_some_and(|owner| {
        let takes = |part: Option<usize>| part.is_some_and(|at| run.contains(&at));
        let keeps_a_body = owner.body.is_some() && !takes(owner.body);
        owner.form == Form::Function && keeps_a_body && (takes(owner.name) || takes(owner.parameters))
    });
    takes_used_name || takes_whole_type || takes_only_keyword || takes_function_part
}

/// Whether a name is declared at `at` and nowhere else, and is used outside the run.
fn is_used_outside(view: &View, at: usize, run: &Span) -> bool {
    if !view.is_name(at) || !view.outline.declares(at) {
        return false;
    }
    let others =
        || view.occurrences(view.text(at)).iter().filter(|&&other| other != at && !run.contains(&other));
    others().next().is_some() && !others().any(|&other| view.outline.declares(other))
}

fn may_lose_brackets(view: &View, open: usize) -> bool {
    let inside = view.inside(open);
    let is_function_part = view.owner(open).is_some_and(|owner| {
        owner.form == Form::Function && (owner.body == Some(open) || owner.parameters == Some(open))
    });
    let joins_two_operands =
        view.is_name(open.wrapping_sub(1)) && !view.outline.declares(open - 1) && view.is_name(inside.start);
    let fits = inside.is_empty()
        || (may_follow(view, open.wrapping_sub(1), inside.start)
            && may_follow(view, inside.end - 1, inside.end + 1));
    !is_function_part && !joins_two_operands && fits
}

fn must_stay(view: &View, at: usize) -> bool {
    let closes_bracket = view.opener(at).is_some();
    // A class without its name still compiles, but declares nothing.
    let names_class = keywords::is_class_key(view.before(at)) && view.outline.declares(at);
    closes_bracket
        || names_class
        || is_text_of_asm(view, at)
        || view.at(at) == ";"
        || marks_constexpr_function(view, at)
}

/// No compiler's front end would notice that a part of the instructions is missing, so no part goes here.
fn is_text_of_asm(view: &View, at: usize) -> bool {
    view.kind(at) == Some(Kind::Quoted)
        && view.statement_at(at).is_some_and(|statement| statement.role == Role::Asm)
}

/// A `constexpr` function can do without its `__device__`, but the reproducer then needs an experimental option of nvcc.
/// It is `constexpr` that should go.
fn marks_constexpr_function(view: &View, at: usize) -> bool {
    let is_constexpr =
        |name: usize, owner: &Declaration| at < name && view.mentions(owner.span.start..name, "constexpr");
    view.at(at) == "__device__"
        && view.owner(at).is_some_and(|owner| owner.name.is_some_and(|name| is_constexpr(name, owner)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers, results_of};

    #[test]
    fn never_unbalances_brackets() {
        check(remove, "f(a);", &["(a);", ";", "f;", "f();"]);
    }

    #[test]
    fn a_line_goes_with_a_brace_that_has_no_partner() {
        check(remove_line, "void f() OPEN }\nint g() {\n}", &["int g() {}"]);
    }

    #[test]
    fn the_comma_between_two_operands_of_asm_stays() {
        for result in results_of(remove, r#"void f() { asm("" :: "r"(1), "r"(2)); }"#) {
            assert!(!result.contains(r#") "r""#), "{result}");
        }
    }

    #[test]
    fn no_part_of_the_text_of_asm_goes_alone() {
        let source = "void f() { asm(\n\".reg .b32 x;\"\n\"mov.b32 x, 0;\"); }";
        for result in [results_of(remove, source), results_of(remove_line, source)].concat() {
            assert_eq!(result.contains(".reg"), result.contains("mov"), "{result}");
        }
    }

    #[test]
    fn a_return_keeps_its_value() {
        for result in results_of(remove, "int &f(int *p) { return *p; }") {
            assert!(!result.contains("return ;"), "{result}");
        }
    }

    #[test]
    fn a_device_function_loses_constexpr_first() {
        for result in results_of(remove, "__device__ constexpr int f();") {
            assert!(result.contains("__device__"), "{result}");
        }
        offers(remove, "__device__ constexpr int f();", "__device__ int f();");
        offers(remove, "__device__ int f();", "int f();");
    }

    #[test]
    fn proposes_nothing_that_plainly_cannot_compile() {
        let source = "void f(int n) { if (n) a = n / 2; }";
        for result in results_of(remove, source) {
            for broken in ["= / 2", "/ ;", "n 2", "{ ( n ) a", "if a", "( int )", "void f ( n )", "void f {"]
            {
                assert!(!result.contains(broken), "{result}");
            }
        }
        offers(remove, source, "void f(int n) { if (n) a = n; }");
        offers(remove, source, "void f(int n) { a = n / 2; }");
    }
}
