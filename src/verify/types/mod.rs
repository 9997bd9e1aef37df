//! The rules of types:
//!
//! 1. an instruction's results have the types that its operands and immediates give;
//! 2. each operand is an object or an address, and has the type, that its instruction needs;
//! 3. [`calls`], exits and [`edges`] pass what the other side declares;
//! 4. each instruction is [`legal`] in its function, and for its operand's type;
//! 5. the type of a stack slot has a layout, and that of a literal or a global's address suits it;
//! 6. [`builtins`] have their operands, and [`declarations`] do not contradict themselves.

mod builtins;
mod calls;
mod declarations;
mod edges;
mod legal;

pub(super) use edges::only_unlisted_case;

use super::checker::Checker;
use crate::analysis::Use;
use crate::ir::opcode::{Results, Role};
use crate::ir::{DeclKind, InstId, Opcode, SilType, Trait, Ty, TyKind, ValueId, result_types};
use crate::lookup;

pub(super) fn check(checker: &Checker<'_>) {
    edges::check_arguments(checker);
    for inst in checker.body.insts() {
        check_categories(checker, inst);
        check_members(checker, inst);
        check_operands(checker, inst);
        check_results(checker, inst);
        check_written_type(checker, inst);
        calls::check(checker, inst);
        edges::check(checker, inst);
        legal::check(checker, inst);
        builtins::check(checker, inst);
    }
    declarations::check(checker);
}

impl Checker<'_> {
    /// Whether a value is known not to have a type. Even with opaque values, packs and opened
    /// errors are passed by address.
    fn lacks_type(&self, value: ValueId, expected: SilType) -> bool {
        let (db, actual) = (self.db, self.body.ty(value));
        let stays_in_memory = || match actual.ty.kind(db) {
            TyKind::Tuple(elements) => {
                elements.iter().any(|it| matches!(it.ty.kind(db), TyKind::Repeat(_)))
            }
            kind => matches!(kind, TyKind::Opened(..) | TyKind::PackElement(..)),
        };
        self.types.differ(actual, expected)
            && !(self.header.opaque_values
                && stays_in_memory()
                && !self.types.differ(actual, expected.ty.address()))
    }

    /// Reports a value that is known not to have the type that an instruction needs.
    fn expect(&self, at: InstId, value: ValueId, expected: SilType) {
        if self.lacks_type(value, expected) {
            self.report_type(at, value, &format!("`{}`", expected.display(self.db)));
        }
    }

    /// `expected` completes "where `load` needs".
    fn report_type(&self, at: InstId, value: ValueId, expected: &str) {
        let (name, actual) = (self.name(at), self.body.ty(value).display(self.db));
        let message =
            format!("`{{value}}` has the type `{actual}`, where `{name}` needs {expected}");
        self.report_once(value, || self.value_error(at, value, message));
    }

    /// Checks the number of some values, and then their types. `what` names them, in the plural.
    fn expect_all(
        &self,
        at: InstId,
        what: &str,
        values: &[ValueId],
        expected: impl IntoIterator<Item = SilType>,
    ) {
        let expected: smallvec::SmallVec<[SilType; 8]> = expected.into_iter().collect();
        if values.len() == expected.len() {
            values.iter().zip(expected).for_each(|(&value, ty)| self.expect(at, value, ty));
        } else {
            let (name, found, needed) = (self.name(at), values.len(), expected.len());
            let message = format!("the number of {what} of `{name}` must be {needed}, not {found}");
            self.report(self.error(at, message));
        }
    }

    fn is_untyped(&self, value: ValueId) -> bool {
        *self.body.ty(value).ty.kind(self.db) == TyKind::Unknown
    }
}

