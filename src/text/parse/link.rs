//! Ties each use of a name to its definition, and gives each value its type.

use rustc_hash::FxHashMap;

use super::function::FunctionParser;
use crate::Code;
use crate::ir::opcode::Results;
use crate::ir::{
    Body, Header, Immediate, InstId, Opcode, SilType, Ty, TypeEnv, Value, ValueDef, ValueId, id,
    index, result_types,
};
use crate::text::scanner::{Parsed, SyntaxError, suggestion};

/// The names of a function's values or blocks. A name may be used before it is defined.
#[derive(Default)]
pub(super) struct Symbols<'t> {
    numbers: FxHashMap<&'t str, u32>,
    symbols: Vec<Symbol<'t>>,
}

struct Symbol<'t> {
    /// Empty for an `undef`.
    name: &'t str,
    first_mention: usize,
    definition: Option<u32>,
}

impl<'t> Symbols<'t> {
    pub fn mention(&mut self, name: &'t str, offset: usize) -> u32 {
        *self.numbers.entry(name).or_insert_with(|| {
            self.symbols.push(Symbol { name, first_mention: offset, definition: None });
            self.symbols.len() as u32 - 1
        })
    }

    /// A symbol of its own for one `undef`.
    pub fn undefined(&mut self) -> u32 {
        self.symbols.push(Symbol { name: "", first_mention: 0, definition: None });
        self.symbols.len() as u32 - 1
    }

    pub fn define(&mut self, name: &'t str, offset: usize, definition: u32) -> Parsed<()> {
        let number = self.mention(name, offset);
        match self.symbols[number as usize].definition.replace(definition) {
            Some(_) => {
                Err(SyntaxError::new(Code::Syntax, offset, format!("`{name}` is defined twice")))
            }
            None => Ok(()),
        }
    }

    /// What each symbol stands for. `make_undef` defines an `undef`.
    fn resolve(&self, mut make_undef: impl FnMut() -> u32) -> Parsed<Vec<u32>> {
        let definitions = self.symbols.iter().map(|symbol| match symbol.definition {
            Some(definition) => Ok(definition),
            None if symbol.name.is_empty() => Ok(make_undef()),
            None => {
                // One number is as near as another.
                let is_numbered = symbol.name.ends_with(|it: char| it.is_ascii_digit());
                let defined =
                    self.symbols.iter().filter(|it| it.definition.is_some() && !is_numbered);
                let near = suggestion(symbol.name, defined.map(|it| it.name));
                Err(SyntaxError::new(
                    Code::Syntax,
                    symbol.first_mention,
                    format!("`{}` is not defined{near}", symbol.name),
                ))
            }
        });
        definitions.collect()
    }
}

/// The type that a use writes for its operand.
pub(super) struct WrittenType {
    pub symbol: ValueId,
    pub ty: SilType,
    pub offset: usize,
}

impl FunctionParser<'_, '_> {
    pub fn link(&mut self) -> Parsed<()> {
        let body = &mut self.body;
        let unknown = Ty::unknown(self.db).object();
        let values = self.values.resolve(|| {
            body.push_value(Value::new(unknown, ValueDef::Undef)).into_raw().into_u32()
        })?;
        let blocks = self.labels.resolve(|| 0)?;
        for inst in body.insts() {
            let inst = body.inst_mut(inst);
            inst.operands.iter_mut().for_each(|operand| *operand = id(values[index(*operand)]));
            for immediate in &mut inst.immediates {
                if let Immediate::Target(block, _) = immediate {
                    *block = id(blocks[index(*block)]);
                }
            }
        }
        let types = TypeEnv::new(self.db, self.header.generics(self.db));
        let mut typer = Typer::new(&types, &self.header, body, unknown);
        for written in &self.written {
            let value = id(values[index(written.symbol)]);
            if !std::mem::replace(&mut typer.is_typed[index(value)], true) {
                typer.body.set_ty(value, written.ty);
            } else if types.differ(typer.body.ty(value), written.ty) {
                let name = self.values.symbols[index(written.symbol)].name;
                let (actual, claimed) =
                    (typer.body.ty(value).display(self.db), written.ty.display(self.db));
                let message = format!("`{name}` has the type `{actual}`, not `{claimed}`");
                return Err(SyntaxError::new(Code::InvalidIr, written.offset, message));
            }
        }
        typer.infer_the_rest();
        Ok(())
    }
}

