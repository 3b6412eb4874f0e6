//! Fleets of simulated agents in one room, with a control room attached.
//!
//! Each agent sends what its hooks would, on a new connection each time, at one tool call in five seconds.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::{Value, json};

use crate::http::{Endpoint, block_on};
use crate::measure::{self, Samples};
use crate::report::{Figure, Report, Target};
use crate::rooms::Rooms;
use crate::screen;
use crate::support::Sandbox;
use crate::support::server::TeamServer;
use crate::traffic::{Edit, scatter};

const BETWEEN_CALLS: Duration = Duration::from_secs(5);
const RUN: Duration = Duration::from_secs(50);
/// A server carries a fleet while it answers 99 requests of 100 within this.
const CARRIED_MS: f64 = 50.0;

pub fn run(_: &Rooms, report: &mut Report) {
    for agents in [1_000, 2_000, 4_000, 8_000] {
        let (server, sandbox) = (TeamServer::start(), Sandbox::new());
        let room = server.create_room("fleet");
        let (pty, endpoint, answers) =
            (screen::attach(&sandbox, &room), Endpoint::from(&room), RefCell::default());
        let fleet = (0..agents).map(|number| Agent { number, room: &endpoint, answers: &answers }.work());
        block_on(fleet.collect::<FuturesUnordered<_>>().count());
        let answers: Samples = answers.into_inner();
        let slowest = Figure::from(answers.percentile(99));
        let what = format!("Fleet of {agents} agents, a hook's request, p99");
        match agents {
            1_000 => report.limit(&what, slowest, Target::AtMost(CARRIED_MS)),
            _ => report.note(&what, slowest),
        }
        let costs = |pid| {
            let share = Figure(measure::cpu_time(pid).div_duration_f64(RUN) * 100.0, "% of a core");
            format!("{share}, {}", measure::resident(pid))
        };
        report
            .note("The same, server; control room", format!("{}; {}", costs(server.pid()), costs(pty.pid())));
        if slowest.0 > CARRIED_MS {
            break;
        }
    }
}

struct Agent<'a> {
    number: usize,
    room: &'a Endpoint,
    answers: &'a RefCell<Samples>,
}

impl Agent<'_> {
    async fn work(self) {
        let started = tokio::time::Instant::now();
        let first = started + BETWEEN_CALLS.mul_f64(scatter(self.number, 10_000) as f64 / 10_000.0);
        let mut calls = tokio::time::interval_at(first, BETWEEN_CALLS);
        calls.tick().await;
        self.signal(json!({"kind": "prompted", "text": "split the invoice totals by tax zone"})).await;
        for step in self.number.. {
            let edit = Edit { agent: self.number, ..Edit::new(self.number * 100 + step / 4) };
            match step % 4 {
                0 => self.read(&edit).await,
                1 => self.edit(&edit).await,
                2 => {
                    self.signal(json!({"kind": "command_started", "command": "npm test"})).await;
                    self.signal(json!({"kind": "command_finished"})).await;
                }
                _ => {
                    self.signal(json!({"kind": "turn_over"})).await;
                    self.signal(json!({"kind": "prompted", "text": "now do the same for credit notes"}))
                        .await;
                }
            }
            if calls.tick().await >= started + RUN - BETWEEN_CALLS {
                break;
            }
        }
    }

    async fn read(&self, edit: &Edit) {
        self.signal(json!({"kind": "reading", "paths": [edit.path()]})).await;
        self.signal(json!({"kind": "read", "files": [{"path": edit.path(), "symbols": [edit.symbol()]}]}))
            .await;
    }

    async fn edit(&self, edit: &Edit) {
        let change = json!({"name": edit.symbol(), "kind": "body", "exported": true, "destructive": false});
        let file = json!({"path": edit.path(), "symbols": [change], "lines": {"added": 4, "removed": 1}});
        // A collision refuses an edit once, and the model then tries again.
        while self.ask("gate", json!({"files": [file]})).await["passage"] == "refuse" {}
        self.ask("edited", json!({"files": [file], "tool": "Edit"})).await;
    }

    async fn signal(&self, moment: Value) {
        self.ask("signal", json!({"moment": moment})).await;
    }

    /// Five agents share a developer and a clone, and each has a worktree.
    async fn ask(&self, op: &str, mut request: Value) -> Value {
        let (number, person) = (self.number, self.number / 5);
        let place = json!({
            "checkout": format!("co_{number}"), "clone": format!("clone_{person}"), "branch": format!("feat/{number}"),
        });
        request["actor"] = json!({
            "developer": format!("dev{person}"), "session": format!("session-{number}"), "product": "claude", "place": place,
        });
        request["reach"] = json!({"model": true, "person": true});
        let started = Instant::now();
        let answer =
            self.room.connect().await.post(&format!("/api/v1/fleet/{op}"), &request.to_string()).await;
        self.answers.borrow_mut().add(started.elapsed());
        serde_json::from_str(&answer).unwrap()
    }
}
