//! Shows for small pieces of IR what they are printed as.

use ustr::UstrSet;

use super::{ClangInput, Lowered, Reading, Rung};
use crate::lang::{Language, Origins, Spelling, Token, Unit, Zone, print, tokens};

/// Marks `@k` as a kernel, as clang does for an annotation.
const KERNEL: &str = r#"
@word = private constant [7 x i8] c"kernel\00"
@llvm.global.annotations = appending global [1 x { ptr, ptr, ptr, i32, ptr }] [{ ptr, ptr, ptr, i32, ptr } { ptr @k, ptr @word, ptr @word, i32 1, ptr null }]
"#;

/// `prelude` and `source` stand for the unit that the IR was made of.
fn flattened(prelude: &str, source: &str, ir: &str) -> String {
    let prelude = tokens(prelude).into_iter().map(|token| Token { zone: Zone::Prelude, ..token });
    let unit = Unit::new(prelude.chain(tokens(source)).collect(), Language::Cpp);
    let input = ClangInput::new(&unit, Reading::PlainCpp, &UstrSet::default());
    let lowered = Lowered::new(ir, input, Rung::Optimised).unwrap();
    print(&lowered.flattened(&lowered.effects(), &Origins::default()).unwrap().tokens, Spelling::Written).text
}

#[track_caller]
fn assert_same_words(printed: &str, expected: &str) {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(printed), words(expected));
}

#[track_caller]
fn check(ir: &str, expected: &str) {
    assert_same_words(&flattened("", "", ir), expected);
}

#[track_caller]
fn check_kernel(prelude: &str, ir: &str, expected: &str) {
    let printed = flattened(prelude, "__global__ void k();", &[KERNEL, ir].concat());
    assert_same_words(&printed, expected);
}

#[test]
fn a_counted_loop_is_a_for_loop() {
    check(
        "define void @f(ptr %p, i32 %n) {
         entry:
           br label %head
         head:
           %i.0 = phi i32 [ 0, %entry ], [ %inc, %body ]
           %cmp = icmp slt i32 %i.0, %n
           br i1 %cmp, label %body, label %end
         body:
           %wide = sext i32 %i.0 to i64
           %at = getelementptr inbounds float, ptr %p, i64 %wide
           %old = load float, ptr %at, align 4
           %mul = fmul float %old, 2.500000e+00
           store float %mul, ptr %at, align 4
           %inc = add nsw i32 %i.0, 1
           br label %head
         end:
           ret void
         }",
        "void f(float *p, int n) { for (int i = 0; i < n; ++i) { float *at = p + i; *at *= 2.5f; } }",
    );
}

#[test]
fn both_spellings_of_an_address_give_the_same_subscript() {
    let by_member = "%at = getelementptr inbounds { i32, [3 x i32] }, ptr %p, i64 %i, i32 1, i64 2";
    let by_bytes = "%row = shl i64 %i, 4
                    %start = getelementptr inbounds nuw i8, ptr %p, i64 %row
                    %at = getelementptr i8, ptr %start, i64 12";
    for address in [by_member, by_bytes] {
        let ir = format!("define void @f(ptr %p, i64 %i) {{\n{address}\nstore i32 7, ptr %at\nret void\n}}");
        check(&ir, "void f(int *p, long i) { p[i * 4 + 3] = 7; }");
    }
}

#[test]
fn a_load_is_not_moved_past_a_store() {
    check(
        "define void @f(ptr %a, ptr %b) {
           %x = load i32, ptr %a
           %y = load volatile i32, ptr %b
           store i32 %y, ptr %a
           store i32 %x, ptr %b
           ret void
         }",
        "void f(int *a, int *b) { int x = *a; *a = *(int volatile *)b; *b = x; }",
    );
}

#[test]
fn phis_that_swap_take_a_temporary() {
    check(
        "define i32 @f(i32 %n) {
         entry:
           br label %head
         head:
           %a = phi i32 [ 1, %entry ], [ %b, %head ]
           %b = phi i32 [ undef, %entry ], [ %a, %head ]
           %more = icmp ult i32 %a, %n
           br i1 %more, label %head, label %end
         end:
           ret i32 %b
         }",
        "int f(int n) { int b = 0; int a = 1; for (;;) { if ((unsigned)a >= n) return b;
           int next = a; a = b; b = next; } }",
    );
}

#[test]
fn a_jump_out_of_two_loops_sets_a_flag() {
    check(
        "declare i1 @g(i32)
         define void @f() {
         entry:
           br label %outer
         outer:
           %x = call i1 @g(i32 1)
           br i1 %x, label %inner, label %end
         inner:
           %y = call i1 @g(i32 2)
           br i1 %y, label %end, label %rest
         rest:
           %z = call i1 @g(i32 3)
           br i1 %z, label %inner, label %outer
         end:
           call i1 @g(i32 4)
           ret void
         }",
        "extern \"C\" bool g(int); void f() { bool skip = false;
         for (;;) { bool x = g(1); if (!x) break;
           for (;;) { bool y = g(2); if (y) { skip = true; } else { bool z = g(3); if (!z) break; } if (skip) break; }
           if (skip) break; }
         g(4); }",
    );
}

