//! Generated modules: renamed copies of what Swift makes of `unit.swift`, and edits to them.

const PRELUDE: &str = include_str!("prelude.sil");
const UNIT: &str = include_str!("unit.sil");
/// Ends each name that the unit declares. Its replacements are as long, so mangled names stay valid.
const SUFFIX: &str = "_00000";

const SHARED_TYPE: &str = "struct Shared {\n  @_hasStorage var count: Int\n}\n\n";

/// A function that uses the type `Shared`, and that nothing calls.
fn user_of_shared_type(number: usize) -> String {
    format!(
        "sil [ossa] @shared{number} : $@convention(thin) (Shared) -> Int {{
bb0(%0 : $Shared):
  %1 = struct_extract %0 : $Shared, #Shared.count
  return %1 : $Int
}}\n\n"
    )
}

/// A module with at least this many function bodies, of which 1% use the type `Shared`.
pub fn generate(functions: usize) -> String {
    let copies = functions.div_ceil(UNIT.matches("// end sil function").count());
    let mut text = [PRELUDE, SHARED_TYPE].concat();
    text.reserve_exact(copies * UNIT.len() + functions * 2);
    text.extend((0..functions / 100).map(user_of_shared_type));
    text.extend((0..copies).map(|copy| UNIT.replace(SUFFIX, &format!("_{copy:05}"))));
    text
}

/// The offset of the first `pattern` from the middle of a text on.
fn find_from_middle(text: &str, pattern: &str) -> usize {
    let middle = text.floor_char_boundary(text.len() / 2);
    middle + text[middle..].find(pattern).expect("the unit holds the pattern")
}

fn replace_in_middle(text: &str, old: &str, new: &str) -> String {
    let at = find_from_middle(text, old);
    [&text[..at], new, &text[at + old.len()..]].concat()
}

/// A number in a throwing initializer, which has work for most passes.
pub const LITERAL: &str = "IntLiteral, 1000";

/// The name and the text of the function in the middle that holds [`LITERAL`].
pub fn function_in_middle(text: &str) -> (&str, &str) {
    let at = find_from_middle(text, LITERAL);
    let start = text[..at].rfind("\nsil ").expect("it is in a function") + 1;
    let function = &text[start..=at + 1 + text[at..].find("\n}").expect("which ends")];
    (function.split(['@', ':']).nth(1).expect("and has a name").trim(), function)
}

/// Gives `funds` another calling convention, where it is defined and where it is called.
fn change_signature(text: &str) -> String {
    let prefix = "@$s4main11funds";
    let suffix = &text[find_from_middle(text, prefix) + prefix.len()..][..SUFFIX.len()];
    let old = format!("$@convention(thin) (@guaranteed Account{suffix}) -> Int");
    text.replace(&old, &old.replace("(thin)", "(method)"))
}

pub type Edit = (&'static str, fn(&str) -> String);

/// Edits to the whole text. Each is timed there and back.
pub const EDITS: &[Edit] = &[
    ("no change", str::to_owned),
    ("a comment", |text| replace_in_middle(text, "// user: ", "// the user: ")),
    ("one body", |text| replace_in_middle(text, LITERAL, "IntLiteral, 1001")),
    ("a signature", change_signature),
    ("a closure's body", |text| replace_in_middle(text, "IntLiteral, 4242", "IntLiteral, 4243")),
    ("a type that 1% use", |text| {
        text.replacen(SHARED_TYPE, &SHARED_TYPE.replace('}', "  @_hasStorage var more: Int\n}"), 1)
    }),
    ("a function added, removed", |text| {
        replace_in_middle(text, "\nsil ", &format!("\n{}sil ", user_of_shared_type(usize::MAX)))
    }),
];
