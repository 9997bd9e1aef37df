//! Puts the refusals and faults of the roots into words.

use rustc_hash::{FxHashMap, FxHashSet};

use super::names;
use super::roots::{Action, Container, Event, Fault, Lender, PartId, Reason, Refusal, Root};
use crate::analysis::rpo;
use crate::analysis::{StorageKind, Variable, source_variable};
use crate::ir::{BlockId, Body, Function, InstId, Opcode, Origin, TypeEnv};
use crate::{Code, Db, Diagnostic, LabelKind};

/// The errors of all roots, in the order of their instructions.
pub(super) fn diagnose(db: &dyn Db, function: Function<'_>, roots: &[Root]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for root in roots.iter().filter(|it| !it.refusals.is_empty() || !it.flow.faults.is_empty()) {
        let reporter = Reporter::new(db, function, roots, root);
        errors.extend(root.refusals.iter().map(|refusal| reporter.refusal(refusal)));
        // Without the move that was refused, the flow would tell of a program that nobody wrote.
        if root.refusals.iter().all(|it| matches!(it.reason, Reason::NotOwned(_))) {
            let by_cause = root.flow.faults.chunk_by(|a, b| a.cause == b.cause);
            errors.extend(by_cause.flat_map(|faults| reporter.faults(faults)));
        }
    }
    if errors.is_empty() {
        errors.extend(roots.iter().flat_map(|root| super::discard::check(db, function, root)));
    }
    errors.sort_by_key(|error| error.origin);
    errors.dedup();
    errors
}

/// How a part is spoken of.
struct Mention {
    /// `p.a`, if the variable has a name.
    path: Option<String>,
    /// The path in backquotes, or a description.
    text: String,
}

impl Mention {
    fn error(&self, code: Code, origin: Origin, message: String) -> Diagnostic {
        let error = Diagnostic::new(code, origin, message);
        self.path.iter().fold(error, Diagnostic::with_path)
    }
}

struct Reporter<'a, 'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    root: &'a Root,
    variable: Variable,
    /// Where the root is handed back, by block.
    exits: FxHashMap<BlockId, &'a Event>,
    /// The blocks that give all of the root a value.
    refills: FxHashSet<BlockId>,
}

impl<'a, 'db> Reporter<'a, 'db> {
    fn new(db: &'db dyn Db, function: Function<'db>, roots: &[Root], root: &'a Root) -> Self {
        let mut variable = source_variable(db, function, root.value);
        if let (None, Some(Container { root: parent, path })) = (&variable.name, root.container) {
            let outer = source_variable(db, function, roots[parent].value).name;
            let fields = names::fields(db, &roots[parent], PartId::WHOLE, path);
            let is_opened =
                function.body(db).defined_by(root.value, Opcode::OpenExistentialAddr).is_some();
            let unwrapping = if is_opened { "" } else { "!" };
            variable.name = outer.map(|outer| format!("{outer}{fields}{unwrapping}"));
        }
        let body = function.body(db);
        let exits = root.events.iter().filter(|it| it.action == Action::HandBack);
        let exits = exits.map(|it| (body.block_of(it.inst), it)).collect();
        let refills =
            root.events.iter().filter(|it| it.action.is_fill() && it.path == PartId::WHOLE);
        let refills = refills.map(|it| body.block_of(it.inst)).collect();
        Reporter { db, function, body, root, variable, exits, refills }
    }

    /// Where to point for an instruction. An unwrapping often has no place in the source.
    fn origin(&self, inst: InstId) -> Origin {
        let data = &self.body[inst];
        let is_unwrapping = data.opcode() == Opcode::MoveOnlyWrapperToCopyable;
        let copy = is_unwrapping.then(|| self.body.defining_inst(data.operand())).flatten();
        self.body
            .origin(copy.filter(|&it| self.body[it].opcode() == Opcode::CopyValue).unwrap_or(inst))
    }

    fn mention(&self, path: PartId) -> Mention {
        self.mention_within(self.variable.name.as_deref(), PartId::WHOLE, path)
    }

