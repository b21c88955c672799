//! Reads the log that `hook.c` writes, and puts the records of each program or link together.
//!
//! A record is a line `KIND PID PARENT HANDLE NAME_LENGTH DATA_LENGTH`, and then the bytes of its name and its
//! data. The handle is the library's own for one program or link.

use std::io::{self, BufRead, Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::driver::Toolkit;
use crate::intake::programs::is_step_program;
use crate::process::tool_name;
use crate::text;

/// Whether a program is a compiler or one of its tools. Some of those call the libraries too, as nvlink and
/// the HPC compilers' nvvmd call libnvvm. Their failures are those of a step of the build.
pub fn is_toolchain_program(name: &str) -> bool {
    is_step_program(name) || Toolkit::holds(name) || name == "nvvmd"
}

/// All that a process has given a compiler library for one program or link.
#[derive(Clone, Default)]
pub struct Call {
    /// The library's file.
    pub library: PathBuf,
    pub pid: i32,
    /// The working folder of the process.
    pub directory: PathBuf,
    pub options: Vec<String>,
    pub inputs: Vec<Buffer>,
    pub headers: Vec<Buffer>,
    pub name_expressions: Vec<String>,
    pub is_verified: bool,
    /// The last function that did any work, such as `nvrtcCompileProgram`. It is empty if none has.
    pub function: String,
    pub has_error: bool,
    /// What the process has fetched, each under the name of the function that did so.
    pub results: Vec<Buffer>,
    /// How many functions are running. One of the library's may call another that is recorded too.
    depth: usize,
}

/// A source, a header, a module or a result, which the process had in memory.
#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    /// This is `None` if `name` is the path of a file that the library reads itself.
    pub contents: Option<Arc<[u8]>>,
}

impl Call {
    /// Whether the library is still at work, or the process has died in it.
    pub fn is_unfinished(&self) -> bool {
        self.depth > 0
    }
}

/// The calls of a whole build, in the order in which they were started.
#[derive(Default)]
pub struct Calls {
    pub all: Vec<Call>,
    /// The index of the call that each handle of each process now stands for.
    current: FxHashMap<(i32, String), usize>,
    /// Each distinct buffer, so that a header which goes into thousands of calls is held once.
    buffers: rustc_hash::FxHashSet<Arc<[u8]>>,
}

struct Record {
    kind: String,
    pid: i32,
    parent: i32,
    handle: String,
    name: String,
    data: Vec<u8>,
}

impl Calls {
    /// Reads the records that have been added to the log. One that is not complete yet is left for the next time.
    pub fn read_more(&mut self, log: &mut (impl BufRead + Seek)) -> io::Result<()> {
        loop {
            let start = log.stream_position()?;
            let Some(record) = Record::read(log) else {
                log.seek(io::SeekFrom::Start(start))?;
                return Ok(());
            };
            self.add(record);
        }
    }

    fn add(&mut self, record: Record) {
        if record.kind == "create" {
            if is_toolchain_program(tool_name(&text::decode(&record.data))) {
                return;
            }
            let call = Call { library: text::to_path(&record.name), ..Call::default() };
            self.start(call, &record);
            return;
        }
        let Some(index) = self.index_of(&record) else { return };
        let buffer = Buffer { name: record.name, contents: Some(self.shared(&record.data)) };
        let call = &mut self.all[index];
        match record.kind.as_str() {
            "begin" => {
                call.depth += 1;
                call.function = buffer.name;
                call.directory = text::to_path(&text::decode(&record.data));
            }
            "end" => {
                call.depth = call.depth.saturating_sub(1);
                call.has_error |= buffer.name == "error";
            }
            // The outer function has recorded the same inputs.
            _ if call.is_unfinished() => {}
            "options" => call.options.clear(),
            "option" => call.options.push(buffer.name),
            "name" => call.name_expressions.push(buffer.name),
            "verify" => call.is_verified = true,
            "input" => call.inputs.push(buffer),
            "file" => call.inputs.push(Buffer { contents: None, ..buffer }),
            "header" => call.headers.push(buffer),
            "result" => call.results.push(buffer),
            other => tracing::debug!("a record of the unknown kind {other:?} is left out"),
        }
    }

    fn start(&mut self, call: Call, record: &Record) -> usize {
        let index = self.all.len();
        self.all.push(Call { pid: record.pid, ..call });
        self.current.insert((record.pid, record.handle.clone()), index);
        index
    }

    /// A process may go on with a handle that its parent made before a fork. It then gets a copy of that call.
    fn index_of(&mut self, record: &Record) -> Option<usize> {
        if let Some(&index) = self.current.get(&(record.pid, record.handle.clone())) {
            return Some(index);
        }
        let of_parent = *self.current.get(&(record.parent, record.handle.clone()))?;
        Some(self.start(self.all[of_parent].clone(), record))
    }

    fn shared(&mut self, data: &[u8]) -> Arc<[u8]> {
        if let Some(known) = self.buffers.get(data) {
            return Arc::clone(known);
        }
        let buffer: Arc<[u8]> = data.into();
        self.buffers.insert(Arc::clone(&buffer));
        buffer
    }
}

impl Record {
    /// Returns `None` at the end of the log, and for a record that is cut short.
    fn read(log: &mut impl BufRead) -> Option<Self> {
        let mut line = String::new();
        log.read_line(&mut line).ok()?;
        let fields: Vec<&str> = line.strip_suffix('\n')?.split(' ').collect();
        let [kind, pid, parent, handle, name_length, data_length] = fields[..] else { return None };
        let name = read_exactly(log, name_length.parse().ok()?)?;
        Some(Self {
            kind: kind.to_owned(),
            pid: pid.parse().ok()?,
            parent: parent.parse().ok()?,
            handle: handle.to_owned(),
            name: text::decode(&name).into_owned(),
            data: read_exactly(log, data_length.parse().ok()?)?,
        })
    }
}

fn read_exactly(log: &mut impl Read, length: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    log.take(length).read_to_end(&mut bytes).ok()?;
    if bytes.len() as u64 == length { Some(bytes) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(kind: &str, pid: i32, handle: &str, name: &str, data: &str) -> String {
        format!("{kind} {pid} 1 {handle} {} {}\n{name}{data}", name.len(), data.len())
    }

    #[test]
    fn tells_apart_calls_that_interleave_or_share_a_handle() {
        let records = [
            record("create", 1, "a", "libnvrtc.so", ""),
            record("create", 1, "b", "libnvrtc.so", ""),
            record("input", 1, "a", "first.cu", "int a;\n"),
            record("input", 1, "b", "second.cu", "int b;\n"),
            record("begin", 1, "a", "nvrtcCompileProgram", "/"),
            // A child goes on with its parent's second program.
            record("begin", 2, "b", "nvrtcCompileProgram", "/"),
            record("end", 1, "a", "error", ""),
            record("create", 1, "a", "libnvrtc.so", ""),
            record("input", 1, "a", "third.cu", "int c;\n"),
        ];
        let whole = records.concat().into_bytes();
        let mut log = io::Cursor::new(whole[..whole.len() - 3].to_vec());
        let mut calls = Calls::default();
        calls.read_more(&mut log).unwrap();
        assert!(calls.all[3].inputs.is_empty());
        *log.get_mut() = whole;
        calls.read_more(&mut log).unwrap();

        let describe =
            |call: &Call| format!("{} {} {}", call.inputs[0].name, call.has_error, call.is_unfinished());
        let described: Vec<String> = calls.all.iter().map(describe).collect();
        let expected =
            ["first.cu true false", "second.cu false false", "second.cu false true", "third.cu false false"];
        assert_eq!(described, expected);
    }
}
