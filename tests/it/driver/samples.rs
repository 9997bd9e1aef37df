//! The items that the driver's tests are made of.

use ossein::{Dialect, Driver, Snapshot};

pub const PRELUDE: &str = "sil_stage raw
import Builtin
class C {}
sil @make : $@convention(thin) () -> @owned S
sil @take : $@convention(thin) (@owned S) -> ()
sil @escape : $@convention(thin) (@guaranteed { var S }) -> ()
";
pub const COPYABLE: &str = "struct S { @_hasStorage var c: C }\n";
pub const NONCOPYABLE: &str = "struct S : ~Copyable { @_hasStorage var c: C }\n";

const RETURN: &str = "  %done = tuple ()\n  return %done\n}\n";
const MAKE: &str = "  %make = function_ref @make : $@convention(thin) () -> @owned S
  %new = apply %make() : $@convention(thin) () -> @owned S\n";

/// Takes what the box holds and puts a new value there, which only a closure that does not escape may.
pub fn refill() -> String {
    format!(
        "  %access = begin_access [modify] [unknown] %address
  %marked = mark_unresolved_non_copyable_value [assignable_but_not_consumable] %access
  %old = load [take] %marked
  %take = function_ref @take : $@convention(thin) (@owned S) -> ()
  apply %take(%old) : $@convention(thin) (@owned S) -> ()
{MAKE}  store %new to [init] %marked
  end_access %access\n"
    )
}

/// Passes the box on.
pub fn call(callee: &str) -> String {
    let ty = "$@convention(thin) (@guaranteed { var S }) -> ()";
    format!("  %{callee} = function_ref @{callee} : {ty}\n  apply %{callee}(%box) : {ty}\n")
}

/// Calls a closure that captures the box. After a direct call, a box that is emptied would stay.
pub fn capture(callee: &str) -> String {
    let ty = "$@convention(thin) (@guaranteed { var S }) -> ()";
    format!(
        "  %code = function_ref @{callee} : {ty}
  %copy = copy_value %box
  %closure = partial_apply [callee_guaranteed] %code(%copy) : {ty}
  apply %closure() : $@callee_guaranteed () -> ()
  destroy_value %closure\n"
    )
}

pub fn closure(name: &str, statements: &str) -> String {
    format!(
        "sil private [ossa] @{name} : $@convention(thin) (@guaranteed {{ var S }}) -> () {{
bb0(%box : @closureCapture @guaranteed ${{ var S }}):
  %address = project_box %box, 0
  debug_value %address, var, name \"s\", argno 1, expr op_deref
{statements}{RETURN}"
    )
}

/// A function with a boxed variable.
pub fn owner(name: &str, is_initialized: bool, statements: &str) -> String {
    let assignment =
        if is_initialized { format!("{MAKE}  assign %new to %address\n") } else { String::new() };
    format!(
        "sil [ossa] @{name} : $@convention(thin) () -> () {{
bb0:
  %cell = alloc_box ${{ var S }}, var, name \"s\"
  %unset = mark_uninitialized [var] %cell
  %box = begin_borrow [lexical] [var_decl] %unset
  %address = project_box %box, 0
{assignment}  mark_function_escape %address
{statements}  end_borrow %box
  destroy_value %unset
{RETURN}"
    )
}

pub fn constant(name: &str, value: usize) -> String {
    format!(
        "sil [ossa] @{name} : $@convention(thin) () -> Builtin.Int64 {{
bb0:
  %value = integer_literal $Builtin.Int64, {value}
  return %value
}}\n"
    )
}

pub fn driver_of(items: &[&str]) -> Driver {
    let mut driver = Driver::default().with_profiling();
    driver.set_text("test.sil", &(PRELUDE.to_owned() + &items.concat()));
    driver
}

#[track_caller]
pub fn assert_equals_fresh(module: &Snapshot) {
    let (mut fresh, text) = (Driver::new(module.pipeline().clone()), module.text());
    fresh.set_text(module.file(), &text);
    assert_eq!(module.check(), fresh.check(), "in:\n{text}");
    assert_eq!(module.print(Dialect::default()), fresh.print(Dialect::default()), "in:\n{text}");
    assert_eq!(module.function_count(), fresh.functions().count(), "in:\n{text}");
}
