//! Looks at the files between nvcc's stages, to spare a candidate the work that cannot change its verdict.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};

use crate::case::Sanitizer;
use crate::driver::Step;
use crate::text;

/// Whether these are nvcc's own steps, and not runs of a whole driver.
pub fn is_staged(steps: &[Step]) -> bool {
    steps.iter().any(|step| step.tool == "ptxas")
}

/// The steps up to the last cubin, and those after it.
pub fn split(steps: &[Step]) -> (&[Step], &[Step]) {
    let last_ptxas = steps.iter().rposition(|step| step.tool == "ptxas");
    steps.split_at(last_ptxas.map_or(0, |index| index + 1))
}

/// Whether two builds do the same after their cubins. fatbinary is told the options of the earlier stages.
pub fn are_host_steps_alike(first: &[Step], second: &[Step]) -> bool {
    let are_alike = |(first, second): (&Step, &Step)| {
        first.tool == "fatbinary" || first.invocation.words == second.invocation.words
    };
    first.len() == second.len() && first.iter().zip(second).all(are_alike)
}

/// Gives a second build what the shared steps have written.
pub fn copy_files(from: &Path, to: &Path) -> io::Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            std::fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Whether the cubins in two folders hold the same instructions and data.
pub fn is_identical(first: &Path, second: &Path) -> bool {
    let first_sections = loaded_sections(first);
    first_sections.is_some() && first_sections == loaded_sections(second)
}

/// Whether a sanitizer could find anything in the PTX in `folder`. Each run of one takes a second or more.
pub fn gives_work_to(sanitizer: Sanitizer, folder: &Path) -> bool {
    let signs: &[&str] = match sanitizer {
        // racecheck looks only at shared memory.
        Sanitizer::Racecheck => &[".shared"],
        Sanitizer::Synccheck => &["bar", ".sync"],
        _ => return true,
    };
    let modules = ptx_in(folder);
    modules.is_empty() || modules.iter().any(|ptx| signs.iter().any(|sign| ptx.contains(sign)))
}

/// The text of each file of PTX that nvcc's steps have left in a folder.
pub fn ptx_in(folder: &Path) -> Vec<String> {
    files_with_suffix(folder, "ptx").iter().filter_map(|path| text::read(path).ok()).collect()
}

/// The sections of code and data of each cubin, by file and section. The other sections hold such things as
/// the command line of ptxas, which always differs.
fn loaded_sections(folder: &Path) -> Option<BTreeMap<String, Vec<u8>>> {
    let mut sections = BTreeMap::new();
    for path in files_with_suffix(folder, "cubin") {
        let bytes = std::fs::read(&path).ok()?;
        for section in object::File::parse(&*bytes).ok()?.sections() {
            let name = section.name().ok()?;
            if [".text.", ".nv.constant", ".nv.global"].iter().any(|start| name.starts_with(start)) {
                let key = format!("{} {name}", text::from_os(path.file_name()?));
                sections.insert(key, section.data().ok()?.to_vec());
            }
        }
    }
    Some(sections)
}

fn files_with_suffix(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|own| own == suffix))
        .collect()
}
