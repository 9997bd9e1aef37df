//! The loop of an editor's back end: one thread edits a module while another reads it.

use std::sync::mpsc;
use std::thread;

use ossein::{Driver, EditError, Reader, Report};

const MODULE: &str = "class Buffer {}

sil [ossa] @keep : $@convention(thin) (@owned Buffer) -> @owned Buffer {
bb0(%buffer : @owned $Buffer):
  return %buffer
}
";

fn release(statement: &str) -> String {
    format!(
        "sil [ossa] @release : $@convention(thin) (@owned Buffer) -> () {{
bb0(%buffer : @owned $Buffer):
  {statement}
  %done = tuple ()
  return %done
}}"
    )
}

/// An edit cancels a question in progress. Asking again loses only the unfinished queries.
fn errors(reader: &Reader) -> Vec<Report> {
    loop {
        if let Ok(reports) = reader.read(|module| module.check()) {
            return reports;
        }
    }
}

fn main() -> Result<(), EditError> {
    let mut driver = Driver::default().with_profiling();
    driver.set_text("buffers.sil", MODULE);

    let (reader, (saved, saves)) = (driver.reader(), mpsc::channel::<()>());
    let status_bar = thread::spawn(move || saves.iter().map(|()| errors(&reader).len()).last());

    for statement in ["destroy_value %buffer", "// leaks", "destroy_value %buffer"] {
        driver.set_function(&release(statement))?;
        _ = saved.send(());
        for report in driver.check() {
            let place = &report.primary.location;
            println!("{}:{}: {}", place.file, place.line, report.primary.message);
        }
        println!("`{statement}` recomputed {:?}", driver.take_recomputed().functions);
    }
    drop(saved);
    assert_eq!(status_bar.join().ok(), Some(Some(0)), "the reader's last answer is up to date");
    Ok(())
}
