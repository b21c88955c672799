//! Runs a program under one sanitizer, and reads what that found.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use object::Object;
use object::read::NameOrOrdinal;
use regex::Regex;

use super::executor::{Executor, RunTrouble};
use crate::case::{Check, Comparison, End, RunResult, Sanitizer};
use crate::process::Cancel;
use crate::text;

/// A run under a sanitizer may take this many times the limit of a plain run.
const SLOWDOWN: u32 = 5;
/// It also gets this long to start, which takes compute-sanitizer several seconds.
const START_TIME: Duration = Duration::from_secs(15);

/// compute-sanitizer starts each of its lines with this.
const GPU_PREFIX: &str = "=========";

/// Why MSan is of no use on most C++ programs.
const UNINSTRUMENTED: &str = "the program calls a library that was built without it";

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Clean,
    Fault(ProgramFault),
    /// This carries the reason why the run proves nothing.
    Unsure(String),
}

/// A fault of the program's own.
#[derive(Clone, Debug, PartialEq)]
pub struct ProgramFault {
    /// In the sanitizer's words.
    pub what: String,
    pub place: Option<Place>,
    /// Whether UBSan has found it, and not the ASan that is built in beside it.
    pub is_of_ubsan: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: String,
    pub line: usize,
}

/// Checks programs whose reference build has given `expected`.
pub struct Checker<'a> {
    pub executor: &'a Executor<'a>,
    pub comparison: &'a Comparison,
    pub expected: &'a RunResult,
}

impl Checker<'_> {
    /// `program` must be the build that `check` asks for.
    pub fn run(&self, check: &Check, program: &Path, cancel: &Cancel) -> Result<Finding, RunTrouble> {
        let timeout = SLOWDOWN * self.executor.execute.timeout + START_TIME;
        let result = match self.executor.run_under(&check.prefix, program, timeout, cancel) {
            Err(RunTrouble::NoGpu(_)) => return Ok(unsure("under it the program finds no GPU")),
            result => result?,
        };
        let finding = match check.sanitizer {
            Sanitizer::UndefinedAndAddress | Sanitizer::Undefined | Sanitizer::Memory => {
                host_finding(&result.output)
            }
            Sanitizer::FilledVariables => self
                .unless_same(&result, "the result depends on a variable, or on memory, that was never set"),
            Sanitizer::BlockingLaunches => {
                self.unless_same(&result, "the result depends on whether the host waits for each kernel")
            }
            Sanitizer::Memcheck | Sanitizer::Racecheck | Sanitizer::Initcheck | Sanitizer::Synccheck => {
                gpu_finding(&result.output)
            }
        };
        // A program that has stopped early has not been checked to its end.
        let has_stopped_early = result.end != self.expected.end && result.end != End::Exited(0);
        if finding == Finding::Clean && has_stopped_early {
            return Ok(Finding::Unsure(format!("under it the program {}", result.end)));
        }
        Ok(finding)
    }

    fn unless_same(&self, result: &RunResult, what: &str) -> Finding {
        if self.comparison.agree(self.expected, result) {
            return Finding::Clean;
        }
        Finding::Fault(ProgramFault { what: what.to_owned(), place: None, is_of_ubsan: false })
    }
}

/// The words that stand before a run under a sanitizer. `gpu_sanitizer` is the path of compute-sanitizer.
pub fn prefix_for(sanitizer: Sanitizer, gpu_sanitizer: &Path) -> Vec<String> {
    let words: &[&str] = match sanitizer {
        // A leak is no undefined behaviour. CUDA maps memory into the gap that ASan would otherwise protect.
        // Clusters preload libraries of their own, which ASan would refuse to follow.
        Sanitizer::UndefinedAndAddress | Sanitizer::Undefined => &[
            "ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0:handle_abort=1:detect_odr_violation=0:\
             alloc_dealloc_mismatch=0:new_delete_type_mismatch=0:verify_asan_link_order=0",
            "UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1",
        ],
        Sanitizer::Memory => &[],
        // glibc then fills each block that malloc returns.
        Sanitizer::FilledVariables => &["MALLOC_PERTURB_=165"],
        Sanitizer::BlockingLaunches => &["CUDA_LAUNCH_BLOCKING=1"],
        Sanitizer::Memcheck | Sanitizer::Racecheck | Sanitizer::Initcheck | Sanitizer::Synccheck => {
            &[&text::from_os(gpu_sanitizer), "--tool", sanitizer.name(), "--target-processes", "all"]
        }
    };
    words.iter().map(ToString::to_string).collect()
}

