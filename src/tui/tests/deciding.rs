//! What the keys that decide do, checked in the room that they act on.

use super::story::{change, path};
use super::*;
use crate::protocol::request::{Action, Decide, Gate, GateOutcome, HookEvent};
use crate::protocol::{ChangeKind, Escalation, Handling, Mode, Notice, Outcome, Person, Product, Rows, Side};

impl Desk {
    pub(super) fn team() -> Self {
        Self::at(Story::team(), 120, 40)
    }

    pub(super) fn rows(&self) -> &Rows {
        self.story.room.rows()
    }

    /// Someone else picks side `a` of the first item.
    pub(super) fn decide_elsewhere(&mut self) {
        let (by, item) = (Person { name: "bob".into(), relayed_by: None }, self.app.room.queue[0].id.clone());
        let action = Action::Winner { side: Side::A, note: None };
        self.story.run(Decide { by, item, action, overrule: false, seen: None });
    }

    fn escalation(&self) -> &Escalation {
        self.rows().escalations.values().next().unwrap()
    }
}

#[test]
fn a_decision_is_sent_after_three_seconds_and_enter_never_hurries_it() {
    let mut desk = Desk::team();
    desk.press("b enter enter").wait(2).shows("sending in 1s").shows("▸ ■ Class C");
    assert_eq!(desk.sent(), 0);
    desk.wait(1).hides("Class C").shows("▸ ◐ Turn");
    assert_eq!(desk.escalation().winner(), Some(Side::B));
}

#[test]
fn undo_takes_it_back_and_another_key_replaces_it() {
    let mut desk = Desk::team();
    desk.press("b u").wait(4);
    assert_eq!(desk.sent(), 0);
    desk.press("b a").wait(3);
    assert_eq!((desk.sent(), desk.escalation().winner()), (1, Some(Side::A)));
}

#[test]
fn leaving_the_screen_sends_what_is_waiting() {
    for key in ["q", "ctrl-c", "ctrl-z", "e"] {
        let mut desk = Desk::team();
        assert_eq!(desk.press("a").press(key).escalation().winner(), Some(Side::A), "{key}");
    }
}

#[test]
fn a_decision_that_was_not_stored_stays_with_its_text_and_can_be_sent_again() {
    let mut desk = Desk::team();
    desk.failure = Some("the room is unreachable".into());
    desk.press("n").write("use an overload").press("enter").wait(3).wait(20).press("3");
    desk.shows("✗ Failed: Decision on createUser: “use an overload”. The room is unreachable.");
    desk.failure = None;
    desk.press("S").hides("Failed");
    assert_eq!(desk.escalation().decision.as_ref().unwrap().note.as_deref(), Some("use an overload"));
}

#[test]
fn the_second_of_two_deciders_is_told_and_overrules_only_on_a_yes() {
    let mut desk = Desk::team();
    desk.press("b").decide_elsewhere();
    desk.wait(3)
        .shows("✗ Failed")
        .press("u 2")
        .select("createUser")
        .press("b")
        .shows("Overrule the decision");
    assert_eq!(desk.press("n").wait(3).escalation().winner(), Some(Side::A));
    assert_eq!(desk.press("b y").wait(3).escalation().winner(), Some(Side::B));
}

#[test]
fn a_key_meant_for_an_item_that_just_went_decides_nothing() {
    let mut desk = Desk::team();
    desk.decide_elsewhere();
    desk.follow();
    desk.press("b").shows("just went away").wait(4);
    assert_eq!(desk.sent(), 0);
}

#[test]
fn a_key_acts_on_the_item_that_was_drawn_while_others_pour_in_above_it() {
    let mut story = Story::crowd();
    let late: Vec<_> = (0..10)
        .map(|n| story.join("alice", Product::from("codex"), &format!("late-{n}"), "come in late"))
        .collect();
    let mut desk = Desk::at(story, 80, 24);
    desk.press("pgdn pgdn j j");
    let cursor_row = |desk: &mut Desk| {
        desk.screen()
            .lines()
            .enumerate()
            .find(|(_, line)| line.contains("▸ ×"))
            .map(|(row, line)| (row, line[..60].to_owned()))
            .unwrap()
    };
    let drawn = cursor_row(&mut desk);
    for (n, pair) in late.chunks(2).enumerate() {
        desk.story.dispute(&pair[0], &pair[1], &format!("late{n}.ts"), &format!("lateComer{n}"));
        desk.follow();
        assert_eq!(cursor_row(&mut desk), drawn);
    }
    desk.press("x").wait(3);
    let settled: Vec<_> =
        desk.rows().collisions.values().filter(|collision| collision.settled.is_some()).collect();
    assert!(
        matches!(settled[..], [only] if drawn.1.contains(&format!("{} ", only.rating.shared[0]))),
        "{settled:?}"
    );
}

#[test]
fn each_kind_of_item_is_settled_by_a_key_from_the_footer() {
    let mut desk = Desk::at(Story::team(), 80, 24);
    for (hint, keys) in [
        ("c confirm", "c"),
        ("b alice·codex first", "b"),
        ("x dismiss", "x"),
        ("T take the change", "T"),
        ("t tell", "t"),
        ("r resolve", "r m"),
    ] {
        assert!(desk.screen().lines().last().unwrap().contains(hint), "{hint}:\n{}", desk.screen());
        desk.press(keys).wait(3).wait(1).hides("Failed");
    }
    desk.shows("Nothing needs you");
    assert_eq!(desk.escalation().winner(), Some(Side::A));
    assert!(desk.rows().breaks.values().all(|found| found.handling == Handling::Taken));
    assert!(desk.rows().rewrites.values().all(|rewrite| rewrite.handling == Handling::Told));
}

