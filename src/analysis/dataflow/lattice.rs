//! The states that the solver works on.

/// What is known at one place. [`join`](Self::join) must be commutative, associative and
/// idempotent, and can change a state only finitely often.
pub trait Lattice: Clone + PartialEq {
    /// Makes this the state that holds where it meets another, and says whether that changed it.
    fn join(&mut self, other: &Self) -> bool;
}

/// Whether something holds on some path.
impl Lattice for bool {
    fn join(&mut self, other: &bool) -> bool {
        *other && !std::mem::replace(self, true)
    }
}

/// The greatest value that any path brings.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Max<T>(pub T);

impl<T: Ord + Clone> Lattice for Max<T> {
    fn join(&mut self, other: &Self) -> bool {
        let changes = self.0 < other.0;
        if changes {
            self.0 = other.0.clone();
        }
        changes
    }
}

/// Two problems that are solved together.
impl<A: Lattice, B: Lattice> Lattice for (A, B) {
    fn join(&mut self, other: &Self) -> bool {
        self.0.join(&other.0) | self.1.join(&other.1)
    }
}

/// Whether something holds on the paths to a place. As the summary of several leaves, it is `Yes`
/// or `No` only if each of them is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Availability {
    /// On no path.
    No,
    /// On every path.
    Yes,
    /// On some paths and not on others.
    Partial,
}

impl Lattice for Availability {
    fn join(&mut self, other: &Self) -> bool {
        let changes = self != other && *self != Availability::Partial;
        if changes {
            *self = Availability::Partial;
        }
        changes
    }
}
