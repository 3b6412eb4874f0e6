//! Random interleavings of many agents, people, clock jumps and restarts.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::fleet::work;
use super::forecast::{trial, work_on};
use super::*;

const AGENTS: usize = 6;
const NAMES: [&str; 3] = ["save", "load", "drop"];

#[derive(Debug, Clone)]
enum Step {
    Edit {
        agent: usize,
        file: usize,
        name: usize,
        kind: ChangeKind,
        out_of_time: bool,
        is_reported: bool,
    },
    Signal(usize, HookEvent),
    Declare {
        agent: usize,
        name: usize,
        kind: ChangeKind,
        is_episode: bool,
    },
    Lease {
        agent: usize,
        names: Vec<usize>,
        priority: i64,
        ttl: u32,
    },
    RenewOrRelease {
        pick: usize,
        renew: bool,
    },
    Verdict {
        agent: usize,
        pick: usize,
        side: Side,
    },
    Decide {
        pick: usize,
        action: Action,
    },
    DecideAgain {
        pick: usize,
        side: Side,
    },
    Observe {
        agent: usize,
        file: usize,
        content: u8,
    },
    /// The scout reports these files as changed in every worktree, with this verdict on the first pair.
    Forecast {
        files: Vec<usize>,
        merge: Merge,
        hunk: bool,
        is_committed: bool,
    },
    Contracts {
        agent: usize,
        names: Vec<usize>,
        is_committed: bool,
    },
    Breaks {
        agent: usize,
        pick: usize,
        files: Vec<usize>,
    },
    /// The answer never arrives, so the sender asks again.
    LostAnswer {
        agent: usize,
        file: usize,
        name: usize,
        kind: ChangeKind,
    },
    SetMode(Mode),
    Attend(bool),
    Jump(i64),
    Restart {
        down_for: u64,
    },
    Snapshot,
}

fn step() -> impl Strategy<Value = Step> {
    let (agent, three, pick) = (|| 0..AGENTS, || 0..3usize, || 0..64usize);
    let kind = || select(&[ChangeKind::Body, ChangeKind::Body, ChangeKind::Signature, ChangeKind::Removed]);
    let moments = vec![
        HookEvent::TurnOver,
        HookEvent::Prompted { text: Some("some task".into()), prompt_id: None, report: None },
        HookEvent::ToolUsed,
        HookEvent::TurnFailed,
        HookEvent::CommandStarted { command: "make".into(), risks: Vec::new() },
        HookEvent::PermissionAsked { about: None, files: Vec::new() },
        HookEvent::Read { files: vec![FileSeen { path: path("f0.ts"), ..FileSeen::default() }] },
        HookEvent::Ended { reason: None },
    ];
    let actions = vec![
        winner(Side::A),
        winner(Side::B),
        Action::Note { text: "so".into() },
        Action::Confirm,
        Action::Both,
        Action::TakeChange,
        Action::MergeOrder { first: Side::B },
        Action::Ignore,
        Action::Tell,
    ];
    let (rarely, mostly) = (|| prop::bool::weighted(0.15), prop::bool::weighted(0.85));
    let some = || prop::sample::subsequence(vec![0usize, 1, 2], 0..=3);
    prop_oneof![
        3 => (some(), select(Merge::ALL), any::<bool>(), any::<bool>())
            .prop_map(|(files, merge, hunk, is_committed)| Step::Forecast { files, merge, hunk, is_committed }),
        2 => (agent(), some(), any::<bool>()).prop_map(|(agent, names, is_committed)| Step::Contracts { agent, names, is_committed }),
        2 => (agent(), pick(), some()).prop_map(|(agent, pick, files)| Step::Breaks { agent, pick, files }),
        2 => (agent(), three(), three(), kind()).prop_map(|(agent, file, name, kind)| Step::LostAnswer { agent, file, name, kind }),
        12 => (agent(), three(), three(), kind(), rarely(), mostly)
            .prop_map(|(agent, file, name, kind, out_of_time, is_reported)| Step::Edit { agent, file, name, kind, out_of_time, is_reported }),
        5 => (agent(), select(moments)).prop_map(|(agent, event)| Step::Signal(agent, event)),
        2 => (agent(), three(), kind(), any::<bool>()).prop_map(|(agent, name, kind, is_episode)| Step::Declare { agent, name, kind, is_episode }),
        3 => (agent(), prop::collection::vec(0..8usize, 1..3), 0..3i64, 1..90u32)
            .prop_map(|(agent, names, priority, ttl)| Step::Lease { agent, names, priority, ttl }),
        2 => (pick(), any::<bool>()).prop_map(|(pick, renew)| Step::RenewOrRelease { pick, renew }),
        2 => (agent(), pick(), select(Side::ALL)).prop_map(|(agent, pick, side)| Step::Verdict { agent, pick, side }),
        3 => (pick(), select(actions)).prop_map(|(pick, action)| Step::Decide { pick, action }),
        1 => (pick(), select(Side::ALL)).prop_map(|(pick, side)| Step::DecideAgain { pick, side }),
        1 => (agent(), three(), any::<u8>()).prop_map(|(agent, file, content)| Step::Observe { agent, file, content }),
        1 => prop_oneof![select(Mode::ALL).prop_map(Step::SetMode), Just(Step::SetMode(Mode::Guard)), any::<bool>().prop_map(Step::Attend)],
        2 => select(&[-600, -5, 2, 20, 45, 130, 400]).prop_map(Step::Jump),
        1 => prop_oneof![(0..200u64).prop_map(|down_for| Step::Restart { down_for }), Just(Step::Snapshot)],
    ]
}

