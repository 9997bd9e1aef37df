//! Recognizes the short runs of instructions in which a use of `self` is not what it seems.

use super::ObjectKind;
use super::address::Collector;
use crate::analysis::Use;
use crate::ir::{Convention, InstId, Opcode, ValueId};

/// How many instructions may lie between a use of `self` and the `return` or assignment that it is for.
const CHAIN_LENGTH: usize = 12;

impl Collector<'_, '_> {
    /// The one user of a value, apart from those that end its lifetime.
    fn sole_use(&self, value: ValueId) -> Option<Use> {
        let is_end = |at: &&Use| {
            use Opcode::*;
            matches!(
                self.body[at.inst].opcode(),
                DestroyValue | EndBorrow | DeallocStack | DebugValue | StrongRelease
            )
        };
        let mut real = self.uses.of(value).iter().filter(|at| !is_end(at));
        real.next().copied().filter(|_| real.next().is_none())
    }

    /// Whether an instruction only helps to make the setter that a raw assignment may call. That
    /// happens only once all is initialized.
    pub fn is_only_for_assignment(&self, inst: InstId) -> bool {
        let next = |at: &Use| {
            use Opcode::*;
            let passes_on = matches!(
                self.body[at.inst].opcode(),
                PartialApply | CopyValue | BeginBorrow | ConvertFunction | MarkDependence
            );
            self.sole_use(self.body.result(at.inst).filter(|_| passes_on)?)
        };
        let first = self.body.result(inst).and_then(|result| self.sole_use(result));
        std::iter::successors(first, next).take(CHAIN_LENGTH).any(|at| {
            matches!(self.body[at.inst].opcode(), Opcode::AssignByWrapper | Opcode::AssignOrInit)
                && at.operand() >= 2
        })
    }

    /// Whether an instruction is `type(of: self)` in a delegating initializer, or a load only for that.
    pub fn is_type_of_self(&self, inst: InstId) -> bool {
        let is_metatype = |inst: InstId| self.body[inst].opcode() == Opcode::ValueMetatype;
        let user = || self.sole_use(self.body.result(inst)?);
        self.kind == ObjectKind::DelegatingSelf
            && (is_metatype(inst) || user().is_some_and(|at| is_metatype(at.inst)))
    }

    /// Whether a use of `self` is the start of handing it to the caller.
    pub fn is_returned(&self, first: Use) -> bool {
        let body = self.body;
        let next = |at: &Use| {
            use Opcode::*;
            self.sole_use(match body[at.inst].opcode() {
                Branch => at.phi(body)?,
                Load
                | LoadBorrow
                | CopyValue
                | ExplicitCopyValue
                | MoveValue
                | BeginBorrow
                | Enum
                | Upcast
                | UncheckedRefCast
                | MarkUnresolvedNonCopyableValue
                | MoveOnlyWrapperToCopyable => body.result(at.inst)?,
                _ => return None,
            })
        };
        let is_exit = |at: Use| match body[at.inst].as_transfer() {
            Some(transfer) if at.operand() == 0 => {
                let payload = body.defined_by(transfer.destination, Opcode::InitEnumDataAddr);
                let result = payload.map_or(transfer.destination, |it| it.operand());
                self.function.convention_of(self.types.db(), result) == Some(Convention::Out)
            }
            _ => body[at.inst].opcode() == Opcode::Return,
        };
        self.kind.is_self()
            && std::iter::successors(Some(first), next).take(CHAIN_LENGTH).any(is_exit)
    }
}
