//! The types of an instruction's results, by the rule that its row names.

use smallvec::{SmallVec, smallvec};

use super::opcode::Results;
use super::{
    CalleeConvention, Convention, Coroutine, Flag, FunctionType, Inst, Name, Opcode, SilType, Ty,
    TyKind, TypeEnv, ValueId,
};

/// The result types of an instruction, or `None` if they cannot be told.
pub(crate) fn result_types(
    types: &TypeEnv<'_>,
    opaque_values: bool,
    inst: &Inst,
    type_of: impl Fn(ValueId) -> SilType,
) -> Option<SmallVec<[SilType; 2]>> {
    let db = types.db();
    let first = || inst.operands().first().map(|&operand| type_of(operand));
    let builtin = |name| Ty::builtin(db, name).object();
    let applied = || inst.as_call()?.applied_type(types, first()?.ty);
    let only = match inst.opcode().row().results {
        Results::Nothing | Results::Terminator => return Some(SmallVec::new()),
        Results::Same => first()?,
        Results::SameAsLast => type_of(*inst.operands().last()?),
        Results::First => inst.types().next()?,
        // Before Swift 6.1, `end_apply` has no result.
        Results::Written if inst.opcode() == Opcode::EndApply => {
            return Some(inst.types().collect());
        }
        Results::Written => inst.types().next_back()?,
        Results::WrittenAddress => inst.types().next_back()?.ty.address(),
        Results::Lowered => types.lower(inst.formal_types().next_back()?).object(),
        Results::LoweredAddress => inst.types().next_back()?.ty.lowered_abstractly(db).address(),
        Results::Loaded => first()?.ty.object(),
        Results::Referent => unwrapped(types, first()?.ty)?.object(),
        Results::Wrap(wrapper) => first().map(|it| it.with(it.ty.wrapped(db, wrapper)))?,
        Results::Unwrap => first()?.with(unwrapped(types, first()?.ty)?),
        Results::UnwrapBox => {
            let TyKind::Box(mut layout) = first()?.ty.kind(db).clone() else { return None };
            layout.fields.iter_mut().for_each(|field| field.ty = field.ty.without_move_only(db));
            Ty::new(db, TyKind::Box(layout)).object()
        }
        Results::BuiltinType(name) => builtin(name),
        Results::Field => first()?.with(types.field(first()?.ty, inst.member()?)?.1.ty),
        Results::FieldAddress => types.field(first()?.ty, inst.member()?)?.1.ty.address(),
        Results::Element => first()?.with(types.element(first()?.ty, inst.index()?)?),
        Results::Payload => {
            let whole = first()?;
            whole.with(types.payload(whole.ty, types.case(whole.ty, inst.member()?)?.1)?)
        }
        Results::BoxField => types.box_field(first()?.ty, inst.index()?)?.ty.address(),
        Results::Tuple => inst.types().next().unwrap_or_else(|| {
            Ty::tuple(db, inst.operands().iter().map(|&operand| type_of(operand).ty)).object()
        }),
        Results::Parts => {
            return Some(types.parts(first()?.ty)?.iter().map(|it| it.ty.object()).collect());
        }
        Results::Returned => applied()?.return_type(db, opaque_values),
        Results::Yielded => {
            let callee = applied()?;
            let yields = callee.yields.iter().map(|&it| TypeEnv::passed(it, opaque_values));
            let token = Ty::builtin(db, "SILToken");
            let frame = (callee.coroutine == Some(Coroutine::YieldOnce2)).then(|| token.address());
            return Some(yields.chain([token.object()]).chain(frame).collect());
        }
        Results::Closure => closure_type(types, inst, first()?.ty)?.object(),
        Results::FlagAndSame => return Some(smallvec![builtin("Int1"), first()?]),
        Results::TwoFlags => Ty::tuple(db, [builtin("Int1").ty; 2]).object(),
        Results::ArrayElement => match first()?.ty.kind(db) {
            TyKind::Builtin(_, args) => args.last()?.address(),
            _ => return None,
        },
        Results::Isolation => {
            let actor = TyKind::Existential([Ty::nominal(db, "Actor", &[])].into());
            Ty::optional(db, Ty::new(db, actor)).object()
        }
        Results::Untold => return None,
    };
    (!only.ty.is_oversized(db)).then(|| smallvec![only])
}

fn unwrapped(types: &TypeEnv<'_>, ty: Ty) -> Option<Ty> {
    match ty.kind(types.db()) {
        TyKind::Wrapped(_, inner) => Some(*inner),
        _ => None,
    }
}

/// What is left of a function once `partial_apply` has given it its last arguments.
fn closure_type(types: &TypeEnv<'_>, inst: &Inst, callee: Ty) -> Option<Ty> {
    let db = types.db();
    let args: SmallVec<[Ty; 4]> = inst.generic_args().collect();
    let mut closure = callee.as_function(db)?.instantiated(db, &args);
    closure.params.truncate(closure.params.len().checked_sub(inst.operands().len() - 1)?);
    for result in &mut closure.results {
        result.convention = match result.convention {
            Convention::UnownedInnerPointer => Convention::Unowned,
            Convention::Autoreleased => Convention::Owned,
            other => other,
        };
    }
    let isolation = inst.has(Flag::IsolatedAny).then(|| Name::new(db, "@isolated(any)"));
    let closure = FunctionType {
        representation: None,
        callee: if inst.has(Flag::CalleeGuaranteed) {
            CalleeConvention::Guaranteed
        } else {
            CalleeConvention::Owned
        },
        is_noescape: closure.is_noescape || inst.has(Flag::OnStack),
        attributes: isolation.into_iter().collect(),
        ..closure
    };
    Some(types.reduce(closure.intern(db)))
}
