//! What counts as lost, and whose it was.

use super::*;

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
fn a_formatter_may_change_layout_but_a_lint_script_that_discards_work_loses_it() {
    for (new, lost) in [("one   little apple;", 0), ("one golden quince", 1)] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.edit("ann", "a", "one little apple", new);
        scene.run(Some("bo"), "npm run lint:fix", "git checkout -q .");
        assert_eq!(scene.losses().len(), lost, "{new}");
    }
}

#[test]
fn what_a_person_saves_while_an_agents_tests_run_is_not_the_agents_to_write_over() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.run(Some("bo"), "npm test", "echo six black olives >> a");
    scene.is_quiet();
    assert_eq!(scene.files().unseen(&scene.tree, &path("a"), &agent("bo"), Some(POEM)).len(), 1);
}

#[test]
fn a_moved_worktree_has_lost_nothing() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.edit("ann", "a", "one little apple", "one golden quince");
    scene.script("bo", "git worktree move . ../moved");
    scene.is_quiet();
}

#[test]
fn hand_work_that_is_wiped_while_a_script_runs_in_another_worktree_is_lost() {
    for (command, script, lost) in [
        ("sh tidy.sh", "git checkout -q .", 1),
        ("cargo test", "git checkout -q .", 0),
        ("sh tidy.sh", "sed -i.tmp 's/six black olives/seven figs/' a; rm a.tmp", 0),
    ] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.run(None, "", "echo six black olives >> a");
        scene.is_quiet();
        let runs_in = vec![FileKey::of(scene.clone.root())];
        scene
            .files()
            .log(&agent("bo"), Act::Opened { command: command.into(), runs_in, discards: Vec::new() });
        scene.run(None, "", script);
        scene.files().log(&agent("bo"), Act::Closed);
        assert_eq!(scene.losses().len(), lost, "{script}");
    }
}

#[test]
fn an_overwrite_with_a_similar_line_loses_the_unseen_one() {
    let similar = String::from_utf8_lossy(POEM).replace("two ripe pears", "two ripe green pears");
    for (manner, is_shown, lost) in
        [(Manner::Overwrite, false, 1), (Manner::Overwrite, true, 0), (Manner::Unquoted, false, 0)]
    {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.edit("ann", "a", "two ripe pears", "two ripe golden pears");
        if is_shown {
            scene.files().log(&agent("bo"), Act::Shown(scene.files().key(&path("a"))));
        }
        scene.edit_as("bo", "a", similar.as_bytes(), manner);
        assert_eq!(scene.losses().len(), lost, "{manner:?}");
        // It stays lost while work on the file goes on.
        scene.edit("bo", "a", "five wild berries", "five figs");
        assert_eq!(scene.losses().len(), lost, "{manner:?}");
    }
}

#[test]
fn a_program_left_in_the_background_is_suspected_of_wiping_work_and_not_of_editing_it() {
    for (program, script, lost) in [
        ("sh watch.sh", "git checkout -q .", 1),
        ("python manage.py runserver", "git checkout -q .", 0),
        ("sh watch.sh", "sed 's/one golden quince/a pale fig/' a > t; mv t a", 0),
        ("sh watch.sh", "rm scratch", 0),
    ] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.edit("ann", "a", "one little apple", "one golden quince");
        scene.end_turn("ann");
        let runs_in = vec![FileKey::of(scene.tree.root())];
        scene.files().log(&agent("bo"), Act::LeftRunning { command: program.into(), runs_in });
        scene.run(None, "", "echo some scratch words > scratch");
        scene.is_quiet();
        scene.run(None, "", script);
        let culprits: Vec<_> =
            scene.losses().into_iter().map(|loss| loss.culprits[0].author.clone()).collect();
        assert_eq!(culprits, vec![agent("bo"); lost], "{script}");
    }
}

#[test]
fn a_quick_command_beside_a_script_does_not_end_it() {
    let mut scene = Scene::with(&[("a", POEM)]);
    scene.edit("ann", "a", "one little apple", "one golden quince");
    scene.end_turn("ann");
    let opened =
        |command: &str, runs_in| Act::Opened { command: command.into(), runs_in, discards: Vec::new() };
    let now = Timestamp::now();
    for act in [
        opened("sh tidy.sh", vec![FileKey::of(scene.tree.root())]),
        opened("git status", vec![]),
        Act::Closed,
    ] {
        scene.store.log(scene.tree.common_dir(), Some(&agent("bo")), act, now);
    }
    tick();
    scene.run(None, "", "git checkout -q .");
    scene.files().log(&agent("bo"), Act::Closed);
    assert_eq!(scene.loss().culprits[0].command, "sh tidy.sh");
}

#[test]
fn a_parent_may_discard_its_subagents_work_but_not_the_other_way_round() {
    for (author, discarder, script, lost) in [
        ("ann/helper", "ann", "git checkout -q .", 0),
        ("ann", "ann/helper", "git checkout -q .", 1),
        ("ann", "ann/helper", "echo made again > a", 0),
    ] {
        let mut scene = Scene::with(&[("a", POEM)]);
        scene.edit(author, "a", "one little apple", "one golden quince");
        scene.script(discarder, script);
        assert_eq!(scene.losses().len(), lost, "{discarder}");
    }
}
