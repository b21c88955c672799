//! Tells whether two bundles are the same reproducer, or may show the same bug.

use ustr::Ustr;

use crate::bundle::{File, Manifest, Stored};
use crate::driver::Dialect;
use crate::lang::cpp::keywords;
use crate::lang::secrets::{self, Renaming};
use crate::lang::{Language, Unit, fortran, ir, ptx, tokens};

/// What two bundles share if they differ only in names, layout and the order of options.
#[derive(PartialEq)]
pub struct Fingerprint {
    failing_tool: String,
    sorted_options: Vec<String>,
    sources: Vec<Vec<Ustr>>,
}

impl Fingerprint {
    pub fn of(bundle: &Stored) -> Self {
        let options = bundle.manifest.command_words().filter(|word| word.starts_with('-'));
        let mut sorted_options: Vec<String> = options.map(String::from).collect();
        sorted_options.sort();
        Self {
            failing_tool: bundle.manifest.failure.tool.clone(),
            sorted_options,
            sources: bundle.contents().sources.iter().map(tokens_with_numbered_names).collect(),
        }
    }
}

/// Whether the same version of a tool fails at the same site, or with the same message, on both bundles.
pub fn fails_in_same_place(new: &Manifest, other: &Manifest) -> bool {
    let version = |manifest: &Manifest| manifest.failing_tool()?.version.clone();
    let has_known_place =
        new.failure.site.is_some() || (new.failure.message.is_some() && !new.failure.is_wrong_result());
    has_known_place && new.failure.recurs_as(&other.failure) && version(new) == version(other)
}

/// The file's tokens, with each name that it declares replaced by a number.
/// A name that the file only uses, such as that of a library function, says what the code does, and so stays.
fn tokens_with_numbered_names(file: &File) -> Vec<Ustr> {
    let unit = parse(file);
    let names = secrets::find(&unit, |_| true).into_iter();
    let declared = names.filter(|name| is_declared_in(&unit, name));
    let renaming: Renaming = declared.zip(1..).map(|(name, number)| (name, format!("n{number}"))).collect();
    secrets::renamed(&unit, &renaming).iter().map(|token| token.text).collect()
}

fn parse(file: &File) -> Unit {
    let dialect = Dialect::of_file(&file.name).unwrap_or(Dialect::Cpp);
    let tokens = match dialect {
        Dialect::FreeFortran => fortran::tokens(&file.text, fortran::Layout::Free),
        Dialect::Ptx => ptx::tokens(&file.text),
        Dialect::Ir => ir::tokens(&file.text),
        _ => tokens(&file.text),
    };
    Unit::new(tokens, dialect.language())
}

/// A guess at whether the unit declares the name. In PTX and IR, everything but a string counts as declared.
fn is_declared_in(unit: &Unit, name: &str) -> bool {
    let mut places = unit.occurrences(name.into()).iter().copied();
    match unit.language {
        Language::Cpp => places.any(|at| unit.outline.declares(at) || follows_type(unit, at)),
        Language::Fortran => places.any(|at| !is_fortran_call(unit, at)),
        _ => !name.contains('"'),
    }
}

fn follows_type(unit: &Unit, at: usize) -> bool {
    let before = unit.before(at);
    unit.is_name(at.wrapping_sub(1))
        || keywords::is_type(before)
        || keywords::is_class_key(before)
        || matches!(before, "*" | "&" | "typename")
}

/// Whether the name at this place has arguments, and is not being declared.
fn is_fortran_call(unit: &Unit, at: usize) -> bool {
    unit.at(at + 1) == "(" && !matches!(unit.before(at), "subroutine" | "function" | "::")
}
