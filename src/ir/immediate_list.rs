//! An instruction's immediates, behind one pointer.
//!
//! A pass leaves most instructions as they are, so the versions of a function share these lists.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use triomphe::{Arc, ThinArc};

use super::Immediate;

#[derive(Clone, PartialEq, Eq, Default)]
pub(crate) struct ImmediateList(Option<ThinArc<(), Immediate>>);

impl ImmediateList {
    pub fn new(immediates: impl ExactSizeIterator<Item = Immediate>) -> Self {
        ImmediateList((immediates.len() > 0).then(|| ThinArc::from_header_and_iter((), immediates)))
    }

    /// Replaces one immediate. A list that is shared is copied first, unless nothing changes.
    pub fn set(&mut self, at: usize, immediate: Immediate) {
        let Some(list) = self.0.as_mut().filter(|list| list.slice[at] != immediate) else { return };
        if ThinArc::strong_count(list) > 1 {
            *list = ThinArc::from_header_and_iter((), list.slice.iter().cloned());
        }
        list.with_arc_mut(|list| {
            Arc::get_mut(list).expect("nothing else holds the list").slice_mut()[at] = immediate;
        });
    }

    /// Its share of the bytes that it points to.
    pub fn heap_size(&self) -> usize {
        let share = |list: &ThinArc<_, _>| {
            (size_of::<usize>() + size_of_val(&**list)) / ThinArc::strong_count(list)
        };
        self.0.as_ref().map_or(0, share)
    }
}

impl Deref for ImmediateList {
    type Target = [Immediate];

    fn deref(&self) -> &[Immediate] {
        self.0.as_ref().map_or(&[], |list| &list.slice)
    }
}

impl fmt::Debug for ImmediateList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl Serialize for ImmediateList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ImmediateList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(ImmediateList::new(Vec::deserialize(deserializer)?.into_iter()))
    }
}