/// Says why a sanitizer cannot judge a program, if that shows in the program's `reference` build.
///
/// MSan takes all that an uninstrumented library writes for unset. It knows the C library, and the parts of
/// the C++ library that only allocate or throw do no harm.
pub fn obstacle(sanitizer: Sanitizer, reference: &Path) -> Option<Finding> {
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^_Z(?:n[wa]|d[la]|St\d+__throw|St9terminate|NSt8ios_base4Init)").expect("valid")
    });
    const SYSTEM_LIBRARIES: [&str; 6] = ["libc.", "libm.", "libstdc++.", "libgcc_s.", "libpthread.", "ld-"];

    if sanitizer != Sanitizer::Memory {
        return None;
    }
    let bytes = std::fs::read(reference).ok()?;
    let program = object::File::parse(&*bytes).ok()?;
    for import in program.imports().ok()?.flatten().filter(|import| !import.is_weak()) {
        let NameOrOrdinal::Name(name) = import.name() else { continue };
        let name = text::decode(name);
        // Only a symbol with a version names its library, and all those of C and C++ have one.
        let is_of_system =
            SYSTEM_LIBRARIES.iter().any(|start| import.library().starts_with(start.as_bytes()));
        if !is_of_system || (name.starts_with("_Z") && !HARMLESS.is_match(&name)) {
            return Some(unsure(UNINSTRUMENTED));
        }
    }
    None
}

/// Reads the first report of UBSan, ASan, MSan, the C++ library's assertions or gfortran's checks.
fn host_finding(output: &str) -> Finding {
    static REPORT: LazyLock<Regex> = LazyLock::new(|| {
        let reports = [
            r"At line \d+ of file .*\nFortran runtime error: (.*)",
            r"\S+: runtime error: (.*)",
            r"/include/c\+\+/\S+ .*(Assertion '.*' failed)",
            r"(?:ERROR|WARNING): (?:Address|Memory|UndefinedBehavior)Sanitizer: (.*?)(?: on (?:unknown )?address.*)?$",
        ];
        Regex::new(&format!("(?m){}", reports.join("|"))).expect("valid")
    });
    // A sanitizer needs more stack and memory than the program, and these say only that it lacks them.
    const OWN_LIMITS: [&str; 5] = ["stack-overflow", "out of memory", "failed to", "allocation-size", "ABRT"];

    let Some(report) = REPORT.captures(output) else { return Finding::Clean };
    let what = report.iter().skip(1).flatten().next().map_or("", |group| group.as_str());
    if OWN_LIMITS.iter().any(|limit| what.contains(limit)) {
        return Finding::Unsure(format!("it stops with '{}'", text::printable(what)));
    }
    let from_report = &output[report.get_match().start()..];
    let is_of_ubsan = report.get(2).is_some();
    Finding::Fault(ProgramFault {
        what: text::printable(what),
        place: own_place_in(from_report),
        is_of_ubsan,
    })
}

/// Reads the output of compute-sanitizer. A race that it reports only as a warning counts too.
fn gpu_finding(output: &str) -> Finding {
    static FAULT: LazyLock<Regex> = LazyLock::new(|| {
        let faults = "Invalid |Uninitialized |Race reported|Potential .*hazard|Barrier error|Out-of-range |\
                      Misaligned |Illegal |Malloc/Free |Use-after-free|Use-before-alloc";
        Regex::new(&format!(r"^ (?:Error: |Warning: )?(?:\(Warp Level Programming\) )?(?:{faults})"))
            .expect("valid")
    });
    static SUMMARY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^ (?:ERROR|RACECHECK) SUMMARY: (\d+) ").expect("valid"));

    // The program's own output may lack its last line break.
    let lines: Vec<&str> = output.lines().filter_map(|line| Some(line.split_once(GPU_PREFIX)?.1)).collect();
    if let Some(start) = lines.iter().position(|line| FAULT.is_match(line)) {
        let is_detail = |line: &&&str| line.starts_with("  ") && !line.contains("Saved host backtrace");
        let mut report = vec![lines[start].trim()];
        report.extend(lines[start + 1..].iter().take_while(is_detail).map(|line| line.trim()));
        let place = own_place_in(&report.join("\n"));
        report.truncate(3);
        return Finding::Fault(ProgramFault {
            what: text::printable(&report.join("\n")),
            place,
            is_of_ubsan: false,
        });
    }
    // A call of the API that fails is often harmless, and so is a copy of memory that was not set.
    let is_complaint = |line: &&&str| {
        let starts = [" Program hit", " Host API", " Internal Sanitizer Error", " Error: "];
        starts.iter().any(|start| line.starts_with(start)) && !line.contains("terminate successfully")
    };
    let complaints: Vec<&&str> = lines.iter().filter(is_complaint).collect();
    let gravest = complaints.iter().find(|line| says_launch_failed(line)).or(complaints.first());
    if let Some(complaint) = gravest {
        return Finding::Unsure(format!("it says '{}'", text::printable(complaint.trim())));
    }
    match lines.iter().find_map(|line| SUMMARY.captures(line)) {
        Some(summary) if &summary[1] == "0" => Finding::Clean,
        Some(_) => unsure("it counts errors of a kind that offrepro does not know"),
        None => unsure("it prints no summary"),
    }
}

