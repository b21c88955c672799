//! Finds the line of the user's files that declares a variable in shared or constant memory.

use crate::lang::ptx::Symbol;
use crate::lang::{Origins, Token};
use crate::text;

/// The words that put a variable into such memory, as written and as preprocessed.
const MARKS: [&str; 4] = ["__shared__", "__constant__", "shared", "constant"];

/// Such as `rank.cu:12`. `name` has its scopes, as in `rank<8>::keys`. `None` if there is any doubt.
pub fn place_of(name: &str, tokens: &[Token], origins: &Origins) -> Option<String> {
    let mut path = Symbol::new(name).path().into_iter().rev();
    let own_name = path.next()?;
    let mut candidates: Vec<usize> =
        (0..tokens.len()).filter(|&at| tokens[at].text == own_name && follows_mark(tokens, at)).collect();
    if candidates.len() > 1 {
        // Many kernels call their tile by the same name. Ours is the first after a mention of its function.
        let scope = path.next()?;
        let starts = std::iter::once(0).chain(candidates.clone());
        let stretches: Vec<_> = starts.zip(&candidates).map(|(start, &end)| start..end).collect();
        let mentions_scope = |stretch: &&std::ops::Range<usize>| {
            tokens[stretch.start..stretch.end].iter().any(|token| token.text == scope)
        };
        candidates = stretches.iter().filter(mentions_scope).map(|stretch| stretch.end).collect();
    }
    let [declared] = candidates[..] else { return None };
    let [(file, line)] = origins.places(&tokens[declared])[..] else { return None };
    Some(format!("{}:{line}", text::file_name(&file)))
}

/// Whether one of `MARKS` stands earlier in the same declaration. The braces of a type that is defined on the
/// spot, as in `__shared__ union { int a; } storage;`, are skipped.
fn follows_mark(tokens: &[Token], position: usize) -> bool {
    let mut depth = 0;
    for (at, token) in tokens[..position].iter().enumerate().rev() {
        match token.text.as_str() {
            "}" if depth > 0 || at + 1 == position => depth += 1,
            "{" if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            ";" | "{" | "}" => return false,
            word if MARKS.contains(&word) => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::tokens;

    #[test]
    fn tells_variables_of_one_name_apart_by_their_function() {
        let text = "void first() {\n__shared__ int tile[9];\ntile[0] = 1;\n}\n\
                    void second() {\n__shared__ union { int a; } tile;\n}\n__constant__ int table[2];\n";
        let all = tokens(text);
        let mut origins = Origins::default();
        origins.record_file("src/a.cu".into(), text, &all);
        let place = |name| place_of(name, &all, &origins);
        assert_eq!(place("first::tile").unwrap(), "a.cu:2");
        assert_eq!(place("second::tile").unwrap(), "a.cu:6");
        assert_eq!(place("table").unwrap(), "a.cu:8");
        assert_eq!(place("third::tile"), None);
    }
}
