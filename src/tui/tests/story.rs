//! Rooms to look at, made by running real requests through the rules.

use std::time::Duration;

use crate::protocol::request::*;
use crate::protocol::*;
use crate::room::{Room, Rule};

/// Thursday 12 March 2026, 14:00 UTC.
pub const START: Timestamp = Timestamp(1_773_324_000_000);

pub struct Story {
    pub room: Room,
    pub now: Timestamp,
}

pub fn path(text: &str) -> RepoPath {
    RepoPath::parse(text).unwrap()
}

/// An edit that does `kind` to one exported declaration.
pub fn change(file: &str, name: &str, kind: ChangeKind) -> FileChange {
    let symbol = SymbolChange {
        name: name.into(),
        kind,
        exported: true,
        destructive: kind > ChangeKind::Body,
        renamed_to: None,
    };
    let lines = LineCount { added: name.len() as u32, removed: file.len() as u32 % 5 };
    FileChange { path: path(file), symbols: vec![symbol], lines, line: Some(12), ..FileChange::default() }
}

impl Story {
    pub fn new() -> Self {
        let mut room = Room::new(Rows::default(), Seq::default(), START);
        room.set_attended(true);
        Self { room, now: START }
    }

    pub fn wait(&mut self, seconds: u64) {
        self.now = self.now + Duration::from_secs(seconds);
        self.room.tick(self.now);
    }

    #[track_caller]
    pub fn run<R: Rule>(&mut self, request: R) -> R::Answer {
        self.room.run(request, self.now).unwrap()
    }

    pub fn signal(&mut self, actor: &Actor, event: HookEvent) -> HookAnswer {
        self.run(Signal { actor: actor.clone(), event, listeners: Listeners { model: true, person: true } })
    }

    /// An agent in a checkout of its developer's clone, which is a worktree unless it is on `main`.
    pub fn join(&mut self, developer: &str, product: Product, branch: &str, task: &str) -> Actor {
        let place = Place {
            checkout: Some(format!("{developer}/{branch}").into()),
            clone: Some(developer.into()),
            branch: Some(branch.into()),
            worktree: None,
        };
        let session = format!("session-{}", self.room.rows().agents.len()).into();
        let actor = Actor { developer: developer.into(), session, product, place, ..Actor::default() };
        self.signal(&actor, HookEvent::Prompted { text: Some(task.into()), prompt_id: None, report: None });
        actor
    }

    pub fn gate(&mut self, actor: &Actor, file: &FileChange) -> GateOutcome {
        self.run(Gate { actor: actor.clone(), files: vec![file.clone()], ..Gate::default() }).outcome
    }

    /// As an agent does it: again after one refusal.
    #[track_caller]
    pub fn edit(&mut self, actor: &Actor, mut file: FileChange) {
        assert!(
            (0..2).any(|_| self.gate(actor, &file) == GateOutcome::Pass),
            "{} was not let through",
            file.path
        );
        file.after = Some(ContentHash::of(self.room.seq().to_string().as_bytes()));
        self.run(Edited {
            actor: actor.clone(),
            tool: Some("Edit".into()),
            files: vec![file],
            ..Edited::default()
        });
    }

    /// `second` waits for a decision on `name`.
    pub fn dispute(&mut self, first: &Actor, second: &Actor, file: &str, name: &str) -> EscalationId {
        self.edit(first, change(file, name, ChangeKind::Signature));
        assert_eq!(self.gate(second, &change(file, name, ChangeKind::Body)), GateOutcome::Wait);
        let symbol = Symbol::at(&path(file), name);
        self.room
            .rows()
            .escalations
            .values()
            .find(|case| case.is_open() && case.covers(&symbol))
            .unwrap()
            .id
            .clone()
    }

    /// `author`'s new signature of `name` breaks `uses` in `user`'s checkout.
    pub fn break_uses(&mut self, author: &Actor, user: &Actor, file: &str, name: &str, uses: Vec<UseSite>) {
        self.edit(author, change(file, name, ChangeKind::Signature));
        let changed = ContractChange {
            symbol: name.into(),
            change: BreakKind::Arity,
            defined_in: path(file),
            before: format!("{name}(amount)"),
            after: Some(format!("{name}(amount, country)")),
            ..ContractChange::default()
        };
        let changes = vec![(changed, Some("4be1c09a77d2".into()))];
        self.run(PublishContracts {
            developer: author.developer.clone(),
            place: author.place.clone(),
            changes,
        });
        let contract =
            self.room.rows().contracts.values().find(|row| &*row.change.symbol == name).unwrap().id.clone();
        let found = vec![FoundBreak { contract, uses, reachable: true }];
        self.run(ReportBreaks { developer: user.developer.clone(), place: user.place.clone(), found });
    }

    fn rewrite(&mut self, actor: &Actor, command: &str, file: &str) {
        self.signal(actor, HookEvent::CommandStarted { command: command.into(), risks: Vec::new() });
        self.wait(2);
        self.signal(actor, HookEvent::CommandFinished { read: Vec::new() });
        let change = FileChange {
            path: path(file),
            after: Some(ContentHash::of(b"formatted")),
            ..FileChange::default()
        };
        let files = vec![Observed { change, age_ms: 1_000, clean: false }];
        self.run(ReportWorktree {
            developer: actor.developer.clone(),
            place: actor.place.clone(),
            files,
            ..ReportWorktree::default()
        });
    }