    fn mention_within(&self, name: Option<&str>, outer: PartId, path: PartId) -> Mention {
        let fields = names::fields(self.db, self.root, outer, path);
        let ty = self.root.paths.ty(outer).without_move_only(self.db).display(self.db).to_string();
        let text = match name {
            Some(name) => format!("`{name}{fields}`"),
            None if fields.is_empty() => format!("a value of type `{ty}`"),
            None => format!("`{}` of a value of type `{ty}`", &fields[1..]),
        };
        Mention { path: name.map(|name| format!("{name}{fields}")), text }
    }

    fn refusal(&self, &Refusal { inst, path, reason }: &Refusal) -> Diagnostic {
        let (part, origin) = (self.mention(path), self.origin(inst));
        let unknown =
            |ty, question| TypeEnv::of(self.db, self.function).unknown(ty, origin, question);
        match reason {
            Reason::NotOwned(lender) => self.not_owned(inst, path, lender),
            Reason::HasDeinit(outer) => {
                let (text, outer) = (&part.text, self.mention(outer).text);
                let message = format!("{text} cannot be moved out, since {outer} has a `deinit`");
                part.error(Code::PartialConsume, origin, message)
                    .with_help("the `deinit` needs every field: `swap` another value in, or make the field optional and `take()` it")
            }
            Reason::InDeinit => {
                let message = format!("{} cannot be consumed in its own `deinit`", part.text);
                part.error(Code::ConsumeBorrowed, origin, message)
                    .with_help("its fields can be consumed one by one")
            }
            Reason::UnknownCopyability => {
                unknown(self.root.paths.ty(path), "whether {} can be copied")
            }
            Reason::BadType(fault) => fault.diagnostic(self.db, self.root.paths.ty(path), origin),
            Reason::UnknownFields(ty) => {
                unknown(ty, "what else {} holds, to move a field out of it")
            }
            Reason::UnknownTriviality(ty) => unknown(ty, "whether {} is trivial"),
            Reason::ImmutableOpening => {
                let message = format!(
                    "cannot move the value out of {}, which is opened only to be read",
                    part.text
                );
                part.error(Code::Unsupported, origin, message)
                    .with_primary_label("consumed here")
                    .with_help("pass the existential itself to a `consuming` parameter")
            }
            Reason::NotFrozen(outer) => {
                let (text, outer) = (&part.text, self.mention(outer).text);
                let message =
                    format!("{text} cannot be moved out, since the type of {outer} is not frozen");
                part.error(Code::PartialConsume, origin, message)
            }
            Reason::SharedReborrow => {
                let message = format!(
                    "cannot follow this borrow of {}: it joins the borrow of another value",
                    part.text
                );
                part.error(Code::Unsupported, origin, message)
            }
        }
    }

    fn not_owned(&self, inst: InstId, path: PartId, lender: Lender) -> Diagnostic {
        let variable = source_variable(self.db, self.function, lender.value);
        let part = self.mention_within(variable.name.as_deref(), lender.path, path);
        let swap = "`swap` another value in, or make it optional and `take()` it";
        let (why, help) = match variable.storage {
            StorageKind::Parameter => {
                ("it is borrowed", Some("a `consuming` parameter can be consumed"))
            }
            StorageKind::Capture => ("the closure only borrows it", None),
            StorageKind::Box => ("an escaping closure shares it", None),
            StorageKind::ClassField => ("it is stored in a class", Some(swap)),
            StorageKind::Global => ("it is global, or behind a pointer", Some(swap)),
            StorageKind::Binding => {
                ("it is borrowed", Some("`switch consume` gives its patterns their payloads"))
            }
            StorageKind::Other => ("it is borrowed", None),
        };
        let is_capture = self.body[inst].opcode() == Opcode::PartialApply;
        let what = if is_capture { "captured by an escaping closure" } else { "consumed" };
        let message = format!("{} cannot be {what}, since {why}", part.text);
        let error = part
            .error(Code::ConsumeBorrowed, self.origin(inst), message)
            .with_primary_label(if is_capture { "captured here" } else { "consumed here" })
            .with_label_as(
                LabelKind::Borrowed,
                self.body.origin_of_value(lender.value),
                "borrowed here",
            );
        let is_copyable = self.root.paths.ty(path).is_move_only_wrapped(self.db);
        let help =
            if is_copyable { Some("`copy` makes a value that can be consumed") } else { help };
        help.into_iter().fold(error, Diagnostic::with_help)
    }

