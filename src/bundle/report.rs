//! Writes the report, as Markdown or as plain text.

use super::script::command_line;
use super::{Bundle, Completion, File, Format, Manifest, VersionResult, conclusions, vendor};
use crate::oracle::Odds;

/// In Markdown, a longer file is only named.
const MAX_INLINE_LINES: usize = 150;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Markdown,
    /// One text that holds every file, for a tracker that takes no archive.
    Plain,
}

pub fn render(bundle: &Bundle, style: Style) -> String {
    let (manifest, page) = (&bundle.manifest, Page { style });
    let (failure, findings) = (&manifest.failure, &manifest.findings);
    let mut parts = vec![page.heading(1, &title(bundle)), page.heading(2, "Source")];
    parts.extend(bundle.sources.iter().map(|file| page.listing("src", file)));
    parts.extend(state_of(bundle).map(String::from));
    parts.extend(findings.not_anonymized.as_ref().map(|kept| match kept.is_empty() {
        true => "Every name was replaced, and every string blanked.".to_owned(),
        false => format!(
            "Names were replaced and strings blanked. These had to stay:\n\n{}",
            page.block("text", &kept.join("\n"))
        ),
    }));
    match &bundle.test_script {
        Some(script) => parts.extend([
            page.heading(2, "Test"),
            "`sh repro.sh` runs this script in a copy of `src/`, and exits 0 if it does, else 1. The script is as its \
             author wrote it, and may name paths of their machine."
                .to_owned(),
            page.listing(".", script),
        ]),
        None => parts.extend(command_section(manifest, page)),
    }
    let site =
        failure.site.as_ref().map(|site| format!("\nthe fault is {}", site.described())).unwrap_or_default();
    parts.extend([page.heading(2, "Actual result"), page.block("text", &format!("{failure}{site}"))]);
    parts.extend(
        (!findings.output.is_empty())
            .then(|| format!("The command prints:\n\n{}", page.block("text", &findings.output))),
    );
    parts.extend(findings.runs.map(rate));
    parts.extend(findings.unpinned.clone());
    parts.extend([page.heading(2, "Expected result"), expectation(bundle, page)]);
    if let (Some(stage), Some(command)) = (&bundle.stage, &manifest.stage_command) {
        parts.push(
            page.heading(
                2,
                &format!("Without {}", manifest.tools.first().map_or("the driver", |it| &it.name)),
            ),
        );
        parts.push(format!("{} fails in the same way on {}", command[0], page.listing("stage", stage)));
        parts.push(page.block("sh", &command_line(command)));
    }
    parts.extend(workaround_section(manifest, page));
    parts.extend(version_section(manifest, page));
    parts.extend([page.heading(2, "Environment"), page.block("text", &environment(manifest))]);
    if !findings.origins.is_empty() {
        parts.extend([
            page.heading(2, "Lines of the original that it came from"),
            page.block("text", &findings.origins.join("\n")),
        ]);
    }
    parts.extend([page.heading(2, "Where to file it"), vendor::filing(format_of(manifest), manifest)]);
    parts.push(format!(
        "Made by offrepro {} (signature `{}`): {} tokens, from {}.{}\n",
        manifest.offrepro_version,
        manifest.signature,
        manifest.sizes.tokens,
        manifest.sizes.input_tokens,
        if manifest.proved {
            " `repro.sh` showed the failure from a clean folder."
        } else {
            " `repro.sh` has not shown the failure yet: `offrepro verify` runs it."
        },
    ));
    parts.join("\n\n")
}

pub fn format_of(manifest: &Manifest) -> Option<Format> {
    manifest.findings.report_format.or(Format::for_failure(
        &manifest.failure,
        &manifest.signature,
        &manifest.commands,
    ))
}

