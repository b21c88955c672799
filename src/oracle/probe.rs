//! Probes: declarations that make a front end say, by a warning, that it has compiled the code
//! around them.

use rustc_hash::FxHashSet;

use crate::driver::Probing;
use crate::lang::{Printed, Token, tokens};
use crate::process::{Ending, Run};

/// Each probe declares a name that is this prefix and the probe's number.
const PREFIX: &str = "offrepro_probe_";
/// The message of the assertion that ends a probed unit for EDG.
const END_MESSAGE: &str = "offrepro_probe_end";

/// Where a probe stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// At the start of a function's body.
    Function,
    /// At the start of a branch of `if constexpr`.
    Branch,
    /// At the start of a class's body.
    Class,
}

/// The tokens of one probe. If its warning may not name it, the probe has a line of its own, so
/// that the warning's line number identifies it.
pub fn probe(style: Probing, place: Place, number: usize) -> Vec<Token> {
    let name = format!("{PREFIX}{number}");
    let text = match (style, place) {
        // A type that is declared inside a template is dependent. So the compiler finds the
        // deprecated member, and warns, only in an instantiation.
        (Probing::Deprecation, _) => {
            format!("\nstruct {name} {{}}; static_assert(offrepro_seen<{name}>::value, \"\");\n;")
        }
        // cicc reads the body of a template only to instantiate it, and then warns of the unused variable.
        (Probing::Edg, Place::Function) => format!("int {name} = 0;"),
        // cicc reads a discarded branch too. So this probe asks for a warning of truncation, which
        // needs the size of a local type. That size is known only in a real instantiation.
        (Probing::Edg, Place::Branch) => {
            format!("\nstruct {name} {{}}; char offrepro_byte = sizeof({name}) * 1000;\n(void)offrepro_byte;")
        }
        // This asks for the same warning in a class, whose enumerators are evaluated only in a real
        // instantiation.
        (Probing::Edg, Place::Class) => format!(
            "\nstruct {name} {{ static constexpr int narrow(char) {{ return 0; }} }}; \
             enum {{ offrepro_value_{number} = {name}::narrow(1000) }};\n;"
        ),
    };
    tokens(&text)
}

/// The probed tokens, with what must stand before or after them.
pub(super) fn framed(style: Probing, probed: &[Token]) -> Vec<Token> {
    match style {
        Probing::Deprecation => {
            let seen = "template <class> struct offrepro_seen { \
                        __attribute__((deprecated)) static const bool value = true; };";
            [&tokens(seen), probed].concat()
        }
        // An error at the end saves the time of the back end, and shows that the front end got there.
        Probing::Edg => [probed, &tokens(&format!("\nstatic_assert(false, \"{END_MESSAGE}\");"))].concat(),
    }
}

/// The numbers of the probes that the compiler warned of in `run`. Returns `None` if it did not read
/// the whole unit, since a probe's silence then means nothing.
pub(super) fn compiled(
    style: Probing,
    run: &Run,
    framed: &[Token],
    lines: &Printed,
) -> Option<FxHashSet<usize>> {
    let has_read_everything = match style {
        Probing::Deprecation => run.succeeded(),
        Probing::Edg => matches!(run.ending, Ending::Exited(_)) && run.output.contains(END_MESSAGE),
    };
    if !has_read_everything {
        return None;
    }
    Some(run.output.lines().filter_map(|message| probe_of(style, message, framed, lines)).collect())
}

/// The number of the probe that a line of the compiler's output is about, if it is about one.
fn probe_of(style: Probing, message: &str, framed: &[Token], lines: &Printed) -> Option<usize> {
    let line_number = match style {
        // For example: `a.cpp:12:5: warning: 'value' is deprecated`
        Probing::Deprecation => {
            let (place, warning) = message.split_once(": warning: ")?;
            if !warning.contains("is deprecated") {
                return None;
            }
            place.split(':').nth(1)?
        }
        // For example: `a.cu(12): warning #69-D: integer conversion resulted in truncation`
        Probing::Edg => {
            let (place, warning) = message.split_once("): warning")?;
            if !warning.contains("truncation") {
                return probe_named_in(warning);
            }
            place.rsplit('(').next()?
        }
    };
    let line = lines.line(line_number.parse().ok()?)?;
    framed[line].iter().find_map(|token| probe_named_in(&token.text))
}

/// The number of the first probe that `text` names, either in double quotes or at its end.
fn probe_named_in(text: &str) -> Option<usize> {
    let (_, after_prefix) = text.split_once(PREFIX)?;
    after_prefix.split('"').next()?.parse().ok()
}
