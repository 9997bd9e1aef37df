//! Diagnostics with their places in the text, ready to be shown.

use std::sync::Arc;

use super::database::Database;
use super::module::Module;
use crate::ir::{Function, Name, Origin};
use crate::text::{ItemKind, Source, SourceDb, SyntaxError, parse_function};
use crate::{Code, Db, Diagnostic, Severity, Subject};

/// A place in a file. Lines and columns count from 1, and columns count bytes, as Swift's do.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Location {
    /// The file's name.
    pub file: Arc<str>,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// What is said about one instruction, and where that is.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// One sentence.
    pub message: String,
    /// The instruction's `loc` if it has one, else its place in the SIL text.
    pub location: Location,
    /// Its place in the SIL text.
    pub sil_location: Location,
}

/// An error in a module's text, or a warning or a note from a host's pass.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The kind of fault.
    pub code: Code,
    /// The same as text, or the host's own code: [`Diagnostic::code_name`].
    pub code_name: String,
    /// How much it matters.
    pub severity: Severity,
    /// The fault and its place.
    pub primary: Remark,
    /// What happens at that place, in a few words.
    pub primary_label: String,
    /// The function of the input that it is in.
    pub function: Option<String>,
    /// The variable, field path or value in question.
    pub subject: Option<String>,
    /// Other places that take part.
    pub labels: Vec<Remark>,
    /// What would mend it.
    pub help: Option<String>,
}

/// The text and source map that the origins of a function version refer to.
pub(super) fn source_of<'db>(db: &'db Database, function: Function<'db>) -> Option<Source<'db>> {
    let source = db.function_source(source_name(db, function));
    Some(Source { text: source.text(db).as_deref()?, map: &parse_function(db, source)?.map })
}

pub(super) fn source_name(db: &Database, function: Function<'_>) -> Name {
    function.header(db).cloned_from.unwrap_or(function.name(db))
}

/// A [`Report`] whose places count from the start of its item, so that it outlives edits above it.
pub(super) struct Finding {
    code: Code,
    code_name: String,
    severity: Severity,
    primary: Spot,
    primary_label: String,
    subject: Option<String>,
    labels: Vec<Spot>,
    help: Option<String>,
}

struct Spot {
    message: String,
    offset: usize,
    loc: Option<Location>,
    /// The function that the offset counts from, if it is not the finding's own.
    function: Option<Name>,
}

impl Finding {
    pub fn new(code: Code, offset: usize, message: String) -> Self {
        let primary = Spot { message, offset, loc: None, function: None };
        let primary_label = code.default_label().to_owned();
        let (code_name, severity) = (code.as_str().to_owned(), Severity::Error);
        Finding {
            code,
            code_name,
            severity,
            primary,
            primary_label,
            subject: None,
            labels: Vec::new(),
            help: None,
        }
    }

    pub fn of_syntax(error: &SyntaxError) -> Self {
        Finding::new(error.code, error.offset, error.message.clone())
    }

    /// Places the diagnostics about one version of a function.
    pub fn of_diagnostics(
        db: &Database,
        function: Function<'_>,
        diagnostics: &[Diagnostic],
    ) -> Vec<Self> {
        if diagnostics.is_empty() {
            return Vec::new();
        }
        let source = source_of(db, function);
        let is_source = db.function(source_name(db, function)) == Some(function);
        let printed = function.body(db).printed_names();
        let value_name = |value| {
            let written = source.filter(|_| is_source).and_then(|source| source.value_name(value));
            written.map_or_else(|| printed(value), str::to_owned)
        };
        let spot = |other: Option<Name>, origin: Origin, message| {
            let source = other.map_or(source, |name| source_of(db, db.function(name)?));
            let place = source.map(|source| source.place(origin));
            let loc = place.and_then(|place| place.loc).map(|(file, line, column)| Location {
                file: crate::text::unescaped(file).into(),
                line,
                column,
            });
            Spot { message, offset: place.map_or(0, |place| place.offset), loc, function: other }
        };
        let named = diagnostics.iter().map(|it| it.clone().with_value_named(value_name));
        let findings = named.map(|diagnostic| Finding {
            code: diagnostic.code,
            code_name: diagnostic.code_name().to_owned(),
            severity: diagnostic.severity(),
            primary_label: diagnostic.label().to_owned(),
            primary: spot(None, diagnostic.origin, diagnostic.message),
            subject: match diagnostic.subject {
                Some(Subject::Path(path)) => Some(path),
                _ => None,
            },
            labels: diagnostic
                .labels
                .into_iter()
                .map(|it| spot(it.function, it.origin, it.message))
                .collect(),
            help: diagnostic.help,
        });
        findings.collect()
    }
}

