//! A trigger that runs through library templates, which clang removes in one step.

use crate::project::{
    Project, assert_contains, assert_lacks, assert_proved, assert_says, fixture, json, nvcc,
};

#[test]
#[ignore = "nightly"]
fn a_division_inside_chrono_becomes_a_plain_one() {
    let project = Project::of_case("tangled-chrono-ticks");
    let summary = project.reduce("", &project.build_command());
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 50);
    let source = project.source();
    assert_contains(&source, &["void count_steps(", "#pragma omp target", "__int128"]);
    assert_lacks(&source, &["template", "struct", "goto"]);
    assert_contains(&project.read_bundle("REPORT.md"), &["ticks.cpp: "]);
}

#[test]
fn without_clang_one_note_says_what_it_would_gain() {
    let project = Project::new();
    // A unit is flattened only if it has a template and is large enough.
    let padding = "*out += 1;\n".repeat(220);
    project.write(
        "tile.cu",
        format!(
            "template <class T> __device__ void pad(T *out) {{\n{padding}}}\n\
             __global__ void fill(int *out) {{\npad(out);\n__shared__ int tile[90000];\n\
             tile[*out] = 1;\n*out = tile[out[1]];\n}}\n"
        ),
    );
    project.shell("mkdir bin && ln -s /usr/bin/* bin && rm -f bin/clang*");
    let line = format!(
        "reduce -j 1 --no-workarounds -o ../bundle -- {} -arch=sm_80 -cubin tile.cu",
        nvcc("lean-12.4")
    );
    let mut command = project.command(&line);
    command.env("PATH", project.path("bin"));
    assert_says(&project.finish(&mut command).success(), &["with clang++ 15 or later on PATH"]);
}

#[test]
fn a_shared_object_with_a_destructor_is_flattened() {
    let project = Project::new();
    let padding = "*out += 1;\n".repeat(220);
    project.write(
        "tile.cu",
        format!(
            "template <class T> struct Tile {{ T cells[90000]; __device__ ~Tile() {{}} }};\n\
             __global__ void fill(int *out) {{\n{padding}__shared__ Tile<int> tile;\n\
             tile.cells[*out] = 1;\n*out = tile.cells[out[1]];\n}}\n"
        ),
    );
    let line = format!(
        "reduce -j 1 --no-workarounds -o ../bundle -- {} -arch=sm_80 -cubin tile.cu",
        nvcc("lean-12.4")
    );
    let mut command = project.command(&line);
    command.env("OFFREPRO_LOG", "debug");
    assert_says(&project.finish(&mut command).success(), &["of flattening keeps the failure"]);
}

/// The trigger is in a library, so no cut leaves the kernel's other code behind before it is flattened.
#[test]
#[ignore = "nightly"]
fn kernels_that_use_much_of_cuda_are_flattened() {
    let library = fixture("tests/cases/tangled-device-features/library");
    for file in ["intrinsics.cu", "cooperation.cu", "objects.cu"] {
        let project = Project::of_case("tangled-device-features");
        let build = format!("{} -std=c++17 -arch=sm_90 -I{} -c {file}", nvcc("cuda-12.2"), library.display());
        let mut command =
            project.command(&format!("reduce -j 2 --json --no-workarounds -o ../bundle -- {build}"));
        let assert = project.finish(command.env("OFFREPRO_LOG", "debug")).success();
        assert_says(&assert, &["the rung Optimised of flattening keeps the failure"]);
        project.assert_at_most_tokens(&json(&assert), 30);
    }
}

/// `<cmath>` has functions that clang accepts only in a system header, and `<complex>` has some that the host's
/// front end refuses in text that was preprocessed for the device.
#[test]
#[ignore = "nightly"]
fn a_region_of_openmp_that_uses_eigen_is_sliced_and_flattened() {
    let project = Project::of_case("tangled-eigen-division");
    let summary = project.reduce("-j 2", &project.build_command());
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 40);
}
