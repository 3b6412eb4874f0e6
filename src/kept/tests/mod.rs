//! Stories on a real repository, with hooks and the scout played by direct calls.

mod losses;
mod random;
mod restoring;
mod storing;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::*;
use crate::checkout::Checkout;
use crate::protocol::{Author, ContentHash, Culprit, FoundLoss, RepoPath, Timestamp};

struct Scene {
    home: tempfile::TempDir,
    store: Store,
    clone: Checkout,
    /// A linked worktree, so that it can be removed.
    tree: Checkout,
    review: Review,
}

fn agent(name: &str) -> Author {
    let (session, subagent) =
        name.split_once('/').map_or((name, None), |(session, subagent)| (session, Some(subagent.into())));
    Author { session: session.into(), subagent }
}

fn path(text: &str) -> RepoPath {
    text.parse().unwrap()
}

fn sh(folder: &Path, script: &str) {
    let mut command = std::process::Command::new("sh");
    command.args(["-ec", script]).current_dir(folder).env_clear().env("PATH", std::env::var("PATH").unwrap());
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Dev").env(format!("GIT_{role}_EMAIL"), "dev@example.com");
    }
    let output = command.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
}

/// File times move in ticks, and the order of two steps has to show in them.
fn tick() {
    std::thread::sleep(Duration::from_millis(15));
}

impl Scene {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let main = home.path().join("main");
        fs::create_dir(&main).unwrap();
        files.iter().for_each(|(name, text)| fs::write(main.join(name), text).unwrap());
        sh(
            &main,
            "git init -qb main && git add -A && git commit -qm Start && git worktree add -qb work ../work",
        );
        let [clone, tree] = ["main", "work"].map(|name| Checkout::discover(&home.path().join(name)).unwrap());
        Self { store: Store::of(&Dirs::under(home.path())), home, clone, tree, review: Review::default() }
    }

    fn files(&self) -> Files {
        self.store.files(&self.tree)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.tree.root().join(name)
    }

    fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.file(name)).ok()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name).unwrap_or_default()).unwrap()
    }

    fn edit_as(&self, who: &str, name: &str, text: &[u8], manner: Manner) {
        let before = self.bytes(name);
        self.files().keep(&path(name), before.as_deref().map(ContentHash::of).as_ref());
        fs::write(self.file(name), text).unwrap();
        let editor = Culprit { author: agent(who), command: "Edit".into(), since: Timestamp::now() };
        self.files().edited(&path(name), &editor, manner, Some(before.as_deref()));
        tick();
    }

    fn edit(&self, who: &str, name: &str, old: &str, new: &str) {
        assert!(self.text(name).contains(old));
        self.edit_as(who, name, self.text(name).replacen(old, new, 1).as_bytes(), Manner::InPlace);
    }

    /// With nobody to run it, it is a person's or that of a tool with no hook.
    fn run(&self, who: Option<&str>, shown: &str, script: &str) {
        let log = |act| who.into_iter().for_each(|who| self.files().log(&agent(who), Act::clone(&act)));
        log(Act::Opened {
            command: shown.into(),
            runs_in: vec![FileKey::of(self.tree.root())],
            discards: Vec::new(),
        });
        sh(self.tree.root(), script);
        log(Act::Closed);
        tick();
    }

    fn script(&self, who: &str, script: &str) {
        self.run(Some(who), "sh step.sh", script);
    }

    fn end_turn(&self, who: &str) {
        self.files().log(&agent(who), Act::TurnOver);
        tick();
    }

    /// What the scout does, without waiting for things to settle.
    fn losses(&mut self) -> Vec<FoundLoss> {
        let (files, now) = (self.files(), Timestamp::now());
        match files.is_gone() {
            true => self.review.keep_absence(&files).unwrap(),
            false => self.review.keep(&files, &self.tree, &self.tree.dirty().unwrap(), now).unwrap(),
        }
        for later in [Duration::ZERO, Duration::from_secs(2)] {
            self.review.judge(&files, &self.clone, now + later).unwrap();
        }
        self.review.losses(&files)
    }

    #[track_caller]
    fn loss(&mut self) -> FoundLoss {
        <[_; 1]>::try_from(self.losses()).unwrap().into_iter().next().unwrap()
    }

    #[track_caller]
    fn is_quiet(&mut self) {
        assert_eq!(self.losses(), []);
    }

    fn restore(&self, loss: &FoundLoss) -> anyhow::Result<Vec<Restored>> {
        self.files().restore_loss(&loss.id, OnConflict::Stop)
    }

    fn stored_bytes(&self) -> Vec<u8> {
        fn all(folder: &Path) -> Vec<u8> {
            let entries = crate::machine::dirs::entries_of(folder).map(|entry| entry.path());
            entries
                .flat_map(|path| if path.is_dir() { all(&path) } else { fs::read(path).unwrap() })
                .collect()
        }
        all(&self.home.path().join(".local"))
    }
}

const POEM: &[u8] =
    b"one little apple\ntwo ripe pears\nthree sour lemons\nfour dark plums\nfive wild berries\n";
