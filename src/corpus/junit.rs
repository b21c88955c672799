//! Writes the results as JUnit XML, from the template `junit.xml`. Each toolchain is a suite.

use anyhow::Result;
use serde::Serialize;

use super::markup;
use super::results::{Cell, Results};
use super::status::Status;

/// The suite for what belongs to no toolchain.
const GENERAL_SUITE: &str = "corpus";

#[derive(Serialize)]
struct Report<'a> {
    counts: Counts,
    suites: Vec<Suite<'a>>,
}

#[derive(Serialize)]
struct Suite<'a> {
    name: &'a str,
    counts: Counts,
    cases: Vec<Case<'a>>,
}

#[derive(Serialize)]
struct Case<'a> {
    name: &'a str,
    toolchain: &'a str,
    seconds: String,
    verdict: Verdict,
    status: &'static str,
    message: String,
    output: &'a str,
}

/// JUnit's word for how a case ended. All but the first are names of elements.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Success,
    Skipped,
    Failure,
    Error,
}

#[derive(Default, Serialize)]
struct Counts {
    tests: usize,
    skipped: usize,
    failures: usize,
    errors: usize,
}

pub fn junit(results: &Results) -> Result<String> {
    let cases_on = |toolchain: &str| -> Vec<Case> {
        let cells = results.cells.iter().filter(|cell| cell.toolchain == toolchain);
        cells.map(|cell| Case::of(cell, results.is_strict)).collect()
    };
    let mut suites: Vec<Suite> = results
        .toolchains()
        .into_iter()
        .map(|toolchain| Suite::new(toolchain, cases_on(toolchain)))
        .collect();

    // An entry that cannot be read has no toolchain.
    let mut general_cases = cases_on("");
    if results.nothing_ran() {
        general_cases.push(Case::nothing_ran());
    }
    if !general_cases.is_empty() {
        suites.push(Suite::new(GENERAL_SUITE, general_cases));
    }

    let counts = Counts::of(suites.iter().flat_map(|suite| &suite.cases));
    markup::render(include_str!("junit.xml"), &Report { counts, suites })
}

impl<'a> Suite<'a> {
    fn new(name: &'a str, cases: Vec<Case<'a>>) -> Self {
        Self { name, counts: Counts::of(&cases), cases }
    }
}

impl<'a> Case<'a> {
    fn of(cell: &'a Cell, is_strict: bool) -> Self {
        let verdict = match cell.status {
            Status::Skipped => Verdict::Skipped,
            Status::Error => Verdict::Error,
            status if status.needs_attention(is_strict) => Verdict::Failure,
            _ => Verdict::Success,
        };
        Self {
            name: &cell.entry,
            toolchain: &cell.toolchain,
            seconds: format!("{:.3}", cell.seconds),
            verdict,
            status: cell.status.words(),
            message: format!("{}: {}", cell.status.words(), cell.explanation()),
            output: &cell.output,
        }
    }

    /// Without this case, a run in which every entry was skipped would look green.
    fn nothing_ran() -> Self {
        Self {
            name: GENERAL_SUITE,
            toolchain: "",
            seconds: "0.000".to_owned(),
            verdict: Verdict::Error,
            status: Status::Error.words(),
            message: "nothing ran".to_owned(),
            output: "",
        }
    }
}

impl Counts {
    fn of<'a>(cases: impl IntoIterator<Item = &'a Case<'a>>) -> Self {
        let mut counts = Self::default();
        for case in cases {
            counts.tests += 1;
            match case.verdict {
                Verdict::Success => {}
                Verdict::Skipped => counts.skipped += 1,
                Verdict::Failure => counts.failures += 1,
                Verdict::Error => counts.errors += 1,
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cell(status: Status) -> Cell {
        Cell {
            entry: "a \"<b>\"".to_owned(),
            toolchain: "cuda-12.4".to_owned(),
            status,
            expected: None,
            seen: Vec::new(),
            detail: "\u{1}&".to_owned(),
            ticket: String::new(),
            seconds: 1.5,
            output: "\x1b[31m]]>".to_owned(),
            is_first_of_release: true,
        }
    }

    /// The attributes that junit-10.xsd allows on each element that we write.
    fn allowed_attributes(element: &str) -> &'static [&'static str] {
        match element {
            "testsuites" => &["name", "time", "tests", "failures", "errors"],
            "testsuite" => &["name", "time", "tests", "failures", "errors", "skipped"],
            "testcase" => &["name", "time", "classname"],
            "skipped" | "failure" | "error" => &["type", "message"],
            "system-out" => &[],
            other => panic!("the schema has no element {other}"),
        }
    }

    #[test]
    fn the_report_keeps_to_the_schema_and_counts_each_verdict() {
        let statuses = [Status::Ok, Status::Skipped, Status::Regressed, Status::Changed, Status::Error];
        let xml = junit(&Results { cells: statuses.map(cell).into(), is_strict: false }).unwrap();
        let document = roxmltree::Document::parse(&xml).unwrap();
        for element in document.descendants().filter(|node| node.is_element()) {
            let allowed = allowed_attributes(element.tag_name().name());
            assert!(element.attributes().all(|attribute| allowed.contains(&attribute.name())), "{element:?}");
        }

        let first = |name: &str| document.descendants().find(|node| node.has_tag_name(name)).unwrap();
        let counts = ["tests", "skipped", "failures", "errors"]
            .map(|name| first("testsuite").attribute(name).unwrap());
        assert_eq!(counts, ["5", "1", "2", "1"]);
        assert_eq!(first("testcase").attribute("name"), Some("a \"<b>\""));
        assert_eq!(first("failure").text(), Some("]]>"));
    }
}
