//! `ossein run`.

use std::io::{self, BufWriter, IsTerminal, LineWriter, Write};

use ossein::Code;
use ossein::interpret::{Interpreter, Limits};

use crate::args::{Options, Run};
use crate::failure::Result;
use crate::session::{Session, Verdict};
use crate::stdout::Out;

pub fn run(command: &Run, options: &Options) -> Result<Verdict> {
    let pipeline = command.passes.pipeline().unwrap_or_default();
    let mut session = Session::open(&command.file, pipeline, options)?;
    let verdict = session.report(&session.check());
    if verdict != Verdict::Clean {
        return Ok(verdict);
    }
    let entry = command.entry.trim_start_matches('@');
    session.select(Some(entry), verdict)?;
    let mut output: Box<dyn Write> = match io::stdout().is_terminal() {
        true => Box::new(LineWriter::new(Out)),
        false => Box::new(BufWriter::new(Out)),
    };
    let limits = Limits::default()
        .with_steps(command.max_steps.unwrap_or(u64::MAX))
        .with_depth(command.max_depth)
        .with_memory(command.max_memory.saturating_mul(1 << 20));
    let result = Interpreter::new(session.driver.db(), session.driver.pipeline())
        .with_output(&mut output)
        .with_limits(limits)
        .with_leak_check(command.leaks)
        .call(entry, &[]);
    output.flush()?;
    let verdict = result.err().map_or(Verdict::Clean, |stop| {
        let verdict = session.report(&[session.driver.report_stop(&stop)]);
        let is_fault =
            matches!(stop.diagnostic.code, Code::Trap | Code::UndefinedBehavior | Code::Leak);
        if is_fault { Verdict::Stopped } else { verdict }
    });
    session.print_stats("")?;
    Ok(verdict)
}
