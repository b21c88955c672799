//! Finds the steps of a build in its log, and which of them failed. A log is data: nothing is run here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::shell;
use super::step::{BuildStep, normalised};
use crate::failure::ParsedOutput;
use crate::process::Invocation;
use crate::text;

/// A step is looked for in this many of the folders that the log named last.
const MAX_FOLDERS: usize = 64;
/// The bytes that variables may add to one line.
const MAX_EXPANSION: usize = 1 << 17;
/// Time stamps, prompts and the like, before one line.
const MAX_MARGINS: usize = 16;

#[derive(Default)]
pub struct Log {
    pub steps: Vec<BuildStep>,
    pub failures: Vec<LoggedFailure>,
}

pub struct LoggedFailure {
    /// An index into the steps; `None` if the log does not show the command.
    pub step: Option<usize>,
    /// The file that could not be made, as the build tool names it.
    pub target: Option<String>,
    /// The folder of the build tool.
    pub directory: PathBuf,
}

/// `homes` are the folders in which the build may have started, the likeliest first.
pub fn read(contents: &str, homes: &[PathBuf]) -> Log {
    static DIRECTORY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\S*make(?:\[\d+\])?|ninja): (Entering|Leaving) directory [`'‘](.*)['’]$|^Change Dir: '?(.*?)'?$").expect("valid")
    });
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^\S*make(?:\[\d+\])?: \*\*\* \[(?:.*:\d+: )?(.*)\] \S|^FAILED: (?:\[code=\d+\] )?(.*?)\s*$",
        )
        .expect("valid")
    });
    let mut reader = Reader { homes, ..Reader::default() };
    // Each failed target with its folder and the number of steps before it, and the last step before any failure's message.
    let (mut targets, mut accused) = (Vec::new(), None);
    for (line, is_typed) in lines(contents) {
        if let Some(found) = DIRECTORY.captures(&line) {
            let folder = reader.folder(found.get(2).or(found.get(3)).map_or("", |it| it.as_str()));
            match reader.entered.iter().rposition(|it| *it == folder) {
                Some(at) if found.get(1).is_some_and(|it| it.as_str() == "Leaving") => {
                    drop(reader.entered.remove(at))
                }
                _ => remember(&mut reader.entered, folder),
            }
        } else if let Some(found) = FAILED.captures(&line) {
            let target = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
            targets.push((
                target.to_owned(),
                reader.folder("."),
                reader.log.steps.len(),
                found.get(2).is_some(),
            ));
        } else if !reader.add_line(&line, is_typed) && accused.is_none() && is_accusing(&line) {
            accused = reader.log.steps.len().checked_sub(1);
        }
    }
    let (Reader { mut log, made, .. }, mut seen) = (reader, FxHashSet::default());
    for (target, directory, before, is_repeated) in targets {
        // ninja repeats the command after the target.
        let end = before + usize::from(is_repeated);
        let maker = |wanted: PathBuf| {
            let (all, whole) = (made.get(wanted.file_name()?)?, normalised(&directory.join(&wanted)));
            let earlier = &all[..all.partition_point(|(_, step)| *step < end)];
            earlier.iter().rfind(|(output, _)| output.ends_with(&wanted) || *output == whole).map(|it| it.1)
        };
        let step = std::iter::once(target.as_str())
            .chain(target.split(' '))
            .map(text::to_path)
            .filter_map(maker)
            .max();
        let is_file = text::file_name(&target).contains('.') || log.failures.is_empty();
        if (step.is_some() || is_file) && seen.insert(target.clone()) {
            log.failures.push(LoggedFailure { step, target: Some(target), directory });
        }
    }
    // A recipe may name its target in no command; the outer makes only pass the failure on.
    if log.failures.iter().any(|it| it.step.is_some()) {
        log.failures.retain(|it| it.step.is_some());
    } else if let Some(step) =
        accused.or(log.steps.len().checked_sub(1)).filter(|_| !names_object(&log.failures))
    {
        let directory = log.steps[step].invocation.directory.clone();
        log.failures = vec![LoggedFailure { step: Some(step), target: None, directory }];
    }
    log
}

fn names_object(failures: &[LoggedFailure]) -> bool {
    failures
        .iter()
        .filter_map(|it| it.target.as_ref())
        .any(|target| target.ends_with(".o") || target.ends_with(".cubin"))
}

fn is_accusing(line: &str) -> bool {
    let is_worth_reading = ["rror", "atal", "ault", "ignal", "bort"].iter().any(|part| line.contains(part));
    is_worth_reading && {
        let testimony = ParsedOutput::read(line);
        testimony.statement.is_some() || testimony.signal.is_some()
    }
}

fn remember(folders: &mut Vec<PathBuf>, folder: PathBuf) {
    if folders.len() == MAX_FOLDERS {
        folders.remove(0);
    }
    folders.push(folder);
}

#[derive(Default)]
struct Reader<'a> {
    log: Log,
    homes: &'a [PathBuf],
    /// Where the user went, the latest last.
    visited: Vec<PathBuf>,
    /// Parallel jobs can be in several folders at once.
    entered: Vec<PathBuf>,
    /// Those that earlier lines set.
    variables: FxHashMap<String, String>,
    /// Each output with its step, by its file name.
    made: FxHashMap<OsString, Vec<(PathBuf, usize)>>,
    outputs: FxHashSet<PathBuf>,
}

impl Reader<'_> {
    /// Says whether the line held a step.
    fn add_line(&mut self, line: &str, is_typed: bool) -> bool {
        let line: Arc<str> = self.with_variables(line).into();
        let (known, mut substitutions) = (self.log.steps.len(), Vec::new());
        let commands = shell::commands(&line, &mut |inner| {
            substitutions.push(inner.to_owned());
            String::new()
        });
        let substitutions = substitutions.into();
        let mut chosen: Option<PathBuf> = None;
        for (index, words) in commands.iter().enumerate() {
            match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["export", assignment] | [assignment] if assignment.contains('=') => self.assign(assignment),
                ["cd", folder] => {
                    chosen =
                        Some(chosen.map_or_else(|| self.folder(folder), |it| it.join(text::to_path(folder))))
                }
                [cmake, "-E", "cmake_link_script", script, ..] if text::file_name(cmake) == "cmake" => {
                    let folder = chosen.clone().unwrap_or_else(|| self.folder_with(&text::to_path(script)));
                    let contents = text::read(&folder.join(text::to_path(script))).unwrap_or_default();
                    // The script's commands are echoed without their folder.
                    remember(&mut self.entered, folder.clone());
                    let commands =
                        contents.lines().flat_map(|line| shell::commands(line, &mut |_| String::new()));
                    let steps = commands.filter_map(|words| BuildStep::new(Invocation::new(words, &folder)));
                    steps.for_each(|step| self.add_step(step));
                }
                _ => {
                    if let Some(step) = self.placed(words, &substitutions, chosen.as_deref()) {
                        self.add_step(BuildStep { origin: Some((Arc::clone(&line), index)), ..step });
                    }
                }
            }
        }
        if let Some(folder) = chosen.filter(|_| is_typed || commands.len() == 1) {
            remember(&mut self.visited, folder);
        }
        self.log.steps.len() > known
    }

    fn add_step(&mut self, step: BuildStep) {
        for output in step.outputs() {
            let name = output.file_name().unwrap_or_default().to_owned();
            self.made.entry(name).or_default().push((output.clone(), self.log.steps.len()));
            self.outputs.insert(output);
        }
        self.log.steps.push(step);
    }

    fn assign(&mut self, assignment: &str) {
        let is_plain = |(name, value): &(&str, &str)| {
            name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
                && !name.is_empty()
                && !value.contains(['$', '`', ';', '&', '|', '\'', '"'])
        };
        if let Some((name, value)) = assignment.split_once('=').filter(is_plain) {
            self.variables.insert(name.to_owned(), value.to_owned());
        }
    }

    fn with_variables(&self, line: &str) -> String {
        static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{(\w+)\}|\$(\w+)").expect("valid"));
        // Lines such as `A=$A$A` would otherwise double a value until memory ends.
        let mut room = MAX_EXPANSION;
        let value = |found: &Captures| {
            let (whole, [name]) = found.extract();
            let value = self.variables.get(name).filter(|it| it.len() <= room);
            room -= value.map_or(0, String::len);
            value.map_or(whole, String::as_str).to_owned()
        };
        USE.replace_all(line, value).into_owned()
    }

    /// Of the folders that the step may have run in, the one that has the most of its files.
    fn placed(
        &self,
        words: &[String],
        substitutions: &Arc<[String]>,
        chosen: Option<&Path>,
    ) -> Option<BuildStep> {
        let in_folder =
            |folder: &Path| BuildStep::with_substitutions(Invocation::new(words, folder), substitutions);
        if let Some(folder) = chosen {
            return in_folder(folder);
        }
        in_folder(Path::new("/"))?;
        let score = |step: &BuildStep| {
            let is_known = |path: &&PathBuf| self.outputs.contains(*path) || path.exists();
            let has_place = step.outputs().iter().all(|it| it.parent().is_some_and(Path::is_dir));
            2 * step.inputs().iter().take(4).filter(is_known).count() + usize::from(has_place)
        };
        let folders: Vec<_> = if self.entered.is_empty() {
            self.visited.iter().rev().chain(self.homes).collect()
        } else {
            self.entered.iter().rev().collect()
        };
        if let [only] = folders[..] {
            return in_folder(only);
        }
        folders
            .into_iter()
            .filter_map(|folder| in_folder(folder))
            .min_by_key(|step| std::cmp::Reverse(score(step)))
    }

    fn folder(&self, name: &str) -> PathBuf {
        let path = text::to_path(name);
        self.folder_with(&path).join(&path).components().collect()
    }

    fn folder_with(&self, path: &Path) -> PathBuf {
        let mut folders = self.entered.iter().rev().chain(self.visited.iter().rev()).chain(self.homes);
        folders
            .clone()
            .find(|folder| folder.join(path).exists())
            .or(folders.next())
            .cloned()
            .unwrap_or_default()
    }
}

