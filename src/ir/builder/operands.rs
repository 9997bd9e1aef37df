//! What an expression stands for, before it is known whether it is read, borrowed or changed.

use super::Builder;
use crate::ir::dispatch::lineage;
use crate::ir::{Name, Origin, Ty, ValueId};
use crate::{Code, limits};

/// What an expression stands for: a variable, a part of one, or a temporary value.
///
/// Naming a variable or a field does nothing. The method that gets the operand reads, borrows,
/// changes or consumes it, as it needs; [`Builder::evaluate`] fixes its value at once.
///
/// An operand ends with the scope in which it was made. A temporary also ends when it is consumed,
/// and at the next [`Builder::end_statement`] of that scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Operand(u32);

impl Operand {
    /// What is handed out after a misuse.
    pub(super) const NONE: Operand = Operand(u32::MAX);
}

/// All that is known of an [`Operand`].
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub kind: Kind,
    pub ty: Ty,
    pub name: Option<Name>,
    /// Where it is written. A variable is written in many places, and has none.
    pub origin: Option<Origin>,
    pub state: State,
    /// How many functions enclose the one that it belongs to.
    pub function: usize,
    /// How many operands lie between it and its root.
    depth: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Live,
    Consumed,
    Ended,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// An owned object, or the contents of memory, which a cleanup of this scope destroys.
    Temporary {
        value: ValueId,
        scope: u32,
    },
    /// An object or an address that may only be read. Each trivial object is one.
    Borrowed(ValueId),
    Variable(Storage),
    Global {
        name: Name,
        is_let: bool,
    },
    Part(Part),
    /// Another operand, under an origin of its own.
    Mention(Operand),
}

/// The memory of a variable.
#[derive(Clone, Copy)]
pub(super) struct Storage {
    /// Its address. For `self` in the initializer of a root class, the object.
    pub address: ValueId,
    /// The box that an escaping closure can share.
    pub owner: Option<ValueId>,
    pub writes: Writes,
    /// Whether it is in a box, where a noncopyable value is marked anew at each access.
    pub is_boxed: bool,
}

/// Which changes of a variable the builder lets pass.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writes {
    Any,
    /// Those of a `let`, which definite initialization judges.
    First,
    /// Those of `self` in an initializer, whose `let` fields may be written too.
    Initializer,
    None,
}

/// A field of a struct or a class, or an element of a tuple.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub base: Operand,
    pub index: usize,
    pub is_let: bool,
    /// The class that declares it.
    pub class: Option<Ty>,
}

