// Swift 6.2, with `-enable-experimental-feature Lifetimes`. Raw SIL hides each source in its own way.

struct View: ~Escapable {
  @_lifetime(borrow pointer) init(_ pointer: UnsafePointer<Int>) {}
  @_lifetime(borrow value) init<T: ~Copyable>(of value: borrowing T) {}
}
struct Key: ~Copyable {}
func use(_ view: View) {}
func now(_ body: () -> Void) {}
func later(_ body: @escaping () -> Void) {}

@_lifetime(borrow pointer)
func converted(pointer: UnsafeMutablePointer<Int>) -> View { View(pointer) }

@_lifetime(borrow pointer)
func wrapped(pointer: borrowing UnsafePointer<Int>) -> View { View(pointer) }

@_lifetime(borrow pair)
func exploded(pair: ([Int], [Int])) -> Span<Int> { pair.1.span }

func trivialInMemory(number: inout Int, other: Int) {
  let view = View(of: number)
  number = other
  use(view)
}

func inlineTemporary(make: () -> InlineArray<2, Int>) -> Int {
  let span = make().span
  return span.count
}

func readByAClosure() {
  let key = Key()
  let view = View(of: key)
  later { use(View(of: key)) }
  now { use(view) }
}

func element(items: inout [Duration], index: Int) -> Duration {
  let item = items.span[index]
  items.removeLast()
  return item
}

struct Holder<T>: ~Escapable {
  var view: View
  var value: T
  @_lifetime(borrow key) init(_ key: borrowing Key, _ value: T) throws { view = View(of: key); self.value = value }
}

@_lifetime(&key)
func retried<T>(key: inout Key, value: T) throws -> Holder<T>? {
  do { return try Holder(key, value) } catch { key = Key() }
  return try Holder(key, value)
}

struct Callback: ~Escapable {
  let run: () -> Void
  @_lifetime(borrow key) init(_ key: borrowing Key) { run = {} }
}

func closureInAView(key: inout Key) {
  let run = Callback(key).run
  key = Key()
  run()
}

@_unsafeNonescapableResult @_lifetime(immortal)
func unchecked() -> View { let key = Key(); return View(of: key) }
