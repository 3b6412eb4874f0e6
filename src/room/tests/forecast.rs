use super::*;

/// A worktree that has changed line `line` of each file.
pub fn work_on(name: &str, files: &[&str], line: u32, now: Timestamp) -> Work {
    let file = |file: &&str| ChangedFile {
        path: path(file),
        base_blob: Some("base".into()),
        blob: Some(name.into()),
        changes: vec![LineChange {
            start: line,
            removed: 1,
            added: 1,
            digest: name.bytes().map(u16::from).sum(),
        }],
        uncommitted: true,
        ..ChangedFile::default()
    };
    let (place, files) = (agent("none", name).place, files.iter().map(file).collect());
    let (head, base) = (Some("abcdef12".into()), Some("main".into()));
    Work {
        id: name.into(),
        place,
        head,
        base,
        state: BranchState::Working,
        files,
        changed: now,
        ..Work::default()
    }
}

pub fn trial(a: &str, b: &str, file: &str, merge: Merge, hunks: &[&str]) -> Trial {
    let (path, conflicts) = (path(file), hunks.iter().map(|hunk| (*hunk).into()).collect());
    let verdict = FileVerdict { generated: path.is_generated(), path, merge, reason: None, conflicts };
    Trial { a: a.into(), b: b.into(), files: vec![verdict], ..Trial::default() }
}

impl World {
    pub fn forecast(&mut self, clone: &str, works: Vec<Work>, trials: Vec<Trial>) {
        self.run(ReportForecast {
            developer: "alice".into(),
            clone: clone.into(),
            seen: self.room.seq(),
            works,
            trials,
        });
    }

    /// Worktrees `one` and `two` have both changed `file`.
    fn verdict(&mut self, file: &str, merge: Merge, hunks: &[&str]) {
        let works = ["one", "two"].map(|name| work_on(name, &[file], 3, self.now));
        self.forecast("clone", works.into(), vec![trial("one", "two", file, merge, hunks)]);
    }

    fn headlines(&self) -> Vec<String> {
        queue(self.rows(), RoomKind::Own).iter().map(|item| item.headline(self.rows())).collect()
    }

    fn merges(&self) -> Vec<Merge> {
        self.rows().collisions.values().map(|collision| collision.merge).collect()
    }
}

/// Two agents on two branches have made `edit`, and git has yet to say how that merges.
fn both_edited(edit: &FileChange) -> (World, Actor, Actor) {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    world.forecast("clone", ["one", "two"].map(|name| work_on(name, &[], 1, START)).into(), Vec::new());
    world.edit(&a, edit);
    assert_eq!(world.advice(&b, edit), [""; 0]);
    world.wrote(&b, edit);
    assert_eq!(world.merges(), []);
    (world, a, b)
}

#[test]
fn git_and_not_the_names_says_what_is_queued() {
    for (edit, merge, queued) in [
        (body("u.ts", "save"), Merge::Clean, false),
        (body("u.ts", "save"), Merge::Unknown, true),
        (plain("notes.md"), Merge::Unknown, false),
        (plain("notes.md"), Merge::Conflict, true),
        (plain("notes.md"), Merge::Breaks, true),
        (plain("Cargo.lock"), Merge::Conflict, false),
    ] {
        let (mut world, ..) = both_edited(&edit);
        world.verdict(&edit.path, merge, &[]);
        assert_eq!(
            (world.merges(), world.queue().len()),
            (vec![merge], usize::from(queued)),
            "{}",
            edit.path
        );
    }
}

#[test]
fn a_conflict_outlasts_the_window_a_failed_trial_and_its_agents_and_closes_when_mended() {
    let (mut world, a, b) = both_edited(&plain("notes.md"));
    world.verdict("notes.md", Merge::Conflict, &["x"]);
    let item = world.first_item();
    world.end(&a);
    world.end(&b);
    world.wait(24 * 3_600);
    world.verdict("notes.md", Merge::Unknown, &[]);
    let unreadable = Work { problem: Some("git hangs".into()), ..work_on("two", &[], 3, world.now) };
    world.forecast("clone", vec![work_on("one", &["notes.md"], 3, world.now), unreadable], Vec::new());
    assert_eq!(
        (world.first_item(), world.headlines()),
        (item, vec!["one and two conflict in notes.md".into()])
    );

    world.verdict("notes.md", Merge::Clean, &[]);
    assert_eq!(world.queue(), []);
    let actions: Vec<_> = world.rows().audit.iter().map(|entry| &*entry.action).collect();
    assert_eq!(actions, ["conflict.opened", "conflict.closed"]);
}

