//! Requests and frames, well formed and then bent at random. `FUZZ_SEED` gives another run.

use std::collections::HashMap;
use std::net::TcpListener;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::requests::{self, Role, Route, escalate};
use crate::support::Sandbox;
use crate::support::pty::Pty;
use crate::support::server::agentmash::AgentMashServer;
use crate::support::server::{Room, TeamServer};

struct Fuzzer {
    random: TestRng,
    oddities: Vec<Value>,
    /// Values that are right for a field somewhere: the room's ids, and the words of each kind.
    plausible: HashMap<String, Vec<Value>>,
}

/// The `kind`s of each field that has one. The table's requests have the fields of them all.
const KINDS: [(&str, &str); 4] = [
    (
        "moment",
        "started prompted reading read command_started command_finished edit_failed tool_used \
         permission_asked turn_over ended",
    ),
    ("action", "winner note confirm pin resolve acknowledge tell take_change merge_order ignore"),
    ("order", "tell rename set_mode ignore_path release_hold release_lease release_claim unpin"),
    ("opinion", "reconcile recommend defer_to_human"),
];

/// The fields that take the id of a row, and its table.
const IDS: [(&str, &str); 9] = [
    ("item", "escalation"),
    ("item", "collision"),
    ("item", "wait"),
    ("item", "break"),
    ("escalation", "escalation"),
    ("lease", "lease"),
    ("claim", "claim"),
    ("agent", "agent"),
    ("contract", "contract"),
];

