//! Follows an object's address through its projections, and classifies what is done there.

use super::ElementUseKind::{self, *};
use super::layout::{Layout, NodeId};
use super::{ElementUse, ObjectKind};
use crate::analysis::{Use, Uses, uses};
use crate::ir::{Body, Convention, Flag, Function, InstId, Name, Opcode, TypeEnv, ValueId};

/// What an address points to.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub node: NodeId,
    /// It points into the element, at a field of a struct or at an enum's payload.
    pub is_inside: bool,
}

impl Place {
    pub fn at(node: NodeId) -> Place {
        Place { node, is_inside: false }
    }

    /// Whether it is all of the object.
    pub fn is_whole(self) -> bool {
        self.node == Layout::ROOT && !self.is_inside
    }
}

/// Gathers the uses of one object.
pub(super) struct Collector<'a, 'db> {
    pub types: &'a TypeEnv<'db>,
    pub function: Function<'db>,
    pub body: &'db Body,
    pub uses: &'db Uses,
    pub kind: ObjectKind,
    pub layout: &'a Layout,
    /// The number of autoclosures that the function is within.
    pub depth: u32,
    pub found: Vec<ElementUse>,
    pub releases: Vec<InstId>,
    pub stores_to_self: Vec<InstId>,
}

impl<'a, 'db> Collector<'a, 'db> {
    pub fn new(
        types: &'a TypeEnv<'db>,
        function: Function<'db>,
        kind: ObjectKind,
        layout: &'a Layout,
        depth: u32,
    ) -> Self {
        let (body, uses) = (function.body(types.db()), uses(types.db(), function));
        let (found, releases, stores_to_self) = Default::default();
        Collector {
            types,
            function,
            body,
            uses,
            kind,
            layout,
            depth,
            found,
            releases,
            stores_to_self,
        }
    }

    /// Collects from the object's address, its box, or the reference that is `self`.
    pub fn collect(&mut self, root: ValueId) {
        let ty = self.body.ty(root);
        if ty.is_address {
            self.memory(root);
        } else if self.types.box_field(ty.ty, 0).is_some() {
            self.boxed(root);
        } else {
            self.reference(root, self.depth == 0);
        }
    }

    fn memory(&mut self, address: ValueId) {
        let holds_reference =
            self.types.decl(self.body.ty(address).ty).is_some_and(|decl| decl.is_class());
        match self.kind.is_replaced_self() || (self.kind == ObjectKind::RootSelf && holds_reference)
        {
            true => self.reference_in_memory(address),
            false => self.address(address, Place::at(Layout::ROOT)),
        }
    }

    /// A closure's capture of the box is seen as the `mark_function_escape` beside it.
    fn boxed(&mut self, root: ValueId) {
        let mut aliases = vec![root];
        while let Some(alias) = aliases.pop() {
            for user in self.uses.of(alias).iter().map(|it| it.inst) {
                match self.body[user].opcode() {
                    Opcode::BeginBorrow | Opcode::CopyValue => {
                        aliases.extend(self.body.result(user))
                    }
                    Opcode::ProjectBox => {
                        self.body.results(user).for_each(|address| self.memory(address))
                    }
                    Opcode::DestroyValue | Opcode::StrongRelease if alias == root => {
                        self.releases.push(user)
                    }
                    _ => {}
                }
            }
        }
    }

    pub fn record(&mut self, inst: InstId, kind: ElementUseKind, node: NodeId) {
        self.found.push(ElementUse { inst, kind, elements: self.layout.range(node) });
    }

    pub fn address(&mut self, root: ValueId, place: Place) {
        let mut pending = vec![(root, place)];
        while let Some((address, place)) = pending.pop() {
            for &at in self.uses.of(address) {
                match self.projected(at, place) {
                    Some(inner) => {
                        pending.extend(self.body.result(at.inst).map(|result| (result, inner)))
                    }
                    None => self.classify(at, place),
                }
            }
        }
    }

    /// What the user's result points to, if the user only passes the address on.
    fn projected(&self, at: Use, place: Place) -> Option<Place> {
        let inst = &self.body[at.inst];
        let inside = Place { is_inside: true, ..place };
        match inst.opcode() {
            Opcode::BeginAccess
            | Opcode::MarkUnresolvedNonCopyableValue
            | Opcode::MoveOnlyWrapperToCopyableAddr
            | Opcode::CopyableToMoveOnlyWrapperAddr => Some(place),
            // No part of `self` can be had before the delegation.
            _ if self.kind == ObjectKind::DelegatingSelf => None,
            Opcode::StructElementAddr if self.layout.has_fields() && place.is_whole() => {
                Some(self.field(inst.member()?).map_or(inside, Place::at))
            }
            Opcode::TupleElementAddr if !place.is_inside => {
                Some(self.layout.child(place.node, inst.index()?).map_or(inside, Place::at))
            }
            Opcode::StructElementAddr
            | Opcode::TupleElementAddr
            | Opcode::UncheckedTakeEnumDataAddr => Some(inside),
            _ => None,
        }
    }

    pub fn field(&self, member: Name) -> Option<NodeId> {
        self.layout.property(Name::new(self.types.db(), member.member_name(self.types.db())))
    }

