//! The grammar of types.

use super::TypeParser;
use super::function_types::FunctionAttributes;
use crate::ir::{
    BoxField, BoxType, Generics, MetatypeRepr, Position, TupleElement, Ty, TyKind, Wrapper,
};
use crate::text::decl::suppressed_protocol;
use crate::text::error::Parsed;
use crate::text::lexical::is_word_byte;

/// How a protocol's name, or `.Type` after it, is to be read.
#[derive(Clone, Copy, PartialEq)]
enum Prefix {
    Any,
    Nothing,
}

/// The value of an integer literal. A declaration has it as its source does: `0x10`, `1_000`.
fn integer(literal: &str) -> Option<i64> {
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2)];
    let is_there = |(prefix, _): &(&str, u32)| literal.trim_start_matches('-').starts_with(prefix);
    let (prefix, radix) = prefixes.into_iter().find(is_there).unwrap_or(("", 10));
    i64::from_str_radix(&literal.replacen(prefix, "", 1).replace('_', ""), radix).ok()
}

impl TypeParser<'_, '_> {
    pub(super) fn intern(&self, kind: TyKind) -> Ty {
        Ty::new(self.db, kind)
    }

    pub(super) fn ty(&mut self, position: Position) -> Parsed<Ty> {
        let ty = self.nested(|this| this.attributed(position))?;
        if ty.is_oversized(self.db) { Err(self.too_large()) } else { Ok(ty) }
    }

    fn attributed(&mut self, position: Position) -> Parsed<Ty> {
        let mut attributes = FunctionAttributes::default();
        while self.scanner.peek() == b'@' || self.sees_nonsending() {
            let before = self.scanner;
            self.scanner.eat("@");
            let name = self.scanner.expect_word("an attribute")?;
            let repr = match name {
                "opened" | "dynamic_self" | "_opaqueReturnTypeOf" | "substituted" => {
                    self.scanner = before;
                    break;
                }
                "pack_element" => return self.pack_element(),
                "thin" => MetatypeRepr::Thin,
                "thick" => MetatypeRepr::Thick,
                "objc_metatype" => MetatypeRepr::ObjC,
                _ => match Wrapper::SPELLINGS.iter().find(|(_, spelling)| *spelling == name) {
                    Some(&(wrapper, _)) => return Ok(self.ty(position)?.wrapped(self.db, wrapper)),
                    None => {
                        self.function_attribute(name, before.offset(), &mut attributes)?;
                        continue;
                    }
                },
            };
            return match *self.ty(Position::Formal)?.kind(self.db) {
                TyKind::Metatype(_, instance) => {
                    Ok(self.intern(TyKind::Metatype(Some(repr), instance)))
                }
                TyKind::ExistentialMetatype(_, instance) => {
                    Ok(self.intern(TyKind::ExistentialMetatype(Some(repr), instance)))
                }
                _ => Err(before.error(format!("`@{name}` needs a metatype, such as `T.Type`"))),
            };
        }
        let outer = self.params.len();
        let ty = self.under_generics(attributes, position);
        self.params.truncate(outer);
        ty
    }

    /// `nonisolated(nonsending)` is an attribute of a function type without the `@`.
    fn sees_nonsending(&self) -> bool {
        let mut ahead = self.scanner;
        ahead.eat_all(&["nonisolated", "("])
    }

    fn pack_element(&mut self) -> Parsed<Ty> {
        self.scanner.expect("(")?;
        let id = self.uuid()?;
        self.scanner.expect(")")?;
        self.expects_pack = true;
        let pack = self.ty(Position::Formal)?;
        self.expects_pack = false;
        Ok(self.intern(TyKind::PackElement(id, pack)))
    }

    /// What follows the attributes. The generic parameters that it brings into scope stay there.
    fn under_generics(&mut self, attributes: FunctionAttributes, position: Position) -> Parsed<Ty> {
        let outer = self.params.len();
        let generics = self.generics()?;
        if self.scanner.peek() == b'{' {
            return self.box_type(generics, outer);
        }
        if generics.is_some() || !attributes.is_empty() || self.scanner.sees("@substituted") {
            return self.function_type(attributes, generics, position);
        }
        if self.scanner.eat("repeat") {
            let pattern = self.ty(position)?;
            return Ok(self.intern(TyKind::Repeat(pattern)));
        }
        if self.scanner.eat("each") {
            let pack = self.ty(Position::Formal)?;
            return Ok(self.intern(TyKind::Each(pack)));
        }
        if self.scanner.eat("some") {
            self.composition(Prefix::Any, position)?;
            return Ok(Ty::unknown(self.db));
        }
        let prefix = if self.scanner.eat("any") { Prefix::Any } else { Prefix::Nothing };
        self.composition(prefix, position)
    }

