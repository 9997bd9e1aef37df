//! Reading and writing files.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// Refuses to write any of `outputs` if one of them is among `inputs`.
pub fn require_distinct(
    outputs: impl IntoIterator<Item = PathBuf>,
    inputs: &[impl AsRef<Path>],
) -> Result<()> {
    let inputs: HashSet<PathBuf> = inputs.iter().flat_map(fs::canonicalize).collect();
    match outputs.into_iter().find(|it| it.canonicalize().is_ok_and(|it| inputs.contains(&it))) {
        Some(both) => {
            Err(Failure::new(format!("{} is an input, and would be overwritten", both.display())))
        }
        None => Ok(()),
    }
}

/// A module's text, with the name that diagnostics give it.
pub struct Input {
    pub name: String,
    pub text: String,
}

pub fn read(path: &Path) -> Result<Input> {
    let (name, text) = match path.to_str() {
        Some("-") => ("<stdin>".to_owned(), io::read_to_string(io::stdin())),
        _ => (path.display().to_string(), fs::read_to_string(path)),
    };
    let text = text.map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => Failure::new(format!(
            "{name} is not UTF-8 text; if it is a compiled Swift module (.swiftmodule, .sib), \
             make SIL of it with `sil-opt`"
        )),
        _ => Failure::of_file("read", path, &error),
    })?;
    Ok(Input { name, text })
}

/// The folder that holds a file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file whole or not at all. It has no name while it is filled, so nothing is left behind
/// if a signal ends the process.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        // A link stays a link, and a device such as `/dev/null` cannot be replaced.
        let dangling = |_| fs::read_link(path).map(|link| folder_of(path).join(link));
        let target = fs::canonicalize(path).or_else(dangling).unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|it| !it.is_file()) {
            // What a device has got cannot be taken back.
            let mut bytes = Vec::new();
            fill(&mut bytes)?;
            return fs::write(target, bytes);
        }
        let mut unnamed = tempfile::tempfile_in(folder_of(&target))?;
        fill(&mut unnamed)?;
        // Only a rename replaces a file at once, and it takes a name to start from.
        let named = tempfile::Builder::new()
            .make_in(folder_of(&target), |path| name(&mut unnamed, path))?;
        old.map_or(Ok(()), |old| fs::set_permissions(named.path(), old.permissions()))?;
        named.persist(target).map_err(|error| error.error)
    };
    attempt().map_err(|error| Failure::of_file("write", path, &error))
}

/// Gives a new name to a file that has none, or where the system cannot do that, to a copy.
fn name(unnamed: &mut fs::File, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, linkat};

        let handle = format!("/proc/self/fd/{}", unnamed.as_raw_fd());
        if linkat(CWD, handle, CWD, path, AtFlags::SYMLINK_FOLLOW).is_ok() {
            return Ok(());
        }
    }
    unnamed.rewind()?;
    let mut copy = fs::File::create_new(path)?;
    io::copy(unnamed, &mut copy).map(drop).inspect_err(|_| _ = fs::remove_file(path))
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write(path, |file| file.write_all(text.as_bytes()))
}
