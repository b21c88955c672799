//! Replaces calls by the bodies of functions and lambdas.

use ustr::ustr;

use super::calls::Call;
use super::evident_types::evident_type;
use super::signature::{Parameter, accepts};
use super::snippets::{as_operand, copies, definition, parenthesised};
use super::substitute::Bindings;
use super::view::View;
use crate::lang::cpp::statements::lambda_start;
use crate::lang::cpp::{Declaration, Form, Role, Statement, expressions};
use crate::lang::{Edit, Span, Token, tokens};

/// A function whose name has more declarations than this is left for later.
const MAX_OVERLOADS: usize = 8;
/// The most calls that one edit replaces.
const MAX_CALLS: usize = 16;
/// How many calls of one function also get an edit of their own.
const MAX_SINGLE_CALLS: usize = 4;
/// `operator()` is tried at every call of a variable, which is affordable only below this many tokens.
const LARGEST_UNIT_FOR_CALL_OPERATORS: usize = 2000;

/// How the arguments reach the inlined body.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    /// Each argument stands wherever its parameter did.
    ByName,
    /// Parameters become local variables, which keeps their types.
    ByVariable,
}

/// A function or lambda to inline.
struct Callee<'a> {
    parameters: Vec<Parameter>,
    body: usize,
    /// `None` for a lambda.
    declaration: Option<&'a Declaration>,
    /// The statement that gives a lambda its name. It goes when all the calls have been replaced.
    naming_statement: Option<Span>,
}

/// A callee's body, with the arguments of one call put in.
struct Expansion {
    /// All statements but a final `return`.
    statements: Vec<Token>,
    /// What the final `return` returns, if there is one.
    result: Option<Vec<Token>>,
    result_is_atom: bool,
}

/// Inlines each function and lambda, at all of its calls together and at a few of them alone.
pub fn calls(view: &View, edits: &mut Vec<Edit>) {
    for function in view.of_form(Form::Function) {
        if !function.is_kernel(view) && !view.is_in_large_class(function) {
            inline_function(view, function, edits);
        }
    }
    for body in view.openers("{") {
        if let Some(start) = lambda_start(view, body) {
            inline_lambda(view, start, body, edits);
        }
    }
}

fn inline_function(view: &View, function: &Declaration, edits: &mut Vec<Edit>) {
    let Some(name) = function.name else { return };
    let Some(open) = function.parameters else { return };
    let Some(body) = function.body else { return };
    let parameters = Parameter::list(view, open);
    let mut calls = possible_calls(view, name);
    calls.retain(|call| {
        let is_recursive = function.span.contains(&call.name);
        !call.is_launch && !is_recursive && accepts(&parameters, view.items(call.arguments).len())
    });
    calls.truncate(MAX_CALLS);
    let callee = Callee { parameters, body, declaration: Some(function), naming_statement: None };
    callee.propose(view, &calls, edits);
}

/// The calls that may mean the function that is declared at `name`.
fn possible_calls(view: &View, name: usize) -> Vec<Call> {
    if view.at(name) == "operator" {
        if view.at(name + 1) == "(" && view.size() < LARGEST_UNIT_FOR_CALL_OPERATORS {
            return calls_of_variables(view);
        }
        return Vec::new();
    }
    if view.editable(view.text(name)).nth(MAX_OVERLOADS).is_some() {
        return Vec::new();
    }
    Call::all(view, view.text(name)).collect()
}

/// The calls of variables, each of which may mean any `operator()`.
fn calls_of_variables(view: &View) -> Vec<Call> {
    let is_variable = |at: usize| {
        view.local_declaration(at).is_some()
            || view.declarations_of(view.text(at)).any(|declaration| declaration.form == Form::Variable)
    };
    let mut calls = Vec::new();
    for &at in &view.positions {
        if view.is_name(at) && view.at(at + 1) == "(" && !view.outline.declares(at) && is_variable(at) {
            calls.extend(Call::at(view, at));
        }
    }
    calls
}

