//! What an instruction is, apart from where it sits.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    BlockId, Flag, Flags, ImmediateList, Instance, Name, Opcode, OperandList, Ownership, SilType,
    Specialization, Trait, Ty, ValueId,
};

/// An opcode with its flags, operands and immediates, both in the order in which SIL writes them.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Inst {
    pub(crate) opcode: Opcode,
    pub(crate) flags: Flags,
    pub(crate) operands: OperandList,
    pub(crate) immediates: ImmediateList,
}

/// A part of an instruction that is not a value.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Immediate {
    /// `$T`.
    Type(SilType),
    /// A formal type, as casts have them.
    FormalType(Ty),
    /// One of the generic arguments of a call.
    GenericArg(Ty),
    /// `#Type.member`, without the `#`.
    Member(Name),
    /// `@name`, without the `@`.
    Symbol(Name),
    /// A successor, and how many of the operands are its arguments.
    Target(#[serde(with = "super::stored::as_index")] BlockId, u32),
    /// The number of an element.
    Index(u32),
    /// A number or a string as it is written, quotes included.
    Literal(Name),
    /// A keyword, such as `take_always`.
    Word(Name),
    /// Text that no pass reads: a method's formal type, or a key path's pattern.
    Text(Name),
    /// What stands in brackets and is not a [`Flag`].
    Attribute(Name),
    /// The source variable that an allocation or a `debug_value` stands for.
    Variable(Box<Variable>),
    /// `@owned` and its like.
    Ownership(Ownership),
    /// The number of the opened type that the instruction defines.
    Opened(u32),
    /// `forwarding: @owned`, where it differs from the operands' ownership.
    Forwarding(Ownership),
    /// Says that a `function_ref` names a function that a pass has made.
    Specialization(Specialization),
    /// Says which instance a `function_ref` in a concrete function names.
    // No pipeline makes one, so none is read back, and the symbol beside it gives the fingerprint.
    // serde needs what it skips to come last.
    #[serde(skip_deserializing)]
    Instance(#[serde(skip)] Instance),
}

/// A source variable.
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// Its name as written between the quotes.
    pub name: Option<Name>,
    /// Whether it is a `let` or a `var`, if that is said.
    pub is_let: Option<bool>,
    /// Its place among the function's parameters, from 1.
    pub argument: Option<u32>,
    /// Whether the compiler made it up.
    pub is_implicit: bool,
    /// Its type, where that is not the operand's.
    pub ty: Option<SilType>,
    /// How to get it from the operand, as text: `op_deref`.
    pub expression: Option<Name>,
}

impl Variable {
    /// A named `let` or `var`.
    pub fn new(name: Name, is_let: bool) -> Self {
        Variable { name: Some(name), is_let: Some(is_let), ..Variable::default() }
    }
}

/// An edge out of a terminator.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Target<'a> {
    /// Where it leads.
    pub block: BlockId,
    /// The enum case that selects it. A `default` has none.
    pub case: Option<Name>,
    /// What `br` and `cond_br` pass to the block's parameters.
    pub args: &'a [ValueId],
    /// The operand index of the first argument.
    pub first_operand: usize,
}

/// The two ends of an instruction that puts a value into memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Transfer {
    /// The object, or the address that is copied from.
    pub source: ValueId,
    /// The address that is written.
    pub destination: ValueId,
}

macro_rules! first_immediate {
    ($inst:expr, $variant:ident) => {
        $inst.immediates.iter().find_map(|immediate| match immediate {
            Immediate::$variant(found) => Some(found),
            _ => None,
        })
    };
}

