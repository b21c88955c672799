//! Rewrites what NVRTC's preprocessor prints into the form that other preprocessors give.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::driver::PRELUDE;
use crate::text;

/// These mean nothing once all headers are in one file.
const SPENT_PRAGMAS: [&str; 3] = ["#pragma once", "#pragma nv_hdrstop", "#pragma GCC system_header"];
/// NVRTC appends such a line for each name expression. In a source of the user's, the line makes it hang.
const NAME_PRAGMA: &str = "#pragma nv_mangled_name ";

/// `header_folder` holds the headers that were given in memory. With `writes_names`, the text ends in a function
/// that uses each name expression, and so instantiates the same templates.
pub fn tidied(preprocessed: &str, header_folder: &Path, writes_names: bool) -> String {
    let mut result = String::with_capacity(preprocessed.len());
    let mut names = Vec::new();
    let mut main_file = None;
    let mut file = String::new();
    let mut line_number = 1;
    for line in preprocessed.lines() {
        if let Some((number, named_file)) = line_marker(line) {
            let previous_file = file.clone();
            if let Some(name) = named_file {
                file = with_folder(name, header_folder);
            }
            main_file.get_or_insert_with(|| file.clone());
            line_number = number;
            result += &format!("# {number} \"{file}\"{}\n", movement(&previous_file, &file));
            continue;
        }
        if let Some(name) = line.strip_prefix(NAME_PRAGMA) {
            names.push(name);
        } else if line.contains("_Pragma") {
            result += &with_pragma_lines(line, &format!("# {line_number} \"{file}\""));
        } else if !SPENT_PRAGMAS.contains(&line.trim()) {
            result += line;
        }
        result.push('\n');
        line_number += 1;
    }
    if writes_names && !names.is_empty() {
        result += &format!("# {line_number} \"{}\"\n", main_file.unwrap_or_default());
        result += "__device__ void instantiate() {\n";
        for name in names {
            result += &format!("(void){name};\n");
        }
        result += "}\n";
    }
    result
}

/// The number and the file of `#line 7 "a.h"`. The file may be left out.
fn line_marker(line: &str) -> Option<(usize, Option<&str>)> {
    let rest = line.strip_prefix("#line ")?;
    match rest.split_once(" \"") {
        Some((number, quoted)) => Some((number.parse().ok()?, Some(quoted.rsplit_once('"')?.0))),
        None => Some((rest.trim().parse().ok()?, None)),
    }
}

/// The flag by which gcc's markers say that a file is entered or left. Only the prelude needs it.
fn movement(from: &str, to: &str) -> &'static str {
    if from == to {
        ""
    } else if to == PRELUDE {
        " 1"
    } else if from == PRELUDE {
        " 2"
    } else {
        ""
    }
}

/// A header in memory is known by its name alone. With its path, it counts as one of the user's own files.
fn with_folder(name: &str, header_folder: &Path) -> String {
    let path = header_folder.join(text::to_path(name));
    if path.is_file() { text::from_os(path) } else { name.to_owned() }
}

/// Turns each `_Pragma("...")` into a directive on a line of its own. `marker` then restores the line's number.
fn with_pragma_lines(line: &str, marker: &str) -> String {
    static STRING_OR_PRAGMA: LazyLock<Regex> = LazyLock::new(|| {
        let contents = r#"(?:[^"\\]|\\.)*"#;
        Regex::new(&format!(r#""{contents}"|\b_Pragma\s*\(\s*"(?<pragma>{contents})"\s*\)"#)).expect("valid")
    });
    let replacement = |found: &Captures| {
        let Some(pragma) = found.name("pragma") else { return found[0].to_owned() };
        let directive = format!("#pragma {}", pragma.as_str().replace("\\\"", "\"").replace("\\\\", "\\"));
        if SPENT_PRAGMAS.contains(&directive.as_str()) {
            return String::new();
        }
        format!("\n{directive}\n{marker}\n")
    };
    STRING_OR_PRAGMA.replace_all(line, replacement).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::cpp::preprocessed::read;
    use crate::lang::{Spelling, Zone, print};

    const PRINTED: &str = r#"#line 1 "k.cu"
#line 1 "__nv_nvrtc_builtin_header.h"
typedef unsigned long size_t;
#line 1 "k.cu"
#pragma once
_Pragma("nv_exec_check_disable") template <class T> void k();
#pragma nv_hdrstop
#line 1 "__nv_name_map"
#pragma nv_mangled_name k<int>
#line 6 "k.cu"
"#;

    fn without_prelude(writes_names: bool) -> String {
        let text = tidied(PRINTED, Path::new("/nowhere"), writes_names);
        let zone_of = |path: &str, _| if path == PRELUDE { Zone::Prelude } else { Zone::Own };
        print(&read(&text, zone_of).tokens, Spelling::Written).text
    }

    #[test]
    fn leaves_the_users_code_and_uses_each_name() {
        let code = "#pragma nv_exec_check_disable\ntemplate <class T> void k();\n";
        assert_eq!(without_prelude(false), code);
        assert_eq!(
            without_prelude(true),
            format!("{code}__device__ void instantiate() {{\n  (void)k<int>;\n}}\n")
        );
    }
}
