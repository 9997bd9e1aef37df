import Builtin

@_silgen_name("putchar") func putchar(_ code: Builtin.Int32) -> Builtin.Int32

/// A byte to print. Swift's own literals would need its library.
struct Letter: _ExpressibleByBuiltinIntegerLiteral, ExpressibleByIntegerLiteral {
  let code: Builtin.Int32
  init(_builtinIntegerLiteral value: Builtin.IntLiteral) { code = Builtin.s_to_s_checked_trunc_IntLiteral_Int32(value).0 }
  init(integerLiteral value: Letter) { self = value }
  func put() { _ = putchar(code) }
}
final class Object {
  let name: Letter
  init(_ name: Letter) { self.name = name }
  deinit { name.put() }
}

@_silgen_name("swift_willThrowTyped") func willThrow<Failure: Error>(_ error: Failure) {}
struct Refusal: Error { let why: Object }
struct File: ~Copyable {
  let name: Letter
  deinit { name.put() }
  consuming func forget() { discard self }
}
struct Slot<T: ~Copyable>: ~Copyable {
  var stored: T
  var value: T {
    _read { yield stored }
    _modify { (40 as Letter).put(); defer { (41 as Letter).put() }; yield &stored }
  }
}
indirect enum List<T> { case end, node(T, List) }
let shared = Object(103)

func refuse(_ file: inout File) throws(Refusal) { file = File(name: 98); throw Refusal(why: Object(119)) }
func holding<T>(_ value: T) -> () -> T { { value } }

@_silgen_name("main") func program() {
  var slot = Slot(stored: File(name: 97))
  do throws(Refusal) { try refuse(&slot.value) } catch { shared.name.put() }
  File(name: 120).forget()
  let list = holding(List.node(Object(49), .node(Object(50), .end)))
  if case .node(let first, _) = list() { first.name.put() }
  (46 as Letter).put()
}
