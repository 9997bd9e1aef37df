//! The walk from some roots to all that they need. It runs above the queries, a wave at a time.

use std::num::NonZeroUsize;

use rustc_hash::{FxHashMap, FxHashSet};

use super::references::{Metadata, Reference, References, Slot, references};
use super::tables::Tables;
use super::{Lowering, unsupported};
use crate::ir::{Instance, Name, Origin, Ty};
use crate::pipeline::{contained, cores, in_order};
use crate::{Code, Db, Diagnostic, limits};

/// How many calls at each end of a chain an error names.
const SHOWN_CALLS: usize = 8;

/// The answers of earlier walks, which their keeper vouches for.
pub(crate) type KnownReferences = FxHashMap<(Lowering, Instance), References>;

/// All that goes into one object file: low functions, globals and metadata.
#[derive(Clone, Debug)]
pub struct Program {
    lowering: Lowering,
    threads: usize,
    /// In the order in which they were found, the roots first.
    functions: Vec<Instance>,
    roots: usize,
    globals: Vec<(Name, Ty)>,
    tables: Vec<Table>,
    slots: Vec<(Slot, usize)>,
    callers: Callers,
}

/// The metadata of a type.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Table {
    /// The type.
    pub metadata: Metadata,
    /// Its functions, by the indices of [`Program::slots`]. The first is what the last release calls.
    pub entries: Vec<Option<Instance>>,
}

/// Why a program cannot be built.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The function of the module that the diagnostic's origins belong to.
    pub function: Name,
    /// The fault. Its help has the chain of calls that leads there from a root.
    pub diagnostic: Diagnostic,
}

/// Where each instance was first named.
#[derive(Clone, Debug, Default)]
struct Callers(FxHashMap<Instance, (Instance, Origin)>);

impl Callers {
    /// Puts the error of a function that has no text of its own at the call of it.
    fn failure(&self, db: &dyn Db, mut instance: Instance, mut diagnostic: Diagnostic) -> Failure {
        while let Some(&(caller, origin)) = self.0.get(&instance)
            && (instance.source(db).is_none() || diagnostic.origin == Origin::FUNCTION)
        {
            (instance, diagnostic.origin) = (caller, origin);
        }
        let chain = std::iter::successors(Some(instance), |it| Some(self.0.get(it)?.0));
        let mut names: Vec<String> =
            chain.filter_map(|it| Some(format!("`@{}`", it.source(db)?.as_str(db)))).collect();
        names.reverse();
        if names.len() > 2 * SHOWN_CALLS + 1 {
            let left_out = SHOWN_CALLS..names.len() - SHOWN_CALLS;
            names.splice(left_out.clone(), [format!("{} more", left_out.len())]);
        }
        if names.len() > 1 {
            let advice = diagnostic.help.take().map_or_else(String::new, |it| format!("; {it}"));
            diagnostic.help = Some(format!("it is reached through {}{advice}", names.join(", ")));
        }
        Failure { function: instance.source(db).unwrap_or(instance.symbol(db)), diagnostic }
    }
}

impl Program {
    /// Lowers these functions, which the object exports, and all that they reach.
    ///
    /// Call it outside any query: each thread gets a clone of the database.
    ///
    /// # Errors
    ///
    /// If the pipeline finds an error in one of them, or one is outside the subset.
    pub fn new<D: Db + Clone>(
        db: &D,
        lowering: Lowering,
        roots: &[Name],
    ) -> Result<Program, Vec<Failure>> {
        Program::on_threads(
            db,
            lowering,
            roots,
            NonZeroUsize::new(cores()).unwrap_or(NonZeroUsize::MIN),
        )
    }

