//! The Makefile rule of `--depfile`.

use std::path::Path;

use crate::failure::{Failure, Result};

/// The rule for a target, as make and ninja read it.
pub fn rule<'a>(target: &Path, sources: impl Iterator<Item = &'a Path>) -> Result<String> {
    // Only in a target does make take `%` for a pattern, and only after it `|` for a separator.
    let mut rule = escaped(target, '%')? + ":";
    for source in sources {
        rule = rule + " " + &escaped(source, '|')?;
    }
    Ok(rule + "\n")
}

fn escaped(path: &Path, also: char) -> Result<String> {
    let refusal = || Failure::new(format!("a depfile cannot name the path {path:?}"));
    // Neither program has a spelling for these.
    let text =
        path.to_str().filter(|it| !it.contains(['\n', '\r', '\t', ';']) && !it.ends_with('\\'));
    let (mut escaped, mut backslashes) = (String::new(), 0);
    for character in text.ok_or_else(refusal)?.chars() {
        if character == also || matches!(character, ' ' | '#' | ':') {
            // The backslashes before an escape are doubled, and all others stand for themselves.
            escaped.extend(std::iter::repeat_n('\\', backslashes + 1));
        } else if character == '$' {
            escaped.push('$');
        }
        escaped.push(character);
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    Ok(escaped)
}
