func flip() -> Bool { flip() }
func next() -> Int { next() }
func stop() -> Never { stop() }
func attempt() throws -> Int { next() }
@_transparent func fail() { stop() }

func oneBranch() -> Int {
  if flip() { return next() }
  next()
}
func guarded() {
  guard flip() else { _ = next() }
}
func never() -> Never { while flip() {} }
func caught() -> Int {
  do { return try attempt() } catch {}
}
func broken() -> Int { while true { if flip() { break } } }
func flagIsSet() -> Int { var done = false; while !done { done = flip() } }

func forever() -> Int { while true {} }
func flagIsNeverSeen() -> Int { var done = false; while !done { done = true; return next() } }
func compared() -> Int { let n: UInt8 = 3; if n + n > n { return next() } }
func stopped() -> Int { if flip() { return next() }; stop() }
func inlined() -> Int { _ = flip(); fail() }
func asserted() { guard flip() else { precondition(false) } }
func forced(x: Int?) -> Int { flip() ? x! : try! attempt() }
func impossible(r: Result<Never, Never>) -> Int { switch r {} }
func unwrapped(x: Never?) -> Int { guard let x else { return next() }; _ = flip(); switch x {} }
struct Holder { var nothing: Never }
func converted(h: inout Holder) -> Int { h.nothing }

enum Refusal: Error { case plain }
func refuse() throws(Refusal) -> Int { throw .plain }
func ignored() -> Int {
  do { return try refuse() } catch _ {}
}