#[test]
fn a_dismissed_conflict_returns_only_with_a_new_hunk() {
    let (mut world, _, b) = both_edited(&plain("notes.md"));
    world.verdict("notes.md", Merge::Conflict, &["x"]);
    world.decide(Action::Ignore);
    world.edit(&b, &plain("notes.md"));
    world.verdict("notes.md", Merge::Conflict, &["x"]);
    assert_eq!(world.queue(), []);
    world.verdict("notes.md", Merge::Conflict, &["x", "y"]);
    assert_eq!(world.queue(), [ItemKind::Collision]);
}

#[test]
fn the_conflict_that_a_person_let_through_is_not_queued() {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    world.edit(&a, &signature("u.ts", "save"));
    world.gate(&b, &body("u.ts", "save"));
    world.decide(winner(Side::B));
    world.edit(&b, &body("u.ts", "save"));
    world.stop(&b);
    world.verdict("u.ts", Merge::Conflict, &["x"]);
    assert_eq!((world.merges(), world.queue()), (vec![Merge::Conflict], vec![]));
    world.verdict("u.ts", Merge::Conflict, &["x", "y"]);
    assert_eq!(world.queue(), [ItemKind::Collision]);
}

#[test]
fn the_later_side_hears_at_its_next_hook_the_first_at_its_next_prompt_and_each_person_once() {
    let (mut world, a, b) = both_edited(&plain("notes.md"));
    for heard in [vec!["conflict"], vec![]] {
        world.verdict("notes.md", Merge::Conflict, &["x"]);
        assert_eq!(world.mail(&a), []);
        assert_eq!(kinds(&world.mail(&b)), heard);
        assert_eq!(world.stop(&a).for_person.len(), heard.len());
        assert_eq!(kinds(&world.prompt(&a, "go on").for_model), heard);
    }
}

#[test]
fn a_read_says_once_which_lines_another_branch_changed_as_our_file_numbers_them() {
    let b = agent("b", "two");
    let mut world = World::with(&[&b]);
    let mut ours = work_on("two", &["u.ts"], 2, START);
    ours.files[0].changes[0].added = 6;
    world.forecast("clone", vec![work_on("one", &["u.ts"], 10, START), ours], Vec::new());
    let heard = world.read(&b, "u.ts", &[]).for_model;
    assert!(matches!(&heard[..], [Notice::LinesChanged { lines, .. }] if *lines == [(15, 15)]), "{heard:?}");
    assert!(world.read(&b, "u.ts", &[]).is_empty());
}

#[test]
fn work_with_no_agent_is_its_hands_or_the_bases_until_it_is_stale() {
    let mut world = World::new();
    let base = Work { kind: WorkKind::Base, ..work_on("main", &[], 1, START) };
    let works = vec![work_on("one", &["notes.md"], 1, START), base];
    world.forecast("clone", works, vec![trial("main", "one", "notes.md", Merge::Conflict, &["x"])]);
    world.wait(6 * 24 * 3_600);
    assert_eq!(world.headlines(), ["main and one/hand conflict in notes.md"]);
    world.wait(2 * 24 * 3_600);
    assert_eq!(world.queue(), []);
}

#[test]
fn an_undone_edit_holds_nobody_up_but_one_that_the_scout_has_not_seen_stays() {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    let (seen, works) = (world.room.seq(), vec![work_on("one", &[], 1, START)]);
    world.edit(&a, &signature("u.ts", "save"));
    world.run(ReportForecast {
        developer: "alice".into(),
        clone: "clone".into(),
        seen,
        works: works.clone(),
        trials: vec![],
    });
    assert_eq!(world.rows().touches.len(), 1);
    world.forecast("clone", works, Vec::new());
    assert_eq!(world.rows().touches.len(), 0);
    world.edit(&b, &body("u.ts", "save"));
}

