//! What the search assumes about each source of edits: the passes, and the edits made from facts.

use std::sync::LazyLock;

use crate::pass::PASSES;

pub struct PassProfile {
    pub name: &'static str,
    /// The assumed chance that an edit compiles.
    pub compiles: f64,
    /// The assumed chance that an edit which compiles keeps the failure.
    pub keeps: f64,
    /// Whether an edit moves text about, and so frees little of what the old text kept alive.
    pub moves_text: bool,
}

/// The index of the profile of the edits that replace a computed type or constant by its value.
pub const FOLD: usize = PASSES.len();
/// The index of the profile of the edits that replace an expression by a variable of its type.
pub const TYPED_VARIABLE: usize = FOLD + 1;
/// The index of the profile of the edits that make one computation the only code of the unit.
pub const ISOLATE: usize = FOLD + 2;
/// The index of the profile of the edits that call a lambda in place of the function that it is passed to.
pub const CALL_LAMBDA: usize = FOLD + 3;

/// The profiles of `PASSES` in their order, followed by the four above.
pub static PROFILES: LazyLock<Vec<PassProfile>> = LazyLock::new(|| {
    let mut profiles = Vec::new();
    for pass in PASSES {
        profiles.push(PassProfile {
            name: pass.name,
            compiles: pass.compiles,
            keeps: pass.keeps,
            moves_text: pass.moves_text,
        });
    }
    profiles.push(PassProfile { name: "fold", compiles: 0.7, keeps: 0.9, moves_text: false });
    profiles.push(PassProfile {
        name: "expression-to-typed-variable",
        compiles: 0.8,
        keeps: 0.6,
        moves_text: false,
    });
    profiles.push(PassProfile { name: "isolate-computation", compiles: 0.9, keeps: 0.25, moves_text: false });
    profiles.push(PassProfile { name: "call-lambda", compiles: 0.7, keeps: 0.6, moves_text: false });
    profiles
});
