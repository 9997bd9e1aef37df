//! What happens to each noncopyable variable, field by field.
//!
//! Raw SIL reaches a noncopyable value through borrows, projections and copies. These *views* mean
//! nothing by themselves, so the analysis looks through them and lists what is done at their far
//! ends as [`Event`]s on the [`Paths`] of a [`Root`]. [`flow`] then tells which parts are still
//! there at each event. Objects and memory differ only in how their events are found.
//!
//! Invariant: each view belongs to one root, so the walks together visit each use once.

mod addresses;
mod consumed;
mod drops;
mod early;
mod flow;
mod frontiers;
mod gather;
mod objects;
mod paths;
mod versions;

use smallvec::SmallVec;

pub(crate) use consumed::may_be_consumed;
pub(crate) use drops::{Drop, DropSite};
pub(crate) use flow::{Fault, Flow};
pub(crate) use frontiers::dominance_frontiers;
pub(crate) use gather::{copied_type, is_mark};
pub(crate) use paths::{PathId, Paths, Steps};

use super::{Use, subelements, uses};
use crate::Db;
use crate::ir::{Body, Function, InstId, Ty, TypeEnv, TypeFault, ValueId, index};

/// Which roots are looked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Selection {
    /// Whatever is marked, or is the source of a noncopyable copy.
    All,
    /// Marked objects that lose a field, each taken to own its value whatever its mark says.
    Destructured,
}

/// Finds the roots of a function that has no unreachable blocks, and follows each.
#[salsa::tracked(returns(deref))]
pub(crate) fn move_roots<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    selection: Selection,
) -> Box<[Root]> {
    let _timer = crate::Timer::start(db, "move_roots");
    let mut roots = gather::roots(db, function, selection);
    if selection == Selection::Destructured {
        let has_payloads: Vec<usize> = roots.iter().filter_map(|it| Some(it.parent?.0)).collect();
        let mut is_kept: Vec<bool> = roots.iter().map(Root::loses_a_field).collect();
        has_payloads.into_iter().for_each(|parent| is_kept[parent] = true);
        let idle = roots.iter_mut().zip(is_kept).filter(|(it, kept)| !kept && it.parent.is_none());
        idle.for_each(|(root, _)| root.leave_alone());
    }
    let (types, generics) = (TypeEnv::of(db, function), function.header(db).generics(db));
    for root in &mut roots {
        root.divide();

        if let Err(&fault) = subelements(db, generics, root.paths.ty(PathId::WHOLE)) {
            let first = uses(db, function).of(root.value).first().map(|it| it.inst);
            let inst = function.body(db).defining_inst(root.value).or(first);
            let refuse = |inst| Refusal { inst, path: PathId::WHOLE, reason: Reason::Fault(fault) };
            root.refusals = Vec::from_iter(inst.map(refuse));
            continue;
        }
        root.flow = flow::solve(db, function, root);
        // A fault is one whatever the other fields are.
        if root.flow.faults.is_empty() && root.refusals.is_empty() {
            root.refuse_unknown_fields(&types);
        }
    }
    roots.into()
}

/// The instruction after another in its block.
fn next_inst(body: &Body, inst: InstId) -> Option<InstId> {
    let mut insts = body.insts_of(body.block_of(inst));
    let first = insts.next()?;
    insts.nth(index(inst) - index(first))
}

/// A variable, or another value or piece of memory that is followed as a whole.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Root {
    /// The object or the address.
    pub value: ValueId,
    pub storage: Storage,
    /// For a payload, the index of the root that holds its enum, and the enum's path there.
    pub parent: Option<(usize, PathId)>,
    pub paths: Paths,
    pub events: Vec<Event>,
    pub loans: Vec<Loan>,
    /// The instructions that make and end its views. None is needed once the loans are made anew.
    pub views: Vec<InstId>,
    /// Temporaries that only stand in for a part of it, each with that part's address.
    pub stand_ins: Vec<(ValueId, ValueId)>,
    pub refusals: Vec<Refusal>,
    pub flow: Flow,
}

impl Root {
    fn new(value: ValueId, ty: Ty, storage: Storage) -> Self {
        Root {
            value,
            storage,
            parent: None,
            paths: Paths::new(ty),
            events: Vec::new(),
            loans: Vec::new(),
            views: Vec::new(),
            stand_ins: Vec::new(),
            refusals: Vec::new(),
            flow: Flow::default(),
        }
    }

