//! Writes changed files as a patch that both `git apply` and `patch -p1` take.

use std::path::Path;

use diffy::DiffOptions;

use super::files::ChangedFile;
use crate::text;

/// The paths start from `project_root`, or from the nearest folder above it that holds all the files.
/// The patch opens with `explanation` and the name of that folder. Both programs skip text before a diff.
pub fn patch_text(files: &[ChangedFile], project_root: &Path, explanation: &str) -> Option<String> {
    let holds_all = |folder: &&Path| files.iter().all(|file| file.path.starts_with(folder));
    let root = project_root.ancestors().find(holds_all)?;
    let folder = quoted(&text::from_os(root.file_name().unwrap_or("/".as_ref())));
    let explanation = explanation.replace('\n', " ");
    let mut patch = format!(
        "{explanation}\nApply it in your folder {folder}, with `git apply` or `patch -p1 --binary`.\n\n"
    );
    for file in files {
        let path = text::from_os(file.path.strip_prefix(root).ok()?);
        let old_name = quoted(&format!("a/{path}"));
        let new_name = quoted(&format!("b/{path}"));
        patch += &format!("diff --git {old_name} {new_name}\n--- {old_name}\n+++ {new_name}\n");
        let diff = DiffOptions::new().create_patch(&file.old, &file.new).to_string();
        patch += &diff[diff.find("@@")?..];
    }
    Some(patch)
}

/// A name in git's quotes, if it would otherwise be misread.
fn quoted(name: &str) -> String {
    if !name.contains([' ', '\t', '\n', '"', '\\']) {
        return name.to_owned();
    }
    let escaped = name.replace('\\', r"\\").replace('"', "\\\"").replace('\t', r"\t").replace('\n', r"\n");
    format!("\"{escaped}\"")
}
