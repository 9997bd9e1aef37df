//! Values as a host sees them.

use std::fmt;

/// An argument or a result of a call between the host and the program.
#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub enum Value {
    /// A builtin integer, read as signed. A `Builtin.Int1` is 0 or 1.
    Int(i128),
    /// A builtin float.
    Float(f64),
    /// A raw pointer, as the bytes that it points to before the first zero. One from the host points
    /// to a new string literal.
    Bytes(Vec<u8>),
    /// A struct or a tuple. For one with a single field, the host may give that field alone.
    Aggregate(Vec<Value>),
    /// An enum: the index of its case, and its payload.
    Case(usize, Option<Box<Value>>),
    /// A reference, a function or a metatype, which a host can neither look into nor make.
    Opaque,
}

impl Value {
    /// `()`.
    pub const UNIT: Value = Value::Aggregate(Vec::new());

    /// The integer that it is, or that is its only field.
    pub fn as_int(&self) -> Option<i128> {
        match self {
            Value::Int(value) => Some(*value),
            Value::Aggregate(fields) if fields.len() == 1 => fields[0].as_int(),
            _ => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Int(value) => write!(f, "{value}"),
            Value::Float(value) => write!(f, "{value:?}"),
            Value::Bytes(text) => write!(f, "{:?}", String::from_utf8_lossy(text)),
            Value::Aggregate(fields) => {
                let fields: Vec<String> = fields.iter().map(Value::to_string).collect();
                write!(f, "({})", fields.join(", "))
            }
            Value::Case(case, None) => write!(f, "#{case}"),
            Value::Case(case, Some(payload)) => write!(f, "#{case}({payload})"),
            Value::Opaque => f.write_str("_"),
        }
    }
}
