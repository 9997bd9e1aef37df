//! What a function's own instructions prove about types that nothing declares.

use rustc_hash::FxHashMap;

use super::{Convention, Facts, Ty};
use crate::Db;
use crate::ir::{Flag, Function, Opcode, Ownership};

/// The facts that must hold for the function to be valid. Only read where declarations are silent.
#[salsa::tracked]
pub(super) fn proven_facts<'db>(db: &'db dyn Db, function: Function<'db>) -> FxHashMap<Ty, Facts> {
    let (header, body) = (function.header(db), function.body(db));
    let mut proven: FxHashMap<Ty, Facts> = FxHashMap::default();
    if !header.opaque_values {
        for value in body.values().filter(|&value| !body.ty(value).is_address) {
            proven.entry(body.ty(value).ty).or_default().address_only = Some(false);
        }
    }
    if !header.is_ossa {
        return proven;
    }
    let mut prove = |ty: Ty, trivial: bool| {
        proven.entry(ty).or_default().trivial.get_or_insert(trivial);
    };
    for inst in body.insts() {
        let inst = &body[inst];
        let Some(&last) = inst.operands().last() else { continue };
        match inst.opcode() {
            Opcode::Load | Opcode::Store => prove(body.ty(last).ty, inst.has(Flag::Trivial)),
            Opcode::CopyValue | Opcode::DestroyValue | Opcode::LoadBorrow => {
                prove(body.ty(last).ty, false)
            }
            _ => {}
        }
    }
    for block in body.blocks() {
        for &param in body.params(block).iter().filter(|&&param| !body.ty(param).is_address) {
            prove(body.ty(param).ty, body[param].declared_ownership() == Ownership::None);
        }
    }
    // Swift's own conventions pass a value without ownership only if it is trivial.
    let callees = body.values().filter_map(|value| body.ty(value).ty.as_function(db));
    for callee in callees
        .filter(|it| it.representation.is_some_and(|it| matches!(it.as_str(db), "thin" | "method")))
    {
        for param in
            callee.params.iter().chain(&callee.results).filter(|it| !it.ty.summary(db).has_param)
        {
            match param.convention {
                Convention::Unowned => prove(param.ty, true),
                Convention::Owned | Convention::Guaranteed => prove(param.ty, false),
                _ => {}
            }
        }
    }
    for facts in proven.values_mut().filter(|facts| facts.trivial == Some(true)) {
        facts.noncopyable = Some(false);
    }
    proven
}
