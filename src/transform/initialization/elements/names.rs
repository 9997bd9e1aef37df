//! What the source calls a marked object, and whether it is a `let`.

use super::self_declaration;
use crate::ir::mangling;
use crate::ir::{
    Body, Field, Function, InitAccessor, InstId, Name, Opcode, TyKind, TypeEnv, ValueId,
};
use crate::{Code, Db, Diagnostic, lookup};

pub(super) struct Binding {
    pub name: String,
    pub is_let: bool,
}

impl Binding {
    /// That of a local or global variable.
    pub fn of_variable(db: &dyn Db, body: &Body, storage: ValueId) -> Binding {
        let mark = body.defined_by(storage, Opcode::MarkUnresolvedNonCopyableValue);
        let source =
            body.defining_inst(mark.map_or(storage, |it| it.operand())).map(|it| &body[it]);
        if let Some(global) = source.and_then(|inst| inst.symbol()) {
            return Binding {
                name: mangling::global_name(global.as_str(db)),
                is_let: lookup::global(db, global).is_some_and(|it| it.is_let),
            };
        }
        let variable = source.and_then(|inst| inst.variable());
        Binding {
            name: variable.and_then(|it| it.name).map_or("_", |name| name.as_str(db)).to_owned(),
            is_let: variable.is_some_and(|it| it.is_let == Some(true)),
        }
    }

    /// That of the property which a result of an `init` accessor stands for.
    pub fn of_result(
        types: &TypeEnv<'_>,
        function: Function<'_>,
        mark: InstId,
    ) -> Result<Binding, Diagnostic> {
        let (db, body) = (types.db(), function.body(types.db()));
        match result_properties(types, function, body[mark].operand()).unwrap_or_default()[..] {
            [only] => {
                Ok(Binding { name: format!("self.{}", only.name.as_str(db)), is_let: only.is_let })
            }
            ref all if all.iter().all(|it| it.is_let == all[0].is_let) => {
                Ok(Binding { name: "result".to_owned(), is_let: all.iter().any(|it| it.is_let) })
            }
            _ => {
                let message = "cannot tell which property this `init` accessor initializes, and so whether that is a `let`";
                Err(Diagnostic::new(Code::Unsupported, body.origin(mark), message))
            }
        }
    }
}

/// The properties that a result may stand for. Nothing in the function names one, but its last
/// parameter is the type, and its mangled name holds that of the computed property.
fn result_properties(
    types: &TypeEnv<'_>,
    function: Function<'_>,
    result: ValueId,
) -> Option<Vec<Field>> {
    let (db, body) = (types.db(), function.body(types.db()));
    let TyKind::Metatype(_, owner) = body.ty(*body.arguments().last()?).ty.kind(db) else {
        return None;
    };
    let (decl, position) = (
        self_declaration(types, function, *owner)?,
        body.arguments().iter().position(|&it| it == result)?,
    );
    let names: Vec<_> = mangling::identifiers(function.name(db).as_str(db)).collect();
    let is_named =
        |it: &&InitAccessor| names.iter().skip(1).any(|name| name == it.property.as_str(db));
    let is_any_named = decl.init_accessors.iter().any(|it| is_named(&it));
    let accessors = decl.init_accessors.iter().filter(|it| !is_any_named || is_named(it));
    let field = |name: &Name| decl.fields.iter().copied().find(|field| field.name == *name);
    Some(accessors.filter_map(|accessor| field(accessor.initializes.get(position)?)).collect())
}
