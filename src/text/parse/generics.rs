//! The grammar of generic signatures and constraints.

use super::TypeParser;
use crate::ir::{
    GenericLevel, GenericParam, GenericParamKind, Generics, Relation, Requirement, Ty, TyKind,
};
use crate::text::error::{Parsed, SyntaxError};
use crate::{Code, limits};

impl TypeParser<'_, '_> {
    /// `<…><…>` if it comes next. Its parameters come into scope.
    pub(super) fn generics(&mut self) -> Parsed<Option<Generics>> {
        let mut levels = Vec::new();
        while self.scanner.peek() == b'<' {
            levels.push(self.generic_level()?);
            self.within_signature_limit(
                levels.iter().map(|it| it.requirements.len().max(1)).sum(),
            )?;
        }
        Ok((!levels.is_empty()).then(|| Generics::new(self.db, levels)))
    }

    pub fn generic_level(&mut self) -> Parsed<GenericLevel> {
        // A constraint may name a parameter that comes after it.
        let names = crate::text::decl::param_names(self.scanner);
        self.within_signature_limit(self.params.len() + names.len())?;
        self.params.extend(names.into_iter().map(|name| crate::ir::Name::new(self.db, name)));
        let mut level = GenericLevel::default();
        self.scanner.expect("<")?;
        while !self.scanner.sees("where") && !self.scanner.sees(">") {
            if !level.params.is_empty() {
                self.scanner.expect(",")?;
            }
            self.generic_param(&mut level)?;
        }
        if self.scanner.eat("where") {
            level.requirements.extend(self.requirements()?);
        }
        self.scanner.expect(">")?;
        Ok(level)
    }

    fn within_signature_limit(&self, count: usize) -> Parsed<()> {
        let limit = limits::SIGNATURE;
        if count <= limit as usize {
            return Ok(());
        }
        let message = format!("this signature has more than {limit} parameters or requirements");
        Err(SyntaxError::new(Code::Limit, self.scanner.offset(), message))
    }

    fn generic_param(&mut self, level: &mut GenericLevel) -> Parsed<()> {
        let (is_pack, is_value) = (self.scanner.eat("each"), self.scanner.eat("let"));
        let word = self.scanner.expect_word("a generic parameter")?;
        let name = self.name(word);
        let mut kind = if is_pack { GenericParamKind::Pack } else { GenericParamKind::Type };
        if self.scanner.eat(":") {
            let constraint = self.constraint()?;
            let mut subject = self.intern(TyKind::Param(name));
            if is_pack {
                subject = self.intern(TyKind::Repeat(self.intern(TyKind::Each(subject))));
            }
            match is_value {
                true => kind = GenericParamKind::Value(constraint),
                false => level.requirements.push(Requirement {
                    subject,
                    relation: Relation::Conforms,
                    constraint,
                }),
            }
        }
        level.params.push(GenericParam { name, kind });
        Ok(())
    }

    /// What follows `where`.
    pub fn requirements(&mut self) -> Parsed<Vec<Requirement>> {
        let mut requirements = Vec::new();
        loop {
            let subject = self.formal_type()?;
            requirements.push(if self.scanner.eat("==") {
                Requirement { subject, relation: Relation::Equals, constraint: self.formal_type()? }
            } else {
                self.scanner.expect(":")?;
                Requirement {
                    subject,
                    relation: Relation::Conforms,
                    constraint: self.constraint()?,
                }
            });
            self.within_signature_limit(requirements.len())?;
            if !self.scanner.eat(",") {
                return Ok(requirements);
            }
        }
    }

    /// A protocol, class, layout or inverse, or a composition of them.
    pub fn constraint(&mut self) -> Parsed<Ty> {
        if self.scanner.eat("class") {
            return Ok(self.intern(TyKind::AnyObject));
        }
        // A layout with a size: `_Trivial(64)`.
        let mut ahead = self.scanner;
        if ahead.word().is_some_and(|word| word.starts_with("_Trivial")) && ahead.peek() == b'(' {
            ahead.bracketed()?;
            let layout = Ty::nominal(self.db, ahead.since(self.scanner.offset()), &[]);
            self.scanner = ahead;
            return Ok(layout);
        }
        let ty = self.formal_type()?;
        Ok(match ty.kind(self.db) {
            TyKind::Existential(members) if members.len() == 1 => members[0],
            _ => ty,
        })
    }
}
