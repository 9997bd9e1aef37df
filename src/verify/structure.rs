//! The rules that analyses and passes rely on to be able to run at all:
//!
//! 1. each block ends in a terminator, and has no other;
//! 2. each instruction has the operands and immediates that its syntax needs, and no others;
//! 3. each edge passes as many arguments as its target has parameters, and none leads to the entry;
//! 4. a definition dominates its uses;
//! 5. each function and global that is named is declared.

use crate::analysis::dominators;

use crate::ir::{Body, Function, Immediate, InstId, Opcode, Origin, ValueDef};
use crate::{Code, Db, Diagnostic, lookup};

/// Checks the rules that no option turns off.
#[salsa::tracked(returns(deref))]
pub fn verify_structure<'db>(db: &'db dyn Db, function: Function<'db>) -> Box<[Diagnostic]> {
    let _timer = crate::Timer::start(db, "verify_structure");
    let body = function.body(db);
    let invalid = |origin, message: String| Diagnostic::new(Code::InvalidIr, origin, message);
    let mut errors = Vec::new();
    if function.header(db).signature(db).is_none() {
        errors.push(invalid(
            Origin::FUNCTION,
            "the type of a function must be a function type".to_owned(),
        ));
    }
    for block in body.blocks().filter(|&block| body.terminator(block).is_none()) {
        let last =
            body.insts_of(block).next_back().map_or(Origin::FUNCTION, |last| body.origin(last));
        errors.push(invalid(last, "a block must end in a terminator".to_owned()));
    }
    for inst in body.insts() {
        errors.extend(shape_fault(body, inst).map(|message| invalid(body.origin(inst), message)));
        errors.extend(undeclared_symbol(db, body, inst));
    }
    if errors.is_empty() && !body.is_empty() {
        check_dominance(db, function, &mut errors);
    }
    errors.into()
}

fn shape_fault(body: &Body, id: InstId) -> Option<String> {
    let inst = &body[id];
    let name = inst.opcode().name();
    if inst.opcode().is_terminator() && body.terminator(body.block_of(id)) != Some(id) {
        return Some(format!("`{name}` must be the last instruction of its block"));
    }
    if let Some(fault) = super::shape::fault(inst) {
        return Some(format!("`{name}` {fault}"));
    }
    let passes_args = matches!(inst.opcode(), Opcode::Branch | Opcode::CondBranch);
    inst.immediates().iter().find_map(|immediate| {
        let &Immediate::Target(block, count) = immediate else { return None };
        let params = body.params(block).len();
        match () {
            () if Some(block) == body.entry() => {
                Some("no branch may lead to the entry block".to_owned())
            }
            () if passes_args && count as usize != params => {
                Some(format!("`{name}` passes {count} arguments to a block that takes {params}"))
            }
            () => (!passes_args && params > 1)
                .then(|| format!("a target of `{name}` takes at most one argument")),
        }
    })
}

fn undeclared_symbol(db: &dyn Db, body: &Body, id: InstId) -> Option<Diagnostic> {
    use Opcode::*;
    let inst = &body[id];
    let name = inst.symbol()?;
    let kind = match inst.opcode() {
        FunctionRef | DynamicFunctionRef | PrevDynamicFunctionRef
            if !inst.names_made_function() && !lookup::has_function(db, name) =>
        {
            "function"
        }
        AllocGlobal | GlobalAddr | GlobalValue if lookup::global(db, name).is_none() => "global",
        _ => return None,
    };
    Some(Diagnostic::new(
        Code::Syntax,
        body.origin(id),
        format!("the {kind} `@{}` is not declared", name.as_str(db)),
    ))
}

fn check_dominance(db: &dyn Db, function: Function<'_>, errors: &mut Vec<Diagnostic>) {
    let body = function.body(db);
    let is_single_block = body.blocks().len() == 1;
    let tree = (!is_single_block).then(|| dominators(db, function));
    for inst in body.insts() {
        for &value in body[inst].operands() {
            let is_available = match (body[value].def(), tree) {
                (_, Some(tree)) => tree.is_available(body, value, inst),
                (ValueDef::Result(definition, _), None) => definition < inst,
                (def, None) => def != ValueDef::Missing,
            };
            if !is_available {
                let error = Diagnostic::new(
                    Code::InvalidIr,
                    body.origin(inst),
                    "`{value}` is used where its definition does not dominate",
                );
                errors.push(
                    error
                        .with_value(value)
                        .with_label(body.origin_of_value(value), "it is defined here"),
                );
            }
        }
    }
}
