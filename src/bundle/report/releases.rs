//! What `offrepro matrix` has found: the table for the vendor, and what follows from it for the user.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::markup::Style;
use crate::bundle::owner::Owner;
use crate::bundle::v1::{Outcome, VersionResult};
use crate::bundle::versions::version_table;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let versions = &bundle.manifest.findings.versions;
    if !versions.is_empty() {
        page.heading("Versions");
        page.block("text", &version_table(versions));
    }
}

/// The decision's answer to "Fixed in a newer release?".
pub fn answer(bundle: &Bundle) -> String {
    if Owner::of(bundle) == Owner::Nobody {
        return "There is nothing to fix.".to_owned();
    }
    let versions = &bundle.manifest.findings.versions;
    let passing = with_outcome(versions, Outcome::Passes);
    let Some(newest_failing) = with_outcome(versions, Outcome::Fails).pop() else {
        if passing.is_empty() && Owner::of(bundle).is_user() {
            return "Not likely, as the fault seems to be in your code or build.".to_owned();
        }
        if passing.is_empty() {
            return "Not known yet. `offrepro matrix` tries the bundle on other releases.".to_owned();
        }
        return format!("Perhaps. The reproducer builds with {}.", names(&passing));
    };
    let fixed = fixed_releases(versions);
    if !fixed.is_empty() {
        return format!(
            "Yes. The reproducer fails with {}, and builds with {}.",
            newest_failing.name(),
            names(&fixed)
        );
    }

    let mut answer =
        format!("Not in any that was tried. The reproducer fails with {}", newest_failing.name());
    let inconclusive = newer_than_last_failure(versions);
    if inconclusive.is_empty() {
        answer += ", the newest of them.";
    } else {
        answer += &format!(", and stops for another reason with {}.", names(&Vec::from_iter(inconclusive)));
    }
    if !passing.is_empty() {
        answer += &format!(" It builds with the older {}.", names(&passing));
    }
    answer
}

/// Names the release to move to: the first that has the fix, or else the newest that passes.
pub fn advice(bundle: &Bundle, _: Style) -> Option<String> {
    let versions = &bundle.manifest.findings.versions;
    if let Some(first_fixed) = fixed_releases(versions).first() {
        return Some(format!("Upgrade to {}.", first_fixed.name()));
    }
    let newest_passing = with_outcome(versions, Outcome::Passes).pop()?;
    Some(format!("Build with {}.", newest_passing.name()))
}

/// Whether a vendor's bug is gone from the newest releases, so that a report would tell the vendor nothing new.
pub fn is_fixed(bundle: &Bundle) -> bool {
    !Owner::of(bundle).is_user() && !fixed_releases(&bundle.manifest.findings.versions).is_empty()
}

/// The releases that pass, and that are newer than all that fail.
fn fixed_releases(versions: &[VersionResult]) -> Vec<&VersionResult> {
    with_outcome(newer_than_last_failure(versions), Outcome::Passes)
}

/// This is empty if no release fails.
fn newer_than_last_failure(versions: &[VersionResult]) -> &[VersionResult] {
    match versions.iter().rposition(|row| row.result == Outcome::Fails) {
        Some(last_failure) => &versions[last_failure + 1..],
        None => &[],
    }
}

fn with_outcome(versions: &[VersionResult], outcome: Outcome) -> Vec<&VersionResult> {
    versions.iter().filter(|row| row.result == outcome).collect()
}

/// Such as `CUDA 12.2, 12.4 and 12.9`. The rows of one bundle are all of one family.
fn names(rows: &[&VersionResult]) -> String {
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        if index == 0 {
            text += &row.name();
        } else {
            text += if index + 1 == rows.len() { " and " } else { ", " };
            text += row.release();
        }
    }
    text
}
