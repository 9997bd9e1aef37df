//! What the two compilers print for programs whose types SIL does not declare, or prints alike.

use ossein::Pipeline;
use ossein::testing::check_folder;

/// The snapshot of a program is its errors, or else the `store`s and `copy_addr`s of its verified
/// output, whose qualifiers are what hangs on the types.
#[test]
fn programs_go_through_the_default_pipeline() {
    check_folder("test_data/real_swift", |fixture| {
        let output = fixture.after(Pipeline::default().passes());
        let is_shown = |line: &&str| {
            let shown = [
                "store ",
                "copy_addr ",
                "destroy_addr ",
                "hop_to",
                "actorReady",
                "= init_existential_ref",
            ];
            !output.contains("\n}\n")
                || (line.starts_with("sil ") && line.ends_with('{'))
                || shown.iter().any(|it| line.contains(it))
        };
        let lines = output.lines().filter(is_shown);
        lines.map(|line| format!("{}\n", line.split(" : ").next().unwrap_or(line))).collect()
    });
}
