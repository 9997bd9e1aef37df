//! The words for each fault.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ends::{End, EndKind};
use super::graph::ExitKind;
use super::judge::{Culprit, Fault};
use super::reach::Exit;
use super::regions::{Site, SiteKind};
use super::sources::{Owner, ScopeKind};
use crate::analysis::access_paths;
use crate::check::exclusivity::conflicts;
use crate::check::names::variable_name;
use crate::ir::{Body, Function, InstId, Origin};
use crate::{Code, Db, Diagnostic, LabelKind};

/// How many uses one error shows.
const SHOWN_USES: usize = 4;

/// The source of a dependence, as an error speaks of it.
struct Source {
    name: Option<String>,
    /// Completes "a value that depends on".
    phrase: String,
    culprit: Culprit,
}

impl Source {
    fn of(db: &dyn Db, function: Function<'_>, culprit: Culprit) -> Source {
        let value = match culprit {
            Culprit::Owner(Owner::Lent(it) | Owner::Inherited(it) | Owner::Object(it)) => Some(it),
            Culprit::Owner(Owner::Memory(base) | Owner::Slot(base)) => {
                Some(access_paths(db, function).value(base))
            }
            Culprit::Scope(ScopeKind::Access | ScopeKind::SharedAccess, it) => Some(it),
            Culprit::Owner(Owner::Trivial(_) | Owner::Unexplained(_)) | Culprit::Scope(..) => None,
        };
        let name = value.and_then(|it| variable_name(db, function, it));
        let quoted =
            |other: &str| name.as_ref().map_or(other.to_owned(), |name| format!("`{name}`"));
        let phrase = match culprit {
            Culprit::Owner(Owner::Lent(_) | Owner::Inherited(_)) => quoted("a parameter"),
            Culprit::Owner(Owner::Unexplained(_)) => {
                "a call whose type has no `@lifetime`".to_owned()
            }
            Culprit::Owner(Owner::Object(_) | Owner::Trivial(_)) => quoted("a temporary"),
            Culprit::Owner(Owner::Memory(_) | Owner::Slot(_)) => quoted("a variable"),
            Culprit::Scope(ScopeKind::Access | ScopeKind::SharedAccess, _) => {
                format!("an access to {}", quoted("a variable"))
            }
            Culprit::Scope(ScopeKind::Coroutine, _) => "a running accessor".to_owned(),
            Culprit::Scope(ScopeKind::Temporary | ScopeKind::Alias, _) => "a temporary".to_owned(),
        };
        Source { name, phrase, culprit }
    }
}

pub(super) fn describe(db: &dyn Db, function: Function<'_>, fault: &Fault) -> Diagnostic {
    let body = function.body(db);
    let (Fault::Leaves(culprit, _) | Fault::Strays(culprit, _) | Fault::Outlives(culprit, ..)) =
        fault;
    let source = Source::of(db, function, *culprit);
    let (mut error, site) = match fault {
        Fault::Leaves(_, exit) => (leaves(db, function, &source, exit), Some(exit.site)),
        Fault::Strays(_, sites) => (strays(body, &source, sites), sites.first().copied()),
        Fault::Outlives(_, sites, end) => {
            (outlives(body, &source, sites, *end), sites.first().copied())
        }
    };
    error = match (source.culprit, site.and_then(|it| it.maker)) {
        (Culprit::Owner(Owner::Inherited(argument)), _) => error.with_label_as(
            LabelKind::Declared,
            body.origin_of_value(argument),
            format!("the value comes from {}", source.phrase),
        ),
        (_, Some(call)) => {
            let label = format!("this makes it depend on {}", source.phrase);
            error.with_label_as(LabelKind::Borrowed, body.origin(call), label)
        }
        (_, None) => error,
    };
    match source.name {
        Some(name) => error.with_path(name),
        None => error,
    }
}

