//! Stories on a real repository, with hooks and the scout played by direct calls.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::prune::Limits;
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

#[test]
fn a_restore_merges_with_later_work_and_can_be_undone() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.edit("ann", "a", "one little apple", "one golden quince");
    scene.script("bo", "git reset -q --hard");
    let loss = scene.loss();
    assert_eq!((&loss.culprits[0].author, &loss.files[0].authors), (&agent("bo"), &vec![Some(agent("ann"))]));
    scene.edit("bo", "a", "five wild berries", "five green limes");
    let later = scene.text("a");

    let [restored] = scene.restore(&loss).unwrap().try_into().unwrap();
    assert_eq!(scene.text("a"), later.replace("one little apple", "one golden quince"));
    scene.is_quiet();
    let undo =
        scene.files().versions(&path("a")).into_iter().find(|version| version.number == restored.replaced);
    scene.files().restore_version(&path("a"), &undo.unwrap()).unwrap();
    assert_eq!(scene.text("a"), later);
    scene.is_quiet();
}

#[test]
fn where_it_cannot_merge_no_file_changes_until_a_person_picks() {
    let mut scene = Scene::with(&[("a", POEM), ("b", POEM)]);
    scene.edit("ann", "a", "two ripe pears", "deux poires");
    scene.edit("ann", "b", "two ripe pears", "zwei Birnen");
    scene.script("bo", "git checkout -q .");
    let loss = scene.loss();
    scene.edit("bo", "b", "two ripe pears", "dos peras");
    assert_eq!(scene.restore(&loss).unwrap_err().downcast::<Unmergeable>().unwrap().0, [path("b")]);
    assert!(scene.bytes("a").unwrap() == POEM && scene.text("b").contains("dos peras"));

    scene.files().restore_loss(&loss.id, OnConflict::Replace).unwrap();
    assert!(scene.text("a").contains("deux poires") && scene.text("b").contains("zwei Birnen"));
    assert!(String::from_utf8_lossy(&scene.stored_bytes()).contains("dos peras"));
}

#[test]
fn modes_line_ends_and_other_encodings_come_back() {
    let mut scene = Scene::with(&[("old", b"caf\xe9\r\nb\r\nc\r\nd\r\n")]);
    scene.edit_as("ann", "old", b"th\xe9 vert\r\nb\r\nc\r\nd\r\n", Manner::InPlace);
    scene.edit_as("ann", "logo", b"\x89PNG\0\xff", Manner::Overwrite);
    scene.edit_as("ann", "empty", b"", Manner::Overwrite);
    scene.edit_as("ann", "run", b"#!/bin/sh\n", Manner::Overwrite);
    scene.script("ann", "chmod 750 run");
    scene.is_quiet();
    scene.script("bo", "git reset -q --hard; git clean -qf");
    let loss = scene.loss();
    scene.edit_as("bo", "old", b"caf\xe9\r\nb\r\nc\r\n\xfcber", Manner::InPlace);
    scene.restore(&loss).unwrap();
    assert_eq!(scene.bytes("old").unwrap(), b"th\xe9 vert\r\nb\r\nc\r\n\xfcber");
    assert_eq!(
        (scene.bytes("logo").unwrap(), scene.bytes("empty").unwrap()),
        (b"\x89PNG\0\xff".into(), vec![])
    );
    assert_eq!(fs::metadata(scene.file("run")).unwrap().mode() & 0o777, 0o750);
}

#[test]
fn a_restore_never_writes_through_a_link() {
    for link in ["ln -s ../../outside/new src/new", "rmdir src; ln -s ../outside src"] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.script("ann", "mkdir src ../outside");
        scene.edit_as("ann", "src/new", b"mine\n", Manner::Overwrite);
        scene.script("bo", &format!("rm src/new; {link}"));
        let loss = scene.loss();
        assert!(scene.restore(&loss).unwrap_err().to_string().contains("is a link"));
        assert_eq!(crate::machine::dirs::entries_of(&scene.home.path().join("outside")).count(), 0);
    }
}