/// Gives findings their lines. It costs the distance from one piece to the next that is asked about.
pub(super) struct Locator<'a> {
    db: &'a Database,
    module: &'a Module,
    /// The piece that was last asked about.
    piece: Option<usize>,
    /// The line and column at which it starts, from 0.
    start: (usize, usize),
    /// The offsets of its line breaks.
    breaks: Vec<usize>,
    /// The locator for labels in other functions, so that this one keeps its place.
    elsewhere: Option<Box<Locator<'a>>>,
}

impl<'a> Locator<'a> {
    pub fn new(db: &'a Database, module: &'a Module) -> Self {
        Locator { db, module, piece: None, start: (0, 0), breaks: Vec::new(), elsewhere: None }
    }

    fn seek(&mut self, piece: usize) {
        let lines = |pieces| self.module.line_breaks(pieces);
        let (from, line, column) = match self.piece.replace(piece) {
            Some(last) if last == piece => return,
            Some(last) if last < piece => (last, self.start.0 + lines(last..piece), self.start.1),
            Some(last) => (0, self.start.0 - lines(piece..last), 0),
            None => (0, lines(0..piece), 0),
        };
        let mut width = 0;
        let has_break = self.module.pieces()[from..piece].iter().rev().any(|earlier| {
            let last_break = earlier.text.rfind('\n');
            width += earlier.text.len() - last_break.map_or(0, |at| at + 1);
            last_break.is_some()
        });
        self.start = (line, width + if has_break { 0 } else { column });
        self.breaks =
            memchr::memchr_iter(b'\n', self.module.pieces()[piece].text.as_bytes()).collect();
    }

    fn remark(&self, spot: &Spot) -> Remark {
        let (line, column) = match self.breaks.partition_point(|&at| at < spot.offset) {
            0 => (self.start.0, self.start.1 + spot.offset),
            count => (self.start.0 + count, spot.offset - self.breaks[count - 1] - 1),
        };
        let file = Arc::clone(&self.module.file);
        let sil_location = Location { file, line: line as u32 + 1, column: column as u32 + 1 };
        let location = spot.loc.clone().unwrap_or_else(|| sil_location.clone());
        Remark { message: spot.message.clone(), location, sil_location }
    }

    fn label(&mut self, spot: &Spot) -> Remark {
        let (db, module) = (self.db, self.module);
        let piece = spot.function.and_then(|name| module.position(ItemKind::Function(name)));
        let Some(piece) = piece else { return self.remark(spot) };
        let elsewhere = self.elsewhere.get_or_insert_with(|| Box::new(Locator::new(db, module)));
        elsewhere.seek(piece);
        elsewhere.remark(spot)
    }

    pub fn report(&mut self, piece: usize, finding: &Finding) -> Report {
        self.seek(piece);
        Report {
            code: finding.code,
            code_name: finding.code_name.clone(),
            severity: finding.severity,
            primary: self.remark(&finding.primary),
            primary_label: finding.primary_label.clone(),
            function: self.module.function_at(piece).map(|name| name.as_str(self.db).to_owned()),
            subject: finding.subject.clone(),
            labels: finding.labels.iter().map(|label| self.label(label)).collect(),
            help: finding.help.clone(),
        }
    }
}
