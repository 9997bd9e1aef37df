//! What happens to each noncopyable variable, field by field.
//!
//! Raw SIL reaches a noncopyable value through borrows, projections and copies. These *views* mean
//! nothing by themselves, so the analysis looks through them and lists what is done at their far
//! ends as [`Event`]s on the [`Paths`] of a [`Root`]. [`availability`] then tells which parts are still
//! there at each event. Objects and memory differ only in how their events are found.
//!
//! Invariant: each view belongs to one root, so the walks together visit each use once.

mod addresses;
mod availability;
mod cleanups;
mod faults;
mod gather;
mod last_uses;
mod objects;
mod paths;
mod payloads;
mod schedule;
mod undeclared;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(super) use availability::Flow;
pub(super) use cleanups::{Cleanup, CleanupSite};
pub(super) use faults::Fault;
pub(super) use gather::{copied_type, is_mark};
pub(super) use paths::{FieldIndices, PartId, Paths};

use crate::analysis::{Use, subelements, uses};
use crate::ir::{Body, Function, InstId, Ty, TypeEnv, TypeFault, ValueId, index};
use crate::{Db, Rules};

/// Which roots are looked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Selection {
    /// Whatever is marked, or is the source of a noncopyable copy.
    All,
    /// The same, and a field that is not known to be copyable is not copied either.
    AllUnlessCopyable,
    /// Marked objects that lose a field, each taken to own its value whatever its mark says.
    Destructured,
}

/// Finds the roots of a function that has no unreachable blocks, and follows each.
pub(super) fn find(
    db: &dyn Db,
    function: Function<'_>,
    selection: Selection,
    rules: Rules,
) -> Vec<Root> {
    let types = TypeEnv::of(db, function);
    let mut roots = gather::roots(db, function, selection);
    if selection == Selection::Destructured {
        keep_destructured(&types, &mut roots);
    }
    if rules.refill_by_field {
        roots.iter_mut().for_each(|root| root.allow_refills(&types));
    }
    roots.iter_mut().for_each(|root| root.follow(&types, function));
    roots
}

/// Forgets the events of the roots that lose no field and have nothing to do with a payload.
fn keep_destructured(types: &TypeEnv<'_>, roots: &mut [Root]) {
    let containers: FxHashSet<usize> =
        roots.iter().filter_map(|it| Some(it.container?.root)).collect();
    for (index, root) in roots.iter_mut().enumerate() {
        if !root.loses_a_field() && root.container.is_none() && !containers.contains(&index) {
            *root = Root::new(types, root.value, root.paths.ty(PartId::WHOLE), RootKind::Borrowed);
        }
    }
}

/// The instruction after another in its block.
fn next_inst(body: &Body, inst: InstId) -> Option<InstId> {
    let mut insts = body.insts_of(body.block_of(inst));
    let first = insts.next()?;
    insts.nth(index(inst) - index(first))
}

/// A variable, or another value or piece of memory that is followed as a whole.
pub(crate) struct Root {
    /// The object or the address.
    pub value: ValueId,
    pub storage: RootKind,
    /// Only a payload has one.
    pub container: Option<Container>,
    pub paths: Paths,
    pub events: Vec<Event>,
    pub loans: Vec<Loan>,
    /// The instructions that make and end its views. None is needed once the loans are made anew.
    pub views: Vec<InstId>,
    pub temporaries: Vec<Temporary>,
    pub refusals: Vec<Refusal>,
    /// The fields that may be given a value after they were consumed. The whole always may.
    refillable: FxHashSet<PartId>,
    pub flow: Flow,
}

impl Root {
    fn new(types: &TypeEnv<'_>, value: ValueId, ty: Ty, storage: RootKind) -> Self {
        Root {
            value,
            storage,
            container: None,
            paths: Paths::new(types, ty),
            events: Vec::new(),
            loans: Vec::new(),
            views: Vec::new(),
            temporaries: Vec::new(),
            refusals: Vec::new(),
            refillable: FxHashSet::default(),
            flow: Flow::default(),
        }
    }