#[test]
fn an_overwrite_loses_only_what_its_agent_had_not_read() {
    let mut scene = Scene::with(&[("a", POEM)]);
    let unseen = |scene: &Scene, text: &[u8]| {
        scene.files().unseen(&scene.tree, &path("a"), &agent("bo"), Some(text)).len()
    };
    let overwrite = [POEM, b"six black olives\n"].concat();
    scene.edit("ann", "a", "two ripe pears", "deux poires");
    assert_eq!((unseen(&scene, &overwrite), unseen(&scene, (scene.text("a") + "more\n").as_bytes())), (1, 0));
    scene.edit_as("bo", "a", &overwrite, Manner::Overwrite);
    let loss = scene.loss();
    scene.restore(&loss).unwrap();
    assert!(scene.text("a").contains("deux poires") && scene.text("a").contains("olives"));

    scene.files().log(&agent("bo"), Act::Read(scene.files().key(&path("a"))));
    assert_eq!(unseen(&scene, &overwrite), 0);
    scene.edit_as("bo", "a", &overwrite, Manner::Overwrite);
    scene.is_quiet();
}

#[test]
fn work_that_lives_on_elsewhere_or_in_other_words_is_not_lost() {
    for script in [
        "sed 's/golden/yellow/' a > t; mv t a",
        "tr ' ' '\\n' < a > t; mv t a",
        "mv a b",
        "git mv a b; git commit -qam Move",
        "git commit -qam Keep; git checkout -q --detach main",
        "git commit -qam Keep; git reset -q --hard main",
        "git stash -q",
    ] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.edit("ann", "a", "one little apple", "one large golden quince");
        scene.script("bo", script);
        assert_eq!(scene.losses(), [], "{script}");
    }
}

#[test]
fn reformatted_or_stashed_work_is_still_its_authors() {
    for (first, then) in [
        ("sed 's/^/  /' a > t; mv t a", "git checkout -q ."),
        ("git stash -q", "git stash drop -q"),
        ("git stash -q", "git stash pop -q"),
    ] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.edit("ann", "a", "one little apple", "one golden quince");
        scene.script("bo", first);
        scene.is_quiet();
        scene.script("bo", then);
        if then.contains("pop") {
            scene.is_quiet();
            scene.script("bo", "git checkout -q .");
        }
        let loss = scene.loss();
        assert!(loss.files[0].authors.contains(&Some(agent("ann"))), "{then}");
        scene.restore(&loss).unwrap();
        assert!(scene.text("a").contains("one golden quince"), "{then}");
    }
}

#[test]
fn an_edit_that_the_scout_sees_before_its_hook_is_the_agents() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.files().keep(&path("a"), None);
    fs::write(scene.file("a"), "all new words\n").unwrap();
    scene.is_quiet();
    let editor = Culprit { author: agent("ann"), command: "Write".into(), since: Timestamp::now() };
    scene.files().edited(&path("a"), &editor, Manner::Overwrite, Some(Some(POEM)));
    let [(_, owners)] = scene.files().owners(&scene.tree, &[path("a")]).try_into().unwrap();
    assert_eq!(
        owners.iter().map(|owner| owner.credit.author.clone()).collect::<Vec<_>>(),
        [Some(agent("ann"))]
    );
}

#[test]
fn ignored_and_secret_files_are_never_kept() {
    let mut scene = Scene::with(&[("a", POEM), (".gitignore", b"ignored\n")]);
    scene.edit_as("ann", ".env.production", b"SECRET-1", Manner::Overwrite);
    scene.edit_as("ann", "deploy", b"-----BEGIN OPENSSH PRIVATE KEY-----\nSECRET-2", Manner::Overwrite);
    scene.edit_as("ann", "late", b"SECRET-3", Manner::Overwrite);
    scene.script(
        "ann",
        "echo SECRET-4 > ignored; echo SECRET-5 > tls.key; echo late >> .gitignore; ln -s tls.key link",
    );
    scene.is_quiet();
    let stored = String::from_utf8_lossy(&scene.stored_bytes()).into_owned();
    assert!(stored.contains("ignored\nlate") && !stored.contains("SECRET"), "{stored}");
}

#[test]
fn a_damaged_store_is_reported_and_claims_nothing() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.edit_as("ann", "new", b"mine\n", Manner::Overwrite);
    scene.script("bo", "rm new");
    assert!(scene.loss().files[0].is_kept && scene.store.problem().is_none());
    fs::write(scene.store.texts().join(&*ContentHash::of(b"mine\n")), "mind\n").unwrap();
    let loss = scene.loss();
    assert!(!loss.files[0].is_kept && scene.store.problem().unwrap().contains("damaged"));
    assert!(scene.restore(&loss).is_err() && scene.bytes("new").is_none());
}