/// Four agents share a folder, one of them a subagent. Two have worktrees.
fn actor(index: usize) -> Actor {
    match index {
        3 => Actor { subagent: Some("x".into()), ..actor(0) },
        4.. => agent(&format!("s{index}"), &format!("tree{index}")),
        _ => agent(&format!("s{index}"), "main"),
    }
}

fn nth<T: Clone>(items: impl Iterator<Item = T>, pick: usize) -> Option<T> {
    let items: Vec<T> = items.collect();
    items.get(pick % items.len().max(1)).cloned()
}

fn over_the_wire(change: &Change) -> Change {
    serde_json::from_str(&serde_json::to_string(change).unwrap()).unwrap()
}

struct Run {
    world: World,
    /// All the changes ever made, applied in order, as a database would have them.
    stored: Rows,
    /// The latest snapshot, and the changes since.
    replica: Rows,
    seq: Seq,
    winners: BTreeMap<EscalationId, Decision>,
}

impl Run {
    /// A rejection must leave nothing behind.
    fn attempt<R: Rule>(&mut self, request: R) -> Option<R::Answer> {
        self.world.wait(0);
        let before = self.world.rows().clone();
        let answer = self.world.room.run(request, self.world.now).ok();
        assert!(answer.is_some() || *self.world.rows() == before);
        answer
    }