fn title(bundle: &Bundle) -> String {
    let Manifest { failure, tools, .. } = &bundle.manifest;
    if bundle.test_script.is_some() {
        return "A reduced test case".to_owned();
    }
    let version = tools.iter().rev().find_map(|tool| tool.version.as_deref()).unwrap_or("of unknown version");
    let how = match (failure.exceeds, &failure.signal) {
        (Some(threshold), _) => format!("takes more than {threshold}"),
        (_, Some(signal)) => format!("is killed by {signal}"),
        _ if bundle.manifest.signature.ends_with("-ice") => "fails with an internal error".to_owned(),
        _ if failure.exit_code == Some(0) => "prints an unexpected message".to_owned(),
        _ => "fails with an unexpected error".to_owned(),
    };
    format!("{} {version} {how}", failure.tool)
}

fn command_section(manifest: &Manifest, page: Page) -> Vec<String> {
    let commands: Vec<_> = manifest.commands.iter().map(|words| command_line(words)).collect();
    let triggers: Vec<_> = manifest.findings.triggers.iter().map(|it| page.code(it)).collect();
    let mut parts = vec![page.heading(2, "Command"), page.block("sh", &commands.join("\n"))];
    parts.extend((!triggers.is_empty()).then(|| {
        format!("Flags that trigger it: {}. Without any one, the failure is gone.", triggers.join(", "))
    }));
    parts.push(
        "No GPU is needed. `sh repro.sh` runs this, with CUDA's tools from `CUDA_HOME` or `PATH`. It exits 0 if the \
         failure shows, 1 if the build is clean, and 2 if it cannot tell."
            .to_owned(),
    );
    parts
}

fn rate(runs: Odds) -> String {
    let (Odds { tried, shown }, repeats) = (runs, runs.repeats_elsewhere());
    match runs.is_flaky() {
        true => format!(
            "The failure is flaky: the reproducer showed it in {shown} of {tried} runs ({}%). `repro.sh` builds up to {repeats} times.",
            100 * shown / tried
        ),
        false => format!("The reproducer showed it in {shown} of {tried} runs."),
    }
}

fn expectation(bundle: &Bundle, page: Page) -> String {
    let Manifest { failure, passes_with, .. } = &bundle.manifest;
    match passes_with {
        Some(control) => format!("The file is accepted, as it is by:\n\n{}", page.block("sh", control)),
        None if bundle.test_script.is_some() => "The script does not exit 0.".to_owned(),
        None if failure.exceeds.is_some() => "The file compiles in ordinary time and memory.".to_owned(),
        None if failure.signal.is_some() => "The file compiles, or is refused with a diagnostic.".to_owned(),
        None => "The build does not end with this message.".to_owned(),
    }
}

fn workaround_section(manifest: &Manifest, page: Page) -> Vec<String> {
    let Some(workarounds) = &manifest.findings.workarounds else { return Vec::new() };
    let items: Vec<_> = workarounds
        .iter()
        .map(|it| format!("- {}. {}", page.code(&it.change), it.cost).trim_end().to_owned())
        .collect();
    let text = match items.is_empty() {
        true => "None of the changes that were tried got the original build past the failure.".to_owned(),
        false => format!(
            "Each is confirmed on the original build, the least intrusive first.\n\n{}",
            items.join("\n")
        ),
    };
    vec![page.heading(2, "Workarounds"), text]
}

fn version_section(manifest: &Manifest, page: Page) -> Vec<String> {
    let versions = &manifest.findings.versions;
    if versions.is_empty() {
        return vec![
            page.heading(2, "Versions"),
            "Only the version below was tried. `offrepro matrix` tries others.".to_owned(),
        ];
    }
    vec![page.heading(2, "Versions"), page.block("text", &version_table(versions, versions))]
}