#[test]
fn the_store_holds_its_bound_through_a_week_and_keeps_what_a_loss_needs() {
    let mut scene = Scene::with(&[("a", POEM)]);
    let limits = Limits { bytes: 400 << 10, ..LIMITS };
    scene.edit_as("ann", "lost", b"the oldest text\n", Manner::Overwrite);
    scene.script("bo", "rm lost");
    let loss = scene.loss();
    scene.edit_as("ann", "live", b"never committed\n", Manner::Overwrite);
    let start = Timestamp::now();
    for day in 1..=9 {
        for round in 0..6 {
            let text: String =
                (0..1_500).map(|line| format!("day {day} round {round} line {line}\n")).collect();
            scene.edit_as("ann", &format!("day{day}"), text.as_bytes(), Manner::Overwrite);
        }
        scene.script("ann", "git add day*; git commit -qm Day");
        scene.losses();
        scene.store.prune(limits, start + Duration::from_hours(24) * day).unwrap();
        assert!(scene.stored_bytes().len() as u64 <= limits.bytes, "day {day}");
        assert_eq!(scene.files().versions(&path(&format!("day{day}"))).len() > 1, day < 8, "day {day}");
    }
    assert_eq!(scene.files().paths(), [path("live"), path("lost")]);
    assert!(
        scene.store.text(&ContentHash::of(b"never committed\n")).is_some() && scene.store.problem().is_none()
    );
    scene.restore(&loss).unwrap();
    assert_eq!(scene.text("lost"), "the oldest text\n");
    assert_eq!(fs::metadata(scene.store.texts()).unwrap().permissions().mode() & 0o777, 0o700);

    scene.store.erase_clone(scene.tree.common_dir()).unwrap();
    assert_eq!(scene.stored_bytes(), b"");
}

/// An edit as the model of the random story knows it.
#[derive(Debug, Clone)]
struct Known {
    author: Option<&'static str>,
    file: String,
    is_turn_over: bool,
}

/// A random story, beside a model that knows whose each edit is.
struct Story {
    scene: Scene,
    random: u64,
    edits: Vec<Known>,
    /// Lines that no edit has touched yet.
    spare: Vec<(String, String)>,
    found: usize,
}

const AGENTS: [&str; 4] = ["ann", "bo", "ann/one", "ann/two"];

impl Story {
    fn new(seed: u64) -> Self {
        let lines = |file: &str| {
            (0..40).map(|line| format!("base_{file}{line} = stock_{file}{line}\n")).collect::<Vec<_>>()
        };
        let texts = ["a", "b", "c"].map(|file| (file, lines(file).concat()));
        let spare = ["a", "b", "c"]
            .into_iter()
            .flat_map(|file| lines(file).into_iter().step_by(2).map(move |line| (file.into(), line)));
        let scene = Scene::with(&texts.each_ref().map(|(file, text)| (*file, text.as_bytes())));
        Self { scene, random: seed, edits: Vec::new(), spare: spare.collect(), found: 0 }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random =
            self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % limit
    }

    fn edit(&mut self) {
        let author = AGENTS.get(self.below(5)).copied();
        let (index, fresh) =
            (self.below(self.spare.len()), format!("fresh_{0} = value_{0}\n", self.below(1 << 30)));
        let (mut file, line) = self.spare.remove(index);
        let text = match self.below(4) {
            0 => self.scene.text(&file).replacen(&line, &format!("{line}{fresh}"), 1),
            1 => self.scene.text(&file).replacen(&line, &fresh, 1),
            2 => self.scene.text(&file).replacen(&line, "", 1),
            _ => {
                file = format!("new{}", self.spare.len());
                fresh
            }
        };
        match author {
            Some(author) => self.scene.edit_as(author, &file, text.as_bytes(), Manner::InPlace),
            None => {
                fs::write(self.scene.file(&file), text).unwrap();
                tick();
            }
        }
        self.edits.push(Known { author, file, is_turn_over: false });
        // An agent's edit is on record at once, and the scout may lag behind it.
        if author.is_none() || self.below(2) == 0 {
            self.scene.is_quiet();
        }
    }

    fn on_disk(&self) -> BTreeMap<String, Option<Vec<u8>>> {
        self.edits.iter().map(|edit| (edit.file.clone(), self.scene.bytes(&edit.file))).collect()
    }

