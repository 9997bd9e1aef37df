//! The verifier against a search of all paths, on random graphs; and on functions that are too
//! large for recursion.

use std::collections::HashSet;
use std::fmt::Write;

use super::{errors, ossa};

/// What a block does to an `@in` argument, or to an owned one.
#[derive(Clone, Copy, PartialEq)]
enum Action {
    Use,
    Destroy,
    /// Only memory can be initialized again.
    Refill,
}

/// The last block returns, and each other leads on to the next, so none is a dead end.
struct Graph(Vec<(Vec<Action>, Option<usize>)>);

impl Graph {
    fn random(random: &mut fastrand::Rng, actions: &[Action]) -> Graph {
        let count = random.usize(2..7);
        let block = |number| {
            let done =
                (0..random.usize(..5) / 2).map(|_| *random.choice(actions).unwrap()).collect();
            (done, (number + 1 < count && random.bool()).then(|| random.usize(..count)))
        };
        Graph((0..count).map(block).collect())
    }

    fn is_valid(&self) -> bool {
        let mut seen = HashSet::new();
        let mut pending = vec![(0, true)];
        while let Some((block, mut is_alive)) = pending.pop() {
            let (actions, other) = &self.0[block];
            for &action in actions {
                if is_alive == (action == Action::Refill) {
                    return false;
                }
                is_alive = action != Action::Destroy;
            }
            if block + 1 < self.0.len() {
                let next = other.iter().copied().chain([block + 1]).map(|to| (to, is_alive));
                pending.extend(next.filter(|&state| seen.insert(state)));
            } else if is_alive {
                return false;
            }
        }
        // Paths that meet must also agree.
        seen.iter().all(|&(block, is_alive)| !seen.contains(&(block, !is_alive)))
    }

    fn text(&self, param: &str, destroy: &str) -> String {
        let mut text = format!("\nentry(%0 : {param}):; br b0");
        for (number, (actions, other)) in self.0.iter().enumerate() {
            _ = write!(text, "; b{number}:");
            text.extend(actions.iter().map(|action| match action {
                Action::Use => "; fix_lifetime %0",
                Action::Destroy => destroy,
                Action::Refill => "; store undef to [init] %0",
            }));
            let next = number + 1;
            _ = match other {
                _ if next == self.0.len() => write!(text, "; return undef : $()"),
                None => write!(text, "; br b{next}"),
                Some(other) => write!(
                    text,
                    "; cond_br undef, l{next}, r{next}; l{next}:; br b{next}; r{next}:; br b{other}"
                ),
            };
        }
        text
    }
}

#[track_caller]
fn compare(actions: &[Action], text: impl Fn(&Graph) -> String) {
    let mut random = fastrand::Rng::with_seed(7);
    for is_valid in [true, false] {
        let graphs = std::iter::repeat_with(|| Graph::random(&mut random, actions));
        for graph in graphs.filter(|graph| graph.is_valid() == is_valid).take(60) {
            let (text, errors) = (text(&graph), errors(&text(&graph)));
            assert_eq!(errors.is_empty(), is_valid, "{text}\n{errors}");
            assert!(is_valid || errors.contains("`%0`"), "{text}\n{errors}");
        }
    }
}

#[test]
fn a_lifetime_is_valid_exactly_if_each_path_is() {
    compare(&[Action::Use, Action::Destroy], |graph| {
        ossa("(@owned C) -> ()", &graph.text("@owned $C", "; destroy_value %0"))
    });
}

#[test]
fn memory_is_valid_exactly_if_each_path_is() {
    compare(&[Action::Use, Action::Destroy, Action::Refill], |graph| {
        ossa("(@in C) -> ()", &graph.text("$*C", "; destroy_addr %0"))
    });
}

#[test]
fn one_leak_is_found_among_many_values_that_live_through_many_blocks() {
    const COUNT: usize = 3000;
    let mut body = "\nbb0:".to_owned();
    body.extend((0..COUNT).map(|n| format!("; %v{n} = alloc_ref $C")));
    body += "; %r0 = begin_borrow %v0";
    for n in 0..COUNT {
        _ = write!(
            body,
            "; cond_br undef, l{n}, r{n}; l{n}:; br j{n}(%r{n}); r{n}:; br j{n}(%r{n})"
        );
        _ = write!(body, "; j{n}(%r{} : @guaranteed $C):", n + 1);
    }
    _ = write!(body, "; end_borrow %r{COUNT}");
    body.extend((0..COUNT).filter(|&n| n != 1234).map(|n| format!("; destroy_value %v{n}")));
    let errors = errors(&ossa("() -> ()", &(body + "; return undef : $()")));
    expect_test::expect![[r#"
        [return undef] the owned value `%v1234` is not consumed before `return`
          [%v1234 = alloc_ref $C] `%v1234` is defined here
    "#]]
    .assert_eq(&errors);
}
