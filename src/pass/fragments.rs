//! Removes short runs of tokens and pairs of brackets. This catches what no other pass understands.

use super::edits::keeping;
use super::view::View;
use crate::lang::Edit;
use crate::lang::cpp::keywords;

/// The longest run to remove. A pair of brackets with its contents counts as one.
const MAX_RUN: usize = 3;

pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for &start in &view.positions {
        for last in view.top_level(start..view.len()).take(MAX_RUN) {
            if must_stay(view, last) {
                break;
            }
            edits.push(Edit::removing(start..view.skip(last)));
        }
        if view.closer(start).is_some() {
            edits.push(keeping(view.group(start), view.inside(start)));
        }
    }
}

fn must_stay(view: &View, at: usize) -> bool {
    let closes_bracket = view.opener(at).is_some();
    // A class without its name still compiles, but declares nothing.
    let names_class = keywords::is_class_key(view.before(at)) && view.outline.declares(at);
    closes_bracket || names_class || view.at(at) == ";"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn never_unbalances_brackets() {
        check(remove, "f(a);", &["(a);", ";", "f;", "f a;", "f();"]);
    }
}
