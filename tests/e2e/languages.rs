//! Inputs in Fortran, PTX and LLVM IR.

use crate::project::{Project, assert_contains, files_under, ptxas};

/// gfortran 12 has an internal error when one array is in two `map` clauses.
const GFORTRAN: &str = "gfortran -fopenmp -foffload=nvptx-none";

const PTX_HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";
const PTX_BARRIER: &str =
    "  { .reg .pred p; mbarrier.test_wait.acquire.cluster.shared::cta.b64 p, [%r1], %rd1; }\n";

/// ptxas 12.0 crashes on this, only because of its version.
const NEWER_PTX: &str = ".version 8.4\n.target sm_90\n.entry k() { ret; }\n";

// `reports.rs` reduces a single file of Fortran in free form.

#[test]
#[ignore = "nightly"]
fn fortran_brings_its_modules_in_order_and_writes_none() {
    let project = Project::new();
    project.write("lib/kinds.f90", "module kinds\n  integer, parameter :: wp = kind(1d0)\nend module\n");
    project.write("lib/grid.F90", grid_module());
    let body = "\
!$omp target map(alloc: cells) &
!$omp& map(to: cells) map(from: n)
cells(1) = n
!$omp end target
";
    project.write("app/body.inc", body);
    let step = "\
subroutine step(n)
  use grid, only: cells, pad3
  implicit none
  integer, intent(inout) :: n
  call pad3(cells)
  include 'body.inc'
end subroutine
";
    project.write("app/step.f90", step);
    project.write("Makefile", "");
    project.shell("mkdir mod && gfortran -DCELLS=8 -Jmod -fsyntax-only lib/kinds.f90 lib/grid.F90");
    let before = files_under(&project.path(""));
    let command = format!("{GFORTRAN} -DCELLS=8 -Jmod -c app/step.f90");

    project.reduce("--no-reduce", &command);
    assert!(project.source().starts_with("module kinds"), "{}", project.source());

    project.assert_at_most_tokens(&project.reduce("", &command), 50);
    assert_eq!(files_under(&project.path("")), before);
    project.delete();
    assert_eq!(project.repro_without_cuda(), 0);
}

/// A module that needs the preprocessor, with sixty subroutines that have no part in the failure.
fn grid_module() -> String {
    let mut module = "\
module grid
  use kinds
  implicit none
#ifdef CELLS
  real(wp) :: cells(CELLS)
#endif
contains
"
    .to_owned();
    for number in 0..60 {
        module += &format!(
            "  subroutine pad{number}(x)
    real(wp) :: x(:)
    if (x(1) > 0) then
      x = x * {number} + &
        1
    end if
  end subroutine
"
        );
    }
    module + "end module\n"
}

#[test]
fn fortran_in_fixed_form_stays_fixed() {
    let source = "\
C     An old routine.
      SUBROUTINE BUMP(A, N)
      REAL A(8)
      DO 10 I = 1,
     &  N
   10 A(I) = 0
C$OMP TARGET MAP(ALLOC: A)
C$OMP& MAP(TO: A)
      A(1) = A(2)
C$OMP END TARGET
      END
";
    let project = Project::new();
    project.write("old.f", source);
    project.assert_at_most_tokens(&project.reduce("", &format!("{GFORTRAN} -c old.f")), 40);
    assert_contains(&project.read_bundle("src/old.f"), &["\n      end"]);
}

#[test]
fn a_thousand_lines_of_ptx() {
    reduce_ptx(&long_ptx(10, 200), 1_000);
}

#[test]
#[ignore = "nightly"]
fn fifty_thousand_lines_of_ptx() {
    reduce_ptx(&long_ptx(200, 2_500), 50_000);
}

fn reduce_ptx(text: &str, least_lines: usize) {
    assert!(text.lines().count() > least_lines);
    let project = Project::new();
    project.write("k.ptx", text);
    let summary = project.reduce("k.ptx", &format!("{} -arch=sm_90 k.ptx", ptxas("cuda-12.0")));
    project.assert_at_most_tokens(&summary, 70);
    assert!(project.source().lines().count() <= 25, "{}", project.source());
    project.assert_fails_and_is_fixed("cuda-12.0", "cuda-12.4");
    assert!(!project.path("elf.o").exists());

    // The script does not take another crash of the same ptxas for the bug.
    project.write("../bundle/src/k.ptx", NEWER_PTX);
    assert_eq!(project.repro("cuda-12.0"), 2);
}

/// Many kernels, one of which has the barrier bug with `padding` loads before it and after it.
fn long_ptx(kernels: usize, padding: usize) -> String {
    let mut text = PTX_HEADER.to_owned();
    for number in 0..kernels {
        let is_guilty = number == kernels * 2 / 3;
        let code = if is_guilty { loads(padding) + PTX_BARRIER + &loads(padding) } else { loads(100) };
        text += &format!(
            ".visible .entry k{number}(.param .u64 out)
{{
  .reg .b32 %r<3>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [out];
  mov.u32 %r1, %tid.x;
{code}  st.global.u32 [%rd1], %r1;
  ret;
}}
"
        );
    }
    text
}

fn loads(count: usize) -> String {
    let mut code = String::new();
    for index in 0..count {
        code +=
            &format!("  ld.global.u32 %r2, [%rd1+{}];\n  mad.lo.s32 %r1, %r1, {index}, %r2;\n", 4 * index);
    }
    code
}

#[test]
fn ptx_that_is_too_new_is_a_fault_of_the_set_up() {
    let project = Project::new();
    project.write("k.ptx", NEWER_PTX);
    project.run(&format!("reduce -- {} -arch=sm_90 k.ptx", ptxas("cuda-12.0"))).code(2);
}

#[test]
#[ignore = "nightly"]
fn llvm_ir_with_llvm_reduce() {
    reduce_llvm_ir("llc-15");
}

#[test]
fn llvm_ir_without_llvm_reduce() {
    // A copy of llc has no llvm-reduce beside it.
    reduce_llvm_ir("./llc");
}

fn reduce_llvm_ir(llc: &str) {
    let project = Project::of_case("clang-cuda-stackrestore");
    let padding =
        "__device__ int pad(int *p, int n) { int s = 0; while (n--) s += p[n] > 3 ? p[n] : -n; return s; }\n";
    project.write("scratch.cu", project.read("scratch.cu") + padding);
    project.shell(&project.build_command().replace("-S", "-g -S -emit-llvm").replace("scratch.s", "k.ll"));
    project.shell(r#"cp "$(command -v llc-15)" llc"#);

    let summary = project.reduce("", &format!("{llc} -mcpu=sm_70 k.ll"));
    assert_eq!(summary["signature"], "llvm-ice");
    assert_eq!(summary["proved"], true);
    assert!(project.source().lines().count() <= 15, "{}", project.source());
    assert_contains(&project.source(), &["stackrestore"]);
    project.assert_names_no_path();
}
