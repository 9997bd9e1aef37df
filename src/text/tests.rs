//! Properties that hold for every row of the opcode table and every form of type.

use fastrand::Rng;

use super::{Dialect, ItemKind, Splitter};
use crate::ir::opcode::syntax::Element;
use crate::ir::{Body, Opcode};
use crate::testing::render;
use crate::{Driver, Pipeline};

fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.usize(..items.len())]
}

/// A formal type in its canonical spelling.
fn formal_type(rng: &mut Rng, depth: u32) -> String {
    const LEAVES: [&str; 9] = [
        "Int",
        "T",
        "T.Element",
        "any Error",
        "Any",
        "Builtin.Word",
        "()",
        "Foreign",
        "String.Index",
    ];
    let form = if depth == 0 { 0 } else { rng.u8(..9) };
    let mut part = || formal_type(rng, depth - 1);
    match form {
        1 => format!("Optional<{}>", part()),
        2 => format!("Dictionary<{}, {}>.Keys", part(), part()),
        3 => format!("({}, label: {})", part(), part()),
        4 => format!("@Sendable (inout {}, Array<{}>) async throws -> {}", part(), part(), part()),
        5 => format!("Array<{}>.Type", part()),
        6 => format!("(_: {})", part()),
        _ => (*pick(rng, &LEAVES)).to_owned(),
    }
}

/// A lowered type in its canonical spelling.
fn lowered_type(rng: &mut Rng, depth: u32) -> String {
    let (form, formal) = (if depth == 0 { 0 } else { rng.u8(..10) }, formal_type(rng, depth));
    let mut part = || lowered_type(rng, depth - 1);
    match form {
        1 => format!("Optional<{}>", part()),
        2 => format!("({}, {})", part(), part()),
        3 => {
            format!("@callee_guaranteed (@in {}) -> (@owned {}, @error any Error)", part(), part())
        }
        4 => format!("@callee_owned @substituted <A> (@inout A) -> @out A for <{formal}>"),
        5 => format!(
            "@yield_once @convention(method) <U where U : Equatable> (U) -> @yields @guaranteed {}",
            part()
        ),
        6 => format!("<A> {{ var A }} <{formal}>"),
        7 => format!("@thick Array<{formal}>.Type"),
        8 => format!("@moveOnly {}", part()),
        _ => format!("Array<{formal}>"),
    }
}

/// Writes an instruction by its row. Its operands are the function's arguments.
struct Writer<'a> {
    opcode: Opcode,
    rng: &'a mut Rng,
    arguments: &'a [String],
    operands: Vec<usize>,
}

impl Writer<'_> {
    fn operand(&mut self, is_typed: bool) -> String {
        let number = self.rng.usize(..self.arguments.len());
        self.operands.push(number);
        if is_typed {
            format!("%{number} : {}", self.arguments[number])
        } else {
            format!("%{number}")
        }
    }

    fn elements(&mut self, elements: &[Element]) -> String {
        Vec::from_iter(elements.iter().map(|element| self.element(element))).join(" ")
    }

    fn element(&mut self, element: &Element) -> String {
        let mut maybe = |text: &str| if self.rng.bool() { text } else { "" }.to_owned();
        match element {
            Element::Text { text, .. } => (*text).to_owned(),
            Element::Space => String::new(),
            Element::Operand { is_typed } => self.operand(*is_typed),
            Element::OnlyOperand => self.operand(true),
            Element::Operands { is_typed } => [(); 2].map(|()| self.operand(*is_typed)).join(", "),
            Element::Type => format!("${}", lowered_type(self.rng, 2)),
            Element::FormalType => formal_type(self.rng, 2),
            Element::UnloweredType => format!("${}", formal_type(self.rng, 2)),
            Element::TypeOf(operand) => self.arguments[self.operands[*operand]].clone(),
            Element::GenericArgs => maybe("<Int, T>"),
            Element::Member => "#S.member!getter".to_owned(),
            Element::Symbol => "@f".to_owned(),
            Element::Target => "bb1".to_owned() + &maybe(" !case_count(1)"),
            Element::Index => self.rng.u32(..).to_string(),
            Element::Literal
                if matches!(self.opcode, Opcode::IntegerLiteral | Opcode::FloatLiteral) =>
            {
                maybe("-") + "0x1F"
            }
            Element::Literal => "\"a \\\" // b\"".to_owned(),
            Element::Word => "keyword".to_owned(),
            Element::Flags(flags) => {
                flags.first().map_or(String::new(), |it| maybe(&format!("[{}]", it.name())))
            }
            Element::Variable => maybe(", let, name \"x\", argno 1"),
            Element::Ownership => "@owned".to_owned(),
            Element::Uuid => "\"01234567-89AB-CDEF-0123-456789ABCDEF\"".to_owned(),
            Element::Signature => "(S) -> () -> ()".to_owned(),
            Element::Raw => "<A> (root $A)".to_owned(),
            Element::Group { choices, .. } if choices.len() == 1 && self.rng.bool() => {
                String::new()
            }
            Element::Group { choices, .. } => {
                let choice = pick(self.rng, choices);
                self.elements(choice)
            }
        }
    }
}

