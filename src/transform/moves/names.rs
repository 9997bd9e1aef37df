//! What errors call the parts of a root.

use super::roots::{PartId, Root};
use crate::Db;

/// `.left.key`: the fields that lead from one path of a root to another.
pub(super) fn fields(db: &dyn Db, root: &Root, outer: PartId, inner: PartId) -> String {
    let field = |path| match root.paths.name(path) {
        Some(name) => format!(".{}", name.as_str(db)),
        None => format!(".{}", root.paths.index(path)),
    };
    root.paths.between(outer, inner).into_iter().map(field).collect()
}