    fn box_type(&mut self, generics: Option<Generics>, outer: usize) -> Parsed<Ty> {
        self.scanner.expect("{")?;
        let fields = self.list("}", |this| {
            let is_let = this.scanner.eat("let");
            if !is_let {
                this.scanner.expect("var")?;
            }
            Ok(BoxField { is_let, ty: this.ty(Position::Lowered)? })
        })?;
        self.params.truncate(outer);
        let generics = match generics {
            Some(generics) => Some((generics, self.generic_args(Position::Formal)?.into())),
            None => None,
        };
        Ok(self.intern(TyKind::Box(Box::new(BoxType { generics, fields: fields.into() }))))
    }

    /// `<A, B>` if it comes next on this line.
    pub(super) fn generic_args(&mut self, position: Position) -> Parsed<Vec<Ty>> {
        if self.scanner.peek() != b'<' || self.scanner.is_on_new_line() {
            return Ok(Vec::new());
        }
        self.scanner.eat("<");
        self.list(">", |this| this.ty(position))
    }

    fn composition(&mut self, prefix: Prefix, position: Position) -> Parsed<Ty> {
        let first = self.postfix(prefix, position)?;
        if self.scanner.peek() != b'&' {
            return Ok(first);
        }
        let (mut members, mut metatypes) = (self.members_of(first), 0);
        while metatypes == 0 && self.scanner.eat("&") {
            let mut next = self.nested(|this| this.postfix(Prefix::Any, position))?;
            // Swift prints `any (P & ~Copyable).Type` without its parentheses.
            while let TyKind::ExistentialMetatype(_, instance) = *next.kind(self.db) {
                (next, metatypes) = (instance, metatypes + 1);
            }
            members.extend(self.members_of(next));
        }
        let existential = self.intern(TyKind::Existential(members.into()));
        Ok((0..metatypes)
            .fold(existential, |ty, _| self.intern(TyKind::ExistentialMetatype(None, ty))))
    }

    fn members_of(&self, ty: Ty) -> Vec<Ty> {
        match ty.kind(self.db) {
            TyKind::Existential(members) => members.to_vec(),
            _ => vec![ty],
        }
    }

    fn postfix(&mut self, prefix: Prefix, position: Position) -> Parsed<Ty> {
        let db = self.db;
        // `(any P).Type` is the metatype of the existential, and `P.Type` an existential metatype.
        let mut ahead = self.scanner;
        let mut is_concrete = prefix == Prefix::Nothing
            && ahead.eat("(")
            && (ahead.sees("any")
                || ahead.eat_all(&["Any", ")"])
                || ahead.eat_all(&["AnyObject", ")"]));
        let mut ty = self.primary(position)?;
        let existential = |this: &Self, ty: Ty| match ty.kind(db) {
            TyKind::Nominal { .. } if prefix == Prefix::Any => {
                this.intern(TyKind::Existential([ty].into()))
            }
            _ => ty,
        };
        loop {
            if ty.is_oversized(db) {
                return Err(self.too_large());
            }
            let is_suffix = self.scanner.is_attached();
            ty = if is_suffix && (self.scanner.eat("?") || self.scanner.eat("!")) {
                self.standard_type("Optional", &[existential(self, ty)])
            } else if self.scanner.sees("...") || !self.scanner.eat(".") {
                return Ok(if ty.optional_payload(db).is_some() {
                    ty
                } else {
                    existential(self, ty)
                });
            } else if self.scanner.eat("Protocol") {
                self.intern(TyKind::Metatype(None, ty))
            } else if self.scanner.eat("Type") {
                let instance = existential(self, ty);
                let is_existential = matches!(
                    instance.kind(db),
                    TyKind::Existential(_) | TyKind::ExistentialMetatype(..)
                );
                self.intern(match is_existential && !std::mem::take(&mut is_concrete) {
                    true => TyKind::ExistentialMetatype(None, instance),
                    false => TyKind::Metatype(None, instance),
                })
            } else {
                self.member_type(ty, position)?
            };
        }
    }