    fn take(&mut self, step: Step) {
        self.world.now = self.world.now + Duration::from_millis(300);
        let rows = self.world.rows();
        match step {
            Step::Edit { agent, file, name, kind, out_of_time, is_reported } => {
                let file = change(&format!("f{file}.ts"), NAMES[name], kind);
                let gate = Gate {
                    actor: actor(agent),
                    files: vec![file.clone()],
                    out_of_time,
                    listeners: EVERYONE,
                    unexamined: vec![file.path.clone()],
                    ..Gate::default()
                };
                if self.world.run(gate).outcome == GateOutcome::Pass && is_reported {
                    self.world.wrote(&actor(agent), &file);
                }
            }
            Step::Signal(agent, event) => drop(self.world.signal(&actor(agent), event)),
            Step::Declare { agent, name, kind, is_episode } => {
                let work = work(&Actor { via_mcp: true, ..actor(agent) }, NAMES[name], kind);
                if is_episode {
                    self.attempt(RecordEpisode { work, blast_radius: None });
                } else {
                    self.attempt(PublishIntent { work, preflight: false });
                }
            }
            Step::Lease { agent, names, priority, ttl } => {
                let spelled = |name: &usize| {
                    ["f0::save", "one", "a::one", "b::one", "two", "a::two", "three", "four"][*name].into()
                };
                self.attempt(AcquireLease {
                    actor: actor(agent),
                    scope: names.iter().map(spelled).collect(),
                    priority,
                    ttl_seconds: Some(ttl),
                });
            }
            Step::RenewOrRelease { pick, renew } => {
                let Some(lease) = nth(rows.leases.values(), pick).cloned() else { return };
                let owner = (0..AGENTS).map(actor).find(|actor| {
                    agents::recognise(&self.world.room, actor).is_some_and(|agent| agent.id == lease.agent)
                });
                let (actor, lease) = (owner.unwrap_or_else(|| actor(0)), lease.id);
                if renew {
                    self.attempt(RenewLease { actor, lease, ttl_seconds: None })
                } else {
                    self.attempt(ReleaseLease { actor, lease })
                };
            }
            Step::Verdict { agent, pick, side } => {
                let Some(escalation) = nth(rows.escalations.keys().cloned(), pick) else { return };
                let opinion =
                    Opinion::Recommend { winner: side.to_string(), rationale: "so".into(), confidence: 0.5 };
                self.attempt(SubmitVerdict { actor: actor(agent), escalation, opinion });
            }
            Step::Decide { pick, action } => {
                let Some(item) = nth(queue(rows, RoomKind::Own).into_iter(), pick) else { return };
                self.attempt(Decide { by: person(), item: item.id, action, overrule: false, seen: None });
            }
            Step::DecideAgain { pick, side } => {
                let Some(id) = nth(rows.escalations.keys().cloned(), pick) else { return };
                self.attempt(Decide {
                    by: person(),
                    item: (*id).into(),
                    action: winner(side),
                    overrule: false,
                    seen: None,
                });
            }
            Step::Observe { agent, file, content } => {
                self.world.observe(&actor(agent), &[plain(&format!("f{file}.ts"))], &content.to_string())
            }
            Step::Forecast { files, merge, hunk, is_committed } => {
                let names: Vec<_> = files.iter().map(|file| format!("f{file}.ts")).collect();
                let files: Vec<&str> = names.iter().map(String::as_str).collect();
                let mut works =
                    ["main", "tree4", "tree5"].map(|name| work_on(name, &files, 1, self.world.room.now()));
                works
                    .iter_mut()
                    .flat_map(|work| &mut work.files)
                    .for_each(|file| file.uncommitted = !is_committed);
                let trials =
                    files.first().map(|file| trial("tree4", "tree5", file, merge, &[&hunk.to_string()]));
                self.world.forecast("clone", works.into(), trials.into_iter().collect());
                let conflicts =
                    self.world.rows().collisions.values().filter(|it| it.merge == Merge::Conflict);
                let conflicts: Vec<&str> = conflicts.map(|collision| &*collision.a.path).collect();
                if merge != Merge::Unknown {
                    assert_eq!(
                        conflicts,
                        Vec::from_iter(files.first().copied().filter(|_| merge == Merge::Conflict))
                    );
                }
            }
            Step::Contracts { agent, names, is_committed } => {
                let change = |name: &usize| {
                    let change = ContractChange {
                        symbol: NAMES[*name].into(),
                        defined_in: path("f0.ts"),
                        ..ContractChange::default()
                    };
                    (change, is_committed.then(|| "abcdef12".into()))
                };
                let changes = names.iter().map(change).collect();
                self.attempt(PublishContracts {
                    developer: "alice".into(),
                    place: actor(agent).place,
                    changes,
                });
            }
            Step::Breaks { agent, pick, files } => {
                let uses = files
                    .iter()
                    .map(|file| UseSite { path: path(&format!("f{file}.ts")), line: 1 })
                    .collect();
                let found = nth(rows.contracts.keys().cloned(), pick).map(|contract| FoundBreak {
                    contract,
                    uses,
                    reachable: true,
                });
                self.attempt(ReportBreaks {
                    developer: "alice".into(),
                    place: actor(agent).place,
                    found: Vec::from_iter(found),
                });
            }
            Step::LostAnswer { agent, file, name, kind } => {
                let edit = change(&format!("f{file}.ts"), NAMES[name], kind);
                let first = self.world.gate(&actor(agent), &edit).outcome;
                let items = self.world.queue().len();
                let again = self.world.gate(&actor(agent), &edit).outcome;
                if first == GateOutcome::Wait {
                    assert_eq!(
                        (again, self.world.queue().len()),
                        (first, items),
                        "asking again changed the ruling"
                    );
                }
            }
            Step::SetMode(mode) => self.world.order(PersonCommand::SetMode { mode }),
            Step::Attend(attended) => self.world.room.set_attended(attended),
            Step::Jump(seconds) => {
                self.world.now = Timestamp(self.world.now.0 + seconds * 1_000);
                self.world.wait(0);
            }
            Step::Restart { down_for } => {
                self.world.room = Room::new(self.stored.clone(), self.seq, self.world.room.now());
                self.world.now = self.world.now + Duration::from_secs(down_for);
                self.world.room.resume(self.world.now);
            }
            Step::Snapshot => self.replica = rows.snapshot().map(|change| over_the_wire(&change)).collect(),
        }
    }

