//! The ranges of keys that the nodes of a binary trie stand for.

use std::ops::Range;

pub(super) fn halve(span: &Range<u32>) -> [Range<u32>; 2] {
    let middle = span.start.midpoint(span.end);
    [span.start..middle, middle..span.end]
}

pub(super) fn common(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    a.start.max(b.start)..a.end.min(b.end)
}

pub(super) fn are_disjoint(a: &Range<u32>, b: &Range<u32>) -> bool {
    common(a, b).is_empty()
}
