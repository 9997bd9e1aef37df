//! An instruction's operands or a block's parameters, in two thirds of the room that a small vector takes.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{ValueId, id};

/// Nearly all instructions have no more operands than this.
const INLINE: usize = 3;

#[derive(Clone)]
pub(crate) struct OperandList(Storage);

#[derive(Clone)]
enum Storage {
    Inline(u8, [ValueId; INLINE]),
    #[expect(clippy::box_collection, reason = "a thin pointer keeps the list small")]
    Spilled(Box<Vec<ValueId>>),
}

impl Default for OperandList {
    fn default() -> Self {
        OperandList(Storage::Inline(0, [id(0); INLINE]))
    }
}

impl OperandList {
    pub fn push(&mut self, value: ValueId) {
        match &mut self.0 {
            Storage::Inline(count, values) if usize::from(*count) < INLINE => {
                values[usize::from(*count)] = value;
                *count += 1;
            }
            Storage::Inline(_, values) => {
                self.0 = Storage::Spilled(Box::new([&values[..], &[value]].concat()))
            }
            Storage::Spilled(values) => values.push(value),
        }
    }

    pub fn truncate(&mut self, length: usize) {
        *self = self.iter().copied().take(length).collect();
    }
}

impl Extend<ValueId> for OperandList {
    fn extend<I: IntoIterator<Item = ValueId>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl FromIterator<ValueId> for OperandList {
    fn from_iter<I: IntoIterator<Item = ValueId>>(values: I) -> Self {
        let mut list = OperandList::default();
        list.extend(values);
        list
    }
}

impl Deref for OperandList {
    type Target = [ValueId];

    fn deref(&self) -> &[ValueId] {
        match &self.0 {
            Storage::Inline(count, values) => &values[..usize::from(*count)],
            Storage::Spilled(values) => values,
        }
    }
}

impl DerefMut for OperandList {
    fn deref_mut(&mut self) -> &mut [ValueId] {
        match &mut self.0 {
            Storage::Inline(count, values) => &mut values[..usize::from(*count)],
            Storage::Spilled(values) => values,
        }
    }
}

impl PartialEq for OperandList {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for OperandList {}

impl fmt::Debug for OperandList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl Serialize for OperandList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(|value| value.into_raw().into_u32()))
    }
}

impl<'de> Deserialize<'de> for OperandList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().map(id).collect())
    }
}
