//! A room that cannot be asked never reads like an empty one, through MCP or `status`.

use std::net::TcpListener;

use serde_json::json;

use crate::session::{Session, assert_says};
use crate::support::Sandbox;
use crate::support::server::TeamServer;
use crate::support::server::agentmash::AgentMashServer;

#[track_caller]
fn assert_unknown(env: &[(&str, &str)], cause: &str) {
    let sandbox = Sandbox::new();
    let repo = sandbox.repo("shop", &[]);
    let mut mcp = Session::start_with(&sandbox, &repo, "test", env);
    let status = |args| {
        let output = sandbox.command(&repo, args).envs(env.iter().copied()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stdout).unwrap()
    };
    let who = mcp.text("who_is_working_on_what", json!({}));
    for text in
        [who, mcp.error("fleet_status", json!({})), status(&["status"]), status(&["status", "--json"])]
    {
        assert_says(&text.to_lowercase(), &["unknown", cause]);
        assert!(
            !["nobody", "no other", "no agent is", "mash_k"]
                .iter()
                .any(|calm| text.to_lowercase().contains(calm)),
            "{text}"
        );
    }
    assert_eq!(status(&["status", "--line"]), "agents unknown\n");
}

#[test]
fn a_repository_that_was_never_connected() {
    assert_unknown(&[], "not connected");
}

#[test]
fn a_room_that_is_switched_off() {
    assert_unknown(&[("AGENTMASH_DISABLE", "1")], "agentmash_disable");
}

#[test]
fn a_room_that_is_down_or_refuses_the_key() {
    let mut server = TeamServer::start();
    let room = server.create_room("shop");
    assert_unknown(&[room.env()[0], ("AGENTMASH_ROOM", "mash_keythatnoroomhas000")], "refused");
    server.kill();
    assert_unknown(&room.env(), "unreachable");
}

#[test]
fn a_room_that_hangs() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let short = [("AGENTMASH_TIMEOUT_MS", "200"), ("AGENTMASH_MCP_TIMEOUT_MS", "200")];
    assert_unknown(
        &[("AGENTMASH_URL", &url), ("AGENTMASH_ROOM", "mash_keythatnoroomhas000"), short[0], short[1]],
        "in time",
    );
}

#[test]
fn a_room_that_answers_500_or_html() {
    let server = AgentMashServer::start();
    for (status, cause) in [(500, "failed"), (200, "could not be read")] {
        server.story().failure = Some((status, "<html>Bad gateway</html>".into()));
        assert_unknown(&server.room.env(), cause);
    }
}
