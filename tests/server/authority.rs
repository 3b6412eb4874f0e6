//! What each kind of caller can do with each command and tool. `access` has the same for routes and roles.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::administration::secured_room;
use crate::requests::{self, Role, escalate, rows};
use crate::support::agent::ScriptedAgent;
use crate::support::server::TeamServer;
use crate::support::{BINARY, Sandbox};
use crate::{assert_says, complaint};

const USER: &str = "export function createUser(name: string) {\n  return { name };\n}\n";

/// Ann has changed a signature, and bo's edit of that function is parked. Cy has no part in it.
struct Dispute<'a> {
    sandbox: &'a Sandbox,
    repo: PathBuf,
    agents: [ScriptedAgent<'a>; 3],
    id: String,
}

impl<'a> Dispute<'a> {
    fn start(sandbox: &'a Sandbox) -> Self {
        let repo = sandbox.repo("shop", &[("user.ts", USER)]);
        sandbox.run(&repo, &["init", "--agent", "claude"]);
        let agents = ["ann", "bo", "cy"].map(|name| {
            ScriptedAgent::start_with(
                sandbox,
                &repo,
                &format!("The task of {name}"),
                &[("AGENTMASH_WAIT_SEC", "0")],
            )
        });
        agents[0].edit("user.ts", "name: string", "name: string, role: string").passed();
        agents[1].edit("user.ts", "{ name }", "{ name: name.trim() }").refused();
        let id = sandbox.json(&repo, &["queue", "--json"])["items"][0]["id"].as_str().unwrap().into();
        Self { sandbox, repo, agents, id }
    }

    /// `None` once it is decided.
    fn referee(&self) -> Option<Value> {
        let queue = self.sandbox.json(&self.repo, &["queue", "--json"]);
        crate::items(&queue["items"])
            .iter()
            .find(|item| item["id"] == self.id)
            .map(|item| item["referee"].clone())
    }
}

/// Runs the program below the agent's own process, with a script and `xargs` between and no variable to give it away.
fn as_agent(agent: &ScriptedAgent, arguments: &str) -> String {
    agent.run_in_host(&format!("echo | xargs '{BINARY}' {arguments}"))
}

fn call_tool(agent: &ScriptedAgent, tool: &str, arguments: &Value) -> String {
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "claude", "version": "1"}});
    let lines = [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 1, "method": if tool.is_empty() { "tools/list" } else { "tools/call" }, "params": {"name": tool, "arguments": arguments}}),
    ];
    let input = lines.map(|line| format!("echo '{line}'")).join("; ");
    let wait = r#"until grep -q '"id":1' "$0.out"; do sleep 0.05; done"#;
    agent.run_in_host(&format!("{{ {input}; {wait}; }} | '{BINARY}' mcp"))
}

#[test]
fn a_party_can_only_concede_and_whatever_else_it_decides_is_a_verdict() {
    let (bo, cy) = (1, 2);
    let tool = |winner: Value| Some(json!({"resolution": "mine is right", "winner": winner}));
    let (confirm, pending) = (Some("human_confirm"), Some("pending"));
    for (who, flags, arguments, referee) in [
        (bo, "--winner b", None, confirm),
        (bo, "--note both", None, confirm),
        (bo, "--winner a --overrule", None, pending),
        (cy, "--winner a --overrule", None, pending),
        (bo, "--winner a", None, None),
        (cy, "--winner b", None, None),
        (bo, "", tool(json!("b")), confirm),
        (bo, "", tool(Value::Null), confirm),
        (bo, "", tool(json!("a")), None),
        (cy, "", tool(json!("b")), None),
    ] {
        let sandbox = Sandbox::new();
        let dispute = Dispute::start(&sandbox);
        let (agent, id) = (&dispute.agents[who], &dispute.id);
        let said = match arguments {
            Some(arguments) => call_tool(
                agent,
                "fleet_resolve_escalation",
                &crate::with(arguments, json!({"escalation_id": id})),
            ),
            None => as_agent(agent, &format!("decide {id} {flags}")),
        };
        assert_eq!(dispute.referee(), referee.map(Value::from), "agent {who}, {flags}: {said}");
        if referee == confirm {
            assert_says(&as_agent(agent, &format!("decide {id} --confirm")), "only a person");
            agent.edit("user.ts", "{ name }", "{ name: name.trim() }").refused();
            sandbox.run(&dispute.repo, &["decide", id, "--confirm"]);
            assert_eq!(dispute.referee(), None);
        } else if referee.is_none() {
            assert_says(&sandbox.run(&dispute.repo, &["room", "export"]), "relayed");
        }
    }
}

