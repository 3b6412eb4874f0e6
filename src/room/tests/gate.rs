use super::*;

/// On another branch, `a` has changed the signature that `b` is about to edit.
fn two_branches() -> (World, Actor, Actor) {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    world.edit(&a, &signature("u.ts", "save"));
    (world, a, b)
}

/// In one folder, the same edit of `b` is parked.
fn parked(b: &Actor) -> (World, Actor) {
    let a = agent("a", "main");
    let mut world = World::with(&[&a, &agent("b", "main")]);
    world.room.set_attended(false);
    world.edit(&a, &signature("u.ts", "save"));
    assert_eq!(world.gate(b, &body("u.ts", "save")).outcome, GateOutcome::Parked);
    (world, a)
}

fn lines(start: u32, end: u32, added: u32) -> FileChange {
    let lines = LineCount { added, removed: end - start };
    FileChange { line: Some(start), end_line: Some(end), lines, ..plain("f.md") }
}

#[test]
fn across_branches_an_edit_waits_only_if_it_would_not_merge() {
    for (clean, outcome, queue) in
        [(true, GateOutcome::Pass, vec![]), (false, GateOutcome::Wait, vec![ItemKind::Escalation])]
    {
        let (mut world, _, b) = two_branches();
        let gate =
            Gate { actor: b, files: vec![body("u.ts", "save")], merges: Some(Vec::new()), ..Gate::default() };
        assert_eq!(world.run(gate.clone()).try_merges, [("one".into(), path("u.ts"))]);
        assert_eq!(world.queue(), []);
        let merges = Some(vec![TriedMerge { with: "one".into(), path: path("u.ts"), clean }]);
        assert_eq!((world.run(Gate { merges, ..gate }).outcome, world.queue()), (outcome, queue));
    }
}

#[test]
fn across_branches_nothing_waits_with_nobody_watching() {
    let (mut world, _, b) = two_branches();
    world.room.set_attended(false);
    world.edit(&b, &body("u.ts", "save"));
    assert_eq!(world.queue(), [ItemKind::Collision]);
}

#[test]
fn across_branches_an_undecided_edit_goes_at_the_limit_and_neither_side_waits_again() {
    let (mut world, a, b) = two_branches();
    assert_eq!(world.gate(&b, &body("u.ts", "save")).outcome, GateOutcome::Wait);
    assert_eq!(world.run_out_of_time(&b, &body("u.ts", "save")).outcome, GateOutcome::Pass);
    world.wrote(&b, &body("u.ts", "save"));
    world.edit(&b, &body("u.ts", "save"));
    world.edit(&a, &signature("u.ts", "save"));
    assert_eq!(world.queue(), [ItemKind::Collision]);
}

#[test]
fn when_both_are_let_go_both_hear_it_and_nothing_comes_back() {
    for worktree in ["one", "two"] {
        let (a, b) = (agent("a", "one"), agent("b", worktree));
        let mut world = World::with(&[&a, &b]);
        world.edit(&a, &signature("u.ts", "save"));
        world.read(&b, "u.ts", &[]);
        world.gate(&b, &body("u.ts", "save"));
        world.decide(Action::Both);
        for actor in [&a, &b] {
            assert!(matches!(
                world.mail(actor)[..],
                [Notice::Decided { directive: Directive::Proceed, terms: Terms::BothGo, .. }]
            ));
        }
        world.edit(&b, &body("u.ts", "save"));
        world.stop(&b);
        world.read(&a, "u.ts", &[]);
        world.edit(&a, &signature("u.ts", "save"));
        world.read(&b, "u.ts", &[]);
        world.edit(&b, &body("u.ts", "save"));
        assert_eq!(world.queue(), []);
    }
}

#[test]
fn a_parked_edit_is_judged_afresh_when_the_first_sides_turn_ends() {
    let b = agent("b", "main");
    let (mut world, a) = parked(&b);
    world.stop(&a);
    assert_eq!((kinds(&world.mail(&b)), world.queue()), (vec!["way_clear".into()], vec![]));
    world.read(&b, "u.ts", &[]);
    world.edit(&b, &body("u.ts", "save"));
    world.end(&b);
    assert_eq!(world.queue(), []);
}

#[test]
fn an_edit_that_is_never_made_stays_in_the_queue_until_a_person_clears_it() {
    let b = agent("b", "main");
    let helper = Actor { subagent: Some("helper".into()), ..b.clone() };
    let (mut world, _) = parked(&helper);
    world.stop(&helper);
    assert_eq!(
        world.rows().escalations.values().map(|case| &case.b.agent).collect::<Vec<_>>(),
        [&world.id_of(&b)]
    );
    world.end(&b);
    world.wait(3 * 24 * 3_600);
    let headlines: Vec<_> =
        queue(world.rows(), RoomKind::Own).iter().map(|it| it.headline(world.rows())).collect();
    assert_eq!(headlines, ["claude-2 has left without making its edit of u.ts"]);
    world.decide(Action::Ignore);
    assert_eq!(world.queue(), []);
}