    fn primary(&mut self, position: Position) -> Parsed<Ty> {
        match self.scanner.peek() {
            b'(' => self.parenthesized(position),
            b'[' => self.collection(),
            b'~' => {
                self.scanner.eat("~");
                let protocol = suppressed_protocol(&mut self.scanner)?;
                let inverse = self.intern(TyKind::Inverse(self.name(protocol)));
                Ok(self.intern(TyKind::Existential([inverse].into())))
            }
            b'@' => self.special_root(),
            b'-' | b'0'..=b'9' => {
                let before = self.scanner;
                let literal = self.scanner.take_while(|byte| byte == b'-' || is_word_byte(byte));
                let value = literal.and_then(integer).ok_or_else(|| before.expected("a type"))?;
                Ok(self.intern(TyKind::Integer(value)))
            }
            _ if self.scanner.eat_all(&["Pack", "{"]) => {
                let elements = self.list("}", |this| this.ty(position))?;
                Ok(self.intern(TyKind::Pack(elements.into())))
            }
            _ => self.named_type(position),
        }
    }

    /// A tuple, a function without attributes, or a type in parentheses.
    fn parenthesized(&mut self, position: Position) -> Parsed<Ty> {
        let mut ahead = self.scanner;
        let is_labelled = ahead.eat_all(&["(", "_", ":"]);
        let elements = self.elements(position)?;
        if self.sees_arrow() {
            return self.finish_function(FunctionAttributes::default(), elements, position);
        }
        let tuple: Box<[TupleElement]> =
            elements.iter().map(|it| TupleElement { label: it.label, ty: it.param.ty }).collect();
        Ok(match *tuple {
            [TupleElement { label: None, ty }]
                if !is_labelled && !matches!(ty.kind(self.db), TyKind::Repeat(_)) =>
            {
                ty
            }
            _ => self.intern(TyKind::Tuple(tuple)),
        })
    }

    /// `[T]`, `[K: V]` or `[3 of T]`.
    fn collection(&mut self) -> Parsed<Ty> {
        self.scanner.expect("[")?;
        let mut args = vec![self.formal_type()?];
        let forms = [(":", "Dictionary"), ("of", "InlineArray")];
        let form = forms.into_iter().find(|(separator, _)| self.scanner.eat(separator));
        if form.is_some() {
            args.push(self.formal_type()?);
        }
        self.scanner.expect("]")?;
        Ok(self.standard_type(form.map_or("Array", |(_, name)| name), &args))
    }

    /// The attributes that apply to the root of a path and not to the whole type.
    fn special_root(&mut self) -> Parsed<Ty> {
        if self.scanner.eat_all(&["@opened", "("]) {
            let id = self.uuid()?;
            self.scanner.expect(",")?;
            self.scanner.eat("any");
            let existential =
                self.nested(|this| this.composition(Prefix::Any, Position::Formal))?;
            self.scanner.expect(")")?;
            self.scanner.expect("Self")?;
            Ok(self.intern(TyKind::Opened(id, existential)))
        } else if self.scanner.eat("@dynamic_self") {
            Ok(self.nested(|this| this.class_path())?.wrapped(self.db, Wrapper::DynamicSelf))
        } else if self.scanner.eat("@_opaqueReturnTypeOf") && self.scanner.peek() == b'(' {
            let origin = self.bracketed_text()?;
            self.scanner.expect_word("`__`")?;
            let args = self.generic_args(Position::Formal)?;
            Ok(self.intern(TyKind::Opaque(origin, args.into())))
        } else {
            Err(self.scanner.expected("a type"))
        }
    }

    /// `A.B`, up to a `.Type`.
    fn class_path(&mut self) -> Parsed<Ty> {
        let mut ty = self.named_type(Position::Formal)?;
        while !self.scanner.sees(".Type") && !ty.is_oversized(self.db) && self.scanner.eat(".") {
            ty = self.member_type(ty, Position::Formal)?;
        }
        Ok(ty)
    }
}
