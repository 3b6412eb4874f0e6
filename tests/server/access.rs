//! Who may do what.

use serde_json::{Value, json};

use crate::requests::{self, Role, Route, escalate};
use crate::support::server::http::Caller;
use crate::support::server::{Room, TeamServer, edit_event};
use crate::{column, files_holding};

const WRONG_KEY: &str = "mash_00000000000000000000";

fn issue(admin: &Caller, developer: &str, role: &str) -> String {
    let issued = admin.post("/rooms/tokens", json!({"developer": developer, "role": role})).expect(201);
    issued["token"].as_str().unwrap().into()
}

/// Gives the admin's token.
fn secure(room: &Room) -> String {
    let token = issue(&room.http(), "root", "admin");
    room.http().post("/rooms/settings", json!({"token_mode": "any"})).expect(200);
    token
}

/// Gives the old key's caller.
fn rotate(room: &mut Room, grace_minutes: u32) -> Caller {
    let old = room.http();
    let rotated = old.post("/rooms/rotate", json!({"grace_minutes": grace_minutes})).expect(200);
    room.key = rotated["room"].as_str().unwrap().into();
    old
}

/// What a room holds, less its clock.
fn contents(caller: &Caller) -> Value {
    caller.get("/api/v1/fleet/snapshot").expect(200)["changes"].take()
}

/// Whether the request got as far as its route, which may still turn it down on its merits.
#[track_caller]
fn is_admitted(route: &Route, caller: &Caller) -> bool {
    let answer = route.call(caller);
    let is_unknown_item = answer.status == 404 && answer.json()["code"] == "unknown";
    match answer.status {
        401 | 403 => false,
        200 | 201 | 409 => true,
        _ if is_unknown_item => true,
        _ => panic!("{} {}: {answer:?}", route.method, route.path),
    }
}

#[test]
fn bad_credentials_open_no_route() {
    let server = TeamServer::start();
    let (mut room, other) = (server.create_room("shop"), server.create_room("other"));
    let routes = requests::all(&escalate(&room, "createUser"));
    let rotated = rotate(&mut room, 0);
    let admin = room.http().with_token(&secure(&room));
    let revoked = issue(&admin, "mallory", "admin");
    admin.post("/rooms/tokens/revoke", json!({"developer": "mallory"})).expect(200);
    let callers = [
        ("no key", server.stranger()),
        ("a token with no key", server.stranger().with_token(&issue(&admin, "keyless", "admin"))),
        ("a wrong key", server.stranger().with("x-agentmash-room", WRONG_KEY)),
        (
            "the room's ref",
            server
                .stranger()
                .with("x-agentmash-room", admin.get("/rooms/self").json()["room_ref"].as_str().unwrap()),
        ),
        ("a rotated key", rotated.clone()),
        ("a rotated key and an admin's token", rotated.with_token(&issue(&admin, "late", "admin"))),
        ("a revoked token", room.http().with_token(&revoked)),
        ("a made-up token", room.http().with_token("amt_00000000000000000000")),
        ("another room's token", room.http().with_token(&issue(&other.http(), "root", "admin"))),
        ("this room's token and another's key", other.http().with_token(&issue(&admin, "lost", "admin"))),
    ];
    let before = contents(&admin);
    for (who, caller) in &callers {
        for route in &routes {
            let answer = route.call(caller);
            let expected: &[u16] = match route.path.as_str() {
                "/rooms/self" => &[401, 404],
                path if path.starts_with("/api/v1") && matches!(*who, "no key" | "a token with no key") => {
                    &[400]
                }
                _ => &[401],
            };
            assert!(expected.contains(&answer.status), "{who}, {} {}: {answer:?}", route.method, route.path);
            assert!(!answer.text.contains("shop") && !answer.text.contains("alice"), "{who}: {answer:?}");
        }
    }
    assert_eq!(contents(&admin), before);
}

#[test]
fn each_role_opens_its_own_routes_and_those_below() {
    let server = TeamServer::start();
    let tokens = [
        (None, Role::Viewer),
        (Some("viewer"), Role::Viewer),
        (Some("agent"), Role::Agent),
        (Some("decider"), Role::Decider),
        (Some("admin"), Role::Admin),
    ];
    for (token, role) in tokens {
        let room = server.create_room("shop");
        let routes = requests::all(&escalate(&room, "createUser"));
        let admin = room.http().with_token(&secure(&room));
        let caller = token.map_or(room.http(), |token| room.http().with_token(&issue(&admin, "dan", token)));
        for route in routes {
            assert_eq!(
                is_admitted(&route, &caller),
                role >= route.role,
                "{token:?}: {} {}",
                route.method,
                route.path
            );
        }
        if role < Role::Decider {
            let snapshot = admin.get("/api/v1/fleet/snapshot").expect(200);
            assert_eq!(requests::rows(&snapshot, "escalation")[0]["decision"], Value::Null);
        }
    }
}

#[test]
fn a_key_in_its_grace_works_but_administers_nothing() {
    let server = TeamServer::start();
    let mut room = server.create_room("shop");
    let routes = requests::all(&escalate(&room, "createUser"));
    let old = rotate(&mut room, 60);
    for route in routes {
        let needs_more = route.role == Role::Admin || route.path.ends_with("agent-token");
        assert_eq!(is_admitted(&route, &old), !needs_more, "{} {}", route.method, route.path);
    }
    let mut socket = old.socket("/live").unwrap();
    socket.next_of("hello");
    assert_eq!(room.http().post("/rooms/revoke", json!({})).expect(200)["revoked"], 1);
    assert_eq!(socket.close_code(), 4001);
    let refusal = old.get("/rooms/self").expect(404);
    assert_eq!((&refusal["code"], &refusal["rotated"]), (&json!("room_rotated"), &json!(true)));
}