fn leaves(db: &dyn Db, function: Function<'_>, source: &Source, exit: &Exit) -> Diagnostic {
    let body = function.body(db);
    let (deed, label) = match exit.kind {
        ExitKind::Captured => ("is captured by a closure that escapes".to_owned(), "captured here"),
        ExitKind::Stored => {
            ("is stored in memory that outlives the function".to_owned(), "stored here")
        }
        ExitKind::Returned => ("is returned".to_owned(), "returned here"),
        ExitKind::Yielded => ("is yielded".to_owned(), "yielded here"),
        ExitKind::Inout(index) => {
            let count = function.header(db).signature(db).map_or(0, |it| it.params.len());
            let argument = body.arguments().iter().nth_back(count.saturating_sub(index + 1));
            let name = argument.and_then(|&it| variable_name(db, function, it));
            let place = name.map_or("an `inout` parameter".to_owned(), |name| format!("`{name}`"));
            (format!("is left in {place}"), "stored here")
        }
    };
    let is_parameter = match source.culprit {
        Culprit::Owner(Owner::Lent(_) | Owner::Inherited(_)) => true,
        Culprit::Owner(Owner::Memory(base) | Owner::Slot(base)) => {
            body.arguments().contains(&access_paths(db, function).value(base))
        }
        _ => false,
    };
    let help = match exit.kind {
        ExitKind::Captured => {
            "capture only escapable parts of it, or pass the closure where it cannot escape"
                .to_owned()
        }
        ExitKind::Stored => "keep it in a local variable or an `inout` parameter".to_owned(),
        _ if is_parameter => {
            let kind = if let Culprit::Owner(Owner::Inherited(_)) = source.culprit {
                "copy"
            } else {
                "borrow"
            };
            format!("name {} in the function's `@lifetime`, with `{kind}`", source.phrase)
        }
        _ => "make it from a parameter that the function's `@lifetime` names".to_owned(),
    };
    let message = format!("a value that depends on {} {deed}", source.phrase);
    let place = body.origin(exit.write.unwrap_or(exit.site.inst));
    let error = Diagnostic::new(Code::LifetimeEscape, place, message)
        .with_primary_label(label)
        .with_help(help);
    match exit.write {
        Some(_) => error.with_label(body.origin(exit.site.inst), "the caller gets it here"),
        None => error,
    }
}

/// An error at the first of some uses, with a label on a few more.
fn at_uses(body: &Body, sites: &[Site], message: String) -> Diagnostic {
    let first = sites.first().map_or(Origin::FUNCTION, |it| body.origin(it.inst));
    let error =
        Diagnostic::new(Code::LifetimeEscape, first, message).with_primary_label("used here");
    let others = sites.iter().skip(1).filter(|it| it.kind == SiteKind::Use).take(SHOWN_USES - 1);
    others.fold(error, |error, site| {
        error.with_label_as(LabelKind::Used, body.origin(site.inst), "and used here")
    })
}

fn strays(body: &Body, source: &Source, sites: &[Site]) -> Diagnostic {
    let message = format!("a value that depends on {} is used outside its scope", source.phrase);
    let help = match source.culprit {
        Culprit::Owner(_) => {
            "declare the source before the branch or loop, or use the value only inside it"
        }
        Culprit::Scope(..) => "make the value before the branch or loop, or use it only inside",
    };
    at_uses(body, sites, message).with_help(help)
}

fn outlives(body: &Body, source: &Source, sites: &[Site], (end, kind): End) -> Diagnostic {
    let phrase = &source.phrase;
    let deed = match kind {
        EndKind::Expires => {
            let message = format!("a value that depends on {phrase} is used after that has ended");
            return at_uses(body, sites, message)
                .with_label_as(
                    LabelKind::ScopeEnds,
                    body.origin(end),
                    format!("{phrase} ends here"),
                )
                .with_help(
                    "keep the source in a variable whose scope holds all uses of the value",
                );
        }
        EndKind::Consumed => "consumed",
        EndKind::Changed => "changed",
        EndKind::Accessed => "accessed",
    };
    let subject = source.name.as_ref().map_or("a source".to_owned(), |name| format!("`{name}`"));
    let message = format!("{subject} is {deed} while a value that depends on it is in use");
    let error = Diagnostic::new(Code::OverlappingAccess, body.origin(end), message)
        .with_primary_label(format!("{deed} here"));
    sites.iter().take(1).fold(error, |error, &site| with_later_use(body, error, site))
}

/// Explains a conflict by the use of a dependent value that comes after it.
fn with_later_use(body: &Body, error: Diagnostic, site: Site) -> Diagnostic {
    error
        .with_label_as(LabelKind::Used, body.origin(site.inst), "the dependent value is used here")
        .with_help("move this after the last use of the dependent value, or make that value again afterwards")
}

/// The conflicts that come of widening some accesses, each with a use that it was widened for.
pub(super) fn new_conflicts<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    widened: Function<'db>,
    accesses: &[(InstId, Site)],
) -> Vec<Diagnostic> {
    let all = conflicts(db, widened);
    if all.is_empty() {
        return Vec::new();
    }
    // The check of exclusivity will report those that the function has by itself.
    let old: FxHashSet<Origin> = conflicts(db, function).iter().map(|it| it.origin).collect();
    let body = function.body(db);
    let reasons: FxHashMap<Origin, Site> =
        accesses.iter().map(|&(access, site)| (body.origin(access), site)).collect();
    let explained = all.iter().filter(|it| !old.contains(&it.origin)).map(|error| {
        let mut places = error.labels.iter().map(|it| it.origin).chain([error.origin]);
        match places.find_map(|it| reasons.get(&it)) {
            Some(&site) => with_later_use(body, error.clone(), site),
            None => error.clone(),
        }
    });
    explained.collect()
}
