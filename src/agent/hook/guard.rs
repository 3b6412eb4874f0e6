//! Whose work a command or an edit would harm. The room then says which of that is worth a refusal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::context::HookContext;
use super::shell::{Among, Effects, Hazard, Reach};
use crate::checkout::{Checkout, FileStatus, GitError};
use crate::kept::{Act, FileKey, Files};
use crate::protocol::request::HookAnswer;
use crate::protocol::{Author, CommitId, ContentHash, Notice, RepoPath, Risk, RiskKind, Timestamp};

/// How many hazards of one script are looked into. Each starts git.
const MAX_HAZARDS: usize = 40;
/// How many discarded files the activity log names.
const MAX_ANNOUNCED: usize = 300;
/// Before a pathspec, so that it is no glob.
const LITERAL: &str = ":(literal)";

#[derive(Default)]
pub struct Dangers {
    /// Each with its files, which the room is not told of.
    found: Vec<(Risk, Vec<RepoPath>)>,
    /// The uncommitted files that it would discard or stash, whoever's they are.
    pub discards: Vec<FileKey>,
    /// Why some of the command could not be looked into.
    pub failure: Option<GitError>,
}

/// The files of one owner that one kind of hazard reaches in one checkout, and when the oldest work in them was done.
type Reached = BTreeMap<(PathBuf, RiskKind, Option<Author>), (Checkout, BTreeSet<RepoPath>, Timestamp)>;

impl Dangers {
    /// Of those hazards that lie in the clone of `context`.
    pub fn of_command(context: &HookContext, effects: &Effects) -> Self {
        let mut search = Search { context, reached: Reached::new(), discards: Vec::new(), stashed: 0 };
        let mut failure = None;
        for Hazard { folder, kind, reach } in effects.hazards.iter().take(MAX_HAZARDS) {
            failure = search.add(folder, *kind, reach).err().or(failure);
        }
        let mut dangers = Self { found: Vec::new(), discards: search.discards, failure };
        dangers.discards.truncate(MAX_ANNOUNCED);
        for ((_, kind, owner), (checkout, paths, since)) in search.reached {
            dangers.add(
                kind,
                &checkout,
                owner,
                paths.into_iter().collect(),
                &format!("{} {}", effects.digest, since.0),
            );
        }
        dangers
    }

    /// `ignored` are the edit's files that git ignores, each with whether the edit replaces it whole.
    pub fn of_edit(
        context: &HookContext,
        files: &Files,
        ignored: &[(RepoPath, bool)],
        has_other_files: bool,
    ) -> Self {
        let (mut dangers, checkout, agent) =
            (Self::default(), &context.connection.checkout, context.author());
        let is_beside = |own: &Checkout| own != checkout && own.common_dir() == checkout.common_dir();
        if has_other_files && context.own_checkout.as_ref().is_some_and(is_beside) {
            let maker = files.activity().last_writer(&FileKey::of(checkout.root()));
            if maker.is_none_or(|(maker, _)| maker.session != agent.session) {
                dangers.add(RiskKind::OtherWorktree, checkout, None, Vec::new(), "");
            }
        }
        for (path, is_replaced) in ignored {
            let (activity, key) = (files.activity(), files.key(path));
            // No copy is kept of a person's `.env`, and `cp .env.example .env` is in many a README.
            if *is_replaced
                && let Some(owner) = files.owner_of_secrets(path, &agent)
                && owner.credit.author.is_none()
                && activity.last(&agent, &Act::Read(key.clone())) < Some(owner.since)
            {
                dangers.add(
                    RiskKind::IgnoredUnseen,
                    checkout,
                    None,
                    vec![path.clone()],
                    &owner.since.0.to_string(),
                );
            }
            if path.holds_secrets() && !checkout.absolute(path).exists() {
                context.log(Act::Created(key.clone()));
            }
            let Some((writer, at)) = activity.last_writer(&key).filter(|(writer, _)| !writer.is_kin(&agent))
            else {
                continue;
            };
            let is_in_use = !activity.was_turn_over(writer, at, Timestamp::now());
            let is_unseen = *is_replaced && activity.last(&agent, &Act::Read(key)) < Some(at);
            let kinds = [(RiskKind::IgnoredInUse, is_in_use), (RiskKind::IgnoredUnseen, is_unseen)];
            for (kind, _) in kinds.into_iter().filter(|(_, applies)| *applies) {
                dangers.add(kind, checkout, Some(writer.clone()), vec![path.clone()], &at.0.to_string());
            }
        }
        dangers
    }

