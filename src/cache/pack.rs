//! One file of the cache: the bytes of its entries, their list, and then that list's length and
//! checksum. Each entry has a checksum of its own, so nothing is read that is not wanted.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

use super::Fingerprint;

/// The length and the checksum of the list.
const TRAILER_BYTES: u64 = 16;
/// The most that an entry takes in the list.
const LISTED_BYTES: u64 = 40;
const BUFFER_BYTES: usize = 1 << 18;

/// An entry as the list has it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Entry {
    pub key: Fingerprint,
    #[serde(with = "postcard::fixint::le")]
    pub checksum: u64,
    offset: u64,
    length: u32,
}

impl Entry {
    /// `None` if there are too many bytes.
    pub fn new(key: Fingerprint, bytes: &[u8]) -> Option<Entry> {
        Some(Entry {
            key,
            checksum: xxh3_64(bytes),
            offset: 0,
            length: bytes.len().try_into().ok()?,
        })
    }
}

/// A file that is open for reading. It stays readable if another process removes it.
pub(super) struct Pack {
    file: File,
    is_used: AtomicBool,
}

impl Pack {
    /// The pack with its entries, or `None` if the file is none.
    pub fn open(file: File) -> io::Result<Option<(Pack, Vec<Entry>)>> {
        let Some(list_end) = file.metadata()?.len().checked_sub(TRAILER_BYTES) else {
            return Ok(None);
        };
        let mut trailer = [[0; 8]; 2];
        read_at(&file, trailer.as_flattened_mut(), list_end)?;
        let [length, checksum] = trailer.map(u64::from_le_bytes);
        let Some(list_start) = list_end.checked_sub(length) else { return Ok(None) };
        let mut list = vec![0; usize::try_from(length).map_err(io::Error::other)?];
        read_at(&file, &mut list, list_start)?;
        let entries = (xxh3_64(&list) == checksum).then(|| postcard::from_bytes(&list).ok());
        Ok(entries
            .flatten()
            .map(|entries| (Pack { file, is_used: AtomicBool::new(false) }, entries)))
    }

    /// The bytes of an entry, unless they are damaged.
    pub fn read(&self, entry: Entry) -> Option<Vec<u8>> {
        let mut bytes = vec![0; entry.length as usize];
        read_at(&self.file, &mut bytes, entry.offset).ok()?;
        (xxh3_64(&bytes) == entry.checksum).then_some(bytes)
    }

    /// The time at which a file was last modified says when it was last used.
    pub fn note_use(&self) {
        if !self.is_used.load(Ordering::Relaxed) && !self.is_used.swap(true, Ordering::Relaxed) {
            // Without the right to do so, the file is only removed earlier than it should be.
            _ = self.file.set_modified(SystemTime::now());
        }
    }
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    static POSITION: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _position = crate::profile::locked(&POSITION);
    io::Seek::seek(&mut file, io::SeekFrom::Start(offset))?;
    io::Read::read_exact(&mut file, bytes)
}

/// A pack in the making. Unless it is finished, its file is removed.
pub(super) struct PackWriter {
    file: BufWriter<NamedTempFile>,
    destination: PathBuf,
    entries: Vec<Entry>,
    added: FxHashSet<(Fingerprint, u64)>,
    length: u64,
    limit: u64,
}

impl PackWriter {
    /// It takes no entry that would make its file larger than `limit`.
    pub fn new(file: NamedTempFile, destination: PathBuf, limit: u64) -> Self {
        let (file, (entries, added)) =
            (BufWriter::with_capacity(BUFFER_BYTES, file), Default::default());
        PackWriter { file, destination, entries, added, length: 0, limit }
    }

    /// Returns the number of bytes that it has added.
    pub fn add(&mut self, entry: Entry, bytes: &[u8]) -> io::Result<u64> {
        let end = self.length + u64::from(entry.length);
        let size = end + (self.entries.len() as u64 + 2) * LISTED_BYTES + TRAILER_BYTES;
        if size > self.limit || !self.added.insert((entry.key, entry.checksum)) {
            return Ok(0);
        }
        self.file.write_all(bytes)?;
        self.entries.push(Entry { offset: self.length, ..entry });
        self.length = end;
        Ok(entry.length.into())
    }

    /// Gives the file its name, and the time of its last use if that is not now. It is not synced:
    /// what a crash of the system spoils, the checksums find.
    pub fn finish(mut self, used: Option<SystemTime>) -> io::Result<()> {
        if self.entries.is_empty() {
            return Ok(());
        }
        let list = postcard::to_stdvec(&self.entries).map_err(io::Error::other)?;
        self.file.write_all(&list)?;
        self.file
            .write_all([list.len() as u64, xxh3_64(&list)].map(u64::to_le_bytes).as_flattened())?;
        let file = self.file.into_inner().map_err(io::IntoInnerError::into_error)?;
        file.as_file().set_modified(used.unwrap_or_else(SystemTime::now))?;
        file.persist(self.destination)?;
        Ok(())
    }
}
