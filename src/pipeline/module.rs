//! A pipeline over a whole module: the closures that it specializes, and the originals that those
//! copies supersede.
//!
//! A closure that captures a box is checked as if it could escape. Once all its users call a
//! specialized copy, the verdict on that copy is the one that counts. Only the
//! [checks](super::Pass::as_check) always judge the original.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::cached::Job;
use super::parallel::CHUNK;
use super::{Pipeline, Run, contained};
use crate::cache::Fingerprinter;
use crate::ir::{Editor, Function, Name, Specialization, Ty, TyKind};
use crate::transform::specialized_closure;
use crate::{Code, Db, Diagnostic};

/// The attribute under which the move-only checker strips its markers and reports nothing.
const UNCHECKED: &str = r#"_semantics "sil.optimizer.moveonly.diagnostic.ignore""#;

/// A function that a pipeline runs on.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) enum Unit {
    Source(Name),
    Made(Specialization),
}

impl Unit {
    pub fn function(self, db: &dyn Db) -> Option<Function<'_>> {
        match self {
            Unit::Source(name) => crate::lookup::defined(db, name),
            Unit::Made(key) => specialized_closure(db, key),
        }
    }

    /// The function of the input that it is, or is a copy of.
    pub fn source_name(self, db: &dyn Db) -> Name {
        match self {
            Unit::Source(name) => name,
            Unit::Made(key) => key.closure(db),
        }
    }

    /// Adds what tells it from the other units of its source function.
    pub fn describe<'f>(self, db: &dyn Db, key: &'f mut Fingerprinter) -> &'f mut Fingerprinter {
        match self {
            Unit::Source(_) => key,
            Unit::Made(copy) => key.data(&(copy.name(db).as_str(db), copy.promoted(db))),
        }
    }

    /// Whether what becomes of it can depend on the functions that refer to it.
    pub fn may_be_superseded(self, db: &dyn Db) -> bool {
        match self {
            Unit::Source(name) => {
                db.function(name).is_some_and(|it| takes_box(db, it.header(db).ty))
            }
            Unit::Made(_) => true,
        }
    }
}

/// Only such a function can be specialized.
fn takes_box(db: &dyn Db, function_type: Ty) -> bool {
    let is_box = |ty: Ty| matches!(ty.without_move_only(db).kind(db), TyKind::Box(_));
    function_type.as_function(db).is_some_and(|it| it.params.iter().any(|param| is_box(param.ty)))
}

/// Any other error says that the code is malformed or that a pass gave up, and is never dropped.
fn is_verdict(error: &Diagnostic) -> bool {
    !matches!(error.code, Code::Syntax | Code::InvalidIr | Code::Unsupported | Code::Limit)
}

#[salsa::tracked(returns(copy))]
fn unchecked_copy<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let mut editor = Editor::new(db, function);
    editor.header_mut().attributes.push(Name::new(db, UNCHECKED));
    editor.finish()
}

/// What a pipeline makes of a unit, whether or not it turns out to be superseded.
pub(crate) struct Runs<'db> {
    pub plain: Run<'db>,
    /// What stands in for a run with errors, if the unit is superseded.
    pub lenient: Option<Run<'db>>,
}

impl<'db> Runs<'db> {
    pub fn new(db: &'db dyn Db, pipeline: &Pipeline, unit: Unit) -> Option<Self> {
        Some(Runs::of(db, pipeline, unit, unit.function(db)?))
    }

    /// `function` is that of the unit.
    pub fn of(db: &'db dyn Db, pipeline: &Pipeline, unit: Unit, function: Function<'db>) -> Self {
        Runs::after(db, pipeline, unit, pipeline.run(db, function))
    }

    /// Those of [`new`](Self::new) for each unit, and sooner.
    pub fn of_all(db: &'db dyn Db, pipeline: &Pipeline, units: &[Unit]) -> Vec<Option<Self>> {
        let functions = Vec::from_iter(units.iter().map(|unit| unit.function(db)));
        let mut plain = Vec::from_iter(functions.iter().flatten().copied().map(Run::new));
        pipeline.complete(db, &mut plain);
        let mut plain = plain.into_iter();
        let runs = |(&unit, function): (&Unit, Option<_>)| {
            Some(Runs::after(db, pipeline, unit, function.and_then(|_| plain.next())?))
        };
        units.iter().zip(functions).map(runs).collect()
    }

    fn after(db: &'db dyn Db, pipeline: &Pipeline, unit: Unit, plain: Run<'db>) -> Self {
        let has_verdict = plain.fatal_errors().iter().any(|it| it.is_error() && is_verdict(it));
        let lenient = (has_verdict && unit.may_be_superseded(db)).then(|| {
            let mut run = pipeline.run(db, unchecked_copy(db, plain.versions[0]));
            let fatal = run.diagnostics.split_off(run.from_checks);
            run.diagnostics.extend(fatal.into_iter().filter(|it| !is_verdict(it)));
            run
        });
        Runs { plain, lenient }
    }

    pub fn both(&self) -> impl Iterator<Item = &Run<'db>> {
        std::iter::once(&self.plain).chain(&self.lenient)
    }

    pub fn choose(self, is_superseded: bool) -> Run<'db> {
        Run { is_superseded, ..self.lenient.filter(|_| is_superseded).unwrap_or(self.plain) }
    }

    /// The units that the output refers to, as far as they may be superseded.
    pub fn closures(&self, db: &'db dyn Db) -> Arc<[Unit]> {
        let bodies = self.both().map(|run| run.output().body(db));
        let insts = bodies.flat_map(|body| body.insts().map(move |inst| &body[inst]));
        let closures = insts.filter_map(|inst| {
            let name = inst.symbol()?;
            let original = || takes_box(db, inst.types().next()?.ty).then_some(Unit::Source(name));
            inst.specialization().map(Unit::Made).or_else(original)
        });
        closures.collect()
    }
}

