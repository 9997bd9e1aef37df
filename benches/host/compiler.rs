//! A host with a database of its own, for the benchmark and the tests. Its functions are lists of
//! statements on one variable, whose type is a struct of two files.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use ossein::ir::{
    Builder, Convention, Copyability, DeclKind, Field, Function, FunctionType, Header, Name,
    Origin, Param, Ty, TypeDecl, ValueId, Variable,
};
use ossein::{Cache, Db, Profiler};
use salsa::{Durability, Setter};

/// What a function does to its variable `pair`. The statement's number, from 1, is its origin.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Statement {
    /// `pair = Pair(open(), open())`
    Assign,
    /// `pair.field = open()`
    AssignField(usize),
    /// `close(pair.field)`
    ConsumeField(usize),
    /// `drop(pair)`
    Consume,
    /// `name()`
    Call(String),
    /// `if flip() { … }`
    If(Vec<Statement>),
}

/// What a function's name stands for.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Code {
    /// A function that is defined elsewhere, with the types of its parameter and of its result.
    External(Option<String>, Option<String>),
    /// A function `() -> ()`, with the type of its variable.
    Body(String, Vec<Statement>),
}

/// A struct: its fields with their types, and how it is copied and destroyed.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Struct {
    pub fields: Vec<(&'static str, String)>,
    pub is_copyable: bool,
    pub has_deinit: bool,
}

impl Struct {
    /// A noncopyable struct of two files.
    pub fn pair() -> Self {
        let fields = vec![("a", "File".to_owned()), ("b", "File".to_owned())];
        Struct { fields, is_copyable: false, has_deinit: false }
    }
}

/// All that the module says of one name. It is made when the name is first asked for.
#[salsa::input]
struct Item {
    #[returns(copy)]
    name: Name,
    code: Option<Code>,
    structure: Option<Struct>,
}

#[salsa::db]
#[derive(Clone)]
pub struct Compiler {
    storage: salsa::Storage<Self>,
    items: Arc<RwLock<HashMap<Name, Item>>>,
    profiler: Option<Profiler>,
    cache: Option<Cache>,
}

impl Compiler {
    /// A module with `File`, `Pair` and the functions on them.
    pub fn new(profiler: Option<Profiler>) -> Self {
        Compiler::with_cache(profiler, None)
    }

    pub fn with_cache(profiler: Option<Profiler>, cache: Option<Cache>) -> Self {
        let storage = profiler.as_ref().map_or_else(Default::default, Profiler::storage);
        let mut db = Compiler { storage, items: Arc::default(), profiler, cache };
        let file = || Some("File".to_owned());
        let fields = vec![("descriptor", "Int64".to_owned())];
        db.set_struct("File", Some(Struct { fields, is_copyable: false, has_deinit: true }));
        db.set_code("open", Some(Code::External(None, file())));
        db.set_code("close", Some(Code::External(file(), None)));
        db.set_code("flip", Some(Code::External(None, Some("Int1".to_owned()))));
        db.add_pair("Pair");
        db
    }

    /// Declares a further type like `Pair`.
    pub fn add_pair(&mut self, name: &str) {
        self.set_struct(name, Some(Struct::pair()));
        self.set_code(&format!("drop_{name}"), Some(Code::External(Some(name.to_owned()), None)));
    }

    pub fn set_code(&mut self, name: &str, code: Option<Code>) {
        self.item(Name::new(self, name)).set_code(self).to(code);
    }

    pub fn set_struct(&mut self, name: &str, structure: Option<Struct>) {
        self.item(Name::new(self, name)).set_structure(self).to(structure);
    }

    fn item(&self, name: Name) -> Item {
        if let Some(&item) = self.items.read().unwrap().get(&name) {
            return item;
        }
        let new = || {
            let item = Item::builder(name, None, None).durability(Durability::HIGH);
            item.code_durability(Durability::MEDIUM).new(self)
        };
        *self.items.write().unwrap().entry(name).or_insert_with(new)
    }
}

#[salsa::db]
impl salsa::Database for Compiler {}

#[salsa::db]
impl Db for Compiler {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        declaration(self, self.item(name))
    }

    fn function(&self, name: Name) -> Option<Function<'_>> {
        lower(self, self.item(name))
    }

    fn profiler(&self) -> Option<&Profiler> {
        self.profiler.as_ref()
    }

    fn cache(&self) -> Option<&Cache> {
        self.cache.as_ref()
    }
}

