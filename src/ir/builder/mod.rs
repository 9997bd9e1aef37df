//! Building a function from nothing, for a host's front end.
//!
//! Invariant: no series of calls panics. The first misuse is kept and [`Builder::build`] returns
//! it; the calls after it hand out placeholders. What is well formed but wrong is the verifier's.

mod access;
mod calls;
mod cleanups;
mod closures;
mod deallocators;
mod existentials;
mod exits;
mod instructions;
mod lifecycle;
mod matching;
mod operands;
mod scopes;
mod signature;
mod values;
mod variables;

use rustc_hash::FxHashSet;

use self::cleanups::Cleanup;
use self::closures::Captures;
pub(crate) use self::deallocators::{deallocator, deallocator_named};
use self::exits::Exits;
pub use self::instructions::Local;
pub use self::matching::Matching;
use self::operands::Node;
pub use self::operands::Operand;
use self::scopes::OpenScope;
pub use self::scopes::Scope;
pub use self::signature::{Passing, Signature};
pub use self::variables::Mutability;
use super::{
    BlockId, Cursor, Editor, Function, FunctionType, Header, Name, Origin, Ownership, SilType, Ty,
    TypeEnv, ValueId, index,
};
use crate::{Code, Db, Diagnostic};

/// Writes a function in the order of its source.
///
/// A front end walks its syntax tree and says what each piece is. An expression becomes an
/// [`Operand`]. The builder chooses the instructions, borrows and accesses, and destroys each value
/// on every way out of its scope. The passes then turn copies into moves, and report what is unsafe.
///
/// ```
/// use ossein::interpret::Value;
/// use ossein::ir::{BuiltinKind, Passing, Signature, Ty};
///
/// let mut db = ossein::testing::Sandbox::default();
/// let int = Ty::builtin(&db, "Int64");
/// let ty = Signature::new(&db).param(Passing::Borrowed, int).returns(int).function();
/// db.add_function("twice", ty, |builder| {
///     let n = builder.parameter("n");
///     let sum = builder.compute(BuiltinKind::Add, &[n, n]);
///     builder.leave(Some(sum));
/// });
/// assert_eq!(db.call("twice", &[Value::Int(21)]), Ok(Value::Int(42)));
/// ```
///
/// | for | methods |
/// | --- | --- |
/// | variables | [`parameter`], [`declare`], [`define`], [`set`], [`borrow`], [`borrow_mut`], [`global`] |
/// | values | [`int`], [`float`], [`string`], [`compute`], [`primitive`], [`make`], [`make_case`], [`field`], [`evaluate`], [`read`], [`erase`], [`depend`] |
/// | calls | [`function`], [`apply`], [`apply_method`], [`begin_closure`], [`end_closure`], [`closure_of`] |
/// | scopes, each up to an [`end`] | [`begin_block`], [`begin_if`], [`begin_loop`], [`begin_match`], [`begin_try`] |
/// | ways out | [`leave`], [`throw`], [`break_from`], [`continue_loop`], [`trap`] |
/// | initializers and `deinit` | [`init_self`], [`super_init`], [`construct`], [`deinit_self`] |
/// | the end | [`end_statement`], [`build`] |
///
/// Below these lies a level of single instructions on [`ValueId`]s, at which the host sees to
/// ownership itself: [`push`](Self::push) adds any instruction, and [`finish`](Self::finish) ends a
/// function that is written so. [`lend`](Self::lend) and [`manage`](Self::manage) lead from one
/// level to the other.
///
/// Ids are indices. One from another builder is caught only if this builder has no such index.
///
/// [`parameter`]: Self::parameter
/// [`declare`]: Self::declare
/// [`define`]: Self::define
/// [`set`]: Self::set
/// [`borrow`]: Self::borrow
/// [`borrow_mut`]: Self::borrow_mut
/// [`global`]: Self::global
/// [`int`]: Self::int
/// [`float`]: Self::float
/// [`string`]: Self::string
/// [`compute`]: Self::compute
/// [`primitive`]: Self::primitive
/// [`make`]: Self::make
/// [`make_case`]: Self::make_case
/// [`field`]: Self::field
/// [`evaluate`]: Self::evaluate
/// [`read`]: Self::read
/// [`erase`]: Self::erase
/// [`depend`]: Self::depend
/// [`function`]: Self::function
/// [`apply`]: Self::apply
/// [`apply_method`]: Self::apply_method
/// [`begin_closure`]: Self::begin_closure
/// [`end_closure`]: Self::end_closure
/// [`closure_of`]: Self::closure_of
/// [`end`]: Self::end
/// [`begin_block`]: Self::begin_block
/// [`begin_if`]: Self::begin_if
/// [`begin_loop`]: Self::begin_loop
/// [`begin_match`]: Self::begin_match
/// [`begin_try`]: Self::begin_try
/// [`leave`]: Self::leave
/// [`throw`]: Self::throw
/// [`break_from`]: Self::break_from
/// [`continue_loop`]: Self::continue_loop
/// [`trap`]: Self::trap
/// [`init_self`]: Self::init_self
/// [`super_init`]: Self::super_init
/// [`construct`]: Self::construct
/// [`deinit_self`]: Self::deinit_self
/// [`end_statement`]: Self::end_statement
/// [`build`]: Self::build
pub struct Builder<'db> {
    name: Name,
    /// The function or closure that is being written.
    draft: Draft<'db>,
    /// The functions that it is nested in, outermost first.
    enclosing: Vec<Draft<'db>>,
    /// The closures that are complete.
    closures: Vec<Draft<'db>>,
    nodes: Vec<Node>,
    /// The operands that end with a scope which is still open, oldest first.
    in_scope: Vec<Operand>,
    /// The last number that was given to a scope or an opened type.
    last_number: u32,
    origin: Origin,
    misuse: Option<Diagnostic>,
}