impl Fuzzer {
    fn new() -> Self {
        let seed: u64 = std::env::var("FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap());
        let oddities = json!([
            null,
            true,
            0,
            1,
            -1,
            0.5,
            1e308,
            u32::MAX,
            i64::MAX,
            i64::MIN,
            u64::MAX,
            [],
            {},
            [null],
            [[]],
            [""],
            "",
            " ",
            ".",
            "/",
            "::",
            "a::",
            ".ts::",
            "../x",
            "\u{0}",
            "\u{1b}]0;title\u{7}",
            "é́\u{202e}𝕏İß",
            "<>",
            "%",
            ",",
            "x".repeat(199),
            "日本".repeat(500),
            "a/".repeat(500),
            "commit-",
            "commit-ééééééé",
            "git-commit",
            "worktree",
            "alice",
            "alice-s",
            "bob",
            "co_alice",
            "src/user.ts",
            "createUser",
            "edit",
            "session_end",
            "removed",
            "hand",
            "+275760-09-13T00:00:00Z",
        ]);
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
        Self { random, oddities: crate::items(&oddities).into(), plausible: HashMap::new() }
    }

    fn learn(&mut self, room: &Room) {
        let snapshot = room.http().get("/api/v1/fleet/snapshot").expect(200);
        self.plausible = [("actor".into(), ["alice", "bob", "dan"].map(requests::actor).into())].into();
        for (field, table) in IDS {
            let ids = crate::column(&requests::rows(&snapshot, table).into(), "id");
            self.plausible.entry(field.into()).or_default().extend(ids);
        }
    }

    /// Makes it another request that is well formed, so that each rule is reached.
    fn vary(&mut self, value: &mut Value) {
        for (name, field) in value.as_object_mut().into_iter().flatten() {
            if let Some((_, kinds)) = KINDS.iter().find(|(owner, _)| owner == name) {
                field["kind"] = (*self.pick(&Vec::from_iter(kinds.split(' ')))).into();
            }
            match self.plausible.get(name).filter(|values| !values.is_empty()).cloned() {
                Some(values) => *field = self.pick(&values).clone(),
                None => field.as_array_mut().into_iter().flatten().for_each(|item| self.vary(item)),
            }
            self.vary(field);
        }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Mostly of the same type as `like`, so that it gets past the parser and reaches the rules.
    fn oddity(&mut self, like: &Value) -> Value {
        let (any_will_do, like) = (self.below(4) == 0 || like.is_null(), std::mem::discriminant(like));
        let fitting = self.oddities.iter().filter(|odd| any_will_do || std::mem::discriminant(*odd) == like);
        let fitting: Vec<_> = fitting.cloned().collect();
        self.pick(&fitting).clone()
    }

    fn bend_once(&mut self, value: &mut Value) {
        match (value, self.below(12)) {
            (Value::Object(fields), choice @ 1..) if !fields.is_empty() => {
                let name = fields.keys().nth(self.below(fields.len())).unwrap().clone();
                if choice == 1 { drop(fields.remove(&name)) } else { self.bend_once(&mut fields[&name]) }
            }
            (Value::Array(items), choice @ 1..) if !items.is_empty() => {
                let at = self.below(items.len());
                if choice == 1 { items.push(items[at].clone()) } else { self.bend_once(&mut items[at]) }
            }
            (value, _) => *value = self.oddity(value),
        }
    }

    fn bent(&mut self, value: &Value, times: usize) -> Vec<u8> {
        let mut value = value.clone();
        (0..=self.below(times)).for_each(|_| self.bend_once(&mut value));
        let mut bytes = value.to_string().into_bytes();
        match (self.below(20), self.below(bytes.len())) {
            (0, at) => bytes.truncate(at),
            (1, at) => bytes[at] = self.random.random(),
            _ => {}
        }
        bytes
    }

    fn bent_query(&mut self, path: &str) -> String {
        let Some((route, query)) = path.split_once('?') else { return path.into() };
        let mut pairs: Vec<String> = query.split('&').map(Into::into).collect();
        let at = self.below(pairs.len());
        let odd = self.oddity(&Value::Null);
        let odd = odd.as_str().map_or_else(|| odd.to_string(), Into::into);
        let odd = percent_encoding::utf8_percent_encode(&odd, percent_encoding::NON_ALPHANUMERIC);
        pairs[at] = format!("{}={odd}", pairs[at].split('=').next().unwrap());
        format!("{route}?{}", pairs.join("&"))
    }
}

/// No answer is a 5xx, and what was stored can be read again, by the server and by a client.
fn fuzz_requests(rooms: usize) {
    let (mut fuzzer, mut server, machine) = (Fuzzer::new(), TeamServer::start(), Sandbox::new());
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..rooms {
        let room = server.create_room("shop");
        let mut routes = requests::all(&escalate(&room, "createUser"));
        let takes_input = |route: &Route| route.path.contains('?') || route.method == "POST";
        routes.retain(|route| takes_input(route) && !route.is_socket() && route.path != "/rooms/rotate");
        for number in 0..500 {
            if number % 50 == 0 {
                fuzzer.learn(&room);
            }
            let route = fuzzer.pick(&routes);
            let (path, mut body) = (fuzzer.bent_query(&route.path), route.body.clone());
            fuzzer.vary(&mut body);
            let body = if number % 4 == 0 { body.to_string().into() } else { fuzzer.bent(&body, 3) };
            let answer =
                room.http().try_send(route.method, &path, if route.method == "GET" { b"" } else { &body });
            let sent = format!("{path} {}", String::from_utf8_lossy(&body));
            let answer = answer.unwrap_or_else(|| panic!("no answer to {sent}"));
            assert!(
                answer.status < 300 || (answer.status < 500 && answer.json()["error"].is_string()),
                "{sent}: {answer:?}"
            );
            *if answer.status < 300 { &mut accepted } else { &mut refused } += 1;
        }
        server.restart();
        for route in requests::all("").iter().filter(|route| route.role == Role::Viewer) {
            assert_eq!(route.call(&room.http()).status, 200, "{}", route.path);
        }
        for command in [&["status"][..], &["digest"], &["room", "export"]] {
            assert!(!machine.run(&machine.home(), &room.args(command)).contains('\u{1b}'));
        }
    }
    assert!(accepted > refused / 3 && refused > accepted / 10, "{accepted} accepted and {refused} refused");
}

#[test]
fn bent_requests_never_break_the_server() {
    fuzz_requests(2);
}

#[test]
#[ignore = "needs about a minute"]
fn nor_do_twenty_thousand_of_them() {
    fuzz_requests(40);
}

/// Goes through the views, and quits.
fn assert_is_still_well(mut screen: Pty) {
    assert!(!screen.written().contains("\u{1b}]0;title"), "a frame's escape sequence reached the terminal");
    screen.press("12345678q");
    assert!(screen.wait_for_exit().success(), "{}", screen.screen());
}

#[test]
fn the_control_room_skips_an_agentmash_rooms_bent_frames() {
    let (mut fuzzer, server, machine) = (Fuzzer::new(), AgentMashServer::start(), Sandbox::new());
    let frames =
        include_str!("samples/live-frames.jsonl").lines().map(|line| serde_json::from_str(line).unwrap());
    let mut frames: Vec<Value> = frames.collect();
    let screen = Pty::spawn(&machine.command(&machine.home(), &server.room.args(&[])), 140, 80);
    screen.wait_for("user.ts");
    for round in 0..6 {
        for _ in 0..100 {
            let at = fuzzer.below(frames.len());
            if let Some(event) = frames[at].get_mut("event") {
                (event["id"], event["ts"]) =
                    ((1_000 + fuzzer.below(9_000)).into(), (crate::now() - 1_000).into());
            }
            server.send_frame(&String::from_utf8_lossy(&fuzzer.bent(&frames[at], 3)));
        }
        // An edit by two people is a hot zone, which shows wherever the feed has put it.
        let path = format!("round-{round}.ts");
        ["dan", "erin"].iter().for_each(|developer| server.edit(developer, &path, &["User"]));
        screen.wait_for(&path);
    }
    assert_eq!(server.story().seen.iter().filter(|seen| seen.path == "/live").count(), 1, "it hung up");
    assert_is_still_well(screen);
}

/// A server that says it is ours, and sends on its feed whatever it is given.
fn impostor(frames: std::sync::mpsc::Receiver<Vec<u8>>) -> Room {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut frames = Some(frames);
        for mut stream in listener.incoming().flatten() {
            let mut start = [0; 24];
            let _ = stream.peek(&mut start);
            if let Some(frames) = frames.take_if(|_| start.starts_with(b"GET /api/v1/fleet/feed")) {
                let mut socket = tungstenite::accept(stream).unwrap();
                std::thread::spawn(move || {
                    frames.iter().all(|frame| socket.send(Message::binary(frame)).is_ok())
                });
            } else {
                let _ = std::io::Read::read(&mut stream, &mut [0; 4_096]);
                let info = r#"{"room_ref":"rm_1","features":["fleet"],"items":[]}"#;
                let _ = std::io::Write::write_all(
                    &mut stream,
                    format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{info}").as_bytes(),
                );
            }
        }
    });
    Room { url, key: crate::support::server::agentmash::KEY.into() }
}

