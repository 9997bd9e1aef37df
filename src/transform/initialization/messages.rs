//! The errors of definite initialization.

use std::ops::Range;

use super::flow::{Flow, Initialized, has_all};
use crate::analysis::dataflow::Availability;
use crate::analysis::{ElementUse, ElementUseKind, MemoryObject, ObjectKind, predecessors};
use crate::ir::{BlockId, Function, InstId, Opcode};
use crate::{Code, Db, Diagnostic, LabelKind};

/// How many missing properties, or paths that miss them, one error names.
const LISTED: usize = 8;

/// Makes the errors about one object.
pub(super) struct Errors<'a> {
    pub db: &'a dyn Db,
    pub function: Function<'a>,
    pub object: &'a MemoryObject,
    pub flow: &'a Flow<'a>,
}

impl Errors<'_> {
    fn error(
        &self,
        code: Code,
        inst: InstId,
        path: impl Into<String>,
        message: String,
    ) -> Diagnostic {
        Diagnostic::new(code, self.function.body(self.db).origin(inst), message).with_path(path)
    }

    fn delegate(&self) -> &'static str {
        match self.object.kind {
            ObjectKind::DerivedSelf | ObjectKind::DerivedSelfOnly => "`super.init`",
            _ => "`self.init`",
        }
    }

    /// Whether the use needs a `super.init` or `self.init` that may not have run.
    fn lacks_delegation(&self, elements: &Range<u32>, state: &Initialized) -> bool {
        let delegates =
            self.object.kind.is_replaced_self() || self.object.kind == ObjectKind::DelegatingSelf;
        delegates
            && elements.end == self.object.all().end
            && *state.get(elements.end.saturating_sub(1)) != Availability::Yes
    }

    /// The first missing element's path, and "`a` and `b` are" for all of them.
    fn missing(&self, elements: Range<u32>, state: &Initialized) -> (String, String) {
        // Each search halves the rest, so that an error does not cost all the elements.
        let first_from = |start: u32| {
            let (mut low, mut high) = (start, elements.end);
            while low + 1 < high {
                let middle = low.midpoint(high);
                if has_all(state, &(low..middle)) { low = middle } else { high = middle }
            }
            (!has_all(state, &(low..high))).then_some(low)
        };
        let missing =
            std::iter::successors(first_from(elements.start), |&last| first_from(last + 1));
        let mut paths: Vec<String> =
            missing.take(LISTED + 1).map(|element| self.object.path(element)).collect();
        let first = paths.first().cloned().unwrap_or_default();
        paths.iter_mut().for_each(|path| *path = format!("`{path}`"));
        let last =
            paths.pop().filter(|_| paths.len() < LISTED).unwrap_or_else(|| "more".to_owned());
        (
            first,
            if paths.is_empty() {
                format!("{last} is")
            } else {
                format!("{} and {last} are", paths.join(", "))
            },
        )
    }

    pub fn uninitialized(&self, element_use: &ElementUse, state: &Initialized) -> Box<Diagnostic> {
        let ElementUse { inst, kind, elements } = element_use;
        if *kind == ElementUseKind::Return {
            return self.early_return(element_use, state);
        }
        let verb = match (self.function.body(self.db)[*inst].opcode(), kind) {
            (Opcode::PartialApply | Opcode::MarkFunctionEscape, _) => "captured",
            (_, ElementUseKind::Inout) => "passed by reference",
            (_, ElementUseKind::PartialStore) => "changed in part",
            _ => "used",
        };
        let (path, missing) = self.missing(elements.clone(), state);
        let name = &self.object.name;
        let error = if self.lacks_delegation(elements, state) {
            self.error(
                Code::UninitUse,
                *inst,
                name,
                format!("`self` is {verb} before {} is called", self.delegate()),
            )
        } else if *elements == self.object.all() && path != *name {
            self.error(
                Code::UninitUse,
                *inst,
                path,
                format!("`{name}` is {verb} before {missing} initialized"),
            )
        } else {
            self.error(
                Code::UninitUse,
                *inst,
                &path,
                format!("`{path}` is {verb} before it is initialized"),
            )
        };
        let declaration = self.function.body(self.db).origin(self.object.mark);
        let is_variable = self.object.kind == ObjectKind::Variable;
        let error = if is_variable {
            error.with_label_as(
                LabelKind::Declared,
                declaration,
                format!("`{name}` is declared here"),
            )
        } else {
            error
        };
        Box::new(self.with_paths(error, element_use, "on this path it has no value"))
    }

    fn early_return(&self, element_use: &ElementUse, state: &Initialized) -> Box<Diagnostic> {
        let (path, missing) = self.missing(element_use.elements.clone(), state);
        let (path, message) = match self.object.kind {
            ObjectKind::Result => {
                (path, format!("the `init` accessor returns before {missing} initialized"))
            }
            _ if self.lacks_delegation(&element_use.elements, state) => {
                let or_assignment = if self.object.kind == ObjectKind::DelegatingSelf {
                    " or assigning to `self`"
                } else {
                    ""
                };
                (
                    "self".to_owned(),
                    format!(
                        "the initializer returns without calling {}{or_assignment}",
                        self.delegate()
                    ),
                )
            }
            _ => (path, format!("the initializer returns before {missing} initialized")),
        };
        let error = self.error(self.return_code(element_use.inst), element_use.inst, path, message);
        Box::new(self.with_paths(error, element_use, "this path leaves too early"))
    }

    /// A failable initializer of a class or of an address-only type wraps `self` itself in an
    /// optional. Swift counts that as a use, and we give the same code.
    fn return_code(&self, inst: InstId) -> Code {
        let body = self.function.body(self.db);
        let destination = body[inst].as_transfer().map(|it| it.destination);
        let is_payload =
            destination.is_some_and(|it| body.defined_by(it, Opcode::InitEnumDataAddr).is_some());
        if is_payload || body[inst].opcode() == Opcode::Enum {
            Code::UninitUse
        } else {
            Code::IncompleteInit
        }
    }

    /// Where paths last meet before a use, labels those that lack an element, unless all do. For
    /// an initializer's exit, these are the `return` statements at fault.
    fn with_paths(&self, error: Diagnostic, element_use: &ElementUse, message: &str) -> Diagnostic {
        let body = self.function.body(self.db);
        let (start, predecessors) =
            (body.block_of(self.object.mark), predecessors(self.db, self.function));
        let only_predecessor = |&block: &BlockId| match *predecessors.of(block) {
            [only] if block != start => Some(only),
            _ => None,
        };
        // The bound keeps many errors in a long row of blocks from costing its square.
        let chain =
            std::iter::successors(Some(body.block_of(element_use.inst)), only_predecessor).take(64);
        let incoming = chain
            .last()
            .filter(|&join| join != start)
            .map_or(&[][..], |join| predecessors.of(join));
        let lacks = |&&block: &&BlockId| {
            self.flow.exit(block).is_some_and(|it| !has_all(it, &element_use.elements))
        };
        let lacking: Vec<&BlockId> = incoming.iter().take(64).filter(lacks).collect();
        let is_telling =
            lacking.len() < incoming.len() || element_use.kind == ElementUseKind::Return;
        let exits = lacking
            .iter()
            .filter(|_| is_telling)
            .take(LISTED)
            .filter_map(|&&block| body.terminator(block));
        exits.fold(error, |error, exit| {
            error.with_label_as(LabelKind::Empty, body.origin(exit), message)
        })
    }

    pub fn immutable(&self, element_use: &ElementUse, path: String) -> Box<Diagnostic> {
        let message = match element_use.kind {
            ElementUseKind::InitOrAssign => {
                format!("`{path}` is immutable, and may be initialized only once")
            }
            _ => format!("`{path}` is immutable, and cannot be changed"),
        };
        let error = self.error(Code::LetMutation, element_use.inst, path, message);
        let is_computed =
            self.function.body(self.db)[element_use.inst].opcode() == Opcode::AssignOrInit;
        Box::new(if is_computed {
            error
        } else {
            error.with_help("declare it with `var` to change it")
        })
    }

    pub fn lost_self(&self, inst: InstId) -> Box<Diagnostic> {
        let message =
            format!("`self` is used after {} has failed, which destroyed it", self.delegate());
        Box::new(self.error(Code::UninitUse, inst, "self", message).with_primary_label("used here"))
    }

    /// Swift refuses this too: the move-only checker, which places destroys, cannot choose at run time.
    pub fn conditional_deinit(&self, inst: InstId) -> Box<Diagnostic> {
        let message = "the initializer fails with `self` whole on some paths only, so only a run could tell whether its `deinit` is due";
        let error = self.error(Code::Unsupported, inst, "self", message.to_owned());
        Box::new(error.with_help("set the last property after all that can fail"))
    }

    pub fn compiler_initialized(&self, element_use: &ElementUse) -> Box<Diagnostic> {
        let path = self.object.path(element_use.elements.start);
        let message = format!("`{path}` is set by the compiler, and cannot be assigned");
        Box::new(self.error(Code::LetMutation, element_use.inst, path, message))
    }

    pub fn repeated(&self, code: Code, inst: InstId) -> Box<Diagnostic> {
        Box::new(self.error(
            code,
            inst,
            "self",
            format!("{} may be called more than once", self.delegate()),
        ))
    }

    pub fn unset_at_super_init(
        &self,
        inst: InstId,
        fields: Range<u32>,
        state: &Initialized,
    ) -> Box<Diagnostic> {
        let (path, missing) = self.missing(fields, state);
        let message = format!("`super.init` is called before {missing} initialized");
        // A call that the compiler has added has no place in the source.
        let initializer = self.function.body(self.db).origin(self.object.mark);
        let error =
            self.error(Code::UninitUse, inst, path, message).with_primary_label("called here");
        Box::new(error.with_label(initializer, "in this initializer"))
    }
}
