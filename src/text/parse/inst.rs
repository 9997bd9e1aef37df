//! Reads an instruction by the syntax in its row of the opcode table.

use smallvec::SmallVec;

use super::function::FunctionParser;
use super::link::WrittenType;
use crate::ir::opcode::syntax::Element;
use crate::ir::{
    Flag, Flags, Immediate, ImmediateList, Inst, Name, Opcode, OperandList, Origin, Ownership,
    Position, Ty, ValueId, Variable, id,
};
use crate::text::error::{Parsed, suggestion};
use crate::text::lexical::{ByteSet, is_word_byte};
use crate::text::scanner::{Scanner, on_one_line};
use crate::text::source_map::{InstSource, Span, Spelling};

/// Instructions of Swift 5, and what has replaced them.
const RENAMED: [(&str, &str); 6] = [
    ("mark_must_check", "mark_unresolved_non_copyable_value"),
    ("debug_value_addr", "debug_value"),
    ("test_specification", "specify_test"),
    ("set_deallocating", "begin_dealloc_ref"),
    ("copy_unowned_value", "strong_copy_unowned_value"),
    ("checked_cast_value_br", "checked_cast_br"),
];

/// The instruction so far.
struct Draft<'t> {
    opcode: Opcode,
    origin: Origin,
    flags: Flags,
    operands: OperandList,
    immediates: SmallVec<[Immediate; 4]>,
    /// The place of the `:` after the last operand, and the end of the type after that.
    last_annotation: Option<(Scanner<'t>, usize)>,
}

