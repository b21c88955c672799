//! Replaces the work of a kernel by statements that only keep its shared and constant variables in use.
//!
//! A variable counts towards a limit on memory only while the optimiser cannot drop it. Removing one statement at a time
//! therefore leaves a tangle of loads and stores. Storing each variable's address does the same in one line each.

use super::view::View;
use crate::lang::cpp::{Declaration, Form, Role, Statement};
use crate::lang::{Edit, tokens};

/// The memory spaces whose size is limited.
pub const LIMITED_SPACES: [&str; 2] = ["__shared__", "__constant__"];
/// A single variable is soon left with a single use by the other passes.
const LEAST_VARIABLES: usize = 2;
/// A statement that starts with one of these words may declare something that the type of a variable needs.
const DECLARES_TYPE_OR_CONSTANT: [&str; 7] =
    ["using", "typedef", "struct", "union", "enum", "constexpr", "static"];

pub fn store_addresses(view: &View, edits: &mut Vec<Edit>) {
    for kernel in view.of_form(Form::Function).filter(|function| function.is_kernel(view)) {
        edits.extend(storing_addresses(view, kernel));
    }
}

fn storing_addresses(view: &View, kernel: &Declaration) -> Option<Edit> {
    let body = kernel.body?;
    let mut variables = limited_globals_used_by(view, kernel);
    let mut edit = Edit::default();
    for statement in view.statements_in(view.inside(body)) {
        if view.enclosing(statement.span.start) != Some(body) || !statement.in_block {
            continue;
        }
        if let Some(name) = limited_local(view, statement) {
            variables.push(name);
        } else if !DECLARES_TYPE_OR_CONSTANT.contains(&view.at(statement.span.start)) {
            edit.remove(statement.span.clone());
        }
    }
    if variables.len() < LEAST_VARIABLES {
        return None;
    }

    let addresses = view.unused_name("addresses");
    let table = format!("\n__device__ void *{addresses}[{}];", variables.len());
    edit.insert(kernel.span.start, tokens(&table));
    let mut stores = Vec::new();
    for (index, &name) in variables.iter().enumerate() {
        let address_of = if view.at(name + 1) == "[" { "" } else { "&" };
        stores.extend(tokens(&format!("\n{addresses}[{index}] = {address_of}{};", view.at(name))));
    }
    edit.insert(view.inside(body).end, stores);
    Some(edit)
}

/// The name of the shared variable that a statement declares. One that is `extern` gets its size only at the launch.
fn limited_local(view: &View, statement: &Statement) -> Option<usize> {
    let Role::Declares(name) = statement.role else { return None };
    let says = |word| view.mentions(statement.span.start..name, word);
    if says("__shared__") && !says("extern") { Some(name) } else { None }
}

fn limited_globals_used_by(view: &View, kernel: &Declaration) -> Vec<usize> {
    let is_limited =
        |global: &&Declaration| global.says_any(view, &LIMITED_SPACES) && !global.says(view, "extern");
    let names = view.of_form(Form::Variable).filter(is_limited).filter_map(|global| global.name);
    names.filter(|&name| view.is_used_in(name, kernel.span.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn a_kernel_keeps_its_shared_variables_and_what_their_types_need() {
        check(
            store_addresses,
            "__shared__ int a[9]; __shared__ int unused[9]; __global__ void k(int *p) { \
             using T = S<8>; __shared__ T b; for (;;) { a[*p] = b.x; } }",
            &[
                "__shared__ int a[9]; __shared__ int unused[9]; __device__ void *addresses[2]; __global__ void k(int *p) { \
               using T = S<8>; __shared__ T b; addresses[0] = a; addresses[1] = &b; }",
            ],
        );
    }

    #[test]
    fn one_variable_of_known_size_is_left_to_the_other_passes() {
        check(
            store_addresses,
            "__global__ void k() { __shared__ int a[9]; extern __shared__ int b[]; f(a, b); }",
            &[],
        );
    }
}
