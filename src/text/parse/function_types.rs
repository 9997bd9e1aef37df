//! The grammar of function types, lowered and formal.

use super::TypeParser;
use crate::ir::{
    CalleeConvention, Convention, Coroutine, FormalFunction, FormalParam, FunctionType, Generics,
    Name, Param, Position, Ty, TyKind,
};
use crate::text::error::{Parsed, suggestion};

/// The attributes before a function type.
#[derive(Default)]
pub(super) struct FunctionAttributes {
    /// What they say of a lowered function.
    lowered: FunctionType,
    /// Their text, which is all that a formal function keeps.
    formal: Vec<Name>,
}

impl FunctionAttributes {
    pub fn is_empty(&self) -> bool {
        self.formal.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    Result,
    Yield,
    Error,
}

/// What stands between commas in parentheses: an element of a tuple, a parameter or a result.
pub(super) struct ListElement {
    pub label: Option<Name>,
    pub param: Param,
    output: Output,
    specifier: Option<Name>,
    is_variadic: bool,
}

const PARAM_ATTRIBUTES: [&str; 11] = [
    "unowned",
    "_noMetadata",
    "sil_isolated",
    "sil_sending",
    "sil_transferring",
    "sil_implicit_leading_param",
    "noDerivative",
    "_nonEphemeral",
    "autoclosure",
    "escaping",
    "_addressable",
];
const SPECIFIERS: [&str; 8] =
    ["inout", "__owned", "__shared", "consuming", "borrowing", "isolated", "sending", "_const"];

impl TypeParser<'_, '_> {
    /// Reads the rest of an attribute whose name has been read.
    pub(super) fn function_attribute(
        &mut self,
        name: &str,
        start: usize,
        into: &mut FunctionAttributes,
    ) -> Parsed<()> {
        let function = &mut into.lowered;
        let coroutine = Coroutine::SPELLINGS.iter().find(|(_, spelling)| *spelling == name);
        let mut is_known = true;
        match name {
            "convention" if self.scanner.peek() == b'(' => {
                let text = self.bracketed_text()?;
                function.representation = Some(text).filter(|it| it.as_str(self.db) != "thick");
            }
            "callee_guaranteed" => function.callee = CalleeConvention::Guaranteed,
            "callee_owned" => function.callee = CalleeConvention::Owned,
            "noescape" => function.is_noescape = true,
            "Sendable" => function.is_sendable = true,
            "async" => function.is_async = true,
            _ if coroutine.is_some() => function.coroutine = coroutine.map(|&(kind, _)| kind),
            _ => {
                is_known = false;
                while self.scanner.is_attached()
                    && self.scanner.eat(".")
                    && self.scanner.word().is_some()
                {}
                if self.scanner.is_attached() && self.scanner.peek() == b'(' {
                    self.scanner.bracketed()?;
                }
            }
        }
        let text = self.name(&self.scanner.verbatim(self.scanner.since(start))?);
        into.formal.push(text);
        if !is_known {
            function.attributes.push(text);
        }
        Ok(())
    }

    pub(super) fn function_type(
        &mut self,
        mut attributes: FunctionAttributes,
        generics: Option<Generics>,
        position: Position,
    ) -> Parsed<Ty> {
        let outer = self.params.len();
        let pattern = if self.scanner.eat("@substituted") { self.generics()? } else { None };
        let function = &mut attributes.lowered;
        let is_lowered =
            generics.is_some() || pattern.is_some() || function.callee != CalleeConvention::Unowned;
        let position = if is_lowered { Position::Lowered } else { position };
        function.generics = generics;
        if self.scanner.peek() != b'(' {
            // An attribute on an alias: `@Sendable Handler`.
            let before = self.scanner;
            let ty = self.ty(position)?;
            let is_function =
                matches!(ty.kind(self.db), TyKind::Function(_) | TyKind::FormalFunction(_));
            return if is_function || position == Position::Formal {
                Ok(ty)
            } else if let Some(unknown) = attributes.lowered.attributes.first() {
                let name = unknown.as_str(self.db).trim_start_matches('@');
                let conventions = Convention::SPELLINGS.iter().map(|&(_, spelling)| spelling);
                let near = suggestion(name, conventions.filter(|&it| it != name));
                Err(before.error(format!("this type takes no attribute `@{name}`{near}")))
            } else {
                Err(before.expected("a function type"))
            };
        }
        let params = self.elements(position)?;
        if position == Position::Formal {
            return self.formal_function(attributes, params);
        }
        let mut function = self.lowered_function(attributes.lowered, params)?;
        if let Some(pattern) = pattern {
            self.params.truncate(outer);
            self.scanner.expect("for")?;
            self.scanner.expect("<")?;
            function.pattern = Some((pattern, self.list(">", Self::formal_type)?.into()));
        }
        Ok(function.intern(self.db))
    }

