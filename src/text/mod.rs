//! SIL and `.swiftinterface` text in, SIL text out.
//!
//! Invariant: positions, and the names of values and blocks, go into a [`SourceMap`] and never
//! into a body. Bad text gives an error for its own item and leaves the other items alone.

mod decl;
mod error;
mod foreign;
mod lexical;
mod parse;
mod print;
mod scanner;
mod source;
mod source_map;
mod split;
#[cfg(test)]
mod tests;

pub(crate) use decl::{
    Claim, DeclaredTypes, TypeMentions, advice_on_type, aliased_path, imports_of,
    is_known_elsewhere, layout_mentions, namesakes_among, root_of_item, self_type_decl,
    texts_by_root, type_decl,
};
pub(crate) use error::SyntaxError;
pub(crate) use foreign::foreign_text;
pub(crate) use lexical::unescaped;
pub(crate) use parse::{
    parse_function, parse_global, parse_header, parse_initializer, parse_value_deinit,
    parse_vtable, parse_witness_tables,
};
pub use print::Dialect;
pub(crate) use print::{FunctionPrinter, PrintedTypes, print_global};
pub(crate) use source::{
    DeclSource, Interface, Settings, SourceDb, SymbolSource, TableSource, normalized,
};
pub(crate) use source_map::Source;
pub(crate) use split::{ItemKind, Splitter};

/// One version of a function as SIL, without locations.
pub fn print_function(
    db: &dyn crate::Db,
    function: crate::ir::Function<'_>,
    dialect: Dialect,
) -> String {
    let mut text = String::new();
    FunctionPrinter::new(db, function, None, dialect, &mut text).function();
    text + "\n"
}
