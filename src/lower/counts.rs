//! Expands the retains and releases of aggregates into those of single references.

use super::specialize::refer_to;
use super::{glue, unsupported};
use crate::Diagnostic;
use crate::ir::{Body, Cursor, Editor, Glue, Opcode, Trait, ValueId, dispatch};
use crate::transform::ownership::counts::{has_deinit, is_uncounted, pass_self};
use crate::verify::low::is_one_reference;

/// The most counted fields of an aggregate that is expanded in place, and not by a function.
const FIELDS_IN_PLACE: usize = 4;
/// How many aggregates deep that goes.
const LEVELS_IN_PLACE: u32 = 2;

pub(super) fn lower(editor: &mut Editor<'_>, body: &Body) -> Result<(), Diagnostic> {
    for id in body.insts() {
        let inst = &body[id];
        if matches!(inst.opcode(), Opcode::RetainValue | Opcode::ReleaseValue) {
            count(
                &mut editor.before(id),
                inst.operand(),
                inst.opcode().has(Trait::Copies),
                LEVELS_IN_PLACE,
            )?;
            editor.remove(id);
        }
    }
    Ok(())
}

fn count(
    cursor: &mut Cursor<'_, '_>,
    value: ValueId,
    retains: bool,
    levels: u32,
) -> Result<(), Diagnostic> {
    let (ty, origin) = (cursor.ty(value).ty, cursor.origin());
    let types = cursor.editor().types();
    if is_one_reference(types, ty) {
        cursor.effect(if retains { Opcode::StrongRetain } else { Opcode::StrongRelease }, value);
        return Ok(());
    }
    if !retains
        && has_deinit(types, ty)
        && let Some(deinit) =
            dispatch::deinit(types.db(), ty).map_err(|it| unsupported(origin, it))?
    {
        let function = refer_to(cursor, &deinit)?;
        pass_self(cursor, function, &[], value);
        return Ok(());
    }
    let counted = types.parts(ty).map(|parts| {
        (0..parts.len()).filter(|&at| !is_uncounted(types, parts[at].ty)).collect::<Vec<_>>()
    });
    let Some(fields) = counted.filter(|it| levels > 0 && it.len() <= FIELDS_IN_PLACE) else {
        let function =
            glue::refer_to(cursor, if retains { Glue::Retain(ty) } else { Glue::Release(ty) });
        cursor.apply(function, &[], &[value]);
        return Ok(());
    };
    fields.into_iter().try_for_each(|index| {
        let field = cursor.project(value, index);
        count(cursor, field, retains, levels - 1)
    })
}
