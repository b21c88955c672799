//! What the directives of OpenMP and OpenACC mean for the code around them.

use crate::lang::{Kind, Span, Syntax};

/// Whether a token is a directive of OpenMP or OpenACC.
pub fn is_offload_model(token: &str) -> bool {
    matches!(pragma_words(token).next(), Some("omp" | "acc"))
}

/// If a directive in the span starts a region on the device, the plainest directive that does the same.
pub fn launch_in(syntax: &Syntax, span: Span) -> Option<&'static str> {
    span.filter(|&at| syntax.kind(at) == Some(Kind::Directive)).find_map(|at| plainest_launch(syntax.at(at)))
}

fn plainest_launch(directive: &str) -> Option<&'static str> {
    let mut words = pragma_words(directive);
    let model = words.next()?;
    let construct = words.next()?;
    match (model, construct) {
        ("omp", "target") => Some("#pragma omp target"),
        ("acc", "parallel" | "kernels" | "serial") => Some("#pragma acc serial"),
        _ => None,
    }
}

/// Whether a token is a directive that applies to all declarations up to a matching `end` directive.
pub fn opens_region(token: &str) -> bool {
    let words: Vec<&str> = pragma_words(token).collect();
    matches!(words[..], ["omp", "declare", "target"] | ["omp", "begin", ..] | ["clang", _, "begin"])
}

/// Whether a token is the directive that ends such a region.
pub fn closes_region(token: &str) -> bool {
    let words: Vec<&str> = pragma_words(token).collect();
    matches!(words[..], ["omp", "end", ..] | ["clang", _, "end"])
}

/// The words after `#pragma`. Any other token has none.
fn pragma_words(token: &str) -> impl Iterator<Item = &str> {
    let after_pragma = token.strip_prefix('#').and_then(|rest| rest.trim_start().strip_prefix("pragma"));
    after_pragma
        .unwrap_or_default()
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| !word.is_empty())
}
