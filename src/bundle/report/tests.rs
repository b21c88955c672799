//! Checks what the report decides, on the bundles of the project's corpus.

use std::path::Path;

use super::{Decision, markdown, plain};
use crate::bundle::{Bundle, Format, Outcome, Stored, VersionResult};

fn entry(name: &str) -> Bundle {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
    let mut bundle = Stored::open(&folder).unwrap().contents();
    bundle.manifest.findings.versions.clear();
    bundle.manifest.findings.workarounds = None;
    bundle
}

fn crash_with(results: &[(&str, Outcome)]) -> Bundle {
    let mut bundle = entry("ptxas-segv-mbarrier-wait");
    for &(release, result) in results {
        bundle.manifest.findings.versions.push(VersionResult {
            toolchain: format!("cuda-{release}"),
            version: release.to_owned(),
            result,
            detail: String::new(),
        });
    }
    bundle
}

#[test]
fn once_a_fix_is_known_the_advice_is_to_upgrade() {
    let before = Decision::of(&crash_with(&[]));
    assert_eq!(before.today, ["Run `offrepro matrix`, and file the report if the newest release fails too."]);

    let fixed = crash_with(&[("12.0", Outcome::Fails), ("12.4", Outcome::Passes), ("12.9", Outcome::Passes)]);
    let after = Decision::of(&fixed);
    assert_eq!(
        after.newer_release,
        "Yes. The reproducer fails with CUDA 12.0, and builds with CUDA 12.4 and 12.9."
    );
    assert_eq!(after.today, ["Upgrade to CUDA 12.4.", "There is no need to file a report."]);
    assert!(!markdown(&fixed).contains("offrepro matrix"));
}

#[test]
fn a_bug_that_came_back_is_not_called_fixed() {
    let back = crash_with(&[("12.0", Outcome::Fails), ("12.4", Outcome::Passes), ("12.9", Outcome::Fails)]);
    assert_eq!(Decision::of(&back).today, ["Build with CUDA 12.4.", "File the report."]);

    let hidden = crash_with(&[("12.0", Outcome::Fails), ("12.4", Outcome::FailsDifferently)]);
    assert!(Decision::of(&hidden).newer_release.ends_with("stops for another reason with CUDA 12.4."));
}

#[test]
fn the_files_of_a_whole_library_are_counted_and_not_listed() {
    let with_lines_of = |files: usize| {
        let mut bundle = crash_with(&[]);
        bundle.manifest.findings.origins = (0..files).map(|number| format!("part{number}.h: 1-9")).collect();
        markdown(&bundle)
    };
    assert!(with_lines_of(30).contains("part29.h: 1-9"));
    assert!(with_lines_of(31).contains("The reproducer has lines of 31 files."));
    assert!(!with_lines_of(31).contains("part0.h"));
}

#[test]
fn the_vendors_part_holds_no_advice() {
    let bundle = crash_with(&[]);
    let report = markdown(&bundle);
    let (for_the_user, for_the_vendor) = report.split_once("\n---\n").unwrap();
    for advice in ["Whose bug?", "offrepro matrix", "developer.nvidia.com"] {
        assert!(for_the_user.contains(advice), "{advice}");
        assert!(!for_the_vendor.contains(advice), "{advice}");
        assert!(!plain(&bundle).contains(advice), "{advice}");
    }
}

#[test]
fn the_choice_of_a_tracker_does_not_change_whose_bug_it_is() {
    let mut bundle = crash_with(&[]);
    bundle.manifest.findings.report_format = Some(Format::Llvm);
    assert!(Decision::of(&bundle).whose_bug.starts_with("NVIDIA's: ptxas 12."));
}

#[test]
fn a_limit_is_the_users_and_is_shown_with_its_numbers() {
    let mut bundle = entry("nvlink-const-overflow");
    bundle.manifest.findings.output =
        "nvlink error   : File uses too much global constant data (0x13880 bytes, 0x10000 max)".to_owned();
    let decision = Decision::of(&bundle);
    assert!(decision.whose_bug.starts_with("Yours"), "{}", decision.whose_bug);
    assert!(!decision.today.join(" ").contains("report"));
    assert!(!markdown(&bundle).contains('…'));
}

#[test]
fn a_missing_symbol_is_the_compilers_only_if_the_compiler_brought_it_in() {
    let whose_is = |symbol: &str| {
        let mut bundle = entry("nvlink-const-overflow");
        bundle.manifest.signature = "nvlink-undefined".to_owned();
        bundle.manifest.failure.message = Some(format!("Undefined reference to '{symbol}'"));
        Decision::of(&bundle).whose_bug
    };
    assert!(whose_is("__divti3").starts_with("NVIDIA's, most likely"));
    assert!(whose_is("__grid_MOD_step").starts_with("Yours"));
    assert!(whose_is("_Z4stepi").ends_with("no definition of step(int)."));
}