#[test]
fn the_control_room_draws_our_own_rooms_bent_frames() {
    let (mut fuzzer, server, machine) = (Fuzzer::new(), TeamServer::start(), Sandbox::new());
    let room = server.create_room("shop");
    let routes = requests::all(&escalate(&room, "createUser"));
    routes.iter().filter(|route| route.role == Role::Agent).for_each(|route| drop(route.call(&room.http())));
    let snapshot = room.http().get("/api/v1/fleet/snapshot").expect(200);
    let (feed, frames) = std::sync::mpsc::channel();
    let screen = Pty::spawn(&machine.command(&machine.home(), &impostor(frames).args(&[])), 140, 50);
    let rounds = std::env::var("FUZZ_FRAMES").map_or(80, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        // The label says when a frame has been drawn, so it is the one part that is left alone.
        let mut changes = snapshot["changes"].clone();
        (0..60).for_each(|_| {
            let at = fuzzer.below(crate::items(&changes).len());
            fuzzer.bend_once(&mut changes[at]);
        });
        let label = format!("round {round}.");
        changes.as_array_mut().unwrap().push(json!({"settings": {"label": label}}));
        feed.send(fuzzer.bent(&json!({"type": "update?", "seq": 1, "at": 1}), 2)).unwrap();
        feed.send(crate::with(snapshot.clone(), json!({"changes": changes})).to_string().into()).unwrap();
        screen.wait_for(&label);
        screen.press(&format!("j{}", round % 8 + 1));
    }
    assert_is_still_well(screen);
}
