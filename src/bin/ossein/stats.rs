//! The table of `--stats`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use ossein::{CacheStatistics, Memory, Profile};
use serde_json::{Value, json};

use crate::args::Format;

#[derive(Clone, Copy, Default)]
struct Row {
    executed: usize,
    /// A query without a timer of its own counts towards the one that asked for it.
    time: Option<Duration>,
    memory: Memory,
}

/// A row for each query and kind of struct, the slowest first.
pub struct Table {
    rows: Vec<(String, Row)>,
    cache: Option<CacheStatistics>,
}

impl Table {
    pub fn new(
        profile: &Profile,
        memory: BTreeMap<&str, Memory>,
        cache: Option<CacheStatistics>,
    ) -> Self {
        let mut rows = BTreeMap::<&str, Row>::new();
        profile.executed.iter().for_each(|(name, &n)| rows.entry(name).or_default().executed = n);
        profile.times.iter().for_each(|(name, &it)| rows.entry(name).or_default().time = Some(it));
        memory.into_iter().for_each(|(name, it)| rows.entry(name).or_default().memory = it);
        let mut rows: Vec<_> = rows.into_iter().map(|(name, row)| (name.to_owned(), row)).collect();
        rows.sort_by_key(|(_, row)| std::cmp::Reverse((row.time, row.executed)));
        Table { rows, cache }
    }

    /// Sets the keys `stats` and, if there is a cache, `cache`.
    pub fn add_to(&self, object: &mut Value) {
        let row = |row: &Row| {
            json!({
                "executed": row.executed, "seconds": row.time.map(|it| it.as_secs_f64()),
                "memos": row.memory.count, "bytes": row.memory.bytes,
            })
        };
        object["stats"] = self.rows.iter().map(|(name, it)| (name.as_str(), row(it))).collect();
        if let Some(it) = self.cache {
            object["cache"] = json!({
                "hits": it.hits, "misses": it.misses, "bytes_read": it.bytes_read,
                "bytes_written": it.bytes_written, "bytes_stored": it.bytes_stored,
            });
        }
    }

    pub fn render(&self, format: Format) -> String {
        if format == Format::Json {
            let mut object = json!({});
            self.add_to(&mut object);
            return format!("{object}\n");
        }
        let width = self.rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let mut text = format!("{:width$}  executed        ms     memos        KB\n", "query");
        for (name, Row { executed, time, memory }) in &self.rows {
            let time = time.map_or("-".to_owned(), |it| format!("{:.1}", it.as_secs_f64() * 1e3));
            let (memos, kilobytes) = (memory.count, memory.bytes.div_ceil(1024));
            _ = writeln!(text, "{name:width$} {executed:9} {time:>9} {memos:9} {kilobytes:9}");
        }
        if let Some(CacheStatistics {
            hits, misses, bytes_read, bytes_written, bytes_stored, ..
        }) = self.cache
        {
            let [read, written, stored] =
                [bytes_read, bytes_written, bytes_stored].map(|it| it.div_ceil(1024));
            _ = writeln!(
                text,
                "cache: {hits} hits, {misses} misses; {read} KB read, {written} KB written, {stored} KB stored"
            );
        }
        text
    }
}
