use super::*;

fn theirs() -> FileChange {
    signature("u.ts", "createUser")
}

fn ours() -> FileChange {
    body("u.ts", "createUser")
}

/// `a` has changed a signature, and `b` waits to edit its body.
fn escalated(b_worktree: &str) -> (World, Actor, Actor) {
    let (a, b) = (agent("a", "main"), agent("b", b_worktree));
    let mut world = World::with(&[&a, &b]);
    world.edit(&a, &theirs());
    let ruling = world.gate(&b, &ours());
    assert_eq!((ruling.outcome, ruling.class), (GateOutcome::Wait, Class::C));
    (world, a, b)
}

fn directive(notices: &[Notice]) -> Option<Directive> {
    notices.iter().find_map(|notice| {
        if let Notice::Decided { directive, .. } = notice { Some(*directive) } else { None }
    })
}

#[test]
fn the_later_edit_waits_and_holds_nothing_while_the_first_goes_on() {
    let (mut world, a, b) = escalated("two");
    let seq = world.room.seq();
    assert_eq!(world.gate(&b, &ours()).outcome, GateOutcome::Wait);
    assert_eq!(world.room.seq(), seq, "asking again changes nothing");
    assert_eq!(world.rows().holds_of(&world.id_of(&b)).count(), 0);
    assert_eq!(
        (world.presence(&b), world.queue()),
        (Presence::WaitingForDecision, vec![ItemKind::Escalation])
    );
    world.edit(&a, &theirs());
    world.stop(&a);
    assert!(!world.is_way_clear(&b), "it stays until it is decided");
}

#[test]
fn a_winners_edit_goes_straight_through_and_raises_nothing_more() {
    let (mut world, a, b) = escalated("two");
    world.decide(winner(Side::B));
    assert!(world.is_way_clear(&b));
    world.edit(&b, &ours());
    assert_eq!(world.queue(), []);

    assert_eq!(directive(&world.mail(&a)), Some(Directive::Defer));
    assert_eq!(world.refusal(&a, &theirs())[0], "decided");
    world.edit(&a, &body("u.ts", "deleteUser"));
    world.stop(&b);
    assert_eq!(kinds(&world.mail(&a)), ["winner_done"]);
    world.edit(&a, &theirs());
}

#[test]
fn a_loser_is_refused_with_the_reason_even_after_the_winners_turn() {
    let (mut world, a, b) = escalated("two");
    world.stop(&a);
    let id = world.decide(Action::Winner { side: Side::A, note: Some("the signature lands first".into()) });
    let ruling = world.gate(&b, &ours());
    assert_eq!(
        (ruling.outcome, directive(&ruling.answer.for_model)),
        (GateOutcome::Refuse, Some(Directive::Defer))
    );
    assert!(world.rows().escalations[&(*id).into()].b.heard.is_some());
    world.edit(&b, &ours());
}

#[test]
fn in_one_checkout_the_winner_gets_the_file_and_sees_the_change_first() {
    let (mut world, a, b) = escalated("main");
    world.decide(winner(Side::B));
    assert_eq!(world.refusal(&b, &ours()), ["decided", "stale"]);
    world.edit(&b, &ours());
    assert_eq!(world.gate(&a, &body("u.ts", "other")).outcome, GateOutcome::Wait);
}

#[test]
fn a_written_decision_is_heard_before_the_edit_and_then_binds_nobody() {
    let (mut world, a, b) = escalated("two");
    world.decide(Action::Note { text: "keep both parameters".into() });
    let ruling = world.gate(&b, &ours());
    assert_eq!(
        (ruling.outcome, directive(&ruling.answer.for_model)),
        (GateOutcome::Refuse, Some(Directive::Review))
    );
    world.edit(&b, &ours());
    assert_eq!(directive(&world.mail(&a)), Some(Directive::Review));
    world.edit(&a, &theirs());
}

#[test]
fn the_first_decision_stands_unless_it_is_overruled() {
    let (mut world, _, b) = escalated("two");
    let id = world.decide(winner(Side::A));
    let second = world.try_decide(&id, winner(Side::B)).unwrap_err();
    assert_eq!(second, Rejection::Conflict(format!("{id} was already decided by alice: claude wins")));
    world.run(Decide { by: person(), item: id, action: winner(Side::B), overrule: true, seen: None });
    assert_eq!(directive(&world.mail(&b)), Some(Directive::Proceed));
    assert!(world.rows().audit.iter().any(|entry| entry.action == "escalation.overruled"));
}

#[test]
fn a_third_agent_waits_behind_and_is_judged_afresh() {
    let (mut world, a, _) = escalated("two");
    let c = agent("c", "three");
    assert_eq!(world.gate(&c, &ours()).outcome, GateOutcome::Wait);
    assert_eq!(world.queue(), [ItemKind::Escalation]);
    world.decide(winner(Side::A));
    assert!(world.is_way_clear(&c));
    assert_eq!(world.gate(&c, &ours()).outcome, GateOutcome::Wait);
    let open = world.rows().escalations.values().find(|case| case.is_open()).unwrap();
    assert_eq!((&open.a.agent, &open.b.agent), (&world.id_of(&a), &world.id_of(&c)));
}

