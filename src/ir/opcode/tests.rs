//! Every row of the table has a sample in `test_data/opcodes/`.

use std::fs;

use rustc_hash::FxHashSet;

use super::Opcode;
use crate::testing::{Fixture, render};
use crate::{Dialect, Driver};

/// A driver that has read and verified a text.
fn verified(file: &str, text: &str) -> Driver {
    let mut fixture = Fixture::new(text);
    if file == "opaque_values.sil" {
        fixture = fixture.with_opaque_values();
    }
    let driver = fixture.driver(&[]);
    assert_eq!(render(&driver.check()), "", "in {file}");
    driver
}

/// The opcode of an instruction on a line of its own.
fn opcode_on(line: &str) -> Option<Opcode> {
    let inst = line.strip_prefix("  ")?;
    let has_results = inst.starts_with(['%', '(']);
    let operation = if has_results { inst.split_once(" = ")?.1 } else { inst };
    Opcode::from_name(operation.split(' ').next()?)
}

#[test]
fn each_row_has_a_sample_that_parses_verifies_and_prints_back_in_both_dialects() {
    let mut sampled = FxHashSet::default();
    for entry in fs::read_dir("test_data/opcodes").unwrap().map(Result::unwrap) {
        let file = entry.file_name().into_string().unwrap();
        let text = fs::read_to_string(entry.path()).unwrap().replace("\r\n", "\n");
        let driver = verified(&file, &text);
        assert_eq!(driver.print(Dialect::OperandTypes), text, "in {file}");
        let terse = driver.print(Dialect::NoOperandTypes);
        assert_eq!(verified(&file, &terse).print(Dialect::OperandTypes), text, "in {file}");
        sampled.extend(text.lines().filter_map(opcode_on));
    }
    let missing = Vec::from_iter(Opcode::ALL.iter().filter(|it| !sampled.contains(it)));
    assert!(missing.is_empty(), "test_data/opcodes/ has no sample of {missing:?}");
}
