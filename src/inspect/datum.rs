//! The shape that the results of all analyses share.

use std::fmt;

/// A result in a shape that JSON can hold.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Datum {
    /// A fact that is not known.
    Unknown,
    /// Yes or no.
    Flag(bool),
    /// A count or an index.
    Number(u32),
    /// A name, or a type.
    Text(String),
    /// A list.
    List(Vec<Datum>),
    /// Named parts.
    Record(Vec<(&'static str, Datum)>),
}

impl From<Option<bool>> for Datum {
    fn from(fact: Option<bool>) -> Self {
        fact.map_or(Datum::Unknown, Datum::Flag)
    }
}

impl FromIterator<Datum> for Datum {
    fn from_iter<I: IntoIterator<Item = Datum>>(items: I) -> Self {
        Datum::List(items.into_iter().collect())
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |parts: Vec<String>| parts.join(", ");
        match self {
            Datum::Unknown => f.write_str("?"),
            Datum::Flag(flag) => write!(f, "{flag}"),
            Datum::Number(number) => write!(f, "{number}"),
            Datum::Text(text) => f.write_str(text),
            Datum::List(items) => {
                write!(f, "[{}]", joined(items.iter().map(Datum::to_string).collect()))
            }
            Datum::Record(parts) => write!(
                f,
                "{{{}}}",
                joined(parts.iter().map(|(key, part)| format!("{key}: {part}")).collect())
            ),
        }
    }
}
