class Node { weak var parent: Node?; unowned(unsafe) var owner: Node?; var visit: (() -> Void) -> Int = { _ in 0 } }
indirect enum List<T> { case empty; case link(T, List<T>) }
struct Table<K: Hashable, V> { var rows: [K: V]; var make: (K) -> V?; var kind: V.Type }
protocol Shape { associatedtype Unit: AnyObject; var unit: Unit { get } }
func head<T>(_ l: List<T>) -> T? { if case .link(let h, _) = l { return h }; return nil }
func fields(_ t: Table<Int, String>, _ n: Node) -> Int { let m = t.make; _ = t.kind; _ = n.parent; _ = n.owner; let v = n.visit; return v { _ = m(1) } }
func last<C: Collection, S: Sequence>(_ c: C, _ s: S) -> S.Element? where C.Element == S.Element, S.Element: Shape { var i = c.dropFirst().makeIterator(); let x = i.next(); _ = x?.unit; return x }
func erase() -> (Any, Any) { ({ (x: Int) throws -> Int in x }, Int.self) }
func each<each T: Shape>(_ t: repeat each T) -> (repeat (each T).Unit) { (repeat (each t).unit) }
func local() -> Int { struct Pair { var a = 1 }; return Pair().a }
