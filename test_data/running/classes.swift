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

protocol Named: AnyObject { associatedtype Name; var name: Name { get }; func greet() }
class Base<T>: Named {
  var name: T
  required init(_ name: T) { self.name = name }
  func greet() { (66 as Letter).put() }
  func twin() -> Self { Self(name) }
}
final class Leaf: Base<Object> {
  let own = Object(111)
  override func greet() { (76 as Letter).put(); super.greet() }
}
class Failing { init?(_ part: Object?) { guard let _ = part else { return nil } } }
final class Derived: Failing {
  let own = Object(100)
  init?() { super.init(nil) }
}
func name<N: Named>(_ named: N) -> N.Name { named.name }

@_silgen_name("main") func program() {
  let leaf = Leaf(Object(110))
  let any: any Named = leaf.twin()
  any.greet()
  name(leaf).name.put()
  _ = Derived()
  (46 as Letter).put()
}
