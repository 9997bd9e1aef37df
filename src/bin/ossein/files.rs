//! Reading and writing files.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, result};

/// What ends a command with status 2: wrong usage, or a file that cannot be read or written.
pub struct Failure {
    pub message: String,
}

pub type Result<T> = result::Result<T, Failure>;

impl Failure {
    pub fn new(message: String) -> Self {
        Failure { message }
    }

    pub fn of_file(verb: &str, path: &Path, error: &io::Error) -> Self {
        Failure::new(format!("cannot {verb} {}: {error}", path.display()))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::new(format!("cannot write: {error}"))
    }
}

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output. Once its reader has gone it drops what it gets, so that the command still
/// writes its files and ends with its real status.
pub struct Out;

impl Out {
    pub fn is_closed() -> bool {
        IS_CLOSED.load(Ordering::Relaxed)
    }

    /// Whether a path that is given for an output means standard output.
    pub fn is_named(path: &Path) -> bool {
        matches!(path.to_str(), Some("-" | "/dev/stdout"))
    }

    fn unless_closed<T>(dropped: T, attempt: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                IS_CLOSED.store(true, Ordering::Relaxed);
                Ok(dropped)
            }
            result => result,
        }
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Out::unless_closed(bytes.len(), || io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Out::unless_closed((), || io::stdout().flush())
    }
}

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
        let dangling = |_| fs::read_link(path).map(|link| folder_of(path).join(link));
        let target = fs::canonicalize(path).or_else(dangling).unwrap_or_else(|_| path.to_owned());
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
