//! Matching on an enum. The switch is written last, when all its arms are known.

use rustc_hash::FxHashMap;

use super::operands::{Kind, Storage, Writes};
use super::scopes::Construct;
use super::{Builder, Mutability, Operand, Scope};
use crate::Code;
use crate::ir::view::AccessKind;
use crate::ir::{
    BlockId, Case, DeclKind, Flag, Immediate, Inst, Name, Opcode, Origin, Ownership, ValueId,
    Variable,
};

/// What a match does to its subject. To borrow or to consume a copyable one copies it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Matching {
    /// It is borrowed until the match ends, and so is its payload.
    Borrow,
    /// It is consumed, and the arm owns its payload.
    Consume,
    /// It is accessed as an `inout` argument is until the match ends, and the arm may change its payload.
    Inout,
}

pub(super) struct Match {
    /// An object or an address.
    subject: ValueId,
    matching: Matching,
    origin: Origin,
    /// The block that the switch will end, once an arm has begun.
    block: Option<BlockId>,
    cases: FxHashMap<Name, BlockId>,
    default: Option<BlockId>,
}

/// Matching.
impl Builder<'_> {
    /// Begins a match on an enum. Its arms follow, and must cover all cases.
    pub fn begin_match(&mut self, subject: Operand, matching: Matching) -> Scope {
        let ty = self.type_of(subject);
        let matching = match (matching, self.types().is_noncopyable(ty)) {
            (Matching::Borrow, Some(false)) => Matching::Consume,
            _ => matching,
        };
        let scope = self.open(Construct::Block);
        self.attempt(|this| {
            this.node(subject)?;
            let name = ty.display(this.db());
            let subject = match this.types().decl(ty).filter(|it| it.kind == DeclKind::Enum) {
                None => return this.misuse(format!("`{name}` is not an enum")),
                Some(decl) if matching == Matching::Consume && decl.has_deinit => {
                    let message = format!("`{name}` has a `deinit`, and cannot be taken apart");
                    return this.refuse(Code::PartialConsume, message);
                }
                Some(_) => match matching {
                    Matching::Borrow => this.hold(subject)?,
                    Matching::Consume => this.take(subject)?,
                    Matching::Inout => this.access(subject, AccessKind::Modify)?,
                },
            };
            this.keep_temporaries();
            let (origin, cases) = (this.origin, FxHashMap::default());
            let state = Match { subject, matching, origin, block: None, cases, default: None };
            this.scope_mut().construct = Construct::Match(state);
            Some(())
        });
        scope
    }

    /// Begins the arm for a case, and returns its payload as a variable with this name, which only
    /// [`Matching::Inout`] lets change. A case without a payload gives `()`.
    pub fn begin_case(&mut self, case: &str, name: &str) -> Operand {
        self.operand(|this| {
            let (subject, matching) = this.begin_arm()?;
            let (member, found) = this.find_case(this.ty(subject).ty, case)?;
            let block = this.draft.block;
            let state = this.current_match()?;
            if state.default.is_some() || state.cases.insert(member, block).is_some() {
                return this.misuse(format!("the case `{case}` is already matched"));
            }
            this.open(Construct::Arm);
            let name = this.name(name);
            let Some(payload) = this.enter_case(subject, matching, member, found) else {
                return Some(this.unit());
            };
            let binding = match (matching, found.is_indirect) {
                (Matching::Inout, true) => {
                    let message =
                        "the payload of an indirect case is shared, and cannot be changed";
                    this.refuse(Code::Unsupported, message)
                }
                (Matching::Inout, false) => {
                    let storage = Storage {
                        address: payload,
                        owner: None,
                        writes: Writes::Any,
                        is_boxed: true,
                    };
                    this.describe(Variable::new(name, false), payload);
                    this.add_named(name, Kind::Variable(storage), this.ty(payload).ty)
                }
                (Matching::Consume, false) => {
                    let payload = this.owned_payload(payload)?;
                    this.define_named(name, Mutability::Let, payload)
                }
                (Matching::Borrow, false) => this.bind_borrowed(name, payload, Some(Flag::Strict)),
                (_, true) => {
                    if matching == Matching::Consume {
                        this.temporary(payload)?;
                    }
                    let owner = this.begin_borrow(payload);
                    let owner = this.borrowed_object(owner);
                    let address = this.project_box(owner);
                    this.bind_borrowed(name, address, Some(Flag::Strict))
                }
            };
            this.keep_temporaries();
            binding
        })
    }

    /// Begins the arm for all cases that have none. It comes last.
    pub fn begin_default(&mut self) {
        self.attempt(|this| {
            let (subject, matching) = this.begin_arm()?;
            let (arm, uncovered) = (this.draft.block, this.uncovered_cases(subject)?);
            if this.current_match()?.default.replace(arm).is_some() {
                return this.misuse("a match has two default arms");
            }
            for &(member, case) in &uncovered {
                let (block, mark) = (this.add_block(), this.draft.cleanups.len());
                this.current_match()?.cases.insert(member, block);
                this.switch_to(block);
                if let Some(payload) = this.enter_case(subject, matching, member, case)
                    && matching == Matching::Consume
                {
                    this.temporary(payload)?;
                }
                this.pop_cleanups(mark);
                this.branch(arm, &[]);
            }
            if uncovered.is_empty() {
                this.draft.dead.insert(arm);
            }
            this.switch_to(arm);
            this.open(Construct::Arm);
            Some(())
        });
    }

    /// Writes the switch. The scope of the match stays open, and no path leads to its end.
    pub(super) fn end_match(&mut self) {
        self.attempt(|this| {
            let (subject, _) = this.end_arm()?;
            if let Some((_, case)) = this.uncovered_cases(subject)?.first() {
                let message = format!("the case `{}` is not matched", case.name.as_str(this.db()));
                this.origin = this.current_match()?.origin;
                return this.misuse(message);
            }
            let opcode = match this.ty(subject).is_address {
                true => Opcode::SwitchEnumAddr,
                false => Opcode::SwitchEnum,
            };
            let (members, end) = (this.cases_of(subject), this.origin);
            let (mut switch, state) = (Inst::new(opcode, [subject]), this.current_match()?);
            let edges = members.iter().flat_map(|(member, _)| {
                [Immediate::Member(*member), Immediate::Target(state.cases[member], 0)]
            });
            switch.edit_immediates(|all| all.extend(edges));
            this.origin = state.origin;
            match members.is_empty() {
                true => this.trap(),
                false => _ = this.push(switch),
            }
            this.origin = end;
            this.begin_dead_code();
            Some(())
        });
    }

    fn current_match(&mut self) -> Option<&mut Match> {
        if !matches!(self.scope().construct, Construct::Match(_)) {
            return self.misuse("an arm is not directly within a match");
        }
        match &mut self.scope_mut().construct {
            Construct::Match(state) => Some(state),
            _ => None,
        }
    }

    /// Leaves the last arm, if there is one, and goes back to the block of the switch.
    fn end_arm(&mut self) -> Option<(ValueId, Matching)> {
        if let Construct::Arm = self.scope().construct {
            self.leave_scope(self.draft.scopes.len() - 2);
            self.close();
        }
        let current = self.draft.block;
        let state = self.current_match()?;
        let (block, subject) =
            (*state.block.get_or_insert(current), (state.subject, state.matching));
        self.switch_to(block);
        Some(subject)
    }

    fn begin_arm(&mut self) -> Option<(ValueId, Matching)> {
        let subject = self.end_arm()?;
        let block = self.add_block();
        self.switch_to(block);
        Some(subject)
    }

    fn cases_of(&self, subject: ValueId) -> Vec<(Name, Case)> {
        let Some(decl) = self.types().decl(self.ty(subject).ty) else { return Vec::new() };
        decl.cases.iter().map(|&case| (decl.member_ref(self.db(), case.name), case)).collect()
    }

    fn uncovered_cases(&mut self, subject: ValueId) -> Option<Vec<(Name, Case)>> {
        let mut cases = self.cases_of(subject);
        let state = self.current_match()?;
        cases.retain(|(member, _)| !state.cases.contains_key(member));
        Some(cases)
    }

    /// Starts the block that the switch leads to for a case, and gives its payload if it has one.
    fn enter_case(
        &mut self,
        subject: ValueId,
        matching: Matching,
        member: Name,
        case: Case,
    ) -> Option<ValueId> {
        let (ty, is_owned) = (self.ty(subject), matching == Matching::Consume);
        let Some(payload) = self.types().payload(ty.ty, case) else {
            if ty.is_address && is_owned {
                self.effect(Opcode::DestroyAddr, subject);
            }
            return None;
        };
        if ty.is_address {
            let data = Inst::new(Opcode::UncheckedTakeEnumDataAddr, [subject]);
            return Some(self.emit(data.with(Immediate::Member(member))));
        }
        let ownership = if is_owned { Ownership::Owned } else { Ownership::Guaranteed };
        Some(self.add_param(self.draft.block, payload.object(), ownership))
    }

    fn owned_payload(&mut self, payload: ValueId) -> Option<Operand> {
        match self.ty(payload).is_address {
            true => self.taken_from(payload),
            false => self.temporary(payload),
        }
    }
}
