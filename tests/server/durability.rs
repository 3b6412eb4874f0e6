//! Nothing acknowledged is lost, and a database that cannot be used is left alone.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::requests::{decision, escalate, rows};
use crate::support::server::{Room, TeamServer, edit_event};
use crate::support::{PATIENCE, stdout_of};
use crate::{assert_says, column, complaint, items, with};

/// The id of each stored event, by its path.
fn stored(room: &Room) -> BTreeMap<String, Value> {
    let (mut ids, mut after) = (BTreeMap::new(), json!(0));
    while !after.is_null() {
        let mut page = room.http().get(&format!("/events?limit=1000&after={after}")).expect(200);
        for event in items(&page["events"]) {
            let earlier = ids.insert(event["file_path"].as_str().unwrap().into(), event["id"].clone());
            assert_eq!(earlier, None, "it is stored twice: {event}");
        }
        after = page["next_after"].take();
    }
    ids
}

/// Sends each report until it is acknowledged, as an outbox does.
fn report_until(
    done: &AtomicBool,
    count: &AtomicUsize,
    room: &Room,
    developer: &str,
) -> Vec<(String, Value)> {
    let mut acknowledged = Vec::new();
    let mut last_answer = std::time::Instant::now();
    loop {
        let path = format!("{developer}/{}.ts", acknowledged.len());
        let event = with(
            edit_event(developer, &path, &[]),
            json!({"report_id": format!("report-{path}"), "git_branch": "main"}),
        );
        // The edits are long past, so the room's live state stays small however many there are.
        let event = with(event, json!({"timestamp": crate::now() - crate::DAY_MS}));
        let Some(answer) = room.http().try_send("POST", "/events", event.to_string().as_bytes()) else {
            assert!(last_answer.elapsed() < PATIENCE, "the server did not come back");
            std::thread::sleep(std::time::Duration::from_millis(2));
            continue;
        };
        assert!(matches!(answer.status, 200 | 201), "{answer:?}");
        acknowledged.push((path, answer.json()["id"].take()));
        last_answer = std::time::Instant::now();
        count.fetch_add(1, Ordering::Relaxed);
        if done.load(Ordering::Relaxed) {
            return acknowledged;
        }
    }
}