/// The functions that a module's passes have made, and the units that are left without a user.
#[derive(Default)]
pub(crate) struct Links {
    /// The copies of each closure, in the order of their names.
    copies: FxHashMap<Name, Vec<Specialization>>,
    superseded: FxHashSet<Unit>,
}

impl Links {
    /// `closures_of` answers with [`Runs::closures`] for each unit. It is asked once per unit.
    pub fn find(
        db: &dyn Db,
        sources: impl IntoIterator<Item = Name>,
        mut closures_of: impl FnMut(&[Unit]) -> Vec<Arc<[Unit]>>,
    ) -> Self {
        let (mut links, mut edges) = (Links::default(), FxHashMap::default());
        let mut wave: Vec<Unit> = sources.into_iter().map(Unit::Source).collect();
        while !wave.is_empty() {
            let found = closures_of(&wave);
            for (user, closures) in std::mem::take(&mut wave).into_iter().zip(found) {
                for &unit in &*closures {
                    if let Unit::Made(key) = unit
                        && links.superseded.insert(unit)
                    {
                        links.superseded.insert(Unit::Source(key.closure(db)));
                        links.copies.entry(key.closure(db)).or_default().push(key);
                        wave.push(unit);
                    }
                }
                if !closures.is_empty() {
                    edges.insert(user, closures);
                }
            }
        }
        links.copies.values_mut().for_each(|keys| keys.sort_by_key(|it| it.name(db).as_str(db)));
        // A reference counts only if it comes from a function that is not superseded itself.
        let mut used: Vec<Unit> =
            edges.keys().copied().filter(|unit| !links.superseded.contains(unit)).collect();
        while let Some(user) = used.pop() {
            let closures = edges.get(&user).into_iter().flat_map(|closures| closures.iter());
            used.extend(closures.filter(|&unit| links.superseded.remove(unit)));
        }
        links
    }

    pub fn copies_of(&self, closure: Name) -> impl Iterator<Item = Specialization> {
        self.copies.get(&closure).into_iter().flatten().copied()
    }

    /// The copies of a closure, as units.
    pub fn made_units_of(&self, closure: Name) -> impl Iterator<Item = Unit> {
        self.copies_of(closure).map(Unit::Made)
    }

    /// A function, and then its copies.
    pub fn units_of(&self, function: Name) -> impl Iterator<Item = Unit> {
        [Unit::Source(function)].into_iter().chain(self.made_units_of(function))
    }

    pub fn is_superseded(&self, unit: Unit) -> bool {
        self.superseded.contains(&unit)
    }
}

impl Pipeline {
    /// Runs on the functions of a module, and on the copies of closures that the passes make. Each
    /// copy follows its original, which [`Header::cloned_from`](crate::ir::Header::cloned_from) names.
    ///
    /// An original that nothing refers to any more is [marked](Run::is_superseded), and has no
    /// errors but those of the checks.
    ///
    /// This runs on one thread, and has salsa revalidate every function. A
    /// [`Compilation`](super::Compilation) does neither.
    pub fn run_module<'db>(&self, db: &'db dyn Db, functions: &[Name]) -> Vec<Run<'db>> {
        let mut runs = FxHashMap::default();
        let links = Links::find(db, functions.iter().copied(), |units| {
            let run = |(&unit, found): (&Unit, Option<Runs<'db>>)| {
                let closures = found.as_ref().map_or_else(Arc::default, |it| it.closures(db));
                runs.extend(found.map(|found| (unit, found)));
                closures
            };
            units
                .iter()
                .zip(units.chunks(CHUNK).flat_map(|it| Runs::of_all(db, self, it)))
                .map(run)
                .collect()
        });
        let units = functions.iter().flat_map(|&name| links.units_of(name));
        units
            .filter_map(|unit| Some(runs.remove(&unit)?.choose(links.is_superseded(unit))))
            .collect()
    }

    /// The last version of a unit, unless it is gone or a pass has panicked on it.
    pub(crate) fn output<'db>(
        &self,
        db: &'db dyn Db,
        unit: Unit,
        is_superseded: bool,
    ) -> Option<Function<'db>> {
        let cached = || Some(Job::of(db, self, unit)?.output(db, is_superseded)?.0);
        let computed = || Some(Runs::new(db, self, unit)?.choose(is_superseded).output());
        contained(|| cached().or_else(computed)).ok()?
    }

    /// The last version of a unit that is to be run or built, or else its first error. `function`
    /// is that of the unit.
    pub(crate) fn accepted_output<'db>(
        &self,
        db: &'db dyn Db,
        unit: Unit,
        function: Function<'db>,
    ) -> Result<Function<'db>, Diagnostic> {
        match Job::of(db, self, unit).and_then(|job| job.output(db, false)) {
            Some((output, summary)) if !summary.diagnostics.iter().any(Diagnostic::is_error) => {
                Ok(output)
            }
            _ => {
                let run = self.run(db, function);
                run.diagnostics()
                    .iter()
                    .find(|it| it.is_error())
                    .cloned()
                    .map_or(Ok(run.output()), Err)
            }
        }
    }
}
