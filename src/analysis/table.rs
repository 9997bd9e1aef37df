//! A list per id, in two flat vectors.

use la_arena::Idx;

use crate::ir::index;

#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Lists<T> {
    /// Where each key's list starts; one more entry ends the last list.
    starts: Box<[u32]>,
    items: Box<[T]>,
}

impl<T: Copy> Lists<T> {
    /// Groups pairs by key, keeping their order. It goes through them twice.
    pub fn group<K, I: Iterator<Item = (Idx<K>, T)>>(keys: usize, pairs: impl Fn() -> I) -> Self {
        let mut starts = vec![0_u32; keys + 2];
        pairs().for_each(|(key, _)| starts[index(key) + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items =
            pairs().next().map_or_else(Vec::new, |(_, any)| vec![any; starts[keys + 1] as usize]);
        pairs().for_each(|(key, item)| {
            let next = &mut starts[index(key) + 1];
            items[*next as usize] = item;
            *next += 1;
        });
        starts.pop();
        Lists { starts: starts.into(), items: items.into() }
    }

    pub fn get<K>(&self, key: Idx<K>) -> &[T] {
        &self.items[self.starts[index(key)] as usize..self.starts[index(key) + 1] as usize]
    }
}
