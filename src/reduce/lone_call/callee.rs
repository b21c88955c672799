//! Reads from the mangled name of a device function or kernel how it can be called.

use crate::lang::Unit;
use crate::lang::cpp::Form;
use crate::lang::ptx::{Definition, Symbol};

/// One of the user's functions, as its mangled name describes it.
pub struct Callee {
    /// For a member function, this is the name without its class.
    name: String,
    /// The object of a member function comes first.
    pub arguments: Vec<Argument>,
    is_member: bool,
    pub is_kernel: bool,
    pub returns_value: bool,
}

/// A global variable that is passed to the function.
pub struct Argument {
    pub name: String,
    /// The variable's type, or that of its elements.
    pub type_name: String,
    pub is_array: bool,
    /// Whether the function may change it.
    pub is_output: bool,
}

impl Callee {
    /// Returns `None` for a function that `unit` does not declare, or that no other code could name.
    pub fn of(definition: &Definition, unit: &Unit) -> Option<Self> {
        let (qualified, parameters) = definition.signature()?;
        let path = Symbol { qualified: qualified.clone() }.path();
        let declares = |name, forms: &[Form]| {
            let mut declarations = unit.outline.declarations.iter();
            declarations.any(|known| known.key(unit) == Some(name) && forms.contains(&known.form))
        };
        // An operator outside a class has no name in its path.
        let is_users = match path.first() {
            Some(&outermost) => declares(outermost, &[Form::Namespace, Form::Class, Form::Function]),
            None => qualified.starts_with("operator"),
        };
        if !is_users || qualified.contains(['{', '~']) || parameters.contains(['{', '(']) {
            return None;
        }

        let mut arguments = Vec::new();
        let mut name = qualified.as_str();
        let (scope, own_name) = scope_and_name(&qualified);
        let class = Symbol { qualified: scope.to_owned() }.own_name();
        let is_member = class.is_some_and(|class| declares(class, &[Form::Class]));
        if is_member {
            if class.is_some_and(|class| class == own_name) {
                return None;
            }
            name = own_name;
            let is_output = !definition.is_const_member();
            let type_name = scope.to_owned();
            arguments.push(Argument { name: "object".to_owned(), type_name, is_array: false, is_output });
        }
        for (number, parameter) in (1..).zip(split_parameters(&parameters)) {
            arguments.push(Argument::for_parameter(format!("argument{number}"), &parameter)?);
        }
        Some(Self {
            name: name.to_owned(),
            arguments,
            is_member,
            is_kernel: definition.is_kernel,
            returns_value: definition.returns_value,
        })
    }

    /// The call, with `launch` between the name and the arguments.
    pub fn call(&self, launch: &str) -> String {
        let passed = &self.arguments[usize::from(self.is_member)..];
        let names: Vec<&str> = passed.iter().map(|argument| argument.name.as_str()).collect();
        let function = match self.name.as_str() {
            "operator()" => "object".to_owned(),
            name if self.is_member => format!("object.{name}"),
            name => name.to_owned(),
        };
        format!("{function}{launch}({})", names.join(", "))
    }
}

impl Argument {
    /// `parameter` is a type as the demangler prints it, such as `float const*`. Returns `None` for a pointer
    /// that says nothing of what it points to.
    fn for_parameter(name: String, parameter: &str) -> Option<Self> {
        let is_array = parameter.contains('*');
        let is_indirect = is_array || parameter.ends_with('&');
        let target = parameter.trim_end_matches(" restrict").trim_end_matches(['*', '&']);
        let type_name = target.trim_end_matches(" volatile").trim_end_matches(" const");
        if type_name == "void" || parameter.matches('*').count() > 1 || parameter.ends_with("&&") {
            return None;
        }
        let is_output = is_indirect && !target.ends_with(" const");
        Some(Self { name, type_name: type_name.to_owned(), is_array, is_output })
    }
}

/// Cuts a name at its last `::` outside template arguments. The scope of a global name is empty.
fn scope_and_name(qualified: &str) -> (&str, &str) {
    // The sign of an operator may look like a bracket.
    let end = qualified.find("::operator").map_or(qualified.len(), |start| start + "::".len());
    let mut depth = 0;
    let mut cut = ("", qualified);
    for (at, character) in qualified[..end].char_indices() {
        match character {
            '<' => depth += 1,
            '>' => depth -= 1,
            ':' if depth == 0 && qualified[at..].starts_with("::") => {
                cut = (&qualified[..at], &qualified[at + "::".len()..]);
            }
            _ => {}
        }
    }
    cut
}

fn split_parameters(list: &str) -> Vec<String> {
    let mut parameters = Vec::new();
    let mut depth = 0;
    let mut start = 0;
    for (at, character) in list.char_indices().chain([(list.len(), ',')]) {
        match character {
            '<' => depth += 1,
            '>' => depth -= 1,
            ',' if depth == 0 && at > start => {
                parameters.push(list[start..at].trim().to_owned());
                start = at + 1;
            }
            _ => {}
        }
    }
    parameters
}
