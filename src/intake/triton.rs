//! Finds out which release of Triton a build has used.

use std::path::Path;

use crate::text;

/// What follows the folder of the package in the paths of Triton's ptxas, and of the module that runs it.
const BACK_END: &str = "/backends/nvidia/";

/// The version of the Triton that a text names by such a path, as a command of ptxas or a traceback does.
pub fn version_named_in(text: &str) -> Option<String> {
    let end = text.find(&format!("/triton{BACK_END}"))? + "/triton".len();
    let line = text[..end].rsplit(['\n', '"']).next()?;
    // The path may hold spaces, so each slash of the line is tried as its start.
    line.match_indices('/').find_map(|(start, _)| version_of_package(&text::to_path(&line[start..])))
}

fn version_of_package(folder: &Path) -> Option<String> {
    let module = text::read(&folder.join("__init__.py")).ok()?;
    let value = module.lines().find_map(|line| line.strip_prefix("__version__ = "))?;
    Some(value.trim().trim_matches(['\'', '"']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_version_of_the_package_that_a_line_names() {
        let root = tempfile::Builder::new().prefix("my packages").tempdir().unwrap();
        let package = root.path().join("triton");
        std::fs::create_dir(&package).unwrap();
        std::fs::write(package.join("__init__.py"), "import os\n__version__ = '3.9.0'\n").unwrap();
        let folder = package.display();
        for line in [
            format!("  File \"{folder}/backends/nvidia/compiler.py\", line 6"),
            format!("[a/b] Repro command: {folder}/backends/nvidia/bin/ptxas k.ptx"),
        ] {
            assert_eq!(version_named_in(&line).as_deref(), Some("3.9.0"), "{line}");
        }
        assert_eq!(version_named_in("/gone/triton/backends/nvidia/compiler.py"), None);
    }
}