    /// An afternoon with one item of each kind. The five agents belong to `developers`, in turn.
    pub fn afternoon(developers: [&str; 5]) -> Self {
        use ChangeKind::{Added, Body};
        let mut story = Self::new();
        let deletes = story.join(developers[0], Product::from("claude"), "main", "add soft deletes to users");
        let login =
            story.join(developers[1], Product::from("codex"), "login", "add a login route with rate limits");
        let vat = story.join(developers[2], Product::from("gemini"), "vat", "split VAT by zone");
        let tidy =
            story.join(developers[0], Product::from("codex"), "main", "tidy the models and format them");
        let csv = story.join(developers[4], Product::from("claude"), "csv", "export invoices as CSV");
        // Work on one branch meets wherever it is done.
        let login = Actor {
            place: Place {
                branch: Some(if developers[0] == developers[1] { "login" } else { "main" }.into()),
                ..login.place
            },
            ..login
        };
        let site = |file, line| UseSite { path: path(file), line };

        story.edit(&vat, change("src/billing/invoice.ts", "invoiceTotal", Body));
        story.signal(&vat, HookEvent::TurnOver);
        story.wait(130);
        story.edit(&csv, change("src/billing/invoice.ts", "invoiceTotal", Body));
        story.edit(&csv, change("src/routes/index.ts", "exportRoute", Added));
        story.edit(&login, change("src/routes/index.ts", "loginRoute", Added));
        story.edit(&deletes, change("src/models/order.ts", "cancelOrder", Body));
        story.signal(&tidy, HookEvent::ToolUsed);
        story.wait(125);
        let uses = vec![site("src/billing/invoice.ts", 42), site("src/routes/export.ts", 17)];
        story.break_uses(&vat, &csv, "src/billing/tax.ts", "vat", uses);
        story.rewrite(&tidy, "prettier --write .", "src/models/order.ts");
        story.coordinate(&vat, &csv);
        story.wait(40);
        let escalation = story.dispute(&deletes, &login, "src/models/user.ts", "createUser");
        let uses = vec![site("src/routes/signup.ts", 8), site("test/user.test.ts", 21)];
        story.run(ReportBlastRadius {
            developer: deletes.developer.clone(),
            escalation: escalation.clone(),
            uses,
        });
        let opinion = Opinion::Recommend {
            winner: "a".into(),
            rationale: "the login route can adapt to the new parameter".into(),
            confidence: 0.8,
        };
        story.run(SubmitVerdict { actor: vat.clone(), escalation, opinion });
        story.wait(5);
        assert_eq!(story.gate(&tidy, &change("src/models/order.ts", "orderTotal", Body)), GateOutcome::Wait);
        story.signal(&vat, HookEvent::CommandStarted { command: "npm test".into(), risks: Vec::new() });
        story.signal(
            &csv,
            HookEvent::PermissionAsked { about: Some("npm install papaparse".into()), files: Vec::new() },
        );
        story.wait(4);
        story
    }

    /// What agents do through the fleet tools.
    fn coordinate(&mut self, one: &Actor, other: &Actor) {
        let rates = vec![Symbol::from("src/billing/rates.ts::zoneRates")];
        let purpose = Purpose { kind: "feature_add".into(), detail: None };
        let work = DeclaredWork {
            actor: one.clone(),
            branch: None,
            touched: rates.clone(),
            purpose,
            kind: ChangeKind::Body,
            destructive: false,
            assignment: None,
        };
        self.run(PublishIntent { work, preflight: false });
        for actor in [one, other] {
            self.run(AcquireLease {
                actor: actor.clone(),
                scope: rates.clone(),
                priority: 0,
                ttl_seconds: Some(600),
            });
        }
        self.run(ClaimWork {
            actor: other.clone(),
            task: "CSV export".into(),
            paths: vec![path("src/export")],
            ..ClaimWork::default()
        });
        let (symbol, text) =
            ("src/models/user.ts::createUser".into(), "keep deletedAt optional for old callers".into());
        self.run(AppendNote {
            developer: one.developer.clone(),
            actor: Some(one.clone()),
            id: "note-1".into(),
            symbol,
            kind: NoteKind::Intent,
            text,
        });
    }

    pub fn team() -> Self {
        Self::afternoon(["alice", "bob", "carol", "alice", "dan"])
    }

    pub fn solo() -> Self {
        Self::afternoon(["alice"; 5])
    }

    /// 30 agents, over 200 queue items and 5,000 files.
    pub fn crowd() -> Self {
        let mut story = Self::new();
        let join = |n| {
            story.join(
                "alice",
                Product::from("claude"),
                &format!("task-{n}"),
                &format!("carry out step {n} of the migration"),
            )
        };
        let agents: Vec<_> = (0..30).map(join).collect();
        let mut write = |agent: usize, files| {
            drop(story.run(Edited { actor: agents[agent].clone(), files, ..Edited::default() }))
        };
        for batch in 0..500 {
            let file = |n| {
                change(
                    &format!("packages/p{}/src/m{}/file{batch}x{n}.ts", batch % 40, batch % 7),
                    &format!("step{batch}x{n}"),
                    ChangeKind::Added,
                )
            };
            write(batch % 30, (0..10).map(file).collect());
        }
        for (one, other) in (0..21).flat_map(|one| (0..one).map(move |other| (one, other))).take(200) {
            let file = change(
                &format!("shared/pair{one}x{other}.ts"),
                &format!("shared{one}x{other}"),
                ChangeKind::Body,
            );
            [one, other].into_iter().for_each(|agent| write(agent, vec![file.clone()]));
        }
        for pair in 11..14 {
            story.dispute(
                &agents[2 * pair],
                &agents[2 * pair + 1],
                &format!("core/api{pair}.ts"),
                &format!("handleCall{pair}"),
            );
        }
        story.wait(3);
        story
    }
}
