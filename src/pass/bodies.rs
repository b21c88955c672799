//! Removes the bodies of functions and classes.

use super::View;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Syntax, tokens};

pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    let has_kernel = view.outline.declarations.iter().any(|it| it.is_kernel(view));
    for function in view.of_form(Form::Function) {
        let Some(body) = function.body else { continue };
        // ptxas refuses a call to a device function that has no body.
        let needs_body = has_kernel && function.runs_on_device(view) && view.size() > 1500;
        if !needs_body && !function.is_kernel(view) && !function.deduces_result(view) {
            edits.extend(without_body(view, function));
        }
        if !view.inside(body).is_empty() {
            let stub = if function.returns_value(view) { stub_for(view, function) } else { "{}" };
            edits.push(Edit::replacing(function.colon.unwrap_or(body)..function.span.end, tokens(stub)));
        }
    }
    let lambdas =
        view.positions.iter().filter(|&&at| view.opens(at, "{") && lambda_start(view, at).is_some());
    edits.extend(lambdas.map(|&body| Edit::removing(view.inside(body))));
}

pub fn empty_class(view: &View, edits: &mut Vec<Edit>) {
    for class in view.of_form(Form::Class) {
        let Some(body) = class.body else { continue };
        let start = class.colon.unwrap_or(body);
        edits.push(Edit::replacing(start..view.skip(body), tokens("{}")));
        if class.name.is_some() && class.other_names.is_empty() {
            edits.push(Edit::removing(start..view.skip(body)));
        }
    }
}

/// Leaves a declaration of the function, or nothing if it is declared elsewhere.
pub fn without_body(syntax: &Syntax, function: &Declaration) -> Option<Edit> {
    let body = function.body?;
    Some(if function.qualifier(syntax).is_empty() {
        Edit::replacing(function.colon.unwrap_or(body)..function.span.end, tokens(";"))
    } else {
        Edit::removing(function.span.clone())
    })
}

fn stub_for(view: &View, function: &Declaration) -> &'static str {
    match function.leading_type(view).map(|span| view.before(span.end)) {
        Some("auto" | ")") if function.trailing_type(view).is_none() => "{ return 0; }",
        Some("&") if view.class_of(function).is_some() && view.mentions(function.span.clone(), "this") => {
            "{ return *this; }"
        }
        _ => "{ return {}; }",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn never_leaves_a_missing_return() {
        check(remove, "int f() { g(); return 1; }", &["int f();", "int f() { return {}; }"]);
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
