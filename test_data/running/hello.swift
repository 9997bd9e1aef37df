import Builtin

struct File: ~Copyable {
  let name: Text
  init(_ name: Text) { self.name = name; say("open ", name) }
  deinit { say("close ", name) }
}

func send(_ file: consuming File) { say("send ", file.name) }

@_silgen_name("main") func program() {
  let log = File("log")
  send(File("letter"))
  say("keep ", log.name)
}

// What a standard library would bring.

@_silgen_name("putchar") func putchar(_ code: Builtin.Int32) -> Builtin.Int32

func say(_ verb: Text, _ object: Text) { verb.put(); object.put(); ("\n" as Text).put() }

struct Text: _ExpressibleByBuiltinStringLiteral, ExpressibleByStringLiteral {
  let start: Builtin.RawPointer
  let count: Builtin.Word

  init(_builtinStringLiteral start: Builtin.RawPointer, utf8CodeUnitCount count: Builtin.Word, isASCII: Builtin.Int1) {
    self.start = start
    self.count = count
  }
  init(_builtinExtendedGraphemeClusterLiteral start: Builtin.RawPointer, utf8CodeUnitCount count: Builtin.Word, isASCII: Builtin.Int1) {
    self.init(_builtinStringLiteral: start, utf8CodeUnitCount: count, isASCII: isASCII)
  }
  init(_builtinUnicodeScalarLiteral value: Builtin.Int32) { Builtin.unreachable() }
  init(stringLiteral value: Text) { self = value }

  func put() {
    var index = Builtin.sub_Word(count, count)
    while Builtin.reinterpretCast(Builtin.cmp_slt_Word(index, count)) as Bool {
      let byte: Builtin.Int8 = Builtin.loadRaw(Builtin.gepRaw_Word(start, index))
      _ = putchar(Builtin.zext_Int8_Int32(byte))
      index = Builtin.add_Word(index, Builtin.sdiv_Word(count, count))
    }
  }
}
