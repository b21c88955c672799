//! The results of the commands, for a person and as JSON.

use indicatif::HumanCount;
use serde_json::{Map, Value, json};

use super::output::Output;
use super::progress::query_count;
use crate::bundle::{
    Bundle, Checked, Completion, Decision, File, Folder, Manifest, PATCH, TriggerPlace, command_line,
    failure_json, memory_table, validity_summary,
};
use crate::diagnose::Diagnosis;
use crate::failure::Signature;
use crate::problem::{Class, Problem};
use crate::run::Reduction;
use crate::{process, search, table, text};

/// A longer reproducer is not printed.
const MAX_SHOWN_LINES: usize = 40;
const MAX_SHOWN_BYTES: usize = 8000;

/// The exit code for a failure that does not show, or is another one.
const EXIT_NOT_REPRODUCED: u8 = 1;
/// The exit code for bad usage or a broken environment.
const EXIT_UNUSABLE: u8 = 2;

pub fn reduction(reduction: &Reduction) -> Output {
    let Reduction { bundle, folder, can_resume, .. } = reduction;
    let name = reduction.diagnosis.build.source().map_or("the link", |source| text::file_name(&source.name));
    let mut output = of_bundle(bundle, folder, name, *can_resume);
    // Both have `failure`, and that of the bundle counts: the run may have found that the fault site moves.
    let mut json = diagnosis(&reduction.diagnosis).json;
    for (field, value) in output.json.as_object().into_iter().flatten() {
        json[field] = value.clone();
    }
    json["jobs"] = json!(reduction.jobs);
    json["panics"] = json!(search::panic_count());
    output.json = json;
    output
}

/// For a resumed run that has nothing left to do.
pub fn finished(bundle: &Bundle, folder: &Folder) -> Output {
    // The summary then starts with "Reduced it already, from".
    of_bundle(bundle, folder, "it already,", false)
}

/// The signature names the kind of failure, and the failure is this one bug of that kind.
pub fn diagnosis(diagnosis: &Diagnosis) -> Output {
    let Diagnosis { signature, failure, build, command_source, .. } = diagnosis;
    let executable = &diagnosis.process.executable;
    let words = build.words();
    let printed = failure.as_printed_in(&diagnosis.run.output);
    let mut text = format!("signature:   {}\nwhat failed: {printed}\n", signature.name);
    if let Some(site) = &failure.site {
        text += &format!("fault:       {}\n", site.described());
    }
    text += &format!("tool:        {}\n", executable.display());
    text += &format!("command:     {}\n", text::shell_line(&words));
    text += &format!("from:        {command_source}\n");
    let json = json!({
        "signature": signature.name,
        "failure": failure_json(failure),
        "executable": text::from_os(executable),
        "source": build.source().map(|source| &source.name),
        "driver": build.command().map_or("script", |command| command.driver.name()),
        "original_command": words,
        "command_origin": command_source.name(),
        "build_seconds": diagnosis.run.elapsed.as_secs_f64(),
    });
    Output::new(text, json)
}

pub fn verified(manifest: &Manifest, version: Option<&str>) -> Output {
    let Manifest { signature, failure, tools, .. } = manifest;
    // The first bundles were all made with nvcc, and scripts from that time read `nvcc_version`.
    let driver = tools.first().map_or("nvcc", |tool| &tool.name);
    let text = format!(
        "verified {signature} with {driver} {}: {failure}\n",
        version.unwrap_or("of unknown version")
    );
    let json = json!({
        "reproduced": true,
        "signature": signature,
        "failure": failure_json(failure),
        "driver_version": version,
        "nvcc_version": if driver == "nvcc" { version } else { None },
    });
    Output::new(text, json)
}

pub fn signatures() -> Output {
    let signatures = Signature::all();
    let lines =
        signatures.iter().map(|signature| format!("{:<27} {}\n", signature.name, signature.description));
    Output::new(lines.collect(), json!({ "signatures": signatures }))
}

/// The text of an error goes to standard error, so this has only its JSON and its exit code.
pub fn problem(problem: &Problem) -> Output {
    let mut details = Map::new();
    for (label, detail) in &problem.details {
        details.insert(label.replace(' ', "_"), Value::from(detail.as_str()));
    }
    Output {
        text: String::new(),
        json: json!({ "error": problem.what, "details": details, "next": problem.next }),
        code: if problem.class == Class::NotShown { EXIT_NOT_REPRODUCED } else { EXIT_UNUSABLE },
    }
}

