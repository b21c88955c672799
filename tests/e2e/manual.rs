//! Runs the commands that the README and the manual show, and compares their output with the page.
//!
//! A page shows commands in `console` blocks, each after `$ `. All commands of one page run in one shell,
//! in a copy of the repository. Every line that the page shows must be printed, in that order. A number in
//! a line of text matches any number, because times and sizes vary, and `...` matches any text. A command
//! that is shown without output must succeed.

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::project::{Project, fixture, program, stdout};

/// Ends the output of a command. Its exit status follows on the same line.
const END: &str = "@@ status ";

/// Makes one nightly test for each page, and lists the pages.
macro_rules! pages {
    ($($test:ident: $page:literal,)*) => {
        const PAGES: &[&str] = &[$($page),*];
        $(
            #[test]
            #[ignore = "nightly"]
            fn $test() {
                check_page($page);
            }
        )*
    };
}

pages! {
    the_readme_is_true: "README.md",
    the_page_on_compiles_is_true: "docs/compile.md",
    the_page_on_links_is_true: "docs/links.md",
    the_page_on_wrong_numbers_is_true: "docs/wrong-numbers.md",
    the_page_on_python_is_true: "docs/python.md",
    the_page_on_workarounds_is_true: "docs/workarounds.md",
    the_page_on_the_report_is_true: "docs/report.md",
    the_page_on_the_corpus_is_true: "docs/corpus.md",
    the_page_on_clusters_is_true: "docs/clusters.md",
}

/// A command of a page, and the lines that the page shows below it.
#[derive(Debug, PartialEq)]
struct Example {
    command: String,
    shown: Vec<String>,
}

fn examples_in(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let mut is_in_console = false;
    for line in page.lines() {
        if line.starts_with("```") {
            is_in_console = line == "```console";
        } else if !is_in_console || line.trim().is_empty() {
            continue;
        } else if let Some(command) = line.strip_prefix("$ ") {
            examples.push(Example { command: command.to_owned(), shown: Vec::new() });
        } else {
            let example = examples.last_mut().expect("a console block starts with a command");
            if example.command.ends_with('\\') {
                example.command += &format!("\n{line}");
            } else {
                example.shown.push(line.to_owned());
            }
        }
    }
    examples
}

/// The pattern for the printed lines that a line of a page stands for.
fn pattern_of(shown: &str) -> Regex {
    let shown = shown.trim();
    if shown.parse::<u32>().is_ok() {
        return Regex::new(&format!("^{shown}$")).unwrap();
    }
    let number = Regex::new(r" *\d+(,\d+|\\\.\d+)*").unwrap();
    let spaces = Regex::new(" +").unwrap();
    let escaped = regex::escape(shown);
    let any_number = number.replace_all(&escaped, r"\s*[\d.,]+");
    let any_spacing = spaces.replace_all(&any_number, r"\s+");
    Regex::new(&format!(r"^\s*{}\s*$", any_spacing.replace(r"\.\.\.", ".*"))).unwrap()
}

/// The first of the shown lines that the output lacks, or has out of order.
fn first_missing<'a>(shown: &'a [String], output: &str) -> Option<&'a str> {
    let mut printed = output.lines();
    for line in shown.iter().filter(|line| line.trim() != "...") {
        let pattern = pattern_of(line);
        if !printed.any(|printed_line| pattern.is_match(printed_line)) {
            return Some(line);
        }
    }
    None
}

fn copy_of_repository() -> Project {
    let project = Project::new();
    project.shell("mkdir tests ../bin");
    for folder in ["scripts", "tests/cases", "tests/stand-ins"] {
        project.shell(&format!("cp -R '{}' {folder}", fixture(folder).display()));
    }
    project.shell(&format!("ln -s '{}' ../bin/offrepro", program()));
    project
}

fn check_page(page: &str) {
    let examples = examples_in(&fs::read_to_string(fixture(page)).unwrap());
    assert!(!examples.is_empty(), "{page} shows no command");
    let mut script = String::from("exec 2>&1\n");
    for example in &examples {
        // The subshell puts the status back, for a next command such as `echo $?`.
        script += &format!("{}\nstatus=$?; echo \"{END}$status\"; (exit $status)\n", example.command);
    }
    let project = copy_of_repository();
    let launcher = if script.contains("salloc") { fixture("scripts/with-slurm.sh") } else { "env".into() };
    let mut shell = Command::new(launcher);
    shell.args(["bash", "-c", &script]).current_dir(project.path("")).env("TMPDIR", project.temporary());
    let transcript = stdout(&project.finish(project.with_programs(&mut shell, "../bin")));

    let mut rest = transcript.as_str();
    for Example { command, shown } in &examples {
        let (output, after) = rest.split_once(END).expect("every command ends");
        let (status, after) = after.split_once('\n').unwrap();
        rest = after;
        assert!(status == "0" || !shown.is_empty(), "{page}: `{command}` failed:\n{output}");
        assert_eq!(first_missing(shown, output), None, "{page}: `{command}` printed:\n{output}");
    }
}

#[test]
fn every_page_with_commands_has_a_test() {
    for entry in fs::read_dir(fixture("docs")).unwrap() {
        let page = Path::new("docs").join(entry.unwrap().file_name()).display().to_string();
        let has_commands = !examples_in(&fs::read_to_string(fixture(&page)).unwrap()).is_empty();
        assert!(!has_commands || PAGES.contains(&page.as_str()), "add {page} to `pages!`");
    }
}

#[test]
fn only_numbers_and_dots_of_a_page_may_differ_from_the_output() {
    let page = "$ not this\n```console\n$ run \\\n  it\n[  1.5s] 1,200 tokens in ...\n...\ndone\n0\n```\n";
    let examples = examples_in(page);
    assert_eq!(examples.len(), 1);
    assert_eq!(examples[0].command, "run \\\n  it");
    let missing_from = |output| first_missing(&examples[0].shown, output);
    assert_eq!(missing_from("[101.0s] 9 tokens in a.cu\nmore\ndone\n0\n"), None);
    assert_eq!(missing_from("[1.0s] 9 lines in a.cu\ndone\n0\n"), Some("[  1.5s] 1,200 tokens in ..."));
    assert_eq!(missing_from("done\n[1.0s] 9 tokens in a.cu\n0\n"), Some("done"));
    assert_eq!(missing_from("[1.0s] 9 tokens in a.cu\ndone\n1\n"), Some("0"));
}