    pub(super) fn sees_arrow(&self) -> bool {
        ["->", "throws", "async", "rethrows"].iter().any(|token| self.scanner.sees(token))
    }

    /// Reads what follows the parameters.
    pub(super) fn finish_function(
        &mut self,
        attributes: FunctionAttributes,
        params: Vec<ListElement>,
        position: Position,
    ) -> Parsed<Ty> {
        match position {
            Position::Formal => self.formal_function(attributes, params),
            Position::Lowered => {
                Ok(self.lowered_function(attributes.lowered, params)?.intern(self.db))
            }
        }
    }

    fn lowered_function(
        &mut self,
        mut function: FunctionType,
        params: Vec<ListElement>,
    ) -> Parsed<FunctionType> {
        function.params = params.iter().map(|element| element.param).collect();
        function.is_async |= self.scanner.eat("async");
        self.scanner.expect("->")?;
        for ListElement { param, output, .. } in self.outputs()? {
            match output {
                Output::Result => function.results.push(param),
                Output::Yield => function.yields.push(param),
                Output::Error => function.error = Some(param),
            }
        }
        Ok(function)
    }

    /// A lifetime dependence stands before all the outputs, and is kept on the first.
    fn outputs(&mut self) -> Parsed<Vec<ListElement>> {
        let dependence = self.dependence()?;
        let mut outputs = self.output_list()?;
        if let (Some(dependence), Some(first)) = (dependence, outputs.first_mut()) {
            let others = first.param.attributes.map_or("", |it| it.as_str(self.db));
            first.param.attributes = Some(self.name(format!("{dependence} {others}").trim_end()));
        }
        Ok(outputs)
    }

    /// `@lifetime(borrow 0)`, or an older spelling of it, if that comes next.
    fn dependence(&mut self) -> Parsed<Option<String>> {
        const SPELLINGS: [&str; 5] = ["@lifetime", "@_lifetime", "_inherit", "_scope", "dependsOn"];
        let (start, mut ahead) = (self.scanner.offset(), self.scanner);
        if !SPELLINGS.iter().any(|it| ahead.eat(it)) || ahead.peek() != b'(' {
            return Ok(None);
        }
        ahead.bracketed()?;
        self.scanner = ahead;
        Ok(Some(ahead.verbatim(ahead.since(start))?.into_owned()))
    }

    fn output_list(&mut self) -> Parsed<Vec<ListElement>> {
        if self.scanner.peek() == b'(' {
            let before = self.scanner;
            let outputs = self.elements(Position::Lowered)?;
            if !self.scanner.sees("->") && !matches!(self.scanner.peek(), b'.' | b'?') {
                return Ok(outputs);
            }
            self.scanner = before;
        }
        Ok(vec![self.element(Position::Lowered)?])
    }

