//! Replaces one instruction by what its operands tell.

use crate::Db;
use crate::ir::{
    BlockId, BuiltinKind, Convention, Editor, Flag, Immediate, Inst, InstId, Name, Opcode, SilType,
    Trait, Ty, ValueId,
};
use crate::transform::ownership::counts::retain;

/// Folds an instruction whose operands are resolved, as are those of their definitions.
pub(super) fn fold(editor: &mut Editor<'_>, id: InstId) -> Option<()> {
    use Opcode::*;
    let (db, inst) = (editor.db(), &editor[id]);
    let source = editor.definition(*inst.operands().first()?)?;
    let same_case = |case: Option<Name>| is_same_case(db, case, source);
    let value = match (inst.opcode(), source.opcode()) {
        (TupleExtract, Tuple) => *source.operands().get(inst.index()?)?,
        (StructExtract, Struct) => {
            let (index, _) = editor.types().field(editor.ty(inst.operand()).ty, inst.member()?)?;
            *source.operands().get(index)?
        }
        (UncheckedEnumData, Enum) if same_case(inst.member()) => *source.operands().first()?,
        (SelectEnum, Enum) => {
            let position = inst.members().position(|case| same_case(Some(case)));
            *position.map_or(inst.operands().last(), |at| inst.operands().get(at + 1))?
        }
        (PointerToAddress, AddressToPointer) | (UncheckedRefCast, UncheckedRefCast)
            if editor.ty(source.operand()) == inst.types().next()? =>
        {
            source.operand()
        }
        (Builtin, IntegerLiteral) => fold_builtin(editor, id)?,
        (RetainValue | ReleaseValue, Enum) if source.operands().is_empty() => {
            let ty = editor.ty(inst.operand()).ty;
            return editor.types().decl(ty).filter(|it| !it.has_deinit).map(|_| editor.remove(id));
        }
        (CondFail, _) => return (source.integer(db)? == 0).then(|| editor.remove(id)),
        (CondBranch | SwitchEnum, _) => {
            let (to, args) = taken_edge(editor, inst, inst.operand())?;
            editor.before(id).branch(to, &args);
            editor.remove(id);
            return Some(());
        }
        (Apply | TryApply, _) => return call_directly(editor, id),
        _ => return None,
    };
    let result = editor.results(id).next()?;
    editor.replace_uses(result, value);
    editor.remove(id);
    Some(())
}

fn is_same_case(db: &dyn Db, case: Option<Name>, made: &Inst) -> bool {
    case.zip(made.member()).is_some_and(|(a, b)| a == b || a.member_name(db) == b.member_name(db))
}

/// The instruction that defines a value, if it has this opcode.
pub(super) fn definition_at<'a>(
    editor: &'a Editor<'_>,
    value: ValueId,
    opcode: Opcode,
) -> Option<&'a Inst> {
    editor.definition(value).filter(|it| it.opcode() == opcode)
}

/// Where a `cond_br` or a `switch_enum` of a known value leads, and with which arguments.
pub(super) fn taken_edge(
    editor: &Editor<'_>,
    terminator: &Inst,
    tested: ValueId,
) -> Option<(BlockId, Vec<ValueId>)> {
    let db = editor.db();
    if let Some(branch) = terminator.as_cond_branch() {
        let taken =
            if editor.definition(tested)?.integer(db)? == 0 { branch.no } else { branch.yes };
        return Some((taken.block, taken.args.to_vec()));
    }
    let (switch, made) = (terminator.as_switch()?, definition_at(editor, tested, Opcode::Enum)?);
    let (block, given) = match switch.cases().find(|it| is_same_case(db, Some(it.0), made)) {
        Some((_, block)) => (block, made.operands()),
        None => (switch.default()?, &[][..]),
    };
    Some((block, given.get(..editor.params(block).len())?.to_vec()))
}

