// The standard library's everyday types, for modules that are read without its interface: what each
// stores on 64-bit Linux, which its ABI fixes. `@_nonfrozen` marks a layout that the library hides.

typealias Void = ()
enum Never {}
enum Optional<Wrapped: ~Copyable & ~Escapable>: ~Copyable, ~Escapable { case none; case some(Wrapped) }
extension Optional: Escapable where Wrapped: ~Copyable {}
extension Optional: Copyable where Wrapped: Copyable {}
enum Result<Success: ~Copyable & ~Escapable, Failure: Error>: ~Copyable, ~Escapable { case success(Success); case failure(Failure) }
extension Result: Escapable where Success: ~Copyable {}
extension Result: Copyable where Success: Copyable {}
enum MemoryLayout<T: ~Copyable> {}
enum CommandLine {}
struct _OptionalNilComparisonType {}

// Numbers
struct Int { var _value: Builtin.Int64; typealias Stride = Int; typealias Magnitude = UInt }
struct UInt { var _value: Builtin.Int64; typealias Stride = Int; typealias Magnitude = UInt }
struct Int8 { var _value: Builtin.Int8; typealias Stride = Int; typealias Magnitude = UInt8 }
struct UInt8 { var _value: Builtin.Int8; typealias Stride = Int; typealias Magnitude = UInt8 }
struct Int16 { var _value: Builtin.Int16; typealias Stride = Int; typealias Magnitude = UInt16 }
struct UInt16 { var _value: Builtin.Int16; typealias Stride = Int; typealias Magnitude = UInt16 }
struct Int32 { var _value: Builtin.Int32; typealias Stride = Int; typealias Magnitude = UInt32 }
struct UInt32 { var _value: Builtin.Int32; typealias Stride = Int; typealias Magnitude = UInt32 }
struct Int64 { var _value: Builtin.Int64; typealias Stride = Int; typealias Magnitude = UInt64 }
struct UInt64 { var _value: Builtin.Int64; typealias Stride = Int; typealias Magnitude = UInt64 }
struct Int128 { var _value: Builtin.Int128 }
struct UInt128 { var _value: Builtin.Int128 }
struct Float16 { var _value: Builtin.FPIEEE16; typealias Stride = Float16 }
struct Float { var _value: Builtin.FPIEEE32; typealias Stride = Float }
struct Double { var _value: Builtin.FPIEEE64; typealias Stride = Double }
struct Float80 { var _value: Builtin.FPIEEE80; typealias Stride = Float80 }
typealias Float32 = Float
typealias Float64 = Double
struct Bool { var _value: Builtin.Int1 }
enum FloatingPointSign { case plus, minus }
@_nonfrozen enum FloatingPointRoundingRule { case toNearestOrAwayFromZero, toNearestOrEven, up, down, towardZero, awayFromZero }
struct Duration { var _low: UInt64; var _high: Int64 }
struct SystemRandomNumberGenerator {}

// Text
struct _StringObject { var _countAndFlagsBits: UInt64; var _object: Builtin.BridgeObject }
struct _StringGuts { var _object: _StringObject }
struct String {
  var _guts: _StringGuts
  typealias Element = Character
  typealias SubSequence = Substring
  struct Index { var _rawBits: UInt64 }
  struct Iterator { var _guts: _StringGuts; var _position, _end: Int; typealias Element = Character }
  struct UTF8View { var _guts: _StringGuts; typealias Element = UInt8; typealias Index = String.Index }
  struct UTF16View {
    var _guts: _StringGuts
    typealias Element = UInt16
    typealias Index = String.Index
    struct Iterator { var _guts: _StringGuts; var _position, _end: Int; var _nextIsTrailingSurrogate: UInt16? }
  }
  struct UnicodeScalarView {
    var _guts: _StringGuts
    typealias Element = Unicode.Scalar
    typealias Index = String.Index
    struct Iterator { var _guts: _StringGuts; var _position, _end: Int }
  }
}
struct Substring {
  var _slice: Slice<String>
  typealias Element = Character
  typealias Index = String.Index
  typealias SubSequence = Substring
  struct UTF8View { var _slice: Slice<String.UTF8View>; typealias Element = UInt8; typealias Index = String.Index }
}
struct Character { var _str: String }
struct StaticString { var _startPtrOrData, _utf8CodeUnitCount: Builtin.Word; var _flags: Builtin.Int8 }
struct DefaultStringInterpolation { var _storage: String }
enum Unicode { struct Scalar { var _value: UInt32 } }
typealias UnicodeScalar = Unicode.Scalar