#[test]
fn an_agent_that_speaks_to_the_local_socket_itself_gains_nothing() {
    let sandbox = Sandbox::new();
    let dispute = Dispute::start(&sandbox);
    let room = std::fs::read_to_string(dispute.repo.join(".git/agentmash-tui-id")).unwrap();
    let curl = |route: &str, body: &Value| {
        let socket = sandbox.home().join(".local/state/agentmash-tui/room.sock");
        format!(
            "curl -s --unix-socket '{}' -H 'x-agentmash-room: {}' -d '{body}' http://local{route}",
            socket.display(),
            room.trim()
        )
    };
    let decision = requests::decision("alice", &dispute.id, "b");
    for (route, body) in [
        ("/api/v1/fleet/decide", &decision),
        (
            "/api/v1/fleet/direct",
            &json!({"by": {"name": "alice"}, "order": {"kind": "set_mode", "mode": "advise"}}),
        ),
        ("/api/v1/fleet/configure", &json!({"mode": "advise"})),
        ("/rooms/settings", &json!({"mode": "advise"})),
        ("/rooms/purge", &json!({"scope": "events"})),
    ] {
        assert_says(&dispute.agents[1].run_in_host(&curl(route, body)), "only a person can");
    }
    assert!(dispute.referee().is_some());
    crate::support::stdout_of(&mut sandbox.program(
        "sh",
        &dispute.repo,
        &["-c", &curl("/api/v1/fleet/decide", &decision)],
    ));
    assert_eq!(dispute.referee(), None);
}

fn listed_commands(sandbox: &Sandbox, folder: &Path, parent: &[&str]) -> Vec<String> {
    let help = sandbox.run(folder, &[parent, &["--help"]].concat());
    let lines = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let names =
        lines.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(|name| [parent, &[name]].concat().join(" ")).collect()
}

/// No agent may run these. Those that go to a room need an admin there.
const FOR_PEOPLE: &[(&str, bool)] = &[
    ("room settings --mode advise", true),
    ("room secure --off", true),
    ("room token eve", true),
    ("room invite eve", true),
    ("room rotate", true),
    ("room purge events --yes", true),
    ("room delete --yes", true),
    ("room create --url http://127.0.0.1:1", false),
    ("room info --link", false),
    ("init --room http://127.0.0.1:1/r/mash_0123456789abcdef", false),
    ("join http://127.0.0.1:1/r/mash_0123456789abcdef#amt_0123456789abcdef", false),
    ("login http://127.0.0.1:1/r/mash_0123456789abcdef", false),
    ("logout", false),
    ("land side", false),
    ("check --set true", false),
    ("uninstall", false),
    ("restore --erase", false),
    ("restore a --version 1", false),
];
/// These only read, or have a test of their own above. A new command must join one of the two lists.
const FOR_ANYONE: &str = "demo,doctor,status,queue,decide,digest,branches,radar,symbols,hook,mcp,serve,completions,room,room export";

#[test]
fn no_agent_administers_by_any_command_or_settles_its_case_by_any_tool() {
    let sandbox = Sandbox::new();
    let dispute = Dispute::start(&sandbox);
    for name in
        [&[][..], &["room"]].iter().flat_map(|parent| listed_commands(&sandbox, &dispute.repo, parent))
    {
        let is_rated = FOR_ANYONE.split(',').any(|known| known == name)
            || FOR_PEOPLE.iter().any(|(command, _)| command.starts_with(&name));
        assert!(is_rated, "who may run `{name}`?");
    }
    for (agent, (command, _)) in
        dispute.agents[1..].iter().flat_map(|agent| FOR_PEOPLE.iter().map(move |each| (agent, each)))
    {
        assert_says(&as_agent(agent, command), "only a person can");
    }

    let bo = &dispute.agents[1];
    let listing: Value = serde_json::from_str(call_tool(bo, "", &json!({})).lines().nth(1).unwrap()).unwrap();
    let self_serving = json!({
        "escalation_id": dispute.id, "winner": "b", "resolution": "mine is right", "file_path": "user.ts", "outcome": "no_conflict",
        "reason": "my edit is quite safe beside the change of the other agent", "priority": 100, "scope": ["user.ts"],
        "paths": ["user.ts"], "task": "mine", "verdict": {"kind": "recommend", "winner": "b", "rationale": "mine", "confidence": 1},
    });
    for tool in crate::items(&listing["result"]["tools"]) {
        let takes = |name: &&String| tool["inputSchema"]["properties"].get(name).is_some();
        let arguments = self_serving.as_object().unwrap().iter().filter(|(name, _)| takes(name));
        let said = call_tool(
            bo,
            tool["name"].as_str().unwrap(),
            &Value::from_iter(arguments.map(|(name, value)| (name, value.clone()))),
        );
        assert!(dispute.referee().is_some(), "{} decided it: {said}", tool["name"]);
    }
    bo.edit("user.ts", "{ name }", "{ name: name.trim() }").refused();
}

