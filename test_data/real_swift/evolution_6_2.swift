// Built with -enable-library-evolution, which passes a `Point` in memory.
public struct Point { public let x: Int }
public struct Hook {
  let call: (Point) -> Void
  init(_ call: @escaping (Point) -> Void) { self.call = call }
}
