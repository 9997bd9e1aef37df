// Swift 6.2, with `-enable-experimental-feature Lifetimes`.

struct Key: ~Copyable {}
struct Keys: ~Copyable { var key: Key }
struct View: ~Escapable {
  @_lifetime(borrow key) init(_ key: borrowing Key) {}
}
func use(_ view: View) {}
func eat(_ key: consuming Key) {}
func later(_ body: @escaping () -> Void) {}

func fieldConsumed() {
  let keys = Keys(key: Key())
  let view = View(keys.key)
  eat(keys.key)
  use(view)
}

func inlineChanged(items: inout InlineArray<2, Int>, index: Int) -> Int {
  let span = items.span
  items[index] = index
  return span.count
}

func captured(span: UTF8Span) {
  later { _ = span }
}
