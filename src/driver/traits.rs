//! The fixed facts about a driver, which callers ask for instead of comparing its name.

/// What sets one driver apart from the others.
pub struct Traits {
    /// Who gets the report if the driver generates code that another tool refuses.
    pub vendor: Option<Vendor>,
    /// False for a program that offrepro knows nothing of, which may be no compiler at all.
    pub is_known: bool,
    /// It can write a source as LLVM IR, which is then reduced further.
    pub emits_llvm_ir: bool,
    /// It can be given LLVM IR as its input, so `llvm-reduce` can work on that input.
    pub reads_llvm_ir: bool,
    /// It takes `-fPIC` as an option of its own.
    pub takes_pic_option: bool,
    /// It is part of a CUDA toolkit, so the toolkit's tools that it runs have its version.
    pub brings_own_toolkit: bool,
    /// It runs the tools of whichever CUDA toolkit it finds, so a script must check that they are there.
    pub borrows_toolkit: bool,
    /// No option can name its CUDA toolkit. For an NVIDIA GPU, it uses that of the ptxas on `PATH`.
    pub takes_toolkit_from_path: bool,
    /// It runs the toolkit that a variable names, if there is one, in place of the one that it comes with.
    pub reads_nvhpc_cuda_home: bool,
    /// When one of its tools is killed, it says which in its own words, and exits with a status of
    /// its own. Otherwise the signal shows in its exit status.
    pub reports_tool_crashes: bool,
    /// `-x` also sets the language of the inputs before it.
    pub language_option_is_global: bool,
    /// The value of an option such as `-I` may be a list with commas between its items.
    pub takes_comma_lists: bool,
    /// It takes options from some of `FLAG_VARIABLES`, which must be unset once they are in the command.
    pub reads_flag_variables: bool,
    /// It links the device code in HIP objects only if it is given `--hip-link`, or a HIP source too.
    pub needs_hip_link_option: bool,
    /// For an AMD GPU, it takes headers and device libraries from an installation of ROCm.
    pub reads_rocm_path: bool,
    /// Whether its front end knows CUDA's functions and vector types without a declaration.
    pub has_undeclared_built_ins: bool,
    /// The name of the program on every machine, for a driver that is always installed under the same.
    pub fixed_program_name: Option<&'static str>,
}

/// The maker of a compiler.
#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    Nvidia,
    Llvm,
    Gcc,
    Intel,
}

impl Traits {
    /// Those of a driver that behaves like gcc. Each driver states how it differs from these.
    pub(super) const USUAL: Self = Self {
        vendor: None,
        is_known: true,
        emits_llvm_ir: false,
        reads_llvm_ir: false,
        takes_pic_option: true,
        brings_own_toolkit: false,
        borrows_toolkit: false,
        takes_toolkit_from_path: false,
        reads_nvhpc_cuda_home: false,
        reports_tool_crashes: true,
        language_option_is_global: false,
        takes_comma_lists: false,
        reads_flag_variables: false,
        needs_hip_link_option: false,
        reads_rocm_path: false,
        has_undeclared_built_ins: false,
        fixed_program_name: None,
    };
}