    /// One error for all that an event spoils.
    fn faults(&self, faults: &[Fault]) -> Option<Diagnostic> {
        let events = &self.root.events;
        let cause = &events[faults.first()?.cause];
        let is_victim = |event: usize| faults.binary_search_by_key(&event, |it| it.victim).is_ok();
        let victims = faults.iter().map(|it| &events[it.victim]);
        let (exits, mut uses): (Vec<&Event>, Vec<&Event>) = victims
            .filter(|victim| !victim.since.is_some_and(is_victim))
            .partition(|victim| victim.action == Action::HandBack);
        uses.sort_by_key(|it| {
            (self.is_next_iteration(cause, it), self.position(it.inst), it.action == Action::Read)
        });
        uses.dedup_by_key(|it| it.inst);
        let (error, others) = match uses.split_first() {
            None => (self.missing_reinit(cause, &exits), &uses[..]),
            Some((first, others)) => match (self.exit_before(cause, &uses), cause.action) {
                (Some(exit), _) => (self.missing_reinit(cause, &[exit]), &uses[..]),
                (None, Action::Take(_)) => (self.use_after_consume(cause, first), others),
                (None, _) => (self.broken_loan(cause, first), others),
            },
        };
        let label = |error: Diagnostic, other: &&Event| {
            error.with_label_as(LabelKind::Used, self.origin(other.inst), "also used here")
        };
        Some(others.iter().fold(error, label))
    }

