//! Compiling a file again on every save.
//!
//! Many editors save by writing a new file and renaming it over the old one, which would end a
//! watch on the file itself, and a folder or a link on the way to it may be replaced as well. So
//! the watch is on the folder of each entry that its path leads through.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::event::ModifyKind;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::args::Emit;
use crate::failure::{Failure, Result};
use crate::files::{self, Input};
use crate::replay::Version;
use crate::session::{Session, Verdict};
use crate::stdout::Out;
use crate::{build, render};

/// A save is over when the file has been left alone for this long.
const QUIET: Duration = Duration::from_millis(40);

/// How often a file that cannot be read is tried again.
const RETRY: Duration = Duration::from_millis(100);

pub fn watch(
    mut session: Session<'_>,
    file: &Path,
    output: Option<&Path>,
    builds: bool,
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
        let mut version = Version::compile(&mut session, &input)?;
        match output.filter(|_| version.verdict == Verdict::Clean) {
            Some(output) if builds => {
                version.verdict = build::write(&session, output, Emit::Object, true)?
            }
            Some(output) => session.write(output, false)?,
            None => {}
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
    Ok((Saves::of(file, &target)?, files::read(file)?))
}

/// The entries that the system follows to reach a file, each under its folder's canonical path.
fn entries_on_the_way(file: &Path) -> BTreeSet<PathBuf> {
    let (mut entries, mut pending) = (BTreeSet::new(), vec![file.to_owned()]);
    while let Some(path) = pending.pop() {
        for step in path.ancestors() {
            if let (Ok(folder), Some(name)) =
                (files::folder_of(step).canonicalize(), step.file_name())
                && entries.insert(folder.join(name))
                && let Ok(link) = step.read_link()
            {
                pending.push(files::folder_of(step).join(link));
            }
        }
    }
    entries
}

struct Saves {
    _watcher: RecommendedWatcher,
    touches: Receiver<notify::Result<()>>,
}

impl Saves {
    /// `target` is the canonical path of `file`.
    fn of(file: &Path, target: &Path) -> Result<Self> {
        let entries = entries_on_the_way(file);
        let folders = BTreeSet::from_iter(entries.iter().map(|it| files::folder_of(it).to_owned()));
        let ((sender, touches), saved) = (mpsc::channel(), target.to_owned());
        let is_touch = move |event: &Event| {
            // A folder is modified whenever anything in it is.
            let is_replacement = matches!(
                event.kind,
                EventKind::Create(_)
                    | EventKind::Remove(_)
                    | EventKind::Modify(ModifyKind::Name(_))
            );
            let is_ours =
                |path: &PathBuf| *path == saved || (is_replacement && entries.contains(path));
            event.need_rescan() || (event.paths.iter().any(is_ours) && !event.kind.is_access())
        };
        let handler = move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, &is_touch) {
                _ = sender.send(event.map(drop));
            }
        };
        let mut watcher = notify::recommended_watcher(handler).map_err(failure)?;
        // From the outside in, so that a folder is watched by the time that its child could be replaced.
        for folder in &folders {
            let watching = watcher.watch(folder, RecursiveMode::NonRecursive);
            // One may be allowed to pass through a folder and not to list it.
            if folder == files::folder_of(target) {
                watching.map_err(failure)?;
            }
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
