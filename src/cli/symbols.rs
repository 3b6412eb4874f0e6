use std::collections::HashSet;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Context;
use serde::Serialize;

use crate::code::{self, Detail, Language, Outline, Unreadable, Version};
use crate::protocol::RepoPath;
use crate::protocol::text::inert;

#[derive(clap::Args)]
pub struct Args {
    /// Print a line of JSON for each file
    #[arg(long)]
    json: bool,
    /// Source files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Default, Serialize)]
struct Summary {
    path: String,
    language: Option<Language>,
    exports: Vec<String>,
    imports: Vec<String>,
    #[serde(skip)]
    declarations: Vec<String>,
    /// Why the lists are empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    is_missing: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let summaries = summarize_all(&args.files, if args.json { Detail::Links } else { Detail::Declarations });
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

/// On every core, in the order given.
fn summarize_all(files: &[PathBuf], detail: Detail) -> Vec<Summary> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, summarize(files.get(index)?, detail)))).collect::<Vec<_>>()
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(files.len());
    let mut numbered: Vec<(usize, Summary)> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(|| code::on_deep_stack(take_turns))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    numbered.sort_unstable_by_key(|(index, _)| *index);
    numbered.into_iter().map(|(_, summary)| summary).collect()
}

fn summarize(file: &Path, detail: Detail) -> Summary {
    let name = RepoPath::parse(&file.file_name().unwrap_or_default().to_string_lossy()).unwrap_or_default();
    let empty =
        Summary { path: file.to_string_lossy().into(), language: Language::of(&name), ..Default::default() };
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
            ..empty
        },
        Err(reason) => Summary { error: Some(reason.to_string()), ..empty },
    }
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
    let spell = |name| {
        code::spell(name, &outline.declared(name).filter_map(|one| one.signature.clone()).collect::<Vec<_>>())
    };
    code::symbol_names(Version { text, outline }).into_iter().map(spell).collect()
}

impl Summary {
    fn as_text(&self) -> String {
        let mut lines = vec![format!("{}  {}", self.path, self.language.map_or("", Language::as_str))];
        lines.extend(self.error.iter().map(|error| format!("  not read: {error}")));
        for (label, names) in [("exports", &self.exports), ("imports", &self.imports)] {
            lines.extend((!names.is_empty()).then(|| format!("  {label}   {}", names.join(", "))));
        }
        let labels = std::iter::once("declares").chain(std::iter::repeat(""));
        lines.extend(
            labels.zip(&self.declarations).map(|(label, declared)| format!("  {label:8}  {declared}")),
        );
        lines.iter().map(|line| inert(line.trim_end())).collect::<Vec<_>>().join("\n")
    }
}
