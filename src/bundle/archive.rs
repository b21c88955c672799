//! The tarball. Its headers name no owner, and reading one writes nothing.

use std::io::{self, Read, Write};
use std::path::{Component, Path};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::contents::{Files, mode_of};
use super::manifest;
use crate::text;

const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_ENTRIES: usize = 100_000;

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
        builder.append_data(
            &mut header,
            text::to_path(&format!("{folder_name}/{path}")),
            bytes.as_slice(),
        )?;
    }
    builder.into_inner()?.finish().map(drop)
}

/// The regular files, by their path in the bundle. Links and devices are left out.
pub fn unpack(tarball: &Path) -> io::Result<Files> {
    let mut archive =
        tar::Archive::new(GzDecoder::new(std::fs::File::open(tarball)?).take(MAX_UNPACKED_BYTES));
    let mut files = Files::new();
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        if count == MAX_ENTRIES || entry.raw_file_position().saturating_add(entry.size()) > MAX_UNPACKED_BYTES
        {
            let limits = format!("{} GiB or {MAX_ENTRIES} files", MAX_UNPACKED_BYTES >> 30);
            return Err(io::Error::other(format!("it unpacks to more than the limit of {limits}")));
        }
        let path = entry.path()?.into_owned();
        let parts = path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => Ok(text::from_os(name)),
            _ => Err(io::Error::other(format!("{} lies outside the bundle", path.display()))),
        });
        let name = parts.collect::<io::Result<Vec<_>>>()?.join("/");
        if entry.header().entry_type().is_file() {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            // As with tar, a later entry replaces an earlier one.
            files.insert(name, bytes);
        }
    }
    files.remove("");
    // `tar -C bundle .` leaves the top folder out.
    if files.contains_key(manifest::FILE_NAME) {
        return Ok(files);
    }
    Ok(files
        .into_iter()
        .filter_map(|(path, bytes)| Some((path.split_once('/')?.1.to_owned(), bytes)))
        .collect())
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
