//! Declarations that make a front end say, by a warning, that it has compiled the code around them.

use rustc_hash::FxHashSet;

use crate::driver::Probing;
use crate::lang::{Printed, Token, tokens};
use crate::process::{Ending, Run};

const NAME: &str = "offrepro_probe_";

/// Where a probe stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Function,
    /// Of `if constexpr`.
    Branch,
    Class,
}

pub fn probe(style: Probing, place: Place, number: usize) -> Vec<Token> {
    let name = format!("{NAME}{number}");
    tokens(&match (style, place) {
        // A type of the template's own is dependent, so the use is resolved only in an instantiation.
        // The warning may name nothing, so it gets a line of its own.
        (Probing::Deprecation, _) => {
            format!("\nstruct {name} {{}}; static_assert(offrepro_seen<{name}>::value, \"\");\n;")
        }
        // cicc reads the body of a template only to instantiate it, and then warns of the unused variable.
        (Probing::Edg, Place::Function) => format!("int {name} = 0;"),
        // A discarded branch is read too. So this warning, of truncation, depends on a local type,
        // which has a size only in a real instantiation.
        (Probing::Edg, Place::Branch) => {
            format!("\nstruct {name} {{}}; char offrepro_byte = sizeof({name}) * 1000;\n(void)offrepro_byte;")
        }
        // The same warning for a class: its enumerators are evaluated only in a real instantiation.
        (Probing::Edg, Place::Class) => format!(
            "\nstruct {name} {{ static constexpr int narrow(char) {{ return 0; }} }}; \
             enum {{ offrepro_value_{number} = {name}::narrow(1000) }};\n;"
        ),
    })
}

/// The probed tokens with what must stand before and after them.
pub(super) fn framed(style: Probing, probed: &[Token]) -> Vec<Token> {
    match style {
        Probing::Deprecation => {
            let seen = "template <class> struct offrepro_seen { __attribute__((deprecated)) static const bool value = true; };";
            [&tokens(seen), probed].concat()
        }
        // An error at the end spares the back end's time, and shows that the front end got there.
        Probing::Edg => [probed, &tokens("\nstatic_assert(false, \"offrepro_probe_end\");")].concat(),
    }
}

pub(super) fn compiled(
    style: Probing,
    run: &Run,
    framed: &[Token],
    lines: &Printed,
) -> Option<FxHashSet<usize>> {
    let number_in = |text: &str| text.split(NAME).nth(1)?.split('"').next()?.parse().ok();
    let on_line =
        |number: &str| framed[lines.line(number.parse().ok()?)?].iter().find_map(|it| number_in(&it.text));
    let probe_of = |warning: &str| match style {
        Probing::Deprecation => {
            let (place, _) = warning.split_once(": warning: ").filter(|it| it.1.contains("is deprecated"))?;
            on_line(place.split(':').nth(1)?)
        }
        Probing::Edg => match warning.split_once("): warning")? {
            (place, message) if message.contains("truncation") => on_line(place.rsplit('(').next()?),
            (_, message) => number_in(message),
        },
    };
    let is_whole = match style {
        Probing::Deprecation => run.succeeded(),
        Probing::Edg => matches!(run.ending, Ending::Exited(_)) && run.output.contains("offrepro_probe_end"),
    };
    is_whole.then(|| run.output.lines().filter_map(probe_of).collect())
}
