//! Random programs, judged by a walk of all their paths.

use std::collections::HashSet;

use ossein::Pass;

use super::fixture;

/// A part of a `T`: the fields that lead to it, its type, and its leaves as bits.
type Part = (&'static [&'static str], &'static str, u8);

const PARTS: [Part; 5] = [
    (&[], "T", 0b111),
    (&["T.l"], "P", 0b011),
    (&["T.l", "P.a"], "K", 0b001),
    (&["T.l", "P.b"], "K", 0b010),
    (&["T.k"], "K", 0b100),
];

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Move,
    Borrow,
    Assign,
}

#[derive(Clone, Copy, PartialEq)]
enum Root {
    Object,
    Local,
    Inout,
}

/// A block leads to the next one, and maybe also to any other.
struct Block {
    steps: Vec<(Verb, Part)>,
    jump: Option<usize>,
}

fn program(random: &mut fastrand::Rng, root: Root) -> Vec<Block> {
    let count = random.usize(1..7);
    let step = |random: &mut fastrand::Rng| match (random.u8(..8), PARTS[random.usize(..5)]) {
        (0..2, part) => (Verb::Move, part),
        (2..5, _) if root != Root::Object => (Verb::Assign, PARTS[0]),
        (5, part) if root != Root::Object => (Verb::Assign, part),
        (_, part) => (Verb::Borrow, part),
    };
    let block = |_| Block {
        steps: (0..random.usize(..3)).map(|_| step(random)).collect(),
        jump: random.bool().then(|| random.usize(..=count)),
    };
    (0..count).map(block).collect()
}

fn is_valid(blocks: &[Block], root: Root) -> bool {
    let mut seen = HashSet::new();
    let mut pending = vec![(0, 0_u8)];
    while let Some((at, mut gone)) = pending.pop() {
        let Some(block) = blocks.get(at) else {
            if root == Root::Inout && gone != 0 {
                return false;
            }
            continue;
        };
        for &(verb, (fields, _, leaves)) in &block.steps {
            match verb {
                Verb::Assign if fields.is_empty() => gone = 0,
                _ if gone & leaves != 0 => return false,
                Verb::Move => gone |= leaves,
                _ => {}
            }
        }
        let next = block.jump.into_iter().chain([at + 1]).map(|next| (next, gone));
        pending.extend(next.filter(|&state| seen.insert(state)));
    }
    true
}

fn step_text(
    id: &str,
    verb: Verb,
    (fields, ty, _): Part,
    root: Root,
    through_borrow: bool,
) -> String {
    let is_borrowed = root == Root::Object || (through_borrow && verb != Verb::Assign);
    let opener = if root == Root::Object { "begin_borrow" } else { "load_borrow" };
    let (mut text, mut part) = match is_borrowed {
        true => (format!("%b{id} = {opener} %x\n"), format!("%b{id}")),
        false => (String::new(), "%x".to_owned()),
    };
    for (depth, field) in fields.iter().enumerate() {
        let projection = if is_borrowed { "struct_extract" } else { "struct_element_addr" };
        text += &format!("%f{id}_{depth} = {projection} {part}, #{field}\n");
        part = format!("%f{id}_{depth}");
    }
    let copy =
        format!("%c{id} = {} {part}", if is_borrowed { "copy_value" } else { "load [copy]" });
    text += &match verb {
        Verb::Move => format!("{copy}\neat %c{id} : ${ty}\n"),
        Verb::Borrow => format!("{copy}\nsee %c{id} : ${ty}\ndestroy_value %c{id}\n"),
        Verb::Assign => format!(
            "%n{id} = apply undef() : $@convention(thin) () -> @owned {ty}\nstore %n{id} to [assign] {part}\n"
        ),
    };
    if is_borrowed { format!("{text}end_borrow %b{id}\n") } else { text }
}

fn text(random: &mut fastrand::Rng, blocks: &[Block], root: Root) -> String {
    let (head, tail) = match root {
        Root::Object => ("@owned $T):\n%x = own %0", "destroy_value %x\n"),
        Root::Local => (
            "@owned $T):\n%s = alloc_stack $T\n%x = own %s\nstore %0 to [init] %x",
            "destroy_addr %x\ndealloc_stack %s\n",
        ),
        Root::Inout => ("$*T):\n%x = own %0", ""),
    };
    let mut text = format!("entry(%0 : {head}\nbr bb0\n");
    for (at, block) in blocks.iter().enumerate() {
        text += &format!("bb{at}:\n");
        for (index, &(verb, part)) in block.steps.iter().enumerate() {
            text += &step_text(&format!("{at}_{index}"), verb, part, root, random.bool());
        }
        if let Some(jump) = block.jump {
            text +=
                &format!("cond_br undef, jump{at}, stay{at}\njump{at}:\nbr bb{jump}\nstay{at}:\n");
        }
        text += &format!("br bb{}\n", at + 1);
    }
    format!("{text}bb{}:\n{tail}done", blocks.len())
}

#[test]
fn the_verdict_is_that_of_a_walk_of_all_paths_and_the_output_verifies() {
    let mut accepted = 0;
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let root = [Root::Object, Root::Local, Root::Inout][random.usize(..3)];
        let blocks = program(&mut random, root);
        let text = text(&mut random, &blocks, root);
        let parameter = if root == Root::Inout { "@inout T" } else { "@owned T" };
        let output = fixture(parameter, &text).after(&[Pass::MOVE_ONLY]);
        let context = format!("seed {seed}:\n{text}\n{output}");
        assert!(!output.contains("invalid_ir") && !output.contains("syntax"), "{context}");
        assert_eq!(output.starts_with("sil "), is_valid(&blocks, root), "{context}");
        if output.starts_with("sil ") {
            assert!(!output.contains("copy"), "{context}");
            accepted += 1;
        }
    }
    assert!((150..450).contains(&accepted), "{accepted} programs were accepted");
}
