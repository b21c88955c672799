//! The results as JUnit XML: a suite for each toolchain.

use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Cell, Results, Status};
use crate::text::printable;

pub fn junit(results: &Results) -> Result<String> {
    let mut report = Report::new("offrepro corpus");
    for toolchain in results.toolchains().into_iter().chain([""]) {
        let mut suite = TestSuite::new(printable(if toolchain.is_empty() { "corpus" } else { toolchain }));
        suite.add_test_cases(
            results.cells.iter().filter(|it| it.toolchain == toolchain).map(|it| case(it, results.is_strict)),
        );
        if toolchain.is_empty() && results.nothing_ran() {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message("nothing ran");
            suite.add_test_case(TestCase::new("corpus", status));
        }
        report.add_test_suites((!suite.test_cases.is_empty()).then_some(suite));
    }
    Ok(report.to_string()?)
}

fn case(cell: &Cell, is_strict: bool) -> TestCase {
    let mut status = match cell.status {
        Status::Skipped => TestCaseStatus::skipped(),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        status if status.needs_attention(is_strict) => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::success(),
    };
    let message = printable(&format!("{}: {}", cell.status.words(), cell.explanation()));
    status
        .set_type(cell.status.words())
        .set_message(message.clone())
        .set_description(printable(&cell.output));
    let mut case = TestCase::new(printable(&cell.entry), status);
    case.set_classname(printable(&cell.toolchain))
        .set_time(Duration::from_secs_f64(cell.seconds))
        .set_system_out(message);
    case
}
