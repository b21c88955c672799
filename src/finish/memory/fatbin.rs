//! Takes the cubins out of an input of a link.
//!
//! nvcc, and clang for CUDA, put a fat binary into the host object. NVIDIA does not document its layout, so
//! whatever does not fit is passed over. clang for OpenMP puts in cubins as they are.

use std::io::Read;

use object::{Object, ObjectSection};

use super::cubin;

const FATBIN_MAGIC: u64 = 0xba55_ed50;
const FATBIN_HEADER_BYTES: usize = 16;

// Places in the header of one image of a fat binary.
const HEADER_SIZE: usize = 4;
const PADDED_SIZE: usize = 8;
const COMPRESSED_SIZE: usize = 16;
const FLAGS: usize = 40;
const FULL_SIZE: usize = 56;

const IS_LZ4: u64 = 0x2000;
const IS_ZSTD: u64 = 0x8000;
/// A size above this comes from a damaged header.
const MAX_IMAGE_BYTES: u64 = 1 << 30;

/// The cubins of `input` that a link for this architecture takes. `input` may be a cubin itself.
pub fn cubins_in(input: &[u8], architecture: u32) -> Vec<Vec<u8>> {
    let mut images = Vec::new();
    if cubin::architecture(input).is_some() {
        images.push(input.to_vec());
    } else if let Ok(object) = object::File::parse(input) {
        let section = |name: &str| object.section_by_name(name).and_then(|section| section.data().ok());
        images.extend(images_in_fatbin(section("__nv_relfatbin").unwrap_or_default()));
        let offloaded = section(".llvm.offloading").unwrap_or_default();
        // An ELF file says itself where its parts are, so it does no harm that more bytes follow it.
        images.extend(
            memchr::memmem::find_iter(offloaded, b"\x7fELF").map(|start| offloaded[start..].to_vec()),
        );
    }
    // Code for `sm_80` serves `sm_86` too, if the input has nothing closer.
    let is_usable = |built_for: &u32| built_for / 10 == architecture / 10 && *built_for <= architecture;
    let closest = images.iter().filter_map(|image| cubin::architecture(image)).filter(is_usable).max();
    images.retain(|image| closest.is_some() && cubin::architecture(image) == closest);
    images
}

fn images_in_fatbin(fatbin: &[u8]) -> Vec<Vec<u8>> {
    let mut images = Vec::new();
    if number(fatbin, 0, 4) != Some(FATBIN_MAGIC) {
        return images;
    }
    let mut rest = fatbin.get(FATBIN_HEADER_BYTES..).unwrap_or_default();
    while let Some((image, after)) = first_image(rest) {
        images.push(image);
        rest = after;
    }
    images
}

/// The first image without its compression, and the bytes after it.
fn first_image(bytes: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (header, rest) = bytes.split_at_checked(number(bytes, HEADER_SIZE, 4)? as usize)?;
    let (stored, rest) = rest.split_at_checked(number(header, PADDED_SIZE, 8)? as usize)?;
    let compressed = stored.get(..number(header, COMPRESSED_SIZE, 4)? as usize)?;
    let full_size = number(header, FULL_SIZE, 8)?.min(MAX_IMAGE_BYTES);
    let flags = number(header, FLAGS, 8)?;

    let mut image = Vec::new();
    if flags & IS_LZ4 != 0 {
        image = lz4_flex::block::decompress(compressed, full_size as usize).ok()?;
    } else if flags & IS_ZSTD != 0 {
        let decoder = ruzstd::decoding::StreamingDecoder::new(compressed).ok()?;
        decoder.take(full_size).read_to_end(&mut image).ok()?;
    } else {
        image.extend_from_slice(stored);
    }
    Some((image, rest))
}

/// The little-endian number of `width` bytes that starts at `place`.
fn number(bytes: &[u8], place: usize, width: usize) -> Option<u64> {
    let digits = bytes.get(place..place + width)?;
    Some(digits.iter().rev().fold(0, |value, &digit| value << 8 | u64::from(digit)))
}
