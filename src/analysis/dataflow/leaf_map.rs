//! A state for each leaf of a variable, in a persistent segment tree.
//!
//! A copy takes constant time, and setting or summing up a range of leaves logarithmic time. A join
//! or a comparison visits only what has changed since the two maps parted. So a variable with many
//! fields can be used whole many times, and have a state in many blocks, without paying the product.
//!
//! Invariant: a span whose leaves are all equal is one node. Equal maps thus have equal shapes.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::{Rc, Weak};

use super::Lattice;
use super::spans::{common, halve};

/// A state for each of a number of leaves. Ranges are cut down to the leaves that there are.
#[derive(Clone, PartialEq, Debug)]
pub struct LeafMap<T> {
    len: u32,
    root: Node<T>,
}

#[derive(Clone, Debug)]
enum Node<T> {
    Uniform(T),
    Fork(Rc<Fork<T>>),
}

#[derive(Clone, Debug)]
struct Fork<T> {
    halves: [Node<T>; 2],
    /// The join of all its leaves.
    summary: T,
    /// The operands of the latest join that gave this node. Down a ladder of cleanups each join
    /// repeats most of the one before, though its own two operands may have nothing in common.
    absorbed: RefCell<[Option<Operand<T>>; 2]>,
}

/// A node that is remembered without being kept alive.
#[derive(Clone, Debug)]
enum Operand<T> {
    Uniform(T),
    Fork(Weak<Fork<T>>),
}

impl<T: Lattice> LeafMap<T> {
    /// A map whose leaves all have one state.
    pub fn new(len: u32, state: T) -> Self {
        LeafMap { len, root: Node::Uniform(state) }
    }

    /// The state of a leaf, which must be one of the map's.
    pub fn get(&self, leaf: u32) -> &T {
        let (mut node, mut span) = (&self.root, 0..self.len);
        while let Node::Fork(fork) = node {
            let [low, high] = halve(&span);
            (node, span) =
                if leaf < low.end { (&fork.halves[0], low) } else { (&fork.halves[1], high) };
        }
        node.summary()
    }

    /// Gives some leaves a state.
    pub fn set(&mut self, leaves: Range<u32>, state: T) {
        // A map that stays as it is must stay shared with its copies.
        if !self.is_all(leaves.clone(), &state) {
            self.root.set(0..self.len, &leaves, &state);
        }
    }

    /// Whether each of some leaves has a state.
    pub fn is_all(&self, leaves: Range<u32>, state: &T) -> bool {
        self.root.is_all(0..self.len, &leaves, state)
    }

    /// The first of some leaves whose state passes a test, which is as for
    /// [`runs_where`](Self::runs_where).
    pub fn find(&self, leaves: Range<u32>, test: impl Fn(&T) -> bool) -> Option<(u32, &T)> {
        self.root.find(0..self.len, &leaves, &test)
    }

    /// Gives some leaves the states that they have in another map of the same length.
    pub fn copy_from(&mut self, other: &Self, leaves: Range<u32>) {
        match &other.root {
            Node::Uniform(state) => self.set(leaves, state.clone()),
            source => self.root = self.root.spliced(source, 0..self.len, &leaves),
        }
    }

    /// The join of the states of some leaves, unless there are none.
    pub fn summary(&self, leaves: Range<u32>) -> Option<T> {
        self.root.summary_of(0..self.len, &leaves)
    }

    /// The longest runs of equal states among some leaves, in order.
    pub fn runs(&self, leaves: Range<u32>) -> Vec<(Range<u32>, T)> {
        self.runs_where(leaves, |_| true)
    }

    /// The runs whose state passes a test, at no cost for the others. A state that passes must
    /// still pass when it is joined with any other.
    pub fn runs_where(
        &self,
        leaves: Range<u32>,
        test: impl Fn(&T) -> bool,
    ) -> Vec<(Range<u32>, T)> {
        let mut runs: Vec<(Range<u32>, T)> = Vec::new();
        self.root.visit_runs(
            0..self.len,
            &leaves,
            &test,
            &mut |span, state| match runs.last_mut() {
                Some((last, same)) if last.end == span.start && same == state => {
                    last.end = span.end
                }
                _ => runs.push((span, state.clone())),
            },
        );
        runs
    }

    /// The longest runs in which two maps of one length differ, with the state in each, in order.
    pub fn differences(&self, other: &Self) -> Vec<(Range<u32>, T, T)> {
        let mut runs = Vec::new();
        self.root.differences(&other.root, 0..self.len, &mut runs);
        runs
    }
}

/// Joins leaf by leaf. The two maps must have one length.
impl<T: Lattice> Lattice for LeafMap<T> {
    fn join(&mut self, other: &Self) -> bool {
        let joined = self.root.joined(&other.root);
        let has_changed = joined != self.root;
        self.root = joined;
        has_changed
    }
}

impl<T: PartialEq> PartialEq for Node<T> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Node::Uniform(a), Node::Uniform(b)) => a == b,
            (Node::Fork(a), Node::Fork(b)) => Rc::ptr_eq(a, b) || a.halves == b.halves,
            _ => false,
        }
    }
}

