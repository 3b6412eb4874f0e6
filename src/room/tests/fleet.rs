use super::*;

/// An agent that has only an MCP server, and no checkout.
pub(super) fn caller(session: &str) -> Actor {
    Actor { developer: "alice".into(), session: session.into(), via_mcp: true, ..Actor::default() }
}

pub(super) fn work(actor: &Actor, symbol: &str, kind: ChangeKind) -> DeclaredWork {
    DeclaredWork {
        actor: actor.clone(),
        branch: None,
        touched: vec![symbol.into()],
        purpose: Purpose { kind: "refactor".into(), detail: None },
        kind,
        destructive: kind >= ChangeKind::Signature,
        assignment: Some("a private task".into()),
    }
}

impl World {
    fn publish(&mut self, work: DeclaredWork) -> IntentAnswer {
        self.run(PublishIntent { work, preflight: false })
    }

    fn record(&mut self, work: DeclaredWork) -> EpisodeAnswer {
        self.run(RecordEpisode { work, blast_radius: None })
    }

    fn lease(&mut self, actor: &Actor, scope: &[&str], priority: i64) -> Lease {
        let scope = scope.iter().map(|symbol| (*symbol).into()).collect();
        self.run(AcquireLease { actor: actor.clone(), scope, priority, ttl_seconds: Some(60) })
    }

    fn states(&self, leases: &[&Lease]) -> Vec<&str> {
        leases.iter().map(|lease| self.rows().leases[&lease.id].state.as_str()).collect()
    }

    fn recommend(&mut self, judge: &Actor, winner: &str) -> EscalationAnswer {
        let escalation = self.rows().escalations.keys().next().unwrap().clone();
        let opinion =
            Opinion::Recommend { winner: winner.into(), rationale: "it is smaller".into(), confidence: 0.8 };
        self.run(SubmitVerdict { actor: judge.clone(), escalation, opinion })
    }
}

fn disputed(first: ChangeKind, second: ChangeKind) -> (World, Actor, Actor) {
    let (mut world, a, b) = (World::new(), caller("a"), caller("b"));
    world.publish(work(&a, "user::save", first));
    let episode = world.record(work(&b, "save", second));
    assert_eq!((episode.class, episode.escalation.unwrap().directive), (Class::C, Directive::Wait));
    (world, a, b)
}

#[test]
fn named_branches_are_pools_of_their_own() {
    let mut world = World::new();
    let on = |session, branch: Option<&str>| DeclaredWork {
        branch: branch.map(Branch::from),
        ..work(&caller(session), "save", ChangeKind::Signature)
    };
    world.publish(on("a", Some("main")));
    assert_eq!(world.publish(on("b", Some("next"))).rivals, []);
    assert_eq!(world.publish(on("c", None)).rivals, []);
    assert_eq!(world.publish(on("d", None)).rivals.len(), 1, "those with no checkout share a pool");
    assert_eq!(world.publish(on("e", Some("main"))).rivals.len(), 1);
}

#[test]
fn a_declared_intent_meets_an_observed_edit() {
    let (mut world, a, b) = (World::new(), agent("a", "one"), agent("b", "two"));
    world.publish(work(&a, "user::save", ChangeKind::Signature));
    world.edit(&b, &body("src/order.ts", "save"));
    assert_eq!(world.gate(&b, &body("src/user.ts", "save")).outcome, GateOutcome::Wait);
}

#[test]
fn an_announcement_does_not_stop_the_agent_that_was_there_first() {
    let (mut world, a, b) = (World::new(), agent("a", "one"), agent("b", "two"));
    world.edit(&a, &body("user.ts", "save"));
    world.publish(work(&b, "save", ChangeKind::Signature));
    world.edit(&a, &body("user.ts", "save"));
    assert_eq!(kinds(&world.mail(&b)), ["escalated"]);
}

