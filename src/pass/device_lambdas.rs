//! Makes a lambda for the device the only kernel, and so skips the library that launches it.
//!
//! Flattening does the same for most failures. This is for those that it loses, such as a crash that needs
//! the line information of a lambda, and for a machine without clang.

use std::cell::LazyCell;

use super::declared_types::explicit_type;
use super::function_objects::lambda_parameters;
use super::kernels::{KernelInputs, MAX_FUNCTIONS, without_roots};
use super::members::fields_used;
use super::substitute::Bindings;
use super::view::View;
use crate::lang::cpp::statements::{is_for_device, lambda_start};
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Edit, Token, Zone, tokens};

/// The kernel calls the lambda on the spot. Its parameters are those of the lambda, and what the lambda captures.
pub fn to_kernel(view: &View, edits: &mut Vec<Edit>) {
    // Most units have no such lambda, and finding the roots of a large one takes time.
    let cleared = LazyCell::new(|| without_roots(view));
    let launched = view.openers("{").filter_map(|body| Some((launching_function(view, body)?, body)));
    for (function, body) in launched.take(MAX_FUNCTIONS) {
        let Some(kernel) = kernel_for(view, function, body) else { continue };
        let mut edit = Edit::clone(&cleared);
        edit.insert(view.outermost(function).span.end, kernel);
        edits.push(edit);
    }
}

/// The host function around the `{` at `body`, if that opens a lambda for the device. A library's template does not
/// count, because the user's build never compiles most of those.
fn launching_function<'a>(view: &'a View, body: usize) -> Option<&'a Declaration> {
    if !is_for_device(view, body) {
        return None;
    }
    let function = view.owner(body)?;
    let is_host_function = function.form == Form::Function && !function.runs_on_device(view);
    let is_compiled = view.tokens[body].zone == Zone::Own || !view.is_in_template(function);
    if is_host_function && is_compiled { Some(function) } else { None }
}

/// There is no kernel if the lambda is empty, or if the type of a captured variable is not written out.
fn kernel_for(view: &View, function: &Declaration, body: usize) -> Option<Vec<Token>> {
    let start = lambda_start(view, body)?;
    let bindings = Bindings::guessed_for(view, function);
    let mut inputs = KernelInputs::with(fields_used(view, function, &bindings));
    for variable in captured_variables(view, function, start, body) {
        let variable_type = bindings.applied(view, explicit_type(view, variable)?);
        inputs.parameters.push([variable_type, view.copy_token(variable)].concat());
    }
    for parameter in lambda_parameters(view, start, body) {
        inputs.add(view, &bindings, &parameter, false);
    }

    let stem = view.identifier(function).map_or("lambda", |name| view.at(name));
    let mut kernel = tokens(&format!("\n__global__ void {}", view.unused_name(&format!("{stem}_kernel"))));
    kernel.extend(inputs.parameter_list());
    kernel.extend(tokens("{"));
    kernel.extend(inputs.locals);
    // A library's kernel does nothing but call the lambda, whose statements stand elsewhere. A crash on line
    // information can depend on that, so the call stays on the kernel's line, and the statements start a new one.
    kernel.extend(tokens(" [&] {"));
    let mut statements = bindings.applied(view, view.inside(body));
    statements.first_mut()?.starts_line = true;
    kernel.extend(statements);
    kernel.extend(tokens("\n}(); }"));
    Some(kernel)
}

/// The declarations of the parameters and local variables from outside a lambda that its body uses.
fn captured_variables(view: &View, function: &Declaration, start: usize, body: usize) -> Vec<usize> {
    let uses = view.inside(body).filter(|&at| view.is_name(at) && !view.is_selected(at));
    let mut variables: Vec<usize> = uses.filter_map(|at| view.local_declaration(at)).collect();
    // What is declared before the head of the function is a parameter of its template.
    variables.retain(|variable| (function.head..start).contains(variable));
    variables.sort_unstable();
    variables.dedup();
    variables
}

#[cfg(test)]
mod tests {
    use ustr::UstrSet;

    use super::*;
    use crate::lang::{Language, Unit};
    use crate::pass::testing::check;

    #[test]
    fn the_captures_and_the_index_become_parameters() {
        check(
            to_kernel,
            "void fill(int *p, const Box &box, int n) { float x = 1; each(n, [=] __device__(int i) { p[i] = x + box.n; }); }",
            &[
                "__global__ void fill_kernel(int *p, Box box, float x, int i) { [&] { p[i] = x + box.n; }(); }",
            ],
        );
    }

    #[test]
    fn a_sum_is_written_through_a_pointer() {
        check(
            to_kernel,
            "void add() { reduce([] __device__(int, float &sum) { sum += 1; }); }",
            &["__global__ void add_kernel(float *sum_out) { auto &sum = *sum_out; [&] { sum += 1; }(); }"],
        );
    }

    #[test]
    fn the_parameters_of_a_template_are_guessed() {
        let function = "template <class T> void fill(T *p) { each([=] __device__ { *p = T(); }); }";
        check(
            to_kernel,
            &format!("{function} void run() {{ fill(0); }}"),
            &[&format!("{function} __global__ void fill_kernel(int *p) {{ [&] {{ *p = int(); }}(); }}")],
        );
    }

    #[test]
    fn a_lambda_of_a_library_counts_only_outside_templates() {
        let count_edits = |header: &str| {
            let mut all =
                tokens(&format!("{header} void fill(int *p) {{ each([=] __device__ {{ *p = 0; }}); }}"));
            for token in &mut all {
                token.zone = Zone::Library;
            }
            all.extend(tokens("void run() { fill(0); }"));
            let unit = Unit::new(all, Language::Cpp);
            let mut edits = Vec::new();
            to_kernel(&View::new(&unit, &UstrSet::default(), usize::MAX), &mut edits);
            edits.len()
        };
        assert_eq!(count_edits("inline"), 1);
        assert_eq!(count_edits("template <class T>"), 0);
    }

    #[test]
    fn a_lambda_stays_if_it_is_for_the_host_or_captures_an_unknown_type() {
        check(to_kernel, "void f(int *p) { each([=] { *p = 0; }); }", &[]);
        check(to_kernel, "void f() { auto p = get(); each([=] __device__ { *p = 0; }); }", &[]);
    }
}
