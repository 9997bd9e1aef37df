//! Time and peak memory of `ossein opt -j 1` on each shape of input, at one size and at ten times it.
//!
//! ```text
//! cargo bench --bench growth -- [SHAPE]... [SIZE]
//! cargo bench -q --bench growth -- module SHAPE [SIZE]    prints a module, for the command line
//! ```
//!
//! A word selects the shapes that have it in their names. Each run is a process of its own, so that
//! its peak memory is its own.

mod shapes;
mod writer;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitCode};

use shapes::{Expected, SHAPES, Shape};
use wait4::Wait4;

/// Of this many runs, the least time and the least memory count.
const REPEATS: usize = 3;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    megabytes: f64,
}

fn main() -> io::Result<ExitCode> {
    let (sizes, mut words): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .filter(|it| !it.starts_with('-'))
        .partition(|it| it.parse::<usize>().is_ok());
    let size_of =
        |shape: &Shape| sizes.first().and_then(|it| it.parse().ok()).unwrap_or(shape.size);
    let is_printing = words.first().is_some_and(|it| it == "module");
    words.drain(..usize::from(is_printing));
    let is_wanted =
        |shape: &&Shape| words.is_empty() || words.iter().any(|it| shape.name.contains(it));
    let mut shapes = SHAPES.iter().filter(is_wanted);
    if is_printing {
        let shape = shapes.next().ok_or_else(|| io::Error::other("there is no such shape"))?;
        shape.write(size_of(shape), &mut io::stdout())?;
        return Ok(ExitCode::SUCCESS);
    }

    println!(
        "{:22}{:>8}{:>9}{:>7}{:>11}{:>7}{:>8}{:>8}",
        "shape", "n", "s", "MB", "s at 10n", "MB", "time", "memory"
    );
    let mut status = ExitCode::SUCCESS;
    for shape in shapes {
        let size = size_of(shape);
        let cells = row(shape, size).unwrap_or_else(|error| {
            status = ExitCode::FAILURE;
            format!("  {error}")
        });
        println!("{:22}{size:8}{cells}", shape.name);
    }
    Ok(status)
}

fn row(shape: &Shape, size: usize) -> io::Result<String> {
    let small = cost(shape, size)?;
    let cells = format!("{:9.3}{:7.0}", small.seconds, small.megabytes);
    if shape.expected == Expected::CleanOrLimit {
        return Ok(cells);
    }
    let large = cost(shape, 10 * size)?;
    let (time, memory) = (large.seconds / small.seconds, large.megabytes / small.megabytes);
    Ok(format!("{cells}{:11.3}{:7.0}{time:7.1}x{memory:7.1}x", large.seconds, large.megabytes))
}

/// Linux counts this process's peak memory towards its children's, so no text is held here.
fn cost(shape: &Shape, size: usize) -> io::Result<Cost> {
    let folder = tempfile::tempdir()?;
    let errors = folder.path().join("errors");
    shape.write(size, &mut File::create(folder.path().join("in.sil"))?)?;
    let mut best = Cost { seconds: f64::INFINITY, megabytes: f64::INFINITY };
    for _ in 0..REPEATS {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ossein"));
        command.args(["opt", "-j", "1", "in.sil", "-o", "out.sil"]).args(shape.flags);
        let ended = command.current_dir(&folder).stderr(File::create(&errors)?).spawn()?.wait4()?;
        let lines = BufReader::new(File::open(&errors)?).lines().map_while(Result::ok);
        let count = |code: &str| lines.filter(|line| line.contains(code)).count();
        let is_right = match (shape.expected, ended.status.code()) {
            (Expected::Clean | Expected::CleanOrLimit, Some(0)) => {
                fs::metadata(&errors)?.len() == 0
            }
            (Expected::CleanOrLimit, Some(1)) => count("limit") > 0,
            (Expected::Errors, Some(1)) => count("uninit_use") == size,
            _ => false,
        };
        if !is_right {
            return Err(io::Error::other(format!("a wrong answer at {size}: {}", ended.status)));
        }
        best.seconds = best.seconds.min((ended.rusage.utime + ended.rusage.stime).as_secs_f64());
        best.megabytes = best.megabytes.min(ended.rusage.maxrss as f64 / 1e6);
    }
    Ok(best)
}
