//! Renames all that can be renamed while the failure stays.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::session::{Interrupted, check_interrupt};
use crate::lang::secrets::{self, Renaming};
use crate::lang::{Language, Token};

/// What a file is called in place of the user's name for it.
pub const NEUTRAL_STEM: &str = "anonymized";

pub struct Anonymized {
    pub texts: Vec<Vec<Token>>,
    /// The names and strings that had to stay.
    pub kept: Vec<String>,
}

/// The texts are renamed together, as one may use what another defines.
pub fn anonymize(
    texts: &[(&[Token], Language)],
    shows: &dyn Fn(&[Vec<Token>]) -> bool,
) -> Result<Anonymized, Interrupted> {
    let mut seen = FxHashSet::default();
    let all = texts.iter().flat_map(|(tokens, language)| secrets::find(tokens, *language));
    let taken: FxHashSet<&str> = texts.iter().flat_map(|it| it.0).map(|it| it.text.as_str()).collect();
    let numbers = (1..)
        .filter(|&number| ["", "_"].iter().all(|it| !taken.contains(secrets::stand_in(it, number).as_str())));
    let pairs: Vec<(String, String)> = (all.filter(|it| seen.insert(it.clone())).zip(numbers))
        .map(|(secret, number)| (secret.clone(), secrets::stand_in(&secret, number)))
        .collect();
    let with = |renaming: &Renaming| -> Vec<_> {
        texts.iter().map(|(tokens, language)| secrets::renamed(tokens, *language, renaming)).collect()
    };
    let (mut renaming, mut kept, mut pending) = (Renaming::default(), Vec::new(), vec![&pairs[..]]);
    while let Some(batch) = pending.pop().filter(|it| !it.is_empty()) {
        let tried: Renaming = renaming.clone().into_iter().chain(batch.iter().cloned()).collect();
        match batch {
            _ if shows(&with(&tried)) => renaming = tried,
            [(secret, _)] => kept.push(secret.clone()),
            _ => pending.extend([&batch[batch.len() / 2..], &batch[..batch.len() / 2]]),
        }
        check_interrupt()?;
    }
    Ok(Anonymized { texts: with(&renaming), kept })
}

/// The options and variables of the commands that may hold a word of the user's.
pub fn options_with_words(commands: &[Vec<String>]) -> Vec<String> {
    static FIXED: LazyLock<Regex> = LazyLock::new(|| {
        let names = "arch|gencode|code|std|rdc|offload-arch|cuda-gpu-arch|cuda-path|ptxas-path|fopenmp-targets|foffload|march|mcpu|target";
        Regex::new(&format!(r"^-*(?:{names})=|=(?:true|false|\d+)$")).expect("valid")
    });
    let has_word = |it: &&String| {
        it.starts_with("-D") || it.starts_with("-U") || (it.contains('=') && !FIXED.is_match(it))
    };
    let words: BTreeSet<&String> = commands.iter().flatten().filter(has_word).collect();
    words.into_iter().cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    #[test]
    fn lists_what_the_failure_needs_and_renames_the_rest() {
        let source = tokens(r#"int __mine(int magic, int n1) { return magic + n1 + *"word"; }"#);
        let shows = |texts: &[Vec<Token>]| texts[0].iter().any(|it| it.text == "magic");
        let result = anonymize(&[(&source, Language::Cpp)], &shows).unwrap();
        assert_eq!(spell(&result.texts[0]), r#"int n2(int magic, int n4) { return magic + n4 + *""; }"#);
        assert_eq!(result.kept, ["magic"]);
        let command =
            ["cc", "-arch=sm_90", "-DA=1", "-O2", "-fseed=mine", "-fmad=true"].map(String::from).to_vec();
        assert_eq!(options_with_words(&[command]), ["-DA=1", "-fseed=mine"]);
    }
}
