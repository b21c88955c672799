//! The builds that a program with wrong results is compared with, and those that check it for faults of its own.

use std::path::{Path, PathBuf};

use super::command::Command;
use super::installed_clang::newest_clang;
use super::toolkit::Toolkit;
use super::variant::{CompilerEdit, Variant};
use super::version::version_of;
use crate::process::tool_name;
use crate::text;

/// A build that may give the right result.
#[derive(Clone, Debug, Default)]
pub struct Reference {
    pub variant: Variant,
    /// The program whose work the variant changes, such as `ptxas`.
    pub tool: String,
    /// The part of the compiler that the variant changes, in words.
    pub stage: String,
    /// Why a difference from this build may be no bug of the compiler's. It is mostly empty.
    pub caution: String,
}

/// The compilers that spell their options alike.
#[derive(Clone, Copy, PartialEq)]
enum Family {
    Nvcc,
    Clang,
    Gfortran,
    Nvhpc,
    /// gcc, and any compiler that offrepro does not know. Most of those take gcc's options.
    Gnu,
}

use Family::{Clang, Gfortran, Gnu, Nvcc, Nvhpc};

/// The options that some families lose and gain. In `drop`, a `|` stands between the patterns.
struct Options {
    families: &'static [Family],
    drop: &'static str,
    add: &'static str,
}

/// One way to optimise less.
struct Rung {
    /// This is empty if the tool is the driver itself.
    tool: &'static str,
    stage: &'static str,
    caution: &'static str,
    options: &'static [Options],
}

const fn options(families: &'static [Family], drop: &'static str, add: &'static str) -> Options {
    Options { families, drop, add }
}

/// The mildest change comes first, because the first that changes the result names the guilty stage.
const LADDER: [Rung; 7] = [
    Rung {
        tool: "ptxas",
        stage: "ptxas",
        caution: "",
        options: &[options(
            &[Nvcc],
            "-Xptxas -O*|-Xptxas=-O*|--ptxas-options -O*|--ptxas-options=-O*",
            "-Xptxas -O0",
        )],
    },
    Rung {
        tool: "cicc",
        stage: "cicc",
        caution: "",
        options: &[options(&[Nvcc], "-Xcicc -O*|-Xcicc=-O*", "-Xcicc -O0")],
    },
    Rung {
        tool: "",
        stage: "cicc or ptxas",
        caution: "",
        options: &[options(
            &[Nvcc],
            "-dopt*|--dopt*|-Xptxas -O*|-Xptxas=-O*|-lineinfo|--generate-line-info",
            "-G",
        )],
    },
    Rung {
        tool: "",
        stage: "type-based alias analysis",
        caution: "-fno-strict-aliasing changes the result. Most often the program then reads an object through a \
                  pointer to another type, which is its own fault and which no sanitizer finds.",
        options: &[options(&[Gnu, Clang], "-fstrict-aliasing", "-fno-strict-aliasing")],
    },
    Rung {
        tool: "",
        stage: "the vectoriser",
        caution: "",
        options: &[
            options(&[Gnu, Gfortran], "-ftree-vectorize", "-fno-tree-vectorize"),
            options(&[Clang], "", "-fno-vectorize -fno-slp-vectorize"),
        ],
    },
    Rung {
        tool: "",
        stage: "the optimiser",
        caution: "",
        options: &[options(&[Gnu, Clang, Gfortran], "-O*", "-O0"), options(&[Nvhpc], "-O*|-fast", "-O0")],
    },
    Rung {
        tool: "",
        stage: "the host compiler's optimiser",
        caution: "",
        options: &[options(&[Nvcc], "-O*|--optimize*|-Xcompiler -O*|-Xcompiler=-O*", "-O0")],
    },
];

