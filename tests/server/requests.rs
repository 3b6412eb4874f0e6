//! Every route of a room, each with a request that is well formed and the least role that may send it.

use serde_json::{Value, json};

use crate::support::server::http::{Answer, Caller};
use crate::support::server::{Room, edit_event};
use crate::with;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Viewer,
    Agent,
    Decider,
    Admin,
}

#[derive(Clone)]
pub struct Route {
    pub method: &'static str,
    pub path: String,
    pub role: Role,
    pub body: Value,
}

impl Route {
    pub fn is_socket(&self) -> bool {
        self.path.contains("/live") || self.path.contains("/fleet/feed")
    }

    /// A socket or a stream answers with its first frame.
    pub fn call(&self, caller: &Caller) -> Answer {
        if self.is_socket() {
            let (status, text) = match caller.socket(&self.path) {
                Ok(mut socket) => (200, socket.read().unwrap().to_string()),
                Err(status) => (status, String::new()),
            };
            return Answer { status, head: String::new(), text };
        }
        match (self.path.as_str(), &self.body) {
            ("/api/v1/stream", _) => caller.stream(&self.path).map_or_else(
                |refusal| refusal,
                |mut stream| Answer {
                    status: 200,
                    head: String::new(),
                    text: stream.next_of("hello").to_string(),
                },
            ),
            (path, Value::Null) => caller.send(self.method, path, b""),
            (path, body) => caller.send(self.method, path, body.to_string().as_bytes()),
        }
    }
}

/// An agent in a checkout of its own, on the branch that all of them share.
pub fn actor(developer: &str) -> Value {
    json!({"developer": developer, "session": format!("{developer}-s"), "product": "claude", "place": place(developer)})
}

fn place(developer: &str) -> Value {
    json!({"checkout": format!("co_{developer}"), "clone": format!("clone_{developer}"), "branch": "feat/shared"})
}

pub fn change(name: &str, kind: &str) -> Value {
    json!({
        "path": "src/user.ts", "lines": {"added": 3, "removed": 1}, "line": 4, "before": "aa", "after": "bb",
        "symbols": [{"name": name, "kind": kind, "exported": true, "destructive": kind != "body"}],
        "imports": [{"name": "connect", "from": "src/db.ts"}],
    })
}

pub fn task_of(developer: &str) -> String {
    format!("the confidential task of {developer}")
}

/// Alice changes the signature of `name`, and bob's edit of it waits. Gives the escalation's id.
pub fn escalate(room: &Room, name: &str) -> String {
    for developer in ["alice", "bob"] {
        let prompted = json!({"kind": "prompted", "text": task_of(developer)});
        room.fleet("signal", json!({"actor": actor(developer), "moment": prompted})).expect(200);
    }
    room.fleet("edited", json!({"actor": actor("alice"), "files": [change(name, "signature")]})).expect(200);
    let ruling =
        room.fleet("gate", json!({"actor": actor("bob"), "files": [change(name, "body")]})).expect(200);
    assert_eq!(ruling["class"], "C", "{ruling}");
    let cases = rows(&room.http().get("/api/v1/fleet/snapshot").expect(200), "escalation");
    cases.iter().find(|case| case["decision"].is_null()).unwrap()["id"].as_str().unwrap().into()
}

/// The rows of one table in a frame.
pub fn rows(frame: &Value, table: &str) -> Vec<Value> {
    crate::items(&frame["changes"]).iter().filter_map(|change| change["put"].get(table).cloned()).collect()
}

pub fn decision(by: &str, item: &str, side: &str) -> Value {
    json!({"by": {"name": by}, "item": item, "action": {"kind": "winner", "side": side}})
}

/// Those that would spoil the room for the others come last.
pub fn all(escalation: &str) -> Vec<Route> {
    let route = |method, path: &str, role, body| Route { method, path: path.into(), role, body };
    let (get, post) = (
        |path: &str| route("GET", path, Role::Viewer, Value::Null),
        |path: &str, role, body| route("POST", path, role, body),
    );
    let mut routes = Vec::new();
    for prefix in ["", "/api/v1"] {
        routes.extend(READS.map(|path| get(&format!("{prefix}{path}"))));
        routes.extend(writes().map(|(path, body)| post(&format!("{prefix}{path}"), Role::Agent, body)));
    }
    routes.extend(OTHER_READS.map(get));
    routes.extend(
        fleet(escalation)
            .into_iter()
            .map(|(op, role, body)| post(&format!("/api/v1/fleet/{op}"), role, body)),
    );
    routes.extend([
        post("/api/v1/fleet/agent-token", Role::Decider, json!({})),
        post("/rooms/settings", Role::Admin, json!({"retention_days": 9, "branch_memory": "on"})),
        route("GET", "/rooms/tokens", Role::Admin, Value::Null),
        post("/rooms/tokens", Role::Admin, json!({"developer": "erin", "role": "viewer"})),
        post("/rooms/tokens/revoke", Role::Admin, json!({"developer": "erin"})),
        post("/rooms/revoke", Role::Admin, Value::Null),
        post("/rooms/purge", Role::Admin, json!({"scope": "prompts"})),
        post("/rooms/rotate", Role::Admin, json!({"grace_minutes": 60})),
        route("DELETE", "/rooms", Role::Admin, Value::Null),
    ]);
    routes
}

