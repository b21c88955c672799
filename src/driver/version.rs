//! Asks a tool for its version.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::process::{self, tool_name};
use crate::text;

/// These would take `--version` for a file to compile. Each has the version of the driver that it comes with.
const CANNOT_BE_ASKED: [&str; 6] = ["cicc", "cudafe++", "cc1", "cc1plus", "f951", "lto1"];

/// The version, such as `12.0.76`, of any tool that answers `--version`.
pub fn version_of(tool: &Path) -> Option<String> {
    if CANNOT_BE_ASKED.contains(&tool_name(&text::from_os(tool))) {
        return None;
    }
    version_in(&process::ask(tool, "--version")?)
}

fn version_in(banner: &str) -> Option<String> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| {
        // What stands before the version, the surest sign first.
        let nvidia = r".*, V";
        let gnu_or_llvm = r".*?(?:version|\)|LLD) ";
        let any_word = r".*? ";
        let number = r"\d+\.\d+(?:\.\d+|-\d+)?";
        Regex::new(&format!("(?s)^(?:{nvidia}|{gnu_or_llvm}|{any_word})({number})")).expect("valid")
    });
    Some(VERSION.captures(banner)?[1].to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_each_vendors_banner() {
        let banners = [
            "ptxas: NVIDIA (R) Ptx\nCuda compilation tools, release 12.0, V12.0.76\n",
            "Debian clang version 19.1.7 (3~deb12u1)\n",
            "g++ (Debian 12.2.0-14) 12.2.0\n",
            "\nnvc++ 24.3-0 64-bit target on x86-64 Linux\n",
        ];
        let versions = banners.map(|banner| super::version_in(banner).unwrap());
        assert_eq!(versions, ["12.0.76", "19.1.7", "12.2.0", "24.3-0"]);
    }
}
