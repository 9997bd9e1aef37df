//! The functions of a program that is built: those of the module with their generic arguments, and
//! those that lowering writes.

use super::{Name, Specialization, Ty};
use crate::Db;

#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX, debug)]
pub(crate) struct InstanceId {
    #[returns(copy)]
    symbol: Name,
    template: Template,
}

/// A function with concrete types for its generic parameters, if it has any.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Instance(pub(crate) InstanceId);

/// What an [`Instance`] is made from.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Template {
    Source(Name, Box<[Ty]>),
    Closure(Specialization, Box<[Ty]>),
    Glue(Glue),
}

/// A function that follows from types alone.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Glue {
    /// Retains the parts of an aggregate.
    Retain(Ty),
    /// Releases them.
    Release(Ty),
    /// Destroys what a box holds, and frees the box unless it is on the stack.
    DestroyBox { payload: Ty, is_on_stack: bool },
    /// Makes another box with a copy of this payload.
    CopyBox(Ty),
    /// Destroys the fields that a class has beyond those of a superclass.
    DestroyFields { class: Ty, below: Ty },
    /// Calls a function with the last arguments from a box.
    Forward(Closure),
}

/// What a `partial_apply` binds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Closure {
    /// Without one, the function is in the box too.
    pub callee: Option<Instance>,
    /// The type of that function.
    pub ty: Ty,
    /// How many of its last parameters are bound.
    pub captured: usize,
    /// Whether it is `[on_stack]`, and so owns no capture.
    pub borrows: bool,
}

impl Instance {
    /// A function of the module, with a formal type for each of its generic parameters.
    pub fn new(db: &dyn Db, function: Name, args: &[Ty]) -> Self {
        Instance::of(db, Template::Source(function, args.into()))
    }

    pub(crate) fn of(db: &dyn Db, template: Template) -> Self {
        let named = |name: &str, args: &[Ty]| Name::new(db, &with_arguments(db, name, args));
        let symbol = match template {
            Template::Source(name, ref args) if args.is_empty() => name,
            Template::Source(name, ref args) => named(name.as_str(db), args),
            Template::Closure(key, ref args) => named(key.name(db).as_str(db), args),
            Template::Glue(glue) => match glue {
                Glue::Retain(ty) => named("ossein.retain", &[ty]),
                Glue::Release(ty) => named("ossein.release", &[ty]),
                Glue::DestroyBox { payload, is_on_stack: false } => {
                    named("ossein.free_box", &[payload])
                }
                Glue::DestroyBox { payload, is_on_stack: true } => {
                    named("ossein.empty_box", &[payload])
                }
                Glue::CopyBox(payload) => named("ossein.copy_box", &[payload]),
                Glue::DestroyFields { class, below } => {
                    named("ossein.destroy_fields", &[class, below])
                }
                Glue::Forward(Closure { callee, ty, captured, borrows }) => {
                    let owner = callee.map_or("ossein", |it| it.symbol(db).as_str(db));
                    let verb = if borrows { "lend" } else { "forward" };
                    let ty = callee.is_none().then_some(ty);
                    named(&format!("{owner}.{verb}{captured}"), ty.as_slice())
                }
            },
        };
        Instance(InstanceId::new(db, symbol, template))
    }

    /// The name of its code: that of the function, then any generic arguments in angle brackets.
    pub fn symbol(self, db: &dyn Db) -> Name {
        self.0.symbol(db)
    }

    /// The function of the module that its instructions' origins refer to. One that lowering has
    /// written has none.
    pub fn source(self, db: &dyn Db) -> Option<Name> {
        match *self.template(db) {
            Template::Source(name, _) => Some(name),
            Template::Closure(key, _) => Some(key.closure(db)),
            Template::Glue(_) => None,
        }
    }

    /// Its generic arguments.
    pub(crate) fn args(self, db: &dyn Db) -> &[Ty] {
        match self.template(db) {
            Template::Source(_, args) | Template::Closure(_, args) => args,
            Template::Glue(_) => &[],
        }
    }

    pub(crate) fn template(self, db: &dyn Db) -> &Template {
        self.0.template(db)
    }
}

/// `name<A, B>`, or the name alone.
pub(crate) fn with_arguments(db: &dyn Db, name: &str, args: &[Ty]) -> String {
    let args: Vec<String> = args.iter().map(|ty| ty.display(db)).collect();
    if args.is_empty() { name.to_owned() } else { format!("{name}<{}>", args.join(", ")) }
}