const READS: [&str; 9] = [
    "/events?minutes=60&limit=100",
    "/events?after=0&limit=100",
    "/check?file_path=src/user.ts&developer=dan&symbols=createUser&imports=connect&branch=x&memory=1",
    "/activity?minutes=60&developer=dan",
    "/collisions?minutes=60&developer=alice&advisory=1&memory=1",
    "/claims?paths=src&symbols=createUser&exclude=dan",
    "/team?developer=dan",
    "/branches?developer=alice&claims=1",
    "/live?after=0",
];

const OTHER_READS: [&str; 10] = [
    "/api/v1/stream",
    "/api/v1/room",
    "/rooms/self",
    "/audit",
    "/api/v1/fleet/snapshot",
    "/api/v1/fleet/feed?attending=1",
    "/api/v1/fleet/history/events?limit=50&path=src&symbol=createUser&since=0&before=9999",
    "/api/v1/fleet/history/audit?action=escalation&developer=bob",
    "/api/v1/fleet/history/notes?symbol=createUser",
    "/api/v1/fleet/history/slim-edits?since=0",
];

fn writes() -> [(&'static str, Value); 5] {
    let sender = |rest| with(json!({"developer": "dan", "session_id": "dan-1"}), rest);
    let event = json!({"timestamp": crate::now(), "delayed_ms": 5, "diff": {"before": "a", "after": "b", "edits": 1}});
    [
        ("/events", with(edit_event("dan", "src/user.ts", &["createUser"]), event)),
        (
            "/resolutions",
            sender(json!({"file_path": "a.ts", "outcome": "pr", "url": "https://x.example/1", "note": "n"})),
        ),
        (
            "/claims",
            sender(
                json!({"task": "tidy", "paths": ["src"], "symbols": ["User"], "ttl_minutes": 5, "branch": "b"}),
            ),
        ),
        ("/claims/release", sender(json!({"all": true}))),
        (
            "/branches/settled",
            sender(json!({"state": "merged", "branch": "b", "commits": ["abcdef0"], "into": "main"})),
        ),
    ]
}

fn fleet(escalation: &str) -> Vec<(&'static str, Role, Value)> {
    use Role::{Admin, Agent, Decider};
    let host = json!({"host": {"machine": "m1", "pid": 1, "started": 1}, "tmux_pane": "%1"});
    let (agent, scout, person) = (
        |rest| with(json!({"actor": with(actor("dan"), host.clone())}), rest),
        |rest| with(json!({"developer": "dan", "place": place("dan")}), rest),
        |rest| with(json!({"by": {"name": "dan"}}), rest),
    );
    let (file, uses) = (change("findUser", "signature"), json!([{"path": "src/app.ts", "line": 3}]));
    let work = agent(
        json!({"touched": ["user::save"], "purpose": {"kind": "refactor", "detail": "d"}, "assignment": "a", "kind": "body", "destructive": false}),
    );
    let contract = json!({"symbol": "vat", "change": "arity", "defined_in": "tax.ts", "before": "vat(a)", "after": "vat(a, b)",
        "search": {"accepts": [{"parameters": [{"name": "a", "passing": "position", "optional": false}]}]}});
    let opinion = json!({"kind": "recommend", "winner": "a", "rationale": "it was first", "confidence": 0.5,
        "merge_plan": "both", "question": "which?"});
    // These three have the fields of their other kinds too, for the fuzzer to switch between.
    let seen = json!([{"path": "src/user.ts", "content": "aa", "symbols": ["createUser"]}]);
    let event = json!({"kind": "command_started", "command": "git stash", "risks": [{"kind": "discard", "checkout": "co_dan", "owner": {"session": "s"}, "mark": "aa"}],
        "cleared": true, "text": "tidy the user model", "paths": ["src/user.ts"], "files": seen, "read": seen});
    let action = json!({"kind": "winner", "side": "a", "note": "n", "text": "t", "outcome": "merged",
        "reason": "alice changes another function here", "first": "b"});
    let order = json!({"kind": "ignore_path", "path": "dist", "ignored": true, "agent": "a", "text": "t",
        "name": "n", "mode": "strict", "checkout": "co_alice", "lease": "l", "claim": "c", "decision": escalation});
    vec![
        ("signal", Agent, agent(json!({"moment": event, "reach": {"model": true, "person": true}}))),
        ("gate", Agent, agent(json!({"files": [file], "strict": false, "out_of_time": false}))),
        ("edited", Agent, agent(json!({"files": [file], "tool": "Edit", "prompt_id": "p1", "report": "r1"}))),
        ("near", Agent, agent(json!({"paths": ["src/user.ts"]}))),
        ("await-way", Agent, agent(json!({"reading": ["src/user.ts"]}))),
        ("heard", Role::Agent, json!({"developer": "dan", "messages": ["msg-1"]})),
        ("await-message", Agent, agent(json!({}))),
        (
            "acknowledge",
            Agent,
            agent(json!({"path": "src/user.ts", "reason": "alice changes another function here"})),
        ),
        (
            "report",
            Agent,
            agent(
                json!({"kind": "edit", "file": file, "task": "t", "summary": "s", "ts": crate::now(), "history": true}),
            ),
        ),
        ("resolve-path", Agent, scout(json!({"path": "b.ts", "outcome": "merged"}))),
        ("claim", Agent, agent(json!({"task": "tidy", "paths": ["docs"], "until_merged": true}))),
        ("release-claims", Agent, agent(json!({"paths": ["docs"]}))),
        (
            "settle-branch",
            Agent,
            scout(json!({"fate": "landed", "branch": "b", "files": ["a.ts"], "dirty": []})),
        ),
        ("whoami", Agent, agent(json!({"branch": "b"}))),
        ("intent", Agent, work.clone()),
        ("episode", Agent, with(work, json!({"blast_radius": uses}))),
        ("acquire-lease", Agent, agent(json!({"scope": ["pay"], "priority": 1, "ttl_seconds": 60}))),
        ("renew-lease", Agent, agent(json!({"lease": "lease-1", "ttl_seconds": 60}))),
        ("release-lease", Agent, agent(json!({"lease": "lease-1"}))),
        ("await-directive", Agent, agent(json!({"escalation": escalation}))),
        ("verdict", Agent, agent(json!({"escalation": escalation, "opinion": opinion}))),
        (
            "note",
            Agent,
            scout(json!({"id": "note-1", "symbol": "createUser", "kind": "edit", "text": "mind the tests"})),
        ),
        (
            "survey",
            Agent,
            scout(
                json!({"hand_edits": true, "files": [{"change": file, "age_ms": 9}], "contains": ["abcdef0"]}),
            ),
        ),
        ("contracts", Agent, scout(json!({"changes": [[contract, "abcdef0"]]}))),
        (
            "breaks",
            Agent,
            scout(json!({"found": [{"contract": "contract-1", "uses": uses, "reachable": true}]})),
        ),
        ("blast-radius", Agent, scout(json!({"escalation": escalation, "uses": uses}))),
        (
            "losses",
            Agent,
            scout(json!({"is_removed": false, "losses": [{"id": "lost-1",
            "culprits": [{"author": {"session": "s"}, "command": "sh tidy.sh", "since": 1}],
            "files": [{"path": "a.ts", "authors": [null], "lines": {"added": 1, "removed": 0}, "is_kept": true}]}]})),
        ),
        ("forecast", Agent, scout(json!({"clone": "cl_dan", "seen": 1, "trials": [], "works": []}))),
        ("gone", Agent, scout(json!({"agents": ["agent-99"]}))),
        ("decide", Decider, person(json!({"item": escalation, "action": action, "overrule": false}))),
        (
            "relay-decision",
            Decider,
            agent(json!({"escalation": escalation, "resolution": "alice first", "winner": "a"})),
        ),
        ("direct", Decider, person(json!({"order": order}))),
        ("configure", Admin, person(json!({"mode": "guard", "window_minutes": 30, "stream_diffs": true}))),
    ]
}

#[test]
fn the_table_has_every_route_of_the_server() {
    let routes = all("");
    let sources = [
        include_str!("../../src/server/routes/mod.rs"),
        include_str!("../../src/server/routes/fleet.rs"),
        include_str!("../../src/protocol/request/mod.rs"),
    ];
    let lines = sources.iter().flat_map(|source| source.lines());
    let declarations = lines.filter(|line| line.contains(".route(") || line.contains(" -> "));
    let open = ["/healthz", "/api/config", "/auth/cli/start", "/r/{key}"];
    let names: Vec<_> = declarations.filter_map(|line| line.split('"').nth(1)).collect();
    assert!(names.len() > 50, "the routes are no longer declared where this test looks");
    for name in names.into_iter().filter(|name| !open.contains(name)) {
        let is_listed = routes.iter().any(|route| route.path.split('?').next().unwrap().ends_with(name));
        assert!(is_listed, "add {name} to the table, so that access to it is tested and it is fuzzed");
    }
}
