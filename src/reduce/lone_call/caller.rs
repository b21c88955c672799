//! Writes a `main` that calls one device function or kernel with made-up arguments, and prints what comes of it.

use crate::lang::Unit;
use crate::lang::cpp::Form;
use crate::lang::ptx::{Definition, Symbol};

/// A kernel is launched with this many threads. It is also the value of each integer argument, as most of those
/// are sizes.
const THREADS: usize = 32;
/// The length of the array behind a pointer. It holds a square of that size.
const ELEMENTS: usize = THREADS * THREADS;
/// A struct is filled with this byte, which makes each floating-point member an ordinary number below 1.
const FILL: &str = "0x3f";

/// One of the user's functions, as its mangled name describes it.
pub struct Callee {
    /// For a member function, this is the name without its class.
    name: String,
    /// The object of a member function comes first.
    arguments: Vec<Argument>,
    is_member: bool,
    is_kernel: bool,
    returns_value: bool,
}

/// A global variable that is passed to the function.
struct Argument {
    name: String,
    /// The variable's type, or that of its elements.
    type_name: String,
    is_array: bool,
    /// Whether the function may change it.
    is_output: bool,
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
    fn call(&self, launch: &str) -> String {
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

/// The programs to try for a function, the simplest first. Each is to stand after the user's code.
pub fn callers(callee: &Callee) -> Vec<String> {
    let mut programs = Vec::new();
    let has = |test: fn(&Argument) -> bool| callee.arguments.iter().any(test);
    if callee.returns_value && !has(|argument| argument.is_array) {
        programs.push(program(callee, false));
    }
    let needs_host = has(|argument| argument.is_array || argument.is_output || argument.value().is_none());
    if needs_host && (callee.returns_value || has(|argument| argument.is_output)) {
        programs.push(program(callee, true));
    }
    programs
}

/// If `is_managed`, the host fills the arrays and structs, and prints them afterwards. Otherwise structs are zero.
fn program(callee: &Callee, is_managed: bool) -> String {
    let mut lines = vec![String::new(), "#include <cstdio>".to_owned()];
    let space = if is_managed { "__managed__" } else { "__device__" };
    lines.extend(callee.arguments.iter().map(|argument| argument.declaration(space)));

    let mut launch = format!("{};", callee.call(&format!("<<<1, {THREADS}>>>")));
    if !callee.is_kernel {
        lines.push("__global__ void lone_call() {".to_owned());
        if callee.returns_value {
            lines.push(format!("auto result = {};", callee.call("")));
            lines.push(printing_bytes("result"));
        } else {
            lines.push(format!("{};", callee.call("")));
        }
        lines.push("}".to_owned());
        launch = "lone_call<<<1, 1>>>();".to_owned();
    }

    let managed = if is_managed { callee.arguments.as_slice() } else { &[] };
    lines.push("int main() {".to_owned());
    lines.extend(managed.iter().filter_map(Argument::filling));
    lines.push(launch);
    lines.push("cudaDeviceSynchronize();".to_owned());
    lines.extend(managed.iter().filter(|argument| argument.is_output).map(Argument::printing));
    lines.push("}\n".to_owned());
    lines.join("\n")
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

    /// What the variable starts with, if its type is a number.
    fn value(&self) -> Option<String> {
        const INTEGER_WORDS: [&str; 7] = ["signed", "unsigned", "char", "short", "int", "long", "__int128"];
        match self.type_name.as_str() {
            "float" | "double" => Some("1.3".to_owned()),
            "bool" => Some("true".to_owned()),
            words if words.split(' ').all(|word| INTEGER_WORDS.contains(&word)) => Some(THREADS.to_string()),
            _ => None,
        }
    }

    fn declaration(&self, space: &str) -> String {
        let Self { name, type_name, .. } = self;
        match self.value() {
            _ if self.is_array => format!("{space} {type_name} {name}[{ELEMENTS}];"),
            Some(value) => format!("{space} {type_name} {name} = {value};"),
            None => format!("{space} {type_name} {name};"),
        }
    }

    /// The elements of an array of numbers are small, so that they can serve as indices too.
    fn filling(&self) -> Option<String> {
        let name = &self.name;
        match self.value() {
            None => Some(format!("memset((void *)&{name}, {FILL}, sizeof {name});")),
            Some(_) if self.is_array => {
                Some(format!("for (int i = 0; i < {ELEMENTS}; ++i) {name}[i] = i % 23 * 1.3 + 1;"))
            }
            Some(_) => None,
        }
    }

    fn printing(&self) -> String {
        let name = &self.name;
        if self.is_array && self.value().is_some() {
            return format!(r#"for (int i = 0; i < {ELEMENTS}; ++i) printf("%.17g\n", (double){name}[i]);"#);
        }
        printing_bytes(name)
    }
}

/// This works for any type.
fn printing_bytes(variable: &str) -> String {
    format!(
        r#"for (unsigned i = 0; i < sizeof {variable}; ++i) printf("%d\n", ((unsigned char *)&{variable})[i]);"#
    )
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::ptx::Module;
    use crate::lang::{Language, tokens};

    fn callers_of(header: &str, source: &str) -> Vec<String> {
        let ptx = format!("{header}()\n{{\n ret;\n}}\n");
        let unit = Unit::new(tokens(source), Language::Cpp);
        let (name, text) = Module::new(&ptx).definitions().next().unwrap();
        Callee::of(&Definition::new(name, text), &unit).map(|callee| callers(&callee)).unwrap_or_default()
    }

    #[test]
    fn a_member_of_a_template_is_called_on_an_object() {
        let header = ".weak .func (.param .b32 func_retval0) _ZNK6ToCellIiEclERK3Hiti";
        let programs = callers_of(header, "template <class> struct ToCell {};");
        assert_eq!(programs.len(), 2);
        let declarations = "__device__ ToCell<int> object;\n__device__ Hit argument1;\n\
                            __device__ int argument2 = 32;\n";
        assert!(programs[0].contains(declarations), "{}", programs[0]);
        assert!(programs[0].contains("auto result = object(argument1, argument2);"));
        assert!(programs[1].contains("memset((void *)&argument1, 0x3f, sizeof argument1);"));
    }

    #[test]
    fn a_kernel_gets_arrays_and_only_its_outputs_are_printed() {
        let programs = callers_of(".visible .entry _ZN3sim5scaleEPfPKfi", "namespace sim {}");
        assert_eq!(programs.len(), 1);
        assert!(programs[0].contains("sim::scale<<<1, 32>>>(argument1, argument2, argument3);"));
        assert!(programs[0].contains("(double)argument1[i]"));
        assert!(!programs[0].contains("(double)argument2[i]"));
    }

    #[test]
    fn a_function_of_a_library_or_without_effect_is_not_called() {
        assert!(callers_of(".visible .entry _ZN3cub4scanEPf", "void scan();").is_empty());
        assert!(callers_of(".visible .entry _Z4idlei", "void idle(int);").is_empty());
    }
}
