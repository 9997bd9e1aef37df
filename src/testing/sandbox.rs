//! A database for trying the [`Builder`] without a front end.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use salsa::Setter;

use crate::interpret::{Interpreter, Value};
use crate::ir::{
    Builder, Function, Global, Header, Name, Ty, TypeDecl, VTable, WitnessTable, dispatch,
};
use crate::{Compilation, Db, Diagnostic, Pipeline, Verification};

type Steps = Arc<dyn Fn(&mut Builder<'_>) + Send + Sync>;

/// A [`Db`] that holds what is added to it. An item replaces an earlier one with its name.
///
/// The `deinit` of a struct or an enum is the function named `Type.deinit`.
#[salsa::db]
#[derive(Clone)]
pub struct Sandbox {
    storage: salsa::Storage<Self>,
}

#[salsa::input(singleton)]
struct Contents {
    items: Items,
}

#[derive(Clone, Default)]
struct Items {
    types: FxHashMap<Name, Arc<TypeDecl>>,
    globals: FxHashMap<Name, Global>,
    vtables: FxHashMap<Name, Arc<VTable>>,
    witness_tables: Vec<Arc<WitnessTable>>,
    /// In the order in which they were added.
    functions: Vec<Recipe>,
}

#[salsa::input]
struct Recipe {
    #[returns(copy)]
    name: Name,
    header: Header,
    steps: Option<Steps>,
}

/// A function with its closures. After an error, it is still declared.
#[salsa::tracked]
fn build<'db>(db: &'db dyn Db, recipe: Recipe) -> (Vec<Function<'db>>, Option<Diagnostic>) {
    let (name, header) = (recipe.name(db), recipe.header(db));
    let built = recipe.steps(db).as_ref().map(|steps| {
        let mut builder = Builder::new(db, name, header.clone());
        steps(&mut builder);
        builder.build()
    });
    match built {
        Some(Ok(functions)) => (functions, None),
        _ => (vec![Builder::declaration(db, name, header.clone())], built.and_then(Result::err)),
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        let sandbox = Sandbox { storage: salsa::Storage::default() };
        Contents::new(&sandbox, Items::default());
        sandbox
    }
}

impl Sandbox {
    /// Adds a type.
    pub fn add_type(&mut self, decl: TypeDecl) {
        self.edit(|items| _ = items.types.insert(decl.name, Arc::new(decl)));
    }

    /// Adds a global.
    pub fn add_global(&mut self, name: &str, global: Global) {
        let name = Name::new(self, name);
        self.edit(|items| _ = items.globals.insert(name, global));
    }

    /// Adds the vtable of a class.
    pub fn add_vtable(&mut self, class: &str, table: VTable) {
        let class = Name::new(self, class);
        self.edit(|items| _ = items.vtables.insert(class, Arc::new(table)));
    }

    /// Adds a conformance.
    pub fn add_witness_table(&mut self, table: WitnessTable) {
        self.edit(|items| {
            items.witness_tables.retain(|it| (it.ty, it.protocol) != (table.ty, table.protocol));
            items.witness_tables.push(Arc::new(table));
        });
    }

    /// Adds a function without a body.
    pub fn add_declaration(&mut self, name: &str, ty: Ty) {
        self.add_recipe(name, ty, None);
    }

    /// Adds a function, whose body these steps write.
    pub fn add_function(
        &mut self,
        name: &str,
        ty: Ty,
        steps: impl Fn(&mut Builder<'_>) + Send + Sync + 'static,
    ) {
        self.add_recipe(name, ty, Some(Arc::new(steps)));
    }

    /// The errors of the builder, and then those of the default pipeline, with each pass verified.
    pub fn check(&self) -> Vec<Diagnostic> {
        let built = self.items().functions.iter().map(|&recipe| build(self, recipe));
        let functions = built.clone().flat_map(|(functions, _)| functions);
        let mut module = Compilation::new(pipeline());
        module.update(self, &Vec::from_iter(functions.map(|it| it.name(self))));
        let misuses = built.flat_map(|(_, error)| error);
        misuses.chain(module.diagnostics().map(|(_, it)| it)).cloned().collect()
    }

    /// Calls a function in the [`Interpreter`].
    ///
    /// # Errors
    ///
    /// The first error of [`check`](Self::check), or what stopped the run. A leak is one.
    pub fn call(&self, function: &str, args: &[Value]) -> Result<Value, Diagnostic> {
        if let Some(error) = self.check().into_iter().find(Diagnostic::is_error) {
            return Err(error);
        }
        let pipeline = pipeline();
        let mut interpreter = Interpreter::new(self, &pipeline).with_leak_check(true);
        interpreter.call(function, args).map_err(|stop| stop.diagnostic)
    }

    fn add_recipe(&mut self, name: &str, ty: Ty, steps: Option<Steps>) {
        let name = Name::new(self, name);
        let (old, new) = (self.recipe(name), Recipe::new(self, name, Header::new(ty), steps));
        self.edit(|items| {
            items.functions.retain(|&it| Some(it) != old);
            items.functions.push(new);
        });
    }

    fn recipe(&self, name: Name) -> Option<Recipe> {
        self.items().functions.iter().copied().find(|it| it.name(self) == name)
    }

    fn items(&self) -> &Items {
        Contents::get(self).items(self)
    }

    fn edit(&mut self, change: impl FnOnce(&mut Items)) {
        let mut items = self.items().clone();
        change(&mut items);
        Contents::get(self).set_items(self).to(items);
    }
}

fn pipeline() -> Pipeline {
    Pipeline::default().with_verification(Verification::EachPass)
}

#[salsa::db]
impl salsa::Database for Sandbox {}

#[salsa::db]
impl Db for Sandbox {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        self.items().types.get(&name).cloned()
    }

    fn function(&self, name: Name) -> Option<Function<'_>> {
        let (functions, _) = build(self, self.recipe(Builder::owner_of(self, name))?);
        functions.iter().copied().find(|it| it.name(self) == name)
    }

    fn global(&self, name: Name) -> Option<Global> {
        self.items().globals.get(&name).copied()
    }

    fn vtable(&self, class: Name) -> Option<Arc<VTable>> {
        self.items().vtables.get(&class).cloned()
    }

    fn witness_tables(&self, ty: Name) -> Vec<Arc<WitnessTable>> {
        let tables = self.items().witness_tables.iter();
        tables.filter(|it| dispatch::table_name(self, it.ty) == Some(ty)).cloned().collect()
    }

    fn value_deinit(&self, ty: Name) -> Option<Name> {
        let name = ty.join(self, "deinit");
        self.recipe(name).map(|_| name)
    }
}
