//! A day's work in five worktrees: who has finished, reviewing, landing, and other repositories.

use serde_json::json;

use super::screens::snapshot;
use super::story::{change, path};
use super::*;
use crate::checkout::{ChangeStatus, ReviewedFile};
use crate::client::Address;
use crate::forecast::Hunk;
use crate::landing::Commands;
use crate::overview::{Counts, RoomSummary, Viewer};
use crate::protocol::request::{HookEvent, ReportForecast};
use crate::protocol::*;
use crate::tui::app::branches::{LandingJob, LandingNews, Records};
use crate::tui::app::review::{FileList, ListedFile};
use crate::tui::app::review_lines::{FileDiff, ReviewLine};

pub const LAST_MESSAGE: &str =
    "I split the rates by \x1b[2Jzone.\n\nThe tests pass. Shall I drop the old `RATE` constant too?";
const TAX: &str = "packages/billing/src/calculation/tax.ts";
const BRANCHES: [(&str, &str); 5] = [
    (
        "feat/vat-by-zone",
        "Charge VAT at the rate of the customer's country, and keep old invoices as they are",
    ),
    ("feat/invoice-pdf-export", "Export invoices as PDF"),
    ("fix/login-rate-limit", "Limit login attempts to five a minute for each address"),
    ("chore/upgrade-react-19", "Upgrade React to 19, and mend what that breaks"),
    ("feat/saved-carts", "Let people save a cart for later"),
];

pub fn hunks() -> Vec<Hunk> {
    let line = |rate: &str| vec![format!("  return Math.round(amount * {rate});")];
    vec![Hunk { a_line: 4, b_line: 6, base: line("RATE"), a: line("RATES[zone]"), b: line("rateOn(date)") }]
}

pub fn files() -> FileList {
    let file = |(name, status, added)| ListedFile {
        change: ReviewedFile {
            path: path(name),
            old_path: path(name),
            status,
            lines: Some(LineCount { added, removed: 2 }),
            version: ContentHash::default(),
        },
        changed_since: None,
    };
    let files = [(TAX, ChangeStatus::Modified, 2), ("test/fixtures/rates.json", ChangeStatus::Added, 50_000)]
        .map(file)
        .into();
    FileList { base: "main".into(), fork: CommitId::default(), tip: None, files }
}

pub fn lines_of(file: &RepoPath) -> Vec<ReviewLine> {
    let tax = |zone, rate| {
        format!(
            "// In cents.\nexport function vat(amount{zone}) {{\n  return Math.round(amount * {rate});\n}}\n"
        )
    };
    let (before, after) = match &**file {
        TAX => (tax("", "RATE"), tax(", zone", "RATES[zone]")),
        _ => (String::new(), (1..=50_000).map(|number| format!("row {number}\n")).collect()),
    };
    FileDiff::of(&before, &after).lines(&[], |_| false)
}

fn work(place: &Place, state: BranchState, files: &[&str]) -> Work {
    let file = |name: &&str| ChangedFile {
        path: path(name),
        blob: Some(short_digest(format!("{name}{place:?}").as_bytes()).into()),
        lines: LineCount { added: name.len() as u32, removed: 3 },
        uncommitted: state == BranchState::Working,
        ..ChangedFile::default()
    };
    Work {
        id: place.checkout.clone().unwrap(),
        place: place.clone(),
        head: Some("4be1c09a77d2".into()),
        base: Some("main".into()),
        ahead: files.len() as u32,
        state,
        files: files.iter().map(file).collect(),
        changed: story::START,
        ..Work::default()
    }
}