#[test]
fn an_edit_beside_the_holders_lines_goes_at_the_limit_or_at_once() {
    for (edit, is_beside) in [
        (lines(1, 2, 1), true),
        (lines(12, 13, 1), true),
        (lines(6, 7, 1), false),
        (lines(24, 25, 1), false),
        (plain("f.md"), false),
    ] {
        for turns in Turns::ALL {
            let (a, b) = (agent("a", "main"), agent("b", "main"));
            let mut world = World::with(&[&a, &b]);
            world.run(Configure { turns: Some(*turns), ..Configure::default() });
            // The second edit moves the first down, from line 20 to line 24.
            world.edit(&a, &lines(20, 21, 1));
            world.edit(&a, &lines(5, 5, 4));
            world.read(&b, "f.md", &[]);
            let at_once = is_beside && *turns == Turns::Lines;
            assert_eq!(
                world.gate(&b, &edit).outcome,
                if at_once { GateOutcome::Pass } else { GateOutcome::Wait }
            );
            if !at_once {
                let at_the_limit = world.run_out_of_time(&b, &edit).outcome;
                assert_eq!(at_the_limit, if is_beside { GateOutcome::Pass } else { GateOutcome::Parked });
            }
        }
    }
}

#[test]
fn a_loser_is_told_that_the_winner_is_done_only_when_it_is() {
    let (mut world, a, b) = two_branches();
    world.gate(&b, &body("u.ts", "save"));
    world.decide(winner(Side::A));
    assert!(matches!(world.mail(&b)[..], [Notice::Decided { terms: Terms::UntilWinnerIsDone, .. }]));
    for _ in 0..20 {
        world.mail(&a);
        world.wait(120);
    }
    assert_eq!(world.refusal(&b, &body("u.ts", "save")), ["decided"]);

    let (mut world, a, b) = two_branches();
    world.gate(&b, &body("u.ts", "save"));
    world.stop(&a);
    world.decide(winner(Side::A));
    assert!(matches!(world.mail(&b)[..], [Notice::Decided { terms: Terms::WinnerIsDone, .. }]));
}

#[test]
fn a_prompt_and_a_failed_turn_stay_in_the_queue_while_their_agent_lives() {
    let host = Some(HostProcess { machine: "here".into(), pid: 7, started: 1 });
    let a = Actor { host, ..agent("a", "main") };
    let mut world = World::with(&[&a]);
    world.signal(&a, HookEvent::PermissionAsked { about: None, files: Vec::new() });
    world.wait(24 * 3_600);
    assert_eq!(world.queue(), [ItemKind::Attention]);
    world.signal(&a, HookEvent::TurnFailed);
    assert_eq!(world.queue(), [ItemKind::Attention]);
    world.prompt(&a, "try again");
    world.stop(&a);
    assert_eq!(world.queue(), []);
}

#[test]
fn an_interrupted_wait_across_branches_does_not_park_the_edit_once_nobody_watches() {
    let (mut world, _, b) = two_branches();
    assert_eq!(world.gate(&b, &body("u.ts", "save")).outcome, GateOutcome::Wait);
    world.stop(&b);
    world.room.set_attended(false);
    world.prompt(&b, "go on");
    world.edit(&b, &body("u.ts", "save"));
    assert_eq!(world.queue(), [ItemKind::Collision]);
}

#[test]
fn two_branches_never_wait_for_each_other() {
    let (mut world, a, b) = two_branches();
    world.edit(&b, &signature("v.ts", "load"));
    assert_eq!(world.gate(&b, &body("u.ts", "save")).outcome, GateOutcome::Wait);
    world.edit(&a, &body("v.ts", "load"));
}

#[test]
fn a_call_for_attention_outlasts_a_weekend() {
    let b = agent("b", "main");
    let (mut idle, _) = parked(&b);
    idle.stop(&b);
    let (mut killed, _, waiting) = two_branches();
    killed.gate(&waiting, &body("u.ts", "save"));
    killed.end(&waiting);
    let mut failed = World::with(&[&b]);
    failed.signal(&b, HookEvent::TurnFailed);
    for mut world in [idle, killed, failed] {
        (0..3).for_each(|_| world.wait(24 * 3_600));
        assert_eq!(world.queue(), [ItemKind::Attention]);
    }
}

#[test]
fn a_file_that_is_never_kept_is_stale_for_an_agent_that_joins_hours_later() {
    let (a, b) = (agent("a", "one"), agent("b", "one"));
    let mut world = World::with(&[&a]);
    world.edit(&a, &plain(".env.example"));
    world.forecast("clone", vec![super::forecast::work_on("one", &[".env.example"], 1, START)], Vec::new());
    world.stop(&a);
    world.wait(2 * 3_600);
    world.prompt(&b, "Rewrite the example");
    assert_eq!(world.refusal(&b, &plain(".env.example")), ["stale"]);
    world.edit(&b, &plain(".env.example"));
}
