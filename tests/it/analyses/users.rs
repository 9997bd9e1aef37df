//! Which pass asks which analysis: the table in the manual is the one that is measured here.

use std::collections::BTreeSet;
use std::fs;

use ossein::ir::Function;
use ossein::testing::Fixture;
use ossein::verify::verify;
use ossein::{Db, Dialect, Pipeline};

/// The queries of `docs/analyses.md`, without the four that nearly every pass asks.
const ANALYSES: &[&str] = &[
    "access_paths",
    "borrow_scopes",
    "dead_end_blocks",
    "dominance_frontiers",
    "element_uses",
    "field_liveness",
    "interior_liveness",
    "liveness",
    "ownership",
    "storage",
    "subelements",
];

/// A destroy that can be hoisted, and a borrow that is passed on to a phi.
const BORROWS: &str = "class C {}
sil [ossa] @f : $@convention(thin) () -> @owned C {
bb0:
  %object = alloc_ref $C
  %copy = copy_value %object
  %borrow = begin_borrow %object
  %cast = unchecked_ref_cast %borrow to $C
  br bb1(%borrow, %cast)
bb1(%reborrow : @reborrow @guaranteed $C, %forwarded : @guaranteed $C):
  fix_lifetime %forwarded
  end_borrow %reborrow
  fix_lifetime %copy
  destroy_value %object
  return %copy
}";

struct Module {
    text: String,
    has_opaque_values: bool,
}

impl Module {
    fn fixture(&self) -> Fixture {
        let fixture = Fixture::new(&self.text).unverified();
        if self.has_opaque_values { fixture.with_opaque_values() } else { fixture }
    }

    /// The analyses that execute when `work` is done on each function of a new database.
    fn executed_by(&self, work: impl for<'db> Fn(&'db dyn Db, Function<'db>)) -> Vec<String> {
        let driver = self.fixture().driver(&[]);
        let db = driver.db();
        driver.functions().for_each(|function| work(db, function));
        let executed = db.profiler().unwrap().take(db).executed.into_keys();
        executed.filter(|query| ANALYSES.contains(&query.as_str())).collect()
    }
}

fn modules() -> Vec<Module> {
    let read = |path: std::path::PathBuf| fs::read_to_string(path).unwrap();
    let unit =
        read("benches/recompute/prelude.sil".into()) + &read("benches/recompute/unit.sil".into());
    let mut modules =
        Vec::from([unit, BORROWS.to_owned()].map(|text| Module { text, has_opaque_values: false }));
    for (folder, has_opaque_values) in [
        ("real_swift", false),
        ("checks", false),
        ("lifetime_dependence", false),
        ("address_lowering", true),
    ] {
        let files =
            fs::read_dir(format!("test_data/{folder}")).unwrap().map(|it| it.unwrap().path());
        let files = files.filter(|path| path.extension().is_some_and(|it| it == "sil"));
        modules.extend(files.map(|path| Module { text: read(path), has_opaque_values }));
    }
    modules
}

fn row(user: &str, analyses: BTreeSet<String>) -> String {
    let names: Vec<String> = analyses.iter().map(|name| format!("`{name}`")).collect();
    let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    format!("| {user} | {names} |\n")
}

#[test]
fn the_manual_lists_the_analyses_that_each_pass_executes() {
    let mut modules = modules();
    let by_verifier = modules.iter().flat_map(|it| it.executed_by(|db, f| _ = verify(db, f)));
    let mut table = row("the verifier", by_verifier.collect());
    for &pass in Pipeline::default().passes() {
        let by_pass = modules.iter().flat_map(|it| it.executed_by(|db, f| _ = pass.run(db, f)));
        table += &row(&format!("`{}`", pass.name()), by_pass.collect());
        for module in &mut modules {
            module.text = module.fixture().driver(&[pass]).print(Dialect::default());
        }
    }
    let manual = include_str!("../../../docs/architecture.md").replace('\r', "");
    assert!(manual.contains(&table), "docs/architecture.md should have these rows:\n{table}");
}
