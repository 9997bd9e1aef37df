//! Puts concrete types in the place of generic parameters, and instances in that of functions.
//!
//! Ownership is lowered first, once for all instances of a function, so a type that turns out to be
//! trivial needs no other instructions.

use rustc_hash::FxHashMap;

use super::{Lowering, Made, glue, reference, unsupported};
use crate::analysis::uses;
use crate::ir::dispatch::{self, Callee};
use crate::ir::{
    Body, Cursor, Editor, Function, Immediate, InstId, Instance, Opcode, Origin, Position, Stage,
    Substitution, Template, Ty, TyKind, TypeEnv, ValueId,
};
use crate::pipeline::Unit;
use crate::transform::no_return::cut_unreachable;
use crate::transform::ownership::counts::declared_type;
use crate::transform::{lower_ownership, remove_copies, specialized_closure};
use crate::{Code, Db, Diagnostic, limits, lookup};

/// The number of an opened type that is a generic argument. An instance serves all such types.
const ERASED: u32 = u32::MAX;

#[salsa::tracked]
pub(super) fn specialized<'db>(
    db: &'db dyn Db,
    lowering: Lowering,
    instance: Instance,
) -> Made<'db> {
    let _timer = crate::Timer::start(db, "specialize");
    let symbol = instance.symbol(db);
    let (unit, source, args) = match instance.template(db) {
        Template::Source(name, args) => (Unit::Source(*name), lookup::function(db, *name), args),
        Template::Closure(key, args) => (Unit::Made(*key), specialized_closure(db, *key), args),
        Template::Glue(wanted) => return glue::write(db, symbol, *wanted),
    };
    let refused =
        |why: &str| unsupported(Origin::FUNCTION, format!("`@{}` {why}", symbol.as_str(db)));
    let function =
        without_ownership(db, lowering, unit, source.ok_or_else(|| refused("is not declared"))?)?;
    let (header, body) = (function.header(db), function.body(db));
    let generics = header.generics(db);
    if generics.map_or(0, |it| it.params(db).count()) != args.len() {
        return Err(refused("needs a type for each of its generic parameters"));
    }
    // No C library has Swift's mangled names, or generic functions.
    if body.is_empty() && (generics.is_some() || symbol.as_str(db).starts_with("$s")) {
        return Err(refused("has no body in this module"));
    }
    let mut specializer = Specializer {
        editor: Editor::new(db, function),
        body,
        substitution: Substitution::new(db, generics, args),
        types: TypeEnv::new(db, None),
        done: FxHashMap::default(),
        has_outgrown: false,
    };
    if symbol != function.name(db) {
        specializer.editor.clone_as(symbol);
    }
    let own = specializer.editor.header_mut();
    (own.ty, own.stage) = (instantiated(db, header.ty, args), Stage::Concrete);
    // A function that address lowering had no work in still says so.
    own.opaque_values = false;
    own.effects.clear();
    specializer.substitute_all();
    if specializer.has_outgrown {
        return Err(too_large(Origin::FUNCTION));
    }
    for inst in body.insts() {
        specializer.name_instances(function, inst)?;
    }
    Ok(specializer.editor.finish())
}

fn too_large(origin: Origin) -> Diagnostic {
    let message = format!(
        "a generic argument nests more than {} deep or has more than {} parts",
        limits::NESTING,
        limits::TYPE_PARTS
    );
    Diagnostic::new(Code::Limit, origin, message)
}

/// What the pipeline makes of a function, with counts in the place of ownership.
fn without_ownership<'db>(
    db: &'db dyn Db,
    lowering: Lowering,
    unit: Unit,
    source: Function<'db>,
) -> Made<'db> {
    let checked = lowering.0.pipeline(db).accepted_output(db, unit, source)?;
    if source.body(db).is_empty() {
        return Ok(source);
    }
    let mut function = cut_unreachable(db, checked);
    if lowering.0.optimizes(db) {
        function = remove_copies(db, function).function;
    }
    let outcome = lower_ownership(db, function);
    outcome.diagnostics.first().map_or(Ok(outcome.function), |error| Err(error.clone()))
}

/// The type of a function with concrete types for its generic parameters.
fn instantiated(db: &dyn Db, ty: Ty, args: &[Ty]) -> Ty {
    match ty.as_function(db).filter(|it| it.generics.is_some()) {
        Some(function) => TypeEnv::new(db, None).reduce(function.instantiated(db, args).intern(db)),
        None => ty,
    }
}

/// The instance that a table has led to.
pub(super) fn instance_of(db: &dyn Db, callee: &Callee) -> Instance {
    Instance::of(db, Template::Source(callee.function, erased_all(db, &callee.args)))
}

/// `function_ref` of the instance that a table has led to.
pub(super) fn refer_to(
    cursor: &mut Cursor<'_, '_>,
    callee: &Callee,
) -> Result<ValueId, Diagnostic> {
    let db = cursor.editor().db();
    let missing = || {
        unsupported(cursor.origin(), format!("`@{}` is not declared", callee.function.as_str(db)))
    };
    let ty = instantiated(db, declared_type(db, callee).ok_or_else(missing)?, &callee.args);
    Ok(reference(cursor, instance_of(db, callee), ty))
}

/// The type in which each opened type stands for any of its existential.
pub(super) fn erased(db: &dyn Db, ty: Ty) -> Ty {
    match *ty.kind(db) {
        _ if !ty.summary(db).has_opened => ty,
        TyKind::Opened(_, existential) => Ty::new(db, TyKind::Opened(ERASED, existential)),
        _ => ty.map_parts(db, Position::Formal, |part, _| erased(db, part)),
    }
}

