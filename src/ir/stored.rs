//! IR as bytes that mean the same in any database: to store it, and to take its fingerprint.
//!
//! The IR's types derive serde's traits. A name or a type is a handle into one database, so it is
//! written as its number in a [`Table`], and what the numbers stand for is written beside the
//! value. serde passes no context down, so the table in use belongs to the thread.

use std::cell::RefCell;

use la_arena::{Arena, Idx};
use rustc_hash::FxHashMap;
use serde::de::{DeserializeOwned, Error as _};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::types::TyId;
use super::{Function, GenericLevel, Generics, Name, Specialization, Ty, TyKind, id, index};
use crate::cache::{Fingerprint, Fingerprinter};
use crate::{Db, limits};

/// How deeply handles may nest: a type of any allowed depth, with a signature at each level.
const DEEPEST: u32 = 2 * limits::NESTING + 2;

/// Something that is interned.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Handle {
    Name(Name),
    Ty(Ty),
    Generics(Generics),
    Specialization(Specialization),
}

/// What a [`Handle`] stands for.
#[derive(Serialize, Deserialize)]
enum Definition<'a> {
    Name(&'a str),
    Ty(TyKind),
    Generics(Vec<GenericLevel>),
    Specialization { name: Name, closure: Name, promoted: Vec<u32> },
}

impl Handle {
    fn definition(self, db: &dyn Db) -> Definition<'_> {
        match self {
            Handle::Name(name) => Definition::Name(name.as_str(db)),
            Handle::Ty(ty) => Definition::Ty(ty.kind(db).clone()),
            Handle::Generics(generics) => Definition::Generics(generics.levels(db).to_vec()),
            Handle::Specialization(key) => Definition::Specialization {
                name: key.name(db),
                closure: key.closure(db),
                promoted: key.promoted(db).to_vec(),
            },
        }
    }

    fn intern(db: &dyn Db, definition: Definition<'_>) -> Handle {
        match definition {
            Definition::Name(text) => Handle::Name(Name::new(db, text)),
            Definition::Ty(kind) => Handle::Ty(Ty::new(db, kind)),
            Definition::Generics(levels) => Handle::Generics(Generics::new(db, levels)),
            Definition::Specialization { name, closure, promoted } => {
                Handle::Specialization(Specialization::new(db, name, closure, Box::from(promoted)))
            }
        }
    }
}

/// Numbers for the handles in a value, in the order in which they first occur.
#[derive(Clone, Default)]
pub(crate) struct Table {
    /// While a value is read, a handle is missing until its definition is.
    handles: Vec<Option<Handle>>,
    numbers: FxHashMap<Handle, u32>,
    /// How many of the handles need no definition, since the reader has them too.
    shared: usize,
    /// The numbers that were written since this was last taken, and that are not shared.
    mentioned: Vec<u32>,
}

thread_local! {
    static TABLE: RefCell<Option<Table>> = const { RefCell::new(None) };
}

impl Table {
    /// Lends the table to the handles that serde comes to in `work`.
    fn lend<T>(&mut self, work: impl FnOnce() -> T) -> T {
        TABLE.set(Some(std::mem::take(self)));
        let result = work();
        *self = TABLE.take().unwrap_or_default();
        result
    }

    fn number(&mut self, handle: Handle) -> u32 {
        let number = *self.numbers.entry(handle).or_insert_with(|| {
            self.handles.push(Some(handle));
            self.handles.len() as u32 - 1
        });
        if number as usize >= self.shared {
            self.mentioned.push(number);
        }
        number
    }

    fn write(&mut self, value: &impl Serialize, capacity: usize) -> Option<Vec<u8>> {
        self.lend(|| postcard::to_extend(value, Vec::with_capacity(capacity))).ok()
    }

    /// The bytes of a value. A reader needs the same table. `None` if a type nests too deeply.
    pub fn encode(&self, db: &dyn Db, value: &impl Serialize) -> Option<Vec<u8>> {
        let mut table = self.clone();
        let bytes = table.write(value, 1024)?;
        let mut definitions = Definitions::default();
        table.define_mentioned(db, &mut definitions, 0)?;
        let mut out = postcard::to_stdvec(&(definitions.all.len() as u32)).ok()?;
        for (number, definition) in definitions.all {
            out = postcard::to_extend(&number, out).ok()?;
            out.extend_from_slice(&definition);
        }
        out.extend_from_slice(&bytes);
        Some(out)
    }

    /// Defines each handle that was just written, after those that its definition mentions.
    fn define_mentioned(
        &mut self,
        db: &dyn Db,
        definitions: &mut Definitions,
        depth: u32,
    ) -> Option<()> {
        (depth < DEEPEST).then_some(())?;
        for number in std::mem::take(&mut self.mentioned) {
            definitions.is_written.resize(self.handles.len(), false);
            if !std::mem::replace(&mut definitions.is_written[number as usize], true) {
                let bytes = self.write(&self.handles[number as usize]?.definition(db), 32)?;
                self.define_mentioned(db, definitions, depth + 1)?;
                definitions.all.push((number, bytes));
            }
        }
        Some(())
    }

