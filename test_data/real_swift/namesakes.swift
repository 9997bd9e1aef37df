// A module's own `Duration`, used beside the standard one.
struct Duration {
  var label: String
  var exact: Swift.Duration
}

func doubled(_ span: Duration) -> Duration {
  var total: Swift.Duration
  total = span.exact
  total = total + span.exact
  return Duration(label: span.label, exact: total)
}
// A generic parameter with the name of a namespace.
enum Storage {
  struct Header { var count: Int }
}
typealias Header = Storage.Header

struct Table<Storage> {
  var header: Header
  var storage: Storage

  init(_ storage: Storage) {
    header = Header(count: 0)
    self.storage = storage
    header.count = 1
  }
}
