//! Summaries and printed functions in the [`Cache`], under the fingerprint of their text.
//!
//! The pipeline's own entries outlast moved lines, but to find one the function must be parsed.
//! These need no parsing. One is used while the function's text is the same, and so are the texts of
//! the functions that its passes looked up, and all inputs that are not functions.

use serde::{Deserialize, Serialize};

use super::database::Database;
use crate::cache::{Fingerprint, Fingerprinter};
use crate::ir::Name;
use crate::ir::stored::Table;
use crate::pipeline::{Summary, Unit, completed};
use crate::text::{Dialect, SourceDb, SymbolSource};
use crate::{Cache, Db, Pipeline};

#[derive(Serialize, Deserialize)]
struct Entry<N, S> {
    functions_read: N,
    /// That of the key and of the texts of those functions.
    texts: Fingerprint,
    summary: S,
}

/// Each unit's summary from the cache, or else from `summarize`, and then it is stored.
pub(super) fn summaries(
    db: &Database,
    pipeline: &Pipeline,
    units: &[Unit],
    summarize: impl FnOnce(&[Unit]) -> Vec<Summary>,
) -> Vec<Summary> {
    let Some((cache, fingerprint)) = db.cache().and_then(|it| Some((it, pipeline.fingerprint()?)))
    else {
        return summarize(units);
    };
    let setting = [fingerprint, db.surroundings()];
    let keys = Vec::from_iter(units.iter().map(|&unit| key_of(db, setting, unit)));
    let found = keys.iter().map(|&key| find(db, cache, key?)).collect();
    completed(units, found, |units, places| {
        let mut summaries = summarize(units);
        for (summary, &at) in summaries.iter_mut().zip(places) {
            summary.texts = keys[at].and_then(|key| store(db, cache, key, summary));
        }
        summaries
    })
}

fn find(db: &Database, cache: &Cache, key: Fingerprint) -> Option<Summary> {
    let summary = cache.find(key, |bytes| {
        let Entry::<Vec<Name>, Summary> { functions_read, texts, mut summary } =
            Table::default().decode(db, &bytes)?;
        summary.texts = Some(texts);
        (texts_of(db, key, &functions_read) == texts).then_some(summary)
    })?;
    if summary.is_checked {
        cache.count(true);
    }
    Some(summary)
}

/// Returns the fingerprint of the texts that the summary rests on, if those are known.
fn store(
    db: &Database,
    cache: &Cache,
    key: Fingerprint,
    summary: &mut Summary,
) -> Option<Fingerprint> {
    let functions_read = summary.functions_read.take()?;
    let texts = texts_of(db, key, &functions_read);
    if let Some(bytes) = Table::default().encode(db, &Entry { functions_read, texts, summary }) {
        cache.put(key, &bytes);
    }
    Some(texts)
}

/// Appends a unit's printed text from the cache, or else from `print`, and then it is stored.
/// `texts` is that of the unit's summary.
pub(super) fn printed(
    cache: &Cache,
    texts: Fingerprint,
    (dialect, is_superseded): (Dialect, bool),
    out: &mut String,
    print: impl FnOnce(&mut String) -> Option<()>,
) -> Option<()> {
    let key = Fingerprinter::new("printed")
        .fingerprint(texts)
        .data(&(dialect as u8, is_superseded))
        .finish();
    cache.find(key, |bytes| str::from_utf8(&bytes).ok().map(|text| out.push_str(text))).or_else(
        || {
            let start = out.len();
            print(out)?;
            cache.put(key, &out.as_bytes()[start..]);
            Some(())
        },
    )
}

/// It takes the fingerprints of the pipeline and of the inputs that are not functions.
fn key_of(
    db: &Database,
    [pipeline, surroundings]: [Fingerprint; 2],
    unit: Unit,
) -> Option<Fingerprint> {
    let text = text_fingerprint(db, db.function_source(unit.source_name(db)))?;
    let mut key = Fingerprinter::new("text");
    key.fingerprint(pipeline).fingerprint(surroundings).fingerprint(text);
    Some(unit.describe(db, &mut key).finish())
}

fn texts_of(db: &Database, key: Fingerprint, functions: &[Name]) -> Fingerprint {
    let mut texts = Fingerprinter::new("texts");
    texts.fingerprint(key);
    for &name in functions {
        texts.data(&text_fingerprint(db, db.function_source(name)));
    }
    texts.finish()
}

#[salsa::tracked(returns(copy))]
fn text_fingerprint(db: &dyn SourceDb, source: SymbolSource) -> Option<Fingerprint> {
    Some(Fingerprint::of(source.text(db).as_deref()?.as_bytes()))
}