    /// The events that move a part out.
    pub fn takes(&self) -> impl Iterator<Item = &Event> + Clone {
        self.events.iter().filter(|event| matches!(event.action, Action::Take(_)))
    }

    fn loses_a_field(&self) -> bool {
        !self.refusals.is_empty() || self.takes().any(|take| take.path != PartId::WHOLE)
    }

    /// Lets each field be refilled that no `deinit` needs together with the others.
    fn allow_refills(&mut self, types: &TypeEnv<'_>) {
        let paths = &self.paths;
        let is_plain = |path| {
            let ty = paths.ty(path).without_move_only(types.db());
            ty.as_tuple(types.db()).is_some() || types.decl(ty).is_some_and(|it| !it.has_deinit)
        };
        let filled = self.events.iter().filter(|it| it.action.is_fill()).map(|it| it.path);
        self.refillable = filled.filter(|&it| paths.lineage(it).skip(1).all(is_plain)).collect();
    }

    /// Whether an event is wrong if its part was consumed.
    fn needs_part(&self, event: &Event) -> bool {
        match event.action {
            Action::Read | Action::Modify | Action::Take(_) | Action::HandBack => true,
            Action::Init | Action::Assign(_) => {
                event.path != PartId::WHOLE && !self.refillable.contains(&event.path)
            }
            _ => false,
        }
    }

    /// Works out the flow from the events.
    fn follow(&mut self, types: &TypeEnv<'_>, function: Function<'_>) {
        let db = types.db();
        if let Err(&fault) = subelements(db, types.generics(), self.paths.ty(PartId::WHOLE)) {
            let first = uses(db, function).of(self.value).first().map(|it| it.inst);
            let inst = function.body(db).defining_inst(self.value).or(first);
            let refuse =
                |inst| Refusal { inst, path: PartId::WHOLE, reason: Reason::BadType(fault) };
            self.refusals = Vec::from_iter(inst.map(refuse));
            return;
        }
        for event in self.events.iter().filter(|_| self.storage == RootKind::Owned) {
            if let Action::Take(_) = event.action {
                self.paths.split_above(event.path);
            }
        }
        self.flow = availability::solve(db, function, self);
        // What is not known matters only for the rewrite, so it must not hide an error.
        if self.flow.faults.is_empty() && self.refusals.is_empty() {
            self.refuse_unknown_fields(types);
        }
    }

    /// A part can only be moved out if its siblings can be named, to destroy them. In memory that
    /// is enough, but an object must be destroyed just if it is not trivial.
    fn refuse_unknown_fields(&mut self, types: &TypeEnv<'_>) {
        let mut seen = FxHashSet::default();
        let obstacle = |ty| {
            let fields =
                types.parts(ty).filter(|all| all.iter().all(|it| !it.ty.has_unknown(types.db())));
            let Some(fields) = fields else { return Some(Reason::UnknownFields(ty)) };
            let mut objects = fields.into_iter().filter(|_| self.storage == RootKind::Owned);
            objects
                .find(|it| types.is_trivial(it.ty).is_none())
                .map(|it| Reason::UnknownTriviality(it.ty))
        };
        let refusal = self.takes().find_map(|take| {
            // A `deinit` destroys each field by itself, and so names them all.
            let is_listed = |path| self.storage.is_memory() && self.paths.has_dropped_deinit(path);
            let mut outer = self
                .paths
                .lineage(take.path)
                .skip(1)
                .filter(|&it| seen.insert(it) && !is_listed(it));
            outer.find_map(|path| {
                Some(Refusal { inst: take.inst, path, reason: obstacle(self.paths.ty(path))? })
            })
        });
        self.refusals.extend(refusal);
    }
}

/// The enum or existential that a payload is in.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Container {
    /// The index of its root.
    pub root: usize,
    pub path: PartId,
}

/// A temporary that only holds a copy of a part, and is only read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Temporary {
    pub temporary: ValueId,
    /// The address of that part.
    pub address: ValueId,
}

/// Where the value of a [`Root`] is kept.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum RootKind {
    Memory { starts_empty: bool },
    Owned,
    Borrowed,
}