    fn check(&mut self) {
        for update in self.world.room.take_updates() {
            assert!(update.after == self.seq && update.seq > self.seq);
            self.seq = update.seq;
            for change in update.changes.iter().map(over_the_wire) {
                self.stored.apply(change.clone());
                self.replica.apply(change);
            }
        }
        let rows = self.world.rows();
        assert!(self.stored == *rows && self.replica == *rows, "a copy differs from the live state");
        check_leases(rows);
        check_waits(rows);
        check_references(rows);
        for case in rows.escalations.values() {
            let first = case
                .decision
                .as_ref()
                .map(|decision| &*self.winners.entry(case.id.clone()).or_insert(decision.clone()));
            assert_eq!(first, case.decision.as_ref(), "a decision changed");
            assert!(case.decision.is_some() || !self.winners.contains_key(&case.id), "a decision was lost");
        }
    }
}

/// No row outlives what it refers to, and every item can be described and answered.
fn check_references(rows: &Rows) {
    for side in rows.collisions.values().flat_map(|collision| [&collision.a, &collision.b]) {
        assert!(rows.touches.contains_key(side) && rows.agents.contains_key(&side.agent), "{side:?}");
    }
    assert!(rows.breaks.values().all(|found| rows.contracts.contains_key(&found.contract)));
    for item in queue(rows, RoomKind::Own) {
        assert_ne!(item.headline(rows), format!("{} {}", item.kind(), item.id));
        assert_ne!(item.subject.actions(rows), []);
    }
}

fn check_leases(rows: &Rows) {
    let in_state = |state| rows.leases.values().filter(move |lease| lease.state == state);
    for granted in in_state(LeaseState::Granted) {
        let is_kin = |other: &Lease| rows.agents[&other.agent].is_kin(&rows.agents[&granted.agent]);
        assert!(in_state(LeaseState::Granted).all(|other| !other.overlaps(granted) || is_kin(other)));
    }
    for request in in_state(LeaseState::Requested) {
        let is_ahead =
            |other: &Lease| other.id != request.id && other.is_live() && other.priority >= request.priority;
        assert!(
            rows.leases.values().any(|other| is_ahead(other) && other.overlaps(request)),
            "it waits for nothing"
        );
    }
}

/// Whoever waits, waits for something that is still there, and no two agents wait for each other's files.
fn check_waits(rows: &Rows) {
    let holder_ahead_of = |wait: &Wait| match &wait.obstacle {
        Obstacle::File { holder, .. } if wait.is_in_hook() => Some(holder.clone()),
        _ => None,
    };
    for wait in rows.waits.values().filter(|wait| !wait.is_cleared()) {
        match &wait.obstacle {
            Obstacle::Decision { escalation } => assert!(rows.escalations[escalation].is_open()),
            Obstacle::File { checkout, path, holder } => {
                assert_eq!(rows.holds[&(checkout.clone(), path.clone())].agent, *holder)
            }
            Obstacle::Acknowledgement { .. } => assert!(!wait.is_in_hook()),
        }
        let waits_back = |holder| {
            rows.waits_of(&holder).any(|theirs| holder_ahead_of(theirs).as_ref() == Some(&wait.agent))
        };
        assert!(!holder_ahead_of(wait).is_some_and(waits_back), "a circle of waits");
    }
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_invariants_hold_whatever_happens(steps in prop::collection::vec(step(), 1..100)) {
        let (stored, replica, seq, winners) = Default::default();
        let mut run = Run { world: World::new(), stored, replica, seq, winners };
        for step in steps {
            run.take(step);
            run.check();
        }

        // With nobody doing anything, every hook and lease is let go, and in the end nothing live is left.
        run.world.now = run.world.room.now();
        for _ in 0..40 {
            run.world.wait(95);
        }
        run.check();
        let rows = run.world.rows();
        prop_assert!(rows.waits.values().all(|wait| !wait.is_in_hook()) && rows.holds.is_empty());
        prop_assert!(rows.leases.values().all(|lease| !lease.is_live()));
        for _ in 0..5 {
            for item in queue(run.world.rows(), RoomKind::Own).iter().filter(|item| item.kind() == ItemKind::Attention) {
                run.world.try_decide(&item.id, Action::Ignore).unwrap();
            }
            run.world.wait(18 * 24 * 3_600);
        }
        run.check();
        prop_assert_eq!(run.world.rows().all().collect::<Vec<_>>(), vec![]);
    }
}
