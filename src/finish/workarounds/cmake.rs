//! Says in CMake's words how to change the options of one file.

use std::path::{Path, PathBuf};

use crate::bundle::CMakeChange;
use crate::case::SourceBuild;
use crate::driver::Change;
use crate::text;

/// Returns `None` unless CMake wrote the command, which shows in its output: `CMakeFiles/TARGET.dir/SOURCE.o`.
pub fn cmake_change(build: &SourceBuild, change: &Change) -> Option<CMakeChange> {
    let output = build.command.values_of("-o").last()?;
    let (_, below_cmake_files) = output.rsplit_once("CMakeFiles/")?;
    let (target, object) = below_cmake_files.split_once(".dir/")?;
    let mut line = None;
    if let Some(source) = listed_source(object, &build.path())
        && let Some(options) = change.as_appended(&build.command)
    {
        // Unlike COMPILE_OPTIONS, this property is passed on as it is, even if a word such as `-Xptxas` repeats.
        let options = quoted(&format!(" {}", text::shell_line(&options)));
        line = Some(format!(
            "set_property(SOURCE {} APPEND_STRING PROPERTY COMPILE_FLAGS {options})",
            quoted(&source)
        ));
    }
    Some(CMakeChange { target: target.to_owned(), line })
}

/// The path from the target's `CMakeLists.txt` to the source. CMake names the object after that path, with `__`
/// for `..` and `_` for a space. A generator with several configurations puts a folder for each before it.
fn listed_source(object: &str, source: &Path) -> Option<String> {
    let source = text::from_os(source);
    let mut real_parts = source.rsplit('/');
    let mut object_parts = object.strip_suffix(".o").or(object.strip_suffix(".obj"))?.rsplit('/');
    let mut listed = Vec::new();
    while let Some(part) = object_parts.next() {
        let is_first_part = object_parts.clone().next().is_none();
        match real_parts.next() {
            _ if part == "__" => listed.push(".."),
            Some(real) if real.replace(' ', "_") == part => listed.push(real),
            _ if is_first_part && ["Debug", "Release", "RelWithDebInfo", "MinSizeRel"].contains(&part) => {}
            // CMake has shortened a long path to a hash.
            _ => return None,
        }
    }
    // A source outside the project is named by its whole path, which a report must not show.
    if real_parts.next().is_none_or(str::is_empty) {
        return None;
    }
    listed.reverse();
    Some(listed.join("/"))
}

fn quoted(argument: &str) -> String {
    let escaped = argument.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace(';', r"\;");
    format!("\"{escaped}\"")
}

/// The two top folders of a CMake build, without links in their paths.
pub struct Folders {
    pub sources: PathBuf,
    pub build: PathBuf,
}

impl Folders {
    /// Those of the build that `directory` is part of.
    pub fn around(directory: &Path) -> Option<Self> {
        let build = directory.ancestors().find(|folder| folder.join("CMakeCache.txt").is_file())?;
        let cache = text::read(&build.join("CMakeCache.txt")).ok()?;
        let sources = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="))?;
        Some(Self { sources: text::to_path(sources).canonicalize().ok()?, build: build.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_the_object_gives_the_path_that_cmake_knows_the_source_by() {
        let listed = |object| listed_source(object, Path::new("/home/me/sim/gpu code/a.cu"));
        assert_eq!(listed("a.cu.o").unwrap(), "a.cu");
        assert_eq!(listed("Release/gpu_code/a.cu.o").unwrap(), "gpu code/a.cu");
        assert_eq!(listed("__/gpu_code/a.cu.o").unwrap(), "../gpu code/a.cu");
        assert_eq!(listed("home/me/sim/gpu_code/a.cu.o"), None);
        assert_eq!(listed("0f3a9c/a.cu.o"), None);
    }
}
