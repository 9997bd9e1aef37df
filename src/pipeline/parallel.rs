//! Spreads work over threads, above the queries, and contains the panics of single functions.
//!
//! The threads are the library's own and not those of a work-stealing pool. A thread that waits
//! here holds a database handle and a lock, so it must never pick up a host's task that wants either.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use rustc_hash::FxHashMap;
use salsa::Cancelled;

/// Fewer items than this are not worth starting a thread for.
const FEW: usize = 16;
/// The most items that a thread takes at a time. That many usual functions stay in its cache.
pub(super) const CHUNK: usize = 128;
/// As much as a main thread has, so that nested queries reach as deep on any thread.
const STACK_BYTES: usize = 8 << 20;

/// The number of threads that are used by default.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Does `work` on runs of items, and hands the results to `sink` in order, on the calling thread.
pub(crate) fn in_order<D: Clone + Send, T: Sync, U: Send>(
    db: &D,
    threads: usize,
    items: &[T],
    work: impl Fn(&D, &[T]) -> U + Sync,
    mut sink: impl FnMut(U),
) {
    let chunks = chunks(items, threads);
    let wanted = if threads == 1 || items.len() < FEW { 0 } else { threads.min(chunks.len()) };
    let (next, span) = (AtomicUsize::new(0), tracing::Span::current());
    let take = || {
        let at = next.fetch_add(1, Ordering::Relaxed);
        Some((at, *chunks.get(at)?))
    };
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        let start = |_| {
            let (db, sender, take, work, span) = (db.clone(), sender.clone(), &take, &work, &span);
            let run = move || {
                let _entered = span.enter();
                _ = std::iter::from_fn(take)
                    .try_for_each(|(at, chunk)| sender.send((at, work(&db, chunk))));
            };
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run).ok()
        };
        let workers: Vec<_> = (0..wanted).map_while(start).collect();
        drop(sender);
        let (mut early, mut due) = (FxHashMap::default(), 0_usize);
        for (at, result) in receiver {
            early.insert(at, result);
            while let Some(result) = early.remove(&due) {
                sink(result);
                due += 1;
            }
        }
        for worker in workers {
            worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        }
    });
    // All of the work is left if no thread was wanted, or none could be had.
    std::iter::from_fn(take).for_each(|(_, chunk)| sink(work(db, chunk)));
}

/// The chunks shrink towards the end, so that the threads finish together.
fn chunks<T>(mut items: &[T], threads: usize) -> Vec<&[T]> {
    let least = (items.len() / threads.saturating_mul(64)).clamp(1, FEW);
    let length = |rest: usize| (rest / threads.saturating_mul(2)).clamp(least, CHUNK).min(rest);
    let next = || items.split_off(..length(items.len())).filter(|it| !it.is_empty());
    std::iter::from_fn(next).collect()
}

/// Turns a panic into its message, and lets a cancellation pass.
pub(crate) fn contained<T>(mut work: impl FnMut() -> T) -> Result<T, String> {
    // If another thread panicked in a query that this one waited for, trying again gives the
    // message. Only a cycle of queries that has panicked keeps giving the same answer.
    for _ in 0..8 {
        let payload = match panic::catch_unwind(AssertUnwindSafe(&mut work)) {
            Ok(result) => return Ok(result),
            Err(payload) => payload,
        };
        match payload.downcast_ref::<Cancelled>() {
            Some(Cancelled::PropagatedPanic) => {}
            Some(_) => panic::resume_unwind(payload),
            None => return Err(message_of(&*payload).to_owned()),
        }
    }
    Err("a query that it needs has panicked".to_owned())
}

fn message_of(payload: &(dyn Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
