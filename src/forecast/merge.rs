//! Git's own merge of any number of pairs of commits, in one process.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::changes::shown_path;
use super::memo::Memo;
use crate::checkout::{Checkout, Git, GitError, Objects, fields, next_blob};
use crate::protocol::{CommitId, ContentHash, FileVerdict, Merge};

/// `merge-tree --stdin` came with it.
const OLDEST_GIT: (u32, u32) = (2, 39);
const SUBMODULE_MODE: &str = "160000";

pub type Commits = (CommitId, CommitId);
/// The error says why it could not be tried.
pub type Outcome = Result<Arc<Merged>, String>;

#[derive(Debug, Clone, Default)]
pub struct Merged {
    /// With markers in the files that conflict.
    pub tree: CommitId,
    pub is_clean: bool,
    /// Each `conflict` or `unknown`. A conflict between renamed folders may name no file.
    pub files: Vec<FileVerdict>,
}

/// Whether the merge drivers in the user's git configuration may run. They are programs, which may do anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drivers {
    /// A file that needs one is `unknown`.
    Skip,
    Run,
}

pub struct Merger {
    objects: Objects,
    /// Why no merge can be tried.
    refusal: Option<String>,
    skipped_drivers: BTreeSet<String>,
    /// For files whose attributes name none.
    default_driver: String,
    /// The commit whose `.gitattributes` count.
    attributes: Option<CommitId>,
    results: Memo<Commits, Arc<Merged>>,
}

/// A merge as git lists it: the stages that each unmerged name has.
struct Listed {
    commits: Commits,
    tree: CommitId,
    is_clean: bool,
    unmerged: BTreeMap<Vec<u8>, Stages>,
}

#[derive(Default)]
struct Stages {
    /// The base's, ours and theirs.
    present: [bool; 3],
    is_submodule: bool,
}

impl Merger {
    pub fn new(objects: &Objects, drivers: Drivers) -> Result<Self, GitError> {
        let checkout = objects.checkout();
        let (mut skipped_drivers, mut default_driver) = (BTreeSet::new(), String::new());
        if drivers == Drivers::Skip {
            let listing = checkout
                .git(&["config", "-z", "--get-regexp", r"^merge\.(.*\.driver|default)$"])
                .output([0, 1])?;
            for entry in String::from_utf8_lossy(&listing.stdout).split('\0') {
                let (key, command) = entry.split_once('\n').unwrap_or_default();
                if key == "merge.default" {
                    default_driver = command.into();
                }
                // `true` is the usual way to say "keep ours", and does nothing else.
                let name = key.strip_prefix("merge.").and_then(|key| key.strip_suffix(".driver"));
                skipped_drivers.extend(name.filter(|_| command != "true").map(str::to_owned));
            }
        }
        // Git before 2.41 can take attributes only from a work tree.
        let attributes = ".gitattributes".parse().ok().and_then(|path| checkout.read(&path));
        std::fs::write(objects.top().join(".gitattributes"), attributes.unwrap_or_default())?;
        let refusal = git_too_old(checkout)?;
        Ok(Self {
            objects: objects.clone(),
            refusal,
            skipped_drivers,
            default_driver,
            attributes: None,
            results: Memo::default(),
        })
    }

    /// Why no merge can be tried on this machine.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// Other attributes may give other outcomes, so those that are known then go.
    pub fn use_attributes_of(&mut self, commit: &CommitId) {
        let Some(earlier) = self.attributes.replace(commit.clone()).filter(|earlier| earlier != commit)
        else {
            return;
        };
        let changed = self.objects.git(&["diff-tree", "-r", "-z", "--name-only", &earlier, commit]).bytes();
        if !changed.is_ok_and(|names| !fields(&names).any(|name| name.ends_with(b".gitattributes"))) {
            self.results = Memo::default();
        }
    }

    pub fn merge(&mut self, ours: &CommitId, theirs: &CommitId) -> Outcome {
        self.merge_all(&[(ours.clone(), theirs.clone())]).pop().unwrap_or_else(|| Err(String::new()))
    }

    pub fn merge_all(&mut self, wanted: &[Commits]) -> Vec<Outcome> {
        let mut failures = HashMap::new();
        let missing = self.results.missing(wanted);
        let failure = match self.refusal.clone() {
            Some(refusal) => refusal,
            None => {
                self.run(&missing, &mut failures).err().map(|error| error.to_string()).unwrap_or_default()
            }
        };
        let outcome = |commits| {
            self.results.get(commits).ok_or_else(|| failures.get(commits).unwrap_or(&failure).clone())
        };
        wanted.iter().map(outcome).collect()
    }

    pub fn sweep(&mut self) {
        self.results.sweep();
    }