#[test]
fn a_declared_intent_lapses_in_silence_but_not_in_a_long_command() {
    let (mut world, a) = (World::new(), agent("a", "one"));
    world.publish(work(&a, "save", ChangeKind::Body));
    world.wait(119);
    world.start_command(&a, "cargo test");
    world.wait(15 * 60);
    world.mail(&a);
    world.wait(119);
    assert_eq!(world.rows().intents.len(), 1);
    world.wait(2);
    assert_eq!(world.rows().intents.len(), 0);
}

#[test]
fn an_episode_makes_the_next_class_b_and_preflight_stores_nothing() {
    let mut world = World::new();
    world.run(PublishIntent { work: work(&caller("c"), "save", ChangeKind::Signature), preflight: true });
    assert_eq!(world.record(work(&caller("a"), "save", ChangeKind::Signature)).class, Class::A);
    assert_eq!(world.record(work(&caller("b"), "save", ChangeKind::Signature)).class, Class::B);
}

#[test]
fn two_sessions_that_agree_decide_but_two_ids_of_one_do_not() {
    let (mut world, a, b) = disputed(ChangeKind::Signature, ChangeKind::Body);
    for alias in ["one", "two"] {
        let answer = world.recommend(&Actor { alias: Some(alias.into()), ..b.clone() }, "a");
        assert_eq!(answer.escalation.referee, RefereeOutcome::HumanConfirm);
    }
    let answer = world.recommend(&a, "a");
    assert_eq!(
        (answer.escalation.referee, answer.directive),
        (RefereeOutcome::AutoApply, Directive::Proceed)
    );
}

#[test]
fn removals_and_two_destructive_sides_wait_for_a_key_and_disagreement_for_a_decision() {
    for (first, second) in
        [(ChangeKind::Removed, ChangeKind::Body), (ChangeKind::Signature, ChangeKind::Signature)]
    {
        let (mut world, a, b) = disputed(first, second);
        world.recommend(&a, "a");
        assert_eq!(world.recommend(&b, "b").escalation.referee, RefereeOutcome::HumanRequired);
        assert!(world.try_decide(&world.first_item(), Action::Confirm).is_err());
        assert_eq!(world.recommend(&b, "a").escalation.referee, RefereeOutcome::HumanConfirm);
        let escalation = (*world.decide(Action::Confirm)).into();
        assert_eq!(world.run(AwaitDirective { actor: b, escalation }).directive, Directive::Defer);
    }
}

#[test]
fn a_party_can_relay_a_decision_but_not_its_own_win() {
    let (mut world, _, b) = disputed(ChangeKind::Signature, ChangeKind::Body);
    let escalation: EscalationId = (*world.first_item()).into();
    let relay = |winner: &str| RelayDecision {
        actor: b.clone(),
        escalation: escalation.clone(),
        resolution: "so".into(),
        winner: Some(winner.into()),
    };
    let case = world.run(relay("b")).escalation;
    assert_eq!((case.decision, case.referee), (None, RefereeOutcome::HumanConfirm));
    let decision = world.run(relay("a")).escalation.decision.unwrap();
    assert_eq!(decision.by.to_string(), "alice (relayed by an agent)");
    assert!(!serde_json::to_string(&world.rows().audit).unwrap().contains("private task"));
}

#[test]
fn leases_queue_by_priority_then_arrival_and_a_higher_one_preempts() {
    let mut world = World::new();
    let first = world.lease(&caller("a"), &["save"], 5);
    let second = world.lease(&caller("b"), &["user::save", "load"], 0);
    let behind_the_second = world.lease(&caller("c"), &["load"], 0);
    let urgent = world.lease(&caller("d"), &["save"], 9);
    assert_eq!(
        world.states(&[&first, &second, &behind_the_second, &urgent]),
        ["preempted", "requested", "requested", "granted"]
    );
    assert_eq!(kinds(&world.mail(&caller("a"))), ["lease"]);

    world.run(ReleaseLease { actor: caller("d"), lease: urgent.id });
    assert_eq!(kinds(&world.mail(&caller("b"))), ["lease"]);
    world.wait(50);
    world.run(RenewLease { actor: caller("b"), lease: second.id.clone(), ttl_seconds: Some(20) });
    world.wait(19);
    assert_eq!(world.states(&[&second, &behind_the_second]), ["granted", "requested"]);
    world.wait(1);
    assert_eq!(world.states(&[&second, &behind_the_second]), ["expired", "granted"]);
    let late = world.try_run(RenewLease { actor: caller("b"), lease: second.id, ttl_seconds: None });
    assert!(late.unwrap_err().to_string().contains("has expired"));
}

