//! Removes the bodies of functions, lambdas and classes.

use super::declared_types::is_scalar;
use super::view::View;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Syntax, Token, tokens};

/// ptxas refuses a call to a device function that has no body. The failure may come before ptxas, so it is
/// still worth a try, but only in a unit of at most this many tokens, where a query is cheap.
const LARGEST_UNIT_FOR_BARE_DEVICE_FUNCTIONS: usize = 1500;

/// Turns a function into a declaration or a stub, and empties a lambda.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    let has_kernel = view.outline.declarations.iter().any(|declaration| declaration.is_kernel(view));
    let device_code_needs_bodies = has_kernel && view.size() > LARGEST_UNIT_FOR_BARE_DEVICE_FUNCTIONS;
    for function in view.of_form(Form::Function) {
        let Some(body) = function.body else { continue };
        let needs_body = (device_code_needs_bodies && function.runs_on_device(view))
            || function.is_kernel(view)
            || function.deduces_result(view);
        if !needs_body {
            edits.extend(without_body(view, function));
        }
        if !view.inside(body).is_empty() {
            let start = function.colon.unwrap_or(body);
            edits.push(Edit::replacing(start..function.span.end, stub_for(view, function)));
        }
    }
    for body in view.openers("{") {
        let Some(start) = lambda_start(view, body) else { continue };
        let has_result = view.find(start..body, "->").is_some() && view.before(body) != "void";
        edits.push(Edit::replacing(view.inside(body), tokens(if has_result { "return {};" } else { "" })));
    }
}

/// Removes the bases and members of a class, or leaves only a forward declaration of it.
pub fn empty_class(view: &View, edits: &mut Vec<Edit>) {
    for class in view.of_form(Form::Class) {
        let Some(body) = class.body else { continue };
        let definition = class.colon.unwrap_or(body)..view.skip(body);
        edits.push(Edit::replacing(definition.clone(), tokens("{}")));
        if class.name.is_some() && class.other_names.is_empty() {
            edits.push(Edit::removing(definition));
        }
    }
}

/// Leaves only a declaration of the function. A function with a qualified name is already declared in its
/// class or namespace, and so it goes altogether.
pub fn without_body(syntax: &Syntax, function: &Declaration) -> Option<Edit> {
    let body = function.body?;
    if !function.qualifier(syntax).is_empty() {
        return Some(Edit::removing(function.span.clone()));
    }
    let start = function.colon.unwrap_or(body);
    let mut edit = Edit::replacing(start..function.span.end, tokens(";"));
    // Only the definition of a friend may have attributes such as `[[nodiscard]]`.
    if let Some(friend) = syntax.find(function.span.start..start, "friend") {
        for open in syntax.top_level(function.span.start..friend).filter(|&at| syntax.opens(at, "[")) {
            edit.remove(syntax.group(open));
        }
    }
    Some(edit)
}

/// The shortest body that returns what the function promises.
fn stub_for(view: &View, function: &Declaration) -> Vec<Token> {
    if function.returns_value(view) {
        tokens(&format!("{{ {} }}", plainest_return(view, function)))
    } else {
        tokens("{}")
    }
}

/// The shortest `return` statement that is likely to suit a function with a result.
pub fn plainest_return(view: &View, function: &Declaration) -> &'static str {
    let Some(result) = function.trailing_type(view).or_else(|| function.leading_type(view)) else {
        return "return {};";
    };
    let mentions_this = || view.class_of(function).is_some() && view.mentions(function.span.clone(), "this");
    match view.before(result.end) {
        // Neither `auto` nor `decltype(auto)` can be deduced from `{}`.
        "auto" | ")" if function.trailing_type(view).is_none() => "return 0;",
        "&" if mentions_this() => "return *this;",
        // C has no `return {};`.
        _ if is_scalar(view, result) => "return 0;",
        _ => "return {};",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn never_leaves_a_missing_return() {
        check(remove, "int f() { g(); return 1; }", &["int f();", "int f() { return 0; }"]);
        check(remove, "S f() { return g(); }", &["S f();", "S f() { return {}; }"]);
        check(remove, "auto f = []() -> int { return g(); };", &["auto f = []() -> int { return {}; };"]);
    }

    #[test]
    fn a_friend_loses_its_attributes_with_its_body() {
        let source = "struct S { [[nodiscard]] friend int f(S) { return 0; } };";
        offers(remove, source, "struct S { friend int f(S); };");
    }

    #[test]
    fn initialisers_go_with_the_body() {
        check(remove, "S::S() : a(1) { g(); }", &["", "S::S() {}"]);
    }

    #[test]
    fn a_class_loses_its_bases_with_its_members() {
        check(empty_class, "struct A : B { int a; };", &["struct A {};", "struct A;"]);
    }
}