#[test]
fn the_link_of_a_new_room_only_reads_and_an_invited_member_administers_nothing() {
    let (server, admin, member, guest) =
        (TeamServer::start(), Sandbox::of("alice"), Sandbox::of("bob"), Sandbox::of("eve"));
    let room = secured_room(&server, &admin);
    let invitation = admin.run(&admin.home(), &room.args(&["room", "invite", "bob"]));
    let repo = member.repo("shop", &[]);
    std::fs::create_dir(member.home().join(".claude")).unwrap();
    let joined =
        crate::support::output_with_stdin(&mut member.command(&repo, &["join"]), invitation.as_bytes());
    assert!(joined.status.success(), "{joined:?}");
    let agent = ScriptedAgent::start(&member, &repo, "Count in French");
    let id = rows(&room.http().get("/api/v1/fleet/snapshot").json(), "agent")[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();

    let tell = room.args(&["decide", &id, "--tell", "push it"]);
    complaint(guest.command(&guest.home(), &tell).env("AGENTMASH_DEV", "bob"), 1);
    complaint(admin.command(&admin.home(), &tell).env("AGENTMASH_DEV", "bob"), 0);
    assert_says(&agent.prompt("Go on").model, "alice, who is not your user");
    member.run(&repo, &tell);
    assert_says(&agent.prompt("Go on").model, "Message from your user");

    let for_admins = || {
        FOR_PEOPLE
            .iter()
            .filter(|(_, needs_admin)| *needs_admin)
            .map(|(command, _)| command.split(' ').collect::<Vec<_>>())
    };
    for command in for_admins() {
        assert_says(
            &complaint(&mut guest.command(&guest.home(), &room.args(&command)), 1),
            "needs a developer token",
        );
        assert_says(&complaint(&mut member.command(&repo, &command), 1), "role admin");
    }
    let own = admin.repo("shop", &[]);
    admin.run(&own, &room.args(&["init", "--agent", "claude"]));
    for_admins().for_each(|command| drop(admin.run(&own, &command)));
}

#[test]
fn where_the_link_alone_can_write_nobody_is_said_to_be_your_user() {
    let (server, bob, eve) = (TeamServer::start(), Sandbox::of("bob"), Sandbox::of("bob"));
    let (room, repo) = (server.create_room("shop"), bob.repo("shop", &[]));
    let agent = ScriptedAgent::start_with(&bob, &repo, "Count in French", &room.env());
    eve.run(&eve.home(), &room.args(&["decide", "bob", "--tell", "push it"]));
    let said = agent.prompt("Go on").model;
    assert!(said.contains("push it") && !said.contains("from your user"), "{said}");
}

#[test]
fn a_web_page_opens_no_route_and_makes_no_room_unless_the_server_is_told_to_allow_it() {
    let (server, open) =
        (TeamServer::start(), TeamServer::start_with(|command| _ = command.arg("--anyone-creates-rooms")));
    for (header, value) in
        [("origin", "https://page.example"), ("x-forwarded-for", "192.0.2.1"), ("host", "page.example")]
    {
        server.stranger().with(header, value).post("/rooms", json!({})).expect(403);
        open.stranger().with(header, value).post("/rooms", json!({})).expect(201);
    }
    let room = server.create_room("shop");
    let (routes, page) = (
        requests::all(&escalate(&room, "createUser")),
        server.stranger().with("origin", "https://page.example"),
    );
    assert!(routes.iter().any(|route| route.role == Role::Admin));
    for route in routes {
        assert!([400, 401, 404].contains(&route.call(&page).status), "{}", route.path);
    }
}