fn function_with(rng: &mut Rng, opcode: Opcode) -> (String, Vec<String>) {
    let arguments = Vec::from_iter((0..3).map(|_| format!("${}", lowered_type(rng, 2))));
    let params = Vec::from_iter(arguments.iter().enumerate().map(|(n, ty)| format!("%{n} : {ty}")));
    let rest = Writer { opcode, rng, arguments: &arguments, operands: Vec::new() }
        .elements(opcode.syntax());
    let text = format!(
        "sil @f : $<T> () -> () {{\nbb0({}):\n  {} {rest}, loc \"a\":1:2\n{}bb1:\n  unreachable\n}}\n",
        params.join(", "),
        opcode.name(),
        if opcode.is_terminator() { "" } else { "  br bb1\n" },
    );
    (text, arguments)
}

/// The body of `f`, and `f` in both dialects.
fn read(driver: &mut Driver, text: &str) -> (Body, [String; 2]) {
    driver.set_text("test.sil", text);
    let function = driver.function("f").unwrap();
    let body = function.body(driver.db());
    assert!(!body.is_empty(), "{text}{}", render(&driver.check()));
    let dialects = [Dialect::OperandTypes, Dialect::NoOperandTypes];
    (body.clone(), dialects.map(|dialect| driver.print_function(function, dialect)))
}

#[test]
fn printing_then_parsing_gives_the_same_body_for_every_opcode_in_both_dialects() {
    let (mut rng, mut driver) = (Rng::with_seed(1), Driver::new(Pipeline::new([])));
    for &opcode in Opcode::ALL.iter().cycle().take(4 * Opcode::ALL.len()) {
        let (text, arguments) = function_with(&mut rng, opcode);
        let (body, outputs) = read(&mut driver, &text);
        let types = body.arguments().iter().map(|&it| body.ty(it).display(driver.db()));
        assert_eq!(Vec::from_iter(types), arguments);
        for output in &outputs {
            assert_eq!(read(&mut driver, output), (body.clone(), outputs.clone()), "{text}");
        }
    }
}

#[test]
fn splitting_a_text_gives_back_the_items_that_it_was_joined_from() {
    let items = [
        (ItemKind::Stage("raw"), "sil_stage raw"),
        (ItemKind::Import("M"), "@_exported import struct M.S"),
        (ItemKind::Function("f"), "sil [_semantics \"}\"] @f : $() -> () {\nsil:\n br sil\n}"),
        (ItemKind::Function("g"), "sil hidden\n@g\n: $() -> { var Int }"),
        (ItemKind::Global("v"), "sil_global @v : $Int"),
        (ItemKind::Type("S"), "@frozen\npublic struct S<T>\nwhere T : P {\nstruct Inner {}\n}"),
        (ItemKind::Type("S.Inner"), "extension S.Inner { func f() { \"{\" } }"),
        (ItemKind::Declaration, "func f()\n  throws -> Int"),
        (ItemKind::Table("C"), "sil_vtable C {\n#C.f: @f\n}"),
    ];
    let gaps = ["\n", "\n\n\t", " // sil @no {\n", "\n/* {\nsil /* */ @no */\n"];
    let mut rng = Rng::with_seed(2);
    for _ in 0..200 {
        let joined = Vec::from_iter((0..8).map(|_| {
            let (kind, text) = *pick(&mut rng, &items);
            (kind, [text, *pick(&mut rng, &gaps)].concat())
        }));
        let text: String = joined.iter().map(|(_, text)| text.as_str()).collect();
        let skipped = rng.usize(..joined.len());
        let start = joined[..skipped].iter().map(|(_, text)| text.len()).sum();
        let split = Splitter::new(&text, start).map(|item| {
            assert_eq!(item.error, None, "{text}");
            (item.kind, text[item.range].to_owned())
        });
        assert_eq!(Vec::from_iter(split), joined[skipped..]);
    }
}
