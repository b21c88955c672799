//! The user's own sources as one text, macros kept, for when preprocessing makes them larger.

use std::path::{Path, PathBuf};

use crate::lang::{Kind, Token, tokens};
use crate::text;

/// The first file, with each of the others inlined where it is first included.
pub fn inlined(files: &[PathBuf]) -> Option<Vec<Token>> {
    let mut result = Vec::new();
    append(files.first()?, files, &mut vec![false; files.len()], &mut result)?;
    Some(result)
}

fn append(file: &Path, files: &[PathBuf], seen: &mut [bool], result: &mut Vec<Token>) -> Option<()> {
    for (index, mut token) in tokens(&text::read(file).ok()?).into_iter().enumerate() {
        token.starts_line |= index == 0;
        let directive =
            token.text.strip_prefix('#').filter(|_| token.kind == Kind::Directive).unwrap_or_default().trim();
        let included = directive.strip_prefix("include").and_then(|rest| rest.split(['"', '<', '>']).nth(1));
        let is_meant = |path: &PathBuf| included.is_some_and(|name| path.ends_with(text::to_path(name)));
        match files.iter().position(is_meant) {
            Some(header) if std::mem::replace(&mut seen[header], true) => {}
            Some(header) => append(&files[header], files, seen, result)?,
            None if directive == "pragma once" => {}
            None => result.push(token),
        }
    }
    Some(())
}
