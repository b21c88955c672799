//! Makes a device function, or one `asm` statement, the only kernel. One such edit skips every layer of
//! code that calls it.

use super::assembly::Assembly;
use super::declared_types::explicit_type;
use super::members::fields_used;
use super::parameters::discard_results;
use super::signature::Parameter;
use super::snippets::{comma_separated, definition, on_one_line, parenthesised};
use super::substitute::{Bindings, has_generic_shared_array};
use super::view::View;
use crate::lang::cpp::{Declaration, Form, OffloadModel, keywords};
use crate::lang::{Edit, Span, Token, tokens};

/// How many functions or statements are tried. Each is a long shot, and a library can hold thousands.
pub const MAX_FUNCTIONS: usize = 12;
/// For how many types the parameters of that type are tried as zero.
const MAX_ZEROED_TYPES: usize = 3;
/// Names that start like this belong to the language or the C library, and not to the GPU.
const GENERIC_BUILTINS: [&str; 4] = ["__builtin", "__is_", "__has_", "__assert"];

/// The text around statements that makes them run on the device. Under CUDA that is a kernel. Under OpenMP,
/// OpenACC and SYCL it is a region in a plain function.
struct Frame {
    /// What stands before the function's name.
    lead: &'static str,
    open: String,
    close: &'static str,
    is_region: bool,
}

impl Frame {
    fn of(model: OffloadModel) -> Self {
        match model {
            OffloadModel::Sycl => {
                let open = "{\nsycl::queue().single_task([=] {".to_owned();
                Self { lead: "void", open, close: "});}", is_region: true }
            }
            OffloadModel::Regions(launch) => {
                Self { lead: "void", open: format!("{{\n{launch}\n{{"), close: "}}", is_region: true }
            }
            OffloadModel::Kernels => {
                Self { lead: "__global__ void", open: "{".to_owned(), close: "}", is_region: false }
            }
        }
    }

    /// A function that has a region of its own needs none around it.
    fn around(model: OffloadModel, view: &View, function: &Declaration) -> Self {
        let frame = Self::of(model);
        if model.has_region_in(view, function.span.clone()) {
            return Self { open: "{".to_owned(), close: "}", ..frame };
        }
        frame
    }
}

/// Makes a kernel of a function that holds `asm` or calls an intrinsic. Such a trigger often needs nothing
/// from the callers.
pub fn from_intrinsic_user(view: &View, edits: &mut Vec<Edit>) {
    let is_intrinsic = |at| keywords::is_asm(view.at(at)) || calls_intrinsic(view, at);
    let cleared = without_roots(view);
    let model = OffloadModel::of(view);
    let is_candidate = |function: &&Declaration| {
        function.form == Form::Function
            && !view.is_prelude(function.span.start)
            && (function.says(view, "__device__") || model.has_regions())
            && function.span.clone().any(is_intrinsic)
            && !has_generic_shared_array(view, function)
    };
    let nearest_first = view.reach().order.iter().map(|&id| &view.outline.declarations[id]);
    for function in nearest_first.filter(is_candidate).take(MAX_FUNCTIONS) {
        for kernel in kernels_for(view, &Frame::around(model, view, function), function).unwrap_or_default() {
            let mut edit = cleared.clone();
            edit.insert(view.outermost(function).span.end, kernel);
            edits.push(edit);
        }
    }
}

