//! Why a run ends early, and where.

use std::fmt::Display;

use crate::ir::dispatch::Unresolved;
use crate::ir::{Name, Origin};
use crate::{Code, Diagnostic, LabelKind};

/// An instruction of the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Place {
    /// The function that its origin refers to.
    pub function: Name,
    /// The instruction.
    pub origin: Origin,
}

/// What has ended a run.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Stop {
    /// The fault. Its code is `trap`, `undefined_behavior`, `leak`, `limit` or `unsupported`, or
    /// that of an error which a pass has found in a function that was called. Its labels say where
    /// the memory or the value in question was made, freed or consumed.
    pub diagnostic: Diagnostic,
    /// The function that the diagnostic's origins refer to.
    pub function: Name,

    /// The calls that led there, innermost first.
    pub stack: Vec<Place>,
}

impl Stop {
    /// The diagnostic with a label on each of the innermost calls. `name` says what the user calls
    /// a function.
    pub fn with_calls<N: Display>(&self, name: impl Fn(Name) -> N) -> Diagnostic {
        const SHOWN: usize = 12;
        let mut diagnostic = self.diagnostic.clone();
        for call in self.stack.iter().take(SHOWN) {
            let message = format!("called from `{}`", name(call.function));
            diagnostic =
                diagnostic.with_label_in(call.function, LabelKind::Other, call.origin, message);
        }
        if self.stack.len() > SHOWN {
            let count = self.stack.len() - SHOWN;
            diagnostic.help.get_or_insert(format!("{count} outer calls are not shown"));
        }
        diagnostic
    }
}

/// A [`Stop`] that does not know its place yet.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct Fault {
    pub code: Code,
    pub message: String,
    pub notes: Vec<(Place, LabelKind, &'static str)>,
    /// The error of a pass, which has a place of its own in this function.
    pub rejection: Option<(Name, Diagnostic)>,
}

pub(super) type Result<T, E = Box<Fault>> = std::result::Result<T, E>;

impl Fault {
    #[cold]
    pub fn new(code: Code, message: impl Into<String>) -> Box<Self> {
        Box::new(Fault { code, message: message.into(), notes: Vec::new(), rejection: None })
    }

    pub fn undefined(message: impl Into<String>) -> Box<Self> {
        Fault::new(Code::UndefinedBehavior, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Box<Self> {
        Fault::new(Code::Unsupported, message)
    }

    pub fn invalid(message: impl Into<String>) -> Box<Self> {
        Fault::new(Code::InvalidIr, message)
    }

    pub fn rejected(function: Name, error: &Diagnostic) -> Box<Self> {
        let mut fault = Fault::new(error.code, "");
        fault.rejection = Some((function, error.clone()));
        fault
    }

    pub fn with_note(
        mut self: Box<Self>,
        place: Place,
        kind: LabelKind,
        message: &'static str,
    ) -> Box<Self> {
        self.notes.push((place, kind, message));
        self
    }

    /// Gives it the place that the run has come to, and the calls that led there.
    pub fn at(self, place: Place, mut stack: Vec<Place>) -> Box<Stop> {
        let (function, diagnostic) = match self.rejection {
            Some(rejection) => {
                if place.origin != Origin::FUNCTION {
                    stack.insert(0, place);
                }
                rejection
            }
            None => (place.function, Diagnostic::new(self.code, place.origin, self.message)),
        };
        let diagnostic =
            self.notes.into_iter().fold(diagnostic, |diagnostic, (at, kind, message)| {
                diagnostic.with_label_in(at.function, kind, at.origin, message)
            });
        Box::new(Stop { diagnostic, function, stack })
    }
}

impl From<Unresolved> for Box<Fault> {
    fn from(why: Unresolved) -> Self {
        Fault::unsupported(why.to_string())
    }
}
