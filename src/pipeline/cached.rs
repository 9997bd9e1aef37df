//! A function's results in the [`Cache`](crate::Cache), under the fingerprint of its code and of the pipeline.
//!
//! An entry lists the [questions](Question) that the passes asked about the rest of the module, with
//! a fingerprint of the answers. It is used while the module gives the same answers, and then no
//! analysis or pass runs on the function.
//!
//! Invariant: a pass reads nothing but its function and the answers of [`lookup`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Pipeline, Runs, Summary, Unit};
use crate::cache::{Fingerprint, Fingerprinter};
use crate::ir::stored::{Table, code_fingerprint};
use crate::ir::{Body, Function, Header, Name};
use crate::lookup::{Question, QuestionId, Trace, answers_to};
use crate::{Db, lookup};

/// The two parts of an entry. Only who wants the code reads the second.
#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    /// A [`Verdict`].
    verdict: &'a [u8],
    /// The last [`Version`] of the plain run, and that of the lenient one if there is one.
    outputs: &'a [u8],
}

#[derive(Serialize, Deserialize)]
struct Verdict<S> {
    questions: Vec<Question>,
    answers: Fingerprint,
    summary: S,
}

/// A function's name, header and body, or `None` if it is the source version.
type Version<H, B> = Option<(Name, H, B)>;

/// A pipeline and a unit, whose results the cache may have.
#[salsa::interned(revisions = usize::MAX)]
pub(super) struct Job<'db> {
    pipeline: Pipeline,
    /// That of the pipeline.
    #[returns(copy)]
    fingerprint: Fingerprint,
    #[returns(copy)]
    unit: Unit,
}

impl<'db> Job<'db> {
    /// `None` without a cache, or if a pass has no version.
    pub fn of(db: &'db dyn Db, pipeline: &Pipeline, unit: Unit) -> Option<Self> {
        db.cache()?;
        Some(Job::new(db, pipeline.clone(), pipeline.fingerprint()?, unit))
    }

    /// `None` for a function that is gone, or has nothing to check.
    pub fn opened(self, db: &'db dyn Db) -> Option<OpenJob<'db>> {
        let source = db.function(self.unit(db).source_name(db))?;
        Summary::is_checked(db, source).then_some(OpenJob { job: self, source })
    }

    /// The last version and the summary, if the cache has them.
    pub fn output(
        self,
        db: &'db dyn Db,
        is_superseded: bool,
    ) -> Option<(Function<'db>, &'db Summary)> {
        let opened = self.opened(db)?;
        let summary = opened.summary(db)?;
        Some((cached_output(db, self, opened.source, is_superseded)?, summary))
    }
}

/// A job with its source version.
#[derive(Clone, Copy)]
pub(super) struct OpenJob<'db> {
    job: Job<'db>,
    source: Function<'db>,
}

