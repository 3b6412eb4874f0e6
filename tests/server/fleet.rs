//! Races over HTTP, held requests, retention and the audit trail.

use std::sync::Barrier;

use serde_json::{Value, json};

use crate::requests::{actor, change, decision, escalate, rows};
use crate::support::eventually;
use crate::support::server::http::Answer;
use crate::support::server::{Room, TeamServer};
use crate::{DAY_MS, assert_says, column, items};

fn at_once(clients: usize, request: impl Fn(usize) -> Answer + Sync) -> Vec<Answer> {
    let start = Barrier::new(clients);
    std::thread::scope(|scope| {
        let (start, request) = (&start, &request);
        let racers = (0..clients).map(|client| {
            scope.spawn(move || {
                start.wait();
                request(client)
            })
        });
        racers.collect::<Vec<_>>().into_iter().map(|racer| racer.join().unwrap()).collect()
    })
}

fn history(room: &Room, records: &str) -> Value {
    room.http().get(&format!("/api/v1/fleet/history/{records}")).expect(200)["items"].take()
}

#[test]
fn fifty_clients_racing_for_one_lease_get_one_grant() {
    let mut server = TeamServer::start();
    let room = server.create_room("shop");
    let acquire = |n| {
        room.fleet(
            "acquire-lease",
            json!({"actor": actor(&format!("dev{n}")), "scope": ["pay"], "ttl_seconds": 600}),
        )
    };
    let leases: Vec<Value> = at_once(50, acquire).iter().map(|answer| answer.expect(200)).collect();
    let in_state = |leases: &[Value], state: &str| -> Vec<Value> {
        leases.iter().filter(|lease| lease["state"] == state).map(|lease| lease["id"].clone()).collect()
    };
    assert_eq!((in_state(&leases, "granted").len(), in_state(&leases, "requested").len()), (1, 49));
    server.restart();
    let stored = rows(&room.http().get("/api/v1/fleet/snapshot").expect(200), "lease");
    assert_eq!((in_state(&stored, "granted"), stored.len()), (in_state(&leases, "granted"), 50));
}

#[test]
fn two_people_deciding_at_once_get_one_decision() {
    let server = TeamServer::start();
    for _ in 0..10 {
        let room = server.create_room("shop");
        let (id, people) = (escalate(&room, "createUser"), [("carol", "a"), ("dan", "b")]);
        let answers = at_once(2, |n| room.fleet("decide", decision(people[n].0, &id, people[n].1)));
        let first = answers.iter().position(|answer| answer.status == 200).unwrap();
        assert_says(answers[1 - first].expect(409)["error"].as_str().unwrap(), people[first].0);
        let case = rows(&room.http().get("/api/v1/fleet/snapshot").expect(200), "escalation").remove(0);
        assert_eq!(case["decision"]["winner"], people[first].1);
        assert_eq!(column(&history(&room, "audit?action=escalation.decided"), "engineer"), [people[first].0]);
    }
}

#[test]
fn a_waiting_edit_survives_kill_9_and_is_released_by_the_decision() {
    let mut server = TeamServer::start();
    let room = server.create_room("shop");
    let mut control_room = room.http().socket("/api/v1/fleet/feed?attending=1").unwrap();
    control_room.next_of("snapshot");
    let id = escalate(&room, "createUser");
    server.restart();
    let gate = || room.fleet("gate", json!({"actor": actor("bob"), "files": [change("createUser", "body")]}));
    let way =
        |wait_ms: u32| room.fleet(&format!("await-way?wait_ms={wait_ms}"), json!({"actor": actor("bob")}));
    assert_eq!(
        (gate().expect(200)["passage"].take(), way(50).expect(200)),
        (json!("wait"), json!({"clear": false}))
    );
    let answers =
        at_once(2, |n| if n == 0 { way(50_000) } else { room.fleet("decide", decision("carol", &id, "b")) });
    assert_eq!(answers[0].expect(200)["clear"], true);
    assert_eq!(gate().expect(200)["passage"], "pass");
}

/// Makes everything that is stored `days` older, as if the server had been off for that long.
fn age(server: &mut TeamServer, days: i64) {
    server.stop();
    let older = format!("ts = ts - {0}, body = json_set(body, '$.ts', ts - {0})", days * DAY_MS);
    let sql = format!(
        "UPDATE events SET {older}, arrived = arrived - {}; UPDATE slim_edits SET {older}; UPDATE audit SET {older}",
        days * DAY_MS
    );
    server.database().execute_batch(&sql).unwrap();
    server.restart();
}

#[test]
fn events_turn_slim_after_a_week_and_go_after_five_but_the_audit_trail_stays() {
    let mut server = TeamServer::start();
    let (room, patient) = (server.create_room("shop"), server.create_room("patient"));
    patient.http().post("/rooms/settings", json!({"retention_days": 30})).expect(200);
    patient.edit("alice", "kept.ts", &[]);
    let id = escalate(&room, "createUser");
    room.fleet("decide", decision("carol", &id, "a")).expect(200);
    // More than one step of pruning.
    (0..600).for_each(|n| _ = room.edit("dan", &format!("src/{}.ts", n % 7), &[]));
    let trail = || {
        let step =
            |entry: &Value| ["action", "engineer", "product", "branch"].map(|field| entry[field].clone());
        items(&history(&room, "audit?action=escalation")).iter().map(step).collect::<Vec<_>>()
    };
    let expected = [
        [json!("escalation.decided"), json!("carol"), Value::Null, Value::Null],
        [json!("escalation.opened"), json!("bob"), json!("claude"), json!("feat/shared")],
    ];
    let steps = trail();
    assert_eq!(
        steps.iter().map(|step| &step[..2]).collect::<Vec<_>>(),
        expected.each_ref().map(|step| &step[..2])
    );
    assert_eq!(steps[1], expected[1]);

    age(&mut server, 8);
    let fresh = room.edit("dan", "fresh.ts", &[]);
    eventually("pruning", || (column(&history(&room, "events"), "seq") == [fresh]).then_some(()));
    assert_eq!(items(&history(&room, "slim-edits?limit=1000")).len(), 601);
    assert_eq!(items(&history(&patient, "events")).len(), 1);
    assert_eq!(room.http().socket("/live?after=1").unwrap().read().unwrap()["replay"], "reset");
    let digest =
        server.machine.json(&server.machine.home(), &room.args(&["digest", "--since", "9d", "--to", "json"]));
    assert_eq!(digest["totals"]["edits"], 602);
    assert_eq!(trail(), steps);

    age(&mut server, 30);
    eventually("pruning", || (column(&history(&room, "slim-edits"), "path") == ["fresh.ts"]).then_some(()));
    assert_eq!(trail(), steps);
    assert!(!history(&room, "audit").to_string().contains("confidential"));
}

#[test]
fn a_note_that_is_sent_twice_is_one_note() {
    let mut server = TeamServer::start();
    let room = server.create_room("shop");
    let note = json!({"developer": "alice", "id": "note-1", "symbol": "pay", "kind": "edit", "text": "mind the tests"});
    at_once(5, |_| room.fleet("note", note.clone())).iter().for_each(|answer| drop(answer.expect(200)));
    server.restart();
    room.fleet("note", note).expect(200);
    assert_eq!(column(&history(&room, "notes"), "text"), ["mind the tests"]);
}
