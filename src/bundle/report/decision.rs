//! The block that opens the report and the terminal's summary: whose bug it is, whether a newer release
//! fixes it, and what to do today.

use serde::Serialize;

use super::page::Page;
use super::{filing, releases, whose, workarounds};
use crate::bundle::contents::Bundle;
use crate::bundle::markup::Style;

/// Gives a sentence of advice, or `None` if it has none for this bundle.
type Advice = fn(&Bundle, Style) -> Option<String>;

/// What the user can do today, the best first.
const ADVICE: &[Advice] = &[
    releases::advice,
    whose::advice,
    workarounds::advice,
    // Filing gets nobody's build going again, so it comes last.
    filing::advice,
];

/// Each answer is one or more full sentences. `--json` prints these fields under their names.
#[derive(Serialize)]
pub struct Decision {
    pub whose_bug: String,
    pub newer_release: String,
    pub today: Vec<String>,
}

impl Decision {
    /// The decision in plain text.
    pub fn of(bundle: &Bundle) -> Self {
        Self::in_style(bundle, Style::Plain)
    }

    /// Each question with its answer.
    pub fn answers(&self) -> [(&'static str, String); 3] {
        [
            ("Whose bug?", self.whose_bug.clone()),
            ("Fixed in a newer release?", self.newer_release.clone()),
            ("What to do today?", self.today.join(" ")),
        ]
    }

    fn in_style(bundle: &Bundle, style: Style) -> Self {
        Self {
            whose_bug: whose::answer(bundle, style),
            newer_release: releases::answer(bundle),
            today: ADVICE.iter().filter_map(|advice| advice(bundle, style)).collect(),
        }
    }
}

pub fn section(bundle: &Bundle, page: &mut Page) {
    let mut items = Vec::new();
    for (question, answer) in Decision::in_style(bundle, page.style).answers() {
        items.push(format!("**{question}** {answer}"));
    }
    page.title("What to do");
    page.list(&items);
}