// Arrays
class __ContiguousArrayStorageBase {}
struct _ContiguousArrayBuffer<Element> { var _storage: __ContiguousArrayStorageBase }
struct _SliceBuffer<Element> {
  var owner: AnyObject
  let subscriptBaseAddress: UnsafeMutablePointer<Element>
  var startIndex: Int
  var endIndexAndFlags: UInt
}
struct Array<Element> {
  var _buffer: _ContiguousArrayBuffer<Element>
  typealias Index = Int
  typealias Indices = Range<Int>
  typealias Iterator = IndexingIterator<Array<Element>>
  typealias SubSequence = ArraySlice<Element>
}
struct ContiguousArray<Element> {
  var _buffer: _ContiguousArrayBuffer<Element>
  typealias Index = Int
  typealias Indices = Range<Int>
  typealias Iterator = IndexingIterator<ContiguousArray<Element>>
  typealias SubSequence = ArraySlice<Element>
}
struct ArraySlice<Element> {
  var _buffer: _SliceBuffer<Element>
  typealias Index = Int
  typealias Indices = Range<Int>
  typealias Iterator = IndexingIterator<ArraySlice<Element>>
  typealias SubSequence = ArraySlice<Element>
}

// Dictionaries and sets
struct Hasher {
  var _core: _Core
  struct _Core { var _buffer: _TailBuffer; var _state: _State }
  struct _TailBuffer { var value: UInt64 }
  struct _State { var v0, v1, v2, v3, v4, v5, v6, v7: UInt64 }
}
protocol _AnyHashableBox {}
struct AnyHashable { var _box: any _AnyHashableBox }
class __RawDictionaryStorage {}
class __RawSetStorage {}
struct _BridgeStorage<NativeClass: AnyObject> { var rawValue: Builtin.BridgeObject }
struct _UnsafeBitset { let words: UnsafeMutablePointer<Word>; let wordCount: Int; struct Word { var value: UInt } }
struct _HashTable {
  var words: UnsafeMutablePointer<_UnsafeBitset.Word>
  let bucketMask: Int
  struct Bucket { var offset: Int }
  struct Index { let bucket: Bucket; let age: Int32 }
  struct Iterator { let hashTable: _HashTable; var wordIndex: Int; var word: _UnsafeBitset.Word }
}
struct _NativeDictionary<Key: Hashable, Value> {
  var _storage: __RawDictionaryStorage
  struct Iterator { let base: _NativeDictionary<Key, Value>; var iterator: _HashTable.Iterator }
}
struct _NativeSet<Element: Hashable> {
  var _storage: __RawSetStorage
  struct Iterator { let base: _NativeSet<Element>; var iterator: _HashTable.Iterator }
}
struct Dictionary<Key: Hashable, Value> {
  var _variant: _Variant
  typealias Element = (key: Key, value: Value)
  struct _Variant { var object: _BridgeStorage<__RawDictionaryStorage> }
  struct Index { var _variant: _Variant; enum _Variant { case native(_HashTable.Index) } }
  struct Iterator {
    var _variant: _Variant
    typealias Element = (key: Key, value: Value)
    enum _Variant { case native(_NativeDictionary<Key, Value>.Iterator) }
  }
  struct Keys {
    var _variant: _Variant
    typealias Element = Key
    struct Iterator { var _base: Dictionary<Key, Value>.Iterator; typealias Element = Key }
  }
  struct Values {
    var _variant: _Variant
    typealias Element = Value
    struct Iterator { var _base: Dictionary<Key, Value>.Iterator; typealias Element = Value }
  }
}
struct Set<Element: Hashable> {
  var _variant: _Variant
  struct _Variant { var object: _BridgeStorage<__RawSetStorage> }
  struct Index { var _variant: _Variant; enum _Variant { case native(_HashTable.Index) } }
  struct Iterator { var _variant: _Variant; enum _Variant { case native(_NativeSet<Element>.Iterator) } }
}
struct KeyValuePairs<Key, Value> { let _elements: [(Key, Value)]; typealias Element = (key: Key, value: Value); typealias Index = Int }

