//! Probes: declarations that make a front end report, in a warning, what it has instantiated.
//!
//! A probe instantiates the class template `offrepro_fact` with the probe's number and some types.
//! That template always draws a warning, and every front end names the instantiation in which a
//! warning arose. So one run prints the types that each probe sees, in each instantiation of the
//! code around it. If the front end crashes, the warnings before the crash still count.

use crate::driver::Probing;
use crate::lang::{Token, tokens};

/// The number of a probe that is always compiled. It shows that the front end answers probes.
const CONTROL: usize = 999_999_999;
/// The message of the assertion that ends a probed unit for EDG.
const END_MESSAGE: &str = "offrepro_probe_end";
/// How many errors of one run the debug log shows.
const LOGGED_ERRORS: usize = 5;

/// Templates that turn a list, a constant or a template into a type, which a probe can report.
const WRAPPERS: &str = "template <class...> struct offrepro_list; \
                        template <class T, T> struct offrepro_value; \
                        template <template <class...> class> struct offrepro_template;";

/// What one probe reported.
#[derive(Debug, PartialEq)]
pub struct Fact {
    /// The number of the probe.
    pub number: usize,
    /// The probe's types as the compiler prints them, separated by commas.
    pub types: String,
}

/// A probe that reports `types`, once for each different value that they take. It can stand
/// wherever a declaration can.
pub fn type_probe(number: usize, types: &[Token]) -> Vec<Token> {
    let before = tokens(&format!("static_assert(offrepro_fact<{number},"));
    [&before, types, &tokens(">::value, \"\");")].concat()
}

/// A probe that reports only that the template code around it has been instantiated.
pub fn presence_probe(number: usize) -> Vec<Token> {
    // A type that is declared inside a template has a size only in a real instantiation. So the
    // probe stays silent while the template, or a discarded branch of it, is merely parsed.
    let local = format!("offrepro_probe_{number}");
    tokens(&format!(
        "struct {local} {{}}; static_assert(offrepro_fact<sizeof({local}) * 0 + {number}>::value, \"\");"
    ))
}

/// The text of a probed unit, with what must stand before and after it. `preamble` is the line
/// marker that makes the unit a system header, or is empty.
pub(super) fn framed(style: Probing, preamble: &str, probed: &str) -> String {
    let fact = match style {
        Probing::Deprecation => {
            "template <int, class...> struct offrepro_old { \
             __attribute__((deprecated)) static const bool value = true; }; \
             template <int N, class... T> struct offrepro_fact { \
             static const bool value = offrepro_old<N, T...>::value; };"
        }
        // EDG does not warn of deprecation here, but it does warn of a truncated constant.
        Probing::Edg => {
            "template <int N, class... T> struct offrepro_fact { \
             static constexpr int narrow(char) { return 1; } enum { value = narrow(1000 + N) }; };"
        }
    };
    // EDG gives no warnings in a system header, so this marker takes our templates out of it.
    let marker = if preamble.is_empty() { "" } else { "# 1 \"offrepro_probes\"\n" };
    let control = format!("static_assert(offrepro_fact<{CONTROL}>::value, \"\");");
    let end = match style {
        Probing::Deprecation => String::new(),
        // EDG has no option to stop after the front end, but an error has that effect.
        Probing::Edg => format!("static_assert(false, \"{END_MESSAGE}\");\n"),
    };
    format!("{marker}{WRAPPERS}\n{fact}\n{control}\n{preamble}{probed}\n{end}")
}

/// The facts in a front end's output, in the order in which it met the probes. Returns `None` if the
/// front end does not answer probes, since a probe's silence then means nothing.
pub(super) fn facts_in(style: Probing, output: &str) -> Option<Vec<Fact>> {
    let errors = output.lines().filter(|line| line.contains(": error") && !line.contains(END_MESSAGE));
    for error in errors.take(LOGGED_ERRORS) {
        tracing::debug!("a probe does not compile: {error:.300}");
    }
    let mut facts: Vec<Fact> = output.lines().filter_map(|line| fact_in(style, line)).collect();
    if !facts.iter().any(|fact| fact.number == CONTROL) {
        return None;
    }
    facts.retain(|fact| fact.number != CONTROL);
    // Some front ends print a warning twice.
    facts.dedup();
    Some(facts)
}

fn fact_in(style: Probing, line: &str) -> Option<Fact> {
    let (_, instantiation) = line.split_once("instantiation of ")?;
    let (_, arguments) = instantiation.split_once("offrepro_fact<")?;
    let (number, types) = match style {
        // in instantiation of template class 'offrepro_fact<7, int, A<char>>' requested here
        Probing::Deprecation => {
            let (arguments, _) = arguments.rsplit_once('>')?;
            arguments.split_once(',').unwrap_or((arguments, ""))
        }
        // instantiation of class "offrepro_fact<N, T...> [with N=7, T=<int, A<char>>]" at line 3
        Probing::Edg => {
            let (_, bindings) = arguments.split_once("[with N=")?;
            let (bindings, _) = bindings.rsplit_once(">]")?;
            bindings.split_once(", T=<")?
        }
    };
    Some(Fact { number: number.parse().ok()?, types: types.trim().to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(style: Probing, line: &str, types: &str) {
        assert_eq!(fact_in(style, line), Some(Fact { number: 7, types: types.to_owned() }));
    }

    #[test]
    fn reads_the_facts_of_each_front_end() {
        let clang =
            "a.cpp:5:15: note: in instantiation of template class 'offrepro_fact<7, A<int>>' requested here";
        check(Probing::Deprecation, clang, "A<int>");
        let gcc = "a.cpp: In instantiation of 'const bool offrepro_fact<7, int*, A<int> >::value':";
        check(Probing::Deprecation, gcc, "int*, A<int>");
        check(Probing::Deprecation, "a.cpp: In instantiation of 'const bool offrepro_fact<7>::value':", "");
        let edg =
            r#"  instantiation of class "offrepro_fact<N, T...> [with N=7, T=<A<int>, char [3]>]" at line 2"#;
        check(Probing::Edg, edg, "A<int>, char [3]");
    }

    #[test]
    fn silence_counts_only_if_the_control_probe_was_reported() {
        assert_eq!(facts_in(Probing::Deprecation, ""), None);
        let control = format!("In instantiation of 'const bool offrepro_fact<{CONTROL}>::value':");
        assert_eq!(facts_in(Probing::Deprecation, &control), Some(Vec::new()));
    }
}
