//! The `.swiftinterface` files under `-I`.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// The interfaces of one module and target, the fullest first: the public one leaves out `@_spi`.
const KINDS: [&str; 3] = [".private.swiftinterface", ".package.swiftinterface", ".swiftinterface"];

/// Finds modules' interfaces in the `-I` folders, and remembers what it has read.
pub struct Interfaces {
    dirs: Vec<PathBuf>,
    target: String,
    pub read: Vec<PathBuf>,
    /// An interface that is there but cannot be read.
    pub failure: Option<Failure>,
}

impl Interfaces {
    /// The default target is this machine's.
    pub fn new(dirs: Vec<PathBuf>, target: Option<&str>) -> Self {
        let target = target.map_or_else(host_triple, str::to_owned);
        Interfaces { dirs, target, read: Vec::new(), failure: None }
    }

    /// The interface of a module, from the first folder that has one.
    pub fn load(&mut self, module: &str) -> Option<String> {
        let found = self.dirs.iter().find_map(|dir| self.find(dir, module).transpose())?;
        let text = found.and_then(|path| {
            let text = fs::read_to_string(&path).map_err(|it| Failure::of_file("read", &path, &it));
            self.read.push(path);
            text
        });
        text.map_err(|failure| self.failure.get_or_insert(failure)).ok()
    }

    fn find(&self, dir: &Path, module: &str) -> Result<Option<PathBuf>> {
        let (plain, bundle) = (fullest(dir, module), dir.join(format!("{module}.swiftmodule")));
        if plain.is_some() || !bundle.is_dir() {
            return Ok(plain);
        }
        let entries = fs::read_dir(&bundle).map_err(|it| Failure::of_file("read", &bundle, &it))?;
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let triples: BTreeSet<String> = names
            .filter_map(|name| KINDS.iter().find_map(|it| name.strip_suffix(it)).map(str::to_owned))
            .collect();
        let wanted = Target::of(&self.target);
        let ranked = triples.iter().filter_map(|it| Some((Target::of(it).distance(wanted)?, it)));
        // A module that was built for one target alone leaves no doubt about what the input imported.
        let only = triples.first().filter(|_| triples.len() == 1);
        match ranked.min().map(|(_, triple)| triple).or(only) {
            Some(triple) => Ok(fullest(&bundle, triple)),
            None if triples.is_empty() => Ok(None),
            None => Err(Failure::new(format!(
                "{} has no interface for {}; choose one with --target: {}",
                bundle.display(),
                self.target,
                Vec::from_iter(triples).join(", "),
            ))),
        }
    }
}

fn fullest(folder: &Path, stem: &str) -> Option<PathBuf> {
    let mut paths = KINDS.iter().map(|kind| folder.join(format!("{stem}{kind}")));
    paths.find(|path| path.symlink_metadata().is_ok())
}

fn host_triple() -> String {
    match OS {
        "linux" => format!("{ARCH}-unknown-linux-gnu"),
        "windows" => format!("{ARCH}-unknown-windows-msvc"),
        "macos" => format!("{ARCH}-apple-macos"),
        _ => format!("{ARCH}-unknown-{OS}"),
    }
}

/// The parts of a triple that decide what an interface says, each in one spelling.
#[derive(Clone, Copy)]
struct Target<'a> {
    architecture: &'a str,
    system: &'a str,
    environment: &'a str,
}

impl<'a> Target<'a> {
    fn of(triple: &'a str) -> Self {
        let mut parts = triple.split('-');
        let [architecture, _vendor, system, environment] =
            std::array::from_fn(|_| parts.next().unwrap_or(""));
        let unversioned =
            |part: &'a str| part.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        Target {
            architecture: match architecture {
                "arm64" => "aarch64",
                "amd64" => "x86_64",
                other => other,
            },
            system: match unversioned(system) {
                "macosx" | "darwin" => "macos",
                other => other,
            },
            environment: unversioned(environment),
        }
    }

    /// How far this is from the wanted target, if it can stand in for that.
    fn distance(self, wanted: Target<'_>) -> Option<u8> {
        let is_same_system = (self.system, self.environment) == (wanted.system, wanted.environment);
        match (self.architecture, wanted.architecture) {
            (own, wanted) if own == wanted && is_same_system => Some(0),
            // Apple's own modules are built for `arm64e` alone.
            ("arm64e", "aarch64") if is_same_system => Some(1),
            // Older toolchains name an interface by its architecture.
            (own, wanted) if own == wanted && self.system.is_empty() => Some(2),
            _ => None,
        }
    }
}
