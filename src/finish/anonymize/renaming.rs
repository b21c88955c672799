//! Renames all that can be renamed while the failure stays.

use rustc_hash::FxHashSet;

use super::public_words::PublicWords;
use crate::lang::secrets::{self, Renaming};
use crate::lang::{Token, Unit};

/// A secret, and what takes its place.
struct Replacement {
    secret: String,
    stand_in: String,
}

pub struct Renamed {
    /// The tokens of each unit.
    pub texts: Vec<Vec<Token>>,
    /// The names and strings that the failure needs.
    pub kept: Vec<String>,
    /// The number of the user's names and strings that there was no time to try. They are still in the texts.
    pub untried: usize,
}

/// What is known of one attempt at renaming.
pub enum Trial {
    Shows,
    DoesNotShow,
    OutOfTime,
}

/// Renames the units together, because one may use what another defines.
///
/// It tries many secrets at once, and halves each batch that loses the failure. Public words such as `printf`
/// have a batch of their own: most of them must stay, and the user's names should not wait for that.
pub fn rename(
    units: &[&Unit],
    public: &PublicWords,
    mut test: impl FnMut(Vec<Vec<Token>>) -> Trial,
) -> Renamed {
    let (common, private): (Vec<_>, Vec<_>) =
        replacements(units, public).into_iter().partition(|replacement| public.explains(&replacement.secret));
    let texts_with =
        |renaming: &Renaming| units.iter().map(|unit| secrets::renamed(unit, renaming)).collect();
    let mut renaming = Renaming::default();
    let mut kept = Vec::new();
    let mut pending: Vec<&[Replacement]> = vec![&common, &private];
    pending.retain(|batch| !batch.is_empty());
    while let Some(batch) = pending.pop() {
        let mut tried = renaming.clone();
        tried.extend(
            batch.iter().map(|replacement| (replacement.secret.clone(), replacement.stand_in.clone())),
        );
        match (test(texts_with(&tried)), batch) {
            (Trial::Shows, _) => renaming = tried,
            (Trial::DoesNotShow, [needed]) => kept.push(needed.secret.clone()),
            (Trial::DoesNotShow, _) => {
                let (first_half, second_half) = batch.split_at(batch.len() / 2);
                pending.extend([second_half, first_half]);
            }
            (Trial::OutOfTime, _) => {
                pending.push(batch);
                break;
            }
        }
    }
    let untried = pending.into_iter().flatten().filter(|left| !public.explains(&left.secret)).count();
    Renamed { texts: texts_with(&renaming), kept, untried }
}

/// Gives each secret a number, in the order of first use. A number whose name a unit already has is skipped.
fn replacements(units: &[&Unit], public: &PublicWords) -> Vec<Replacement> {
    let taken: FxHashSet<&str> =
        units.iter().flat_map(|unit| &unit.tokens).map(|token| token.text.as_str()).collect();
    let is_free = |number: usize| {
        ["", "_", "%", "@"].iter().all(|prefix| !taken.contains(format!("{prefix}n{number}").as_str()))
    };
    let mut number = 0;
    let mut seen = FxHashSet::default();
    let mut replacements = Vec::new();
    for secret in units.iter().flat_map(|unit| secrets::find(unit, |text| public.explains(text))) {
        if !seen.insert(secret.clone()) {
            continue;
        }
        number += 1;
        while !is_free(number) {
            number += 1;
        }
        replacements.push(Replacement { stand_in: secrets::stand_in(&secret, number), secret });
    }
    replacements
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{Language, spell, tokens};

    #[test]
    fn lists_what_the_failure_needs_and_renames_the_rest() {
        let unit = Unit::new(
            tokens(r#"int __mine(int magic, int n1) { return magic + n1 + *"word"; }"#),
            Language::Cpp,
        );
        let renamed = rename(&[&unit], &PublicWords::new(), |texts| {
            if texts[0].iter().any(|token| token.text == "magic") { Trial::Shows } else { Trial::DoesNotShow }
        });
        assert_eq!(spell(&renamed.texts[0]), r#"int n2(int magic, int n4) { return magic + n4 + *""; }"#);
        assert_eq!(renamed.kept, ["magic"]);
        assert_eq!(renamed.untried, 0);
    }

    #[test]
    fn counts_only_the_users_names_as_untried() {
        let unit = Unit::new(tokens("int plugh, xyzzy, vector;"), Language::Cpp);
        assert_eq!(rename(&[&unit], &PublicWords::new(), |_| Trial::OutOfTime).untried, 2);
    }
}
