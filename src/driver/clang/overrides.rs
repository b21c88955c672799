//! Applies `CCC_OVERRIDE_OPTIONS`, a variable with edits that clang makes to its own command.

use regex::{NoExpand, Regex};

/// The arguments as clang sees them after the edits.
pub fn apply(edits: &str, mut words: Vec<String>) -> Vec<String> {
    // A leading `#` only tells clang not to print the edits.
    for edit in edits.trim_start_matches('#').split_whitespace() {
        apply_one(edit, &mut words);
    }
    words
}

/// The first character of an edit says what to do with the rest.
fn apply_one(edit: &str, words: &mut Vec<String>) {
    let Some((kind, operand)) = edit.split_at_checked(1) else { return };
    match kind {
        "^" => words.insert(0, operand.to_owned()),
        "+" => words.push(operand.to_owned()),
        "x" => words.retain(|word| word != operand),
        "X" => remove_with_value(operand, words),
        "O" => {
            words.retain(|word| !(word.starts_with("-O") && word.len() <= 3));
            words.push(format!("-O{operand}"));
        }
        "s" => substitute(operand, words),
        _ => {}
    }
}

fn remove_with_value(option: &str, words: &mut Vec<String>) {
    while let Some(start) = words.iter().position(|word| word == option) {
        let end = words.len().min(start + 2);
        words.drain(start..end);
    }
}

/// Makes a substitution of the form `/pattern/replacement/` in each word.
fn substitute(substitution: &str, words: &mut [String]) {
    let Some(inner) = substitution.trim_start_matches('/').strip_suffix('/') else { return };
    let Some((pattern, replacement)) = inner.split_once('/') else { return };
    let Ok(pattern) = Regex::new(pattern) else { return };
    for word in words {
        *word = pattern.replace(word, NoExpand(replacement)).into_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn override_options_edit_the_command() {
        let words = ["-O0", "-g", "-mllvm", "-x", "-std=c++14"].map(String::from).to_vec();
        let edited = apply("#^-a +-b x-g X-mllvm O2 s/14/17/", words);
        assert_eq!(edited, ["-a", "-std=c++17", "-b", "-O2"]);
    }
}