impl RootKind {
    fn is_memory(self) -> bool {
        matches!(self, RootKind::Memory { .. })
    }
}

/// One thing that is done to a part of a [`Root`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Event {
    pub action: Action,
    pub path: PartId,
    pub point: EventPoint,
    /// The instruction to show for it.
    pub inst: InstId,
    /// For a use under a borrow, the index of the event with which the borrow began.
    pub since: Option<usize>,
}

/// What an [`Event`] does.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Action {
    /// Needs the part, and leaves it.
    Read,
    /// Shows the part to a debugger, if it is there.
    Describe,
    /// Hands the part back to its owner, as a return does with an `inout` parameter.
    HandBack,
    /// Needs the part, and may change it.
    Modify,
    /// Moves the part out.
    Take(Consumer),
    /// Fills the part, which is empty.
    Init,
    /// Destroys what is left of the part at this address, and fills it.
    Assign(ValueId),
    /// Destroys what is left of the part. In memory, it is at this address.
    Destroy(ValueId),
    /// Frees the memory.
    Deallocate,
    /// Ends the borrow scope that the root belongs to.
    Expire,
}

impl Action {
    /// Whether it gives the part a value.
    pub fn is_fill(self) -> bool {
        matches!(self, Action::Init | Action::Assign(_))
    }

    /// Whether it may replace, change or remove the part's value.
    fn is_change(self) -> bool {
        !matches!(self, Action::Read | Action::Describe | Action::HandBack)
    }
}

/// The operand through which a part is moved out.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Consumer {
    pub operand: Use,
    /// Where it was loaded from, if the operand is an object and the root is memory.
    pub source: Option<Source>,
}

/// An address from which a view was loaded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Source {
    pub address: ValueId,
    pub path: PartId,
    pub load: InstId,
}

/// A place in the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum EventPoint {
    Before(InstId),
    /// While the instruction runs. As the end of a loan: right after it.
    At(InstId),
}

impl EventPoint {
    pub fn inst(self) -> InstId {
        let (EventPoint::Before(inst) | EventPoint::At(inst)) = self;
        inst
    }
}

/// A use that needs a part as an object, for a while, without consuming it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Loan {
    pub borrower: Borrower,
    /// Further operands that need the same part in the same scope, and so get the same value.
    pub sharers: Vec<Use>,
    pub path: PartId,
    pub source: Option<Source>,
    /// The instruction before which it begins.
    pub start: InstId,
    pub ends: SmallVec<[EventPoint; 1]>,
    /// The index of the event at its start.
    pub event: usize,
}

/// Who gets a [`Loan`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Borrower {
    /// An operand that accepts an owned value too.
    Any(Use),
    /// An operand that must be guaranteed.
    Guaranteed(Use),
    /// The uses of a trivial field, which may outlast the loan.
    Trivial(ValueId),
}

/// Something that is wrong on whatever path it is reached.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Refusal {
    pub inst: InstId,
    pub path: PartId,
    pub reason: Reason,
}

/// Why a [`Refusal`] is made.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Reason {
    /// A part is consumed that belongs to somebody else.
    NotOwned(Lender),
    /// A field is moved out of this path, whose `deinit` needs it.
    HasDeinit(PartId),
    /// The whole value is consumed in its own `deinit`.
    InDeinit,
    /// It is not known whether the part may be copied.
    UnknownCopyability,
    /// It is not known what fields this type has, which the part is within.
    UnknownFields(Ty),
    /// It is not known whether a field of the part, which has this type, is trivial.
    UnknownTriviality(Ty),
    /// The value in an existential is consumed, though that was opened only to be read.
    ImmutableOpening,
    /// The type holds itself, or is past a limit.
    BadType(TypeFault),
    /// A field is moved out of this path, whose module may change its layout.
    NotFrozen(PartId),
    /// A borrow goes on as a phi that other borrows reach too.
    SharedReborrow,
}

/// The value through which a part may be used but not consumed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Lender {
    /// A mark, or else the root.
    pub value: ValueId,
    pub path: PartId,
}
