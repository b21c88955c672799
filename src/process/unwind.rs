//! Function bounds and callers from `.eh_frame`, which stripped compilers still have.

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

pub struct Frame {
    pub code: u64,
    pub stack: u64,
    base: u64,
}

impl Frame {
    #[cfg(target_arch = "x86_64")]
    pub fn of(pid: Pid) -> Option<Self> {
        let registers = ptrace::getregs(pid).ok()?;
        Some(Self { code: registers.rip, stack: registers.rsp, base: registers.rbp })
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn of(_: Pid) -> Option<Self> {
        None
    }

    /// After a call through a bad pointer, the return address is still on top of the stack.
    pub fn caller_of_wild_call(&self, pid: Pid) -> Option<Self> {
        Some(Self { code: peek(pid, self.stack)?.checked_sub(1)?, stack: self.stack + 8, base: self.base })
    }
}

pub struct Module {
    /// File offsets, and the address that each range starts at.
    segments: Vec<(Range<u64>, u64)>,
    table: Vec<u8>,
    bases: BaseAddresses,
    /// Sorted addresses, and where each function's entry is in the table.
    functions: Vec<(Range<u64>, usize)>,
}

impl Module {
    pub fn load(path: &Path) -> Option<Arc<Self>> {
        type Loaded = FxHashMap<PathBuf, Option<Arc<Module>>>;
        static LOADED: LazyLock<Mutex<Loaded>> = LazyLock::new(Mutex::default);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.entry(path.to_owned()).or_insert_with(|| Self::read(path).map(Arc::new)).clone()
    }

    pub fn address_of(&self, file_offset: u64) -> Option<u64> {
        let (offsets, address) = self.segments.iter().find(|(offsets, _)| offsets.contains(&file_offset))?;
        Some(address + file_offset - offsets.start)
    }

    pub fn function_start(&self, address: u64) -> Option<u64> {
        self.function(address).map(|(addresses, _)| addresses.start)
    }

    pub fn caller(&self, pid: Pid, frame: &Frame, address: u64) -> Option<Frame> {
        let table = EhFrame::new(&self.table, LittleEndian);
        let offset = EhFrameOffset(self.function(address)?.1);
        let entry = table.fde_from_offset(&self.bases, offset, EhFrame::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&table, &self.bases, &mut context, address).ok()?;
        let stack = match *row.cfa() {
            CfaRule::RegisterAndOffset { register: X86_64::RSP, offset } => {
                frame.stack.wrapping_add_signed(offset)
            }
            CfaRule::RegisterAndOffset { register: X86_64::RBP, offset } => {
                frame.base.wrapping_add_signed(offset)
            }
            _ => return None,
        };
        let base = match row.register(X86_64::RBP) {
            Some(RegisterRule::Offset(offset)) => peek(pid, stack.wrapping_add_signed(offset))?,
            _ => frame.base,
        };
        // One less is inside the call, even if that is its function's last instruction.
        Some(Frame { code: peek(pid, stack.checked_sub(8)?)?.checked_sub(1)?, stack, base })
    }

    fn function(&self, address: u64) -> Option<&(Range<u64>, usize)> {
        let index = self.functions.partition_point(|(addresses, _)| addresses.start <= address);
        self.functions.get(index.checked_sub(1)?).filter(|(addresses, _)| addresses.contains(&address))
    }

    fn read(path: &Path) -> Option<Self> {
        let cache = object::ReadCache::new(std::fs::File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let segments = file.segments().map(|segment| {
            let (offset, length) = segment.file_range();
            (offset..offset + length, segment.address())
        });
        let section = file.section_by_name(".eh_frame")?;
        let (table, bases) =
            (section.data().ok()?.to_vec(), BaseAddresses::default().set_eh_frame(section.address()));
        let mut functions = Vec::new();
        let frames = EhFrame::new(&table, LittleEndian);
        let mut entries = frames.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(function) = partial.parse(EhFrame::cie_from_offset)
            {
                functions.push((function.initial_address()..function.end_address(), function.offset()));
            }
        }
        functions.sort_by_key(|(addresses, _)| addresses.start);
        Some(Self { segments: segments.collect(), table, bases, functions })
    }
}

fn peek(pid: Pid, address: u64) -> Option<u64> {
    ptrace::read(pid, address as ptrace::AddressType).ok().map(|word| word as u64)
}
