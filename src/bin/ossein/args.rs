//! The command line's grammar.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use ossein::inspect::Analysis;
use ossein::{Cache, Dialect, Driver, Pass, Pipeline, Verification};

use crate::failure::{Failure, Result};

/// Checks and transforms Swift's SIL, and after an edit computes only what changed.
#[derive(Parser)]
#[command(name = "ossein", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Verify a module, run the checking passes, and print diagnostics
    Check {
        /// A file of SIL, or `-` for standard input
        file: PathBuf,
    },
    /// Run passes, and print the new module as SIL
    Opt(Opt),
    /// Compile all that `@main` and the public functions reach to an object file
    Build(Build),
    /// Print an analysis for every function with a body
    Query {
        #[arg(value_parser = analysis_parser())]
        analysis: Analysis,
        /// A file of SIL, or `-` for standard input
        file: PathBuf,
        /// Only this function
        #[arg(long, value_name = "NAME")]
        function: Option<String>,
        /// With `--format dot`: draw only this value's result, such as that of `%4`
        #[arg(long, value_name = "%N")]
        value: Option<String>,
    },
    /// Feed files to one database as versions of one module, and report what each recomputed
    Replay {
        /// The versions, in order
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        passes: Passes,
        /// Write each version's output and diagnostics here, as `N.sil` and `N.jsonl`
        #[arg(long, value_name = "DIR")]
        out_dir: Option<PathBuf>,
        /// Say for each recomputed function which input changed
        #[arg(long)]
        explain: bool,
    },
    /// Run `check`, or `opt` if there is an output file, again on every save
    Watch {
        /// A file of SIL
        file: PathBuf,
        #[command(flatten)]
        passes: Passes,
        /// Write the new module to this file
        #[arg(short, value_name = "OUT")]
        output: Option<PathBuf>,
        /// Write an object file, as `build` does
        #[arg(long, requires = "output")]
        build: bool,
        /// Say for each recomputed function which input changed
        #[arg(long)]
        explain: bool,
    },
    /// Run passes, then interpret `@main` and check each step
    Run(Run),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("trace").multiple(true)))]
pub struct Opt {
    /// A file of SIL, or `-` for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub passes: Passes,
    /// Write to this file, and not to standard output
    #[arg(short, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Write the module even after errors, with each function that has one as it came
    #[arg(long)]
    pub keep_going: bool,
    /// Write a Makefile rule here that lists the files which OUT was made from
    #[arg(long, value_name = "FILE", requires = "output")]
    pub depfile: Option<PathBuf>,
    /// Print each function as it is after this pass, in place of the module; may repeat
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_names(), group = "trace")]
    pub print_after: Vec<String>,
    /// Print what each pass changed, or each of those of `--print-after`, in place of the module
    #[arg(long, group = "trace")]
    pub diff: bool,
    /// With `--print-after` or `--diff`: only this function
    #[arg(long, value_name = "NAME", requires = "trace")]
    pub function: Option<String>,
}

#[derive(Args)]
pub struct Run {
    /// A file of SIL, or `-` for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub passes: Passes,
    /// The function to start with
    #[arg(long, value_name = "NAME", default_value = "main")]
    pub entry: String,
    /// Report memory that the program has not freed and that no global leads to
    #[arg(long)]
    pub leaks: bool,
    /// Stop after this many instructions [default: never]
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    /// Stop once calls nest this deep
    #[arg(long, value_name = "N", default_value_t = ossein::limits::CALL_DEPTH)]
    pub max_depth: usize,
    /// Stop once the run needs this much memory
    #[arg(long, value_name = "MiB", default_value_t = ossein::limits::RUN_MEMORY >> 20)]
    pub max_memory: u64,
}

#[derive(Args)]
pub struct Build {
    /// A file of SIL, or `-` for standard input
    pub file: PathBuf,
    /// The file to write, or `-` for standard output
    #[arg(short, value_name = "OUT")]
    pub output: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value = "object")]
    pub emit: Emit,
    /// Keep each call, copy and stack slot
    #[arg(long)]
    pub no_optimize: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// An object file for this machine
    Object,
    /// A listing of the functions with concrete types
    Specialized,
    /// The same after inlining
    Optimized,
    /// The same in low instructions
    Low,
}

