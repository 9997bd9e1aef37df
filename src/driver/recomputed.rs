//! What the driver knows of the causes of a recomputation: the inputs that it has set.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use salsa::plumbing::AsId;

use super::Snapshot;
use super::database::Database;
use crate::ir::Name;
use crate::pipeline::{Edits, Input, code_version, contained};
use crate::text::SourceDb;
use crate::{Db, Profiler, Recomputed};

/// `roots` are the top-level types that have declarations.
pub(super) fn take(
    snapshot: &Snapshot,
    profiler: &Profiler,
    roots: &[Name],
    mut changed: FxHashSet<Input>,
) -> Recomputed {
    let db = &snapshot.db;
    let executed = profiler.take_with_keys(db);
    let results = snapshot.results();
    drop_unchanged_code(db, profiler, &mut changed);
    let texts = |&root: &Name| db.decl_source(root).texts(db).iter().map(move |it| (root, &**it));
    let declarations = roots.iter().flat_map(texts).collect();
    let code = &|name| Cow::Borrowed(db.function_source(name).text(db).as_deref().unwrap_or(""));
    Recomputed::new(db, &results, executed, Edits { changed: &changed, declarations, code })
}

/// Leaves out the functions whose text differs only in names, comments and locations.
fn drop_unchanged_code(db: &Database, profiler: &Profiler, changed: &mut FxHashSet<Input>) {
    let source = |input: &Input| match *input {
        Input::Function(name) => contained(|| db.function(name)).ok()?,
        _ => None,
    };
    profiler.take(db);
    changed.iter().filter_map(source).for_each(|function| _ = code_version(db, function));
    let (_, keys) = profiler.take_with_keys(db);
    changed.retain(|input| source(input).is_none_or(|function| keys.contains(function.as_id())));
}
