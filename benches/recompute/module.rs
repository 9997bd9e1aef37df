//! Generated modules: renamed copies of what Swift makes of `unit.swift`, and edits to them.

const PRELUDE: &str = include_str!("prelude.sil");
const UNIT: &str = include_str!("unit.sil");
/// Ends each name that the unit declares. Its replacements are as long, so mangled names stay valid.
const SUFFIX: &str = "_00000";

/// A struct with a number of fields.
pub fn declaration(name: &str, fields: usize) -> String {
    let field = |number| format!("  @_hasStorage var field{number}: Int\n");
    format!("struct {name} {{\n{}}}\n\n", (0..fields).map(field).collect::<String>())
}

/// A function that uses such a struct, and that nothing calls.
fn user_of(name: &str, number: usize) -> String {
    format!(
        "sil [ossa] @use{name}{number} : $@convention(thin) ({name}) -> Int {{
bb0(%0 : ${name}):
  %1 = struct_extract %0 : ${name}, #{name}.field0
  return %1 : $Int
}}\n\n"
    )
}

/// A module with at least this many function bodies, of which 1% use the type `Shared`, and ten
/// the type `Rare`.
pub fn generate(functions: usize) -> String {
    let copies = functions.div_ceil(UNIT.matches("// end sil function").count());
    let mut text = PRELUDE.to_owned();
    text.reserve_exact(copies * UNIT.len() + functions * 2 + (1 << 12));
    for (name, users) in [("Shared", functions / 100), ("Rare", 10)] {
        text += &declaration(name, 1);
        text.extend((0..users).map(|number| user_of(name, number)));
    }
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

pub fn edit_one_body(text: &str) -> String {
    replace_in_middle(text, LITERAL, "IntLiteral, 1001")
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
    ("one body", edit_one_body),
    ("a signature", change_signature),
    ("a closure's body", |text| replace_in_middle(text, "IntLiteral, 4242", "IntLiteral, 4243")),
    ("a type that 1% use", |text| {
        text.replacen(&declaration("Shared", 1), &declaration("Shared", 2), 1)
    }),
    ("a function added, removed", |text| {
        replace_in_middle(text, "\nsil ", &format!("\n{}sil ", user_of("Shared", usize::MAX)))
    }),
];