#[derive(Args)]
pub struct Passes {
    /// The passes to run, in order [default: the whole pipeline]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = pass_parser())]
    passes: Option<Vec<Option<Pass>>>,
}

impl Passes {
    pub fn pipeline(&self) -> Option<Pipeline> {
        Some(Pipeline::new(self.passes.as_ref()?.iter().flatten().copied()))
    }
}

fn pass_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Pass::BUILT_IN.iter().map(|pass| pass.name()))
}

fn pass_parser() -> impl TypedValueParser<Value = Option<Pass>> {
    let names = Pass::BUILT_IN.iter().map(|pass| pass.name());
    PossibleValuesParser::new(names.chain(["none"])).map(|name| Pass::named(&name))
}

fn analysis_parser() -> impl TypedValueParser<Value = Analysis> {
    let names = Analysis::ALL.iter().map(|analysis| analysis.name());
    PossibleValuesParser::new(names)
        .try_map(|name| Analysis::named(&name).ok_or("no such analysis"))
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// With excerpts of the source
    Human,
    /// `file:line:column: error: message`
    Short,
    /// JSON Lines
    Json,
    /// A Graphviz drawing of each function, for `query`
    Dot,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Options {
    /// How to print diagnostics and results
    #[arg(long, global = true, value_enum, default_value = "human")]
    pub format: Format,
    /// Where `import M` finds `M.swiftinterface` or `M.swiftmodule/*.swiftinterface`; may repeat
    #[arg(short = 'I', global = true, value_name = "DIR")]
    pub import_dirs: Vec<PathBuf>,
    /// Whose interface to read in an `M.swiftmodule` [default: this machine's target]
    #[arg(long, global = true, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// The input holds address-only types as SSA values
    #[arg(long, global = true)]
    opaque_values: bool,
    /// Do not verify the input's types and ownership
    #[arg(long, global = true)]
    no_verify: bool,
    /// Verify the output of each pass too
    #[arg(long, global = true, conflicts_with = "no_verify")]
    verify_each: bool,
    /// Print `copy_value %0`, as Swift 6.1 and later do, and not `copy_value %0 : $T`
    #[arg(long, global = true)]
    no_operand_types: bool,
    /// Threads [default: all cores]
    #[arg(short = 'j', global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Keep results in this folder, and reuse those of earlier runs
    #[arg(long, global = true, value_name = "DIR")]
    pub cache: Option<PathBuf>,
    /// Keep the cache within this many megabytes, by dropping what was used longest ago
    #[arg(long, global = true, value_name = "MB", requires = "cache", default_value_t = Cache::DEFAULT_LIMIT >> 20)]
    cache_limit: u64,
    /// Print how often each query ran, how long it took, and the memory that it keeps
    #[arg(long, global = true)]
    pub stats: bool,
}

impl Options {
    pub fn driver(&self, pipeline: Pipeline) -> Driver {
        let verification = match (self.no_verify, self.verify_each) {
            (true, _) => Verification::Structure,
            (_, true) => Verification::EachPass,
            _ => Verification::Input,
        };
        let driver = Driver::new(pipeline.with_verification(verification))
            .with_opaque_values(self.opaque_values);
        self.threads.into_iter().fold(driver, Driver::with_threads)
    }

    pub fn open_cache(&self) -> Result<Option<Cache>> {
        let open = |folder: &PathBuf| {
            Cache::open_with_limit(folder, self.cache_limit.saturating_mul(1 << 20))
                .map_err(|error| Failure::of_file("keep a cache in", folder, &error))
        };
        self.cache.as_ref().map(open).transpose()
    }

    pub fn dialect(&self) -> Dialect {
        if self.no_operand_types { Dialect::NoOperandTypes } else { Dialect::OperandTypes }
    }
}
