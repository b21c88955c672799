//! Writes the code that calls one device function or kernel with made-up arguments, and prints what comes of it.
//!
//! The arguments are global variables, so that no compiler can compute the result ahead of the run.

use super::callee::{Argument, Callee};

/// A kernel gets this many threads. It is also the value of each integer argument, as most of those are sizes.
const THREADS: usize = 32;
/// The length of the array behind a pointer. It holds a square of that size.
const ELEMENTS: usize = THREADS * THREADS;
/// A struct is filled with this byte, which makes each floating-point member an ordinary number below 1.
const FILL: &str = "0x3f";

/// Writes the callers of one function. Each is to stand after the user's code.
pub struct Callers<'a> {
    pub callee: &'a Callee,
    /// Whether results are compared bit by bit. Under a tolerance, only numbers can be printed.
    pub is_exact: bool,
}

impl Callers<'_> {
    /// The callers whose `main` only launches kernels without parameters, the simplest first. They call a kernel
    /// as a device function.
    pub fn on_device(&self) -> Vec<String> {
        let arguments = &self.callee.arguments;
        let mut callers = Vec::new();
        if self.callee.returns_value && !arguments.iter().any(|argument| argument.is_array) {
            callers.push(program("__device__", arguments, &[self.calling_kernel()]));
        }
        let kernels = [self.filling_kernel(), self.calling_kernel(), self.printing_kernel()];
        let [filling, _, printing] = &kernels;
        let shows_more = !filling.statements.is_empty() || !printing.statements.is_empty();
        if shows_more && (self.callee.returns_value || !printing.statements.is_empty()) {
            callers.push(program("__device__", arguments, &kernels));
        }
        callers
    }

    /// The callers that leave a kernel as it is, and launch it with its arguments.
    pub fn keeping_kernels(&self) -> Vec<String> {
        if !self.callee.is_kernel {
            return self.on_device();
        }
        let printing = self.printing_kernel();
        if printing.statements.is_empty() {
            return Vec::new();
        }
        let launch = format!("{};", self.callee.call(&format!("<<<1, {THREADS}>>>")));
        let own = Kernel { name: None, launch, statements: Vec::new() };
        vec![program("__managed__", &self.callee.arguments, &[self.filling_kernel(), own, printing])]
    }

    fn filling_kernel(&self) -> Kernel {
        Kernel::new("lone_fill", 1, self.callee.arguments.iter().filter_map(filling).collect())
    }

    fn calling_kernel(&self) -> Kernel {
        let call = self.callee.call("");
        let threads = if self.callee.is_kernel { THREADS } else { 1 };
        let statements = match (self.callee.returns_value, self.is_exact) {
            (false, _) => vec![format!("{call};")],
            (true, false) => vec![printing_number(&call)],
            (true, true) => vec![
                format!("auto result = {call};"),
                "unsigned words[(sizeof result + 3) / 4] = {};".to_owned(),
                "memcpy(words, &result, sizeof result);".to_owned(),
                "#pragma unroll".to_owned(),
                r#"for (unsigned word : words) printf("%x\n", word);"#.to_owned(),
            ],
        };
        Kernel::new("lone_call", threads, statements)
    }

    fn printing_kernel(&self) -> Kernel {
        let outputs = self.callee.arguments.iter().filter(|argument| argument.is_output);
        Kernel::new("lone_print", 1, outputs.filter_map(|output| self.printing(output)).collect())
    }

    fn printing(&self, output: &Argument) -> Option<String> {
        let name = &output.name;
        match initial_value(output) {
            Some(_) if output.is_array => Some(format!(
                "for (int i = 0; i < {ELEMENTS}; ++i) {}",
                printing_number(&format!("{name}[i]"))
            )),
            Some(_) => Some(printing_number(name)),
            None if self.is_exact => Some(format!(
                r#"for (unsigned i = 0; i < sizeof {name}; ++i) printf("%d\n", ((unsigned char *)&{name})[i]);"#
            )),
            None => None,
        }
    }
}

/// One launch of `main`.
struct Kernel {
    /// The user's own kernel has none here, because it is defined already.
    name: Option<&'static str>,
    launch: String,
    statements: Vec<String>,
}

impl Kernel {
    fn new(name: &'static str, threads: usize, statements: Vec<String>) -> Self {
        Self { name: Some(name), launch: format!("{name}<<<1, {threads}>>>();"), statements }
    }
}

/// `space` says where the arguments live. A kernel with nothing to do is left out.
fn program(space: &str, arguments: &[Argument], kernels: &[Kernel]) -> String {
    let mut lines = vec![String::new()];
    lines.extend(arguments.iter().map(|argument| declaration(argument, space)));
    let mut launches = Vec::new();
    for kernel in kernels {
        if let Some(name) = kernel.name {
            if kernel.statements.is_empty() {
                continue;
            }
            lines.push(format!("__global__ void {name}() {{\n{}\n}}", kernel.statements.join("\n")));
        }
        launches.push(kernel.launch.as_str());
    }
    lines.push(format!("int main() {{\n{}\ncudaDeviceSynchronize();\n}}\n", launches.join("\n")));
    lines.join("\n")
}

