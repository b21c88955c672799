//! Simplifies what functions take and return.

use std::iter::successors;

use super::calls::Call;
use super::edits::removing_all;
use super::signature::{MAX_PARAMETERS, Parameter, accepts};
use super::snippets::as_operand;
use super::substitute::Bindings;
use super::view::View;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form, Role};
use crate::lang::{Edit, Span, Token, tokens};

/// A function that is mentioned more often than this is left for later.
const MAX_MENTIONS: usize = 60;

/// Removes a parameter with its arguments. Where the body uses it, one of the arguments or zero stands in.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        let Some(name) = function.name else { continue };
        let Some(open) = function.parameters else { continue };
        if view.at(name) == "operator" || view.has_more_mentions(function, MAX_MENTIONS) {
            continue;
        }
        let parameters = Parameter::list(view, open);
        if view.at(name) == "main" && parameters.len() > 1 {
            edits.push(removing_all_parameters(view, function, parameters.len()));
            continue;
        }
        // Without types, overloads of the same length cannot be told apart. So they all lose the parameter
        // in one edit, which is proposed for the first of them.
        let has_same_length = |other: &&Declaration| {
            other.parameters.is_some_and(|open| Parameter::list(view, open).len() == parameters.len())
        };
        let overloads: Vec<_> = view.family(function).into_iter().filter(has_same_length).collect();
        if overloads.first().is_none_or(|first| first.span != function.span) {
            continue;
        }
        let mut calls = argument_lists(view, function);
        calls.retain(|arguments| accepts(&parameters, arguments.len()));
        for (index, parameter) in parameters.iter().enumerate().take(MAX_PARAMETERS) {
            let arguments: Vec<Span> =
                calls.iter().filter_map(|call| parameter.argument(index, call)).collect();
            for value in stand_ins(view, parameter, &arguments) {
                let mut edit =
                    removing_all(arguments.iter().map(|argument| removable_argument(view, argument.clone())));
                for overload in &overloads {
                    remove_from(view, overload, index, &value, &mut edit);
                }
                edits.push(edit);
            }
        }
    }
}

/// `main` may have both of its parameters or neither.
fn removing_all_parameters(view: &View, function: &Declaration, count: usize) -> Edit {
    let mut edit = Edit::default();
    for index in 0..count {
        remove_from(view, function, index, &tokens("0"), &mut edit);
    }
    edit
}

/// An argument with its comma. In `S s(1);` the parentheses go too, as `S s();` would declare a function.
fn removable_argument(view: &View, argument: Span) -> Span {
    let open = argument.start - 1;
    let is_only_argument = view.at(open) == "(" && view.inside(open) == argument;
    if is_only_argument && view.outline.declares(open.wrapping_sub(1)) {
        return view.group(open);
    }
    view.with_comma(argument)
}

/// The values to try in the place of a parameter that is removed.
fn stand_ins(view: &View, parameter: &Parameter, arguments: &[Span]) -> Vec<Vec<Token>> {
    let mut values = Vec::new();
    let mut given = arguments.iter().chain(&parameter.default).cloned();
    if let Some(argument) = given.find(|argument| view.is_portable(argument.clone())) {
        values.push(as_operand(view, argument));
    }
    values.push(tokens("0"));
    values.push([view.copy(parameter.value_type(view)), tokens("{}")].concat());
    values
}

/// The arguments of each call. For a constructor, `Class name(…)` and `Class{…}` count as calls.
fn argument_lists(view: &View, function: &Declaration) -> Vec<Vec<Span>> {
    let is_constructor = view.is_constructor(function);
    let mut lists = Vec::new();
    for at in view.uses_of(function) {
        if let Some(call) = Call::at(view, at) {
            lists.push(view.items(call.arguments));
        } else if is_constructor && let Some(open) = constructor_arguments(view, at) {
            lists.push(view.items(open));
        }
    }
    lists
}

/// The bracket after `Class name` or `Class`, unless it belongs to a function that returns the class.
fn constructor_arguments(view: &View, class_name: usize) -> Option<usize> {
    let after = view.part_end(class_name);
    let open = if view.outline.declares(after) { after + 1 } else { after };
    let belongs_to_declaration =
        view.owner(open).is_some_and(|owner| owner.parameters == Some(open) || owner.body == Some(open));
    (matches!(view.at(open), "(" | "{") && !belongs_to_declaration).then_some(open)
}

