//! Diagnostics as plain, comparable data.
//!
//! Invariant: a diagnostic holds no position and no name from the text, only an [`Origin`]. So it
//! stays valid when its function moves, and is given a place when it is shown.

use std::fmt;

use crate::ir::{Origin, ValueId};

/// What kind of fault a diagnostic reports.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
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
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What a diagnostic is about.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Subject {
    /// A variable or a field of one, such as `self.x`.
    Path(String),
    /// A value of the function version that was checked. Its name belongs to the text, so messages
    /// hold [`Subject::PLACEHOLDER`] in its stead.
    Value(ValueId),
}

impl Subject {
    /// Stands in a message for the name of a [`Subject::Value`].
    pub const PLACEHOLDER: &'static str = "{value}";
}

/// A second place that explains a diagnostic.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Label {
    /// What happens there.
    pub message: String,
    /// The instruction.
    pub origin: Origin,
}

/// An error in one function.
#[derive(Clone, PartialEq, Eq, Hash, Debug, salsa::SalsaValue)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of fault.
    pub code: Code,
    /// One sentence, in lower case and without a full stop.
    pub message: String,
    /// The instruction at fault.
    pub origin: Origin,
    /// What happens at that instruction, if [`Code::default_label`] does not say it well.
    pub(crate) primary_label: Option<Box<str>>,
    /// The variable, field or value in question.
    pub subject: Option<Subject>,
    /// Other places that take part.
    pub labels: Vec<Label>,
    /// What would mend it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error at an instruction.
    pub fn new(code: Code, origin: Origin, message: impl Into<String>) -> Self {
        Diagnostic {
            code,
            message: message.into(),
            origin,
            primary_label: None,
            subject: None,
            labels: Vec::new(),
            help: None,
        }
    }

    /// Says in a few words what happens at the instruction at fault: "consumed again here".
    #[must_use]
    pub fn with_primary_label(mut self, label: impl Into<String>) -> Self {
        self.primary_label = Some(label.into().into());
        self
    }

    /// The label of the instruction at fault: the diagnostic's own, or else that of its code.
    pub fn label(&self) -> &str {
        self.primary_label.as_deref().unwrap_or(self.code.default_label())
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
    pub fn with_label(mut self, origin: Origin, message: impl Into<String>) -> Self {
        self.labels.push(Label { message: message.into(), origin });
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
        let Some(Subject::Value(value)) = self.subject else { return self };
        let name = name(value);
        let labels = self.labels.iter_mut().map(|label| &mut label.message);

        for message in labels.chain([&mut self.message]).chain(&mut self.help) {
            *message = message.replace(Subject::PLACEHOLDER, &name);
        }
        self.primary_label =
            self.primary_label.map(|it| it.replace(Subject::PLACEHOLDER, &name).into());
        self.with_path(name)
    }
}