    /// The events that move a part out.
    pub fn takes(&self) -> impl Iterator<Item = &Event> + Clone {
        self.events.iter().filter(|event| matches!(event.action, Action::Take(_)))
    }

    fn loses_a_field(&self) -> bool {
        !self.refusals.is_empty() || self.takes().any(|take| take.path != PathId::WHOLE)
    }

    fn leave_alone(&mut self) {
        *self = Root::new(self.value, self.paths.ty(PathId::WHOLE), Storage::Borrowed);
    }

    /// A part can only be moved out if its siblings can be named, to destroy them.
    fn refuse_unknown_fields(&mut self, types: &TypeEnv<'_>) {
        let mut seen = rustc_hash::FxHashSet::default();
        let is_known = |ty| {
            types.parts(ty).is_some_and(|all| all.iter().all(|it| !it.ty.has_unknown(types.db())))
        };
        let refusal = self.takes().find_map(|take| {
            let mut outer = self.paths.lineage(take.path).skip(1).filter(|&it| seen.insert(it));
            let unknown = outer.find(|&it| !is_known(self.paths.ty(it)))?;
            Some(Refusal { inst: take.inst, path: unknown, reason: Reason::UnknownFields })
        });
        self.refusals.extend(refusal);
    }

    /// Tracks on their own the parts whose state can differ from that of their siblings.
    fn divide(&mut self) {
        for event in &self.events {
            let is_memory = matches!(self.storage, Storage::Memory { .. });
            if matches!(event.action, Action::Take(_)) || (is_memory && event.action.is_change()) {
                self.paths.track(event.path);
            }
        }
    }
}

/// Where the value of a [`Root`] is kept.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Storage {
    Memory { starts_empty: bool },
    Owned,
    Borrowed,
}

/// One thing that is done to a part of a [`Root`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Event {
    pub action: Action,
    pub path: PathId,
    pub point: Point,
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
    Take(Taker),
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
    /// Whether the part is another afterwards.
    fn is_change(self) -> bool {
        !matches!(self, Action::Read | Action::Describe | Action::HandBack)
    }

    /// The order among the events of one instruction. Taking comes first, so that an instruction
    /// which also borrows the part is found out.
    fn rank(self) -> u8 {
        match self {
            Action::Take(_) => 0,
            Action::Read | Action::Describe | Action::HandBack => 1,
            _ => 2,
        }
    }
}

/// The operand through which a part is moved out.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Taker {
    pub operand: Use,
    /// Where it was loaded from, if the operand is an object and the root is memory.
    pub source: Option<Source>,
}

/// An address from which a view was loaded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Source {
    pub address: ValueId,
    pub path: PathId,
    pub load: InstId,
}

/// A place in the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Point {
    Before(InstId),
    /// While the instruction runs. As the end of a loan: right after it.
    At(InstId),
}

impl Point {
    pub fn inst(self) -> InstId {
        let (Point::Before(inst) | Point::At(inst)) = self;
        inst
    }
}

/// A use that needs a part as an object, for a while, without consuming it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Loan {
    pub borrower: Borrower,
    pub path: PathId,
    pub source: Option<Source>,
    /// The instruction before which it begins.
    pub start: InstId,
    pub ends: SmallVec<[Point; 1]>,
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
    pub path: PathId,
    pub reason: Reason,
}

/// Why a [`Refusal`] is made.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Reason {
    /// A part is consumed that belongs to somebody else.
    NotOwned(Lender),
    /// A field is moved out of this path, whose `deinit` needs it.
    HasDeinit(PathId),
    /// The whole value is consumed in its own `deinit`.
    InDeinit,
    /// It is not known whether the part may be copied.
    UnknownCopyability,
    /// It is not known what fields the part has.
    UnknownFields,
    /// The type holds itself, or is past a limit.
    Fault(TypeFault),
    /// A field is moved out of this path, whose module may change its layout.
    NotFrozen(PathId),
    /// A borrow goes on as a phi that other borrows reach too.
    SharedReborrow,
}

/// The value through which a part may be used but not consumed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Lender {
    /// A mark, or else the root.
    pub value: ValueId,
    pub path: PathId,
}