impl<'t> FunctionParser<'_, 't> {
    /// Reads from the opcode to the end of the instruction.
    pub fn operation(&mut self, origin: Origin, offset: usize) -> Parsed<(Inst, InstSource)> {
        let before = self.types.scanner;
        let name = self.scanner().word().ok_or_else(|| before.unexpected("an instruction"))?;
        let opcode = Opcode::from_name(name).ok_or_else(|| {
            let near = match RENAMED.iter().find(|(old, _)| *old == name) {
                Some((_, new)) => format!("; since Swift 6 it is `{new}`"),
                None => suggestion(name, Opcode::ALL.iter().map(|it| it.name())),
            };
            before.error(format!("unknown instruction `{name}`{near}"))
        })?;
        let (flags, operands, immediates) = Default::default();
        let mut draft =
            Draft { opcode, origin, flags, operands, immediates, last_annotation: None };
        self.elements(opcode.syntax(), &mut draft)?;
        let mut source = InstSource::default();
        if self.scanner().peek() == b',' {
            if self.scanner().eat_all(&[",", "forwarding", ":"]) {
                draft.immediates.push(Immediate::Forwarding(self.ownership()?));
            }
            source = self.debug_info()?;
            if self.scanner().eat(",") {
                return Err(self.scanner().expected("`loc` or `scope`"));
            }
        }
        source.offset = offset as u32;
        let Draft { flags, operands, immediates, .. } = draft;
        let immediates = ImmediateList::new(immediates.into_iter());
        Ok((Inst { opcode, flags, operands, immediates }, source))
    }

    /// `, loc "file":1:2, scope 3`.
    fn debug_info(&mut self) -> Parsed<InstSource> {
        let mut source = InstSource::default();
        let scanner = self.scanner();
        let mut ahead = *scanner;
        if ahead.eat(",") && ahead.sees("loc") {
            let start = ahead.offset();
            ahead.eat("loc");
            ahead.eat("*");
            ahead.string()?;
            for _ in 0..2 {
                ahead.expect(":")?;
                ahead.number()?;
            }
            (source.loc, *scanner) = (Span::new(start, ahead.previous_end()), ahead);
        }
        if scanner.eat_all(&[",", "scope"]) {
            let start = scanner.offset();
            scanner.number()?;
            source.scope = Span::new(start, scanner.previous_end());
        }
        Ok(source)
    }

    fn elements(&mut self, elements: &[Element], draft: &mut Draft<'t>) -> Parsed<()> {
        // The usual ones are told apart here, since a call of `element` costs as much as they do.
        elements.iter().try_for_each(|element| match element {
            Element::Text { text, .. } => self.text(text, draft),
            Element::Operand { is_typed } => self.operand(*is_typed, draft),
            Element::Flags(_) if self.types.scanner.peek() != b'[' => Ok(()),
            Element::GenericArgs if self.types.scanner.peek() != b'<' => Ok(()),
            _ => self.element(element, draft),
        })
    }

    #[inline(never)]
    fn element(&mut self, element: &Element, draft: &mut Draft<'t>) -> Parsed<()> {
        let db = self.db;
        let named = |text: &str| Name::new(db, text);
        let immediate = match element {
            Element::Text { text, .. } => return self.text(text, draft),
            Element::Space => return Ok(()),
            Element::Operand { is_typed } => return self.operand(*is_typed, draft),
            Element::OnlyOperand => return self.operand(true, draft),
            Element::Operands { .. } => return self.operands(draft).map(|_| ()),
            Element::Flags(allowed) => return self.flags(allowed, draft),
            Element::Variable => return self.variable(draft),
            Element::Group { choices, repeats } => return self.group(choices, *repeats, draft),
            Element::TypeOf(operand) => return self.annotation(draft.operands[*operand]),
            Element::GenericArgs => return self.generic_args(draft),
            Element::Type => {
                let (ty, spelling) = self.sil_type()?;
                self.note_spelling(ty.ty, spelling, draft);
                Immediate::Type(ty)
            }
            Element::FormalType => {
                // Swift 5 wrote a `$` here.
                self.scanner().eat("$");
                Immediate::FormalType(self.formal_type(draft)?)
            }
            Element::UnloweredType => {
                self.scanner().expect("$")?;
                Immediate::Type(self.formal_type(draft)?.object())
            }
            Element::Target => return self.target(draft),
            Element::Member => Immediate::Member(named(member(self.scanner())?)),
            Element::Symbol => Immediate::Symbol(named(self.scanner().symbol()?)),
            Element::Index => Immediate::Index(self.scanner().number()?),
            Element::Literal
                if matches!(draft.opcode, Opcode::IntegerLiteral | Opcode::FloatLiteral)
                    && !matches!(self.scanner().peek(), b'-' | b'0'..=b'9') =>
            {
                return Err(self.scanner().expected("a number"));
            }
            Element::Literal => Immediate::Literal(named(self.literal()?)),
            Element::Word => Immediate::Word(named(self.scanner().expect_word("a keyword")?)),
            Element::Ownership => Immediate::Ownership(self.ownership()?),
            Element::Uuid => Immediate::Opened(self.types.uuid()?),
            Element::Signature => {
                let text =
                    self.scanner().balanced_until(|it| matches!(it.peek(), b',' | b':' | b'%'))?;
                Immediate::Text(named(&self.scanner().verbatim(text)?))
            }
            Element::Raw => {
                let text = self.raw()?;
                Immediate::Text(named(&self.scanner().verbatim(text)?))
            }
        };
        draft.immediates.push(immediate);
        Ok(())
    }

    fn group(
        &mut self,
        choices: &[Vec<Element>],
        repeats: bool,
        draft: &mut Draft<'t>,
    ) -> Parsed<()> {
        while let Some(choice) = choices.iter().find(|choice| self.starts(choice)) {
            self.elements(choice, draft)?;
            if !repeats {
                return Ok(());
            }
        }
        if choices.len() > 1 { Err(self.scanner().expected("operands")) } else { Ok(()) }
    }

    /// A block, with its arguments and the profile counts after it.
    fn target(&mut self, draft: &mut Draft<'t>) -> Parsed<()> {
        let offset = self.scanner().offset();
        let label = self.scanner().expect_word("a block's label")?;
        let block = id(self.labels.mention(label, offset));
        let mut count = 0;
        if matches!(draft.opcode, Opcode::Branch | Opcode::CondBranch) && self.scanner().eat("(") {
            count = self.operands(draft)?;
            self.scanner().expect(")")?;
        }
        draft.immediates.push(Immediate::Target(block, count));
        let counts = self.profile_counts()?.of(self.types.scanner.text);
        if !counts.is_empty() {
            draft.immediates.push(Immediate::Text(Name::new(self.db, &on_one_line(counts))));
        }
        Ok(())
    }

    fn text(&mut self, text: &str, draft: &mut Draft<'t>) -> Parsed<()> {
        // In `%0 : $A : $B` the first type may be left out, and then was not the operand's.
        let scanner = self.types.scanner;
        if let Some((colon, end)) = draft.last_annotation.take()
            && text == ":"
            && scanner.previous_end() == end
            && !scanner.sees(":")
        {
            self.types.scanner = colon;
            self.written.pop();
        }
        self.scanner().expect(text)
    }

    /// Whether the text goes on as a choice does, up to its first element that is not fixed.
    fn starts(&self, choice: &[Element]) -> bool {
        let mut ahead = self.types.scanner;
        // On a new line, a parenthesis starts the results of the next instruction.
        if ahead.peek() == b'(' && ahead.is_on_new_line() {
            return false;
        }
        for element in choice {
            match element {
                Element::Text { text, .. } if ahead.eat(text) => {}
                Element::Text { .. } => return false,
                Element::Operand { .. } | Element::OnlyOperand => return sees_operand(&ahead),
                Element::Type => return ahead.peek() == b'$',
                Element::FormalType => return !sees_operand(&ahead),
                Element::Signature => return ahead.peek() != b'$',
                Element::Member => return ahead.peek() == b'#',
                Element::Literal => return ahead.peek() == b'"',
                Element::Raw => return ahead.peek() == b'<',
                _ => break,
            }
        }
        true
    }

    fn operand(&mut self, may_have_type: bool, draft: &mut Draft<'t>) -> Parsed<()> {
        let offset = self.scanner().offset();
        let symbol = match self.scanner().peek() != b'%' && self.scanner().eat("undef") {
            true => self.values.undefined(),
            false => {
                let (name, _) = self.value_name()?;
                self.values.mention(name, offset)
            }
        };
        draft.operands.push(id(symbol));
        let colon = self.types.scanner;
        if may_have_type && self.scanner().eat(":") {
            self.annotation(id(symbol))?;
            draft.last_annotation = Some((colon, self.scanner().previous_end()));
        }
        Ok(())
    }

    /// Reads the type that is written for an operand.
    fn annotation(&mut self, symbol: ValueId) -> Parsed<()> {
        let offset = self.scanner().offset();
        let (ty, _) = self.sil_type()?;
        self.written.push(WrittenType { symbol, ty, offset });
        Ok(())
    }

    fn operands(&mut self, draft: &mut Draft<'t>) -> Parsed<u32> {
        let mut count = 0;
        loop {
            let mut ahead = self.types.scanner;
            let is_separated = ahead.eat(",") || count == 0;
            let starts_tail = draft.opcode == Opcode::Object
                && draft.immediates.len() == 1
                && ahead.eat_all(&["[", "tail_elems", "]"]);
            if !is_separated || !sees_operand(&ahead) {
                return Ok(count);
            }
            if starts_tail {
                draft.immediates.push(Immediate::Index(count));
            }
            self.types.scanner = ahead;
            self.operand(true, draft)?;
            count += 1;
        }
    }

    fn note_spelling(&mut self, ty: Ty, text: Option<Span>, draft: &Draft<'t>) {
        if let Some(text) = text {
            self.map.spellings.push(Spelling {
                origin: draft.origin,
                immediate: draft.immediates.len(),
                ty,
                text,
            });
        }
    }

    fn formal_type(&mut self, draft: &Draft<'t>) -> Parsed<Ty> {
        let (ty, spelling) = self.spelled_type(Position::Formal)?;
        self.note_spelling(ty, spelling, draft);
        Ok(ty)
    }

    fn generic_args(&mut self, draft: &mut Draft<'t>) -> Parsed<()> {
        let mut is_first = true;
        while self.scanner().eat(if is_first { "<" } else { "," }) {
            let ty = self.formal_type(draft)?;
            draft.immediates.push(Immediate::GenericArg(ty));
            is_first = false;
        }
        if is_first { Ok(()) } else { self.scanner().expect(">") }
    }

    fn flags(&mut self, allowed: &[Flag], draft: &mut Draft<'t>) -> Parsed<()> {
        loop {
            let (before, mut ahead) = (self.types.scanner, self.types.scanner);
            if !ahead.eat("[") || ahead.sees("tail_elems") {
                return Ok(());
            }
            let word = ahead.word().filter(|_| ahead.eat("]")).unwrap_or("");
            let flag = Flag::from_name(if word == "initialization" { "init" } else { word });
            if let Some(flag) = flag.filter(|flag| allowed.contains(flag)) {
                self.types.scanner = ahead;
                if !draft.flags.insert(flag) {
                    return Err(before.error("too many flags"));
                }
                continue;
            }
            // A cast's source may be an array type, which `in` follows.
            let mut after = before;
            if after.bracketed().is_ok()
                && (after.sees("in") || matches!(after.peek(), b'?' | b'.'))
            {
                return Ok(());
            }
            let near = if word.is_empty() {
                String::new()
            } else {
                suggestion(word, allowed.iter().map(|it| it.name()))
            };
            // An attribute of a newer Swift is kept, unless it could change what memory holds.
            let moves_memory = [Flag::Take, Flag::Trivial].iter().any(|it| allowed.contains(it))
                || allowed == [Flag::Init];
            if !near.is_empty() || moves_memory || (flag.is_some() && !allowed.is_empty()) {
                return Err(before
                    .error(format!("`{}` takes no `[{word}]` here{near}", draft.opcode.name())));
            }
            draft.immediates.push(Immediate::Attribute(self.types.bracketed_text()?));
        }
    }

    fn variable(&mut self, draft: &mut Draft<'t>) -> Parsed<()> {
        let mut variable = Variable::default();
        loop {
            let before = self.types.scanner;
            if !self.scanner().eat(",") {
                break;
            }
            let has_place = self.scanner().eat("(");
            match self.scanner().word() {
                Some(keyword @ ("let" | "var")) => variable.is_let = Some(keyword == "let"),
                Some("name") => {
                    let quoted = self.scanner().string()?;
                    variable.name = Some(Name::new(self.db, &quoted[1..quoted.len() - 1]));
                }
                Some("argno") => variable.argument = Some(self.scanner().number()?),
                Some("implicit") => variable.is_implicit = true,
                Some("type") => variable.ty = Some(self.sil_type()?.0),
                Some("expr") => {
                    let text = self
                        .scanner()
                        .balanced_until(|it| it.peek() == b',' || it.is_on_new_line())?;
                    variable.expression = Some(Name::new(self.db, &self.scanner().verbatim(text)?));
                }
                _ => {
                    self.types.scanner = before;
                    break;
                }
            }
            if has_place {
                let place = self.debug_info()?;
                self.map.variables.push((draft.origin, place));
                self.scanner().expect(")")?;
            }
        }
        draft.immediates.extend(
            (variable != Variable::default()).then(|| Immediate::Variable(Box::new(variable))),
        );
        Ok(())
    }

    fn ownership(&mut self) -> Parsed<Ownership> {
        let before = self.types.scanner;
        self.scanner().eat("@");
        self.scanner()
            .word()
            .and_then(Ownership::from_name)
            .ok_or_else(|| before.expected("an ownership, such as `@owned`"))
    }

    fn literal(&mut self) -> Parsed<&'t str> {
        let scanner = self.scanner();
        match scanner.peek() {
            b'"' => scanner.string(),
            b'-' | b'0'..=b'9' => Ok(scanner
                .take_while(|it| is_word_byte(it) || matches!(it, b'-' | b'.'))
                .unwrap_or("")),
            _ => Err(scanner.expected("a number or a string")),
        }
    }

    /// Generic signatures and a parenthesis, whichever of them come next.
    fn raw(&mut self) -> Parsed<&'t str> {
        let scanner = self.scanner();
        let start = scanner.offset();
        while scanner.peek() == b'<' {
            scanner.bracketed()?;
        }
        if scanner.peek() == b'(' || scanner.offset() == start {
            scanner.bracketed()?;
        }
        Ok(scanner.since(start))
    }
}

