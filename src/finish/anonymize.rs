//! Renames all that can be renamed while the failure stays, and lists what cannot.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use crate::bundle::{Bundle, Completion};
use crate::case::{TestCase, TextForm};
use crate::context::Context;
use crate::lang::secrets::{self, Renaming};
use crate::lang::{Language, Token};
use crate::process::Cancel;
use crate::reduce::source::trimmed_options;
use crate::session::{Interrupted, check_interrupt};

pub struct Anonymized {
    pub case: TestCase,
    /// The names and strings that the failure needs as they are.
    pub kept_words: Vec<String>,
}

pub fn anonymized(
    mut case: TestCase,
    completion: Completion,
    context: &Context,
) -> Result<Anonymized, Interrupted> {
    context.session.enter("anonymize");
    // An option can hold a word of the user's, and only a finished polish has trimmed the options.
    if let Some(id) = case.single_source()
        && (completion != Completion::Reduced || case.source(id).form == TextForm::Raw)
    {
        case = trimmed_options(case, id, context, &Cancel::default());
    }
    if let Some(id) = case.expected.failure_id_mut() {
        id.ignores_names = true;
    }
    let texts: Vec<(&[Token], Language)> =
        case.sources().map(|(_, source)| (source.tokens(), source.unit.language)).collect();
    let renamed_case = |renaming: &Renaming| {
        let mut renamed = case.clone();
        for (id, source) in case.sources() {
            renamed.source_mut(id).set_tokens(secrets::renamed(
                source.tokens(),
                source.unit.language,
                renaming,
            ));
        }
        renamed
    };
    let (renaming, kept_words) =
        largest_renaming(&texts, &|renaming| context.oracles.shows(&renamed_case(renaming)))?;
    Ok(Anonymized { case: renamed_case(&renaming), kept_words })
}

/// Records in the manifest all that may still be the user's: words of the sources, options, and binaries.
pub fn list_what_is_kept(bundle: &mut Bundle, mut kept: Vec<String>) {
    kept.extend(options_with_words(&bundle.manifest.commands));
    let binaries = bundle.sources.iter().filter(|file| file.is_binary());
    kept.extend(binaries.map(|file| format!("all of src/{}", file.name)));
    bundle.manifest.findings.not_anonymized = Some(kept);
    // With --match, the message is only an example from the user's build. The pattern says all that counts.
    if bundle.manifest.failure.pattern.is_some() {
        bundle.manifest.failure.message = None;
    }
}

/// Finds by halving which words can be renamed, and which must be kept. All texts are renamed together,
/// because one may use what another defines.
fn largest_renaming(
    texts: &[(&[Token], Language)],
    keeps_failure: &dyn Fn(&Renaming) -> bool,
) -> Result<(Renaming, Vec<String>), Interrupted> {
    let replacements = replacements_for(texts);
    let mut renaming = Renaming::default();
    let mut kept = Vec::new();
    let mut batches = vec![&replacements[..]];
    while let Some(batch) = batches.pop()
        && !batch.is_empty()
    {
        let mut wider = renaming.clone();
        wider.extend(batch.iter().cloned());
        if keeps_failure(&wider) {
            renaming = wider;
        } else if let [(word, _)] = batch {
            kept.push(word.clone());
        } else {
            let (first, second) = batch.split_at(batch.len() / 2);
            batches.extend([second, first]);
        }
        check_interrupt()?;
    }
    Ok((renaming, kept))
}

/// Pairs each word of the user's with a numbered name that none of the texts has yet.
fn replacements_for(texts: &[(&[Token], Language)]) -> Vec<(String, String)> {
    let taken: FxHashSet<&str> =
        texts.iter().flat_map(|(tokens, _)| *tokens).map(|token| token.text.as_str()).collect();
    let is_free = |&number: &usize| {
        ["", "_"].iter().all(|kind| !taken.contains(secrets::stand_in(kind, number).as_str()))
    };
    let mut free_numbers = (1..).filter(is_free);
    let mut seen = FxHashSet::default();
    let mut replacements = Vec::new();
    for word in texts.iter().flat_map(|(tokens, language)| secrets::find(tokens, *language)) {
        if seen.insert(word.clone()) {
            let stand_in = secrets::stand_in(&word, free_numbers.next().expect("the numbers do not end"));
            replacements.push((word, stand_in));
        }
    }
    replacements
}

/// The options and variables of the commands that may hold a word of the user's.
fn options_with_words(commands: &[Vec<String>]) -> Vec<String> {
    static HAS_FIXED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let names = "arch|gencode|code|std|rdc|offload-arch|cuda-gpu-arch|cuda-path|ptxas-path|fopenmp-targets|foffload|march|mcpu|target";
        Regex::new(&format!(r"^-*(?:{names})=|=(?:true|false|\d+)$")).expect("the pattern is valid")
    });
    let may_hold_word = |word: &&String| {
        word.starts_with("-D")
            || word.starts_with("-U")
            || (word.contains('=') && !HAS_FIXED_VALUE.is_match(word))
    };
    let words: BTreeSet<&String> = commands.iter().flatten().filter(may_hold_word).collect();
    words.into_iter().cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{spell, tokens};

    #[test]
    fn lists_what_the_failure_needs_and_renames_the_rest() {
        let source = tokens(r#"int __mine(int magic, int n1) { return magic + n1 + *"word"; }"#);
        let renamed = |renaming: &Renaming| spell(&secrets::renamed(&source, Language::Cpp, renaming));
        let keeps_failure = |renaming: &Renaming| renamed(renaming).contains("magic");
        let (renaming, kept) = largest_renaming(&[(&source, Language::Cpp)], &keeps_failure).unwrap();
        assert_eq!(renamed(&renaming), r#"int n2(int magic, int n4) { return magic + n4 + *""; }"#);
        assert_eq!(kept, ["magic"]);
    }

    #[test]
    fn lists_the_options_whose_values_the_user_chose() {
        let command =
            ["cc", "-arch=sm_90", "-DA=1", "-O2", "-fseed=mine", "-fmad=true"].map(String::from).to_vec();
        assert_eq!(options_with_words(&[command]), ["-DA=1", "-fseed=mine"]);
    }
}
