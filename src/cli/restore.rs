//! `restore`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::Misuse;
use crate::agent::authority::refuse_agents;
use crate::checkout::Checkout;
use crate::kept::{Files, Maker, Restored, Store, Version};
use crate::kept::{OnConflict, Unmergeable};
use crate::machine::Dirs;
use crate::protocol::Loss;
use crate::protocol::text::{counted, inert};
use crate::protocol::{RepoPath, Timestamp, short_age};

#[derive(clap::Args)]
#[command(disable_version_flag = true)]
pub struct Args {
    /// A file or a folder, which may have been deleted [default: this checkout]
    path: Option<PathBuf>,
    /// Put this version of the file back. The text that it replaces is kept too
    #[arg(long, value_name = "N", requires = "path")]
    version: Option<u32>,
    /// Erase the kept versions, for good. With no PATH, those of every worktree of this repository
    #[arg(long, conflicts_with_all = ["version", "json"])]
    erase: bool,
    /// Print {"files": […]}
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let dirs = Dirs::from_env()?;
    let store = Store::of(&dirs);
    let (files, path) = locate(&store, args.path.as_deref().unwrap_or(Path::new(".")))?;
    let out = &mut std::io::stdout().lock();
    if args.erase {
        refuse_agents(&dirs, "erase kept versions")?;
        let erased = if args.path.is_some() {
            store.erase(&files, path.as_ref())?
        } else {
            store.erase_clone(files.common_dir())?
        };
        writeln!(out, "Erased the versions of {}.", counted(erased, "file"))?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(number) = args.version {
        refuse_agents(&dirs, "replace a file with a kept version")?;
        let path = path.as_ref().ok_or_else(|| Misuse("--version needs the path of a file".into()))?;
        let Some(version) = files.versions(path).into_iter().find(|version| version.number == number) else {
            bail!(Misuse(format!(
                "{path} has no version {number}: without --version, this lists those that are kept"
            )));
        };
        let restored = files.restore_version(path, &version)?;
        if !args.json {
            writeln!(
                out,
                "{} is back at version {number}.\n{}",
                inert(path),
                how_to_undo(&files, &[restored])
            )?;
            return Ok(ExitCode::SUCCESS);
        }
    }
    let mut paths = files.paths();
    paths.retain(|each| path.as_ref().is_none_or(|path| path.covers(each)));
    // An edit that was never made leaves only the note that its file was not there.
    paths.retain(|path| files.versions(path).iter().any(|version| version.content.is_some()));
    if args.json {
        let listed: Vec<Value> = paths.iter().map(|path| as_json(&store, &files, path)).collect();
        writeln!(out, "{}", json!({"checkout": files.root(), "files": listed}))?;
    } else {
        list(out, &store, &files, &paths, path.as_ref())?;
    }
    if let Some(problem) = crate::kept::problem(&dirs) {
        writeln!(std::io::stderr(), "agentmash-tui: {}", inert(&problem))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The checkout that holds `typed`, or held it before it was removed. The path is `None` for its root.
fn locate(store: &Store, typed: &Path) -> anyhow::Result<(Files, Option<RepoPath>)> {
    let typed = std::path::absolute(typed).context("cannot tell the current folder")?;
    // A link in the file's own place is not followed: the versions are those of its name.
    let file = match (typed.is_dir(), typed.parent(), typed.file_name()) {
        (false, Some(folder), Some(name)) => {
            crate::checkout::real_path(folder).map(|folder| folder.join(name))
        }
        _ => crate::checkout::real_path(&typed),
    };
    let file = file.context("cannot follow that path")?;
    let existing =
        file.parent().filter(|_| !file.is_dir()).map_or(Checkout::discover(&file), Checkout::discover);
    let known = store.all_files().into_iter().chain(existing.map(|checkout| store.files(&checkout)));
    let files = known
        .filter(|files| file.starts_with(files.root()))
        .max_by_key(|files| files.root().as_os_str().len());
    let files = files.ok_or_else(|| Misuse(format!("{} is in no git repository", file.display())))?;
    let path = file.strip_prefix(files.root()).ok().and_then(|inside| RepoPath::parse(inside.to_str()?).ok());
    Ok((files, path))
}

/// For `decide --restore`. Says how to undo it.
pub fn lost_work(dirs: &Dirs, loss: &Loss, overrule: bool) -> anyhow::Result<String> {
    let files = Store::of(dirs).files_of(loss)?;
    match files.restore_loss(&loss.id, if overrule { OnConflict::Replace } else { OnConflict::Stop }) {
        Ok(restored) => Ok(how_to_undo(&files, &restored)),
        Err(error) if error.is::<Unmergeable>() => {
            bail!("{error}. Add --overrule to take the kept text; the later text is kept too")
        }
        Err(error) => Err(error),
    }
}

fn how_to_undo(files: &Files, restored: &[Restored]) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let line = |Restored { path, replaced }: &Restored| {
        let file = files.root().join(&**path);
        let typed = file
            .strip_prefix(&here)
            .ok()
            .filter(|_| !path.contains("/-") && !path.starts_with('-'))
            .unwrap_or(&file);
        let quoted = shlex::try_quote(&typed.to_string_lossy()).map(|text| inert(&text)).unwrap_or_default();
        format!("\n  agentmash-tui restore {quoted} --version {replaced}")
    };
    format!("To undo that:{}", restored.iter().map(line).collect::<String>())
}

fn maker(version: &Version) -> &'static str {
    match version.by {
        Maker::Found => "disk",
        Maker::Edit(_) => "agent",
        Maker::Restore => "restore",
    }
}

fn as_json(store: &Store, files: &Files, path: &RepoPath) -> Value {
    let version = |version: &Version| {
        let bytes = version.text(store).map(|text| text.len());
        let session = if let Maker::Edit(author) = &version.by { Some(&author.session) } else { None };
        json!({
            "version": version.number, "at": version.at.iso(), "from": maker(version), "session": session,
            "exists": version.content.is_some(), "bytes": bytes,
        })
    };
    json!({"path": path, "versions": files.versions(path).iter().map(version).collect::<Vec<_>>()})
}

fn list(
    out: &mut impl Write,
    store: &Store,
    files: &Files,
    paths: &[RepoPath],
    asked: Option<&RepoPath>,
) -> std::io::Result<()> {
    let age = |version: &Version| short_age(Timestamp::now().since(version.at));
    match paths {
        [] => writeln!(
            out,
            "No versions are kept here. Only uncommitted work is, in a connected repository; never ignored or secret files."
        ),
        [path] if Some(path) == asked => {
            let versions = files.versions(path);
            let text = |version: &Version| version.content.as_ref().map(|hash| store.text(hash));
            for (index, version) in versions.iter().enumerate() {
                let what = match text(version) {
                    None => "no such file".into(),
                    Some(None) => "its text is no longer kept".into(),
                    Some(Some(now)) => {
                        summary(versions.get(index + 1).and_then(text).flatten().as_deref(), &now)
                    }
                };
                writeln!(
                    out,
                    "{:>4}  {:>3} ago  {:<7}  {what}",
                    version.number,
                    age(version),
                    maker(version)
                )?;
            }
            writeln!(out, "\nAdd --version N to put one back.")
        }
        _ => {
            let mut rows: Vec<_> = paths.iter().map(|path| (files.versions(path), path)).collect();
            rows.sort_by_key(|(versions, _)| std::cmp::Reverse(versions.first().map(|version| version.at)));
            for (versions, path) in rows {
                let latest = versions.first().map(age).unwrap_or_default();
                writeln!(
                    out,
                    "{latest:>3} ago  {:>12}  {}",
                    counted(versions.len(), "version"),
                    inert(path)
                )?;
            }
            writeln!(out, "\n`agentmash-tui restore PATH` lists the versions of one.")
        }
    }
}

/// Its size, and the first line that it has and the version before it lacks.
fn summary(before: Option<&[u8]>, text: &[u8]) -> String {
    if text.contains(&0) {
        return counted(text.len(), "byte");
    }
    let (before, text) = (before.map(String::from_utf8_lossy), String::from_utf8_lossy(text));
    let earlier: std::collections::HashSet<&str> = before.iter().flat_map(|before| before.lines()).collect();
    let new = text
        .lines()
        .filter(|_| before.is_some())
        .find(|line| !earlier.contains(line) && !line.trim().is_empty());
    let new = new.map(|line| format!("  + {:.48}", inert(line.trim()))).unwrap_or_default();
    format!("{:>10}{new}", counted(text.lines().count(), "line"))
}