/// One function under construction.
struct Draft<'db> {
    editor: Editor<'db>,
    /// Its type, without what a closure captures.
    signature: FunctionType,
    arguments: Vec<ValueId>,
    /// The parameters that have no name yet, last first.
    parameters: Vec<Operand>,
    block: BlockId,
    /// The ids below these counts are this function's.
    blocks: usize,
    values: usize,
    /// The blocks of code that follows a way out. They are removed at the end.
    dead: FxHashSet<BlockId>,
    /// The function's own scope, which the others are nested in.
    root: OpenScope,
    scopes: Vec<OpenScope>,
    cleanups: Vec<Cleanup>,
    exits: Exits,
    captures: Option<Captures>,
}

impl<'db> Draft<'db> {
    fn new(db: &'db dyn Db, name: Name, header: Header, root: OpenScope) -> Self {
        let signature = header.signature(db).cloned().unwrap_or_default().without_pattern(db);
        let mut editor = Editor::empty(db, name, header);
        Draft {
            block: editor.add_block(),
            editor,
            signature,
            arguments: Vec::new(),
            parameters: Vec::new(),
            blocks: 1,
            values: 0,
            dead: FxHashSet::default(),
            root,
            scopes: Vec::new(),
            cleanups: Vec::new(),
            exits: Exits::default(),
            captures: None,
        }
    }

    fn finish(mut self) -> Function<'db> {
        self.dead.iter().for_each(|&block| self.editor.remove_block(block));
        self.editor.finish()
    }
}

/// The function as a whole.
impl<'db> Builder<'db> {
    /// Starts in the entry block, which has the arguments that the header's type calls for.
    pub fn new(db: &'db dyn Db, name: Name, header: Header) -> Self {
        let is_function = header.signature(db).is_some();
        let mut builder = Builder {
            name,
            draft: Draft::new(db, name, header, OpenScope::of_function(0, 0)),
            enclosing: Vec::new(),
            closures: Vec::new(),
            nodes: Vec::new(),
            in_scope: Vec::new(),
            last_number: 0,
            origin: Origin::FUNCTION,
            misuse: None,
        };
        if !is_function {
            builder.fail("the type of a function must be a function type");
        }
        builder.receive_arguments();
        builder
    }