/// Each line without what terminals and CI systems add, continuations joined, and whether it follows a prompt.
fn lines(contents: &str) -> Vec<(String, bool)> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b\[[\d;?]*[A-Za-z]|\x1b\][^\x07\n]*\x07|\u{feff}").expect("valid"));
    static MARGIN: LazyLock<Regex> = LazyLock::new(|| {
        let time =
            r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?(?: \d\d[OE]\+?)?";
        let others =
            r"#\d+ \d+\.\d+|\[[^\]]*\]|libtool: \w+:|Repro command:|Command was:|Run Build Command\(s\):";
        let prompt = r"(?<prompt>(?:\([\w.-]+\) )?(?:[\w.-]+@[\w.-]+[: ][^$#%]*|\[[^\]]*\] ?|bash-[\d.]+)?[$%❯]|[\w.-]+@[\w.-]+:\S*#|\++)";
        // The columns of `gh run view --log`, and the line numbers of Spack's excerpts.
        let columns = format!(r"[^\t]+\t[^\t]+\t{time}|(?:>> )?\d+   ");
        Regex::new(&format!(r"^\s*(?:{prompt}|{time}|{others}|{columns}|>)\s")).expect("valid")
    });
    let plain = ESCAPE.replace_all(contents, "");
    let mut lines: Vec<(String, bool)> = Vec::new();
    let mut is_continued = false;
    for mut line in plain.split(['\n', '\r']).filter(|line| !line.is_empty()) {
        let mut is_typed = false;
        for _ in 0..MAX_MARGINS {
            let Some(margin) = MARGIN.captures(line) else { break };
            is_typed |= margin.name("prompt").is_some();
            line = &line[margin.get_match().end()..];
        }
        let unfinished = line.trim_end().strip_suffix('\\');
        match lines.last_mut().filter(|_| is_continued) {
            Some((last, _)) => last.push_str(unfinished.unwrap_or(line)),
            None => lines.push((unfinished.unwrap_or(line.trim_end()).trim_start().to_owned(), is_typed)),
        }
        is_continued = unfinished.is_some();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failing(contents: &str) -> Vec<String> {
        let log = read(contents, &["/home".into()]);
        let describe = |it: &Invocation| format!("{}: {}", it.directory.display(), it.words.join(" "));
        log.failures
            .iter()
            .map(|it| it.step.map_or("unknown".to_owned(), |step| describe(&log.steps[step].invocation)))
            .collect()
    }

    const MAKE: &str = "make[1]: Entering directory '/b'\n[ 50%] Building a.o\ncd /b/sub && nvcc -c a.cu -o a.o\ng++ -c b.cpp -o b.o\n\
                        nvcc error   : 'ptxas' died due to signal 11\nmake[2]: *** [build.make:7: sub/a.o] Error 139\n\
                        make[1]: *** [Makefile2:83: sub/x.dir/all] Error 2\nmake: *** [Makefile:91: all] Error 2\n";

    #[test]
    fn the_target_picks_the_failing_one_of_parallel_jobs() {
        assert_eq!(failing(MAKE), ["/b/sub: nvcc -c a.cu -o a.o"]);
    }

    #[test]
    fn a_log_reads_the_same_however_it_was_saved() {
        let each_line =
            |prefix: &str| MAKE.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
        let forms = [
            format!("\u{feff}{}", MAKE.replace('\n', "\r\n")),
            each_line("2026-01-02T03:04:05.6789012Z "),
            each_line("[12:34:56] \x1b[32m\x1b[1m"),
            each_line("#12 3.45 "),
            each_line("build\tRun make\t2026-01-02T03:04:05.6789012Z "),
            each_line("  >> 123    "),
            format!("export NV=nvcc\n{}", MAKE.replace("&& nvcc", "&& nice -n 5 ${NV}")),
            each_line("    "),
            MAKE.replace(" -c ", " \\\r\n   -c ").replace("-o a.o", "-o a.o >log 2>&1"),
        ];
        forms.iter().for_each(|form| assert_eq!(failing(form), failing(MAKE), "{form}"));
    }

    #[test]
    fn ninja_repeats_each_command_that_fails() {
        let log = "ninja: Entering directory `/b'\n[1/3] Building a.o\nFAILED: [code=1] a.o a.d \n: && cc -c a.c -o a.o && :\n\
                   [2/3] cc -c c.c -o c.o\nFAILED: b.o\ncc -c b.c -o b.o\n";
        assert_eq!(failing(log), ["/b: cc -c a.c -o a.o", "/b: cc -c b.c -o b.o"]);
    }

    #[test]
    fn a_pasted_session_fails_at_its_message_or_its_end() {
        let session = "me@node:~/x$ cd /usr\n(base) [me@node b]$ g++ a.o -o a\n/usr/bin/ld: error in a.o(.eh_frame); no .eh_frame_hdr table will be created\n$ g++ b.o\n";
        assert_eq!(failing(session), ["/usr: g++ a.o -o a"]);
        assert_eq!(failing("cd sub && ptxas k.ptx"), ["/home/sub: ptxas k.ptx"]);
    }

    #[test]
    fn only_compilers_archivers_and_linkers_are_steps() {
        let log = read(
            "rm -rf a.o\necho g++ a.o\nnvlink error   : Undefined reference in 'a.o'\n#$ ptxas a.ptx\nar rcs l.a a.o; cc `evil` a.c\n",
            &["/".into()],
        );
        let steps: Vec<_> = log.steps.iter().map(|it| it.invocation.words.join(" ")).collect();
        assert_eq!(
            (steps, &log.steps[1].substitutions[..]),
            (vec!["ar rcs l.a a.o".to_owned(), "cc a.c".to_owned()], &["evil".to_owned()][..])
        );
    }

    #[test]
    fn no_variable_is_too_long() {
        let log = format!("{}=1\nA=a\n{}cc -c a.c\n", "N".repeat(1 << 20), "A=$A$A\n".repeat(64));
        assert_eq!(failing(&log), ["/home: cc -c a.c"]);
    }

    #[test]
    fn the_last_of_many_folders_counts() {
        let visits: String = (0..200).map(|it| format!("make: Entering directory '/f{it}'\n")).collect();
        assert_eq!(failing(&format!("{visits}cc -c a.c\n")), ["/f199: cc -c a.c"]);
    }
}
