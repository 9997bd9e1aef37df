final class Token {}
@propertyWrapper struct Held { var wrappedValue: Token }

struct Slot {
  @Held var held: Token
  var raw: Token
  var view: Token {
    @storageRestrictions(initializes: raw) init { raw = newValue }
    get { raw }
    set { raw = newValue }
  }
  init(t: Token) { view = t; view = t; held = t; held = t; view = t }
}

class Shape {
  init(kind: Shape.Type) {}
  convenience init() { self.init(kind: type(of: self)) }
}

final class Holder {
  @Held var held: Token
  let last: Token
  init(t: Token) { held = t; held = t; last = t }
}
