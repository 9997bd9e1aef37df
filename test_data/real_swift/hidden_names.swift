import Foundation

func wrapped<Result>(_ value: Result) -> Swift.Result<Result, any Error> { .success(value) }

func bytes<Data: Collection>(_: Data) -> Foundation.Data? {
  var made: Foundation.Data? = nil
  made = Foundation.Data()
  return made
}

enum Parser {
  struct Date { let value: Foundation.Date }
  struct URL { var length = 0 }
  struct Link { var target: Foundation.URL }
}
func same(_ date: Parser.Date) -> Parser.Date { var copy = date; copy = date; return copy }
func same(_ link: Parser.Link) -> Parser.Link { link }

typealias Entry = @convention(c) (Any, Any?) -> Any
func entry(_ address: UnsafeRawPointer) -> Entry { unsafeBitCast(address, to: Entry.self) }
