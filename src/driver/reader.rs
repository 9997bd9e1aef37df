//! Reading from other threads while the module is edited.
//!
//! Invariant: a reader holds a database handle only while it is being asked, so an idle one never
//! holds up an edit.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::{error, fmt};

use super::Snapshot;
use crate::profile::locked;

/// Where the driver leaves a snapshot after each edit. It holds the lock while it edits.
pub(super) type Published = Arc<Mutex<Option<Snapshot>>>;

/// A lasting handle on a [`Driver`](super::Driver)'s module, for other threads.
#[derive(Clone)]
pub struct Reader(pub(super) Published);

impl Reader {
    /// Asks questions of the module as the last edit left it. If an edit is under way, this waits
    /// for it first.
    ///
    /// An edit waits for `questions` to return or to reach its next query. So `questions` must not
    /// wait for the editing thread, nor call `read` again.
    ///
    /// # Errors
    ///
    /// If an edit cut the questions short. Ask again: finished queries are not repeated.
    pub fn read<T>(&self, questions: impl FnOnce(&Snapshot) -> T) -> Result<T, Cancelled> {
        let snapshot = locked(&self.0).as_ref().map(Snapshot::fork).ok_or(Cancelled)?;
        salsa::Cancelled::catch(AssertUnwindSafe(|| questions(&snapshot))).map_err(|_| Cancelled)
    }
}

/// An edit has cut a [`Reader`]'s questions short.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the module was edited")
    }
}

impl error::Error for Cancelled {}
