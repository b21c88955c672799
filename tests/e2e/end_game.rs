//! The last steps of a reduction: the result is tiny, and is code that a person could have written.

use crate::project::{Project, assert_contains, assert_lacks, assert_proved, nvcc};

#[test]
#[ignore = "nightly"]
fn a_static_member_function_is_inlined_into_its_target_region() {
    let project = Project::of_case("clang-omp-static-guard");
    // The failure does not need the device runtime, and linking that is most of the cost of a query.
    let summary = project.reduce("", &format!("{} -nogpulib", project.build_command()));
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 25);
    let source = project.source();
    assert_contains(&source, &["#pragma omp target\n"]);
    assert_lacks(&source, &["struct", "class", "::"]);
    // The back end fails on the atomic load of the static's guard, which flattening may write out.
    assert!(source.contains("static ") || source.contains("__atomic_load_n"), "{source}");
}

#[test]
#[ignore = "nightly"]
fn the_arrays_that_exceed_a_limit_stay_with_their_sizes_and_without_the_work_on_them() {
    let project = Project::of_case("tangled-cub-shared");
    let summary = project.reduce("", &project.build_command());
    assert_proved(&summary, "reduced");
    project.assert_at_most_tokens(&summary, 60);
    assert_contains(&project.source(), &["load[2112]", "sort[2112]", "store[2114]"]);
}

#[test]
#[ignore = "nightly"]
fn overloads_and_a_fold_between_the_user_and_the_kernel_go() {
    let project = Project::new();
    let source = "\
template <class...> struct Modes {};
template <class Body> __global__ void run(Body body) { body(); }
template <class Body> bool submit(long blocks, Body body) {
  run<<<blocks, 128>>>([=] __device__() { body(); });
  return true;
}
template <class Body, class... Mode> void submit(Modes<Mode...>, Body body) { (... || submit(sizeof(Mode), body)); }
template <class Body> void submit(Body body) { submit(Modes<int>{}, body); }
struct alignas(8) Slot { int owner, depth; };
void reset(Slot *slot) {
  submit([=] __device__() { *slot = Slot{-1, 0}; });
}
";
    project.write("reset.cu", source);
    let command =
        format!("{} -std=c++17 -arch=sm_90 -lineinfo --extended-lambda -c reset.cu", nvcc("cuda-12.0"));

    let summary = project.reduce("--stats", &command);

    assert_proved(&summary, "reduced");
    assert_lacks(&project.source(), &["submit", "..."]);
    project.assert_at_most_tokens(&summary, 55);
    // Each precheck must have saved several queries.
    let precheck = &summary["stats"]["passes"]["precheck"];
    let refused_edits = precheck["did_not_compile"].as_f64().unwrap();
    assert!(refused_edits > 3.0 * precheck["queries"].as_f64().unwrap(), "{precheck}");
}

#[test]
#[ignore = "nightly"]
fn of_many_loops_through_one_kernel_template_the_guilty_one_is_left_as_a_kernel() {
    let project = Project::new();
    let library = "\
template <class Body> __global__ void run(Body body) { body(); }
template <class Body> void submit(Body body) {
  run<<<1, 128>>>([=] __device__() { body(); });
}
";
    project.write("library/submit.h", library);
    let mut source = "#include <submit.h>\nstruct alignas(8) Slot { int owner, depth; };\n".to_owned();
    for number in 0..8 {
        // A lambda that is not inlined does not crash ptxas.
        let attribute = if number == 5 { "" } else { "__attribute__((noinline))" };
        source += &format!(
            "void stage{number}(Slot *slot) {{\n  submit([=] __device__() {attribute} {{\n    \
             *slot = Slot{{-1, {number}}};\n  }});\n}}\n"
        );
    }
    project.write("stages.cu", source);
    let options = "-arch=sm_90 -lineinfo --extended-lambda -isystem library";

    let summary = project.reduce("", &format!("{} {options} -c stages.cu", nvcc("cuda-12.0")));

    assert_proved(&summary, "reduced");
    assert_lacks(&project.source(), &["template", "<<<"]);
    project.assert_at_most_tokens(&summary, 35);
    assert_eq!(summary["trigger_place"]["function"], "a lambda in stage5");
}

#[test]
#[ignore = "nightly"]
fn asm_stays_valid_although_the_failure_comes_before_the_assembler() {
    let project = Project::new();
    let source = r#"
__global__ void unpack(int n, int *pair) {
  __shared__ int staged[1];
  if (n) {
    if (blockIdx.x) return;
    pair = staged;
  } else pair = (int *)__cluster_map_shared_rank(0, 0);
  float low;
  asm volatile("{.reg .f16 low, high;\n"
               " mov.b32 {low, high}, %1;\n"
               " cvt.f32.f16 %0, low;}\n" : "=f"(low) : "r"(*pair));
}
"#;
    project.write("unpack.cu", source);

    let summary = project.reduce("", &format!("{} -arch=sm_90 -c unpack.cu", nvcc("cuda-13.2")));

    assert_proved(&summary, "reduced");
    assert_contains(&project.source(), &["asm"]);
    // The bundle's own command stops before ptxas.
    project.write("result.cu", project.source());
    project.shell(&format!("{} -arch=sm_90 -cubin result.cu", nvcc("cuda-12.9")));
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

#[test]
#[ignore = "nightly"]
fn a_return_stays_although_nvcc_12_0_would_not_miss_it() {
    let project = Project::new();
    let cell = "struct Cell { int value; __device__ __noinline__ operator int() { return value + 1; } };";
    project
        .write("a.cu", format!("{cell}\n__global__ void read(Cell *cell, int *out) {{ *out = *cell; }}\n"));
    let command = format!("{} -arch=sm_80 -G -Xptxas -v -cubin a.cu", nvcc("lean-12.0"));
    project.reduce(r"--match 'Function properties for _ZN\w*cviEv'", &command);
    assert_contains(&project.source(), &["operator int", "return"]);
}