/// Inlines a lambda that is called on the spot, or through the local variable that it initialises.
fn inline_lambda(view: &View, start: usize, body: usize, edits: &mut Vec<Edit>) {
    let open = view.find(view.skip(start)..body, "(").filter(|&open| view.before(open) != "noexcept");
    let parameters = Parameter::list_if_any(view, open);
    let mut callee = Callee { parameters, body, declaration: None, naming_statement: None };
    let end = view.skip(body);
    if view.opens(end, "(") {
        let call = Call { name: start, span: start..view.skip(end), arguments: end, is_launch: false };
        callee.propose(view, &[call], edits);
        return;
    }
    let Some(statement) = view.statement_at(start) else { return };
    let Role::Declares(name) = statement.role else { return };
    if view.has_room(name, view.scope_of(name), end - body) {
        let uses = view.uses_in(view.text(name), view.scope_of(name));
        let calls: Vec<Call> = uses.filter_map(|at| Call::at(view, at)).collect();
        callee.naming_statement = Some(statement.span.clone());
        callee.propose(view, &calls, edits);
    }
}

impl Callee<'_> {
    fn propose(&self, view: &View, calls: &[Call], edits: &mut Vec<Edit>) {
        self.propose_passing(view, calls, Passing::ByName, edits);
        if self.parameters.iter().any(|parameter| parameter.name.is_some()) {
            self.propose_passing(view, calls, Passing::ByVariable, edits);
        }
    }

    fn propose_passing(&self, view: &View, calls: &[Call], passing: Passing, edits: &mut Vec<Edit>) {
        let mut everywhere = Edit::default();
        for call in calls {
            self.expand(view, call, passing).replace_call(view, call, &mut everywhere);
        }
        if !everywhere.is_empty() {
            if let Some(statement) = &self.naming_statement {
                everywhere.remove(statement.clone());
            }
            edits.push(everywhere);
        }
        if calls.len() > 1 {
            for call in calls.iter().take(MAX_SINGLE_CALLS) {
                let mut edit = Edit::default();
                self.expand(view, call, passing).replace_call(view, call, &mut edit);
                edits.push(edit);
            }
        }
    }

    fn expand(&self, view: &View, call: &Call, passing: Passing) -> Expansion {
        let mut bindings = Bindings::default();
        if let Some(function) = self.declaration {
            self.bind_template_parameters(view, function, call, &mut bindings);
            bind_members(view, function, call, &mut bindings);
        }
        let arguments = view.items(call.arguments);
        let mut statements = match passing {
            Passing::ByName => Vec::new(),
            Passing::ByVariable => self.parameters_as_variables(view, &arguments, &mut bindings),
        };
        let operands: Vec<_> = arguments.iter().map(|argument| as_operand(view, argument.clone())).collect();
        bindings.bind_in_order(view, &self.parameters, &operands);

        let body = view.inside(self.body);
        let Some(last) = self.final_return(view) else {
            statements.extend(bindings.applied(view, body));
            return Expansion { statements, result: None, result_is_atom: false };
        };
        statements.extend(bindings.applied(view, body.start..last.span.start));
        let result = last.span.start + 1..last.span.end - 1;
        let result_is_atom = expressions::is_atom(view, result.clone());
        Expansion { statements, result: Some(bindings.applied(view, result)), result_is_atom }
    }

    /// The `return` that ends the body, unless it is inside an inner block.
    fn final_return<'a>(&self, view: &'a View) -> Option<&'a Statement> {
        let body = view.inside(self.body);
        view.statement_at(body.end - 1).filter(|last| {
            last.role == Role::Return
                && last.span.start >= body.start
                && view.enclosing(last.span.start) == Some(self.body)
        })
    }

    /// Declares a local variable for each parameter, and binds the parameter to that variable.
    fn parameters_as_variables(
        &self,
        view: &View,
        arguments: &[Span],
        bindings: &mut Bindings,
    ) -> Vec<Token> {
        let mut statements = Vec::new();
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            let Some(name) = parameter.name else { continue };
            // `int a = a;` would read the new variable, and not the caller's.
            if parameter.is_pack || view.same_text(name..name + 1, argument.clone()) {
                continue;
            }
            let type_span = if parameter.is_output(view) {
                parameter.type_span.clone()
            } else {
                parameter.value_type(view)
            };
            let is_unbound_template_parameter =
                |at| view.is_name(at) && view.local_declaration(at).is_some() && !bindings.has(view.text(at));
            let variable_type = if type_span.clone().any(is_unbound_template_parameter) {
                tokens("auto")
            } else {
                bindings.applied(view, type_span)
            };
            statements.extend(definition(variable_type, view.copy_token(name), view.copy(argument.clone())));
            bindings.bind(view.text(name), view.copy_token(name));
        }
        statements
    }

    /// Binds the function's template parameters: to explicit arguments first, then to the types that the
    /// call's arguments show, and last to their defaults.
    fn bind_template_parameters(
        &self,
        view: &View,
        function: &Declaration,
        call: &Call,
        bindings: &mut Bindings,
    ) {
        let Some(header) = function.template else { return };
        let template_parameters = Parameter::list(view, header);
        if let Some(open) = view.template_arguments(call.name) {
            let explicit = copies(view, &view.items(open));
            let given = explicit.len().min(template_parameters.len());
            bindings.bind_in_order(view, &template_parameters[..given], &explicit);
        }
        for (parameter, argument) in self.parameters.iter().zip(view.items(call.arguments)) {
            let actual = evident_type(view, argument);
            bindings.unify(view, &template_parameters, &[parameter.value_type(view)], actual.as_slice());
        }
        bindings.bind_in_order(view, &template_parameters, &[]);
    }
}