impl<T: Lattice> Node<T> {
    fn from_halves(halves: [Node<T>; 2]) -> Self {
        match halves {
            [Node::Uniform(low), Node::Uniform(high)] if low == high => Node::Uniform(low),
            _ => Node::Fork(Rc::new(Fork::new(halves))),
        }
    }

    fn summary(&self) -> &T {
        match self {
            Node::Uniform(state) => state,
            Node::Fork(fork) => &fork.summary,
        }
    }

    fn halves(&self) -> [&Node<T>; 2] {
        match self {
            Node::Uniform(_) => [self, self],
            Node::Fork(fork) => fork.halves.each_ref(),
        }
    }

    /// Whether two nodes can be told to be equal without looking into them.
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Node::Fork(a), Node::Fork(b)) => Rc::ptr_eq(a, b),
            _ => self == other,
        }
    }

    fn is_all(&self, span: Range<u32>, leaves: &Range<u32>, state: &T) -> bool {
        let inside = common(&span, leaves);
        match self {
            _ if inside.is_empty() => true,
            Node::Uniform(own) => own == state,
            Node::Fork(_) if inside == span => false,
            Node::Fork(fork) => fork
                .halves
                .iter()
                .zip(halve(&span))
                .all(|(half, it)| half.is_all(it, leaves, state)),
        }
    }

    fn set(&mut self, span: Range<u32>, leaves: &Range<u32>, state: &T) {
        let inside = common(&span, leaves);
        let set_halves = |halves: &mut [Node<T>; 2]| {
            halves.iter_mut().zip(halve(&span)).for_each(|(half, it)| half.set(it, leaves, state));
        };
        match self {
            _ if inside.is_empty() => {}
            _ if inside == span => *self = Node::Uniform(state.clone()),
            Node::Uniform(_) => {
                let mut halves = [self.clone(), self.clone()];
                set_halves(&mut halves);
                *self = Node::from_halves(halves);
            }
            Node::Fork(fork) => {
                // This also moves a node that is remembered as an operand, so that it is forgotten.
                let fork = Rc::make_mut(fork);
                set_halves(&mut fork.halves);
                fork.summary = Fork::summary_of(&fork.halves);
                fork.absorbed = RefCell::default();
                if matches!(&fork.halves, [Node::Uniform(low), Node::Uniform(high)] if low == high)
                {
                    *self = Node::Uniform(fork.summary.clone());
                }
            }
        }
    }

    /// This node with some leaves of another.
    fn spliced(&self, other: &Self, span: Range<u32>, leaves: &Range<u32>) -> Self {
        let inside = common(&span, leaves);
        if inside.is_empty() || self.is_same(other) {
            return self.clone();
        }
        if inside == span {
            return other.clone();
        }
        let spans = halve(&span);
        let half =
            |at: usize| self.halves()[at].spliced(other.halves()[at], spans[at].clone(), leaves);
        Node::from_halves([half(0), half(1)])
    }

    fn summary_of(&self, span: Range<u32>, leaves: &Range<u32>) -> Option<T> {
        let inside = common(&span, leaves);
        match self {
            _ if inside.is_empty() => None,
            Node::Fork(fork) if inside != span => {
                let halves = fork.halves.iter().zip(halve(&span));
                halves.filter_map(|(half, it)| half.summary_of(it, leaves)).reduce(|mut a, b| {
                    a.join(&b);
                    a
                })
            }
            _ => Some(self.summary().clone()),
        }
    }

    fn find(
        &self,
        span: Range<u32>,
        leaves: &Range<u32>,
        test: &impl Fn(&T) -> bool,
    ) -> Option<(u32, &T)> {
        let inside = common(&span, leaves);
        match self {
            _ if inside.is_empty() || !test(self.summary()) => None,
            Node::Uniform(state) => Some((inside.start, state)),
            Node::Fork(fork) => fork
                .halves
                .iter()
                .zip(halve(&span))
                .find_map(|(half, it)| half.find(it, leaves, test)),
        }
    }

    fn visit_runs(
        &self,
        span: Range<u32>,
        leaves: &Range<u32>,
        test: &impl Fn(&T) -> bool,
        visit: &mut impl FnMut(Range<u32>, &T),
    ) {
        let inside = common(&span, leaves);
        match self {
            _ if inside.is_empty() || !test(self.summary()) => {}
            Node::Uniform(state) => visit(inside, state),
            Node::Fork(fork) => {
                for (half, span) in fork.halves.iter().zip(halve(&span)) {
                    half.visit_runs(span, leaves, test, visit);
                }
            }
        }
    }

    fn differences(&self, other: &Self, span: Range<u32>, runs: &mut Vec<(Range<u32>, T, T)>) {
        match (self, other) {
            _ if span.is_empty() || self.is_same(other) => {}
            (Node::Uniform(a), Node::Uniform(b)) => match runs.last_mut() {
                Some(last) if last.0.end == span.start && (&last.1, &last.2) == (a, b) => {
                    last.0.end = span.end;
                }
                _ => runs.push((span, a.clone(), b.clone())),
            },
            _ => {
                for (half, span) in halve(&span).into_iter().enumerate() {
                    self.halves()[half].differences(other.halves()[half], span, runs);
                }
            }
        }
    }

    /// The join of two nodes, which is one of them wherever it can be, so that maps stay shared.
    fn joined(&self, other: &Self) -> Self {
        if let (Node::Uniform(a), Node::Uniform(b)) = (self, other) {
            let mut state = a.clone();
            state.join(b);
            return Node::Uniform(state);
        }
        if self.is_same(other) || self.has_absorbed(other) {
            return self.clone();
        }
        if other.has_absorbed(self) {
            return other.clone();
        }
        let halves = [0, 1].map(|half| self.halves()[half].joined(other.halves()[half]));
        let has_them = |node: &&Self| node.halves().iter().zip(&halves).all(|(a, b)| a.is_same(b));
        let known = [self, other].into_iter().find(has_them).cloned();
        let joined = known.unwrap_or_else(|| Node::from_halves(halves));
        if let Node::Fork(fork) = &joined {
            fork.absorbed.replace([self, other].map(|node| Some(node.as_operand())));
        }
        joined
    }

    fn as_operand(&self) -> Operand<T> {
        match self {
            Node::Uniform(state) => Operand::Uniform(state.clone()),
            Node::Fork(fork) => Operand::Fork(Rc::downgrade(fork)),
        }
    }

    fn has_absorbed(&self, other: &Self) -> bool {
        let Node::Fork(fork) = self else { return false };
        fork.absorbed.borrow().iter().flatten().any(|operand| match (operand, other) {
            (Operand::Uniform(a), Node::Uniform(b)) => a == b,
            (Operand::Fork(a), Node::Fork(b)) => std::ptr::eq(a.as_ptr(), Rc::as_ptr(b)),
            _ => false,
        })
    }
}

