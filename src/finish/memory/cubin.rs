//! Reads the functions and variables of a cubin, which is an ELF file of code for one of NVIDIA's GPUs.

use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};
use rustc_hash::FxHashMap;

use super::device_code::{Definition, Kind, Pointers};
use crate::failure::MemorySpace;

type Cubin<'a> = ElfFile64<'a, Endianness>;

// Places in the header of an ELF file.
const OS_ABI: usize = 7;
const MACHINE: usize = 18;
const FLAGS: usize = 48;

const CUDA_MACHINE: u8 = 190;
/// Cubins of this ABI have their architecture in the second byte of the flags. Older ones have it in the first.
const SECOND_CUDA_ABI: u8 = 0x41;
/// The bit of a symbol's `st_other` that marks a kernel.
const IS_KERNEL: u8 = 0x10;

// The section `.nv.callgraph` is a list of pairs. A pair that starts with 0 says what the next ones mean.
const ADDRESS_IS_TAKEN: i32 = -2;
const CALLS_POINTER: i32 = -3;

/// The `80` of a cubin for `sm_80`. `None` if the bytes do not start with a cubin.
pub fn architecture(bytes: &[u8]) -> Option<u32> {
    if !bytes.starts_with(b"\x7fELF") || *bytes.get(MACHINE)? != CUDA_MACHINE {
        return None;
    }
    let place = if bytes[OS_ABI] == SECOND_CUDA_ABI { FLAGS + 1 } else { FLAGS };
    Some(u32::from(*bytes.get(place)?))
}

/// There are none if the cubin is damaged.
pub fn definitions_in(bytes: &[u8]) -> Vec<Definition> {
    let Ok(cubin) = Cubin::parse(bytes) else { return Vec::new() };
    let mut pointers = pointers_by_symbol(&cubin);
    let mut definitions = Vec::new();
    for symbol in cubin.symbols() {
        let own_pointers = pointers.remove(&symbol.index().0).unwrap_or_default();
        definitions.extend(definition_of(&symbol, own_pointers, &cubin));
    }
    definitions
}

/// Each pair that matters here is the index of a function's symbol, and the place of a prototype among the strings.
fn pointers_by_symbol(cubin: &Cubin) -> FxHashMap<usize, Pointers> {
    let graph = cubin.section_by_name(".nv.callgraph").and_then(|section| section.data().ok());
    let (numbers, _) = graph.unwrap_or_default().as_chunks::<4>();
    let (pairs, _) = numbers.as_chunks::<2>();
    let mut by_symbol: FxHashMap<usize, Pointers> = FxHashMap::default();
    let mut meaning = 0;
    for &[first, second] in pairs {
        let symbol = u32::from_le_bytes(first) as usize;
        if symbol == 0 {
            meaning = i32::from_le_bytes(second);
            continue;
        }
        let Ok(prototype) = cubin.elf_symbol_table().strings().get(u32::from_le_bytes(second)) else {
            continue;
        };
        let prototype = String::from_utf8_lossy(prototype).into_owned();
        match meaning {
            ADDRESS_IS_TAKEN => by_symbol.entry(symbol).or_default().called_as = Some(prototype),
            CALLS_POINTER => by_symbol.entry(symbol).or_default().calls.push(prototype),
            _ => {}
        }
    }
    by_symbol
}

fn definition_of(symbol: &ElfSymbol64<Endianness>, pointers: Pointers, cubin: &Cubin) -> Option<Definition> {
    let section = cubin.section_by_index(symbol.section_index()?).ok()?;
    let kind = match symbol.kind() {
        SymbolKind::Section => return None,
        SymbolKind::Text => {
            let is_kernel = symbol.elf_symbol().st_other.0 & IS_KERNEL != 0;
            Kind::Function { is_kernel, uses: symbols_used_by(&section, cubin), pointers }
        }
        _ => Kind::Variable { space: space_of(section.name().ok()?)?, bytes: symbol.size() },
    };
    Some(Definition { symbol: symbol.name().ok()?.to_owned(), is_public: !symbol.is_local(), kind })
}

/// Each function has a section of its own, with a relocation for each use of a symbol.
fn symbols_used_by(section: &ElfSection64<Endianness>, cubin: &Cubin) -> Vec<String> {
    let mut names = Vec::new();
    for (_, relocation) in section.relocations() {
        if let RelocationTarget::Symbol(index) = relocation.target()
            && let Ok(name) = cubin.symbol_by_index(index).and_then(|symbol| symbol.name())
        {
            names.push(name.to_owned());
        }
    }
    names
}

fn space_of(section: &str) -> Option<MemorySpace> {
    if section.starts_with(".nv.shared") || section == ".nv_debug.shared" {
        return Some(MemorySpace::Shared);
    }
    // The other banks of constant memory hold the parameters of kernels, and the compiler's own constants.
    if section == ".nv.constant3" {
        return Some(MemorySpace::Constant);
    }
    None
}
