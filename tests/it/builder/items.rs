//! A database that answers from the items of a script.
//!
//! ```text
//! (struct|enum|class|protocol NAME CLAUSE…)   (global NAME let|var TYPE)   (fn NAME (CLAUSE…) FORM…)
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;

use ossein::ir::{
    Builder, Case, Copyability, DeclKind, Field, Function, Generics, Global, Header, Method, Name,
    Passing, Signature, Ty, TyKind, TypeDecl, VTable, WitnessTable,
};
use ossein::{Db, Diagnostic};

use super::bodies::build_body;
use super::syntax::{Form, parse};

#[salsa::db]
pub trait ScriptDb: Db {
    fn item(&self, name: &str) -> Option<&Form>;
    fn has_opaque_values(&self) -> bool;
}

#[salsa::db]
#[derive(Clone)]
pub struct Host {
    storage: salsa::Storage<Self>,
    items: Arc<BTreeMap<String, Form>>,
    opaque_values: bool,
}

impl Host {
    pub fn new(text: &str, opaque_values: bool) -> Self {
        let mut items = BTreeMap::new();
        for item in parse(text) {
            let earlier = items.insert(item.list[1].word.clone(), item);
            assert!(earlier.is_none(), "declared twice: {earlier:?}");
        }
        Host { storage: salsa::Storage::default(), items: Arc::new(items), opaque_values }
    }

    /// The functions named `Type.name`, each with the method that it implements, and its clauses.
    fn methods(&self, ty: Name) -> impl Iterator<Item = (Method, Name, &Form)> {
        let prefix = format!("{}.", ty.as_str(self));
        self.items.iter().filter(move |(name, _)| name.starts_with(&prefix)).map(|(name, item)| {
            let method = item.list[2].clause("implements").map_or(name, |it| &it[1].word);
            (Method::new(Name::new(self, method)), Name::new(self, name), &item.list[2])
        })
    }

    pub fn functions(&self) -> impl Iterator<Item = Name> {
        let functions = self.items.iter().filter(|(_, item)| item.head() == "fn");
        functions.map(|(name, _)| Name::new(self, name))
    }
}

#[salsa::db]
impl salsa::Database for Host {}

#[salsa::db]
impl ScriptDb for Host {
    fn item(&self, name: &str) -> Option<&Form> {
        self.items.get(name)
    }

    fn has_opaque_values(&self) -> bool {
        self.opaque_values
    }
}

#[salsa::db]
impl Db for Host {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        declaration(self, name).map(Arc::new)
    }

    fn function(&self, name: Name) -> Option<Function<'_>> {
        let owner = Builder::owner_of(self, name);
        self.item(owner.as_str(self)).filter(|item| item.head() == "fn")?;
        build(self, owner).as_ref().ok()?.iter().copied().find(|it| it.name(self) == name)
    }

    fn global(&self, name: Name) -> Option<Global> {
        let item = self.item(name.as_str(self)).filter(|item| item.head() == "global")?;
        Some(Global::new(ty(self, &item.list[3]), item.list[2].word == "let"))
    }

    fn vtable(&self, class: Name) -> Option<Arc<VTable>> {
        let mut table = VTable::default();
        for (method, function, _) in self.methods(class) {
            table = match function.as_str(self).ends_with(".deinit") {
                true => table.with_deinit(function),
                false => table.with_method(method, function),
            };
        }
        self.type_decl(class)?.is_class().then(|| Arc::new(table))
    }

    fn witness_tables(&self, name: Name) -> Vec<Arc<WitnessTable>> {
        let mut tables = BTreeMap::new();
        for (method, function, clauses) in self.methods(name) {
            let Some([owner, _]) = clauses.clause("implements") else { continue };
            let protocol = method.name.as_str(self).split('.').next().unwrap();
            let mut table = tables
                .remove(protocol)
                .unwrap_or_else(|| WitnessTable::new(ty(self, owner), Name::new(self, protocol)));
            table.generics = self.type_decl(name).and_then(|decl| decl.generics);
            if let Some([member, value]) = self.items[name.as_str(self)].clause("alias") {
                table.associated_types = vec![(Name::new(self, &member.word), ty(self, value))];
            }
            tables.insert(protocol, table.with_method(method, function));
        }
        tables.into_values().map(Arc::new).collect()
    }

    fn value_deinit(&self, ty: Name) -> Option<Name> {
        let name = format!("{}.deinit", ty.as_str(self));
        self.item(&name).map(|_| Name::new(self, &name))
    }
}

/// A name of one letter, and `Self`, is a generic parameter.
pub fn ty(db: &dyn ScriptDb, form: &Form) -> Ty {
    let args = || form.tail().iter().map(|it| ty(db, it)).collect::<Vec<_>>();
    match form.head() {
        "Int" => Ty::builtin(db, "Int64"),
        "Bool" => Ty::builtin(db, "Int1"),
        "Float" => Ty::builtin(db, "FPIEEE64"),
        "Pointer" => Ty::builtin(db, "RawPointer"),
        "~Copyable" => Ty::not_copyable(db),
        "~Escapable" => Ty::not_escapable(db),
        "AnyObject" => Ty::new(db, TyKind::AnyObject),
        "" | "tuple" => Ty::tuple(db, args()),
        "member" => {
            Ty::new(db, TyKind::Member(ty(db, &form.list[1]), Name::new(db, &form.list[2].word)))
        }
        "any" => Ty::any(db, &args()),
        "closure" => signature(db, form).closure(),
        "block" => signature(db, form).nonescaping_closure(),
        name if name.len() == 1 || name == "Self" => Ty::param(db, name),
        name => Ty::nominal(db, name, &args()),
    }
}

