//! Reads a function: its header, blocks and statements.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::TypeParser;
use super::link::{Symbols, WrittenType};
use super::type_cache::{ReadType, RecentTypes, param_names};
use crate::ir::opcode::Results;
use crate::ir::{
    Body, Function, Generics, Global, Header, Name, Opcode, Origin, Ownership, ParamAttributes,
    Position, Ty, Value, ValueDef,
};
use crate::text::error::{Parsed, SyntaxError, suggestion};
use crate::text::scanner::Scanner;
use crate::text::source_map::{SourceMap, Span};
use crate::text::{SourceDb, SymbolSource};

/// A function's source version. After an error it has no body, and perhaps no type.
#[derive(Clone, PartialEq, Eq, Debug, salsa::SalsaValue)]
pub(crate) struct ParsedFunction<'db> {
    pub function: Function<'db>,
    pub map: SourceMap,
    pub error: Option<Box<SyntaxError>>,
}

/// Parses a function, if the module has one of that name.
///
/// The header and the body are tracked fields of the [`Function`]. So when only names, comments or
/// locations have changed, whatever was computed from them stays valid.
#[salsa::tracked(returns(as_ref))]
pub(crate) fn parse_function<'db>(
    db: &'db dyn SourceDb,
    source: SymbolSource,
) -> Option<ParsedFunction<'db>> {
    let _timer = crate::Timer::start(db, "parse_function");
    if db.settings().is_forgetting(db) {
        return None;
    }
    db.count_parsed(source.text(db).as_deref()?.len());
    parse_item(db, source, FunctionParser::function)
}

/// The header that [`parse_function`] gives, without reading the body.
#[salsa::tracked(returns(as_ref))]
pub(crate) fn parse_header(db: &dyn SourceDb, source: SymbolSource) -> Option<Header> {
    let mut parser = FunctionParser::new(db, source.text(db).as_deref()?);
    // `parse_function` reports the errors.
    if parser.signature().is_ok() && parser.scanner().eat("{") {
        parser.header.effects = parser.bracketed_texts().unwrap_or_default();
    }
    Some(parser.header)
}

/// Parses a `sil_global` as a function whose body is its static initializer, if it has one.
#[salsa::tracked(returns(as_ref))]
pub(crate) fn parse_initializer<'db>(
    db: &'db dyn SourceDb,
    source: SymbolSource,
) -> Option<ParsedFunction<'db>> {
    parse_item(db, source, FunctionParser::global)
}

fn parse_item<'db>(
    db: &'db dyn SourceDb,
    source: SymbolSource,
    parse: fn(&mut FunctionParser<'db, 'db>) -> Parsed<()>,
) -> Option<ParsedFunction<'db>> {
    let text = source.text(db).as_deref()?;
    let mut parser = FunctionParser::new(db, text);
    let error = parse(&mut parser).err().map(|error| error.with_invisible_cause(text));
    let FunctionParser { header, mut body, mut map, .. } = parser;
    if error.is_some() {
        (body, map) = (Body::default(), SourceMap { end: text.len(), ..SourceMap::default() });
    }
    body.shrink_to_fit();
    map.insts.shrink_to_fit();
    map.values = map.values.to_vec();
    Some(ParsedFunction {
        function: Function::new(db, source.name(db), header, Arc::new(body)),
        map,
        error,
    })
}

/// Parses the head of a `sil_global`. A fault in its static initializer does not reach its users,
/// and after one in its head its type is unknown.
#[salsa::tracked(returns(copy))]
pub(crate) fn parse_global(db: &dyn SourceDb, source: SymbolSource) -> Option<Global> {
    let mut parser = FunctionParser::new(db, source.text(db).as_deref()?);
    // `parse_initializer` reports the error.
    _ = parser.head();
    let global = Global::new(parser.header.ty, parser.header.has_attribute(db, "let"));
    Some(Global { has_static_initializer: parser.scanner().sees("="), ..global })
}

pub(super) struct FunctionParser<'db, 't> {
    pub db: &'db dyn SourceDb,
    pub types: TypeParser<'db, 't>,
    pub header: Header,
    /// Until linking, its operands and targets are numbers in `values` and `labels`.
    pub body: Body,
    pub map: SourceMap,
    pub values: Symbols<'t>,
    pub labels: Symbols<'t>,
    pub written: Vec<WrittenType>,
    pub generics: Option<Generics>,
    pub known_types: FxHashMap<(&'t str, Position), Option<ReadType>>,
    pub recent_types: RecentTypes<'t>,
}

impl<'db, 't> FunctionParser<'db, 't> {
    fn new(db: &'db dyn SourceDb, text: &'t str) -> Self {
        let settings = db.settings();
        let header = Header {
            is_ossa: false,
            opaque_values: settings.opaque_values(db),
            stage: settings.stage(db),
            ..Header::new(Ty::unknown(db))
        };
        FunctionParser {
            db,
            types: TypeParser::new(db, text, None, Vec::new()),
            header,
            body: Body::default(),
            map: SourceMap::default(),
            values: Symbols::default(),
            labels: Symbols::default(),
            written: Vec::new(),
            generics: None,
            known_types: FxHashMap::default(),
            recent_types: RecentTypes::default(),
        }
    }

