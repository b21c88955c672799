//! Fortran, PTX and LLVM IR.

use std::process::Command;

use crate::project::{Project, files_under, toolkit};

const ICE: &str = "gfortran -fopenmp -foffload=nvptx-none";

#[test]
fn fortran_in_free_form() {
    let project = Project::of_case("gfortran-ice-duplicate-map");
    let summary = project.reduce("", &project.build_command());
    assert_eq!(summary["signature"], "gfortran-ice");
    assert!(summary["tokens"].as_u64().unwrap() <= 40, "{}", project.source());
    project.verify("cuda-12.0").success();
}

#[test]
fn fortran_brings_its_modules_in_order_and_writes_none() {
    let project = Project::new();
    project.write("lib/kinds.f90", "module kinds\n  integer, parameter :: wp = kind(1d0)\nend module\n");
    let fillers: String = (0..60)
        .map(|n| format!("  subroutine pad{n}(x)\n    real(wp) :: x(:)\n    if (x(1) > 0) then\n      x = x * {n} + &\n        1\n    end if\n  end subroutine\n"))
        .collect();
    project.write(
        "lib/grid.F90",
        format!("module grid\n  use kinds\n  implicit none\n#ifdef CELLS\n  real(wp) :: cells(CELLS)\n#endif\ncontains\n{fillers}end module\n"),
    );
    project.write("app/body.inc", "!$omp target map(alloc: cells) &\n!$omp& map(to: cells) map(from: n)\ncells(1) = n\n!$omp end target\n");
    project.write("app/step.f90", "subroutine step(n)\n  use grid, only: cells, pad3\n  implicit none\n  integer, intent(inout) :: n\n  call pad3(cells)\n  include 'body.inc'\nend subroutine\n");
    project.write("Makefile", "");
    project.shell("mkdir mod && gfortran -DCELLS=8 -Jmod -fsyntax-only lib/kinds.f90 lib/grid.F90");
    let before = files_under(&project.path(""));
    let command = format!("{ICE} -DCELLS=8 -Jmod -c app/step.f90");
    project.reduce("--no-reduce", &command);
    assert!(project.source().starts_with("module kinds"), "{}", project.source());
    let summary = project.reduce("", &command);
    assert!(summary["tokens"].as_u64().unwrap() <= 50, "{}", project.source());
    assert_eq!(files_under(&project.path("")), before);
    std::fs::remove_dir_all(project.path("")).unwrap();
    assert_eq!(project.repro("cuda-12.0"), 0);
}

#[test]
fn fortran_in_fixed_form_stays_fixed() {
    let project = Project::new();
    project.write(
        "old.f",
        "C     An old routine.\n      SUBROUTINE BUMP(A, N)\n      REAL A(8)\n      DO 10 I = 1,\n     &  N\n   10 A(I) = 0\n\
         C$OMP TARGET MAP(ALLOC: A)\nC$OMP& MAP(TO: A)\n      A(1) = A(2)\nC$OMP END TARGET\n      END\n",
    );
    let summary = project.reduce("", &format!("{ICE} -c old.f"));
    assert!(summary["tokens"].as_u64().unwrap() <= 40, "{}", project.source());
    assert!(project.read_bundle("src/old.f").contains("\n      end"));
}

/// One kernel with the trigger among many, with a long body of its own.
fn long_ptx(trigger: &str) -> String {
    let body = |length: usize| -> String {
        (0..length)
            .map(|n| format!("  ld.global.u32 %r2, [%rd1+{}];\n  mad.lo.s32 %r1, %r1, {n}, %r2;\n", 4 * n))
            .collect()
    };
    let kernel = |name: String, code: String| {
        format!(
            ".visible .entry {name}(.param .u64 out)\n{{\n  .reg .b32 %r<3>;\n  .reg .b64 %rd<2>;\n  ld.param.u64 %rd1, [out];\n  mov.u32 %r1, %tid.x;\n\
             {code}  st.global.u32 [%rd1], %r1;\n  ret;\n}}\n"
        )
    };
    let kernels = (0..200).map(|n| {
        kernel(
            format!("k{n}"),
            if n == 137 { [body(2000), trigger.to_owned(), body(3000)].concat() } else { body(100) },
        )
    });
    ".version 8.0\n.target sm_90\n.address_size 64\n".to_owned() + &kernels.collect::<String>()
}

#[test]
fn fifty_thousand_lines_of_ptx() {
    let project = Project::new();
    let text =
        long_ptx("  { .reg .pred p; mbarrier.test_wait.acquire.cluster.shared::cta.b64 p, [%r1], %rd1; }\n");
    assert!(text.lines().count() > 50_000);
    project.write("k.ptx", text);
    let summary = project
        .reduce("k.ptx", &format!("{} -arch=sm_90 k.ptx", toolkit("cuda-12.0").join("bin/ptxas").display()));
    assert!(
        summary["tokens"].as_u64().unwrap() <= 70 && project.source().lines().count() <= 25,
        "{}",
        project.source()
    );
    assert_eq!((project.repro("cuda-12.0"), project.repro("cuda-12.4")), (0, 1));
    assert!(!project.path("elf.o").exists());
    // This ptxas crashes on newer PTX too, which is not the bug.
    std::fs::write(project.bundle().join("src/k.ptx"), ".version 8.4\n.target sm_90\n.entry k() { ret; }\n")
        .unwrap();
    assert_eq!(project.repro("cuda-12.0"), 2);
}

#[test]
fn ptx_that_is_too_new_is_a_fault_of_the_set_up() {
    let project = Project::new();
    project.write("k.ptx", ".version 8.4\n.target sm_90\n.entry k() { ret; }\n");
    project
        .run(&format!("reduce -- {} -arch=sm_90 k.ptx", toolkit("cuda-12.0").join("bin/ptxas").display()))
        .code(2);
}

#[test]
fn llvm_ir_with_and_without_llvm_reduce() {
    let project = Project::of_case("clang-cuda-stackrestore");
    let padding =
        "__device__ int pad(int *p, int n) { int s = 0; while (n--) s += p[n] > 3 ? p[n] : -n; return s; }\n";
    project.write("scratch.cu", std::fs::read_to_string(project.path("scratch.cu")).unwrap() + padding);
    project.shell(&project.build_command().replace("-S", "-g -S -emit-llvm").replace("scratch.s", "k.ll"));
    // A copy of llc has no llvm-reduce beside it.
    let real = Command::new("sh").args(["-c", "command -v llc-15"]).output().unwrap().stdout;
    std::fs::copy(String::from_utf8(real).unwrap().trim(), project.path("llc")).unwrap();
    for llc in ["llc-15", "./llc"] {
        let summary = project.reduce("", &format!("{llc} -mcpu=sm_70 k.ll"));
        assert_eq!((&summary["signature"], &summary["proved"]), (&"llvm-ice".into(), &true.into()));
        assert!(
            project.source().lines().count() <= 15 && project.source().contains("stackrestore"),
            "{}",
            project.source()
        );
        project.assert_names_no_path();
    }
}
