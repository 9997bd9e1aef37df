//! What ends a command before it has a verdict on its input.

use std::path::Path;
use std::{io, result};

/// What ends a command with status 2: wrong usage, or a file that cannot be read or written.
pub struct Failure {
    pub message: String,
}

pub type Result<T> = result::Result<T, Failure>;

impl Failure {
    pub fn new(message: String) -> Self {
        Failure { message }
    }

    pub fn of_file(verb: &str, path: &Path, error: &io::Error) -> Self {
        Failure::new(format!("cannot {verb} {}: {error}", path.display()))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::new(format!("cannot write: {error}"))
    }
}
