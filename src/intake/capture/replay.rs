//! Writes a recorded call as files, and as a command that makes the call again.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::calls::{Buffer, Call};
use super::suspects::Suspects;
use crate::driver::{Command, Library, host_options};
use crate::intake::found::{Build, CommandSource};
use crate::intake::provenance::Provenance;
use crate::intake::resolve::command_of;
use crate::intake::step::RecordedStep;
use crate::problem::Problem;
use crate::process::{self, Invocation};
use crate::text;

/// A longer name of a buffer is cut, as it becomes that of a file.
const MAX_STEM_LENGTH: usize = 60;

/// A command for each suspect, of which there must be one. `provenance` learns which call made each input of a link.
pub fn failing_call(suspects: &Suspects, mut provenance: Provenance) -> Result<Build, Problem> {
    let unwritable = |error: io::Error| {
        Problem::passing(format!("cannot save the inputs of a call: {error}"), "check disk space and TMPDIR")
    };
    let mut commands: Vec<Command> = Vec::new();
    for &index in &suspects.order {
        for call in simplest_first(&suspects.calls[index]) {
            let writer = CallWriter { all_calls: &suspects.calls, provenance: &mut provenance };
            commands.push(command_of(writer.invocation(&call).map_err(unwritable)?)?);
        }
    }
    let source = commands[0].inputs().next().map(text::to_path).unwrap_or_default();
    Ok(Build {
        commands,
        origin: CommandSource::Watched,
        source,
        provenance,
        substitutions: Vec::new(),
        triton_version: None,
    })
}

/// nvJitLink compiles some inputs as they are added. If it fails then, that input alone may be enough.
fn simplest_first(call: &Call) -> Vec<Call> {
    let mut calls = vec![call.clone()];
    if call.function.starts_with("nvJitLinkAdd") && call.is_unfinished() && call.inputs.len() > 1 {
        let mut alone = call.clone();
        alone.inputs.drain(..call.inputs.len() - 1);
        calls.insert(0, alone);
    }
    calls
}

struct CallWriter<'a> {
    all_calls: &'a [Call],
    provenance: &'a mut Provenance,
}

impl<'a> CallWriter<'a> {
    /// Writes the inputs of a call to a new folder, and returns the command that makes the call again.
    fn invocation(mut self, call: &Call) -> io::Result<Invocation> {
        // The folder goes with the scratch folder that it lies in.
        let folder = process::temporary_folder()?.keep();
        let library = Library::of_file(&text::from_os(&call.library));
        let directory = if call.directory.is_dir() { &call.directory } else { &folder };
        let mut invocation = Invocation::new([text::from_os(&call.library)], directory);
        invocation.words.extend(call.options.iter().filter(|option| !option.trim().is_empty()).cloned());
        if library == Some(Library::Nvrtc) {
            invocation.words.extend(write_for_nvrtc(call, &folder)?);
            return Ok(invocation);
        }
        if call.is_verified {
            invocation.words.push(host_options::VERIFY.to_owned());
        }
        for (input, number) in call.inputs.iter().zip(1..) {
            let contents = match &input.contents {
                Some(contents) => contents.to_vec(),
                None => std::fs::read(directory.join(text::to_path(&input.name)))?,
            };
            if library == Some(Library::Nvvm) && Library::is_own_libdevice(&call.library, &contents) {
                invocation.words.push(host_options::LIBDEVICE.to_owned());
                continue;
            }
            // Two inputs may have the same name.
            let stem = folder.join(number.to_string()).join(stem_of(input, "module"));
            let suffix = if library == Some(Library::Nvvm) { "ll" } else { "ptx" };
            invocation.words.push(text::from_os(self.write_module(&contents, &stem, suffix)?));
        }
        Ok(invocation)
    }

