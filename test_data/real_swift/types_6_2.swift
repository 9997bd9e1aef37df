// An optional closure that stays on its caller's actor is stored and cleared.
struct Hooks {
  var onClose: (nonisolated(nonsending) () async -> Void)?

  nonisolated(nonsending) mutating func close() async {
    await onClose?()
    onClose = nil
  }
}
// Stored closures with `sending` parameters and results.
struct Relay<Value> {
  var make: () -> sending Value
  var take: (consuming sending Value) -> Void
  var change: (inout sending Value) -> Void

}
// Stored closures with typed errors, `Never` among them.
enum Fault: Error { case empty }

struct Steps<E: Error> {
  var prepare: (() throws(E) -> Int)?
  var check: (Int) throws(Fault) -> Void
  var finish: (() throws(Never) -> Void)?

  mutating func clear() {
    prepare = nil
    finish = nil
  }
}
// An InlineArray whose count is written in hexadecimal.
struct Digest {
  var bytes: InlineArray<0x10, UInt8>

  mutating func copy(from other: Digest) { bytes = other.bytes }
}
// The metatype of any noncopyable type is an ordinary value.
struct Token: ~Copyable {}

func kind(token: Bool) -> any ~Copyable.Type {
  var kind: any ~Copyable.Type = Int.self
  if token { kind = Token.self }
  return kind
}