#[test]
fn a_switch_keeps_its_cases() {
    check(
        "define i8 @f(i8 %c) {
         entry:
           switch i8 %c, label %end [
             i8 -1, label %odd
             i8 3, label %odd
           ], !dbg !7
         odd:
           %half = lshr i8 %c, 1
           br label %end
         end:
           %r = phi i8 [ 0, %entry ], [ %half, %odd ]
           ret i8 %r
         }",
        "char f(char c) { switch ((int)c) { case -1: case 3: { return (unsigned char)c >> 1; } default: { return 0; } } }",
    );
}

#[test]
fn a_struct_in_registers_is_its_members() {
    check(
        "%pair = type { i128, half }
         declare %pair @_Z4makev()
         define void @f(ptr %out) personality ptr @unknown {
         entry:
           %both = invoke %pair @_Z4makev()
                   to label %next unwind label %handler
         next:
           %wide = extractvalue %pair %both, 0
           %q = sdiv i128 %wide, 18446744073709551617
           store i128 %q, ptr %out
           ret void
         handler:
           %caught = landingpad { ptr, i32 } cleanup
           resume { ptr, i32 } %caught
         }",
        "struct Result { __int128 part1; _Float16 part2; }; Result make();
         void f(__int128 *out) { Result result = make(); *out = result.part1 / ((__int128)1ul << 64 | 1ul); }",
    );
}

#[test]
fn vectors_stay_vectors() {
    check(
        "define <2 x float> @f(<2 x float> %v) {
           %turned = shufflevector <2 x float> %v, <2 x float> poison, <2 x i32> <i32 1, i32 0>
           %r = fadd <2 x float> %turned, splat (float 1.000000e+00)
           ret <2 x float> %r
         }",
        "typedef float float_x2 __attribute__((vector_size(8)));
         float_x2 f(float_x2 v) { return float_x2{v[1], v[0]} + float_x2{1.0f, 1.0f}; }",
    );
}

#[test]
fn intrinsics_and_atomics_become_expressions_and_built_in_functions() {
    check(
        "define void @f(ptr %p, i32 %a) {
           %buffer = alloca [3 x i32], align 4
           call void @llvm.lifetime.start.p0(i64 12, ptr %buffer)
           call void @llvm.memset.p0.i64(ptr align 4 %buffer, i8 0, i64 12, i1 false)
           %first = load i32, ptr %buffer
           %least = call i32 @llvm.smin.i32(i32 %a, i32 %first)
           %old = atomicrmw add ptr %p, i32 %least acq_rel, align 4
           ret void
         }",
        "void f(int *p, int a) { int buffer[3]; __builtin_memset(buffer, 0, 12); int first = *buffer;
           __atomic_fetch_add(p, a < first ? a : first, 4); }",
    );
}

#[test]
fn assembly_keeps_its_constraints() {
    check_kernel(
        "",
        r#"define void @k(ptr %p, float %x) {
             %r = call { i32, float } asm sideeffect "op $0, %laneid, $1, $2; $$", "=r,=f,l,1,~{memory}"(i64 0, float %x)
             %y = extractvalue { i32, float } %r, 1
             store float %y, ptr %p
             ret void
           }"#,
        r#"__global__ void k(float *p, float x) { float r2 = x; int r;
             asm volatile("op %0, %%laneid, %1, %2; $" : "=r"(r), "+f"(r2) : "l"(0L) : "memory"); *p = r2; }"#,
    );
}

#[test]
fn the_further_arguments_of_printf_are_not_cast() {
    check_kernel(
        r#"extern "C" int printf(const char *, ...);"#,
        r#"@format = private constant [3 x i8] c"%d\00"
           declare i32 @printf(ptr, ...)
           define void @k(i32 %n) {
             %count = call i32 (ptr, ...) @printf(ptr @format, i32 %n)
             ret void
           }"#,
        r#"__global__ void k(int n) { printf("%d", n); }"#,
    );
}

#[test]
fn allocations_and_tests_for_nan_use_what_every_compiler_has() {
    check(
        "declare ptr @_Znwm(i64)
         declare void @_ZdlPvm(ptr, i64)
         define i1 @f(float %x) {
           %p = call ptr @_Znwm(i64 4)
           call void @_ZdlPvm(ptr %p, i64 4)
           %is = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
           ret i1 %is
         }",
        "bool f(float x) { operator delete((char *)operator new(4)); return __builtin_isnan(x); }",
    );
}

