//! Edits lambdas and classes with `operator()`, whose calls do not name what they call.

use super::calls::Call;
use super::declared_types::{declared_type, is_scalar};
use super::signature::Parameter;
use super::substitute::Bindings;
use super::view::View;
use crate::lang::cpp::Form;
use crate::lang::cpp::statements::{lambda_parameter_list, lambda_start};
use crate::lang::{Edit, Unit, tokens};

/// Any call of an object may mean any operator, which is affordable to try only below this many tokens.
const LARGEST_UNIT: usize = 2000;
/// With more pairs of a callee and a call than this, they are only edited all together.
const MAX_PAIRS: usize = 9;

/// A lambda or an `operator()`.
struct Callee {
    parameters: Vec<Parameter>,
    /// Where its body or its declaration ends.
    end: usize,
}

/// Removes a parameter of a function object, and the argument of a call that may mean it.
///
/// A portability layer hands a lambda through several templates, and calls it with an index. While that
/// index is there, no layer between the kernel and the lambda can go.
pub fn remove_parameter(view: &View, edits: &mut Vec<Edit>) {
    let all_calls = calls_of_objects(view, "(");
    let all_callees = if all_calls.is_empty() { Vec::new() } else { callees(view) };
    let longest = all_callees.iter().map(|callee| callee.parameters.len()).max().unwrap_or(0);
    for length in 1..=longest {
        let callees: Vec<&Callee> =
            all_callees.iter().filter(|callee| callee.parameters.len() == length).collect();
        let calls: Vec<&Call> =
            all_calls.iter().filter(|call| view.items(call.arguments).len() == length).collect();
        let pairs = callees.len() * calls.len();
        if pairs == 0 {
            continue;
        }
        for index in 0..length {
            edits.push(without_parameter(view, &callees, &calls, index));
            if !(2..=MAX_PAIRS).contains(&pairs) {
                continue;
            }
            for callee in &callees {
                edits.extend(calls.iter().map(|call| without_parameter(view, &[callee], &[call], index)));
            }
        }
    }
}

/// Where a body uses the parameter, zero stands in.
fn without_parameter(view: &View, callees: &[&Callee], calls: &[&Call], index: usize) -> Edit {
    let mut edit = Edit::default();
    for call in calls {
        edit.remove(view.with_comma(view.items(call.arguments).swap_remove(index)));
    }
    for callee in callees {
        let parameter = &callee.parameters[index];
        edit.remove(view.with_comma(parameter.span.clone()));
        if let Some(name) = parameter.name {
            let mut bindings = Bindings::default();
            bindings.bind(view.text(name), tokens("0"));
            bindings.put_into(view, parameter.span.end..callee.end, &mut edit);
        }
    }
    edit
}

fn callees(view: &View) -> Vec<Callee> {
    let mut callees = Vec::new();
    for function in view.of_form(Form::Function) {
        if function.name.is_some_and(|name| view.at(name) == "operator" && view.at(name + 1) == "(") {
            let parameters = Parameter::list_if_any(view, function.parameters);
            callees.push(Callee { parameters, end: function.span.end });
        }
    }
    for body in view.openers("{") {
        if let Some(start) = lambda_start(view, body) {
            callees.push(Callee { parameters: lambda_parameters(view, start, body), end: view.skip(body) });
        }
    }
    callees
}

/// The parameters of the lambda that has its `[` at `start`, and its `{` at `body`.
pub fn lambda_parameters(unit: &Unit, start: usize, body: usize) -> Vec<Parameter> {
    Parameter::list_if_any(unit, lambda_parameter_list(unit, start, body))
}

/// The places where `bracket`, which is `(` or `[`, follows what may be an object. Each may mean any such operator.
pub fn calls_of_objects(view: &View, bracket: &'static str) -> Vec<Call> {
    if view.size() >= LARGEST_UNIT {
        return Vec::new();
    }
    let mut calls = Vec::new();
    for open in view.openers(bracket) {
        if let Some(start) = object_before(view, open) {
            calls.push(Call {
                name: open - 1,
                span: start..view.skip(open),
                arguments: open,
                is_launch: false,
            });
        }
    }
    calls
}

/// The start of the variable, of the temporary such as `Class{…}`, or of an element of one, that ends before a position.
fn object_before(view: &View, end: usize) -> Option<usize> {
    let mut object_end = end;
    while matches!(view.before(object_end), "]" | ")") && view.opener(object_end - 1).is_some() {
        object_end = view.skip_back(object_end);
    }
    let last = object_end.checked_sub(1)?;
    if view.at(last) == "}" {
        let class = name_before(view, view.skip_back(object_end))?;
        return Some(view.name_start(class));
    }
    let name = name_before(view, object_end)?;
    let has_brackets = object_end < end;
    if has_brackets && view.editable(view.text(name)).any(|declaration| declaration.form == Form::Class) {
        return Some(view.name_start(name));
    }
    let is_variable = name == last && may_be_object(view, name, has_brackets);
    is_variable.then(|| view.access_start(name))
}

/// The name that is used before a position, perhaps with template arguments.
fn name_before(view: &View, end: usize) -> Option<usize> {
    let before = view.skip_back(end);
    let name = if view.opens(before, "<") { before.checked_sub(1)? } else { before };
    let is_use = view.is_name(name) && !view.outline.declares(name);
    is_use.then_some(name)
}

/// An array is no object, but an element of it may be one.
fn may_be_object(view: &View, at: usize, is_element: bool) -> bool {
    let declares_object = |name: usize| {
        let is_array = view.at(name + 1) == "[";
        (is_element || !is_array) && !declared_type(view, name).is_some_and(|span| is_scalar(view, span))
    };
    if let Some(local) = view.local_declaration(at) {
        return declares_object(local);
    }
    let variables =
        view.declarations_of(view.text(at)).filter(|declaration| declaration.form == Form::Variable);
    variables.filter_map(|variable| variable.name).any(declares_object)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::{check, offers};

    #[test]
    fn a_lambda_loses_the_index_that_a_template_calls_it_with() {
        check(
            remove_parameter,
            "template <class F> void each(F f) { f(7); } void g(int *p) { each([=] __device__(int i) { p[i] = 1; }); }",
            &[
                "template <class F> void each(F f) { f(); } void g(int *p) { each([=] __device__() { p[0] = 1; }); }",
            ],
        );
    }

    #[test]
    fn one_of_two_operators_loses_a_parameter_with_one_call() {
        offers(
            remove_parameter,
            "struct A { void operator()(int, int); }; struct B { void operator()(int, int); }; \
             void g(A a) { a(1, 2); B{}(3, 4); }",
            "struct A { void operator()(int, int); }; struct B { void operator()(int); }; \
             void g(A a) { a(1, 2); B{}(4); }",
        );
    }

    #[test]
    fn a_temporary_in_parentheses_and_an_element_of_an_array_are_objects() {
        for object in ["A()", "A<int>()", "A<int>{}", "all[0]"] {
            let unit = |parameters: &str, arguments: &str| {
                format!(
                    "template <class T> struct A {{ void operator()({parameters}); }}; A all[1]; void k() {{ {object}({arguments}); }}"
                )
            };
            offers(remove_parameter, &unit("int, int", "1, 2"), &unit("int", "2"));
        }
    }

    #[test]
    fn an_element_of_an_object_is_called_too() {
        offers(
            remove_parameter,
            "struct A { void operator()(int, int); }; void k(Arrays a) { a[0](1, 2); }",
            "struct A { void operator()(int); }; void k(Arrays a) { a[0](2); }",
        );
    }
}