    /// As [`new`](Self::new), on this many threads and not on one per core. No answer depends on it.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn on_threads<D: Db + Clone>(
        db: &D,
        lowering: Lowering,
        roots: &[Name],
        threads: NonZeroUsize,
    ) -> Result<Program, Vec<Failure>> {
        Program::walk(db, lowering, roots, threads.get(), &mut KnownReferences::default())
    }

    /// Asks only about the instances that are not `known`, and adds those.
    pub(crate) fn walk<D: Db + Clone>(
        db: &D,
        lowering: Lowering,
        roots: &[Name],
        threads: usize,
        known: &mut KnownReferences,
    ) -> Result<Program, Vec<Failure>> {
        let mut walk = |lowering| Walk::new(db, lowering, threads).run(roots, known);
        // Inlining leaves gaps in the chains of calls.
        walk(lowering)
            .map_err(|failures| walk(lowering.without_optimization(db)).err().unwrap_or(failures))
    }

    /// What makes the versions of its functions.
    pub fn lowering(&self) -> Lowering {
        self.lowering
    }

    /// The instances that have a body. Any other that they name is one of C.
    pub fn functions(&self) -> &[Instance] {
        &self.functions
    }

    /// Those of them that it exports.
    pub fn roots(&self) -> &[Instance] {
        &self.functions[..self.roots]
    }

    /// The globals with their types. Each starts as zeros.
    pub fn globals(&self) -> &[(Name, Ty)] {
        &self.globals
    }

    /// The metadata of its types.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// Each slot with its index in the [tables](Table::entries) that have it.
    pub fn slots(&self) -> &[(Slot, usize)] {
        &self.slots
    }

    /// A fault of the program as a whole, which is put at its first root.
    #[cfg(feature = "native")]
    pub(crate) fn failure(&self, db: &dyn Db, message: String) -> Failure {
        let function =
            self.functions.first().map_or_else(|| Name::new(db, "main"), |it| it.symbol(db));
        Failure { function, diagnostic: unsupported(Origin::FUNCTION, message) }
    }

    /// Calls `work` for each of its functions, on its threads, and returns the results in order.
    ///
    /// # Errors
    ///
    /// The errors of `work`, each with its chain of calls. A panic is an `internal` error.
    pub fn map_functions<D: Db + Clone, T: Send>(
        &self,
        db: &D,
        work: impl Fn(&D, Instance) -> Result<T, Diagnostic> + Sync,
    ) -> Result<Vec<T>, Vec<Failure>> {
        self.map_some(db, &self.functions, work)
    }

    /// The same for some of its functions.
    pub(crate) fn map_some<D: Db + Clone, T: Send>(
        &self,
        db: &D,
        functions: &[Instance],
        work: impl Fn(&D, Instance) -> Result<T, Diagnostic> + Sync,
    ) -> Result<Vec<T>, Vec<Failure>> {
        let (mut results, mut failures) = (Vec::with_capacity(functions.len()), Vec::new());
        for (&instance, result) in functions.iter().zip(map(db, self.threads, functions, work)) {
            match result {
                Ok(result) => results.push(result),
                Err(error) => failures.push(self.callers.failure(db, instance, error)),
            }
        }
        if failures.is_empty() { Ok(results) } else { Err(failures) }
    }
}

fn map<D: Db + Clone, T: Send>(
    db: &D,
    threads: usize,
    instances: &[Instance],
    work: impl Fn(&D, Instance) -> Result<T, Diagnostic> + Sync,
) -> Vec<Result<T, Diagnostic>> {
    let guarded = |db: &D, instance| {
        contained(|| work(db, instance)).unwrap_or_else(|message| {
            Err(Diagnostic::new(
                Code::Internal,
                Origin::FUNCTION,
                format!("building has panicked: {message}"),
            ))
        })
    };
    let mut results = Vec::with_capacity(instances.len());
    let run = |db: &D, chunk: &[Instance]| Vec::from_iter(chunk.iter().map(|&it| guarded(db, it)));
    in_order(db, threads, instances, run, |chunk| results.extend(chunk));
    results
}

struct Walk<'db, D> {
    db: &'db D,
    program: Program,
    tables: Tables<'db>,
    /// Instances that print alike are one function.
    symbols: FxHashSet<Name>,
    seen: FxHashSet<Reference>,
    /// How many instances each function has.
    counts: FxHashMap<Name, usize>,
    wave: Vec<Instance>,
    failures: Vec<Failure>,
}

impl<'db, D: Db + Clone> Walk<'db, D> {
    fn new(db: &'db D, lowering: Lowering, threads: usize) -> Self {
        let (functions, globals, tables, slots, callers) = Default::default();
        let program =
            Program { lowering, threads, functions, roots: 0, globals, tables, slots, callers };
        let (symbols, seen, counts, wave, failures) = Default::default();
        Walk { db, program, tables: Tables::new(db), symbols, seen, counts, wave, failures }
    }

