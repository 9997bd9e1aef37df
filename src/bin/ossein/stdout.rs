//! Standard output, which its reader may close at any time.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output. Once its reader has gone it drops what it gets, so that the command still
/// writes its files and ends with its real status.
pub struct Out;

impl Out {
    pub fn is_closed() -> bool {
        IS_CLOSED.load(Ordering::Relaxed)
    }

    /// Whether a path that is given for an output means standard output.
    pub fn is_named(path: &Path) -> bool {
        matches!(path.to_str(), Some("-" | "/dev/stdout"))
    }

    fn unless_closed<T>(dropped: T, attempt: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                IS_CLOSED.store(true, Ordering::Relaxed);
                Ok(dropped)
            }
            result => result,
        }
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Out::unless_closed(bytes.len(), || io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Out::unless_closed((), || io::stdout().flush())
    }
}
