//! Reads vtables, witness tables and `sil_moveonlydeinit`, once a type's tables are asked for.
//!
//! SIL names the type of a vtable or a `deinit` without the types that it is nested in. So tables
//! are filed under the last part of a path, and told apart by their entries.

use std::sync::Arc;

use super::TypeParser;
use crate::ir::dispatch::{self_type, table_name};
use crate::ir::{Method, Name, NameId, TableEntry, VTable, WitnessTable};
use crate::lookup;
use crate::text::SourceDb;
use crate::text::error::Parsed;

/// The vtable of a class.
#[salsa::tracked]
pub(crate) fn parse_vtable(db: &dyn SourceDb, class: NameId) -> Option<Arc<VTable>> {
    let class = Name(class);
    let tables = parsers(db, class, "sil_vtable").map(|mut parser| parser.vtable(class));
    let mut tables = tables.filter_map(Result::transpose);
    Some(Arc::new(match (tables.next()?, tables.next()) {
        (Ok(table), None) => table,
        _ => VTable { is_unreadable: true, ..VTable::default() },
    }))
}

/// The witness tables of a type. One that cannot be read is left out.
#[salsa::tracked]
pub(crate) fn parse_witness_tables(db: &dyn SourceDb, ty: NameId) -> Vec<Arc<WitnessTable>> {
    let tables = parsers(db, Name(ty), "sil_witness_table").flat_map(|mut it| it.witness_table());
    tables.filter(|table| table_name(db, table.ty) == Some(Name(ty))).map(Arc::new).collect()
}

/// The `deinit` of a struct or an enum.
#[salsa::tracked(returns(copy))]
pub(crate) fn parse_value_deinit(db: &dyn SourceDb, ty: NameId) -> Option<Name> {
    let owner = |name| table_name(db, self_type(db, lookup::header(db, name)?.ty)?);
    let all = parsers(db, Name(ty), "sil_moveonlydeinit").flat_map(|mut it| it.value_deinit());
    let mut functions = all.filter(|&function| owner(function).is_none_or(|it| it == Name(ty)));
    functions.next().filter(|_| functions.next().is_none())
}

/// A parser for each table of one kind that may be about a type, standing after the attributes.
fn parsers<'db>(
    db: &'db dyn SourceDb,
    ty: Name,
    keyword: &'static str,
) -> impl Iterator<Item = TypeParser<'db, 'db>> {
    let texts = db.table_source(Name::new(db, ty.last_segment(db))).texts(db);
    texts.iter().filter_map(move |text| {
        let mut parser = TypeParser::new(db, text, None, Vec::new());
        parser.scanner.sees(keyword).then(|| {
            crate::text::split::skip_table_prefix(&mut parser.scanner);
            parser
        })
    })
}

impl TypeParser<'_, '_> {
    /// `None` if its `deinit` shows that it belongs to another class.
    fn vtable(&mut self, class: Name) -> Parsed<Option<VTable>> {
        let (db, mut table) = (self.db, VTable::default());
        self.open_table()?;
        while !self.scanner.eat("}") {
            let Some(entry) = self.table_entry()? else { continue };
            match entry.method.selector(db) {
                "deinit!deallocator" if entry.method.owner(db) != class => return Ok(None),
                "deinit!deallocator" => table.deallocator = Some(entry.function),
                "!ivardestroyer" => table.ivar_destroyer = Some(entry.function),
                _ => table.methods.push(entry),
            }
        }
        Ok(Some(table))
    }

    fn witness_table(&mut self) -> Parsed<WitnessTable> {
        let generics = self.generics()?;
        let ty = self.formal_type()?;
        self.scanner.expect(":")?;
        let protocol = crate::text::split::path(&mut self.scanner);
        let protocol = protocol.ok_or_else(|| self.scanner.expected("a protocol"))?;
        let protocol = self.name(protocol.trim_matches('`'));
        let mut table = WitnessTable { generics, ..WitnessTable::new(ty, protocol) };
        self.open_table()?;
        while !self.scanner.eat("}") {
            match self.scanner.expect_word("an entry")? {
                "method" => table.methods.extend(self.table_entry()?),
                "associated_type" => {
                    let name = self.scanner.expect_word("an associated type")?.trim_matches('`');
                    self.scanner.expect(":")?;
                    table.associated_types.push((self.name(name), self.formal_type()?));
                }
                // The other entries lead to tables that are found by their types.
                _ => _ = self.scanner.balanced_until(|it| it.is_on_new_line())?,
            }
        }
        Ok(table)
    }

    fn value_deinit(&mut self) -> Parsed<Name> {
        self.open_table()?;
        let function = self.scanner.symbol()?;
        Ok(self.name(function))
    }

    fn open_table(&mut self) -> Parsed<()> {
        self.scanner.balanced_until(|it| it.peek() == b'{')?;
        self.scanner.expect("{")
    }

    /// `#Type.method: signature : @function [attributes]`. `None` for one whose function is `nil`.
    fn table_entry(&mut self) -> Parsed<Option<TableEntry>> {
        let name = super::inst::member(&mut self.scanner)?;
        let mut method = Method::new(self.name(name));
        self.scanner.expect(":")?;
        let mut ahead = self.scanner;
        let signature = ahead.balanced_until(|it| matches!(it.peek(), b':' | b'#'))?;
        if ahead.peek() == b':' && !self.scanner.sees("nil") {
            method = method.with_signature(self.name(&ahead.verbatim(signature)?));
            self.scanner = ahead;
            self.scanner.eat(":");
        }
        if self.scanner.eat("nil") {
            return Ok(None);
        }
        let function = self.scanner.symbol()?;
        while self.scanner.peek() == b'[' {
            self.scanner.bracketed()?;
        }
        Ok(Some(TableEntry { method, function: self.name(function) }))
    }
}
