//! Turns the link of a test case into the programs that carry it out.

use std::path::Path;

use crate::case::{Link, LinkInput};
use crate::driver::Step;
use crate::process::Invocation;

/// What must be run before the linker, and the files that the linker then reads.
pub struct Prepared {
    pub archiving: Vec<Step>,
    pub files: Vec<String>,
}

/// Makes the archives and links. `place` says where the object of each input is.
pub fn of(link: &Link, place: impl Fn(&LinkInput) -> String) -> Vec<Step> {
    let prepared = prepare(link, place);
    let files: Vec<&str> = prepared.files.iter().map(String::as_str).collect();
    let mut steps = prepared.archiving;
    steps.push(link.recipe.step(&link.recipe.plain, &files));
    steps
}

pub fn prepare(link: &Link, place: impl Fn(&LinkInput) -> String) -> Prepared {
    let mut prepared = Prepared { archiving: Vec::new(), files: Vec::new() };
    for neighbours in link.inputs.chunk_by(|input, next| input.archive == next.archive) {
        let objects: Vec<String> = neighbours.iter().map(&place).collect();
        match &neighbours[0].archive {
            Some(archive) => {
                prepared.archiving.push(archiving(archive, objects, Path::new("")));
                prepared.files.push(archive.clone());
            }
            None => prepared.files.extend(objects),
        }
    }
    prepared
}

/// The step that makes an archive. It appends and never replaces, because two members may have one name.
pub fn archiving(archive: &str, members: Vec<String>, directory: &Path) -> Step {
    let mut words = vec!["ar".to_owned(), "qcs".to_owned(), archive.to_owned()];
    words.extend(members);
    Step::new(Invocation::new(words, directory))
}
