//! Asks a compiler for the prototypes of the functions that a unit calls and does not declare.

use std::collections::BTreeSet;

use crate::lang::{Unit, tokens};
use crate::oracle::Oracle;
use crate::oracle::probe::type_probe;
use crate::process::Cancel;

/// clang has functions of these names built in too.
const SHARED_PREFIXES: [&str; 2] = ["__builtin", "__nvvm"];

/// The type of an overloaded function cannot be asked for. So it is called with each of these lists of parameters,
/// which cover mathematics and atomics.
const PARAMETER_LISTS: [&str; 19] = [
    "int",
    "float",
    "double",
    "int, int",
    "unsigned, unsigned",
    "long, long",
    "unsigned long, unsigned long",
    "float, float",
    "double, double",
    "float, float, float",
    "double, double, double",
    "int *, int",
    "unsigned *, unsigned",
    "unsigned long long *, unsigned long long",
    "float *, float",
    "double *, double",
    "int *, int, int",
    "unsigned *, unsigned, unsigned",
    "unsigned long long *, unsigned long long, unsigned long long",
];

/// What one probe asks.
struct Question {
    function: &'static str,
    /// With these parameters, it asks for the result of a call. Without, it asks for the function's type.
    parameters: Option<&'static str>,
}

/// A name that is no function of the compiler's gets no answer, and so no prototype.
pub fn prototypes(unit: &Unit, oracle: &dyn Oracle, cancel: &Cancel) -> String {
    let mut questions = Vec::new();
    for function in undeclared_callees(unit) {
        questions.push(Question { function, parameters: None });
        questions.extend(PARAMETER_LISTS.map(|list| Question { function, parameters: Some(list) }));
    }
    if questions.is_empty() {
        return String::new();
    }
    let mut probes = Vec::new();
    for (number, question) in questions.iter().enumerate() {
        probes.extend(type_probe(number, &tokens(&question.text())));
    }

    let mut prototypes = String::new();
    let mut not_overloaded = BTreeSet::new();
    for answer in oracle.facts(&probes, cancel).unwrap_or_default() {
        let Some(&Question { function, parameters }) = questions.get(answer.number) else { continue };
        if answer.types.contains("<error") || not_overloaded.contains(function) {
            continue;
        }
        if let Some(parameters) = parameters {
            prototypes += &format!("__device__ {} {function}({parameters});\n", answer.types);
        } else if let Some((result, rest)) = answer.types.split_once('(')
            && let Some((parameters, _)) = rest.rsplit_once(')')
        {
            prototypes += &format!("extern \"C\" {{ __device__ {result} {function}({parameters}); }}\n");
            not_overloaded.insert(function);
        }
    }
    prototypes
}

impl Question {
    fn text(&self) -> String {
        let Some(parameters) = self.parameters else { return format!("decltype({})", self.function) };
        // A zero would also pass for a null pointer.
        let arguments: Vec<String> =
            parameters.split(", ").map(|parameter| format!("({parameter})1")).collect();
        format!("decltype({}({}))", self.function, arguments.join(", "))
    }
}

/// The names that are called, and that the prelude does not declare. Another header may add overloads to a built-in function.
fn undeclared_callees(unit: &Unit) -> BTreeSet<&'static str> {
    let mut names = BTreeSet::new();
    for at in 0..unit.len() {
        let is_member = matches!(unit.before(at), "." | "->");
        if unit.is_name(at) && unit.at(at + 1) == "(" && !is_member && !unit.outline.declares(at) {
            names.insert(unit.at(at));
        }
    }
    names.retain(|&name| {
        let is_in_prelude =
            unit.declarations_of(name.into()).any(|declaration| unit.is_prelude(declaration.span.start));
        !is_in_prelude && !SHARED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    });
    names
}