impl Story {
    /// The first two branches conflict, and the next three meet in a manifest. With `has_landed`, the first is in the base.
    fn forecast(&mut self, agents: &[Actor], has_landed: bool) {
        use BranchState::*;
        let id = Work::id_of_ref(&"alice".into(), WorkKind::Base, &"main".into());
        let base = Place { checkout: Some(id), branch: Some("main".into()), ..agents[0].place.clone() };
        let works = vec![
            if has_landed {
                work(&agents[0].place, Landed, &[])
            } else {
                work(&agents[0].place, Ready, &["CHANGELOG.md", TAX])
            },
            work(&agents[1].place, Ready, &["CHANGELOG.md", TAX, "packages/billing/src/pdf/index.ts"]),
            work(&agents[2].place, Ready, &["package.json", "services/auth/src/index.ts"]),
            work(&agents[3].place, Working, &["package.json", "web/src/index.ts"]),
            work(&agents[4].place, Working, &["package.json"]),
            Work { kind: WorkKind::Base, ..work(&base, Empty, &[]) },
        ];
        let verdict = |name, merge| FileVerdict {
            path: path(name),
            merge,
            conflicts: vec!["c0ffee".into()],
            ..FileVerdict::default()
        };
        let trial = |a: usize, b: usize, files| Trial {
            a: works[a].id.clone(),
            b: works[b].id.clone(),
            files,
            ..Trial::default()
        };
        let mut trials = vec![match has_landed {
            true => trial(5, 1, vec![verdict(TAX, Merge::Conflict)]),
            false => trial(0, 1, vec![verdict("CHANGELOG.md", Merge::Clean), verdict(TAX, Merge::Conflict)]),
        }];
        trials.extend(
            [(2, 3), (2, 4), (3, 4)].map(|(a, b)| trial(a, b, vec![verdict("package.json", Merge::Clean)])),
        );
        self.run(ReportForecast {
            developer: "alice".into(),
            clone: "alice".into(),
            seen: self.room.seq(),
            works,
            trials,
        });
    }

    fn day() -> (Self, Vec<Actor>) {
        let mut story = Self::new();
        let agents: Vec<_> = BRANCHES
            .iter()
            .map(|(branch, task)| story.join("alice", Product::from("claude"), branch, task))
            .collect();
        for agent in &agents[..2] {
            story.edit(agent, change(TAX, "vat", ChangeKind::Body));
        }
        story.forecast(&agents, false);
        for agent in [&agents[2], &agents[0]] {
            story.wait(20);
            story.signal(agent, HookEvent::TurnOver);
        }
        story.signal(
            &agents[1],
            HookEvent::Prompted { text: Some("Rebase on main".into()), prompt_id: None, report: None },
        );
        story.wait(5);
        (story, agents)
    }
}

fn room(name: &str, counts: Result<Counts, String>) -> RoomSummary {
    let address = Address::Local { repository: name.into(), name: name.into() };
    RoomSummary {
        name: name.into(),
        address,
        folder: Some(format!("/home/alice/code/{name}").into()),
        viewer: Viewer::default(),
        counts: Some(counts),
    }
}

impl Desk {
    pub(super) fn day(width: u16, height: u16) -> Self {
        Self::of_day(Story::day().0, width, height)
    }

    fn of_day(story: Story, width: u16, height: u16) -> Self {
        let mut desk = Self::at(story, width, height);
        let waiting = Counts {
            agents: 3,
            working: 2,
            needs_you: 1,
            blocked: 1,
            first: Some("schema asks for permission: psql".into()),
            ..Counts::default()
        };
        let rooms = vec![
            room("api", Ok(waiting)),
            room("infra", Err("the room is unreachable".into())),
            room("shop", Ok(Counts::default())),
        ];
        desk.app.session.address = Some(rooms[2].address.clone());
        desk.send(Msg::RoomsKnown(rooms));
        desk.has_checked(None);
        desk
    }

    fn has_checked(&mut self, culprits: Option<&[&str]>) {
        let check = culprits.map(|culprits| {
            let trees = vec![json!(null); culprits.len() + 1];
            json!({"at": self.story.now, "result": "failed", "command": "npm test", "base": "main", "branches": culprits,
                   "culprits": culprits, "left_out": [], "log": "expected 2 arguments", "runs": 3, "trees": trees})
        });
        let checks = check.into_iter().map(|check| serde_json::from_value(check).unwrap()).collect();
        let commands = Commands { check: Some("npm test".into()), ..Commands::default() };
        self.send(Msg::Landing(LandingNews::Records(Ok(Box::new(Records {
            commands,
            checks,
            ..Records::default()
        })))));
    }

    fn heard_by(&mut self, agent: &Actor) -> String {
        let heard = self.story.signal(agent, HookEvent::ToolUsed).for_model;
        heard
            .into_iter()
            .filter_map(|notice| if let Notice::Tell { text, .. } = notice { Some(text) } else { None })
            .collect()
    }
}

/// Whether text above the footer is cut, though a pane ends in three empty lines. Fewer may be too few for a row.
fn is_cut_beside_empty_space(screen: &str) -> bool {
    let lines: Vec<_> = screen.lines().collect();
    let is_empty = |line: &&str| line.chars().all(|c| "│ ".contains(c));
    lines[..lines.len() - 1].iter().any(|line| line.contains('…'))
        && lines.windows(4).any(|end| end[..3].iter().all(is_empty) && end[3].starts_with('╰'))
}

