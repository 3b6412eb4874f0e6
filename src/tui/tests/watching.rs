//! Following the room and moving about in it.

use ratatui::layout::Position;

use super::story::{change, path};
use super::*;
use crate::protocol::request::HookEvent;
use crate::protocol::{ChangeKind, Handling, Page, Product};
use crate::tui::app::model::Older;

impl Desk {
    fn alerts(&self) -> Vec<&str> {
        let alerts =
            self.effects.iter().map(|effect| if let Effect::Alert(text) = effect { &**text } else { "" });
        alerts.filter(|text| !text.is_empty()).collect()
    }
}

#[test]
fn the_filter_takes_fields_negation_and_smart_case() {
    let mut desk = Desk::team();
    for (filter, count) in [
        ("createuser", 1),
        ("CreateUser", 0),
        ("agent:dan", 3),
        ("!agent:dan", 3),
        ("path:order.ts !turn", 1),
        ("class:c", 1),
    ] {
        desk.press("/")
            .write(filter)
            .press("enter")
            .shows(&format!("Needs you {count} of 6 /{filter}"))
            .press("esc");
    }
    assert_eq!(desk.shows("Needs you 6 ").sent(), 0);
}

#[test]
fn a_paused_feed_holds_still_and_older_pages_join_its_end() {
    let mut story = Story::new();
    let agent = story.join("alice", Product::from("claude"), "main", "write many files");
    story.edit(&agent, change("first.ts", "first", ChangeKind::Added));
    let mut desk = Desk::at(story, 80, 24);
    let prompt = desk.app.room.rows.events.pop_front().unwrap();
    desk.press("7 space").story.edit(&agent, change("second.ts", "second", ChangeKind::Added));
    desk.wait(1).shows("paused").hides("second.ts").hides("write many").press("G");
    let Some(Effect::Job(Job::Older(pane, filter))) = desk.effects.pop() else {
        panic!("nothing older was asked for")
    };
    assert!(filter.before > Some(prompt.seq));
    // A page can be out of order, and overlap what is there.
    let items = vec![prompt, desk.app.room.events()[0].clone()];
    desk.send(Msg::Older(pane, filter, Ok(Older::Events(Page { items, next: None }))));
    assert_eq!(desk.screen().matches("first.ts").count(), 1);
    desk.shows("write many").press("space").shows("second.ts");
}

#[test]
fn the_bell_rings_once_for_a_newly_blocked_agent_unless_someone_is_looking() {
    let mut desk = Desk::team();
    let ask = |desk: &mut Desk, branch| {
        let agent = desk.story.join("erin", Product::from("claude"), branch, "migrate the database");
        desk.story
            .signal(&agent, HookEvent::PermissionAsked { about: Some("psql".into()), files: Vec::new() });
        desk.wait(1).wait(1);
    };
    ask(&mut desk, "one");
    desk.send(Msg::Focus(true));
    ask(&mut desk, "two");
    desk.send(Msg::Focus(false));
    ask(desk.press("B"), "three");
    assert_eq!(desk.alerts(), ["erin·one asks for permission: psql"]);
    assert!(desk.effects.contains(&Effect::Title("(9) shop - agentmash-tui".into())));
}

#[test]
fn an_idle_screen_wakes_only_when_it_would_look_different() {
    let mut desk = Desk::at(Story::new(), 80, 24);
    assert_eq!(desk.wait(600).app.next_wake(), None);

    let mut desk = Desk::team();
    desk.wait(3_600 * 2).press("tab");
    desk.wait(600);
    let sleep = desk.app.next_wake().unwrap().since(desk.story.now).as_secs();
    let before = desk.screen();
    assert!(sleep > 60, "{sleep}");
    assert_eq!(desk.wait(sleep - 60).screen(), before);
    assert_ne!(desk.wait(60).screen(), before);
}

#[test]
fn ages_of_minutes_share_one_frame_a_minute() {
    let mut desk = Desk::team();
    desk.wait(400).press("tab");
    for _ in 0..3 {
        let wake = desk.app.next_wake().unwrap();
        assert_eq!(wake.0 % 60_000, 0);
        desk.wait(wake.since(desk.story.now).as_secs() + 1);
    }
}

#[test]
fn after_ten_minutes_it_says_what_closed_by_itself_until_a_key() {
    let mut desk = Desk::team();
    desk.wait(30).decide_elsewhere();
    desk.wait(500).hides("While you were away").wait(70).shows("While you were away");
    desk.shows("waited    alice·codex").shows("bob·login 39s");
    desk.press("j").hides("While you were away").press("W").shows("While you were away");
}

#[test]
fn in_an_agentmash_room_what_cannot_work_says_why() {
    let mut desk = Desk::of_kind(Story::new(), RoomKind::AgentMash, (120, 40));
    desk.press("4").shows("An AgentMash room carries no contracts").press("7").shows("keeps no audit trail");
    desk.press("m").shows("An AgentMash room has no mode");
    let mut desk = Desk::of_kind(Story::team(), RoomKind::AgentMash, (120, 40));
    desk.press("3 a").shows("An AgentMash room carries no decisions").hides("wins").shows("r resolve");
    assert_eq!(desk.wait(4).sent(), 0);
}

