//! Machine code in the [`Cache`](crate::Cache), under the fingerprint of a low function.
//!
//! An entry lists the questions that compiling asked about types and tables, and is used while the
//! module gives the same answers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Code, function};
use crate::cache::{Fingerprint, Fingerprinter};
use crate::ir::Function;
use crate::ir::stored::code_fingerprint;
use crate::lookup::{Question, QuestionId, Trace, answers_to};
use crate::{Db, Diagnostic};

#[derive(Serialize, Deserialize)]
struct Entry {
    questions: Vec<Question>,
    answers: Fingerprint,
    code: Arc<[Code]>,
}

/// A low function's code from the cache, or else from Cranelift, and then it is stored.
pub(super) fn compile<'db>(db: &'db dyn Db, low: Function<'db>) -> Result<Arc<[Code]>, Diagnostic> {
    let Some((cache, (fingerprint, table))) =
        db.cache().and_then(|it| Some((it, code_fingerprint(db, low)?)))
    else {
        return function::compile(db, low).map(Arc::from);
    };
    let key = Fingerprinter::new("machine code")
        .fingerprint(fingerprint)
        .data(&(target_lexicon::HOST.to_string(), cranelift_codegen::VERSION))
        .finish();
    let found = cache.find(key, |bytes| {
        let Entry { questions, answers, code } = table.decode(db, &bytes)?;
        let asked = questions.into_iter().map(|question| QuestionId::new(db, question));
        (answers_to(db, asked)? == answers).then_some(code)
    });
    cache.count(found.is_some());
    if let Some(code) = found {
        return Ok(code);
    }
    let code = traced_compile(db, low).clone()?;
    let asked = traced_compile::accumulated::<Trace>(db, low);
    let questions = asked.iter().map(|trace| trace.0.question(db)).collect();
    if let Some(answers) = answers_to(db, asked.iter().map(|trace| trace.0))
        && let Some(bytes) = table.encode(db, &Entry { questions, answers, code: code.clone() })
    {
        cache.put(key, &bytes);
    }
    Ok(code)
}

/// Compiles within a query, so that salsa can tell which questions lie below it.
#[salsa::tracked]
fn traced_compile<'db>(db: &'db dyn Db, low: Function<'db>) -> Result<Arc<[Code]>, Diagnostic> {
    function::compile(db, low).map(Arc::from)
}