/// Operands and their parts.
impl Builder<'_> {
    /// The type of an operand. After a misuse it may be unknown.
    pub fn type_of(&self, operand: Operand) -> Ty {
        self.peek(operand).map_or(self.unknown().ty, |node| node.ty)
    }

    /// The same operand, such that errors about this use of it point at the current origin and not
    /// at that of the call or assignment which gets it.
    pub fn mention(&mut self, operand: Operand) -> Operand {
        self.operand(|this| {
            let (operand, node) = this.node(operand)?;
            this.add_node(Kind::Mention(operand), node.ty)
        })
    }

    /// A stored field of a struct or a class, inherited ones included. An element of a tuple is
    /// named by its label or its number.
    pub fn field(&mut self, base: Operand, name: &str) -> Operand {
        self.operand(|this| {
            let (db, member, whole) = (this.db(), this.name(name), this.node(base)?.1.ty);
            let stored = this.lineage(whole).into_iter().find_map(|owner| {
                let (index, part) = this.types().field(owner, member)?;
                let class = this.is_class(owner).then_some(owner);
                Some((Part { base, index, is_let: part.is_let, class }, part.ty))
            });
            let element = || {
                let elements = whole.as_tuple(db)?;
                let labelled = || elements.iter().position(|it| it.label == Some(member));
                let index = name.parse().ok().or_else(labelled)?;
                Some((Part { base, index, is_let: false, class: None }, elements.get(index)?.ty))
            };
            let Some((part, ty)) = stored.or_else(element) else {
                return this.misuse(format!("`{}` has no field `{name}`", whole.display(db)));
            };
            this.expect_to_hold(whole, ty)?;
            let field = this.add_node(Kind::Part(part), ty)?;
            this.node_mut(field).name = Some(member);
            Some(field)
        })
    }

    /// Runs a step that yields an operand, unless it or an earlier one fails.
    pub(super) fn operand(&mut self, step: impl FnOnce(&mut Self) -> Option<Operand>) -> Operand {
        self.attempt(step).unwrap_or(Operand::NONE)
    }

    /// Runs a step, unless an earlier one has failed.
    pub(super) fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let outcome = if self.misuse.is_none() { step(self) } else { None };
        debug_assert!(outcome.is_some() || self.misuse.is_some(), "a step fails silently");
        outcome
    }

    /// Runs a step with the origin of an operand, if that has one.
    pub(super) fn at_operand<T>(&mut self, of: Operand, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.origin;
        self.origin = self.peek(of).and_then(|node| node.origin).unwrap_or(outer);
        let outcome = step(self);
        self.origin = outer;
        outcome
    }

    pub(super) fn peek(&self, operand: Operand) -> Option<&Node> {
        self.nodes.get(operand.0 as usize)
    }

    /// The node of an operand that this builder has made.
    pub(super) fn node_mut(&mut self, operand: Operand) -> &mut Node {
        &mut self.nodes[operand.0 as usize]
    }

    /// What an operand mentions, if that can still be used.
    pub(super) fn node(&mut self, operand: Operand) -> Option<(Operand, Node)> {
        let Some(&node) = self.peek(operand) else {
            return self.misuse("an operand of another function is used");
        };
        match (node.state, node.kind) {
            (State::Live, Kind::Mention(mentioned)) => self.node(mentioned),
            (State::Live, _) => Some((operand, node)),
            (State::Consumed, _) => self.misuse("a temporary is used after it was consumed"),
            (State::Ended, _) => self.misuse("an operand is used after its scope or statement"),
        }
    }

    pub(super) fn add_node(&mut self, kind: Kind, ty: Ty) -> Option<Operand> {
        let depth = match kind {
            Kind::Part(part) => self.node(part.base)?.1.depth + 1,
            _ => 0,
        };
        if depth > limits::NESTING || ty.is_oversized(self.db()) {
            let message =
                format!("a type or a chain of fields nests over {} deep", limits::NESTING);
            return self.refuse(Code::Limit, message);
        }
        let (operand, function) = (Operand(self.nodes.len() as u32), self.enclosing.len());
        let origin = Some(self.origin);
        self.nodes.push(Node { kind, ty, name: None, origin, state: State::Live, function, depth });
        self.in_scope.push(operand);
        Some(operand)
    }

    /// Adds a variable, or what else has a name and is used in many places.
    pub(super) fn add_named(&mut self, name: Name, kind: Kind, ty: Ty) -> Option<Operand> {
        let operand = self.add_node(kind, ty)?;
        let node = self.node_mut(operand);
        (node.name, node.origin) = (Some(name), None);
        Some(operand)
    }

    /// What a message calls an operand: `pipe.source`.
    pub(super) fn path(&self, operand: Operand) -> String {
        let Some(node) = self.peek(operand) else { return String::new() };
        let name = node.name.map_or("_", |name| name.as_str(self.db()));
        match node.kind {
            Kind::Mention(mentioned) => self.path(mentioned),
            Kind::Part(part) => format!("{}.{name}", self.path(part.base)),
            _ => name.to_owned(),
        }
    }

    pub(super) fn expect(&mut self, operand: Operand, expected: Ty) -> Option<()> {
        self.at_operand(operand, |this| {
            let (db, found) = (this.db(), this.node(operand)?.1.ty);
            if !this.types().differ(found.object(), expected.object()) {
                return Some(());
            }
            if this.is_noescape(found) && this.escaping(found) == expected {
                return this.refuse_escape();
            }
            let (expected, found) = (expected.display(db), found.display(db));
            this.misuse(format!("expected `{expected}`, found `{found}`"))
        })
    }

    /// Checks how many operands or types something is given. `what` is in the plural.
    pub(super) fn expect_count(&mut self, what: &str, found: usize, needed: usize) -> Option<()> {
        if found != needed {
            return self.misuse(format!("the number of {what} must be {needed}, not {found}"));
        }
        Some(())
    }

    pub(super) fn is_class(&self, ty: Ty) -> bool {
        self.types().decl(ty).is_some_and(|decl| decl.is_class())
    }

    /// A type, followed by its superclasses if it is a class.
    pub(super) fn lineage(&self, ty: Ty) -> Vec<Ty> {
        std::iter::once(ty).chain(lineage(self.db(), ty).skip(1)).collect()
    }
}