fn kill_under_load(rounds: usize) {
    let mut server = TeamServer::start();
    let (room, done, count) = (server.create_room("shop"), AtomicBool::new(false), AtomicUsize::new(0));
    let acknowledged: BTreeMap<_, _> = std::thread::scope(|scope| {
        let writers = ["alice", "bob", "carol", "dan"].map(|developer| {
            let (done, count, room) = (&done, &count, &room);
            scope.spawn(move || report_until(done, count, room, developer))
        });
        for round in 0..rounds {
            let target = count.load(Ordering::Relaxed) + 1 + round * 7 % 23;
            while count.load(Ordering::Relaxed) < target && !writers.iter().any(|writer| writer.is_finished())
            {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            server.restart();
        }
        done.store(true, Ordering::Relaxed);
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert!(acknowledged.len() >= rounds);
    assert_eq!(stored(&room), acknowledged);
    server.stop();
    assert_eq!(
        server.database().query_row("PRAGMA integrity_check", [], |row| row.get(0)),
        Ok("ok".to_owned())
    );
}

#[test]
fn kill_9_under_load_loses_nothing_and_doubles_nothing() {
    kill_under_load(8);
}

#[test]
#[ignore = "needs about a minute"]
fn nor_do_200_rounds_of_it() {
    kill_under_load(200);
}

#[test]
fn a_decision_survives_kill_9() {
    let mut server = TeamServer::start();
    let room = server.create_room("shop");
    let id = escalate(&room, "createUser");
    room.fleet("decide", decision("carol", &id, "b")).expect(200);
    server.restart();
    let cases = rows(&room.http().get("/api/v1/fleet/snapshot").expect(200), "escalation");
    assert_eq!(cases[0]["decision"]["winner"], "b");
    room.fleet("decide", decision("dan", &id, "a")).expect(409);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_said_plainly_and_the_server_goes_on_once_there_is_room() {
    use rustix::process::Resource;
    let mut server = TeamServer::start();
    let room = server.create_room("shop");
    let mut acknowledged =
        BTreeMap::from([("first.ts".to_owned(), json!(room.edit("alice", "first.ts", &[])))]);
    server.limit(
        Resource::Fsize,
        Some(std::fs::metadata(server.data().join("rooms.db-wal")).unwrap().len() + 200_000),
    );
    let refusal = (0..1_000).find_map(|n| {
        let answer = room.http().post("/events", edit_event("alice", &format!("{n}.ts"), &[]));
        acknowledged.extend((answer.status == 201).then(|| (format!("{n}.ts"), answer.json()["id"].take())));
        (answer.status != 201).then_some(answer)
    });
    assert_says(refusal.unwrap().expect(507)["error"].as_str().unwrap(), "disk is full");
    let snapshot = room.http().get("/api/v1/fleet/snapshot").expect(200);
    assert_eq!(rows(&snapshot, "touch").len(), acknowledged.len(), "memory has run ahead of the disk");

    server.limit(Resource::Fsize, None);
    acknowledged.insert("last.ts".into(), room.edit("alice", "last.ts", &[]).into());
    server.restart();
    assert_eq!(stored(&room), acknowledged);
}

/// The database and its log, which a server that refuses to start must not change.
fn files(server: &TeamServer) -> [Option<Vec<u8>>; 2] {
    ["rooms.db", "rooms.db-wal"]
        .map(|name| std::fs::read(server.data().join(name)).ok().filter(|bytes| !bytes.is_empty()))
}

#[track_caller]
fn assert_refuses_to_start(server: &TeamServer, reason: &str) {
    let before = files(server);
    let said = complaint(&mut server.command(), 1);
    assert_says(&said, reason);
    assert_says(&said, "rooms.db");
    assert!(files(server) == before, "the files were changed");
}

fn stopped_with_events() -> (TeamServer, Room, PathBuf) {
    let mut server = TeamServer::start();
    let room = server.create_room("shop");
    (0..100).for_each(|n| _ = room.edit("alice", &format!("{n}.ts"), &[]));
    server.stop();
    let file = server.data().join("rooms.db");
    (server, room, file)
}

#[test]
fn a_truncated_database_is_refused_and_left_alone() {
    let (mut server, room, file) = stopped_with_events();
    let whole = std::fs::read(&file).unwrap();
    let half = whole.len() / 8_192 * 4_096;
    for length in [0, 50, 4_096, half, half + 100, whole.len() - 4_096, whole.len() - 1] {
        std::fs::write(&file, &whole[..length]).unwrap();
        assert_refuses_to_start(&server, "damaged");
    }
    std::fs::write(&file, "not a database, ".repeat(1_024)).unwrap();
    assert_refuses_to_start(&server, "damaged");

    // After `kill -9` there is a log too, which hides the length from SQLite.
    std::fs::write(&file, &whole).unwrap();
    server.restart();
    room.edit("alice", "logged.ts", &[]);
    server.kill();
    std::fs::write(&file, &whole[..half]).unwrap();
    assert_refuses_to_start(&server, "damaged");
    std::fs::remove_file(&file).unwrap();
    assert_refuses_to_start(&server, "missing");

    std::fs::write(&file, &whole).unwrap();
    server.restart();
    assert_eq!(stored(&room).len(), 101);
}

#[test]
fn a_database_from_a_newer_version_or_another_program_is_refused() {
    let (server, ..) = stopped_with_events();
    for (version, reason) in [(99, "newer version"), (0, "not a database of agentmash-tui")] {
        server.database().pragma_update(None, "user_version", version).unwrap();
        assert_refuses_to_start(&server, reason);
    }
}

#[test]
fn a_second_server_keeps_off_the_same_folder() {
    let server = TeamServer::start();
    let data = server.data();
    let second = ["serve", "--listen", "127.0.0.1:0", "--data", data.to_str().unwrap()];
    assert_says(&complaint(&mut server.machine.command(&data, &second), 1), "another server is using");
}

#[test]
fn a_backup_of_a_running_server_can_be_restored() {
    let mut server = TeamServer::start();
    let (room, data, backup) = (server.create_room("shop"), server.data(), server.machine.path("copy.db"));
    room.edit("alice", "before.ts", &[]);
    let back_up = |target: &str| server.machine.command(&data, &["serve", "--data", ".", "--backup", target]);
    stdout_of(&mut back_up("../copy.db"));
    assert_says(&complaint(&mut back_up("rooms.db"), 1), "the database itself");
    room.edit("alice", "after.ts", &[]);

    server.kill();
    std::fs::remove_dir_all(&data).unwrap();
    std::fs::create_dir(&data).unwrap();
    std::fs::copy(backup, data.join("rooms.db")).unwrap();
    server.restart();
    assert_eq!(column(&room.http().get("/events").expect(200)["events"], "file_path"), ["before.ts"]);
}
