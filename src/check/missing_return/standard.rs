//! The functions of Swift's standard library that decide which paths can run.
//!
//! In raw SIL even `true` is a call. Swift inlines literals and operators before it looks for
//! missing returns. Their bodies are not in the module, so they are known here by name.

use crate::ir::mangling::{self, Token};

/// The starts of the names of functions that end the program, though their types say `()`.
const TRAPS: [&str; 5] = [
    "$ss30_diagnoseUnexpectedNilOptional",
    "swift_unexpectedError",
    "swift_errorInMain",
    "$ss21_unexpectedErrorTyped",
    "$ss17_errorInMainTyped",
];

/// The starts of the names of functions that trap unless their first argument, an autoclosure, holds.
const ASSERTIONS: [&str; 2] = ["$ss6assert__4file4line", "$ss12precondition__4file4line"];

/// The starts of the names of functions that return their argument.
const HINTS: [&str; 2] = ["$ss9_fastPath", "$ss9_slowPath"];

pub(super) fn is_trap(symbol: &str) -> bool {
    TRAPS.iter().any(|it| symbol.starts_with(it))
}

pub(super) fn is_assertion(symbol: &str) -> bool {
    ASSERTIONS.iter().any(|it| symbol.starts_with(it))
}

/// The result of a literal or an operator of `Bool` or of an integer type, given those of its first
/// two arguments that are constant.
pub(super) fn fold(symbol: &str, left: Option<i128>, right: Option<i128>) -> Option<i128> {
    if HINTS.iter().any(|it| symbol.starts_with(it)) {
        return left;
    }
    let mut tokens = mangling::tokens(symbol).map(|(token, _)| token);
    let owner = match tokens.next()? {
        Token::Standard(letters) => mangling::standard_type(letters)?.into(),
        Token::Operator(b's') => match (tokens.next()?, tokens.next()?) {
            (Token::Identifier(name), Token::Operator(b'V')) => name,
            _ => return None,
        },
        _ => return None,
    };
    let bits = bit_width(&owner)?;
    let Token::Identifier(name) = tokens.next()? else { return None };
    // An operator is spelled with a letter for each character, then `oi` if infix or `op` if prefix.
    let fixity = match (tokens.next(), tokens.next()) {
        (Some(Token::Operator(b'o')), Some(Token::Operator(fixity))) => Some(fixity),
        _ => None,
    };
    match (&*name, fixity) {
        ("_builtinBooleanLiteral" | "_builtinIntegerLiteral", None) => left,
        ("bitWidth", None) => Some(bits),
        ("n", Some(b'p')) => Some((left? == 0).into()),
        ("ge" | "l", Some(b'i')) if owner.starts_with('U') && right == Some(0) => {
            Some((name == "ge").into())
        }
        (operator, Some(b'i')) => infix(operator, left?, right?),
        _ => None,
    }
}

/// The width of `Bool` or of an integer type, on a target with 64-bit words.
fn bit_width(name: &str) -> Option<i128> {
    match name.strip_prefix('U').unwrap_or(name) {
        "Bool" => Some(1),
        "Int" => Some(64),
        sized => sized.strip_prefix("Int")?.parse().ok(),
    }
}

/// None of these wraps around: where a result is too large for its type, the program traps.
fn infix(operator: &str, left: i128, right: i128) -> Option<i128> {
    match operator {
        "ee" => Some((left == right).into()),
        "ne" => Some((left != right).into()),
        "l" => Some((left < right).into()),
        "le" => Some((left <= right).into()),
        "g" => Some((left > right).into()),
        "ge" => Some((left >= right).into()),
        "p" => left.checked_add(right),
        "s" => left.checked_sub(right),
        "m" => left.checked_mul(right),
        "d" => left.checked_div(right),
        "r" => left.checked_rem(right),
        "a" => Some(left & right),
        "o" => Some(left | right),
        "x" => Some(left ^ right),
        _ => None,
    }
}
