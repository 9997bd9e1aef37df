//! What a function's own instructions prove about types that nothing declares.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Convention, Facts, Param, Ty, TypeEnv};
use crate::Db;
use crate::ir::{Body, Flag, Function, Header, Opcode, Ownership, Stage};

/// The facts that must hold for the function to be valid. Only read where declarations are silent.
#[salsa::tracked]
pub(super) fn proven_facts<'db>(db: &'db dyn Db, function: Function<'db>) -> FxHashMap<Ty, Facts> {
    let (header, body) = (function.header(db), function.body(db));
    let mut proofs = Proofs { db, header, body, proven: FxHashMap::default() };
    if header.opaque_values {
        proofs.direct_conventions();
    } else {
        let objects = body.values().map(|value| body.ty(value)).filter(|it| !it.is_address);
        objects.for_each(|object| proofs.loadable(object.ty));
    }
    if header.is_ossa {
        proofs.ownership_of_values();
        proofs.ownership_of_callees();
    }
    proofs.proven
}

struct Proofs<'db> {
    db: &'db dyn Db,
    header: &'db Header,
    body: &'db Body,
    proven: FxHashMap<Ty, Facts>,
}

impl Proofs<'_> {
    /// The elements of a tuple, or the payload of an optional.
    fn parts(&self, ty: Ty) -> Vec<Ty> {
        let elements = ty.as_tuple(self.db).into_iter().flatten().map(|element| element.ty);
        elements.chain(ty.optional_payload(self.db)).collect()
    }

    fn loadable(&mut self, ty: Ty) {
        if self.proven.entry(ty).or_default().address_only.replace(false).is_none() {
            self.parts(ty).into_iter().for_each(|part| self.loadable(part));
        }
    }

    /// The first proof counts.
    fn trivial(&mut self, ty: Ty, is_trivial: bool) {
        let facts = self.proven.entry(ty).or_default();
        if facts.trivial.is_some() {
            return;
        }
        facts.trivial = Some(is_trivial);
        if is_trivial {
            facts.noncopyable = Some(false);
            self.parts(ty).into_iter().for_each(|part| self.trivial(part, true));
        }
    }

    /// With opaque values any type may be an object, but only a loadable one is passed directly.
    fn direct_conventions(&mut self) {
        let (db, body) = (self.db, self.body);
        let types = TypeEnv::new(db, self.header.generics(db));
        let own = self.header.signature(db).map(|it| it.clone().without_pattern(db));
        let callees = body.insts().filter_map(|inst| {
            let call = body[inst].as_call()?;
            call.applied_type(&types, body.ty(call.callee()).ty)
        });
        for component in callees.chain(&own).flat_map(|function| function.components()) {
            if !component.convention.is_indirect() && !component.ty.has_unknown(db) {
                self.loadable(component.ty);
            }
        }
    }

    fn ownership_of_values(&mut self) {
        let body = self.body;
        for inst in body.insts().map(|inst| &body[inst]) {
            let Some(ty) = inst.operands().last().map(|&last| body.ty(last).ty) else { continue };
            match inst.opcode() {
                Opcode::Load | Opcode::Store => self.trivial(ty, inst.has(Flag::Trivial)),
                Opcode::CopyValue | Opcode::DestroyValue | Opcode::LoadBorrow => {
                    self.trivial(ty, false)
                }
                _ => {}
            }
        }
        for block in body.blocks() {
            // Once optimized, a phi of an enum's empty cases has no ownership, whatever its type.
            let is_exact = self.header.stage == Stage::Raw || Some(block) == body.entry();
            for &param in body.params(block).iter().filter(|&&it| !body.ty(it).is_address) {
                let is_plain = body[param].declared_ownership() == Ownership::None;
                if is_exact || !is_plain {
                    self.trivial(body.ty(param).ty, is_plain);
                }
            }
        }
    }

    /// Swift's own conventions pass a value without ownership only if it is trivial.
    fn ownership_of_callees(&mut self) {
        let (db, body) = (self.db, self.body);
        let types: FxHashSet<Ty> = body.values().map(|value| body.ty(value).ty).collect();
        let callees = types.iter().filter_map(|ty| ty.as_function(db)).filter(|callee| {
            callee.representation.is_some_and(|it| matches!(it.as_str(db), "thin" | "method"))
        });
        let components = callees.flat_map(|callee| callee.params.iter().chain(&callee.results));
        let mut passed: Vec<&Param> =
            components.filter(|it| !it.ty.summary(db).has_param).collect();
        // A specialized function may pass a trivial type as `@owned`, and never the other way round.
        passed.sort_by_key(|it| it.convention != Convention::Unowned);
        for param in passed {
            match param.convention {
                Convention::Unowned => self.trivial(param.ty, true),
                Convention::Owned | Convention::Guaranteed => self.trivial(param.ty, false),
                _ => {}
            }
        }
    }
}