    /// Git in the private objects, set up as every trial has it.
    pub(super) fn git(&self, args: &[&str]) -> Git {
        let mut git = self.objects.git(&[]);
        for name in &self.skipped_drivers {
            git = git.args(["-c".into(), format!("merge.{name}.driver=false")]);
        }
        if let Some(commit) = &self.attributes {
            git = git.env("GIT_ATTR_SOURCE", &**commit);
        }
        git.args(args)
    }

    fn run(
        &mut self,
        mut pending: &[Commits],
        failures: &mut HashMap<Commits, String>,
    ) -> Result<(), GitError> {
        let mut listed = Vec::new();
        while !pending.is_empty() {
            let input: String = pending.iter().map(|(ours, theirs)| format!("{ours} {theirs}\n")).collect();
            let git = self.git(&["merge-tree", "--stdin", "-z", "--no-messages"]).env("LC_ALL", "C");
            let output = git.input(input).output([0, 1, 128])?;
            let mut rest = output.stdout.as_slice();
            while let Some(merge) = pending.first().and_then(|commits| next_merge(commits, &mut rest)) {
                listed.push(merge);
                pending = &pending[1..];
            }
            // Git stops at the first pair that it cannot merge at all.
            if let Some(failed) = pending.split_off_first() {
                failures.insert(failed.clone(), explain(&String::from_utf8_lossy(&output.stderr)));
            }
        }
        let attributes =
            self.attributes_of(listed.iter().flat_map(|merge| merge.unmerged.keys()).collect())?;
        let names =
            listed.iter().flat_map(|merge| merge.unmerged.keys().map(|name| (&merge.tree, name.as_slice())));
        let mut texts = read_files(&self.objects, &names.collect::<Vec<_>>())?.into_iter();
        for Listed { commits, tree, is_clean, unmerged } in listed {
            let mut files = Vec::new();
            for (name, stages) in unmerged {
                let text = texts.next().flatten().unwrap_or_default();
                let attributes = attributes.get(&name).cloned().unwrap_or_default();
                files.push(self.verdict(&name, &stages, hunk_digests(&text, &commits), attributes, &commits));
            }
            files.sort_by(|a, b| a.path.cmp(&b.path));
            files.dedup_by(|a, b| a.path == b.path);
            self.results.put(commits, Arc::new(Merged { tree, is_clean, files }));
        }
        Ok(())
    }

    fn verdict(
        &self,
        name: &[u8],
        stages: &Stages,
        hunks: Vec<ContentHash>,
        attributes: Attributes,
        commits: &Commits,
    ) -> FileVerdict {
        // A file that is in a folder's way is listed under a name that ends in its commit.
        let moved_aside = [&commits.0, &commits.1]
            .into_iter()
            .find_map(|commit| name.strip_suffix(format!("~{commit}").as_bytes()));
        let path = shown_path(moved_aside.unwrap_or(name));
        let conflict = |reason: &str| (Merge::Conflict, Some(reason.to_owned()));
        let (merge, reason) = match stages.present {
            _ if moved_aside.is_some() => conflict("a file on one side, and a folder or a link on the other"),
            [true, true, true] if stages.is_submodule => (
                Merge::Unknown,
                Some("both sides move this submodule, and a trial does not look inside it".into()),
            ),
            [_, true, true] if self.skipped_drivers.contains(&attributes.driver) => (
                Merge::Unknown,
                Some(format!(
                    "it needs the merge driver `{}`, which a trial does not run",
                    attributes.driver
                )),
            ),
            [_, true, true] if !hunks.is_empty() => (Merge::Conflict, None),
            [_, true, true] => conflict("changed on both sides, and not merged by lines"),
            [true, true, false] | [true, false, true] => conflict("deleted on one side"),
            _ => conflict("moved or renamed in two ways"),
        };
        let conflicts = match (merge, &reason) {
            (Merge::Conflict, Some(reason)) => vec![ContentHash::of(reason.as_bytes())],
            _ => hunks,
        };
        FileVerdict {
            generated: attributes.is_generated || path.is_generated(),
            path,
            merge,
            reason,
            conflicts,
        }
    }

    fn attributes_of(&self, names: BTreeSet<&Vec<u8>>) -> Result<HashMap<Vec<u8>, Attributes>, GitError> {
        let mut found: HashMap<Vec<u8>, Attributes> = HashMap::new();
        if names.is_empty() {
            return Ok(found);
        }
        let input: Vec<u8> = names.into_iter().flat_map(|name| [name.as_slice(), b"\0"].concat()).collect();
        let listing =
            self.git(&["check-attr", "-z", "--stdin", "merge", "linguist-generated"]).input(input).bytes()?;
        for [name, attribute, value] in fields(&listing).collect::<Vec<_>>().as_chunks().0 {
            let attributes = found.entry(name.to_vec()).or_default();
            match *attribute {
                b"merge" if *value == b"unspecified" => attributes.driver.clone_from(&self.default_driver),
                b"merge" => attributes.driver = String::from_utf8_lossy(value).into_owned(),
                _ => attributes.is_generated = matches!(*value, b"set" | b"true"),
            }
        }
        Ok(found)
    }
}

