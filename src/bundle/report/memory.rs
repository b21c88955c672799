//! Shows which variables add up to more memory than the GPU has.

use indicatif::HumanCount;

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::markup::Style;
use crate::bundle::v1::{MemoryAccount, MemorySpace, Variable};
use crate::lang::ptx::Symbol;
use crate::table;

/// Of the files that each have a copy of one variable, no more than this are named.
const MAX_NAMED_FILES: usize = 8;

/// The account of the user's own build.
pub fn section_for_user(bundle: &Bundle, page: &mut Page) {
    if let Some(account) = &bundle.manifest.findings.memory {
        page.heading("What adds up in your build");
        describe(account, page);
    }
}

/// The account of the reproducer.
pub fn section_for_vendor(bundle: &Bundle, page: &mut Page) {
    if let Some(account) = &bundle.manifest.findings.reproducer_memory {
        page.heading("What adds up");
        describe(account, page);
    }
}

/// Such as "the kernel `rank` needs 60,400 bytes of shared memory, and the limit is 49,152".
pub fn demand(account: &MemoryAccount, style: Style) -> String {
    let who = match &account.kernel {
        None => "the code".to_owned(),
        Some(kernel) => {
            let name = style.code(&Symbol::new(kernel).short_name());
            if kernel.starts_with("__omp_offloading") {
                format!("a target region in {name}")
            } else {
                format!("the kernel {name}")
            }
        }
    };
    let space = match account.space {
        MemorySpace::Shared => "shared",
        MemorySpace::Constant => "constant",
        MemorySpace::Local => "local",
    };
    let needed = HumanCount(account.needed);
    format!("{who} needs {needed} bytes of {space} memory, and the limit is {}", HumanCount(account.limit))
}

/// How much must go, and the usual way to get there.
pub fn advice(account: &MemoryAccount, style: Style) -> String {
    let mut text = format!("Save {} bytes", HumanCount(account.needed.saturating_sub(account.limit)));
    if let Some(largest) = account.variables.first() {
        let name = style.code(&largest.name);
        let copies = largest.files.len();
        if copies > 1 {
            return format!(
                "{text}. There are {copies} copies of {name}: if they can be one, define it once, and declare it \
                 `extern` elsewhere."
            );
        }
        text += &format!("; {name} takes the most");
    }
    text + match account.space {
        MemorySpace::Shared => ". Variables that are not in use at the same time can share a union.",
        MemorySpace::Constant => ". A table in global memory does not count towards the limit.",
        MemorySpace::Local => ". An array in global memory does not count towards the limit.",
    }
}

fn describe(account: &MemoryAccount, page: &mut Page) {
    let demand = demand(account, page.style);
    page.paragraph(format!("By the count of the failing tool, {demand}."));
    if account.variables.is_empty() {
        page.paragraph("Which variables these are could not be read from the tool's input.");
        return;
    }
    page.block("text", &table(account));
    if account.kernel.is_some() && account.variables.iter().any(|variable| variable.files.len() > 1) {
        page.paragraph(
            "The copies in other files count because the linker charges a kernel for every function that it could \
             call through a pointer, and for the room of variables that other kernels have in common.",
        );
    }
    if listed_bytes(account) > account.needed {
        page.paragraph(
            "The tool counts less than this sum, as it leaves out or overlays some of these variables.",
        );
    }
}

/// A row for each variable, and their sum.
pub fn table(account: &MemoryAccount) -> String {
    let listed = listed_bytes(account);
    let sum = listed.max(account.needed);
    let width = HumanCount(sum).to_string().len();
    let number = |bytes: u64| format!("{:>width$} ", HumanCount(bytes).to_string());

    let mut rows = vec![vec![format!("{:>width$} ", "bytes"), "variable ".to_owned(), "from".to_owned()]];
    for variable in &account.variables {
        rows.push(vec![number(variable.total_bytes()), format!("{} ", variable.name), origin(variable)]);
    }
    if listed < sum {
        rows.push(vec![number(sum - listed), "(padding, and what is not listed)".to_owned()]);
    }
    rows.push(vec![number(sum), "in all".to_owned()]);
    table::lines(&rows, &[]).join("\n")
}

fn listed_bytes(account: &MemoryAccount) -> u64 {
    account.variables.iter().map(Variable::total_bytes).fold(0, u64::saturating_add)
}

/// Such as `rank.cu:12`, or `3 copies of 8,192 bytes: a.cu, b.cu, c.cu`.
fn origin(variable: &Variable) -> String {
    let Variable { files, declared_at, bytes, .. } = variable;
    if let [only] = &files[..] {
        return declared_at.as_ref().unwrap_or(only).clone();
    }
    let mut named = files[..files.len().min(MAX_NAMED_FILES)].to_vec();
    named.dedup();
    let more = if files.len() > MAX_NAMED_FILES { " and more" } else { "" };
    let copies =
        format!("{} copies of {} bytes, in {}{more}", files.len(), HumanCount(*bytes), named.join(", "));
    match declared_at {
        Some(place) => format!("{place} ({copies})"),
        None => copies,
    }
}
