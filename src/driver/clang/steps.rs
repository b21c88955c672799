//! Reads the steps that clang lists under `-###`.

use crate::driver::step::Step;
use crate::process::Invocation;
use crate::text;

/// The steps of a listing that `driver` printed with its temporaries in `folder`. They run in any folder.
pub fn steps(listing: &str, folder: &str, driver: &Invocation) -> Vec<Step> {
    let mut steps = Vec::new();
    for line in listing.lines().filter(|line| line.starts_with(" \"")) {
        let Ok(words) = shell_words::split(line) else { continue };
        let words = words.into_iter().map(|word| in_current_folder(word, folder)).collect();
        steps.push(Step::new(Invocation { words, ..driver.clone() }));
    }
    steps
}

/// Moves a path in `folder` to the current folder. clang makes a folder of its own for some temporaries,
/// which will not be there when the step runs, so only the file's name is kept.
fn in_current_folder(word: String, folder: &str) -> String {
    match word.split_once(folder) {
        Some((option, "")) => format!("{option}."),
        Some((option, path)) => format!("{option}{}", text::file_name(path)),
        None => word,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_steps_run_in_any_folder() {
        let listing = "clang version 15\n \"/bin/clang-15\" \"-cc1\" \"-fdebug-compilation-dir=/t/q\" \"-o\" \"/t/q/a-1/a.s\"\n";
        let [step] = &steps(listing, "/t/q", &Invocation::default())[..] else { panic!("one step") };
        assert_eq!(step.tool, "clang");
        assert_eq!(step.invocation.words[2..], ["-fdebug-compilation-dir=.", "-o", "a.s"]);
    }
}
