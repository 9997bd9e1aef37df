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
        Failure {
            message: format!("cannot {verb} {}: {error}", path.display()),
            is_closed_pipe: error.kind() == io::ErrorKind::BrokenPipe,
        }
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
    let text = text.map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => Failure::new(format!(
            "{name} is not UTF-8 text; if it is a compiled Swift module (.swiftmodule, .sib), \
             make SIL of it with `sil-opt`"
        )),
        _ => Failure::of_file("read", path, &error),
    })?;
    Ok(Input { name, text })
}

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

/// The folder that holds a file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, fill: impl FnOnce(&mut fs::File) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        // A link stays a link, and a device such as `/dev/null` cannot be replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|it| !it.is_file()) {
            return fill(&mut fs::File::create(target)?);
        }
        let create = |path: &Path| fs::File::create_new(path);
        let mut file = tempfile::Builder::new().make_in(folder_of(&target), create)?;
        fill(file.as_file_mut())?;
        old.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
        file.persist(target).map(drop).map_err(|error| error.error)
    };
    attempt().map_err(|error| Failure::of_file("write", path, &error))
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write(path, |file| file.write_all(text.as_bytes()))
}

/// The rule for a target, as make and ninja read it.
pub fn make_rule<'a>(target: &Path, sources: impl Iterator<Item = &'a Path>) -> String {
    let escaped = |path: &Path| {
        path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
    };
    sources.fold(escaped(target) + ":", |rule, source| rule + " " + &escaped(source)) + "\n"
}
