//! Packs and unpacks a bundle's tarball. Its headers name no owner, and unpacking writes nothing to disk.

use std::io::{self, Read, Write};
use std::path::{Component, Path};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::layout::{Files, MANIFEST, mode_of};
use crate::text;

// A tarball is unpacked into memory, and may come from anyone.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 100_000;

/// Writes a gzipped tarball that has the files below `folder_name`.
pub fn pack(files: &Files, folder_name: &str, out: impl Write) -> io::Result<()> {
    let now = std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs());
    let mut builder = tar::Builder::new(GzEncoder::new(out, Compression::default()));
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(mode_of(path));
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(now);
        let path_in_tarball = text::to_path(&format!("{folder_name}/{path}"));
        builder.append_data(&mut header, path_in_tarball, bytes.as_slice())?;
    }
    builder.into_inner()?.finish()?;
    Ok(())
}

/// Reads the regular files, by their path in the bundle. Links and devices are left out.
pub fn unpack(tarball: &Path) -> io::Result<Files> {
    let decompressed = GzDecoder::new(std::fs::File::open(tarball)?).take(MAX_UNPACKED_BYTES);
    let mut archive = tar::Archive::new(decompressed);
    let mut files = Files::new();
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        let end_of_entry = entry.raw_file_position().saturating_add(entry.size());
        if count == MAX_ENTRIES || end_of_entry > MAX_UNPACKED_BYTES {
            let limits = format!("{} GiB or {MAX_ENTRIES} files", MAX_UNPACKED_BYTES >> 30);
            return Err(io::Error::other(format!("it unpacks to more than the limit of {limits}")));
        }
        let name = relative_name(&entry.path()?)?;
        if entry.header().entry_type().is_file() && !name.is_empty() {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            // As with tar, a later entry replaces an earlier one of the same name.
            files.insert(name, bytes);
        }
    }
    Ok(without_top_folder(files))
}

/// An entry's path without any `./`. It is an error if the path is absolute or has a `..`.
fn relative_name(path: &Path) -> io::Result<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::Normal(name) => names.push(text::from_os(name)),
            _ => return Err(io::Error::other(format!("{} lies outside the bundle", path.display()))),
        }
    }
    Ok(names.join("/"))
}

fn without_top_folder(files: Files) -> Files {
    // A tarball that was made with `tar -C bundle .` has no top folder.
    if files.contains_key(MANIFEST) {
        return files;
    }
    let mut inner = Files::new();
    for (path, bytes) in files {
        if let Some((_, inner_path)) = path.split_once('/') {
            inner.insert(inner_path.to_owned(), bytes);
        }
    }
    inner
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_path_that_climbs_out() {
        let tarball = tempfile::NamedTempFile::new().unwrap();
        let mut builder = tar::Builder::new(GzEncoder::new(&tarball, Compression::fast()));
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..9].copy_from_slice(b"x/../../y");
        header.set_size(0);
        header.set_cksum();
        builder.append(&header, io::empty()).unwrap();
        builder.into_inner().unwrap().finish().unwrap();
        assert!(unpack(tarball.path()).unwrap_err().to_string().contains("outside the bundle"));
    }

    #[test]
    fn a_later_entry_wins_with_or_without_a_top_folder() {
        for top in ["bundle/", ""] {
            let tarball = tempfile::NamedTempFile::new().unwrap();
            let mut builder = tar::Builder::new(GzEncoder::new(&tarball, Compression::fast()));
            for (path, contents) in [("manifest.json", b"{"), ("src/a.c", b"1"), ("src/a.c", b"2")] {
                let mut header = tar::Header::new_gnu();
                header.set_size(1);
                builder.append_data(&mut header, format!("{top}{path}"), &contents[..]).unwrap();
            }
            builder.into_inner().unwrap().finish().unwrap();
            assert_eq!(unpack(tarball.path()).unwrap()["src/a.c"], b"2");
        }
    }
}