/// Binds what a member function takes from its class: the template parameters, the other members and `this`.
fn bind_members(view: &View, function: &Declaration, call: &Call, bindings: &mut Bindings) {
    let Some(class) = view.class_of(function) else { return };
    let is_call_operator = view.identifier(function).is_none();
    let prefix = if is_call_operator { call.span.start..call.arguments } else { call.prefix(view) };
    // A call without a prefix stands in the same class, where these names keep their meaning.
    if prefix.is_empty() {
        return;
    }
    let class_arguments = view.skip_back(prefix.end - 1);
    if view.opens(class_arguments, "<") {
        bindings.bind_template(view, class, Some(class_arguments));
    }
    bindings.guess_template(view, class.template);

    // This is `object.`, `pointer->` or `Class::`.
    let mut selector = view.copy(prefix.clone());
    if is_call_operator {
        selector.extend(tokens("."));
    }
    let is_hidden =
        |name| view.occurrences_in(name, function.span.clone()).iter().any(|&at| view.outline.declares(at));
    for member in view.members(class).filter(|member| matches!(member.form, Form::Variable | Form::Function))
    {
        for name in member.names().filter(|&name| view.is_name(name) && !is_hidden(view.text(name))) {
            bindings.bind(view.text(name), [selector.clone(), view.copy_token(name)].concat());
        }
    }
    let mut this = tokens(if view.before(prefix.end) == "->" { "" } else { "&" });
    this.extend_from_slice(&selector[..selector.len() - 1]);
    bindings.bind(ustr("this"), parenthesised(this));
}

impl Expansion {
    /// Extends `edit` to replace the call. It adds nothing if the body cannot stand there.
    fn replace_call(self, view: &View, call: &Call, edit: &mut Edit) {
        let statement = view.statement_at(call.span.start);
        if let Some(statement) = statement
            && statement.span.end == call.span.end + 1
        {
            let before_call = statement.span.start..call.span.start;
            let is_returned = statement.role == Role::Return && before_call.len() == 1;
            if before_call.is_empty() || is_returned {
                self.replace_statement(view, statement, before_call, edit);
                return;
            }
        }
        let Some(result) = self.result.filter(|result| !result.is_empty()) else { return };
        if !self.statements.is_empty() {
            let Some(statement) = statement.filter(|statement| statement.in_block) else { return };
            edit.insert(statement.span.start, self.statements);
        }
        edit.replace(call.span.clone(), if self.result_is_atom { result } else { parenthesised(result) });
    }

    /// Replaces `f();` or `return f();`. `before_call` is the `return`, or is empty.
    fn replace_statement(self, view: &View, statement: &Statement, before_call: Span, edit: &mut Edit) {
        let mut text = self.statements;
        if let Some(result) = self.result {
            text.extend([view.copy(before_call), result, tokens(";")].concat());
        }
        let fills_its_block = statement.in_block
            && view.before(statement.span.start) == "{"
            && view.at(statement.span.end) == "}";
        if !fills_its_block {
            text = [tokens("{"), text, tokens("}")].concat();
        }
        edit.replace(statement.span.clone(), text);
    }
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
