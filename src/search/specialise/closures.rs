//! Puts a stand-in in the place of each closure type that a compiler prints.
//!
//! A closure type has no name, so an instantiation with one cannot be asked for again. But if the trigger is in the
//! template and not in the lambda, the same template fails with any other lambda too.

use crate::lang::{Span, Token, Unit, spell, tokens};

/// Stands for the stand-in's type until the new root has a name.
pub const CLOSURE: &str = "offrepro_closure";

/// The printed types with `CLOSURE` for each closure type.
pub fn with_closures_named(printed: &str) -> String {
    if !printed.contains("lambda") {
        return printed.to_owned();
    }
    let mut text = tokens(printed);
    // One closure type can hold others, in its scope or in its parameters. Each round removes at least one.
    while let Some(closure) = (0..text.len()).rev().find_map(|at| closure_at(&text, at)) {
        let name = Token { spaced: true, ..tokens(CLOSURE)[0] };
        text.splice(closure, [name]);
    }
    spell(&text)
}

/// If `root` uses `CLOSURE`, gives that a definition which can be called with anything, and does nothing.
pub fn with_stand_in(unit: &Unit, root: String, root_name: &str) -> String {
    if !root.contains(CLOSURE) {
        return root;
    }
    let name = format!("{root_name}_body");
    // A lambda for the device can stand only inside a function.
    if unit.outline.declarations.iter().any(|declaration| declaration.runs_on_device(unit)) {
        let call = "template <class... T> __host__ __device__ void operator()(T &&...) const {}";
        return format!("\nstruct {name} {{ {call} }};\n{}", root.replace(CLOSURE, &name));
    }
    format!("\nauto {name} = [](auto &&...) {{}};\n{}", root.replace(CLOSURE, &format!("decltype({name})")))
}

/// The whole closure type, if the word `lambda` of one stands at a position.
fn closure_at(text: &[Token], at: usize) -> Option<Span> {
    let word = |at: usize| text.get(at).map_or("", |token| token.text.as_str());
    if word(at) != "lambda" {
        return None;
    }
    match (word(at.wrapping_sub(1)), word(at + 1)) {
        // clang prints `(lambda at a.cpp:5:28)`.
        ("(", "at") => Some(at - 1..end_of_item(text, at) + 1),
        // gcc prints `step(double*)::<lambda(int)>`.
        ("<", "(") => Some(start_of_scope(text, at - 1)..end_of_item(text, at) + 1),
        // EDG prints `lambda [](int)->void`.
        (_, "[") => Some(at..end_of_item(text, at)),
        _ => None,
    }
    .filter(|closure| closure.end <= text.len())
}

/// The comma or the closing bracket that ends the item in which `start` stands, or else the end of the text.
fn end_of_item(text: &[Token], start: usize) -> usize {
    let mut depth = 0;
    for (at, token) in text.iter().enumerate().skip(start) {
        match token.text.as_str() {
            "<" | "(" | "[" => depth += 1,
            ">" | ")" | "]" | "," if depth == 0 => return at,
            ">" | ")" | "]" => depth -= 1,
            _ => {}
        }
    }
    text.len()
}

/// The start of the qualifier that ends before `end`, such as `Class::member<int>(int) const::`.
fn start_of_scope(text: &[Token], end: usize) -> usize {
    let mut depth = 0;
    for at in (0..end).rev() {
        match text[at].text.as_str() {
            ">" | ")" | "]" => depth += 1,
            "<" | "(" | "[" | "," if depth == 0 => return at + 1,
            "<" | "(" | "[" => depth -= 1,
            // This qualifies the closure, and not a function around it.
            "const" if depth == 0 && text[at + 1].text != "::" => return at + 1,
            _ => {}
        }
    }
    0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::testing::{parse, words};

    #[test]
    fn the_closures_of_each_compiler_get_one_name() {
        let printed_closures = [
            "(lambda at l.cu:5:28)",
            "step(double*)::<lambda(auto:1)>",
            "n::S::m<f()::<lambda()> >(int) const::<lambda(int, float*)>::<lambda()>",
            "lambda [](int, W<int>)->W<char>",
        ];
        for closure in printed_closures {
            let named = with_closures_named(&format!("{closure}, W<int, const {closure}>, long"));
            let expected = format!("{CLOSURE}, W<int, const {CLOSURE}>, long");
            assert_eq!(words(&tokens(&named)), words(&tokens(&expected)), "{closure}");
        }
    }

    #[test]
    fn the_stand_in_runs_on_the_device_of_a_cuda_unit() {
        let root = format!("void use({CLOSURE} f);");
        let on_host = with_stand_in(&parse("void f();"), root.clone(), "use");
        assert_eq!(on_host, "\nauto use_body = [](auto &&...) {};\nvoid use(decltype(use_body) f);");
        let on_device = with_stand_in(&parse("__global__ void k() {}"), root, "use");
        assert!(on_device.contains("__device__ void operator()") && on_device.ends_with("use(use_body f);"));
    }
}
