//! A ready database and pipeline, for hosts that have SIL text and no salsa of their own.
//!
//! Invariant: after any series of edits, every answer is the one that a new driver would give for
//! the same items.

mod backlog;
mod build;
mod built;
mod cached;
mod database;
mod heading;
mod inputs;
mod module;
mod piece;
mod print;
mod reader;
mod recomputed;
mod report;
mod rounds;
mod run;
mod snapshot;
mod type_users;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::sync::Arc;
use std::{error, fmt};

use database::Database;
use inputs::Inputs;
use module::{Module, Splice};
use piece::Piece;
pub use print::PrintOptions;
use reader::Published;
pub use reader::{Cancelled, Reader};

pub use report::{Location, Remark, Report};
use rustc_hash::FxHashSet;
use salsa::plumbing::current_revision;
use salsa::{Database as _, Durability, Setter};
use snapshot::Shared;
pub use snapshot::Snapshot;

use crate::ir::Name;
use crate::pipeline::{Input, cores};
use crate::profile::locked;
use crate::text::{ItemKind, SourceDb, SyntaxError, normalized};
use crate::{Cache, Code, Memory, Pipeline, Profiler, Recomputed, Timer, limits};

/// One module, kept up to date across edits.
///
/// Its own methods set it up and edit it. The questions are those of the [`Snapshot`] that it
/// dereferences to.
///
/// ```
/// let mut driver = ossein::Driver::default();
/// driver.set_text("a.sil", "sil [ossa] @f : $() -> () {\nbb0:\n  return %0\n}");
/// assert_eq!(driver.check()[0].primary.message, "`%0` is not defined");
///
/// driver.set_function("sil [ossa] @f : $() -> () {\nbb0:\n  unreachable\n}")?;
/// assert_eq!(driver.check(), []);
/// # Ok::<(), ossein::EditError>(())
/// ```
pub struct Driver {
    snapshot: Snapshot,
    inputs: Inputs,
    published: Published,
    /// The inputs that were set since the last report of what was recomputed.
    changed: FxHashSet<Input>,
}

impl Default for Driver {
    fn default() -> Self {
        Driver::new(Pipeline::default())
    }
}

impl Deref for Driver {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

/// Setting up.
impl Driver {
    /// An empty module.
    pub fn new(pipeline: Pipeline) -> Self {
        let threads = cores();
        let (module, results) = Default::default();
        let state = Arc::new(Shared {
            module,
            pipeline,
            threads,
            progress: None,
            results,
            built: Default::default(),
        });
        let snapshot = Snapshot { state, db: Database::new(None, None) };
        let published = Arc::new(Some(snapshot.fork()).into());
        Driver { snapshot, inputs: Inputs::default(), published, changed: FxHashSet::default() }
    }

    /// Says whether the text holds address-only types as SSA values.
    #[must_use]
    pub fn with_opaque_values(mut self, opaque_values: bool) -> Self {
        self.edit(|db, _, _| {
            let settings = db.settings();
            settings.set_opaque_values(db).with_durability(Durability::HIGH).to(opaque_values);
        });
        self
    }

    /// Says how to get the text of an imported module's `.swiftinterface`. It is asked once per
    /// module.
    #[must_use]
    pub fn with_importer(
        mut self,
        importer: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.inputs.importer = Some(Box::new(importer));
        let (profiler, cache) = (self.db().profiler().cloned(), self.db().cache().cloned());
        self.start_afresh(profiler, cache)
    }

    /// Reuses the results that earlier processes have left in a cache, and adds its own. They are
    /// there for others after [`Cache::save`].
    #[must_use]
    pub fn with_cache(self, cache: Cache) -> Self {
        let profiler = self.db().profiler().cloned();
        self.start_afresh(profiler, Some(cache))
    }

    /// Says on how many threads to compile. The default is one per core. No answer depends on it.
    #[must_use]
    pub fn with_threads(mut self, threads: NonZeroUsize) -> Self {
        self.edit(|_, state, _| state.threads = threads.get());
        self
    }