    pub fn scanner(&mut self) -> &mut Scanner<'t> {
        &mut self.types.scanner
    }

    /// What stands in each pair of brackets that comes next.
    fn bracketed_texts(&mut self) -> Parsed<Vec<Name>> {
        let mut texts = Vec::new();
        while self.scanner().peek() == b'[' {
            texts.push(self.types.bracketed_text()?);
        }
        Ok(texts)
    }

    /// `sil linkage [attributes] @name : $type`, or the same of a global.
    fn head(&mut self) -> Parsed<()> {
        const LINKAGES: [&str; 12] = [
            "public",
            "hidden",
            "shared",
            "private",
            "package",
            "non_abi",
            "package_non_abi",
            "public_external",
            "hidden_external",
            "package_external",
            "shared_external",
            "private_external",
        ];
        self.scanner().word();
        let before = self.types.scanner;
        if let Some(linkage) = self.scanner().word() {
            if !LINKAGES.contains(&linkage) {
                return Err(before.error(format!(
                    "`{linkage}` is not a linkage{}",
                    suggestion(linkage, LINKAGES)
                )));
            }
            self.header.linkage = Some(Name::new(self.db, linkage));
        }
        let before = self.types.scanner;
        self.header.attributes = self.bracketed_texts()?;
        // Other attributes are kept unread, but a slip in this one would turn the checks off.
        for name in self.header.attributes.iter().map(|it| it.as_str(self.db)) {
            let near = if name == "ossa" { String::new() } else { suggestion(name, ["ossa"]) };
            if !near.is_empty() {
                return Err(before.error(format!("unknown attribute `[{name}]`{near}")));
            }
        }
        self.header.is_ossa = self.header.has_attribute(self.db, "ossa");
        self.scanner().symbol()?;
        self.scanner().expect(":")?;
        self.header.ty = self.sil_type()?.0.ty;
        Ok(())
    }

    fn function(&mut self) -> Parsed<()> {
        self.signature()?;
        self.braces_and_end()
    }

    /// All of a function before its brace.
    fn signature(&mut self) -> Parsed<()> {
        self.head()?;
        if self.header.signature(self.db).is_none() {
            self.header.ty = Ty::unknown(self.db);
            return Err(Scanner::new("").error("the type of a function must be a function type"));
        }
        self.generics = self.header.generics(self.db);
        self.types.params = param_names(self.db, self.generics);
        self.map.prologue = self.profile_counts()?;
        Ok(())
    }

    fn global(&mut self) -> Parsed<()> {
        self.head()?;
        self.map.prologue = Span::new(0, self.scanner().previous_end());
        if self.scanner().eat("=") && self.scanner().peek() != b'{' {
            return Err(self.scanner().expected("`{`"));
        }
        self.braces_and_end()
    }

    /// The place of `!true_count(1)` and its like, if they come next.
    pub fn profile_counts(&mut self) -> Parsed<Span> {
        let scanner = self.scanner();
        let start = scanner.offset();
        while scanner.eat("!") {
            scanner.expect_word("the name of a count")?;
            scanner.bracketed()?;
        }
        Ok(Span::new(start, scanner.previous_end().max(start)))
    }

    fn braces_and_end(&mut self) -> Parsed<()> {
        let opening = self.types.scanner;
        if self.scanner().eat("{") {
            self.make_room();
            self.header.effects = self.bracketed_texts()?;
            while !self.scanner().eat("}") {
                if self.scanner().is_at_end() {
                    return Err(opening.error("this `{` is not closed"));
                }
                self.statement()?;
            }
        }
        self.map.end = self.scanner().previous_end();
        if !self.scanner().is_at_end() {
            let is_declared = self.scanner().offset() == opening.offset();
            let brace = if is_declared { "`{`, " } else { "" };
            return Err(self
                .scanner()
                .unexpected(&format!("{brace}`sil`, a table or a declaration")));
        }
        self.map.uuids = std::mem::take(&mut self.types.uuids);
        self.settle_habits();
        self.link()
    }

    /// Most lines are an instruction with one result, so the tables of a usual function never grow.
    fn make_room(&mut self) {
        const USUAL_BYTES: usize = 1 << 16;
        const USUAL_TYPES: usize = 48;
        let rest = self.scanner().rest();
        let lines = memchr::memchr_iter(b'\n', &rest[..rest.len().min(USUAL_BYTES)]).count();
        self.body = Body::with_capacity(0, lines, lines);
        self.values = Symbols::with_capacity(lines);
        self.written.reserve(lines);
        self.map.values.reserve(lines);
        self.map.insts.reserve(lines);
        self.known_types.reserve(lines.min(USUAL_TYPES));
    }