/// Takes away the licence to reorder or approximate floating-point operations.
const NO_FAST_MATH: [Options; 3] = [
    options(
        &[Nvcc],
        "-use_fast_math|--use_fast_math|-ftz*|--ftz*|-prec-*|--prec-*|-Xcompiler -ffast-math|\
         -Xcompiler=-ffast-math",
        "",
    ),
    options(
        &[Gnu, Clang, Gfortran],
        "-ffast-math|-funsafe-math-optimizations|-fassociative-math|-freciprocal-math|-ffinite-math-only|\
         -fno-signed-zeros|-fcx-limited-range|-fno-protect-parens|-fno-honor-*|-fapprox-func|\
         -ffp-model=fast|-ffp-model=aggressive|-fcuda-flush-denormals-to-zero|-fgpu-flush-denormals-to-zero",
        "",
    ),
    options(&[Nvhpc], "-Mfprelaxed*|-Mfpapprox*|-gpu=fastmath", ""),
];

/// `-Ofast` is `-O3` with fast math.
const NO_OFAST: Options = options(&[Gnu, Clang, Gfortran, Nvhpc], "-Ofast", "-O3");

/// Keeps a product from being fused with a sum, which rounds once where the source rounds twice.
const NO_CONTRACTION: [Options; 3] = [
    options(&[Nvcc], "-fmad*|--fmad*", "--fmad=false"),
    options(&[Gnu, Clang, Gfortran], "-ffp-contract=*", "-ffp-contract=off"),
    options(&[Nvhpc], "-Mfma", "-Kieee -Mnofma"),
];

/// A sanitizer sees most where nothing has been optimised away. nvcc splits the value of `-Xcompiler` at commas.
/// Thrust binds references to null on purpose, to choose its back end. ASan still finds an access through null.
const UNDEFINED_BEHAVIOUR: [Options; 3] = [
    options(
        &[Nvcc],
        "-O*|--optimize*",
        "-g -Xcompiler -fsanitize=undefined,-fno-sanitize=vptr,-fno-sanitize=null",
    ),
    options(&[Gnu, Clang], "-O*", "-O0 -g -fsanitize=undefined,float-cast-overflow -D_GLIBCXX_ASSERTIONS"),
    options(&[Gfortran], "-O*", "-O0 -g -fsanitize=undefined -fcheck=bounds,do,pointer"),
];

const ADDRESSES: [Options; 2] = [
    options(&[Nvcc], "", "-Xcompiler -fsanitize=address"),
    options(&[Gnu, Clang, Gfortran], "", "-fsanitize=address"),
];

const MEMORY: [Options; 1] = [options(&[Gnu, Clang], "-O*", "-O0 -g -fsanitize=memory")];

const FILLED_VARIABLES: [Options; 2] = [
    options(&[Gnu, Clang], "", "-ftrivial-auto-var-init=pattern"),
    options(&[Gfortran], "", "-finit-real=nan -finit-integer=-123456789 -finit-logical=true -finit-derived"),
];

const DEVICE_LINES: [Options; 2] =
    [options(&[Nvcc], "", "-lineinfo"), options(&[Clang], "", "-gline-tables-only")];

/// The commands of one program's build, for which variants are made.
pub struct Variants<'a> {
    pub commands: &'a [&'a Command],
}

