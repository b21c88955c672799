//! Makes a device function, or one `asm` statement, the only kernel, which skips every layer that calls it.

use super::View;
use super::assembly::Assembly;
use super::classes::fields_used;
use super::parameters::discard_results;
use super::signature::Parameter;
use super::substitute::{Bindings, comma_separated, parenthesised};
use super::variables::on_one_line;
use crate::lang::cpp::{Declaration, Form, Role, keywords, pragmas};
use crate::lang::{Edit, Kind, tokens};

/// Each try is a long shot, and a library can hold thousands of such functions.
const MAX_FUNCTIONS: usize = 12;

/// What makes statements run on the device: a kernel, or a directive in a plain function.
struct Frame {
    lead: &'static str,
    open: String,
    close: &'static str,
    is_region: bool,
}

impl Frame {
    fn of(view: &View) -> Self {
        match pragmas::launch_in(view, 0..view.len()) {
            Some(launch) => {
                Self { lead: "void", open: format!("{{\n{launch}\n{{"), close: "}}", is_region: true }
            }
            None => Self { lead: "__global__ void", open: "{".to_owned(), close: "}", is_region: false },
        }
    }
}

/// Where `asm` or an intrinsic stands, the trigger often needs nothing from the callers.
pub fn from_intrinsic_user(view: &View, edits: &mut Vec<Edit>) {
    let is_intrinsic = |at: usize| {
        let is_builtin = || {
            let is_call = || {
                view.at(at + 1) == "(" && !view.outline.declares(at) && view.local_declaration(at).is_none()
            };
            let is_generic =
                ["__builtin", "__is_", "__has_", "__assert"].iter().any(|it| view.at(at).starts_with(it));
            view.at(at).starts_with("__")
                && !is_generic
                && is_call()
                && view.editable(view.text(at)).next().is_none()
        };
        keywords::is_asm(view.at(at)) || (view.is_name(at) && is_builtin())
    };
    propose(view, |function| function.span.clone().any(is_intrinsic), edits);
}

pub fn from_any_function(view: &View, edits: &mut Vec<Edit>) {
    propose(view, |function| function.body.is_some_and(|body| view.inside(body).len() > 12), edits);
}

/// Makes a kernel of one `asm` statement. Its constraints give the types of its operands, so this
/// works however deep in templates the statement stands.
pub fn from_asm_statement(view: &View, edits: &mut Vec<Edit>) {
    let statements = view.statements.iter().filter(|it| it.role == Role::Asm);
    let assemblies = statements.filter_map(|it| Assembly::parse(view, view.find(it.span.clone(), "(")?));
    let (name, frame) = (view.unused_name("kernel"), Frame::of(view));
    for assembly in assemblies.filter(|it| !it.operands.is_empty()).take(MAX_FUNCTIONS) {
        let Some(types) =
            assembly.operands.iter().map(|it| operand_type(view.at(it.start))).collect::<Option<Vec<_>>>()
        else {
            continue;
        };
        let mut zero_types: Vec<_> =
            types[assembly.outputs..].iter().copied().filter(|it| !it.is_empty()).collect();
        zero_types.sort_unstable();
        zero_types.dedup();
        for zero_type in std::iter::once("").chain(zero_types) {
            let (mut operands, mut parameters) = (Edit::default(), Vec::new());
            for (index, (operand, &scalar)) in assembly.operands.iter().zip(&types).enumerate() {
                let value = match scalar {
                    "" if operand.len() == 4 && view.kind(operand.start + 2) == Some(Kind::Number) => {
                        continue;
                    }
                    "" => "1".to_owned(),
                    _ if index < assembly.outputs => format!("*out{index}"),
                    _ if scalar == zero_type => format!("({scalar})0"),
                    _ => format!("in{index}"),
                };
                parameters.extend(value.starts_with(['*', 'i']).then(|| format!("{scalar} {value}")));
                operands.replace(view.inside(operand.start + 1), tokens(&value));
            }
            let head = tokens(&format!(
                "\n{} {name}({}) {}\nasm volatile(",
                frame.lead,
                parameters.join(", "),
                frame.open
            ));
            let mut edit = without_roots(view);
            edit.insert(
                view.len(),
                [
                    head,
                    operands.applied_within(&view.tokens, assembly.inside.clone()),
                    tokens(&format!(");\n{}", frame.close)),
                ]
                .concat(),
            );
            edits.push(edit);
        }
    }
}