#[test]
fn two_clones_are_compared_by_their_lines_against_a_file_that_both_have() {
    type Alter = fn(&mut ChangedFile);
    let cases: [(Alter, Merge); 7] = [
        (|file| file.changes[0].start = 10, Merge::Conflict),
        (|file| file.changes[0].start = 11, Merge::Conflict),
        (|file| file.changes[0].start = 12, Merge::Clean),
        (|file| file.blob = Some("one".into()), Merge::Clean),
        (|file| file.blob = None, Merge::Conflict),
        (|file| file.base_blob = Some("older".into()), Merge::Unknown),
        (|file| file.changes.clear(), Merge::Unknown),
    ];
    for (change, merge) in cases {
        let mut world = World::new();
        let mut theirs = work_on("two", &["notes.md"], 10, START);
        change(&mut theirs.files[0]);
        world.forecast("clone", vec![work_on("one", &["notes.md"], 10, START)], Vec::new());
        world.forecast("far", vec![theirs], Vec::new());
        let verdicts = super::super::forecast::verdicts(&world.room, &"clone".into());
        assert_eq!(verdicts.into_values().map(|verdict| verdict.merge).collect::<Vec<_>>(), [merge]);
        assert_eq!(world.queue().len(), usize::from(merge == Merge::Conflict));
    }
}

#[test]
fn an_edit_of_a_file_that_another_branch_has_changed_awaits_its_verdict() {
    let (mut world, _, b) = both_edited(&body("u.ts", "save"));
    world.verdict("u.ts", Merge::Clean, &[]);
    assert!(!world.wrote(&b, &plain("alone.md")).verdict_pending);
    assert!(world.wrote(&b, &body("u.ts", "save")).verdict_pending);
    assert!(world.signal(&b, HookEvent::ToolUsed).verdict_pending);
    world.verdict("u.ts", Merge::Conflict, &["c0ffee"]);
    let answer = world.signal(&b, HookEvent::ToolUsed);
    assert_eq!((answer.verdict_pending, kinds(&answer.for_model)), (false, vec!["conflict".into()]));
}

#[test]
fn an_agent_that_has_left_awaits_no_verdict() {
    let (mut world, _, b) = both_edited(&body("u.ts", "save"));
    world.verdict("u.ts", Merge::Clean, &[]);
    assert!(world.wrote(&b, &body("u.ts", "save")).verdict_pending);
    assert!(!world.signal(&b, HookEvent::Ended { reason: None }).verdict_pending);
}

#[test]
fn names_speak_for_a_worktree_that_git_cannot_try() {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    let rebasing = Work { problem: Some("a rebase is in progress".into()), ..work_on("two", &[], 1, START) };
    world.forecast("clone", vec![work_on("one", &[], 1, START), rebasing], Vec::new());
    world.edit(&a, &body("u.ts", "save"));
    world.edit(&b, &body("u.ts", "save"));
    let reasons: Vec<_> = world.rows().collisions.values().map(|it| it.reason.as_deref()).collect();
    assert_eq!((world.queue(), reasons), (vec![ItemKind::Collision], vec![Some("a rebase is in progress")]));
    world.verdict("u.ts", Merge::Clean, &[]);
    assert_eq!(world.queue(), []);
}

#[test]
fn a_ruling_covers_its_conflict_in_any_wording_and_no_further_hunk() {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    world.edit(&a, &signature("u.ts", "save"));
    world.gate(&b, &body("u.ts", "save"));
    world.decide(winner(Side::B));
    world.edit(&b, &body("u.ts", "save"));
    for (hunks, queued) in
        [(&["x"][..], 0), (&["reworded"], 0), (&["reworded", "imports"], 1), (&["x", "imports"], 1)]
    {
        world.verdict("u.ts", Merge::Conflict, hunks);
        assert_eq!(world.queue().len(), queued, "{hunks:?}");
    }
}

#[test]
fn the_end_of_turn_note_has_the_conflict_that_a_subagent_made() {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let helper = Actor { subagent: Some("helper".into()), ..b.clone() };
    let mut world = World::with(&[&a, &b]);
    world.edit(&a, &plain("notes.md"));
    world.edit(&helper, &plain("notes.md"));
    world.stop(&helper);
    world.verdict("notes.md", Merge::Conflict, &["x"]);
    assert_eq!(kinds(&world.stop(&b).for_person), ["collided"]);
}