impl Variants<'_> {
    /// The builds that optimise less, the mildest first.
    pub fn ladder(&self) -> Vec<Reference> {
        let mut references = Vec::new();
        for rung in &LADDER {
            let variant = self.with(rung.options);
            if !variant.edits.is_empty() {
                references.push(rung.reference(variant));
            }
        }
        references
    }

    /// Names the stage of a variant that the user chose, as far as its options tell.
    pub fn chosen(&self, variant: Variant) -> Reference {
        let added = variant.added().join(" ").replace('=', " ");
        for known in self.ladder() {
            if variant.other_compiler().is_none() && known.variant.added().join(" ") == added {
                return Reference { variant, ..known };
            }
        }
        let tool = name_of(&self.commands[0].program);
        Reference { variant, stage: tool.clone(), tool, caution: String::new() }
    }

    /// The newest other toolkit that is installed beside the one in use, or is on `PATH`.
    pub fn other_toolkit(&self) -> Option<Reference> {
        let nvcc = &self.commands.iter().find(|command| family_of(&command.program) == Nvcc)?.program;
        let own_version = version_of(nvcc);
        let mut installed: Vec<PathBuf> = which::which_all("nvcc").into_iter().flatten().collect();
        if let Some(Ok(neighbours)) = Toolkit::of_tool(nvcc)?.home.parent().map(Path::read_dir) {
            installed.extend(neighbours.flatten().map(|home| home.path().join("bin/nvcc")));
        }
        installed.retain(|other| other.is_file() && version_of(other) != own_version);
        let newest = installed.into_iter().max_by_key(|other| release_numbers(other))?;
        let edit = CompilerEdit { compiler: nvcc.clone(), replacement: Some(newest), ..Default::default() };
        Some(Reference {
            variant: Variant { edits: vec![edit] },
            tool: "nvcc".to_owned(),
            stage: "the CUDA toolkit".to_owned(),
            caution:
                "Only another toolkit changes the result. Its math library may round in another way, so \
                      check which of the two results is right."
                    .to_owned(),
        })
    }

    /// The build without its options for fast math. It has no edits if there are none.
    pub fn without_fast_math(&self) -> Variant {
        let mut variant = self.with(&[NO_OFAST]).then(&self.with(&NO_FAST_MATH));
        variant
            .edits
            .retain(|edit| !Variant { edits: vec![edit.clone()] }.dropped_from(self.commands).is_empty());
        variant
    }

    /// The build that rounds each floating-point operation as the source has it.
    pub fn with_strict_math(&self) -> Variant {
        self.without_fast_math().then(&self.with(&NO_CONTRACTION))
    }

    /// The builds with UBSan. A compiler is often installed without its sanitizers, so others follow the user's.
    pub fn with_undefined_behaviour_checks(&self, checks_addresses: bool) -> Vec<Variant> {
        let mut checked = self.with(&UNDEFINED_BEHAVIOUR);
        if checks_addresses {
            checked = checked.then(&self.with(&ADDRESSES));
        }
        if checked.edits.is_empty() {
            return Vec::new();
        }
        let mut variants = vec![checked.clone()];
        for other in [which::which("g++").ok(), newest_clang()].into_iter().flatten() {
            let replaced = self.with_compiler(&other);
            if !replaced.edits.is_empty() {
                variants.push(checked.then(&replaced));
            }
        }
        variants
    }

    /// The build with MSan. Only clang has that, and only for C and C++.
    pub fn with_memory_checks(&self) -> Option<Variant> {
        if !self.commands.iter().all(|command| matches!(family_of(&command.program), Gnu | Clang)) {
            return None;
        }
        Some(self.with(&MEMORY).then(&self.with_compiler(&newest_clang()?)))
    }

    /// The build in which a variable that the source leaves unset starts with an unlikely value.
    pub fn with_filled_variables(&self) -> Option<Variant> {
        let variant = self.with(&FILLED_VARIABLES);
        if variant.edits.is_empty() { None } else { Some(variant) }
    }

    /// The build whose device code says which line each instruction comes from.
    pub fn with_device_lines(&self) -> Variant {
        self.with(&DEVICE_LINES)
    }

    /// The build in which each command of the first source's compiler has these options too.
    pub fn with_options(&self, options: &[String]) -> Variant {
        let compiler = self.commands[0].program.clone();
        let mut edit = CompilerEdit { compiler, add: options.to_vec(), ..CompilerEdit::default() };
        if options.iter().any(|option| option.starts_with("-O"))
            && !options.iter().any(|option| option.starts_with("-X"))
        {
            edit.drop.push("-O*".to_owned());
        }
        Variant { edits: vec![edit] }
    }

    /// One edit for each compiler of the build that one of the rows is for.
    fn with(&self, rows: &[Options]) -> Variant {
        let mut edits = Vec::new();
        for compiler in self.compilers() {
            if let Some(row) = rows.iter().find(|row| row.families.contains(&family_of(compiler))) {
                edits.push(CompilerEdit {
                    compiler: compiler.to_owned(),
                    drop: row.drop.split_terminator('|').map(String::from).collect(),
                    add: row.add.split_whitespace().map(String::from).collect(),
                    replacement: None,
                });
            }
        }
        Variant { edits }
    }

    /// Replaces each compiler for C and C++ by `cpp_compiler`, or by the compiler for C beside that.
    fn with_compiler(&self, cpp_compiler: &Path) -> Variant {
        let cpp_name = text::from_os(cpp_compiler.file_name().unwrap_or_default());
        let c_compiler =
            cpp_compiler.with_file_name(cpp_name.replace("clang++", "clang").replace("g++", "gcc"));
        let mut edits = Vec::new();
        for compiler in self.compilers() {
            let name = text::from_os(compiler.file_name().unwrap_or_default());
            let is_for_cpp = name.contains("++") || name.contains("xx");
            let replacement = if is_for_cpp { cpp_compiler } else { &c_compiler };
            if matches!(family_of(compiler), Gnu | Clang) && replacement != compiler {
                let replacement = Some(replacement.to_owned());
                edits.push(CompilerEdit { compiler: compiler.to_owned(), replacement, ..Default::default() });
            }
        }
        Variant { edits }
    }

    fn compilers(&self) -> Vec<&Path> {
        let mut compilers = Vec::new();
        for command in self.commands {
            if !compilers.contains(&command.program.as_path()) {
                compilers.push(&command.program);
            }
        }
        compilers
    }
}

