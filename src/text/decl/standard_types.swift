// The standard library's everyday types, as far as their layout and ownership go on a 64-bit target.
// A field that no SIL outside the library can name stands for whatever the real type stores.

typealias Void = ()
enum Never {}
enum Optional<Wrapped: ~Copyable>: ~Copyable { case none; case some(Wrapped) }
extension Optional: Copyable where Wrapped: Copyable {}
enum Result<Success: ~Copyable, Failure: Error>: ~Copyable { case success(Success); case failure(Failure) }
extension Result: Copyable where Success: Copyable {}

struct Int { var _value: Builtin.Int64 }
struct UInt { var _value: Builtin.Int64 }
struct Int8 { var _value: Builtin.Int8 }
struct UInt8 { var _value: Builtin.Int8 }
struct Int16 { var _value: Builtin.Int16 }
struct UInt16 { var _value: Builtin.Int16 }
struct Int32 { var _value: Builtin.Int32 }
struct UInt32 { var _value: Builtin.Int32 }
struct Int64 { var _value: Builtin.Int64 }
struct UInt64 { var _value: Builtin.Int64 }
struct Int128 { var _value: Builtin.Int128 }
struct UInt128 { var _value: Builtin.Int128 }
struct Bool { var _value: Builtin.Int1 }
struct Float { var _value: Builtin.FPIEEE32 }
struct Double { var _value: Builtin.FPIEEE64 }
struct Float16 { var _value: Builtin.FPIEEE16 }
struct Float80 { var _value: Builtin.FPIEEE80 }
typealias Float32 = Float
typealias Float64 = Double

struct String {
  var _guts: Builtin.BridgeObject
  typealias Element = Character
  struct Index { var _rawBits: UInt64 }
  struct Iterator { var _guts: Builtin.BridgeObject }
  struct UTF8View { var _guts: Builtin.BridgeObject }
  struct UTF16View { var _guts: Builtin.BridgeObject }
  struct UnicodeScalarView { var _guts: Builtin.BridgeObject }
}
struct Substring { var _slice: Builtin.BridgeObject; typealias Element = Character; typealias Index = String.Index }
struct Character { var _str: String }
struct StaticString { var _startPtrOrData: Builtin.Word; var _utf8CodeUnitCount: Builtin.Word; var _flags: Builtin.Int8 }
struct DefaultStringInterpolation { var _storage: String }
enum Unicode { struct Scalar { var _value: UInt32 } }

struct Array<Element> { var _buffer: Builtin.BridgeObject; typealias Index = Int; typealias Iterator = IndexingIterator<Array<Element>> }
struct ContiguousArray<Element> { var _buffer: Builtin.NativeObject; typealias Index = Int }
struct ArraySlice<Element> { var _buffer: Builtin.NativeObject; typealias Index = Int }
struct Dictionary<Key: Hashable, Value> {
  var _variant: Builtin.BridgeObject
  typealias Element = (key: Key, value: Value)
  struct Index { var _variant: UInt64 }
  struct Iterator { var _variant: Builtin.BridgeObject }
  struct Keys { var _variant: Builtin.BridgeObject }
  struct Values { var _variant: Builtin.BridgeObject }
}
struct Set<Element: Hashable> { var _variant: Builtin.BridgeObject; struct Iterator { var _variant: Builtin.BridgeObject } }
struct Range<Bound: Comparable> { let lowerBound: Bound; let upperBound: Bound; typealias Element = Bound; typealias Index = Bound }
struct ClosedRange<Bound: Comparable> {
  let lowerBound: Bound
  let upperBound: Bound
  typealias Element = Bound
  enum Index { case pastEnd; case inRange(Bound) }
}
struct PartialRangeFrom<Bound: Comparable> { let lowerBound: Bound }
struct PartialRangeUpTo<Bound: Comparable> { let upperBound: Bound }
struct PartialRangeThrough<Bound: Comparable> { let upperBound: Bound }
struct IndexingIterator<Elements: Collection> { let _elements: Elements; var _position: Elements.Index; typealias Element = Elements.Element }
struct EnumeratedSequence<Base: Sequence> { var _base: Base; struct Iterator { var _base: Base.Iterator; var _count: Int } }
struct ReversedCollection<Base: Collection> { let _base: Base; struct Iterator { let _base: Base; var _position: Base.Index } }
struct Hasher { var _core: UInt64 }
struct ObjectIdentifier { let _value: Builtin.RawPointer }
struct AnyHashable { var _box: Any }

struct OpaquePointer { var _rawValue: Builtin.RawPointer }
struct UnsafeRawPointer { let _rawValue: Builtin.RawPointer }
struct UnsafeMutableRawPointer { let _rawValue: Builtin.RawPointer }
struct UnsafePointer<Pointee: ~Copyable> { let _rawValue: Builtin.RawPointer }
struct UnsafeMutablePointer<Pointee: ~Copyable> { let _rawValue: Builtin.RawPointer }
struct UnsafeBufferPointer<Element: ~Copyable> { let _position: UnsafePointer<Element>?; let count: Int }
struct UnsafeMutableBufferPointer<Element: ~Copyable> { let _position: UnsafeMutablePointer<Element>?; let count: Int }
struct UnsafeRawBufferPointer { let _position: UnsafeRawPointer?; let _end: UnsafeRawPointer? }
struct UnsafeMutableRawBufferPointer { let _position: UnsafeMutableRawPointer?; let _end: UnsafeMutableRawPointer? }
struct Unmanaged<Instance: AnyObject> { unowned(unsafe) var _value: Instance }

class AnyKeyPath {}
class PartialKeyPath<Root>: AnyKeyPath {}
class KeyPath<Root, Value>: PartialKeyPath<Root> {}
class WritableKeyPath<Root, Value>: KeyPath<Root, Value> {}
class ReferenceWritableKeyPath<Root, Value>: WritableKeyPath<Root, Value> {}

protocol Copyable {}
protocol Escapable: ~Copyable {}
protocol Sendable: ~Copyable {}
protocol Error {}
protocol Equatable {}
protocol Hashable: Equatable {}
protocol Comparable: Equatable {}
protocol Strideable: Comparable { associatedtype Stride }
protocol AdditiveArithmetic: Equatable {}
protocol Numeric: AdditiveArithmetic {}
protocol BinaryInteger: Hashable, Numeric, Strideable {}
protocol FixedWidthInteger: BinaryInteger {}
protocol CustomStringConvertible {}
protocol CustomDebugStringConvertible {}
protocol RawRepresentable { associatedtype RawValue }
protocol CaseIterable { associatedtype AllCases: Collection }
protocol IteratorProtocol { associatedtype Element }
protocol Sequence { associatedtype Element where Self.Element == Self.Iterator.Element; associatedtype Iterator: IteratorProtocol }
protocol Collection: Sequence { associatedtype Index: Comparable }
protocol BidirectionalCollection: Collection {}
protocol RandomAccessCollection: BidirectionalCollection {}
protocol MutableCollection: Collection {}
protocol RangeReplaceableCollection: Collection {}
protocol Actor: AnyObject {}
struct UnownedSerialExecutor { var executor: Builtin.Executor }