    /// The value that [`encode`](Self::encode) wrote with the same table.
    pub fn decode<T: DeserializeOwned>(&self, db: &dyn Db, bytes: &[u8]) -> Option<T> {
        let (count, mut rest): (u32, _) = postcard::take_from_bytes(bytes).ok()?;
        let mut table = Table { handles: self.handles.clone(), ..Table::default() };
        table.handles.resize(self.handles.len() + rest.len().min(count as usize), None);
        for _ in 0..count {
            let (number, definition): (u32, Definition<'_>);
            ((number, definition), rest) = table.lend(|| postcard::take_from_bytes(rest)).ok()?;
            *table.handles.get_mut(number as usize)? = Some(Handle::intern(db, definition));
        }
        table.lend(|| postcard::from_bytes(rest)).ok()
    }
}

#[derive(Default)]
struct Definitions {
    is_written: Vec<bool>,
    all: Vec<(u32, Vec<u8>)>,
}

/// The fingerprint of a value, and the table of its handles. Whoever has a value with the same
/// fingerprint has that table too, so it can be the start of another value's.
pub(crate) fn fingerprint(db: &dyn Db, value: &impl Serialize) -> Option<(Fingerprint, Table)> {
    let mut table = Table { shared: usize::MAX, ..Table::default() };
    let mut fingerprinter = Fingerprinter::new("value");
    fingerprinter.bytes(&table.write(value, 256)?);
    for handle in table.handles.iter().flatten() {
        match *handle {
            Handle::Name(name) => fingerprinter.bytes(name.as_str(db).as_bytes()),
            Handle::Ty(ty) if ty.is_oversized(db) => return None,
            Handle::Ty(ty) => fingerprinter.fingerprint(type_fingerprint(db, ty.0)?),
            other => fingerprinter.fingerprint(fingerprint(db, &other.definition(db))?.0),
        };
    }
    table.shared = table.handles.len();
    Some((fingerprinter.finish(), table))
}

/// That of a function's name, header and body. A body holds no position.
pub(crate) fn code_fingerprint(
    db: &dyn Db,
    function: Function<'_>,
) -> Option<(Fingerprint, Table)> {
    fingerprint(db, &(function.name(db), function.header(db), function.body(db)))
}

#[salsa::tracked(returns(copy))]
fn type_fingerprint(db: &dyn Db, ty: TyId) -> Option<Fingerprint> {
    Some(fingerprint(db, Ty(ty).kind(db))?.0)
}

const NO_TABLE: &str = "a handle into a database can be stored only by Ossein's cache";

macro_rules! handles {
    ($($handle:ident),*) => {$(
        #[doc(hidden)]
        impl Serialize for $handle {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let handle = Handle::$handle(*self);
                let number = TABLE.with_borrow_mut(|table| Some(table.as_mut()?.number(handle)));
                serializer.serialize_u32(number.ok_or_else(|| S::Error::custom(NO_TABLE))?)
            }
        }

        #[doc(hidden)]
        impl<'de> Deserialize<'de> for $handle {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let number = u32::deserialize(deserializer)? as usize;
                match TABLE.with_borrow(|table| *table.as_ref()?.handles.get(number)?) {
                    Some(Handle::$handle(found)) => Ok(found),
                    _ => Err(D::Error::custom(NO_TABLE)),
                }
            }
        }
    )*};
}

handles!(Name, Ty, Generics, Specialization);

/// For a field that is the id of a block, an instruction or a value.
pub(crate) mod as_index {
    use super::{Deserialize, Deserializer, Idx, Serializer, id, index};

    pub fn serialize<T, S: Serializer>(value: &Idx<T>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(index(*value) as u32)
    }

    pub fn deserialize<'de, T, D: Deserializer<'de>>(deserializer: D) -> Result<Idx<T>, D::Error> {
        u32::deserialize(deserializer).map(id)
    }
}

/// For a field that is an arena.
pub(super) mod as_list {
    use super::{Arena, Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(
        arena: &Arena<T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(arena.values())
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arena<T>, D::Error> {
        Vec::deserialize(deserializer).map(Arena::from_iter)
    }
}

/// For a field that is a [packed](Ty::packed) type.
pub(super) mod as_type {
    use super::{Deserialize, Deserializer, Serialize, Serializer, Ty};

    pub fn serialize<S: Serializer>(packed: &u32, serializer: S) -> Result<S::Ok, S::Error> {
        Ty::unpacked(*packed).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        Ty::deserialize(deserializer).map(Ty::packed)
    }
}
