//! Writes the functions that follow from types alone. They are lowered and optimized like any other.

use super::specialize;
use super::{Made, reference, unsupported};
use crate::ir::dispatch::{self, lineage};
use crate::ir::{
    BoxField, BoxType, Closure, Convention, Cursor, Editor, Flag, FunctionType, Glue, Header,
    Immediate, Inst, InstId, Instance, Name, Opcode, Origin, Ownership, Param, Stage, Template, Ty,
    TyKind, TypeEnv, ValueId,
};
use crate::transform::ownership::counts::{for_each_part, release, retain};
use crate::{Db, Diagnostic};

/// The convention of a function whose last parameter is the context of a closure.
pub(crate) const TAKES_CONTEXT: &str = "closure";

/// `{ var payload }`.
pub(super) fn box_of(db: &dyn Db, payload: Ty) -> Ty {
    let fields = [BoxField { is_let: false, ty: payload }].into();
    Ty::new(db, TyKind::Box(Box::new(BoxType { generics: None, fields })))
}

pub(super) fn project_box(cursor: &mut Cursor<'_, '_>, boxed: ValueId) -> ValueId {
    cursor.value(Inst::new(Opcode::ProjectBox, [boxed]).with(Immediate::Index(0)))
}

pub(super) fn instance(db: &dyn Db, glue: Glue) -> Instance {
    Instance::of(db, Template::Glue(glue))
}

pub(super) fn refer_to(cursor: &mut Cursor<'_, '_>, glue: Glue) -> ValueId {
    let db = cursor.editor().db();
    reference(cursor, instance(db, glue), signature(db, glue).intern(db))
}

/// What the box of a closure holds.
pub(super) struct Context<'db> {
    callee: &'db FunctionType,
    /// The parameters that the box has arguments for.
    pub captures: &'db [Param],
    /// A tuple of those, with a pointer for each that stays in place. The function may follow them.
    pub payload: Ty,
}

impl<'db> Context<'db> {
    pub fn new(db: &'db dyn Db, closure: Closure) -> Option<Self> {
        let (Closure { ty, captured, .. }, holds_callee) = (closure, closure.callee.is_none());
        ty.as_function(db).filter(|it| it.generics.is_none() && it.coroutine.is_none())?;
        let callee = TypeEnv::new(db, None).applied(ty, &[])?;
        let captures = &callee.params[callee.params.len().checked_sub(captured)?..];
        let held = |it: &Param| {
            if stays_in_place(closure, it) { Ty::builtin(db, "RawPointer") } else { it.ty }
        };
        let payload = Ty::tuple(db, captures.iter().map(held).chain(holds_callee.then_some(ty)));
        Some(Context { callee, captures, payload })
    }
}

/// Whether a closure keeps the address of a capture, and not its value.
pub(super) fn stays_in_place(closure: Closure, capture: &Param) -> bool {
    capture.convention.is_inout() || closure.borrows && capture.convention.is_indirect()
}

fn signature(db: &dyn Db, glue: Glue) -> FunctionType {
    let taking =
        |convention, ty| FunctionType::thin(db, vec![Param::new(convention, ty)], Vec::new());
    match glue {
        Glue::Retain(ty) | Glue::DestroyFields { class: ty, .. } => {
            taking(Convention::Guaranteed, ty)
        }
        Glue::Release(ty) => taking(Convention::Owned, ty),
        Glue::DestroyBox { payload, .. } => taking(Convention::Owned, box_of(db, payload)),
        Glue::CopyBox(payload) => FunctionType {
            results: vec![Param::new(Convention::Owned, box_of(db, payload))],
            ..taking(Convention::Guaranteed, box_of(db, payload))
        },
        Glue::Forward(closure @ Closure { captured, .. }) => {
            let Some(context) = Context::new(db, closure) else {
                return FunctionType::default();
            };
            let mut params =
                context.callee.params[..context.callee.params.len() - captured].to_vec();
            params.push(Param::new(Convention::Guaranteed, box_of(db, context.payload)));
            FunctionType {
                representation: Some(Name::new(db, TAKES_CONTEXT)),
                error: context.callee.error,
                ..FunctionType::thin(db, params, context.callee.results.clone())
            }
        }
    }
}