    /// A function that is defined elsewhere. Like [`build`](Self::build), this needs a query.
    pub fn declaration(db: &'db dyn Db, name: Name, header: Header) -> Function<'db> {
        Editor::empty(db, name, header).finish()
    }

    /// Ends the body, and gives the function followed by its closures. [`Db::function`] must
    /// answer for them all: see [`owner_of`](Self::owner_of).
    ///
    /// A path that reaches the end returns if the function has no result. Otherwise it is a
    /// missing return, which the pipeline reports at the current origin.
    ///
    /// # Errors
    ///
    /// The first of: a misuse of this builder, such as an operand of the wrong type; a change to
    /// what is immutable; a fact about a type that it could not tell.
    ///
    /// # Panics
    ///
    /// Outside a `#[salsa::tracked]` function, since salsa makes tracked structs only there.
    pub fn build(mut self) -> Result<Vec<Function<'db>>, Diagnostic> {
        if !self.enclosing.is_empty() {
            self.fail("a closure has no `end_closure`");
        }
        if !self.draft.editor.header().is_ossa {
            self.fail("only a function in ownership SSA has scopes with cleanups");
        }
        self.end_function();
        let drafts = std::iter::once(self.draft).chain(self.closures);
        self.misuse.map_or_else(|| Ok(drafts.map(Draft::finish).collect()), Err)
    }

    /// The function, if it was written in single instructions, down to its `return`.
    ///
    /// # Errors
    ///
    /// The first misuse of this builder, or the first fact about a type that it could not tell.
    ///
    /// # Panics
    ///
    /// Outside a `#[salsa::tracked]` function, since salsa makes tracked structs only there.
    pub fn finish(mut self) -> Result<Function<'db>, Diagnostic> {
        let has_operands = self.nodes.len() > self.draft.signature.params.len();
        if has_operands || self.last_number > 0 || !self.draft.dead.is_empty() {
            self.fail("a function with operands or scopes ends with `build`, not with `finish`");
        }
        self.misuse.map_or_else(|| Ok(self.draft.finish()), Err)
    }

    /// The database, in which names and types are made.
    pub fn db(&self) -> &'db dyn Db {
        self.draft.editor.db()
    }

    /// The facts about the function's types.
    pub fn types(&self) -> &TypeEnv<'db> {
        self.draft.editor.types()
    }

    /// Says where the next instructions come from. Diagnostics hand this back.
    pub fn at(&mut self, origin: Origin) -> &mut Self {
        self.origin = origin;
        self
    }
}

/// Blocks and values, for code in single instructions.
impl<'db> Builder<'db> {
    /// The function's arguments: its indirect results, then its parameters.
    pub fn arguments(&self) -> &[ValueId] {
        &self.draft.arguments
    }

    /// The type of a value. That of an id which this builder has not given out is unknown.
    pub fn ty(&self, value: ValueId) -> SilType {
        match index(value) < self.draft.values {
            true => self.draft.editor.ty(value),
            false => self.unknown(),
        }
    }

    /// A new, empty block. Instructions go there after [`switch_to`](Self::switch_to).
    pub fn add_block(&mut self) -> BlockId {
        self.draft.blocks += 1;
        let block = self.draft.editor.add_block();
        if !self.is_reachable() {
            self.draft.dead.insert(block);
        }
        block
    }

    /// Adds a last parameter to a block. A trivial value or an address gets no ownership.
    pub fn add_param(&mut self, block: BlockId, ty: SilType, ownership: Ownership) -> ValueId {
        if !self.owns(&[], &[block]) {
            return self.placeholder();
        }
        let is_managed = self.draft.editor.header().is_ossa
            && !ty.is_address
            && self.types().is_trivial(ty.ty) != Some(true);
        let ownership = if is_managed { ownership } else { Ownership::None };
        let param = self.draft.editor.add_param(block, ty, ownership);
        self.adopt(param)
    }

