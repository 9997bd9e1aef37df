//! What enters a block or leaves the function has the type that is declared for it.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::ir::{BlockId, FunctionType, Inst, InstId, Name, Opcode, Param, SilType};
use crate::verify::checker::Checker;

impl<'db> Checker<'db> {
    /// The function's own type, as its body sees it.
    fn own_type(&self) -> &'db FunctionType {
        match self.signature.pattern {
            None => self.signature,
            Some(_) => {
                let plain = self.signature.clone().without_pattern(self.db).intern(self.db);
                plain.as_function(self.db).unwrap_or(self.signature)
            }
        }
    }

    fn passed(&self, param: Param) -> SilType {
        param.sil_type(self.header.opaque_values).with(self.types.reduce(param.ty))
    }

    fn expect_params(&self, at: InstId, block: BlockId, expected: Option<SilType>) {
        self.expect_all(at, "parameters of a target", self.body.params(block), expected);
    }
}

pub(super) fn check_arguments(checker: &Checker<'_>) {
    let (db, body) = (checker.db, checker.body);
    let params = || checker.own_type().arguments(checker.header.opaque_values);
    let first = checker.first(checker.order.blocks()[0]);
    let (found, needed) = (body.arguments().len(), params().count());
    if found != needed {
        let message = format!(
            "the entry block takes {found} arguments, but the function's type has {needed}"
        );
        return checker.report(checker.error(first, message));
    }
    for (&argument, declared) in body.arguments().iter().zip(params().map(|it| checker.passed(it)))
    {
        if checker.lacks_type(argument, declared) {
            let (actual, written) = (body.ty(argument).display(db), declared.display(db));
            let message = format!(
                "`{{value}}` has the type `{actual}`, but the function's type says `{written}`"
            );
            let error = checker.value_error(first, argument, message);
            let is_opaque = declared.is_address && declared.ty.object() == body.ty(argument);
            checker.report(match is_opaque {
                true => error
                    .with_help("SIL that passes such a value as an object needs --opaque-values"),
                false => error,
            });
        }
    }
}

pub(super) fn check(checker: &Checker<'_>, id: InstId) {
    let (body, inst) = (checker.body, &checker.body[id]);
    match inst.opcode() {
        Opcode::Branch | Opcode::CondBranch => {
            for target in inst.targets() {
                let params = body.params(target.block).iter().map(|&param| body.ty(param));
                checker.expect_all(id, "arguments", target.args, params);
                if let Some(&address) = target.args.iter().find(|&&it| body.ty(it).is_address) {
                    checker.report_type(id, address, "an object");
                }
            }
        }
        Opcode::Return | Opcode::Throw | Opcode::ThrowAddr | Opcode::Yield => {
            check_exit(checker, id)
        }
        Opcode::TryApply => _ = check_try_apply(checker, id),
        Opcode::SwitchEnum | Opcode::SwitchEnumAddr => {
            check_switch(checker, id);
            check_cases(checker, id);
        }
        Opcode::CheckedCastBranch => _ = check_cast(checker, id),
        Opcode::SwitchValue | Opcode::CheckedCastAddrBranch => {
            body.successors(body.block_of(id)).for_each(|to| checker.expect_params(id, to, None));
        }
        _ => {}
    }
}

fn check_exit(checker: &Checker<'_>, id: InstId) {
    let (own, inst) = (checker.own_type(), &checker.body[id]);
    let error = own.error.map(|error| checker.passed(error));
    let fault = match (inst.opcode(), error) {
        (Opcode::Return, _) => {
            let ty = own.return_type(checker.db, checker.header.opaque_values);
            return checker.expect(id, inst.operand(), ty.with(checker.types.reduce(ty.ty)));
        }
        (Opcode::Yield, _) if own.coroutine.is_none() => {
            "`yield` needs a function that is a coroutine"
        }
        (Opcode::Yield, _) => {
            let yields = own.yields.iter().map(|&it| checker.passed(it));
            return checker.expect_all(id, "operands", inst.operands(), yields);
        }
        (Opcode::Throw, Some(error)) => return checker.expect(id, inst.operand(), error),
        (Opcode::Throw, _) => "`throw` needs a function whose type has an `@error`",
        (_, Some(error)) if error.is_address => return,
        _ => "`throw_addr` needs a function whose type has an `@error_indirect`",
    };
    checker.report(checker.error(id, fault));
}

