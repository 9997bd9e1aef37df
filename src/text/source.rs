//! The salsa inputs that hold a module's text, cut into items.
//!
//! Invariant: each text in them is [`normalized`].

use std::borrow::Cow;
use std::sync::Arc;

use super::decl::Home;
use crate::Db;
use crate::ir::{Name, Stage};

/// A text without its byte order mark, and with `\n` for each line break. As in Swift, a carriage
/// return alone is one too, and so ends a comment.
pub(crate) fn normalized(text: &str) -> Cow<'_, str> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    match memchr::memchr(b'\r', text.as_bytes()) {
        Some(_) => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        None => text.into(),
    }
}

/// A database that answers [`Db`] from text.
///
/// It makes an empty input for each name that is asked for. So a query that found nothing under a
/// name runs again when the name appears, and no query depends on the set of all names.
#[salsa::db]
pub(crate) trait SourceDb: Db {
    fn function_source(&self, name: Name) -> SymbolSource;
    fn global_source(&self, name: Name) -> SymbolSource;
    fn decl_source(&self, root: Name) -> DeclSource;
    fn table_source(&self, ty: Name) -> TableSource;
    fn settings(&self) -> Settings;
    /// Is told the length of each function that is parsed.
    fn count_parsed(&self, bytes: usize);
}

/// The text of a function or a global, up to the next item.
#[salsa::input(debug)]
pub(crate) struct SymbolSource {
    #[returns(copy)]
    pub name: Name,
    pub text: Option<Arc<str>>,
}

/// The declaration of a top-level type, and the extensions of it and of the types within it.
#[salsa::input(debug)]
pub(crate) struct DeclSource {
    pub texts: Vec<Arc<str>>,
    /// Where the other types of this name that the module uses are declared.
    pub namesakes: Vec<Home>,
    /// Whether it has no declaration, and a stored property of this type has a getter.
    pub has_getter: bool,
}

/// The tables of the types whose paths end in one name.
#[salsa::input(debug)]
pub(crate) struct TableSource {
    pub texts: Vec<Arc<str>>,
}

/// What holds for the whole module.
#[salsa::input(debug)]
pub(crate) struct Settings {
    #[returns(copy)]
    pub stage: Stage,
    #[returns(copy)]
    pub opaque_values: bool,
    /// The imported modules, whether or not an interface was found.
    pub imports: Vec<String>,
    pub interfaces: Vec<Interface>,
    /// While this is set no function is parsed, so that salsa frees the one that was.
    #[returns(copy)]
    pub is_forgetting: bool,
    /// Whether a callee's header is read without its body. That pays unless each body is parsed
    /// just once anyway.
    #[returns(copy)]
    pub parses_headers_alone: bool,
}

/// The text of a `.swiftinterface` file.
#[salsa::input(debug)]
pub(crate) struct Interface {
    pub module: String,
    pub text: String,
}