/// Makes a kernel of one `asm` statement. Its constraints give the types of its operands, so this works
/// however deep in templates the statement stands.
pub fn from_asm_statement(view: &View, edits: &mut Vec<Edit>) {
    let frame = Frame::of(OffloadModel::of(view));
    let assemblies = view.statements.iter().filter_map(|statement| Assembly::parse(view, statement));
    for assembly in assemblies.filter(|assembly| !assembly.operands.is_empty()).take(MAX_FUNCTIONS) {
        let types: Option<Vec<OperandType>> =
            assembly.operands.iter().map(|operand| OperandType::of(operand.register_class(view))).collect();
        let Some(types) = types else { continue };
        // A constant from the callers may be the trigger, so the inputs of each type are also tried as zero.
        let mut input_types = types[assembly.outputs..].to_vec();
        input_types.retain(|&input_type| input_type != OperandType::Constant);
        input_types.sort_unstable();
        input_types.dedup();
        for zeroed in std::iter::once(None).chain(input_types.into_iter().map(Some)) {
            let mut edit = without_roots(view);
            edit.insert(view.len(), asm_kernel(view, &frame, &assembly, &types, zeroed));
            edits.push(edit);
        }
    }
}

/// What an operand of an `asm` statement needs for a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum OperandType {
    Constant,
    Scalar(&'static str),
}

impl OperandType {
    fn of(register_class: &str) -> Option<Self> {
        match register_class {
            "h" => Some(Self::Scalar("short")),
            "r" => Some(Self::Scalar("int")),
            "l" => Some(Self::Scalar("long")),
            "f" => Some(Self::Scalar("float")),
            "d" => Some(Self::Scalar("double")),
            "n" => Some(Self::Constant),
            _ => None,
        }
    }
}

/// A kernel that runs one `asm` statement on its parameters. The inputs of type `zeroed` are zero instead.
fn asm_kernel(
    view: &View,
    frame: &Frame,
    assembly: &Assembly,
    types: &[OperandType],
    zeroed: Option<OperandType>,
) -> Vec<Token> {
    let mut new_operands = Edit::default();
    let mut parameters = Vec::new();
    for (index, operand) in assembly.operands.iter().enumerate() {
        let is_output = index < assembly.outputs;
        let value = match types[index] {
            OperandType::Constant if operand.literal(view).is_some() => continue,
            OperandType::Constant => "1".to_owned(),
            OperandType::Scalar(scalar) if !is_output && zeroed == Some(types[index]) => {
                format!("({scalar})0")
            }
            OperandType::Scalar(scalar) => {
                let value = if is_output { format!("*out{index}") } else { format!("in{index}") };
                parameters.push(format!("{scalar} {value}"));
                value
            }
        };
        new_operands.replace(operand.value(view), tokens(&value));
    }
    let Frame { lead, open, close, .. } = frame;
    let name = view.unused_name("kernel");
    let parameters = parameters.join(", ");
    let mut kernel = tokens(&format!("\n{lead} {name}({parameters}) {open}\nasm volatile("));
    kernel.extend(new_operands.applied_within(&view.tokens, assembly.inside.clone()));
    kernel.extend(tokens(&format!(");\n{close}")));
    kernel
}

/// Whether this is a call of a reserved name that only the compiler or its prelude declares.
fn calls_intrinsic(view: &View, at: usize) -> bool {
    let word = view.at(at);
    view.is_name(at)
        && word.starts_with("__")
        && !GENERIC_BUILTINS.iter().any(|prefix| word.starts_with(prefix))
        && view.at(at + 1) == "("
        && !view.outline.declares(at)
        && view.local_declaration(at).is_none()
        && view.editable(view.text(at)).next().is_none()
}

/// Removes the present roots. The sweep then removes all that only they needed.
pub fn without_roots(view: &View) -> Edit {
    let mut edit = Edit::default();
    for declaration in &view.outline.declarations {
        let can_go = !view.is_prelude(declaration.span.start) && view.class_of(declaration).is_none();
        // The new kernel may need what an `#include` declares.
        let is_include = view.at(declaration.span.start).starts_with("#include");
        if can_go && !is_include && view.reach().is_root(view, declaration) {
            edit.remove(declaration.span.clone());
        }
    }
    edit
}