    /// Has `report` told, from time to time, how many functions of a batch are compiled and how
    /// many it has. It must not ask anything of the driver.
    #[must_use]
    pub fn with_progress(mut self, report: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        self.edit(|_, state, _| state.progress = Some(Box::new(report)));
        self
    }

    /// Counts and times the queries that execute, for [`take_recomputed`](Self::take_recomputed).
    #[must_use]
    pub fn with_profiling(self) -> Self {
        let cache = self.db().cache().cloned();
        self.start_afresh(Some(Profiler::default()), cache)
    }

    /// Moves the text to a new database.
    fn start_afresh(mut self, profiler: Option<Profiler>, cache: Option<Cache>) -> Self {
        let (file, text) = (self.file().to_owned(), self.text());
        let opaque_values = self.db.settings().opaque_values(&self.db);
        self.changed.clear();
        self.edit(|db, state, inputs| {
            *db = Database::new(profiler, cache);
            *inputs = Inputs { importer: inputs.importer.take(), ..Inputs::default() };
            (state.module, state.results) = Default::default();
        });
        self.set_text(&file, &text);
        self.with_opaque_values(opaque_values)
    }

    /// A handle through which other threads ask questions. An edit cancels those in progress.
    pub fn reader(&self) -> Reader {
        Reader(Arc::clone(&self.published))
    }
}

/// Editing. An edit compiles nothing: that waits for the next question.
impl Driver {
    /// Replaces the module's text. `file` is its name in diagnostics.
    pub fn set_text(&mut self, file: &str, text: &str) {
        let threads = self.state.threads;
        self.splice(|db, module| {
            module.file = file.into();
            let splice = match accepted(text) {
                Ok(text) => module.difference(db, threads, &text),
                Err(error) => {
                    let error = Some(SyntaxError::new(Code::Limit, 0, error.to_string()));
                    let new = vec![Piece { error, ..Piece::line_break(db) }];
                    Splice { old: 0..module.pieces().len(), new }
                }
            };
            module.is_split_whole = true;
            module.apply(splice)
        });
    }

    /// Replaces the function that a text declares, or adds it at the end of the module. A fault in
    /// its body spoils no other item. Replacing costs the same in a module of any size.
    ///
    /// # Errors
    ///
    /// If the text is not that of exactly one function. The module then stays as it was.
    pub fn set_function(&mut self, text: &str) -> Result<(), EditError> {
        let new = self.items_of(text)?;
        let [Piece { kind: kind @ ItemKind::Function(_), .. }] = new[..] else {
            return Err(EditError::NotOneFunction);
        };
        self.replace(Vec::from_iter(self.state.module.position(kind)), new);
        Ok(())
    }

    /// Removes a function, and says whether there was one.
    pub fn remove_function(&mut self, name: &str) -> bool {
        self.remove(ItemKind::Function(Name::new(self.db(), name)))
    }

    /// Replaces a type's declaration and extensions with those in a text, or adds them at the end
    /// of the module.
    ///
    /// # Errors
    ///
    /// If the text is about anything but one type. The module then stays as it was.
    pub fn set_type(&mut self, text: &str) -> Result<(), EditError> {
        let new = self.items_of(text)?;
        let kind = new.first().map(|piece| piece.kind);
        match kind.filter(|&kind| new.iter().all(|piece| piece.kind == kind)) {
            Some(kind @ ItemKind::Type(_)) => self.replace(self.positions(kind), new),
            _ => return Err(EditError::NotOneType),
        }
        Ok(())
    }

    /// Removes a type's declaration and extensions, and says whether there were any.
    pub fn remove_type(&mut self, name: &str) -> bool {
        self.remove(ItemKind::Type(Name::new(self.db(), name)))
    }

    /// The items of a text, without the comments before the first.
    fn items_of(&self, text: &str) -> Result<Vec<Piece>, EditError> {
        let mut text = accepted(text)?;
        if !text.ends_with('\n') {
            text.to_mut().push('\n');
        }
        let pieces = Piece::split(self.db(), &text, 0).map(|(piece, _)| piece);
        let is_comment = |it: &Piece| it.kind == ItemKind::Verbatim && !it.text.starts_with("sil");
        Ok(pieces.skip_while(is_comment).collect())
    }

