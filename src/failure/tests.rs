//! Tests the catalogue against messages as drivers print them.

use super::*;
use crate::process::{Ending, Process, Run, Site, Threshold};

fn run_of(tool: &str, ending: Ending, output: &str) -> Run {
    let process = Process { executable: tool.into(), words: vec![tool.into()], ending, ..Process::default() };
    Run { ending, output: output.into(), processes: vec![process], ..Run::default() }
}

fn failure(tool: &str, ending: Ending, output: &str) -> Option<Failure> {
    Failure::of(&run_of(tool, ending, output)).map(|(failure, _)| failure)
}

fn classify(tool: &str, ending: Ending, output: &str) -> Option<&'static str> {
    if look_alike(output).is_some() {
        return None;
    }
    let signature = Signature::of(&failure(tool, ending, output)?)?;
    Some(&signature.name)
}

/// One row of the table of messages.
struct Sample<'a> {
    driver: &'a str,
    tool: &'a str,
    kind: &'a str,
    /// The output, with escaped line breaks and tabs.
    lines: &'a str,
    remarks: &'a str,
    is_look_alike: bool,
}

impl<'a> Sample<'a> {
    fn parse(row: &'a str) -> Self {
        let columns: Vec<&str> = row.split('\t').collect();
        let [driver, tool, kind, lines, remarks, _, class] = columns[..] else {
            panic!("seven columns: {row}")
        };
        Self { driver, tool, kind, lines, remarks, is_look_alike: class == "look-alike" }
    }

    fn is_silent(&self) -> bool {
        self.lines.starts_with("(no ")
    }

    fn output(&self) -> String {
        self.lines.replace("\\n", "\n").replace("\\t", "\t") + "\n"
    }

    /// The row says how the driver ends where its output cannot.
    fn ending(&self) -> Ending {
        match self.kind {
            "hang" => Ending::Exceeded(Threshold::CpuMilliseconds(1)),
            "OOM" if self.is_silent() => Ending::Exceeded(Threshold::ResidentBytes(1)),
            _ if self.remarks.contains("REAL SIGSEGV") => Ending::Signalled(11),
            _ if self.remarks.contains("EXIT 0") => Ending::Exited(0),
            _ => Ending::Exited(1),
        }
    }

    fn may_be_listed_as(&self, signature: Option<&str>) -> bool {
        if self.is_look_alike {
            return signature.is_none();
        }
        let Some(name) = signature else { return false };
        match self.kind {
            "hang" => name == "hang",
            "OOM" => name == "memory",
            "signal" => name.contains("-sig") || name == "device-link-failed",
            "abort" | "assert" => name.ends_with("-abort") || name.ends_with("-ice"),
            "ICE" => ["-ice", "-bad-ptx", "-offload-error"].iter().any(|suffix| name.ends_with(suffix)),
            _ => !name.contains("-sig") && !name.ends_with("-ice"),
        }
    }

    /// ptxas and nvlink put their names in their messages, so their failures must be put down to them.
    fn has_right_tool(&self) -> bool {
        if !matches!(self.tool, "ptxas" | "nvlink") || self.is_silent() || self.is_look_alike {
            return true;
        }
        failure(self.driver, self.ending(), &self.output()).is_some_and(|failure| failure.tool == self.tool)
    }
}