/// What the variable starts with, if its type is a number.
fn initial_value(argument: &Argument) -> Option<String> {
    const INTEGER_WORDS: [&str; 7] = ["signed", "unsigned", "char", "short", "int", "long", "__int128"];
    match argument.type_name.as_str() {
        "float" | "double" => Some("1.3".to_owned()),
        "bool" => Some("true".to_owned()),
        words if words.split(' ').all(|word| INTEGER_WORDS.contains(&word)) => Some(THREADS.to_string()),
        _ => None,
    }
}

fn declaration(argument: &Argument, space: &str) -> String {
    let Argument { name, type_name, .. } = argument;
    match initial_value(argument) {
        _ if argument.is_array => format!("{space} {type_name} {name}[{ELEMENTS}];"),
        Some(value) => format!("{space} {type_name} {name} = {value};"),
        None => format!("{space} {type_name} {name};"),
    }
}

/// The elements of an array of numbers are small, so that they can serve as indices too.
fn filling(argument: &Argument) -> Option<String> {
    let name = &argument.name;
    match initial_value(argument) {
        None => Some(format!("memset((void *)&{name}, {FILL}, sizeof {name});")),
        Some(_) if argument.is_array => {
            Some(format!("for (int i = 0; i < {ELEMENTS}; ++i) {name}[i] = i % 23 * 1.3 + 1;"))
        }
        Some(_) => None,
    }
}

fn printing_number(expression: &str) -> String {
    format!(r#"printf("%.17g\n", (double){expression});"#)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::ptx::{Definition, Module};
    use crate::lang::{Language, Unit, tokens};

    const MEMBER: &str = ".weak .func (.param .b32 func_retval0) _ZNK6ToCellIiEclERK3Hiti";
    const KERNEL: &str = ".visible .entry _ZN3sim5scaleEPfPKfi";

    fn callee_of(header: &str) -> Option<Callee> {
        let ptx = format!("{header}()\n{{\n ret;\n}}\n");
        let source = "template <class> struct ToCell {}; namespace sim {} void scan(); void idle(int);";
        let unit = Unit::new(tokens(source), Language::Cpp);
        let (name, text) = Module::new(&ptx).definitions().next().unwrap();
        Callee::of(&Definition::new(name, text), &unit)
    }

    #[test]
    fn a_member_of_a_template_is_called_on_an_object() {
        let programs = Callers { callee: &callee_of(MEMBER).unwrap(), is_exact: true }.on_device();
        assert_eq!(programs.len(), 2);
        let declarations = "__device__ ToCell<int> object;\n__device__ Hit argument1;\n\
                            __device__ int argument2 = 32;\n";
        assert!(programs[0].contains(declarations), "{}", programs[0]);
        assert!(programs[0].contains("auto result = object(argument1, argument2);"));
        assert!(!programs[0].contains("lone_fill"));
        assert!(programs[1].contains("memset((void *)&argument1, 0x3f, sizeof argument1);"));
        assert!(
            programs[1].contains("lone_fill<<<1, 1>>>();\nlone_call<<<1, 1>>>();\ncudaDeviceSynchronize")
        );
    }

    #[test]
    fn under_a_tolerance_a_result_is_printed_as_a_number() {
        let programs = Callers { callee: &callee_of(MEMBER).unwrap(), is_exact: false }.on_device();
        assert!(programs[0].contains("(double)object(argument1, argument2)"), "{}", programs[0]);
    }

    #[test]
    fn a_kernel_gets_arrays_and_only_its_outputs_are_printed() {
        let callers = Callers { callee: &callee_of(KERNEL).unwrap(), is_exact: true };
        let [called] = &callers.on_device()[..] else { panic!("one program") };
        assert!(called.contains("sim::scale(argument1, argument2, argument3);"));
        assert!(called.contains("lone_call<<<1, 32>>>();"));
        let [launched] = &callers.keeping_kernels()[..] else { panic!("one program") };
        assert!(launched.contains("sim::scale<<<1, 32>>>(argument1, argument2, argument3);"));
        assert!(launched.contains("(double)argument1[i]"));
        assert!(!launched.contains("(double)argument2[i]"));
    }

    #[test]
    fn a_function_of_a_library_or_without_effect_is_not_called() {
        assert!(callee_of(".visible .entry _ZN3cub4scanEPf").is_none());
        let idle = Callers { callee: &callee_of(".visible .entry _Z4idlei").unwrap(), is_exact: true };
        assert!(idle.on_device().is_empty() && idle.keeping_kernels().is_empty());
    }
}
