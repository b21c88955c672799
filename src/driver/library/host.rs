//! Writes and builds the host programs, which load a compiler library and make one call of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use super::host_options;
use super::installation::{LIBDEVICE_PLACES, Library};
use crate::driver::flags::split_at_equals;
use crate::failure::excerpt;
use crate::problem::Problem;
use crate::process::{self, Invocation, Limits};
use crate::text;

/// The values that the templates read. Each flag switches on the code for one option of the host program.
#[derive(Serialize)]
struct Template {
    program: &'static str,
    file_name: &'static str,
    libdevice_places: [&'static str; 3],
    writes_output: bool,
    copies: bool,
    preprocesses: bool,
    has_headers: bool,
    has_names: bool,
    has_libdevice: bool,
    verifies: bool,
}

impl Library {
    /// The source of a host program that knows only those of its options for which `is_used` holds.
    pub fn host_source(self, is_used: impl Fn(&str) -> bool) -> String {
        let values = Template {
            program: self.program(),
            file_name: self.file_name(),
            libdevice_places: LIBDEVICE_PLACES,
            writes_output: is_used("-o"),
            copies: self != Self::Nvrtc && is_used("-c"),
            preprocesses: is_used("-E"),
            has_headers: is_used(host_options::HEADERS),
            has_names: is_used(host_options::NAME),
            has_libdevice: is_used(host_options::LIBDEVICE),
            verifies: is_used(host_options::VERIFY),
        };
        let call = match self {
            Self::Nvrtc => include_str!("host/nvrtc.c.jinja"),
            Self::Nvvm => include_str!("host/nvvm.c.jinja"),
            Self::NvJitLink => include_str!("host/nvjitlink.c.jinja"),
        };
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        let mut environment = Environment::new();
        environment.set_syntax(syntax.expect("the delimiters are the default ones"));
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let template = [include_str!("host/start.c.jinja"), call, include_str!("host/main.c.jinja")].concat();
        environment.render_str(&template, Serde(values)).expect("the templates use only these values") + "\n"
    }

    /// The source of the host program for the commands of a bundle.
    pub fn host_source_for(self, commands: &[Vec<String>]) -> String {
        let own_commands = commands.iter().filter(|words| words.iter().any(|word| word == self.program()));
        let options: Vec<&str> = own_commands.flatten().map(|word| split_at_equals(word).0).collect();
        self.host_source(|option| options.contains(&option))
    }

    /// The host program for the library in `file`. It is built once for each run, in the scratch folder.
    pub fn host_program(self, file: &Path) -> Result<PathBuf, Problem> {
        static BUILT: Mutex<BTreeMap<PathBuf, PathBuf>> = Mutex::new(BTreeMap::new());

        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = built.get(file) {
            return Ok(program.clone());
        }
        let library = format!("-DLIBRARY=\"{}\"", text::from_os(file.file_name().unwrap_or_default()));
        let folder = text::from_os(file.parent().unwrap_or(file));
        // The old kind of search path wins over LD_LIBRARY_PATH, and also leads NVRTC to its library of built-ins.
        let options =
            [&library, "-ldl", "-Wl,--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", &folder];
        let program = build_c(self.program(), &self.host_source(|_| true), &options)?;
        built.insert(file.to_owned(), program.clone());
        Ok(program)
    }
}

/// Builds a C source to a file of this `name`, in a new folder that goes with the scratch folder.
pub fn build_c(name: &str, source: &str, options: &[&str]) -> Result<PathBuf, Problem> {
    let cannot_build = |reason: String| {
        let what = format!("cannot build the C program '{name}', which a compiler library needs");
        Problem::unusable(what, "install gcc or clang with the C library's headers, or load its module")
            .with("reason", reason)
    };
    let compiler =
        c_compiler().ok_or_else(|| cannot_build("there is no cc, gcc or clang on PATH".to_owned()))?;
    let build = || {
        let folder = process::temporary_folder()?.keep();
        std::fs::write(folder.join("source.c"), source)?;
        let mut invocation = Invocation::new([&text::from_os(&compiler), "-std=gnu11", "-w"], &folder);
        invocation.words.extend(["-o", name, "source.c"].iter().chain(options).map(ToString::to_string));
        let run = process::run(&invocation, &Limits::brief())?;
        if !run.succeeded() {
            return Err(std::io::Error::other(excerpt(&run.output)));
        }
        Ok(folder.join(name))
    };
    build().map_err(|error| cannot_build(error.to_string()))
}

/// The compiler that `repro.sh` would choose. conda's has a long name, which only `CC` tells.
fn c_compiler() -> Option<PathBuf> {
    let chosen = std::env::var("CC").unwrap_or_default();
    ["cc", "gcc", "clang", &chosen].into_iter().find_map(|name| which::which(name).ok())
}
