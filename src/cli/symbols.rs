//! `symbols`

use std::collections::HashSet;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use serde::Serialize;

use super::Misuse;
use crate::code::{self, Detail, Language, Outline, Unreadable, Version};
use crate::protocol::text::inert;
use crate::protocol::{RepoPath, SymbolChange};

#[derive(clap::Args)]
pub struct Args {
    /// Print a line of JSON for each file
    #[arg(long)]
    json: bool,
    /// An earlier version of FILE: also say what the edit from it touches
    #[arg(long, value_name = "OLD")]
    before: Option<PathBuf>,
    /// Source files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Default, Serialize)]
struct Summary {
    path: String,
    language: Option<&'static str>,
    exports: Vec<String>,
    imports: Vec<String>,
    #[serde(skip)]
    declarations: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<SymbolChange>>,
    /// Why the lists are empty, or may lack something.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    is_missing: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let detail = if args.json { Detail::Links } else { Detail::Declarations };
    let mut summaries = code::on_every_core(&args.files, |file| summarize(file, detail));
    match (&args.before, &mut summaries[..]) {
        (Some(old), [summary]) => summary.changes = Some(changes(old, &args.files[0])?),
        (Some(_), _) => return Err(Misuse("--before takes one FILE to compare with".into()).into()),
        (None, _) => {}
    }
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    for summary in &summaries {
        let text = if args.json { serde_json::to_string(summary)? } else { summary.as_text() };
        writeln!(stdout, "{text}")?;
    }
    stdout.flush()?;
    match summaries.iter().find(|summary| summary.is_missing) {
        Some(summary) => anyhow::bail!("{}: {}", summary.path, summary.error.as_deref().unwrap_or_default()),
        None => Ok(ExitCode::SUCCESS),
    }
}

fn summarize(file: &Path, detail: Detail) -> Summary {
    let name = name_of(file);
    let empty = Summary {
        path: file.to_string_lossy().into(),
        language: Language::of(&name).map(|language| language.name),
        ..Default::default()
    };
    let bytes = match read(file) {
        Ok(bytes) => bytes,
        Err(error) => return Summary { error: Some(format!("{error:#}")), is_missing: true, ..empty },
    };
    let text = code::decode(&bytes);
    let outline = if bytes.len() > code::MAX_SOURCE_BYTES {
        Err(Unreadable::TooLarge)
    } else {
        code::outline(&name, &text, detail)
    };
    match outline {
        Ok(outline) => Summary {
            exports: distinct(outline.exported_names()),
            imports: distinct(outline.imported_names()),
            declarations: if detail == Detail::Links { Vec::new() } else { declarations(&text, &outline) },
            error: outline.syntax_error.map(|line| Unreadable::Syntax { line }.to_string()),
            ..empty
        },
        Err(reason) => Summary { error: Some(reason.to_string()), ..empty },
    }
}

/// None when either version cannot be read.
fn changes(old: &Path, new: &Path) -> anyhow::Result<Vec<SymbolChange>> {
    let text = |file: &Path| {
        anyhow::Ok(code::decode(&read(file).with_context(|| file.display().to_string())?).into_owned())
    };
    let (name, old, new) = (name_of(new), text(old)?, text(new)?);
    let outline = |text| code::outline(&name, text, Detail::Declarations);
    let (Ok(before), Ok(after)) = (outline(&old), outline(&new)) else { return Ok(Vec::new()) };
    Ok(code::symbol_changes(
        &name,
        Version { text: &old, outline: &before },
        Version { text: &new, outline: &after },
    ))
}

/// The analysis needs no more of a path than its last part.
fn name_of(file: &Path) -> RepoPath {
    RepoPath::parse(&file.file_name().unwrap_or_default().to_string_lossy()).unwrap_or_default()
}

fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    let about = file.metadata().context("it cannot be opened")?;
    anyhow::ensure!(about.is_file(), "it is not a file");
    let most = about.len().min(code::MAX_SOURCE_BYTES as u64) + 1;
    let mut bytes = Vec::with_capacity(most as usize);
    std::fs::File::open(file)
        .and_then(|open| open.take(most).read_to_end(&mut bytes))
        .context("it cannot be opened")?;
    Ok(bytes)
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).map(String::from).collect()
}

fn declarations(text: &str, outline: &Outline) -> Vec<String> {
    let spell = |name| code::spell(name, &outline.signatures(name));
    code::symbol_names(Version { text, outline }).into_iter().map(spell).collect()
}

impl Summary {
    fn as_text(&self) -> String {
        let mut lines = vec![format!("{}  {}", self.path, self.language.unwrap_or_default())];
        let is_empty = self.exports.is_empty() && self.imports.is_empty() && self.declarations.is_empty();
        let verdict = if is_empty { "not read" } else { "read in part" };
        lines.extend(self.error.iter().map(|error| format!("  {verdict}: {error}")));
        for (label, names) in [("exports", &self.exports), ("imports", &self.imports)] {
            lines.extend((!names.is_empty()).then(|| format!("  {label}   {}", names.join(", "))));
        }
        let labels = std::iter::once("declares").chain(std::iter::repeat(""));
        lines.extend(
            labels.zip(&self.declarations).map(|(label, declared)| format!("  {label:8}  {declared}")),
        );
        lines.extend(self.changes.iter().flatten().map(|change| {
            let new_name = change.renamed_to.as_ref().map_or_else(String::new, |name| format!(" to {name}"));
            let warning = if change.destructive { " (destructive)" } else { "" };
            format!("  the edit  {} {}{new_name}{warning}", change.kind.verb(), change.name)
        }));
        lines.iter().map(|line| inert(line.trim_end())).collect::<Vec<_>>().join("\n")
    }
}