#[derive(Clone, Default)]
struct Attributes {
    driver: String,
    is_generated: bool,
}

/// Why no trial merge can be made, if this machine's git is too old for them.
pub fn git_too_old(checkout: &Checkout) -> Result<Option<String>, GitError> {
    Ok(too_old(&checkout.git(&["version"]).text()?))
}

fn too_old(version: &str) -> Option<String> {
    let number = version.split_whitespace().nth(2)?;
    let mut parts = number.split('.').map(str::parse::<u32>);
    let (major, minor) = OLDEST_GIT;
    ((parts.next()?.ok()?, parts.next()?.ok()?) < OLDEST_GIT)
        .then(|| format!("trial merges need git {major}.{minor} or later, and this is {number}"))
}

fn explain(stderr: &str) -> String {
    let said = stderr.lines().rev().find_map(|line| line.strip_prefix("fatal: ")).unwrap_or(stderr.trim());
    if said.contains("unrelated histories") {
        "they share no history in this clone".into()
    } else if stderr.contains("promisor") || stderr.contains("lazy fetch") {
        "this partial clone lacks a file's content, and a trial fetches nothing".into()
    } else {
        format!("git could not merge them: {said}")
    }
}

/// Takes one answer off the output: a status, a tree, `mode id stage<tab>name` for each unmerged
/// entry, and an empty field. `None` if it is cut short.
fn next_merge(commits: &Commits, output: &mut &[u8]) -> Option<Listed> {
    let mut field = || output.split_off(..=memchr::memchr(0, output)?)?.strip_suffix(b"\0");
    let is_clean = field()? == b"1";
    let tree = str::from_utf8(field()?).ok()?.into();
    let mut unmerged: BTreeMap<Vec<u8>, Stages> = BTreeMap::new();
    loop {
        let entry = field()?;
        let Some(tab) = memchr::memchr(b'\t', entry) else {
            return Some(Listed { commits: commits.clone(), tree, is_clean, unmerged });
        };
        let stages = unmerged.entry(entry[tab + 1..].to_vec()).or_default();
        *stages.present.get_mut(usize::from(entry[..tab].last()?.checked_sub(b'1')?))? = true;
        stages.is_submodule |= entry.starts_with(SUBMODULE_MODE.as_bytes());
    }
}

/// Files by their tree and name, from one git process. `None` for what is no file.
pub(super) fn read_files(
    objects: &Objects,
    wanted: &[(&CommitId, &[u8])],
) -> Result<Vec<Option<Vec<u8>>>, GitError> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    // One request a line: a name that would break the line asks for the root, which is no file.
    let request = |(tree, name): &(&CommitId, &[u8])| {
        let name = if name.iter().any(u8::is_ascii_control) { &[] } else { *name };
        [tree.as_bytes(), b":", name, b"\n"].concat()
    };
    let input: Vec<u8> = wanted.iter().flat_map(request).collect();
    let output = objects.git(&["cat-file", "--batch"]).input(input).bytes()?;
    let mut rest = output.as_slice();
    Ok(wanted.iter().map(|_| next_blob(&mut rest).map(Vec::from)).collect())
}

/// Whether `line` is a conflict marker made of `sign`, of any length, and if so its label.
pub(super) fn marker(line: &[u8], sign: u8) -> Option<&[u8]> {
    let length = line.iter().take_while(|byte| **byte == sign).count();
    (length >= 7).then(|| line[length..].trim_ascii())
}

/// A digest of each conflict's lines. It is the same whichever side is ours, and wherever in the file they are.
fn hunk_digests(text: &[u8], (ours, theirs): &Commits) -> Vec<ContentHash> {
    let is_marker = |line: &[u8], sign, commit: &CommitId| {
        marker(line, sign).is_some_and(|label| label.starts_with(commit.as_bytes()))
    };
    let (mut digests, mut lines) = (Vec::new(), text.split(|byte| *byte == b'\n'));
    while lines.any(|line| is_marker(line, b'<', ours)) {
        let inside = lines.by_ref().take_while(|line| !is_marker(line, b'>', theirs));
        let mut inside: Vec<&[u8]> = inside.filter(|line| marker(line, b'|').is_none()).collect();
        inside.sort_unstable();
        digests.push(ContentHash::of(&inside.join(&b'\n')));
    }
    digests
}