// Ranges
struct Range<Bound: Comparable> {
  let lowerBound, upperBound: Bound
  typealias Element = Bound
  typealias Index = Bound
  typealias Iterator = IndexingIterator<Range<Bound>>
  typealias SubSequence = Range<Bound>
}
struct ClosedRange<Bound: Comparable> {
  let lowerBound, upperBound: Bound
  typealias Element = Bound
  typealias Iterator = IndexingIterator<ClosedRange<Bound>>
  enum Index { case pastEnd; case inRange(Bound) }
}
struct PartialRangeFrom<Bound: Comparable> { let lowerBound: Bound; typealias Element = Bound; struct Iterator { var _current: Bound } }
struct PartialRangeUpTo<Bound: Comparable> { let upperBound: Bound }
struct PartialRangeThrough<Bound: Comparable> { let upperBound: Bound }
struct StrideTo<Element: Strideable> { let _start, _end: Element; let _stride: Element.Stride; typealias Iterator = StrideToIterator<Element> }
struct StrideThrough<Element: Strideable> { let _start, _end: Element; let _stride: Element.Stride; typealias Iterator = StrideThroughIterator<Element> }
struct StrideToIterator<Element: Strideable> { let _start, _end: Element; let _stride: Element.Stride; var _current: (index: Int?, value: Element) }
struct StrideThroughIterator<Element: Strideable> {
  let _start, _end: Element
  let _stride: Element.Stride
  var _current: (index: Int?, value: Element)
  var _didReturnEnd: Bool
}

// Sequences of other sequences
struct IndexingIterator<Elements: Collection> { let _elements: Elements; var _position: Elements.Index; typealias Element = Elements.Element }
struct DefaultIndices<Elements: Collection> {
  var _elements: Elements
  var _startIndex, _endIndex: Elements.Index
  typealias Element = Elements.Index
  typealias Index = Elements.Index
}
struct Slice<Base: Collection> {
  var _startIndex, _endIndex: Base.Index
  var _base: Base
  typealias Element = Base.Element
  typealias Index = Base.Index
  typealias Iterator = IndexingIterator<Slice<Base>>
}
struct EnumeratedSequence<Base: Sequence> {
  var _base: Base
  typealias Element = (offset: Int, element: Base.Element)
  struct Iterator { var _base: Base.Iterator; var _count: Int; typealias Element = (offset: Int, element: Base.Element) }
}
struct ReversedCollection<Base: BidirectionalCollection> {
  let _base: Base
  typealias Element = Base.Element
  struct Index { let base: Base.Index }
  struct Iterator { let _base: Base; var _position: Base.Index; typealias Element = Base.Element }
}
struct Zip2Sequence<Sequence1: Sequence, Sequence2: Sequence> {
  let _sequence1: Sequence1
  let _sequence2: Sequence2
  typealias Element = (Sequence1.Element, Sequence2.Element)
  struct Iterator {
    var _baseStream1: Sequence1.Iterator
    var _baseStream2: Sequence2.Iterator
    var _reachedEnd: Bool
    typealias Element = (Sequence1.Element, Sequence2.Element)
  }
}
struct LazySequence<Base: Sequence> { var _base: Base; typealias Element = Base.Element; typealias Iterator = Base.Iterator }
struct LazyMapSequence<Base: Sequence, Element> {
  var _base: Base
  let _transform: (Base.Element) -> Element
  struct Iterator { var _base: Base.Iterator; let _transform: (Base.Element) -> Element }
}
struct LazyFilterSequence<Base: Sequence> {
  var _base: Base
  let _predicate: (Base.Element) -> Bool
  typealias Element = Base.Element
  struct Iterator { var _base: Base.Iterator; let _predicate: (Base.Element) -> Bool }
}
struct FlattenSequence<Base: Sequence> where Base.Element: Sequence { var _base: Base; typealias Element = Base.Element.Element }
struct DropFirstSequence<Base: Sequence> { let _base: Base; let _limit: Int; typealias Element = Base.Element }
struct PrefixSequence<Base: Sequence> { var _base: Base; let _maxLength: Int; typealias Element = Base.Element }
struct UnfoldSequence<Element, State> { var _state: State; let _next: (inout State) -> Element?; var _done: Bool }
struct Repeated<Element> { let count: Int; let repeatedValue: Element; typealias Index = Int }
struct CollectionOfOne<Element> { var _element: Element; typealias Index = Int; struct Iterator { var _elements: Element? } }
struct EmptyCollection<Element> { typealias Index = Int; struct Iterator {} }
class _AnyIteratorBoxBase<Element> {}
class _AnySequenceBox<Element> {}
struct AnyIterator<Element> { let _box: _AnyIteratorBoxBase<Element> }
struct AnySequence<Element> { let _box: _AnySequenceBox<Element>; typealias Iterator = AnyIterator<Element> }

