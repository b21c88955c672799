//! The last steps of a reduction: the result is tiny, and is code that a person could have written.

use crate::project::{Project, assert_contains, assert_lacks, assert_proved};

#[test]
#[ignore = "nightly"]
fn a_static_member_function_is_inlined_into_its_target_region() {
    let project = Project::of_case("clang-omp-static-guard");
    // The failure does not need the device runtime, and linking that is most of the cost of a query.
    let summary = project.reduce("", &format!("{} -nogpulib", project.build_command()));
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 25);
    assert_contains(&project.source(), &["#pragma omp target\n", "static "]);
}

#[test]
fn a_combined_directive_loses_its_loop_and_main_stays_valid() {
    let project = Project::of_case("gcc-offload-complex-reduction");
    let summary = project.reduce("", &project.build_command());
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 25);
    // The reduction reads `t`, so it must keep a value.
    assert_contains(&project.source(), &["int main()", "reduction(+: t)", " t = 0;"]);
    assert_lacks(&project.source(), &["for", "distribute"]);
}
