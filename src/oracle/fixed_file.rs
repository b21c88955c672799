//! Moves the files that are never edited between the disk and a test case.
//!
//! They are always copied, because a tool could write to the user's file through a link.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::case::FixedFile;
use crate::text;

pub fn read(name: String, path: &Path) -> io::Result<FixedFile> {
    let is_executable = path.metadata()?.permissions().mode() & 0o111 != 0;
    Ok(FixedFile { name, contents: std::fs::read(path)?.into(), is_executable })
}

pub fn read_under_own_name(path: &Path) -> io::Result<FixedFile> {
    read(text::from_os(path.file_name().unwrap_or_default()), path)
}

pub fn hash(path: &Path) -> io::Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize())
}

pub fn write(file: &FixedFile, path: &Path) -> io::Result<()> {
    std::fs::write(path, &file.contents)?;
    if file.is_executable {
        make_executable(path)?;
    }
    Ok(())
}

pub fn write_script(script: &str, path: &Path) -> io::Result<()> {
    std::fs::write(path, text::encode(script))?;
    make_executable(path)
}

fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
}