/// Gives types to values. What a definition writes counts first, then what a use writes, then what
/// follows from the operands. The verifier checks that the three agree.
struct Typer<'a, 'db> {
    types: &'a TypeEnv<'db>,
    header: &'a Header,
    body: &'a mut Body,
    is_typed: Vec<bool>,
    unknown: SilType,
}

impl<'a, 'db> Typer<'a, 'db> {
    fn new(
        types: &'a TypeEnv<'db>,
        header: &'a Header,
        body: &'a mut Body,
        unknown: SilType,
    ) -> Self {
        let is_typed =
            body.values().map(|it| matches!(body[it].def(), ValueDef::Param(..))).collect();
        let mut typer = Typer { types, header, body, is_typed, unknown };
        for inst in typer.body.insts() {
            typer.body.results(inst).for_each(|result| typer.body.set_ty(result, unknown));
            if matches!(
                typer.body[inst].opcode().row().results,
                Results::Written | Results::WrittenAddress | Results::First
            ) {
                typer.infer(inst);
            }
        }
        typer
    }

    fn needs_types(&self, inst: InstId) -> bool {
        self.body.results(inst).any(|result| !self.is_typed[index(result)])
    }

    fn infer(&mut self, inst: InstId) {
        let body = &*self.body;
        let inferred =
            result_types(self.types, self.header.opaque_values, &body[inst], |it| body.ty(it));
        for (position, result) in self.body.results(inst).enumerate() {
            if !std::mem::replace(&mut self.is_typed[index(result)], true) {
                self.body.set_ty(
                    result,
                    inferred
                        .as_ref()
                        .and_then(|it| it.get(position).copied())
                        .unwrap_or(self.unknown),
                );
            }
        }
    }

    /// Infers operands before their users, which layout order need not do.
    fn infer_the_rest(&mut self) {
        let mut is_entered = vec![false; self.body.insts().len()];
        let mut stack = Vec::new();
        for root in self.body.insts() {
            stack.extend(self.needs_types(root).then_some(root));
            while let Some(&inst) = stack.last() {
                if std::mem::replace(&mut is_entered[index(inst)], true) {
                    stack.pop();
                    if self.needs_types(inst) {
                        self.infer(inst);
                    }
                } else {
                    let untyped =
                        self.body[inst].operands().iter().filter(|&&it| !self.is_typed[index(it)]);
                    stack.extend(
                        untyped
                            .filter_map(|&it| self.body.defining_inst(it))
                            .filter(|&it| !is_entered[index(it)]),
                    );
                }
            }
        }
        for inst in self.body.insts() {
            for position in 0..self.body[inst].operands().len() {
                let operand = self.body[inst].operands()[position];
                if self.body.ty(operand) == self.unknown
                    && let Some(expected) = self.expected(inst, position)
                {
                    self.body.set_ty(operand, expected);
                }
            }
        }
    }

    /// The type that an instruction needs of an operand which is never written with one.
    fn expected(&self, inst: InstId, position: usize) -> Option<SilType> {
        let (body, opaque_values) = (&*self.body, self.header.opaque_values);
        let inst = &body[inst];
        if let Some(call) = inst.as_call() {
            let applied = call.applied_type(self.types, body.ty(call.callee()).ty)?;
            let skipped =
                applied.arguments(opaque_values).count().checked_sub(call.args().len())?;
            let param = applied.arguments(opaque_values).nth(skipped + position.checked_sub(1)?)?;
            return Some(TypeEnv::passed(param, opaque_values));
        }
        match (inst.opcode(), position) {
            (Opcode::CondBranch, 0) => Some(Ty::builtin(self.types.db(), "Int1").object()),
            (Opcode::Store | Opcode::Assign | Opcode::StoreBorrow, 0) => {
                Some(body.ty(inst.as_transfer()?.destination).ty.object())
            }
            (Opcode::CopyAddr | Opcode::ExplicitCopyAddr, 0) => {
                Some(body.ty(inst.as_transfer()?.destination))
            }
            _ => None,
        }
    }
}