#[test]
fn clicks_reach_tabs_rows_and_hints() {
    let mut desk = Desk::team();
    for text in ["4 Radar", "prettier", "x ignore"] {
        let screen = desk.screen();
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        desk.send(Msg::Click(Position::new(line[..line.find(text).unwrap()].width() as u16, row as u16)));
    }
    assert!(desk.wait(3).rows().rewrites.values().all(|rewrite| rewrite.handling == Handling::Ignored));
}

#[test]
fn the_palette_runs_a_command_by_name_and_help_says_why_one_cannot_run() {
    let mut desk = Desk::team();
    desk.press(":")
        .write("take_")
        .shows("Not now: Select a break first")
        .press("ctrl-u")
        .write("radar")
        .press("enter");
    assert_eq!(desk.app.view, View::Radar);
}

#[test]
fn the_digest_steps_through_periods_and_follows_the_room() {
    let mut desk = Desk::team();
    desk.press("8")
        .shows("Mar 5 to Mar 12")
        .press("h")
        .shows("Feb 26 to Mar 5")
        .press("s d")
        .shows("Mar 11 to Mar 12");
    desk.shows("0 decisions").decide_elsewhere();
    desk.wait(1).wait(10).shows("1 decision.");
}

#[test]
fn a_long_list_of_hot_zones_scrolls_and_folds() {
    let mut desk = Desk::at(Story::team(), 80, 24);
    desk.press("tab tab").hides("▾ routes/").press("G").shows("▾ routes/");
    desk.press("g h").shows("▸ src/").hides("▾ billing/").press("l").shows("▾ billing/");
}

#[test]
fn a_room_of_usual_size_is_summed_up_at_once() {
    let mut desk = Desk::team();
    let writers = ["one", "other"]
        .map(|branch| desk.story.join("erin", Product::from("claude"), branch, "write the docs"));
    desk.follow();
    for (agent, file) in writers.iter().zip(["guide/a.md", "guide/b.md"]) {
        desk.story.edit(agent, change(file, "heading", ChangeKind::Added));
    }
    let updates = desk.story.room.take_updates();
    desk.send_all(updates.into_iter().map(|update| Msg::Feed(FeedEvent::Update(update))));
    assert!(desk.shows("guide/b.md").app.room.zones.zone(&path("guide")).is_some());
}

#[test]
fn changes_are_read_once_for_a_selection_and_again_after_its_next_edit() {
    let mut story = Story::new();
    let [one, other] =
        ["one", "other"].map(|branch| story.join("alice", Product::from("claude"), branch, "change users"));
    story.dispute(&one, &other, "src/user.ts", "createUser");
    let mut desk = Desk::at(story, 120, 40);
    let reads = |desk: &Desk| {
        desk.effects.iter().filter(|effect| matches!(effect, Effect::Job(Job::Changes(_)))).count()
    };
    assert_eq!(reads(&desk), 0);
    assert_eq!(reads(desk.press("2").wait(5).shows("+ export function createUser(name, by)")), 1);
    desk.story.edit(&one, change("src/user.ts", "deleteUser", ChangeKind::Added));
    assert_eq!(reads(desk.wait(1)), 2);
}

#[test]
fn a_blocked_agent_above_the_rows_that_show_is_pointed_to() {
    let mut desk = Desk::at(Story::team(), 80, 24);
    desk.hides("↑").press("G").shows("↑ 2 waiting  g top").press("g").hides("↑");
}

#[test]
fn an_agent_that_falls_silent_does_not_drag_its_pane_down_with_it() {
    let mut story = Story::new();
    story.join("alice", Product::from("claude"), "early", "fall silent");
    let mut desk = Desk::at(story, 80, 24);
    desk.wait(400);
    for n in 0..20 {
        desk.story.join("alice", Product::from("claude"), &format!("late-{n}"), "keep working");
        desk.wait(1);
    }
    desk.shows("● late-0 ").hides("○ early");
}

#[test]
fn in_a_crowded_room_a_blocked_agent_shows_at_once_and_a_collision_at_the_next_wake() {
    use super::story::change;
    let mut story = Story::new();
    let [ann, bo] =
        ["ann", "bo"].map(|name| story.join(name, Product::from("claude"), name, "rework the prices"));
    for number in 0..200 {
        story.edit(&ann, change(&format!("src/part{number}.ts"), "price", ChangeKind::Body));
    }
    let mut desk = Desk::at(story, 80, 24);
    desk.story.edit(&bo, change("src/part7.ts", "price", ChangeKind::Body));
    desk.story.signal(&bo, HookEvent::PermissionAsked { about: Some("psql".into()), files: Vec::new() });
    desk.follow();
    assert!(desk.shows("Needs you 1").shows("psql").app.room.zones.zone(&path("src")).is_none());
    desk.story.now = desk.app.next_wake().unwrap();
    assert!(desk.story.now.since(desk.app.now).as_millis() <= 250);
    desk.send(Msg::Tick);
    assert!(desk.shows("Needs you 2").app.room.zones.zone(&path("src")).is_some());
}
