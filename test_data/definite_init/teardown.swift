final class Token {}
func check() throws {}

class Root {
  let a: Token, b: Token
  init(t: Token) throws { a = t; try check(); b = t; try check() }
}

final class Leaf: Root {
  let c: Token
  init(u: Token) throws { try check(); c = u; try super.init(t: u); try check() }
}

actor Worker {
  let job: Token
  init(t: Token) async throws { try check(); job = t }
}

struct Slot {
  var a: Token, b: Token
  init(t: Token, other: Slot) { b = t; self = other }
}