/// Empty for an operand that must be a constant.
fn operand_type(constraint: &str) -> Option<&'static str> {
    let types = [("h", "short"), ("r", "int"), ("l", "long"), ("f", "float"), ("d", "double"), ("n", "")];
    types
        .into_iter()
        .find(|(letter, _)| constraint.trim_matches(['"', '+', '=']) == *letter)
        .map(|(_, scalar)| scalar)
}

fn without_roots(view: &View) -> Edit {
    let at_top = view
        .outline
        .declarations
        .iter()
        .filter(|it| !view.is_prelude(it.span.start) && view.class_of(it).is_none());
    let mut edit = Edit::default();
    at_top.filter(|it| view.reach().is_root(view, it)).for_each(|root| edit.remove(root.span.clone()));
    edit
}

fn propose(view: &View, is_promising: impl Fn(&Declaration) -> bool, edits: &mut Vec<Edit>) {
    let (cleared, frame) = (without_roots(view), Frame::of(view));

    let nearest_first = view.reach().order.iter().map(|&id| &view.outline.declarations[id]);
    let is_candidate = |it: &&Declaration| {
        it.form == Form::Function
            && !view.is_prelude(it.span.start)
            && (it.says(view, "__device__") || frame.is_region)
            && is_promising(it)
    };
    for function in nearest_first.filter(is_candidate).take(MAX_FUNCTIONS) {
        let (Some(name), Some(open), Some(body)) = (function.name, function.parameters, function.body) else {
            continue;
        };
        let mut bindings = Bindings::default();
        for scope in std::iter::successors(Some(function), |it| view.class_of(it)) {
            bindings.guess_template(view, scope.template);
        }
        let mut inner = Edit::default();
        bindings.put_into(view, view.inside(body), &mut inner);
        discard_results(view, function, &mut inner);
        let statements = inner.applied_within(&view.tokens, view.inside(body));
        let kernel_name = view.unused_name(&format!("{}_kernel", view.at(name)));
        let parameters = Parameter::list(view, open);
        for zeroed in choices_of_zero(view, &parameters) {
            let (mut taken, mut locals) = (fields_used(view, function, &bindings), Vec::new());
            for (index, parameter) in parameters.iter().enumerate() {
                let Some(name) = parameter.name.map(|name| view.copy(name..name + 1)) else { continue };
                let value_type = bindings.applied(view, parameter.value_type(view));
                if let Some(default) = &parameter.default {
                    locals.extend(
                        [value_type, name, tokens("="), bindings.applied(view, default.clone()), tokens(";")]
                            .concat(),
                    );
                } else if zeroed.contains(&index) {
                    locals.extend([value_type, name, tokens("{};")].concat());
                } else if parameter.is_output(view) {
                    // Written through a pointer, a result stays in the generated code.
                    let pointer = tokens(&view.unused_name(&format!("{}_out", name[0].text)));
                    locals.extend(
                        [tokens("auto &"), name, tokens("= *"), pointer.clone(), tokens(";")].concat(),
                    );
                    taken.push([value_type, tokens("*"), pointer].concat());
                } else {
                    taken.push([value_type, name].concat());
                }
            }
            let head = [
                tokens(&format!("\n{} {kernel_name}", frame.lead)),
                on_one_line(parenthesised(comma_separated(taken))),
                tokens(&frame.open),
            ];
            let mut edit = cleared.clone();
            edit.insert(
                view.outermost(function).span.end,
                [head.concat(), locals, statements.clone(), tokens(frame.close)].concat(),
            );
            edits.push(edit);
        }
    }
}

/// The callers' constants may be the trigger: tries no input as zero, those of each type, and all.
fn choices_of_zero(view: &View, parameters: &[Parameter]) -> Vec<Vec<usize>> {
    let is_input = |it: &Parameter| {
        !it.is_output(view) && it.default.is_none() && view.find(it.type_span.clone(), "*").is_none()
    };
    let inputs: Vec<usize> = (0..parameters.len()).filter(|&index| is_input(&parameters[index])).collect();
    let mut by_type: Vec<Vec<usize>> = Vec::new();
    for &index in &inputs {
        let has_same_type = |group: &&mut Vec<usize>| {
            view.same_text(parameters[group[0]].value_type(view), parameters[index].value_type(view))
        };
        match by_type.iter_mut().find(has_same_type) {
            Some(group) => group.push(index),
            None => by_type.push(vec![index]),
        }
    }
    let mut choices = [vec![Vec::new()], by_type.into_iter().take(3).collect(), vec![inputs]].concat();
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
