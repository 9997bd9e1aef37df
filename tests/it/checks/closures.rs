//! What exclusivity learns of the closures that a function calls.

use std::collections::BTreeSet;
use std::fmt::Write;

use expect_test::expect;
use ossein::Pass;

use super::fixture;

const TYPE: &str = "$@convention(thin) (@inout_aliasable Pair) -> ()";

/// A local function that begins an access to a field of its capture, and meanwhile calls others.
struct Local {
    access: Option<(&'static str, char)>,
    callees: Vec<usize>,
}

fn module(locals: &[Local]) -> String {
    let mut text = String::new();
    for (n, Local { access, callees }) in locals.iter().enumerate() {
        _ = writeln!(text, "sil private [ossa] @f{n} : {TYPE} {{\nbb0(%x : $*Pair):");
        if let Some((kind, field)) = access {
            _ = writeln!(text, "%access = begin_access [{kind}] [unknown] %x");
            _ = writeln!(text, "%field = struct_element_addr %access, #Pair.{field} // in f{n}");
        }
        for (call, callee) in callees.iter().enumerate() {
            _ = writeln!(text, "%f{call} = function_ref @f{callee} : {TYPE}");
            _ = writeln!(text, "apply %f{call}(%x) : {TYPE}");
        }
        if access.is_some() {
            text.push_str("end_access %access\n");
        }
        text.push_str("%done = tuple ()\nreturn %done\n}\n");
    }
    text
}

fn rejected(locals: &[Local]) -> BTreeSet<String> {
    let reports = fixture(&module(locals)).driver(&[Pass::EXCLUSIVITY]).check();
    assert!(reports.iter().all(|it| it.code == ossein::Code::OverlappingAccess));
    reports.into_iter().filter_map(|it| it.function).collect()
}

/// Walks all that a function's calls lead to.
fn has_conflict(locals: &[Local], caller: &Local) -> bool {
    let Some((kind, field)) = caller.access else { return false };
    let (mut seen, mut pending) = (BTreeSet::new(), caller.callees.clone());
    while let Some(next) = pending.pop() {
        if seen.insert(next) {
            pending.extend(&locals[next].callees);
        }
    }
    let mut accesses = seen.into_iter().filter_map(|it| locals[it].access);
    accesses.any(|other| other.1 == field && (other.0 == "modify" || kind == "modify"))
}

#[test]
fn summaries_agree_with_a_walk_of_the_call_graph() {
    const ACCESSES: [(&str, char); 4] =
        [("read", 'a'), ("read", 'b'), ("read", 'a'), ("modify", 'a')];
    let (mut random, mut verdicts) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    for _ in 0..12 {
        let count = random.usize(2..40);
        let locals = Vec::from_iter((0..count).map(|_| Local {
            access: ACCESSES.get(random.usize(..8)).copied(),
            callees: (0..random.usize(..3)).map(|_| random.usize(..count)).collect(),
        }));
        let expected = (0..count).filter(|&n| has_conflict(&locals, &locals[n]));
        let expected = BTreeSet::from_iter(expected.map(|n| format!("f{n}")));
        verdicts.insert(expected.is_empty());
        assert_eq!(rejected(&locals), expected, "{}", module(&locals));
    }
    assert_eq!(verdicts.len(), 2, "both verdicts are tried");
}

/// The first changes a field, and the last reads it.
fn chain(length: usize) -> Vec<Local> {
    let link = |n| Local { access: None, callees: vec![n + 1] };
    let mut locals = Vec::from_iter((0..length).map(link));
    locals[0].access = Some(("modify", 'a'));
    locals.push(Local { access: Some(("read", 'a')), callees: Vec::new() });
    locals
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    assert_eq!(Vec::from_iter(rejected(&chain(1500))), ["f0"]);
}

#[test]
fn a_closure_without_a_body_may_change_all_of_its_capture() {
    let caller = Local { access: Some(("read", 'b')), callees: vec![1] };
    let text = format!("{}sil @f1 : {TYPE}", module(&[caller]));
    fixture(&text).check_passes(
        &[Pass::EXCLUSIVITY],
        expect![[r#"
        9: overlapping_access: overlapping accesses: memory is changed while it is being read
          6: being read from here on
          help: copy it to a local constant first, and read that
    "#]],
    );
}

#[test]
fn a_caller_is_checked_again_only_if_the_summary_changes() {
    let mut locals = chain(2);
    locals[2].access = Some(("read", 'b'));
    let module = fixture(&module(&locals));
    let recomputed = |edit| {
        let queries = module.recomputed_after(&[Pass::EXCLUSIVITY], edit, |it| _ = it.check());
        queries.split_inclusive(']').next().unwrap().to_owned()
    };
    assert_eq!(recomputed(["// in f2", "// a comment"]), "[]");
    assert_eq!(recomputed(["// in f2", "\ndebug_step"]), "[f2]");
    assert_eq!(recomputed(["b // in f2", "a"]), "[f0, f2]");
}
