//! Recognizes what users hand in by mistake: Swift source, or a compiled module.

use super::error::SyntaxError;
use super::scanner::Scanner;
use super::split::ItemKind;
use crate::Code;

/// The first bytes of a `.swiftmodule` or a `.sib`.
const BINARY_MODULE: &str = "\u{2728}\u{e}";

/// The one error for a text that holds no SIL at all and is plainly something else, with the index
/// of the item that shows it. For SIL it looks no further than the first item that only SIL has.
pub(crate) fn foreign_text<'a, N>(
    file: &str,
    items: impl Iterator<Item = (ItemKind<N>, &'a str)>,
) -> Option<(usize, Box<SyntaxError>)> {
    let mut evidence = None;
    for (at, (kind, text)) in items.enumerate() {
        let is_swift = match kind {
            _ if at == 0 && text.starts_with(BINARY_MODULE) => {
                let message = "this is a compiled Swift module; make SIL of it with `sil-opt`";
                return Some((0, SyntaxError::new(Code::Syntax, 0, message)));
            }
            _ if text.starts_with("sil ") || text.starts_with("sil_") => return None,
            ItemKind::Function(_) => return None,
            ItemKind::Stray => true,
            ItemKind::Type(_) | ItemKind::Declaration => file.ends_with(".swift") || has_code(text),
            _ => false,
        };
        evidence = evidence.or(is_swift.then_some(at));
    }
    let message =
        "this is not SIL; if it is Swift source, make SIL of it with `swiftc -emit-silgen`";
    Some((evidence?, SyntaxError::new(Code::Syntax, 0, message)))
}

/// Whether a declaration has a function's body or a variable's initial value.
fn has_code(text: &str) -> bool {
    let (mut scanner, mut awaited) = (Scanner::new(text), None);
    while !scanner.is_at_end() {
        if scanner.is_on_new_line() {
            awaited = None;
        }
        if awaited == Some(scanner.peek()) {
            return true;
        }
        if scanner.sees("func") || scanner.sees("init") {
            awaited = Some(b'{');
        } else if scanner.sees("var") || scanner.sees("let") {
            awaited = Some(b'=');
        }
        scanner.skip_token();
    }
    false
}
