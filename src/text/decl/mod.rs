//! Swift declarations: those of the module, of its imports, and of the built-in table.
//!
//! A declaration is read in two steps. Its [`Outline`](outline::Outline) has its members with
//! their types still as text; resolving those needs only the [`Head`]s of other declarations. So
//! declarations that refer to each other make no cycle of queries.

mod ambiguity;
mod header;
mod local_types;
mod lookup;
mod namesakes;
mod outline;
mod properties;
mod reader;
mod resolve;
mod slips;

pub(crate) use ambiguity::{advice_on_type, namesakes_among, self_type_decl};
pub(crate) use header::aliased_path;
pub(super) use header::param_names;
pub(super) use lookup::{
    Head, all_imported_names, enclosing, head, hidden_by, is_compiler_output, is_module,
    params_in_scope, qualifies_members,
};
pub(crate) use lookup::{imports_of, is_known_elsewhere, root_of_item, texts_by_root};
pub(crate) use namesakes::{Home, TypeMentions};
pub(super) use outline::OutlineKind;
pub(super) use reader::check_declaration;
pub(crate) use reader::layout_mentions;
pub(crate) use resolve::type_decl;
pub(super) use slips::suppressed_protocol;
pub(crate) use slips::{Claim, DeclaredTypes};