#[test]
fn nothing_leaks_between_rooms() {
    let server = TeamServer::start();
    let (room, other) = (server.create_room("shop"), server.create_room("other"));
    let routes = requests::all(&escalate(&room, "createUser"));
    room.edit("carol", "src/user.ts", &["createUser"]);
    let (before, mut feed) = (contents(&room.http()), room.http().socket("/live").unwrap());
    feed.next_of("hello");
    let neighbour = other.http().with_token(&issue(&other.http(), "dan", "admin"));
    for route in routes {
        let answer = route.call(&neighbour);
        for word in ["shop", "confidential", "bob", "carol", "co_alice"] {
            assert!(!answer.text.contains(word), "{} {}: {answer:?}", route.method, route.path);
        }
    }
    assert_eq!(other.http().get("/activity").status, 410);
    assert_eq!(contents(&room.http()), before);
    let id = room.edit("carol", "src/other.ts", &[]);
    assert_eq!(feed.read().unwrap()["event"]["id"], id);
}

#[test]
fn a_tokens_name_replaces_the_claimed_one() {
    let server = TeamServer::start();
    let room = server.create_room("shop");
    let escalation = escalate(&room, "createUser");
    let admin = room.http().with_token(&secure(&room));
    let dan = room.http().with_token(&issue(&admin, "dan", "decider"));
    dan.post("/events", edit_event("alice", "a.ts", &[])).expect(201);
    dan.post("/api/v1/fleet/decide", requests::decision("alice", &escalation, "a")).expect(200);
    assert_eq!(dan.get("/events?limit=1").json()["events"][0]["developer"], "dan");
    let audit = dan.get("/api/v1/fleet/history/audit?action=escalation.decided").expect(200);
    assert_eq!(column(&audit["items"], "engineer"), ["dan"]);
}

#[test]
fn revoking_a_token_or_deleting_the_room_closes_its_sockets() {
    let server = TeamServer::start();
    let room = server.create_room("shop");
    let admin = room.http().with_token(&secure(&room));
    let dan = room.http().with_token(&issue(&admin, "dan", "viewer"));
    let paths = ["/live", "/api/v1/fleet/feed"];
    let (dans, others) =
        (paths.map(|path| dan.socket(path).unwrap()), paths.map(|path| admin.socket(path).unwrap()));
    let mut stream = dan.stream("/api/v1/stream").unwrap();
    stream.next_of("hello");

    admin.post("/rooms/tokens/revoke", json!({"developer": "dan"})).expect(200);
    assert_eq!(dans.map(|mut socket| socket.close_code()), [4001, 4001]);
    assert_eq!(stream.next_of("close")["code"], 4001);

    admin.send("DELETE", "/rooms", b"").expect(200);
    assert_eq!(others.map(|mut socket| socket.close_code()), [4003, 4003]);
    assert_eq!(admin.get("/rooms/self").expect(404)["deleted"], true);
    assert_eq!(admin.get("/audit").expect(200)["entries"][0]["action"], "room.deleted");
}

#[test]
fn a_secured_room_always_keeps_an_admin() {
    let server = TeamServer::start();
    let room = server.create_room("shop");
    room.http().post("/rooms/settings", json!({"token_mode": "any"})).expect(409);
    let admin = room.http().with_token(&secure(&room));
    admin.post("/rooms/tokens/revoke", json!({"developer": "root"})).expect(409);
}

#[test]
fn the_server_keeps_no_key_or_token() {
    let server = TeamServer::start();
    let room = server.create_room("findable-label");
    let token = secure(&room);
    let event = crate::with(
        edit_event("root", "a.ts", &[]),
        json!({"task_hint": format!("use {} and {token}", room.key)}),
    );
    room.http().with_token(&token).post("/events", event).expect(201);
    assert_ne!(files_holding(&server.data(), "findable-label"), [""; 0]);
    for secret in [&room.key, &token] {
        assert_eq!(files_holding(&server.data(), secret), [""; 0]);
    }
}

#[test]
fn the_api_prefix_takes_a_bearer_and_no_key_in_the_url() {
    let server = TeamServer::start();
    let (room, stranger) = (server.create_room("shop"), server.stranger());
    let bearer = |value: &str| stranger.with("authorization", &format!("Bearer {value}"));
    bearer(&room.key).get("/api/v1/activity").expect(200);
    stranger.get(&format!("/activity?room={}", room.key)).expect(200);
    stranger.socket(&format!("/api/v1/live?room={}", room.key)).unwrap().next_of("hello");
    let refusals = [
        (stranger.get(&format!("/api/v1/activity?room={}", room.key)), 400, "key_in_url"),
        (stranger.get("/api/v1/activity"), 400, "room_required"),
        (bearer("amt_0123456789").get("/api/v1/activity"), 400, "invalid_credentials"),
        (bearer("amp_0123456789").get("/api/v1/activity"), 401, "invalid_token"),
        (
            bearer(WRONG_KEY).with("x-agentmash-room", &room.key).get("/api/v1/activity"),
            400,
            "ambiguous_credentials",
        ),
    ];
    for (answer, status, code) in refusals {
        assert_eq!(answer.expect(status)["code"], code);
        assert_eq!(answer.header("x-request-id"), answer.json()["request_id"].as_str());
    }
}
