//! The words that tell nothing of the user, because every installation of the toolchain has them.
//!
//! The toolchain itself is asked, in an empty folder and without the user's include folders and macros.
//! The place of a header proves nothing: a site may well install its own library beside the compiler's.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::driver::{Library, Recipe};
use crate::lang::cpp::preprocessed;
use crate::lang::vocabulary::{WordSet, is_language_word, words};
use crate::lang::{Language, Zone};
use crate::process::{self, Invocation, Limits, Scratch};
use crate::text;

/// What offrepro itself calls files, folders and tools in a bundle.
const BUNDLE_WORDS: &str = "\
    anonymized preprocessed linked src stage repro report manifest json txt env usr bin lib libexec cuda_home \
    cpp cxx cup cuf hip cubin fatbin obj gcc gfortran clang flang hipcc nvcc nvc nvfortran llc opt cicc cudafe \
    ptxas nvlink fatbinary collect lto lld gold bfd ranlib \
    host nvrtc nvvm nvjitlink libnvrtc libnvvm libnvjitlink lib64";

/// Older spellings of clang's options, which its help leaves out.
const UNLISTED_OPTIONS: &str = "nocudainc nocudalib";

const C_HEADERS: &str = "\
    assert.h complex.h ctype.h errno.h fcntl.h fenv.h float.h inttypes.h limits.h locale.h math.h omp.h openacc.h \
    pthread.h setjmp.h signal.h stdarg.h stddef.h stdint.h stdio.h stdlib.h string.h sys/mman.h sys/stat.h \
    sys/time.h sys/types.h time.h unistd.h wchar.h";

const CPP_HEADERS: &str = "\
    algorithm array atomic bitset chrono cmath complex condition_variable deque fstream functional future \
    initializer_list iomanip iostream iterator limits list map memory mutex numeric queue random regex set \
    sstream stack stdexcept string thread tuple type_traits typeinfo unordered_map unordered_set utility vector";

const CPP17_HEADERS: &str = "any charconv filesystem optional string_view variant";
const CPP20_HEADERS: &str = "bit compare concepts numbers ranges span";

const CUDA_HEADERS: &str = "\
    cuda.h cuda_runtime.h cuda_fp16.h cuda_bf16.h mma.h cooperative_groups.h cub/cub.cuh thrust/device_vector.h \
    thrust/host_vector.h thrust/sort.h";

/// gcc lists the options of its compilers, assembler and linker only with `-v`, and LLVM hides most of its own.
const HELP_REQUESTS: [&[&str]; 3] = [&["--help"], &["-v", "--help"], &["--help-hidden"]];

/// The words of the languages, and of one toolchain's headers and options.
pub struct PublicWords {
    toolchain: WordSet,
}

impl PublicWords {
    /// The words that are known without asking any tool.
    pub fn new() -> Self {
        let lists = [
            BUNDLE_WORDS,
            UNLISTED_OPTIONS,
            C_HEADERS,
            CPP_HEADERS,
            CPP17_HEADERS,
            CPP20_HEADERS,
            CUDA_HEADERS,
        ];
        Self { toolchain: WordSet::of(&lists.join(" ")) }
    }

    pub fn contains(&self, word: &str) -> bool {
        self.toolchain.contains_numbered(word) || is_language_word(word)
    }

    /// Whether every word of a text is public.
    pub fn explains(&self, text: &str) -> bool {
        words(text).all(|word| self.contains(word))
    }

    /// Adds the options of the drivers, and of the tools that they pass options on to.
    pub fn add_options(&mut self, recipes: &[&Recipe], scratch: &Scratch) -> io::Result<()> {
        let mut programs: BTreeSet<PathBuf> = which::which("gcc").into_iter().collect();
        for recipe in recipes {
            // A compiler library prints no help.
            if recipe.driver.library().is_some() {
                self.toolchain.add_words_of(&Library::option_names());
                continue;
            }
            programs.insert(recipe.program.clone());
            if let Some(toolkit) = &recipe.toolkit {
                programs.extend([toolkit.tool("ptxas"), toolkit.tool("nvlink")]);
            }
        }
        let folder = scratch.folder()?;
        for program in programs {
            for request in HELP_REQUESTS {
                self.add_help(&program, request, folder.path());
            }
        }
        Ok(())
    }

    /// Adds the names in the standard headers, as the recipe's driver preprocesses them.
    pub fn add_headers(&mut self, recipe: &Recipe, language: Language, scratch: &Scratch) -> io::Result<()> {
        if language != Language::Cpp {
            return Ok(());
        }
        let folder = scratch.folder()?;
        let source = format!("headers.{}", recipe.source_form.suffix);
        std::fs::write(folder.path().join(&source), source_with_standard_headers())?;
        let mut preprocessing = recipe.with_phase(["-E"]);
        preprocessing.options.retain(|option| !recipe.source_options.contains(option));
        let mut invocation = preprocessing.step(&recipe.source_form, &[&source]).invocation;
        invocation.directory = folder.path().to_owned();
        for variable in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"] {
            invocation.environment.push((variable.to_owned(), None));
        }
        let Some(output) = process::capture(&invocation, &folder.path().join("output"), &Limits::brief())?
        else {
            tracing::debug!("no header's names count as public: {} cannot preprocess", recipe.program_name());
            return Ok(());
        };
        let tokens = preprocessed::read(&output, |_, _| Zone::Prelude).tokens;
        for distinct in tokens.iter().map(|token| token.text).collect::<ustr::UstrSet>() {
            self.add_without_paths(&distinct);
        }
        Ok(())
    }

    fn add_help(&mut self, program: &Path, request: &[&str], folder: &Path) {
        let path = text::from_os(program);
        let command = std::iter::once(path.as_str()).chain(request.iter().copied());
        let Ok(run) = process::run(&Invocation::new(command, folder), &Limits::brief()) else {
            tracing::debug!("the options of {path} do not count as public: it cannot be started");
            return;
        };
        // The other lines repeat the program's name and say how it was configured, and both may be a site's own.
        for line in run.output.lines().filter(|line| line.starts_with([' ', '\t', '-'])) {
            self.add_without_paths(&line.replace(text::file_name(&path), " "));
        }
    }

    /// A path says where the toolchain is installed, which may be in the user's home.
    fn add_without_paths(&mut self, text: &str) {
        for piece in text.split_whitespace().filter(|piece| !piece.contains('/')) {
            self.toolchain.add_words_of(piece);
        }
    }
}

/// A source that includes those of the standard headers that the compiler has.
fn source_with_standard_headers() -> String {
    let groups = [
        ("1", C_HEADERS),
        ("defined(__cplusplus)", CPP_HEADERS),
        ("__cplusplus >= 201703L", CPP17_HEADERS),
        ("__cplusplus >= 202002L", CPP20_HEADERS),
        ("defined(__CUDACC__)", CUDA_HEADERS),
    ];
    let mut source = String::new();
    for (condition, headers) in groups {
        for header in headers.split_whitespace() {
            source += &format!("#if {condition} && __has_include(<{header}>)\n#include <{header}>\n#endif\n");
        }
    }
    source
}
