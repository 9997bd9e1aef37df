import Builtin

@_silgen_name("putchar") func putchar(_ code: Builtin.Int32) -> Builtin.Int32
@_silgen_name("swift_willThrowTyped") func willThrow<Failure: Error>(_ error: Failure) {}

/// A byte to print. Swift's own literals would need its library.
struct Letter: _ExpressibleByBuiltinIntegerLiteral, ExpressibleByIntegerLiteral {
  let code: Builtin.Int32
  init(_builtinIntegerLiteral value: Builtin.IntLiteral) { code = Builtin.s_to_s_checked_trunc_IntLiteral_Int32(value).0 }
  init(integerLiteral value: Letter) { self = value }
  func put() { _ = putchar(code) }
}

struct Refusal: Error {}
protocol Named: AnyObject { static var initial: Letter { get } }
extension Named { func sign() { Self.initial.put() } }
class Base: Named {
  class var initial: Letter { 97 }
  func letter() throws(Refusal) -> Letter { throw Refusal() }
}
class Derived: Base {
  override class var initial: Letter { 98 }
  override func letter() -> Letter { 99 }
}

func sign<T: Named>(_ value: T) { type(of: value).initial.put() }
func widened<T: Base>(_ value: T) -> Base { value }

@_silgen_name("main") func program() {
  sign(widened(Base()))
  let named: any Named = Derived()
  named.sign()
  Derived().letter().put()
}