/// Kernels that have the body of a function. They differ in which of its parameters are zero.
fn kernels_for(view: &View, frame: &Frame, function: &Declaration) -> Option<Vec<Vec<Token>>> {
    let name = view.unused_name(&format!("{}_kernel", view.at(function.name?)));
    let parameters = Parameter::list(view, function.parameters?);
    let body = view.inside(function.body?);
    let bindings = Bindings::guessed_for(view, function);
    let mut body_edit = Edit::default();
    bindings.put_into(view, body.clone(), &mut body_edit);
    discard_results(view, function, &mut body_edit);
    let mut shared_parameters = fields_used(view, function, &bindings);
    if frame.is_region {
        shared_parameters.extend(pointers_for_globals(view, body.clone(), &mut body_edit));
    }
    let statements = body_edit.applied_within(&view.tokens, body);

    let mut kernels = Vec::new();
    for zeroed in choices_of_zero(view, &parameters) {
        let mut inputs = KernelInputs::with(shared_parameters.clone());
        for (index, parameter) in parameters.iter().enumerate() {
            inputs.add(view, &bindings, parameter, zeroed.contains(&index));
        }
        let mut kernel = tokens(&format!("\n{} {name}", frame.lead));
        kernel.extend(inputs.parameter_list());
        kernel.extend(tokens(&frame.open));
        kernel.extend(inputs.locals);
        kernel.extend_from_slice(&statements);
        kernel.extend(tokens(frame.close));
        kernels.push(kernel);
    }
    Some(kernels)
}

/// A region gets a private copy of a global number, and the optimiser then drops what is done through its address. So
/// for each global that `body` uses only as `&name`, this returns a parameter that points to one, and removes each `&`.
fn pointers_for_globals(view: &View, body: Span, body_edit: &mut Edit) -> Vec<Vec<Token>> {
    let mut parameters = Vec::new();
    for global in view.of_form(Form::Variable).filter(|variable| view.class_of(variable).is_none()) {
        let Some(name) = global.name else { continue };
        let uses: Vec<usize> = view.plain_uses_in(view.text(name), body.clone()).collect();
        if uses.is_empty() || uses.iter().any(|&at| view.before(at) != "&") {
            continue;
        }
        let Some(value_type) = explicit_type(view, name) else { continue };
        for at in uses {
            body_edit.remove(at - 1..at);
        }
        parameters.push([view.copy(value_type), tokens("*"), view.copy_token(name)].concat());
    }
    parameters
}

/// The declarations by which a kernel provides the names that a function's body uses.
pub struct KernelInputs {
    pub parameters: Vec<Vec<Token>>,
    pub locals: Vec<Token>,
}

impl KernelInputs {
    pub fn with(parameters: Vec<Vec<Token>>) -> Self {
        Self { parameters, locals: Vec::new() }
    }

    pub fn parameter_list(&self) -> Vec<Token> {
        on_one_line(parenthesised(comma_separated(self.parameters.iter().cloned())))
    }

    pub fn add(&mut self, view: &View, bindings: &Bindings, parameter: &Parameter, is_zero: bool) {
        let Some(name_position) = parameter.name else { return };
        let name = view.copy_token(name_position);
        let value_type = bindings.applied(view, parameter.value_type(view));
        if let Some(default) = &parameter.default {
            self.locals.extend(definition(value_type, name, bindings.applied(view, default.clone())));
        } else if is_zero {
            self.locals.extend([value_type, name, tokens("{};")].concat());
        } else if parameter.is_output(view) {
            // The result is written through a pointer, so that the optimiser cannot drop it.
            let pointer = tokens(&view.unused_name(&format!("{}_out", view.at(name_position))));
            self.locals
                .extend([tokens("auto &"), name, tokens("= *"), pointer.clone(), tokens(";")].concat());
            self.parameters.push([value_type, tokens("*"), pointer].concat());
        } else {
            self.parameters.push([value_type, name].concat());
        }
    }
}

