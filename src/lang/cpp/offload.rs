//! The ways in which C++ says what runs on the device.

use super::pragmas;
use crate::lang::{Kind, Span, Syntax};

/// The members of SYCL's queues and handlers that run their argument as a kernel.
const SYCL_LAUNCHES: [&str; 3] = ["parallel_for", "parallel_for_work_group", "single_task"];

/// The programming model of a unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OffloadModel {
    /// CUDA or HIP, in which a keyword marks each kernel and each device function. Host code counts as this too.
    Kernels,
    /// OpenMP or OpenACC, with the plainest directive that sends a statement to the device.
    Regions(&'static str),
    /// SYCL, in which a kernel is a function object that is passed to the runtime.
    Sycl,
}

impl OffloadModel {
    pub fn of(syntax: &Syntax) -> Self {
        let includes_sycl =
            |at| syntax.kind(at) == Some(Kind::Directive) && syntax.at(at).ends_with("/sycl.hpp>");
        if (0..syntax.len()).any(includes_sycl) {
            return Self::Sycl;
        }
        pragmas::launch_in(syntax, 0..syntax.len()).map_or(Self::Kernels, Self::Regions)
    }

    /// Whether device code stands inside host functions. Then no keyword marks the functions that it calls.
    pub fn has_regions(self) -> bool {
        self != Self::Kernels
    }

    /// Whether the span holds such a region of device code.
    pub fn has_region_in(self, syntax: &Syntax, mut span: Span) -> bool {
        match self {
            Self::Kernels => false,
            Self::Regions(_) => pragmas::launch_in(syntax, span).is_some(),
            // Libraries such as Kokkos have a free function `parallel_for` too, which only leads to the launch.
            Self::Sycl => span.any(|at| {
                SYCL_LAUNCHES.contains(&syntax.at(at)) && matches!(syntax.before(at), "." | "->" | "template")
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::tokens;

    fn model_and_region(source: &str) -> (OffloadModel, bool) {
        let syntax = Syntax::new(tokens(source));
        let model = OffloadModel::of(&syntax);
        (model, model.has_region_in(&syntax, 0..syntax.len()))
    }

    #[test]
    fn a_launch_counts_only_in_its_own_model() {
        let sycl = "#include <sycl/sycl.hpp>\n";
        assert_eq!(model_and_region(&format!("{sycl}q.single_task(f);")), (OffloadModel::Sycl, true));
        assert_eq!(model_and_region(&format!("{sycl}Kokkos::parallel_for(f);")), (OffloadModel::Sycl, false));
        assert_eq!(model_and_region("q.single_task(f);"), (OffloadModel::Kernels, false));
        assert_eq!(
            model_and_region("#pragma acc kernels\n;"),
            (OffloadModel::Regions("#pragma acc serial"), true)
        );
    }
}
