//! Finds the function in which a traced process crashed, so that two crashes can be told apart.

use std::ops::Range;
use std::path::PathBuf;

use nix::sys::ptrace;
use nix::unistd::Pid;
use procfs::FromBufRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMaps};

use super::frame::Frame;
use super::unwind::Module;
use crate::text;

/// A bad access within this many bytes of the stack pointer means that the stack has run out.
const STACK_REACH: u64 = 64 * 1024;
/// How far up the stack we look for a function that is not part of the runtime.
const MAX_FRAMES: usize = 32;
/// How the file names of the C and C++ runtime libraries start. A crash inside one of them, as in
/// `abort` or `memcpy`, is put down to the function that called it.
const RUNTIME_LIBRARIES: [&str; 8] =
    ["libc.", "libc-", "libm.", "libm-", "libstdc++", "libgcc_s", "libpthread", "ld-"];

/// A signal that a process brought on itself, and where it did so.
#[derive(Clone, Debug)]
pub struct Fault {
    pub signal: i32,
    pub site: Option<Site>,
}

/// The place of a crash. Sites can be compared only between runs of the very same binary.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// No function is recorded, since it is chance which one was running when the stack ran out.
    StackOverflow,
    /// The start of the function. The crashing instruction is not used, because it can change as the
    /// input shrinks while the function stays the same.
    Function { module: String, offset: u64 },
}

impl Site {
    /// A crash can move between sites from run to run. An input is run this many more times to see
    /// whether it also crashes at a given site.
    pub const RERUNS: usize = 8;

    pub fn described(&self) -> String {
        match self {
            Self::StackOverflow => "a stack overflow".to_owned(),
            Self::Function { module, offset } => format!("in the function at {module}+{offset:#x}"),
        }
    }
}

impl Fault {
    /// Whether a program brings this signal on itself, as opposed to being sent it from outside.
    pub fn is_fault(signal: i32) -> bool {
        matches!(
            signal,
            libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE | libc::SIGABRT | libc::SIGTRAP
        )
    }

    /// Examines a thread that ptrace has stopped just before it receives `signal`.
    pub(super) fn locate(thread: Pid, signal: i32) -> Self {
        Self { signal, site: site_of(thread, signal) }
    }
}

/// Walks up the stack to the first function that is not part of the runtime.
fn site_of(thread: Pid, signal: i32) -> Option<Site> {
    let mut frame = Frame::innermost(thread)?;
    if signal == libc::SIGSEGV && has_overflowed_stack(thread, &frame) {
        return Some(Site::StackOverflow);
    }
    let mappings = code_mappings(thread)?;
    for _ in 0..MAX_FRAMES {
        let Some(mapping) = mappings.iter().find(|mapping| mapping.addresses.contains(&frame.instruction))
        else {
            frame = frame.caller_of_wild_call(thread)?;
            continue;
        };
        let module = Module::load(&mapping.path)?;
        let file_offset = frame.instruction - mapping.addresses.start + mapping.file_offset;
        let address = module.address_of(file_offset)?;
        let name = text::from_os(mapping.path.file_name()?);
        let is_runtime = RUNTIME_LIBRARIES.iter().any(|prefix| name.starts_with(prefix));
        if !is_runtime {
            return Some(Site::Function { module: name, offset: module.function_start(address)? });
        }
        frame = module.caller(thread, &frame, address)?;
    }
    None
}

fn has_overflowed_stack(thread: Pid, frame: &Frame) -> bool {
    let Ok(info) = ptrace::getsiginfo(thread) else { return false };
    let is_from_kernel = info.si_code > 0;
    if !is_from_kernel {
        return false;
    }
    // SAFETY: the kernel fills in the address for a SIGSEGV that it raised itself.
    let accessed = unsafe { info.si_addr() } as u64;
    accessed.abs_diff(frame.stack_pointer) < STACK_REACH
}

/// A part of a file that is mapped into a process as code.
struct Mapping {
    addresses: Range<u64>,
    file_offset: u64,
    path: PathBuf,
}

fn code_mappings(thread: Pid) -> Option<Vec<Mapping>> {
    // `procfs` refuses a path that is not UTF-8, so it is given the file with such bytes escaped.
    let listing = text::read(format!("/proc/{thread}/maps").as_ref()).ok()?;
    let mut mappings = Vec::new();
    for map in MemoryMaps::from_buf_read(listing.as_bytes()).ok()? {
        if let MMapPath::Path(escaped) = &map.pathname
            && map.perms.contains(MMPermissions::EXECUTE)
        {
            let (start, end) = map.address;
            let path = text::to_path(escaped.to_str()?);
            mappings.push(Mapping { addresses: start..end, file_offset: map.offset, path });
        }
    }
    Some(mappings)
}
