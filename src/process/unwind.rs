//! Finds where functions start, and who called them, in a stopped process.
//!
//! Compilers are shipped without symbols, but they keep `.eh_frame`, the table by which C++
//! exceptions unwind the stack. It has an entry for each function. Only x86-64 is supported.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameOffset, LittleEndian, RegisterRule, UnwindContext,
    UnwindSection, X86_64,
};
use nix::sys::ptrace;
use nix::unistd::Pid;
use object::{Object, ObjectSection, ObjectSegment};
use rustc_hash::FxHashMap;

/// The size of a return address on the stack.
const WORD_BYTES: u64 = 8;

/// The registers of one function call that are needed to find its caller.
pub struct Frame {
    pub instruction: u64,
    pub stack_pointer: u64,
    base_pointer: u64,
}

impl Frame {
    /// The frame of the function in which a thread has stopped.
    #[cfg(target_arch = "x86_64")]
    pub fn innermost(thread: Pid) -> Option<Self> {
        let registers = ptrace::getregs(thread).ok()?;
        Some(Self { instruction: registers.rip, stack_pointer: registers.rsp, base_pointer: registers.rbp })
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn innermost(_thread: Pid) -> Option<Self> {
        None
    }

    /// The caller, if this frame comes from a call through a bad pointer. No instruction has run
    /// since that call, so the return address is still on top of the stack.
    pub fn caller_of_wild_call(&self, thread: Pid) -> Option<Self> {
        Some(Self {
            instruction: call_instruction(thread, self.stack_pointer)?,
            stack_pointer: self.stack_pointer + WORD_BYTES,
            base_pointer: self.base_pointer,
        })
    }
}

/// An executable or a shared library. Its addresses are those in the file, before it is loaded.
pub struct Module {
    segments: Vec<Segment>,
    eh_frame: Vec<u8>,
    bases: BaseAddresses,
    /// Sorted by address.
    functions: Vec<Function>,
}

/// A part of the file that is loaded as a whole.
struct Segment {
    file_offsets: Range<u64>,
    address: u64,
}

struct Function {
    addresses: Range<u64>,
    /// Where its entry is in `.eh_frame`.
    entry: EhFrameOffset,
}

impl Module {
    /// Each file is read only once, since the same tool crashes on thousands of candidates.
    pub fn load(path: &Path) -> Option<Arc<Self>> {
        type Loaded = FxHashMap<PathBuf, Option<Arc<Module>>>;
        static LOADED: LazyLock<Mutex<Loaded>> = LazyLock::new(Mutex::default);

        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.entry(path.to_owned()).or_insert_with(|| Self::read(path).map(Arc::new)).clone()
    }

    pub fn address_of(&self, file_offset: u64) -> Option<u64> {
        let segment = self.segments.iter().find(|segment| segment.file_offsets.contains(&file_offset))?;
        Some(segment.address + file_offset - segment.file_offsets.start)
    }

    pub fn function_start(&self, address: u64) -> Option<u64> {
        Some(self.function_at(address)?.addresses.start)
    }

    /// The frame that called `frame`, whose instruction is at `address` in this module.
    pub fn caller(&self, thread: Pid, frame: &Frame, address: u64) -> Option<Frame> {
        let table = EhFrame::new(&self.eh_frame, LittleEndian);
        let function = self.function_at(address)?;
        let entry = table.fde_from_offset(&self.bases, function.entry, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let rules = entry.unwind_info_for_address(&table, &self.bases, &mut context, address).ok()?;

        // What DWARF calls the canonical frame address is the caller's stack pointer before the call.
        let CfaRule::RegisterAndOffset { register, offset } = *rules.cfa() else { return None };
        let stack_pointer = match register {
            X86_64::RSP => frame.stack_pointer.wrapping_add_signed(offset),
            X86_64::RBP => frame.base_pointer.wrapping_add_signed(offset),
            _ => return None,
        };
        let base_pointer = match rules.register(X86_64::RBP) {
            Some(RegisterRule::Offset(saved)) => read_word(thread, stack_pointer.wrapping_add_signed(saved))?,
            _ => frame.base_pointer,
        };
        let instruction = call_instruction(thread, stack_pointer.checked_sub(WORD_BYTES)?)?;
        Some(Frame { instruction, stack_pointer, base_pointer })
    }

    fn function_at(&self, address: u64) -> Option<&Function> {
        let starting_before = self.functions.partition_point(|function| function.addresses.start <= address);
        self.functions[..starting_before].last().filter(|function| function.addresses.contains(&address))
    }

    fn read(path: &Path) -> Option<Self> {
        let cache = object::ReadCache::new(std::fs::File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let mut segments = Vec::new();
        for segment in file.segments() {
            let (offset, length) = segment.file_range();
            segments.push(Segment { file_offsets: offset..offset + length, address: segment.address() });
        }
        let section = file.section_by_name(".eh_frame")?;
        let eh_frame = section.data().ok()?.to_vec();
        let bases = BaseAddresses::default().set_eh_frame(section.address());
        let functions = functions_in(&eh_frame, &bases);
        Some(Self { segments, eh_frame, bases, functions })
    }
}

/// The functions that `.eh_frame` has entries for, sorted by address.
fn functions_in(eh_frame: &[u8], bases: &BaseAddresses) -> Vec<Function> {
    let table = EhFrame::new(eh_frame, LittleEndian);
    let mut entries = table.entries(bases);
    let mut functions = Vec::new();
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(parsed) = partial.parse(EhFrame::cie_from_offset)
        {
            let addresses = parsed.initial_address()..parsed.end_address();
            functions.push(Function { addresses, entry: EhFrameOffset(parsed.offset()) });
        }
    }
    functions.sort_by_key(|function| function.addresses.start);
    functions
}

/// An address inside the call whose return address is stored at `slot`.
///
/// The return address itself will not do. If the call is the last instruction of its function, as a
/// call of `abort` often is, that address already belongs to the next function.
fn call_instruction(thread: Pid, slot: u64) -> Option<u64> {
    read_word(thread, slot)?.checked_sub(1)
}

fn read_word(thread: Pid, address: u64) -> Option<u64> {
    let word = ptrace::read(thread, address as ptrace::AddressType).ok()?;
    Some(word as u64)
}
