import Foundation
// An optional of a type without an interface is assigned `nil`.

func forget(_ seen: inout Date?) {
  seen = nil
}
// A failable initializer leaves fields of types without an interface partly set.

final class Request {
  let deadline: Date?
  let referrer: URL?
  let tries: Int

  init?(tries: Int) {
    deadline = nil
    if tries < 0 { return nil }
    referrer = nil
    if tries > 9 { return nil }
    self.tries = tries
  }
}
// A C struct made by its zeroing initializer.

func pause(milliseconds: Int) -> Int {
  var t = timespec()
  t.tv_nsec = milliseconds * 1_000_000
  nanosleep(&t, nil)
  return t.tv_nsec
}
