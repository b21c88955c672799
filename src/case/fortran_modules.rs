//! Which Fortran sources of a link need the modules of which others.

use super::file::{Contents, FileId};
use super::test_case::TestCase;
use crate::lang::{Kind, Language};

/// Whether `user` can only be compiled after `provider`.
pub fn needs(case: &TestCase, user: FileId, provider: FileId) -> bool {
    if user == provider {
        return false;
    }
    let used = modules_after(case, user, &["use", "submodule"]);
    !used.is_empty() && defined_by(case, provider).iter().any(|module| used.contains(module))
}

/// Whether one of `users` needs a module of `provider`.
pub fn is_needed_by(case: &TestCase, provider: FileId, users: &[FileId]) -> bool {
    users.iter().any(|&user| needs(case, user, provider))
}

/// The names of the modules that a file defines, in lower case.
pub fn defined_by(case: &TestCase, file: FileId) -> Vec<String> {
    modules_after(case, file, &["module"])
}

/// Groups the sources so that each needs only modules of the groups before its own.
pub fn compile_order(case: &TestCase) -> Vec<Vec<FileId>> {
    let mut groups = Vec::new();
    let mut remaining = case.source_ids();
    while !remaining.is_empty() {
        let is_ready = |user: &FileId| !remaining.iter().any(|&provider| needs(case, *user, provider));
        let (ready, waiting): (Vec<FileId>, Vec<FileId>) = remaining.iter().copied().partition(is_ready);
        if ready.is_empty() {
            // Modules that use each other compile in no order, and the compiler will say so.
            groups.push(waiting);
            break;
        }
        groups.push(ready);
        remaining = waiting;
    }
    groups
}

/// For each line that starts with one of the keywords, the module that it names.
fn modules_after(case: &TestCase, file: FileId, keywords: &[&str]) -> Vec<String> {
    let source = match case.contents(file) {
        Contents::Source(source) if source.unit.language == Language::Fortran => source,
        _ => return Vec::new(),
    };
    let mut modules = Vec::new();
    for line in source.tokens().chunk_by(|_, next| !next.starts_line) {
        let names = line.iter().filter(|token| token.kind == Kind::Name);
        let mut names = names.map(|token| token.text.to_lowercase());
        let has_keyword = names.next().is_some_and(|first| keywords.contains(&first.as_str()));
        if has_keyword && let Some(module) = names.find(|name| name != "non_intrinsic") {
            modules.push(module);
        }
    }
    modules
}
