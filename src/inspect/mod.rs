//! Analyses by name, with their results as data and as a listing that people and snapshots read.

mod datum;
mod elements;
mod graph;
mod lifetimes;
mod listing;
mod memory;
mod results;

use std::fmt;

pub use self::datum::Datum;
use crate::ir::{BlockId, Body, Function, InstId, ValueId, ValueMap, index};
use crate::text::Source;
use crate::{Db, Diagnostic};

/// What an analysis has found, before values get their names.
enum Found {
    /// A result for each of some values.
    Values(Vec<(ValueId, Datum)>),
    /// Blocks in an order.
    Blocks(Vec<BlockId>),
}

/// What an analysis says about one function. It displays as the function's code with the results
/// beside it.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The function's name.
    pub function: String,
    /// The results.
    pub findings: Findings,
    listing: String,
}

/// The results in an [`Inspection`].
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Findings {
    /// A result for each of some values, by name.
    Values(Vec<(String, Datum)>),
    /// The labels of blocks, in an order.
    Blocks(Vec<String>),
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.listing)
    }
}

/// An analysis that can be asked for by name.
#[derive(Clone, Copy, Debug)]
pub struct Analysis {
    name: &'static str,
    run: fn(&Subject<'_>) -> Result<Found, Diagnostic>,
}

impl Analysis {
    /// All of them.
    pub const ALL: &[Analysis] = &[
        Analysis { name: "rpo", run: results::rpo },
        Analysis { name: "types", run: results::types },
        Analysis { name: "subelements", run: results::subelements },
        Analysis { name: "layout", run: results::layouts },
        Analysis { name: "access-paths", run: memory::access_paths },
        Analysis { name: "borrow-introducers", run: lifetimes::borrow_introducers },
        Analysis { name: "enclosing-values", run: lifetimes::enclosing_values },
        Analysis { name: "adjacent-phis", run: lifetimes::adjacent_phis },
        Analysis { name: "scope-ends", run: lifetimes::scope_ends },
        Analysis { name: "liveness", run: lifetimes::liveness },
        Analysis { name: "interior-liveness", run: lifetimes::interior_liveness },
        Analysis { name: "field-liveness", run: lifetimes::field_liveness },
        Analysis { name: "element-uses", run: elements::element_uses },
        Analysis { name: "storage", run: memory::storage },
    ];

    /// The analysis with this name.
    pub fn named(name: &str) -> Option<Analysis> {
        Analysis::ALL.iter().copied().find(|analysis| analysis.name == name)
    }

    /// Its name, such as `rpo`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Runs it on any version of a function. Values and blocks are named as printing would.
    ///
    /// # Errors
    ///
    /// If it needs what cannot be had, such as the layout of a recursive type.
    pub fn run(self, db: &dyn Db, function: Function<'_>) -> Result<Inspection, Diagnostic> {
        self.inspect(db, function, None)
    }

    pub(crate) fn inspect<'a>(
        self,
        db: &'a dyn Db,
        function: Function<'a>,
        source: Option<Source<'a>>,
    ) -> Result<Inspection, Diagnostic> {
        let subject = Subject::new(db, function, source);
        let found = (self.run)(&subject)?;
        let listing = listing::listing(&subject, &found);
        let findings = match found {
            Found::Values(values) => Findings::Values(
                values
                    .into_iter()
                    .map(|(value, datum)| (subject.value_name(value), datum))
                    .collect(),
            ),
            Found::Blocks(blocks) => Findings::Blocks(
                blocks.into_iter().map(|block| subject.block_name(block)).collect(),
            ),
        };
        Ok(Inspection { function: function.name(db).as_str(db).to_owned(), findings, listing })
    }
}

/// The function that is inspected, with the names of its text or those that printing would give.
struct Subject<'a> {
    db: &'a dyn Db,
    function: Function<'a>,
    body: &'a Body,
    source: Option<Source<'a>>,
    numbers: ValueMap<u32>,
}

impl<'a> Subject<'a> {
    fn new(db: &'a dyn Db, function: Function<'a>, source: Option<Source<'a>>) -> Self {
        let body = function.body(db);
        Subject { db, function, body, source, numbers: body.printed_numbers() }
    }

    /// The values that have a name: all but `undef` and the results that the text leaves unnamed.
    fn values(&self) -> impl Iterator<Item = ValueId> {
        self.body.values().filter(|&value| match self.source {
            Some(source) => source.value_name(value).is_some(),
            None => self.numbers.contains_idx(value),
        })
    }

    fn value_name(&self, value: ValueId) -> String {
        match (self.source.map(|source| source.value_name(value)), self.numbers.get(value)) {
            (Some(Some(name)), _) => name.to_owned(),
            (Some(None), Some(_)) => "%_".to_owned(),
            (None, Some(number)) => format!("%{number}"),
            (_, None) => "undef".to_owned(),
        }
    }

    fn block_name(&self, block: BlockId) -> String {
        self.source
            .and_then(|source| source.block_name(block))
            .map_or_else(|| format!("bb{}", index(block)), str::to_owned)
    }

    /// `bb1:3`.
    fn inst_name(&self, inst: InstId) -> Datum {
        let block = self.body.block_of(inst);
        let first = self.body.insts_of(block).next().unwrap_or(inst);
        Datum::Text(format!("{}:{}", self.block_name(block), index(inst) - index(first)))
    }
}
