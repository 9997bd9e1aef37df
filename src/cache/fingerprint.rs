//! Hashes that stand for what they were made of.

use serde::{Deserialize, Serialize};

/// 128 bits of a BLAKE3 hash. Two things with the same one are taken to be the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct Fingerprint([u8; 16]);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Fingerprint(*hash.as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }
}

/// Makes a fingerprint of a row of parts.
pub(crate) struct Fingerprinter(Vec<u8>);

impl Fingerprinter {
    /// `purpose` keeps the keys of different kinds of entry apart.
    pub fn new(purpose: &str) -> Self {
        let mut fingerprinter = Fingerprinter(Vec::with_capacity(128));
        fingerprinter.bytes(purpose.as_bytes());
        fingerprinter
    }

    /// Adds bytes, with their length.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(&(bytes.len() as u64).to_le_bytes());
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn fingerprint(&mut self, fingerprint: Fingerprint) -> &mut Self {
        self.0.extend_from_slice(&fingerprint.0);
        self
    }

    /// Adds plain data. IR goes through [`stored`](crate::ir::stored), which knows its names.
    pub fn data(&mut self, data: &(impl Serialize + ?Sized)) -> &mut Self {
        postcard::to_io(data, &mut self.0).expect("plain data can be written");
        self
    }

    pub fn finish(&self) -> Fingerprint {
        Fingerprint::of(&self.0)
    }
}
