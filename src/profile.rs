//! Measures what salsa executes: how often, for how long, and how much it keeps.
//!
//! Invariant: measuring changes no result, and what is kept between two reports does not grow with
//! the number of edits.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use salsa::{EventKind, Id, IngredientIndex};

use crate::Db;

/// Locks data that is whole between any two steps, so that a panic under the lock spoils nothing.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts and times the queries of a database. Its clones share their figures.
///
/// A host makes its database's storage with [`storage`](Self::storage) to get the counts, and
/// returns the profiler from [`Db::profiler`] to get the times.
#[derive(Clone, Default, Debug)]
pub struct Profiler(Arc<Mutex<Log>>);

#[derive(Default, Debug)]
struct Log {
    counts: FxHashMap<IngredientIndex, usize>,
    times: FxHashMap<&'static str, Duration>,
    keys: Keys,
}

/// The arguments of executed queries. salsa reuses the slot of a dead one, and so does this set.
#[derive(Default, Debug)]
pub(crate) struct Keys(FxHashMap<u32, Id>);

impl Keys {
    pub fn contains(&self, key: Id) -> bool {
        self.0.get(&key.index()) == Some(&key)
    }
}

impl Profiler {
    /// Storage for a database, which tells this profiler of each query that executes.
    pub fn storage<D: salsa::Database>(&self) -> salsa::Storage<D> {
        let profiler = self.clone();
        salsa::Storage::new(Some(Box::new(move |event| profiler.observe(&event))))
    }

    /// Takes note of an event, for a host that has an event handler of its own.
    pub fn observe(&self, event: &salsa::Event) {
        if let EventKind::WillExecute { database_key } = event.kind {
            let (mut log, key) = (locked(&self.0), database_key.key_index());
            *log.counts.entry(database_key.ingredient_index()).or_default() += 1;
            log.keys.0.insert(key.index(), key);
        }
    }

    /// What has executed since the last call.
    pub fn take(&self, db: &dyn Db) -> Profile {
        self.take_with_keys(db).0
    }

    pub(crate) fn take_with_keys(&self, db: &dyn Db) -> (Profile, Keys) {
        let Log { counts, times, keys } = std::mem::take(&mut *locked(&self.0));
        let mut profile = Profile { executed: BTreeMap::new(), times: times.into_iter().collect() };
        for (query, count) in counts {
            *profile.executed.entry(db.ingredient_debug_name(query).into()).or_default() += count;
        }
        (profile, keys)
    }
}

/// The work of a stretch of time. It displays as the executed queries: `parse_function, rpo x2`.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// How often each query executed.
    pub executed: BTreeMap<String, usize>,
    /// The time under each [`Timer`], without that of the timers within it, summed over threads.
    pub times: BTreeMap<&'static str, Duration>,
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (query, &count)) in self.executed.iter().enumerate() {
            write!(f, "{}{query}", if position > 0 { ", " } else { "" })?;
            if count > 1 {
                write!(f, " x{count}")?;
            }
        }
        Ok(())
    }
}

thread_local! {
    /// The time of the timers that have ended within the one that is running.
    static INNER_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Times a query until it is dropped, and is a `tracing` span for as long.
///
/// salsa says when a query starts but not when it ends, so a query that wants its time reported
/// starts with `let _timer = Timer::start(db, "its_name");`.
#[must_use = "a timer measures until it is dropped"]
pub struct Timer<'db> {
    running: Option<Running<'db>>,
    _span: tracing::span::EnteredSpan,
}

struct Running<'db> {
    profiler: &'db Profiler,
    name: &'static str,
    start: Instant,
    earlier_siblings: Duration,
}

impl<'db> Timer<'db> {
    /// Starts timing, if the database has a [`Profiler`].
    pub fn start(db: &'db dyn Db, name: &'static str) -> Self {
        let _span = tracing::debug_span!("query", name).entered();
        let running = db.profiler().map(|profiler| Running {
            profiler,
            name,
            start: Instant::now(),
            earlier_siblings: INNER_TIME.take(),
        });
        Timer { running, _span }
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let Some(Running { profiler, name, start, earlier_siblings }) = self.running else {
            return;
        };
        let total = start.elapsed();
        let inner = INNER_TIME.replace(earlier_siblings + total);
        *locked(&profiler.0).times.entry(name).or_default() += total.saturating_sub(inner);
    }
}

/// What salsa keeps for one query, or for one kind of input, interned value or tracked struct.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Memory {
    /// The number of memos or values.
    pub count: usize,
    /// Their size with their lists of dependencies. What they own on the heap counts only for
    /// function versions, and for a host's queries that give salsa a `heap_size`.
    pub bytes: usize,
}

impl Memory {
    /// The memory of each query and struct, by name. Like an edit, this cancels other threads.
    pub fn by_query(db: &mut dyn Db) -> BTreeMap<&'static str, Memory> {
        let usage = <dyn salsa::Database>::memory_usage(db);
        let structs = usage.structs.iter().map(|info| (info.debug_name(), info));
        let mut table = BTreeMap::<_, Memory>::new();
        for (name, info) in structs.chain(usage.queries.iter().map(|(&name, info)| (name, info))) {
            let memory = table.entry(name).or_default();
            memory.count += info.count();
            memory.bytes += info.size_of_fields() + info.size_of_metadata();
            memory.bytes += info.heap_size_of_fields().unwrap_or(0);
        }
        table.retain(|_, memory| memory.count > 0);
        table
    }
}