impl<'db> OpenJob<'db> {
    /// The summary, if the cache has it.
    pub fn summary(self, db: &'db dyn Db) -> Option<&'db Summary> {
        match cached_result(db, self.job, self.source).as_ref()? {
            Lookup::Hit { summary, .. } => Some(summary),
            Lookup::Miss(_) => None,
        }
    }

    /// Counts it as a hit or a miss.
    pub fn count(self, db: &'db dyn Db) {
        if let Some(cache) = db.cache() {
            cache.count(self.summary(db).is_some());
        }
    }

    /// Stores what the passes made of the jobs that missed, and notes in their summaries what they read.
    pub fn store_all<'a>(
        db: &'db dyn Db,
        misses: impl Iterator<Item = (Self, &'a Runs<'db>, &'a mut Summary)>,
    ) where
        'db: 'a,
    {
        let traced = misses.filter_map(|(OpenJob { job, source }, runs, summary)| {
            let Some(Lookup::Miss(key)) = cached_result(db, job, source) else { return None };
            let traces = traced_run::accumulated::<Trace>(db, job, source);
            let traces = Vec::from_iter(traces.into_iter().map(|trace| trace.0));
            let questions = Vec::from_iter(traces.iter().map(|it| it.question(db)));
            summary.functions_read =
                Some(questions.iter().filter_map(|it| it.function()).collect());
            let verdict =
                Verdict { questions, answers: answers_to(db, traces)?, summary: &*summary };
            Some((key, source, runs, verdict))
        });
        for (key, source, runs, verdict) in Vec::from_iter(traced) {
            store(db, key, source, runs, &verdict);
        }
    }
}

/// Where a unit's results belong.
struct Key {
    fingerprint: Fingerprint,
    /// The names and types of the source version, which an entry need not spell out.
    table: Table,
}

enum Lookup {
    Hit { summary: Box<Summary>, table: Table, outputs: Box<[u8]> },
    Miss(Key),
}

/// Looks for an entry whose answers hold. As a query, a hit lasts until one of those changes, and a
/// miss until the code does: either way the results are the same. `None` if the code has no fingerprint.
#[salsa::tracked(no_eq)]
fn cached_result<'db>(db: &'db dyn Db, job: Job<'db>, source: Function<'db>) -> Option<Lookup> {
    let _timer = crate::Timer::start(db, "cached_result");
    let (code, table) = code_fingerprint(db, source)?;
    let mut key = Fingerprinter::new("result");
    let key =
        job.unit(db).describe(db, key.fingerprint(job.fingerprint(db)).fingerprint(code)).finish();
    let hit = db.cache()?.find(key, |bytes| {
        let Entry { verdict, outputs } = postcard::from_bytes(&bytes).ok()?;
        let Verdict::<Box<Summary>> { questions, answers, mut summary } =
            table.decode(db, verdict)?;
        let asked = questions.iter().map(|&question| QuestionId::new(db, question));
        (answers_to(db, asked)? == answers).then_some(())?;
        summary.functions_read = Some(questions.iter().filter_map(|it| it.function()).collect());
        Some((summary, Box::from(outputs)))
    });
    Some(match hit {
        Some((summary, outputs)) => Lookup::Hit { summary, table, outputs },
        None => Lookup::Miss(Key { fingerprint: key, table }),
    })
}

#[salsa::tracked(returns(copy))]
fn cached_output<'db>(
    db: &'db dyn Db,
    job: Job<'db>,
    source: Function<'db>,
    is_superseded: bool,
) -> Option<Function<'db>> {
    let _timer = crate::Timer::start(db, "cached_output");
    let Some(Lookup::Hit { table, outputs, .. }) = cached_result(db, job, source) else {
        return None;
    };
    let mut outputs: Vec<Version<Header, Body>> = table.decode(db, outputs)?;
    outputs.truncate(if is_superseded { 2 } else { 1 });
    let restore = |(name, header, body)| Function::new(db, name, header, Arc::new(body));
    Some(outputs.pop()?.map_or(source, restore))
}

/// Runs the passes within a query, so that salsa can tell which questions lie below it.
#[salsa::tracked]
fn traced_run<'db>(db: &'db dyn Db, job: Job<'db>, source: Function<'db>) {
    let (pipeline, unit) = (job.pipeline(db), job.unit(db));
    match unit {
        // To look it up here would count what the host has read to build it.
        Unit::Source(_) => _ = Runs::of(db, pipeline, unit, source),
        Unit::Made(_) => _ = Runs::new(db, pipeline, unit),
    }
    // A host's pass may ask the database itself about what its function names.
    let body = source.body(db);
    for name in body.insts().filter(|_| !pipeline.is_built_in()).filter_map(|it| body[it].symbol())
    {
        _ = (lookup::function(db, name), lookup::global(db, name));
    }
}

/// Stores nothing of a function whose types nest too deeply.
fn store<'db>(
    db: &'db dyn Db,
    key: &Key,
    source: Function<'db>,
    runs: &Runs<'db>,
    verdict: &Verdict<&Summary>,
) -> Option<()> {
    let _timer = crate::Timer::start(db, "store_result");
    let version = |output: Function<'db>| -> Version<&Header, &Body> {
        (output != source).then(|| (output.name(db), output.header(db), output.body(db)))
    };
    let outputs = Vec::from_iter(runs.both().map(|run| version(run.output())));
    let (verdict, outputs) = (&key.table.encode(db, verdict)?, &key.table.encode(db, &outputs)?);
    db.cache()?.put(key.fingerprint, &postcard::to_stdvec(&Entry { verdict, outputs }).ok()?);
    Some(())
}