impl Inst {
    /// An instruction without flags or immediates.
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = ValueId>) -> Self {
        Inst {
            opcode,
            flags: Flags::default(),
            operands: operands.into_iter().collect(),
            immediates: ImmediateList::default(),
        }
    }

    /// Adds the next immediate.
    #[must_use]
    pub fn with(mut self, immediate: Immediate) -> Self {
        let mut all: SmallVec<[Immediate; 4]> = self.immediates.iter().cloned().collect();
        all.push(immediate);
        self.immediates = ImmediateList::new(all.into_iter());
        self
    }

    /// Sets flags. An `Option` or an array serves.
    #[must_use]
    pub fn with_flags(mut self, flags: impl IntoIterator<Item = Flag>) -> Self {
        self.flags = self.flags.iter().chain(flags).collect();
        self
    }

    /// The same instruction under another opcode with the same syntax.
    #[must_use]
    pub fn with_opcode(self, opcode: Opcode) -> Self {
        Inst { opcode, ..self }
    }

    /// What kind of instruction it is.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// Its flags.
    pub fn flags(&self) -> Flags {
        self.flags
    }

    /// Its flags, to change.
    pub fn flags_mut(&mut self) -> &mut Flags {
        &mut self.flags
    }

    /// Whether a flag is set.
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(flag)
    }

    /// The values that it uses.
    pub fn operands(&self) -> &[ValueId] {
        &self.operands
    }

    /// The values that it uses, to change.
    pub fn operands_mut(&mut self) -> &mut [ValueId] {
        &mut self.operands
    }

    /// The first operand: the only one of most instructions.
    ///
    /// # Panics
    ///
    /// If there is none. The verifier checks that an instruction has the operands that its syntax needs.
    pub fn operand(&self) -> ValueId {
        self.operands[0]
    }

    /// Replaces its [first operand](Self::operand).
    pub(crate) fn set_operand(&mut self, value: ValueId) {
        self.operands[0] = value;
    }

    /// Its parts that are not values.
    pub fn immediates(&self) -> &[Immediate] {
        &self.immediates
    }

    /// Changes its parts that are not values.
    pub fn edit_immediates(&mut self, edit: impl FnOnce(&mut Vec<Immediate>)) {
        let mut immediates = self.immediates.to_vec();
        edit(&mut immediates);
        if *immediates != *self.immediates {
            self.immediates = ImmediateList::new(immediates.into_iter());
        }
    }

    /// Lets the ownership that it forwards follow from its operands again.
    pub(crate) fn clear_forwarding(&mut self) {
        self.edit_immediates(|all| all.retain(|it| !matches!(it, Immediate::Forwarding(_))));
    }

    /// The SIL types that are written in it, apart from those of its operands.
    pub fn types(&self) -> impl DoubleEndedIterator<Item = SilType> {
        self.immediates.iter().filter_map(|immediate| match immediate {
            Immediate::Type(ty) => Some(*ty),
            _ => None,
        })
    }

    /// The formal types of a cast: its source, if written, then its target.
    pub fn formal_types(&self) -> impl DoubleEndedIterator<Item = Ty> {
        self.immediates.iter().filter_map(|immediate| match immediate {
            Immediate::FormalType(ty) => Some(*ty),
            _ => None,
        })
    }

    /// The generic arguments of a call.
    pub fn generic_args(&self) -> impl Iterator<Item = Ty> {
        self.immediates.iter().filter_map(|immediate| match immediate {
            Immediate::GenericArg(ty) => Some(*ty),
            _ => None,
        })
    }

    /// The field, case or method that it names.
    pub fn member(&self) -> Option<Name> {
        first_immediate!(self, Member).copied()
    }

    /// The function or global that it names.
    pub fn symbol(&self) -> Option<Name> {
        first_immediate!(self, Symbol).copied()
    }

    /// The number of the element that it projects.
    pub fn index(&self) -> Option<usize> {
        first_immediate!(self, Index).map(|&index| index as usize)
    }

    /// Its number or string, or the quoted name of a `builtin`.
    pub fn literal(&self) -> Option<Name> {
        first_immediate!(self, Literal).copied()
    }

    /// Its keyword, such as `take_always`.
    pub fn word(&self) -> Option<Name> {
        first_immediate!(self, Word).copied()
    }

    /// The source variable that it stands for.
    pub fn variable(&self) -> Option<&Variable> {
        first_immediate!(self, Variable).map(|variable| &**variable)
    }

    /// The ownership that it forwards, where that is written.
    pub fn forwarding(&self) -> Option<Ownership> {
        first_immediate!(self, Forwarding).copied()
    }

    /// The made function that a `function_ref` names.
    pub fn specialization(&self) -> Option<Specialization> {
        first_immediate!(self, Specialization).copied()
    }

    /// The instance that a `function_ref` in a concrete function names.
    pub fn instance(&self) -> Option<Instance> {
        first_immediate!(self, Instance).copied()
    }

    /// Whether it is a `function_ref` of a function that the module need not declare.
    pub(crate) fn names_made_function(&self) -> bool {
        self.specialization().is_some() || self.instance().is_some()
    }

    /// All fields or cases that it names, in order.
    pub fn members(&self) -> impl Iterator<Item = Name> {
        self.immediates.iter().filter_map(|immediate| match immediate {
            Immediate::Member(name) => Some(*name),
            _ => None,
        })
    }

    /// The number of an `integer_literal`, or the bits of a `float_literal`, if 128 bits hold it.
    pub fn integer(&self, db: &dyn crate::Db) -> Option<i128> {
        let is_number = matches!(self.opcode, Opcode::IntegerLiteral | Opcode::FloatLiteral);
        let text = self.literal().filter(|_| is_number)?.as_str(db);
        match text.split_once("0x") {
            Some((sign, digits)) => i128::from_str_radix(&[sign, digits].concat(), 16).ok(),
            None => text.parse().ok(),
        }
    }

    /// The edges out of a terminator, in the order in which they are written.
    pub fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        let mut next = usize::from(self.opcode == Opcode::CondBranch);
        let is_switch = matches!(self.opcode, Opcode::SwitchEnum | Opcode::SwitchEnumAddr);
        let mut case = None;
        self.immediates.iter().filter_map(move |immediate| match *immediate {
            Immediate::Member(name) if is_switch => {
                case = Some(name);
                None
            }
            Immediate::Target(block, count) => {
                let first_operand = next;
                next += count as usize;
                let args = self.operands.get(first_operand..next).unwrap_or_default();
                Some(Target { block, case: case.take(), args, first_operand })
            }
            _ => None,
        })
    }

    /// Makes the `edge`th target lead to another block, with these arguments.
    pub fn retarget(&mut self, edge: usize, block: BlockId, args: &[ValueId]) {
        let Some((first, old)) =
            self.targets().nth(edge).map(|it| (it.first_operand, it.args.len()))
        else {
            return;
        };
        if old + args.len() > 0 && first <= self.operands.len() {
            let (before, after) = (&self.operands[..first], &self.operands[first + old..]);
            self.operands = before.iter().chain(args).chain(after).copied().collect();
        }
        let is_target = |&at: &usize| matches!(self.immediates[at], Immediate::Target(..));
        if let Some(at) = (0..self.immediates.len()).filter(is_target).nth(edge) {
            self.immediates.set(at, Immediate::Target(block, args.len() as u32));
        }
    }

    /// Replaces each block that it leads to.
    pub(crate) fn map_targets(&mut self, mut map: impl FnMut(BlockId) -> BlockId) {
        for at in 0..self.immediates.len() {
            if let Immediate::Target(block, count) = self.immediates[at] {
                self.immediates.set(at, Immediate::Target(map(block), count));
            }
        }
    }

    /// The ends of a store, an assignment, or a copy or cast between addresses.
    pub fn as_transfer(&self) -> Option<Transfer> {
        let is_transfer = self.opcode.has(Trait::Transfers);
        match *self.operands {
            [source, destination, ..] if is_transfer => Some(Transfer { source, destination }),
            _ => None,
        }
    }

    /// Replaces each type that is written in it.
    pub fn map_types(&mut self, mut map: impl FnMut(Ty) -> Ty) {
        for at in 0..self.immediates.len() {
            let mut immediate = self.immediates[at].clone();
            let ty = match &mut immediate {
                Immediate::Type(ty) => &mut ty.ty,
                Immediate::FormalType(ty) | Immediate::GenericArg(ty) => ty,
                Immediate::Variable(variable) => match &mut variable.ty {
                    Some(ty) => &mut ty.ty,
                    None => continue,
                },
                _ => continue,
            };
            *ty = map(*ty);
            self.immediates.set(at, immediate);
        }
    }
}