/// The literal that a builtin makes of literals.
fn fold_builtin(editor: &mut Editor<'_>, id: InstId) -> Option<ValueId> {
    use BuiltinKind::*;
    let (db, inst) = (editor.db(), &editor[id]);
    let (kind, result) = (inst.builtin(db)?, inst.types().next_back()?.ty);
    // Only a literal has no width of its own, and it is signed.
    let bits = editor.ty(inst.operand()).ty.integer_bits(db).unwrap_or(i128::BITS);
    let operand =
        |at: usize| Some(signed(editor.definition(*inst.operands().get(at)?)?.integer(db)?, bits));
    let unsigned = |value: i128| value.cast_unsigned() & (u128::MAX >> (i128::BITS - bits));
    let (a, b) = (operand(0).filter(|_| bits <= 64 || kind == SToSCheckedTrunc)?, operand(1));
    let exact = match kind {
        SToSCheckedTrunc | Trunc | TruncOrBitCast | SExt | SExtOrBitCast => a,
        ZExt | ZExtOrBitCast => unsigned(a).cast_signed(),
        Add | SAddWithOverflow => a + b?,
        Sub | SSubWithOverflow => a - b?,
        Mul | SMulWithOverflow => a * b?,
        And => a & b?,
        Or => a | b?,
        Xor => a ^ b?,
        CmpEq => (a == b?).into(),
        CmpNe => (a != b?).into(),
        CmpSlt => (a < b?).into(),
        CmpSle => (a <= b?).into(),
        CmpSgt => (a > b?).into(),
        CmpSge => (a >= b?).into(),
        CmpUlt => (unsigned(a) < unsigned(b?)).into(),
        _ => return None,
    };
    let parts = result.as_tuple(db);
    let ty = parts.map_or(Some(result), |it| Some(it.first()?.ty))?;
    let kept = signed(exact, ty.integer_bits(db).filter(|&bits| bits <= 64)?);
    let mut cursor = editor.before(id);
    let mut literal = |ty: Ty, value: i128| {
        let text = Immediate::Literal(Name::new(db, &value.to_string()));
        cursor.value(
            Inst::new(Opcode::IntegerLiteral, []).with(Immediate::Type(ty.object())).with(text),
        )
    };
    let value = literal(ty, kept);
    let Some([_, flag]) = parts else { return Some(value) };
    let overflow = literal(flag.ty, -i128::from(kept != exact));
    Some(cursor.aggregate(result, &[value, overflow]))
}

/// The low bits of a number, read as a signed one.
fn signed(value: i128, bits: u32) -> i128 {
    let spare = i128::BITS.saturating_sub(bits);
    (value << spare) >> spare
}

/// The instruction that makes the closure which a value is, under whatever type.
pub(super) fn closure_maker<'a>(
    editor: &'a Editor<'_>,
    mut value: ValueId,
) -> Option<(ValueId, &'a Inst)> {
    for _ in 0..crate::limits::effort::CONVERSIONS {
        let inst = editor.definition(value)?;
        if !inst.opcode().has(Trait::ConvertsFunction) {
            return Some((value, inst));
        }
        value = inst.operand();
    }
    None
}

/// Turns a call of a known closure into one of its function, with the captures as arguments. The
/// closure is alive during the call, and so is what it holds.
fn call_directly(editor: &mut Editor<'_>, id: InstId) -> Option<()> {
    let (db, call) = (editor.db(), editor[id].as_call()?);
    let (made, maker) = closure_maker(editor, call.callee())?;
    let (function, captures) = match maker.as_call() {
        Some(closure) if closure.is_partial() && maker.has(Flag::CalleeGuaranteed) => {
            (closure.callee(), closure.args())
        }
        None if maker.opcode() == Opcode::FunctionRef && made != call.callee() => (made, &[][..]),
        _ => return None,
    };
    let types = editor.types();
    let target = editor.ty(function).ty.as_function(db).filter(|it| it.generics.is_none())?;
    let passed = target.params.len().checked_sub(captures.len())?;
    let conventions = target.params[passed..].iter().map(|it| it.convention);
    // A closure keeps its own copy of what it has captured in memory.
    if conventions.clone().any(|it| it.is_indirect() && !it.is_inout())
        || !types.calls_alike(editor.ty(call.callee()).ty, editor.ty(made).ty)
    {
        return None;
    }
    let owned = captures.iter().zip(conventions).filter(|it| it.1 == Convention::Owned);
    let owned: Vec<ValueId> = owned.map(|it| *it.0).collect();
    let is_copyable = |SilType { ty, .. }| types.is_noncopyable(ty) == Some(false);
    if !owned.iter().all(|&it| is_copyable(editor.ty(it))) {
        return None;
    }
    let args = [call.args(), captures].concat();
    owned.into_iter().for_each(|capture| retain(&mut editor.before(id), capture));
    let inst = editor.inst_mut(id);
    inst.set_callee(function);
    inst.set_args(args);
    Some(())
}
