//! Ties each use of a name to its definition, and gives each value its type.

use rustc_hash::FxHashMap;

use super::function::FunctionParser;
use super::typing::Typer;
use crate::Code;
use crate::ir::{SilType, Ty, TypeEnv, Value, ValueDef, ValueId, id, index};
use crate::text::error::{Parsed, SyntaxError, suggestion};

/// The names of a function's values or blocks. A name may be used before it is defined.
#[derive(Default)]
pub(super) struct Symbols<'t> {
    /// The symbols of `%0`, `%1` and so on, which need no hashing.
    counted: Vec<Option<u32>>,
    numbers: FxHashMap<&'t str, u32>,
    symbols: Vec<Symbol<'t>>,
}

struct Symbol<'t> {
    /// Empty for an `undef`.
    name: &'t str,
    first_mention: usize,
    definition: Option<u32>,
}

impl<'t> Symbols<'t> {
    pub fn with_capacity(names: usize) -> Self {
        let (counted, numbers) = (vec![None; names], FxHashMap::default());
        Symbols { counted, numbers, symbols: Vec::with_capacity(names) }
    }

    pub fn mention(&mut self, name: &'t str, offset: usize) -> u32 {
        let add = || {
            self.symbols.push(Symbol { name, first_mention: offset, definition: None });
            self.symbols.len() as u32 - 1
        };
        match count_of(name).and_then(|count| self.counted.get_mut(count)) {
            Some(known) => *known.get_or_insert_with(add),
            None => *self.numbers.entry(name).or_insert_with(add),
        }
    }

    /// A symbol of its own for one `undef`.
    pub fn undefined(&mut self) -> u32 {
        self.symbols.push(Symbol { name: "", first_mention: 0, definition: None });
        self.symbols.len() as u32 - 1
    }

    pub fn define(&mut self, name: &'t str, offset: usize, definition: u32) -> Parsed<()> {
        let number = self.mention(name, offset);
        match self.symbols[number as usize].definition.replace(definition) {
            Some(_) => {
                Err(SyntaxError::new(Code::Syntax, offset, format!("`{name}` is defined twice")))
            }
            None => Ok(()),
        }
    }

    /// What each symbol stands for. `make_undef` defines an `undef`.
    fn resolve(&self, mut make_undef: impl FnMut() -> u32) -> Parsed<Vec<u32>> {
        let definitions = self.symbols.iter().map(|symbol| match symbol.definition {
            Some(definition) => Ok(definition),
            None if symbol.name.is_empty() => Ok(make_undef()),
            None => {
                // One number is as near as another.
                let is_numbered = symbol.name.ends_with(|it: char| it.is_ascii_digit());
                let defined =
                    self.symbols.iter().filter(|it| it.definition.is_some() && !is_numbered);
                let near = suggestion(symbol.name, defined.map(|it| it.name));
                Err(SyntaxError::new(
                    Code::Syntax,
                    symbol.first_mention,
                    format!("`{}` is not defined{near}", symbol.name),
                ))
            }
        });
        // Collecting results would not know their number.
        let mut resolved = Vec::with_capacity(self.symbols.len());
        for definition in definitions {
            resolved.push(definition?);
        }
        Ok(resolved)
    }
}

/// The number in a name such as `%12`. `%012` is another name.
fn count_of(name: &str) -> Option<usize> {
    let ([b'%', digits @ ..], 2..=8) = (name.as_bytes(), name.len()) else { return None };
    let add = |count, it: &u8| it.is_ascii_digit().then(|| 10 * count + usize::from(it - b'0'));
    digits.iter().try_fold(0, add).filter(|_| digits.len() == 1 || digits[0] != b'0')
}

/// The type that a use writes for its operand.
pub(super) struct WrittenType {
    pub symbol: ValueId,
    pub ty: SilType,
    pub offset: usize,
}

impl FunctionParser<'_, '_> {
    pub fn link(&mut self) -> Parsed<()> {
        let body = &mut self.body;
        let unknown = Ty::unknown(self.db).object();
        let values = self.values.resolve(|| {
            body.push_value(Value::new(unknown, ValueDef::Undef)).into_raw().into_u32()
        })?;
        let blocks = self.labels.resolve(|| 0)?;
        for inst in body.insts() {
            let inst = body.inst_mut(inst);
            inst.operands.iter_mut().for_each(|operand| *operand = id(values[index(*operand)]));
            inst.map_targets(|block| id(blocks[index(block)]));
        }
        let types = TypeEnv::new(self.db, self.header.generics(self.db));
        let mut typer = Typer::new(&types, &self.header, body);
        for written in &self.written {
            let value = id(values[index(written.symbol)]);
            if let Err(actual) = typer.claim(value, written.ty) {
                let name = self.values.symbols[index(written.symbol)].name;
                let (actual, claimed) = (actual.display(self.db), written.ty.display(self.db));
                let message = format!("`{name}` has the type `{actual}`, not `{claimed}`");
                return Err(SyntaxError::new(Code::InvalidIr, written.offset, message));
            }
        }
        typer.infer_the_rest();
        Ok(())
    }
}
