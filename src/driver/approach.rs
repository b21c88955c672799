//! An approach is one way to get a file that fails on its own: a text, and the recipe that compiles it.

use std::path::PathBuf;

use super::evidence::Evidence;
use super::flags::{Flag, Purpose};
use super::forwarded::{is_for_plugin, whole_options};
use super::recipe::{FileForm, Recipe};
use super::source::Source;
use super::toolkit::Toolkit;
use super::variables::FLAG_VARIABLES;
use crate::lang::Spelling;
use crate::process::Invocation;

/// One way to get a file that fails on its own.
pub struct Approach {
    pub recipe: Recipe,
    pub text: TextSource,
    /// The failing tool as the user's build ran it, if its inputs are still there.
    pub original: Option<Invocation>,
}

/// Where the text to reduce comes from.
#[derive(Clone, PartialEq)]
pub enum TextSource {
    /// The first run has left the preprocessed file, and perhaps the PTX that was made from it.
    Kept(PathBuf, Option<PathBuf>),
    /// The user's command preprocesses the source, with these options to choose the side and architecture.
    Preprocessed(Vec<String>),
    /// The user's own files, gathered into one.
    Sources,
}

impl Approach {
    pub(super) fn new(recipe: Recipe, text: TextSource) -> Self {
        let recipe = if text == TextSource::Sources { recipe.for_sources() } else { recipe };
        Self { recipe, text, original: None }
    }

    /// The usual list: each recipe on the preprocessed text, and then each on the user's own files.
    pub(super) fn preprocessed_then_sources(source: &Source, recipes: Vec<Recipe>) -> Vec<Self> {
        let mut approaches = Vec::new();
        if source.needs_preprocessing() {
            for recipe in &recipes {
                approaches.push(Self::new(recipe.clone(), TextSource::Preprocessed(Vec::new())));
            }
        }
        for recipe in recipes {
            approaches.push(Self::new(recipe, TextSource::Sources));
        }
        approaches
    }
}

impl Recipe {
    /// Takes from the user's command the options that can change the generated code, and stops as
    /// `phase` says.
    pub(super) fn new(evidence: &Evidence, phase: Vec<String>) -> Self {
        let Evidence { command, source, first, .. } = evidence;
        let plain = FileForm::new(source.suffix(), Spelling::Expanded);
        let source_form = if source.is_preprocessed() {
            FileForm::new(source.own_suffix(), Spelling::Preprocessed)
        } else {
            FileForm::new(source.suffix(), source.dialect.spelling())
        };
        let was_tool_seen = first.failure.tool == first.process.name();
        let mut recipe = Self {
            driver: command.driver,
            program: command.program.clone(),
            toolkit: if was_tool_seen { Toolkit::of_tool(&first.process.executable) } else { None },
            failing_tool: first.failure.tool.clone(),
            options: Vec::new(),
            phase,
            output: None,
            raw: plain.clone(),
            plain,
            is_lenient: false,
            skips_device_code: false,
            local_variables: Vec::new(),
            host_folder: None,
            source_options: Vec::new(),
            source_form,
        };
        for (name, value) in &command.environment {
            recipe.take_variable(name, value.as_deref());
        }
        for option in whole_options(&command.harmless_flags("")) {
            recipe.take_flag(option, evidence);
        }
        recipe
    }

    /// One recipe for each place at which the command may stop, the cheapest first.
    pub(super) fn for_each_stopping_point(evidence: &Evidence) -> Vec<Self> {
        evidence.phases().into_iter().map(|phase| Self::new(evidence, phase)).collect()
    }

    fn take_variable(&mut self, name: &str, value: Option<&str>) {
        // What these say is among the command's options already.
        if FLAG_VARIABLES.contains(&name) {
            return;
        }
        match value {
            Some(value) if !value.contains('/') => self.options.push(vec![format!("{name}={value}")]),
            _ => self.local_variables.push((name.to_owned(), value.map(String::from))),
        }
    }