/// `#Type.member!kind`, without the `#`.
pub(super) fn member<'t>(scanner: &mut Scanner<'t>) -> Parsed<&'t str> {
    scanner.expect("#")?;
    let start = scanner.offset();
    // The context of a local type: `<abstract function>`.
    if scanner.peek() == b'<' {
        scanner.bracketed()?;
    }
    loop {
        match scanner.peek() {
            b'"' => _ = scanner.string()?,
            b'<' => _ = scanner.bracketed()?,
            _ if let Some(length) = raw_identifier(scanner, start) => {
                scanner.advance_to(scanner.offset() + length)
            }
            _ => _ = scanner.expect_word("a member's name")?,
        }
        if !scanner.is_attached() || !(scanner.eat(".") || scanner.eat("!")) {
            return Ok(scanner.since(start));
        }
    }
}

/// The length of the name that comes next in the member reference at `start`, if it is a raw
/// identifier such as `first name`. Swift prints that without its backticks.
fn raw_identifier(scanner: &Scanner<'_>, start: usize) -> Option<usize> {
    static ENDS: ByteSet = ByteSet::of(b".,!:)/\n%$\"#`");
    let rest = scanner.rest();
    let end = ENDS.find(rest, 0);
    let name = rest[..end].trim_ascii_end();
    let is_raw = !name.iter().all(|&it| is_word_byte(it))
        && rest.get(end).is_none_or(|it| b".,!:)/\n".contains(it))
        && !scanner.since(start).contains('!');
    is_raw.then_some(name.len())
}

fn sees_operand(scanner: &Scanner<'_>) -> bool {
    scanner.peek() == b'%' || scanner.sees("undef")
}
