//! Which Fortran units of a link need the module files of which others.

use super::members::Member;
use crate::lang::{Kind, Language};
use crate::oracle::Companion;

/// Whether `user` cannot be compiled before `provider`.
pub fn needs(user: &Member, provider: &Member) -> bool {
    let used = named_after(user, &["use", "submodule"]);
    user.name != provider.name && named_after(provider, &["module"]).iter().any(|it| used.contains(it))
}

pub fn is_needed(provider: &Member, members: &[Member]) -> bool {
    members.iter().any(|user| needs(user, provider))
}

/// The members' indices in waves: each needs only modules of the waves before it.
pub fn waves(members: &[Member]) -> Vec<Vec<usize>> {
    let (mut waves, mut left) = (Vec::new(), Vec::from_iter(0..members.len()));
    while !left.is_empty() {
        let (ready, waiting): (Vec<usize>, _) =
            left.iter().partition(|&&user| !left.iter().any(|&it| needs(&members[user], &members[it])));
        // Modules that use each other do not compile in any order.
        left = if ready.is_empty() { (waves.push(waiting), Vec::new()).1 } else { waiting };
        waves.push(ready);
    }
    waves
}

/// The module files that the other members left beside their objects, as far as `user` needs them.
pub fn files_for(user: &Member, members: &[Member]) -> Vec<Companion> {
    let folders = members.iter().filter(|it| needs(user, it)).filter_map(|it| it.product.parent());
    let files = folders.flat_map(|it| it.read_dir()).flatten().flatten().map(|entry| entry.path());
    files
        .filter(|path| path.extension().is_some_and(|it| it == "mod" || it == "smod"))
        .flat_map(|path| Companion::under_own_name(&path))
        .collect()
}

/// The module that each line names which starts with one of the keywords.
fn named_after(member: &Member, keywords: &[&str]) -> Vec<String> {
    let unit = member.unit.iter().filter(|it| it.origin.source.dialect.language() == Language::Fortran);
    let lines = unit.flat_map(|it| it.tokens.chunk_by(|_, next| !next.starts_line));
    lines
        .filter_map(|line| {
            let mut names = line.iter().filter(|it| it.kind == Kind::Name).map(|it| it.text.to_lowercase());
            names.next().filter(|first| keywords.contains(&first.as_str()))?;
            names.find(|name| name != "non_intrinsic")
        })
        .collect()
}
