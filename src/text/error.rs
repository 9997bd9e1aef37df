//! What the readers report, and the hints that they add.

use serde::{Deserialize, Serialize};

use crate::Code;

/// Why a text cannot be read.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) struct SyntaxError {
    pub code: Code,
    /// Bytes from the start of the item.
    pub offset: usize,
    pub message: String,
}

impl SyntaxError {
    pub fn new(code: Code, offset: usize, message: impl Into<String>) -> Box<Self> {
        Box::new(SyntaxError { code, offset, message: message.into() })
    }

    /// Names a character on the error's line that looks like white space and is not.
    pub(super) fn with_invisible_cause(mut self: Box<Self>, text: &str) -> Box<Self> {
        let (before, after) = text.split_at(text.floor_char_boundary(self.offset));
        let line = [before.rsplit('\n').next(), after.split('\n').next()];
        if line.iter().flatten().any(|part| part.contains('\u{a0}')) {
            self.message.push_str("; this line holds a no-break space");
        }
        self
    }
}

pub(super) type Parsed<T> = Result<T, Box<SyntaxError>>;

/// "; did you mean `x`?" for the nearest of the known words, or nothing if none is near.
pub(super) fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let limit = (wrong.len() / 3).clamp(1, 3);
    let similar = known
        .into_iter()
        .filter(|word| word.len().abs_diff(wrong.len()) <= limit && word.len() < 200);
    let distances = similar.map(|word| (strsim::osa_distance(wrong, word), word));
    let nearest = distances.filter(|&(distance, _)| distance <= limit).min();
    nearest.map_or_else(String::new, |(_, word)| format!("; did you mean `{word}`?"))
}