    /// Writes one input of libnvvm or nvJitLink. `text_suffix` is for one that is to be reduced as it is.
    fn write_module(&mut self, contents: &[u8], stem: &Path, text_suffix: &str) -> io::Result<PathBuf> {
        let text = without_terminator(contents);
        let is_text = !text.contains(&0);
        // PTX that another call made is reduced as it is. That needs only one library to show the failure.
        if is_text {
            let path = stem.with_extension(text_suffix);
            write(&path, text)?;
            return Ok(path);
        }
        let path = stem.with_extension("o");
        write(&path, contents)?;
        if let Some((maker, result)) = self.maker_of(contents) {
            let writer = CallWriter { all_calls: &[], provenance: &mut *self.provenance };
            let mut making = writer.invocation(maker)?;
            making.words.extend([
                format!("{}={result}", host_options::RESULT),
                "-o".to_owned(),
                text::from_os(&path),
            ]);
            self.provenance.record(RecordedStep::new(making).as_slice());
        }
        Ok(path)
    }

    /// The call whose result these bytes are, and which of its results, such as `LTOIR`.
    fn maker_of(&self, contents: &[u8]) -> Option<(&'a Call, &'a str)> {
        for call in self.all_calls {
            for result in &call.results {
                if result.contents.as_deref().map(without_terminator) == Some(without_terminator(contents)) {
                    return Some((call, result.name.split_once("Get")?.1));
                }
            }
        }
        None
    }
}

/// Writes the source and the headers of a call of NVRTC, and returns the arguments that name them.
fn write_for_nvrtc(call: &Call, folder: &Path) -> io::Result<Vec<String>> {
    let mut words: Vec<String> =
        call.name_expressions.iter().map(|name| format!("{}={name}", host_options::NAME)).collect();
    let program = &call.inputs[0];
    let sources = folder.join("sources");
    let source = sources.join(stem_of(program, "kernel")).with_extension("cu");
    write(&source, program.contents.as_deref().unwrap_or_default())?;

    let mut list = String::new();
    for (index, header) in call.headers.iter().enumerate() {
        let contents = header.contents.as_deref().unwrap_or_default();
        // Under its own name, a header is found when the user's files are gathered. No name may leave the folder.
        let name = text::to_path(&header.name);
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_)));
        let mut path = sources.join(name);
        if !is_plain || path.exists() || write(&path, contents).is_err() {
            path = folder.join(format!("{index}.h"));
            write(&path, contents)?;
        }
        list += &format!("{}\n{}\n", header.name, text::from_os(path));
    }
    if !call.headers.is_empty() {
        let path = folder.join("headers");
        write(&path, &text::encode(&list))?;
        words.push(format!("{}={}", host_options::HEADERS, text::from_os(path)));
        words.push(format!("-I{}", text::from_os(&sources)));
    }
    // NVRTC looks for headers in the folder that the program's name implies, and the source is no longer there.
    if !call.options.iter().any(|option| option.ends_with("-no-source-include")) {
        let named_folder = program.name.rsplit_once('/').map_or(".", |(named_folder, _)| named_folder);
        words.push(format!("-I{named_folder}/"));
    }
    words.push(text::from_os(source));
    Ok(words)
}

/// The name that the program gave a buffer, made fit for a file. It may be a path, or something like `<string>`.
fn stem_of(buffer: &Buffer, fallback: &str) -> String {
    let name = text::file_name(&buffer.name).split('.').next().unwrap_or_default();
    let is_allowed = |character: &char| character.is_ascii_alphanumeric() || *character == '_';
    let stem: String = name.chars().filter(is_allowed).take(MAX_STEM_LENGTH).collect();
    // NVRTC and cuda.core give this name to a program that has none.
    if stem.is_empty() || stem == "default_program" { fallback.to_owned() } else { stem }
}

/// A program may or may not count the zero byte that ends a text.
fn without_terminator(contents: &[u8]) -> &[u8] {
    let length = contents.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    &contents[..length]
}

fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    std::fs::write(path, contents)
}
