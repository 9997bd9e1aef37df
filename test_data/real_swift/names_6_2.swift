// A call of `Result.get()`, whose result has a lifetime.
func unwrap(_ result: Result<Int, any Error>) throws -> Int {
  try result.get()
}
// Errors name a field whose name has spaces.
struct Form {
  let `first name`: String

  init() {
    `first name` = "a"
    `first name` = "b"
  }
}
// Errors name a global whose name is not ASCII.
let größe: Int
if CommandLine.arguments.count > 1 { größe = 1 }
print(größe)
