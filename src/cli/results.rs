//! What goes to stdout, for a person and as JSON. JSON fields are only ever added.

use indicatif::HumanCount;
use serde_json::{Value, json};

use crate::bundle::{Bundle, Completion, Findings, Folder, Manifest, command_line, failure_json};

use crate::failure::Signature;
use crate::pipeline::{Diagnosis, Reduction, Session};
use crate::problem::{Class, Problem};
use crate::process::{self, machine};
use crate::text;

/// A longer reproducer is not printed.
const MAX_SHOWN_LINES: usize = 40;

pub struct Output {
    pub text: String,
    pub json: Value,
    /// The exit status.
    pub code: u8,
}

impl Output {
    pub fn new(text: String, json: Value) -> Self {
        Self { text, json, code: 0 }
    }
}

pub fn problem(problem: &Problem) -> Output {
    let details: serde_json::Map<_, _> =
        problem.details.iter().map(|(label, detail)| (label.replace(' ', "_"), json!(detail))).collect();
    Output {
        text: String::new(),
        json: json!({ "error": problem.what, "details": details, "next": problem.next }),
        code: if problem.class == Class::NotShown { 1 } else { 2 },
    }
}

pub fn signatures() -> Output {
    let lines = Signature::all().into_iter().map(|it| format!("{:<27} {}\n", it.name, it.description));
    Output::new(lines.collect(), json!({ "signatures": Signature::all() }))
}

pub fn diagnosis(diagnosis: &Diagnosis) -> Output {
    let Diagnosis { signature, failure, command, origin, .. } = diagnosis;
    let site =
        failure.site.as_ref().map(|site| format!("fault:       {}\n", site.described())).unwrap_or_default();
    let (name, tool) = (&signature.name, diagnosis.process.executable.display());
    let text = format!(
        "signature:   {name}\nwhat failed: {failure}\n{site}tool:        {tool}\ncommand:     {command}\nfrom:        {origin}\n"
    );
    let json = json!({
        "signature": name,
        "failure": failure_json(failure),
        "executable": text::from_os(&diagnosis.process.executable),
        "source": diagnosis.source.as_ref().map(|it| &it.name),
        "driver": command.driver.name(),
        "original_command": command.words(),
        "command_origin": origin.name(),
        "build_seconds": diagnosis.run.elapsed.as_secs_f64(),
    });
    Output::new(text, json)
}

pub fn verified(manifest: &Manifest, version: Option<&str>) -> Output {
    let driver = manifest.tools.first().map_or("nvcc", |tool| &tool.name);
    let Manifest { signature, failure, .. } = manifest;
    let text = format!(
        "verified {signature} with {driver} {}: {failure}\n",
        version.unwrap_or("of unknown version")
    );
    let json = json!({
        "reproduced": true,
        "signature": signature,
        "failure": failure_json(failure),
        "driver_version": version,
        "nvcc_version": version.filter(|_| driver == "nvcc"),
    });
    Output::new(text, json)
}

pub fn reduction(reduction: &Reduction) -> Output {
    let Reduction { bundle, folder, .. } = reduction;
    let name = reduction.diagnosis.source.as_ref().map_or("the link", |it| text::file_name(&it.name));
    let mut output = of_bundle(bundle, folder, name, reduction.can_resume);
    let Value::Object(mut all) = diagnosis(&reduction.diagnosis).json else { return output };
    all.extend(output.json.as_object().cloned().unwrap_or_default());
    all.insert("jobs".to_owned(), json!(reduction.jobs));
    output.json = Value::Object(all);
    output
}

/// For a resumed run that has nothing left to do.
pub fn finished(bundle: &Bundle, folder: &Folder) -> Output {
    of_bundle(bundle, folder, "it already,", false)
}

