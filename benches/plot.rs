//! Draws time against size: a cold run, an edit, and Swift's `sil-opt`, which must be on the `PATH`.
//!
//! ```text
//! cargo bench -q --bench plot > docs/time-by-size.svg
//! ```

#[expect(dead_code, reason = "only one of the edits is drawn")]
#[path = "recompute/module.rs"]
mod module;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use ossein::Driver;
use plotters::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZES: [usize; 5] = [300, 1_000, 3_000, 10_000, 30_000];
const PEER: &str = "-module-name main -silgen-cleanup -allocbox-to-stack -definite-init \
    -raw-sil-inst-lowering -sil-move-only-checker";
const LINES: [(&str, RGBColor); 3] = [
    ("sil-opt, file to file", RGBColor(213, 94, 0)),
    ("ossein opt, file to file", RGBColor(0, 114, 178)),
    ("one body edited, whole new text", RGBColor(0, 158, 115)),
];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The seconds of the quickest of some runs.
fn best_of(runs: usize, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..runs).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        run()?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

fn file_to_file(program: &str, flags: &str, input: &Path) -> Result<()> {
    let mut command = Command::new(program);
    command.args(flags.split_whitespace()).arg(input).arg("-o").arg(input.with_extension("out"));
    let status = command.status().map_err(|error| format!("cannot run {program}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{program}: {status}").into()) }
}

/// The seconds of each line at one size.
fn measure(size: usize) -> Result<[f64; 3]> {
    let (folder, text) = (tempfile::tempdir()?, module::generate(size));
    let input = folder.path().join("module.sil");
    fs::write(&input, &text)?;
    let peer = best_of(1, || file_to_file("sil-opt", PEER, &input))?;
    let cold = best_of(3, || file_to_file(env!("CARGO_BIN_EXE_ossein"), "opt", &input))?;
    let (edited, mut driver) = (module::edit_one_body(&text), Driver::default());
    let mut versions = [&text, &edited].into_iter().cycle();
    // The first run is cold, and so never the best.
    let edit = best_of(7, || {
        driver.set_text("module.sil", versions.next().expect("they cycle"));
        driver.check().first().map_or(Ok(()), |it| Err(it.primary.message.as_str().into()))
    })?;
    Ok([peer, cold, edit])
}

fn draw(seconds: &[[f64; 3]], svg: &mut String) -> Result<()> {
    let area = SVGBackend::with_string(svg, (720, 440)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(70)
        .build_cartesian_2d((200.0..40_000.0).log_scale(), (1e-5..1e3).log_scale())?;
    let number = |value: &f64| format!("{}", *value as f32);
    (chart.configure_mesh().x_desc("functions").y_desc("seconds").max_light_lines(0))
        .label_style(("sans-serif", 15))
        .x_label_formatter(&number)
        .y_label_formatter(&number)
        .draw()?;
    for (line, (label, color)) in LINES.into_iter().enumerate() {
        let points = SIZES.iter().zip(seconds).map(|(&size, it)| (size as f64, it[line]));
        let style = color.filled().stroke_width(2);
        (chart.draw_series(LineSeries::new(points, style).point_size(3))?.label(label))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    (chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft))
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    Ok(area.present()?)
}

fn main() -> Result<()> {
    let seconds = SIZES.into_iter().map(measure).collect::<Result<Vec<_>>>()?;
    let mut svg = String::new();
    draw(&seconds, &mut svg)?;
    print!("{svg}");
    Ok(())
}
