//! Writes to a `let` that definite initialization does not follow: a global, a box that is captured
//! or has no mark, and a stored field outside the initializers of its type.
//!
//! Swift's type checker refuses these, so its SIL has none. A host's front end need not.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{AccessPaths, Base, MemoryEffect, Operands, PathId, Step, Use, access_paths};
use crate::ir::{Body, Convention, Flag, Function, Name, Opcode, Origin, TypeEnv};
use crate::transform::Outcome;
use crate::{Code, Db, Diagnostic, lookup};

/// Reports each assignment to a `let` global, box or field, and each `inout` use of one.
#[salsa::tracked]
pub fn check_let_mutations<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "check_let_mutations");
    let body = function.body(db);
    if !has_work(db, function) {
        return Outcome::ok(function);
    }
    let operands = Operands::of(db, function);
    let mut constants = None;
    let mut errors = Vec::new();
    for at in body.insts().flat_map(|inst| Use::all(body, inst)) {
        let Some(write) = Write::of(body, operands, at) else { continue };
        let constants = constants.get_or_insert_with(|| Constants::new(db, function));
        let constant = constants.paths.path(at.value(body)).and_then(|it| constants.around(it));
        if let Some(constant) = constant.filter(|it| write != Write::Store || it.has_a_value) {
            errors.push(constant.error(db, write, body.origin(at.inst)));
        }
    }
    Outcome::checked(function, errors)
}

/// Whether a function may have the address of a `let`.
pub(crate) fn has_work(db: &dyn Db, function: Function<'_>) -> bool {
    use Opcode::{GlobalAddr, ProjectBox, RefElementAddr, StructElementAddr};
    let body = function.body(db);
    [GlobalAddr, ProjectBox, RefElementAddr, StructElementAddr].iter().any(|&it| body.has(it))
        && super::is_as_written(db, function)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Write {
    /// It puts a value where there is none, or over a trivial one.
    Store,
    Assignment,
    Inout,
}

impl Write {
    fn of(body: &Body, operands: Operands<'_>, at: Use) -> Option<Write> {
        if !body.ty(at.value(body)).is_address {
            return None;
        }
        match operands.effect(at) {
            MemoryEffect::Init => Some(Write::Store),
            MemoryEffect::Assign => Some(Write::Assignment),
            MemoryEffect::Modify if operands.convention(at) == Some(Convention::Inout) => {
                Some(Write::Inout)
            }
            _ => None,
        }
    }
}

/// A `let` that some memory is within.
#[derive(Clone, Copy)]
struct Constant {
    /// That of the global, or the member that names the field. A box has none.
    name: Option<Name>,
    /// Whether this function cannot be the one that initializes it.
    has_a_value: bool,
}

impl Constant {
    fn error(self, db: &dyn Db, write: Write, origin: Origin) -> Diagnostic {
        let name = self.name.map(|name| name.member_name(db));
        let what = name.map_or("the value in this box".to_owned(), |name| format!("`{name}`"));
        let verb = if write == Write::Inout { "passed `inout`" } else { "assigned" };
        let message = format!("{what} cannot be {verb}, since it is a `let`");
        name.into_iter()
            .fold(Diagnostic::new(Code::LetMutation, origin, message), Diagnostic::with_path)
    }
}

struct Constants<'db> {
    function: Function<'db>,
    body: &'db Body,
    types: TypeEnv<'db>,
    paths: &'db AccessPaths,
    /// What is under `mark_uninitialized`.
    marked: FxHashSet<PathId>,
    /// The type that the function is an initializer of.
    initialized: Option<Name>,
    /// The globals that it allocates.
    allocated: FxHashSet<Name>,
    known: FxHashMap<PathId, Option<Constant>>,
}

impl<'db> Constants<'db> {
    fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        let (body, paths) = (function.body(db), access_paths(db, function));
        let types = TypeEnv::of(db, function);
        let marks = || body.insts_with(Opcode::MarkUninitialized).map(|mark| &body[mark]);
        let marked = marks().filter_map(|mark| paths.path(mark.operand())).collect();
        let mut of_self = marks().filter(|mark| !mark.has(Flag::Var) && !mark.has(Flag::Out));
        let initialized = of_self.find_map(|mark| {
            let ty = body.ty(mark.operand()).ty;
            Some(types.decl(types.box_field(ty, 0).map_or(ty, |field| field.ty))?.name)
        });
        let allocated = body.insts_with(Opcode::AllocGlobal).filter_map(|it| body[it].symbol());
        let (allocated, known) = (allocated.collect(), FxHashMap::default());
        Constants { function, body, types, paths, marked, initialized, allocated, known }
    }

    /// The outermost `let` that a path is within. Each path is worked out once.
    fn around(&mut self, path: PathId) -> Option<Constant> {
        // What is behind a cast, or in an object that a `let` refers to, is not part of that `let`.
        let outer = |&inner: &PathId| match self.paths.step(inner)? {
            Step::Field(_) | Step::Element(_) | Step::Payload(_) | Step::Existential => {
                self.paths.parent(inner)
            }
            _ => None,
        };
        let (mut unknown, mut found) = (Vec::new(), None);
        for path in std::iter::successors(Some(path), outer) {
            if let Some(&known) = self.known.get(&path) {
                found = known;
                break;
            }
            unknown.push(path);
        }
        for path in unknown.into_iter().rev() {
            found = found.or_else(|| self.constant_at(path));
            self.known.insert(path, found);
        }
        found
    }

    fn constant_at(&self, path: PathId) -> Option<Constant> {
        let (body, paths) = (self.body, self.paths);
        let owner = || Some(body.ty(body[body.defining_inst(paths.value(path))?].operand()).ty);
        match (paths.step(path), paths.base_kind(path)?) {
            (None, Base::Global(name)) if !self.marked.contains(&path) => {
                let global = lookup::global(self.types.db(), name)?;
                let has_a_value = !self.allocated.contains(&name);
                global.is_let.then_some(Constant { name: Some(name), has_a_value })
            }
            (Some(Step::BoxField(index)), _) => {
                let object = paths.parent(path)?;
                let is_followed = self.marked.contains(&object) || self.marked.contains(&path);
                let is_let = self.types.box_field(owner()?, index as usize)?.is_let;
                let has_a_value = body.defining_inst(paths.value(object)).is_none();
                (is_let && !is_followed).then_some(Constant { name: None, has_a_value })
            }
            (Some(Step::Field(member) | Step::ClassField(member)), base) => {
                let owner = owner()?;
                let is_let = self.types.field(owner, member)?.1.is_let;
                let is_own = || self.types.decl(owner).map(|it| it.name) == self.initialized;
                (is_let && !is_own() && !self.is_under_construction(paths.base(path), base))
                    .then_some(Constant { name: Some(member), has_a_value: false })
            }
            _ => None,
        }
    }

    /// Whether memory is a result or a temporary, which a memberwise initializer fills without a mark.
    fn is_under_construction(&self, base: PathId, kind: Base) -> bool {
        let convention = || self.function.convention_of(self.types.db(), self.paths.value(base));
        match kind {
            Base::Stack => !self.marked.contains(&base),
            Base::Argument => convention() == Some(Convention::Out),
            _ => false,
        }
    }
}
