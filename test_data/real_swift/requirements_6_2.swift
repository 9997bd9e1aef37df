// Associated types that a protocol equates with a concrete type. `DataProtocol` has no declaration.
import Foundation

func clear<D: MutableDataProtocol>(_ data: inout D, at index: D.Index, to byte: UInt8) -> UInt8 {
  let old = data[index]
  data[index] = byte
  return old
}

func byte<S: StringProtocol>(_ view: S.UTF8View, at index: String.Index, of _: S.Type) -> UInt8 {
  view[index]
}

enum Unit<D: DataProtocol> {
  case byte(D.Element)
}

func value<D>(of unit: Unit<D>) -> UInt8 {
  switch unit {
  case .byte(let byte): byte
  }
}