/// The sets of parameters, by index, to try as zero: none, those of each type, and all. A constant from the
/// callers may be the trigger.
fn choices_of_zero(view: &View, parameters: &[Parameter]) -> Vec<Vec<usize>> {
    let mut inputs = Vec::new();
    let mut by_type: Vec<Vec<usize>> = Vec::new();
    for (index, parameter) in parameters.iter().enumerate() {
        let is_pointer = view.find(parameter.type_span.clone(), "*").is_some();
        if is_pointer || parameter.is_output(view) || parameter.default.is_some() {
            continue;
        }
        inputs.push(index);
        let has_same_type = |group: &&mut Vec<usize>| {
            view.same_text(parameters[group[0]].value_type(view), parameter.value_type(view))
        };
        match by_type.iter_mut().find(has_same_type) {
            Some(group) => group.push(index),
            None => by_type.push(vec![index]),
        }
    }
    let mut choices = vec![Vec::new()];
    choices.extend(by_type.into_iter().take(MAX_ZEROED_TYPES));
    choices.push(inputs);
    choices.dedup();
    choices
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn an_asm_statement_needs_none_of_its_surroundings() {
        let kernel = |parameters: &str, input: &str| {
            format!(
                r#"__global__ void kernel({parameters}) {{ asm volatile("x" : "+f"(*out0) : "l"({input}), "n"(1)); }}"#
            )
        };
        check(
            from_asm_statement,
            r#"template <class T> void f(T t) { asm("x" : "+f"(t[0]) : "l"(t.d()), "n"(T::n)); }"#,
            &[&kernel("float *out0, long in1", "in1"), &kernel("float *out0", "(long)0")],
        );
    }

    #[test]
    fn under_openmp_the_kernel_is_a_target_region() {
        crate::pass::testing::offers(
            from_asm_statement,
            "void f(S s) {\n#pragma omp target teams\nasm(\"x\" :: \"r\"(s.a)); }",
            "void kernel(int in0) {\n#pragma omp target\n{ asm volatile(\"x\" :: \"r\"(in0)); } }",
        );
    }

    #[test]
    fn a_region_gets_a_pointer_in_place_of_the_address_of_a_global() {
        crate::pass::testing::offers(
            from_intrinsic_user,
            "char g; void f() { __atomic_load_n(&g, 2); } void k() {\n#pragma omp target\nf(); }",
            "void f_kernel(char *g) {\n#pragma omp target\n{ __atomic_load_n(g, 2); } }",
        );
    }

    #[test]
    fn a_function_with_a_region_gets_no_second_one() {
        crate::pass::testing::offers(
            from_intrinsic_user,
            "char g;\n#pragma omp declare target(g)\nvoid f() {\n#pragma omp target\n__atomic_load_n(&g, 2); }",
            "void f_kernel(char *g) {\n#pragma omp target\n__atomic_load_n(g, 2); }",
        );
    }

    #[test]
    fn under_sycl_the_kernel_is_a_single_task() {
        crate::pass::testing::offers(
            from_asm_statement,
            "#include <sycl/sycl.hpp>\nvoid f(S s) { asm(\"x\" :: \"r\"(s.a)); }",
            "#include <sycl/sycl.hpp>\nvoid kernel(int in0) { sycl::queue().single_task([=] { asm volatile(\"x\" :: \"r\"(in0)); }); }",
        );
    }

    #[test]
    fn a_method_with_asm_replaces_the_kernel() {
        let class = "template <int N> struct S { static __device__ int f(const int &a, float &d) { asm(\"\" : \"+f\"(d) : \"r\"(a), \"n\"(N)); return a; } };";
        let body = "asm(\"\" : \"+f\"(d) : \"r\"(a), \"n\"(0)); a;";
        check(
            from_intrinsic_user,
            &format!("{class} __global__ void k(float d) {{ S<1>::f(0, d); }}"),
            &[
                &format!(
                    "{class} __global__ void f_kernel(int a, float *d_out) {{ auto &d = *d_out; {body} }}"
                ),
                &format!(
                    "{class} __global__ void f_kernel(float *d_out) {{ int a{{}}; auto &d = *d_out; {body} }}"
                ),
            ],
        );
    }
}
