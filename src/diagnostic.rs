//! Diagnostics as plain, comparable data.
//!
//! Invariant: a diagnostic holds no position and no name from the text, only an [`Origin`]. So it
//! stays valid when its function moves, and is given a place when it is shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ir::{Name, Origin, ValueId};

/// What kind of fault a diagnostic reports.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Code {
    /// The text cannot be parsed, or a name is undefined.
    Syntax,
    /// The verifier rejects a function.
    InvalidIr,
    /// Valid input that a pass cannot handle.
    Unsupported,
    /// Input past one of the [`limits`](crate::limits).
    Limit,
    /// Memory is read, passed or captured before it is initialized.
    UninitUse,
    /// An initializer returns with a field unset, or without its `self.init` or `super.init`.
    IncompleteInit,
    /// A `let` is initialized twice, or mutated.
    LetMutation,
    /// `self.init` or `super.init` may run twice.
    RepeatedInit,
    /// A noncopyable value is used after it was consumed.
    UseAfterConsume,
    /// A noncopyable value that the function does not own is consumed.
    ConsumeBorrowed,
    /// An `inout` or captured value is consumed and not reinitialized before the exit.
    MissingReinit,
    /// A field is moved out of a type that forbids it.
    PartialConsume,
    /// A method discards `self` on one path, and lets it be destroyed on another.
    MissingConsume,
    /// A pass or an analysis has panicked. That is a bug in it, whatever the input.
    Internal,
    /// Memory is changed or consumed while another access to it, or a value that depends on it, is
    /// in use.
    OverlappingAccess,
    /// A closure that escapes captures what must not outlive the call.
    EscapingCapture,
    /// A path ends without a result, or falls out of a body that it must leave.
    MissingReturn,
    /// A nonescapable value outlives what it depends on.
    LifetimeEscape,
    /// A rule of a host's own, which [`Diagnostic::code_name`] names.
    Host,
    /// A running program has failed a check, or two of its dynamic accesses overlap.
    Trap,
    /// A running program has used what was freed, consumed or never initialized, or has broken
    /// another rule.
    UndefinedBehavior,
    /// A program has ended, and has not freed memory that no global leads to.
    Leak,
}

impl Code {
    /// The code as JSON output spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Code::Syntax => "syntax",
            Code::InvalidIr => "invalid_ir",
            Code::Unsupported => "unsupported",
            Code::Limit => "limit",
            Code::UninitUse => "uninit_use",
            Code::IncompleteInit => "incomplete_init",
            Code::LetMutation => "let_mutation",
            Code::RepeatedInit => "repeated_init",
            Code::UseAfterConsume => "use_after_consume",
            Code::ConsumeBorrowed => "consume_borrowed",
            Code::MissingReinit => "missing_reinit",
            Code::PartialConsume => "partial_consume",
            Code::MissingConsume => "missing_consume",
            Code::Internal => "internal",
            Code::OverlappingAccess => "overlapping_access",
            Code::EscapingCapture => "escaping_capture",
            Code::MissingReturn => "missing_return",
            Code::LifetimeEscape => "lifetime_escape",
            Code::Host => "host",
            Code::Trap => "trap",
            Code::UndefinedBehavior => "undefined_behavior",
            Code::Leak => "leak",
        }
    }

    /// What happens at the place of such a fault, unless its [`Diagnostic`] has words of its own.
    pub fn default_label(self) -> &'static str {
        match self {
            Code::Syntax => "cannot be read",
            Code::InvalidIr => "the rule is broken here",
            Code::Unsupported => "cannot be handled",
            Code::Limit => "the limit is passed here",
            Code::UninitUse => "not initialized here",
            Code::IncompleteInit => "the initializer ends here",
            Code::LetMutation => "changed here",
            Code::RepeatedInit => "called again here",
            Code::UseAfterConsume => "used here",
            Code::ConsumeBorrowed | Code::PartialConsume => "consumed here",
            Code::MissingReinit => "left without a value",
            Code::MissingConsume => "destroyed here",
            Code::Internal => "in this function",
            Code::OverlappingAccess => "accessed here",
            Code::EscapingCapture => "this closure escapes",
            Code::MissingReturn => "a path ends here",
            Code::LifetimeEscape => "used here",
            Code::Host => "here",
            Code::Trap | Code::UndefinedBehavior => "the program stops here",
            Code::Leak => "allocated here",
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// How much a diagnostic matters. The library's own are all errors.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Severity {
    /// Something to know.
    Note,
    /// The code is accepted, but is likely not what was meant.
    Warning,
    /// The code is refused.
    Error,
}

impl Severity {
    /// The severity as JSON output spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What a diagnostic is about.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Subject {
    /// A variable or a field of one, such as `self.x`.
    Path(String),
    /// A value of the function version that was checked. Its name belongs to the text, so messages
    /// hold [`Subject::PLACEHOLDER`] in its stead.
    Value(#[serde(with = "crate::ir::stored::as_index")] ValueId),
}

impl Subject {
    /// Stands in a message for the name of a [`Subject::Value`].
    pub const PLACEHOLDER: &'static str = "{value}";
}

/// What happens to a diagnostic's subject at a [`Label`], for a host that words it itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LabelKind {
    /// It is declared.
    Declared,
    /// It is consumed, discarded or destroyed.
    Consumed,
    /// It is used, like at the diagnostic's own place.
    Used,
    /// It is changed.
    Changed,
    /// A borrow of it or an access to it begins.
    Borrowed,
    /// A closure captures it.
    Captured,
    /// The scope that it is valid in ends.
    ScopeEnds,
    /// A path goes on, or leaves the function, while it has no value.
    Empty,
    /// Something that only the message tells.
    Other,
}

