//! Removes short runs of tokens and pairs of brackets, for what no structural pass sees.

use super::View;
use super::statements::keeping;
use crate::lang::Edit;
use crate::lang::cpp::keywords;

const MAX_RUN: usize = 3;

pub fn remove(view: &View, edits: &mut Vec<Edit>) {
    for &start in view.positions.iter().filter(|&&at| view.opener(at).is_none()) {
        // A nameless class compiles, but declares nothing.
        let names_class = |at: usize| keywords::is_class_key(view.before(at)) && view.outline.declares(at);
        let is_inside = |&at: &usize| view.opener(at).is_none() && view.at(at) != ";" && !names_class(at);
        let run = view.top_level(start..view.len()).take(MAX_RUN).take_while(is_inside);
        edits.extend(run.map(|last| Edit::removing(start..view.skip(last))));
        if view.closer(start).is_some() {
            edits.push(keeping(view.group(start), view.inside(start)));
        }
    }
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
