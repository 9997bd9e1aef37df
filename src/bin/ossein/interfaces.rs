//! The `.swiftinterface` files under `-I`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// Finds modules' interfaces in the `-I` folders, and remembers what it has read.
#[derive(Default)]
pub struct Interfaces {
    pub dirs: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// An interface that is there but cannot be read.
    pub failure: Option<Failure>,
}

impl Interfaces {
    /// The interface of a module, from the first folder that has one.
    pub fn load(&mut self, module: &str) -> Option<String> {
        let found = self.dirs.iter().find_map(|dir| find_interface(dir, module).transpose())?;
        let text = found.and_then(|path| {
            let text = fs::read_to_string(&path).map_err(|it| Failure::of_file("read", &path, &it));
            self.read.push(path);
            text
        });
        text.map_err(|failure| self.failure.get_or_insert(failure)).ok()
    }
}

fn find_interface(dir: &Path, module: &str) -> Result<Option<PathBuf>> {
    let (plain, bundle) =
        (dir.join(format!("{module}.swiftinterface")), dir.join(format!("{module}.swiftmodule")));
    if plain.symlink_metadata().is_ok() {
        return Ok(Some(plain));
    }
    if !bundle.is_dir() {
        return Ok(None);
    }
    let entries = fs::read_dir(&bundle).map_err(|it| Failure::of_file("read", &bundle, &it))?;
    let paths = entries.flatten().map(|entry| entry.path());
    let interfaces = paths.filter(|it| it.extension().is_some_and(|it| it == "swiftinterface"));
    // The shortest name is that of the public interface, beside `.private` and `.package` ones.
    Ok(interfaces.min_by_key(|path| (path.as_os_str().len(), path.clone())))
}
