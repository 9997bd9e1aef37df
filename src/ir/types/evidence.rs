//! What a function's own instructions prove about types that nothing declares.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Convention, Facts, FunctionType, Ty, TypeEnv};
use crate::Db;
use crate::ir::{Body, Flag, Function, Header, Name, Opcode, Ownership, Stage, mangling};

/// The facts that must hold for the function to be valid. Only read where declarations are silent.
#[salsa::tracked]
pub(super) fn proven_facts<'db>(db: &'db dyn Db, function: Function<'db>) -> FxHashMap<Ty, Facts> {
    let (header, body) = (function.header(db), function.body(db));
    let mut proofs = Proofs { db, header, body, proven: FxHashMap::default() };
    let signatures = proofs.signatures();
    if header.opaque_values {
        // With opaque values any type may be an object, but only a loadable one is passed directly.
        let components = signatures.iter().flat_map(FunctionType::components);
        for direct in components.filter(|it| !it.convention.is_indirect()) {
            proofs.loadable(direct.ty);
        }
    } else {
        let objects = body.values().map(|value| body.ty(value)).filter(|it| !it.is_address);
        objects.for_each(|object| proofs.loadable(object.ty));
    }
    if header.is_ossa {
        proofs.ownership_of_values();
        signatures.iter().for_each(|signature| proofs.conventions(signature));
    }
    let proven = proofs.proven.into_iter().filter(|(ty, _)| !ty.has_unknown(db));
    proven.map(|(ty, proof)| (ty, proof.facts())).collect()
}

/// The type that each `some P` in a box stands for. Where the compiler can see it, it writes that
/// type everywhere but in the type of the box.
#[salsa::tracked]
pub(super) fn underlying_types<'db>(db: &'db dyn Db, function: Function<'db>) -> FxHashMap<Ty, Ty> {
    let body = function.body(db);
    let types = TypeEnv::new(db, function.header(db).generics(db));
    let pairs = body.insts_with(Opcode::ProjectBox).filter_map(|inst| {
        let field = types.box_field(body.ty(body[inst].operand()).ty, body[inst].index()?)?;
        Some((field.ty, body.ty(body.result(inst)?).ty))
    });
    pairs.filter(|&(written, actual)| written != actual && !actual.has_unknown(db)).collect()
}

/// The generic parameters that have the name of a type which the function's symbols spell.
#[salsa::tracked]
pub(super) fn hidden_types<'db>(db: &'db dyn Db, function: Function<'db>) -> FxHashSet<Name> {
    let body = function.body(db);
    let symbols = body.insts().filter_map(|inst| body[inst].symbol()).chain([function.name(db)]);
    let symbols = FxHashSet::from_iter(symbols);
    let params = function.header(db).generics(db).into_iter().flat_map(|it| it.params(db));
    let is_spelled = |name: &Name| {
        let name = name.as_str(db);
        // Most symbols need not be read.
        let spelling = format!("{}{name}", name.len());
        let mut likely = symbols.iter().map(|it| it.as_str(db)).filter(|it| it.contains(&spelling));
        likely.any(|symbol| mangling::kind_of_type(symbol, name).is_some())
    };
    params.map(|it| it.name).filter(is_spelled).collect()
}

bitflags::bitflags! {
    /// What has been seen of the values of one type.
    #[derive(Clone, Copy, Default)]
    struct Proof: u8 {
        const LOADABLE = 1;
        const TRIVIAL = 1 << 1;
        const NONTRIVIAL = 1 << 2;
        /// It is passed with ownership, as a specialized function may pass a trivial type too.
        const PASSED_WITH_OWNERSHIP = 1 << 3;
        const NONCOPYABLE = 1 << 4;
        /// Its lifetime is extended, which SILGen does in place of a destroy for a trivial variable.
        const EXTENDED = 1 << 5;
    }
}