#[test]
fn memories_keep_their_names_and_sizes() {
    check_kernel(
        "",
        r#"%storage = type { [100 x i8], [28 x i8] }
           @_ZZ1kvE4tile = internal global %storage zeroinitializer, section "shared.7", align 8
           @table = addrspace(4) externally_initialized global [2 x double] [double 5.000000e-01, double 2.0], align 8
           @threadIdx = external global { i32, i32, i32 }
           define void @k() {
             %y = load i32, ptr getelementptr inbounds nuw (i8, ptr @threadIdx, i64 4)
             %w = load double, ptr getelementptr ([2 x double], ptr addrspacecast (ptr addrspace(4) @table to ptr), i64 0, i64 1)
             %at = getelementptr double, ptr @_ZZ1kvE4tile, i32 %y
             store double %w, ptr %at
             ret void
           }"#,
        "__constant__ double table[2] = {0.5, 2};
         __global__ void k() { __shared__ double tile[16]; tile[threadIdx.y] = table[1]; }",
    );
}

#[test]
fn a_struct_that_a_kernel_only_reads_becomes_parameters() {
    check_kernel(
        "int atomicAdd(int *a, int b) { return 0; } unsigned atomicAdd(unsigned *a, unsigned b) { return 0; }",
        "declare i32 @_Z9atomicAddPjj(ptr, i32)
         define void @k(ptr nocapture byval({ ptr, i64, i32 }) align 8 %view) {
           %data = load ptr, ptr %view
           %at = getelementptr i8, ptr %view, i64 16
           %step = load i32, ptr %at
           %old = call i32 @_Z9atomicAddPjj(ptr %data, i32 %step)
           ret void
         }",
        "__global__ void k(char *view, int view2) { atomicAdd((unsigned int*)view, (unsigned int)view2); }",
    );
}

#[test]
fn a_region_is_left_only_at_its_end() {
    let ir = r#"
        @word = private constant [7 x i8] c"region\00"
        @number = private constant { i32 } zeroinitializer
        @llvm.global.annotations = appending global [1 x { ptr, ptr, ptr, i32, ptr }] [{ ptr, ptr, ptr, i32, ptr } { ptr @r, ptr @word, ptr @word, i32 1, ptr @number }]
        define internal void @r(ptr %out) {
        entry:
          %captured = load ptr, ptr %out
          %p = load ptr, ptr %captured
          %old = load i64, ptr %p
          %is_zero = icmp eq i64 %old, 0
          br i1 %is_zero, label %end, label %set
        set:
          store i64 0, ptr %p
          br label %end
        end:
          ret void
        }"#;
    let printed = flattened("", "void fill() {\n#pragma omp target teams\n{}\n}", ir);
    assert_same_words(&printed, "void fill(long *out) { #pragma omp target { if (*out != 0) *out = 0; } }");
}

#[test]
fn names_and_lines_come_from_the_users_source() {
    let source = "\nvoid f(int *p) {\nint twice = library(*p);\n}";
    let unit = Unit::new(tokens(source), Language::Cpp);
    let mut origins = Origins::default();
    origins.record_file("own.cpp".into(), source, &unit.tokens);
    let input = ClangInput::new(&unit, Reading::PlainCpp, &UstrSet::default());
    let own_line = input.text().lines().position(|line| line.contains("twice")).unwrap();
    let ir = format!(
        "define void @f(ptr %p, i32 %x) {{
           %mul.i = shl i32 %x, 1, !dbg !1
             #dbg_value(i32 %mul.i, !3, !DIExpression(), !2)
           store i32 %mul.i, ptr %p
           store i32 %mul.i, ptr %p
           ret void
         }}
         !1 = !DILocation(line: 1, scope: !9, inlinedAt: !2)
         !2 = !DILocation(line: {own_line}, scope: !9)
         !3 = !DILocalVariable(name: \"twice\", scope: !9, line: {own_line})"
    );
    let lowered = Lowered::new(&ir, input, Rung::Optimised).unwrap();
    let flattened = lowered.flattened(&lowered.effects(), &origins).unwrap();
    assert!(print(&flattened.tokens, Spelling::Written).text.contains("int twice = x << 1;"));
    assert_eq!(flattened.origins.described(&flattened.tokens), ["own.cpp: 3"]);
}

#[test]
fn an_entry_point_that_cannot_be_printed_is_left_out() {
    check(
        "define void @bad(ptr %list) {\n %x = va_arg ptr %list, i32\n ret void\n}\ndefine void @good() {\n ret void\n}",
        "void good() { }",
    );
}

#[test]
fn an_effect_goes_with_the_loop_and_the_values_that_only_it_needs() {
    let ir = "define void @f(ptr %p, i32 %n) {
              entry:
                br label %head
              head:
                %i = phi i32 [ 0, %entry ], [ %next, %head ]
                store i32 %i, ptr %p
                %next = add i32 %i, 1
                %more = icmp slt i32 %next, %n
                br i1 %more, label %head, label %end
              end:
                store i32 %n, ptr %p
                ret void
              }";
    let input =
        ClangInput::new(&Unit::new(Vec::new(), Language::Cpp), Reading::PlainCpp, &UstrSet::default());
    let lowered = Lowered::new(ir, input, Rung::Optimised).unwrap();
    assert_eq!(lowered.effects(), [0, 1]);
    let last_only = lowered.flattened(&[1], &Origins::default()).unwrap();
    assert_same_words(&print(&last_only.tokens, Spelling::Written).text, "void f(int *p, int n) { *p = n; }");
}