/// `name` says what was reduced, and follows the verb of the first line. docs/bundle.md explains the fields.
fn of_bundle(bundle: &Bundle, folder: &Folder, name: &str, can_resume: bool) -> Output {
    let manifest = &bundle.manifest;
    let findings = &manifest.findings;
    let decision = Decision::of(bundle);
    let mut text =
        format!("{}\n{}\n{}", headline(manifest, name), decision_block(&decision), details(bundle, folder));
    if can_resume {
        text +=
            &format!("  go on:    offrepro resume {}\n", shell_words::quote(&text::from_os(&folder.path)));
    }
    if let Some(account) = &findings.memory
        && !account.variables.is_empty()
    {
        text += &format!("\nWhat adds up in your build:\n{}\n", text::printable(&memory_table(account)));
    }
    for file in bundle.sources.iter().filter(|file| is_worth_showing(file)) {
        text.push('\n');
        if bundle.sources.len() > 1 {
            text += &format!("{}:\n", file.name);
        }
        text += &file.text;
    }
    let json = json!({
        "signature": manifest.signature,
        "decision": decision,
        "wrong_result": findings.wrong_result,
        "can_resume": can_resume,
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
        "triggers": findings.triggers,
        "trigger_place": findings.trigger_place,
        "workarounds": findings.workarounds,
        "patch": findings.patch,
        "did_not_help": findings.did_not_help,
        "not_anonymized": findings.not_anonymized,
        "runs": findings.runs,
        "validity": findings.validity,
        "memory": findings.memory,
    });
    Output::new(text, json)
}

/// The questions of a decision in one column, and their answers in the next.
pub fn decision_block(decision: &Decision) -> String {
    let rows = decision.answers().map(|(question, answer)| vec![question.to_owned(), answer]);
    text::printable(&table::lines(&rows, &[]).join("\n")) + "\n"
}

fn headline(manifest: &Manifest, name: &str) -> String {
    let verb = match manifest.completion {
        Completion::Reduced => "Reduced",
        Completion::Partial if process::interruption().is_some() => "Interrupted: partly reduced",
        Completion::Partial => "Time limit reached: partly reduced",
        // This is the result of `--no-reduce`.
        Completion::Preprocessed => "Preprocessed",
    };
    format!(
        "{verb} {name} from {} to {} tokens in {:.1} s ({}).\n",
        HumanCount(manifest.sizes.input_tokens as u64),
        HumanCount(manifest.sizes.tokens as u64),
        manifest.seconds,
        query_count(manifest.queries),
    )
}

fn details(bundle: &Bundle, folder: &Folder) -> String {
    let Manifest { signature, commands, findings, .. } = &bundle.manifest;
    let failure = bundle.manifest.printed_failure();
    let commands: Vec<String> = commands.iter().map(|command| command_line(command)).collect();
    let mut source = folder.path.join("src");
    if let [only] = &bundle.sources[..] {
        source.push(&only.name);
    }
    let mut text = format!("  failure:  {signature}: {failure}\n");
    text += &format!("  command:  {}\n", commands.join("\n            "));
    if let Some(wrong) = &findings.wrong_result {
        let reference: Vec<String> =
            wrong.reference_commands.iter().map(|command| command_line(command)).collect();
        text += &format!("  right:    {}\n", reference.join("\n            "));
        for line in findings.output.lines() {
            text += &format!("  {line}\n");
        }
        text += &format!("  checks:   {}\n", wrong.checks.join("\n            "));
    }
    text += &format!("  source:   {}\n", source.display());
    text += &format!("  report:   {}\n", folder.path.join("REPORT.md").display());
    text += &format!("  tarball:  {}\n", folder.tarball.display());
    if let Some(validity) = &findings.validity {
        text += &format!("  valid:    {}\n", validity_summary(validity));
    }
    for trigger in &findings.triggers {
        text += &format!("  trigger:  {trigger}\n");
    }
    if let Some(TriggerPlace { line, .. }) = &findings.trigger_place {
        let function = line.function.as_ref().map(|function| format!(", in {function}"));
        text += &format!("  where:    {}{}\n", line.position(), function.unwrap_or_default());
    }
    if let Some(patch) = &findings.patch {
        text += &format!("  patch:    {}: {}\n", folder.path.join(PATCH).display(), patch.change);
    }
    for workaround in findings.workarounds.as_deref().unwrap_or_default() {
        let caveat =
            if workaround.checked == Some(Checked::Command) { " (no later link was checked)" } else { "" };
        text += &format!("  workaround: {}{caveat}\n", workaround.change);
    }
    for kept in findings.not_anonymized.as_deref().unwrap_or_default() {
        text += &format!("  not anonymized: {kept}\n");
    }
    text
}

fn is_worth_showing(file: &File) -> bool {
    !file.is_binary() && file.text.len() < MAX_SHOWN_BYTES && file.text.lines().count() <= MAX_SHOWN_LINES
}