    fn statement(&mut self) -> Parsed<()> {
        let last = self.body.blocks().next_back();
        let is_open = last.is_some_and(|block| self.body.terminator(block).is_none());
        let mut ahead = self.types.scanner;
        let first_word = if ahead.peek() == b'%' { None } else { ahead.word() };
        let is_label = first_word.is_some_and(|word| match ahead.peek() {
            b':' => true,
            b'(' => (last.is_some() && !is_open) || Opcode::from_name(word).is_none(),
            _ => false,
        });
        if is_label {
            return self.block();
        }
        if last.is_none() {
            self.body.push_block();
            self.map.blocks.push(Span::default());
        } else if !is_open {
            return Err(self
                .scanner()
                .error("expected a block's label, since a terminator has ended the block before"));
        }
        self.instruction()
    }

    fn block(&mut self) -> Parsed<()> {
        let start = self.scanner().offset();
        let label = self.scanner().expect_word("a label")?;
        let block = self.body.push_block();
        self.labels.define(label, start, block.into_raw().into_u32())?;
        self.map.blocks.push(Span::new(start, start + label.len()));
        if self.scanner().eat("(") {
            while !self.scanner().eat(")") {
                if !self.body.params(block).is_empty() {
                    self.scanner().expect(",")?;
                }
                let (name, offset) = self.value_name()?;
                self.scanner().expect(":")?;
                let (ownership, attributes) = self.param_attributes()?;
                let def = ValueDef::Param(block, self.body.params(block).len() as u32);
                let value = Value::new(self.sil_type()?.0, def).declared(ownership, attributes);
                self.values.define(
                    name,
                    offset,
                    self.body.push_value(value).into_raw().into_u32(),
                )?;
                self.map.values.push(offset as u32);
            }
        }
        self.scanner().expect(":")
    }

    fn param_attributes(&mut self) -> Parsed<(Ownership, ParamAttributes)> {
        let (mut ownership, mut attributes) = (None, ParamAttributes::empty());
        while self.scanner().eat("@") {
            let before = self.types.scanner;
            let word = self.scanner().word().unwrap_or("");
            match ParamAttributes::SPELLINGS.iter().find(|(_, spelling)| *spelling == word) {
                Some(&(attribute, _)) => attributes |= attribute,
                None => {
                    ownership = Some(
                        Ownership::from_name(word)
                            .ok_or_else(|| before.expected("an ownership, such as `owned`"))?,
                    )
                }
            }
        }
        if ownership.is_none() && attributes.contains(ParamAttributes::REBORROW) {
            return Ok((Ownership::Guaranteed, attributes | ParamAttributes::IMPLIED_OWNERSHIP));
        }
        Ok((ownership.unwrap_or_default(), attributes))
    }

    /// `%name` with its `%`, and its offset.
    #[inline]
    pub fn value_name(&mut self) -> Parsed<(&'t str, usize)> {
        let (offset, scanner) = (self.types.scanner.offset(), self.scanner());
        let name = scanner.value_name().ok_or_else(|| scanner.expected("a value, such as `%0`"))?;
        Ok((name, offset))
    }

    /// `%a =` or `(%a, %b) =`, if that comes next.
    fn result_names(&mut self) -> Parsed<smallvec::SmallVec<[(&'t str, usize); 2]>> {
        let mut names = smallvec::SmallVec::new();
        if self.scanner().eat("(") {
            while !self.scanner().eat(")") {
                if !names.is_empty() {
                    self.scanner().expect(",")?;
                }
                names.push(self.value_name()?);
            }
        } else if self.scanner().peek() == b'%' {
            names.push(self.value_name()?);
        } else {
            return Ok(names);
        }
        self.scanner().expect("=")?;
        Ok(names)
    }

    fn instruction(&mut self) -> Parsed<()> {
        let start = self.types.scanner;
        let names = self.result_names()?;
        let origin = Origin::new(self.map.insts.len() as u32);
        let (inst, source) = self.operation(origin, start.offset())?;
        let count = match inst.opcode().row().results {
            Results::Nothing | Results::Terminator => 0,
            Results::Written if inst.opcode() == Opcode::EndApply => inst.types().count(),
            Results::Parts | Results::Yielded => names.len(),
            Results::FlagAndSame => 2,
            _ => 1,
        };
        if !names.is_empty() && names.len() != count {
            return Err(start.error(format!(
                "`{}` has {count} results, not {}",
                inst.opcode().name(),
                names.len()
            )));
        }
        let inst =
            self.body.push_inst(inst, origin, std::iter::repeat_n(self.header.ty.object(), count));
        self.map.insts.push(source);
        for (position, result) in self.body.results(inst).enumerate() {
            self.map.values.push(names.get(position).map_or(0, |&(_, offset)| offset as u32));
            if let Some(&(name, offset)) = names.get(position) {
                self.values.define(name, offset, result.into_raw().into_u32())?;
            }
        }
        Ok(())
    }
}