fn check_try_apply(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let (inst, opaque_values) = (&checker.body[id], checker.header.opaque_values);
    let callee =
        inst.as_call()?.applied_type(&checker.types, checker.body.ty(inst.operand()).ty)?;
    let result = callee.return_type(checker.db, opaque_values);
    let error = Some(callee.error?.sil_type(opaque_values)).filter(|it| !it.is_address);
    for (target, expected) in inst.targets().zip([Some(result), error]) {
        checker.expect_params(id, target.block, expected);
    }
    Some(())
}

/// A cast passes on its result if it succeeds and, with ownership, its operand if it fails.
fn check_cast(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let inst = &checker.body[id];
    let result = inst.formal_types().next_back()?.lowered_abstractly(checker.db).object();
    let original = checker.header.is_ossa.then(|| checker.body.ty(inst.operand()));
    for (target, expected) in inst.targets().zip([Some(result), original]) {
        if expected.is_some() {
            checker.expect_params(id, target.block, expected);
        }
    }
    Some(())
}

/// The cases of a switch's enum that it does not list, if the enum and all listed cases are known.
fn unlisted_cases(checker: &Checker<'_>, switch: &Inst) -> Option<Vec<Name>> {
    let ty = checker.body.ty(switch.operand()).ty;
    let decl = checker.types.decl(ty)?;
    let mut listed = FixedBitSet::with_capacity(decl.cases.len());
    for case in switch.targets().filter_map(|target| target.case) {
        listed.insert(checker.types.case(ty, case)?.0);
    }
    Some(listed.zeroes().map(|case| decl.cases[case].name).collect())
}

/// The case that a switch's `default` stands for, if there is just one.
pub(in crate::verify) fn only_unlisted_case(checker: &Checker<'_>, switch: &Inst) -> Option<Name> {
    unlisted_cases(checker, switch).filter(|cases| cases.len() == 1).map(|cases| cases[0])
}

fn check_switch(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let (body, inst) = (checker.body, &checker.body[id]);
    let whole = body.ty(inst.operand());
    for target in inst.targets() {
        // A default that stands for one case may take its payload in place of the enum.
        let takes_whole =
            body.params(target.block).iter().any(|&it| !checker.types.differ(body.ty(it), whole));
        let case = match target.case {
            None if !takes_whole => match *unlisted_cases(checker, inst)? {
                [only] => Some(only),
                _ => None,
            },
            case => case,
        };
        let given = match case {
            _ if whole.is_address => None,
            Some(case) => {
                let payload =
                    checker.types.payload(whole.ty, checker.types.case(whole.ty, case)?.1);
                payload.map(|payload| payload.object())
            }
            None => Some(whole),
        };
        // Only ownership forces a target to take what it is given.
        if checker.header.is_ossa || (case.is_some() && !body.params(target.block).is_empty()) {
            checker.expect_params(id, target.block, given);
        }
    }
    Some(())
}

/// A switch names no case twice, and leaves none out unless it has a default.
fn check_cases(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let (db, inst) = (checker.db, &checker.body[id]);
    let mut listed = FxHashSet::default();
    if let Some(case) = inst.targets().filter_map(|it| it.case).find(|&case| !listed.insert(case)) {
        let message =
            format!("`{}` has the case `{}` twice", checker.name(id), case.member_name(db));
        checker.report(checker.error(id, message));
    } else if inst.targets().all(|target| target.case.is_some()) {
        let case = unlisted_cases(checker, inst)?.first()?.as_str(db);
        let message = format!("`{}` has neither the case `{case}` nor a default", checker.name(id));
        checker.report(checker.error(id, message));
    }
    Some(())
}