#[test]
fn a_pull_request_needs_its_link_which_then_shows_and_is_copied() {
    let mut desk = Desk::team();
    desk.press("3 r p").write("412").press("enter").shows("starts with https://").press("ctrl-u");
    desk.send(Msg::Paste("https://example.com/pull/412\n".into()));
    desk.press("enter").wait(3).shows("✓ pr").shows("https://example.com/pull/412").press("y");
    assert_eq!(desk.effects.last(), Some(&Effect::Copy("https://example.com/pull/412".into())));
    let outcomes: Vec<_> =
        desk.rows().collisions.values().filter_map(|row| Some(row.settled.as_ref()?.outcome)).collect();
    assert_eq!(outcomes, [Outcome::PullRequest]);
}

#[test]
fn pasted_text_and_alt_keys_decide_nothing() {
    let mut desk = Desk::team();
    desk.send(Msg::Paste("abxq".into()));
    desk.send(Msg::AltKey("b".parse().unwrap()));
    desk.press("n").write("draft");
    desk.send(Msg::AltKey("b".parse().unwrap()));
    assert_eq!(desk.wait(4).shows("› draft").sent(), 0);
    desk.press("esc /").write("half a word");
    desk.send(Msg::AltKey("b".parse().unwrap()));
    desk.shows("half a word");
}

#[test]
fn a_message_shows_as_waiting_until_it_is_heard() {
    let mut story = Story::new();
    let agent = story.join("alice", Product::from("claude"), "main", "add soft deletes");
    let mut desk = Desk::at(story, 120, 40);
    desk.press("tab t").write("leave the schema alone").press("enter").shows("message ◐ waiting");
    let heard = desk.story.signal(&agent, HookEvent::ToolUsed).for_model;
    assert!(matches!(&heard[..], [Notice::Tell { text, .. }] if text == "leave the schema alone"));
    desk.wait(1).shows("message ✓ heard");
}

#[test]
fn orders_reach_the_room() {
    let mut desk = Desk::team();
    desk.press("w").write("ask bob first").press("enter 2").shows("ask bob first");
    desk.press("a").wait(3).wait(1).select("createUser").press("p").wait(3).shows("Standing decisions 1");
    desk.press("p").wait(3).hides("Standing decisions");
    desk.press("1 tab N ctrl-u").write("deletes").press("enter").shows("alice·deletes");
    desk.press("6");
    for (row, is_gone) in
        [("granted", "asked for"), ("CSV export", "Claims"), ("src/billing/tax.ts", "src/billing/tax.ts  ")]
    {
        desk.shows(is_gone).select(row).press("x").wait(3).wait(5).hides(is_gone);
    }
    desk.press("3 X y").wait(3);
    assert!(desk.rows().settings.ignores(&path("src/billing/invoice.ts")));
    desk.press("6 G X").wait(3).press("m a");
    assert_eq!((desk.rows().settings.ignored_paths.len(), desk.rows().settings.mode), (0, Mode::Advise));
}

#[test]
fn in_strict_mode_a_refused_agent_is_allowed_with_a_reason() {
    let mut story = Story::new();
    let [one, other] = ["one", "other"]
        .map(|branch| story.join("alice", Product::from("claude"), branch, "work on the routes"));
    story.edit(&one, change("src/routes.ts", "loginRoute", ChangeKind::Added));
    let gate = Gate {
        actor: other,
        files: vec![change("src/routes.ts", "exportRoute", ChangeKind::Added)],
        strict: true,
        ..Gate::default()
    };
    assert_ne!(story.run(gate.clone()).outcome, GateOutcome::Pass);
    let mut desk = Desk::at(story, 80, 24);
    desk.shows("A allow").press("A").write("different routes").press("enter").wait(3);
    assert_eq!(desk.story.run(gate).outcome, GateOutcome::Pass);
}

#[test]
fn a_second_key_sends_nothing_while_the_first_decision_is_on_its_way_or_ahead_of_the_feed() {
    let mut desk = Desk::team();
    desk.press("a").story.wait(3);
    let Some(Effect::Job(Job::Send(ticket, _))) = update(&mut desk.app, Msg::Tick, desk.story.now).pop()
    else {
        panic!("nothing was sent")
    };
    desk.press("b").shows("on its way already").send(Msg::Answered(ticket, Ok("Stored".into())));
    assert_eq!(desk.press("b").wait(4).sent(), 0);
}

#[test]
fn a_long_decision_arrives_whole_and_one_over_the_limit_is_refused() {
    let mut desk = Desk::team();
    desk.press("n").send(Msg::Paste("word ".repeat(802)));
    desk.press("enter").shows("9 characters over the limit").press("ctrl-w ctrl-w enter").wait(3);
    assert_eq!(desk.escalation().decision.as_ref().unwrap().note.as_ref().unwrap().len(), 3_999);
}

#[test]
fn both_sides_can_be_let_go() {
    let mut desk = Desk::team();
    desk.shows("= both go").press("=").wait(3).hides("Class C").hides("Failed");
    assert!(!desk.escalation().is_open() && desk.escalation().winner().is_none());
}
