//! Closures. Each is a function of its own, which gets a further parameter whenever its body first
//! uses a variable of an enclosing function.

use rustc_hash::FxHashMap;

use super::operands::{Kind, Node, Storage, Writes};
use super::scopes::OpenScope;
use super::{Builder, Draft, Operand};
use crate::ir::view::AccessKind;
use crate::ir::{
    BlockId, BoxField, CalleeConvention, Convention, Flag, FunctionType, Header, Immediate, Inst,
    Name, Opcode, Origin, Param, ParamAttributes, Ty, TyKind, ValueId, Variable,
};
use crate::{Code, Db, Diagnostic, limits};

/// What stands between the name of a function and the number of one of its closures.
const SEPARATOR: &str = "$closure";

pub(super) struct Captures {
    name: Name,
    /// The type of the closure as a value.
    ty: Ty,
    origin: Origin,
    /// How many closures were complete when it began.
    earlier: usize,
    /// The block that names the captures. It branches to `body` once they are all known.
    entry: BlockId,
    body: BlockId,
    list: Vec<(Operand, Mode, Param)>,
    inside: FxHashMap<(Operand, Mode), Operand>,
}

/// What a closure holds of an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    /// A copy of what cannot change. For a noncopyable value, the move-only pass makes that a
    /// borrow if the closure does not escape.
    Value,
    /// A variable's box, which it shares.
    Box,
    /// A variable's address, with which it must not escape.
    Address,
}

