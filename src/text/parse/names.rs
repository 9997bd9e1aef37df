//! What a name in a type means: a generic parameter, a declared type, an alias or a module.

use super::TypeParser;
use crate::ir::{Name, Position, Substitution, Ty, TyKind, TypeEnv};
use crate::text::decl::{
    Head, OutlineKind, all_imported_names, enclosing, head, hidden_by, is_compiler_output,
    is_module, params_in_scope, qualifies_members,
};
use crate::text::error::{Parsed, suggestion};
use crate::text::lexical::is_word_byte;
use crate::text::scanner::Scanner;

/// How many bytes around a misspelt type are searched for its right spelling.
const NEARBY: usize = 2000;

impl<'db> TypeParser<'db, '_> {
    pub(super) fn named_type(&mut self, position: Position) -> Parsed<Ty> {
        let (db, start) = (self.db, self.scanner);
        let mut word = self.scanner.expect_word("a type")?.trim_matches('`');
        let mut name = self.name(word);
        // A parameter takes no arguments, so `Result<Result, E>` starts with the type that it hides.
        let has_arguments = self.scanner.peek() == b'<' && self.scanner.is_attached();
        if (self.params.contains(&name) && !has_arguments) || std::mem::take(&mut self.expects_pack)
        {
            return Ok(self.intern(TyKind::Param(name)));
        }
        if word == "Builtin" && self.scanner.eat(".") {
            let word = self.scanner.expect_word("a type of the `Builtin` module")?;
            let args = self.generic_args(Position::Formal)?;
            return Ok(match word {
                "AnyObject" => self.any_object(),
                _ => self.intern(TyKind::Builtin(self.name(word), args.into())),
            });
        }
        let mut found = self.find_in_scope(name);
        if found.is_none() && self.is_at_member_of_module(word) {
            self.scanner.eat(".");
            let module = name;
            word = self.scanner.expect_word("a type")?.trim_matches('`');
            name = self.name(word);
            let path = if is_module(db, module.as_str(db)) { module.join(db, word) } else { name };
            found = head(db, path).map(|head| (None, head));
        }
        match (word, found) {
            ("Any", _) => Ok(self.intern(TyKind::Existential(Box::default()))),
            ("AnyObject", _) => Ok(self.any_object()),
            (_, Some((parent, head))) => self.declared_type(parent, head, position),
            ("Self", None) if let Some(scope) = self.scope => Ok(self.own_type(scope)),
            (_, None) if let Some(this) = self.protocol_self() => {
                Ok(self.intern(TyKind::Member(this, name)))
            }
            (_, None) => {
                self.allow_undeclared(word, start)?;
                let args = self.generic_args(argument_position(word, position))?.into();
                Ok(self.intern(TyKind::Nominal { parent: None, name, args }))
            }
        }
    }

    /// Whether a dot comes next, after a word that names no type and so may name a module. The
    /// module's own name is not in its text, but what follows it is one of its types. The compiler
    /// never writes that name, so in its output the word is a type without a declaration.
    fn is_at_member_of_module(&self, word: &str) -> bool {
        let mut ahead = self.scanner;
        let is_own = |next| head(self.db, self.name(next)).is_some_and(|it| !it.is_imported);
        ahead.eat(".")
            && (is_module(self.db, word)
                || (!is_compiler_output(self.db) && ahead.word().is_some_and(is_own)))
    }

    /// A type that nothing declares may come from C, be local to a function, or be newer than the
    /// interfaces. So it counts as a slip only if all imports are Swift modules, which they never
    /// are in the compiler's own output, and a declared type has nearly the same name.
    fn allow_undeclared(&mut self, word: &str, place: Scanner<'_>) -> Parsed<()> {
        let may_be_slip = self.scope.is_none()
            && word.len() > 2
            && !word.starts_with('_')
            && self.undeclared.insert(self.name(word));
        let Some(imported) = all_imported_names(self.db).filter(|_| may_be_slip) else {
            return Ok(());
        };
        let text = place.text;
        let ends_word = |it: char| it.is_ascii() && !is_word_byte(it as u8);
        let start = text.floor_char_boundary(place.offset().saturating_sub(NEARBY));
        let end = text.floor_char_boundary(place.offset() + NEARBY);
        // A word that the window cuts is not one of the text.
        let mut nearby =
            text[start..end].split(ends_word).skip(usize::from(start > 0)).collect::<Vec<_>>();
        nearby.truncate(nearby.len().saturating_sub(usize::from(end < text.len())));
        let is_type = |it: &&str| {
            it.starts_with(char::is_uppercase) && head(self.db, self.name(it)).is_some()
        };
        let near = suggestion(word, nearby.into_iter().filter(is_type).chain(imported));
        if near.is_empty() {
            return Ok(());
        }
        Err(place.error(format!("the type `{word}` is not declared{near}")))
    }

    /// The type that sugar stands for. In an interface it is never one of the importing module.
    pub(super) fn standard_type(&self, name: &str, args: &[Ty]) -> Ty {
        let is_imported =
            self.scope.and_then(|it| head(self.db, it)).is_some_and(|it| it.is_imported);
        let path = is_imported.then(|| self.name("Swift").join(self.db, name));
        let found = head(self.db, path.unwrap_or_else(|| self.name(name)));
        let found = found.map(|it| hidden_by(self.db, it, args.len()).unwrap_or(it));
        Ty::nominal(self.db, found.map_or(name, |it| it.name.as_str(self.db)), args)
    }

    fn any_object(&self) -> Ty {
        self.intern(TyKind::Existential([self.intern(TyKind::AnyObject)].into()))
    }

    /// Within a protocol of this module, a name that nothing declares is an associated type.
    fn protocol_self(&self) -> Option<Ty> {
        let is_protocol = head(self.db, self.scope?)?.kind == OutlineKind::Protocol;
        let is_subject = matches!(self.scanner.peek(), b':' | b'=' | b'.');
        (is_protocol && is_subject).then(|| self.intern(TyKind::Param(self.name("Self"))))
    }

    /// The declaration that a plain name means here, with the type that it is nested in.
    fn find_in_scope(&self, name: Name) -> Option<(Option<Ty>, &'db Head)> {
        let (db, word) = (self.db, name.as_str(self.db));
        let Some(scope) = self.scope else { return head(db, name).map(|head| (None, head)) };
        // In `typealias Index = Index`, the second is one further out.
        let is_other = |it: &&Head| it.kind != OutlineKind::Alias || it.name != scope;
        let nested = enclosing(db, scope)
            .find_map(|outer| Some((outer, head(db, outer.name.join(db, word)).filter(is_other)?)));
        if let Some((outer, inner)) = nested.filter(|it| !qualifies_members(db, it.0)) {
            return Some((Some(self.own_type(outer.name)), inner));
        }
        // An imported declaration cannot mean a type of the module that imports it.
        let is_imported = head(db, scope).is_some_and(|it| it.is_imported);
        let name = if is_imported { self.name("Swift").join(db, word) } else { name };
        head(db, name).map(|head| (None, head))
    }

    /// The type that a declaration has within itself: its parameters are its arguments.
    fn own_type(&self, path: Name) -> Ty {
        let mut chain: Vec<&Head> = enclosing(self.db, path).collect();
        chain.reverse();
        let own = chain.into_iter().fold(None, |parent, head| {
            let args = head.params.iter().map(|&param| self.intern(TyKind::Param(param)));
            Some(match head.kind {
                OutlineKind::Protocol => self.intern(TyKind::Param(self.name("Self"))),
                _ => self.intern(TyKind::Nominal { parent, name: head.name, args: args.collect() }),
            })
        });
        own.unwrap_or_else(|| Ty::unknown(self.db))
    }

    /// Reads what follows a dot.
    pub(super) fn member_type(&mut self, base: Ty, position: Position) -> Parsed<Ty> {
        let db = self.db;
        let word = self.scanner.expect_word("a member type")?.trim_matches('`');
        let TyKind::Nominal { name: outer, .. } = base.kind(db) else {
            return Ok(self.intern(TyKind::Member(base, self.name(word))));
        };
        let name = outer.join(db, word);
        if let Some(head) = head(db, name) {
            return self.declared_type(Some(base), head, position);
        }
        let params = params_in_scope(db, *outer);
        let argument =
            params.iter().zip(base.generic_args(db)).rfind(|(param, _)| param.as_str(db) == word);
        if let Some((_, argument)) = argument {
            return Ok(argument);
        }
        let args = self.generic_args(Position::Formal)?.into();
        Ok(self.intern(TyKind::Nominal { parent: Some(base), name, args }))
    }

    /// Reads the generic arguments of a declared type or alias.
    fn declared_type(&mut self, parent: Option<Ty>, head: &Head, position: Position) -> Parsed<Ty> {
        let db = self.db;
        let mut args = self.generic_args(argument_position(head.name.as_str(db), position))?;
        let head = hidden_by(db, head, args.len()).unwrap_or(head);
        if let Some(pack) = head.pack
            && let Some(length) = (args.len() + 1).checked_sub(head.params.len())
            && !(length == 1 && matches!(args[pack].kind(db), TyKind::Pack(_)))
        {
            let elements = args.drain(pack..pack + length).collect();
            args.insert(pack, self.intern(TyKind::Pack(elements)));
        }
        // Within a generic type, its bare name stands for the type itself.
        if args.is_empty()
            && self.scope.is_some()
            && head.params.iter().all(|it| self.params.contains(it))
        {
            args.extend(head.params.iter().map(|&param| self.intern(TyKind::Param(param))));
        }
        let nominal = |args: Vec<Ty>| {
            Ty::new(db, TyKind::Nominal { parent, name: head.name, args: args.into() })
        };
        match head.kind {
            OutlineKind::AssociatedType => {
                let base = parent.unwrap_or_else(|| Ty::unknown(db));
                Ok(self.intern(TyKind::Member(base, self.name(head.name.last_segment(db)))))
            }
            OutlineKind::Protocol => Ok(self.intern(TyKind::Existential([nominal(args)].into()))),
            OutlineKind::Alias => {
                let is_in_protocol = parent.filter(|it| matches!(it.kind(db), TyKind::Param(_)));
                let args = is_in_protocol.into_iter().chain(nominal(args).generic_args(db));
                let target = self.expand_alias(head, args)?;
                // Lowering reads declarations, so the text of a declaration must not ask for it.
                let needs_lowering = position == Position::Lowered && self.scope.is_none();
                Ok(if needs_lowering { TypeEnv::new(db, None).lower(target) } else { target })
            }
            _ => Ok(nominal(args)),
        }
    }

    fn expand_alias(&mut self, alias: &Head, args: impl Iterator<Item = Ty>) -> Parsed<Ty> {
        let db = self.db;
        let params = params_in_scope(db, alias.name);
        let mut inner = TypeParser::new(db, &alias.target, Some(alias.name), params.clone());
        (inner.depth, inner.budget) = (self.depth, self.budget);
        let target = inner.formal_type();
        self.budget = inner.budget;
        let target = target.map_err(|mut error| {
            if !error.message.starts_with("in the alias") {
                error.message =
                    format!("in the alias `{}`: {}", alias.name.as_str(db), error.message);
            }
            error.offset = self.scanner.previous_end().saturating_sub(1);
            error
        })?;
        Ok(Substitution::from_pairs(params.into_iter().zip(args)).apply_formal(db, target))
    }
}

/// SIL lowers the payload of an optional, and no other generic argument.
fn argument_position(name: &str, position: Position) -> Position {
    if matches!(name, "Optional" | "Swift.Optional") { position } else { Position::Formal }
}
