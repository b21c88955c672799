//! Replaces calls by the bodies of functions and lambdas.

use ustr::ustr;

use super::View;
use super::calls::{Call, copies, evident_type};
use super::signature::{Parameter, accepts};
use super::substitute::{Bindings, as_operand, parenthesised};
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form, Role, expressions};
use crate::lang::{Edit, Span, tokens};

/// Overloads to try for one call, and calls to try alone for one function.
const MAX_CHOICES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    /// Each argument stands wherever its parameter did.
    ByName,
    /// Parameters become local variables, which keeps their types.
    ByVariable,
}

struct Callee<'a> {
    parameters: Vec<Parameter>,
    body: usize,
    declaration: Option<&'a Declaration>,
}

pub fn calls(view: &View, edits: &mut Vec<Edit>) {
    for function in
        view.of_form(Form::Function).filter(|it| !it.is_kernel(view) && !view.is_in_large_class(it))
    {
        let (Some(name), Some(open), Some(body)) = (function.name, function.parameters, function.body) else {
            continue;
        };
        let callee = Callee { parameters: Parameter::list(view, open), body, declaration: Some(function) };
        let sites: Vec<Call> = match (view.at(name), view.at(name + 1)) {
            ("operator", "(") if view.size() < 2000 => object_calls(view).collect(),
            ("operator", _) => continue,
            _ if view.editable(view.text(name)).nth(2 * MAX_CHOICES).is_some() => continue,
            _ => Call::all(view, view.text(name)).collect(),
        };
        let fits = |call: &Call| {
            !call.is_launch
                && !function.span.contains(&call.name)
                && accepts(&callee.parameters, view.items(call.arguments).len())
        };
        propose(view, &callee, &sites.into_iter().filter(fits).take(16).collect::<Vec<_>>(), None, edits);
    }
    for &body in view.positions.iter().filter(|&&at| view.opens(at, "{")) {
        let Some(start) = lambda_start(view, body) else { continue };
        let open = view.find(view.skip(start)..body, "(").filter(|&open| view.before(open) != "noexcept");
        let callee = Callee {
            parameters: open.map(|open| Parameter::list(view, open)).unwrap_or_default(),
            body,
            declaration: None,
        };
        let end = view.skip(body);
        if view.opens(end, "(") {
            let call = Call { name: start, span: start..view.skip(end), arguments: end, is_launch: false };
            propose(view, &callee, &[call], None, edits);
        } else if let Some((Role::Declares(name), span)) =
            view.statement_at(start).map(|it| (it.role, it.span.clone()))
            && view.has_room(name, view.scope_of(name), end - body)
        {
            let sites: Vec<_> = view
                .uses_in(view.text(name), view.scope_of(name))
                .filter_map(|at| Call::at(view, at))
                .collect();
            propose(view, &callee, &sites, Some(span), edits);
        }
    }
}

/// Calls of variables, which may mean any `operator()`.
fn object_calls<'a>(view: &'a View) -> impl Iterator<Item = Call> + 'a {
    let is_object = |&at: &usize| {
        view.is_name(at) && view.at(at + 1) == "(" && !view.outline.declares(at) && {
            view.local_declaration(at).is_some()
                || view.declarations_of(view.text(at)).any(|it| it.form == Form::Variable)
        }
    };
    view.positions.iter().copied().filter(is_object).filter_map(|at| Call::at(view, at))
}

fn propose(view: &View, callee: &Callee, sites: &[Call], definition: Option<Span>, edits: &mut Vec<Edit>) {
    for passing in [Passing::ByName, Passing::ByVariable] {
        if passing == Passing::ByVariable && callee.parameters.iter().all(|it| it.name.is_none()) {
            break;
        }
        let mut everywhere = Edit::default();
        if sites.iter().filter(|call| expand(view, callee, call, passing, &mut everywhere).is_some()).count()
            > 0
        {
            definition.iter().for_each(|span| everywhere.remove(span.clone()));
            edits.push(everywhere);
        }
        for call in sites.iter().take(if sites.len() > 1 { MAX_CHOICES } else { 0 }) {
            let mut edit = Edit::default();
            edits.extend(expand(view, callee, call, passing, &mut edit).map(|()| edit));
        }
    }
}

