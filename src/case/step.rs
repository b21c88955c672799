//! The steps that build a test case.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::difference::Execute;
use super::file::{FileId, FixedFile};
use crate::driver::{Command, FileForm, Product, Recipe, Source};
use crate::lang::Spelling;
use crate::text;

#[derive(Clone)]
pub enum BuildStep {
    Compile(Compile),
    Link(Link),
    /// The script of `--test`, which takes the place of every compile and link.
    Test(TestScript),
    /// The command of `--passes-with`, which must keep accepting the source.
    MustPass(MustPass),
    /// The command of `--run`.
    Execute(Execute),
}

/// One of the user's sources, and their own command for it.
#[derive(Clone)]
pub struct SourceBuild {
    pub command: Command,
    pub source: Source,
}

impl SourceBuild {
    pub fn path(&self) -> PathBuf {
        self.command.path_of(&self.source.name)
    }
}

#[derive(Clone)]
pub struct Compile {
    pub source: FileId,
    pub recipe: Recipe,
    /// Whether the failure shows only under the driver, and not when its tools are run one by one.
    pub needs_driver: bool,
    /// The compiled Fortran modules whose sources were not found.
    pub module_files: Vec<FixedFile>,
    /// Where the source came from, so that it can be loaded again in another way.
    pub origin: Arc<SourceBuild>,
}

#[derive(Clone)]
pub struct Link {
    pub recipe: Recipe,
    /// What each source is compiled to.
    pub product: Product,
    /// In the order in which the linker reads them.
    pub inputs: Vec<LinkInput>,
    /// The symbols that the device code left undefined before any edit. No edit may add to them.
    pub unresolved: FxHashSet<String>,
}

#[derive(Clone)]
pub struct LinkInput {
    pub file: FileId,
    /// The name of the object in the reproducer.
    pub object_name: String,
    /// The archive of the reproducer that holds the object, if any.
    pub archive: Option<String>,
    /// The word of the user's link command that brought this input in.
    pub word: String,
}

impl Link {
    /// Makes `recipe` write an object that this link can read under `object_name`.
    pub fn fit(&self, mut recipe: Recipe, object_name: &str) -> Recipe {
        recipe.output = Some(object_name.to_owned());
        // A shared library takes only position-independent code.
        let makes_library = self.recipe.phase.iter().any(|word| word == "-shared");
        let has_option = recipe.phase.iter().any(|word| word == "-fPIC");
        if makes_library && !has_option && recipe.driver.traits().takes_pic_option {
            recipe.phase.insert(0, "-fPIC".to_owned());
        }
        recipe
    }

    pub fn input(&self, file: FileId) -> Option<&LinkInput> {
        self.inputs.iter().find(|input| input.file == file)
    }
}

/// A script that is run beside the source, with no arguments, and exits 0 while the failure shows.
#[derive(Clone)]
pub struct TestScript {
    pub source: FileId,
    /// The suffix and the spelling with which the script expects the source.
    pub form: FileForm,
    /// The script is run from here while it is unchanged, because it may look for files beside itself.
    pub path: PathBuf,
    /// For the bundle, and for a run that is resumed after the script has changed or gone.
    pub copy: FixedFile,
}

#[derive(Clone)]
pub struct MustPass {
    /// A shell command. It names the source without a folder, because each candidate has a folder of its own.
    pub line: String,
    /// The name by which `line` knows the source.
    pub file_name: String,
    pub spelling: Spelling,
    /// The other files that the command reads.
    pub other_files: Vec<FixedFile>,
    pub timeout: Duration,
}

impl MustPass {
    /// The command for a report: it has the reproducer's `file_name`, and no folder of this machine.
    pub fn described(&self, file_name: &str) -> String {
        let line = self.line.replace(&self.file_name, file_name);
        let words: Vec<String> = line.split(' ').map(without_folder).collect();
        words.join(" ")
    }
}

fn without_folder(word: &str) -> String {
    match word.find('/') {
        Some(start) => format!("{}{}", &word[..start], text::file_name(word)),
        None => word.to_owned(),
    }
}
