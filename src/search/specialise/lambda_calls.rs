//! Calls a lambda directly, in place of the library function that it is passed to.
//!
//! A generic lambda is compiled only where something calls it. So `std::visit` or `for_each` must stay for as long
//! as the failure is in the lambda's body, unless we call the lambda with the types that the library gives it.

use rustc_hash::FxHashMap;

use super::facts::{Facts, GlobalVariable};
use super::sites::SiteKind;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Form, Role};
use crate::lang::{Edit, Span, Token, Zone, tokens};
use crate::pass::{Parameter, View, lambda_parameters};

/// The edits that each replace a statement of the user's by a call of one lambda that it passes on.
pub fn direct_calls(view: &View, facts: &Facts) -> Vec<Edit> {
    let mut types_by_name = FxHashMap::default();
    for (span, site) in facts.sites_in(view) {
        if site.kind == SiteKind::LambdaParameter {
            types_by_name.insert(span.start, site.value.as_slice());
        }
    }
    let own_braces = view.openers("{").filter(|&at| view.tokens[at].zone == Zone::Own);
    own_braces.filter_map(|body| direct_call(view, body, &types_by_name)).collect()
}

/// `types_by_name` has the printed type of a parameter at the position of its name.
fn direct_call(view: &View, body: usize, types_by_name: &FxHashMap<usize, &[Token]>) -> Option<Edit> {
    let lambda = lambda_start(view, body)?..view.skip(body);
    let call = call_around(view, &lambda)?;
    // Host code cannot call a lambda that is only for the device.
    if view.mentions(lambda.start..body, "__device__") && !view.mentions(lambda.start..body, "__host__") {
        return None;
    }

    let mut edit = Edit::default();
    let mut arguments = Vec::new();
    for parameter in lambda_parameters(view, lambda.start, body) {
        let variable = parameter.name.and_then(|name| {
            GlobalVariable::for_use_at(view, name, types_by_name.get(&name)?, view.at(name))
        });
        match variable {
            Some(variable) => arguments.push(variable.declare(&mut edit)),
            None => arguments.push(guessed_argument(view, &parameter)),
        }
    }
    edit.remove(call.start..lambda.start);
    edit.replace(lambda.end..call.end, tokens(&format!("({})", arguments.join(", "))));
    Some(edit)
}

/// The expression of the statement that has the lambda among the arguments of a call.
fn call_around(view: &View, lambda: &Span) -> Option<Span> {
    let is_argument =
        matches!(view.before(lambda.start), "(" | ",") && matches!(view.at(lambda.end), ")" | ",");
    if !is_argument || view.owner(lambda.start)?.form != Form::Function {
        return None;
    }
    let statement = view.statement_at(lambda.start)?;
    match statement.role {
        Role::Expression => Some(statement.span.start..statement.span.end - 1),
        Role::Return => Some(statement.span.start + 1..statement.span.end - 1),
        _ => None,
    }
}

fn guessed_argument(view: &View, parameter: &Parameter) -> &'static str {
    if view.mentions(parameter.span.clone(), "auto") { "0" } else { "{}" }
}

#[cfg(test)]
mod tests {
    use ustr::UstrSet;

    use super::*;
    use crate::lang::apply;
    use crate::search::testing::{parse, words};

    #[track_caller]
    fn check(source: &str, answers: &[(&str, &str)], expected: &[&str]) {
        let unit = parse(source);
        let reserved = UstrSet::default();
        let edits = direct_calls(&View::new(&unit, &reserved, usize::MAX), &Facts::told(&unit, answers));
        let results: Vec<_> = edits.iter().map(|edit| words(&apply(&unit.tokens, [edit]).tokens)).collect();
        assert_eq!(results, expected.iter().map(|text| words(&tokens(text))).collect::<Vec<_>>());
    }

    #[test]
    fn a_generic_lambda_gets_a_variable_of_the_last_type_that_it_was_called_with() {
        check(
            "struct Mesh {}; void f(V v) { visit([&](auto &mesh, auto) { g(mesh); }, v); }",
            &[("mesh", "int &"), ("mesh", "Mesh &")],
            &[
                "struct Mesh {}; extern Mesh mesh_value; void f(V v) { [&](auto &mesh, auto) { g(mesh); }(mesh_value, 0); }",
            ],
        );
    }

    #[test]
    fn a_lambda_for_the_device_is_not_called_on_the_host() {
        check("void f() { each(9, [] __device__(int) {}); }", &[], &[]);
        check("void f() { each(9, [](int) {}); }", &[], &["void f() { [](int) {}({}); }"]);
    }
}
