//! What a property's initial value and accessors tell of its type and storage.

use super::outline::AccessorOutline;
use crate::text::scanner::Scanner;
use crate::text::split::{path, skip_attribute};

/// The `A.B<C>` of a value that is just `A.B<C>(…)`.
pub(super) fn callee(value: &str) -> Option<&str> {
    let mut scanner = Scanner::new(value);
    path(&mut scanner)?;
    if scanner.peek() == b'<' {
        scanner.bracketed().ok()?;
    }
    let name = scanner.since(0);
    (scanner.peek() == b'(' && scanner.bracketed().is_ok() && scanner.is_at_end()).then_some(name)
}

/// The type of a literal. That of any other expression is not known, and is left empty.
pub(super) fn literal_type(value: &str) -> &'static str {
    match value {
        "true" | "false" => "Bool",
        _ if value.parse::<i128>().is_ok() => "Int",
        _ if value.contains('.') && value.parse::<f64>().is_ok() => "Double",
        _ if Scanner::new(value).string().is_ok_and(|string| string == value) => "String",
        _ => "",
    }
}

/// Whether a property's braces, if it has any, leave it stored.
pub(super) fn only_observe(accessors: &str) -> bool {
    let mut scanner = Scanner::new(accessors);
    scanner.eat("{");
    while scanner.peek() == b'@' && skip_attribute(&mut scanner).is_ok() {}
    accessors.is_empty() || scanner.sees("willSet") || scanner.sees("didSet")
}

/// Reads `@storageRestrictions(initializes: a, b, accesses: c) init` among a property's accessors.
pub(super) fn init_accessor(property: &str, accessors: &str) -> Option<AccessorOutline> {
    let mut scanner = Scanner::new(accessors);
    let mut accessor =
        AccessorOutline { property: property.to_owned(), ..AccessorOutline::default() };
    memchr::memmem::find(accessors.as_bytes(), b"init")?;
    scanner.eat("{");
    while !scanner.sees("init") || scanner.since(0).ends_with('.') {
        if scanner.eat_all(&["@storageRestrictions", "("]) {
            let mut is_access = false;
            while let Some(word) = scanner.word() {
                match scanner.eat(":") {
                    true => is_access = word == "accesses",
                    false if is_access => accessor.accesses.push(word.trim_matches('`').to_owned()),
                    false => accessor.initializes.push(word.trim_matches('`').to_owned()),
                }
                scanner.eat(",");
            }
        } else if scanner.is_at_end() {
            return None;
        } else if scanner.peek() != b'{' || scanner.bracketed().is_err() {
            scanner.skip_token();
        }
    }
    Some(accessor)
}
