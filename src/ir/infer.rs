//! The types of an instruction's results, by the rule that its row names, and those that it needs
//! of its operands.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::opcode::Results;
use super::{
    Body, CalleeConvention, Convention, Coroutine, Flag, FunctionType, Header, Immediate, Inst,
    InstId, Name, Opcode, Param, SilType, Ty, TyKind, TypeEnv, ValueId,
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
    // Swift keeps `@moveOnly` on a struct's fields, and drops it from a tuple's elements.
    let projected = || {
        let whole = first()?.ty;
        let plain = whole.without_move_only(db);
        Some(if plain.as_tuple(db).is_some() { plain } else { whole })
    };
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
        Results::Lowered => inst.formal_types().next_back()?.lowered_abstractly(db).object(),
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
        Results::Element => first()?.with(types.element(projected()?, inst.index()?)?),
        Results::Payload => {
            let whole = first()?;
            whole.with(types.payload(whole.ty, types.case(whole.ty, inst.member()?)?.1)?)
        }
        Results::BoxField => types.box_field(first()?.ty, inst.index()?)?.ty.address(),
        Results::Tuple => inst.types().next().unwrap_or_else(|| {
            Ty::tuple(db, inst.operands().iter().map(|&operand| type_of(operand).ty)).object()
        }),
        Results::Parts => {
            return Some(types.parts(projected()?)?.iter().map(|it| it.ty.object()).collect());
        }
        Results::Returned => applied()?.return_type(db, opaque_values),
        Results::Yielded => {
            let callee = applied()?;
            let yields = callee.yields.iter().map(|&it| it.sil_type(opaque_values));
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
        Results::Vector => {
            let count = Ty::new(db, TyKind::Integer(inst.operands().len() as i64));
            let array = TyKind::Builtin(Name::new(db, "FixedArray"), [count, first()?.ty].into());
            Ty::new(db, array).object()
        }
        Results::Differentiable(kind) => differentiable(types, inst, first()?.ty, kind)?.object(),
        Results::Extracted => match inst.types().next() {
            Some(written) => written,
            None => original(types, inst, first()?.ty)?.object(),
        },
        Results::BorrowOf => {
            Ty::new(db, TyKind::Builtin(Name::new(db, "Borrow"), [first()?.ty].into())).object()
        }
        Results::Borrowed { is_address } => match first()?.ty.kind(db) {
            TyKind::Builtin(_, args) => {
                SilType { ty: args.last()?.lowered_abstractly(db), is_address }
            }
            _ => return None,
        },
        Results::Untold => return None,
    };
    (!only.ty.is_oversized(db)).then(|| smallvec![only])
}

/// The types that an instruction needs of its operands, as far as its other parts tell them.
pub(crate) fn operand_types(
    types: &TypeEnv<'_>,
    header: &Header,
    body: &Body,
    id: InstId,
) -> Option<Vec<(ValueId, SilType)>> {
    use Opcode::*;
    let (db, inst, opaque_values) = (types.db(), &body[id], header.opaque_values);
    let result = || body.result(id).map(|result| body.ty(result));
    let operand = |position: usize| inst.operands().get(position).map(|&it| body.ty(it));
    let passed = |param: Param| param.sil_type(opaque_values);
    let signature = || Some(header.signature(db)?.clone().without_pattern(db));
    let needed: Vec<SilType> = match inst.opcode() {
        _ if let Some(call) = inst.as_call() => {
            let applied = call.applied_type(types, operand(0)?.ty)?;
            let params: Vec<_> = applied.arguments(opaque_values).map(passed).collect();
            return Some(call.args().iter().copied().rev().zip(params.into_iter().rev()).collect());
        }
        Branch | CondBranch => {
            let flag = (inst.opcode() == CondBranch).then(|| Ty::builtin(db, "Int1").object());
            let params = inst.targets().flat_map(|target| body.params(target.block));
            flag.into_iter().chain(params.map(|&param| body.ty(param))).collect()
        }
        Store | Assign | StoreBorrow => vec![operand(1)?.ty.object(), operand(0)?.ty.address()],
        CopyAddr | ExplicitCopyAddr | MarkUnresolvedMoveAddr => vec![operand(1)?, operand(0)?],
        Load | LoadBorrow => vec![result()?.ty.address()],
        Return => vec![signature()?.return_type(db, opaque_values)],
        Throw => vec![signature()?.error?.ty.object()],
        Yield => signature()?.yields.into_iter().map(passed).collect(),
        Struct | Tuple => types.parts(result()?.ty)?.iter().map(|it| it.ty.object()).collect(),
        Enum => {
            let (_, case) = types.case(result()?.ty, inst.member()?)?;
            vec![types.payload(result()?.ty, case)?.object()]
        }
        opcode if opcode.row().results == Results::Same => vec![result()?],
        _ => return None,
    };
    Some(inst.operands().iter().copied().zip(needed).collect())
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

/// The words in each pair of brackets of an instruction: `[parameters 0 1]`.
fn attributes<'a>(types: &TypeEnv<'a>, inst: &Inst) -> Vec<Vec<&'a str>> {
    let texts = inst.immediates().iter().filter_map(|immediate| match immediate {
        Immediate::Attribute(text) => Some(text.as_str(types.db())),
        _ => None,
    });
    texts.map(|text| text.split_whitespace().collect()).collect()
}

/// The function as a differentiable one. What the instruction does not list has no derivative.
fn differentiable(types: &TypeEnv<'_>, inst: &Inst, function: Ty, kind: &str) -> Option<Ty> {
    let db = types.db();
    let mut function = function.as_function(db)?.clone();
    function.attributes.push(Name::new(db, &format!("@differentiable({kind})")));
    for words in attributes(types, inst) {
        let (components, indices) = match words.split_first()? {
            (&"parameters", indices) => (&mut function.params, indices),
            (&"results", indices) => (&mut function.results, indices),
            _ => continue,
        };
        let listed: FxHashSet<usize> = indices.iter().filter_map(|it| it.parse().ok()).collect();
        for (_, unlisted) in components.iter_mut().enumerate().filter(|it| !listed.contains(&it.0))
        {
            unlisted.attributes = Some(Name::new(db, "@noDerivative"));
        }
    }
    Some(function.intern(db))
}

/// The function that `[original]` extracts. The type of a derivative needs tangent types.
fn original(types: &TypeEnv<'_>, inst: &Inst, function: Ty) -> Option<Ty> {
    let db = types.db();
    let mut function = function.as_function(db)?.clone();
    function.attributes.retain(|it| !it.as_str(db).starts_with("@differentiable"));
    for component in function.components_mut() {
        component.attributes.take_if(|it| it.as_str(db) == "@noDerivative");
    }
    (attributes(types, inst) == [["original"]]).then(|| function.intern(db))
}
