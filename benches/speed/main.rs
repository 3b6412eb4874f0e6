//! Measures the real binary beside its baselines, in one run, and prints the ratios.
//!
//! `cargo bench --bench speed [-- SECTION…]`. It runs on Linux, and needs Node.js and npm.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod analysis;
mod fleet;
mod forecast;
mod hooks;
mod http;
mod measure;
mod peers;
mod project;
mod report;
mod rooms;
mod scale;
mod screen;
mod server;
mod soak;
#[path = "../../tests/support/mod.rs"]
mod support;
mod traffic;

use std::process::ExitCode;

use report::Report;
use rooms::Rooms;

type Section = fn(&Rooms, &mut Report);

const SECTIONS: &[(&str, Section)] = &[
    ("hooks", hooks::run),
    ("symbols", analysis::symbols),
    ("radar", analysis::radar),
    ("forecast", forecast::run),
    ("scout", forecast::scout),
    ("scale", scale::run),
    ("latency", screen::latency),
    ("idle", screen::idle),
    ("open", screen::open),
    ("check", server::check),
    ("fleet", fleet::run),
    ("soak", soak::run),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let names: Vec<&str> = SECTIONS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no section `{unknown}`: choose from {}", names.join(", "));
        return ExitCode::from(2);
    }
    let (rooms, mut report) = (Rooms::default(), Report::begin());
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            section(&rooms, &mut report);
        }
    }
    report.end()
}