pub(super) fn erased_all(db: &dyn Db, types: &[Ty]) -> Box<[Ty]> {
    types.iter().map(|&ty| erased(db, ty)).collect()
}

struct Specializer<'db> {
    editor: Editor<'db>,
    body: &'db Body,
    substitution: Substitution,
    types: TypeEnv<'db>,
    done: FxHashMap<(Ty, Position), Ty>,
    /// Whether a type is past the limits with the arguments in it.
    has_outgrown: bool,
}

impl<'db> Specializer<'db> {
    fn substitute(&mut self, ty: Ty, position: Position) -> Ty {
        fn plain(db: &dyn Db, ty: Ty) -> Ty {
            match *ty.kind(db) {
                TyKind::Wrapped(crate::ir::Wrapper::DynamicSelf, class) => class,
                _ => ty,
            }
        }
        let db = self.types.db();
        *self.done.entry((ty, position)).or_insert_with(|| {
            let applied = match position {
                Position::Lowered => self.substitution.apply(db, ty),
                Position::Formal => plain(db, self.substitution.apply_formal(db, ty)),
            };
            self.has_outgrown |= applied.is_oversized(db);
            match position {
                Position::Lowered => self.types.reduce(applied),
                Position::Formal => self.types.reduce_formal(applied),
            }
        })
    }

    fn substitute_all(&mut self) {
        let body = self.body;
        for value in body.values() {
            let ty = body.ty(value);
            let concrete = self.substitute(ty.ty, Position::Lowered);
            self.editor.set_ty(value, ty.with(concrete));
        }
        for id in body.insts() {
            let (opcode, mut inst) = (body[id].opcode(), body[id].clone());
            // These write a formal type as if it were a SIL type: the first of theirs.
            let mut is_formal = matches!(
                opcode,
                Opcode::WitnessMethod | Opcode::InitExistentialAddr | Opcode::InitExistentialRef
            );
            inst.edit_immediates(|all| {
                all.retain(|it| !matches!(it, Immediate::Variable(_)));
                for immediate in all {
                    match immediate {
                        Immediate::Type(ty) if std::mem::take(&mut is_formal) => {
                            ty.ty = self.substitute(ty.ty, Position::Formal)
                        }
                        Immediate::Type(ty) => ty.ty = self.substitute(ty.ty, Position::Lowered),
                        Immediate::FormalType(ty) | Immediate::GenericArg(ty) => {
                            *ty = self.substitute(*ty, Position::Formal)
                        }
                        _ => {}
                    }
                }
            });
            *self.editor.inst_mut(id) = inst;
            // A parameter that inherits from a class may be that class.
            if opcode == Opcode::Upcast
                && body
                    .results(id)
                    .all(|it| self.editor.ty(it) == self.editor.ty(body[id].operand()))
            {
                self.editor.bypass(id);
            }
        }
    }

    /// Lets a `function_ref` name an instance. One that is generic gives way to one for each call,
    /// and so does a `witness_method` of a concrete type.
    fn name_instances(&mut self, function: Function<'db>, id: InstId) -> Result<(), Diagnostic> {
        let (db, body, inst) = (self.types.db(), self.body, self.editor[id].clone());
        let (Some(result), origin) = (body.result(id), body.origin(id)) else { return Ok(()) };
        let conformer = inst
            .types()
            .next()
            .map(|it| it.ty)
            .filter(|it| !matches!(it.kind(db), TyKind::Opened(..)));
        let instance = |args: &[Ty]| match (
            inst.symbol(),
            inst.specialization(),
            conformer.zip(inst.method()),
        ) {
            (_, Some(key), _) => Ok(Instance::of(db, Template::Closure(key, erased_all(db, args)))),
            (Some(name), ..) => Ok(Instance::of(db, Template::Source(name, erased_all(db, args)))),
            (.., Some((ty, method))) => match dispatch::witness_method(db, ty, method, args) {
                Ok(callee) => Ok(instance_of(db, &callee)),
                Err(error) => Err(unsupported(origin, error)),
            },
            _ => Err(unsupported(origin, "cannot tell which function this is")),
        };
        if !matches!(
            (inst.opcode(), conformer),
            (Opcode::FunctionRef, _) | (Opcode::WitnessMethod, Some(_))
        ) {
            return Ok(());
        }
        let ty = self.editor.ty(result).ty;
        if ty.as_function(db).is_some_and(|it| it.generics.is_none()) {
            let named = reference(&mut self.editor.before(id), instance(&[])?, ty);
            self.editor.replace_uses(result, named);
            self.editor.remove(id);
            return Ok(());
        }
        let users = uses(db, function).of(result);
        for call in users.iter().filter(|it| it.is_callee(body)).map(|it| it.inst) {
            let args: Vec<Ty> = self.editor[call].generic_args().collect();
            let applied = instantiated(db, ty, &args);
            let has_outgrown = applied.has_unknown(db) && !ty.has_unknown(db);
            if has_outgrown || args.iter().any(|it| it.is_oversized(db)) {
                return Err(too_large(body.origin(call)));
            }
            let callee = reference(&mut self.editor.before(call), instance(&args)?, applied);
            let call = self.editor.inst_mut(call);
            call.set_callee(callee);
            call.edit_immediates(|all| all.retain(|it| !matches!(it, Immediate::GenericArg(_))));
        }
        if users.iter().all(|it| it.is_callee(body)) {
            self.editor.remove(id);
        }
        Ok(())
    }
}
