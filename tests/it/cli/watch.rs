//! `watch`, and the ways in which a file is saved.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Folder, module};

struct Watching {
    child: Child,
    lines: mpsc::Receiver<Value>,
}

impl Watching {
    fn start(folder: &Folder, arguments: &str) -> Self {
        let mut child = folder.command(arguments).spawn().unwrap();
        let (out, (sender, lines)) =
            (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            out.lines()
                .map_while(Result::ok)
                .try_for_each(|it| sender.send(serde_json::from_str(&it).unwrap()))
        });
        Watching { child, lines }
    }

    /// The next report that is of a new text. On a busy machine one save may be reported twice.
    fn next(&self) -> (Value, Value) {
        loop {
            let line = self.lines.recv_timeout(Duration::from_secs(60)).expect("a report");
            if line["recomputed"] != json!([]) {
                return (line["recomputed"].clone(), line["errors"].clone());
            }
        }
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn watch_follows_each_way_of_saving() {
    let folder = Folder::with(&[("a.sil", &module(true, 1))]);
    let watching = Watching::start(&folder, "watch a.sil -o out.sil --format json");
    assert_eq!(watching.next(), (json!(["f", "g"]), json!(0)));

    let save_by_rename = |text: String| {
        folder.write("a.sil.new", text);
        fs::rename(folder.path("a.sil.new"), folder.path("a.sil")).unwrap();
    };
    save_by_rename(module(true, 2));
    assert_eq!(watching.next(), (json!(["g"]), json!(0)));
    save_by_rename(module(false, 2));
    assert_eq!(watching.next(), (json!(["f"]), json!(1)));
    assert!(folder.read("out.sil").contains("Int64, 2"));

    fs::rename(folder.path("a.sil"), folder.path("a.sil.bak")).unwrap();
    std::thread::sleep(Duration::from_millis(150));
    folder.write("a.sil", module(true, 3));
    assert_eq!(watching.next(), (json!(["f", "g"]), json!(0)));

    folder.write("a.sil", module(true, 4));
    watching.next();
    assert_eq!(folder.read("out.sil"), folder.run("opt a.sil").out);
    assert!(folder.read("out.sil").contains("Int64, 4"));
}

#[test]
fn watch_survives_the_replacement_of_its_folder() {
    let folder = Folder::with(&[("w/a.sil", &module(true, 1))]);
    let watching = Watching::start(&folder, "watch w/a.sil --format json");
    watching.next();
    fs::remove_dir_all(folder.path("w")).unwrap();
    for number in [2, 3] {
        folder.write("w/a.sil", module(true, number));
        assert_eq!(watching.next().1, json!(0));
    }
}

#[test]
fn watch_follows_the_path_when_any_folder_on_it_is_renamed_and_made_anew() {
    let folder = Folder::with(&[("outer/inner/a.sil", &module(true, 0))]);
    let watching = Watching::start(&folder, "watch outer/inner/a.sil -o out.sil --format json");
    watching.next();
    for (number, renamed) in [(1, "outer/inner"), (2, "outer"), (3, "outer/inner")] {
        folder.write("new.sil", module(true, number));
        fs::rename(folder.path(renamed), folder.path(&format!("old{number}"))).unwrap();
        fs::create_dir_all(folder.path("outer/inner")).unwrap();
        fs::rename(folder.path("new.sil"), folder.path("outer/inner/a.sil")).unwrap();
        assert_eq!(watching.next(), (json!(["g"]), json!(0)));
        assert!(folder.read("out.sil").contains(&format!("Int64, {number}")));
    }
}

#[cfg(unix)]
#[test]
fn watch_follows_a_link_on_the_way_that_is_pointed_elsewhere() {
    let folder = Folder::with(&[("one/a.sil", &module(true, 1)), ("two/a.sil", &module(true, 2))]);
    let point = |link: &str, target: &str| {
        std::os::unix::fs::symlink(target, folder.path("next")).unwrap();
        fs::rename(folder.path("next"), folder.path(link)).unwrap();
    };
    point("current", "one");
    point("a.sil", "current/a.sil");
    let watching = Watching::start(&folder, "watch a.sil --format json");
    watching.next();
    point("current", "two");
    assert_eq!(watching.next(), (json!(["g"]), json!(0)));
}