#[test]
fn every_view_at_every_size_and_with_room_to_spare_nothing_is_cut() {
    let mut cut = Vec::new();
    for (name, keys) in [
        ("room", "1"),
        ("finished", "d"),
        ("review", "d v"),
        ("decide", "2"),
        ("collisions", "3"),
        ("radar", "4"),
        ("map", "5"),
        ("work", "6"),
        ("activity", "7"),
        ("digest", "8"),
        ("branches", "9"),
        ("hunks", "9 G"),
        ("all", "0"),
    ] {
        let screens = [(40, 12), (80, 24), (120, 40), (200, 60)]
            .map(|(width, height)| Desk::day(width, height).press(keys).screen());
        cut.extend(screens.iter().filter(|screen| is_cut_beside_empty_space(screen)).cloned());
        cut.extend(screens[3].lines().filter(|line| line.contains('…')).map(String::from));
        for screen in &screens {
            let rows: Vec<_> = screen.lines().filter(|line| line.contains(char::is_alphabetic)).collect();
            assert!(rows.windows(2).all(|pair| pair[0] != pair[1]), "two rows look the same:\n{screen}");
        }
        snapshot(&format!("day_{name}"), &screens.join("\n\n"));
    }
    assert!(cut.is_empty(), "{}", cut.join("\n"));
}

#[test]
fn breaks_in_files_of_one_name_differ_by_folder_and_agent() {
    let (mut story, agents) = Story::day();
    let changed = ContractChange {
        symbol: "rate".into(),
        defined_in: path(TAX),
        before: "rate()".into(),
        ..ContractChange::default()
    };
    story.run(request::PublishContracts {
        developer: "alice".into(),
        place: agents[0].place.clone(),
        changes: vec![(changed, None)],
    });
    let contract = story.room.rows().contracts.keys().next().unwrap().clone();
    for (agent, file) in
        agents[2..].iter().zip(["services/auth/src/index.ts", "web/src/index.ts", "web/cart/index.ts"])
    {
        let found = vec![request::FoundBreak {
            contract: contract.clone(),
            uses: vec![UseSite { path: path(file), line: 3 }],
            reachable: false,
        }];
        story.run(request::ReportBreaks { developer: "alice".into(), place: agent.place.clone(), found });
    }
    let mut desk = Desk::of_day(story, 80, 24);
    desk.press("4")
        .shows("services/auth/src/index.ts:3 in")
        .shows("  fix/login-rate-limit on merge")
        .shows("web/src/index.ts:3")
        .shows("web/cart/index.ts:3");
}

#[test]
fn a_finished_agent_is_unread_until_a_key_shows_it_and_again_after_its_next_turn() {
    let (story, agents) = Story::day();
    let mut desk = Desk::of_day(story, 120, 40);
    assert_eq!(desk.shows(" 2 finished ").app.title, "(1, 2 finished) shop - agentmash-tui");
    desk.press("d").shows(" 1 finished ").shows("I split the rates by [2Jzone.").shows("t reply");
    desk.press("t").write("yes").press("enter").shows("message ◐ waiting");
    assert_eq!(desk.heard_by(&agents[2]), "yes");
    desk.wait(1).shows("message ✓ heard").story.signal(&agents[2], HookEvent::TurnOver);
    desk.wait(1).shows(" 2 finished ");
}

#[test]
fn a_later_prompt_stands_beside_the_task_while_the_work_has_not_landed() {
    Desk::day(150, 40).shows("Export invoices as PDF  › Rebase on main");
}

#[test]
fn comments_on_two_lines_go_to_the_agent_as_one_message() {
    let (story, agents) = Story::day();
    let mut desk = Desk::of_day(story, 80, 24);
    desk.press("d v i")
        .write("keep this form too")
        .press("enter j j j i")
        .write("and if it is unknown?")
        .press("enter");
    desk.shows("┃ and if it is unknown?").press("esc v").shows("t send 2 comments").press("t");
    let expected = format!(
        "Review comments. (1) {TAX}:2 (removed line): keep this form too (2) {TAX}:3: and if it is unknown?"
    );
    assert_eq!((desk.heard_by(&agents[2]), desk.sent()), (expected, 1));
    desk.press("v").hides("to send");
}