fn expand(view: &View, callee: &Callee, call: &Call, passing: Passing, edit: &mut Edit) -> Option<()> {
    let statement = view.statement_at(call.span.start);
    let mut bindings = surroundings(view, callee, call);
    let arguments = view.items(call.arguments);
    let mut steps = Vec::new();
    if passing == Passing::ByVariable {
        for (parameter, argument) in callee.parameters.iter().zip(&arguments).filter(|(it, _)| !it.is_pack) {
            let Some(name) = parameter.name.filter(|&name| !view.same_text(name..name + 1, argument.clone()))
            else {
                continue;
            };
            let declared = if parameter.is_output(view) {
                parameter.type_span.clone()
            } else {
                parameter.value_type(view)
            };
            let is_deduced = declared.clone().any(|at| {
                view.is_name(at) && view.local_declaration(at).is_some() && !bindings.has(view.text(at))
            });
            let declared = if is_deduced { tokens("auto") } else { bindings.applied(view, declared) };
            steps.extend(
                [declared, view.copy(name..name + 1), tokens("="), view.copy(argument.clone()), tokens(";")]
                    .concat(),
            );
            bindings.bind(view.text(name), view.copy(name..name + 1));
        }
    }
    let operands: Vec<_> = arguments.iter().map(|span| as_operand(view, span.clone())).collect();
    bindings.bind_in_order(view, &callee.parameters, &operands);

    let body = view.inside(callee.body);
    let last = view.statement_at(body.end - 1).filter(|it| {
        it.role == Role::Return
            && it.span.start >= body.start
            && view.enclosing(it.span.start) == Some(callee.body)
    });
    let result = last.map(|it| it.span.start + 1..it.span.end - 1);
    steps.extend(bindings.applied(view, body.start..last.map_or(body.end, |it| it.span.start)));
    let value = result.clone().map(|span| bindings.applied(view, span));

    if let Some(statement) = statement.filter(|it| it.span.end == call.span.end + 1) {
        let lead = statement.span.start..call.span.start;
        if lead.is_empty() || (statement.role == Role::Return && lead.len() == 1) {
            steps.extend(
                value.map(|value| [view.copy(lead), value, tokens(";")].concat()).unwrap_or_default(),
            );
            let is_alone = statement.in_block
                && (view.before(statement.span.start), view.at(statement.span.end)) == ("{", "}");
            let block = if is_alone { steps } else { [tokens("{"), steps, tokens("}")].concat() };
            edit.replace(statement.span.clone(), block);
            return Some(());
        }
    }
    let value = value.filter(|it| !it.is_empty())?;
    if !steps.is_empty() {
        edit.insert(statement.filter(|it| it.in_block)?.span.start, steps);
    }
    edit.replace(
        call.span.clone(),
        if expressions::is_atom(view, result?) { value } else { parenthesised(value) },
    );
    Some(())
}

/// What the callee's template parameters, `this` and fellow members mean at the call.
fn surroundings(view: &View, callee: &Callee, call: &Call) -> Bindings {
    let mut bindings = Bindings::default();
    let Some(function) = callee.declaration else { return bindings };
    if let Some(header) = function.template {
        let parameters = Parameter::list(view, header);
        let explicit =
            call.template_arguments(view).map(|open| copies(view, view.items(open))).unwrap_or_default();
        bindings.bind_in_order(view, &parameters[..explicit.len().min(parameters.len())], &explicit);
        for (parameter, argument) in callee.parameters.iter().zip(view.items(call.arguments)) {
            bindings.unify(
                view,
                &parameters,
                &[parameter.value_type(view)],
                &Vec::from_iter(evident_type(view, argument)),
            );
        }
        bindings.bind_in_order(view, &parameters, &[]);
    }
    let calls_object = function.name.is_some_and(|name| view.at(name) == "operator");
    let prefix = if calls_object { call.span.start..call.arguments } else { call.prefix(view) };
    let Some(class) = view.class_of(function).filter(|_| !prefix.is_empty()) else { return bindings };
    let object = [view.copy(prefix.clone()), tokens(if calls_object { "." } else { "" })].concat();
    let arguments = Some(view.skip_back(prefix.end - 1)).filter(|&open| view.opens(open, "<"));
    if arguments.is_some() {
        bindings.bind_template(view, class, arguments);
    }
    bindings.guess_template(view, class.template);
    let is_hidden =
        |name| view.occurrences_in(name, function.span.clone()).iter().any(|&at| view.outline.declares(at));
    for member in view.members(class).filter(|it| matches!(it.form, Form::Variable | Form::Function)) {
        for name in member.names().filter(|&at| view.is_name(at) && !is_hidden(view.text(at))) {
            bindings.bind(view.text(name), [object.clone(), view.copy(name..name + 1)].concat());
        }
    }
    let address = if view.before(prefix.end) == "->" { "" } else { "&" };
    bindings
        .bind(ustr("this"), parenthesised([tokens(address), object[..object.len() - 1].to_vec()].concat()));
    bindings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::offers;

    #[track_caller]
    fn inlines(callee: &str, before: &str, after: &str) {
        offers(
            calls,
            &format!("{callee} void k() {{ {before} }}"),
            &format!("{callee} void k() {{ {after} }}"),
        );
    }

    #[test]
    fn inlines_into_an_expression() {
        inlines(
            "template <class T> T twice(T a) { return T(a) + a; }",
            "x = twice<int>(b * 2);",
            "x = (int((b * 2)) + (b * 2));",
        );
    }

    #[test]
    fn inlines_statements_before_their_use() {
        inlines("int f(long a) { int t = a; return t; }", "x = f(0);", "long a = 0; int t = a; x = t;");
    }

    #[test]
    fn inlines_a_method_with_its_object() {
        inlines("struct S { int n; void set(int v) { n = v; } };", "s[0].set(1);", "s[0].n = 1;");
    }

    #[test]
    fn inlines_lambdas() {
        inlines("", "auto f = [](int a) { return a; }; x = f(2);", "x = 2;");
        inlines("", "[=] __device__ { g(); }();", "g();");
    }
}
