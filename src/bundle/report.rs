//! Writes `REPORT.md`.

use super::{Bundle, Completion, File};
use crate::text::shell_line;

/// A longer file is only named.
const MAX_INLINE_LINES: usize = 150;

pub fn render(bundle: &Bundle) -> String {
    let manifest = &bundle.manifest;
    let failure = &manifest.failure;
    let tool_version =
        manifest.tools.iter().rev().find_map(|tool| tool.version.as_deref()).unwrap_or("of unknown version");
    let how = failure
        .signal
        .as_ref()
        .map_or("fails with an internal error".to_owned(), |signal| format!("is killed by {signal}"));
    let mut sections = vec![format!("# {} {tool_version} {how}", failure.tool)];

    sections.push(format!("## Source\n\n{}", listing("src", &bundle.source, "cuda")));
    sections.extend(state_of(bundle).map(String::from));
    let commands: Vec<_> = manifest.commands.iter().map(|words| shell_line(words)).collect();
    sections.push(format!(
        "## Command\n\n{}\n\nNo GPU is needed. `sh repro.sh` runs this with the nvcc of `CUDA_HOME` or `PATH`. \
         It exits 0 if the failure shows, 1 if the build is clean, and 2 if it cannot tell.",
        fenced("sh", &commands.join("\n"))
    ));
    let site =
        failure.site.as_ref().map(|site| format!("\nthe fault is {}", site.described())).unwrap_or_default();
    sections.push(format!(
        "## Actual result\n\n{}\n\n## Expected result\n\nThe file compiles, or is refused with a diagnostic.",
        fenced("text", &format!("{failure}{site}"))
    ));
    if let (Some(stage), Some(command)) = (&bundle.stage, &manifest.stage_command) {
        let command = fenced("sh", &shell_line(command));
        sections.push(format!(
            "## Without nvcc\n\n{} fails in the same way on {}\n\n{command}",
            failure.tool,
            listing("stage", stage, "ptx")
        ));
    }

    let tools = manifest.tools.iter().map(|tool| {
        format!("{}: {} {}", tool.name, tool.path, tool.version.as_deref().unwrap_or("(version unknown)"))
    });
    let stack = manifest.host.stack_limit_kib.map_or("unlimited".to_owned(), |limit| format!("{limit} KiB"));
    let host = [
        format!("OS: {}", manifest.host.os),
        format!("CPU: {}", manifest.host.cpu),
        format!("stack limit: {stack}"),
    ];
    sections.push(format!(
        "## Environment\n\n{}",
        fenced("text", &tools.chain(host).collect::<Vec<_>>().join("\n"))
    ));
    sections.push(format!(
        "Made by offrepro {} (signature `{}`): {} tokens, from {}. {}\n",
        manifest.offrepro_version,
        manifest.signature,
        manifest.sizes.tokens,
        manifest.sizes.input_tokens,
        if manifest.proved {
            "`repro.sh` showed the failure from a clean folder."
        } else {
            "`repro.sh` has not been run yet: `offrepro verify` does that."
        },
    ));
    sections.join("\n\n")
}

fn state_of(bundle: &Bundle) -> Option<&'static str> {
    match (bundle.manifest.completion, bundle.source.name.ends_with(".cup")) {
        (Completion::Preprocessed, _) => {
            Some("This is the whole preprocessed translation unit, not reduced. It needs no header.")
        }
        (Completion::Partial, true) => Some(
            "The reduction was stopped early. This is unpolished preprocessed text, which nvcc compiles as `.cup`.",
        ),
        (Completion::Partial, false) => {
            Some("The reduction was stopped early, so a smaller file may show the failure too.")
        }
        (Completion::Reduced, true) => {
            Some("This shows the failure only as preprocessed text, which nvcc compiles as `.cup`.")
        }
        (Completion::Reduced, false) => None,
    }
}

fn listing(folder: &str, file: &File, language: &str) -> String {
    match file.text.lines().count() {
        lines if lines > MAX_INLINE_LINES || file.text.len() > 200 * MAX_INLINE_LINES => {
            format!("`{folder}/{}` ({lines} lines, attached).", file.name)
        }
        _ => format!("`{folder}/{}`:\n\n{}", file.name, fenced(language, file.text.trim_end())),
    }
}

/// The fence is longer than any run of backticks inside, so the text stays text.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::fenced;

    #[test]
    fn source_cannot_close_its_fence() {
        assert_eq!(fenced("cuda", "R\"(\n```\n)\""), "````cuda\nR\"(\n```\n)\"\n````");
    }
}
