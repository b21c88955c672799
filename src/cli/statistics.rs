//! The tables of `--stats`: where the time went, and what each pass gained.

use serde_json::json;

use super::output::Output;
use crate::process::machine;
use crate::search::Statistics;
use crate::session::Session;

const NAME_WIDTH: usize = 24;
const NUMBER_WIDTH: usize = 9;

pub fn append(output: &mut Output, statistics: &Statistics, session: &Session) {
    let phases = session.phase_seconds();
    output.text += &heading("phase", &["seconds"]);
    for (name, seconds) in &phases {
        output.text += &row(name, &[format!("{seconds:.2}")]);
    }

    let by_tool = session.query_stats.by_tool();
    output.text += &heading("stage", &["seconds", "runs", "cached"]);
    for (name, totals) in &by_tool {
        output.text += &row(
            name,
            &[format!("{:.2}", totals.seconds), totals.runs.to_string(), totals.cached.to_string()],
        );
    }

    output.text +=
        &heading("pass", &["seconds", "queries", "edits", "accepted", "tokens", "invalid", "lost"]);
    for (name, totals) in &statistics.passes {
        let cells = [
            format!("{:.2}", totals.seconds),
            format!("{:.0}", totals.queries),
            totals.edits.to_string(),
            totals.accepted.to_string(),
            format!("{:.0}", totals.tokens),
            totals.did_not_compile.to_string(),
            totals.lost_failure.to_string(),
        ];
        output.text += &row(name, &cells);
    }

    let (own_cpu, compiler_cpu) = machine::cpu_seconds();
    let memory = machine::peak_memory();
    output.text += &format!(
        "\nCPU: {own_cpu:.1} s in offrepro, {compiler_cpu:.1} s in compilers. offrepro's peak memory: {} MB.\n",
        memory >> 20
    );
    let phases: Vec<_> =
        phases.iter().map(|(name, seconds)| json!({ "name": name, "seconds": seconds })).collect();
    output.json["stats"] = json!({
        "phases": phases,
        "stages": by_tool,
        "passes": statistics.passes,
        "jobs": statistics.jobs,
        "own_cpu_seconds": own_cpu,
        "compiler_cpu_seconds": compiler_cpu,
        "peak_memory_bytes": memory,
    });
}

fn heading(name: &str, columns: &[&str]) -> String {
    format!("\n{}", row(name, columns))
}

/// The name is aligned to the left, and the numbers to the right.
fn row(name: &str, numbers: &[impl AsRef<str>]) -> String {
    let mut line = format!("{name:<NAME_WIDTH$}");
    for number in numbers {
        line += &format!("{:>NUMBER_WIDTH$}", number.as_ref());
    }
    line + "\n"
}