    /// Makes the next instructions go to the end of a block.
    pub fn switch_to(&mut self, block: BlockId) {
        if self.owns(&[], &[block]) {
            self.draft.block = block;
        }
    }

    /// Whether the current block has its terminator, and so takes no more instructions.
    pub fn is_terminated(&self) -> bool {
        self.draft.editor.terminator(self.draft.block).is_some()
    }

    fn name(&self, text: &str) -> Name {
        Name::new(self.db(), text)
    }

    fn has_opaque_values(&self) -> bool {
        self.draft.editor.header().opaque_values
    }

    fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn report(&mut self, error: Diagnostic) {
        self.misuse.get_or_insert(error);
    }

    fn refuse<T>(&mut self, code: Code, message: impl Into<String>) -> Option<T> {
        self.report(Diagnostic::new(code, self.origin, message).with_primary_label("here"));
        None
    }

    fn misuse<T>(&mut self, message: impl Into<String>) -> Option<T> {
        self.refuse(Code::InvalidIr, message)
    }

    fn fail(&mut self, message: impl Into<String>) {
        self.misuse::<()>(message);
    }

    /// Whether these are all this builder's, and nothing has gone wrong so far.
    fn owns(&mut self, values: &[ValueId], blocks: &[BlockId]) -> bool {
        if values.iter().any(|&value| index(value) >= self.draft.values) {
            self.fail("a value of another function is used");
        }
        if blocks.iter().any(|&block| index(block) >= self.draft.blocks) {
            self.fail("a block of another function is used");
        }
        self.misuse.is_none()
    }

    fn adopt(&mut self, value: ValueId) -> ValueId {
        self.draft.values = self.draft.values.max(index(value) + 1);
        value
    }

    fn unknown(&self) -> SilType {
        Ty::unknown(self.db()).object()
    }

    fn placeholder(&mut self) -> ValueId {
        self.undef(self.unknown())
    }

    /// A cursor at the end of the current block, if an instruction with these parts may go there.
    fn cursor(&mut self, operands: &[ValueId], targets: &[BlockId]) -> Option<Cursor<'_, 'db>> {
        if self.is_terminated() {
            self.fail("an instruction follows the terminator of its block");
        }
        let is_sound = self.owns(operands, targets);
        is_sound.then(|| self.draft.editor.at_end(self.draft.block).with_origin(self.origin))
    }

    fn value(
        &mut self,
        operands: &[ValueId],
        add: impl FnOnce(&mut Cursor<'_, 'db>) -> ValueId,
    ) -> ValueId {
        let Some(mut cursor) = self.cursor(operands, &[]) else { return self.placeholder() };
        let value = add(&mut cursor);
        if self.draft.editor.ty(value).ty.has_unknown(self.db()) {
            self.fail("the operands do not suit the instruction, so its result has no type");
        }
        self.adopt(value)
    }

    /// A fact about a type, which must be known.
    fn fact(&mut self, ty: Ty, fact: Option<bool>, question: &str) -> bool {
        if fact.is_none() && self.misuse.is_none() {
            self.misuse = Some(self.types().unknown(ty, self.origin, question));
        }
        fact.unwrap_or(false)
    }

    fn is_trivial(&mut self, ty: Ty) -> bool {
        self.fact(ty, self.types().is_trivial(ty), "whether {} is trivial")
    }

    fn is_noncopyable(&mut self, ty: Ty) -> bool {
        self.fact(ty, self.types().is_noncopyable(ty), "whether {} can be copied")
    }

    fn is_address_only(&mut self, ty: Ty) -> bool {
        self.fact(ty, self.types().is_address_only(ty), "whether {} must live in memory")
    }

    /// Whether a temporary of this type is a stack slot and not an object.
    fn needs_memory(&mut self, ty: Ty) -> bool {
        self.is_address_only(ty) && !self.has_opaque_values()
    }
}
