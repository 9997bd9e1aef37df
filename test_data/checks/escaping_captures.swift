func keep(_ body: @escaping () -> Int) {}
func run<T>(_ body: () -> T) {}

func stays(x: inout Int) { run { x } }
func copied(x: inout Int) { keep { [x] in x } }
func passed(x: inout Int) { keep { x } }
func returned(x: inout Int) -> () -> Int {
  func read() -> Int { x }
  return read
}
func bound(x: inout Int) { let read = { x }; run(read) }
struct Counter {
  var count: Int
  mutating func watch() { keep { self.count } }
}
func parameter(f: () -> Int) { keep { f() } }
func inVariable(f: () -> Int) { var g = f; keep { g() }; g = f }
func lent(f: () -> Int) { withoutActuallyEscaping(f) { keep($0) } }
func reentrant(f: (() -> Void) -> Void) { f { f {} } }