/// Whether an operand must be an address, or must be an object.
fn needs_address(opcode: Opcode, operand: usize) -> Option<bool> {
    match opcode.role(operand) {
        Role::Take
        | Role::Init
        | Role::Assign
        | Role::Modify
        | Role::Source
        | Role::Destination => Some(true),
        _ if operand == 0 && opcode.has(Trait::OnAddress) => Some(true),
        _ if operand == 0 && opcode.has(Trait::OnObject) => Some(false),
        _ => opcode.has(Trait::Aggregates).then_some(false),
    }
}

fn check_categories(checker: &Checker<'_>, inst: InstId) {
    let body = checker.body;
    for operand in Use::all(body, inst) {
        let value = operand.value(body);
        if let Some(needed) = needs_address(body[inst].opcode(), operand.operand())
            && needed != body.ty(value).is_address
            && !checker.is_untyped(value)
        {
            checker.report_type(inst, value, if needed { "an address" } else { "an object" });
        }
    }
}

/// The field, element or case that an instruction projects must exist.
fn check_members(checker: &Checker<'_>, id: InstId) {
    use Opcode::*;
    let (db, types, inst) = (checker.db, &checker.types, &checker.body[id]);
    let wanted = match inst.opcode() {
        StructExtract | StructElementAddr | DestructureStruct => Shape::Struct,
        RefElementAddr => Shape::Class,
        TupleExtract | TupleElementAddr | DestructureTuple => Shape::Tuple,
        UncheckedEnumData
        | InitEnumDataAddr
        | UncheckedTakeEnumDataAddr
        | InjectEnumAddr
        | SelectEnum
        | SelectEnumAddr
        | SwitchEnum
        | SwitchEnumAddr => Shape::Enum,
        _ => return,
    };
    let ty = checker.body.ty(inst.operand()).ty;
    let Some(shape) = Shape::of(checker, ty) else { return };
    if shape != wanted {
        return checker.report_type(id, inst.operand(), wanted.phrase());
    }
    let is_complete = || types.decl(ty).is_some_and(|decl| !decl.has_hidden_layout);
    let missing = match (inst.opcode().row().results, inst.member(), inst.index()) {
        (Results::Element, _, Some(index)) if types.element(ty, index).is_none() => {
            format!("element {index}")
        }
        (Results::Field, Some(field), _) if types.field(ty, field).is_none() && is_complete() => {
            format!("stored field `{}`", field.member_name(db))
        }
        (Results::Payload, Some(case), _)
            if types.case(ty, case).is_some_and(|(_, case)| case.payload.is_none()) =>
        {
            format!("payload in its case `{}`", case.member_name(db))
        }
        _ => return,
    };
    checker.report(checker.error(id, format!("`{}` has no {missing}", ty.display(db))));
}

/// The kinds of type that have parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Struct,
    Class,
    Tuple,
    Enum,
    Other,
}

impl Shape {
    fn of(checker: &Checker<'_>, ty: Ty) -> Option<Shape> {
        Some(match ty.without_move_only(checker.db).kind(checker.db) {
            TyKind::Tuple(_) => Shape::Tuple,
            TyKind::Builtin(..) | TyKind::Function(_) | TyKind::Box(_) => Shape::Other,
            _ => match checker.types.decl(ty)?.kind {
                DeclKind::Struct => Shape::Struct,
                DeclKind::Class | DeclKind::Actor => Shape::Class,
                DeclKind::Enum => Shape::Enum,
                _ => return None,
            },
        })
    }

    fn phrase(self) -> &'static str {
        match self {
            Shape::Struct => "a struct",
            Shape::Class => "a class",
            Shape::Tuple => "a tuple",
            Shape::Enum => "an enum",
            Shape::Other => "a type without parts",
        }
    }
}

