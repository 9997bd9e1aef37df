//! The pieces of SIL that the shapes are made of.
//!
//! A piece that takes a number `n` puts it into the names of its values and blocks.

use std::{fmt, io};

/// Writes a line, as `println!` does.
macro_rules! sil {
    ($writer:expr, $($format:tt)*) => { $writer.line(format_args!($($format)*)) };
}
pub(crate) use sil;

pub const THIN: &str = "$@convention(thin)";
pub const BOX: &str = "${ var C }";
pub const THROWS: &str = "() -> @error any Error";

const TYPES: &str = "sil_stage raw
import Builtin
import Swift
class C {}
struct Key : ~Copyable { @_hasStorage var c: C }";

/// The functions that every module declares. [`Writer::begin`] gives each a value of its name.
const CALLEES: [(&str, &str); 7] = [
    ("make", "() -> @owned C"),
    ("use", "(@guaranteed C) -> ()"),
    ("flip", "() -> Builtin.Int1"),
    ("key", "() -> @owned Key"),
    ("eat", "(@owned Key) -> ()"),
    ("risk", THROWS),
    ("dup", "<T> (@in_guaranteed T) -> @out T"),
];

/// A call of one of the [`CALLEES`].
pub fn call(callee: &str, argument: &str) -> String {
    let (_, ty) = CALLEES.iter().find(|(name, _)| *name == callee).expect("a known callee");
    let generics = if ty.starts_with('<') { "<T>" } else { "" };
    format!("apply %{callee}{generics}({argument}) : {THIN} {ty}")
}

pub struct Writer<'a> {
    out: io::BufWriter<&'a mut dyn io::Write>,
    result: io::Result<()>,
}

impl<'a> Writer<'a> {
    /// Starts a module with the declarations that all shapes share.
    pub fn new(out: &'a mut dyn io::Write) -> Self {
        let mut writer = Writer { out: io::BufWriter::new(out), result: Ok(()) };
        sil!(writer, "{TYPES}");
        CALLEES.iter().for_each(|(name, ty)| sil!(writer, "sil @{name} : {THIN} {ty}"));
        writer
    }

    pub fn line(&mut self, text: fmt::Arguments<'_>) {
        if self.result.is_ok() {
            self.result = io::Write::write_fmt(&mut self.out, format_args!("{text}\n"));
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.result.and_then(|()| io::Write::flush(&mut self.out))
    }

    pub fn nominal(&mut self, head: &str, fields: impl IntoIterator<Item = impl fmt::Display>) {
        sil!(self, "{head} {{");
        fields.into_iter().for_each(|field| sil!(self, "@_hasStorage var {field}"));
        sil!(self, "}}");
    }

    /// Opens a function, up to its first instruction.
    pub fn function(&mut self, name: impl fmt::Display, ty: &str, parameters: &str) {
        let parameters =
            if parameters.is_empty() { String::new() } else { format!("({parameters})") };
        sil!(self, "sil private [ossa] @{name} : {THIN} {ty} {{\nbb0{parameters}:");
    }

    /// Opens the function that grows.
    pub fn begin(&mut self, ty: &str, parameters: &str) {
        self.function("giant", ty, parameters);
        CALLEES
            .iter()
            .for_each(|(name, ty)| sil!(self, "%{name} = function_ref @{name} : {THIN} {ty}"));
    }

    pub fn end(&mut self) {
        sil!(self, "%done = tuple ()\nreturn %done\n}}");
    }

    /// Branches, and opens the block `yes`. The block `no` is left to the caller.
    pub fn fork(&mut self, n: usize) {
        sil!(self, "%c{n} = {}\ncond_br %c{n}, yes{n}, no{n}\nyes{n}:", call("flip", ""));
    }

    /// An `if` without an `else`.
    pub fn diamond(&mut self, n: usize, body: impl FnOnce(&mut Self)) {
        self.fork(n);
        body(self);
        sil!(self, "br join{n}\nno{n}:\nbr join{n}\njoin{n}:");
    }

    /// A throwing function of `count` steps, each followed by a call that may throw. The steps are
    /// cleaned up in reverse: once before the return, and once on a ladder that all errors share.
    pub fn ladder(
        &mut self,
        count: usize,
        step: impl Fn(&mut Self, usize),
        cleanup: impl Fn(&mut Self, usize),
    ) {
        for n in 0..count {
            step(self, n);
            sil!(self, "try_{}, normal ok{n}, error bad{n}", call("risk", ""));
            sil!(
                self,
                "bad{n}(%e{n} : @owned $any Error):\nbr rung{n}(%e{n})\nok{n}(%u{n} : $()):"
            );
        }
        (0..count).rev().for_each(|n| cleanup(self, n));
        sil!(self, "%done = tuple ()\nreturn %done");
        for n in (0..count).rev() {
            sil!(self, "rung{n}(%x{n} : @owned $any Error):");
            cleanup(self, n);
            match n {
                0 => sil!(self, "throw %x0\n}}"),
                _ => sil!(self, "br rung{}(%x{n})", n - 1),
            }
        }
    }

    /// A variable at `%m{n}` that is not initialized.
    pub fn variable(&mut self, n: usize) {
        sil!(
            self,
            "%s{n} = alloc_stack $C, var, name \"v{n}\"\n%m{n} = mark_uninitialized [var] %s{n}"
        );
    }

    /// A noncopyable variable at `%m{n}` that is initialized.
    pub fn key(&mut self, n: usize) {
        sil!(self, "%s{n} = alloc_stack [lexical] $Key, var, name \"k{n}\"");
        sil!(self, "%m{n} = mark_unresolved_non_copyable_value [consumable_and_assignable] %s{n}");
        sil!(self, "%k{n} = {}\nstore %k{n} to [init] %m{n}", call("key", ""));
    }

    /// Ends the scope of a [`variable`](Self::variable) or a [`key`](Self::key).
    pub fn free(&mut self, n: usize) {
        sil!(self, "destroy_addr %m{n}\ndealloc_stack %s{n}");
    }

    /// A boxed variable `%b{n}` that is initialized.
    pub fn boxed(&mut self, n: usize) {
        sil!(self, "%b{n} = alloc_box {BOX}, var, name \"v{n}\"\n%p{n} = project_box %b{n}, 0");
        sil!(self, "%v{n} = {}\nstore %v{n} to [init] %p{n}", call("make", ""));
    }

    /// Assigns a new object, which is named `value`.
    pub fn assign(&mut self, value: &str, address: &str) {
        sil!(self, "{value} = {}\nassign {value} to {address}", call("make", ""));
    }

    /// Consumes the noncopyable value at an address.
    pub fn consume(&mut self, n: usize, address: &str) {
        sil!(self, "%t{n} = load [copy] {address}\n{}", call("eat", &format!("%t{n}")));
    }

    pub fn use_value(&mut self, value: &str) {
        sil!(self, "{}", call("use", value));
    }
}