pub(super) fn write(db: &dyn Db, name: Name, glue: Glue) -> Made<'_> {
    let signature = signature(db, glue);
    let linkage = Some(Name::new(db, "private"));
    let header = Header {
        is_ossa: false,
        stage: Stage::Concrete,
        linkage,
        ..Header::new(signature.clone().intern(db))
    };
    let mut editor = Editor::empty(db, name, header);
    let entry = editor.add_block();
    let params = signature
        .arguments(false)
        .map(|it| editor.add_param(entry, it.sil_type(false), Ownership::None));
    let mut args: Vec<ValueId> = params.collect();
    let malformed = || unsupported(Origin::FUNCTION, format!("cannot write `{}`", name.as_str(db)));
    let subject = args.pop().ok_or_else(malformed)?;
    let nothing = editor.at_end(entry).aggregate(Ty::tuple(db, []), &[]);
    let exit = editor.at_end(entry).effect(Opcode::Return, nothing);
    let mut cursor = editor.before(exit);
    match glue {
        Glue::Retain(_) => {
            for_each_part(&mut editor, exit, subject, retain).ok_or_else(malformed)?
        }
        Glue::Release(_) => {
            for_each_part(&mut editor, exit, subject, release).ok_or_else(malformed)?
        }
        Glue::DestroyBox { is_on_stack, .. } => {
            let payload = project_box(&mut cursor, subject);
            cursor.effect(Opcode::DestroyAddr, payload);
            if !is_on_stack {
                cursor.effect(Opcode::DeallocBox, subject);
            }
        }
        Glue::CopyBox(_) => {
            let copy = cursor
                .value(Inst::new(Opcode::AllocBox, []).with(Immediate::Type(cursor.ty(subject))));
            let ends = [subject, copy].map(|it| project_box(&mut cursor, it));
            cursor.copy_addr(ends[0], ends[1], [Flag::Init]);
            editor.inst_mut(exit).set_operand(copy);
        }
        Glue::DestroyFields { class, below } => {
            for ancestor in lineage(db, class).take_while(|&it| it != below) {
                let object = if ancestor == class {
                    subject
                } else {
                    editor.before(exit).cast(Opcode::Upcast, subject, ancestor.object())
                };
                destroy_own_fields(&mut editor, exit, object)?;
            }
        }
        Glue::Forward(closure @ Closure { callee, ty, captured, .. }) => {
            let context = Context::new(db, closure).ok_or_else(malformed)?;
            let payload = project_box(&mut cursor, subject);
            let temporaries = unpack(&mut cursor, closure, &context, payload, &mut args);
            let function = match callee {
                Some(callee) => reference(&mut cursor, callee, ty),
                None => {
                    let field = cursor.project(payload, captured);
                    cursor.load(Flag::Take, field)
                }
            };
            editor.remove(exit);
            forward(
                &mut editor,
                &signature,
                Inst::new(Opcode::Apply, [function].into_iter().chain(args)),
                &temporaries,
            );
        }
    }
    Ok(editor.finish())
}

fn destroy_own_fields(
    editor: &mut Editor<'_>,
    before: InstId,
    object: ValueId,
) -> Result<(), Diagnostic> {
    match dispatch::ivar_destroyer(editor.db(), editor.ty(object).ty)
        .map_err(|it| unsupported(Origin::FUNCTION, it))?
    {
        Some(callee) => {
            let mut cursor = editor.before(before);
            let function = specialize::refer_to(&mut cursor, &callee)?;
            cursor.apply(function, &[], &[object]);
        }
        None => {
            _ = for_each_part(editor, before, object, |cursor, field| {
                _ = cursor.effect(Opcode::DestroyAddr, field)
            })
        }
    }
    Ok(())
}

/// Adds the captures to `args`, and returns the slots of those that had to be copied to the stack.
fn unpack(
    cursor: &mut Cursor<'_, '_>,
    closure: Closure,
    context: &Context<'_>,
    payload: ValueId,
    args: &mut Vec<ValueId>,
) -> Vec<ValueId> {
    let mut temporaries = Vec::new();
    for (index, param) in context.captures.iter().enumerate() {
        let mut field = cursor.project(payload, index);
        if stays_in_place(closure, param) {
            let pointer = cursor.load(Flag::Take, field);
            field = cursor.cast(Opcode::PointerToAddress, pointer, param.ty.address());
        }
        args.push(match param.convention {
            Convention::In => {
                let slot = cursor.alloc_stack(param.ty);
                cursor.copy_addr(field, slot, [Flag::Init]);
                temporaries.push(slot);
                slot
            }
            convention if convention.is_indirect() => field,
            convention => {
                let value = cursor.load(Flag::Take, field);
                if convention == Convention::Owned {
                    retain(cursor, value);
                }
                value
            }
        });
    }
    temporaries
}

/// Ends the entry block with a call whose outcome is the function's own.
fn forward(editor: &mut Editor<'_>, signature: &FunctionType, call: Inst, temporaries: &[ValueId]) {
    let Some(entry) = editor.blocks().next() else { return };
    let leave = |editor: &mut Editor<'_>, block, exit: Inst| {
        let mut cursor = editor.at_end(block);
        temporaries.iter().rev().for_each(|&slot| _ = cursor.effect(Opcode::DeallocStack, slot));
        cursor.push(exit);
    };
    let Some(error) = signature.error.map(|it| it.sil_type(false)) else {
        let result = editor.at_end(entry).value(call);
        return leave(editor, entry, Inst::new(Opcode::Return, [result]));
    };
    let (normal, failed) = (editor.add_block(), editor.add_block());
    let call = call.with_opcode(Opcode::TryApply).with(Immediate::Target(normal, 0));
    editor.at_end(entry).push(call.with(Immediate::Target(failed, 0)));
    let result =
        editor.add_param(normal, signature.return_type(editor.db(), false), Ownership::None);
    leave(editor, normal, Inst::new(Opcode::Return, [result]));
    let thrown = match error.is_address {
        true => Inst::new(Opcode::ThrowAddr, []),
        false => Inst::new(Opcode::Throw, [editor.add_param(failed, error, Ownership::None)]),
    };
    leave(editor, failed, thrown);
}