fn of_bundle(bundle: &Bundle, folder: &Folder, name: &str, can_resume: bool) -> Output {
    let manifest = &bundle.manifest;
    let verb = match manifest.completion {
        Completion::Reduced => "Reduced",
        Completion::Partial if process::interruption().is_some() => "Interrupted: partly reduced",
        Completion::Partial => "Time limit reached: partly reduced",
        Completion::Preprocessed => "Preprocessed",
    };
    let source = match &bundle.sources[..] {
        [only] => folder.path.join("src").join(&only.name),
        _ => folder.path.join("src"),
    };
    let mut text = format!(
        "{verb} {} from {} to {} tokens in {:.1} s ({} queries).\n  failure:  {}: {}\n  command:  {}\n  source:   {}\n  report:   {}\n  tarball:  {}\n",
        name,
        HumanCount(manifest.sizes.input_tokens as u64),
        HumanCount(manifest.sizes.tokens as u64),
        manifest.seconds,
        HumanCount(manifest.queries),
        manifest.signature,
        manifest.failure,
        manifest.commands.iter().map(|it| command_line(it)).collect::<Vec<_>>().join("\n            "),
        source.display(),
        folder.path.join("REPORT.md").display(),
        folder.tarball.display(),
    );
    let Findings { triggers, workarounds, not_anonymized, .. } = &manifest.findings;
    text.extend(triggers.iter().map(|it| format!("  trigger:  {it}\n")));
    text.extend(workarounds.iter().flatten().map(|it| format!("  workaround: {}\n", it.change)));
    text.extend(not_anonymized.iter().flatten().map(|it| format!("  not anonymized: {it}\n")));
    text.extend(can_resume.then(|| {
        format!("  go on:    offrepro resume {}\n", shell_words::quote(&text::from_os(&folder.path)))
    }));
    let is_short = |text: &str| text.lines().count() <= MAX_SHOWN_LINES && text.len() < 200 * MAX_SHOWN_LINES;
    for file in bundle.sources.iter().filter(|it| is_short(&it.text) && !it.is_binary()) {
        let heading = if bundle.sources.len() > 1 { format!("{}:\n", file.name) } else { String::new() };
        text.push_str(&format!("\n{heading}{}", file.text));
    }
    let json = json!({ "signature": manifest.signature, "can_resume": can_resume,

        "failure": failure_json(&manifest.failure),
        "completion": manifest.completion,
        "proved": manifest.proved,
        "bundle": text::from_os(&folder.path),
        "tarball": text::from_os(&folder.tarball),
        "commands": manifest.commands,
        "input_tokens": manifest.sizes.input_tokens,
        "tokens": manifest.sizes.tokens,
        "seconds": manifest.seconds,
        "queries": manifest.queries,

        "triggers": triggers,
        "workarounds": workarounds,
        "not_anonymized": not_anonymized,
        "runs": manifest.findings.runs,
    });

    Output::new(text, json)
}

pub fn with_statistics(mut output: Output, reduction: &Reduction, session: &Session) -> Output {
    let (phases, stages, passes) =
        (session.phase_seconds(), session.ledger.stages(), &reduction.statistics.passes);
    let ((own_cpu, compiler_cpu), memory) = (machine::cpu_seconds(), machine::peak_memory());
    let mut lines = vec![format!("\n{:<24}{:>9}", "phase", "seconds")];
    lines.extend(phases.iter().map(|(name, seconds)| format!("{name:<24}{seconds:>9.2}")));
    lines.push(format!("\n{:<24}{:>9}{:>9}{:>9}", "stage", "seconds", "runs", "cached"));
    lines.extend(
        stages
            .iter()
            .map(|(name, it)| format!("{name:<24}{:>9.2}{:>9}{:>9}", it.seconds, it.runs, it.cached)),
    );
    lines.push(format!(
        "\n{:<24}{:>9}{:>9}{:>9}{:>9}{:>9}",
        "pass", "seconds", "queries", "edits", "accepted", "tokens"
    ));
    lines.extend(passes.iter().map(|(name, it)| {
        format!(
            "{name:<24}{:>9.2}{:>9.0}{:>9}{:>9}{:>9.0}",
            it.seconds, it.queries, it.edits, it.accepted, it.tokens
        )
    }));
    lines.push(format!("\nCPU: {own_cpu:.1} s in offrepro, {compiler_cpu:.1} s in compilers. offrepro's peak memory: {} MB.\n", memory >> 20));
    output.text.push_str(&lines.join("\n"));
    output.json["stats"] = json!({
        "phases": phases.iter().map(|(name, seconds)| json!({ "name": name, "seconds": seconds })).collect::<Vec<_>>(),
        "stages": stages,
        "passes": passes,
        "jobs": reduction.statistics.jobs,
        "own_cpu_seconds": own_cpu,
        "compiler_cpu_seconds": compiler_cpu,
        "peak_memory_bytes": memory,
    });
    output
}