    fn classify(&mut self, at: Use, place: Place) {
        let (db, inst) = (self.types.db(), &self.body[at.inst]);
        let write = |kind| if place.is_inside { PartialStore } else { kind };
        let is_destination = inst.as_transfer().is_some() && at.operand() == 1
            || (inst.opcode() == Opcode::TupleAddrConstructor && at.operand() == 0);
        let kind = match inst.opcode() {
            Opcode::EndAccess
            | Opcode::DeallocStack
            | Opcode::DebugValue
            | Opcode::InitEnumDataAddr => return,
            Opcode::DestroyAddr if place.is_whole() => return self.releases.push(at.inst),
            Opcode::AssignOrInit if at.operand() == 0 && self.layout.has_fields() => {
                return self.init_accessor(at.inst);
            }
            Opcode::PartialApply => return self.capture(at, place),
            Opcode::Builtin
                if inst.literal().is_some_and(|it| it.as_str(db) == "\"tsanInoutAccess\"") =>
            {
                return;
            }
            Opcode::MarkDependence if at.operand() == 1 && self.is_only_for_assignment(at.inst) => {
                return;
            }
            Opcode::Store if !inst.has(Flag::Assign) => write(Initialization),
            Opcode::MarkUnresolvedMoveAddr
            | Opcode::CheckedCastAddrBranch
            | Opcode::UncheckedRefCastAddr
            | Opcode::UnconditionalCheckedCastAddr
                if is_destination =>
            {
                write(Initialization)
            }
            // The qualifier of an assignment is for definite initialization to set.
            Opcode::Assign | Opcode::AssignByWrapper if is_destination => write(InitOrAssign),
            _ if is_destination => {
                write(if inst.has(Flag::Init) { Initialization } else { InitOrAssign })
            }
            Opcode::InitExistentialAddr | Opcode::InjectEnumAddr => write(Initialization),
            Opcode::Load | Opcode::LoadBorrow if self.is_only_for_assignment(at.inst) => return,
            Opcode::ValueMetatype | Opcode::Load | Opcode::LoadBorrow
                if self.is_type_of_self(at.inst) =>
            {
                TypeOfSelf
            }
            _ => self.other_use(at, place),
        };
        self.record(at.inst, kind, place.node);
    }

    /// The kind of a use that is no plain write.
    fn other_use(&self, at: Use, place: Place) -> ElementUseKind {
        let (db, inst) = (self.types.db(), &self.body[at.inst]);
        match inst.opcode() {
            _ if place.is_whole() && self.is_returned(at) => Return,
            _ if self.kind == ObjectKind::DelegatingSelf
                && self.convention(at) != Some(Convention::Out) =>
            {
                Escape
            }
            Opcode::Apply | Opcode::TryApply | Opcode::BeginApply => self.passed(at, place),
            Opcode::AddressToPointer => Inout,
            Opcode::OpenExistentialAddr
                if inst.word().is_some_and(|it| it.as_str(db) == "mutable_access") =>
            {
                Inout
            }
            Opcode::Load
            | Opcode::LoadBorrow
            | Opcode::LoadWeak
            | Opcode::LoadUnowned
            | Opcode::OpenExistentialAddr => Load,
            Opcode::SelectEnumAddr | Opcode::SwitchEnumAddr | Opcode::TupleAddrConstructor => Load,
            _ if inst.as_transfer().is_some() => Load,
            _ => Escape,
        }
    }

    fn convention(&self, at: Use) -> Option<Convention> {
        self.body[at.inst].as_call()?.convention(self.types.db(), self.body, at.operand())
    }

    /// What a call does with an address.
    fn passed(&self, at: Use, place: Place) -> ElementUseKind {
        let is_self = self.layout.has_fields() && place.node == Layout::ROOT;
        match self.convention(at) {
            Some(Convention::Out) if place.is_inside => PartialStore,
            Some(Convention::Out) => Initialization,
            Some(Convention::In | Convention::InGuaranteed | Convention::InCxx) => IndirectIn,
            // This is how `defer` captures, and it cannot change a `let`.
            Some(Convention::InoutAliasable) if self.layout.elements.iter().all(|it| it.is_let) => {
                IndirectIn
            }
            // A mutating method may be called on a `self` that has `let` properties.
            Some(convention) if convention.is_inout() && !is_self => Inout,
            _ => Escape,
        }
    }

    /// `assign_or_init` writes what its accessor initializes, and reads what that accesses.
    pub fn init_accessor(&mut self, inst: InstId) {
        let (db, data) = (self.types.db(), &self.body[inst]);
        let decl = self.types.decl(self.body.ty(data.operand()).ty);
        let accessor = decl
            .as_ref()
            .zip(data.member())
            .and_then(|(decl, member)| decl.init_accessor(db, member));
        let Some(accessor) = accessor else { return self.record(inst, Escape, Layout::ROOT) };
        let own = accessor.initializes.is_empty().then_some(&accessor.property);
        let written = accessor.initializes.iter().chain(own).map(|name| (name, InitOrAssign));
        for (&name, kind) in written.chain(accessor.accesses.iter().map(|name| (name, Load))) {
            match self.layout.property(name) {
                Some(node) => self.record(inst, kind, node),
                None => self.record(inst, Escape, Layout::ROOT),
            }
        }
    }
}
