//! Lists the tools and the machine with which the reproducer was made.

use super::page::Page;
use crate::bundle::contents::Bundle;
use crate::bundle::manifest::Manifest;
use crate::bundle::v1::Tool;

pub fn section(bundle: &Bundle, page: &mut Page) {
    let Manifest { tools, host, findings, .. } = &bundle.manifest;
    let mut lines: Vec<String> = tools.iter().map(describe_tool).collect();
    if let Some(compiler) = &host.compiler {
        lines.push(format!("host compiler: {compiler}"));
    }
    if let Some(kernel) = &findings.triton {
        lines.push(format!(
            "PTX written by: Triton {}",
            kernel.version.as_deref().unwrap_or("(version unknown)")
        ));
    }
    if let Some(target) = gpu_target(&bundle.manifest) {
        lines.push(format!("GPU target: {target}"));
    }
    lines.push(format!("OS: {}", host.os));
    lines.push(format!("CPU: {}", host.cpu));
    match host.stack_limit_kib {
        Some(limit) => lines.push(format!("stack limit: {limit} KiB")),
        None => lines.push("stack limit: unlimited".to_owned()),
    }
    // An empty list may also mean that `--anonymize` has left the modules out.
    if !findings.modules.is_empty() {
        lines.push(format!("loaded modules: {}", findings.modules.join(" ")));
    }

    page.heading("Environment");
    page.block("text", &lines.join("\n"));
}

fn describe_tool(tool: &Tool) -> String {
    let version = tool.version.as_deref().unwrap_or("(version unknown)");
    let line = if tool.path == tool.name {
        format!("{}: {version}", tool.name)
    } else {
        format!("{}: {version}, at {}", tool.name, tool.path)
    };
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
