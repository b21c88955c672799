//! Where a stopped process faulted.

use std::path::PathBuf;

use nix::sys::ptrace;
use nix::sys::signal::Signal;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::unwind::{Frame, Module};
use crate::text;

/// A fault this close to the stack pointer is the stack running out.
const STACK_REACH: u64 = 64 * 1024;
const MAX_FRAMES: usize = 32;
/// A fault in one of these is the fault of whoever called it.
const RUNTIME: [&str; 8] = ["libc.", "libc-", "libm.", "libm-", "libstdc++", "libgcc_s", "libpthread", "ld-"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub signal: i32,
    pub site: Option<Site>,
}

/// Holds for one binary only.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Site {
    /// Where the last frame happened to be says nothing.
    StackOverflow,
    /// The exact instruction moves as the input shrinks; its function does not.
    Function { module: String, offset: u64 },
}

impl Site {
    /// How often an input is run again to see whether it faults at a given site too.
    pub const RERUNS: usize = 8;

    pub fn described(&self) -> String {
        match self {
            Self::StackOverflow => "a stack overflow".to_owned(),
            Self::Function { module, offset } => format!("in the function at {module}+{offset:#x}"),
        }
    }
}

impl Fault {
    /// Whether a program brings this signal on itself.
    pub fn is_fault(signal: i32) -> bool {
        matches!(
            signal,
            libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE | libc::SIGABRT | libc::SIGTRAP
        )
    }

    pub(super) fn locate(pid: Pid, signal: Signal) -> Self {
        Self { signal: signal as i32, site: site(pid, signal) }
    }
}

fn site(pid: Pid, signal: Signal) -> Option<Site> {
    let mut frame = Frame::of(pid)?;
    let info = ptrace::getsiginfo(pid).ok()?;
    // SAFETY: the kernel fills in the address for a SIGSEGV that it raised itself.
    let address = (signal == Signal::SIGSEGV && info.si_code > 0).then(|| unsafe { info.si_addr() } as u64);
    if address.is_some_and(|address| address.abs_diff(frame.stack) < STACK_REACH) {
        return Some(Site::StackOverflow);
    }
    let mappings = code_mappings(pid)?;
    for _ in 0..MAX_FRAMES {
        let Some(mapping) = mappings.iter().find(|it| it.addresses.contains(&frame.code)) else {
            frame = frame.caller_of_wild_call(pid)?;
            continue;
        };
        let module = Module::load(&mapping.path)?;
        let address = module.address_of(frame.code - mapping.addresses.start + mapping.file_offset)?;
        let name = text::from_os(mapping.path.file_name()?);
        if !RUNTIME.iter().any(|prefix| name.starts_with(prefix)) {
            return Some(Site::Function { module: name, offset: module.function_start(address)? });
        }
        frame = module.caller(pid, &frame, address)?;
    }
    None
}

struct Mapping {
    addresses: std::ops::Range<u64>,
    file_offset: u64,
    path: PathBuf,
}

fn code_mappings(pid: Pid) -> Option<Vec<Mapping>> {
    let parse = |line: &str| {
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let mut fields = line.split(' ');
        let (start, end) = fields.next()?.split_once('-')?;
        fields.next().filter(|permissions| permissions.contains('x'))?;
        let path = text::to_path(&line[line.find('/')?..]);
        Some(Mapping { addresses: hex(start)?..hex(end)?, file_offset: hex(fields.next()?)?, path })
    };
    Some(text::read(format!("/proc/{pid}/maps").as_ref()).ok()?.lines().filter_map(parse).collect())
}