fn type_named(db: &dyn Db, name: &str) -> Ty {
    if name.starts_with("Int") { Ty::builtin(db, name) } else { Ty::nominal(db, name, &[]) }
}

fn function_type(db: &dyn Db, param: Option<&str>, result: Option<&str>) -> Ty {
    let owned = |name: &str| {
        let is_trivial = name.starts_with("Int");
        let convention = if is_trivial { Convention::Unowned } else { Convention::Owned };
        Param::new(convention, type_named(db, name))
    };
    let list = |name: Option<&str>| Vec::from_iter(name.map(owned));
    FunctionType::thin(db, list(param), list(result)).intern(db)
}

#[salsa::tracked(returns(clone))]
fn declaration(db: &dyn Db, item: Item) -> Option<Arc<TypeDecl>> {
    let structure = item.structure(db).as_ref()?;
    let mut decl = TypeDecl::new(item.name(db), DeclKind::Struct);
    for (name, ty) in &structure.fields {
        decl.fields.push(Field::variable(Name::new(db, name), type_named(db, ty)));
    }
    decl.copyability = if structure.is_copyable { Copyability::Always } else { Copyability::Never };
    decl.has_deinit = structure.has_deinit;
    Some(Arc::new(decl))
}

#[salsa::tracked(returns(copy))]
fn lower<'db>(db: &'db dyn Db, item: Item) -> Option<Function<'db>> {
    let (type_name, statements) = match item.code(db).as_ref()? {
        Code::Body(type_name, statements) => (type_name, statements),
        Code::External(param, result) => {
            let ty = function_type(db, param.as_deref(), result.as_deref());
            return Some(Builder::declaration(db, item.name(db), Header::new(ty)));
        }
    };
    let mut builder = Builder::new(db, item.name(db), Header::new(function_type(db, None, None)));
    let variable = Variable::new(Name::new(db, "pair"), false);
    let pair = builder.at(Origin::new(0)).local(variable, type_named(db, type_name));
    let mut lowering = Lowering { db, builder, type_name, pair: pair.address(), count: 0 };
    lowering.statements(statements);
    let mut builder = lowering.builder;
    builder.at(Origin::FUNCTION).end_local(pair);
    let unit = builder.aggregate(Ty::tuple(db, []), &[]);
    builder.ret(unit);
    Some(builder.finish().unwrap_or_else(|misuse| panic!("{}", misuse.message)))
}

struct Lowering<'db> {
    db: &'db dyn Db,
    builder: Builder<'db>,
    type_name: &'db str,
    pair: ValueId,
    count: u32,
}

impl Lowering<'_> {
    fn produce(&mut self, callee: &str, result: Option<&str>) -> ValueId {
        self.builder.call(Name::new(self.db, callee), function_type(self.db, None, result), &[])
    }

    fn consume(&mut self, callee: &str, type_name: &str, address: ValueId) {
        let (value, ty) =
            (self.builder.load(address), function_type(self.db, Some(type_name), None));
        self.builder.call(Name::new(self.db, callee), ty, &[value]);
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            self.count += 1;
            self.builder.at(Origin::new(self.count));
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign => {
                let files = [(); 2].map(|()| self.produce("open", Some("File")));
                let value = self.builder.aggregate(type_named(self.db, self.type_name), &files);
                self.builder.assign(value, self.pair);
            }
            &Statement::AssignField(index) => {
                let file = self.produce("open", Some("File"));
                let field = self.builder.project(self.pair, index);
                self.builder.assign(file, field);
            }
            &Statement::ConsumeField(index) => {
                let field = self.builder.project(self.pair, index);
                self.consume("close", "File", field);
            }
            Statement::Consume => {
                self.consume(&format!("drop_{}", self.type_name), self.type_name, self.pair);
            }
            Statement::Call(callee) => _ = self.produce(callee, None),
            Statement::If(statements) => {
                let condition = self.produce("flip", Some("Int1"));
                let [yes, no, join] = [(); 3].map(|()| self.builder.add_block());
                self.builder.cond_branch(condition, yes, no);
                self.builder.switch_to(yes);
                self.statements(statements);
                self.builder.branch(join, &[]);
                self.builder.switch_to(no);
                self.builder.branch(join, &[]);
                self.builder.switch_to(join);
            }
        }
    }
}
