//! Shortens combined directives, such as `#pragma omp target teams distribute parallel for`.
//!
//! Only some choices of their words are directives, and a clause needs the word that it belongs to. So
//! removing one word at a time would mostly give directives that do not compile.

use super::view::View;
use crate::lang::cpp::pragmas::is_offload_model;
use crate::lang::{Edit, Span, Syntax, spell, tokens};

/// The words that combine, in the order in which a directive has them.
const OPENMP_WORDS: &[&str] = &["target", "teams", "distribute", "parallel", "for", "loop", "simd"];
const OPENACC_WORDS: &[&str] = &["parallel", "kernels", "serial", "loop"];
/// A directive with one of these words must stand before a loop.
const LOOP_WORDS: &[&str] = &["distribute", "for", "loop", "simd"];

/// The clauses that only some words allow, each with those words.
const CLAUSES: &[(&str, &[&str])] = &[
    ("map", &["target"]),
    ("defaultmap", &["target"]),
    ("device", &["target"]),
    ("depend", &["target"]),
    ("is_device_ptr", &["target"]),
    ("has_device_addr", &["target"]),
    ("num_teams", &["teams"]),
    ("thread_limit", &["teams"]),
    ("dist_schedule", &["distribute"]),
    ("num_threads", &["parallel"]),
    ("proc_bind", &["parallel"]),
    ("shared", &["teams", "parallel"]),
    ("default", &["teams", "parallel", "kernels", "serial"]),
    ("reduction", &["teams", "parallel", "for", "loop", "simd", "serial"]),
    ("schedule", &["for"]),
    ("ordered", &["for"]),
    ("linear", &["for", "simd"]),
    ("safelen", &["simd"]),
    ("simdlen", &["simd"]),
    ("aligned", &["simd"]),
    ("collapse", LOOP_WORDS),
    ("lastprivate", LOOP_WORDS),
    ("order", LOOP_WORDS),
    ("bind", &["loop"]),
    ("gang", &["loop"]),
    ("worker", &["loop"]),
    ("vector", &["loop"]),
    ("seq", &["loop"]),
    ("independent", &["loop"]),
    ("tile", &["loop"]),
];

/// Proposes each valid directive that has only some of the words of a combined one.
pub fn drop_words(view: &View, edits: &mut Vec<Edit>) {
    for &at in &view.positions {
        let Some(directive) = Combined::parse(view.at(at)) else { continue };
        for words in directive.shorter_names() {
            let shorter = view.tokens[at].with_text(&directive.with_words(&words));
            edits.push(Edit::replacing(at..at + 1, vec![shorter]));
        }
    }
}

/// An OpenMP or OpenACC directive whose name consists of words that combine.
pub struct Combined {
    /// The tokens after the `#`.
    syntax: Syntax,
    words: Vec<&'static str>,
}

impl Combined {
    /// The name starts after `pragma`, and `omp` or `acc`.
    pub const NAME_START: usize = 2;

    pub fn parse(token: &str) -> Option<Self> {
        if !is_offload_model(token) {
            return None;
        }
        let syntax = Syntax::new(tokens(&token[1..]));
        let known = if syntax.at(1) == "omp" { OPENMP_WORDS } else { OPENACC_WORDS };
        let all_words = (Self::NAME_START..syntax.len()).map(|at| syntax.at(at));
        let words: Vec<&str> = all_words.take_while(|word| known.contains(word)).take(known.len()).collect();
        if words.is_empty() { None } else { Some(Self { syntax, words }) }
    }

    /// The positions of the words of its name, among the tokens after the `#`.
    pub fn name(&self) -> Span {
        Self::NAME_START..Self::NAME_START + self.words.len()
    }

    pub fn needs_loop(&self) -> bool {
        self.words.iter().any(|word| LOOP_WORDS.contains(word))
    }

    /// The nearest directive that can stand before any statement, if there is one.
    pub fn without_loop(&self) -> Option<String> {
        let mut words = self.words.clone();
        words.retain(|word| !LOOP_WORDS.contains(word));
        // `teams parallel` is no directive.
        if words.contains(&"teams") {
            words.retain(|&word| word != "parallel");
        }
        if words.is_empty() { None } else { Some(self.with_words(&words)) }
    }

    /// The valid names that leave out some words. Without `target` the code runs on the host, which seldom
    /// keeps a failure, so only one name leaves that out.
    fn shorter_names(&self) -> Vec<Vec<&'static str>> {
        let all = (1 << self.words.len()) - 1;
        let mut names = Vec::new();
        // Each bit of `kept` stands for one word.
        for kept in 1..all {
            let drops_target = self.words[0] == "target" && kept & 1 == 0;
            if drops_target && kept != all - 1 {
                continue;
            }
            let indices = (0..self.words.len()).filter(|index| kept & (1 << index) != 0);
            let words: Vec<&str> = indices.map(|index| self.words[index]).collect();
            if self.syntax.at(1) == "acc" || is_openmp_name(&words) {
                names.push(words);
            }
        }
        names
    }

    /// The directive with this name, and with the clauses that the name allows.
    fn with_words(&self, words: &[&str]) -> String {
        let syntax = &self.syntax;
        let mut text = format!("#pragma {} {}", syntax.at(1), words.join(" "));
        let clauses = syntax.top_level(self.name().end..syntax.len());
        for at in clauses.filter(|&at| syntax.tokens[at].is_wordlike()) {
            let rule = CLAUSES.iter().find(|(clause, _)| *clause == syntax.at(at));
            if rule.is_some_and(|(_, needed)| !needed.iter().any(|word| words.contains(word))) {
                continue;
            }
            let end = if syntax.opens(at + 1, "(") { syntax.skip(at + 1) } else { at + 1 };
            text.push(' ');
            text.push_str(&spell(&syntax.copy(at..end)));
        }
        text
    }
}

/// Whether OpenMP has a directive of this name.
fn is_openmp_name(words: &[&str]) -> bool {
    let may_follow = |pair: &[&str]| {
        matches!(
            pair,
            ["target", "teams" | "parallel" | "simd"]
                | ["teams", "distribute" | "loop"]
                | ["distribute", "parallel" | "simd"]
                | ["parallel", "for" | "loop"]
                | ["for", "simd"]
        )
    };
    words.windows(2).all(may_follow) && !words.ends_with(&["distribute", "parallel"])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::testing::check;

    #[test]
    fn proposes_only_valid_names_with_the_clauses_that_they_allow() {
        let with = |rest: &str| format!("void f() {{\n#pragma omp {rest}\nfor (;;); }}");
        check(
            drop_words,
            &with("target teams distribute parallel for reduction(+: t), collapse(1) map(a)"),
            &[
                &with("target map(a)"),
                &with("target teams reduction(+: t) map(a)"),
                &with("target teams distribute reduction(+: t) collapse(1) map(a)"),
                &with("target parallel reduction(+: t) map(a)"),
                &with("target parallel for reduction(+: t) collapse(1) map(a)"),
                &with("teams distribute parallel for reduction(+: t) collapse(1)"),
            ],
        );
    }

    #[test]
    fn openacc_combines_too() {
        let with = |rest: &str| format!("void f() {{\n#pragma acc {rest}\nfor (;;); }}");
        check(drop_words, &with("kernels loop gang"), &[&with("kernels"), &with("loop gang")]);
    }
}
