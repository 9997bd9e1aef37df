//! What conforming to a protocol implies, through all the protocols that it inherits.
//!
//! A walk of its own for each protocol would cost the square of a long line of them, and a query
//! that asked its parents would overflow the stack. So the walk goes in jumps that double in
//! length, and protocols share those.

use rustc_hash::FxHashSet;

use super::{Copyability, DeclKind, Relation, Requirement, Ty, TyKind};
use crate::ir::Name;
use crate::{Db, lookup};

/// Everything that a type is known to conform to, with inherited protocols.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct Constraints {
    /// The protocols that have associated types or requirements.
    pub protocols: Vec<Name>,
    pub is_class: bool,
    pub is_trivial: bool,
    pub has_fixed_size: bool,
    /// It is marked `~Copyable`.
    pub suppresses_copyable: bool,
    /// It is marked `~Escapable`.
    pub suppresses_escapable: bool,
    /// One of its protocols needs `Copyable`.
    pub needs_copyable: bool,
    /// A protocol is not declared, so there may be more to know.
    pub is_incomplete: bool,
}

/// The generations of protocols that are walked one by one. Real protocols have fewer.
const STRIDE: usize = 16;

/// A text holds too few declarations for a longer jump, so only a circle of protocols needs one.
const LONGEST_JUMP: u32 = 24;

impl Constraints {
    /// All that follows from some constraints.
    pub fn implied_by(db: &dyn Db, constraints: Vec<Ty>) -> Constraints {
        let mut ancestry = Ancestry::walk(db, constraints);
        for level in 0..=LONGEST_JUMP {
            ancestry.extend(db, level);
        }
        ancestry.found
    }

    pub fn is_noncopyable(&self) -> bool {
        self.suppresses_copyable && !self.needs_copyable && !self.is_class
    }

    /// Takes in one constraint, and adds those that it stands for or inherits to `next`.
    fn add(&mut self, db: &dyn Db, constraint: Ty, next: &mut Vec<Ty>) {
        match constraint.kind(db) {
            TyKind::AnyObject => self.is_class = true,
            TyKind::Inverse(name) => {
                self.suppresses_copyable |= name.as_str(db) == "Copyable";
                self.suppresses_escapable |= name.as_str(db) == "Escapable";
            }
            TyKind::Existential(members) => next.extend(members),
            TyKind::ExistentialMetatype(_, instance) => next.push(*instance),
            TyKind::Nominal { name, .. } => match (name.as_str(db), lookup::type_decl(db, *name)) {
                ("Copyable", _) => self.needs_copyable = true,
                ("Escapable", _) => {}
                (layout, None) if layout.starts_with("_Trivial") => {
                    self.is_trivial = true;
                    self.has_fixed_size |= layout.starts_with("_Trivial(");
                }
                (
                    "_Class" | "_NativeClass" | "_RefCountedObject" | "_NativeRefCountedObject",
                    None,
                ) => self.is_class = true,
                (_, Some(decl)) if decl.kind == DeclKind::Protocol => {
                    if !decl.requirements.is_empty() || !decl.associated_types.is_empty() {
                        self.protocols.push(decl.name);
                    }
                    self.needs_copyable |= decl.copyability == Copyability::Always;
                    let is_on_self = |it: &&Requirement| {
                        it.relation == Relation::Conforms
                            && matches!(it.subject.kind(db), TyKind::Param(_))
                    };
                    let on_self = decl.requirements.iter().filter(is_on_self);
                    let inherited = on_self.map(|it| &it.constraint).chain(&decl.inherits);
                    next.extend(inherited.filter(|it| !matches!(it.kind(db), TyKind::Inverse(_))));
                }
                (_, Some(decl)) => self.is_class |= decl.is_class(),
                (_, None) => self.is_incomplete = true,
            },
            _ => self.is_incomplete = true,
        }
    }

    fn merge(&mut self, other: &Constraints) {
        self.protocols.extend(&other.protocols);
        self.is_class |= other.is_class;
        self.is_trivial |= other.is_trivial;
        self.has_fixed_size |= other.has_fixed_size;
        self.suppresses_copyable |= other.suppresses_copyable;
        self.suppresses_escapable |= other.suppresses_escapable;
        self.needs_copyable |= other.needs_copyable;
        self.is_incomplete |= other.is_incomplete;
    }
}

/// What some generations of ancestors imply.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
struct Ancestry {
    found: Constraints,
    /// The generation that comes next.
    frontier: Vec<Ty>,
}

impl Ancestry {
    fn walk(db: &dyn Db, mut frontier: Vec<Ty>) -> Ancestry {
        let (mut found, mut seen) = (Constraints::default(), FxHashSet::default());
        for _ in 0..STRIDE {
            for constraint in std::mem::take(&mut frontier) {
                if seen.insert(constraint) {
                    found.add(db, constraint, &mut frontier);
                }
            }
        }
        frontier.retain(|&it| seen.insert(it));
        Ancestry { found, frontier }
    }

    /// Goes on by `STRIDE << level` generations.
    fn extend(&mut self, db: &dyn Db, level: u32) {
        if self.frontier.is_empty() {
            return;
        }
        for constraint in std::mem::take(&mut self.frontier) {
            let further = ancestry(db, constraint, level);
            self.found.merge(&further.found);
            self.frontier.extend(&further.frontier);
        }
        let (mut protocols, mut frontier) = (FxHashSet::default(), FxHashSet::default());
        self.found.protocols.retain(|&it| protocols.insert(it));
        self.frontier.retain(|&it| frontier.insert(it));
    }
}

/// The first `STRIDE << level` generations from a constraint.
#[salsa::tracked]
fn ancestry(db: &dyn Db, constraint: Ty, level: u32) -> Ancestry {
    let Some(lower) = level.checked_sub(1) else { return Ancestry::walk(db, vec![constraint]) };
    let mut doubled = ancestry(db, constraint, lower).clone();
    doubled.extend(db, lower);
    doubled
}