    fn destroy(&mut self) {
        let who = AGENTS.get(self.below(6)).copied();
        let index = self.below(self.edits.len());
        let one = self.edits[index].file.clone();
        let script = match self.below(6) {
            0 => "git reset -q --hard".into(),
            1 => "git clean -qfd".into(),
            2 => "git stash -qu; git stash drop -q".into(),
            3 => "cd ../main; git worktree remove --force ../work".into(),
            _ if one.starts_with("new") => format!("rm {one}"),
            _ => format!("git show HEAD:{one} > {one}"),
        };
        let before = self.on_disk();
        self.scene.run(who, "sh step.sh", &script);
        let after = self.on_disk();
        let is_lost = |edit: &&Known| match (who, edit.author) {
            _ if before[&edit.file] == after[&edit.file] => false,
            (Some(who), author) => author.is_none_or(|author| !agent(author).is_kin(&agent(who))),
            (None, author) => author.is_some() && !edit.is_turn_over,
        };
        let lost: Vec<Known> = self.edits.iter().filter(is_lost).cloned().collect();
        if self.below(2) == 0 {
            self.scene.review = Review::default();
        }

        let losses = self.scene.losses();
        let reported = losses
            .iter()
            .flat_map(|loss| &loss.files)
            .flat_map(|file| file.authors.iter().map(|author| (file.path.to_string(), author.clone())));
        let expected: BTreeSet<_> =
            lost.iter().map(|edit| (edit.file.clone(), edit.author.map(agent))).collect();
        assert_eq!(
            reported.collect::<BTreeSet<_>>(),
            expected,
            "{who:?} ran {script} over {:#?}",
            self.edits
        );
        assert_eq!(losses.len(), usize::from(!lost.is_empty()));
        for loss in &losses {
            self.scene.restore(loss).unwrap();
            assert!(
                lost.iter().all(|edit| self.scene.bytes(&edit.file) == before[&edit.file]),
                "after {script}"
            );
            self.found += 1;
        }
        if self.scene.files().is_gone() {
            sh(self.scene.clone.root(), "git worktree add -q ../work work");
        }
        tick();
        self.scene.is_quiet();
        self.edits.retain(|edit| self.scene.bytes(&edit.file) == before[&edit.file]);
    }

    fn harmless(&mut self) {
        let who = AGENTS[self.below(4)];
        let advance_main = format!(
            "cd ../main; echo x > m{}; git add -A; git commit -qm More; cd ../work",
            self.below(1 << 30)
        );
        let steps = match self.below(5) {
            0 => vec![("git stash", "git stash -qu".into()), ("git stash pop", "git stash pop -q".into())],
            1 => vec![("git rebase", format!("{advance_main}; git rebase -q --autostash main"))],
            2 => vec![("git commit", "git add -A; git commit -qm Work".into())],
            3 => vec![
                ("npm run format", "for f in a b c; do sed 's/$/;/' $f > t; mv t $f; done".into()),
                ("npm run format", "for f in a b c; do sed 's/;$//' $f > t; mv t $f; done".into()),
                ("git commit", "git add -A; git commit -qm Work".into()),
            ],
            _ => vec![
                ("git commit", "git add -A; git commit -qm Work; git switch -qd main".into()),
                ("git switch", "git switch -q work".into()),
            ],
        };
        for (shown, script) in &steps {
            self.scene.run(Some(who), shown, script);
            assert_eq!(self.scene.losses(), [], "{script} over {:#?}", self.edits);
        }
        if steps.iter().any(|(shown, _)| *shown == "git commit") {
            self.edits.clear();
        }
    }

    fn step(&mut self) {
        match self.below(10) {
            _ if self.edits.is_empty() => self.edit(),
            0..5 => self.edit(),
            5 | 6 => self.destroy(),
            7 => self.harmless(),
            8 => self.scene.review = Review::default(),
            _ => {
                let session = AGENTS[self.below(2)];
                self.scene.end_turn(session);
                let is_its =
                    |edit: &&mut Known| edit.author.is_some_and(|author| author.starts_with(session));
                self.edits.iter_mut().filter(is_its).for_each(|edit| edit.is_turn_over = true);
            }
        }
    }
}

/// `LOSS_STORIES=300` makes it a long proof.
#[test]
fn in_random_stories_each_loss_is_one_item_and_comes_back_and_nothing_else_is_raised() {
    let stories = std::env::var("LOSS_STORIES").map_or(6, |count| count.parse().unwrap());
    let found = (1..=stories).map(|seed| {
        println!("seed {seed}");
        let mut story = Story::new(seed);
        (0..30).for_each(|_| story.step());
        story.found
    });
    let found: usize = found.sum();
    println!("{found} losses");
    assert!(found as u64 >= stories);
}
