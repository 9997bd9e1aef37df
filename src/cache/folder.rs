//! The files of a cache: which there are, and which must go.
//!
//! Invariant: no file is read, changed or removed unless its name has the form
//! `ossein-BUILD-RANDOM.pack`, or ends in `.part` while it is written.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Fingerprint;
use super::pack::{Entry, Pack, PackWriter};

/// A hash of the library's source, in 16 digits.
const BUILD: &str = env!("OSSEIN_BUILD");
/// The length of the random part of a name.
const RANDOM_LETTERS: usize = 16;
/// With more packs than this, the smallest are merged.
const MOST_PACKS: usize = 48;
/// How many are merged at least.
const MERGED_PACKS: usize = 16;
/// The most packs that are read, should many processes add theirs at once.
const MOST_OPEN_PACKS: usize = 128;
/// The most entries that are tried for one key.
const MOST_CANDIDATES: usize = 16;
/// A writer has long locked its file when it is this old.
const LOCKING_TIME: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    limit: u64,
}

/// A file that a cache wrote.
struct CacheFile {
    path: PathBuf,
    size: u64,
    used: SystemTime,
    is_finished: bool,
    is_of_this_build: bool,
}

/// The entries of all packs, by key.
#[derive(Default)]
pub(super) struct Index {
    packs: Vec<Arc<Pack>>,
    entries: FxHashMap<Fingerprint, SmallVec<[(usize, Entry); 1]>>,
}

impl Index {
    /// The entries under a key, the latest first.
    pub fn candidates(&self, key: Fingerprint) -> SmallVec<[(Arc<Pack>, Entry); 1]> {
        let found = self.entries.get(&key).into_iter().flatten().take(MOST_CANDIDATES);
        found.map(|&(pack, entry)| (Arc::clone(&self.packs[pack]), entry)).collect()
    }
}

impl Folder {
    pub fn open(path: PathBuf, limit: u64) -> io::Result<Self> {
        fs::create_dir_all(&path)?;
        fs::read_dir(&path)?;
        // The process may change its working directory.
        Ok(Folder { path: std::path::absolute(path)?, limit })
    }

    /// The cache's files, the most recently used first.
    fn files(&self) -> Vec<CacheFile> {
        let file = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let (stem, extension) = name.to_str()?.strip_prefix("ossein-")?.split_once('.')?;
            let (build, random) = stem.split_once('-')?;
            let is_ours = matches!(extension, "pack" | "part")
                && (build.len(), random.len()) == (BUILD.len(), RANDOM_LETTERS)
                && build.bytes().all(|it| it.is_ascii_hexdigit())
                && random.bytes().all(|it| it.is_ascii_alphanumeric());
            let metadata = entry.metadata().ok().filter(|it| is_ours && it.is_file())?;
            Some(CacheFile {
                path: entry.path(),
                size: metadata.len(),
                used: metadata.modified().ok()?,
                is_finished: extension == "pack",
                is_of_this_build: build == BUILD,
            })
        };
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut files = Vec::from_iter(entries.filter_map(file));
        files.sort_by_key(|file| Reverse(file.used));
        files
    }

    fn own_packs(&self) -> Vec<CacheFile> {
        let mut files = self.files();
        files.retain(|file| file.is_finished && file.is_of_this_build);
        files
    }

    pub fn size(&self) -> u64 {
        self.files().iter().map(|file| file.size).sum()
    }

    pub fn index(&self) -> Index {
        let mut index = Index::default();
        for (pack, entries) in self.own_packs().iter().take(MOST_OPEN_PACKS).filter_map(open_pack) {
            index.entries.reserve(entries.len());
            for entry in entries {
                index.entries.entry(entry.key).or_default().push((index.packs.len(), entry));
            }
            index.packs.push(Arc::new(pack));
        }
        index
    }

    pub fn new_pack(&self) -> io::Result<PackWriter> {
        let (prefix, mut builder) = (format!("ossein-{BUILD}-"), tempfile::Builder::new());
        builder.prefix(&prefix).rand_bytes(RANDOM_LETTERS).suffix(".part");
        // As for any new file, the umask decides who else may read it.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let file = builder.tempfile_in(&self.path)?;
        // Where a file system has no locks, nobody can take this one either.
        _ = file.as_file().try_lock();
        let destination = file.path().with_extension("pack");
        Ok(PackWriter::new(file, destination, self.limit))
    }

    /// Removes what killed processes have left, and what is past the limit, and merges small packs.
    /// Other processes may be doing the same, so no failure matters.
    pub fn tidy(&self) {
        let mut size = 0;
        for file in self.files() {
            let is_spare = if file.is_finished {
                size += file.size;
                size > self.limit
            } else {
                file.used.elapsed().is_ok_and(|age| age > LOCKING_TIME)
                    && File::open(&file.path).is_ok_and(|it| it.try_lock().is_ok())
            };
            if is_spare {
                _ = fs::remove_file(&file.path);
            }
        }
        let mut packs = self.own_packs();
        if packs.len() > MOST_PACKS {
            packs.sort_by_key(|file| file.size);
            _ = self.merge(&packs[..packs.len() - MOST_PACKS + MERGED_PACKS]);
        }
    }

    fn merge(&self, files: &[CacheFile]) -> io::Result<()> {
        let mut writer = self.new_pack()?;
        for (pack, entries) in files.iter().filter_map(open_pack) {
            for entry in entries {
                if let Some(bytes) = pack.read(entry) {
                    writer.add(entry, &bytes)?;
                }
            }
        }
        writer.finish(files.iter().map(|file| file.used).max())?;
        files.iter().for_each(|file| _ = fs::remove_file(&file.path));
        Ok(())
    }
}

/// Opens a pack, or removes it if its list is damaged.
fn open_pack(file: &CacheFile) -> Option<(Pack, Vec<Entry>)> {
    let pack = Pack::open(File::open(&file.path).ok()?).ok()?;
    if pack.is_none() {
        _ = fs::remove_file(&file.path);
    }
    pack
}
