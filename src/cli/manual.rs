//! Man pages and completions, from the same definition as `--help`.

use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use serde_json::json;

use super::arguments::Arguments;
use super::output::Output;
use crate::text;

/// The script that makes a shell complete offrepro's commands and options.
pub fn completions(shell: clap_complete::Shell) -> Output {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "offrepro", &mut script);
    let script = text::decode(&script).into_owned();
    Output::new(script.clone(), json!({ "completions": script }))
}

/// Writes a man page for each command into the folder.
pub fn write_pages(folder: &Path) -> Result<Output> {
    let context = || format!("cannot write in {}", folder.display());
    std::fs::create_dir_all(folder).with_context(context)?;
    clap_mangen::generate_to(Arguments::command(), folder).with_context(context)?;
    Ok(Output::new(String::new(), json!({ "folder": text::from_os(folder) })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_and_completions_know_the_options() {
        let folder = tempfile::tempdir().unwrap();
        write_pages(folder.path()).unwrap();
        assert!(text::read(&folder.path().join("offrepro-reduce.1")).unwrap().contains("anonymize"));
        assert!(completions(clap_complete::Shell::Bash).text.contains("--shard"));
    }
}