/// Removes parameter number `index` from one declaration, and writes `value` wherever it was used.
fn remove_from(view: &View, function: &Declaration, index: usize, value: &[Token], edit: &mut Edit) {
    let Some(open) = function.parameters else { return };
    let parameter = Parameter::list(view, open).swap_remove(index);
    edit.remove(view.with_comma(parameter.span.clone()));
    if let Some(name) = parameter.name {
        let mut bindings = Bindings::default();
        if parameter.is_pack {
            bindings.bind_pack(view.text(name), Vec::new());
        } else {
            bindings.bind(view.text(name), value.to_vec());
        }
        bindings.put_into(view, parameter.span.end..function.span.end, edit);
    }
    remove_undeducible(view, function, &parameter, edit);
}

/// Removes a template parameter that only `removed` mentions, since it could no longer be deduced.
fn remove_undeducible(view: &View, function: &Declaration, removed: &Parameter, edit: &mut Edit) {
    let Some(header) = function.template else { return };
    let template_parameters = Parameter::list(view, header);
    let is_undeducible = |candidate: &&Parameter| {
        let Some(name) = candidate.name else { return false };
        let mut uses = view.uses_in(view.text(name), function.span.clone()).peekable();
        uses.peek().is_some() && uses.all(|at| removed.span.contains(&at))
    };
    let Some(undeducible) = template_parameters.iter().find(is_undeducible) else { return };
    if template_parameters.len() == 1 {
        edit.remove(header - 1..view.skip(header));
    } else {
        edit.remove(view.with_comma(undeducible.span.clone()));
    }
}

/// Makes a function return `void`. What it returned is still computed.
pub fn return_void(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        let Some(name) = view.identifier(function) else { continue };
        if function.body.is_none() || !function.returns_value(view) || view.is_crowded(name) {
            continue;
        }
        let mut edit = Edit::default();
        for declaration in view.editable(view.text(name)) {
            let is_prototype = declaration.form == Form::Function && declaration.body.is_none();
            if !is_prototype && declaration.span != function.span {
                continue;
            }
            if let Some(return_type) = declaration.leading_type(view) {
                edit.replace(return_type, tokens("void"));
            }
            if let Some(return_type) = declaration.trailing_type(view) {
                edit.remove(return_type.start - 1..return_type.end);
            }
        }
        discard_results(view, function, &mut edit);
        edits.push(edit);
    }
}

/// Turns each `return value;` of a function into `value;`. Those of its lambdas stay.
pub fn discard_results(view: &View, function: &Declaration, edit: &mut Edit) {
    // The function may be out of view, so this reads the statements of the whole unit.
    let all = view.statements();
    let first = all.partition_point(|statement| statement.span.start < function.span.start);
    for statement in all[first..].iter().take_while(|statement| statement.span.start < function.span.end) {
        let start = statement.span.start;
        let returns_value = statement.role == Role::Return && statement.span.len() > 2;
        if !returns_value || is_in_lambda(view, function, start) {
            continue;
        }
        // A list in braces is no expression, and so it goes too.
        let end = if view.at(start + 1) == "{" { statement.span.end - 1 } else { start + 1 };
        edit.remove(start..end);
    }
}

fn is_in_lambda(view: &View, function: &Declaration, at: usize) -> bool {
    let mut groups = successors(view.enclosing(at), |&open| view.enclosing(open));
    groups
        .any(|open| Some(open) > function.body && view.at(open) == "{" && lambda_start(view, open).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_parameter_goes_with_its_arguments() {
        offers(
            remove,
            "void k(int a, int b) { g(b); } void f(int n) { k<<<1, 1>>>(n, 7); }",
            "void k(int a) { g(7); } void f(int n) { k<<<1, 1>>>(n); }",
        );
        offers(remove, "struct S { S(int); }; void f() { S s(1); }", "struct S { S(); }; void f() { S s; }");
    }

    #[test]
    fn a_deduced_type_goes_with_its_parameter() {
        offers(
            remove,
            "template <class T> void g(T t) {} void f() { g(1); }",
            "void g() {} void f() { g(); }",
        );
    }

    #[test]
    fn a_result_is_dropped_but_still_computed() {
        check(
            return_void,
            "static int f() { return g([] { return 1; }); }",
            &["static void f() { g([] { return 1; }); }"],
        );
    }
}
