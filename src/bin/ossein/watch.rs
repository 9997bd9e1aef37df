//! Compiling a file again on every save.
//!
//! Many editors save by writing a new file and renaming it over the old one, which would end a
//! watch on the file itself. So the watch is on its folder.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use crate::failure::{Failure, Result};
use crate::files::{self, Input};
use crate::render;
use crate::replay::Version;
use crate::session::{Session, Verdict};
use crate::stdout::Out;

/// A save is over when the file has been left alone for this long.
const QUIET: Duration = Duration::from_millis(40);

/// How often a file that cannot be read is tried again.
const RETRY: Duration = Duration::from_millis(100);

pub fn watch(
    mut session: Session<'_>,
    file: &Path,
    output: Option<&Path>,
    explain: bool,
) -> Result<Verdict> {
    if file == Path::new("-") {
        return Err(Failure::new("standard input cannot be watched".to_owned()));
    }
    if output.is_some_and(Out::is_named) {
        return Err(Failure::new("`watch` needs a file after -o".to_owned()));
    }
    files::require_distinct(output.map(Path::to_owned), &[file])?;
    let (mut saves, mut input) = watch_and_read(file)?;
    loop {
        let version = Version::compile(&mut session, &input)?;
        if let Some(output) = output.filter(|_| version.verdict == Verdict::Clean) {
            session.write(output)?;
        }
        version.print(&mut session, explain)?;
        if Out::is_closed() {
            return Ok(version.verdict);
        }
        saves.wait()?;
        let mut is_reported = false;
        (saves, input) = loop {
            match watch_and_read(file) {
                Ok(next) => break next,
                Err(_) if is_reported => std::thread::sleep(RETRY),
                Err(failure) => {
                    let waiting = Failure::new(format!("{}; waiting", failure.message));
                    _ = io::stderr()
                        .write_all(render::failure(&waiting, session.options.format).as_bytes());
                    is_reported = true;
                }
            }
        };
    }
}

/// Each read has a new watch, since the folder may have been replaced too. The watch starts first,
/// so that no save falls between the two.
fn watch_and_read(file: &Path) -> Result<(Saves, Input)> {
    let target = file.canonicalize().map_err(|error| Failure::of_file("read", file, &error))?;
    Ok((Saves::of(file, target)?, files::read(file)?))
}

struct Saves {
    _watcher: RecommendedWatcher,
    touches: Receiver<notify::Result<()>>,
}

impl Saves {
    /// A link may be saved over, and so may the file that it leads to.
    fn of(file: &Path, target: PathBuf) -> Result<Self> {
        let folder = files::folder_of(file).canonicalize();
        let folder = folder.map_err(|error| Failure::of_file("watch", file, &error))?;
        let paths = [folder.join(file.file_name().unwrap_or_default()), target];
        let ((sender, touches), watched) = (mpsc::channel(), paths.clone());
        let is_touch = move |event: &Event| {
            let is_ours = event.paths.iter().any(|path| watched.contains(path));
            event.need_rescan() || (is_ours && !event.kind.is_access())
        };
        let handler = move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, &is_touch) {
                _ = sender.send(event.map(drop));
            }
        };
        let mut watcher = notify::recommended_watcher(handler).map_err(failure)?;
        for path in &paths {
            watcher.watch(files::folder_of(path), RecursiveMode::NonRecursive).map_err(failure)?;
        }
        Ok(Saves { _watcher: watcher, touches })
    }

    fn wait(&self) -> Result<()> {
        self.touches.recv().map_err(failure)?.map_err(failure)?;
        while let Ok(touch) = self.touches.recv_timeout(QUIET) {
            touch.map_err(failure)?;
        }
        Ok(())
    }
}

fn failure(error: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot watch: {error}"))
}
