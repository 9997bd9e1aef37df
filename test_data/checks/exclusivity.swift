struct Point { var x: Int, y: Int }
struct Line { let id: Int; var ends: (Point, Point) }
final class Node { var point: Point; init(point: Point) { self.point = point } }
func both<A, B>(_ a: inout A, _ b: inout B) {}
func with<A>(_ a: inout A, _ body: () -> Int) {}
func make() -> Point { make() }
var origin = make()

func siblings(l: inout Line) { both(&l.ends.0.x, &l.ends.1.x) }
func prefix(l: inout Line) {
  both(&l.ends.0,
       &l.ends.0.x)
}
func global() { both(&origin, &origin.x) }
func property(n: Node) { both(&n.point.x, &n.point) }
func twoNames(n: Node) { let m = n; both(&n.point, &m.point) }
func closureReadsSibling(p: inout Point) { with(&p.x) { p.y } }
func closureReadsConstant(l: inout Line) { with(&l.ends) { l.id } }
func closureReadsCopy(l: inout Line) { with(&l.ends) { let copy = l; return copy.id } }
func localFunctionReads(p: inout Point) {
  func x() -> Int { p.x }
  with(&p) {
    x()
  }
}
struct Pin { var node: Node, point: Point }
func consumedParameter(p: consuming Pin) { with(&p.node) { p.point.x } }
