//! Decides what a name means where SIL prints two types by it.
//!
//! Invariant: such a name has no declaration, so that passes know of its values only what the
//! instructions prove. The exception is `self`, whose type the symbol of its method tells.

use std::sync::Arc;

use super::local_types::Owner;
use super::lookup::{head, is_compiler_output, is_shim, is_standard_type, root_of};
use super::namesakes::{Home, first_home};
use super::outline::OutlineKind;
use super::resolve::hidden_type_decl;
use crate::ir::{Name, TypeDecl};
use crate::text::SourceDb;

/// The modules of a Linux toolchain that come without an interface, or are written in C.
const WITHOUT_INTERFACE: [&str; 4] = ["Builtin", "Dispatch", "Foundation", "XCTest"];

/// Those of the homes of a name whose types are not the one that the module or the standard library
/// declares by it, or may not be.
pub(crate) fn namesakes_among<'a>(
    db: &dyn SourceDb,
    name: Name,
    homes: impl Iterator<Item = &'a Home> + Clone,
) -> Vec<Home> {
    let is_own = !db.decl_source(name).texts(db).is_empty();
    // The compiler lists no imports if a module has several files. But of two modules, one is another.
    let modules = homes.clone().filter(|it| matches!(it, Home::Module(_))).count();
    let hides = |home: &&Home| match home {
        Home::Function { .. } => true,
        Home::Module(_) if is_own => modules > 1 || is_foreign(db, home),
        Home::Module(_) => is_standard_type(name.as_str(db)) && is_compiler_output(db),
        _ => is_own && is_foreign(db, home),
    };
    homes.filter(hides).cloned().collect()
}

/// Whether the types of a home are another module's. The module's own name is not in its text.
fn is_foreign(db: &dyn SourceDb, home: &Home) -> bool {
    let imports = db.settings().imports(db);
    match home {
        // Only the compiler's own output hides types without saying so.
        Home::StandardLibrary | Home::C => is_compiler_output(db),
        // `Foundation` hands on the types of `FoundationEssentials` and others.
        Home::Module(module) => imports
            .iter()
            .any(|it| **it == **module || (it == "Foundation" && module.starts_with("Foundation"))),
        Home::Function { .. } => false,
    }
}

/// Whether the module uses another type that is printed like the one declared at a path.
pub(super) fn is_ambiguous(db: &dyn SourceDb, path: Name) -> bool {
    let root = Name::new(db, root_of(path.as_str(db)));
    let namesakes = db.decl_source(root).namesakes(db);
    let Some(declared) = namesakes.first().and_then(|_| head(db, root)) else { return false };
    if matches!(declared.kind, OutlineKind::Protocol | OutlineKind::Alias) {
        return false;
    }
    namesakes.iter().any(|home| match home {
        Home::Function { may_be_generic } => declared.params.is_empty() || *may_be_generic,
        Home::Module(_) if declared.is_imported => is_standard_type(root.as_str(db)),
        _ if declared.is_imported => false,
        // The number of generic arguments tells the two apart, if it differs.
        _ => head(db, Name::new(db, "Swift").join(db, root.as_str(db)))
            .is_none_or(|other| !other.is_imported || other.params.len() == declared.params.len()),
    })
}

/// See [`Db::self_type_decl`](crate::Db::self_type_decl).
pub(crate) fn self_type_decl(db: &dyn SourceDb, method: Name, ty: Name) -> Option<Arc<TypeDecl>> {
    let symbol = method.as_str(db);
    let path = match Owner::of(symbol, ty.last_segment(db)) {
        Some(owner) => Name::new(db, owner.symbol),
        None if is_foreign(db, &first_home(symbol)?) => return None,
        None => ty,
    };
    hidden_type_decl(db, path.0).clone()
}

/// See [`Db::advice_on_type`](crate::Db::advice_on_type).
pub(crate) fn advice_on_type(db: &dyn SourceDb, name: Name) -> Option<String> {
    let (settings, root) = (db.settings(), root_of(name.as_str(db)));
    if is_ambiguous(db, name) {
        return Some(format!("the module uses two types that SIL prints as `{root}`: rename one"));
    }
    if !db.decl_source(Name::new(db, root)).namesakes(db).is_empty() {
        return Some(format!(
            "SIL does not declare a local type: move `{root}` out of its function"
        ));
    }
    let may_help = |module: &&String| {
        !is_shim(module)
            && !WITHOUT_INTERFACE.contains(&module.as_str())
            && settings.interfaces(db).iter().all(|it| it.module(db) != *module)
    };
    let unread = settings.imports(db).iter().filter(may_help);
    let modules: Vec<String> =
        unread.filter(|it| !it.starts_with('_')).map(|it| format!("`{it}`")).collect();
    (!modules.is_empty()).then(|| {
        format!(
            "if {} declares `{root}`, give the folder of its interface with -I",
            modules.join(" or ")
        )
    })
}