fn check_operands(checker: &Checker<'_>, id: InstId) -> Option<()> {
    use Opcode::*;
    let (body, types, inst) = (checker.body, &checker.types, &checker.body[id]);
    match inst.opcode() {
        Store | StoreBorrow | Assign | CopyAddr | ExplicitCopyAddr | MarkUnresolvedMoveAddr => {
            let ends = inst.as_transfer()?;
            checker.expect(
                id,
                ends.source,
                body.ty(ends.source).with(body.ty(ends.destination).ty),
            );
        }
        Struct | Tuple => {
            let parts = types.parts(inst.types().next()?.ty)?;
            // Swift lets a `struct` have operands to spare.
            let spare = inst.operands().get(..parts.len()).filter(|_| inst.opcode() == Struct);
            checker.expect_all(
                id,
                "operands",
                spare.unwrap_or(inst.operands()),
                parts.iter().map(|it| it.ty.object()),
            );
        }
        Enum => {
            let ty = inst.types().next()?.ty;
            let payload = types.payload(ty, types.case(ty, inst.member()?)?.1);
            checker.expect_all(id, "operands", inst.operands(), payload.map(Ty::object));
        }
        SelectEnum | SelectEnumAddr => {
            let result = inst.types().next_back()?;
            inst.operands()[1..].iter().for_each(|&choice| checker.expect(id, choice, result));
        }
        CondBranch | CondFail => {
            let ty = body.ty(inst.operand());
            let is_flag = matches!(ty.ty.kind(checker.db), TyKind::Builtin(name, _) if name.as_str(checker.db) == "Int1");
            if ty.is_address || !is_flag {
                checker.expect(id, inst.operand(), Ty::builtin(checker.db, "Int1").object());
            }
        }
        _ => {}
    }
    Some(())
}

/// The type that an instruction writes, where no operand decides it.
fn check_written_type(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let (db, types, inst) = (checker.db, &checker.types, &checker.body[id]);
    let written = inst.types().next()?;
    let needed = match inst.opcode() {
        Opcode::AllocStack => {
            let fault = types.facts(written.ty).fault?;
            checker.report(fault.diagnostic(db, written.ty, checker.body.origin(id)));
            return Some(());
        }
        Opcode::IntegerLiteral | Opcode::FloatLiteral => {
            Shape::of(checker, written.ty).filter(|&shape| shape != Shape::Other)?;
            "a builtin number type".to_owned()
        }
        Opcode::Upcast if written == checker.body.ty(inst.operand()) => {
            "another type than its operand's".to_owned()
        }
        Opcode::GlobalAddr => {
            let declared = lookup::global(db, inst.symbol()?)?.ty.address();
            types
                .differ(written, declared)
                .then(|| format!("its global's type `{}`", declared.display(db)))?
        }
        _ => return None,
    };
    let message = format!("`{}` needs {needed}, not `{}`", checker.name(id), written.display(db));
    checker.report(checker.error(id, message));
    Some(())
}

fn check_results(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let (db, body) = (checker.db, checker.body);
    let given =
        result_types(&checker.types, checker.header.opaque_values, &body[id], |it| body.ty(it))?;
    if body.results(id).len() != given.len() {
        let (name, found, needed) = (checker.name(id), body.results(id).len(), given.len());
        let message = format!("the number of results of `{name}` must be {needed}, not {found}");
        checker.report(checker.error(id, message));
    }
    for (result, given) in body.results(id).zip(given) {
        // Swift drops `@moveOnly` from the elements of a tuple, but it may be kept.
        let is_kept = || {
            let (actual, plain) =
                (body.ty(result), |it: SilType| it.with(it.ty.without_move_only(db)));
            matches!(
                body[id].opcode(),
                Opcode::TupleElementAddr | Opcode::TupleExtract | Opcode::DestructureTuple
            ) && body.ty(body[id].operand()).ty.is_move_only_wrapped(db)
                && !checker.types.differ(plain(actual), plain(given))
        };
        if checker.types.differ(body.ty(result), given) && !is_kept() {
            let (name, actual, given) =
                (checker.name(id), body.ty(result).display(db), given.display(db));
            let message =
                format!("`{{value}}` has the type `{actual}`, but this `{name}` gives `{given}`");
            checker.report_once(result, || checker.value_error(id, result, message));
        }
    }
    Some(())
}
