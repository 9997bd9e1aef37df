//! What the generator knows of variables, by which it writes only valid programs.

use super::syntax::{Field, Place, Type, Variable};

/// The parts of a variable, as bits. The first half belongs to the first field of a `Two`.
pub type Parts = u8;
pub const ALL: Parts = Parts::MAX;

/// For each variable in scope, the parts that may have no value.
pub type Gone = Vec<Parts>;

#[derive(Clone, Copy, PartialEq)]
pub enum Rights {
    Hidden,
    Read,
    /// It may be consumed, and not assigned.
    Let,
    Var,
    /// It may be consumed and assigned, and must be whole when its scope ends.
    Inout,
    /// Another name for a variable's field, which could not be refilled: it may only be assigned.
    Field,
}

#[derive(Clone)]
pub struct Binding {
    pub variable: Variable,
    /// A closure has none.
    pub ty: Option<Type>,
    pub rights: Rights,
    /// Whether it is in a box of its own, which a closure that escapes can share.
    pub is_boxed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Break,
    Continue,
    Return,
    Throw,
}

/// Where a jump leads.
pub struct Target {
    pub jump: Jump,
    /// The variables that are in scope there.
    pub depth: usize,
    /// What may be gone there, if that is settled. Otherwise the paths that arrive decide.
    pub allowed: Option<Gone>,
    pub arrived: Option<Gone>,
}

/// What is gone on either of two paths. `None` is no path.
pub fn merged(a: Option<Gone>, b: Option<Gone>) -> Option<Gone> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.iter().zip(b).map(|(a, b)| a | b).collect()),
        (a, b) => a.or(b),
    }
}

/// A variable or a field within it.
#[derive(Clone)]
pub struct Found {
    /// The variable's position in the scope.
    pub index: usize,
    pub place: Place,
    pub ty: Type,
    pub parts: Parts,
    /// Whether it is in a `Cell`, and so may have other names.
    pub is_shared: bool,
    pub rights: Rights,
}

impl Found {
    pub fn is_mutable(&self) -> bool {
        matches!(self.rights, Rights::Var | Rights::Inout | Rights::Field)
    }

    fn field(&self, field: Field, ty: &Type, parts: Parts) -> Found {
        let fields = [&self.place.fields[..], &[field]].concat();
        let (place, is_shared) =
            (Place { fields, ..self.place }, self.is_shared || field == Field::Value);
        Found { place, ty: ty.clone(), parts, is_shared, ..*self }
    }
}

/// All variables that can be named, and their fields.
pub fn places(scope: &[Binding]) -> Vec<Found> {
    let visible = scope.iter().enumerate().filter(|(_, it)| it.rights != Rights::Hidden);
    let roots = visible.filter_map(|(index, binding)| {
        let (place, ty) =
            (Place { root: binding.variable, fields: Vec::new() }, binding.ty.clone()?);
        Some(Found { index, place, ty, parts: ALL, is_shared: false, rights: binding.rights })
    });
    let (mut all, mut next): (Vec<Found>, _) = (roots.collect(), 0);
    while let Some(whole) = all.get(next).cloned() {
        next += 1;
        match &whole.ty {
            Type::Cell(inner) => all.push(whole.field(Field::Value, inner, whole.parts)),
            Type::Two(types) => {
                let first = whole.parts & whole.parts >> (whole.parts.count_ones() / 2);
                let parts =
                    if whole.is_shared { [whole.parts; 2] } else { [first, whole.parts ^ first] };
                all.push(whole.field(Field::First, &types[0], parts[0]));
                all.push(whole.field(Field::Second, &types[1], parts[1]));
            }
            _ => {}
        }
    }
    all
}
