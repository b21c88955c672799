//! Keeps a pragma for a loop from outliving that loop.

use super::watched::{Watch, Watched};
use crate::lang::{Edit, Kind, Span, Splice};
use crate::pass::combined::Combined;
use crate::pass::view::View;

/// How the pragmas start that apply to a loop, apart from the combined ones of OpenMP and OpenACC.
const LOOP_PRAGMAS: [&str; 9] = [
    "unroll",
    "nounroll",
    "ivdep",
    "clang loop",
    "GCC unroll",
    "GCC ivdep",
    "omp unroll",
    "omp tile",
    "omp taskloop",
];

/// The first token of each loop that has pragmas.
pub struct LoopPragmas {
    loops: Watched<Loop>,
}

struct Loop {
    pragmas: Vec<usize>,
    span: Span,
}

impl LoopPragmas {
    pub fn new(view: &View) -> Self {
        let mut watches = Vec::new();
        for statement in view.statements.iter().filter(|statement| is_loop(view.at(statement.span.start))) {
            let at = statement.span.start;
            let directives = (0..at).rev().take_while(|&before| view.kind(before) == Some(Kind::Directive));
            let pragmas: Vec<usize> =
                directives.filter(|&directive| needs_loop(view.at(directive))).collect();
            if !pragmas.is_empty() {
                watches.push(Watch { at, reason: Loop { pragmas, span: statement.span.clone() } });
            }
        }
        Self { loops: Watched::new(watches) }
    }

    /// Removes the pragmas of each loop that the edit removes. If the body of an offloaded loop stays, its
    /// directive only loses the words that need a loop.
    pub fn complete(&self, view: &View, edit: &mut Edit) {
        let mut changes = Vec::new();
        for (splice, watch) in self.loops.touched_by(edit) {
            let is_all_gone = splice.replacement.is_empty() && splice.span.end >= watch.reason.span.end;
            if !is_all_gone && is_loop(first_word_after(view, splice)) {
                continue;
            }
            for &pragma in watch.reason.pragmas.iter().filter(|&&pragma| !edit.covers(pragma)) {
                let mut replacement = Vec::new();
                if !is_all_gone
                    && let Some(text) =
                        Combined::parse(view.at(pragma)).and_then(|whole| whole.without_loop())
                {
                    replacement.push(view.tokens[pragma].with_text(&text));
                }
                changes.push(Splice { span: pragma..pragma + 1, replacement });
            }
        }
        for change in changes {
            edit.replace(change.span, change.replacement);
        }
    }
}

/// The word that stands where a splice starts, once it has been made.
fn first_word_after(view: &View, splice: &Splice) -> &'static str {
    splice.replacement.first().map_or(view.at(splice.span.end), |token| token.text.as_str())
}

fn is_loop(word: &str) -> bool {
    matches!(word, "for" | "while" | "do")
}

fn needs_loop(directive: &str) -> bool {
    if let Some(combined) = Combined::parse(directive) {
        return combined.needs_loop();
    }
    let Some(text) = directive[1..].trim_start().strip_prefix("pragma") else { return false };
    LOOP_PRAGMAS.iter().any(|start| text.trim_start().starts_with(start))
}

#[cfg(test)]
mod tests {
    use crate::pass::testing::{check_guarded, offers_guarded};

    #[test]
    fn a_pragma_goes_with_its_loop() {
        let source = "void f() {\n#pragma unroll\nfor (;;) g(); while (a) h(); }";
        offers_guarded("remove-statement", source, "void f() { while (a) h(); }");
        offers_guarded("unwrap-statement", source, "void f() { g(); while (a) h(); }");
    }

    #[test]
    fn the_body_of_an_offloaded_loop_stays_on_the_device() {
        check_guarded(
            "unwrap-statement",
            "void f() {\n#pragma omp target teams distribute parallel for collapse(1) map(a)\nfor (;;) a = 1; }",
            &["void f() {\n#pragma omp target teams map(a)\na = 1; }"],
        );
    }
}