impl<T: Lattice> Fork<T> {
    fn new(halves: [Node<T>; 2]) -> Self {
        Fork { summary: Fork::summary_of(&halves), halves, absorbed: RefCell::default() }
    }

    fn summary_of([low, high]: &[Node<T>; 2]) -> T {
        let mut summary = low.summary().clone();
        summary.join(high.summary());
        summary
    }
}

#[cfg(test)]
mod tests {
    use super::super::Availability::{self, No, Partial, Yes};
    use super::*;

    fn spread<T: Copy>(runs: impl IntoIterator<Item = (Range<u32>, T)>) -> Vec<(u32, T)> {
        runs.into_iter().flat_map(|(run, state)| run.map(move |leaf| (leaf, state))).collect()
    }

    #[test]
    fn copies_of_a_map_behave_like_plain_vectors() {
        const LEN: u32 = 37;
        let mut random = fastrand::Rng::with_seed(1);
        let mut maps = vec![(LeafMap::new(LEN, No), vec![No; LEN as usize])];
        for _ in 0..3000 {
            let recent = &maps[maps.len().saturating_sub(8)..];
            let (mut map, mut model) = random.choice(recent).unwrap().clone();
            let (other, other_model) = random.choice(recent).unwrap();
            let start = random.u32(..LEN);
            let leaves = start..LEN.min(start + random.u32(..20));
            let states: Vec<(u32, Availability)> =
                leaves.clone().map(|it| (it, model[it as usize])).collect();

            assert_eq!(*map.get(start), model[start as usize]);
            assert_eq!(map == *other, model == *other_model);
            assert_eq!(spread(map.runs(leaves.clone())), states);
            let partial: Vec<_> = states.iter().copied().filter(|it| it.1 == Partial).collect();
            assert_eq!(spread(map.runs_where(leaves.clone(), |&it| it == Partial)), partial);
            let first = map.find(leaves.clone(), |&it| it == Partial);
            assert_eq!(first.map(|(leaf, &state)| (leaf, state)), partial.first().copied());
            assert_eq!(map.is_all(leaves.clone(), &Yes), states.iter().all(|it| it.1 == Yes));
            let summary =
                states.iter().map(|it| it.1).reduce(|a, b| if a == b { a } else { Partial });
            assert_eq!(map.summary(leaves.clone()), summary);
            let pairs = (0..).zip(model.iter().copied().zip(other_model.iter().copied()));
            let different: Vec<_> = pairs.filter(|(_, (a, b))| a != b).collect();
            let found = map.differences(other).into_iter().map(|(run, a, b)| (run, (a, b)));
            assert_eq!(spread(found), different);

            if random.u32(..3) == 0 {
                let changes =
                    model.iter_mut().zip(other_model).filter_map(|(a, b)| a.join(b).then_some(()));
                assert_eq!(changes.count() > 0, map.join(other));
            }
            if random.u32(..4) == 0 {
                leaves.clone().for_each(|leaf| model[leaf as usize] = other_model[leaf as usize]);
                map.copy_from(other, leaves.clone());
            }
            for _ in 0..random.u32(..3) {
                let state = [No, Yes][random.usize(..2)];
                leaves.clone().for_each(|leaf| model[leaf as usize] = state);
                map.set(leaves.clone(), state);
            }
            maps.push((map, model));
        }
    }
}
