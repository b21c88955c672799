//! Makes a device function the only kernel, which skips every layer that calls it.

use super::View;
use super::classes::fields_used;
use super::parameters::discard_results;
use super::signature::Parameter;
use super::substitute::{Bindings, comma_separated, parenthesised};
use super::variables::on_one_line;
use crate::lang::cpp::{Declaration, Form, keywords};
use crate::lang::{Edit, tokens};

/// Where `asm` or an intrinsic stands, the trigger often needs nothing from the callers.
pub fn from_intrinsic_user(view: &View, edits: &mut Vec<Edit>) {
    let is_intrinsic = |at: usize| {
        let is_builtin = || view.at(at).starts_with("__") && view.at(at + 1) == "(" && view.editable(view.text(at)).next().is_none();
        keywords::is_asm(view.at(at)) || (view.is_name(at) && is_builtin())
    };
    propose(view, |function| function.span.clone().any(is_intrinsic), edits);
}

pub fn from_any_function(view: &View, edits: &mut Vec<Edit>) {
    propose(view, |function| function.body.is_some_and(|body| view.inside(body).len() > 12), edits);
}

fn propose(view: &View, is_promising: impl Fn(&Declaration) -> bool, edits: &mut Vec<Edit>) {
    let roots: Vec<_> = view.declarations.iter().filter(|it| view.class_of(it).is_none() && view.reach().is_root(view, it)).collect();
    if roots.len() > 100 {
        return;
    }
    for function in view.of_form(Form::Function).filter(|it| it.says(view, "__device__") && is_promising(it)) {
        let (Some(name), Some(open), Some(body)) = (function.name, function.parameters, function.body) else { continue };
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
        // The callers' constants may be the trigger, so zero is tried for the inputs too.
        for inputs_are_zero in [false, true] {
            let (mut taken, mut locals) = (fields_used(view, function, &bindings), Vec::new());
            for (parameter, name) in parameters.iter().filter_map(|it| Some((it, it.name?))) {
                let declared = [bindings.applied(view, parameter.value_type(view)), view.copy(name..name + 1)].concat();
                let is_input = !parameter.is_output(view) && view.find(parameter.type_span.clone(), "*").is_none();
                if inputs_are_zero && is_input { locals.extend([declared, tokens("{};")].concat()) } else { taken.push(declared) }
            }
            let head = [tokens(&format!("\n__global__ void {kernel_name}")), on_one_line(parenthesised(comma_separated(taken))), tokens("{")];
            let mut edit = Edit::default();
            roots.iter().for_each(|root| edit.remove(root.span.clone()));
            edit.insert(view.outermost(function).span.end, [head.concat(), locals, statements.clone(), tokens("}")].concat());
            edits.push(edit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn a_method_with_asm_replaces_the_kernel() {
        let class = "template <int N> struct S { static __device__ int f(const int &a, float &d) { asm(\"\" : \"+f\"(d) : \"r\"(a), \"n\"(N)); return a; } };";
        let body = "asm(\"\" : \"+f\"(d) : \"r\"(a), \"n\"(0)); a;";
        check(from_intrinsic_user, &format!("{class} __global__ void k(float d) {{ S<1>::f(0, d); }}"), &[
            &format!("{class} __global__ void f_kernel(int a, float d) {{ {body} }}"),
            &format!("{class} __global__ void f_kernel(float d) {{ int a{{}}; {body} }}"),
        ]);
    }
}
