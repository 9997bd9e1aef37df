//! Diagnostics with their places in the text, ready to be shown.

use std::sync::Arc;

use super::database::Database;
use super::module::Module;
use crate::ir::{Function, Name, Origin};
use crate::text::{Source, SourceDb, SyntaxError, parse_function};
use crate::{Code, Diagnostic, Subject};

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

/// An error in a module's text.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The kind of fault.
    pub code: Code,
    /// The fault and its place.
    pub primary: Remark,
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

/// Gives places to diagnostics. It counts lines only as far as it is asked to.
pub(super) struct Locator<'a> {
    db: &'a Database,
    module: &'a Module,
    file: &'a Arc<str>,
    /// The line and column at which each piece starts, from 0.
    starts: Vec<(usize, usize)>,
    /// The offsets of the line breaks in the piece that was last asked about.
    breaks: (usize, Vec<usize>),
}

impl<'a> Locator<'a> {
    pub fn new(db: &'a Database, module: &'a Module, file: &'a Arc<str>) -> Self {
        Locator { db, module, file, starts: vec![(0, 0)], breaks: (usize::MAX, Vec::new()) }
    }

    fn advanced(&mut self, piece: usize, offset: usize) -> (usize, usize) {
        if self.breaks.0 != piece {
            self.breaks = (
                piece,
                memchr::memchr_iter(b'\n', self.module.pieces[piece].text.as_bytes()).collect(),
            );
        }
        let ((line, column), breaks) = (self.starts[piece], &self.breaks.1);
        match breaks.partition_point(|&at| at < offset) {
            0 => (line, column + offset),
            count => (line + count, offset - breaks[count - 1] - 1),
        }
    }

    fn locate(&mut self, piece: usize, offset: usize) -> Location {
        while self.starts.len() <= piece {
            let last = self.starts.len() - 1;
            let end = self.advanced(last, self.module.pieces[last].text.len());
            self.starts.push(end);
        }
        let (line, column) = self.advanced(piece, offset);
        Location { file: Arc::clone(self.file), line: line as u32 + 1, column: column as u32 + 1 }
    }

    pub fn syntax_error(
        &mut self,
        piece: usize,
        function: Option<Name>,
        error: &SyntaxError,
    ) -> Report {
        let location = self.locate(piece, error.offset);
        Report {
            code: error.code,
            primary: Remark {
                message: error.message.clone(),
                sil_location: location.clone(),
                location,
            },
            function: function.map(|name| name.as_str(self.db).to_owned()),
            subject: None,
            labels: Vec::new(),
            help: None,
        }
    }

    /// Places a diagnostic about a version of a function.
    pub fn diagnostic(&mut self, function: Function<'a>, diagnostic: &Diagnostic) -> Report {
        let db = self.db;
        let (name, source) = (source_name(db, function), source_of(db, function));
        let is_source = crate::Db::function(db, name) == Some(function);
        let diagnostic = diagnostic.clone().with_value_named(|value| {
            let written = source.filter(|_| is_source).and_then(|source| source.value_name(value));
            let printed = || {
                function
                    .body(db)
                    .printed_numbers()
                    .get(value)
                    .map_or("undef".to_owned(), |it| format!("%{it}"))
            };
            written.map_or_else(printed, str::to_owned)
        });
        let piece = self.module.function(name).unwrap_or(0);
        let mut remark = |origin: Origin, message: String| {
            let place = source.map(|source| source.place(origin));
            let sil_location = self.locate(piece, place.map_or(0, |place| place.offset));
            let location = match place.and_then(|place| place.loc) {
                Some((file, line, column)) => {
                    Location { file: crate::text::unescaped(file).into(), line, column }
                }
                None => sil_location.clone(),
            };
            Remark { message, location, sil_location }
        };
        Report {
            code: diagnostic.code,
            primary: remark(diagnostic.origin, diagnostic.message),
            function: Some(name.as_str(db).to_owned()),
            subject: diagnostic
                .subject
                .and_then(|it| if let Subject::Path(path) = it { Some(path) } else { None }),
            labels: diagnostic
                .labels
                .into_iter()
                .map(|label| remark(label.origin, label.message))
                .collect(),
            help: diagnostic.help,
        }
    }
}