    /// A refusal is given once for each `occasion`.
    fn add(
        &mut self,
        kind: RiskKind,
        checkout: &Checkout,
        owner: Option<Author>,
        paths: Vec<RepoPath>,
        occasion: &str,
    ) {
        let mark = ContentHash::of(
            format!("{kind} {:?} {owner:?} {paths:?} {occasion}", checkout.root()).as_bytes(),
        );
        self.found.push((Risk { kind, checkout: checkout.id(), owner, mark }, paths));
    }

    pub fn risks(&self) -> Vec<Risk> {
        self.found.iter().map(|(risk, _)| risk.clone()).collect()
    }

    /// Puts the names of the files into the room's answer.
    pub fn name_files(&self, answer: &mut HookAnswer) {
        for notice in &mut answer.for_model {
            if let Notice::Endangered { risk, paths, .. } = notice {
                *paths = self
                    .found
                    .iter()
                    .filter(|(known, _)| known == risk)
                    .flat_map(|(_, paths)| paths.clone())
                    .collect();
            }
        }
    }
}

struct Search<'a> {
    context: &'a HookContext,
    reached: Reached,
    discards: Vec<FileKey>,
    /// How many entries the script has itself put on the stash by now.
    stashed: usize,
}

impl Search<'_> {
    fn add(&mut self, folder: &Path, kind: RiskKind, reach: &Reach) -> Result<(), GitError> {
        let here = self.context.checkout_in_clone(folder);
        match (reach, here) {
            (Reach::Paths(paths), _) => self.removal(paths),
            (_, None) => Ok(()),
            (Reach::Files { among, pathspecs }, Some(here)) => {
                let paths = matching(&here, folder, pathspecs, *among)?;
                self.stashed += usize::from(kind == RiskKind::Stash && !paths.is_empty());
                self.files(&here, kind, &paths)
            }
            (Reach::IgnoredSecrets { pathspecs }, Some(here)) => {
                self.secrets(&here, here.ignored_matching(folder, pathspecs)?);
                Ok(())
            }
            (Reach::Staged { except }, Some(here)) => {
                let is_unstaged = |path: &RepoPath| {
                    except.iter().any(|above| here.relative(above).is_none_or(|above| above.covers(path)))
                };
                let mut paths = matching(&here, folder, &[], Among::Staged)?;
                paths.retain(|path| !is_unstaged(path));
                self.files(&here, kind, &paths)
            }
            (Reach::Worktree(name), Some(here)) => {
                let is_named = |root: &Path| {
                    name.as_ref().is_none_or(|name| {
                        root.ends_with(name)
                            || folder.join(name).canonicalize().is_ok_and(|real| real == root)
                    })
                };
                let linked = here
                    .worktrees()
                    .into_iter()
                    .filter(|it| it.git_dir() != it.common_dir() && is_named(it.root()));
                self.removal(&linked.map(|it| it.root().to_owned()).collect::<Vec<_>>())
            }
            (Reach::StashEntry(number), Some(here)) => {
                let entries = here.stash_entries()?.into_iter().enumerate();
                let own = self.stashed;
                let mut named =
                    entries.filter(|(index, _)| number.is_none_or(|number| number == index + own));
                named.try_for_each(|(_, entry)| self.commit(&here, kind, &entry))
            }
            (Reach::NestedWorktrees { below, ignored_too }, Some(here)) => {
                let below: Vec<PathBuf> = below.iter().filter_map(|path| path.canonicalize().ok()).collect();
                let is_cleaned = |tree: &Checkout| {
                    below.iter().any(|path| tree.root().starts_with(path))
                        && here
                            .relative(tree.root())
                            .is_some_and(|path| *ignored_too || !here.is_ignored(&path))
                };
                let nested = here.worktrees().into_iter().filter(|tree| *tree != here && is_cleaned(tree));
                self.removal(&nested.map(|it| it.root().to_owned()).collect::<Vec<_>>())
            }
            (Reach::IfConfigured(settings, reach), Some(here)) => {
                let first_set = settings.iter().find_map(|key| here.is_configured(key).transpose());
                if first_set.transpose()? == Some(true) { self.add(folder, kind, reach) } else { Ok(()) }
            }
            (Reach::BranchOrFile(name), Some(here)) => match here.can_switch_to(name)? {
                true => self.add(folder, kind, &Reach::Branch(Some(name.clone()))),
                false => Ok(()),
            },
            (Reach::Head, Some(here)) => here.head()?.map_or(Ok(()), |head| self.commit(&here, kind, &head)),
            (Reach::Branch(branch), Some(here)) => {
                if branch.is_none() || branch.as_deref() != here.branch().as_deref() {
                    self.note(&here, kind, None, [], Timestamp::default());
                }
                Ok(())
            }
        }
    }

    fn removal(&mut self, paths: &[PathBuf]) -> Result<(), GitError> {
        let mut pathspecs = BTreeMap::<PathBuf, (Checkout, Vec<String>)>::new();
        let mut reach = |checkout: Checkout, pathspec: String| {
            pathspecs.entry(checkout.root().into()).or_insert((checkout, Vec::new())).1.push(pathspec);
        };
        let context = self.context;
        let worktrees = std::cell::LazyCell::new(|| context.connection.checkout.worktrees());
        for path in paths.iter().filter_map(|path| path.canonicalize().ok()) {
            let inside = path.is_dir().then(|| worktrees.iter().filter(|it| it.root().starts_with(&path)));
            inside.into_iter().flatten().for_each(|worktree| reach(worktree.clone(), ".".into()));
            let Some(checkout) = self.context.checkout_in_clone(&path) else { continue };
            match checkout.relative(&path) {
                Some(path) if !checkout.is_ignored(&path) => reach(checkout, format!("{LITERAL}{path}")),
                Some(path) => self.secrets(&checkout, vec![path]),
                None => {}
            }
        }
        pathspecs.into_values().try_for_each(|(checkout, pathspecs)| {
            let mut paths = matching(&checkout, checkout.root(), &pathspecs, Among::Everything)?;
            paths.retain(|path| checkout.absolute(path).exists());
            // A whole worktree usually has a copy of the main one's `.env`, which goes with it.
            let mut folders = pathspecs;
            folders.retain(|it| {
                it.strip_prefix(LITERAL).is_some_and(|path| checkout.root().join(path).is_dir())
            });
            if !folders.is_empty() {
                self.secrets(&checkout, checkout.ignored_matching(checkout.root(), &folders)?);
            }
            self.files(&checkout, RiskKind::Discard, &paths)
        })
    }

    fn files(&mut self, checkout: &Checkout, kind: RiskKind, paths: &[RepoPath]) -> Result<(), GitError> {
        let (files, agent) = (self.context.store().files(checkout), self.context.author());
        self.discards.extend(paths.iter().filter(|_| kind != RiskKind::Commit).map(|path| files.key(path)));
        for (path, owners) in files.owners(checkout, paths) {
            for owner in owners.into_iter().filter(|owner| !owner.credit.may_be_discarded_by(&agent)) {
                self.note(checkout, kind, owner.credit.author, [path.clone()], owner.since);
            }
        }
        Ok(())
    }

    /// Of these ignored files, the ones that cannot be made again.
    fn secrets(&mut self, checkout: &Checkout, ignored: Vec<RepoPath>) {
        let (files, agent) = (self.context.store().files(checkout), self.context.author());
        for path in ignored {
            if let Some(owner) = files.owner_of_secrets(&path, &agent) {
                self.note(checkout, RiskKind::Discard, owner.credit.author, [path], owner.since);
            }
        }
    }

    fn commit(&mut self, checkout: &Checkout, kind: RiskKind, id: &CommitId) -> Result<(), GitError> {
        let files = self.context.store().files(checkout);
        let Some(maker) = files.activity().maker_of(id).filter(|maker| !maker.is_kin(&self.context.author()))
        else {
            return Ok(());
        };
        let parent = checkout.commit(id)?.parents.into_iter().next();
        let changed = parent.map_or(Ok(Vec::new()), |parent| checkout.changed_between(&parent, id))?;
        let paths = changed.into_iter().filter_map(|file| file.after.or(file.before));
        self.note(
            checkout,
            kind,
            Some(maker.clone()),
            paths,
            files.activity().last(maker, &Act::Made(id.clone())).unwrap_or_default(),
        );
        Ok(())
    }

    fn note(
        &mut self,
        checkout: &Checkout,
        kind: RiskKind,
        owner: Option<Author>,
        paths: impl IntoIterator<Item = RepoPath>,
        since: Timestamp,
    ) {
        let entry = self.reached.entry((checkout.root().into(), kind, owner));
        let (_, known, oldest) = entry.or_insert_with(|| (checkout.clone(), BTreeSet::new(), since));
        known.extend(paths);
        *oldest = since.min(*oldest);
    }
}

fn matching(
    checkout: &Checkout,
    folder: &Path,
    pathspecs: &[String],
    among: Among,
) -> Result<Vec<RepoPath>, GitError> {
    let fits = |file: &FileStatus| match among {
        Among::Everything => true,
        Among::Tracked => !file.is_untracked,
        Among::Staged => file.is_staged,
        Among::Unstaged => file.is_unstaged,
        Among::Untracked | Among::UntrackedBesideTracked => file.is_untracked,
    };
    let files = checkout.status_matching(folder, pathspecs, among != Among::UntrackedBesideTracked)?;
    Ok(files.into_iter().filter(fits).map(|file| file.path).collect())
}
