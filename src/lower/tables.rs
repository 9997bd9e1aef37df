//! Fills the metadata of a program. A slot gets a function only in the types that the program makes
//! and that a call through the slot can meet, so a method that nothing calls is not compiled.

use rustc_hash::{FxHashMap, FxHashSet};

use super::glue;
use super::references::{Metadata, Slot};
use super::specialize::instance_of;
use crate::Db;
use crate::ir::dispatch::{self, lineage};
use crate::ir::{Glue, Instance, Name, Relation, Ty, TyKind, TypeEnv};

/// What the types that share some slots have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    /// They are this class, or inherit from it.
    Class(Ty),
    /// They are put into an existential that implies this protocol.
    Protocol(Name),
    /// They are the boxes of existentials.
    Boxes,
}

#[derive(Default)]
struct Members {
    slots: Vec<usize>,
    /// Each with the type whose tables apply.
    types: Vec<(Metadata, Ty)>,
    /// The protocols whose family each of the types belongs to as well.
    protocols: Vec<Name>,
}

/// The tables so far. Each pair of a slot and a type is looked at once.
pub(super) struct Tables<'db> {
    db: &'db dyn Db,
    families: FxHashMap<Family, Members>,
    joined: FxHashSet<(Family, Metadata)>,
    /// The slots, each with its function in each type.
    pub slots: Vec<(Slot, Vec<(Metadata, Instance)>)>,
    /// The types, each with what its last release calls.
    pub types: Vec<(Metadata, Option<Instance>)>,
    /// The functions that have been put into a table since this was last emptied.
    pub fresh: Vec<Instance>,
}

impl<'db> Tables<'db> {
    pub fn new(db: &'db dyn Db) -> Self {
        let (families, joined, slots, types, fresh) = Default::default();
        Tables { db, families, joined, slots, types, fresh }
    }

    pub fn add_metadata(&mut self, metadata: Metadata) -> Result<(), String> {
        let db = self.db;
        let destructor = match metadata {
            Metadata::Box { payload, is_on_stack } => {
                Some(glue::instance(db, Glue::DestroyBox { payload, is_on_stack }))
            }
            Metadata::Type(class)
                if TypeEnv::new(db, None).decl(class).is_some_and(|it| it.is_class()) =>
            {
                lineage(db, class)
                    .try_for_each(|it| self.join(Family::Class(it), metadata, class))?;
                let callee = dispatch::deallocator(db, class).map_err(|it| it.to_string())?;
                Some(instance_of(db, &callee))
            }
            Metadata::Type(_) => None,
        };
        self.fresh.extend(destructor);
        self.types.push((metadata, destructor));
        Ok(())
    }

    pub fn add_slot(&mut self, slot: Slot) -> Result<(), String> {
        let family = match slot {
            Slot::Method(class, ..) | Slot::FieldsBelow(class) => Family::Class(class),
            Slot::Requirement(method, _) => Family::Protocol(self.short(method.owner(self.db))),
            Slot::CopyBox => Family::Boxes,
        };
        let (index, members) = (self.slots.len(), self.families.entry(family).or_default());
        self.slots.push((slot, Vec::new()));
        members.slots.push(index);
        members
            .types
            .clone()
            .into_iter()
            .try_for_each(|(metadata, ty)| self.fill(index, metadata, ty))
    }

    /// Notes that a value is put into an existential. That of a class may be of any subclass.
    pub fn add_erasure(
        &mut self,
        ty: Ty,
        existential: Ty,
        boxed: Option<Metadata>,
    ) -> Result<(), String> {
        for protocol in self.implied_protocols(existential) {
            let types = match boxed {
                Some(metadata) => vec![metadata],
                None => {
                    let members = self.families.entry(Family::Class(ty)).or_default();
                    members.protocols.push(protocol);
                    members.types.iter().map(|it| it.0).collect()
                }
            };
            types.into_iter().try_for_each(|it| self.join(Family::Protocol(protocol), it, ty))?;
        }
        boxed.map_or(Ok(()), |metadata| self.join(Family::Boxes, metadata, ty))
    }

    fn join(&mut self, family: Family, metadata: Metadata, ty: Ty) -> Result<(), String> {
        if !self.joined.insert((family, metadata)) {
            return Ok(());
        }
        let members = self.families.entry(family).or_default();
        members.types.push((metadata, ty));
        let (slots, protocols) = (members.slots.clone(), members.protocols.clone());
        if let Family::Class(erased) = family {
            protocols
                .into_iter()
                .try_for_each(|it| self.join(Family::Protocol(it), metadata, erased))?;
        }
        slots.into_iter().try_for_each(|slot| self.fill(slot, metadata, ty))
    }

    fn fill(&mut self, slot: usize, metadata: Metadata, ty: Ty) -> Result<(), String> {
        let db = self.db;
        let found = |callee: Result<_, dispatch::Unresolved>| {
            callee.map(|it| instance_of(db, &it)).map_err(|it| it.to_string())
        };
        let function = match (&self.slots[slot].0, metadata) {
            (Slot::Method(_, method, args), _) => {
                found(dispatch::class_method(db, ty, *method, args))?
            }
            (Slot::Requirement(method, args), _) => {
                found(dispatch::witness_method(db, ty, *method, args))?
            }
            (&Slot::FieldsBelow(below), _) => {
                glue::instance(db, Glue::DestroyFields { class: ty, below })
            }
            (Slot::CopyBox, Metadata::Box { payload, .. })
                if TypeEnv::new(db, None).is_noncopyable(payload) == Some(false) =>
            {
                glue::instance(db, Glue::CopyBox(payload))
            }
            // What cannot be copied is never shared.
            (Slot::CopyBox, _) => return Ok(()),
        };
        self.slots[slot].1.push((metadata, function));
        self.fresh.push(function);
        Ok(())
    }

    /// SIL names a nested protocol without its parent in some places.
    fn short(&self, protocol: Name) -> Name {
        Name::new(self.db, protocol.last_segment(self.db))
    }

    /// The protocols of an existential, with those that they inherit.
    fn implied_protocols(&self, existential: Ty) -> Vec<Name> {
        let (db, types) = (self.db, TypeEnv::new(self.db, None));
        let (mut pending, mut seen, mut found) =
            (vec![existential], FxHashSet::default(), Vec::new());
        while let Some(ty) = pending.pop() {
            match (ty.kind(db), types.decl(ty)) {
                _ if !seen.insert(ty) => {}
                (TyKind::Existential(members), _) => pending.extend(members),
                (&TyKind::ExistentialMetatype(_, instance), _) => pending.push(instance),
                (_, Some(decl)) => {
                    let on_self = decl.requirements.iter().filter(|it| {
                        it.relation == Relation::Conforms
                            && matches!(it.subject.kind(db), TyKind::Param(_))
                    });
                    pending.extend(
                        on_self.map(|it| it.constraint).chain(decl.inherits.iter().copied()),
                    );
                    found.push(self.short(decl.name));
                }
                (TyKind::Nominal { name, .. }, None) => found.push(self.short(*name)),
                _ => {}
            }
        }
        found
    }
}
