//! Finds where functions start, and who called them, in a stopped process.
//!
//! Compilers are shipped without symbols, but they keep `.eh_frame`, the table by which C++
//! exceptions unwind the stack. It has an entry for each function.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameOffset, LittleEndian, RegisterRule, UnwindContext,
    UnwindSection,
};
use nix::unistd::Pid;
use object::{Object, ObjectSection, ObjectSegment};
use rustc_hash::FxHashMap;

use super::frame::{FRAME_POINTER, Frame, STACK_POINTER, read_word};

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
        let mut table = EhFrame::new(&self.eh_frame, LittleEndian);
        // Without this, gimli refuses the entry of a function that signs its return address.
        if cfg!(target_arch = "aarch64") {
            table.set_vendor(gimli::Vendor::AArch64);
        }
        let function = self.function_at(address)?;
        let entry = table.fde_from_offset(&self.bases, function.entry, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let rules = entry.unwind_info_for_address(&table, &self.bases, &mut context, address).ok()?;

        // What DWARF calls the canonical frame address is the caller's stack pointer before the call.
        let CfaRule::RegisterAndOffset { register, offset } = *rules.cfa() else { return None };
        let stack_pointer = match register {
            STACK_POINTER => frame.stack_pointer.wrapping_add_signed(offset),
            FRAME_POINTER => frame.frame_pointer.wrapping_add_signed(offset),
            _ => return None,
        };
        let saved = |register| match rules.register(register) {
            Some(RegisterRule::Offset(place)) => read_word(thread, stack_pointer.wrapping_add_signed(place)),
            _ => None,
        };
        let frame_pointer = saved(FRAME_POINTER).unwrap_or(frame.frame_pointer);
        let return_address = saved(entry.cie().return_address_register()).or(frame.link_register)?;
        Frame::returning_to(return_address, stack_pointer, frame_pointer)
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
