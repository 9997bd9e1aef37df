// Two functions each have a local type of one name.
func width() -> Int {
  struct Box { var size: Int; init() { size = 1 } }
  var box = Box()
  box = Box()
  return box.size
}

func title() -> String {
  struct Box { var text: String; var more: [Int]; init() { text = "a"; more = [] } }
  var box = Box()
  box = Box()
  return box.text
}
// An enum that is local to a function.
func finish(_ text: String) -> Bool {
  enum State {
    case gap, word(String)
    mutating func end() { self = .gap }
  }
  var state = State.word(text)
  state.end()
  if case .gap = state { return true }
  return false
}