#[test]
fn a_diff_of_50_000_lines_is_walked_to_its_end() {
    Desk::day(80, 24)
        .press("d v l")
        .shows("row 1 ")
        .press("G")
        .shows("▸50000 + row 50000")
        .press("pgup")
        .hides("row 50000");
}

#[test]
fn landing_names_the_branch_the_base_and_the_last_check_and_then_the_others_catch_up() {
    let (story, agents) = Story::day();
    let mut desk = Desk::of_day(story, 80, 24);
    desk.press("9")
        .select("saved-carts")
        .press("L")
        .shows("not committed")
        .select("✓ feat/vat-by-zone")
        .press("L");
    desk.shows("Land feat/vat-by-zone on main?").shows("It has not been checked").press("s");
    assert_eq!(
        desk.effects.last(),
        Some(&Effect::Landing(LandingJob::Land { branch: BRANCHES[0].0.into(), squash: true }))
    );
    desk.send(Msg::Landing(LandingNews::Output(
        (0..5_000).map(|number| format!("test {number} ok")).collect(),
    )));
    desk.shows("test 4999 ok").shows("V stop").press("V");
    assert_eq!(desk.effects.last(), Some(&Effect::StopLanding));

    desk.story.forecast(&agents, true);
    desk.send(Msg::Landing(LandingNews::Ended(Ok("it has landed".into()))));
    desk.wait(1).shows("✓ it has landed").shows("F catch up").press("F");
    let heard = desk.heard_by(&agents[1]);
    assert!(heard.contains(TAX) && heard.contains("4be1c09"), "{heard}");
    desk.press("1").shows("landed on main").shows("F catch up").hides("wins");
}

#[test]
fn one_key_sends_the_failing_lines_to_a_branch_that_is_blamed() {
    let (story, agents) = Story::day();
    let mut desk = Desk::of_day(story, 120, 40);
    desk.has_checked(Some(&[BRANCHES[2].0, BRANCHES[3].0]));
    desk.press("9").select("login-rate-limit").shows("✗ failed").shows("fail together").press("t");
    assert!(desk.heard_by(&agents[2]).contains("expected 2 arguments"));
}

#[test]
fn one_key_changes_the_base() {
    let mut desk = Desk::day(80, 24);
    desk.press("O o").write("develop").press("enter");
    assert_eq!(desk.rows().settings.base.as_deref(), Some("develop"));
}

#[test]
fn the_header_names_another_room_that_needs_you_and_two_keys_go_there() {
    let mut desk = Desk::day(120, 40);
    desk.shows("api needs you").press("0").shows("unreachable").press("enter");
    assert!(
        desk.effects
            .iter()
            .any(|effect| matches!(effect, Effect::Switch(Address::Local { name, .. }) if name == "api"))
    );
}

#[test]
fn a_screen_that_was_closed_says_what_happened_meanwhile() {
    let (mut story, _) = Story::day();
    story.wait(3_600);
    let snapshot = Snapshot {
        info: RoomInfo::default(),
        rows: story.room.rows().clone(),
        seq: story.room.seq(),
        now: story.now,
    };
    let mut desk = Desk::at(story, 120, 40);
    desk.hides("While you were away").app.room.loaded = false;
    desk.app.finished.seen.last_key = Some(story::START + Duration::from_secs(30));
    desk.send(Msg::Feed(FeedEvent::Snapshot(Box::new(snapshot))));
    desk.shows("While you were away").shows("finished  feat/vat-by-zone  ");
}

#[test]
fn names_that_begin_alike_still_differ_on_a_narrow_screen() {
    let mut story = Story::new();
    for branch in ["express-history-a", "express-history-b"] {
        story.join("alice", Product::from("claude"), branch, "Add a note");
    }
    let mut desk = Desk::at(story, 40, 12);
    for view in ["1", "5", "7"] {
        desk.press(view).shows("story-a").shows("story-b");
    }
}

#[test]
fn a_badge_keeps_its_colours_on_the_selected_row() {
    let theme = Theme::built_in("dark").unwrap();
    let frame = Desk::day(80, 24).press("0").frame(&theme);
    let screen = text_of(&frame);
    let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains('▸')).unwrap();
    let column = line[..line.find("needs you").unwrap()].chars().count();
    let background = |column: usize| frame[(column as u16, row as u16)].style().bg;
    assert_eq!(background(column), theme.style(crate::tui::theme::Ink::Alert).bg);
    assert_eq!(background(2), theme.style(crate::tui::theme::Ink::Selected).bg);
}
