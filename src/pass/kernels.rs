//! Makes a device function the only kernel, which skips every layer that calls it.

use super::View;
use super::classes::fields_used;
use super::parameters::discard_results;
use super::signature::Parameter;
use super::substitute::{Bindings, comma_separated, parenthesised};
use super::variables::on_one_line;
use crate::lang::cpp::{Declaration, Form, keywords};
use crate::lang::{Edit, tokens};

/// Each try is a long shot, and a library can hold thousands of such functions.
const MAX_FUNCTIONS: usize = 12;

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

fn propose(view: &View, is_promising: impl Fn(&Declaration) -> bool, edits: &mut Vec<Edit>) {
    let roots: Vec<_> = view
        .outline
        .declarations
        .iter()
        .filter(|it| {
            !view.is_prelude(it.span.start) && view.class_of(it).is_none() && view.reach().is_root(view, it)
        })
        .collect();
    if roots.len() > 100 {
        return;
    }
    let nearest_first = view.reach().order.iter().map(|&id| &view.outline.declarations[id]);
    let is_candidate = |it: &&Declaration| {
        it.form == Form::Function
            && !view.is_prelude(it.span.start)
            && it.says(view, "__device__")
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
                tokens(&format!("\n__global__ void {kernel_name}")),
                on_one_line(parenthesised(comma_separated(taken))),
                tokens("{"),
            ];
            let mut edit = Edit::default();
            roots.iter().for_each(|root| edit.remove(root.span.clone()));
            edit.insert(
                view.outermost(function).span.end,
                [head.concat(), locals, statements.clone(), tokens("}")].concat(),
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
