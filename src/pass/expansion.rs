//! Writes the body of a function or lambda in the place of one call.

use ustr::ustr;

use super::calls::Call;
use super::declared_types::type_name;
use super::evident_types::evident_type;
use super::members::class_in_qualifier;
use super::signature::Parameter;
use super::snippets::{as_operand, copies, definition, parenthesised};
use super::substitute::Bindings;
use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, Statement, expressions};
use crate::lang::{Edit, Span, Token, tokens};

/// How the arguments reach the inlined body.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// Each argument stands wherever its parameter did.
    ByName,
    /// Parameters become local variables, which keeps their types.
    ByVariable,
}

/// A function or lambda to inline.
pub struct Callee<'a> {
    pub parameters: Vec<Parameter>,
    pub body: usize,
    /// `None` for a lambda.
    pub declaration: Option<&'a Declaration>,
}

/// A callee's body, with the arguments of one call put in.
struct Expansion {
    /// All statements but a final `return`.
    statements: Vec<Token>,
    /// What the final `return` returns, if there is one.
    result: Option<Vec<Token>>,
    result_is_atom: bool,
    /// Whether the statements need a block of their own, because they may declare names or branch.
    needs_block: bool,
}

impl Callee<'_> {
    /// Extends `edit` to replace the call. It adds nothing if the body cannot stand there.
    pub fn inline_at(&self, view: &View, call: &Call, passing: Passing, edit: &mut Edit) {
        self.expand(view, call, passing).replace_call(view, call, edit);
    }

    fn expand(&self, view: &View, call: &Call, passing: Passing) -> Expansion {
        let mut bindings = Bindings::for_inlining();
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
        let needs_block = !statements.is_empty() || self.only_expression(view).is_none();
        let Some(last) = self.final_return(view) else {
            statements.extend(bindings.applied(view, body));
            return Expansion { statements, result: None, result_is_atom: false, needs_block };
        };
        statements.extend(bindings.applied(view, body.start..last.span.start));
        let result = last.span.start + 1..last.span.end - 1;
        let result_is_atom = expressions::is_atom(view, result.clone());
        let mut value = bindings.applied(view, result.clone());
        // The braces of `return {a, b};` take their type from the function, which the caller does not see.
        if view.opens(result.start, "{")
            && let Some(result_type) = self.result_type(view)
        {
            value.splice(..0, bindings.applied(view, result_type));
        }
        Expansion { statements, result: Some(value), result_is_atom, needs_block }
    }

    fn result_type(&self, view: &View) -> Option<Span> {
        let function = self.declaration?;
        function.trailing_type(view).or_else(|| function.leading_type(view))
    }

    /// The expression that the whole body returns or evaluates, if it does nothing else.
    pub fn only_expression(&self, view: &View) -> Option<Span> {
        let body = view.inside(self.body);
        let statement = view.statement_at(body.start).filter(|statement| statement.span == body)?;
        match statement.role {
            Role::Return => Some(body.start + 1..body.end - 1),
            Role::Expression => Some(body.start..body.end - 1),
            _ => None,
        }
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
        let mut template_parameters = Parameter::list(view, header);
        if let Some(open) = view.template_arguments(call.name) {
            let explicit = copies(view, &view.items(open));
            let given = explicit.len().min(template_parameters.len());
            bindings.bind_in_order(view, &template_parameters[..given], &explicit);
        }
        for (parameter, argument) in self.parameters.iter().zip(view.items(call.arguments)) {
            let actual = evident_type(view, argument);
            bindings.unify(view, &template_parameters, &[parameter.value_type(view)], actual.as_slice());
        }
        // A pack that is still unbound is deduced from the arguments, and so is not empty.
        template_parameters.retain(|parameter| !parameter.is_pack);
        bindings.bind_in_order(view, &template_parameters, &[]);
    }
}

/// Binds what a member function takes from its class: the template parameters, the other members and `this`.
fn bind_members(view: &View, function: &Declaration, call: &Call, bindings: &mut Bindings) {
    let Some(class) = view.class_of(function).or_else(|| class_in_qualifier(view, function)) else { return };
    let is_call_operator = view.identifier(function).is_none();
    let prefix = if is_call_operator { call.span.start..call.arguments } else { call.prefix(view) };
    // A call without a prefix stands in the same class, where these names keep their meaning.
    if prefix.is_empty() {
        return;
    }
    let object = if is_call_operator { prefix.clone() } else { prefix.start..prefix.end - 1 };
    if let Some(arguments) = class_arguments(view, class, object) {
        bindings.bind_template(view, class, Some(arguments));
    }
    bindings.guess_template(view, class.template);

    // This is `object.`, `pointer->` or `Class::`.
    let mut selector = view.copy(prefix.clone());
    if is_call_operator {
        selector.extend(tokens("."));
    }
    let is_hidden =
        |name| view.occurrences_in(name, function.span.clone()).iter().any(|&at| view.outline.declares(at));
    for member in view.members(class).filter(|member| !view.is_constructor(member)) {
        for name in member.names().filter(|&name| view.is_name(name) && !is_hidden(view.text(name))) {
            let value = match member.form {
                Form::Variable | Form::Function => [selector.clone(), view.copy_token(name)].concat(),
                Form::Alias if member.template.is_none() && view.at(name + 1) == "=" => {
                    bindings.applied(view, name + 2..member.span.end - 1)
                }
                Form::Alias if view.at(member.head) == "typedef" => {
                    bindings.applied(view, member.head + 1..name)
                }
                Form::Class | Form::Enum if class.template.is_none() => {
                    let Some(class_name) = class.name else { continue };
                    [view.copy_token(class_name), tokens("::"), view.copy_token(name)].concat()
                }
                _ => continue,
            };
            bindings.bind(view.text(name), value);
        }
    }
    let mut this = tokens(if view.before(prefix.end) == "->" { "" } else { "&" });
    this.extend_from_slice(&selector[..selector.len() - 1]);
    bindings.bind(ustr("this"), parenthesised(this));
}

/// The `<` of the template arguments of a class, in the `Class<…>` before a call or in the type of its object.
fn class_arguments(view: &View, class: &Declaration, object: Span) -> Option<usize> {
    let last = view.skip_back(object.end);
    if view.opens(last, "<") {
        return Some(last);
    }
    let class_name = type_name(view, evident_type(view, object)?)?;
    if class.key(view) == Some(view.text(class_name)) { view.template_arguments(class_name) } else { None }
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
        if self.needs_block && !fills_its_block {
            text = [tokens("{"), text, tokens("}")].concat();
        }
        edit.replace(statement.span.clone(), text);
    }
}
