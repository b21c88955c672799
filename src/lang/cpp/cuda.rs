//! CUDA's own words, which the preprocessor turns into attributes.

/// A macro of CUDA's, and what the preprocessor makes of it.
pub struct Expansion {
    pub word: &'static str,
    /// For a word that takes arguments, this stops before their opening parenthesis, and `))` must
    /// follow the closing one.
    pub expanded: &'static str,
    pub takes_arguments: bool,
}

const fn plain(word: &'static str, expanded: &'static str) -> Expansion {
    Expansion { word, expanded, takes_arguments: false }
}

const fn with_arguments(word: &'static str, expanded: &'static str) -> Expansion {
    Expansion { word, expanded, takes_arguments: true }
}

pub const EXPANSIONS: &[Expansion] = &[
    plain("__global__", "__attribute__((global))"),
    plain("__device__", "__attribute__((device))"),
    plain("__host__", "__attribute__((host))"),
    plain("__shared__", "__attribute__((shared))"),
    plain("__constant__", "__attribute__((constant))"),
    plain("__managed__", "__attribute__((managed))"),
    plain("__grid_constant__", "__attribute__((grid_constant))"),
    plain("__forceinline__", "__inline__ __attribute__((always_inline))"),
    with_arguments("__launch_bounds__", "__attribute__((launch_bounds"),
    with_arguments("__cluster_dims__", "__attribute__((cluster_dims"),
    with_arguments("__maxnreg__", "__attribute__((maxnreg"),
    with_arguments("__align__", "__attribute__((aligned"),
];

/// The functions that a front end calls for a kernel launch, although the source does not name them.
pub const LAUNCH_NEEDS: [&str; 9] = [
    "__hipPushCallConfiguration",
    "hipConfigureCall",
    "hipLaunchKernel",
    "__cudaPushCallConfiguration",
    "cudaConfigureCall",
    "cudaGetParameterBufferV2",
    "cudaLaunchDeviceV2",
    "__cudaCDP2GetParameterBufferV2",
    "__cudaCDP2LaunchDeviceV2",
];

/// What the preprocessor makes of a word, if it is one of CUDA's.
pub fn expansion(word: &str) -> Option<&'static Expansion> {
    // The lexer asks about every word, and this spares most of them the search.
    if !word.starts_with("__") {
        return None;
    }
    EXPANSIONS.iter().find(|expansion| expansion.word == word)
}
