//! Types as text, spelled as the Swift compiler spells them.

use std::fmt::Write;

use super::facts::is_error;
use super::lower::has_specifier;
use super::{
    BoxType, CalleeConvention, Convention, Coroutine, FormalFunction, FunctionType,
    GenericParamKind, Generics, MetatypeRepr, Param, Relation, SilType, Ty, TyKind, Wrapper,
};
use crate::Db;
use crate::ir::Name;

impl Ty {
    /// The type as SIL spells it, without the `$`.
    pub fn display(self, db: &dyn Db) -> String {
        let mut out = String::new();
        TypePrinter { db, out: &mut out, uuids: &[] }.ty(self);
        out
    }
}

impl SilType {
    /// The type as SIL spells it: `$*Int`.
    pub fn display(self, db: &dyn Db) -> String {
        format!("${}{}", if self.is_address { "*" } else { "" }, self.ty.display(db))
    }
}

/// Appends types to a text.
pub(crate) struct TypePrinter<'a> {
    pub db: &'a dyn Db,
    pub out: &'a mut String,
    /// The UUID of each opened type, as it is written. One that is not listed gets a UUID made from its number.
    pub uuids: &'a [&'a str],
}

fn spelling<T: PartialEq>(table: &[(T, &'static str)], wanted: &T) -> Option<&'static str> {
    table.iter().find(|(it, _)| it == wanted).map(|&(_, text)| text)
}

impl TypePrinter<'_> {
    fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn name(&mut self, name: Name) {
        self.out.push_str(name.as_str(self.db));
    }

    /// A name that is no plain identifier stands in backticks. A layout such as `_Trivial(64)` does not.
    fn path(&mut self, path: &str) {
        let is_plain = |it: char| !it.is_ascii() || it.is_alphanumeric() || matches!(it, '_' | '$');
        self.list(path.split('.'), ".", |this, name| {
            let is_bare = name.chars().all(is_plain) || name.starts_with("_Trivial");
            let quote = if is_bare { "" } else { "`" };
            this.out.extend([quote, name, quote]);
        });
    }

    fn attribute(&mut self, name: Option<&str>) {
        if let Some(name) = name {
            self.out.extend(["@", name, " "]);
        }
    }

    fn words(&mut self, words: impl IntoIterator<Item = Name>) {
        self.out.extend(words.into_iter().flat_map(|word| [word.as_str(self.db), " "]));
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(separator);
            }
            print(self, item);
        }
    }

    fn args(&mut self, args: &[Ty]) {
        if !args.is_empty() {
            self.text("<");
            self.list(args, ", ", |this, &ty| this.ty(ty));
            self.text(">");
        }
    }

    pub fn uuid(&mut self, id: u32) {
        match self.uuids.get(id as usize) {
            Some(uuid) => self.text(uuid),
            None => _ = write!(self.out, "\"00000000-0000-0000-0000-{id:012X}\""),
        }
    }

    pub fn ty(&mut self, ty: Ty) {
        let db = self.db;
        match ty.kind(db) {
            TyKind::Nominal { parent, name, args } => {
                match parent {
                    Some(parent) => {
                        self.ty(*parent);
                        self.text(".");
                        self.path(name.last_segment(db));
                    }
                    None => self.path(name.as_str(db)),
                }
                // A nominal type's pack argument is written as its elements.
                let args = args.iter().flat_map(|arg| match arg.kind(db) {
                    TyKind::Pack(elements) if !elements.is_empty() => &**elements,
                    _ => std::slice::from_ref(arg),
                });
                self.args(&args.copied().collect::<smallvec::SmallVec<[Ty; 4]>>());
            }
            TyKind::Builtin(name, args) => {
                self.out.extend(["Builtin.", name.as_str(db)]);
                self.args(args);
            }
            TyKind::Param(name) => self.name(*name),
            TyKind::Member(base, name) => {
                self.enclosed(*base, matches!(base.kind(db), TyKind::Each(_)));
                self.out.extend([".", name.as_str(db)]);
            }
            TyKind::Tuple(elements) => {
                let is_single = matches!(**elements, [only]
                    if only.label.is_none() && !matches!(only.ty.kind(db), TyKind::Repeat(_)));
                self.text(if is_single { "(_: " } else { "(" });
                self.list(elements, ", ", |this, element| {
                    this.out
                        .extend(element.label.iter().flat_map(|label| [label.as_str(db), ": "]));
                    this.ty(element.ty);
                });
                self.text(")");
            }
            TyKind::Function(function) => self.function(function),
            TyKind::FormalFunction(function) => self.formal_function(function),
            TyKind::Metatype(repr, instance) => {
                self.metatype_repr(*repr);
                match instance.kind(db) {
                    TyKind::Existential(members) => {
                        self.text("(any ");
                        self.composition(members);
                        self.text(")");
                    }
                    _ => self.enclosed(*instance, !self.is_simple(*instance)),
                }
                self.text(".Type");
            }
            TyKind::ExistentialMetatype(repr, instance) => {
                self.metatype_repr(*repr);
                self.text("any ");
                self.existential_instance(*instance);
                self.text(".Type");
            }
            TyKind::Existential(members) => {
                if !self.is_bare(members) {
                    self.text("any ");
                }
                self.composition(members);
            }
            TyKind::AnyObject => self.text("AnyObject"),
            TyKind::Inverse(name) => self.out.extend(["~", name.as_str(db)]),
            TyKind::Opened(id, existential) => {
                self.text("@opened(");
                self.uuid(*id);
                self.text(", ");
                self.ty(*existential);
                self.text(") Self");
            }
            TyKind::PackElement(id, pack) => {
                self.text("@pack_element(");
                self.uuid(*id);
                self.text(") ");
                self.ty(*pack);
            }
            TyKind::Opaque(origin, args) => {
                self.out.extend(["@_opaqueReturnTypeOf(", origin.as_str(db), ") __"]);
                self.args(args);
            }
            TyKind::Box(layout) => self.box_type(layout),
            TyKind::Wrapped(wrapper, inner) => {
                self.attribute(spelling(&Wrapper::SPELLINGS, wrapper));
                self.ty(*inner);
            }
            TyKind::Pack(elements) => {
                self.text("Pack{");
                self.list(elements, ", ", |this, &ty| this.ty(ty));
                self.text("}");
            }
            TyKind::Repeat(inner) => {
                self.text("repeat ");
                self.ty(*inner);
            }
            TyKind::Each(inner) => {
                self.text("each ");
                self.ty(*inner);
            }
            TyKind::Integer(value) => _ = write!(self.out, "{value}"),
            TyKind::Unknown => self.text("_"),
        }
    }

    fn enclosed(&mut self, ty: Ty, needs_parentheses: bool) {
        self.text(if needs_parentheses { "(" } else { "" });
        self.ty(ty);
        self.text(if needs_parentheses { ")" } else { "" });
    }

    /// Whether `.Type` may follow without parentheses.
    fn is_simple(&self, ty: Ty) -> bool {
        match ty.kind(self.db) {
            TyKind::Member(base, _) => {
                matches!(base.kind(self.db), TyKind::Each(_)) || self.is_simple(*base)
            }
            TyKind::Nominal { .. } | TyKind::Builtin(..) | TyKind::Param(_) | TyKind::Tuple(_) => {
                true
            }
            TyKind::Metatype(repr, _) => repr.is_none(),
            TyKind::Wrapped(Wrapper::DynamicSelf, _) => true,
            _ => false,
        }
    }

    /// `Any` and `AnyObject` need no `any`.
    fn is_bare(&self, members: &[Ty]) -> bool {
        members.iter().all(|member| *member.kind(self.db) == TyKind::AnyObject)
    }

    fn composition(&mut self, members: &[Ty]) {
        self.text(if members.is_empty() { "Any" } else { "" });
        self.list(members, " & ", |this, &ty| this.ty(ty));
    }

    fn existential_instance(&mut self, instance: Ty) {
        match instance.kind(self.db) {
            TyKind::Existential(members) => {
                let is_inverse = |ty: &Ty| matches!(ty.kind(self.db), TyKind::Inverse(_));
                let is_compound = members.len() > 1 || members.iter().any(is_inverse);
                self.text(if is_compound { "(" } else { "" });
                self.composition(members);
                self.text(if is_compound { ")" } else { "" });
            }
            TyKind::ExistentialMetatype(_, inner) => {
                self.existential_instance(*inner);
                self.text(".Type");
            }
            _ => self.ty(instance),
        }
    }

    fn metatype_repr(&mut self, repr: Option<MetatypeRepr>) {
        self.attribute(repr.map(|repr| match repr {
            MetatypeRepr::Thin => "thin",
            MetatypeRepr::Thick => "thick",
            MetatypeRepr::ObjC => "objc_metatype",
        }));
    }

    fn generics(&mut self, generics: Generics) {
        let db = self.db;
        for level in generics.levels(db) {
            self.text("<");
            self.list(&level.params, ", ", |this, param| match param.kind {
                GenericParamKind::Type => this.name(param.name),
                GenericParamKind::Pack => this.out.extend(["each ", param.name.as_str(db)]),
                GenericParamKind::Value(ty) => {
                    this.out.extend(["let ", param.name.as_str(db), " : "]);
                    this.ty(ty);
                }
            });
            self.text(if level.requirements.is_empty() { "" } else { " where " });
            self.list(&level.requirements, ", ", |this, requirement| {
                this.ty(requirement.subject);
                this.text(if requirement.relation == Relation::Equals { " == " } else { " : " });
                match requirement.constraint.kind(db) {
                    TyKind::Existential(members) if requirement.relation == Relation::Conforms => {
                        this.composition(members)
                    }
                    _ => this.ty(requirement.constraint),
                }
            });
            self.text(">");
        }
        self.text(" ");
    }

    fn box_type(&mut self, layout: &BoxType) {
        layout.generics.iter().for_each(|(generics, _)| self.generics(*generics));
        self.text("{");
        self.list(&layout.fields, ",", |this, field| {
            this.text(if field.is_let { " let " } else { " var " });
            this.ty(field.ty);
        });
        self.text(" }");
        if let Some((_, args)) = &layout.generics {
            self.text(" ");
            self.args(args);
        }
    }

    fn param(&mut self, param: &Param) {
        self.words(param.attributes);
        self.attribute(spelling(&Convention::SPELLINGS, &param.convention));
        self.ty(param.ty);
    }

    fn function(&mut self, function: &FunctionType) {
        let db = self.db;
        let is_late = |it: &Name| it.as_str(db).contains("lifetime");
        self.attribute(function.coroutine.and_then(|it| spelling(&Coroutine::SPELLINGS, &it)));
        self.words(function.attributes.iter().copied().filter(|it| !is_late(it)));
        if let Some(representation) = function.representation {
            self.out.extend(["@convention(", representation.as_str(db), ") "]);
        }
        self.attribute(function.is_noescape.then_some("noescape"));
        self.attribute(function.is_sendable.then_some("Sendable"));
        self.attribute(function.is_async.then_some("async"));
        self.attribute(match function.callee {
            CalleeConvention::Unowned => None,
            CalleeConvention::Guaranteed => Some("callee_guaranteed"),
            CalleeConvention::Owned => Some("callee_owned"),
        });
        self.words(function.attributes.iter().copied().filter(is_late));
        function.generics.iter().for_each(|&generics| self.generics(generics));
        if let Some((generics, _)) = function.pattern {
            self.text("@substituted ");
            self.generics(generics);
        }
        self.text("(");
        self.list(&function.params, ", ", Self::param);
        self.text(") -> ");
        self.outputs(function);
        if let Some((_, args)) = &function.pattern {
            self.text(" for ");
            self.args(args);
        }
    }

    fn outputs(&mut self, function: &FunctionType) {
        let yields = function.yields.iter().map(|&it| (Some("yields"), it));
        let results = function.results.iter().map(|&it| (None, it));
        let error = function.error.map(|it| {
            let role = match it.convention {
                Convention::Out => "error_indirect",
                Convention::Unowned => "error_unowned",
                _ => "error",
            };
            (Some(role), Param { convention: Convention::Unowned, ..it })
        });
        let mut outputs: smallvec::SmallVec<[_; 2]> = yields.chain(results).chain(error).collect();
        // The first output holds the lifetime dependence of them all, which stands before the list.
        if let Some((_, first)) = outputs.first_mut()
            && let Some(attributes) = first.attributes
            && let Some((dependence, rest)) = attributes.as_str(self.db).split_once(')')
        {
            self.out.extend([dependence, ") "]);
            first.attributes = rest.strip_prefix(' ').map(|it| Name::new(self.db, it));
        }
        // Without parentheses, an inner function would take our `for <…>`, and a tuple would
        // read as several results.
        let is_bare = matches!(&*outputs, [(role, only)]
            if (function.pattern.is_none() || only.ty.as_function(self.db).is_none())
                && (role.is_some() || only.convention != Convention::Unowned || only.ty.as_tuple(self.db).is_none()));
        self.text(if is_bare { "" } else { "(" });
        self.list(&outputs, ", ", |this, (role, output)| {
            this.attribute(*role);
            this.param(output);
        });
        self.text(if is_bare { "" } else { ")" });
    }

    fn formal_function(&mut self, function: &FormalFunction) {
        self.words(function.attributes.iter().copied());
        self.text("(");
        self.list(&function.params, ", ", |this, param| {
            this.words(param.specifier);
            let is_inout = has_specifier(this.db, param.specifier, "inout");
            let is_function = matches!(param.ty.kind(this.db), TyKind::FormalFunction(_));
            let is_escaping = is_function && !param.is_noescape && !is_inout && !param.is_variadic;
            this.attribute(is_escaping.then_some("escaping"));
            this.ty(param.ty);
            this.text(if param.is_variadic { "..." } else { "" });
        });
        self.text(if function.is_async { ") async" } else { ")" });
        if let Some(thrown) = function.thrown {
            self.text(" throws");
            if !matches!(thrown.kind(self.db), TyKind::Existential(members) if is_error(self.db, members))
            {
                self.enclosed(thrown, true);
            }
        }
        self.text(if function.is_sending { " -> sending " } else { " -> " });
        self.ty(function.result);
    }
}
