//! What the directives of OpenMP and OpenACC mean for the code around them.

use crate::lang::{Kind, Span, Syntax};

/// The directives that start a region on the device, and the plainest one of the same model.
const LAUNCHES: [(&str, &str); 4] = [
    ("omp target", "#pragma omp target"),
    ("acc parallel", "#pragma acc serial"),
    ("acc kernels", "#pragma acc serial"),
    ("acc serial", "#pragma acc serial"),
];

pub fn is_offload_model(token: &str) -> bool {
    matches!(words(token).next(), Some("omp" | "acc"))
}

/// The plainest directive that runs a statement on the device, if the span has one that does.
pub fn launch_in(syntax: &Syntax, span: Span) -> Option<&'static str> {
    span.filter(|&at| syntax.kind(at) == Some(Kind::Directive)).find_map(|at| {
        let fits = |(name, _): &&(&str, &str)| words(syntax.at(at)).take(2).eq(name.split(' '));
        LAUNCHES.iter().find(fits).map(|(_, plainest)| *plainest)
    })
}

pub fn opens_region(token: &str) -> bool {
    let words: Vec<_> = words(token).collect();
    matches!(words[..], ["omp", "declare", "target"] | ["omp", "begin", ..] | ["clang", _, "begin"])
}

pub fn closes_region(token: &str) -> bool {
    let words: Vec<_> = words(token).collect();
    matches!(words[..], ["omp", "end", ..] | ["clang", _, "end"])
}

/// The words after `#pragma`; none for any other token.
fn words(token: &str) -> impl Iterator<Item = &str> {
    let rest = token.strip_prefix('#').and_then(|it| it.trim_start().strip_prefix("pragma"));
    rest.unwrap_or_default()
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|word| !word.is_empty())
}
