//! The runtime: allocation, counts, `once` and dynamic accesses. It is for one thread.
//!
//! Short sequences are emitted in place, and the rest are routines that each object file has. An
//! object keeps a count of one while its `deinit` runs, so a copy of `self` there starts no other.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::code::{Code, Symbol};
use super::emitter::{Emitter, TRAP, compile};

/// Where an object's header has its count. Its metadata comes before that.
const COUNT: i32 = 8;

/// The global that points to the record of the latest access that is open.
pub(super) const OPEN_ACCESSES: &str = "ossein.accesses";
/// The record of an access: the next one, the address, and whether it is a write.
pub(super) const ACCESS_BYTES: u32 = 24;
const ADDRESS: i32 = 8;
const WRITES: i32 = 16;

const RELEASE: &str = "ossein.release";
const CHECK_ACCESS: &str = "ossein.check_access";
const END_ACCESS: &str = "ossein.end_access";

/// The routines, compiled.
pub(super) fn routines() -> Result<Vec<Code>, String> {
    /// A name, a number of parameters, and what writes the body.
    type Routine = (&'static str, usize, fn(&mut Emitter<'_>, &[Value]));
    let all: [Routine; 3] =
        [(RELEASE, 1, release), (CHECK_ACCESS, 3, check_access), (END_ACCESS, 1, end_access)];
    let routine = |(name, params, write): Routine| {
        compile(
            name,
            |message| message,
            |mut out| {
                let args = out.begin(out.signature(vec![I64; params], []));
                write(&mut out, &args);
                out.ins().return_(&[]);
                Ok(out)
            },
        )
    };
    all.into_iter().map(routine).collect()
}

/// Takes one from the count of an object, if there is one, or else ends it.
fn release(out: &mut Emitter<'_>, args: &[Value]) {
    let (object, done, last) = (args[0], out.builder.create_block(), out.builder.create_block());
    out.continue_if(object, done);
    let count = out.load_word(object, COUNT);
    let fewer = out.offset(count, -1);
    out.continue_if(fewer, last);
    out.store(fewer, object, COUNT);
    out.jump(done, &[]);
    out.builder.switch_to_block(last);
    let metadata = out.load_word(object, 0);
    let destructor = out.load_word(metadata, 0);
    out.call_indirect(destructor, out.signature([I64], []), &[object]);
    out.jump(done, &[]);
    out.builder.switch_to_block(done);
}

/// Traps if a record from the first on is about the same address, unless both accesses read.
fn check_access(out: &mut Emitter<'_>, args: &[Value]) {
    let (next, done) = (out.builder.create_block(), out.builder.create_block());
    let record = out.builder.append_block_param(next, I64);
    out.jump(next, &args[..1]);
    out.builder.switch_to_block(next);
    out.continue_if(record, done);
    let (address, writes) = (out.load_word(record, ADDRESS), out.load_word(record, WRITES));
    let is_same = out.ins().icmp(IntCC::Equal, address, args[1]);
    let either_writes = out.ins().bor(writes, args[2]);
    out.when(is_same, true, |out| _ = out.ins().trapnz(either_writes, TRAP));
    let earlier = out.load_word(record, 0);
    out.jump(next, &[earlier]);
    out.builder.switch_to_block(done);
}

/// Takes a record out of the list. Accesses need not nest.
fn end_access(out: &mut Emitter<'_>, args: &[Value]) {
    let (next, found) = (out.builder.create_block(), out.builder.create_block());
    let link = out.builder.append_block_param(next, I64);
    let head = out.address_of(Symbol::Data(OPEN_ACCESSES.into()));
    out.jump(next, &[head]);
    out.builder.switch_to_block(next);
    let record = out.load_word(link, 0);
    let differs = out.ins().icmp(IntCC::NotEqual, record, args[0]);
    out.continue_if(differs, found);
    out.jump(next, &[record]);
    out.builder.switch_to_block(found);
    let earlier = out.load_word(record, 0);
    out.store(earlier, link, 0);
}

impl Emitter<'_> {
    fn routine(&mut self, name: &str, args: &[Value]) {
        self.call(Symbol::Function(name.into()), self.signature_for(args, &[]), args);
    }

    /// Memory from `malloc`. Running out of it is a trap.
    pub fn allocate(&mut self, bytes: Value) -> Value {
        let memory = self.library("malloc", &[bytes], &[I64])[0];
        self.ins().trapz(memory, TRAP);
        memory
    }

    pub fn free(&mut self, memory: Value) {
        self.library("free", &[memory], &[]);
    }

    /// Writes the header of an object with one owner.
    pub fn start_object(&mut self, object: Value, metadata: Value) {
        let one = self.word(1);
        self.store(metadata, object, 0);
        self.store(one, object, COUNT);
    }

    pub fn retain(&mut self, object: Value, may_be_null: bool) {
        let add = |out: &mut Self| {
            let count = out.load_word(object, COUNT);
            let more = out.offset(count, 1);
            out.store(more, object, COUNT);
        };
        if may_be_null { self.when(object, false, add) } else { add(self) }
    }

    pub fn release(&mut self, object: Value) {
        self.routine(RELEASE, &[object]);
    }

    /// Whether there is an object, and it has one owner.
    pub fn is_unique(&mut self, object: Value) -> Value {
        let done = self.builder.create_block();
        let count = self.builder.append_block_param(done, I64);
        let there = self.builder.create_block();
        self.ins().brif(object, there, &[], done, &[object.into()]);
        self.builder.switch_to_block(there);
        let loaded = self.load_word(object, COUNT);
        self.jump(done, &[loaded]);
        self.builder.switch_to_block(done);
        self.ins().icmp_imm_u(IntCC::Equal, count, 1)
    }

    /// Calls a function unless a token says that this has been done. It is a trap to get here again
    /// from within that function.
    pub fn once(&mut self, token: Value, function: Value, context: Value) {
        let state = self.load_word(token, 0);
        let is_pending = self.ins().icmp_imm_s(IntCC::NotEqual, state, -1);
        self.when(is_pending, true, |out| {
            out.ins().trapnz(state, TRAP);
            let (running, done) = (out.word(1), out.word(-1));
            out.store(running, token, 0);
            out.call_indirect(function, out.signature([I64], []), &[context]);
            out.store(done, token, 0);
        });
    }

    /// Checks an access against those that are open. With a record, it is open from now on.
    pub fn begin_access(&mut self, address: Value, writes: bool, record: Option<Value>) {
        let head = self.address_of(Symbol::Data(OPEN_ACCESSES.into()));
        let (latest, writes) = (self.load_word(head, 0), self.word(writes));
        self.when(latest, true, |out| out.routine(CHECK_ACCESS, &[latest, address, writes]));
        if let Some(record) = record {
            self.store(latest, record, 0);
            self.store(address, record, ADDRESS);
            self.store(writes, record, WRITES);
            self.store(record, head, 0);
        }
    }

    pub fn end_access(&mut self, record: Value) {
        self.routine(END_ACCESS, &[record]);
    }
}
