//! What proves that a type without a declaration can be copied.
//!
//! A copy proves nothing, since raw SIL copies noncopyable values too. Only a noncopyable value's
//! fields raise the question, so these proofs are kept apart from those that most functions need.

use rustc_hash::FxHashSet;

use super::protocols::Constraints;
use super::{Ty, TyKind, TypeEnv};
use crate::ir::{Flag, Function, Opcode};
use crate::{Db, lookup};

/// The types that a function uses where Swift requires `Copyable`.
#[salsa::tracked]
fn used_as_copyable<'db>(db: &'db dyn Db, function: Function<'db>) -> FxHashSet<Ty> {
    let body = function.body(db);
    let marks = body.insts().filter_map(|inst| body[inst].as_noncopyable_mark());
    let marked: FxHashSet<_> = marks.map(|mark| mark.value).collect();
    let mut pending = Vec::new();
    for inst in body.insts() {
        let data = &body[inst];
        // Each binding of a noncopyable type is marked.
        if data.opcode() == Opcode::MoveValue && data.has(Flag::VarDecl) {
            pending.extend(
                body.results(inst).filter(|it| !marked.contains(it)).map(|it| body.ty(it).ty),
            );
        }
        if data.opcode() == Opcode::InitExistentialAddr
            && TypeEnv::new(db, None).is_noncopyable(body.ty(data.operand()).ty) == Some(false)
        {
            pending.extend(body.results(inst).map(|it| body.ty(it).ty));
        }
        let generics =
            data.as_call().and_then(|call| body.ty(call.callee()).ty.as_function(db)?.generics);
        for (param, arg) in
            generics.into_iter().flat_map(|it| it.params(db)).zip(data.generic_args())
        {
            if !Constraints::of(db, generics, Ty::new(db, TyKind::Param(param.name)))
                .is_noncopyable()
            {
                pending.push(arg);
            }
        }
    }
    let mut copyable = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        if !ty.has_unknown(db) && copyable.insert(ty) {
            pending.extend(ty.optional_payload(db));
            pending.extend(ty.as_tuple(db).into_iter().flatten().map(|element| element.ty));
        }
    }
    copyable
}

/// Whether a function is the getter of a stored property, which Swift makes only if it can copy it.
fn is_stored_getter(db: &dyn Db, function: Function<'_>) -> bool {
    let body = function.body(db);
    function.name(db).as_str(db).ends_with("vg")
        && function.header(db).has_attribute(db, "transparent")
        && body.insts().all(|inst| body[inst].as_call().is_none())
}

impl<'db> TypeEnv<'db> {
    /// Whether a type's declaration, a function's instructions or the rest of the module show that
    /// it can be copied.
    pub(crate) fn is_proven_copyable(&self, function: Function<'db>, ty: Ty) -> bool {
        let db = self.db();
        if let Some(is_noncopyable) = self.is_noncopyable(ty) {
            return !is_noncopyable;
        }
        let by_its_form = match (ty.kind(db), ty.optional_payload(db)) {
            (_, Some(payload)) => self.is_proven_copyable(function, payload),
            (TyKind::Tuple(elements), _) => {
                elements.iter().all(|it| self.is_proven_copyable(function, it.ty))
            }
            (TyKind::Nominal { name, .. }, _) => {
                ty.generic_args(db).is_empty() && lookup::is_copyable_type(db, *name)
            }
            _ => false,
        };
        by_its_form
            || is_stored_getter(db, function)
            || used_as_copyable(db, function).contains(&ty)
    }
}
