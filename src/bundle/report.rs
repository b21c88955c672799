//! Writes the bug report, as Markdown or as plain text.

use super::contents::{Bundle, File};
use super::layout::{SOURCES, STAGE};
use super::manifest::Manifest;
use super::markup::Style;
use super::script::{command_line, uses_toolkit};
use super::v1::{Checked, Completion, Tool};
use super::vendor;
use super::versions::version_table;
use crate::failure::BAD_PTX;
use crate::oracle::Odds;
use crate::process::tool_name;

/// The whole text of a bundle's report.
pub fn render(bundle: &Bundle, style: Style) -> String {
    let mut report = Report { bundle, manifest: &bundle.manifest, style, paragraphs: Vec::new() };
    report.paragraph(style.title(&title(bundle)));
    report.source_section();
    match &bundle.test_script {
        Some(script) => report.test_section(script),
        None => report.command_section(),
    }
    report.actual_result_section();
    report.expected_result_section();
    report.stage_section();
    report.workaround_section();
    report.version_section();
    report.environment_section();
    report.origin_section();
    report.filing_section();
    report.footer();
    report.paragraphs.join("\n\n") + "\n"
}

/// A report that is being written. Each `_section` method adds one section, or nothing if it has nothing to say.
struct Report<'a> {
    bundle: &'a Bundle,
    manifest: &'a Manifest,
    style: Style,
    paragraphs: Vec<String>,
}

