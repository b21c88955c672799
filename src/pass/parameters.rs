//! Simplifies what functions take and return.

use super::View;
use super::calls::Call;
use super::signature::{MAX_PARAMETERS, Parameter, accepts};
use super::substitute::{Bindings, as_operand};
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form, Role};
use crate::lang::{Edit, Span, Token, tokens};

/// Removes a parameter with its arguments. Where it is used, an argument or zero stands in.
pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        let (Some(name), Some(open)) = (function.name, function.parameters) else { continue };
        let parameters = Parameter::list(view, open);
        let is_operator = view.at(name) == "operator";
        if is_operator || view.occurrences(view.text(name)).len() > 60 {
            continue;
        }
        let has_same_arity = |other: &&Declaration| {
            other.parameters.is_some_and(|it| Parameter::list(view, it).len() == parameters.len())
        };
        let family: Vec<_> = view.editable(view.text(name)).filter(has_same_arity).collect();
        if family.first().is_none_or(|first| first.span != function.span) {
            continue;
        }
        let lists: Vec<_> = argument_lists(view, function)
            .filter(|&open| accepts(&parameters, view.items(open).len()))
            .collect();
        for (index, parameter) in parameters.iter().enumerate().take(MAX_PARAMETERS) {
            let given = |open: &usize| {
                let items = view.items(*open);
                let end = if parameter.is_pack { items.last() } else { items.get(index) };
                Some(items.get(index)?.start..end?.end)
            };
            let arguments: Vec<Span> = lists.iter().filter_map(given).collect();
            let portable =
                arguments.iter().chain(&parameter.default).find(|it| view.is_portable((*it).clone()));
            let typed_zero = [view.copy(parameter.value_type(view)), tokens("{}")].concat();
            for value in
                [portable.map(|it| as_operand(view, it.clone())), Some(tokens("0")), Some(typed_zero)]
                    .into_iter()
                    .flatten()
            {
                let mut edit = Edit::default();
                arguments.iter().for_each(|argument| edit.remove(view.with_comma(argument.clone())));
                family.iter().for_each(|member| remove_from(view, member, index, &value, &mut edit));
                edits.push(edit);
            }
        }
    }
}

pub fn return_void(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function).filter(|it| it.body.is_some() && it.returns_value(view)) {
        let Some(name) = function.name.filter(|&at| view.is_name(at) && !view.is_crowded(at)) else {
            continue;
        };
        let mut edit = Edit::default();
        let is_same = |other: &&Declaration| {
            other.span == function.span || (other.form == Form::Function && other.body.is_none())
        };
        for member in view.editable(view.text(name)).filter(is_same) {
            member.leading_type(view).into_iter().for_each(|span| edit.replace(span, tokens("void")));
            member.trailing_type(view).into_iter().for_each(|span| edit.remove(span.start - 1..span.end));
        }
        discard_results(view, function, &mut edit);
        edits.push(edit);
    }
}

/// Turns each `return value;` of a function into `value;`.
pub fn discard_results(view: &View, function: &Declaration, edit: &mut Edit) {
    let all = view.statements();
    let inside = all[all.partition_point(|it| it.span.start < function.span.start)..].iter();
    for statement in
        inside.take_while(|it| it.span.start < function.span.end).filter(|it| it.role == Role::Return)
    {
        let start = statement.span.start;
        let mut groups = std::iter::successors(view.enclosing(start), |&open| view.enclosing(open));
        let is_in_lambda = groups.any(|open| {
            Some(open) > function.body && view.at(open) == "{" && lambda_start(view, open).is_some()
        });
        if !is_in_lambda && statement.span.len() > 2 {
            edit.remove(start..if view.at(start + 1) == "{" { statement.span.end - 1 } else { start + 1 });
        }
    }
}

/// The brackets of each call; for a constructor also those of `Class name(...)` and `Class{...}`.
fn argument_lists<'a>(view: &'a View, function: &Declaration) -> impl Iterator<Item = usize> + 'a {
    let is_constructor = view.class_of(function).is_some_and(|class| class.key(view) == function.key(view));
    view.uses(function.key(view).unwrap_or_default()).filter_map(move |at| {
        let after = view.part_end(at);
        let open = after + usize::from(view.outline.declares(after));
        let declares_function =
            view.owner(open).is_some_and(|it| it.parameters == Some(open) || it.body == Some(open));
        let constructs = is_constructor && matches!(view.at(open), "(" | "{") && !declares_function;
        Call::at(view, at).map(|call| call.arguments).or(constructs.then_some(open))
    })
}

fn remove_from(view: &View, function: &Declaration, index: usize, value: &[Token], edit: &mut Edit) {
    let Some(parameter) = function.parameters.map(|open| Parameter::list(view, open).swap_remove(index))
    else {
        return;
    };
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
    // A template parameter that only this parameter mentioned could no longer be deduced.
    let Some(header) = function.template else { return };
    let template_parameters = Parameter::list(view, header);
    let is_stranded = |it: &&Parameter| {
        it.name.is_some_and(|name| {
            let mut uses = view.uses_in(view.text(name), function.span.clone()).peekable();
            uses.peek().is_some() && uses.all(|at| parameter.span.contains(&at))
        })
    };
    if let Some(stranded) = template_parameters.iter().find(is_stranded) {
        let is_last = template_parameters.len() == 1;
        edit.remove(if is_last {
            header - 1..view.skip(header)
        } else {
            view.with_comma(stranded.span.clone())
        });
    }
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
        offers(
            remove,
            "struct S { S(int); }; void f() { S s(1); }",
            "struct S { S(); }; void f() { S s(); }",
        );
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