    fn take_flag(&mut self, flag: Flag, evidence: &Evidence) {
        if is_portable_source_option(&flag) {
            self.source_options.push(flag.words);
            return;
        }
        let may_matter = match flag.purpose {
            Purpose::Code | Purpose::Host | Purpose::HostCompiler | Purpose::Architecture => true,
            Purpose::Diagnostics => evidence.first.reads_diagnostics,
            _ => false,
        };
        // A plugin is loaded by its path, which is left out, so the options that use it must go too.
        if may_matter && !evidence.command.names_path(&flag) && !is_for_plugin(&flag) {
            self.options.push(flag.words);
        }
    }
}

/// Whether this is an option for the preprocessor that means the same on another machine.
fn is_portable_source_option(flag: &Flag) -> bool {
    if flag.purpose != Purpose::Preprocessor {
        return false;
    }
    match flag.name.as_str() {
        "-I" | "-isystem" => flag.value().starts_with("/usr/include/"),
        // A macro may hold a path as a string.
        "-D" | "-U" => !flag.value().contains("\"/"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::driver::{Command, FirstRun};
    use crate::failure::Failure;
    use crate::process::{Process, Run};

    /// The options and the phase of the recipe that stops where the command does.
    fn recipe_words(line: &str, directory: &Path) -> String {
        let command = Command::parse(Invocation::new(line.split(' '), directory)).unwrap();
        let [source] = &command.sources()[..] else { panic!("one source in {line}") };
        assert_eq!(command.inputs().count(), 1, "a value is taken for an input in {line}");
        let first = FirstRun {
            failure: &Failure::default(),
            run: &Run::default(),
            process: &Process::default(),
            reads_diagnostics: false,
        };
        let evidence = Evidence { command: &command, source, first, product: None };
        let recipe = Recipe::new(&evidence, evidence.own_phase());
        [recipe.options.concat(), recipe.phase].concat().join(" ")
    }

    #[test]
    fn an_option_and_its_value_stay_or_go_together() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("tools")).unwrap();
        std::fs::write(folder.path().join("site.cfg"), "").unwrap();
        let examples = [
            ("clang -Xclang -include-pch -Xclang /x/h.pch -Xclang -include -Xclang h.h -O1 -c a.c", "-O1 -c"),
            ("clang -Xclang -load -Xclang /x/p.so -Xclang -add-plugin -Xclang p -O1 -c a.c", "-O1 -c"),
            (
                "clang -Xclang -plugin-arg-p -Xclang -x -Xclang -disable-O0-optnone -c a.c",
                "-Xclang -disable-O0-optnone -c",
            ),
            (
                "clang -Xclang -target-feature -Xclang +ptx70 -c a.c",
                "-Xclang -target-feature -Xclang +ptx70 -c",
            ),
            ("clang -mllvm -load -mllvm /x/p.so -mllvm -enable-x -c a.c", "-mllvm -enable-x -c"),
            ("clang -resource-dir /x -cxx-isystem inc.d -ivfsoverlay o.yaml -O1 -c a.c", "-O1 -c"),
            ("gcc --include h.h --define-macro N=1.5 -specs=site.cfg -O1 -c a.c", "-O1 -c"),
            ("gcc -Xlinker -rpath -Xlinker /x -Wl,-T -Wl,/x/a.ld -Wl,-z -Wl,now a.c", "-Wl,-z -Wl,now"),
            ("icx --unknown /x/a.json --other tools -qconfig site.cfg -O1 -c a.c", "-O1 -c"),
            ("nvcc -Xcompiler -isystem -Xcompiler /x -Xptxas -O1 -c a.cu", "-Xptxas -O1 -c"),
            ("nvc++ -gpu cc80,keep -rc /x/siterc -Mlist -c a.cpp", "-gpu=cc80 -c"),
            ("nvc -A -O1 -B -O2 --pch_dir pch --diag_suppress 177,550 -c a.c", "-A -O1 -B -O2 -c"),
            ("icpx -fsycl -qopt-report=3 -fp-model precise -c a.cpp", "-fsycl -fp-model precise -c"),
        ];
        for (line, expected) in examples {
            assert_eq!(recipe_words(line, folder.path()), expected, "{line}");
        }
    }
}