impl Rung {
    fn reference(&self, variant: Variant) -> Reference {
        let tool =
            if self.tool.is_empty() { name_of(&variant.edits[0].compiler) } else { self.tool.to_owned() };
        Reference { variant, tool, stage: self.stage.to_owned(), caution: self.caution.to_owned() }
    }
}

fn family_of(compiler: &Path) -> Family {
    let name = name_of(compiler);
    match super::driver_of(&name).name() {
        "nvcc" => Nvcc,
        "nvhpc" => Nvhpc,
        _ if name.contains("fort") || name.contains("f90") || name.contains("flang") => Gfortran,
        "clang" => Clang,
        _ => Gnu,
    }
}

fn name_of(compiler: &Path) -> String {
    tool_name(&text::from_os(compiler)).to_owned()
}

fn release_numbers(nvcc: &Path) -> Vec<u32> {
    version_of(nvcc).unwrap_or_default().split('.').filter_map(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::Invocation;

    fn command(line: &str) -> Command {
        Command::parse(Invocation::new(line.split(' '), Path::new("/"))).unwrap()
    }

    #[test]
    fn the_ladder_of_nvcc_starts_with_its_last_stage() {
        let nvcc = command("/bin/nvcc -O3 -Xptxas -O3 a.cu");
        let commands = &[&nvcc];
        let ladder = Variants { commands }.ladder();
        let changes: Vec<String> = ladder.iter().map(|rung| rung.variant.described(commands)).collect();
        let expected = [
            "Replace -Xptxas -O3 with -Xptxas -O0",
            "Add -Xcicc -O0",
            "Replace -Xptxas -O3 with -G",
            "Replace -O3 with -O0",
        ];
        assert_eq!(changes, expected);
        assert_eq!(ladder[0].tool, "ptxas");
    }

    #[test]
    fn strict_math_keeps_the_level_of_ofast() {
        let gcc = command("/bin/gcc -Ofast a.c");
        let strict = Variants { commands: &[&gcc] }.with_strict_math();
        assert_eq!(strict.applied_to(&gcc).to_string(), "/bin/gcc a.c -O3 -ffp-contract=off");
        let plain = command("/bin/gcc -O2 a.c");
        assert!(Variants { commands: &[&plain] }.without_fast_math().edits.is_empty());
    }
}
