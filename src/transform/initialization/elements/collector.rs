//! What the walks over one object share, and the choice among them.

use std::ops::Range;

use super::layout::Layout;
use super::patterns::Chains;
use super::{ElementUse, ElementUseKind, ObjectKind};
use crate::analysis::{AccessPaths, Operands, Uses, access_paths, uses};
use crate::ir::{Body, Function, Inst, InstId, Name, Trait, TypeEnv, ValueId};

/// Why the uses of an object cannot be told.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Refusal {
    /// Autoclosures that capture it nest past the limit.
    TooDeep,
    /// No declaration says what an `init` accessor initializes.
    UnknownAccessor,
}

/// Gathers the uses of one object.
pub(super) struct Collector<'a, 'db> {
    pub types: &'a TypeEnv<'db>,
    pub function: Function<'db>,
    pub body: &'db Body,
    pub uses: &'db Uses,
    pub paths: &'db AccessPaths,
    pub operands: Operands<'db>,
    pub kind: ObjectKind,
    pub layout: &'a Layout,
    /// The number of autoclosures that the function is within.
    pub depth: u32,
    pub chains: Chains,
    pub found: Vec<ElementUse>,
    pub releases: Vec<InstId>,
    pub stores_to_self: Vec<InstId>,
    /// An instruction whose uses cannot be told.
    pub refusal: Option<(InstId, Refusal)>,
}

impl<'a, 'db> Collector<'a, 'db> {
    pub fn new(
        types: &'a TypeEnv<'db>,
        function: Function<'db>,
        kind: ObjectKind,
        layout: &'a Layout,
        depth: u32,
    ) -> Self {
        let db = types.db();
        Collector {
            types,
            function,
            body: function.body(db),
            uses: uses(db, function),
            paths: access_paths(db, function),
            operands: Operands::of(db, function),
            kind,
            layout,
            depth,
            chains: Chains::default(),
            found: Vec::new(),
            releases: Vec::new(),
            stores_to_self: Vec::new(),
            refusal: None,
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
        let is_class = self.layout.decl.as_ref().is_some_and(|decl| decl.is_class());
        if self.kind.is_replaced_self() || (self.kind == ObjectKind::RootSelf && is_class) {
            self.reference_in_memory(address);
        } else {
            self.address(address, None);
        }
    }

    /// A closure's capture of the box is seen as the `mark_function_escape` beside it.
    fn boxed(&mut self, root: ValueId) {
        let body = self.body;
        let users = self.uses.of(root).iter().map(|at| at.inst);
        self.releases.extend(users.filter(|&user| body[user].opcode().has(Trait::Destroys)));
        let is_box = |value: ValueId| !body.ty(value).is_address;
        let within_box = |inst: &Inst, _| inst.projection().is_some_and(|(whole, _)| is_box(whole));
        for value in self.paths.derived_through(self.body, root, within_box) {
            if !is_box(value) {
                self.memory(value);
            }
        }
    }

    /// The elements of the stored property that a member reference names.
    pub fn property(&self, member: Name) -> Option<Range<u32>> {
        let db = self.types.db();
        self.layout.property(Name::new(db, member.member_name(db)))
    }

    pub fn record(&mut self, inst: InstId, kind: ElementUseKind, elements: Range<u32>) {
        self.found.push(ElementUse { inst, kind, elements });
    }

    /// Records a use of all of the object.
    pub fn record_whole(&mut self, inst: InstId, kind: ElementUseKind) {
        self.record(inst, kind, self.layout.all());
    }
}
