//! The whole way from a text to its diagnostics and its checked functions.

use std::io::Write;
use std::ops::Range;

use ossein::interpret::{Interpreter, Stop, Value};

use ossein::ir::{Builder, Name, Origin};
use ossein::miette::{GraphicalReportHandler, NamedSource, Report};
use ossein::{Compilation, Diagnostic, Dialect, Pipeline, print_function};

use crate::database::{Database, ToyDb, parse};
use crate::lower::lower;
use crate::parser::token;

pub struct Compiler {
    pub db: Database,
    pub module: Compilation,
}

impl Compiler {
    pub fn new(pipeline: Pipeline) -> Self {
        Compiler { db: Database::new(), module: Compilation::new(pipeline) }
    }

    /// Compiles what differs from the last text. Each diagnostic comes with its function.
    pub fn compile(&mut self, text: &str) -> Vec<(Name, Diagnostic)> {
        self.db.set_text(text);
        let (db, mut diagnostics) = (&self.db, Vec::new());
        let program = parse(db, db.source());
        if let Some((offset, message)) = &program.error {
            let error = Diagnostic::of_host("syntax", Origin::new(*offset), message);
            return vec![(Name::new(db, ""), error)];
        }
        let mut functions = Vec::new();
        for &item in &program.items {
            let lowered = lower(db, item);
            diagnostics.extend(lowered.error.clone().map(|error| (item.name(db), error)));
            functions.extend(lowered.functions.iter().map(|it| it.name(db)));
        }
        self.module.update(db, &functions);
        diagnostics.extend(self.module.diagnostics().map(|(name, it)| (name, it.clone())));
        diagnostics
    }

    /// The token at an origin. That of a syntax error counts from the start of the text.
    pub fn span(&self, function: Name, origin: Origin) -> Range<usize> {
        let db = &self.db;
        let item = db.item(Builder::owner_of(db, function));
        let start = (item.map_or(0, |it| it.start(db)) + origin.number().unwrap_or(0)) as usize;
        start..start + token(&db.source().text(db)[start..]).len()
    }

    pub fn render(
        &self,
        handler: &GraphicalReportHandler,
        path: &str,
        diagnostics: &[(Name, Diagnostic)],
    ) -> String {
        let (text, mut rendered) = (self.db.source().text(&self.db), String::new());
        for (function, diagnostic) in diagnostics {
            let drawn = diagnostic.to_miette(*function, |it, origin| Some(self.span(it, origin)));
            let source = NamedSource::new(path, text.to_owned());
            _ = handler.render_report(&mut rendered, &*Report::new(drawn).with_source_code(source));
        }
        rendered
    }

    /// The functions that any pass has run on since the last call.
    pub fn take_recomputed(&mut self) -> String {
        let names = Vec::from_iter(self.module.take_recomputed(&self.db).functions);
        if names.is_empty() { "nothing".to_owned() } else { names.join(", ") }
    }

    /// Interprets a function. What stops it is a diagnostic like any other.
    pub fn run(
        &self,
        function: &str,
        args: &[Value],
        output: impl Write,
    ) -> Result<Value, Box<Stop>> {
        let interpreter = Interpreter::new(&self.db, self.module.pipeline());
        interpreter.with_output(output).with_leak_check(true).call(function, args)
    }

    /// An object file that exports `main`.
    #[cfg(feature = "native")]
    pub fn object(&self) -> Result<Vec<u8>, Vec<(Name, Diagnostic)>> {
        use ossein::lower::{Lowering, Program};

        let db = &self.db;
        Program::new(db, Lowering::new(db, self.module.pipeline()), &[Name::new(db, "main")])
            .and_then(|program| ossein::native::object(db, &program))
            .map_err(|failures| {
                failures.into_iter().map(|it| (it.function, it.diagnostic)).collect()
            })
    }

    pub fn sil(&self) -> String {
        let functions = self.module.outputs(&self.db).into_iter();
        functions.map(|it| print_function(&self.db, it, Dialect::NoOperandTypes) + "\n").collect()
    }
}
