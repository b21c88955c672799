//! Failures inside template instantiation, where the search asks the compiler about the templates.

use crate::project::{Project, assert_contains, assert_lacks, assert_proved};

/// The front end of gcc 12 crashes on a lambda in the exception specification of a generic lambda,
/// but only in an instantiation. Here that lies at the bottom of the standard library's tuple code.
const VISITOR: &str = r"
#include <tuple>

struct Visitor {
  template <class Cell> void operator()(int weight, Cell) const {
    [](auto) noexcept([] { return sizeof(Cell) > 1; }()) {}(weight);
  }
};

void visit() { std::apply(Visitor{}, std::tuple_cat(std::make_tuple(1), std::make_tuple(2.0))); }
";

#[test]
fn a_front_end_crash_is_lifted_out_of_the_library_that_instantiates_it() {
    let project = Project::new();
    project.write("visit.cpp", VISITOR);

    let summary = project.reduce("--stats", "g++ -std=c++20 -c visit.cpp");

    assert_proved(&summary, "reduced");
    let passes = &summary["stats"]["passes"];
    for step in ["remove-idle-code", "re-root"] {
        assert!(passes[step]["accepted"].as_u64() > Some(0), "{step}: {}", passes[step]);
    }
    assert_lacks(&project.source(), &["tuple", "invoke"]);
    project.assert_at_most_tokens(&summary, 60);
}

#[test]
#[ignore = "nightly"]
fn a_crash_on_freed_memory_is_reduced_and_reproduced_with_a_poisoned_heap() {
    let project = Project::of_case("tangled-mp11-columns");

    let summary = project.reduce("", &project.build_command());

    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 90);
    assert_contains(&project.read_bundle("repro.sh"), &["glibc.malloc.perturb"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["seems to read memory that it has freed"]);
    project.verify("classic-12.0").success();
}

#[test]
#[ignore = "nightly"]
fn a_template_that_takes_a_lambda_is_instantiated_with_a_stand_in() {
    let project = Project::of_case("tangled-hana-lambda");

    let summary = project.reduce("", &project.build_command());

    assert_proved(&summary, "reduced");
    assert_lacks(&project.source(), &["template"]);
    project.assert_at_most_tokens(&summary, 40);
}

#[test]
#[ignore = "nightly"]
fn a_generic_lambda_is_called_without_the_library_that_visits_it() {
    let source = "\
#include <variant>
#include <vector>
void relax(std::variant<std::vector<float>, std::vector<double>> &any) {
  std::visit([](auto &mesh) {
    auto halve = [cells = mesh.data()](int i) { cells[i] *= 0.5; };
#pragma omp target teams distribute parallel for firstprivate(halve)
    for (int i = 0; i < 64; ++i) halve(i);
  }, any);
}
";
    let project = Project::new();
    project.write("relax.cpp", source);

    let summary = project.reduce("--stats", "g++ -std=c++20 -fopenmp -foffload=nvptx-none -c relax.cpp");

    assert_proved(&summary, "reduced");
    assert!(summary["stats"]["passes"]["call-lambda"]["accepted"].as_u64() > Some(0));
    project.assert_at_most_tokens(&summary, 40);
}
