//! Writes `REPORT.md`.

use super::script::command_line;
use super::{Bundle, Completion, File, Manifest};

/// A longer file is only named.
const MAX_INLINE_LINES: usize = 150;

pub fn render(bundle: &Bundle) -> String {
    let manifest = &bundle.manifest;
    let failure = &manifest.failure;
    let mut sections = vec![format!("# {}", title(bundle))];

    let listings: Vec<_> = bundle.sources.iter().map(|file| listing("src", file)).collect();
    sections.push(format!("## Source\n\n{}", listings.join("\n\n")));
    sections.extend(state_of(bundle).map(String::from));
    let commands: Vec<_> = manifest.commands.iter().map(|words| command_line(words)).collect();
    sections.push(match &bundle.test_script {
        Some(script) => format!(
            "## Test\n\n`sh repro.sh` runs this script in a copy of `src/`, and exits 0 if it does, else 1. The script is \
             as its author wrote it, and may name paths of their machine.\n\n{}",
            listing(".", script)
        ),
        None => format!(
            "## Command\n\n{}\n\nNo GPU is needed. `sh repro.sh` runs this, with CUDA's tools from `CUDA_HOME` or `PATH`. \
             It exits 0 if the failure shows, 1 if the build is clean, and 2 if it cannot tell.",
            fenced("sh", &commands.join("\n"))
        ),
    });
    let site =
        failure.site.as_ref().map(|site| format!("\nthe fault is {}", site.described())).unwrap_or_default();
    sections.push(format!("## Actual result\n\n{}", fenced("text", &format!("{failure}{site}"))));
    sections.push(format!("## Expected result\n\n{}", expectation(bundle)));
    if let (Some(stage), Some(command)) = (&bundle.stage, &manifest.stage_command) {
        sections.push(format!(
            "## Without {}\n\n{} fails in the same way on {}\n\n{}",
            manifest.tools[0].name,
            command[0],
            listing("stage", stage),
            fenced("sh", &command_line(command))
        ));
    }
    sections.push(format!("## Environment\n\n{}", fenced("text", &environment(manifest))));
    sections.push(format!(
        "Made by offrepro {} (signature `{}`): {} tokens, from {}. {}\n",
        manifest.offrepro_version,
        manifest.signature,
        manifest.sizes.tokens,
        manifest.sizes.input_tokens,
        if manifest.proved {
            "`repro.sh` showed the failure from a clean folder."
        } else {
            "`repro.sh` has not shown the failure yet: `offrepro verify` runs it."
        },
    ));
    sections.join("\n\n")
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

fn expectation(bundle: &Bundle) -> String {
    let Manifest { failure, passes_with, .. } = &bundle.manifest;
    match passes_with {
        Some(control) => format!("The file is accepted, as it is by:\n\n{}", fenced("sh", control)),
        None if bundle.test_script.is_some() => "The script does not exit 0.".to_owned(),
        None if failure.exceeds.is_some() => "The file compiles in ordinary time and memory.".to_owned(),
        None if failure.signal.is_some() => "The file compiles, or is refused with a diagnostic.".to_owned(),
        None => "The build does not end with this message.".to_owned(),
    }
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
    let stack = manifest.host.stack_limit_kib.map_or("unlimited".to_owned(), |limit| format!("{limit} KiB"));
    let host = [
        format!("OS: {}", manifest.host.os),
        format!("CPU: {}", manifest.host.cpu),
        format!("stack limit: {stack}"),
    ];
    tools.chain(host).collect::<Vec<_>>().join("\n")
}

fn state_of(bundle: &Bundle) -> Option<&'static str> {
    match (bundle.manifest.completion, bundle.is_raw) {
        (Completion::Preprocessed, _) => {
            Some("This is the whole translation unit, not reduced. It needs no other file of its project.")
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

fn listing(folder: &str, file: &File) -> String {
    let language = match file.name.rsplit('.').next() {
        _ if file.is_binary() => {
            return format!(
                "Warning: `{folder}/{}` is a binary, as its source was not found. Another release may not read it, and it may hold paths.",
                file.name
            );
        }
        Some("cu" | "cup" | "hip") => "cuda",
        Some("f" | "f90" | "cuf") => "fortran",
        Some("ll") => "llvm",
        Some(suffix @ ("c" | "cpp" | "ptx")) => suffix,
        _ => "text",
    };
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