impl Report<'_> {
    fn source_section(&mut self) {
        self.heading("Source");
        for source in &self.bundle.sources {
            self.paragraph(self.style.listing(SOURCES, source));
        }
        if let Some(caveat) = source_caveat(self.manifest) {
            self.paragraph(caveat);
        }
        match &self.manifest.findings.not_anonymized {
            None => {}
            Some(kept) if kept.is_empty() => {
                self.paragraph("Every name was replaced, and every string blanked.")
            }
            Some(kept) => {
                self.paragraph("Names were replaced and strings blanked. These had to stay:");
                self.block("text", &kept.join("\n"));
            }
        }
    }

    fn test_section(&mut self, script: &File) {
        self.heading("Test");
        self.paragraph(
            "`sh repro.sh` runs this script in a copy of `src/`, and exits 0 if it does, else 1. The script is as its \
             author wrote it, and may name paths of their machine.",
        );
        self.paragraph(self.style.listing(".", script));
    }

    fn command_section(&mut self) {
        self.heading("Command");
        let commands: Vec<String> = self.manifest.commands.iter().map(|words| command_line(words)).collect();
        self.block("sh", &commands.join("\n"));

        let triggers: Vec<String> =
            self.manifest.findings.triggers.iter().map(|flag| self.style.code(flag)).collect();
        if !triggers.is_empty() {
            let listed = triggers.join(", ");
            self.paragraph(format!("Flags that trigger it: {listed}. Without any one, the failure is gone."));
        }
        let tools = if uses_toolkit(self.manifest) {
            "CUDA's tools from `CUDA_HOME` or `PATH`"
        } else {
            "the compilers on `PATH`"
        };
        self.paragraph(format!(
            "No GPU is needed. `sh repro.sh` runs this, with {tools}. It exits 0 if the failure shows, 1 if the \
             build is clean, and 2 if it cannot tell."
        ));
    }

    fn actual_result_section(&mut self) {
        let Manifest { failure, findings, .. } = self.manifest;
        self.heading("Actual result");
        match &failure.site {
            Some(site) => self.block("text", &format!("{failure}\nthe fault is {}", site.described())),
            None => self.block("text", &failure.to_string()),
        }
        if !findings.output.is_empty() {
            self.paragraph("The command prints:");
            self.block("text", &findings.output);
        }
        if let Some(line) = &findings.refused_line {
            let driver = self.manifest.driver().map_or("the driver", |driver| &driver.name);
            self.paragraph(format!(
                "{} refuses this line of {} that {driver} wrote:",
                failure.tool, line.file
            ));
            self.block("text", &line.text);
        }
        if let Some(runs) = findings.runs {
            self.paragraph(how_often(runs));
        }
        if let Some(warning) = &findings.unpinned {
            self.paragraph(warning);
        }
    }

    fn expected_result_section(&mut self) {
        let failure = &self.manifest.failure;
        self.heading("Expected result");
        if let Some(accepting_command) = &self.manifest.passes_with {
            self.paragraph("The file is accepted, as it is by:");
            self.block("sh", accepting_command);
        } else if self.bundle.test_script.is_some() {
            self.paragraph("The script does not exit 0.");
        } else if self.manifest.is_about_generated_input() {
            self.paragraph("The file compiles, or the front end refuses it with a diagnostic.");
        } else if failure.exceeds.is_some() {
            self.paragraph("The file compiles in ordinary time and memory.");
        } else if failure.signal.is_some() {
            self.paragraph("The file compiles, or is refused with a diagnostic.");
        } else {
            self.paragraph("The build does not end with this message.");
        }
    }

    /// Shows how the failing tool fails on its own input, with no driver.
    fn stage_section(&mut self) {
        let Some(stage) = &self.bundle.stage else { return };
        let Some(command) = &self.manifest.stage_command else { return };
        let Some(tool) = command.first() else { return };
        let driver = self.manifest.driver().map_or("the driver", |driver| &driver.name);
        self.heading(&format!("Without {driver}"));
        self.paragraph(format!("{tool} fails in the same way on {}", self.style.listing(STAGE, stage)));
        self.block("sh", &command_line(command));
    }

    fn workaround_section(&mut self) {
        let Some(workarounds) = &self.manifest.findings.workarounds else { return };
        self.heading("Workarounds");
        if workarounds.is_empty() {
            self.paragraph("None of the changes that were tried got the original build past the failure.");
            return;
        }
        self.paragraph(
            "Each was tried on the original build, the least intrusive first. The program was not run.",
        );
        let mut items = Vec::new();
        for workaround in workarounds {
            let change = format!("- {}.", self.style.code(&workaround.change));
            let sentences = [change.as_str(), &workaround.cost, how_far_checked(workaround.checked)];
            items.push(Vec::from_iter(sentences.into_iter().filter(|text| !text.is_empty())).join(" "));
        }
        self.paragraph(items.join("\n"));
    }

    fn version_section(&mut self) {
        let versions = &self.manifest.findings.versions;
        self.heading("Versions");
        if versions.is_empty() {
            self.paragraph("Only the version below was tried. `offrepro matrix` tries others.");
        } else {
            self.block("text", &version_table(versions, versions));
        }
    }

    fn environment_section(&mut self) {
        let Manifest { tools, host, findings, .. } = self.manifest;
        let mut lines: Vec<String> = tools.iter().map(describe_tool).collect();
        if let Some(compiler) = &host.compiler {
            lines.push(format!("host compiler: {compiler}"));
        }
        if let Some(target) = gpu_target(self.manifest) {
            lines.push(format!("GPU target: {target}"));
        }
        lines.push(format!("OS: {}", host.os));
        lines.push(format!("CPU: {}", host.cpu));
        match host.stack_limit_kib {
            Some(limit) => lines.push(format!("stack limit: {limit} KiB")),
            None => lines.push("stack limit: unlimited".to_owned()),
        }
        let modules =
            if findings.modules.is_empty() { "none".to_owned() } else { findings.modules.join(" ") };
        lines.push(format!("loaded modules: {modules}"));

        self.heading("Environment");
        self.block("text", &lines.join("\n"));
    }

    fn origin_section(&mut self) {
        let origins = &self.manifest.findings.origins;
        if !origins.is_empty() {
            self.heading("Lines of the original that it came from");
            self.block("text", &origins.join("\n"));
        }
    }

    fn filing_section(&mut self) {
        self.heading("Where to file it");
        self.paragraph(vendor::filing_advice(self.manifest));
    }

    fn footer(&mut self) {
        let Manifest { offrepro_version, signature, sizes, proved, .. } = self.manifest;
        let proof = if *proved {
            "`repro.sh` showed the failure from a clean folder."
        } else {
            "`repro.sh` has not shown the failure yet: `offrepro verify` runs it."
        };
        self.paragraph(format!(
            "Made by offrepro {offrepro_version} (signature `{signature}`): {} tokens, from {}. {proof}",
            sizes.tokens, sizes.input_tokens
        ));
    }

    fn heading(&mut self, text: &str) {
        self.paragraph(self.style.heading(text));
    }

    fn block(&mut self, language: &str, text: &str) {
        self.paragraph(self.style.block(language, text));
    }

    fn paragraph(&mut self, text: impl Into<String>) {
        self.paragraphs.push(text.into());
    }
}