/// Whether memcheck's words say that a kernel did not start. Without optimisation, one may need too many registers.
pub fn says_launch_failed(complaint: &str) -> bool {
    complaint.contains("LaunchOutOfResources") || complaint.contains("LAUNCH_OUT_OF_RESOURCES")
}

/// The first file and line of a report that is not in an installed header or in a sanitizer's own source.
fn own_place_in(report: &str) -> Option<Place> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"At line (?<before>\d+) of file (?<named>\S+)|(?<file>[^\s(]+\.[\w+]+):(?<after>\d+)")
            .expect("valid")
    });
    const INSTALLED: [&str; 7] = [
        "/include/c++/",
        "/usr/include/",
        "/usr/lib/",
        "libsanitizer/",
        "compiler-rt/",
        "sysdeps/",
        "/targets/",
    ];

    for found in PLACE.captures_iter(report) {
        let file = found.name("named").or(found.name("file"))?.as_str();
        let line = found.name("before").or(found.name("after"))?.as_str().parse().ok()?;
        // glibc's debug information names its own sources by relative paths.
        let is_of_libc = ["nptl/", "stdlib/abort.c", "csu/libc"].iter().any(|part| file.contains(part));
        if !is_of_libc && !INSTALLED.iter().any(|folder| file.contains(folder)) {
            return Some(Place { file: file.to_owned(), line });
        }
    }
    None
}

fn unsure(reason: &str) -> Finding {
    Finding::Unsure(reason.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place_of(finding: Finding) -> String {
        match finding {
            Finding::Fault(ProgramFault { place: Some(place), .. }) => {
                format!("{}:{}", place.file, place.line)
            }
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn a_race_that_is_only_a_warning_is_a_fault_in_both_layouts() {
        let new = "========= COMPUTE-SANITIZER\n\
            ========= Warning: Race reported between Read access at void fold<(int)16>(int *, int)+0x1a0 in norm.cu:9\n\
            =========     and Write access at void fold<(int)32>(int *, int)+0x150 in norm.cu:9 [64 hazards]\n\
            ========= \n\
            ========= RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)\n";
        assert_eq!(place_of(gpu_finding(new)), "norm.cu:9");
        let old =
            "3 sums========= Error: Race reported between Write access at 0x70 in /a/b.cu:4:sum(int *)\n";
        assert_eq!(place_of(gpu_finding(old)), "/a/b.cu:4");
    }

    #[test]
    fn the_place_of_a_bad_access_is_on_the_device() {
        let report = "========= Invalid __global__ write of size 4 bytes\n\
            =========     at fill(int *)+0x70\n\
            =========     by thread (8,0,0) in block (0,0,0)\n\
            =========     Saved host backtrace up to driver entry point at kernel launch time\n\
            =========         Host Frame: main [0x8f] in fill.cu:12\n";
        assert!(matches!(gpu_finding(report), Finding::Fault(ProgramFault { place: None, .. })));
        assert_eq!(place_of(gpu_finding(&report.replace("0x70", "0x70 in fill.cu:3"))), "fill.cu:3");
    }

    #[test]
    fn only_a_summary_of_no_errors_is_clean() {
        assert_eq!(
            gpu_finding("========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 0 errors\n"),
            Finding::Clean
        );
        let races = "========= RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)\n";
        assert_eq!(gpu_finding(races), Finding::Clean);
        for output in [
            "",
            "========= Error: Target application terminated before first instrumented API call\n",
            "========= Program hit cudaErrorInvalidValue (error 1)\n========= ERROR SUMMARY: 1 error\n",
        ] {
            assert!(matches!(gpu_finding(output), Finding::Unsure(_)), "{output}");
        }
    }

    #[test]
    fn a_host_report_names_the_first_line_of_the_users() {
        let address = "==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x60 at pc 0x55\n\
            #0 0x7f in memcpy ../../src/libsanitizer/common.inc:827\n\
            #1 0x55 in copy /usr/include/c++/12/bits/stl_algobase.h:431\n\
            #2 0x56 in main /work/a.cpp:9:3\n";
        assert_eq!(place_of(host_finding(address)), "/work/a.cpp:9");
        let bounds =
            "At line 5 of file a.f90\nFortran runtime error: Index '4' of dimension 1 is too large\n";
        assert_eq!(place_of(host_finding(bounds)), "a.f90:5");
        assert_eq!(host_finding("8 levels\n"), Finding::Clean);
    }
}
