//! Which sources of a link use what others define, judged by their text.

use rustc_hash::FxHashMap;
use ustr::UstrSet;

use super::file::FileId;
use super::fortran_modules;
use super::test_case::TestCase;
use crate::lang::cpp::{Form, is_emitted};
use crate::lang::fortran::{Outline, Role};
use crate::lang::{Language, Unit, Zone};

/// For some sources of a case, which of them each one uses.
pub struct Uses {
    files: Vec<FileId>,
    providers: FxHashMap<FileId, Vec<FileId>>,
}

impl Uses {
    pub fn among(case: &TestCase, files: &[FileId]) -> Self {
        let defined: FxHashMap<FileId, UstrSet> =
            files.iter().map(|&file| (file, defined_names(&case.source(file).unit))).collect();
        let mut providers = FxHashMap::<FileId, Vec<FileId>>::default();
        for &user in files {
            // A name that two sources define ties them too, since the linker may complain of just that.
            let mut wanted = used_names(&case.source(user).unit);
            wanted.extend(&defined[&user]);
            let provides = |provider: &FileId| {
                let shares_name = *provider != user && !defined[provider].is_disjoint(&wanted);
                shares_name || fortran_modules::needs(case, user, *provider)
            };
            providers.insert(user, files.iter().copied().filter(provides).collect());
        }
        Self { files: files.to_vec(), providers }
    }

    /// The sources that use another one, or that another one uses.
    pub fn connected(&self) -> Vec<FileId> {
        let is_connected = |file: &FileId| {
            !self.providers[file].is_empty() || self.providers.values().any(|used| used.contains(file))
        };
        self.files.iter().copied().filter(is_connected).collect()
    }

    /// The sources that `user` uses.
    pub fn providers_of(&self, user: FileId) -> &[FileId] {
        &self.providers[&user]
    }

    /// All the sources, each after those that it uses. Sources that use each other come in either order,
    /// but a Fortran module always comes before its users.
    pub fn providers_first(&self, case: &TestCase) -> Vec<FileId> {
        let mut visited = Vec::new();
        let mut order = Vec::new();
        for &file in &self.files {
            self.visit(file, &mut visited, &mut order);
        }
        let groups = fortran_modules::compile_order(case);
        order.sort_by_key(|file| groups.iter().position(|group| group.contains(file)));
        order
    }

    fn visit(&self, file: FileId, visited: &mut Vec<FileId>, order: &mut Vec<FileId>) {
        if visited.contains(&file) {
            return;
        }
        visited.push(file);
        for &provider in &self.providers[&file] {
            self.visit(provider, visited, order);
        }
        order.push(file);
    }
}

/// The names of the functions and variables that a source offers to others. In Fortran these are the
/// procedures outside every module.
fn defined_names(unit: &Unit) -> UstrSet {
    let mut positions = Vec::new();
    if unit.language == Language::Fortran {
        let outline = Outline::new(unit);
        for node in &outline.nodes {
            if node.role == Role::Procedure && outline.outwards(node).count() == 1 {
                positions.extend(node.name);
            }
        }
    }
    for declaration in &unit.outline.declarations {
        let is_definition = match declaration.form {
            Form::Function | Form::Instantiation => is_emitted(unit, declaration),
            Form::Variable => {
                is_emitted(unit, declaration)
                    || declaration.says(unit, "extern") && declaration.equals.is_some()
            }
            _ => false,
        };
        if is_definition && unit.zone_of(declaration) == Zone::Own {
            positions.extend(declaration.names());
        }
    }
    positions.into_iter().filter(|&at| unit.is_name(at)).map(|at| unit.text(at)).collect()
}

/// The names that the user's own code mentions without declaring them there.
fn used_names(unit: &Unit) -> UstrSet {
    let is_use =
        |&at: &usize| unit.is_name(at) && unit.tokens[at].zone == Zone::Own && !unit.outline.declares(at);
    (0..unit.len()).filter(is_use).map(|at| unit.text(at)).collect()
}
