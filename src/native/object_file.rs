//! Joins compiled functions, the program's data and the runtime into an object file.

use std::error::Error;
use std::sync::LazyLock;

use cranelift_codegen::ir::Signature;
use cranelift_module::{
    DataDescription, DataId, FuncId, Linkage, Module, ModuleReloc, ModuleRelocTarget,
};
use cranelift_object::{ObjectBuilder, ObjectModule};
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{Code, Symbol};
use super::emitter::target;
use super::runtime::{OPEN_ACCESSES, routines};
use crate::Db;
use crate::ir::layout::layout;
use crate::lower::Program;

type Fallible<T> = Result<T, Box<dyn Error>>;

pub(super) fn write(
    db: &dyn Db,
    program: &Program,
    functions: &[&[Code]],
) -> Result<Vec<u8>, String> {
    static RUNTIME: LazyLock<Result<Vec<Code>, String>> = LazyLock::new(routines);
    let all: Vec<&Code> =
        functions.iter().flat_map(|it| it.iter()).chain(RUNTIME.as_ref()?).collect();
    join(db, program, &all).map_err(|error| format!("cannot write the object file: {error}"))
}

fn join(db: &dyn Db, program: &Program, all: &[&Code]) -> Fallible<Vec<u8>> {
    let builder =
        ObjectBuilder::new(target()?.clone(), "ossein", cranelift_module::default_libcall_names())?;
    let module = ObjectModule::new(builder);
    let (functions, data, texts) = Default::default();
    let mut writer = Writer { signature: module.make_signature(), module, functions, data, texts };
    let ids = writer.declare_functions(db, program, all)?;
    writer.define_data(db, program)?;
    for (code, id) in all.iter().zip(ids) {
        let relocations = code.relocations.iter().map(|it| {
            Ok(ModuleReloc {
                offset: it.offset,
                kind: it.kind,
                name: writer.resolve(&it.target)?,
                addend: it.addend,
            })
        });
        let relocations = relocations.collect::<Fallible<Vec<_>>>()?;
        writer.module.define_function_bytes(
            id,
            code.alignment.into(),
            &code.bytes,
            &relocations,
        )?;
    }
    Ok(writer.module.finish().emit()?)
}

struct Writer<'a> {
    module: ObjectModule,
    /// The module only joins code, and so needs no true signatures.
    signature: Signature,
    functions: FxHashMap<&'a str, FuncId>,
    data: FxHashMap<String, DataId>,
    texts: FxHashMap<&'a [u8], DataId>,
}

impl<'a> Writer<'a> {
    fn declare_functions(
        &mut self,
        db: &dyn Db,
        program: &Program,
        all: &[&'a Code],
    ) -> Fallible<Vec<FuncId>> {
        let roots: FxHashSet<&str> =
            program.roots().iter().map(|it| it.symbol(db).as_str(db)).collect();
        let targets = all.iter().flat_map(|code| &code.relocations).map(|it| &it.target);
        let library: FxHashSet<&str> = targets
            .filter_map(|it| if let Symbol::Library(name) = it { Some(&**name) } else { None })
            .collect();
        let declare = |code: &&'a Code| {
            let name = &*code.name;
            let id = match (roots.contains(name), library.contains(name)) {
                (true, true) => {
                    return Err(format!(
                        "the program exports `{name}`, which it needs from the C library"
                    )
                    .into());
                }
                (true, false) => {
                    self.module.declare_function(name, Linkage::Export, &self.signature)
                }
                (false, true) => self.module.declare_function(
                    &format!("{name}.own"),
                    Linkage::Local,
                    &self.signature,
                ),
                (false, false) => {
                    self.module.declare_function(name, Linkage::Local, &self.signature)
                }
            }?;
            self.functions.insert(name, id);
            Ok(id)
        };
        all.iter().map(declare).collect()
    }

    fn function(&mut self, name: &str) -> Fallible<FuncId> {
        self.functions.get(name).copied().map_or_else(|| self.import(name), Ok)
    }

    fn import(&mut self, name: &str) -> Fallible<FuncId> {
        Ok(self.module.declare_function(name, Linkage::Import, &self.signature)?)
    }

    fn resolve(&mut self, symbol: &'a Symbol) -> Fallible<ModuleRelocTarget> {
        Ok(match symbol {
            Symbol::Function(name) => self.function(name)?.into(),
            Symbol::Library(name) => self.import(name)?.into(),
            Symbol::Data(name) => {
                (*self.data.get(&**name).ok_or_else(|| format!("`{name}` is not defined"))?).into()
            }
            Symbol::Text(bytes) => {
                if !self.texts.contains_key(&**bytes) {
                    let (id, mut text) =
                        (self.module.declare_anonymous_data(false, false)?, DataDescription::new());
                    text.define([bytes, &[0][..]].concat().into());
                    self.module.define_data(id, &text)?;
                    self.texts.insert(bytes, id);
                }
                self.texts[&**bytes].into()
            }
        })
    }

    fn define_data(&mut self, db: &dyn Db, program: &Program) -> Fallible<()> {
        self.define(OPEN_ACCESSES.to_owned(), true, |data| data.define_zeroinit(8))?;
        for &(name, ty) in program.globals() {
            let size = layout(db, ty).map_or(1, |it| it.stride()) as usize;
            self.define(name.as_str(db).to_owned(), true, |data| data.define_zeroinit(size))?;
        }
        for (slot, index) in program.slots() {
            self.define(slot.symbol(db), false, |data| {
                data.define((8 * *index as u64).to_le_bytes().into())
            })?;
        }
        for table in program.tables() {
            let mut entries = DataDescription::new();
            entries.define(vec![0; 8 * table.entries.len()].into());
            for (offset, function) in (0..).step_by(8).zip(&table.entries) {
                if let Some(function) = function {
                    let id = self.function(function.symbol(db).as_str(db))?;
                    let function = self.module.declare_func_in_data(id, &mut entries);
                    entries.write_function_addr(offset, function);
                }
            }
            self.define(table.metadata.symbol(db), false, |data| *data = entries)?;
        }
        Ok(())
    }

    fn define(
        &mut self,
        name: String,
        is_writable: bool,
        fill: impl FnOnce(&mut DataDescription),
    ) -> Fallible<()> {
        if !self.data.contains_key(&name) {
            let (id, mut data) = (
                self.module.declare_data(&name, Linkage::Local, is_writable, false)?,
                DataDescription::new(),
            );
            fill(&mut data);
            data.set_align(8);
            self.module.define_data(id, &data)?;
            self.data.insert(name, id);
        }
        Ok(())
    }
}
