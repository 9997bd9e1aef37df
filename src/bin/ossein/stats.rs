//! The table of `--stats`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use ossein::{Memory, Profile};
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
pub struct Table(Vec<(String, Row)>);

impl Table {
    pub fn new(profile: &Profile, memory: BTreeMap<&str, Memory>) -> Self {
        let mut rows = BTreeMap::<&str, Row>::new();
        profile.executed.iter().for_each(|(name, &n)| rows.entry(name).or_default().executed = n);
        profile.times.iter().for_each(|(name, &it)| rows.entry(name).or_default().time = Some(it));
        memory.into_iter().for_each(|(name, it)| rows.entry(name).or_default().memory = it);
        let mut rows: Vec<_> = rows.into_iter().map(|(name, row)| (name.to_owned(), row)).collect();
        rows.sort_by_key(|(_, row)| std::cmp::Reverse((row.time, row.executed)));
        Table(rows)
    }

    pub fn json(&self) -> Value {
        let row = |row: &Row| {
            json!({
                "executed": row.executed, "seconds": row.time.map(|it| it.as_secs_f64()),
                "memos": row.memory.count, "bytes": row.memory.bytes,
            })
        };
        self.0.iter().map(|(name, it)| (name.as_str(), row(it))).collect()
    }

    pub fn render(&self, format: Format) -> String {
        if format == Format::Json {
            return format!("{}\n", json!({ "stats": self.json() }));
        }
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let mut text = format!("{:width$}  executed        ms     memos        KB\n", "query");
        for (name, Row { executed, time, memory }) in &self.0 {
            let time = time.map_or("-".to_owned(), |it| format!("{:.1}", it.as_secs_f64() * 1e3));
            let (memos, kilobytes) = (memory.count, memory.bytes.div_ceil(1024));
            _ = writeln!(text, "{name:width$} {executed:9} {time:>9} {memos:9} {kilobytes:9}");
        }
        text
    }
}