/// `(generic T (U CONSTRAINT…))`.
fn generics(db: &dyn ScriptDb, clauses: &Form) -> Option<Generics> {
    let params = clauses.clause("generic")?.iter();
    Some(Generics::of(db, params.map(|it| (it.head(), it.tail().iter().map(|it| ty(db, it))))))
}

fn declaration(db: &dyn ScriptDb, name: Name) -> Option<TypeDecl> {
    let item = db.item(name.as_str(db))?;
    let kind = match item.head() {
        "struct" => DeclKind::Struct,
        "enum" => DeclKind::Enum,
        "class" => DeclKind::Class,
        "protocol" => DeclKind::Protocol,
        _ => return None,
    };
    let mut decl = TypeDecl::new(name, kind);
    decl.generics = generics(db, item);
    decl.has_deinit = db.item(&format!("{}.deinit", name.as_str(db))).is_some();
    for clause in &item.list[2..] {
        let member = || Name::new(db, &clause.list[1].word);
        let (typed, all) = (|| ty(db, &clause.list[2]), clause.tail().iter().map(|it| ty(db, it)));
        match clause.head() {
            "var" => decl.fields.push(Field::variable(member(), typed())),
            "let" => decl.fields.push(Field::constant(member(), typed())),
            "case" => decl.cases.push(Case::new(member(), (clause.list.len() > 2).then(typed))),
            "indirect" => decl.cases.push(Case::indirect(member(), typed())),
            "inherits" => decl.inherits.extend(all),
            "noncopyable" => decl.copyability = Copyability::Never,
            "copyable-if" => decl.copyability = Copyability::When(all.collect()),
            "nonescapable" => decl.is_nonescapable = true,
            "escapable-if" => decl.is_escapable_conditionally = true,
            "associated" => decl.associated_types.push(member()),
            "generic" | "alias" => {}
            other => panic!("line {}: unknown clause `{other}`", clause.line),
        }
    }
    Some(decl)
}

fn passing(word: &str) -> Option<Passing> {
    match word {
        "ref" => Some(Passing::Borrowed),
        "own" => Some(Passing::Consumed),
        "inout" => Some(Passing::Inout),
        _ => None,
    }
}

/// The clauses `(ref|own|inout NAME TYPE)`.
pub fn params(clauses: &Form) -> impl Iterator<Item = (Passing, &str, &Form)> {
    clauses.list.iter().filter_map(|it| Some((passing(it.head())?, &*it.list[1].word, &it.list[2])))
}

fn signature<'db>(db: &'db dyn ScriptDb, clauses: &Form) -> Signature<'db> {
    let mut signature = Signature::new(db).generic(generics(db, clauses));
    for (passing, _, param) in params(clauses) {
        signature = signature.param(passing, ty(db, param));
    }
    clauses.list.iter().fold(signature, |signature, clause| match (clause.head(), clause.tail()) {
        ("->", [result]) => signature.returns(ty(db, result)),
        ("throws", [error]) => signature.throws(ty(db, error)),
        ("borrows", [param]) => signature.borrows_from(param.word.parse().unwrap()),
        ("inherits", [param]) => signature.inherits_from(param.word.parse().unwrap()),
        _ => signature,
    })
}

/// A method has the clause `(method TYPE PASSING)` or `(implements TYPE METHOD)`.
pub fn function_type(db: &dyn ScriptDb, name: &str) -> Ty {
    let clauses = &db.item(name).unwrap_or_else(|| panic!("`{name}` is not declared")).list[2];
    let signature = signature(db, clauses);
    match (clauses.clause("method"), clauses.clause("implements")) {
        (Some([owner, how]), _) => signature.method(ty(db, owner), passing(&how.word).unwrap()),
        (_, Some([owner, method])) => {
            signature.implementing(function_type(db, &method.word), ty(db, owner)).expect(name)
        }
        _ => signature.function(),
    }
}

type Built<'db> = Result<Vec<Function<'db>>, Diagnostic>;

pub fn build(db: &dyn ScriptDb, name: Name) -> &Built<'_> {
    // salsa wants a struct of its own as a lone key.
    #[salsa::tracked]
    fn built<'db>(db: &'db dyn ScriptDb, name: Name, opaque_values: bool) -> Built<'db> {
        let (text, item) = (name.as_str(db), db.item(name.as_str(db)).unwrap());
        let mut header = Header::new(function_type(db, text));
        header.opaque_values = opaque_values;
        match item.list[2].clause("extern") {
            Some(_) => Ok(vec![Builder::declaration(db, name, header)]),
            None => build_body(db, Builder::new(db, name, header), item),
        }
    }
    built(db, name, db.has_opaque_values())
}
