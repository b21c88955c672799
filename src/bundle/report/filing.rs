//! Tells the user whether to file the bug, and where.

use super::page::Page;
use super::releases::is_fixed;
use super::wrong_result::is_allowed;
use crate::bundle::contents::Bundle;
use crate::bundle::markup::Style;
use crate::bundle::owner::Owner;
use crate::bundle::vendor;

pub fn section(bundle: &Bundle, page: &mut Page) {
    if is_allowed(bundle) {
        page.paragraph("This is no compiler bug, so there is no report for a vendor.");
        return;
    }
    page.heading("Where to file it");
    let place = vendor::filing_advice(bundle);
    if is_fixed(bundle) {
        page.paragraph(format!(
            "A report is of use only if you need the fix in the release that you have. {place}"
        ));
    } else if Owner::of(bundle).is_user() {
        page.paragraph(format!(
            "A report is of use only if you find that your code and build are right. {place}"
        ));
    } else {
        page.paragraph(place);
    }
    page.paragraph("The text for the vendor is everything below the line.");
}

pub fn advice(bundle: &Bundle, _: Style) -> Option<String> {
    let owner = Owner::of(bundle);
    if owner.is_user() {
        return None;
    }
    if is_fixed(bundle) {
        return Some("There is no need to file a report.".to_owned());
    }
    if !owner.is_vendor() {
        return Some("Read the reproducer, and file the report if its code is right.".to_owned());
    }
    // The first thing that a vendor asks is whether the newest release still fails.
    if bundle.manifest.findings.versions.is_empty() {
        return Some(
            "Run `offrepro matrix`, and file the report if the newest release fails too.".to_owned(),
        );
    }
    Some("File the report.".to_owned())
}
