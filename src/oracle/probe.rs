//! Statements that make cicc say, by a warning, that it has compiled the code around them.

use rustc_hash::FxHashSet;

use crate::lang::{Printed, Token, tokens};

const NAME: &str = "offrepro_probe_";

/// An error at the end spares the back end's time, and shows that the front end got there.
pub const END: &str = "static_assert(false, \"offrepro_probe_end\");\n";

/// cicc reads the body of a template only to instantiate it, and then warns of the unused variable.
pub fn in_function(number: usize) -> Vec<Token> {
    tokens(&format!("int {NAME}{number} = 0;"))
}

/// A discarded branch is read too. So this warning, of truncation, depends on a local type,
/// which has a size only in a real instantiation. It names nothing, so it gets a line of its own.
pub fn in_branch(number: usize) -> Vec<Token> {
    tokens(&format!(
        "\nstruct {NAME}{number} {{}}; char offrepro_byte = sizeof({NAME}{number}) * 1000;\n(void)offrepro_byte;"
    ))
}

/// The same warning for a class: its enumerators are evaluated only in a real instantiation.
pub fn in_class(number: usize) -> Vec<Token> {
    let narrowing = format!("struct {NAME}{number} {{ static constexpr int narrow(char) {{ return 0; }} }};");
    tokens(&format!("\n{narrowing} enum {{ offrepro_value_{number} = {NAME}{number}::narrow(1000) }};\n;"))
}

pub(super) fn compiled(output: &str, probed: &[Token], lines: &Printed) -> Option<FxHashSet<usize>> {
    let number_in = |text: &str| text.split(NAME).nth(1)?.split('"').next()?.parse().ok();
    let probe_of = |warning: &str| {
        let (place, message) = warning.split_once("): warning")?;
        if !message.contains("truncation") {
            return number_in(message);
        }
        let line = lines.line(place.rsplit('(').next()?.parse().ok()?)?;
        probed[line].iter().find_map(|token| number_in(&token.text))
    };
    output.contains("offrepro_probe_end").then(|| output.lines().filter_map(probe_of).collect())
}