/// Closures.
impl Builder<'_> {
    /// Begins the body of a closure with this [type](super::Signature::closure). Up to
    /// [`end_closure`](Self::end_closure), parameters and ways out are the closure's, and it
    /// captures each outer operand that is used.
    ///
    /// A closure that escapes shares the variables, and takes over a temporary. One that does not
    /// escape only borrows them, and so can use `inout` and borrowed parameters too.
    pub fn begin_closure(&mut self, ty: Ty) {
        self.attempt(|this| {
            let db = this.db();
            let is_closure = |it: &&FunctionType| {
                it.callee == CalleeConvention::Guaranteed
                    && it.generics.is_none()
                    && it.pattern.is_none()
            };
            let Some(closure) = ty.as_function(db).filter(is_closure) else {
                return this.misuse(format!("`{}` is not the type of a closure", ty.display(db)));
            };
            if this.enclosing.len() >= limits::NESTING as usize {
                let message = format!("closures nest more than {} deep", limits::NESTING);
                return this.refuse(Code::Limit, message);
            }
            let function = FunctionType {
                representation: Some(this.name("thin")),
                callee: CalleeConvention::Unowned,
                is_noescape: false,
                generics: this.types().generics(),
                ..closure.clone()
            };
            let header = Header {
                linkage: Some(this.name("private")),
                opaque_values: this.has_opaque_values(),
                ..Header::new(function.intern(db))
            };
            let number = this.closures.len() + this.enclosing.len() + 1;
            let name = this.name(&format!("{}{SEPARATOR}{number}", this.name.as_str(db)));
            let root = OpenScope::of_function(this.next_number(), this.in_scope.len());
            let outer = std::mem::replace(&mut this.draft, Draft::new(db, name, header, root));
            this.enclosing.push(outer);
            this.receive_arguments();
            let (origin, entry, body) = (this.origin, this.draft.block, this.add_block());
            let (earlier, list, inside) = (this.closures.len(), Vec::new(), FxHashMap::default());
            this.draft.captures =
                Some(Captures { name, ty, origin, earlier, entry, body, list, inside });
            this.switch_to(body);
            Some(())
        });
    }

    /// Ends the body of a closure as [`build`](Self::build) ends that of a function, and gives the
    /// closure as a temporary.
    pub fn end_closure(&mut self) -> Operand {
        self.operand(|this| {
            if this.enclosing.is_empty() {
                return this.misuse("there is no closure to end");
            }
            this.end_function();
            let (captures, end) = (this.draft.captures.take()?, this.origin);
            this.origin = captures.origin;
            this.switch_to(captures.entry);
            this.branch(captures.body, &[]);
            let mut function = this.draft.signature.clone();
            function.params.extend(captures.list.iter().map(|&(.., param)| param));
            let ty = function.intern(this.db());
            this.draft.editor.header_mut().ty = ty;
            let closure = std::mem::replace(&mut this.draft, this.enclosing.pop()?);
            match this.is_reachable() {
                true => this.closures.push(closure),
                false => this.closures.truncate(captures.earlier),
            }
            let value = this.make_closure(&captures, ty);
            this.origin = end;
            value
        })
    }

    /// A [`function`](Self::function) as a closure of this type, which passes its arguments on.
    pub fn closure_of(&mut self, function: Operand, ty: Ty) -> Operand {
        self.begin_closure(ty);
        let args = Vec::from_iter((0..self.draft.parameters.len()).map(|_| self.parameter("_")));
        let result = self.apply(function, &[], &args);
        self.leave(Some(result));
        self.end_closure()
    }

    /// The function whose [`build`](Self::build) gives the closure with this name. For any other
    /// name it is that name.
    pub fn owner_of(db: &dyn Db, name: Name) -> Name {
        match name.as_str(db).rsplit_once(SEPARATOR) {
            Some((owner, number)) if number.parse::<usize>().is_ok() => Name::new(db, owner),
            _ => name,
        }
    }

    /// What an operand is within the current function, which captures it if it must.
    pub(super) fn resolve(&mut self, operand: Operand) -> Option<(Operand, Node)> {
        self.resolve_as(operand, false)
    }

    fn resolve_as(&mut self, operand: Operand, needs_box: bool) -> Option<(Operand, Node)> {
        let (operand, node) = self.node(operand)?;
        let is_outer = node.function < self.enclosing.len();
        let Some(captures) = self.draft.captures.as_ref().filter(|_| is_outer) else {
            return Some((operand, node));
        };
        let needs_box = needs_box || !self.is_noescape(captures.ty);
        let mode = match node.kind {
            Kind::Part(_) | Kind::Global { .. } => return Some((operand, node)),
            // A function is named again: a generic one has no value that could be captured.
            Kind::Borrowed(value)
                if let Some(inst) = self.enclosing[node.function].editor.definition(value)
                    && let (Opcode::FunctionRef, Some(name)) = (inst.opcode(), inst.symbol()) =>
            {
                let again = self.function(name, node.ty);
                return self.node(again);
            }
            Kind::Variable(storage)
                if storage.writes == Writes::First && !self.is_noncopyable(node.ty) =>
            {
                Mode::Value
            }
            Kind::Variable(storage)
                if storage.writes == Writes::Initializer && self.is_class(node.ty) =>
            {
                Mode::Value
            }
            Kind::Variable(storage) if needs_box && storage.owner.is_some() => Mode::Box,
            Kind::Variable(_) if needs_box => {
                let path = self.path(operand);
                let message = format!("a closure that escapes cannot capture `{path}`");
                let error = Diagnostic::new(Code::EscapingCapture, self.origin, message);
                self.report(error.with_path(path).with_help("capture a copy of its value"));
                return None;
            }
            Kind::Variable(_) => Mode::Address,
            _ => Mode::Value,
        };
        let inside = match self.draft.captures.as_ref()?.inside.get(&(operand, mode)) {
            Some(&inside) => inside,
            None => self.capture(operand, node, mode)?,
        };
        self.node(inside)
    }

    fn capture(&mut self, operand: Operand, node: Node, mode: Mode) -> Option<Operand> {
        let is_var = match node.kind {
            Kind::Variable(storage) => matches!(storage.writes, Writes::Any | Writes::Initializer),
            _ => false,
        };
        let param = match mode {
            Mode::Value if self.is_address_only(node.ty) => {
                Param::new(Convention::InGuaranteed, node.ty)
            }
            Mode::Value if self.is_trivial(node.ty) => Param::new(Convention::Unowned, node.ty),
            Mode::Value => Param::new(Convention::Guaranteed, node.ty),
            Mode::Address => Param::new(Convention::InoutAliasable, node.ty),
            Mode::Box => {
                let field = BoxField { is_let: !is_var, ty: node.ty };
                Param::new(Convention::Guaranteed, self.box_type(field))
            }
        };
        let &Captures { entry, origin, .. } = self.draft.captures.as_ref()?;
        let ty = param.sil_type(self.has_opaque_values());
        let argument = self.add_param(entry, ty, param.convention.ownership());
        let ownership = self.draft.editor[argument].declared_ownership();
        self.draft.editor.redeclare_param(argument, ownership, ParamAttributes::CLOSURE_CAPTURE);

        let (block, here) = (self.draft.block, std::mem::replace(&mut self.origin, origin));
        let (cleanups, operands) = (self.draft.cleanups.len(), self.in_scope.len());
        self.switch_to(entry);
        let name = node.name.unwrap_or_else(|| self.name("_"));
        let inside = self.bind_capture(name, argument, mode, is_var)?;
        self.switch_to(block);
        self.origin = here;
        // The capture lasts for the whole closure, whatever scope first uses it.
        self.move_to_epilogue(cleanups);
        self.in_scope.truncate(operands);

        let captures = self.draft.captures.as_mut()?;
        captures.list.push((operand, mode, param));
        captures.inside.insert((operand, mode), inside);
        Some(inside)
    }

    fn bind_capture(
        &mut self,
        name: Name,
        argument: ValueId,
        mode: Mode,
        is_var: bool,
    ) -> Option<Operand> {
        let (address, owner) = match mode {
            Mode::Value => return self.bind_borrowed(name, argument, None),
            Mode::Address if is_var => return self.bind_inout(name, argument),
            Mode::Address => (self.mark_if_noncopyable(Flag::NoConsumeOrAssign, argument), None),
            Mode::Box => (self.project_box(argument), Some(argument)),
        };
        self.describe(Variable::new(name, !is_var), address);
        let writes = if is_var { Writes::Any } else { Writes::None };
        let storage = Storage { address, owner, writes, is_boxed: owner.is_some() };
        self.add_named(name, Kind::Variable(storage), self.ty(address).ty)
    }

    fn make_closure(&mut self, captures: &Captures, function: Ty) -> Option<Operand> {
        let db = self.db();
        let mut operands = vec![self.value(&[], |it| it.function_ref(captures.name, function))];
        for &(operand, mode, _) in &captures.list {
            let storage = match self.resolve_as(operand, mode == Mode::Box)?.1.kind {
                Kind::Variable(storage) if mode != Mode::Value => storage,
                _ => {
                    operands.push(self.captured_value(operand, captures.ty)?);
                    continue;
                }
            };
            operands.push(match storage.owner.filter(|_| mode == Mode::Box) {
                Some(owner) => {
                    self.effect(Opcode::MarkFunctionEscape, storage.address);
                    self.unary(Opcode::CopyValue, owner)
                }
                None => storage.address,
            });
        }
        let mut closure =
            Inst::new(Opcode::PartialApply, operands).with_flags([Flag::CalleeGuaranteed]);
        let params = self.types().generics().into_iter().flat_map(|it| it.params(db));
        let generic_args =
            params.map(|it| Immediate::GenericArg(Ty::new(db, TyKind::Param(it.name))));
        closure.edit_immediates(|all| all.extend(generic_args));
        let closure = self.emit(closure);
        let escaping = self.temporary(closure)?;
        match self.is_noescape(captures.ty) {
            true => self.without_escape(closure, captures.ty),
            false => Some(escaping),
        }
    }

    /// What a closure takes over. One that does not escape gets a bare copy, as it must for that to
    /// become a borrow.
    fn captured_value(&mut self, operand: Operand, closure: Ty) -> Option<ValueId> {
        if !self.is_noescape(closure) {
            return self.take(operand);
        }
        let ty = self.type_of(operand);
        let slot = self.needs_memory(ty).then(|| self.stack_slot(ty));
        let mark = self.draft.cleanups.len();
        let source = match self.resolve(operand)?.1.kind {
            Kind::Borrowed(value) | Kind::Temporary { value, .. } => value,
            _ => self.access(operand, AccessKind::Read)?,
        };
        let copy = slot.unwrap_or_else(|| self.load(source));
        if slot.is_some() {
            self.push(Inst::new(Opcode::CopyAddr, [source, copy]).with_flags([Flag::Init]));
        }
        self.pop_cleanups(mark);
        Some(copy)
    }

    pub(super) fn is_noescape(&self, ty: Ty) -> bool {
        ty.as_function(self.db()).is_some_and(|it| it.is_noescape)
    }

    /// The type without `@noescape`.
    pub(super) fn escaping(&self, ty: Ty) -> Ty {
        match ty.as_function(self.db()).filter(|it| it.is_noescape) {
            Some(closure) => {
                FunctionType { is_noescape: false, ..closure.clone() }.intern(self.db())
            }
            None => ty,
        }
    }

    pub(super) fn refuse_escape<T>(&mut self) -> Option<T> {
        let message = "a closure that must not escape can only be called, borrowed or passed on";
        self.refuse(Code::EscapingCapture, message)
    }
}
