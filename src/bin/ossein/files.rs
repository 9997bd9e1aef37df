//! Reading and writing files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, result};

/// What ends a command with status 2: wrong usage, or a file that cannot be read or written.
pub struct Failure {
    pub message: String,
    /// The reader of standard output has gone, which is not worth a word.
    pub is_closed_pipe: bool,
}

pub type Result<T> = result::Result<T, Failure>;

impl Failure {
    pub fn new(message: String) -> Self {
        Failure { message, is_closed_pipe: false }
    }

    pub fn of_file(verb: &str, path: &Path, error: &io::Error) -> Self {
        Failure::new(format!("cannot {verb} {}: {error}", path.display()))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure {
            message: format!("cannot write: {error}"),
            is_closed_pipe: error.kind() == io::ErrorKind::BrokenPipe,
        }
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
    Ok(Input { name, text: text.map_err(|error| Failure::of_file("read", path, &error))? })
}

/// The interface of a module, from the first folder that has one.
pub fn read_interface(dirs: &[PathBuf], module: &str) -> Option<String> {
    dirs.iter().find_map(|dir| {
        let nested =
            fs::read_dir(dir.join(format!("{module}.swiftmodule"))).into_iter().flatten().flatten();
        let nested = nested
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|it| it == "swiftinterface"));
        // The shortest name is that of the public interface, beside `.private` and `.package` ones.
        let public = nested.min_by_key(|path| (path.as_os_str().len(), path.clone()));
        [dir.join(format!("{module}.swiftinterface"))]
            .into_iter()
            .chain(public)
            .find_map(|path| fs::read_to_string(path).ok())
    })
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let attempt = || -> io::Result<()> {
        // A link stays a link, and a device such as `/dev/null` cannot be replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|it| !it.is_file()) {
            return fs::write(target, text);
        }
        let folder =
            target.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        old.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
        file.persist(target).map(drop).map_err(|error| error.error)
    };
    attempt().map_err(|error| Failure::of_file("write", path, &error))
}
