use super::*;

fn on_host(actor: Actor) -> Actor {
    Actor { host: Some(HostProcess { machine: "m".into(), pid: 7, started: 1 }), ..actor }
}

fn names(world: &World) -> Vec<String> {
    let mut agents: Vec<_> = world.rows().agents.values().collect();
    agents.sort_by_key(|agent| agent.joined);
    agents.iter().map(|agent| world.rows().name_of(&agent.id)).collect()
}

#[test]
fn agents_are_named_by_their_place_then_their_product_then_their_developer() {
    let mut world =
        World::with(&[&agent("a", "main"), &agent("b", "main"), &agent("c", "vat"), &agent("d", "vat")]);
    assert_eq!(names(&world), ["claude", "claude-2", "vat", "claude-3"]);
    world.prompt(&Actor { developer: "bob@example.com".into(), ..agent("e", "main") }, "hello");
    assert_eq!(names(&world)[3..], ["alice·claude-3", "bob·claude"]);

    let rename = |name: &str| GiveCommand {
        by: person(),
        order: PersonCommand::Rename { agent: world.id_of(&agent("a", "main")), name: name.into() },
    };
    let (taken, free) = (rename("vat"), rename("ada"));
    assert!(matches!(world.try_run(taken), Err(Rejection::Conflict(_))));
    world.run(free);
    assert_eq!(names(&world)[0], "alice·ada");
}

#[test]
fn the_task_is_the_prompt_that_began_the_work() {
    let a = agent("a", "main");
    let mut world = World::new();
    for prompt in ["add soft deletes", "yes", "OK, go ahead please!", "/compact", "yes, option 2"] {
        world.prompt(&a, prompt);
    }
    assert_eq!(agents::recognise(&world.room, &a).unwrap().task.as_deref(), Some("add soft deletes"));
}

#[test]
fn clear_continues_the_same_agent() {
    let (before, after) = (on_host(agent("a", "main")), on_host(agent("b", "main")));
    let mut world = World::with(&[&before]);
    world.edit(&before, &body("u.ts", "save"));
    world.signal(&before, HookEvent::Ended { reason: Some("clear".into()) });
    world.signal(&after, HookEvent::Started { cleared: true });
    world.edit(&after, &signature("u.ts", "save"));
    assert_eq!(names(&world), ["claude"]);
}

#[test]
fn clear_never_takes_over_another_session_of_a_shared_process() {
    let codex = |session| Actor { product: Product::from("codex"), ..on_host(agent(session, "main")) };
    let [idle, busy, cleared, again] = ["a", "b", "c", "d"].map(codex);
    let mut world = World::with(&[&idle, &busy]);
    world.stop(&idle);
    world.prompt(&busy, "Keep working");
    world.signal(&cleared, HookEvent::Started { cleared: true });
    assert_eq!(world.id_of(&cleared), world.id_of(&idle));

    world.stop(&busy);
    world.signal(&again, HookEvent::Started { cleared: true });
    assert_eq!(world.rows().agents.len(), 3, "either of the two may have cleared");
}

#[test]
fn hooks_and_mcp_are_one_agent_whichever_speaks_first() {
    let hooks = on_host(agent("a", "main"));
    let mcp = Actor { session: "mcp-1".into(), via_mcp: true, alias: Some("me".into()), ..hooks.clone() };
    for order in [[&hooks, &mcp], [&mcp, &hooks]] {
        let mut world = World::new();
        for actor in order.into_iter().chain(order) {
            world.signal(actor, HookEvent::ToolUsed);
        }
        assert_eq!(world.rows().agents.len(), 1);
    }

    let mut world = World::with(&[&hooks]);
    let child = Actor { subagent: Some("x".into()), ..hooks.clone() };
    world.signal(&child, HookEvent::ToolUsed);
    assert_eq!(world.id_of(&mcp), world.id_of(&child));
}

#[test]
fn presence_follows_the_hooks_and_then_the_silence() {
    let a = agent("a", "main");
    let mut world = World::with(&[&a]);
    world.signal(&a, HookEvent::PermissionAsked { about: Some("npm publish".into()), files: Vec::new() });
    assert_eq!((world.presence(&a), world.queue()), (Presence::WaitingForPerson, vec![ItemKind::Attention]));
    world.mail(&a);
    assert_eq!((world.presence(&a), world.queue()), (Presence::Working, vec![]));
    world.stop(&a);
    assert_eq!(world.presence(&a), Presence::TurnOver);
    world.wait(6 * 60);
    assert_eq!(world.presence(&a), Presence::Idle);
    world.prompt(&a, "more work");
    world.wait(5 * 60 + 1);
    assert_eq!(world.presence(&a), Presence::NoSignal);
    for _ in 0..3 {
        world.end(&a);
    }
    assert_eq!(world.presence(&a), Presence::Ended);
    assert_eq!(world.rows().events.iter().filter(|event| event.kind == EventKind::SessionEnd).count(), 1);
}

#[test]
fn a_late_report_is_history_and_holds_nothing() {
    let a = agent("a", "main");
    let mut world = World::with(&[&a]);
    world.stop(&a);
    world.run(Report {
        actor: a.clone(),
        file: Some(body("u.ts", "save")),
        history: true,
        ..Report::default()
    });
    assert_eq!(
        (world.presence(&a), world.rows().holds.len(), world.rows().touches.len()),
        (Presence::TurnOver, 0, 1)
    );
}

#[test]
fn a_told_message_is_queued_then_delivered_and_wakes_only_its_own_developers_agent() {
    let a = agent("a", "main");
    let mut world = World::with(&[&a]);
    world.stop(&a);
    let tell = |world: &mut World, name: &str| {
        let order = PersonCommand::Tell { agent: world.id_of(&a), text: "rebase first".into() };
        world.run(GiveCommand { by: Person { name: name.into(), relayed_by: None }, order });
        world.run(AwaitMessage { actor: a.clone() }).for_model.len()
    };
    assert_eq!(tell(&mut world, "bob"), 0);
    assert!(world.rows().messages.values().all(|message| message.delivered.is_none()));
    assert_eq!(tell(&mut world, "alice"), 2);
    assert!(world.rows().messages.values().all(|message| message.delivered.is_some()));
}

#[test]
fn the_clock_never_goes_back_and_a_restart_gives_grace() {
    let a = agent("a", "main");
    let mut world = World::with(&[&a]);
    world.edit(&a, &plain("f.md"));
    world.room.tick(START - Duration::from_secs(3_600));
    assert_eq!(world.room.now(), world.now);

    world.now = world.now + Duration::from_secs(600);
    world.room.resume(world.now);
    world.wait(29);
    assert_eq!(world.rows().holds.len(), 1);
    world.wait(2);
    assert_eq!(world.rows().holds.len(), 0);
}

#[test]
fn a_headless_run_is_still_there_in_the_morning() {
    for (pause, agents) in [(0, 1), (60, 0)] {
        let a = agent("a", "main");
        let mut world = World::with(&[&a]);
        world.stop(&a);
        world.wait(pause);
        world.end(&a);
        world.wait(10 * 3_600);
        assert_eq!(world.rows().agents.len(), agents);
    }
}