/// Only the driver is seen to fail, as when ptrace is not allowed.
#[test]
fn classifies_every_failure_of_the_table_and_no_look_alike() {
    let table = include_str!("../../tests/samples/signatures.tsv");
    let samples: Vec<Sample> = table.lines().skip(1).map(Sample::parse).collect();
    assert_eq!(samples.len(), 98);
    let mut wrong = Vec::new();
    for sample in samples {
        let program = sample.driver.split(' ').next().unwrap();
        let signature = classify(program, sample.ending(), &sample.output());
        if !sample.may_be_listed_as(signature) || !sample.has_right_tool() {
            wrong.push(format!("{signature:?} for {}: {}", sample.kind, sample.lines));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn lists_a_failure_under_its_tool() {
    let assertion = "a.h(365): internal error: assertion failed at: \"il_to_str.c\", line 3655 in form_array";
    assert_eq!(classify("cudafe++", Ending::Signalled(6), assertion), Some("cudafe-abort"));
    assert_eq!(classify("cicc", Ending::Exited(4), assertion), Some("cicc-abort"));
    let codegen = "a.cu(3): Error: Internal Compiler Error (codegen): \"there was an error\"";
    assert_eq!(classify("cicc", Ending::Exited(2), codegen), Some("cicc-ice"));
    assert_eq!(classify("ptxas", Ending::Signalled(8), ""), Some("ptxas-signal"));
    assert_eq!(classify("llc-15", Ending::Signalled(6), "LLVM ERROR: no\n"), Some("llvm-ice"));
    assert_eq!(classify("ocloc", Ending::Signalled(11), ""), Some("ocloc-sigsegv"));
    assert_eq!(classify("optcg", Ending::Signalled(11), ""), Some("compiler-sigsegv"));
}

#[test]
fn nvlink_abort_is_every_way_in_which_nvlink_gives_up() {
    let family = Signature::named("nvlink-abort").unwrap();
    let undefined = "nvlink error   : Undefined reference to 'f' in 'a.o'\n";
    for (ending, output) in [(Ending::Signalled(11), ""), (Ending::Exited(255), undefined)] {
        assert!(family.fits(&failure("nvlink", ending, output).unwrap()));
    }
    assert!(!family.fits(&failure("nvlink", Ending::Signalled(9), "").unwrap()));
}

#[test]
fn what_varies_is_no_difference_and_the_rest_is() {
    let recurs = |first: &str, second: &str| {
        let first = failure("tool", Ending::Exited(1), first).unwrap();
        let second = failure("tool", Ending::Exited(1), second).unwrap();
        first.message.is_some() && first.recurs_as(&second)
    };
    let shared = |name: &str, bytes: &str| {
        format!(
            "nvlink error   : Entry function '{name}' uses too much shared data ({bytes} bytes, 0xc000 max)"
        )
    };
    assert!(recurs(
        &shared("__omp_offloading_801_4ae29c0__Z1fv_l375", "0xcf9c"),
        &shared("__omp_offloading_fd00_17_main_l3", "0xc010")
    ));
    let select = |node: &str| format!("fatal error: error in backend: Cannot select: {node}");
    assert!(recurs(
        &select("0x55b8: ch = stackrestore 0x55b9, 0x1"),
        &select("0x7f00: ch = stackrestore 0x7f08")
    ));
    assert!(!recurs(&select("0x55b8: ch = stackrestore"), &select("0x55b8: i64,ch = stacksave")));
    let undefined =
        |name: &str, file: &str| format!("nvlink error   : Undefined reference to '{name}' in '{file}'");
    assert!(recurs(&undefined("_Z1fv", "/tmp/tmpxft_1_a.o"), &undefined("_Z1fv", "b.o")));
    assert!(!recurs(&undefined("_Z1fv", "a.o"), &undefined("_Z1gv", "a.o")));
    let in_unnamed_namespace =
        |id: &str, name: &str| undefined(&format!("_ZN32_GLOBAL__N__{id}_4_a_cu_main1{name}Ev"), "a.o");
    assert!(recurs(&in_unnamed_namespace("4cf0bf2f", "f"), &in_unnamed_namespace("00112233", "f")));
    assert!(!recurs(&in_unnamed_namespace("4cf0bf2f", "f"), &in_unnamed_namespace("4cf0bf2f", "g")));
    let ice =
        |place: &str, function: &str| format!("{place}: internal compiler error: in {function}, at a.cc:7");
    assert!(recurs(&ice("a.c:10:2", "f"), &ice("b.c:3:9", "f")));
    assert!(!recurs(&ice("a.c:10:2", "f"), &ice("a.c:10:2", "g")));
}

#[test]
fn a_pattern_matches_what_a_tool_says_but_not_the_source_that_it_quotes() {
    let detector = Detector::Message(Pattern::new("bo+m").unwrap());
    let shows = |output| detector.read(&run_of("cc", Ending::Exited(0), output)).is_some();
    assert!(shows("a.c:1:1: warning: boom\n"));
    assert!(!shows("a.c:1:1: warning: unused\n    1 | int boom;\n      |     ^\n"));
}

#[test]
fn another_site_is_another_bug_unless_none_is_pinned() {
    let at = |site| Failure { signal: Some("SIGSEGV".into()), site: Some(site), ..Failure::default() };
    let function = at(Site::Function { module: "ptxas".into(), offset: 16 });
    assert!(!function.recurs_as(&at(Site::StackOverflow)));
    assert!(function.without_site().recurs_as(&at(Site::StackOverflow)));
}

/// The message that is pinned when `tool` exits with this output, which must have no ordinary error.
#[track_caller]
fn pinned_message(tool: &str, output: &str, signature: &str) -> String {
    assert_eq!(classify(tool, Ending::Exited(1), output), Some(signature), "{output}");
    assert_eq!(super::errors(output), [""; 0]);
    failure(tool, Ending::Exited(1), output).unwrap().message.unwrap()
}

#[test]
fn each_feature_that_flang_lacks_is_a_bug_of_its_own() {
    let missing = |output| pinned_message("flang", output, "flang-not-implemented");
    let lowering = "error: loc(\"/p/a.f90\":14:11): flang/lib/Lower/OpenMP/OpenMP.cpp:2523: \
                    not yet implemented: Scope construct\nLLVM ERROR: aborting\n";
    assert_eq!(missing(lowering), "not yet implemented: Scope construct");
    let translation = "loc(\"/p/a.f90\":3:7): error: not yet implemented: Unhandled clause order in omp.distribute\n\
                       loc(\"/p/a.f90\":3:7): error: LLVM Translation failed for operation: omp.distribute\n";
    assert_eq!(missing(translation), "not yet implemented: Unhandled clause order in omp.distribute");

    let invalid =
        "error: loc(\"/p/a.f90\":3:7): 'fir.convert' op invalid type conversion'!fir.ref<f32>' / 'i8'\n";
    assert_eq!(pinned_message("flang", invalid, "flang-bad-ir"), "'fir.convert' op invalid type conversion");
    let illegal = "loc(\"/p/a.f90\":5:17): error: failed to legalize operation 'cuf.shared_memory'\n";
    assert!(pinned_message("flang", illegal, "flang-bad-ir").ends_with("'cuf.shared_memory'"));
}

#[test]
fn the_hpc_sdk_is_pinned_by_the_most_telling_of_its_lines() {
    let region = "NVFORTRAN-F-0155-Compiler failed to translate accelerator region (see -Minfo messages): ";
    let own_reason = format!("{region}Unknown variable reference (a.f90: 45)\n");
    assert!(
        pinned_message("fort2", &own_reason, "nvhpc-region-failed").ends_with("Unknown variable reference")
    );
    let no_reason = "NVC++-F-0155-Compiler failed to translate OpenMP region  (a.c: 9)\n";
    assert_eq!(
        pinned_message("cpp2", no_reason, "nvhpc-region-failed"),
        "Compiler failed to translate OpenMP region"
    );

    let after_tool = format!("{region}Device compiler exited with error status code (a.f90: 1)\n");
    let bad_ir = |line: &str| pinned_message("nvnvvmd", &format!("{line}\n{after_tool}"), "nvhpc-bad-ir");
    assert_eq!(bad_ir("nvnvvmd: error: parse invalid cast opcode"), "parse invalid cast opcode");
    assert_eq!(
        bad_ir("Error: /tmp/pgaccX1.gpu (354, 27): parse '%li9' defined twice"),
        "parse '…' defined twice"
    );
    assert_eq!(
        bad_ir("Error: /tmp/nvaccX1.gpu (9, 47): parse use of undefined value '@_Z4pmaxd'"),
        "parse use of undefined value '@_Z4pmaxd'"
    );
    assert_eq!(classify("nvnvvmd", Ending::Signalled(11), &after_tool), Some("nvhpc-sigsegv"));

    let llc =
        |file: &str| format!("/n/llc: error: /n/llc: {file}:10:14: error: use of undefined value '%d'\n");
    assert_eq!(classify("llc", Ending::Exited(1), &llc("/tmp/nvc++ew2m.ll")), Some("nvhpc-bad-ir"));
    assert_eq!(classify("llc", Ending::Exited(1), &llc("/p/mine.ll")), None);
}

#[test]
fn reads_the_internal_errors_of_ifx_and_cray() {
    let ifx =
        "a.f90(2): error #5623: **Internal compiler error: internal abort** Please report this error.\n";
    assert_eq!(pinned_message("xfortcom", ifx, "compiler-ice"), "Internal compiler error: internal abort");
    let cray = "ftn-7991 ftn: INTERNAL F, File = a.f90, Line = 3\n  INTERNAL COMPILER ERROR:  \"No type\" (/b/v.c, line 4)\n";
    assert_eq!(pinned_message("optcg", cray, "compiler-ice"), "INTERNAL COMPILER ERROR:…\"No type\"");
}

#[test]
fn a_limit_on_registers_is_the_same_whatever_the_count() {
    let message = |name: &str, count: u32| {
        format!(
            "entry function '{name}' with max regcount of 32 calls function '{name}' with regcount of {count}"
        )
    };
    let seen = |count| {
        failure("nvlink", Ending::Exited(255), &format!("nvlink error   : {}\n", message("_Z1fv", count)))
            .unwrap()
    };
    assert_eq!(Signature::of(&seen(44)).unwrap().name, "nvlink-registers");
    assert!(seen(44).recurs_as(&seen(108)));
    let stored_with_numbers = Failure { message: Some(message("…", 44)), cause: None, ..seen(44) };
    assert!(stored_with_numbers.recurs_as(&seen(44)));
}
