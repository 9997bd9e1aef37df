func make() -> Int {
  struct Gauge {
    var range = (0, "")
    let name: String
    var raw: Int
    var level: Int { @storageRestrictions(initializes: raw) init { raw = newValue } get { raw } }
    init() { name = "a"; level = 1 }
    init(twice: Int) { name = "a"; name = "b" }
  }
  return Gauge().raw
}