    fn positions(&self, kind: ItemKind<Name>) -> Vec<usize> {
        self.state.module.positions(kind).collect()
    }

    fn remove(&mut self, kind: ItemKind<Name>) -> bool {
        let old = self.positions(kind);
        let is_there = !old.is_empty();
        if is_there {
            self.replace(old, Vec::new());
        }
        is_there
    }

    /// Removes pieces, and puts the new ones where the first of them was, or else at the end.
    fn replace(&mut self, old: Vec<usize>, new: Vec<Piece>) {
        self.splice(|db, module| {
            module.is_split_whole = false;
            let mut touched = Vec::new();
            for &at in old.iter().skip(1).rev() {
                touched.extend(module.replace(db, at, Vec::new()));
            }
            touched.extend(match old.first() {
                Some(&at) => module.replace(db, at, new),
                None => module.append(db, new),
            });
            touched
        });
    }

    /// Changes the pieces, and then the inputs of the items that `change` says it has touched.
    fn splice(&mut self, change: impl FnOnce(&Database, &mut Module) -> Vec<ItemKind<Name>>) {
        let changed = self.edit(|db, state, inputs| {
            let timer = Timer::start(db, "split");
            let touched = change(db, &mut state.module);
            drop(timer);
            let before = current_revision(db);
            let functions =
                inputs::set_functions(db, &mut inputs.mentions, &state.module, &touched);
            locked(&state.results).note_edits(&functions, before, current_revision(db));
            let before = current_revision(db);
            let mut changed = inputs.update(db, &state.module, &touched);
            inputs.type_users.note_edits(&touched);
            state.note_type_edits(db, &mut inputs.type_users, &changed, before);
            changed.extend(functions.into_iter().map(Input::Function));
            changed
        });
        if self.db().profiler().is_some() {
            self.changed.extend(changed);
        }
    }

    /// Cancels the readers, and keeps them out until the change is made.
    fn edit<T>(&mut self, change: impl FnOnce(&mut Database, &mut Shared, &mut Inputs) -> T) -> T {
        let _span = tracing::info_span!("edit").entered();
        let mut published = locked(&self.published);
        *published = None;
        let Snapshot { state, db } = &mut self.snapshot;
        db.trigger_cancellation();
        let state = Arc::get_mut(state).expect("whoever shares the state has a database handle");
        let result = change(db, state, &mut self.inputs);
        *published = Some(self.snapshot.fork());
        result
    }
}

/// Measuring.
impl Driver {
    /// What has executed since the last call. It finishes compiling the module first, uncounted.
    ///
    /// # Panics
    ///
    /// Unless the driver was made [`with_profiling`](Self::with_profiling).
    pub fn take_recomputed(&mut self) -> Recomputed {
        let changed = std::mem::take(&mut self.changed);
        let profiler = self.db().profiler().expect("the driver was made without `with_profiling`");
        recomputed::take(self, profiler, &self.inputs.roots, changed)
    }

    /// What the database keeps, by query. Like an edit, this cancels readers.
    pub fn memory(&mut self) -> BTreeMap<&'static str, Memory> {
        self.edit(|db, _, _| Memory::by_query(db))
    }
}

fn accepted(text: &str) -> Result<Cow<'_, str>, EditError> {
    if text.len() > limits::TEXT_BYTES { Err(EditError::TooLong) } else { Ok(normalized(text)) }
}

/// Why a [`Driver`] has refused the text of one item.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum EditError {
    /// It does not start with `sil … @name`, or holds another item too.
    NotOneFunction,
    /// It is not the declaration and extensions of one type.
    NotOneType,
    /// It is longer than [`limits::TEXT_BYTES`].
    TooLong,
}

impl fmt::Display for EditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            EditError::NotOneFunction => f.write_str("expected the text of exactly one function"),
            EditError::NotOneType => f.write_str("expected the declarations of exactly one type"),
            EditError::TooLong => write!(f, "the text is longer than {} bytes", limits::TEXT_BYTES),
        }
    }
}

impl error::Error for EditError {}