impl Proof {
    fn facts(self) -> Facts {
        let trivial = match (self.contains(Proof::TRIVIAL), self.contains(Proof::NONTRIVIAL)) {
            // These are two types that are printed alike.
            (true, true) => None,
            (true, false) => Some(true),
            (false, true) => Some(false),
            _ if self.contains(Proof::PASSED_WITH_OWNERSHIP) => Some(false),
            _ => self.contains(Proof::EXTENDED).then_some(true),
        };
        let noncopyable = match trivial {
            Some(true) => Some(false),
            _ => self.contains(Proof::NONCOPYABLE).then_some(true),
        };
        let address_only = self.contains(Proof::LOADABLE).then_some(false);
        Facts { trivial, address_only, noncopyable, ..Facts::default() }
    }
}

struct Proofs<'db> {
    db: &'db dyn Db,
    header: &'db Header,
    body: &'db Body,
    proven: FxHashMap<Ty, Proof>,
}

impl Proofs<'_> {
    /// What holds of an optional holds of its payload. A tuple is trivial or loadable only if each of its elements is.
    fn prove(&mut self, ty: Ty, proof: Proof) {
        let known = self.proven.entry(ty).or_default();
        if known.contains(proof) {
            return;
        }
        known.insert(proof);
        if let Some(payload) = ty.optional_payload(self.db) {
            self.prove(payload, proof);
        }
        for element in ty.as_tuple(self.db).into_iter().flatten() {
            self.prove(element.ty, proof & (Proof::LOADABLE | Proof::TRIVIAL | Proof::EXTENDED));
        }
    }

    fn loadable(&mut self, ty: Ty) {
        self.prove(ty, Proof::LOADABLE);
    }

    fn trivial(&mut self, ty: Ty, is_trivial: bool) {
        self.prove(ty, if is_trivial { Proof::TRIVIAL } else { Proof::NONTRIVIAL });
    }

    /// The function's own type and those of its callees, in the types of its values.
    fn signatures(&self) -> Vec<FunctionType> {
        let (db, body) = (self.db, self.body);
        let types = TypeEnv::new(db, self.header.generics(db));
        let mut seen = FxHashSet::default();
        let callees = body.insts().filter_map(|inst| {
            let call = body[inst].as_call()?;
            call.applied_type(&types, body.ty(call.callee()).ty)
        });
        let distinct = callees.filter(|&callee| seen.insert(std::ptr::from_ref(callee)));
        distinct.chain(self.header.signature(db)).map(|it| it.clone().without_pattern(db)).collect()
    }

    fn ownership_of_values(&mut self) {
        let body = self.body;
        for inst in body.insts().map(|inst| &body[inst]) {
            let Some(ty) = inst.operands().last().map(|&last| body.ty(last).ty) else { continue };
            match inst.opcode() {
                Opcode::Load | Opcode::Store => self.trivial(ty, inst.has(Flag::Trivial)),
                Opcode::CopyValue | Opcode::DestroyValue | Opcode::LoadBorrow => {
                    self.trivial(ty, false);
                }
                Opcode::Upcast | Opcode::InitExistentialRef
                    if !body.ty(inst.operand()).is_address =>
                {
                    // These convert references. The type of a metatype needs no proof.
                    for ty in inst.types().map(|it| it.ty).chain([ty]) {
                        self.trivial(ty, false);
                    }
                }
                Opcode::ExtendLifetime if self.header.stage == Stage::Raw => {
                    self.prove(ty, Proof::EXTENDED)
                }
                Opcode::MarkUnresolvedNonCopyableValue | Opcode::DropDeinit => {
                    self.prove(ty, Proof::NONTRIVIAL | Proof::NONCOPYABLE);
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
    fn conventions(&mut self, signature: &FunctionType) {
        let is_native = signature.representation.is_none_or(|it| {
            let name = it.as_str(self.db);
            matches!(name, "thin" | "method") || name.starts_with("witness_method")
        });
        let passed = signature.params.iter().chain(&signature.results).chain(&signature.yields);
        for param in passed.filter(|_| is_native) {
            match param.convention {
                Convention::Unowned => self.prove(param.ty, Proof::TRIVIAL),
                Convention::Owned | Convention::Guaranteed => {
                    self.prove(param.ty, Proof::PASSED_WITH_OWNERSHIP);
                }
                _ => {}
            }
        }
    }
}