/// A second place that explains a diagnostic.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Label {
    /// What happens there.
    pub message: String,
    /// The same, as data.
    pub kind: LabelKind,
    /// The instruction.
    pub origin: Origin,
    /// The function that the instruction is in, if that is not the one with the error.
    pub function: Option<Name>,
}

/// An error, a warning or a note about one function.
#[derive(Clone, PartialEq, Eq, Hash, Debug, salsa::SalsaValue, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of fault.
    pub code: Code,

    pub(crate) severity: Severity,
    /// One sentence, in lower case and without a full stop.
    pub message: String,
    /// The instruction at fault.
    pub origin: Origin,
    /// Behind a pointer, since a diagnostic is the error of many a `Result`.
    pub(crate) wording: Box<Wording>,
    /// The variable, field or value in question.
    pub subject: Option<Subject>,
    /// Other places that take part.
    pub labels: Vec<Label>,
    /// What would mend it.
    pub help: Option<String>,
}

/// The words that a diagnostic has in place of those of its code.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Wording {
    /// What a host calls a fault of the kind [`Code::Host`].
    host_code: Option<String>,
    /// What happens at the instruction, if [`Code::default_label`] does not say it well.
    primary_label: Option<String>,
}

impl Diagnostic {
    /// An error at an instruction.
    pub fn new(code: Code, origin: Origin, message: impl Into<String>) -> Self {
        Diagnostic {
            code,

            severity: Severity::Error,
            message: message.into(),
            origin,
            wording: Box::default(),
            subject: None,
            labels: Vec::new(),
            help: None,
        }
    }

    /// An error with a code of the host's own, such as `unused_variable`.
    pub fn of_host(code: &str, origin: Origin, message: impl Into<String>) -> Self {
        let mut diagnostic = Diagnostic::new(Code::Host, origin, message);
        diagnostic.wording.host_code = Some(code.to_owned());
        diagnostic
    }

    /// Its code as text: the host's own, or else that of [`Code::as_str`].
    pub fn code_name(&self) -> &str {
        self.wording.host_code.as_deref().unwrap_or(self.code.as_str())
    }

    /// Makes it a warning or a note. Neither stops a [`Pipeline`](crate::Pipeline).
    #[must_use]
    pub fn with_severity(self, severity: Severity) -> Self {
        Diagnostic { severity, ..self }
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether the code is refused.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The variable or field path in question, such as `self.x`.
    pub fn subject_path(&self) -> Option<&str> {
        match &self.subject {
            Some(Subject::Path(path)) => Some(path),
            _ => None,
        }
    }

    /// The value in question, until it is [named](Self::with_value_named).
    pub fn subject_value(&self) -> Option<ValueId> {
        match self.subject {
            Some(Subject::Value(value)) => Some(value),
            _ => None,
        }
    }

    /// Says in a few words what happens at the instruction at fault: "consumed again here".
    #[must_use]
    pub fn with_primary_label(mut self, label: impl Into<String>) -> Self {
        self.wording.primary_label = Some(label.into());
        self
    }

    /// The label of the instruction at fault: the diagnostic's own, or else that of its code.
    pub fn label(&self) -> &str {
        self.wording.primary_label.as_deref().unwrap_or(self.code.default_label())
    }

    /// Names the variable or field path in question.
    #[must_use]
    pub fn with_path(mut self, path: impl Into<String>) -> Self {
        self.subject = Some(Subject::Path(path.into()));
        self
    }

    /// Names the value that [`Subject::PLACEHOLDER`] stands for in the message and the labels.
    #[must_use]
    pub fn with_value(mut self, value: ValueId) -> Self {
        self.subject = Some(Subject::Value(value));
        self
    }

    /// Adds a second place.
    #[must_use]
    pub fn with_label(self, origin: Origin, message: impl Into<String>) -> Self {
        self.with_label_as(LabelKind::Other, origin, message)
    }

    /// Adds a second place, and says as data what happens there.
    #[must_use]
    pub fn with_label_as(
        mut self,
        kind: LabelKind,
        origin: Origin,
        message: impl Into<String>,
    ) -> Self {
        self.labels.push(Label { message: message.into(), kind, origin, function: None });
        self
    }

    /// Adds a place in another function, such as a closure that this one calls.
    #[must_use]
    pub fn with_label_in(
        mut self,
        function: Name,
        kind: LabelKind,
        origin: Origin,
        message: impl Into<String>,
    ) -> Self {
        self.labels.push(Label { message: message.into(), kind, origin, function: Some(function) });
        self
    }

    /// Says what would mend it.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Writes the name of a [`Subject::Value`] into the messages, and makes it the subject.
    #[must_use]
    pub fn with_value_named(mut self, name: impl FnOnce(ValueId) -> String) -> Self {
        let Some(value) = self.subject_value() else { return self };
        let name = name(value);
        let labels = self.labels.iter_mut().map(|label| &mut label.message);

        let optional = self.help.iter_mut().chain(&mut self.wording.primary_label);
        for message in labels.chain([&mut self.message]).chain(optional) {
            *message = message.replace(Subject::PLACEHOLDER, &name);
        }
        self.with_path(name)
    }
}
