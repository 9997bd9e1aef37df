//! A Swift declaration cut down to the members that decide layout, with its types still as text.

use crate::ir::Wrapper;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum OutlineKind {
    Struct,
    Enum,
    Class,
    Actor,
    Protocol,
    Alias,
    AssociatedType,
}

impl OutlineKind {
    /// What a keyword declares, if that is a type.
    pub(super) fn of(keyword: &str) -> Option<OutlineKind> {
        Some(match keyword {
            "struct" => OutlineKind::Struct,
            "enum" => OutlineKind::Enum,
            "class" => OutlineKind::Class,
            "actor" => OutlineKind::Actor,
            "protocol" => OutlineKind::Protocol,
            "typealias" => OutlineKind::Alias,
            "associatedtype" => OutlineKind::AssociatedType,
            _ => return None,
        })
    }

    /// Whether it can have stored properties.
    pub(super) fn has_fields(self) -> bool {
        matches!(self, OutlineKind::Struct | OutlineKind::Class | OutlineKind::Actor)
    }
}

/// `: A, B where C` of a declaration or an extension, without the `:` and the `where`.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct Clauses {
    pub inherits: String,
    pub conditions: String,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct FieldOutline {
    pub name: String,
    pub ty: String,
    /// `ty` is not an annotation, but what an initial value calls. It may name no type.
    pub is_called: bool,
    pub is_let: bool,
    pub is_compiler_initialized: bool,
    pub storage: Option<Wrapper>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct CaseOutline {
    pub name: String,
    pub payload: Option<String>,
    pub is_indirect: bool,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct AccessorOutline {
    pub property: String,
    pub initializes: Vec<String>,
    pub accesses: Vec<String>,
}

/// A declaration with its extensions. Types are still text.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct Outline {
    /// `None` while only extensions of it have been seen.
    pub kind: Option<OutlineKind>,
    /// `<T : P>`.
    pub generics: String,
    pub clauses: Clauses,
    /// The extensions that add conformances.
    pub extensions: Vec<Clauses>,
    /// What an alias stands for.
    pub target: String,
    pub fields: Vec<FieldOutline>,
    pub cases: Vec<CaseOutline>,
    pub associated_types: Vec<(String, Clauses)>,
    pub init_accessors: Vec<AccessorOutline>,
    pub has_deinit: bool,
    pub has_failable_init: bool,
    pub is_move_only: bool,
    pub is_distributed: bool,
    pub has_hidden_layout: bool,
    /// It is a struct or enum that other modules can use, and is not `@frozen`.
    pub may_be_resilient: bool,
    pub is_imported: bool,
    /// It was not read to its end, or a name in it has two meanings. Nothing is known of its layout.
    pub is_uncertain: bool,
}

impl Outline {
    /// Every text in it that may name a type.
    pub fn type_texts(&self) -> impl Iterator<Item = &str> {
        let associated = self.associated_types.iter();
        let clauses = associated.clone().map(|it| &it.1).chain(&self.extensions);
        let clauses = clauses.chain([&self.clauses]).flat_map(|it| [&it.inherits, &it.conditions]);
        let fields = self.fields.iter().map(|field| &field.ty);
        let payloads = self.cases.iter().flat_map(|case| &case.payload);
        let own = [&self.generics, &self.target].into_iter().chain(associated.map(|it| &it.0));
        own.chain(clauses).chain(fields).chain(payloads).map(String::as_str)
    }
}

/// Where a text of declarations comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Provenance {
    Own,
    Imported,
    /// A module built with library evolution, whose layouts are hidden unless `@frozen`.
    Resilient,
}