/// A line for a bug tracker's list, such as `ptxas 12.0.76 is killed by SIGSEGV`.
fn title(bundle: &Bundle) -> String {
    if bundle.test_script.is_some() {
        return "A reduced test case".to_owned();
    }
    let manifest = &bundle.manifest;
    let Manifest { failure, signature, .. } = manifest;
    let failing_tool = manifest.failing_tool().map_or_else(|| failure.tool.clone(), name_and_version);
    if manifest.is_about_generated_input()
        && let Some(driver) = manifest.driver()
    {
        let generated = if signature == BAD_PTX { "PTX" } else { "host code" };
        return format!("{} writes {generated} that {failing_tool} refuses", name_and_version(driver));
    }
    let what_happens = if let Some(threshold) = failure.exceeds {
        format!("takes more than {threshold}")
    } else if let Some(signal) = &failure.signal {
        format!("is killed by {signal}")
    } else if signature.ends_with("-ice") {
        "fails with an internal error".to_owned()
    } else if failure.exit_code == Some(0) {
        "prints an unexpected message".to_owned()
    } else {
        "fails with an unexpected error".to_owned()
    };
    format!("{failing_tool} {what_happens}")
}

/// Such as `clang 19.1.7`, for a tool that is installed as `clang++-19`.
fn name_and_version(tool: &Tool) -> String {
    format!("{} {}", tool_name(&tool.name), tool.version.as_deref().unwrap_or("of unknown version"))
}

/// What the reader must know if the source is not a finished, readable reproducer.
fn source_caveat(manifest: &Manifest) -> Option<&'static str> {
    match manifest.completion {
        Completion::Preprocessed => {
            Some("This is the whole input, not reduced. It needs no other file of its project.")
        }
        Completion::Partial if manifest.is_raw => {
            Some("The reduction was stopped early. This is unpolished preprocessed text.")
        }
        Completion::Partial => {
            Some("The reduction was stopped early, so a smaller file may show the failure too.")
        }
        Completion::Reduced if manifest.is_raw => Some("This shows the failure only as preprocessed text."),
        Completion::Reduced => None,
    }
}

fn how_far_checked(checked: Option<Checked>) -> &'static str {
    match checked {
        Some(Checked::Link) => "Confirmed through the link.",
        Some(Checked::LinkAlone) => {
            "Confirmed through a link of this file alone; the whole program was not linked."
        }
        Some(Checked::Command) | None => "Only the failing command was checked; a later link may still fail.",
    }
}

fn how_often(runs: Odds) -> String {
    let Odds { tried, shown } = runs;
    if !runs.is_flaky() {
        return format!("The reproducer showed it in {shown} of {tried} runs.");
    }
    let percent = 100 * shown / tried;
    let repeats = runs.repeats_elsewhere();
    format!(
        "The failure is flaky: the reproducer showed it in {shown} of {tried} runs ({percent}%). \
         `repro.sh` builds up to {repeats} times."
    )
}

fn describe_tool(tool: &Tool) -> String {
    let version = tool.version.as_deref().unwrap_or("(version unknown)");
    let line = format!("{}: {} {version}", tool.name, tool.path);
    match &tool.note {
        Some(note) => format!("{line} ({note})"),
        None => line,
    }
}

/// The first architecture that a command names, such as `sm_90` or `gfx90a`.
fn gpu_target(manifest: &Manifest) -> Option<&str> {
    let mut values = manifest.command_words().flat_map(|word| word.split(['=', ',']));
    values.find(|value| value.starts_with("sm_") || value.starts_with("gfx"))
}