    fn formal_function(
        &mut self,
        attributes: FunctionAttributes,
        params: Vec<ListElement>,
    ) -> Parsed<Ty> {
        let is_async = self.scanner.eat("async");
        let mut thrown = None;
        if self.scanner.eat("throws") || self.scanner.eat("rethrows") {
            let any_error = TyKind::Existential([Ty::nominal(self.db, "Error", &[])].into());
            thrown = Some(self.intern(any_error));
            if self.scanner.eat("(") {
                let never = self.standard_type("Never", &[]);
                thrown = Some(self.formal_type()?).filter(|&it| it != never);
                self.scanner.expect(")")?;
            }
        }
        self.scanner.expect("->")?;
        let result = self.element(Position::Formal)?;
        let (is_sending, result) = (result.specifier.is_some(), result.param.ty);
        let db = self.db;
        let has = |it: &ListElement, word| {
            it.param.attributes.is_some_and(|it| it.as_str(db).contains(word))
        };
        let param = |it: &ListElement| FormalParam {
            specifier: it
                .specifier
                .or_else(|| has(it, "@autoclosure").then(|| self.name("@autoclosure"))),
            is_noescape: matches!(it.param.ty.kind(db), TyKind::FormalFunction(_))
                && !(has(it, "@escaping") || it.is_variadic || it.param.convention.is_inout()),
            ty: it.param.ty,
            is_variadic: it.is_variadic,
        };
        let params = params.iter().map(param).collect();
        let function = FormalFunction {
            attributes: attributes.formal,
            params,
            is_async,
            thrown,
            result,
            is_sending,
        };
        Ok(self.intern(TyKind::FormalFunction(Box::new(function))))
    }

    pub(super) fn elements(&mut self, position: Position) -> Parsed<Vec<ListElement>> {
        self.scanner.expect("(")?;
        self.list(")", |this| {
            let label = this.label();
            let element = this.element(position)?;
            // The default value of an enum's payload.
            if this.scanner.eat("=") {
                this.scanner.expression_until(|it| it.peek() == b',')?;
            }
            Ok(ListElement { label, ..element })
        })
    }

    /// `label:` or `label name:`.
    fn label(&mut self) -> Option<Name> {
        let mut ahead = self.scanner;
        let label = ahead.word()?;
        ahead.word();
        ahead.eat(":").then(|| self.scanner = ahead)?;
        (label != "_").then(|| self.name(label))
    }

    fn element(&mut self, position: Position) -> Parsed<ListElement> {
        let (mut convention, mut output, mut specifier) =
            (Convention::Unowned, Output::Result, None);
        let mut attributes = Vec::new();
        loop {
            if let Some(dependence) = self.dependence()? {
                attributes.push(dependence.into());
                continue;
            }
            let mut ahead = self.scanner;
            let is_attribute = ahead.eat("@");
            let Some(word) = ahead.word() else { break };
            let written = Convention::SPELLINGS
                .iter()
                .find(|(_, spelling)| is_attribute && *spelling == word);
            match (is_attribute, word) {
                _ if let Some(&(written, _)) = written => convention = written,
                (true, "yields") => output = Output::Yield,
                (true, "error") => (output, convention) = (Output::Error, Convention::Owned),
                (true, "error_unowned") => output = Output::Error,
                (true, "error_indirect") => (output, convention) = (Output::Error, Convention::Out),
                (true, _) if PARAM_ATTRIBUTES.contains(&word) => {
                    attributes.push(ahead.verbatim(ahead.since(self.scanner.offset()))?)
                }

                (false, _)
                    if SPECIFIERS.contains(&word)
                        && !matches!(ahead.peek(), b',' | b')' | b'.') =>
                {
                    let before = specifier.map_or("", |it: Name| it.as_str(self.db));
                    specifier = Some(self.name(format!("{before} {word}").trim_start()));
                    convention = if word == "inout" { Convention::Inout } else { convention };
                }
                _ => break,
            }
            self.scanner = ahead;
        }
        let attributes = (!attributes.is_empty()).then(|| self.name(&attributes.join(" ")));
        let param = Param { convention, ty: self.ty(position)?, attributes };
        Ok(ListElement {
            label: None,
            param,
            output,
            specifier,
            is_variadic: self.scanner.eat("..."),
        })
    }
}