// Pointers and references
struct ObjectIdentifier { let _value: Builtin.RawPointer }
struct OpaquePointer { var _rawValue: Builtin.RawPointer }
struct UnsafeRawPointer { let _rawValue: Builtin.RawPointer }
struct UnsafeMutableRawPointer { let _rawValue: Builtin.RawPointer }
struct UnsafePointer<Pointee: ~Copyable> { let _rawValue: Builtin.RawPointer }
struct UnsafeMutablePointer<Pointee: ~Copyable> { let _rawValue: Builtin.RawPointer }
struct UnsafeBufferPointer<Element: ~Copyable> {
  let _position: UnsafePointer<Element>?
  let count: Int
  typealias Index = Int
  struct Iterator { var _position, _end: UnsafePointer<Element>? }
}
struct UnsafeMutableBufferPointer<Element: ~Copyable> { let _position: UnsafeMutablePointer<Element>?; let count: Int; typealias Index = Int }
struct UnsafeRawBufferPointer {
  let _position, _end: UnsafeRawPointer?
  typealias Element = UInt8
  typealias Index = Int
  struct Iterator { var _position, _end: UnsafeRawPointer? }
}
struct UnsafeMutableRawBufferPointer { let _position, _end: UnsafeMutableRawPointer?; typealias Element = UInt8; typealias Index = Int }
struct Unmanaged<Instance: AnyObject> { unowned(unsafe) var _value: Instance }
class ManagedBuffer<Header, Element: ~Copyable> { final var header: Header }
class AnyKeyPath {}
class PartialKeyPath<Root>: AnyKeyPath {}
class KeyPath<Root, Value>: PartialKeyPath<Root> {}
class WritableKeyPath<Root, Value>: KeyPath<Root, Value> {}
class ReferenceWritableKeyPath<Root, Value>: WritableKeyPath<Root, Value> {}

// Since Swift 6.2
struct InlineArray<let count: Int, Element: ~Copyable>: ~Copyable { var _storage: Builtin.FixedArray<count, Element> }
extension InlineArray: Copyable where Element: Copyable {}
struct Span<Element: ~Copyable>: ~Escapable { let _pointer: UnsafeRawPointer?; let _count: Int }
struct RawSpan: ~Escapable { let _pointer: UnsafeRawPointer?; let _count: Int }
struct MutableSpan<Element: ~Copyable>: ~Copyable, ~Escapable { let _pointer: UnsafeMutableRawPointer?; let _count: Int }
struct MutableRawSpan: ~Copyable, ~Escapable { let _pointer: UnsafeMutableRawPointer?; let _count: Int }
struct OutputSpan<Element: ~Copyable>: ~Copyable, ~Escapable { let _pointer: UnsafeMutableRawPointer?; let capacity: Int; var _count: Int; deinit }
struct OutputRawSpan: ~Copyable, ~Escapable { let _pointer: UnsafeMutableRawPointer?; let capacity: Int; var _count: Int }
struct UTF8Span: ~Escapable { var _unsafeBaseAddress: UnsafeRawPointer?; var _countAndFlags: UInt64 }

// Reflection and coding
@_nonfrozen struct Mirror {}
@_nonfrozen struct KeyedEncodingContainer<K: CodingKey> {}
@_nonfrozen struct KeyedDecodingContainer<K: CodingKey> {}

// Concurrency
actor MainActor {}
struct Task<Success, Failure: Error> { let _task: Builtin.NativeObject }
struct TaskGroup<ChildTaskResult> { let _group: Builtin.RawPointer; @_nonfrozen struct Iterator {} }
struct ThrowingTaskGroup<ChildTaskResult, Failure: Error> { let _group: Builtin.RawPointer; @_nonfrozen struct Iterator {} }
struct UnsafeContinuation<T, E: Error> { var context: Builtin.RawUnsafeContinuation }
struct UnownedSerialExecutor { var executor: Builtin.Executor }
struct UnownedTaskExecutor { var executor: Builtin.Executor }
@_nonfrozen struct CheckedContinuation<T, E: Error> {}
@_nonfrozen struct TaskPriority {}
@_nonfrozen struct CancellationError {}
@_nonfrozen struct AsyncStream<Element> { @_nonfrozen struct Iterator {}; @_nonfrozen struct Continuation {} }
protocol Actor: AnyObject, Sendable {}
protocol Executor: AnyObject, Sendable {}
protocol SerialExecutor: Executor {}
protocol TaskExecutor: Executor {}
protocol AsyncIteratorProtocol { associatedtype Element; associatedtype Failure: Error }
protocol AsyncSequence {
  associatedtype AsyncIterator: AsyncIteratorProtocol
  associatedtype Element where Element == AsyncIterator.Element
  associatedtype Failure where Failure == AsyncIterator.Failure
}

