// A local struct has more fields than the top-level one of its name.
struct Size { var width: Int }

func area() -> Int {
  struct Size {
    var width: Int
    var height: Int

    init(side: Int) {
      width = side
    }
  }
  return Size(side: 2).height
}
// A field is unset at the implicit `super.init`.
class Shape { init() {} }

class Circle: Shape {
  var radius: Int
  var name: String

  init(radius: Int) {
    self.radius = radius
    print(radius)
  }
}
