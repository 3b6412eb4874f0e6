//! Data files, and the tests that load them.

use super::files::Case;
use super::grep::Grep;
use super::tree::Tree;
use super::versions::FileVersions;
use crate::checkout::GitError;
use crate::code::{DataUser, MAX_SOURCE_BYTES, Project, data_keys, is_test_data, join};
use crate::protocol::{BreakKind, ContractChange, ContractSearch, ContractSubject, RepoPath, UseSite};

/// A file that loses more keys than this uses its keys as data.
const MAX_KEYS: usize = 20;

pub fn changes(files: &[FileVersions]) -> Vec<ContractChange> {
    let data = || files.iter().filter(|file| is_test_data(&file.path));
    let changes = data().flat_map(|file| match (&file.before, &file.after) {
        (Some(before), Some(after)) => lost_keys(&file.path, before, after),
        (Some(before), None) => {
            let is_successor = |other: &&FileVersions| {
                other.after.as_ref() == Some(before) || other.path.file_name() == file.path.file_name()
            };
            let successor = data()
                .filter(|other| other.before.is_none())
                .find(is_successor)
                .map(|successor| successor.path.clone());
            let mut change =
                lost(ContractSubject::DataFile, &file.path, file.path.file_name(), successor.as_deref());
            (change.before, change.search.survives_in) = (file.path.to_string(), Vec::from_iter(successor));
            vec![change]
        }
        (None, _) => Vec::new(),
    });
    changes.collect()
}

fn lost_keys(path: &RepoPath, before: &str, after: &str) -> Vec<ContractChange> {
    let Some((old, new)) = data_keys(path, before).zip(data_keys(path, after)) else { return Vec::new() };
    let (gone, added): (Vec<_>, Vec<_>) = (old.difference(&new).collect(), new.difference(&old).collect());
    let successor = if let ([_], [only]) = (&gone[..], &added[..]) { Some(only.as_str()) } else { None };
    let gone = gone.iter().filter(|_| gone.len() <= MAX_KEYS);
    gone.map(|key| lost(ContractSubject::DataKey, path, key, successor)).collect()
}

fn lost(subject: ContractSubject, path: &RepoPath, name: &str, successor: Option<&str>) -> ContractChange {
    ContractChange {
        symbol: name.into(),
        change: if successor.is_some() { BreakKind::Renamed } else { BreakKind::Removed },
        defined_in: path.clone(),
        before: name.into(),
        after: successor.map(String::from),
        search: ContractSearch { subject, ..Default::default() },
    }
}

/// The sources that spell the name of a data file which one of the changes is about.
pub fn loaders(changes: &[ContractChange], grep: Grep) -> Result<Vec<RepoPath>, GitError> {
    let is_data = |change: &&ContractChange| {
        matches!(change.search.subject, ContractSubject::DataFile | ContractSubject::DataKey)
    };
    let mut names: Vec<String> =
        changes.iter().filter(is_data).map(|change| change.defined_in.file_name().into()).collect();
    names.dedup();
    grep.words(&names, Case::Exact)
}

/// The lines of tests that load a file which went, or read a key which went.
pub fn readers(tree: &Tree, change: &ContractChange, loaders: &[RepoPath]) -> Vec<UseSite> {
    let data = &change.defined_in;
    let mut namesakes = [tree.files_named(data.file_name()), change.search.survives_in.clone()].concat();
    namesakes.retain(|other| other != data && other.file_name() == data.file_name());
    let mut uses = Vec::new();
    for path in loaders {
        let text =
            tree.text(path).filter(|text| text.len() <= MAX_SOURCE_BYTES && text.contains(data.file_name()));
        let Some(test) = text.as_deref().and_then(|text| DataUser::of(path, text)) else { continue };
        let means_data = |written: &str| {
            let ours = fit(path, written, data);
            ours.is_some() && namesakes.iter().all(|other| fit(path, written, other) < ours)
        };
        let loads = test.paths_to(data.file_name()).into_iter().filter(|(written, _)| means_data(written));
        let mut lines: Vec<u32> = loads.map(|(_, line)| line).collect();
        if change.search.subject == ContractSubject::DataKey && !lines.is_empty() {
            lines = test.lines_reading(&change.symbol, &lines);
        }
        lines.dedup();
        uses.extend(lines.into_iter().map(|line| UseSite { path: path.clone(), line }));
    }
    uses
}

/// How well `file` fits the path that a test has `written`: exactly, or else by how near it lies.
fn fit(test: &RepoPath, written: &str, file: &RepoPath) -> Option<usize> {
    if join(&test.parent().unwrap_or_default(), written).as_ref() == Some(file) {
        return Some(usize::MAX);
    }
    let is_plain = |segment: &&str| {
        !segment.is_empty() && !segment.starts_with('.') && !segment.contains(['{', '}', '%', '@', '~'])
    };
    let known: Vec<&str> = written.rsplit('/').take_while(is_plain).collect();
    let shared = test.split('/').zip(file.split('/')).take_while(|(ours, theirs)| ours == theirs).count();
    file.rsplit('/').take(known.len()).eq(known).then_some(shared)
}