    /// The exit that Swift comes to before any of the uses. It blames the refill of a field first,
    /// and else searches from the consume, depth first and along the last edge first.
    fn exit_before(&self, cause: &Event, uses: &[&Event]) -> Option<&'a Event> {
        let block_of = |event: &Event| self.body.block_of(event.inst);
        let is_blamed = |it: &&Event| {
            it.action.is_fill()
                || (block_of(it) == block_of(cause) && !self.is_next_iteration(cause, it))
        };
        if self.exits.is_empty()
            || !matches!(cause.action, Action::Take(_))
            || uses.iter().any(is_blamed)
        {
            return None;
        }
        let using: FxHashSet<BlockId> = uses.iter().map(|it| block_of(it)).collect();
        let mut pending: Vec<BlockId> = self.body.successors(block_of(cause)).collect();
        let mut seen = FxHashSet::from_iter(pending.iter().copied());
        while let Some(block) = pending.pop().filter(|it| !using.contains(it)) {
            if self.refills.contains(&block) {
                continue;
            }
            if let Some(&exit) = self.exits.get(&block) {
                return Some(exit);
            }
            pending.extend(self.body.successors(block).filter(|&next| seen.insert(next)));
        }
        None
    }

    fn position(&self, inst: InstId) -> (Option<usize>, InstId) {
        (rpo(self.db, self.function).number(self.body.block_of(inst)), inst)
    }

    /// Whether only the back edge of a loop leads from the cause to the victim.
    fn is_next_iteration(&self, cause: &Event, victim: &Event) -> bool {
        std::ptr::eq(cause, victim) || self.position(victim.inst) < self.position(cause.inst)
    }

    fn use_after_consume(&self, cause: &Event, victim: &Event) -> Diagnostic {
        let (gone, used) = (self.mention(cause.path), self.mention(victim.path));
        let is_refill = victim.action.is_fill();
        let verb = match victim.action {
            Action::Take(_) => "consumed",
            Action::Modify => "mutated",
            _ if is_refill => "assigned",
            _ => "used",
        };
        let other = if cause.path == victim.path { "it" } else { &gone.text };
        let is_loop = self.is_next_iteration(cause, victim);
        let is_second_consume = matches!(victim.action, Action::Take(_));
        let is_same_consume = is_second_consume && cause.path == victim.path;
        let is_still_borrowed = victim.since.is_some() && victim.action == Action::Read;
        let message = match is_loop {
            true if is_same_consume => {
                format!("{} is consumed again in the next iteration of a loop", used.text)
            }
            true if is_second_consume => format!(
                "{} is consumed in the next iteration of a loop, when {other} is already gone",
                used.text
            ),
            true => format!(
                "{} is {verb} in the next iteration of a loop, after {other} was consumed",
                used.text
            ),
            _ if cause.inst == victim.inst => {
                format!("{} is {verb} by the instruction that also consumes {other}", used.text)
            }
            _ if is_same_consume => format!("{} is consumed twice", used.text),
            _ if is_second_consume => {
                format!("{} cannot be consumed, since {other} is already gone", used.text)
            }
            _ if is_still_borrowed => {
                format!("{} is still borrowed after {other} was consumed", used.text)
            }
            _ => format!("{} is {verb} after {other} was consumed", used.text),
        };
        let label = match (is_same_consume, is_still_borrowed) {
            (true, _) => "consumed again here".to_owned(),
            (_, true) => "still borrowed here".to_owned(),
            _ => format!("{verb} here"),
        };
        let mut error = used
            .error(Code::UseAfterConsume, self.origin(victim.inst), message)
            .with_primary_label(label);
        if cause.inst != victim.inst {
            let when = if is_loop { ", in the iteration before" } else { "" };
            let label = format!("consumed here{when}");
            error = error.with_label_as(LabelKind::Consumed, self.origin(cause.inst), label);
        }
        if is_refill {
            let whole = self.mention(PartId::WHOLE).text;
            error.with_help(format!("only {whole} as a whole can be given a new value"))
        } else if self.root.paths.ty(cause.path).is_move_only_wrapped(self.db) {
            error.with_help("consume a `copy` of it the first time")
        } else {
            error
        }
    }

    /// A copy that was only read, and so should have been a borrow, outlives what it copies.
    fn broken_loan(&self, cause: &Event, victim: &Event) -> Diagnostic {
        let part = self.mention(victim.path);
        let (code, why) = match cause.action {
            Action::Expire => (Code::Unsupported, "the borrow that it was made from has ended"),
            Action::Destroy(_) | Action::Deallocate => (Code::Unsupported, "the original is gone"),
            _ => (Code::UseAfterConsume, "the original has changed"),
        };
        let (kind, label) = match cause.action {
            Action::Expire => (LabelKind::ScopeEnds, "ends here"),
            Action::Destroy(_) | Action::Deallocate => (LabelKind::Consumed, "destroyed here"),
            _ => (LabelKind::Changed, "changed here"),
        };
        let message = format!("{} would have to be copied for this use, since {why}", part.text);
        part.error(code, self.origin(victim.inst), message)
            .with_primary_label("used here")
            .with_label_as(kind, self.origin(cause.inst), label)
    }

    fn missing_reinit(&self, cause: &Event, exits: &[&Event]) -> Diagnostic {
        let (part, whole) = (self.mention(cause.path), self.mention(PartId::WHOLE).text);
        let owner = match self.variable.storage {
            StorageKind::Parameter => "is `inout`",
            StorageKind::Capture | StorageKind::Box => "is captured",
            _ => "is only lent for this access",
        };
        let message = format!("{} is consumed and not given a new value", part.text);
        let error = part
            .error(Code::MissingReinit, self.origin(cause.inst), message)
            .with_primary_label("consumed here")
            .with_help(format!("{whole} {owner}, so assign to it on every path out"));
        exits.iter().fold(error, |error, exit| {
            error.with_label_as(LabelKind::Empty, self.origin(exit.inst), "still empty here")
        })
    }
}
