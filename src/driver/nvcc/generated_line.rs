//! Looks up, in the files that nvcc has kept, the generated line that the host compiler refused.
//!
//! The host compiler cannot be relied on to quote it. Line markers make it name the user's source, and it
//! then quotes that.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::host_code::{HOST_CODE_SUFFIX, STUB_SUFFIX};
use crate::driver::recipe::{FileForm, Recipe};
use crate::driver::refused_line::RefusedLine;
use crate::driver::version::is_part_of_gcc;
use crate::failure::compiler_errors;
use crate::process::{self, Limits};
use crate::text;

/// Builds `file` in `folder`, and looks the host compiler's first error up in what nvcc keeps there.
pub fn refused_line(recipe: &Recipe, form: &FileForm, file: &str, folder: &Path) -> Option<RefusedLine> {
    let mut step = recipe.step(form, &[file]).with_options(&["--keep"]);
    // gcc would put an error inside a macro at the macro's definition, and not at the line that uses it.
    if is_part_of_gcc(&recipe.failing_tool) {
        step = step.with_options(&["-Xcompiler=-ftrack-macro-expansion=0"]);
    }
    let output = process::run(&step.in_folder(folder), &Limits::default()).ok()?.output;
    let (stem, _) = file.rsplit_once('.')?;
    let read = |suffix| text::read(&folder.join(text::to_path(&format!("{stem}{suffix}")))).ok();
    let error = compiler_errors(&output).into_iter().next()?;
    if error.file.ends_with(STUB_SUFFIX) {
        let stub = read(STUB_SUFFIX)?;
        let line = stub.lines().nth(error.line.checked_sub(1)?)?;
        return Some(RefusedLine::new("the kernel stub", line, error.column));
    }
    let rewritten = lines_marked_as(&read(HOST_CODE_SUFFIX)?, &error.file, error.line).join(" ");
    if rewritten.is_empty() {
        return None;
    }
    Some(RefusedLine::new("the host code", &rewritten, error.column))
}

/// The lines of generated code that its markers put at this line of this file.
fn lines_marked_as<'a>(code: &'a str, wanted_file: &str, wanted_line: usize) -> Vec<&'a str> {
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^#(?:line)? (?<line>\d+)(?: "(?<file>.*)")?"#).expect("valid"));
    let mut found = Vec::new();
    let mut file = "";
    let mut line = 1;
    // cudafe++ keeps the bodies of device functions, between `#if 0` and `#endif`.
    let mut is_skipped = false;
    for text in code.lines() {
        if text.starts_with("#if 0") || text.starts_with("#endif") {
            is_skipped = text.starts_with("#if 0");
        } else if !is_skipped && let Some(marker) = MARKER.captures(text) {
            line = marker["line"].parse().unwrap_or(line);
            file = marker.name("file").map_or(file, |name| name.as_str());
            continue;
        }
        // nvcc puts declarations of its own before the source, and marks them all as its first line.
        let is_nvcc_preamble = text.starts_with("static char __nv_inited_managed_rt");
        let is_code = !is_skipped && !is_nvcc_preamble && !text.starts_with('#') && !text.trim().is_empty();
        if is_code && line == wanted_line && file == wanted_file {
            found.push(text.trim_end());
        }
        line += 1;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_line_markers() {
        let code =
            "# 4 \"a.h\"\nheader\n# 3 \"a.cu\"\nthird\nfourth\n#if 0\n# 4\ndevice\n#endif\n# 4\nmore\n";
        assert_eq!(lines_marked_as(code, "a.cu", 4), ["fourth", "more"]);
    }
}