// Protocols
protocol Copyable {}
protocol Escapable: ~Copyable {}
protocol Sendable: ~Copyable {}
protocol BitwiseCopyable {}
protocol Error: Sendable {}
protocol Equatable {}
protocol Hashable: Equatable {}
protocol Comparable: Equatable {}
protocol Identifiable { associatedtype ID: Hashable }
protocol Strideable: Comparable { associatedtype Stride: Comparable, SignedNumeric }
protocol AdditiveArithmetic: Equatable {}
protocol Numeric: AdditiveArithmetic, ExpressibleByIntegerLiteral { associatedtype Magnitude: Comparable, Numeric }
protocol SignedNumeric: Numeric {}
protocol BinaryInteger: CustomStringConvertible, Hashable, Numeric, Strideable where Magnitude: BinaryInteger, Magnitude == Magnitude.Magnitude {
  associatedtype Words: RandomAccessCollection where Words.Element == UInt, Words.Index == Int
}
protocol FixedWidthInteger: BinaryInteger, LosslessStringConvertible {}
protocol SignedInteger: BinaryInteger, SignedNumeric {}
protocol UnsignedInteger: BinaryInteger {}
protocol FloatingPoint: Hashable, SignedNumeric, Strideable where Self == Self.Magnitude { associatedtype Exponent: SignedInteger }
protocol BinaryFloatingPoint: ExpressibleByFloatLiteral, FloatingPoint { associatedtype RawSignificand: UnsignedInteger; associatedtype RawExponent: UnsignedInteger }
protocol RandomNumberGenerator {}
protocol CustomStringConvertible {}
protocol CustomDebugStringConvertible {}
protocol LosslessStringConvertible: CustomStringConvertible {}
protocol TextOutputStream {}
protocol TextOutputStreamable {}
protocol CVarArg {}
protocol RawRepresentable { associatedtype RawValue }
protocol CaseIterable { associatedtype AllCases: Collection where Self == AllCases.Element }
protocol SetAlgebra: Equatable, ExpressibleByArrayLiteral { associatedtype Element }
protocol OptionSet: RawRepresentable, SetAlgebra {}
protocol RangeExpression { associatedtype Bound: Comparable }
protocol ExpressibleByNilLiteral: ~Copyable {}
protocol ExpressibleByBooleanLiteral { associatedtype BooleanLiteralType }
protocol ExpressibleByIntegerLiteral { associatedtype IntegerLiteralType }
protocol ExpressibleByFloatLiteral { associatedtype FloatLiteralType }
protocol ExpressibleByStringLiteral { associatedtype StringLiteralType }
protocol ExpressibleByArrayLiteral { associatedtype ArrayLiteralElement }
protocol ExpressibleByDictionaryLiteral { associatedtype Key; associatedtype Value }
protocol Encodable {}
protocol Decodable {}
typealias Codable = Decodable & Encodable
protocol Encoder {}
protocol Decoder {}
protocol CodingKey: CustomDebugStringConvertible, CustomStringConvertible, Sendable {}
protocol IteratorProtocol { associatedtype Element }
protocol Sequence { associatedtype Element where Element == Iterator.Element; associatedtype Iterator: IteratorProtocol }
protocol Collection: Sequence {
  associatedtype Index: Comparable where Index == Indices.Element, Index == Indices.Index, Index == SubSequence.Index
  associatedtype SubSequence: Collection where Self.Element == SubSequence.Element, SubSequence == SubSequence.SubSequence
  associatedtype Indices: Collection where Indices == Indices.SubSequence
}
protocol BidirectionalCollection: Collection {}
protocol RandomAccessCollection: BidirectionalCollection {}
protocol MutableCollection: Collection {}
protocol RangeReplaceableCollection: Collection {}
protocol StringProtocol: BidirectionalCollection, Comparable, Hashable where Self.Element == Character, Self.Index == String.Index, SubSequence: StringProtocol {
  associatedtype UTF8View: Collection where UTF8View.Element == UInt8, UTF8View.Index == String.Index
  associatedtype UTF16View: BidirectionalCollection where UTF16View.Element == UInt16, UTF16View.Index == String.Index
  associatedtype UnicodeScalarView: BidirectionalCollection where UnicodeScalarView.Element == Unicode.Scalar, UnicodeScalarView.Index == String.Index
}
