//! The comment lines right above an item. They are the end of the piece before it.

/// What Swift's printer puts between a function's name and its `sil` line.
const ANNOTATIONS: [&str; 2] = ["Isolation: ", "clang name: "];

/// A piece's text without the comment lines at its end, and those lines.
pub(super) fn split(text: &str) -> (&str, &str) {
    // A line with `*/` may end a block comment, and so cannot be moved.
    let is_comment = |line: &&str| {
        line.trim_start().starts_with("//") && line.ends_with('\n') && !line.contains("*/")
    };
    let length: usize = text.split_inclusive('\n').rev().take_while(is_comment).map(str::len).sum();
    text.split_at(text.len() - length)
}

/// The demangled name in a heading that has the form which Swift prints: one line with the name,
/// and the annotations. Other headings are people's comments.
pub(super) fn swift_name<'t>(symbol: &str, heading: &'t str) -> Option<&'t str> {
    let lines = heading.lines().map(|line| line.trim().trim_start_matches('/').trim_start());
    let mut lines = lines.filter(|line| !ANNOTATIONS.iter().any(|it| line.starts_with(it)));
    let line = lines.next()?;
    let name = [", loc ", ", scope "]
        .iter()
        .fold(line, |name, debug_info| name.split_once(debug_info).map_or(name, |(name, _)| name));
    let is_mangled = symbol.starts_with('$');
    (is_mangled && lines.next().is_none() && !name.is_empty() && !name.contains(symbol))
        .then_some(name)
}
