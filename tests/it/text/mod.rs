//! Reading and printing SIL.

mod declarations;
mod errors;
mod fuzz;
mod imports;
mod printing;
mod types;

use ossein::testing::{Fixture, render};
use ossein::{Dialect, Driver};

/// A driver that runs no pass and checks only names and terminators.
fn read(text: &str) -> Driver {
    Fixture::new(text).unverified().driver(&[])
}

/// The errors in a text, or else the text as it prints.
fn printed(text: &str, dialect: Dialect) -> String {
    let driver = read(text);
    let reports = driver.check();
    if reports.is_empty() { driver.print(dialect) } else { render(&reports) }
}