#[test]
fn the_gate_honours_a_lease_until_a_person_releases_it() {
    let (mut world, a, b) = (World::new(), agent("a", "one"), agent("b", "two"));
    let lease = world.lease(&a, &["save"], 0);
    world.edit(&b, &body("u.ts", "load"));
    assert_eq!(world.refusal(&b, &body("u.ts", "save")), ["leased"]);
    assert!(matches!(
        world.try_run(ReleaseLease { actor: b.clone(), lease: lease.id.clone() }),
        Err(Rejection::Forbidden(_))
    ));
    world.order(PersonCommand::ReleaseLease { lease: lease.id });
    world.edit(&b, &body("u.ts", "save"));
}

#[test]
fn a_subagent_does_not_wait_for_its_parents_lease() {
    let (mut world, parent) = (World::new(), agent("a", "one"));
    let held = world.lease(&parent, &["save"], 0);
    let shared = world.lease(&Actor { subagent: Some("helper".into()), ..parent }, &["save"], 0);
    let foreign = world.lease(&agent("b", "two"), &["save"], 0);
    assert_eq!(world.states(&[&held, &shared, &foreign]), ["granted", "granted", "requested"]);
}

#[test]
fn things_expire_again_as_soon_as_a_clock_that_jumped_ahead_is_corrected() {
    let mut world = World::new();
    let true_time = world.now;
    world.wait(3_600);
    let during_the_jump = world.lease(&caller("b"), &["load"], 0);
    world.now = true_time;
    world.room.correct_clock(true_time);
    let lease = world.lease(&caller("a"), &["save"], 0);
    world.wait(61);
    assert_eq!(world.states(&[&lease, &during_the_jump]), ["expired", "expired"]);
}

#[test]
fn a_circle_of_leases_is_broken_by_the_latest_to_ask() {
    let (mut world, a, b) = (World::new(), caller("a"), caller("b"));
    world.lease(&a, &["save"], 0);
    let given_up = world.lease(&b, &["load"], 0);
    let wanted = world.lease(&a, &["load"], 0);
    let refused = world.lease(&b, &["save"], 0);
    assert_eq!(world.states(&[&given_up, &wanted, &refused]), ["released", "granted", "released"]);
    assert_eq!(kinds(&world.mail(&b)), ["deadlock"]);
}

#[test]
fn a_claim_is_heard_at_a_read_and_outlives_its_session_only_until_merged() {
    let (mut world, a, b) = (World::new(), agent("a", "one"), agent("b", "two"));
    for (folder, until_merged) in [("src", true), ("docs", false)] {
        world.run(ClaimWork {
            actor: a.clone(),
            task: "tidy".into(),
            paths: vec![path(folder)],
            until_merged,
            ..ClaimWork::default()
        });
    }
    world.end(&a);
    assert_eq!(kinds(&world.read(&b, "src/u.ts", &[]).for_model), ["claimed"]);
    assert!(world.read(&b, "docs/a.md", &[]).is_empty());
}

#[test]
fn a_repeated_note_is_one_note() {
    let mut world = World::new();
    let note = AppendNote {
        developer: "alice".into(),
        actor: None,
        id: "n1".into(),
        symbol: "save".into(),
        kind: NoteKind::Edit,
        text: "hello".into(),
    };
    assert_eq!(world.run(note.clone()), world.run(note));
    assert_eq!(world.rows().notes.len(), 1);
}