/// With the conclusions from all that is `known` below it.
pub fn version_table(versions: &[VersionResult], known: &[VersionResult]) -> String {
    let rows = versions
        .iter()
        .map(|it| format!("{:<14} {:<10} {:<18} {}", it.toolchain, it.version, it.result.words(), it.detail));
    let lines = std::iter::once(format!("{:<14} {:<10} result", "toolchain", "version"))
        .chain(rows)
        .chain([String::new()]);
    lines.chain(conclusions(known)).map(|it| it.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn environment(manifest: &Manifest) -> String {
    let tools = manifest.tools.iter().map(|tool| {
        let note = tool.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        format!(
            "{}: {} {}{note}",
            tool.name,
            tool.path,
            tool.version.as_deref().unwrap_or("(version unknown)")
        )
    });
    let mut parts = manifest.commands.iter().flatten().flat_map(|word| word.split(['=', ',']));
    let target =
        parts.find(|it| it.starts_with("sm_") || it.starts_with("gfx")).map(|it| format!("GPU target: {it}"));
    let stack = manifest.host.stack_limit_kib.map_or("unlimited".to_owned(), |limit| format!("{limit} KiB"));
    let modules = &manifest.findings.modules;
    let host = [
        format!("OS: {}", manifest.host.os),
        format!("CPU: {}", manifest.host.cpu),
        format!("stack limit: {stack}"),
        format!("loaded modules: {}", if modules.is_empty() { "none".to_owned() } else { modules.join(" ") }),
    ];
    tools
        .chain(manifest.host.compiler.iter().map(|it| format!("host compiler: {it}")))
        .chain(target)
        .chain(host)
        .collect::<Vec<_>>()
        .join("\n")
}

fn state_of(bundle: &Bundle) -> Option<&'static str> {
    match (bundle.manifest.completion, bundle.manifest.is_raw) {
        (Completion::Preprocessed, _) => {
            Some("This is the whole input, not reduced. It needs no other file of its project.")
        }
        (Completion::Partial, true) => {
            Some("The reduction was stopped early. This is unpolished preprocessed text.")
        }
        (Completion::Partial, false) => {
            Some("The reduction was stopped early, so a smaller file may show the failure too.")
        }
        (Completion::Reduced, true) => Some("This shows the failure only as preprocessed text."),
        (Completion::Reduced, false) => None,
    }
}

#[derive(Clone, Copy)]
struct Page {
    style: Style,
}

impl Page {
    fn heading(self, level: usize, text: &str) -> String {
        match self.style {
            Style::Markdown => format!("{} {text}", "#".repeat(level)),
            Style::Plain => {
                format!("{text}\n{}", if level == 1 { "=" } else { "-" }.repeat(text.chars().count()))
            }
        }
    }

    fn listing(self, folder: &str, file: &File) -> String {
        let (name, lines) = (self.code(&format!("{folder}/{}", file.name)), file.text.lines().count());
        let language = match file.name.rsplit('.').next() {
            _ if file.is_binary() => {
                return format!(
                    "Warning: {name} is a binary, as its source was not found. Another release may not read it, and it may hold paths."
                );
            }
            Some("cu" | "cup" | "hip") => "cuda",
            Some("f" | "f90" | "cuf") => "fortran",
            Some("ll") => "llvm",
            Some(suffix @ ("c" | "cpp" | "ptx")) => suffix,
            _ => "text",
        };
        match self.style == Style::Markdown
            && (lines > MAX_INLINE_LINES || file.text.len() > 200 * MAX_INLINE_LINES)
        {
            true => format!("{name} ({lines} lines, attached)."),
            false => format!("{name}:\n\n{}", self.block(language, file.text.trim_end())),
        }
    }

    /// The fence is longer than any run of backticks inside, so the text stays text.
    fn block(self, language: &str, text: &str) -> String {
        let fence = "`".repeat(3.max(longest_backticks(text) + 1));
        match self.style {
            Style::Markdown => format!("{fence}{language}\n{text}\n{fence}"),
            Style::Plain => text.to_owned(),
        }
    }

    fn code(self, text: &str) -> String {
        let (fence, text) = ("`".repeat(longest_backticks(text) + 1), text.replace('\n', " "));
        match self.style {
            Style::Markdown if fence.len() > 1 => format!("{fence} {text} {fence}"),
            Style::Markdown => format!("`{text}`"),
            Style::Plain => text,
        }
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::{Page, Style};

    #[test]
    fn the_users_text_cannot_close_its_fence() {
        let page = Page { style: Style::Markdown };
        assert_eq!(page.block("cuda", "R\"(\n```\n)\""), "````cuda\nR\"(\n```\n)\"\n````");
        assert_eq!(page.code("-DX=`<b>"), "`` -DX=`<b> ``");
    }
}
