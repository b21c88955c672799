//! Finds the generated line that a tool refuses when the reproducer is built, for the report.

use anyhow::Result;

use crate::bundle::{Bundle, GeneratedLine};
use crate::case::TestCase;
use crate::failure;
use crate::process::Scratch;
use crate::text;

/// Builds the bundle's own source once more, so that the line has the names that the report has.
pub fn find(bundle: &Bundle, case: &TestCase, scratch: &Scratch) -> Result<Option<GeneratedLine>> {
    if !bundle.manifest.is_about_generated_input() {
        return Ok(None);
    }
    let Some(id) = case.single_source() else { return Ok(None) };
    let Some(compile) = case.compile(id) else { return Ok(None) };
    let folder = scratch.folder()?;
    for source in &bundle.sources {
        std::fs::write(folder.path().join(text::to_path(&source.name)), text::encode(&source.text))?;
    }
    let form = case.source(id).form;
    let file = case.written_as(id, form).name;
    let recipe = &compile.recipe;
    let Some(line) = recipe.driver.refused_line(recipe, case.file_form(id, form), &file, folder.path())
    else {
        tracing::debug!("the report shows no generated line, because the build's files do not have it");
        return Ok(None);
    };
    let text = text::printable(&failure::without_folders(&line.text));
    Ok(Some(GeneratedLine { file: line.file.to_owned(), text }))
}
