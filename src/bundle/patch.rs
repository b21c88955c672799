//! The patch for the user's own source, which lies in the output folder and is never sent on with the bundle.

use super::contents::Bundle;
use super::layout::{self, Files, PATCH};
use super::v1::{Checked, SourcePatch};
use crate::text;

impl SourcePatch {
    /// Describes the patch that has this `text`.
    pub fn new(change: String, cost: &str, checked: Checked, text: &str) -> Self {
        Self { change, cost: cost.to_owned(), checked, hash: layout::hash(&text::encode(text)) }
    }
}

impl Bundle {
    /// All that goes into the output folder, given the bundle's own files.
    pub fn with_patch(&self, files: &Files) -> Files {
        let mut all = files.clone();
        if let Some(patch) = &self.patch {
            all.insert(PATCH.to_owned(), text::encode(patch).into_owned());
        }
        all
    }
}
