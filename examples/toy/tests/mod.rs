//! A tour of edits to `files.toy`, and random programs against a model.

mod model;
mod random;

use std::collections::BTreeMap;

use fastrand::Rng;
use ossein::interpret::Value;
use ossein::ir::Name;
use ossein::miette::{GraphicalReportHandler, GraphicalTheme};
use ossein::{Code, Diagnostic, Pipeline, Verification};

use self::model::Verdict;
use self::random::{Statement, program};
use crate::compiler::Compiler;

const FILES: &str = include_str!("../files.toy");

/// What each step is called, and what it replaces in the original program.
const EDITS: &[[&str; 3]] = &[
    ["add a comment at the top", "fn putchar", "// Files.\nfn putchar"],
    ["change a number", "fd * 100", "fd * 200"],
    ["drop an initialization", " else { source = File(3); }", ""],
    ["assign a constant twice", "    let pipe", "    source = File(4);\n    let pipe"],
    ["use a field after its move", "read(pipe.sink)", "read(pipe.source)"],
    ["move out of a borrow", "print(read(file));", "close(file);"],
    ["leave an `inout` empty", "    slot = Option[T].None;\n", ""],
    ["move out of a capture", "sum = sum + read(pipe.source) + next();", "close(pipe.sink);"],
    ["pass the wrong type", "print(sum)", "print(pipe)"],
    ["misspell a name", "print(sum)", "print(total)"],
    ["leave out a case", "        None {}\n", ""],
    ["add a field", "sink: File }", "sink: File, size: Int }"],
    ["leave out a semicolon", "putchar(10);", "putchar(10)"],
];

fn compiler() -> Compiler {
    Compiler::new(Pipeline::default().with_verification(Verification::EachPass))
}

fn rendered(compiler: &Compiler, diagnostics: &[(Name, Diagnostic)]) -> String {
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::none());
    compiler.render(&handler, "files.toy", diagnostics)
}

#[test]
fn errors_point_into_the_source_and_edits_recompute_little() {
    let (mut compiler, mut log) = (compiler(), String::new());
    for [title, old, new] in EDITS {
        assert_eq!(compiler.compile(FILES), []);
        compiler.take_recomputed();
        let diagnostics = compiler.compile(&FILES.replacen(old, new, 1));
        log += &format!("== {title} (recomputed: {})\n", compiler.take_recomputed());
        log += &(rendered(&compiler, &diagnostics) + "\n");
    }
    expect_test::expect_file!["tour.expected"].assert_eq(&log);
}

fn functions(rng: &mut Rng, count: usize) -> Vec<Vec<Statement>> {
    (0..count).map(|_| random::body(rng)).collect()
}

#[test]
fn verdicts_on_random_functions_are_the_models() {
    let (bodies, mut compiler) = (functions(&mut Rng::with_seed(1), 150), compiler());
    let (diagnostics, mut counts) = (compiler.compile(&program(&bodies)), BTreeMap::new());
    for (index, body) in bodies.iter().enumerate() {
        let name = Name::new(&compiler.db, &format!("f{index}"));
        let own = Vec::from_iter(diagnostics.iter().filter(|it| it.0 == name).cloned());
        let verdicts = own.iter().map(|(_, error)| match error.code {
            Code::UninitUse | Code::LetMutation => Verdict::BadInitialization,
            Code::UseAfterConsume => Verdict::BadMove,
            Code::OverlappingAccess => Verdict::Overlap,
            _ => panic!("{}", rendered(&compiler, &own)),
        });
        let (found, text) = (verdicts.max().unwrap_or_default(), random::function(index, body));
        assert_eq!(found, model::verdict(body), "{text}{}", rendered(&compiler, &own));
        *counts.entry(found).or_insert(0) += own.len().max(1);
    }
    let accepted = counts.remove(&Verdict::Accepted).unwrap();
    assert_eq!(counts.values().sum::<usize>(), diagnostics.len(), "a closure has an error");
    assert!(accepted > 25 && counts.len() == 3, "{accepted} {counts:?}");
}

fn printed(compiler: &Compiler, function: &str, args: &[Value]) -> Vec<i64> {
    let mut output = Vec::new();
    compiler.run(function, args, &mut output).unwrap();
    String::from_utf8(output).unwrap().lines().map(|it| it.parse().unwrap()).collect()
}

#[test]
fn the_sample_runs() {
    let mut compiler = compiler();
    assert_eq!(compiler.compile(FILES), []);
    assert_eq!(printed(&compiler, "main", &[]), [625, 300, 3, 400, 4]);
}

#[cfg(feature = "native")]
#[test]
fn the_sample_runs_as_machine_code() {
    use std::process::Command;

    let (mut compiler, folder) = (compiler(), tempfile::tempdir().unwrap());
    let [object, program] = ["files.o", "files"].map(|it| folder.path().join(it));
    assert_eq!(compiler.compile(FILES), []);
    std::fs::write(&object, compiler.object().unwrap()).unwrap();
    assert!(Command::new("cc").arg(&object).arg("-o").arg(&program).status().unwrap().success());
    let output = Command::new(program).output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(0), &b"625\n300\n3\n400\n4\n"[..]));
}

#[test]
fn accepted_functions_do_what_the_model_does_and_destroy_each_file_once() {
    let (mut bodies, mut compiler) = (functions(&mut Rng::with_seed(3), 100), compiler());
    bodies.retain(|body| model::verdict(body) == Verdict::Accepted);
    assert_eq!(compiler.compile(&program(&bodies)), []);
    for (index, body) in bodies.iter().enumerate() {
        for input in 0..3 {
            let printed = printed(&compiler, &format!("f{index}"), &[Value::Int(input.into())]);
            let context = format!("{}with {input}: {printed:?}", random::function(index, body));
            let (mut open, mut events) = (Vec::new(), Vec::new());
            for (at, &number) in printed.iter().enumerate() {
                let fd = number % 1000;
                match (number / 1000, open.iter().position(|&it| it == fd)) {
                    (1, _) => open.push(fd),
                    (_, None) => panic!("{fd} is not open: {context}"),
                    (0, Some(position)) => _ = open.remove(position),
                    (3, _) => assert_eq!(printed[at + 1], fd, "{context}"),
                    _ => {}
                }
                if number != fd {
                    events.push(number);
                }
            }
            assert_eq!((events, open), (model::events(body, input), Vec::new()), "{context}");
        }
    }
}

#[test]
fn an_edited_program_gives_what_a_fresh_one_does() {
    let (rng, mut edited) = (&mut Rng::with_seed(2), compiler());
    let (mut bodies, mut prelude_edit) = (functions(rng, 4), ["", ""]);
    for _ in 0..10 {
        let index = rng.usize(..bodies.len());
        match rng.usize(..5) {
            0 => bodies.insert(index, random::body(rng)),
            1 => bodies[index].truncate(1),
            2 => prelude_edit = random::PRELUDE_EDITS[rng.usize(..random::PRELUDE_EDITS.len())],
            _ => bodies[index] = random::body(rng),
        }
        let text = program(&bodies).replacen(prelude_edit[0], prelude_edit[1], 1);
        let [after_edit, fresh] = [&mut edited, &mut compiler()].map(|compiler| {
            let diagnostics = compiler.compile(&text);
            rendered(compiler, &diagnostics) + &compiler.sil()
        });
        assert_eq!(after_edit, fresh, "{text}");
    }
}
