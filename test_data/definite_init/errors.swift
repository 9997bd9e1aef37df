func use<T>(_ value: T) {}
func flip() -> Bool { true }
func bump(_ number: inout Int) {}
func keep(_ body: @escaping () -> Void) {}
class Base {
  init() {}
  init(checked: Bool) throws {}
  func greet() {}
}

func oneArm(s: String) {
  let name: String
  if flip() { name = s }
  use(name)
}

func inLoop(n: Int) {
  let last: Int
  while flip() { last = n }
}

func captured(n: Int) {
  var pair: (left: Int, right: Int)
  pair.left = n
  keep { use(pair) }
}

func endless(n: Int) {
  let found: Int
  while true { if flip() { found = n; break } }
  if flip() { fatalError() }
  use(found)
}

struct Flags {
  let a: Bool, b: Bool, c: Bool
  init(fine: Bool) { a = fine; b = flip() || a; c = fine }
  init(early: Bool) { a = early; b = flip() || c; c = early }
  init(none: Int) {}
  init(delegates: Bool) { if delegates { self.init(fine: delegates) } }
}

struct Counter {
  let start: Int
  init(n: Int) { start = n; bump(&start) }
}

final class Derived: Base {
  let tag: Int
  init(late: Int) { super.init(); tag = late }
  init(eager: Int) { tag = eager; greet(); super.init() }
  init(twice: Int) { tag = twice; super.init(); super.init() }
  init?(never: Int) { tag = never; if flip() { super.init() } }
  init(caught: Int) throws {
    tag = caught
    do { try super.init(checked: flip()) } catch { greet(); throw error }
  }
}

struct Size {
  let width: Int, height: Int
  var side: Int {
    @storageRestrictions(initializes: width, height)
    init { width = newValue; width = newValue }
    get { width }
  }
  init(n: Int) { side = n; side = n }
}

struct UserName {
  let first: Int
  var last: Int
  var lastName: Int {
    @storageRestrictions(initializes: last) init { last = newValue; last = newValue }
    get { last }
  }
  var firstName: Int {
    @storageRestrictions(initializes: first) init { first = newValue; first = newValue }
    get { first }
  }
}

struct Handle: ~Copyable {
  var a: Int, b: Int
  init?(n: Int) { a = n; if flip() { return nil }; b = n; if flip() { return nil } }
  deinit {}
}

final class Retries: Base {
  init(fallback: Bool) { do { try super.init(checked: fallback) } catch { super.init() } }
  init(again: Bool) throws { if again { super.init() }; try super.init(checked: again) }
  init(after: Bool) throws { super.init(); try super.init(checked: after) }
}