    fn run(mut self, roots: &[Name], known: &mut KnownReferences) -> Result<Program, Vec<Failure>> {
        let (db, lowering) = (self.db, self.program.lowering);
        self.wave = roots
            .iter()
            .filter(|&&it| self.symbols.insert(it))
            .map(|&it| Instance::new(db, it, &[]))
            .collect();
        let mut is_first = true;
        while !self.wave.is_empty()
            && self.failures.iter().all(|it| it.diagnostic.code != Code::Limit)
        {
            let wave = std::mem::take(&mut self.wave);
            let mut new = wave.clone();
            new.retain(|&it| !known.contains_key(&(lowering, it)));
            let ask = |db: &D, instance| references(db, lowering, instance).clone();
            let mut errors = FxHashMap::default();
            for (&instance, answer) in new.iter().zip(map(db, self.program.threads, &new, ask)) {
                match answer {
                    Ok(found) => _ = known.insert((lowering, instance), found),
                    Err(error) => _ = errors.insert(instance, error),
                }
            }
            for instance in wave {
                let result = match errors.remove(&instance) {
                    Some(error) => Err(error),
                    None => self.visit(instance, &known[&(lowering, instance)]),
                };
                if let Err(error) = result {
                    let failure = self.program.callers.failure(db, instance, error);
                    // The instances of one function tend to have one fault.
                    let is_same = |it: &Failure| {
                        (it.function, it.diagnostic.origin)
                            == (failure.function, failure.diagnostic.origin)
                    };
                    if !self.failures.last().is_some_and(is_same) {
                        self.failures.push(failure);
                    }
                }
            }
            if std::mem::take(&mut is_first) {
                self.program.roots = self.program.functions.len();
            }
        }
        if self.failures.is_empty() { Ok(self.finish()) } else { Err(self.failures) }
    }

    fn visit(&mut self, instance: Instance, references: &References) -> Result<(), Diagnostic> {
        let Some(references) = references else { return Ok(()) };
        self.program.functions.push(instance);
        for (reference, origin) in references.iter() {
            if !self.seen.insert(reference.clone()) {
                continue;
            }
            let added = match *reference {
                Reference::Function(callee) => {
                    self.reach(callee, instance, *origin)?;
                    continue;
                }
                Reference::Global(name, ty) => {
                    self.program.globals.push((name, ty));
                    continue;
                }
                Reference::Metadata(metadata) => self.tables.add_metadata(metadata),
                Reference::Slot(ref slot) => self.tables.add_slot(slot.clone()),
                Reference::Erasure { ty, existential, boxed } => {
                    self.tables.add_erasure(ty, existential, boxed)
                }
            };
            for callee in std::mem::take(&mut self.tables.fresh) {
                self.reach(callee, instance, *origin)?;
            }
            added.map_err(|message| unsupported(*origin, message))?;
        }
        Ok(())
    }

    fn reach(
        &mut self,
        callee: Instance,
        caller: Instance,
        origin: Origin,
    ) -> Result<(), Diagnostic> {
        if !self.symbols.insert(callee.symbol(self.db)) {
            return Ok(());
        }
        if let Some(function) = callee.source(self.db) {
            let count = self.counts.entry(function).or_default();
            *count += 1;
            if *count > limits::INSTANCES {
                let message = format!(
                    "`@{}` is called with more than {} lists of generic arguments",
                    function.as_str(self.db),
                    limits::INSTANCES
                );
                return Err(Diagnostic::new(Code::Limit, origin, message));
            }
        }
        self.program.callers.0.insert(callee, (caller, origin));
        self.wave.push(callee);
        Ok(())
    }

    /// Gives each slot the first index that follows all those which its types use so far.
    fn finish(self) -> Program {
        let (mut program, mut positions) = (self.program, FxHashMap::default());
        for (metadata, destructor) in self.tables.types {
            positions.insert(metadata, program.tables.len());
            program.tables.push(Table { metadata, entries: vec![destructor] });
        }
        for (slot, functions) in self.tables.slots {
            let lengths =
                functions.iter().map(|(it, _)| program.tables[positions[it]].entries.len());
            let index = lengths.max().unwrap_or(1);
            for (metadata, function) in functions {
                let entries = &mut program.tables[positions[&metadata]].entries;
                entries.resize(index, None);
                entries.push(Some(function));
            }
            program.slots.push((slot, index));
        }
        program
    }
}