#[test]
fn the_end_of_a_session_closes_it_and_the_waiter_is_warned_instead() {
    let (mut world, a, b) = escalated("two");
    world.end(&a);
    assert_eq!(world.queue(), []);
    assert_eq!(world.advice(&b, &ours()), ["overlap"]);
    world.edit(&b, &ours());
    assert_eq!(world.queue(), [ItemKind::Collision]);
}

#[test]
fn on_one_branch_with_nobody_watching_it_parks_at_once_and_tells_the_person() {
    let (a, mut b) = (agent("a", "one"), agent("b", "two"));
    b.place.branch = a.place.branch.clone();
    let mut world = World::with(&[&a, &b]);
    world.room.set_attended(false);
    world.edit(&a, &theirs());
    let ruling = world.gate(&b, &ours());
    assert_eq!(
        (ruling.outcome, kinds(&ruling.answer.for_person)),
        (GateOutcome::Parked, vec!["escalated".into()])
    );
    assert_eq!(world.gate(&b, &ours()).answer.for_person, []);
    world.stop(&b);
    assert_eq!(world.queue(), [ItemKind::Escalation]);

    world.decide(winner(Side::B));
    assert_eq!(world.queue(), [ItemKind::Attention], "only a prompt can move it now");
    assert_eq!(directive(&world.prompt(&b, "go on").for_model), Some(Directive::Proceed));
    world.edit(&b, &ours());
    assert_eq!(world.queue(), []);
}

#[test]
fn a_wait_outlasts_its_control_room_going_away() {
    let (mut world, _, b) = escalated("two");
    world.room.set_attended(false);
    assert_eq!(world.gate(&b, &ours()).outcome, GateOutcome::Wait);
}

#[test]
fn advise_mode_stops_nothing_and_frees_those_who_wait() {
    let (mut world, _, b) = escalated("main");
    world.order(PersonCommand::SetMode { mode: Mode::Advise });
    assert!(world.is_way_clear(&b));
    world.edit(&b, &ours());
    assert_eq!(world.queue(), [ItemKind::Escalation]);
}

#[test]
fn classes_are_judged_within_a_pool() {
    let class_for = |place: Place, scope| {
        let (a, b) = (agent("a", "one"), Actor { place, ..agent("b", "two") });
        let mut world = World::with(&[&a, &b]);
        world.run(Configure { fleet_scope: Some(scope), ..Configure::default() });
        world.edit(&a, &theirs());
        world.gate(&b, &ours()).class
    };
    let worktree = agent("b", "two").place;
    let other_clone =
        |branch: &str| Place { clone: Some("other".into()), branch: Some(branch.into()), ..worktree.clone() };
    assert_eq!(class_for(worktree.clone(), FleetScope::Clone), Class::C);
    assert_eq!(class_for(worktree.clone(), FleetScope::Branch), Class::A);
    assert_eq!(class_for(other_clone("one"), FleetScope::Branch), Class::C);
    assert_eq!(class_for(other_clone("two"), FleetScope::Clone), Class::A);
}

#[test]
fn two_body_edits_are_class_b_until_one_turns_destructive() {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    world.edit(&a, &ours());
    assert_eq!(world.gate(&b, &ours()).class, Class::B);
    world.edit(&b, &ours());
    world.mail(&a);
    assert_eq!(world.gate(&a, &theirs()).outcome, GateOutcome::Wait);
    assert_eq!(world.queue(), [ItemKind::Escalation], "one edit raises one item");
}

#[test]
fn an_edit_that_is_never_reported_stops_counting() {
    let (a, b) = (agent("a", "main"), agent("b", "main"));
    let mut world = World::with(&[&a, &b]);
    world.gate(&a, &theirs());
    world.signal(&a, HookEvent::PermissionAsked { about: None, files: Vec::new() });
    world.wait(120);
    assert_eq!(world.rows().intents.len(), 1, "its person may still say yes");

    world.gate(&a, &theirs());
    world.wait(31);
    world.edit(&b, &ours());
}

#[test]
fn a_winner_on_a_collision_binds_the_loser_and_can_be_pinned() {
    let (a, b) = (agent("a", "one"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    world.wrote(&a, &ours());
    world.wrote(&b, &ours());
    world.decide(winner(Side::A));
    assert_eq!((world.queue(), world.refusal(&b, &ours())[0].as_str()), (vec![], "decided"));

    let id = world.rows().escalations.keys().next().unwrap().clone();
    world.try_decide(&id, Action::Pin).unwrap();
    world.wait(3 * 24 * 3_600);
    assert!(
        kinds(&world.read(&agent("c", "one"), "u.ts", &["createUser"]).for_model)
            .contains(&"standing".into())
    );
}

#[test]
fn a_file_at_the_top_is_not_its_namesake_in_a_folder() {
    let (a, b) = (agent("a", "main"), agent("b", "two"));
    let mut world = World::with(&[&a, &b]);
    world.edit(&a, &signature("utils.py", "load"));
    let ruling = world.gate(&b, &body("billing/utils.py", "load"));
    assert_eq!((ruling.outcome, ruling.class), (GateOutcome::Pass, Class::A));
}
