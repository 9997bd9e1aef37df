//! Bytes by fingerprint, in a folder that processes share.
//!
//! Each process adds one file, a [`pack`], which never changes once it has its name. So readers
//! need no lock, and a process that is killed leaves nothing that another would read.
//!
//! Invariant: the bytes that are found under a key were put under that key, by this build. Whatever
//! goes wrong with a file makes its entries missing, and nothing else.

mod fingerprint;
mod folder;
mod pack;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::{fmt, io};

pub(crate) use fingerprint::{Fingerprint, Fingerprinter};
use folder::{Folder, Index};
use pack::{Entry, PackWriter};

use crate::profile::locked;

/// A folder in which results outlast the process. Its clones share it.
///
/// Give it to [`Driver::with_cache`](crate::Driver::with_cache), or return it from
/// [`Db::cache`](crate::Db::cache). No answer depends on it, and it may be deleted at any time.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let text = "sil [ossa] @f : $@convention(thin) () -> () {\nbb0:\n  unreachable\n}";
/// for hits in [0, 1] {
///     let cache = ossein::Cache::open(&folder)?;
///     let mut driver = ossein::Driver::default().with_cache(cache.clone());
///     driver.set_text("a.sil", text);
///     assert_eq!(driver.check(), []);
///     assert_eq!(cache.statistics().hits, hits);
///     cache.save()?;
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Cache(Arc<Shared>);

struct Shared {
    folder: Folder,
    /// What the folder held when it was first asked, after the last save.
    index: RwLock<OnceLock<Index>>,
    writing: Mutex<Writing>,
    hits: AtomicU64,
    misses: AtomicU64,
    bytes_read: AtomicU64,
    bytes_written: AtomicU64,
}

enum Writing {
    NotYet,
    Pack(Box<PackWriter>),
    /// Nothing more is written. The next save takes the error.
    Failed(Option<io::Error>),
}

/// What a [`Cache`] has done since it was opened.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct CacheStatistics {
    /// How often a function's result, or its machine code, was found.
    pub hits: u64,
    /// How often it was looked for and had to be computed.
    pub misses: u64,
    /// The bytes of the entries that were read.
    pub bytes_read: u64,
    /// The bytes of the entries that were added.
    pub bytes_written: u64,
    /// The size of the cache's files now.
    pub bytes_stored: u64,
}

impl Cache {
    /// The size in bytes that [`open`](Self::open) keeps a cache within.
    pub const DEFAULT_LIMIT: u64 = 512 << 20;

    /// The cache in a folder, which is made if there is none.
    ///
    /// # Errors
    ///
    /// If the folder cannot be made or listed.
    pub fn open(folder: impl AsRef<Path>) -> io::Result<Cache> {
        Cache::open_with_limit(folder, Cache::DEFAULT_LIMIT)
    }

    /// The same with another limit in bytes. Past it, each [`save`](Self::save) removes the files
    /// that were used longest ago.
    ///
    /// # Errors
    ///
    /// If the folder cannot be made or listed.
    pub fn open_with_limit(folder: impl AsRef<Path>, limit: u64) -> io::Result<Cache> {
        let folder = Folder::open(PathBuf::from(folder.as_ref()), limit)?;
        let (index, hits, misses, bytes_read, bytes_written) = Default::default();
        let writing = Mutex::new(Writing::NotYet);
        Ok(Cache(Arc::new(Shared {
            folder,
            index,
            writing,
            hits,
            misses,
            bytes_read,
            bytes_written,
        })))
    }

    /// Makes the new results available to later runs, and brings the folder within its limit.
    /// Dropping the last clone does the same, but tells nobody of an error.
    ///
    /// # Errors
    ///
    /// If something could not be written, now or since the last call. The cache then adds nothing
    /// more, still serves what it has, and gives no further error.
    pub fn save(&self) -> io::Result<()> {
        self.0.save()
    }

    /// The hits, misses and bytes so far.
    pub fn statistics(&self) -> CacheStatistics {
        let Shared { folder, hits, misses, bytes_read, bytes_written, .. } = &*self.0;
        let [hits, misses, bytes_read, bytes_written] =
            [hits, misses, bytes_read, bytes_written].map(|it| it.load(Ordering::Relaxed));
        CacheStatistics { hits, misses, bytes_read, bytes_written, bytes_stored: folder.size() }
    }

    /// Offers the entries under a key to `accept`, the latest first, until it takes one.
    pub(crate) fn find<T>(
        &self,
        key: Fingerprint,
        mut accept: impl FnMut(Vec<u8>) -> Option<T>,
    ) -> Option<T> {
        // The lock is not held while `accept` runs, since that may ask the cache again.
        let candidates = self.0.with_index(|index| index.candidates(key));
        candidates.into_iter().find_map(|(pack, entry)| {
            let bytes = pack.read(entry)?;
            self.0.bytes_read.fetch_add(bytes.len() as u64, Ordering::Relaxed);
            accept(bytes).inspect(|_| pack.note_use())
        })
    }

    /// Adds an entry under a key, unless the same is there already. It is found after the next save.
    pub(crate) fn put(&self, key: Fingerprint, bytes: &[u8]) {
        let Some(new) = Entry::new(key, bytes) else { return };
        let candidates = self.0.with_index(|index| index.candidates(key));
        let mut same = candidates.iter().filter(|(_, old)| old.checksum == new.checksum);
        if let Some((pack, _)) = same.find(|(pack, old)| pack.read(*old).is_some()) {
            return pack.note_use();
        }
        let mut writing = locked(&self.0.writing);
        if let Writing::NotYet = *writing {
            *writing = match self.0.folder.new_pack() {
                Ok(writer) => Writing::Pack(Box::new(writer)),
                Err(error) => Writing::Failed(Some(error)),
            };
        }
        if let Writing::Pack(writer) = &mut *writing {
            match writer.add(new, bytes) {
                Ok(added) => _ = self.0.bytes_written.fetch_add(added, Ordering::Relaxed),
                Err(error) => *writing = Writing::Failed(Some(error)),
            }
        }
    }

    /// Counts a result that was looked for.
    pub(crate) fn count(&self, is_hit: bool) {
        let counter = if is_hit { &self.0.hits } else { &self.0.misses };
        counter.fetch_add(1, Ordering::Relaxed);
    }
}

impl Shared {
    fn with_index<T>(&self, ask: impl FnOnce(&Index) -> T) -> T {
        let index = self.index.read().unwrap_or_else(PoisonError::into_inner);
        ask(index.get_or_init(|| self.folder.index()))
    }

    fn save(&self) -> io::Result<()> {
        let mut writing = locked(&self.writing);
        self.index.write().unwrap_or_else(PoisonError::into_inner).take();
        let result = match std::mem::replace(&mut *writing, Writing::Failed(None)) {
            Writing::NotYet => Ok(()),
            Writing::Pack(writer) => writer.finish(None),
            Writing::Failed(error) => return error.map_or(Ok(()), Err),
        };
        if result.is_ok() {
            *writing = Writing::NotYet;
            self.folder.tidy();
        }
        result
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if matches!(*locked(&self.writing), Writing::Pack(_)) {
            _ = self.save();
        }
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cache").field(&self.0.folder).finish()
    }
}
