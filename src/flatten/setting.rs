//! What flattened code must fit into: the programming model, and what the compiler declares by itself.

use rustc_hash::FxHashMap;
use ustr::{Ustr, UstrSet};

/// How the failing code gets to run where it does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Model {
    /// CUDA or HIP.
    Kernels,
    /// OpenMP or OpenACC.
    Regions,
    #[default]
    Host,
}

/// A statement that a directive sends to the device.
#[derive(Clone)]
pub struct Region {
    /// The name of the function that it stands in.
    pub function: String,
    pub directive: &'static str,
}

#[derive(Clone, Default)]
pub struct Setting {
    pub model: Model,
    /// By the number in their annotation.
    pub regions: Vec<Region>,
    /// Whether the result needs a `main`, because the failure may show only in a link.
    pub has_main: bool,
    /// The functions of the prelude, with the spelled parameter types of each overload.
    pub prototypes: FxHashMap<Ustr, Vec<Vec<String>>>,
    /// The global names of the whole prelude.
    pub reserved: UstrSet,
}
